#include "compile/dialect/predefined.h"

#include "base/buffer.h"

#define SYSTEM "__linux__ __linux __gnu_linux__ __unix__ __unix"

// __GNUC__ and __NVCC__ are not among them: code that sees those goes on to use what NVRTC lacks.
static const struct {
    const char *names, *value;
} macros[] = {
#ifdef __aarch64__
    {"__aarch64__", "1"},
#else
    {"__x86_64__ __x86_64 __amd64__", "1"},
#endif
    {SYSTEM " _LP64", "1"},
    {"__BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__ __FLOAT_WORD_ORDER__ __BYTE_ORDER __LITTLE_ENDIAN BYTE_ORDER "
     "LITTLE_ENDIAN",
     "1234"},
    {"__ORDER_BIG_ENDIAN__ __BIG_ENDIAN BIG_ENDIAN", "4321"},
    {"__ORDER_PDP_ENDIAN__ __PDP_ENDIAN PDP_ENDIAN", "3412"},
    {"__WORDSIZE", "64"},
    {"__CHAR_BIT__ __SIZEOF_LONG__ __SIZEOF_LONG_LONG__ __SIZEOF_POINTER__ __SIZEOF_SIZE_T__ "
     "__SIZEOF_PTRDIFF_T__ __SIZEOF_DOUBLE__",
     "8"},
    {"__SIZEOF_INT__ __SIZEOF_FLOAT__ __SIZEOF_WCHAR_T__", "4"},
    {"__SIZEOF_SHORT__", "2"},
    {"__INT_MAX__", "0x7fffffff"},
    {"__LONG_MAX__", "0x7fffffffffffffffL"},
    {"__LONG_LONG_MAX__", "0x7fffffffffffffffLL"},
    {"__FLT_MAX__", "3.402823466e+38F"},
    {"__FLT_MIN__", "1.175494351e-38F"},
    {"__FLT_EPSILON__", "1.192092896e-07F"},
    {"__DBL_MAX__", "1.7976931348623157e+308"},
    {"__DBL_MIN__", "2.2250738585072014e-308"},
    {"__DBL_EPSILON__", "2.2204460492503131e-16"},
    {"__SIZE_TYPE__ __UINTPTR_TYPE__", "unsigned long"},
    {"__PTRDIFF_TYPE__ __INTPTR_TYPE__", "long"},
};

struct search {
    struct arena *arena;
    struct map settled; // Names that are the user's own, or have been defined.
    struct buffer lines;
    bool with_system;
};

static const char *value_of(struct bytes name) {
    if (*name.data != '_' && !kjit_bytes_have(name, "_ENDIAN") && !text_is(name, "BYTE_ORDER")) return NULL;
    for (size_t i = 0; i < COUNT_OF(macros); i++)
        if (kjit_text_among(name, macros[i].names)) return macros[i].value;
    return NULL;
}

// In code, a name that is not reserved may well be an enumerator.
static kjit_status define_mentioned(struct search *search, const struct words *words, bool is_code) {
    for (size_t i = 0; i < words->count; i++) {
        struct bytes name = words->items[i].text;
        const char *value = words->items[i].kind == WORD_NAME ? value_of(name) : NULL;
        if (!value || (is_code && *name.data != '_') || names_has(&search->settled, name)) continue;
        if (!search->with_system && kjit_text_among(name, SYSTEM)) continue;
        TRY(names_add(search->arena, &search->settled, name));
        kjit_buffer_format(&search->lines, "#ifndef %.*s\n#define %.*s %s\n#endif\n", TEXT(name), TEXT(name),
                           value);
    }
    return KJIT_OK;
}

static kjit_status find_lines(struct search *search, const struct program *program) {
    const struct source_file *end = program->files + program->file_count;
    for (const struct source_file *file = program->files; file < end; file++)
        for (size_t i = 0; i < file->outline.macros.count; i++) {
            const struct macro *own = &file->outline.macros.items[i];
            if (!own->guarded && value_of(own->name))
                TRY(names_add(search->arena, &search->settled, own->name));
        }
    for (const struct source_file *file = program->files; file < end; file++) {
        TRY(define_mentioned(search, &file->outline.conditions, false));
        TRY(define_mentioned(search, &file->outline.code, true));
        for (size_t i = 0; i < file->outline.macros.count; i++)
            TRY(define_mentioned(search, &file->outline.macros.items[i].body, false));
    }
    return KJIT_OK;
}

kjit_status kjit_predefined(const struct program *program, bool with_system, const char **out) {
    struct search search = {.arena = program->arena, .with_system = with_system};
    struct bytes text;
    if (find_lines(&search, program) != KJIT_OK) search.lines.failed = true;
    TRY(kjit_buffer_finish(&search.lines, program->arena, &text));
    *out = text.data;
    return KJIT_OK;
}
