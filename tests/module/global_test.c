// Reading and writing a module's variables.
#include "support/modules.h"

static const char source[] = SOURCE(
    __constant__ float taps[4] = {1, 2, 3, 4};
    namespace stats { __device__ double sum; }
    __global__ void total() { stats::sum = taps[0] + taps[1] + taps[2] + taps[3]; }
    __global__ void halve(double *x) { *x /= 2; });

static double total(kjit_module *module) {
    double sum;
    OK(kjit_launch(module, "total", ONE_THREAD));
    OK(kjit_global_read(module, "stats::sum", &sum, 1));
    return sum;
}

DEVICE_TEST(variables_are_read_and_written_by_name) {
    kjit_module *module = test_module(source);
    ck_assert_double_eq(total(module), 10);
    const float taps[] = {10, 20, 30, 40};
    OK(kjit_global_write(module, "taps", taps, 4));
    ck_assert_double_eq(total(module), 100);
    OK(kjit_global_write_at(module, "taps", 2, taps, 2));
    OK(kjit_global_write_at(module, "taps", 4, taps, 0));
    ck_assert_double_eq(total(module), 60);
    float last;
    OK(kjit_global_read_at(module, "taps", 3, &last, 1));
    ck_assert_float_eq(last, 20);
    OK(kjit_global_read_at(module, "taps", sizeof last, (void *)&last, sizeof last));
    ck_assert_float_eq(last, 20);
    ck_assert_double_eq(total(test_module(source)), 10);
}

DEVICE_TEST(a_variable_s_address_is_ordinary_device_memory) {
    kjit_module *module = test_module(source);
    double *address;
    size_t size;
    double sum = total(module);
    OK(kjit_global_address(module, "stats::sum", &address, &size));
    ck_assert_uint_eq(size, sizeof sum);
    OK(kjit_launch(module, "halve", ONE_THREAD, address));
    OK(kjit_copy(test_device(), &sum, address, 1));
    ck_assert_double_eq(sum, 5);
}

DEVICE_TEST(a_wrong_size_or_name_changes_nothing) {
    kjit_module *module = test_module(source);
    float five[5] = {0};
    FAILS(kjit_global_write(module, "stats::sum", five, 1), KJIT_ERROR_ARGUMENT,
          "has 8 bytes, but the copy has 1 element of 4");
    FAILS(kjit_global_write(module, "taps", five, 5), KJIT_ERROR_ARGUMENT, "has 16 bytes");
    FAILS(kjit_global_write(module, "taps", five, (SIZE_MAX >> 2) + 5), KJIT_ERROR_ARGUMENT, "has 16 bytes");
    FAILS(kjit_global_write_at(module, "taps", 3, five, 2), KJIT_ERROR_ARGUMENT, "2 from element 3 on");
    FAILS(kjit_global_read_at(module, "taps", -1, five, 1), KJIT_ERROR_ARGUMENT, "from element -1");
    FAILS(kjit_global_write(module, "taps", (float *)NULL, 4), KJIT_ERROR_ARGUMENT, "is NULL");
    FAILS(kjit_global_read(module, "taps", (const float *)five, 4), KJIT_ERROR_ARGUMENT, "cannot be written");
    long double *wide = (void *)five;
    FAILS(kjit_global_address(module, "stats::sum", &wide, NULL), KJIT_ERROR_ARGUMENT,
          "has 8 bytes, but the pointer is long double *");
    ck_assert_ptr_null(wide);
    FAILS(kjit_global_read(module, "sum", five, 2), KJIT_ERROR_NOT_FOUND,
          "no variable \"sum\" in module test; did you mean \"stats::sum\"?");
    ck_assert_double_eq(total(module), 10);
}
