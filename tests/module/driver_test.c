// What modules ask of the driver, and do when it refuses. The driver is a substitute.
#include "cache/fixture.h"
#include "device/cuda/fake_driver.h"

#define MODULE(...) \
    (&(kjit_module_desc){.code = VALUE_IS(1) KERNEL, .arch = "compute_80", .log = KJIT_LOG_INFO, __VA_ARGS__})

enum { PTX_TOO_NEW = 222 };

static kjit_device *gpu;

static void open_fake(void) {
    fake_install();
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_GPU}, &gpu));
}

static void close_fake(void) {
    kjit_device_close(gpu);
    ck_assert_int_eq(fake.live, 0);
}

static kjit_origin load(const kjit_module_desc *desc) {
    kjit_module *module;
    test_capture_log();
    OK(module_load_or_build(gpu, desc, &module));
    ck_assert_int_eq(value_in(kjit_module_image(module)), 1);
    return kjit_image_describe(kjit_module_image(module))->origin;
}

TEST(a_shipped_entry_that_is_refused_costs_one_compile_ever) {
    kjit_image *image;
    kjit_module *module;
    OK(kjit_image_build(MODULE(.no_cache = KJIT_ON), &image));
    image->ptx = (struct bytes){"bad", 3};
    store_image("shipped", image, UINT64_MAX);
    kjit_image_free(image);
    open_fake();

    FAILS(module_load_or_build(gpu, MODULE(.cache_path = "shipped", .cuda_home = "none"), &module),
          KJIT_ERROR_UNAVAILABLE, "no such instruction; and it cannot be rebuilt");
    ck_assert_int_eq(load(MODULE(.cache_path = "shipped")), KJIT_ORIGIN_BUILT);
    CONTAINS(test_log(), "passing over the shipped module: module: the driver rejects the PTX");
    ck_assert_int_eq(load(MODULE(.cache_path = "shipped")), KJIT_ORIGIN_CACHED);
    ck_assert_int_eq(load(MODULE(.cache_path = "shipped", .no_compile = KJIT_ON)), KJIT_ORIGIN_CACHED);
    close_fake();
}

TEST(code_that_the_toolkit_would_give_again_is_not_rebuilt) {
    static const char *const paths[] = {"", "shipped"};
    open_fake();
    load(MODULE());
    fake.failing = "cuModuleLoadDataEx";
    fake.failure = PTX_TOO_NEW;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        kjit_module *module;
        FAILS(module_load_or_build(gpu, MODULE(.cache_path = paths[i]), &module), KJIT_ERROR_UNAVAILABLE,
              "install a newer driver");
    }
    ck_assert_int_eq(count_of(test_log(), "building"), 1);
    close_fake();
}

TEST(a_late_template_waits_for_nothing_during_a_recording) {
    const char *code = "template <int N> __global__ void plain() {}\n"
                       "template <int N> __global__ void count(int *o) { static int n; *o = n += N; }";
    kjit_module *module;
    kjit_kernel *kernel;
    kjit_stream *stream;
    open_fake();
    OK(module_load_or_build(gpu, &(kjit_module_desc){.code = code}, &module));
    OK(kjit_module_kernel(module, "plain<1>", &kernel));
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    *fake.trace = '\0';
    OK(kjit_module_kernel(module, "count<1>", &kernel));
    ck_assert_int_eq(count_of(fake.trace, "cuModuleLoadDataEx"), 1);
    FAILS(kjit_module_kernel(module, "helper<1>", &kernel), KJIT_ERROR_COMPILE,
          "cannot instantiate helper<1>");
    LACKS(fake.trace, "cuMemFree");
    close_fake();
}

static const bool CAPTURING[] = {false, true};

TEST_EACH(a_reload_keeps_the_code_that_the_application_s_graph_launches, CAPTURING) {
    kjit_module *module;
    kjit_stream *stream;
    test_write("a.cu", "__global__ void k() {}");
    open_fake();
    OK(module_load_or_build(gpu, &(kjit_module_desc){.path = "a.cu"}, &module));
    OK(kjit_stream_create(gpu, &stream));
    ck_assert_ptr_nonnull(kjit_stream_native(stream));
    fake.is_capturing = CAPTURING[_i];
    OK(kjit_launch_args(module, "k", &(kjit_config){.grid = {1}, .block = {1}, .stream = stream}, NULL, 0));
    fake.is_capturing = false;
    test_write("a.cu", "__global__ void k() { __syncthreads(); }");
    *fake.trace = '\0';
    OK(kjit_module_reload(module));
    ck_assert_int_eq(count_of(fake.trace, "cuModuleLoadDataEx"), 1);
    ck_assert_int_eq(count_of(fake.trace, "cuModuleUnload"), !CAPTURING[_i]);
    kjit_module_unload(module);
    ck_assert_int_eq(count_of(fake.trace, "cuModuleUnload"), 2 - CAPTURING[_i]);
    if (CAPTURING[_i]) sem_post(fake.graph_gone);
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(count_of(fake.trace, "cuModuleUnload"), 2);
    close_fake();
}
