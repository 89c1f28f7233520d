// A matrix copies only when a side is behind.
#include "support/test.h"

static kjit_matrix *matrix;

static void expect(kjit_matrix_state state, uint64_t uploads, uint64_t downloads) {
    const kjit_matrix_info *info = kjit_matrix_describe(matrix);
    ck_assert_int_eq(info->state, state);
    ck_assert_uint_eq(info->uploads, uploads);
    ck_assert_uint_eq(info->downloads, downloads);
}

DEVICE_TEST(it_copies_only_when_needed) {
    kjit_device *gpu = test_device();
    double *host, *twin, value;
    OK(kjit_matrix_create(gpu, double, 2, 3, &matrix));
    OK(kjit_matrix_host(matrix, KJIT_MODIFY, &host));
    ck_assert(host[5] == 0);
    host[4] = host[5] = 1.5;
    expect(KJIT_MATRIX_HOST_ONLY, 0, 0);
    OK(kjit_matrix_device(matrix, KJIT_READ, &twin));
    OK(kjit_matrix_device(matrix, KJIT_READ, &twin));
    OK(kjit_matrix_host(matrix, KJIT_READ, &host));
    expect(KJIT_MATRIX_IN_STEP, 1, 0);
    OK(kjit_copy(gpu, &value, twin + 5, 1));
    ck_assert(value == 1.5);

    OK(kjit_matrix_device(matrix, KJIT_MODIFY, &twin));
    OK(kjit_zero_async(gpu, twin + 5, 1, NULL));
    expect(KJIT_MATRIX_DEVICE_NEWER, 1, 0);
    OK(kjit_matrix_host(matrix, KJIT_MODIFY, &host));
    ck_assert(host[4] == 1.5 && host[5] == 0);
    expect(KJIT_MATRIX_HOST_NEWER, 1, 1);

    OK(kjit_matrix_device(matrix, KJIT_OVERWRITE, &twin));
    expect(KJIT_MATRIX_DEVICE_NEWER, 1, 1);
    OK(kjit_matrix_host(matrix, KJIT_OVERWRITE, &host));
    expect(KJIT_MATRIX_HOST_NEWER, 1, 1);
    kjit_matrix_destroy(matrix);
    FAILS(kjit_free(gpu, &twin), KJIT_ERROR_ARGUMENT, "already freed");
}

DEVICE_TEST(clearing_keeps_the_newest_values) {
    int *host, *twin, seven = 7;
    OK(kjit_matrix_create(test_device(), int, 1, 1, &matrix));
    FAILS(kjit_matrix_clear_device(matrix), KJIT_ERROR_ARGUMENT, "no device copy");
    OK(kjit_matrix_device(matrix, KJIT_OVERWRITE, &twin));
    OK(kjit_copy(test_device(), twin, &seven, 1));
    OK(kjit_matrix_clear_device(matrix));
    expect(KJIT_MATRIX_HOST_ONLY, 0, 1);
    OK(kjit_matrix_host(matrix, KJIT_READ, &host));
    ck_assert_int_eq(*host, 7);
    FAILS(kjit_matrix_clear_device(matrix), KJIT_ERROR_ARGUMENT, "already cleared");
}

DEVICE_TEST(it_notices_that_its_twin_was_freed) {
    int *twin;
    OK(kjit_matrix_create(test_device(), int, 2, 2, &matrix));
    OK(kjit_matrix_device(matrix, KJIT_MODIFY, &twin));
    OK(kjit_free_all(test_device()));
    expect(KJIT_MATRIX_HOST_ONLY, 1, 0);
    OK(kjit_matrix_device(matrix, KJIT_READ, &twin));
    OK(kjit_free(test_device(), &twin));
    expect(KJIT_MATRIX_HOST_ONLY, 2, 0);
    OK(kjit_matrix_device(matrix, KJIT_READ, &twin)); // The device frees this one as it closes.
}

DEVICE_TEST(mistakes_and_empty_matrices) {
    float *floats;
    int *ints;
    FAILS(kjit_matrix_create(test_device(), int, (size_t)1 << 32, (size_t)1 << 32, &matrix),
          KJIT_ERROR_ARGUMENT, "overflows");
    OK(kjit_matrix_create(test_device(), int, 0, 5, &matrix));
    FAILS(kjit_matrix_host(matrix, KJIT_READ, &floats), KJIT_ERROR_ARGUMENT,
          "the pointer is float *, but the matrix gives int *");
    FAILS(kjit_matrix_device(matrix, 0, &ints), KJIT_ERROR_ARGUMENT, "no kjit_access");
    OK(kjit_matrix_device(matrix, KJIT_MODIFY, &ints));
    OK(kjit_matrix_clear_device(matrix));
}
