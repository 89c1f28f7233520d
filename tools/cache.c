// kjit cache list, verify, prune and clear.
#include "frame/command.h"
#include "frame/output.h"

#include "cache/upkeep.h"
#include "module/load/obtain.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct cache_listing {
    struct cache_folder folder;
    entry_vector entries;
    intermediate_vector intermediates;
};

static kjit_status find_folder(const struct call *call, struct cache_folder *folder) {
    return kjit_cache_folder(call->arena, kjit_flag_value(call, "cache-dir"), folder);
}

static kjit_status list_entries(const struct call *call, struct cache_listing *listing) {
    *listing = (struct cache_listing){0};
    TRY(find_folder(call, &listing->folder));
    TRY(kjit_intermediates_list(call->arena, &listing->folder, &listing->intermediates));
    return kjit_cache_list(call->arena, &listing->folder, &listing->entries);
}

static const char *path_of(struct arena *arena, const struct cache_listing *listing,
                           const struct cache_entry *entry) {
    return kjit_text(arena, "%s/%s", listing->folder.path, entry->path);
}

static const char *counted(struct arena *arena, size_t count) {
    return kjit_text(arena, "%zu %s", count, count == 1 ? "entry" : "entries");
}

static int name_size(const struct cache_entry *entry) {
    return (int)strcspn(entry->path, "/");
}

static const char *kind_of(const struct intermediate *file) {
    if (file->kind == INTERMEDIATE_LEARNT) return "learnt values";
    return file->kind == INTERMEDIATE_PCH ? "precompiled headers" : "compiled part";
}

static const char *time_text(struct arena *arena, time_t when) {
    char text[32] = "";
    struct tm time;
    if (localtime_r(&when, &time)) strftime(text, sizeof text, "%Y-%m-%d %H:%M", &time);
    return kjit_text(arena, "%s", text);
}

static const char *intermediate_path(struct arena *arena, const struct cache_listing *listing,
                                     const struct intermediate *file) {
    return kjit_text(arena, "%s/%s/%s", listing->folder.path, kjit_intermediates_folder().text, file->name);
}

static void print_intermediates(struct arena *arena, const struct cache_listing *listing) {
    uint64_t bytes = 0;
    size_t count = listing->intermediates.count;
    if (!count) return;
    printf("\n%-21s%10s  %-18s%s\n", "INTERMEDIATE", "SIZE", "USED", "FILE");
    for (size_t i = 0; i < count; i++) {
        const struct intermediate *file = &listing->intermediates.items[i];
        printf("%-21s%10s  %-18s%s\n", kind_of(file), kjit_size_text(arena, file->size),
               time_text(arena, file->used), kjit_printable(arena, intermediate_path(arena, listing, file)));
        bytes += file->size;
    }
    printf("%zu intermediate%s, %s\n", count, count == 1 ? "" : "s", kjit_size_text(arena, bytes));
}

static void print_table(struct arena *arena, const struct cache_listing *listing) {
    int width = (int)strlen("NAME");
    uint64_t bytes = 0;
    for (size_t i = 0; i < listing->entries.count; i++)
        if (name_size(&listing->entries.items[i]) > width) width = name_size(&listing->entries.items[i]);
    if (listing->entries.count)
        printf("%-*s  %-12s%10s  %-18s%s\n", width, "NAME", "ARCH", "SIZE", "USED", "FILE");
    for (size_t i = 0; i < listing->entries.count; i++) {
        const struct cache_entry *entry = &listing->entries.items[i];
        char arch[ARCH_TEXT_SIZE];
        kjit_arch_text(entry->arch, arch);
        printf("%-*.*s  %-12s%10s  %-18s%s\n", width, name_size(entry), entry->path, arch,
               kjit_size_text(arena, entry->size), time_text(arena, entry->used.tv_sec),
               kjit_printable(arena, path_of(arena, listing, entry)));
        bytes += entry->size;
    }
    printf("%s, %s, in %s\n", counted(arena, listing->entries.count), kjit_size_text(arena, bytes),
           kjit_printable(arena, listing->folder.path));
}

static json_t *describe(struct arena *arena, const struct cache_listing *listing,
                        const struct cache_entry *entry) {
    char arch[ARCH_TEXT_SIZE];
    kjit_arch_text(entry->arch, arch);
    return kjit_json("{ss# ss sI sI so}", "name", entry->path, name_size(entry), "arch", arch, "bytes",
                     (json_int_t)entry->size, "used", (json_int_t)entry->used.tv_sec, "entry",
                     kjit_json_text(path_of(arena, listing, entry)));
}

static int list(const struct call *call) {
    struct cache_listing listing;
    kjit_status status = list_entries(call, &listing);
    if (status != KJIT_OK) return kjit_exit_code(status);
    if (!kjit_flag_given(call, "json")) {
        print_table(call->arena, &listing);
        print_intermediates(call->arena, &listing);
        return EXIT_DONE;
    }
    json_t *entries = kjit_json("[]");
    for (size_t i = 0; i < listing.entries.count; i++)
        kjit_json_append(entries, describe(call->arena, &listing, &listing.entries.items[i]));
    json_t *intermediates = kjit_json("[]");
    for (size_t i = 0; i < listing.intermediates.count; i++) {
        const struct intermediate *file = &listing.intermediates.items[i];
        kjit_json_append(intermediates,
                         kjit_json("{ss sI sI so}", "kind", kind_of(file), "bytes", (json_int_t)file->size,
                                   "used", (json_int_t)file->used, "file",
                                   kjit_json_text(intermediate_path(call->arena, &listing, file))));
    }
    kjit_json_print(kjit_json("{so so so}", "folder", kjit_json_text(listing.folder.path), "entries", entries,
                              "intermediates", intermediates));
    return EXIT_DONE;
}

struct verdict {
    const char *status, *error;
    bool remains; // It is of no use, and still there.
};

static struct verdict judge(const struct call *call, const struct cache_listing *listing,
                            const struct cache_entry *entry) {
    kjit_image *image = NULL;
    bool damaged;
    kjit_status status = kjit_cache_verify(&listing->folder, entry, &image, &damaged);
    kjit_image_free(image);
    if (status == KJIT_OK) return (struct verdict){.status = "ok"};
    // A sweep may have taken it since the listing.
    if (status == KJIT_ERROR_NOT_FOUND) return (struct verdict){.status = "gone"};
    const char *error = kjit_text(call->arena, "%s", kjit_last_error());
    // A newer kjit, or another user, may be able to read it.
    if (!damaged) return (struct verdict){"unreadable", error, true};
    if (!kjit_flag_given(call, "remove")) return (struct verdict){"damaged", error, true};
    if (kjit_cache_remove(&listing->folder, entry) == KJIT_OK)
        return (struct verdict){"removed", error, false};
    return (struct verdict){"damaged", kjit_text(call->arena, "%s; %s", error, kjit_last_error()), true};
}

static int verify(const struct call *call) {
    struct arena *arena = call->arena;
    struct cache_listing listing;
    kjit_status status = list_entries(call, &listing);
    // A misspelt folder must not pass for a sound cache.
    if (status == KJIT_OK && kjit_flag_given(call, "cache-dir") && access(listing.folder.path, F_OK) != 0)
        status = FAIL(KJIT_ERROR_NOT_FOUND, "cannot open %s: %s", listing.folder.path, strerror(errno));
    if (status != KJIT_OK) return kjit_exit_code(status);
    json_t *entries = kjit_flag_given(call, "json") ? kjit_json("[]") : NULL;
    size_t sound = 0, bad = 0;
    for (size_t i = 0; i < listing.entries.count; i++) {
        const struct cache_entry *entry = &listing.entries.items[i];
        struct verdict verdict = judge(call, &listing, entry);
        sound += strcmp(verdict.status, "ok") == 0;
        bad += verdict.remains;
        if (entries) {
            json_t *described = describe(arena, &listing, entry);
            kjit_json_set(described, "status", kjit_json_text(verdict.status));
            kjit_json_set(described, "error", kjit_json_text(verdict.error));
            kjit_json_append(entries, described);
        } else if (verdict.error) {
            printf("%s: %s\n", verdict.status, kjit_printable(arena, verdict.error));
        }
    }
    if (entries)
        kjit_json_print(
            kjit_json("{so so}", "folder", kjit_json_text(listing.folder.path), "entries", entries));
    else
        printf("%zu of %s sound in %s\n", sound, counted(arena, listing.entries.count),
               kjit_printable(arena, listing.folder.path));
    return bad ? EXIT_FAILED : EXIT_DONE;
}

static int sweep(const struct call *call, uint64_t max_bytes, uint64_t intermediates_bytes,
                 time_t used_since) {
    struct arena *arena = call->arena;
    struct cache_folder folder;
    struct prune_result result = {0};
    uint64_t freed = 0;
    kjit_status status = find_folder(call, &folder);
    if (status == KJIT_OK) status = kjit_cache_prune(&folder, max_bytes, used_since, &result);
    if (status != KJIT_OK && !result.kept) return kjit_exit_code(status);
    kjit_status rest =
        kjit_intermediates_prune(&(struct intermediates){folder, intermediates_bytes}, used_since, &freed);
    if (kjit_flag_given(call, "json"))
        kjit_json_print(kjit_json("{so sI sI sI sI sI}", "folder", kjit_json_text(folder.path), "removed",
                                  (json_int_t)result.removed, "removed_bytes",
                                  (json_int_t)result.removed_bytes, "kept", (json_int_t)result.kept,
                                  "kept_bytes", (json_int_t)result.kept_bytes, "removed_intermediate_bytes",
                                  (json_int_t)freed));
    else
        printf("removed %s (%s) and kept %zu (%s) in %s\n%s", counted(arena, result.removed),
               kjit_size_text(arena, result.removed_bytes), result.kept,
               kjit_size_text(arena, result.kept_bytes), kjit_printable(arena, folder.path),
               freed ? kjit_text(arena, "removed %s of intermediates\n", kjit_size_text(arena, freed)) : "");
    return kjit_exit_code(status != KJIT_OK ? status : rest);
}

// A unit is required: a bare 30 that was meant as days, and read as seconds, would empty the cache.
static kjit_status read_age(const char *text, time_t *used_since) {
    static const char units[] = "smhdw";
    static const time_t seconds[] = {1, 60, 3600, 86400, 604800};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
    if (!digits || digits > 9 || !unit || text[digits + 1])
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "option --older-than is \"%s\"; give an age like 90m, 12h, 30d or 2w", text);
    *used_since = time(NULL) - strtol(text, NULL, 10) * seconds[unit - units];
    return KJIT_OK;
}

static int prune(const struct call *call) {
    const char *size = kjit_flag_value(call, "max-size"), *age = kjit_flag_value(call, "older-than");
    uint64_t max_bytes = 0, intermediates_bytes = 0;
    time_t used_since = 0;
    if ((size && kjit_cache_parse_size("option --max-size", size, &max_bytes) != KJIT_OK) ||
        (age && read_age(age, &used_since) != KJIT_OK))
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    kjit_status status = size ? KJIT_OK : kjit_cache_max_bytes(0, &max_bytes);
    if (status == KJIT_OK) status = kjit_intermediates_max_bytes(0, &intermediates_bytes);
    // Whoever asks for a size wants the disk back.
    if (size && max_bytes < intermediates_bytes) intermediates_bytes = max_bytes;
    return status == KJIT_OK ? sweep(call, max_bytes, intermediates_bytes, used_since)
                             : kjit_exit_code(status);
}

static int clear(const struct call *call) {
    return sweep(call, 0, 0, 0);
}

const struct command kjit_cache_list_command = {
    .name = "cache list",
    .summary = "List the cache's entries, precompiled headers and compiled parts",
    .details = "Give an entry's file to kjit inspect to see what it holds.",
    .flags = (const struct command_flag[]){FLAG_CACHE_DIR, FLAG_JSON, {0}},
    .run = list,
};

const struct command kjit_cache_verify_command = {
    .name = "cache verify",
    .summary = "Check every byte of every entry",
    .details =
        "Fails if an entry is damaged or cannot be read. Whether an entry still matches its headers is "
        "for kjit build --dry-run to say.",
    .flags =
        (const struct command_flag[]){
            FLAG_CACHE_DIR,
            {"remove", 0, NULL, false, "Remove the damaged entries"},
            FLAG_JSON,
            {0},
        },
    .run = verify,
};

const struct command kjit_cache_prune_command = {
    .name = "cache prune",
    .summary = "Remove the least recently used entries",
    .details =
        "Also prunes precompiled headers and compiled parts, and removes what builders that died have left.",
    .flags =
        (const struct command_flag[]){
            FLAG_CACHE_DIR,
            {"max-size", 0, "SIZE", false,
             "Keep at most this much, such as 500M (default: KJIT_CACHE_MAX_SIZE, or else 1G)"},
            {"older-than", 0, "AGE", false,
             "Remove what has not been used for this long, such as 12h or 30d"},
            FLAG_JSON,
            {0},
        },
    .run = prune,
};

const struct command kjit_cache_clear_command = {
    .name = "cache clear",
    .summary = "Remove every entry, precompiled header and compiled part",
    .details = "Files that are not kjit's own stay.",
    .flags = (const struct command_flag[]){FLAG_CACHE_DIR, FLAG_JSON, {0}},
    .run = clear,
};
