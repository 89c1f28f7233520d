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
