// Decides which stored image, if any, may serve.
#include "cache/cache.h"

#include "base/text.h"
#include "cache/inputs.h"
#include "image/names.h"
#include "image/roots.h"
#include "image/sections.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FIT_PTX = 10000, FIT_CUBIN = 20000, MARK_INTERVAL_SECONDS = 60 };

// Keeps the first reason, which is about the likeliest entry.
#define MISS(query, ...)                                                      \
    do {                                                                      \
        if ((query)->explain && !(query)->missed)                             \
            (query)->missed = kjit_arena_format((query)->arena, __VA_ARGS__); \
    } while (0)

kjit_status kjit_query_prepare(struct query *query) {
    struct digest key;
    TRY(kjit_recipe_key(query->recipe, &key));
    query->entry_folder = kjit_entry_folder_of(query->recipe->name, key);
    return KJIT_OK;
}

// 0 where the code will not do. Any cubin beats PTX, and within each the newer architecture wins.
static int fit_of(struct arch code, struct arch wanted, struct arch device) {
    if (kjit_arch_equal(code, wanted)) return FIT_EXACT;
    if (!device.major) return 0;
    if (kjit_arch_cubin_runs_on(code, device)) return FIT_CUBIN + kjit_arch_rank(code);
    return kjit_arch_ptx_runs_on(code, device) ? FIT_PTX + kjit_arch_rank(code) : 0;
}

static bool same_toolchain(struct query *query, const struct toolchain *then, const struct search *search) {
    const struct toolchain *now = search->toolchain;
    if (kjit_digest_equal(then->compiler, now->compiler) ||
        (search->with_runtime && kjit_digest_equal(then->compiler, search->with_runtime(search->toolkit)))) {
        if (kjit_digest_equal(then->additions, now->additions)) return true;
        MISS(query, kjit_recipe_names_folders(query->recipe)
                        ? "kjit, or a folder that its line information names, changed"
                        : "kjit's own headers or options changed");
    } else if (strcmp(then->version, now->version) == 0) {
        MISS(query, "compiler changed");
    } else {
        MISS(query, "compiler changed: %s was %s", now->version, then->version);
    }
    return false;
}

// `system_dirs` is NULL where the system's headers are taken on trust.
static bool same_inputs(struct query *query, const kjit_image *image, const string_vector *system_dirs) {
    static const char *const words[] = {
        [INPUT_EDITED] = "changed",
        [INPUT_DELETED] = "is gone",
        [INPUT_APPEARED] = "is new",
        [INPUT_RELINKED] = "has become a link to another header, or a copy of it",
        [INPUT_UNREADABLE] = "cannot be read",
    };
    struct search_paths paths = {&query->recipe->roots, system_dirs, query->headers_from};
    const struct input *input;
    enum input_change change = kjit_inputs_compare(image, &paths, &input);
    if (change == INPUT_SAME) return true;
    // A header that shadows another has the same name, so only its folder tells which one is meant.
    const char *folder =
        change == INPUT_APPEARED && input->base == INPUT_USER ? paths.roots->items[input->root] : "";
    const char *owner = input->base != INPUT_TOOLKIT || !system_dirs                       ? ""
                        : input->root + image->choice.host_dirs.count < system_dirs->count ? "the toolkit's "
                                                                                           : "the host's ";
    MISS(query, "%s%s %s%s%s", owner, input->path, words[change], *folder ? " in " : "", folder);
    return false;
}

// The first release linked with -dlto without the options for rounding, and with only the last -Xptxas.
static bool was_mislinked(const kjit_image *image) {
    size_t lto = 0, rounding = 0, assembler = 0;
    for (size_t i = 0; !image->choice.compiler && i < image->recipe.options.count; i++) {
        struct bytes option = kjit_bytes(image->recipe.options.items[i]);
        lto += bytes_are(option, "--dlink-time-opt");
        rounding += kjit_is_among(option, "--fmad=false --ftz=true --prec-*=false --use_fast_math");
        assembler += kjit_is_among(option, "--ptxas-options=*");
    }
    return lto && (rounding || assembler > 1);
}

static bool is_current(struct query *query, const struct search *search, const kjit_image *image) {
    const struct choice *choice = &image->choice;
    struct digest nvcc_id;
    if (was_mislinked(image)) {
        MISS(query, "an older kjit linked it without some of its options");
        return false;
    }
    if (!kjit_digest_equal(kjit_recipe_heeded_id(&image->recipe, choice->nvcc_options),
                           kjit_recipe_heeded_id(query->recipe, choice->nvcc_options))) {
        MISS(query, "it was built with another -std, --expt-relaxed-constexpr or host option");
        return false;
    }
    bool by_nvcc = choice->compiler == COMPILER_NVCC;
    if (!search->toolchain || (by_nvcc && !search->nvcc_id(search->toolkit, query->recipe, choice, &nvcc_id)))
        return same_inputs(query, image, NULL);
    if (!same_toolchain(query, &image->toolchain, search)) return false;
    if (by_nvcc && !kjit_digest_equal(nvcc_id, choice->nvcc_id)) {
        MISS(query, "nvcc or its host compiler changed");
        return false;
    }
    string_vector folders = search->toolchain->include_dirs;
    folders.capacity = folders.count; // So that adding to it copies it.
    for (size_t i = 0; i < choice->host_dirs.count; i++)
        if (!PUSH(query->arena, &folders, choice->host_dirs.items[i])) return false;
    return same_inputs(query, image, &folders);
}

static void mark_use(int root, const char *path, const struct stat *info) {
    time_t now = time(NULL);
    if (info->st_mtime < now - MARK_INTERVAL_SECONDS) utimensat(root, path, NULL, 0);
}

static void consider(struct query *query, const struct search *search, int root,
                     const struct cache_entry *entry, int fit) {
    struct image_source source;
    kjit_image *image;
    if (kjit_entry_read(root, entry, &source, &image) != KJIT_OK) {
        MISS(query, "%s", kjit_last_error());
        // A builder may just have put a good entry in its place. Removing that only costs a compile.
        if (source.damaged && search->maintain) unlinkat(root, entry->path, 0);
        return;
    }
    if (search->toolchain) image->toolchain.include_dirs = search->toolchain->include_dirs;
    bool valid = (fit >= FIT_CUBIN || image->ptx.size) && kjit_roots_restore_home(image) == KJIT_OK &&
                 is_current(query, search, image) &&
                 kjit_recipe_relocate(&image->arena, query->recipe, &image->recipe) == KJIT_OK;
    if (!valid) {
        kjit_image_free(image);
        return;
    }
    if (search->maintain) mark_use(root, entry->path, &source.info);
    kjit_image_seal(image, KJIT_ORIGIN_CACHED);
    kjit_image_free(query->image);
    query->image = image;
    query->fit = fit;
    if (query->explain)
        query->path = kjit_arena_format(query->arena, "%s/%s", search->folder.path, entry->path);
}

static void search_entry_folder(struct query *query, const struct search *search, int root) {
    entry_vector files = {0};
    if (kjit_entry_folder_files(query->arena, root, query->entry_folder.path, &files) != KJIT_OK) {
        MISS(query, "%s", kjit_last_error());
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i].kind == CACHE_ENTRY && fit_of(files.items[i].arch, query->arch, search->device))
            files.items[count++] = files.items[i];
    files.count = count;
    for (size_t i = 0; count > 1 && i < count; i++) kjit_entry_stat(root, &files.items[i]);
    kjit_entries_sort(&files);

    // The best fit first, and among equals the most recently used.
    for (struct cache_entry *left = files.items; count; count--) {
        size_t best = 0;
        int best_fit = 0;
        for (size_t i = 0; i < count; i++) {
            int fit = fit_of(left[i].arch, query->arch, search->device);
            if (fit <= best_fit) continue;
            best = i;
            best_fit = fit;
        }
        if (best_fit <= query->fit) return;
        consider(query, search, root, &left[best], best_fit);
        memmove(left + best, left + best + 1, (count - 1 - best) * sizeof *left);
    }
}

void kjit_cache_find(struct query *query, const struct search *search) {
    if (query->fit == FIT_EXACT) return;
    struct cache_root root;
    kjit_status status = kjit_cache_open(&search->folder, false, &root);
    if (status == KJIT_OK) {
        search_entry_folder(query, search, root.fd);
        close(root.fd);
    } else if (status != KJIT_ERROR_NOT_FOUND && search->folder.path) {
        MISS(query, "%s", kjit_last_error());
    }
}
