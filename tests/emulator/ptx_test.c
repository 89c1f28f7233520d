// PTX as people write it by hand, and PTX that no assembler has checked.
#include "support/modules.h"

// Each sets %0, which starts as 5.
static const struct {
    const char *ptx;
    int result;
} written[] = {
    {"add.s32 %0, %0, 2 + 3 * (1 << 2) - ~0 + 0b11 + 010 + 0x10U;", 47},
    {"{ .reg .b32 x; mov.b32 x, 1; { .reg .b32 x; mov.b32 x, 20; add.s32 %0, %0, x; } add.s32 %0, %0, x; }",
     26},
    {"{ bra on; mov.b32 %0, 0; on: } { /* the same label */ bra on; mov.b32 %0, 0; on: add.s32 %0, %0, "
     "WARP_SZ; }",
     37},
    {"{ .reg .pred p, q; setp.eq.s32 p|q, %0, 5; @!q selp.s32 %0, 1, 2, !p; }", 2},
    {"{ .reg .f32 f; mov.f32 f, -2.5e+1; cvt.rzi.s32.f32 %0, f; }", -25},
    {"{ .local .align 4 .b8 a[2][4]; st.local.u32 [a+4], -2; ld.local.s8 %0, [a+4]; }", -2},
    {"{ .reg .b128 q; .reg .b64 a, b; mov.b128 q, {1, 9}; mov.b128 {a, b}, q; cvt.u32.u64 %0, b; }", 9},
    {"{ .reg .pred p; setp.eq.s32 p, %0, 0; @p pmevent 1; }", 5},
};

static kjit_module *with_asm(const char *ptx, const char *arch) {
    const char *code = test_format(
        "__global__ void k(int *p) { int x = *p + 5; asm volatile(\"%s\" : \"+r\"(x)); *p = x; }", ptx);
    kjit_module *module;
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = code, .arch = arch}, &module));
    return module;
}

EMULATOR_TEST_EACH(inline_assembly_runs, written) {
    int *p = test_zeros(4);
    OK(kjit_launch(with_asm(written[_i].ptx, NULL), "k", ONE_THREAD, p));
    ck_assert_int_eq(test_int_at(p), written[_i].result);
}

static const struct {
    const char *ptx, *named;
} wrong[] = {
    {"frobnicate.b32 %0;", "support frobnicate.b32;"},
    {"add.s32 %0, %0;", "support add.s32;"},
    {"add.s32 %0, %0, nothing;", "add.s32 with nothing"},
    {"add.s32 %0, %0, 1 / 0;", "support add.s32;"},
    {"vadd.u32.s32.s32.sat %0, %0, %0;", "support vadd.u32.s32.s32.sat;"},
    {"bra nowhere;", "bra with nowhere"},
    {".local .b8 huge[99999999];", "support .local;"},
};

// For a virtual architecture, the assembler never sees the PTX.
EMULATOR_TEST_EACH(wrong_assembly_is_refused_by_name, wrong) {
    FAILS(kjit_launch(with_asm(wrong[_i].ptx, "compute_90"), "k", ONE_THREAD, test_zeros(4)),
          KJIT_ERROR_UNSUPPORTED, wrong[_i].named);
    OK(kjit_synchronize(test_device()));
}
