// A parameter's type, as it is read from the demangled symbol of a kernel that kjit did not compile.
#include "support/test.h"

#include "base/cxx/demangle.h"

static const struct {
    const char *symbol;
    kjit_type type;
} PARAMETERS[] = {
    {"_Z1ki", {.kind = KJIT_KIND_SIGNED, .size = 4}},
    {"_Z1ky", {.kind = KJIT_KIND_UNSIGNED, .size = 8}},
    {"_Z1k6__half", {.kind = KJIT_KIND_FLOAT, .size = 2}},
    {"_Z1kPd", {KJIT_KIND_POINTER, KJIT_KIND_FLOAT, 0, 8, 8}},
    {"_Z1kPVKh", {KJIT_KIND_POINTER, KJIT_KIND_UNSIGNED, KJIT_TYPE_CONST, 8, 1}},
    {"_Z1krPKf", {KJIT_KIND_POINTER, KJIT_KIND_FLOAT, KJIT_TYPE_CONST, 8, 4}},
    {"_Z1kPPi", {.kind = KJIT_KIND_POINTER, .size = 8}},
    {"_Z1kP6float4", {.kind = KJIT_KIND_POINTER, .size = 8}},
    {"_Z1k6float2", {.kind = KJIT_KIND_RAW, .size = 8}},
    {"_Z1k4Pair", {.kind = KJIT_KIND_RAW, .size = 8}},
    {"_Z1k4SpanIPfE", {.kind = KJIT_KIND_RAW, .size = 8}},
    {"_Z1kd", {.kind = KJIT_KIND_RAW, .size = 4}}, // The driver's size is not that of a double.
};

TEST_EACH(a_parameter_is_a_number_a_pointer_or_raw, PARAMETERS) {
    struct arena arena = {0};
    struct bytes name, params;
    const char *demangled;
    OK(kjit_demangle(&arena, PARAMETERS[_i].symbol, &demangled));
    kjit_function_split(demangled, &name, &params);
    kjit_type type =
        kjit_type_read(kjit_arena_copy(&arena, params.data, params.size), PARAMETERS[_i].type.size);
    SAME_BYTES(&type, &PARAMETERS[_i].type, sizeof type);
    kjit_arena_free(&arena);
}

// Each has numbers that are not the lengths of names. A long first parameter goes after "_Z1k".
static const char *const TAILS[] = {
    "PA12_fN5Eigen6MatrixIfLi16ELin12ELb0EEES3_",
    "N12_GLOBAL__N_16HiddenEPS0_",
    "5FixedIL4Mode12EE5FixedILS1_3EEi",
    "3BoxB5cxx11Dv16_f",
    "4TileILi128EfE4TileILin4EiiiiE",
    "4TileILi4EfffLi7EE",
    "4TileIL4Mode3EfE4TileIL4Mode16EfE",
    "4TileILN2ns4EnumE3EfE4TileILS2_16EfE",
};

TEST_EACH(a_long_symbol_reads_as_a_short_one_does, TAILS) {
    struct arena arena = {0};
    const char *name = test_format("T%02000d", 0), *brief, *whole;
    OK(kjit_demangle(&arena, test_format("_Z1k1T%s", TAILS[_i]), &brief));
    OK(kjit_demangle(&arena, test_format("_Z1k2001%s%s", name, TAILS[_i]), &whole));
    CONTAINS(brief, "k(T, ");
    ck_assert_str_eq(whole, test_format("k(%s%s", name, brief + strlen("k(T")));
    kjit_arena_free(&arena);
}

// The 4 is a value of the type Box<int>::Mode, and looks like the length of "Efff".
TEST(a_long_symbol_that_is_misread_is_left_as_it_is) {
    struct arena arena = {0};
    const char *symbol = test_format("_Z1kILN3BoxIiE4ModeE4EfffLi7EEv2001T%02000d", 0), *text;
    OK(kjit_demangle(&arena, symbol, &text));
    ck_assert_str_eq(text, symbol);
    kjit_arena_free(&arena);
}

TEST(with_too_many_parameters_there_is_still_a_name) {
    struct arena arena = {0};
    char params[2000] = "";
    const char *name;
    memset(params, 'i', sizeof params - 1);
    OK(kjit_demangle(&arena, test_format("_ZN5space4fillIfLi4EEEv%s", params), &name));
    ck_assert_str_eq(name, "space::fill<float, 4>");
    OK(kjit_demangle(&arena, test_format("_Z4fillIfEv%s", params), &name));
    ck_assert_str_eq(name, "fill<float>");
    kjit_arena_free(&arena);
}
