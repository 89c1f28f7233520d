// Lists the folders from the recipe and from the code's own line tables. It then overwrites each wherever it
// stands before a compiled file's name: in the log, the PTX, the cubin, and strings that PTX spells in
// decimal.
#include "image/paths.h"

#include "base/map.h"
#include "base/os/elf.h"
#include "base/settings.h"
#include "base/text.h"

#include <limits.h>

// They are the same wherever the system is, and debuggers need them.
#define NOT_THE_BUILDERS "/usr/include* /usr/lib/* /usr/local/cuda* /tmp/kjit-sources-*"

struct redactor {
    kjit_image *image;
    string_vector folders;
    size_t known; // How many of them, from the first on, a hit can write back.
    bool spares_known;
    const char *ran_in;
    struct map file_names;
    size_t longest_name;
};

static struct bytes after(struct bytes whole, size_t size) {
    return slice(whole, size, whole.size - size);
}

// PTX spells a string as its bytes in decimal. This gives the start of the next one, or NULL.
static char *next_number(char *at, const char *end) {
    at += strspn(at, "0123456789");
    at += strspn(at, ", \t\n");
    if (!*at && at < end) at++; // A cubin's copy of the PTX has a NUL for each line break.
    if (kjit_starts_with(at, ".b8 ")) at += strlen(".b8 ");
    return *at >= '0' && *at <= '9' ? at : NULL;
}

// A shorter number is padded with spaces, so that the first one fits again. With `write` false, only checks.
static bool spell_in_decimal(char *at, const char *end, const char *text, size_t size, bool write) {
    for (size_t i = 0; i < size; i++, at = next_number(at, end)) {
        char digits[4];
        if (!at) return false;
        size_t room = strspn(at, "0123456789 "),
               needed = (size_t)snprintf(digits, sizeof digits, "%d", (unsigned char)text[i]);
        if (needed > room) return false;
        if (write) memcpy(memset(at, ' ', room), digits, needed);
    }
    return true;
}

static struct bytes area_of(const kjit_image *image, uint8_t area) {
    return area == IN_CUBIN || area == IN_CUBIN_NUMBERS ? image->cubin
           : area == IN_LOG                             ? kjit_bytes(image->log)
                                                        : image->ptx;
}

static void overwrite(const kjit_image *image, const struct redacted_folder *place, const char *text) {
    struct bytes area = area_of(image, place->area);
    if (place->offset >= area.size || place->size > area.size - place->offset) return;
    char *at = (char *)area.data + place->offset;
    if (place->area != IN_PTX_NUMBERS && place->area != IN_CUBIN_NUMBERS)
        memcpy(at, text, place->size);
    else if (spell_in_decimal(at, area.data + area.size, text, place->size, false))
        spell_in_decimal(at, area.data + area.size, text, place->size, true);
}

// Whether a file that was compiled is named in the text, which starts with a slash.
static bool names_a_file(const struct redactor *redactor, struct bytes text) {
    size_t start = 0;
    for (size_t end = 0; end < text.size && text.data[end]; end++) {
        if (text.data[end] == '/') start = end + 1;
        if (end - start < redactor->longest_name &&
            kjit_map_get(&redactor->file_names, text.data + start, end + 1 - start))
            return true;
    }
    return false;
}

// `text` is what stands at `place`. In a kernel's data, any path but a __FILE__ is the user's own string.
static kjit_status redact_at(struct redactor *redactor, struct redacted_folder place, struct bytes text,
                             bool is_data) {
    char padding[PATH_MAX];
    for (size_t i = 0; i < redactor->folders.count; i++) {
        const char *folder = redactor->folders.items[i];
        size_t size = strlen(folder);
        if (size <= place.size || size < 2 || size >= text.size || size > sizeof padding ||
            memcmp(folder, text.data, size) != 0 || !strchr("/\"", text.data[size]) ||
            kjit_is_among(kjit_bytes(folder), NOT_THE_BUILDERS) ||
            (is_data && !names_a_file(redactor, after(text, size))))
            continue;
        place.folder = (uint32_t)i;
        place.size = (uint32_t)size;
    }
    if (!place.size || (redactor->spares_known && place.folder < redactor->known)) return KJIT_OK;
    for (size_t i = 0; i < place.size; i++) padding[i] = i % 2 ? '/' : '.';
    kjit_image *image = redactor->image;
    overwrite(image, &place, padding);
    return place.folder >= redactor->known || PUSH(&image->arena, &image->redacted, place) ? KJIT_OK
                                                                                           : FAIL_NO_MEMORY();
}

static kjit_status redact_text(struct redactor *redactor, uint8_t area, struct bytes part, bool is_data) {
    const char *start = area_of(redactor->image, area).data, *end = part.data + part.size;
    for (const char *at = part.data; (at = memchr(at, '/', (size_t)(end - at))); at++) {
        size_t left = (size_t)(end - at);
        TRY(redact_at(redactor, (struct redacted_folder){area, .offset = (uint64_t)(at - start)},
                      (struct bytes){at, left < PATH_MAX ? left : PATH_MAX}, is_data));
    }
    return KJIT_OK;
}

static kjit_status redact_numbers(struct redactor *redactor, uint8_t area, struct bytes ptx) {
    const char *start = area_of(redactor->image, area).data, *end = ptx.data + ptx.size;
    for (char *at = (char *)ptx.data; (at = memmem(at, (size_t)(end - at), "47", 2)); at += 2) {
        char text[PATH_MAX];
        size_t size = 0;
        if (at == ptx.data || !strchr("{, ", at[-1])) continue;
        for (char *number = at; number && size < sizeof text && (!size || text[size - 1]);
             number = next_number(number, end)) {
            unsigned long value = strtoul(number, NULL, 10);
            if (value > UCHAR_MAX || (value && value < ' ')) break;
            text[size++] = (char)value;
        }
        TRY(redact_at(redactor, (struct redacted_folder){area, .offset = (uint64_t)(at - start)},
                      (struct bytes){text, size}, kjit_starts_with(at, "47, ")));
    }
    return KJIT_OK;
}

// The name of a header in memory may have folders of its own, after those that the compiler puts before it.
static struct bytes before_header_names(const struct recipe *recipe, struct bytes folder) {
    size_t kept = folder.size;
    for (size_t i = 0; i < recipe->headers.count; i++) {
        const char *name = recipe->headers.items[i].name, *slash = strrchr(name, '/');
        size_t size = slash ? (size_t)(slash - name) : folder.size, start = folder.size - size;
        if (size < folder.size && start <= kept && folder.data[start - 1] == '/' &&
            memcmp(folder.data + start, name, size) == 0)
            kept = start - 1;
    }
    return (struct bytes){folder.data, kept};
}

static kjit_status add_folder(struct redactor *redactor, struct bytes folder) {
    folder = before_header_names(&redactor->image->recipe, folder);
    for (size_t i = 0; i < redactor->folders.count; i++) {
        const char *other = redactor->folders.items[i];
        size_t size = strlen(other);
        if (size > 1 && size <= folder.size && memcmp(other, folder.data, size) == 0 &&
            (size == folder.size || folder.data[size] == '/'))
            return KJIT_OK;
    }
    if (folder.size < 2 || *folder.data != '/') return KJIT_OK;
    struct arena *arena = &redactor->image->arena;
    return kjit_strings_add(arena, &redactor->folders, kjit_arena_copy(arena, folder.data, folder.size));
}

static kjit_status add_name(struct redactor *redactor, struct bytes path) {
    const char *slash = memrchr(path.data, '/', path.size), *name = slash ? slash + 1 : path.data;
    size_t size = (size_t)(path.data + path.size - name);
    if (size > redactor->longest_name) redactor->longest_name = size;
    if (!kjit_map_put(&redactor->image->arena, &redactor->file_names, name, size, redactor))
        return FAIL_NO_MEMORY();
    return slash ? add_folder(redactor, (struct bytes){path.data, (size_t)(slash - path.data)}) : KJIT_OK;
}

// Five bytes, of which the last counts the opcodes; their lengths; the folders; and the files, each with
// three LEB128 numbers.
static kjit_status read_line_header(struct redactor *redactor, struct bytes header) {
    size_t size;
    header = after(header, header.size > 4 ? 4UL + (unsigned char)header.data[4] : SIZE_MAX);
    for (; (size = strnlen(header.data, header.size)); header = after(header, size + 1))
        TRY(add_folder(redactor, (struct bytes){header.data, size}));
    for (header = after(header, 1); (size = strnlen(header.data, header.size));) {
        TRY(add_name(redactor, (struct bytes){header.data, size}));
        header = after(header, size + 1);
        for (int numbers = 0; numbers < 3 && header.size; header = after(header, 1))
            numbers += !(*header.data & 0x80);
    }
    return KJIT_OK;
}

// Each unit of .debug_line starts with its size, a version and the size of its header.
static kjit_status add_line_folders(struct redactor *redactor, struct bytes lines) {
    for (uint32_t size, header; lines.size > 10; lines = after(lines, 4ULL + size)) {
        memcpy(&size, lines.data, sizeof size);
        memcpy(&header, lines.data + 6, sizeof header);
        TRY(read_line_header(redactor, slice(lines, 10, header)));
    }
    return KJIT_OK;
}

// The roots, the folders of headers that are included by an absolute path, and the toolkit's.
static kjit_status list_known_folders(kjit_image *image, string_vector roots, string_vector *out) {
    struct arena *arena = &image->arena;
    for (size_t i = 0; i < roots.count; i++) TRY(kjit_strings_add(arena, out, roots.items[i]));
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        const char *slash =
            input->present && input->base == INPUT_ABSOLUTE ? strrchr(input->path, '/') : NULL;
        if (slash)
            TRY(kjit_strings_add(arena, out,
                                 kjit_arena_copy(arena, input->path, (size_t)(slash - input->path))));
    }
    for (size_t i = 0; i < image->toolchain.include_dirs.count; i++)
        TRY(kjit_strings_add(arena, out, image->toolchain.include_dirs.items[i]));
    return KJIT_OK;
}

static kjit_status list_files(struct redactor *redactor) {
    kjit_image *image = redactor->image;
    const struct recipe *recipe = &image->recipe;
    TRY(list_known_folders(image, recipe->roots, &redactor->folders));
    redactor->known = redactor->folders.count;
    if (redactor->ran_in) TRY(add_folder(redactor, kjit_bytes(redactor->ran_in)));
    // A #line has an apostrophe for each double quote.
    for (size_t i = 0; i < redactor->known; i++) {
        const char *marked = redactor->folders.items[i];
        TRY(kjit_replace(&image->arena, &marked, "\"", "'"));
        TRY(add_folder(redactor, kjit_bytes(marked)));
    }
    for (size_t i = 0; i < image->choice.host_dirs.count; i++)
        TRY(add_folder(redactor, kjit_bytes(image->choice.host_dirs.items[i])));
    TRY(add_name(redactor, kjit_bytes(recipe->file_name)));
    for (size_t i = 0; i < recipe->link.count; i++)
        TRY(add_name(redactor, kjit_bytes(recipe->link.items[i].name)));
    for (size_t i = 0; i < image->inputs.count; i++)
        if (image->inputs.items[i].present) TRY(add_name(redactor, kjit_bytes(image->inputs.items[i].path)));
    for (const char *at = image->ptx.size ? image->ptx.data : ""; (at = strstr(at, ".file")); at++) {
        const char *path = at + strcspn(at, "\"\n");
        if (*path++ == '"') TRY(add_name(redactor, (struct bytes){path, strcspn(path, "\"\n")}));
    }
    for (struct elf_sections it = elf_sections(image->cubin); elf_next_section(&it);)
        if (strcmp(it.name, ".debug_line") == 0) TRY(add_line_folders(redactor, it.contents));
    return KJIT_OK;
}

static kjit_status redact_code(struct redactor *redactor) {
    kjit_image *image = redactor->image;
    TRY(list_files(redactor));
    TRY(redact_text(redactor, IN_LOG, area_of(image, IN_LOG), false));
    TRY(redact_text(redactor, IN_PTX, image->ptx, false));
    TRY(redact_numbers(redactor, IN_PTX_NUMBERS, image->ptx));
    for (struct elf_sections it = elf_sections(image->cubin); elf_next_section(&it);) {
        TRY(redact_text(redactor, IN_CUBIN, it.contents, !strstr(it.name, "debug")));
        if (strstr(it.name, "ptx_txt")) TRY(redact_numbers(redactor, IN_CUBIN_NUMBERS, it.contents));
    }
    return KJIT_OK;
}

// Replaces the start of the path, where that is the folder `from`.
static kjit_status rebase(struct arena *arena, const char **path, const char *from, const char *to) {
    size_t size = from && to ? strlen(from) : 0;
    if (!size || !*path || strncmp(*path, from, size) != 0 || (*path)[size] != '/') return KJIT_OK;
    return (*path = kjit_arena_format(arena, "%s%s", to, *path + size)) ? KJIT_OK : FAIL_NO_MEMORY();
}

// A hit has to find the host compiler's files without running it.
static kjit_status rebase_host(kjit_image *image, const char *from, const char *to) {
    string_vector old = image->choice.host_dirs, *folders = &image->choice.host_dirs;
    *folders = (string_vector){0};
    for (size_t i = 0; i < old.count; i++) {
        TRY(kjit_strings_add(&image->arena, folders, old.items[i]));
        TRY(rebase(&image->arena, &folders->items[i], from, to));
    }
    return rebase(&image->arena, &image->choice.preprocessor, from, to);
}

// A stored root only has to keep its headers apart from the others', however far their paths climb.
static kjit_status replace_roots(kjit_image *image) {
    string_vector old = image->recipe.roots;
    const char *levels = "";
    for (size_t i = 0; i < image->inputs.count; i++) {
        size_t climbs = 0;
        if (image->inputs.items[i].base != INPUT_USER) continue;
        for (const char *at = image->inputs.items[i].path; (at = strstr(at, "../")); at++)
            if (2 * ++climbs > strlen(levels) && !(levels = kjit_arena_format(&image->arena, "%s/_", levels)))
                return FAIL_NO_MEMORY();
    }
    image->recipe.roots = (string_vector){0};
    for (size_t i = 0; i < old.count; i++)
        TRY(kjit_strings_add(&image->arena, &image->recipe.roots,
                             *old.items[i] ? kjit_arena_format(&image->arena, "/stored/%zu%s", i, levels)
                                           : ""));
    return KJIT_OK;
}

kjit_status kjit_paths_drop_others(kjit_image *image, const char *ran_in) {
    return redact_code(&(struct redactor){image, .spares_known = true, .ran_in = ran_in});
}

static kjit_status redact(kjit_image *image) {
    struct bytes *areas[] = {&image->ptx, &image->cubin};
    image->redacted = (redacted_vector){0};
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        if (!(areas[i]->data =
                  kjit_arena_copy(&image->arena, areas[i]->size ? areas[i]->data : "", areas[i]->size)))
            return FAIL_NO_MEMORY();
    if (!(image->log = kjit_arena_string(&image->arena, image->log ? image->log : "")))
        return FAIL_NO_MEMORY();
    TRY(redact_code(&(struct redactor){.image = image}));
    TRY(rebase_host(image, kjit_env("HOME"), "~"));
    return replace_roots(image);
}

kjit_status kjit_paths_redact(const kjit_image *image, kjit_image **out) {
    TRY(kjit_image_borrow((kjit_image *)image, out));
    kjit_status status = redact(*out);
    if (status != KJIT_OK) kjit_image_free(*out);
    return status;
}

kjit_status kjit_paths_restore(kjit_image *image, string_vector roots, string_vector toolkit_dirs) {
    string_vector folders = {0};
    image->toolchain.include_dirs = toolkit_dirs;
    if (image->redacted.count) TRY(list_known_folders(image, roots, &folders));
    for (size_t i = 0; i < image->redacted.count; i++) {
        const struct redacted_folder *place = &image->redacted.items[i];
        if (place->folder < folders.count && strlen(folders.items[place->folder]) == place->size)
            overwrite(image, place, folders.items[place->folder]);
    }
    return rebase_host(image, "~", kjit_env("HOME"));
}

const char *kjit_path_unpadded(const char *path) {
    while (kjit_starts_with(path, "./")) path += 1 + strspn(path + 1, "/");
    return path;
}
