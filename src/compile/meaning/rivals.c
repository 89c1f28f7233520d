// A function of the user's may have a rival of the same name in a library. Where only one compiler sees the
// rival, a call whose arguments fit that one better goes to another function.
#include "compile/meaning/differences.h"

#include "compile/options/parts.h"

// The host's headers show other parts of namespace std than these stand-ins do. With those they may show the
// functions of the second list.
#define STD_STANDINS "algorithm bit functional iterator numeric utility kjit/std/core.h"
#define HOSTS_STD                                                                                       \
    "adjacent_* apply arg bind* byteswap cmp_* conj equal_range find_end find_first_of for_each_n "     \
    "generate_n imag includes *_permutation is_heap* is_partitioned is_sorted_until lerp make_tuple "   \
    "midpoint minmax* mismatch move_backward norm partial_sort_copy partition_* polar proj real "       \
    "remove_copy* replace_* reverse_copy rotate_copy search search_n set_*difference set_intersection " \
    "set_union shift_left shift_right sort_heap ssize tie transform_reduce transform_*_scan unique_copy"

static bool std_may_have(struct bytes name) {
    if (kjit_is_among(name, "min max swap")) return false; // The prelude shows them.
    if (kjit_is_among(name, "if for while switch constexpr decltype noexcept requires alignas name _*"))
        return false;
    for (size_t i = 0; i < kjit_standins_count; i++)
        if (kjit_is_among(kjit_bytes(kjit_standins[i].name), STD_STANDINS) &&
            kjit_has_word(kjit_standins[i].contents, name))
            return true;
    return kjit_is_among(name, HOSTS_STD);
}

static bool is_unknown(struct declarator it) {
    return kjit_has_word(it.macro_params, kjit_token_bytes(it.name));
}

static bool may_be_named(const struct nvrtc_input *input, struct declarator it, const char *name) {
    return is_unknown(it) ? kjit_word(&input->words, kjit_bytes(name)) != NULL : kjit_token_is(it.name, name);
}

// Not if the first parameter is a class, as `vec<T>` is.
static bool may_take_numbers(struct bytes params) {
    const char *comma = memchr(params.data, ',', params.size);
    struct bytes first = {params.data, comma ? (size_t)(comma - params.data) : params.size};
    return !kjit_bytes_have(first, "<") || kjit_bytes_have(first, "_t<") ||
           kjit_bytes_have(first, "typename");
}

static bool may_follow_type(struct declarator it) {
    return it.last.kind == TOKEN_WORD || kjit_token_among(it.last, "> &") || kjit_token_is(it.last, "*");
}

// `next` follows the parameters. A word there may be noexcept or a macro. A const member has no rival.
static bool starts_body(struct declarator it, struct token next) {
    return kjit_token_is(next, "{") || (next.kind == TOKEN_WORD && !kjit_token_is(next, "const")) ||
           (kjit_token_is(it.last, "auto") && kjit_token_is(next, "-"));
}

// Each takes doubles, and has a twin for floats that ends in f.
#define BUILT_IN_MATHS                                                                                      \
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 " \
    "erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim fdivide floor fma fmax fmin fmod frexp "  \
    "hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan "     \
    "nearbyint nextafter norm norm3d norm4d normcdf normcdfinv pow rcbrt remainder remquo rhypot rint "     \
    "rnorm rnorm3d rnorm4d round rsqrt scalbln scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma " \
    "trunc y0 y1 yn"
#define OTHER_BUILT_INS                                                                                    \
    "clock clock64 labs llabs llmax llmin ullmax ullmin umax umin __*2*int* __*Atomic* __*_as_* __*_rd "   \
    "__*_rn __*_ru __*_rz __*hadd __*mul*hi __*mul24 __*sad __brev* __brkpt __byte_perm __clz* __cos*f "   \
    "__exp*f __fdividef __ffs* __finite* __hiloint2double __isinf* __isnan* __log*f __nv* __pm* __popc* "  \
    "__powf __prof_trigger __reduce_*_impl __saturatef __signbit* __sin*f __sync* __tan*f __threadfence* " \
    "__trap __v*2 __v*4 __viadd* __vib* __vimax* __vimin*"

// The first parameters that make an overload of it, or else an error that only nvcc gives. NULL for a name
// that is not built in.
static const char *other_types_of(struct bytes name) {
    if (kjit_is_among(name, BUILT_IN_MATHS)) return "float";
    if (kjit_is_among(name, "abs max min")) return "float double long unsigned";
    bool is_twin = name.data[name.size - 1] == 'f' &&
                   kjit_is_among((struct bytes){name.data, name.size - 1}, BUILT_IN_MATHS);
    return is_twin || kjit_is_among(name, OTHER_BUILT_INS) ? "" : NULL;
}

bool kjit_macro_may_name_built_in(const struct words *words) {
    for (size_t i = 0; i < words->all.count; i++)
        if (words->all.items[i]->uses & WORD_UNCALLED && other_types_of(words->all.items[i]->text))
            return true;
    return false;
}

// Whether the parameters are sure to start with a class, or are a call's arguments.
static bool takes_no_number(const struct nvrtc_input *input, struct token type, struct lexer after) {
    if (type.kind != TOKEN_WORD) return type.kind != TOKEN_END && !kjit_token_among(type, ": [");
    const struct word *word = kjit_word(&input->words, kjit_token_bytes(type));
    if (!word || word->uses & WORD_TYPEDEF || kjit_macros_find(&input->includes.macros, type) ||
        kjit_token_is(kjit_token_peek(after), ":"))
        return false;
    // The rest are CUDA's vectors, small floats and complex numbers.
    return word->uses & (WORD_CLASS | WORD_AFTER_BODY) ||
           kjit_token_among(
               type, "struct char1 char2 char3 char4 uchar1 uchar2 uchar3 uchar4 short1 short2 short3 short4 "
                     "ushort1 ushort2 ushort3 ushort4 int1 int2 int3 int4 uint1 uint2 uint3 uint4 long1 "
                     "long2 long3 long4 ulong1 ulong2 ulong3 ulong4 longlong1 longlong2 longlong3 longlong4 "
                     "ulonglong1 ulonglong2 ulonglong3 ulonglong4 float1 float2 float3 float4 double1 "
                     "double2 double3 double4 dim3 half half2 __half* *nv_bfloat16* cu*Complex");
}

bool kjit_may_define_built_in(const struct nvrtc_input *input, struct declarator it, bool by_macro) {
    struct token next = kjit_token_skip_lines(&it.after);
    bool in_parentheses = kjit_token_is(it.last, "(") && kjit_token_is(next, ")");
    bool is_pasted = kjit_token_is(it.last, "#");
    if (in_parentheses) next = kjit_token_skip_lines(&it.after);
    if (it.is_template || !kjit_token_is(next, "(") || !(may_follow_type(it) || in_parentheses || is_pasted))
        return false;
    const char *other_types = other_types_of(kjit_token_bytes(it.name));
    if (by_macro && (is_unknown(it) || is_pasted || kjit_macros_find(&input->includes.macros, it.name)))
        other_types = "";
    if (!other_types) return false;
    struct lexer params = kjit_lexer(kjit_token_group(&it.after, '(', ')'));
    struct token type;
    do type = kjit_token_skip_lines(&params);
    while (kjit_token_among(type, "const volatile register"));
    // A macro may end with the head, and leave the body to its caller.
    next = kjit_token_skip_lines(&it.after);
    bool may_have_body =
        starts_body(it, next) || kjit_token_is(next, "[") ||
        (next.kind == TOKEN_END && it.last.kind == TOKEN_WORD && !kjit_token_among(it.last, "return else"));
    return may_have_body && !kjit_token_among(type, other_types) && !takes_no_number(input, type, params);
}

bool kjit_may_lose_to_library(const struct nvrtc_input *input, struct declarator it) {
    if (it.name.kind != TOKEN_WORD || !may_follow_type(it) ||
        !kjit_token_is(kjit_token_skip_lines(&it.after), "("))
        return false;
    // nvcc calls its global lerp only with this option.
    bool is_relaxed = input->includes.table->request->recipe->nvcc_options & NVCC_RELAXED_CONSTEXPR;
    bool has_rival = (may_be_named(input, it, "lerp") && input->standard >= 20 && is_relaxed) ||
                     (input->words.opens_std && (is_unknown(it) || std_may_have(kjit_token_bytes(it.name))));
    // These plain functions beat only a template for numbers.
    bool may_be_pow = may_be_named(input, it, "pow");
    bool may_be_abs = may_be_named(input, it, "abs") && (kjit_word(&input->words, kjit_bytes("__int128")) ||
                                                         kjit_word(&input->words, kjit_bytes("__int128_t")));
    if (!has_rival && !may_be_pow && !may_be_abs) return false;

    struct bytes params = kjit_token_group(&it.after, '(', ')');
    if ((it.is_template || kjit_has_word(params, kjit_bytes("auto"))) && may_take_numbers(params) &&
        (kjit_bytes_have(params, ",") ? may_be_pow : may_be_abs))
        return true;
    return has_rival && params.size && starts_body(it, kjit_token_skip_lines(&it.after));
}
