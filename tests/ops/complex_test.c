// Complex arithmetic, on the host and in kernels.
#include "support/modules.h"

#include <kjit/complex.h>

static void expect_results(const kjit_complex *got) {
    const kjit_complex wanted[] = {{4, 2}, {2, 6}, {11, -2}, {-1, 2}, {3, -4}, {5, 0}, {1, 0}};
    SAME_BYTES(got, wanted, sizeof wanted);
}

TEST(arithmetic_on_the_host) {
    kjit_complex a = {3, 4}, b = {1, -2}, huge = {1e38f, 1e38f};
    expect_results((kjit_complex[]){kjit_complex_add(a, b),
                                    kjit_complex_subtract(a, b),
                                    kjit_complex_multiply(a, b),
                                    kjit_complex_divide(a, b),
                                    kjit_complex_conjugate(a),
                                    {kjit_complex_abs(a), 0},
                                    kjit_complex_divide(huge, huge)});
}

DEVICE_TEST(arithmetic_in_a_kernel) {
    const char *code =
        "#include <kjit/complex.h>\n"
        "__global__ void all(kjit_complex *z, kjit_complex a, kjit_complex b, kjit_complex huge) {\n"
        "  z[0] = a + b, z[1] = a - b, z[2] = a * b, z[3] = a / b, z[4] = kjit_complex_conjugate(a);\n"
        "  z[5] = {kjit_complex_abs(a), 0}, z[6] = huge / huge;\n"
        "}\n";
    kjit_module *module = test_module(code);
    kjit_complex *z, a = {3, 4}, b = {1, -2}, huge = {1e38f, 1e38f};
    OK(kjit_alloc_pinned(test_device(), &z, 7));
    OK(kjit_launch(module, "all", KJIT_CONFIG(.grid = {1}, .block = {1}), z, a, b, huge));
    OK(kjit_synchronize(test_device()));
    expect_results(z);
}
