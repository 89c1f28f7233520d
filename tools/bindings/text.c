// Escapes the user's text for each place that it can go: a C string, a comment, or a rule for make.
#include "text.h"

#include <string.h>

static bool printable(char c) {
    return c >= ' ' && c <= '~';
}

void kjit_write_quoted(struct buffer *out, struct bytes text) {
    WRITE(out, "\"");
    for (const char *at = text.data; at < text.data + text.size; at++) {
        // Two question marks may start a trigraph.
        if (*at == '"' || *at == '\\' || (*at == '?' && at > text.data && at[-1] == '?'))
            WRITE(out, "\\%c", *at);
        else if (*at == '\n')
            WRITE(out, "\\n");
        else if (printable(*at))
            kjit_buffer_add(out, at, 1);
        else
            WRITE(out, "\\%03o", (unsigned char)*at);
    }
    WRITE(out, "\"");
}

const char *kjit_quote(struct arena *arena, const char *text) {
    struct buffer out = {0};
    kjit_write_quoted(&out, (struct bytes){text, strlen(text)});
    return kjit_text_take(arena, &out);
}

const char *kjit_comment(struct arena *arena, const char *text) {
    char *copy = kjit_text(arena, "%s", text);
    for (char *at = copy; *at; at++)
        if (!printable(*at) || *at == '\\' || *at == '?') *at = '_';
    return copy;
}

kjit_status kjit_depfile_path(struct buffer *out, const char *path) {
    // These have no escape that make, ninja and CMake all read, and make would run what follows a semicolon.
    const char *bad = strpbrk(path, "\n\r\t\\;|=");
    if (bad)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "a depfile cannot name %s, because of its character 0x%02x; rename it", path, *bad);
    for (const char *at = path; *at; at++)
        WRITE(out, "%s%c", *at == '$' ? "$" : strchr(" #:", *at) ? "\\" : "", *at);
    return KJIT_OK;
}
