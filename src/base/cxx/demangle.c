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

typedef char *demangler(const char *, char *, size_t *, int *);

// libstdc++ refuses a longer symbol.
enum { LONGEST_SYMBOL = 1024 };

// In a shortened symbol, this and a number stand for an identifier.
#define ALIAS "@"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// `*out` is NULL where the symbol cannot be read.
static kjit_status run(struct arena *arena, demangler *demangle, const char *symbol, char **out) {
    int code = 0;
    char *text = demangle(symbol, NULL, NULL, &code);
    *out = text ? kjit_arena_string(arena, text) : NULL;
    bool no_memory = text ? !*out : code == -1;
    free(text);
    return no_memory ? FAIL_NO_MEMORY() : KJIT_OK;
}

// What follows the identifier (4Mode) or the substitution (S1_) at `at`, or `at` if it is neither.
static const char *past_name(const char *at) {
    char *name;
    if (*at == 'S') {
        const char *end = at + 1 + strspn(at + 1, DIGITS LETTERS);
        return *end == '_' ? end + 1 : at;
    }
    if (!isdigit((unsigned char)*at)) return at;
    size_t size = strtoul(at, &name, 10);
    return name + strnlen(name, size);
}

// The size of the literal at `at`, if its type is built in (Li12E) or named (L4Mode2E, LN2ns4ModeE2E). Else
// 0.
static size_t literal_size(const char *at) {
    const char *end = islower((unsigned char)at[1]) ? at + 2 : past_name(at + 1);
    if (at[1] == 'N') {
        for (end = at + 2; past_name(end) != end;) end = past_name(end);
        if (*end++ != 'E') return 0;
    }
    end += *end == 'n';
    size_t digits = strspn(end, DIGITS);
    return digits && end[digits] == 'E' ? (size_t)(end - at) + digits + 1 : 0;
}

// The size of what starts at `at`, if it holds a number that is no identifier's length: a literal, a
// substitution (S1_), a template's parameter (T0_) or an array's bound (A3_). Else 0. The value of a literal
// of any other type is a guess, which `restore` checks.
static size_t other_number(const char *at) {
    if (*at == 'L') return at[-1] == 'Z' ? 0 : literal_size(at); // _ZL starts a static function.
    size_t digits = strspn(at + 1, *at == 'S' ? DIGITS LETTERS : DIGITS);
    if (strchr("STA", *at) && at[1 + digits] == '_') return digits + 2;
    bool is_value = isdigit((unsigned char)*at) && at[1 + digits] == 'E';
    return is_value && !islower((unsigned char)at[2 + digits]) ? digits + 2 : 0;
}

// Puts an alias in the place of each long identifier, which a symbol has as its length and its text.
static kjit_status shorten(struct arena *arena, const char *symbol, string_vector *names, const char **out) {
    struct buffer text = {0};
    for (const char *at = symbol, *end; *at; at = end) {
        char *name = (char *)at, alias[24];
        size_t skipped = other_number(at);
        size_t size = !skipped && isdigit((unsigned char)*at) ? strtoul(at, &name, 10) : 0;
        int alias_size = snprintf(alias, sizeof alias, ALIAS "%zu", names->count);
        size = strnlen(name, size);
        end = name > at ? name + size : at + (skipped ? skipped : 1);
        // The demangler knows an anonymous namespace by its name.
        if (size <= (size_t)alias_size || kjit_starts_with(name, "_GLOBAL__N")) {
            kjit_buffer_add(&text, at, (size_t)(end - at));
            continue;
        }
        kjit_buffer_format(&text, "%d%s", alias_size, alias);
        text.failed |= kjit_strings_add(arena, names, kjit_arena_copy(arena, name, size)) != KJIT_OK;
    }
    return kjit_buffer_finish_text(&text, arena, out);
}

// Makes `*text` NULL where an alias follows a digit or a letter, since what it stands for was no identifier.
static kjit_status restore(struct arena *arena, string_vector names, char **text) {
    struct buffer whole = {0};
    char *at = *text;
    for (char *alias; (alias = strchr(at, *ALIAS));) {
        if (alias > *text && kjit_in_word(alias[-1])) {
            kjit_buffer_free(&whole);
            *text = NULL;
            return KJIT_OK;
        }
        kjit_buffer_add(&whole, at, (size_t)(alias - at));
        size_t number = strtoul(alias + 1, &at, 10);
        if (number < names.count) kjit_buffer_text(&whole, names.items[number]);
    }
    kjit_buffer_text(&whole, at);
    return kjit_buffer_finish_text(&whole, arena, (const char **)text);
}

// A function's name is the shortest start of its symbol that can be read, with any tags and template
// arguments.
static kjit_status read_name(struct arena *arena, demangler *demangle, const char *symbol, char **out) {
    char start[LONGEST_SYMBOL + 1] = "";
    for (size_t size = 1; size <= LONGEST_SYMBOL && !*out; size++) {
        start[size - 1] = symbol[size - 1];
        if (symbol[size] != 'I' && symbol[size] != 'B') TRY(run(arena, demangle, start, out));
    }
    return KJIT_OK;
}

static kjit_status read_long_symbol(struct arena *arena, demangler *demangle, const char *symbol,
                                    char **out) {
    string_vector names = {0};
    TRY(shorten(arena, symbol, &names, &symbol));
    *out = NULL;
    TRY(strlen(symbol) > LONGEST_SYMBOL ? read_name(arena, demangle, symbol, out)
                                        : run(arena, demangle, symbol, out));
    return *out ? restore(arena, names, out) : KJIT_OK;
}

kjit_status kjit_demangle(struct arena *arena, const char *symbol, const char **out) {
    static const struct library_symbol SYMBOLS[] = {{"__cxa_demangle", 0, false}};
    demangler *demangle;
    char *text;
    *out = symbol;
    // With relocatable code, the compiler puts a prefix of its own before a symbol that is private to its
    // file.
    const char *mangled = kjit_starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    if (mangled) symbol = mangled + 1;
    if (!kjit_starts_with(symbol, "_Z")) return KJIT_OK;
    if (kjit_library_load("libstdc++.so.6", SYMBOLS, COUNT_OF(SYMBOLS), (void *)&demangle) != KJIT_OK)
        return FAIL(KJIT_ERROR_UNAVAILABLE, "compiling needs libstdc++, to read C++ names: %s",
                    kjit_last_error());
    TRY(strlen(symbol) > LONGEST_SYMBOL ? read_long_symbol(arena, demangle, symbol, &text)
                                        : run(arena, demangle, symbol, &text));
    if (!text) return KJIT_OK;
    drop_unnameable(text);
    *out = text;
    return KJIT_OK;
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
    {"__nv_fp8_e4m3", KJIT_KIND_FP8_E4M3, 1, 0},
    {"__nv_fp8_e5m2", KJIT_KIND_FP8_E5M2, 1, 0},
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
