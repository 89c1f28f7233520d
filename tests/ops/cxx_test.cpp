#include "support/test.h"

EMULATOR_TEST(the_typed_macros_work_from_cxx) {
    kjit_device *gpu = test_device();
    const float host[4] = {1, 2, 3, 4};
    float *slots[2] = {}, **slot = slots, back[4] = {}, *twin;
    int wrong[4];
    OK(kjit_upload(gpu, slot++, host, 4));
    OK(kjit_alloc_async(gpu, slot++, 4, nullptr));
    ck_assert_ptr_eq(slot, slots + 2);
    OK(kjit_zero(gpu, slots[1], 4));
    OK(kjit_copy_2d(gpu, slots[1], 2, slots[0], 1, 1, 2));
    OK(kjit_copy(gpu, back, slots[1], 4));
    ck_assert(back[0] == 1 && back[1] == 0 && back[2] == 2);
    FAILS(kjit_copy(gpu, wrong, slots[0], 4), KJIT_ERROR_ARGUMENT,
          "the destination is int *, but the source is float *");
    FAILS(kjit_copy(gpu, host, slots[0], 4), KJIT_ERROR_ARGUMENT, "cannot be written");
    FAILS(kjit_signal_set(gpu, slots[0], 4, 1e39, nullptr), KJIT_ERROR_ARGUMENT, "overflows a float");
    float *__restrict alone;
    OK(kjit_alloc(gpu, &alone, 4));
    OK(kjit_copy(gpu, alone, host, 4));
    FAILS(kjit_copy(gpu, alone, wrong, 4), KJIT_ERROR_ARGUMENT, "the destination is float *");
    kjit_matrix *matrix;
    OK(kjit_matrix_create(gpu, float, 1, 4, &matrix));
    OK(kjit_matrix_device(matrix, KJIT_READ, &twin));
    OK(kjit_free(gpu, --slot));
    ck_assert_ptr_null(slots[1]);
}
