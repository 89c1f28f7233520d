// From `kjit build` on one machine to a program on another.
#include "tools/command.h"

#include "toolkit/toolkit.h"

#define APPLICATION "kjit-test-application "
#define RESULT "2.5 5 7.5 10, "
#define NO_TOOLKIT "KJIT_CUDA_HOME=nowhere "

DEVICE_TEST(a_file_prewarms_the_same_text_as_a_string) {
    test_write("scale.cu", SCALE);
    CONTAINS(EXITS(0, "kjit build scale.cu").out, "built scale sm_");
    struct test_run run = EXITS(0, "LD_DEBUG=files " APPLICATION "scale.cu");
    CONTAINS(run.out, RESULT "loaded");
    CONTAINS(run.err, "libc.so");
    LACKS(run.err, "libnvrtc");
}

EMULATOR_TEST(a_program_runs_from_a_shipped_cache_with_no_toolkit) {
    test_write("modules/scale.cu", SCALE);
    test_write("text", SCALE);
    EXITS(0, "kjit build modules/ --arch sm_80 --arch sm_90 --cache-dir made");
    EXITS(0,
          "tar -C made -cf made.tar . && mkdir shipped && tar -C shipped -xf made.tar && rm -r made modules");
    const char *before = test_shell("ls -lR --full-time shipped").out;
    setenv("KJIT_CACHE_PATH", "shipped", 1);
#define ON(arch) NO_TOOLKIT "KJIT_EMULATOR_ARCH=" arch " " APPLICATION "text"
    PRINTS(RESULT "loaded for sm_90\n", ON("sm_90"));
    PRINTS(RESULT "loaded for sm_80\n", ON("sm_86"));
    PRINTS(RESULT "loaded for sm_90\n", ON("sm_120"));
    CONTAINS(EXITS(1, ON("sm_75")).err, "has to be compiled for sm_75");
    PRINTS(before, "ls -lR --full-time shipped");

    CONTAINS(EXITS(0, "kjit build --from shipped --arch sm_75 --cache-dir shipped").out, "built scale sm_75");
    PRINTS(RESULT "loaded for sm_75\n", ON("sm_75"));
    PRINTS("cached\n", "kjit build --from shipped --arch sm_75 --cache-dir shipped | cut -d' ' -f1");
}

// Links one of the installed toolkit's libraries into the folder "own", under the name that it is opened by.
static void bundle(const char *library) {
    EXITS(0, "mkdir -p own && ln -s '%s' own/", library);
}

static const struct toolkit *installed(void) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(NULL, &toolkit));
    return toolkit;
}

EMULATOR_TEST(a_flat_folder_of_libraries_compiles_and_links) {
    const struct toolkit *toolkit = installed();
    test_write("text", SCALE);
    setenv("KJIT_CUDA_HOME", "none", 1);
    CONTAINS(EXITS(1, APPLICATION "text").err,
             "KJIT_CUDA_HOME is none, and the program brings no CUDA toolkit");
    bundle(toolkit->nvrtc);
    CONTAINS(EXITS(1, "KJIT_CUDA_FALLBACK=own " APPLICATION "text").err, "needs its libnvrtc-builtins");
    bundle(toolkit->builtins);
    PRINTS(RESULT "built for sm_90\n", "KJIT_CUDA_HOME=own " APPLICATION "text");
    PRINTS(RESULT "built for sm_90\n", "KJIT_CUDA_FALLBACK=own " APPLICATION "text -DOTHER");

    kjit_image *image;
    kjit_module_desc desc = {
        .code = "__device__ int f();\n__global__ void k(int *x) { *x = f(); }",
        .link = (kjit_link_input[]){{"f.cu", .data = "__device__ int f() { return 1; }"}, {0}},
        .arch = "sm_80",
        .cuda_home = "none"};
    unsetenv("KJIT_CUDA_HOME");
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_UNAVAILABLE, ".cuda_home is none");
    bundle(toolkit->linker);
    OK(kjit_set_cuda_fallback("own"));
    OK(kjit_image_build(&desc, &image));
    ck_assert_uint_gt(kjit_image_describe(image)->cubin_size, 0);
    kjit_image_free(image);
}

EMULATOR_TEST(a_program_that_lacks_curand_fails_with_the_toolkit_hidden) {
    struct arena arena = {0};
    const char *curand;
    kjit_random *random;
    OK(kjit_toolkit_library(&arena, installed(), "curand", "libcurand.so.10", &curand));
    curand = test_format("%s", curand);
    kjit_arena_free(&arena);
    SKIP_UNLESS(*curand == '/', "cuRAND in the toolkit");
    setenv("KJIT_CUDA_HOME", "none", 1);
    FAILS(kjit_random_create(test_device(), NULL, &random), KJIT_ERROR_UNAVAILABLE, "Ship libcurand.so.10");

    bundle(curand);
    OK(kjit_set_cuda_fallback("own"));
    OK(kjit_random_create(test_device(), &(kjit_random_desc){.seed = 1234}, &random));
    float first, *x;
    OK(kjit_alloc(test_device(), &x, 2));
    OK(kjit_random_normal(random, x, 2, 0, 1, NULL));
    OK(kjit_copy(test_device(), &first, x, 1));
    ck_assert_float_eq_tol(first, 0.7809736F, 1e-5F);
}

EMULATOR_TEST(from_rebuilds_what_a_program_generated_without_its_files) {
    test_write(
        "text",
        "#include <step.h>\n__global__ void scale(float *x, float, int) { x[threadIdx.x] *= STEP * N; }\n");
    test_write("inc/step.h", "#define STEP 2\n");
    PRINTS("2 4 6 8, built for sm_90\n", APPLICATION "text -Iinc -DN=1");
    PRINTS("20 40 60 80, built for sm_90\n", APPLICATION "text -Iinc -DN=10");
    test_write("inc/step.h", "#define STEP 3\n");
    PRINTS("3 6 9 12, built for sm_90\n", APPLICATION "text -Iinc -DN=1");
    PRINTS("built\nbuilt\nbuilt\n",
           "rm -r inc; kjit build --from cache --arch sm_80 --cache-dir old | cut -d' ' -f1");

    setenv("KJIT_CACHE_PATH", "old", 1);
    setenv("KJIT_EMULATOR_ARCH", "sm_80", 1);
    test_write("inc/step.h", "#define STEP 2\n");
    PRINTS("2 4 6 8, loaded for sm_80\n", NO_TOOLKIT APPLICATION "text -Iinc -DN=1");
    PRINTS("20 40 60 80, loaded for sm_80\n", NO_TOOLKIT APPLICATION "text -Iinc -DN=10");
    test_write("inc/step.h", "#define STEP 3\n");
    PRINTS("3 6 9 12, loaded for sm_80\n", NO_TOOLKIT APPLICATION "text -Iinc -DN=1");
}

TEST(from_reports_what_it_cannot_read) {
    test_write("a.cu", SCALE);
    test_write("b.cu", SCALE);
    EXITS(
        0,
        "kjit build a.cu b.cu --arch compute_80 --cache-dir old && truncate -s 99 old/a/*/* && mkdir empty");
    struct test_run run = EXITS(1, "kjit build --from old --from empty --from absent -n -arch=sm_90");
    ck_assert_str_eq(test_shell("echo '%s' | cut -d' ' -f1", run.out).out,
                     "failed\nwould\nfailed\nfailed\n\n");
    CONTAINS(run.err, "damaged");
    CONTAINS(run.err, "holds no module");
    CONTAINS(run.err, "absent: No such file");
}

EMULATOR_TEST(a_saved_module_runs_and_can_be_rebuilt) {
    test_write("scale.cu", SCALE);
    EXITS(0, "KJIT_NO_CACHE=1 kjit build scale.cu --arch sm_90 --with-source -o saved && test ! -e cache");
    CONTAINS(EXITS(1, "kjit build scale.cu --arch sm_90 -o no/folder.kjit").err,
             "cannot write no/folder.kjit");
    PRINTS("cached scale sm_90 (scale.cu)\n",
           "cp saved first; kjit build scale.cu --arch sm_90 --with-source -o saved");
    EXITS(0, "cmp first saved && rm scale.cu && kjit build --from saved --arch sm_80 --output old.kjit");
    PRINTS(RESULT "loaded for sm_80\n", NO_TOOLKIT APPLICATION "old.kjit");
}
