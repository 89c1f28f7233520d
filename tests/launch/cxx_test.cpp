// The typed launch from C++11, the oldest that the headers take.
#include "support/modules.h"

namespace {

enum class Mode : short { add = 2 };
struct Policy {};
struct Hidden;
struct Pair {
    int a, b;
};
struct Mixed {
    int a;
    float b;
};

const char source[] =
    SOURCE(
    enum class Mode : short { add = 2 }; struct Policy {}; struct Pair { int a, b; };
    __global__ void k(int *o, Policy, Mode m, Pair p, float f, const double *none) { *o = int(m) + p.b + int(f) + (none ? 1000 : 0);
    });

} // namespace

DEVICE_TEST(cxx_arguments_follow_the_same_rules) {
    kjit_module *module = test_module(source);
    int *out = nullptr;
    OK(kjit_alloc(test_device(), &out, 1));
    OK(kjit_launch(module, "k", ONE_THREAD, out, Policy{}, Mode::add, Pair{1, 30}, 400.5, nullptr));
    ck_assert_int_eq(test_int_at(out), 432);

    kjit_kernel *kernel;
    OK(kjit_module_kernel(module, "k", &kernel));
    kjit_config config = {};
    config.threads[0] = 1;
    OK(kjit_launch_kernel(kernel, &config, reinterpret_cast<Hidden *>(out), KJIT_EMPTY, 5, KJIT_RAW(0L), 1,
                          NULL));
    ck_assert_int_eq(test_int_at(out), 6);

    const int *read_only = out;
    FAILS(kjit_launch_kernel(kernel, &config, read_only, Policy{}, 0, Pair{}, 0, nullptr),
          KJIT_ERROR_ARGUMENT, "would drop const");
    FAILS(kjit_launch_kernel(kernel, &config, out, Policy{}, 0, Pair{}, 0, out), KJIT_ERROR_ARGUMENT,
          "argument 6 is int *, but the kernel takes const double *");
    FAILS(kjit_launch_kernel(kernel, &config, out, Policy{}, 0, Pair{}, 0, 8L), KJIT_ERROR_ARGUMENT,
          "argument 6 is long");
    FAILS(kjit_launch_kernel(kernel, &config, out, Policy{}, 1 << 20, Pair{}, 0, nullptr),
          KJIT_ERROR_ARGUMENT, "does not fit");
    FAILS(kjit_launch_kernel(kernel, &config, out, Policy{}, 0, Mixed{}, 0, nullptr), KJIT_ERROR_ARGUMENT,
          "a float at offset 4");
    FAILS(kjit_launch_kernel(kernel, &config), KJIT_ERROR_ARGUMENT, "0 arguments given");
}
