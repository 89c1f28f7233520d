// Which architecture a module is built for, and what is linked in without being asked for.
#include "support/modules.h"

static kjit_device *open_emulator(const char *arch) {
    kjit_device *device;
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR, .emulator_arch = arch}, &device));
    return device;
}

static const kjit_image_info *info_of(const kjit_module *module) {
    return kjit_image_describe(kjit_module_image(module));
}

static const char *const COMPILERS[] = {"auto", "nvrtc"};

TEST(a_gpu_newer_than_the_toolkit_gets_the_newest_ptx) {
    const kjit_module_desc desc = {.code = "__global__ void k(int *x) { *x = __CUDA_ARCH__; }"};
    kjit_device *device = open_emulator("sm_990");
    kjit_module *module;
    int *x, arch;
    for (kjit_origin origin = KJIT_ORIGIN_BUILT; origin <= KJIT_ORIGIN_CACHED; origin++) {
        OK(module_load_or_build(device, &desc, &module));
        ck_assert_int_eq(info_of(module)->origin, origin);
        ck_assert_ptr_null(info_of(module)->cubin);
    }
    OK(kjit_alloc(device, &x, 1));
    OK(kjit_launch(module, "k", ONE_THREAD, x));
    OK(kjit_copy(device, &arch, x, 1));
    ck_assert_int_ge(arch, 900);
    // The error for a name that was typed lists what the toolkit knows, and the last of those was taken.
    FAILS(module_load_or_build(device, &(kjit_module_desc){.code = "", .arch = "sm_990"}, &module),
          KJIT_ERROR_UNAVAILABLE, "cannot compile for sm_990");
    ck_assert_str_eq(strrchr(kjit_last_error(), ' '), test_format(" sm_%d", arch / 10));
    kjit_device_close(device);
}

TEST(native_a_is_the_plain_target_where_there_is_no_other) {
    kjit_device *device = open_emulator("sm_86");
    kjit_module *module;
    OK(module_load_or_build(device, &(kjit_module_desc){.code = "__global__ void k() {}", .arch = "native-a"},
                            &module));
    ck_assert_str_eq(info_of(module)->arch, "sm_86");
    kjit_device_close(device);
    test_write("k.cu", "__global__ void k() {}");
    CONTAINS(test_shell("KJIT_DEVICE=emulator kjit build k.cu --arch native-a").out, "built k sm_90a");
}

DEVICE_TEST(wgmma_needs_the_a_target) {
    kjit_module_desc desc = {.code = "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }"};
    kjit_module *module;
    FAILS(module_load_or_build(test_device(), &desc, &module), KJIT_ERROR_COMPILE, "need the target sm_90a");
    desc.arch = "native-a";
    OK(module_load_or_build(test_device(), &desc, &module));
    ck_assert_str_eq(info_of(module)->arch, "sm_90a");
    desc.arch = NULL;
    desc.options = STRINGS("-arch=native-a", "-Xptxas", "-O3,-v");
    OK(module_load_or_build(test_device(), &desc, &module));
    CONTAINS(info_of(module)->log, "for 'sm_90a'");
}

TEST(lto_code_without_dlto_says_what_to_add) {
    const kjit_link_input link[] = {{"part.ltoir", "IR", 2, NULL}, {0}};
    kjit_image *image;
    FAILS(kjit_image_build(
              &(kjit_module_desc){.code = "__global__ void k() {}", .arch = "sm_90", .link = link}, &image),
          KJIT_ERROR_COMPILE, "part.ltoir, which is code for link-time optimisation; add -dlto");
}

DEVICE_TEST_EACH(a_kernel_launches_a_kernel_with_no_option, COMPILERS) {
    test_write("leaf.cuh", "__global__ void leaf(int *o, int n) { atomicAdd(o, n); }\n"
                           "__device__ void spawn(int *o, int n) { leaf<<<2, 2>>>(o, n); }\n");
    test_write("k.cu", "#include \"leaf.cuh\"\n"
                       "__global__ void k(int *o) { spawn(o, 3); }\n"
                       "template <int N> __global__ void late(int *o) { spawn(o, N); }\n");
    kjit_module *module;
    for (kjit_origin origin = KJIT_ORIGIN_BUILT; origin <= KJIT_ORIGIN_CACHED; origin++) {
        OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "k.cu", .compiler = COMPILERS[_i]},
                                &module));
        ck_assert_int_eq(info_of(module)->origin, origin);
        ck_assert_uint_eq(info_of(module)->kernel_count, 2);
    }
    int *o = test_zeros(sizeof *o);
    OK(kjit_launch(module, "leaf", ONE_THREAD, o, 100));
    if (kjit_device_native(test_device())) {
        OK(kjit_launch(module, "k", ONE_THREAD, o));
        OK(kjit_launch(module, "late<1>", ONE_THREAD, o));
        ck_assert_int_eq(test_int_at(o), 116);
    } else {
        FAILS(kjit_launch(module, "k", ONE_THREAD, o), KJIT_ERROR_UNSUPPORTED, "GPU");
        ck_assert_int_eq(test_int_at(o), 100);
    }
}
