// Runs language.cu: the constructs of C++ in device code.
#include "device/conformance/checks.h"
#include "device/conformance/portable.h"

// clang-format off
#define PORTABLE_FUNCTIONS(X)                                                                \
    X(loops) X(tangle) X(dense_switch) X(recursion) X(function_pointers) X(struct_arguments) \
    X(narrow_integers) X(wide_integers) X(local_arrays) X(floating_point)
// clang-format on

#define EXPECT_PORTABLE(name) EXPECT(name##_on_host, name(x))
PORTABLE_FUNCTIONS(EXPECT_PORTABLE)

EXPECT(branch_table, 10 + 11 * (x % 4 % 3))
EXPECT(virtual_calls, x & 1 ? 6 * (x >> 4) * (x >> 4) : x * x)
EXPECT(virtual_destructors, x & 1 ? 6 * x * x + 'b' : x * x)
EXPECT(lambdas_and_member_pointers, x & 2 ? x + 2 * i : x * i * i)
EXPECT(variadic_calls, (x % 3 > 0 ? x + 2 : 0) + (x % 3 > 1 ? 40 + i : 0))
EXPECT(function_table, x % 3 == 0 ? 0 - x : x % 3 == 1 ? x / 2 : 7)
EXPECT(exit_inside_a_call, x & 8 ? 1 : 2)

#define PORTABLE_CHECK(name) {"check::" #name, name##_on_host},

DEVICE_TEST_EACH(control_flow_and_calls, builds) {
    static const struct check checks[] = {CHECK(branch_table),        CHECK(virtual_calls),
                                          CHECK(virtual_destructors), CHECK(lambdas_and_member_pointers),
                                          CHECK(variadic_calls),      CHECK(function_table),
                                          CHECK(exit_inside_a_call),  PORTABLE_FUNCTIONS(PORTABLE_CHECK)};
    run_checks(load_kernels("language.cu", builds[_i]), checks, COUNT_OF(checks));
}
