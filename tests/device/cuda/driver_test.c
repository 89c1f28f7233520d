// The CUDA back end against a substitute driver, which can fail in ways that a GPU will not on request.
#include "device/cuda/fake_driver.h"
#include "device/device.h"
#include "support/test.h"

static const kjit_device_desc on_gpu = {.kind = KJIT_DEVICE_GPU};

static kjit_device *open_fake(void) {
    fake_install();
    return fake_open(0);
}

static void make_fail(const char *function, int code) {
    fake.failing = function;
    fake.failure = code;
}

static const struct {
    int version, gpu_count;
    const char *failing;
    int code;
    const char *message;
} bad_starts[] = {
    {13000, 1, "cuDriverGetVersion", 34, "the toolkit's stub"},
    {13000, 1, "cuInit", 34, "the toolkit's stub"},
    {11080, 1, NULL, 0, "runs CUDA 11.8 at most"},
    {13000, 0, NULL, 0, "finds no GPU among CUDA_VISIBLE_DEVICES=\"7\""},
    {13000, 1, "cuInit", 803, "803); the driver's library and its kernel module differ"},
    {13000, 1, "cuInit", 3, "forked after CUDA started"},
};

TEST_EACH(a_driver_that_cannot_start_says_why, bad_starts) {
    fake_install();
    fake.version = bad_starts[_i].version;
    fake.gpu_count = bad_starts[_i].gpu_count;
    make_fail(bad_starts[_i].failing, bad_starts[_i].code);
    setenv("CUDA_VISIBLE_DEVICES", "7", 1);
    int count = -1;
    kjit_device *gpu;
    FAILS(kjit_device_count(&count), KJIT_ERROR_UNAVAILABLE, bad_starts[_i].message);
    ck_assert_int_eq(count, 0);
    FAILS(kjit_device_open(&on_gpu, &gpu), KJIT_ERROR_UNAVAILABLE, "KJIT_DEVICE=emulator");
    ck_assert_ptr_null(gpu);
}

TEST(a_missing_driver_is_named) {
    test_write("lib/libcuda.so.1", "not a library");
    struct test_run run = test_shell("KJIT_DEVICE=0 LD_LIBRARY_PATH=lib %s/examples/bin/arrays", BINARY_DIR);
    ck_assert_int_eq(run.exit_code, 1);
    CONTAINS(run.err, "cannot load the NVIDIA driver: lib/libcuda.so.1");
}

TEST(auto_falls_back_only_where_there_is_no_gpu) {
    fake_install();
    test_capture_log();
    setenv("KJIT_DEVICE", "auto", 1);
    kjit_device *device;
    fake.gpu_count = 0;
    OK(kjit_device_open(NULL, &device));
    ck_assert_int_eq(kjit_device_describe(device)->kind, KJIT_DEVICE_EMULATOR);
    CONTAINS(test_log(), "warning: found no GPU, so kernels run on the emulator");
    kjit_device_close(device);

    fake.gpu_count = 1;
    make_fail("cuInit", 803);
    FAILS(kjit_device_open(NULL, &device), KJIT_ERROR_UNAVAILABLE, "803");
    make_fail("cuDevicePrimaryCtxRetain", 46);
    FAILS(kjit_device_open(NULL, &device), KJIT_ERROR_UNAVAILABLE, "another process");
    make_fail(NULL, 0);
    OK(kjit_device_open(NULL, &device));
    ck_assert_int_eq(kjit_device_describe(device)->kind, KJIT_DEVICE_GPU);
    fake_close(device);
}

TEST(code_wins_over_the_variable) {
    fake_install();
    kjit_device *gpu;
    setenv("KJIT_DEVICE", "1", 1);
    OK(kjit_device_open(NULL, &gpu));
    ck_assert_str_eq(kjit_device_describe(gpu)->name, "Fake GPU 1");
    ck_assert_str_eq(kjit_device_describe(gpu)->arch, "sm_90");
    fake_close(gpu);
    OK(kjit_device_open(&on_gpu, &gpu));
    ck_assert_int_eq(kjit_device_describe(gpu)->ordinal, 0);
    fake_close(gpu);
    setenv("KJIT_DEVICE", "emulator", 1);
    OK(kjit_device_open(&(kjit_device_desc){.ordinal = 1}, &gpu));
    ck_assert_ptr_eq(kjit_device_native(gpu), fake_context(1));
    fake_close(gpu);
    FAILS(kjit_device_open(&(kjit_device_desc){.ordinal = 2}, &gpu), KJIT_ERROR_UNAVAILABLE,
          "no GPU 2: the driver finds 2");
    FAILS(kjit_device_open(&(kjit_device_desc){.ordinal = -1}, &gpu), KJIT_ERROR_ARGUMENT, "no GPU -1");
}

TEST(a_borrowed_context_is_neither_retained_nor_released) {
    fake_install();
    kjit_device *gpu;
    OK(kjit_device_open(&(kjit_device_desc){.context = fake_context(1)}, &gpu));
    ck_assert_int_eq(kjit_device_describe(gpu)->ordinal, 1);
    ck_assert_int_eq(fake.live, 0);
    fake_close(gpu);
    FAILS(kjit_device_open(&(kjit_device_desc){.context = fake_context(0), .ordinal = 1}, &gpu),
          KJIT_ERROR_ARGUMENT, ".context is on GPU 0");
}

TEST(the_context_is_set_only_where_it_is_not_current) {
    kjit_device *gpu = open_fake();
    fake.current = fake_context(1);
    *fake.trace = 0;
    OK(kjit_memory_info(gpu, NULL, NULL));
    ck_assert_ptr_eq(fake.current, fake_context(1));
    fake.current = fake_context(0);
    OK(kjit_memory_info(gpu, NULL, NULL));
    ck_assert_str_eq(fake.trace, "get set cuMemGetInfo set get cuMemGetInfo ");
    fake_close(gpu);
}

static const int sticky[] = {700, 702, 710, 714, 715, 716, 717, 718, 719, 810, 911};

TEST_EACH(a_sticky_error_says_the_context_is_lost, sticky) {
    kjit_device *gpu = open_fake();
    float *x;
    OK(kjit_alloc(gpu, &x, 4));
    make_fail("cuStreamSynchronize", sticky[_i]);
    FAILS(kjit_synchronize(gpu), KJIT_ERROR_CONTEXT_LOST, "the process must be started again");
    FAILS(kjit_free(gpu, &x), KJIT_ERROR_CONTEXT_LOST, "the context is lost");
    ck_assert_ptr_null(x);
    test_capture_log();
    fake_close(gpu);
    ck_assert_str_eq(test_log(), "");
}

TEST(closing_warns_of_a_fault_that_nobody_heard_of) {
    kjit_device *gpu = open_fake();
    make_fail("cuStreamSynchronize", 700);
    test_capture_log();
    fake_close(gpu);
    CONTAINS(test_log(), "warning: closing Fake GPU 0");
}

TEST(an_unknown_code_names_the_call) {
    kjit_device *gpu = open_fake();
    make_fail("cuMemGetInfo", 1234);
    FAILS(kjit_memory_info(gpu, NULL, NULL), KJIT_ERROR_DRIVER, "cuMemGetInfo: failed (unknown error, 1234)");
    fake_close(gpu);
}

TEST(work_that_is_not_done_is_no_error) {
    kjit_device *gpu = open_fake();
    bool done = true;
    make_fail("cuStreamQuery", CU_NOT_READY);
    OK(kjit_stream_query(gpu, NULL, &done));
    ck_assert(!done);
    fake_close(gpu);
}

static kjit_status load(kjit_device *gpu, const char *arch, const char *cubin, const char *ptx,
                        void **module) {
    kjit_image image = {
        .info = {.name = "m", .arch = arch}, .cubin = {cubin, strlen(cubin)}, .ptx = {ptx, strlen(ptx)}};
    TRY(kjit_arch_parse(arch, &image.arch));
    return gpu->backend->load(gpu->self, &image, module);
}

static const struct {
    const char *arch, *cubin, *ptx;
    kjit_status status;
    const char *outcome;
} loads[] = {
    {"sm_90", "cubin", "ptx", KJIT_OK, "cubin"},
    {"sm_90a", "cubin", "ptx", KJIT_OK, "cubin"},
    {"sm_80", "cubin", "ptx", KJIT_OK, "ptx"},
    {"compute_90", "", "ptx", KJIT_OK, "ptx"},
    {"sm_90", "bad cubin", "ptx", KJIT_OK, "ptx"},
    {"sm_90", "bad cubin", "", KJIT_ERROR_UNAVAILABLE, "m: cannot load the cubin"},
    {"sm_80", "cubin", "bad ptx", KJIT_ERROR_UNAVAILABLE, "line 3: no such instruction"},
    {"sm_100", "cubin", "ptx", KJIT_ERROR_UNAVAILABLE,
     "code for sm_100 does not run on this GPU; build it for sm_90"},
};

TEST_EACH(the_cubin_is_loaded_where_it_can_be, loads) {
    kjit_device *gpu = open_fake();
    test_capture_log();
    void *module;
    kjit_status status = load(gpu, loads[_i].arch, loads[_i].cubin, loads[_i].ptx, &module);
    FAILS(status, loads[_i].status, status ? loads[_i].outcome : "");
    if (status == KJIT_OK) {
        ck_assert_str_eq(fake.loaded, loads[_i].outcome);
        ck_assert_int_eq(*test_log() != 0, *loads[_i].cubin == 'b');
        gpu->backend->unload(gpu->self, module);
        CONTAINS(fake.trace, "cuMemFree cuStreamSynchronize cuModuleUnload");
    }
    fake_close(gpu);
}

TEST(ptx_that_is_too_new_asks_for_a_newer_driver) {
    kjit_device *gpu = open_fake();
    void *module;
    make_fail("cuModuleLoadDataEx", 222);
    FAILS(load(gpu, "sm_80", "cubin", "ptx", &module), KJIT_ERROR_UNAVAILABLE, "install a newer driver");
    fake_close(gpu);
}

TEST(a_launch_on_a_stream_sets_no_context_unless_the_driver_insists) {
    kjit_device *gpu = open_fake();
    struct function function = {0};
    const struct launch on_stream = {.stream = &function}, per_thread = {.stream = (void *)2};
    *fake.trace = 0;
    OK(gpu->backend->launch(gpu->self, &function, &on_stream, NULL));
    OK(gpu->backend->launch(gpu->self, &function, &per_thread, NULL));
    ck_assert_str_eq(fake.trace, "get cuLaunchKernel get set cuLaunchKernel set ");
    make_fail("cuLaunchKernel", 201);
    fake.failing_once = true;
    *fake.trace = 0;
    OK(gpu->backend->launch(gpu->self, &function, &on_stream, NULL));
    OK(gpu->backend->launch(gpu->self, &function, &on_stream, NULL));
    ck_assert_str_eq(fake.trace, "get cuLaunchKernel set cuLaunchKernel set get set cuLaunchKernel set ");
    fake_close(gpu);
}

TEST(launches_ask_the_driver_only_for_what_they_need) {
    kjit_device *gpu = open_fake();
    const struct backend *backend = gpu->backend;
    void *module;
    struct function function = {0};
    OK(load(gpu, "sm_90", "cubin", "", &module));
    OK(backend->function(gpu->self, module, "k", &function));
    fake.current = fake_context(0);
    *fake.trace = 0;
    const uint32_t kibibytes[] = {48, 100, 64};
    for (size_t i = 0; i < COUNT_OF(kibibytes); i++)
        OK(backend->launch(gpu->self, &function, &(struct launch){.shared_bytes = kibibytes[i] << 10}, NULL));
    ck_assert_str_eq(
        fake.trace,
        "get cuLaunchKernel get cuFuncGetAttribute cuFuncSetAttribute cuLaunchKernel get cuLaunchKernel ");
    ck_assert_int_eq(fake.dynamic_shared_limit, 100 << 10);

    OK(backend->launch(gpu->self, &function, &(struct launch){.cluster = {2, 1, 1}, .cooperative = true},
                       NULL));
    ck_assert(fake.attributes[0].id == 2 && fake.attributes[0].value[0] == 1);
    ck_assert(fake.attributes[1].id == 4 && fake.attributes[1].value[0] == 2);
    make_fail("cuLaunchKernel", 701);
    FAILS(backend->launch(gpu->self, &function, &(struct launch){0}, NULL), KJIT_ERROR_RESOURCES,
          "smaller block");
    backend->unload(gpu->self, module);
    fake_close(gpu);
}

TEST(the_pool_lets_go_when_memory_runs_short) {
    kjit_device *gpu = open_fake();
    char *x;
    OK(kjit_alloc_async(gpu, &x, 100, NULL));
    OK(kjit_free_async(gpu, &x, NULL));
    ck_assert_uint_eq(fake.pool_keeps, UINT64_MAX);
    LACKS(fake.trace, "cuMemPoolTrimTo");
    make_fail("cuMemAlloc", CU_OUT_OF_MEMORY);
    fake.failing_once = true;
    OK(kjit_alloc(gpu, &x, 100));
    CONTAINS(fake.trace, "cuMemPoolTrimTo");
    FAILS(kjit_alloc(gpu, &x, 100 << 20), KJIT_ERROR_OUT_OF_MEMORY,
          "asked for 104857600 bytes (100.0 MiB), and 64.0 of 1024.0 MiB are free");
    FAILS(kjit_alloc_pinned(gpu, &x, 100 << 20), KJIT_ERROR_OUT_OF_MEMORY, "out of pinned host memory");
    fake_close(gpu);
}

TEST(only_foreign_pointers_are_put_to_the_driver) {
    kjit_device *gpu = open_fake(), *other;
    OK(kjit_device_open(&(kjit_device_desc){.ordinal = 1}, &other));
    char *ours, *far, host[32];
    void *foreign;
    bool reachable;
    OK(kjit_alloc(gpu, &ours, 16));
    OK(kjit_alloc(other, &far, 16));
    fake.current = fake_context(0);
    OK(DRIVER(cuMemAlloc, &foreign, 16));
    const struct {
        const char *address;
        bool reachable, asks;
    } cases[] = {{ours, true, false}, {ours + 16, true, false}, {ours + 17, false, true},
                 {far, false, true},  {foreign, true, true},    {(char *)foreign + 16, true, true},
                 {host, false, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int before = fake.calls;
        OK(kjit_device_reaches(gpu, NULL, cases[i].address, &reachable));
        ck_assert_msg(reachable == cases[i].reachable && (fake.calls > before) == cases[i].asks, "case %zu",
                      i);
    }
    FAILS(kjit_copy(gpu, host, foreign, 17), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_free(gpu, &foreign), KJIT_ERROR_ARGUMENT, "kjit did not allocate it");
    OK(DRIVER(cuMemFree, foreign));
    kjit_device_close(other);
    fake_close(gpu);
}

TEST(a_graph_notices_that_foreign_memory_is_gone) {
    kjit_device *gpu = open_fake();
    void *foreign;
    kjit_stream *stream;
    kjit_graph *graph;
    fake.current = fake_context(0);
    OK(DRIVER(cuMemAlloc, &foreign, 16));
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_zero_async(gpu, foreign, 16, stream));
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(graph, stream));
    OK(DRIVER(cuMemFree, foreign));
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, "has been freed");
    fake_close(gpu);
}

TEST(what_the_application_s_graph_uses_is_freed_when_that_goes) {
    kjit_device *gpu = open_fake();
    kjit_stream *stream;
    int *x, *freed, host;
    OK(kjit_stream_borrow(gpu, &host, &stream));
    OK(kjit_alloc(gpu, &x, 1));
    OK(kjit_synchronize(gpu));
    int before = fake.live;
    fake.is_capturing = true;
    OK(kjit_zero_async(gpu, freed = x, 1, stream));
    FAILS(kjit_stream_wait(gpu, stream), KJIT_ERROR_ARGUMENT, "end the capture first");
    OK(kjit_free(gpu, &x));
    fake.is_capturing = false;
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(fake.live, before);
    FAILS(kjit_copy(gpu, &host, freed, 1), KJIT_ERROR_ARGUMENT, "was it freed?");
    sem_post(fake.graph_gone);
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(fake.live, before - 1);
    fake_close(gpu);
}

TEST(the_default_stream_makes_way_for_a_capture_that_it_would_ruin) {
    kjit_device *gpu = open_fake();
    fake.blocks_legacy = true;
    OK(gpu->backend->launch(gpu->self, &(struct function){0}, &(struct launch){0}, NULL));
    ck_assert_ptr_nonnull(fake.last_stream);
    CONTAINS(fake.trace, "cuMemFree cuStreamSynchronize cuLaunchKernel get cuStreamSynchronize");
    fake.blocks_legacy = false;
    OK(gpu->backend->launch(gpu->self, &(struct function){0}, &(struct launch){0}, NULL));
    ck_assert_ptr_null(fake.last_stream);
    fake_close(gpu);
}

TEST(a_limit_that_can_no_longer_be_set_must_be_high_enough) {
    kjit_device *gpu;
    fake_install();
    fake.limits[2] = 100;
    make_fail("cuCtxSetLimit", CU_INVALID_VALUE);
    FAILS(kjit_device_open(&(kjit_device_desc){KJIT_DEVICE_GPU, .heap_bytes = 101}, &gpu),
          KJIT_ERROR_RESOURCES, "cannot raise .heap_bytes from 100 to 101");
    OK(kjit_device_open(&(kjit_device_desc){KJIT_DEVICE_GPU, .heap_bytes = 99}, &gpu));
    fake_close(gpu);
}

static kjit_status use_everything(kjit_device **opened) {
    TRY(kjit_device_open(&on_gpu, opened));
    kjit_device *gpu = *opened;
    int host[4] = {0}, *x, *pinned, *pooled;
    kjit_stream *stream;
    kjit_event *event;
    kjit_graph *graph;
    double seconds;
    TRY(kjit_upload(gpu, &x, host, 4));
    TRY(kjit_alloc_pinned(gpu, &pinned, 4));
    TRY(kjit_stream_create(gpu, &stream));
    TRY(kjit_alloc_async(gpu, &pooled, 4, stream));
    TRY(kjit_copy_2d(gpu, pooled, 2, host, 2, 1, 2));
    TRY(kjit_stream_after(gpu, stream, NULL));
    TRY(kjit_event_create(gpu, &event));
    TRY(kjit_event_record(event, stream));
    TRY(kjit_event_elapsed(event, event, &seconds));
    TRY(kjit_graph_begin(stream));
    TRY(kjit_zero_async(gpu, x, 4, stream));
    TRY(kjit_copy_async(gpu, pinned, x, 4, stream));
    TRY(kjit_graph_end(stream, &graph));
    TRY(kjit_graph_launch(graph, stream));
    kjit_surface *surface;
    kjit_texture *texture;
    kjit_tensor_map *map;
    TRY(kjit_surface_create(gpu, int, &(kjit_surface_desc){.size = {4}}, &surface));
    TRY(kjit_surface_write(surface, NULL, host, 4));
    TRY(kjit_texture_create(gpu, surface, NULL, &texture));
    TRY(kjit_tensor_map_create(gpu, x, &(kjit_tensor_map_desc){.shape = {4}, .box = {4}}, &map));
    TRY(kjit_free_async(gpu, &pooled, stream));
    return kjit_free(gpu, &x);
}

TEST(any_one_failed_call_leaks_nothing_and_keeps_the_context) {
    test_capture_log();
    int failures = 0;
    for (int call = 1; call == 1 || fake.calls >= fake.failing_call; call++) {
        fake_install();
        fake.failing_call = call;
        fake.failure = 304;
        kjit_device *gpu;
        if (use_everything(&gpu) != KJIT_OK) {
            CONTAINS(kjit_last_error(), "made to fail");
            failures++;
        }
        fake_close(gpu);
        ck_assert_ptr_null(fake.current);
    }
    ck_assert_int_ge(failures, 25);
}

TEST(scratch_goes_by_the_stream_and_not_by_its_wrapper) {
    static char natives[2];
    void *addresses[3];
    fake_install();
    kjit_device *gpu = fake_open(0);
    fake.is_capturing = true;
    for (int i = 0; i < 3; i++) {
        kjit_stream *stream;
        kjit_scratch scratch;
        OK(kjit_stream_borrow(gpu, &natives[i % 2], &stream));
        OK(kjit_scratch_take(gpu, stream, NULL, 64, &scratch));
        addresses[i] = scratch.address;
        kjit_scratch_return(&scratch);
        kjit_stream_destroy(stream);
    }
    ck_assert(addresses[0] != addresses[1] && addresses[0] == addresses[2]);
    fake.is_capturing = false;
    sem_post(fake.graph_gone);
    fake_close(gpu);
}
