// Loading, using and unloading modules.
#include "support/modules.h"

#include <pthread.h>

static const char one[] = SOURCE(__global__ void set(int *o) { *o = 1; });
static const char two[] = SOURCE(extern "C" __global__ void set(int *o) { *o = 2; });

static int run_set(kjit_module *module) {
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "set", ONE_THREAD, out));
    return test_int_at(out);
}

DEVICE_TEST(a_module_is_built_once_and_says_so) {
    const char *code = "__global__ void set(int *o) {\n  int unused;\n  *o = 1;\n}";
    const kjit_image_info *built = kjit_image_describe(kjit_module_image(test_module(code)));
    kjit_module *module = test_module(code);
    const kjit_image_info *hit = kjit_image_describe(kjit_module_image(module));
    ck_assert_int_eq(built->origin, KJIT_ORIGIN_BUILT);
    ck_assert_int_eq(hit->origin, KJIT_ORIGIN_CACHED);
    ck_assert_str_eq(hit->name, "test");
    ck_assert_str_eq(hit->arch, kjit_device_describe(test_device())->arch);
    CONTAINS(hit->log, "\"unused\" was declared but never referenced");
    CONTAINS(hit->ptx, ".entry _Z3setPi");
    SAME_BYTES(hit->cubin, "\177ELF", 4);
    ck_assert_uint_eq(hit->kernel_count, 1);
    ck_assert_str_eq(kjit_image_kernel(kjit_module_image(module), 0)->signature, "set(int *)");
    ck_assert_ptr_null(kjit_image_kernel(kjit_module_image(module), 1));
    ck_assert_int_eq(run_set(module), 1);
}

DEVICE_TEST(a_file_takes_options_and_headers_from_memory) {
    test_write("dir/paint.cu",
               "#include \"beside.h\"\n#include <given.h>\n__global__ void set(int *o) { *o = A + B + C; }");
    test_write("dir/beside.h", "#define A 1");
    const kjit_header headers[] = {{"given.h", "#define B 20"}, {0}};
    kjit_module *module;
    OK(module_load_or_build(
        test_device(),
        &(kjit_module_desc){.path = "dir/paint.cu", .options = STRINGS("-DC=300"), .headers = headers},
        &module));
    ck_assert_str_eq(kjit_image_describe(kjit_module_image(module))->name, "paint");
    ck_assert_int_eq(run_set(module), 321);
}

DEVICE_TEST(modules_keep_kernels_of_the_same_name_apart) {
    kjit_module *first = test_module(one), *second = test_module(two);
    ck_assert_int_eq(run_set(first), 1);
    ck_assert_int_eq(run_set(second), 2);
    kjit_module_unload(first);
    kjit_module_unload(NULL);
    ck_assert_int_eq(run_set(second), 2);
}

DEVICE_TEST(ptx_takes_older_code_onto_a_newer_device) {
    const char *const archs[] = {"sm_75", "compute_75"};
    for (int i = 0; i < 2; i++) {
        kjit_module *module;
        OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = one, .arch = archs[i]}, &module));
        ck_assert_int_eq(run_set(module), 1);
    }
}

DEVICE_TEST(an_image_outlives_its_caller_s_reference) {
    kjit_image *image;
    kjit_module *module;
    OK(kjit_image_build(&(kjit_module_desc){.code = two, .arch = kjit_device_describe(test_device())->arch},
                        &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    ck_assert_int_eq(run_set(module), 2);
}

DEVICE_TEST(a_failed_load_says_why_and_gives_no_module) {
    kjit_module *module = (kjit_module *)&module;
    kjit_device *device = test_device();
    FAILS(module_load_or_build(
              device, &(kjit_module_desc){.name = "bad", .code = "\n__global__ void k() { oops; }"}, &module),
          KJIT_ERROR_COMPILE, "bad.cu:2");
    CONTAINS(kjit_last_error(), "\"oops\" is undefined");
    ck_assert_ptr_null(module);
    FAILS(module_load_or_build(device, &(kjit_module_desc){.path = "gone.cu"}, &module), KJIT_ERROR_NOT_FOUND,
          "gone.cu");
    FAILS(module_load_or_build(device, &(kjit_module_desc){0}, &module), KJIT_ERROR_ARGUMENT, ".code");
    FAILS(module_load_or_build(device, NULL, &module), KJIT_ERROR_ARGUMENT, "desc is NULL");
    FAILS(module_load_or_build(NULL, &(kjit_module_desc){.code = one}, &module), KJIT_ERROR_ARGUMENT,
          "device is NULL");
}

DEVICE_TEST(a_fault_is_reported_at_the_next_wait) {
    kjit_module *module = test_module(SOURCE(__global__ void k() { __trap(); }));
    OK(kjit_launch(module, "k", ONE_THREAD));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "context is lost");
    FAILS(kjit_launch(module, "k", ONE_THREAD), KJIT_ERROR_CONTEXT_LOST, "context is lost");
}

DEVICE_TEST(native_handles_exist_only_on_a_gpu) {
    kjit_module *module = test_module(one);
    kjit_kernel *kernel;
    const kjit_kernel_attributes *attributes;
    OK(kjit_module_kernel(module, "set", &kernel));
    OK(kjit_kernel_describe(kernel, &attributes));
    bool gpu = kjit_device_describe(test_device())->kind == KJIT_DEVICE_GPU;
    ck_assert_int_eq(kjit_module_native(module) != NULL, gpu);
    ck_assert_int_eq(attributes->native != NULL, gpu);
    ck_assert_str_eq(attributes->info->symbol, "_Z3setPi");
    ck_assert_int_eq(attributes->max_block_threads, 1024);
}

enum { THREADS = 8, SPELLINGS = 60 };

struct worker {
    pthread_t thread;
    kjit_module *module;
    int *counter;
    int failures;
};

// Each new spelling is a new handle, so the table grows while other threads read it.
static void *launch_by_many_names(void *argument) {
    struct worker *worker = argument;
    char name[SPELLINGS + 8];
    for (int i = 0; i < SPELLINGS; i++) {
        snprintf(name, sizeof name, "count%*s", i, "");
        worker->failures += kjit_launch(worker->module, name, ONE_THREAD, worker->counter) != KJIT_OK;
    }
    return NULL;
}

DEVICE_TEST(threads_share_a_module) {
    kjit_module *module = test_module(SOURCE(__global__ void count(int *n) { atomicAdd(n, 1); }));
    int *counter = test_zeros(sizeof *counter);
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.module = module, .counter = counter};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, launch_by_many_names, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        ck_assert_int_eq(workers[i].failures, 0);
    }
    ck_assert_int_eq(test_int_at(counter), THREADS * SPELLINGS);
}
