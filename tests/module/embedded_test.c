// Which code a module with bindings gets. The kernel tells what it was compiled for.
#include "support/modules.h"

static const char *const OPTIONS[] = {"-Iinc", "-DADD=0", NULL};

// Leaves no source on disk.
static kjit_bindings embed(const char *const *archs) {
    static kjit_embedded_image images[8];
    test_write("inc/base.h", "#define BASE __CUDA_ARCH__\n#if BASE == 870\n#error not this one\n#endif\n");
    test_write("k.cu", "#include <base.h>\n#ifndef MORE\n#define MORE 0\n#endif\n"
                       "__global__ void k(int *x) { *x = BASE + ADD + MORE; }\n"
                       "template <int N> __global__ void t(int *x) { *x = BASE + N; }");
    for (size_t i = 0; archs[i]; i++) {
        kjit_image *image;
        void *data;
        OK(kjit_image_build(&(kjit_module_desc){.path = "k.cu",
                                                .options = OPTIONS,
                                                .arch = archs[i],
                                                .no_cache = KJIT_ON,
                                                .with_source = KJIT_ON},
                            &image));
        OK(kjit_image_save_bytes(image, &data, &images[i].size));
        kjit_image_free(image);
        images[i].arch = archs[i];
        images[i].data = data;
    }
    ck_assert_int_eq(test_shell("rm -r inc k.cu").exit_code, 0);
    return (kjit_bindings){.name = "k", .options = OPTIONS, .images = images};
}

struct outcome {
    kjit_status status;
    kjit_origin origin;
    int value;
};

static struct outcome run(const char *arch, const kjit_bindings *bindings, const kjit_module_desc *desc,
                          const char *kernel) {
    kjit_device *gpu;
    kjit_module *module;
    int *x;
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR, .emulator_arch = arch}, &gpu));
    struct outcome outcome = {.status = kjit_module_load_bindings(gpu, bindings, desc, &module)};
    if (outcome.status == KJIT_OK) {
        outcome.origin = kjit_image_describe(kjit_module_image(module))->origin;
        OK(kjit_alloc(gpu, &x, 1));
        OK(kjit_launch(module, kernel, ONE_THREAD, x));
        OK(kjit_copy(gpu, &outcome.value, x, 1));
    }
    kjit_device_close(gpu);
    return outcome;
}

#define GIVES(call, wanted_origin, wanted_value)     \
    do {                                             \
        struct outcome got = (call);                 \
        OK(got.status);                              \
        ck_assert_int_eq(got.origin, wanted_origin); \
        ck_assert_int_eq(got.value, wanted_value);   \
    } while (0)

static const kjit_module_desc NO_TOOLKIT = {.cuda_home = "/none"};

TEST(best_cubin_is_taken_from_the_program) {
    kjit_bindings bindings = embed(STRINGS("sm_86", "compute_89", "sm_80", "compute_75"));
    GIVES(run("sm_80", &bindings, NULL, "k"), KJIT_ORIGIN_SAVED, 800);
    GIVES(run("sm_89", &bindings, NULL, "k"), KJIT_ORIGIN_SAVED, 860);
    GIVES(run("sm_75", &bindings, NULL, "k"), KJIT_ORIGIN_SAVED, 750);
    GIVES(run("sm_89", &bindings, &(kjit_module_desc){.arch = "sm_80"}, "k"), KJIT_ORIGIN_SAVED, 800);
    GIVES(run("sm_89", &bindings, &(kjit_module_desc){.arch = ""}, "k"), KJIT_ORIGIN_SAVED, 860);
    GIVES(run("sm_90", &bindings, &NO_TOOLKIT, "k"), KJIT_ORIGIN_SAVED, 890);
    GIVES(run("sm_90", &bindings, &(kjit_module_desc){.no_compile = KJIT_ON}, "k"), KJIT_ORIGIN_SAVED, 890);
}

TEST(another_device_compiles_through_the_cache_that_code_names) {
    kjit_bindings bindings = embed(STRINGS("sm_90a"));
    FAILS(run("sm_80", &bindings, &NO_TOOLKIT, "k").status, KJIT_ERROR_UNAVAILABLE,
          "has to be compiled for sm_80");
    FAILS(run("sm_100", &bindings, &NO_TOOLKIT, "k").status, KJIT_ERROR_UNAVAILABLE,
          "has to be compiled for sm_100");
    GIVES(run("sm_80", &bindings, &(kjit_module_desc){.cache_dir = "mine"}, "k"), KJIT_ORIGIN_BUILT, 800);
    GIVES(run("sm_80", &bindings, &(kjit_module_desc){.cache_dir = "mine"}, "k"), KJIT_ORIGIN_CACHED, 800);
    ck_assert_int_eq(test_shell("test -d mine/k && test ! -e cache").exit_code, 0);
}

TEST(ptx_stands_in_for_a_compile_that_fails) {
    kjit_bindings bindings = embed(STRINGS("sm_75"));
    test_capture_log();
    GIVES(run("sm_87", &bindings, NULL, "k"), KJIT_ORIGIN_SAVED, 750);
    CONTAINS(test_log(), "not this one");
}

TEST(embedded_source_can_be_specialized) {
    kjit_bindings bindings = embed(STRINGS("sm_90"));
    const kjit_header headers[] = {{"base.h", "#define BASE 5"}, {0}};
    const kjit_module_desc more = {.options = STRINGS("-DMORE=3")};
    GIVES(run("sm_90", &bindings, &more, "k"), KJIT_ORIGIN_BUILT, 903);
    GIVES(run("sm_90", &bindings, &more, "k"), KJIT_ORIGIN_CACHED, 903);
    GIVES(run("sm_90", &bindings, &(kjit_module_desc){.headers = headers}, "k"), KJIT_ORIGIN_BUILT, 5);
    GIVES(run("sm_90", &bindings, &(kjit_module_desc){.instantiate = STRINGS("t<1>")}, "t<1>"),
          KJIT_ORIGIN_BUILT, 901);
    GIVES(run("sm_90", &bindings, NULL, "t<2>"), KJIT_ORIGIN_SAVED, 902);
    // The prebuilt code would be the wrong code.
    FAILS(run("sm_90", &bindings,
              &(kjit_module_desc){.headers = headers, .no_cache = KJIT_ON, .cuda_home = "/none"}, "k")
              .status,
          KJIT_ERROR_UNAVAILABLE, "has to be compiled");
    FAILS(run("sm_90", &bindings, &(kjit_module_desc){.assertions = "static_assert(ADD, \"no add\");"}, "k")
              .status,
          KJIT_ERROR_COMPILE, "no add");
    FAILS(run("sm_90", &bindings, &(kjit_module_desc){.options = STRINGS("-I.")}, "k").status,
          KJIT_ERROR_ARGUMENT, "is embedded");
}

TEST(source_of_the_callers_gets_the_options_and_assertions) {
    kjit_bindings bindings = {
        .name = "k", .options = STRINGS("-DA=4"), .assertions = "static_assert(B == 2, \"not 2\");"};
    kjit_module_desc desc = {.code = "__global__ void k(int *x) { *x = A * B; }",
                             .options = STRINGS("-DB=2")};
    GIVES(run("sm_90", &bindings, &desc, "k"), KJIT_ORIGIN_BUILT, 8);
    desc.options = STRINGS("-DB=3");
    FAILS(run("sm_90", &bindings, &desc, "k").status, KJIT_ERROR_COMPILE, "not 2");
    FAILS(run("sm_90", &bindings, NULL, "k").status, KJIT_ERROR_ARGUMENT, "module k is not embedded");
    FAILS(run("sm_90", NULL, &desc, "k").status, KJIT_ERROR_ARGUMENT, "bindings is NULL");
}

DEVICE_TEST(ptx_runs_where_no_cubin_fits_and_damage_is_refused) {
    kjit_bindings bindings = embed(STRINGS("sm_75"));
    kjit_module *module;
    int *x = test_zeros(sizeof *x);
    OK(kjit_module_load_bindings(test_device(), &bindings, &NO_TOOLKIT, &module));
    OK(kjit_launch(module, "k", ONE_THREAD, x));
    ck_assert_int_eq(test_int_at(x), 750);
    ck_assert(!kjit_module_changed(module));
    FAILS(kjit_module_reload(module), KJIT_ERROR_ARGUMENT, "no files to reload");
    ((char *)bindings.images->data)[100] ^= 1;
    FAILS(kjit_module_load_bindings(test_device(), &bindings, NULL, &module), KJIT_ERROR_FILE, "damaged");
}
