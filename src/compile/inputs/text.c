// Refuses UTF-16, UTF-32 and NUL bytes, by name. It then drops byte order marks and a last Ctrl-Z, and makes
// every line end a newline.
#include "compile/inputs/text.h"

#include <string.h>

#define UTF8_MARK "\xEF\xBB\xBF"

static bool starts_with(struct bytes text, const char *start, size_t size) {
    return text.size >= size && memcmp(text.data, start, size) == 0;
}

// With no mark, source gives itself away by starting in ASCII: one byte of each unit is set, the same one.
static bool starts_in_units_of(struct bytes text, size_t width) {
    if (text.size < 2 * width) return false;
    size_t set = text.data[0] ? 0 : width - 1;
    for (size_t i = 0; i < 2 * width; i++)
        if ((text.data[i] != 0) != (i % width == set)) return false;
    return true;
}

static const char *wide_encoding(struct bytes text) {
    if (starts_with(text, "\xFF\xFE\0\0", 4) || starts_with(text, "\0\0\xFE\xFF", 4) ||
        starts_in_units_of(text, 4))
        return "UTF-32";
    if (starts_with(text, "\xFF\xFE", 2) || starts_with(text, "\xFE\xFF", 2) || starts_in_units_of(text, 2))
        return "UTF-16";
    return NULL;
}

static bool ends_line(const char *at) {
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

static kjit_status refuse_unreadable(const char *name, struct bytes raw) {
    const char *encoding = wide_encoding(raw);
    if (encoding) return FAIL(KJIT_ERROR_COMPILE, "%s is encoded in %s; save it as UTF-8", name, encoding);
    const char *nul = memchr(raw.data, 0, raw.size);
    if (!nul) return KJIT_OK;
    size_t line = 1;
    for (const char *at = raw.data; at < nul; at++) line += ends_line(at);
    return FAIL(KJIT_ERROR_COMPILE, "%s:%zu: a NUL byte, which would end the source there; remove it", name,
                line);
}

kjit_status kjit_text_clean(struct arena *arena, const char *name, struct bytes raw, struct bytes *out) {
    *out = raw;
    if (raw.size == 0) return KJIT_OK;
    TRY(refuse_unreadable(name, raw));
    // Files that were joined have a mark where each began. DOS editors end a file with Ctrl-Z.
    if (raw.data[raw.size - 1] == '\x1A') raw.size--;
    if (raw.size == out->size && !starts_with(raw, UTF8_MARK, 3) && !memchr(raw.data, '\r', raw.size) &&
        !strstr(raw.data, "\n" UTF8_MARK))
        return KJIT_OK;

    char *clean = kjit_arena_alloc(arena, raw.size + 1, 1);
    if (!clean) return FAIL_NO_MEMORY();
    size_t size = 0;
    for (const char *at = raw.data; at < raw.data + raw.size; at++) {
        if ((size == 0 || clean[size - 1] == '\n') && strncmp(at, UTF8_MARK, 3) == 0)
            at += 2;
        else if (ends_line(at))
            clean[size++] = '\n';
        else if (*at != '\r')
            clean[size++] = *at;
    }
    *out = (struct bytes){clean, size};
    return KJIT_OK;
}
