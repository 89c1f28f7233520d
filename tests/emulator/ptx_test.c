// PTX as people write it by hand, and PTX that no assembler has checked.
#include "base/text.h"
#include "emulator/check/shadow.h"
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
    {"{ .reg .pred p; setp.eq.s32 p, %0, 0; @p pmevent.mask 1; }", 5},
};

// ptxas takes these too, so a GPU checks the results.
static const struct {
    const char *ptx;
    int result;
} rarely_written[] = {
    {"{ .reg .v2 .u32 pair; mov.v2.u32 pair, {%0, 9}; mov.u32 %0, pair.y; }", 9},
    {"{ .reg .v4 .u32 q<2>; mov.v4.u32 q0, {1, 2, 3, %0}; mov.v4.u32 q1, q0; "
     "mov.v4.u32 q1, {q1.a, q1.b, q1.g, q1.r}; mad.lo.u32 %0, q1.x, 10, q1.w; }",
     51},
    {"{ .local .align 8 .b8 a[8]; .reg .v2 .b32 h, g; .reg .b64 w; mov.b64 w, {7, %0}; mov.b64 h, w; "
     "st.local.v2.b32 [a], h; ld.local.v2.b32 g, [a]; sub.s32 %0, g.x, g.y; }",
     2},
    {"add.s32 %0, %0 + 2 * 3, %0 + -1;", 15},
    {"{ .global .u32 nine = 9, spare; ld.global.u32 %0, [nine]; } "
     "{ .const .u32 nine[2] = {1, 20}; .reg .u32 v; ld.const.u32 v, [nine + 4]; add.u32 %0, %0, v; }",
     29},
    {"pmevent 15;", 5},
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

DEVICE_TEST_EACH(so_do_vectors_sums_and_variables_in_functions, rarely_written) {
    int *p = test_zeros(4);
    OK(kjit_launch(with_asm(rarely_written[_i].ptx, NULL), "k", ONE_THREAD, p));
    ck_assert_int_eq(test_int_at(p), rarely_written[_i].result);
}

// Each leaves 9 in `v`. They bypass the ABI, so the linker would not take them.
static const struct {
    const char *function, *call;
} calls[] = {
    {"(.reg .u32 x, .reg .u32 y) f() { mov.u32 x, 4; mov.u32 y, 13; ret; }",
     "call (w, v), f, (); sub.u32 v, v, w;"},
    {"(.reg .u32 r) f(.reg .v2 .u32 pair) { mov.u32 r, pair.y; ret; }",
     "mov.v2.u32 two, {4, 9}; call (v), f, (two);"},
    {"(.reg .v2 .u32 r) f(.reg .u32 x) { mov.v2.u32 r, {1, x}; ret; }",
     "call (two), f, (9); mov.u32 v, two.y;"},
};

TEST_EACH(a_function_takes_vectors_and_gives_several_results, calls) {
    const char *ptx =
        test_format(".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 out;\n.func %s\n"
                    ".entry k() { .reg .u32 v, w; .reg .v2 .u32 two; %s st.global.u32 [out], v; }",
                    calls[_i].function, calls[_i].call);
    struct machine machine = {.multiprocessors = 1};
    struct ptx_module module = {0};
    struct program program = {0};
    OK(kjit_emu_module_parse(&module, kjit_bytes(ptx)));
    OK(kjit_emu_module_place(&module, &machine));
    OK(kjit_emu_decode(&program, &module, find_symbol(&module, kjit_bytes("k"))));
    OK(kjit_emu_run(&machine, &program, "k", &(struct launch){.grid = {1, 1, 1}, .block = {1, 1, 1}}, NULL,
                    NULL));
    struct region *out = kjit_emu_hold(find_symbol(&module, kjit_bytes("out"))->address);
    SAME_BYTES(out->data, &(int){9}, sizeof(int));
    kjit_emu_drop(out);
    kjit_emu_shadow_free(machine.shadow);
    kjit_emu_free_all(&machine);
    kjit_arena_free(&program.arena);
    kjit_arena_free(&module.arena);
}

static const struct {
    const char *ptx, *named;
} wrong[] = {
    {"frobnicate.b32 %0;", "support frobnicate.b32;"},
    {"add.s32 %0, %0;", "support add.s32 with the operands \"%r"},
    {"add.s32 %0, %0, nothing;", "add.s32 with nothing"},
    {"add.s32 %0, %0, 1 / 0;", ", 1 / 0\";"},
    {"add.frob.s32 %0, %0, 1;", "support the .frob of add.frob.s32;"},
    {"{ .reg .v2 .u32 pair; mov.u32 %0, pair.z; }", "mov.u32 with pair.z;"},
    {"vadd.u32.s32.s32.sat %0, %0, %0;", "support vadd.u32.s32.s32.sat;"},
    {"bra nowhere;", "bra with nowhere"},
    {".local .b8 huge[99999999];", "support \".local .b8 huge[99999999]\";"},
};

// For a virtual architecture, the assembler never sees the PTX.
EMULATOR_TEST_EACH(wrong_assembly_is_refused_by_name, wrong) {
    FAILS(kjit_launch(with_asm(wrong[_i].ptx, "compute_90"), "k", ONE_THREAD, test_zeros(4)),
          KJIT_ERROR_UNSUPPORTED, wrong[_i].named);
    OK(kjit_synchronize(test_device()));
}
