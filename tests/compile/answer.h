// Each source in these suites has a kernel `answer`, which is right when it writes 42 over a zero.
#ifndef KJIT_TESTS_ANSWER_H
#define KJIT_TESTS_ANSWER_H

#include "support/modules.h"

#define ANSWER(value) "__global__ void answer(int *out) { out[0] = " value "; }\n"

static inline const kjit_image_info *expect_answer(kjit_module_desc desc) {
    kjit_module *module;
    int *out = test_zeros(sizeof *out);
    OK(module_load_or_build(test_device(), &desc, &module));
    OK(kjit_launch(module, "answer", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 42);
    return kjit_image_describe(kjit_module_image(module));
}

#endif
