// nvcc puts cuda_runtime.h before every source, and with it much of the C and C++ libraries and the host
// compiler's macros. NVRTC has none of that. The prelude supplies the parts that the source names, since
// reading them all would slow every small compile. What it lacks makes NVRTC fail, and nvcc takes over.
#include "compile/nvrtc/input.h"

#include "compile/inputs/host_macros.h"
#include "compile/options/parts.h"

#define MACHINE_MACROS "kjit/std/machine.h"

#ifdef __aarch64__
#define OTHER_MACHINE "__x86_64* __amd64__"
#else
#define OTHER_MACHINE "__aarch64__"
#endif

// A stand-in is included if the source has one of its macros, or one of `names`.
static const struct supply {
    const char *header, *names;
    bool implicit; // nvcc has its macros with no #include.
} SUPPLIES[] = {
    {"kjit/std/math_macros.h", "", true},
    {"climits", "", true},
    {"cstddef", "max_align_t", true},
    {"cstdio", "FILE", true},
    {"cstdlib", "", true},
    {"cstring", "memmove memcmp strlen", true},
    {"ctime", "time_t", true},
    {"sys/types.h", "uint ushort ulong u_char u_short u_int u_long u_int*_t ssize_t off_t", true},
    {"cmath", "float_t double_t", true},
    {"kjit/std/builtins.h",
     "cudaGridDependencySynchronize cudaTriggerProgrammaticLaunchCompletion "
     "cudaGetCurrentGraphExec __builtin_popcount* __builtin_clz* __builtin_ctz*",
     true},
    {"cstdint", "int*_t uint*_t", false},
    {"cfloat", "", false},
};

// A stand-in is included if the source has one of its words after "std::". The cheapest come first.
static const char *const STD_HEADERS[] = {
    "cstddef", "cstdint", "cmath",  "cstdlib",     "cstring", "cstdio",     "kjit/std/core.h", "algorithm",
    "numeric", "array",   "limits", "type_traits", "utility", "functional", "iterator",
};

#define CLASSIFIERS \
    "fpclassify isgreater isgreaterequal isless islessequal islessgreater isnormal isunordered"

// The macro of <kjit/std/math_overloads.h> that declares what each function lacks.
static const char *const OVERLOADS[][2] = {
    {"__KJIT_BINARY", "atan2 copysign fdim fmax fmin fmod hypot nextafter remainder"},
    {"__KJIT_UNARY",
     "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor ilogb "
     "lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint "
     "rint round sin sinh sqrt tan tanh tgamma trunc"},
    {"__KJIT_SCALING", "frexp ldexp scalbln scalbn"},
    {"__KJIT_TERNARY", "fma"},
    {"__KJIT_CLASSIFY", CLASSIFIERS},
    {"__KJIT_QUOTIENT", "remquo"},
    {"__KJIT_POW", "pow"},
    {"__KJIT_PREDICATE", PREDICATES},
};

struct prelude {
    struct nvrtc_input *input;
    struct arena *arena;
    prelude_items *items;
};

// `item.text` is NULL where there was no memory to make it.
static kjit_status add(struct prelude *prelude, struct prelude_item item) {
    return item.text && PUSH(prelude->arena, prelude->items, item) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_text(struct prelude *prelude, bool wanted, const char *text) {
    return wanted ? add(prelude, (struct prelude_item){.text = text}) : KJIT_OK;
}

static kjit_status add_first(struct prelude *prelude, bool wanted, const char *text) {
    return wanted ? add(prelude, (struct prelude_item){text, .comes_first = true}) : KJIT_OK;
}

static kjit_status add_include(struct prelude *prelude, const char *header) {
    return add_text(prelude, true, kjit_arena_format(prelude->arena, "#include <%s>\n", header));
}

static const struct named_bytes *standin(const char *name) {
    const struct named_bytes *header = kjit_standins;
    while (strcmp(header->name, name) != 0) header++;
    return header;
}

static bool uses(const struct prelude *prelude, const char *word) {
    return kjit_word(&prelude->input->words, kjit_bytes(word));
}

static unsigned uses_of(const struct prelude *prelude, struct bytes text) {
    const struct word *word = kjit_word(&prelude->input->words, text);
    return word ? word->uses : 0;
}

static kjit_status add_option(struct prelude *prelude, bool wanted, const char *option) {
    return wanted ? kjit_strings_add(prelude->arena, &prelude->input->options, option) : KJIT_OK;
}

static kjit_status note_supplied(struct prelude *prelude, struct bytes name) {
    struct map *supplied = &prelude->input->supplied;
    return kjit_map_put(prelude->arena, supplied, name.data, name.size, supplied) ? KJIT_OK
                                                                                  : FAIL_NO_MEMORY();
}

// Each is defined only where it is named, since the toolkit's headers would take it for a host compiler's.
static kjit_status supply_machine_macros(struct prelude *prelude) {
    struct scan scan = {.is_library = true};
    TRY(kjit_scan_source(prelude->arena, standin(MACHINE_MACROS)->contents, &scan));
    for (const struct macro *macro = scan.macros.items; macro < scan.macros.items + scan.macros.count;
         macro++) {
        const struct word *word = kjit_word(&prelude->input->words, macro->name);
        if (!word || word->uses & WORD_ASSIGNED || kjit_is_among(macro->name, OTHER_MACHINE)) continue;
        if (*macro->name.data != '_' && !(word->uses & WORD_TESTED)) continue; // It may be an enumerator.
        int size = (int)(macro->body.data + macro->body.size - macro->name.data);
        TRY(add_text(prelude, true,
                     kjit_arena_format(prelude->arena, "#ifndef %.*s\n#define %.*s\n#endif\n",
                                       BYTES_ARGS(macro->name), size, macro->name.data)));
        TRY(note_supplied(prelude, macro->name));
    }
    return KJIT_OK;
}

static kjit_status supply_header(struct prelude *prelude, const struct supply *supply) {
    const struct words *words = &prelude->input->words;
    struct scan scan = {.is_library = true};
    bool wanted = false;
    unsigned all_uses = 0;
    TRY(kjit_scan_source(prelude->arena, standin(supply->header)->contents, &scan));
    for (size_t i = 0; i < scan.macros.count; i++) {
        wanted = wanted || kjit_word(words, scan.macros.items[i].name);
        all_uses |= uses_of(prelude, scan.macros.items[i].name);
    }
    for (size_t i = 0; *supply->names && !wanted && i < words->all.count; i++)
        wanted = !(words->all.items[i]->uses & WORD_TYPEDEF) &&
                 kjit_is_among(words->all.items[i]->text, supply->names);
    // The source may give one of the names a meaning of its own, as source for plain NVRTC has to.
    if (!wanted || all_uses & (supply->implicit ? WORD_ASSIGNED : WORD_ASSIGNED | WORD_TESTED | WORD_DEFINED))
        return KJIT_OK;
    TRY(add_include(prelude, supply->header));
    for (size_t i = 0; supply->implicit && i < scan.macros.count; i++)
        TRY(note_supplied(prelude, scan.macros.items[i].name));
    return add_option(prelude, all_uses & WORD_DEFINED, "--diag-suppress=47"); // A macro is defined again.
}

// A stand-in may make `is_same_v`, `decay_t` and `sqrtf` from one word.
static bool declares(const char *header, struct bytes name) {
    struct bytes text = standin(header)->contents;
    size_t ending = kjit_is_among(name, "*_v *_t") ? 2 : kjit_is_among(name, "*f") ? 1 : 0;
    return kjit_has_word(text, name) ||
           (ending && ending < name.size && kjit_is_among(kjit_bytes(header), "type_traits cmath") &&
            kjit_has_word(text, (struct bytes){name.data, name.size - ending}));
}

static kjit_status supply_std_headers(struct prelude *prelude) {
    const struct words *words = &prelude->input->words;
    bool wanted[COUNT_OF(STD_HEADERS) + 1] = {0};
    if (words->opens_std && uses(prelude, "swap")) TRY(add_include(prelude, "kjit/std/core.h"));
    if (words->opens_std && kjit_word_among(words, "min max")) TRY(add_include(prelude, "algorithm"));
    for (size_t i = 0; i < words->all.count; i++) {
        const struct word *word = words->all.items[i];
        if (!(word->uses & WORD_IN_STD) ||
            kjit_is_among(word->text, "move forward initializer_list pow " CLASSIFIERS " " PREDICATES))
            continue;
        size_t first = 0;
        while (first < COUNT_OF(STD_HEADERS) && !declares(STD_HEADERS[first], word->text)) first++;
        wanted[first] = true;
    }
    for (size_t i = 0; i < COUNT_OF(STD_HEADERS); i++)
        if (wanted[i]) TRY(add_include(prelude, STD_HEADERS[i]));
    return KJIT_OK;
}

// These come before any macro of the user's, and do no harm where they are not used. A header's `using
// ::fmax` takes only those before it, so a preamble gets them all, whatever follows it.
static kjit_status supply_math_overloads(struct prelude *prelude, bool all) {
    const struct nvrtc_input *input = prelude->input;
    const char *include = "#include <kjit/std/math_overloads.h>\n";
    for (size_t i = 0; i < COUNT_OF(OVERLOADS); i++) {
        struct lexer names = kjit_lexer(kjit_bytes(OVERLOADS[i][1]));
        for (struct token name; (name = kjit_token_next(&names)).kind != TOKEN_END;) {
            if (!all && !kjit_words_may_spell(&input->words, kjit_token_bytes(name))) continue;
            TRY(add_first(prelude, true,
                          kjit_arena_format(prelude->arena, "%s%s(%.*s)\n", include, OVERLOADS[i][0],
                                            (int)name.size, name.text)));
            include = "";
        }
    }
    return KJIT_OK;
}

// These make NVRTC fail where it would silently differ.
static kjit_status add_refusals(struct prelude *prelude, const struct recipe *recipe) {
    const struct words *words = &prelude->input->words;
    if (recipe->compiler != COMPILER_AUTO) return KJIT_OK;
    TRY(add_first(prelude,
                  kjit_recipe_standard(recipe) >= 20 &&
                      kjit_word_in(words, WORD_IN_STD, "*pair array minmax*", ""),
                  "#define __KJIT_REFUSE_ORDER\n"));
    return add_text(prelude, kjit_words_may_spell(words, kjit_bytes("pow")), "__KJIT_REFUSE_POW\n");
}

static kjit_status add_macro_option(struct prelude *prelude, const char *option) {
    struct prelude_item item = {.macro = kjit_macro_option_name(option)};
    struct buffer text = {0};
    if (!item.macro.size || kjit_macro_option_is_early(option)) return KJIT_OK;
    kjit_macro_option_write(&text, option);
    TRY(kjit_buffer_finish_text(&text, prelude->arena, &item.text));
    return add(prelude, item);
}

static bool has_thrust(const struct includes *includes) {
    return kjit_includes_name(includes, "thrust/*",
                              "thrust/functional.h thrust/pair.h thrust/tuple.h thrust/version.h "
                              "thrust/iterator/* thrust/type_traits/* thrust/detail/*");
}

static bool reaches(const struct includes *includes, const char *path) {
    for (size_t i = 0; i < includes->files.count; i++)
        if (kjit_is_among(kjit_bytes(includes->files.items[i]->name), path)) return true;
    return false;
}

kjit_status kjit_prelude_list(struct nvrtc_input *input, prelude_items *out) {
    const struct recipe *recipe = input->includes.table->request->recipe;
    struct prelude *prelude = &(struct prelude){input, input->includes.table->arena, out};
    bool thrust = has_thrust(&input->includes);
    TRY(add_text(prelude, uses(prelude, "NULL"), "#undef NULL\n#define NULL 0L\n"));
    // NVRTC defines it as 0 or 1, and nvcc never does.
    TRY(add_text(prelude, uses(prelude, "__USE_FAST_MATH__"), "#undef __USE_FAST_MATH__\n"));
    unsigned int64_uses = uses_of(prelude, kjit_bytes("int64_t")) | uses_of(prelude, kjit_bytes("uint64_t"));
    TRY(add_first(prelude, int64_uses & WORD_LONG_LONG, "#define __KJIT_INT64 long long\n"));
    TRY(supply_machine_macros(prelude));
    TRY(supply_math_overloads(prelude, thrust || input->has_preamble));
    TRY(add_refusals(prelude, recipe));
    for (size_t i = 0; i < recipe->options.count; i++)
        TRY(add_macro_option(prelude, recipe->options.items[i]));
    TRY(add_first(prelude, thrust, "#include <kjit/std/thrust.h>\n"));
    TRY(add_first(prelude, reaches(&input->includes, "*/cuda_awbarrier_helpers.h"),
                  "#include <kjit/std/pipeline.h>\n"));
    for (size_t i = 0; i < COUNT_OF(SUPPLIES); i++) TRY(supply_header(prelude, &SUPPLIES[i]));
    return supply_std_headers(prelude);
}

kjit_status kjit_prelude_make(struct nvrtc_input *input) {
    struct includes *includes = &input->includes, part;
    const struct compile_request *request = includes->table->request;
    prelude_items items = {0};
    struct prelude prelude = {input, includes->table->arena, &items};
    TRY(kjit_preamble_find(includes, &part, &input->preamble));
    input->has_preamble = input->preamble.size;
    TRY(kjit_prelude_list(input, &items));
    TRY(kjit_prelude_divide(input, &part, &items));
    TRY(kjit_includes_add_text(includes, input->prelude));
    TRY(kjit_includes_add_text(includes, input->prelude_tail));
    bool libcudacxx = reaches(includes, "*/cuda/std/detail/__config");

    // Finding signatures takes C++14, and CUDA 13's libcu++ takes C++17.
    int asked = kjit_recipe_standard(request->recipe),
        least = libcudacxx && request->toolkit->major >= 13 ? 17 : 14;
    input->standard = asked < least ? least : asked;
    // Thrust's algorithms and <cuda.h> have host functions among what kernels use.
    input->hides_host_code = (has_thrust(includes) || kjit_includes_name(includes, "cuda.h", "")) &&
                             !kjit_recipe_option(request->recipe, OPTION_DEFAULT_DEVICE);
    input->has_libcudacxx = libcudacxx;
    TRY(add_option(&prelude, libcudacxx, OPTION_DEFINE "__KJIT_HAS_LIBCUDACXX"));
    TRY(add_option(&prelude, kjit_word_among(&input->words, "__int128* __uint128_t __SIZEOF_INT128__"),
                   "--device-int128"));
    // CUDA 12.9's libcu++ remarks on C++14, which the user may have asked for without asking for libcu++.
    TRY(add_option(&prelude, libcudacxx, OPTION_DEFINE "CCCL_IGNORE_DEPRECATED_CPP_14=1"));
    // libcu++ defines INFINITY and LONG_MAX whether or not a stand-in has.
    return add_option(&prelude, libcudacxx, "--diag-suppress=47");
}
