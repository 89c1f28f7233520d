// What is read from a general kernel's PTX, and what folding there leaves of it.
#include "support/test.h"

#include "ptx/fold.h"

static struct kernel_traits study(struct arena *arena, const char *body, struct bytes *ptx) {
    struct kernel_traits traits;
    *ptx = kjit_bytes(test_format(".entry k(.param .u64 p, .param .u64 q, .param .align 8 .b8 s[16])\n"
                                  ".maxntid 8, 4, 1 .minnctapersm 2 {\n"
                                  "ld.param.u64 %%p, [p]; ld.param.u64 %%q, [q]; %s }",
                                  body));
    OK(kjit_ptx_study(arena, *ptx, "k", &traits));
    return traits;
}

#define READ "cvta.to.global.u64 %g, %p; add.s64 %a, %g, 4; ld.global.nc.v2.u32 {%x, %y}, [%a+4]; "

static const struct {
    const char *body;
    bool is_read_only;
} USES[] = {
    {READ "st.global.u32 [%q], %x; setp.eq.s64 %c, %a, %q;", true},
    {"", false},
    {READ "ld.global.u32 %x, [%g];", false},
    {READ "@%c st.global.u32 [%a], 0;", false},
    {READ "st.global.u64 [%q], %a;", false},
    {READ "st.param.b64 [param0], %p;", false},
    {READ "mov.b64 {%low, %high}, %p; st.global.u32 [%q], %low;", false},
    {READ "again: atom.global.add.u32 %x, [%b], 1; selp.b64 %b, %a, %q, %c; bra again;", false},
};

TEST_EACH(a_pointer_is_read_only_if_nothing_else_is_done_with_it, USES) {
    struct arena arena = {0};
    struct bytes ptx;
    struct kernel_traits traits = study(&arena, USES[_i].body, &ptx);
    ck_assert_int_eq(traits.is_read_only[0], USES[_i].is_read_only);
    ck_assert(!traits.is_read_only[1]);
    ck_assert(traits.max_threads == 32 && traits.min_blocks == 2 && !traits.has_other_directives);
    kjit_arena_free(&arena);
}

TEST(only_the_lanes_whose_every_byte_is_known_are_folded) {
    struct arena arena = {0};
    struct bytes ptx;
    struct folded_value values[] = {
        {2, 0, 2, .bits = 0x1122}, {2, 2, 2, .bits = 0x3344}, {2, 4, 1, .bits = 0x55}};
    struct kernel_traits traits =
        study(&arena, "ld.param.v2.f32 {%f1, %f2}, [s]; mov.u32 %r, %ntid.y;", &ptx);
    OK(kjit_ptx_fold(&arena, ptx, &traits, &(struct folding){{8, 4, 1}, .values = {values, 3, 0}}, &ptx));
    CONTAINS(ptx.data, "[s]; mov.b32 %f1, 0x33441122; mov.u32 %r, 4; }");
    kjit_arena_free(&arena);
}

#define COPY                                                                                           \
    ".local .align 8 .b8 depot[8]; mov.u64 %SPL, depot; add.u64 %d, %SPL, 0; ld.param.u32 %a, [s+8]; " \
    "mov.u32 %b, 7; "
#define STORE "st.local.v2.u32 [%d], {%a, %b}; "
#define LOAD "add.s64 %e, %d, %q; ld.local.u32 %x, [%e]; "

static const struct {
    const char *body;
    bool is_dropped;
} COPIES[] = {
    {COPY STORE "again: " LOAD "bra again;", true},
    {COPY "mov.u32 %b, 8; " STORE LOAD, false},
    {COPY "add.s32 %a, %a, 1; " STORE LOAD, false},
    {COPY "@%c mov.u32 %a, 1; " STORE LOAD, false},
    {COPY "st.local.v2.u32 [%d], {%b, %a}; " LOAD, false},
    {COPY "@%c " STORE LOAD, false},
    {COPY "again: " STORE LOAD "mov.u32 %b, 8; bra again;", false},
    {COPY STORE LOAD "st.local.u32 [%e], %b;", false},
    {COPY STORE LOAD "cvta.local.u64 %SP, %SPL;", false},
    {COPY STORE LOAD "call f, (%d);", false},
    {COPY STORE "ld.local.v4.u32 {%w, %x, %y, %z}, [%d];", false},
};

TEST_EACH(local_memory_goes_only_if_it_is_a_true_copy_of_a_parameter, COPIES) {
    struct arena arena = {0};
    struct bytes ptx, out;
    struct folded_value seven = {2, 12, 4, .bits = 7};
    struct kernel_traits traits = study(&arena, COPIES[_i].body, &ptx);
    OK(kjit_ptx_drop_param_copy(&arena, ptx, &traits, &(struct folding){.values = {&seven, 1, 0}}, &out));
    ck_assert_int_eq(out.data != ptx.data, COPIES[_i].is_dropped);
    if (COPIES[_i].is_dropped) {
        CONTAINS(out.data, "mov.u64 %SPL, s; add.u64 %SPL, %SPL, 8;");
        CONTAINS(out.data, "ld.param.u32 %x, [%e];");
        LACKS(out.data, ".local");
    }
    kjit_arena_free(&arena);
}
