// Leaving libcu++'s unused constants out of a module changes nothing else.
#include "support/modules.h"

#define LIMITS "#include <cuda/std/limits>\n"

// Any option for the assembler makes the compile an ordinary one. This one is the default.
#define AS_USUAL "--ptxas-options=-O3"

static const char arithmetic[] = LIMITS SOURCE(
    __global__ void k(double *o, float *f) {
        o[0] = o[1] / sqrt(o[2]) + cuda::std::numeric_limits<double>::epsilon();
        f[0] = f[1] * f[2] + f[3] / f[4];
    });

static const kjit_image_info *build(const char *file, const char *arch, const char *const *options) {
    kjit_image *image;
    OK(kjit_image_build(&(kjit_module_desc){.code = arithmetic, .arch = arch, .options = options}, &image));
    static kjit_image_info info;
    info = *kjit_image_describe(image);
    info.ptx = test_format("%s", info.ptx);
    test_write_bytes(file, info.cubin, info.cubin_size);
    kjit_image_free(image);
    return &info;
}

static const char *code_of(const char *file) {
    const char *dump = test_shell("readelf -x .text._Z1kPdPf -x .debug_line %s | grep 0x", file).out;
    ck_assert_uint_gt(strlen(dump), 1000);
    return dump;
}

static const struct {
    const char *arch, *option;
} builds[] = {{"sm_90a", "-DUNUSED"}, {"sm_80", "--fmad=false"}, {"sm_90", "--maxrregcount=24"}};

TEST_EACH(the_machine_code_is_that_of_an_ordinary_compile, builds) {
    size_t usual_size = build("usual", builds[_i].arch, STRINGS(builds[_i].option, AS_USUAL))->cubin_size;
    const kjit_image_info *slim = build("slim", builds[_i].arch, STRINGS(builds[_i].option));
    LACKS(slim->ptx, "is_specialized");
    ck_assert_uint_le(slim->cubin_size, usual_size);
    ck_assert(strcmp(code_of("slim"), code_of("usual")) == 0);
    LACKS(test_shell("readelf -sW slim").out, "kjit_");
}

DEVICE_TEST(variables_that_are_used_or_the_user_s_stay) {
    kjit_module *module = test_module(LIMITS SOURCE(
        namespace cuda { namespace mine { __device__ int by_address = 24; } }
        __device__ int never_named = 7;
        __device__ int *pointer = &cuda::mine::by_address;
        __global__ void k(int *o) { *o = *pointer + printf("%s", ""); }));
    int *out = test_zeros(sizeof *out), value;
    OK(kjit_launch(module, "k", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 24 + 1);
    OK(kjit_global_read(module, "never_named", &value, 1));
    ck_assert_int_eq(value, 7);
}

TEST(the_assembler_s_errors_are_in_the_user_s_terms) {
    kjit_image *image;
    const char *code = LIMITS "__global__ void k() { asm volatile(\"no.such.thing;\"); }";
    FAILS(kjit_image_build(&(kjit_module_desc){.code = code, .arch = "sm_90"}, &image), KJIT_ERROR_COMPILE,
          "Unknown modifier '.such'");
    LACKS(kjit_last_error(), "assemble.cu");
}
