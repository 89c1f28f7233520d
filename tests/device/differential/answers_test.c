// The comparison itself, since a lax one would pass any emulator.
#include "device/differential/answers.h"
#include "support/test.h"

static const char *difference(const char *kind, double units, double absolute, uint64_t got,
                              uint64_t answer) {
    struct test_form form = {
        .text = "op", .operand_count = 2, .result_count = 1, .units = units, .absolute = absolute};
    form.results[0] = kind_named(kind, strlen(kind));
    return describe_difference(&form, &(struct row){{0xa, 0xb}, {got}, 0},
                               &(struct row){{0xa, 0xb}, {answer}, 0}, 1);
}

TEST(a_difference_names_the_form_the_operands_and_both_values) {
    ck_assert_str_eq(difference("f32", 0, 0, 0x3f800001, 0x3f800000),
                     "op: 1 of 1 differ\n  case 0: operands a,b gave 3f800001, the GPU's answer is 3f800000");
}

static const struct {
    const char *kind;
    double units, absolute;
    uint64_t got, answer;
    bool agree;
} comparisons[] = {
    {"f32", 0, 0, 0x7fffffff, 0x7fffffff, true},   {"f32", 0, 0, 0x7fc00000, 0x7fffffff, false},
    {"f32", 2, 0, 0x3f800001, 0x3f7fffff, true},   {"f32", 2, 0, 0x3f800002, 0x3f7fffff, false},
    {"f32", 2, 0, 0x80000000, 0, false},           {"f32", 2, 0, 0x7f800001, 0x7f800000, false},
    {"f32", 0, 0.5, 0x3f800000, 0x3f000000, true}, {"f32", 0, 0.5, 0x3f800001, 0x3f000000, false},
    {"f16x2", 1, 0, 0x3c013c01, 0x3c003c00, true}, {"f16x2", 1, 0, 0x3c023c00, 0x3c003c00, false},
};

TEST_EACH(only_an_approximate_form_may_be_off_and_only_within_its_bounds, comparisons) {
    const __typeof__(*comparisons) *c = &comparisons[_i];
    ck_assert_int_eq(difference(c->kind, c->units, c->absolute, c->got, c->answer) == NULL, c->agree);
}
