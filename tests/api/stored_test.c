// What each release stored still runs. stored/store.sh says how it was made. The journal of 0.2.0's tuner is
// in tests/tune.
#include "support/test.h"

#define STORED SOURCE_DIR "/tests/api/stored"

static const char *const RELEASES[] = {"0.1.0", "0.2.0", "0.3.0"};

struct step {
    int times, plus;
};

static void expect_shift(kjit_module *module) {
    int host[2] = {1, 2}, *x;
    OK(kjit_upload(test_device(), &x, host, 2));
    OK(kjit_global_write(module, "bias", &(int){200}, 1));
    OK(kjit_launch(module, "shift", KJIT_CONFIG(.threads = {2}), x, ((struct step){3, 4})));
    OK(kjit_copy(test_device(), host, x, 2));
    ck_assert(host[0] == 207 && host[1] == 210);
    FAILS(kjit_launch(module, "shift", KJIT_CONFIG(.threads = {2}), (float *)x, ((struct step){3, 4})),
          KJIT_ERROR_ARGUMENT, "argument 1");
}

static kjit_module *load_saved(const char *release) {
    kjit_image *image;
    kjit_module *module;
    OK(kjit_image_open(test_format(STORED "/%s/shift.kjit", release), &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    return module;
}

EMULATOR_TEST_EACH(a_saved_module_runs_with_no_toolkit, RELEASES) {
    setenv("KJIT_CUDA_HOME", "none", 1);
    expect_shift(load_saved(RELEASES[_i]));
}

EMULATOR_TEST_EACH(its_source_gives_late_templates_and_specialised_kernels, RELEASES) {
    kjit_module *module = load_saved(RELEASES[_i]);
    kjit_kernel *shift;
    int host, *x;
    OK(kjit_alloc(test_device(), &x, 1));
    OK(kjit_module_kernel(module, "shift", &shift));
    OK(kjit_launch(module, "fill<int>", KJIT_CONFIG(.threads = {1}), x, 5));
    OK(kjit_launch_kernel(shift, KJIT_CONFIG(.threads = {1}), x, KJIT_CONSTANT(((struct step){3, 4}))));
    OK(kjit_copy(test_device(), &host, x, 1));
    ck_assert_int_eq(host, 119);
    ck_assert_uint_eq(kjit_kernel_variant_count(shift), 1);
}

EMULATOR_TEST_EACH(a_shipped_cache_hits_until_a_header_changes, RELEASES) {
    kjit_module *module;
    const kjit_module_desc desc = {.path = "shift.cu",
                                   .cache_path = test_format(STORED "/%s/cache", RELEASES[_i]),
                                   .no_compile = KJIT_ON};
    test_write("shift.cu", test_read(STORED "/shift.cu"));
    test_write("shift.cuh", test_read(STORED "/shift.cuh"));
    test_capture_log();
    OK(module_load_or_build(test_device(), &desc, &module));
    expect_shift(module);
    ck_assert_str_eq(test_log(), "");
    test_write("shift.cuh", "struct step { int plus, times; };");
    FAILS(module_load_or_build(test_device(), &desc, &module), KJIT_ERROR_NOT_FOUND, "shift.cuh changed");
}

EMULATOR_TEST_EACH(an_embedded_module_runs_with_and_without_a_toolkit, RELEASES) {
    struct test_run run =
        test_shell("KJIT_CUDA_HOME=none api_embedded_%s && api_embedded_%s", RELEASES[_i], RELEASES[_i]);
    ck_assert_str_eq(run.err, "");
    ck_assert_str_eq(run.out, "107 110 from compute_80\n107 110 from sm_90\n");
}
