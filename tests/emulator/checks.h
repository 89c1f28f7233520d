// Runs a kernel's body on the emulator, with a zeroed array `p`, an unwritten one `u`, and `t`, `b` and `i`
// for the thread's, the block's and the overall index. The body starts at line 2.
#ifndef KJIT_TESTS_EMULATOR_CHECKS_H
#define KJIT_TESTS_EMULATOR_CHECKS_H

#include "support/modules.h"

static inline kjit_status run_body(const char *before, const char *body, const char *option,
                                   kjit_config shape, int *first) {
    const char *code = test_format("%s\n#line 1\n__global__ void k(int *p, int *u) { [[maybe_unused]] int t "
                                   "= threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t;\n%s }",
                                   before, body);
    kjit_module *module;
    int *p = test_zeros(16384), *u;
    OK(kjit_alloc(test_device(), &u, 4096));
    OK(module_load_or_build(test_device(),
                            &(kjit_module_desc){.name = "test",
                                                .code = *before ? code : code + strlen("\n#line 1\n"),
                                                .arch = "compute_90a",
                                                .options = STRINGS(option)},
                            &module));
    OK(kjit_launch(module, "k", &shape, p, u));
    return kjit_copy(test_device(), first, p, 1);
}

#define FOUR_BLOCKS ((kjit_config){.grid = {4}, .block = {64}})

// What a body is to be reported for, or else what it leaves in `*p`.
struct verdict {
    const char *body, *message;
    int result;
};

static inline void expect_verdict(const char *before, struct verdict it, const char *option,
                                  kjit_config shape) {
    int first = 0;
    FAILS(run_body(before, it.body, option, shape, &first), it.message ? KJIT_ERROR_CONTEXT_LOST : KJIT_OK,
          it.message ? it.message : "");
    if (!it.message) ck_assert_int_eq(first, it.result);
}

#endif
