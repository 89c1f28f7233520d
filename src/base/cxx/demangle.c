// The demangler is libstdc++'s, opened on first need. The rest of the file takes its output apart by counting
// brackets.
#include "base/cxx/demangle.h"

#include "base/buffer.h"
#include "base/os/library.h"
#include "base/text.h"

#include <ctype.h>

static void drop_unnameable(char *text) {
    static const char ANONYMOUS[] = "(anonymous namespace)::";
    char *out = text;
    for (const char *at = text; *at;) {
        bool starts_word = out == text || !kjit_in_word(out[-1]);
        const char *colons = starts_word && kjit_starts_with(at, "_INTERNAL_") ? strstr(at, "::") : NULL;
        const char *bracket = kjit_starts_with(at, "[abi:") ? strchr(at, ']') : NULL;
        if (kjit_starts_with(at, ANONYMOUS))
            at += strlen(ANONYMOUS);
        else if (starts_word && kjit_starts_with(at, "__kjit_pow")) // The prelude's name for `pow`.
            at += strlen("__kjit_");
        else if (colons)
            at = colons + 2;
        else if (bracket)
            at = bracket + 1;
        else
            *out++ = *at++;
    }
    *out = '\0';
}

kjit_status kjit_demangle(struct arena *arena, const char *symbol, const char **out) {
    static const struct library_symbol SYMBOLS[] = {{"__cxa_demangle", 0, false}};
    char *(*demangle)(const char *, char *, size_t *, int *);
    *out = symbol;
    // With relocatable code, the compiler puts a prefix of its own before a symbol that is private to its
    // file.
    const char *mangled = kjit_starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    if (mangled) symbol = mangled + 1;
    if (!kjit_starts_with(symbol, "_Z")) return KJIT_OK;
    if (kjit_library_load("libstdc++.so.6", SYMBOLS, COUNT_OF(SYMBOLS), (void *)&demangle) != KJIT_OK)
        return FAIL(KJIT_ERROR_UNAVAILABLE, "compiling needs libstdc++, to read C++ names: %s",
                    kjit_last_error());
    int code = 0;
    char *text = demangle(symbol, NULL, NULL, &code);
    if (!text) return code == -1 ? FAIL_NO_MEMORY() : KJIT_OK;
    drop_unnameable(text);
    *out = kjit_arena_string(arena, text);
    free(text);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

static int nesting(char c) {
    return (c == '(' || c == '<' || c == '[' || c == '{') - (c == ')' || c == '>' || c == ']' || c == '}');
}

void kjit_function_split(const char *demangled, struct bytes *name, struct bytes *params) {
    size_t size = strlen(demangled), open = size;
    *params = (struct bytes){demangled + size, 0};
    if (size && demangled[size - 1] == ')') {
        int depth = 0;
        do {
            open--;
            depth += (demangled[open] == '(') - (demangled[open] == ')');
        } while (open && depth);
        if (!depth) *params = (struct bytes){demangled + open + 1, size - open - 2};
    }
    size_t start = open;
    for (int depth = 0; start && (depth || demangled[start - 1] != ' ');)
        depth += nesting(demangled[--start]);
    *name = (struct bytes){demangled + start, open - start};
}

kjit_status kjit_list_split(struct arena *arena, struct bytes list, string_vector *out) {
    for (size_t start = 0, end; start < list.size; start = end + 1) {
        while (start + 1 < list.size && list.data[start] == ' ') start++;
        end = start;
        for (int depth = 0; end < list.size && (depth || list.data[end] != ','); end++)
            depth += nesting(list.data[end]);
        size_t size = end - start;
        while (size && list.data[start + size - 1] == ' ') size--;
        const char *item = kjit_arena_copy(arena, list.data + start, size);
        if (!item || !PUSH(arena, out, item)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static bool take_suffix(struct bytes *text, const char *suffix) {
    size_t length = strlen(suffix);
    bool ends = text->size >= length && memcmp(text->data + text->size - length, suffix, length) == 0;
    if (ends) text->size -= length;
    return ends;
}

// As the demangler writes them.
static const struct plain_type PLAIN_TYPES[] = {
    {"void", KJIT_KIND_VOID, 0, 0},
    {"bool", KJIT_KIND_BOOL, 1, 0},
    {"char", KJIT_KIND_CHAR, 1, 0},
    {"signed char", KJIT_KIND_SIGNED, 1, 0},
    {"unsigned char", KJIT_KIND_UNSIGNED, 1, 0},
    {"short", KJIT_KIND_SIGNED, 2, 0},
    {"unsigned short", KJIT_KIND_UNSIGNED, 2, 0},
    {"int", KJIT_KIND_SIGNED, 4, 0},
    {"unsigned int", KJIT_KIND_UNSIGNED, 4, 0},
    {"long", KJIT_KIND_SIGNED, 8, 0},
    {"unsigned long", KJIT_KIND_UNSIGNED, 8, 0},
    {"long long", KJIT_KIND_SIGNED, 8, 0},
    {"unsigned long long", KJIT_KIND_UNSIGNED, 8, 0},
    {"float", KJIT_KIND_FLOAT, 4, 0},
    {"double", KJIT_KIND_FLOAT, 8, 0},
    {"__half", KJIT_KIND_FLOAT, 2, 0},
    {"__nv_bfloat16", KJIT_KIND_BFLOAT16, 2, 0},
    {"__half2", KJIT_KIND_FLOAT, 2, 2},
    {"__nv_bfloat162", KJIT_KIND_BFLOAT16, 2, 2},
    {"__nv_fp8_e4m3", KJIT_KIND_RAW, 1, 1},
    {"__nv_fp8_e5m2", KJIT_KIND_RAW, 1, 1},
    {"float2", KJIT_KIND_FLOAT, 4, 2},
    {"float4", KJIT_KIND_FLOAT, 4, 4},
    {"int2", KJIT_KIND_SIGNED, 4, 2},
    {"int4", KJIT_KIND_SIGNED, 4, 4},
    {"uint3", KJIT_KIND_UNSIGNED, 4, 3},
};

const struct plain_type *kjit_plain_type(struct bytes name) {
    for (size_t i = 0; i < COUNT_OF(PLAIN_TYPES); i++)
        if (bytes_are(name, PLAIN_TYPES[i].name)) return &PLAIN_TYPES[i];
    return NULL;
}

kjit_type kjit_type_read(const char *demangled, size_t size) {
    struct bytes text = kjit_bytes(demangled);
    take_suffix(&text, " restrict");
    bool is_pointer = size == sizeof(void *) && take_suffix(&text, "*");
    take_suffix(&text, " volatile");
    uint16_t flags = take_suffix(&text, " const") ? KJIT_TYPE_CONST : 0;
    const struct plain_type *plain = kjit_plain_type(text);
    const struct plain_type number = plain && !plain->lanes ? *plain : (struct plain_type){0};
    if (is_pointer) return (kjit_type){KJIT_KIND_POINTER, number.kind, flags, sizeof(void *), number.size};
    return (kjit_type){.kind = (uint8_t)(number.size == size ? number.kind : KJIT_KIND_RAW),
                       .size = (uint32_t)size};
}

kjit_status kjit_type_respell(struct arena *arena, const char *demangled, const char **out) {
    const char *rest = demangled;
    for (int depth = 0; *rest && (depth || !strchr("*&(", *rest)); rest++) depth += nesting(*rest);
    struct bytes base = {demangled, (size_t)(rest - demangled)};
    take_suffix(&base, " ");
    bool is_volatile = take_suffix(&base, " volatile");
    bool is_const = take_suffix(&base, " const");
    struct buffer text = {0};
    kjit_buffer_format(&text, "%s%s%.*s%s", is_const ? "const " : "", is_volatile ? "volatile " : "",
                       BYTES_ARGS(base), *rest ? " " : "");
    for (const char *at = rest; *at; at++) {
        if (*at == ' ' && at > rest && (at[-1] == '*' || at[1] == '[')) continue;
        if ((*at == '*' || *at == '&') && at > rest && kjit_in_word(at[-1])) kjit_buffer_text(&text, " ");
        kjit_buffer_add(&text, at, 1);
    }
    struct bytes made;
    TRY(kjit_buffer_finish(&text, arena, &made));
    *out = made.data;
    return KJIT_OK;
}

bool kjit_name_is_librarys(const char *name) {
    static const char *const THEIRS[] = {
        "__", "cuda::", "thrust::", "cub::", "std::", "nv::", "cooperative_groups::"};
    for (size_t i = 0; i < COUNT_OF(THEIRS); i++)
        if (kjit_starts_with(name, THEIRS[i])) return true;
    return false;
}

kjit_status kjit_name_canonical(struct arena *arena, const char *name, const char **out) {
    struct buffer text = {0};
    bool spaced = false, quoted = false;
    char last = '\0';
    for (const char *at = name; *at; at++) {
        if (isspace((unsigned char)*at) && !(quoted && *at == ' ')) {
            spaced = true;
            continue;
        }
        // Two signs in a row would join into another operator.
        bool would_join = (kjit_in_word(last) && kjit_in_word(*at)) || (last == *at && strchr("+-&", last));
        if (!quoted && (last == ',' || (spaced && would_join))) kjit_buffer_text(&text, " ");
        if (*at == '\'' && (quoted ? last != '\\' : !kjit_in_word(last))) quoted = !quoted;
        kjit_buffer_add(&text, at, 1);
        last = *at;
        spaced = false;
    }
    struct bytes made;
    TRY(kjit_buffer_finish(&text, arena, &made));
    *out = made.data;
    return KJIT_OK;
}
