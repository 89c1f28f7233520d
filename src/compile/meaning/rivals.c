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

bool kjit_may_lose_to_library(const struct nvrtc_input *input, struct token last, struct token name,
                              struct lexer after, bool is_template) {
    if (name.kind != TOKEN_WORD ||
        (last.kind != TOKEN_WORD && !kjit_token_among(last, "> &") && !kjit_token_is(last, "*")) ||
        !kjit_token_is(kjit_token_skip_lines(&after), "("))
        return false;
    // These plain functions beat only a template for numbers.
    bool has_plain_rival =
        is_template && (kjit_token_is(name, "pow") ||
                        (kjit_token_is(name, "abs") && kjit_word(&input->words, kjit_bytes("__int128"))));
    // nvcc calls its global lerp only with this option.
    bool is_relaxed = input->includes.table->request->recipe->nvcc_options & NVCC_RELAXED_CONSTEXPR;
    if (!has_plain_rival && !(kjit_token_is(name, "lerp") && input->standard >= 20 && is_relaxed) &&
        !(input->words.opens_std && std_may_have(kjit_token_bytes(name))))
        return false;
    struct bytes params = kjit_token_group(&after, '(', ')');
    if (has_plain_rival)
        return !kjit_bytes_have(params, "<") && kjit_bytes_have(params, ",") == (*name.text == 'p');
    struct token next = kjit_token_skip_lines(&after);
    return params.size && (kjit_token_among(next, "{ noexcept") ||
                           (kjit_token_is(last, "auto") && kjit_token_is(next, "-")));
}
