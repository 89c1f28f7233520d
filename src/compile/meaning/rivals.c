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

static bool may_be_named(const struct nvrtc_input *input, struct declarator it, const char *name) {
    return it.is_unknown ? kjit_word(&input->words, kjit_bytes(name)) != NULL : kjit_token_is(it.name, name);
}

// Not if the first parameter is a class, as `vec<T>` is.
static bool may_take_numbers(struct bytes params) {
    const char *comma = memchr(params.data, ',', params.size);
    struct bytes first = {params.data, comma ? (size_t)(comma - params.data) : params.size};
    return !kjit_bytes_have(first, "<") || kjit_bytes_have(first, "_t<") ||
           kjit_bytes_have(first, "typename");
}

bool kjit_may_lose_to_library(const struct nvrtc_input *input, struct declarator it) {
    bool may_follow_type =
        it.last.kind == TOKEN_WORD || kjit_token_among(it.last, "> &") || kjit_token_is(it.last, "*");
    if (it.name.kind != TOKEN_WORD || !may_follow_type ||
        !kjit_token_is(kjit_token_skip_lines(&it.after), "("))
        return false;
    // nvcc calls its global lerp only with this option.
    bool is_relaxed = input->includes.table->request->recipe->nvcc_options & NVCC_RELAXED_CONSTEXPR;
    bool has_rival = (may_be_named(input, it, "lerp") && input->standard >= 20 && is_relaxed) ||
                     (input->words.opens_std && (it.is_unknown || std_may_have(kjit_token_bytes(it.name))));
    // These plain functions beat only a template for numbers.
    bool may_be_pow = may_be_named(input, it, "pow");
    bool may_be_abs = may_be_named(input, it, "abs") && (kjit_word(&input->words, kjit_bytes("__int128")) ||
                                                         kjit_word(&input->words, kjit_bytes("__int128_t")));
    if (!has_rival && !may_be_pow && !may_be_abs) return false;

    struct bytes params = kjit_token_group(&it.after, '(', ')');
    if ((it.is_template || kjit_has_word(params, kjit_bytes("auto"))) && may_take_numbers(params) &&
        (kjit_bytes_have(params, ",") ? may_be_pow : may_be_abs))
        return true;
    // A word there may be noexcept or a macro. A const member has no rival.
    struct token next = kjit_token_skip_lines(&it.after);
    bool is_defined = kjit_token_is(next, "{") ||
                      (next.kind == TOKEN_WORD && !kjit_token_is(next, "const")) ||
                      (kjit_token_is(it.last, "auto") && kjit_token_is(next, "-"));
    return has_rival && params.size && is_defined;
}
