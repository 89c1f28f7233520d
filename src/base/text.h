// Small tests on text, which may be bytes with no NUL after them.
#ifndef KJIT_BASE_TEXT_H
#define KJIT_BASE_TEXT_H

#include "base/arena.h"

// The arguments for "%.*s".
#define BYTES_ARGS(bytes) (int)(bytes).size, (bytes).data

static inline struct bytes kjit_bytes(const char *text) {
    return (struct bytes){text, strlen(text)};
}

// Whether `c` can be part of a C++ identifier.
static inline bool kjit_in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || (unsigned char)c >= 0x80;
}

static inline bool kjit_bytes_equal(struct bytes a, struct bytes b) {
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool kjit_bytes_have(struct bytes text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

static inline bool kjit_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// What follows the last slash.
static inline const char *kjit_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Whether `word` is in `list`, whose entries are joined by spaces. A * in an entry stands for any text.
bool kjit_is_among(struct bytes word, const char *list);

// The number of the line that `at` is in, from 1.
size_t kjit_line_at(const char *start, const char *at);

// Replaces each `from` in `*text`. The result is the arena's, unless nothing was replaced.
kjit_status kjit_replace(struct arena *arena, const char **text, const char *from, const char *to);

// The text of a string literal, whose only escapes with a meaning are \n and octal ones. NULL when memory
// runs out.
const char *kjit_unquote(struct arena *arena, struct bytes string);

// Appends `text`, where NULL means that there was no memory to make it.
static inline kjit_status kjit_strings_add(struct arena *arena, string_vector *list, const char *text) {
    return text && PUSH(arena, list, text) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Appends each run of characters that are not `separators`.
kjit_status kjit_strings_split(struct arena *arena, const char *text, const char *separators,
                               string_vector *out);

#endif
