// KJIT_CONSTANT from C++.
#include "support/modules.h"

namespace {

enum class Mode : short { add = 2 };
struct Pair {
    int a, b;
};

const char source[] = "enum class Mode : short { add = 2 }; struct Pair { int a, b; };\n"
                      "__global__ void k(int *o, Mode m, Pair p, float f) { *o = int(m) + p.b + int(f); }";

} // namespace

DEVICE_TEST(temporaries_enums_and_structs_are_folded) {
    int *out = static_cast<int *>(test_zeros(sizeof *out));
    kjit_kernel *kernel;
    kjit_task *task;
    OK(kjit_module_kernel(test_module(source), "k", &kernel));
    OK(kjit_variant_start(kernel, &task, ONE_THREAD, nullptr, KJIT_CONSTANT(Mode::add),
                          KJIT_CONSTANT(Pair{1, 30}), KJIT_CONSTANT(400.5)));
    OK(kjit_task_wait(task));
    kjit_task_free(task);
    OK(kjit_launch_kernel(kernel, ONE_THREAD, KJIT_CONSTANT(out), KJIT_CONSTANT(Mode::add),
                          KJIT_CONSTANT(Pair{1, 30}), KJIT_CONSTANT(400.5f)));
    ck_assert_int_eq(test_int_at(out), 432);
    ck_assert_uint_eq(kjit_kernel_variant_count(kernel), 1);
}
