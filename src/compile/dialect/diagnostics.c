#include "compile/dialect/diagnostics.h"

#include "compile/dialect/outline.h"

#include <ctype.h>

enum subject_place { NOWHERE, QUOTED, QUOTED_AFTER, BEFORE };

static const struct {
    const char *phrase;
    enum error_kind kind;
    enum subject_place subject;
} phrases[] = {
    {"static assertion failed", ERROR_OTHER, NOWHERE},
    {"libcu++ requires at least C++ 17", ERROR_NEEDS_CXX17, NOWHERE},
    {"#error directive", ERROR_OTHER, NOWHERE},
    {"in JIT mode", ERROR_HOST_CODE, NOWHERE},
    {"was referenced but not defined", ERROR_NO_BODY, QUOTED},
    {"open source file ", ERROR_MISSING_HEADER, QUOTED_AFTER},
    {"identifier \"", ERROR_UNDEFINED, QUOTED_AFTER},
    {"::std\" has no member ", ERROR_NOT_IN_LIBCUDACXX, QUOTED_AFTER},
    {"has no ", ERROR_UNDEFINED, QUOTED_AFTER},
    {" is not a template", ERROR_UNDEFINED, BEFORE},
    {"must be a class or namespace name", ERROR_UNDEFINED, NOWHERE},
    {"must be a namespace name", ERROR_UNDEFINED, NOWHERE},
    {"not a class or struct name", ERROR_UNDEFINED, NOWHERE},
    {"qualified name is not allowed", ERROR_UNDEFINED, NOWHERE},
    {"incomplete type ", ERROR_UNDEFINED, QUOTED_AFTER},
    {"no storage class or type specifier", ERROR_UNDEFINED, NOWHERE},
    {"explicit type is missing", ERROR_UNDEFINED, NOWHERE},
    {"instance of overloaded function ", ERROR_OVERLOAD, QUOTED_AFTER},
    {"instance of function template ", ERROR_OVERLOAD, QUOTED_AFTER},
    {"redeclaration of type name ", ERROR_REDECLARED, QUOTED_AFTER},
    {"--device-int128", ERROR_INT128, NOWHERE},
};

static struct bytes quoted(const char *from, const char *end) {
    const char *open = memchr(from, '"', (size_t)(end - from));
    const char *close = open ? memchr(open + 1, '"', (size_t)(end - open - 1)) : NULL;
    return close ? (struct bytes){open + 1, (size_t)(close - open - 1)} : (struct bytes){0};
}

// "Buffer" from "const util::Buffer<int>".
static struct bytes plain_name(struct bytes name) {
    size_t start = 0, end = 0;
    for (; end < name.size && name.data[end] != '<' && name.data[end] != '('; end++)
        if (name.data[end] == ':' || name.data[end] == ' ') start = end + 1;
    return end > start ? (struct bytes){name.data + start, end - start} : (struct bytes){0};
}

static void read_message(struct bytes message, struct compile_error *error) {
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        const char *at = memmem(message.data, message.size, phrases[i].phrase, strlen(phrases[i].phrase));
        if (!at) continue;
        error->kind = phrases[i].kind;
        error->untyped = kjit_bytes_have(message, "explicit type is missing") ||
                         kjit_bytes_have(message, "or type specifier");
        error->in_std = kjit_bytes_have(message, "namespace \"std\"");
        if (phrases[i].subject == QUOTED_AFTER)
            error->subject = quoted(at + strlen(phrases[i].phrase) - 1, message.data + message.size);
        if (phrases[i].subject == QUOTED) error->subject = quoted(message.data, message.data + message.size);
        if (phrases[i].subject == BEFORE)
            error->subject = (struct bytes){message.data, (size_t)(at - message.data)};
        if (error->kind != ERROR_MISSING_HEADER) error->subject = plain_name(error->subject);
        return;
    }
}

// A line such as `a (1).cu(12): error #20-D: text`.
static bool read_line(struct bytes line, struct compile_error *error) {
    const char *close = memmem(line.data, line.size, "): error", 8), *end = line.data + line.size;
    if (!close) close = memmem(line.data, line.size, "): catastrophic error", 21);
    if (!close) return false;
    const char *digits = close, *colon = memchr(close + 2, ':', (size_t)(end - close - 2));
    while (digits > line.data && isdigit((unsigned char)digits[-1])) digits--;
    if (digits == close || digits == line.data || digits[-1] != '(' || !colon || end - colon < 2)
        return false;
    *error = (struct compile_error){.file = {line.data, (size_t)(digits - 1 - line.data)},
                                    .line = (uint32_t)strtoul(digits, NULL, 10)};
    read_message((struct bytes){colon + 2, (size_t)(end - colon - 2)}, error);
    return true;
}

kjit_status kjit_read_errors(struct arena *arena, const char *log, error_vector *out) {
    *out = (error_vector){0};
    for (size_t length; *log; log += length + (log[length] == '\n')) {
        length = strcspn(log, "\n");
        struct compile_error error;
        // An indented line quotes the source.
        if (strncmp(log, "  ", 2) != 0 && read_line((struct bytes){log, length}, &error) &&
            !PUSH(arena, out, error))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}
