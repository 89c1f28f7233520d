// Opening, describing, resetting and closing devices.
#include "support/test.h"

static const char *const bad_names[] = {"gpu", "-1", "1x", " 1", "Emulator", "99999999999999999999"};

TEST_EACH(a_bad_variable_is_quoted, bad_names) {
    kjit_device *device;
    setenv("KJIT_DEVICE", bad_names[_i], 1);
    FAILS(kjit_device_open(NULL, &device), KJIT_ERROR_ARGUMENT,
          test_format("KJIT_DEVICE is \"%s\"", bad_names[_i]));
}

TEST(a_bad_description_is_refused) {
    kjit_device *device;
    FAILS(kjit_device_open(&(kjit_device_desc){.kind = 9}, &device), KJIT_ERROR_ARGUMENT, ".kind is 9");
    FAILS(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR, .ordinal = 1}, &device),
          KJIT_ERROR_ARGUMENT, "no .ordinal");
    FAILS(kjit_device_open(NULL, NULL), KJIT_ERROR_ARGUMENT, "out is NULL");
    FAILS(kjit_synchronize(NULL), KJIT_ERROR_ARGUMENT, "device is NULL");
    kjit_device_close(NULL);
}

DEVICE_TEST(a_device_describes_itself) {
    const kjit_device_info *info = kjit_device_describe(test_device());
    ck_assert_str_eq(info->arch, test_format("sm_%d%d", info->major, info->minor));
    ck_assert_int_eq(info->warp_size, 32);
    ck_assert_int_eq(info->max_block_threads, 1024);
    ck_assert_int_eq(info->max_block[2], 64);
    ck_assert_int_eq(info->max_grid[1], 65535);
    ck_assert_uint_ge(info->max_shared_bytes, 48 << 10);
    ck_assert_int_eq(kjit_device_native(test_device()) != NULL, info->kind == KJIT_DEVICE_GPU);
}

DEVICE_TEST(a_reset_frees_only_what_the_handle_owns) {
    kjit_device *gpu = test_device(), *other;
    OK(kjit_device_open(NULL, &other));
    int seven = 7, back = 0, *mine, *theirs;
    kjit_stream *stream;
    OK(kjit_upload(gpu, &mine, &seven, 1));
    OK(kjit_upload(other, &theirs, &seven, 1));
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_device_reset(gpu));
    FAILS(kjit_free(gpu, &mine), KJIT_ERROR_ARGUMENT, "already freed");
    FAILS(kjit_free(gpu, &theirs), KJIT_ERROR_ARGUMENT, "another device's");
    OK(kjit_copy(gpu, &back, theirs, 1));
    ck_assert_int_eq(back, 7);
    kjit_device_close(other);
    OK(kjit_upload(gpu, &mine, &seven, 1));
}

GPU_TEST(a_borrowed_context_shares_memory) {
    kjit_device *borrower;
    OK(kjit_device_open(&(kjit_device_desc){.context = kjit_device_native(test_device())}, &borrower));
    int seven = 7, *x;
    OK(kjit_upload(test_device(), &x, &seven, 1));
    OK(kjit_zero(borrower, x, 1));
    kjit_device_close(borrower);
    OK(kjit_copy(test_device(), &seven, x, 1));
    ck_assert_int_eq(seven, 0);
}
