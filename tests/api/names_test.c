// An error names the call as the user wrote it, and not the function behind a macro.
#include "support/test.h"

#include <kjit/algorithm.h>

static void expect_name(kjit_status status, const char *call, int line) {
    const char *name = test_format("%.*s: ", (int)strcspn(call, "("), call);
    if (status != KJIT_ERROR_ARGUMENT || strncmp(kjit_last_error(), name, strlen(name)) != 0)
        test_fail(__FILE__, line, "%s says: %s", call, kjit_last_error());
}

#define NAMED(call) expect_name(call, #call, __LINE__)

TEST(devices_and_modules) {
    kjit_module *module;
    kjit_image *image;
    kjit_task *task;
    const kjit_trial *best;
    float *x = NULL;
    NAMED(kjit_device_open(NULL, NULL));
    NAMED(kjit_synchronize(NULL));
    NAMED(module_load_or_build(NULL, NULL, &module));
    NAMED(kjit_module_load_bindings(NULL, NULL, NULL, &module));
    NAMED(kjit_image_build(NULL, &image));
    NAMED(kjit_modules_start(NULL, NULL, 1, &task));
    NAMED(kjit_images_start(NULL, 1, &task));
    NAMED(kjit_tune(NULL, NULL, NULL, &best));
    NAMED(kjit_global_write(NULL, "v", x, 1));
    NAMED(kjit_global_read(NULL, "v", x, 1));
    NAMED(kjit_global_write_at(NULL, "v", 0, x, 1));
    NAMED(kjit_global_read_at(NULL, "v", 0, x, 1));
    NAMED(kjit_global_address(NULL, "v", &x, NULL));
}

EMULATOR_TEST(launches) {
    kjit_module *module;
    kjit_task *task;
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = "__global__ void k() {}"}, &module));
    NAMED(kjit_launch(NULL, "k", KJIT_CONFIG(.threads = {1})));
    NAMED(kjit_launch(module, NULL, KJIT_CONFIG(.threads = {1})));
    NAMED(kjit_launch(module, "k", NULL));
    NAMED(kjit_launch_kernel(NULL, NULL));
    NAMED(kjit_launch_kernel_params(NULL, NULL, NULL, 0));
    NAMED(kjit_variant_start(NULL, &task, NULL));
}

TEST(memory) {
    float *x = NULL;
    NAMED(kjit_alloc(NULL, &x, 1));
    NAMED(kjit_alloc_pinned(NULL, &x, 1));
    NAMED(kjit_alloc_async(NULL, &x, 1, NULL));
    NAMED(kjit_upload(NULL, &x, x, 1));
    NAMED(kjit_free(NULL, &x));
    NAMED(kjit_free_async(NULL, &x, NULL));
    NAMED(kjit_zero(NULL, x, 1));
    NAMED(kjit_zero_async(NULL, x, 1, NULL));
    NAMED(kjit_copy(NULL, x, x, 1));
    NAMED(kjit_copy_async(NULL, x, x, 1, NULL));
    NAMED(kjit_copy_2d(NULL, x, 1, x, 1, 1, 1));
    NAMED(kjit_copy_2d_async(NULL, x, 1, x, 1, 1, 1, NULL));
    NAMED(kjit_copy_3d(NULL, x, 1, 1, x, 1, 1, 1, 1, 1));
    NAMED(kjit_copy_3d_async(NULL, x, 1, 1, x, 1, 1, 1, 1, 1, NULL));
    NAMED(kjit_surface_create(NULL, float, NULL, NULL));
    NAMED(kjit_texture_create(NULL, x, NULL, NULL));
    NAMED(kjit_tensor_map_create(NULL, x, NULL, NULL));
}

TEST(operations) {
    float *x = NULL;
    NAMED(kjit_matrix_create(NULL, float, 1, 1, NULL));
    NAMED(kjit_matrix_host(NULL, KJIT_READ, &x));
    NAMED(kjit_matrix_device(NULL, KJIT_READ, &x));
    NAMED(kjit_random_create(NULL, NULL, NULL));
    NAMED(kjit_random_bits(NULL, x, 1, NULL));
    NAMED(kjit_random_uniform(NULL, x, 1, NULL));
    NAMED(kjit_random_normal(NULL, x, 1, 0, 1, NULL));
    NAMED(kjit_random_log_normal(NULL, x, 1, 0, 1, NULL));
    NAMED(kjit_signal_prepare(NULL, NULL));
    NAMED(kjit_signal_set(NULL, x, 1, 0, NULL));
    NAMED(kjit_signal_copy(NULL, x, x, 1, NULL));
    NAMED(kjit_signal_threshold(NULL, x, x, 1, KJIT_LESS, 0, NULL));
    NAMED(kjit_signal_convert(NULL, x, x, 1, KJIT_ROUND_TOWARD_ZERO, 0, NULL));
    NAMED(kjit_for_each(NULL, NULL, 1, "x[i] = 0;", x));
    NAMED(kjit_sort(NULL, NULL, 1, x));
    NAMED(kjit_sort_descending(NULL, NULL, 1, x));
    NAMED(kjit_sort_pairs(NULL, NULL, 1, x, x));
    NAMED(kjit_sort_pairs_descending(NULL, NULL, 1, x, x));
}
