// Read-only caches, machines with no toolkit, and building again from what an entry holds.
#include "cache/fixture.h"

#include "compile/compile.h"
#include "image/arch.h"

#include <unistd.h>

#define CODE VALUE_IS(1) KERNEL
#define NO_TOOLKIT .cuda_home = "no-toolkit"

// The architecture of what a device would get, or the error.
static const char *served(const char *device, kjit_module_desc desc) {
    struct arch arch;
    struct load_request request;
    kjit_image *image;
    desc.code = CODE;
    OK(kjit_arch_parse(device, &arch));
    OK(kjit_load_request_make(fixture_arena(), &desc, arch, &request));
    if (kjit_obtain(&request, &image) != KJIT_OK) return test_format("%s", kjit_last_error());
    const char *text = test_format("%s", kjit_image_describe(image)->arch);
    kjit_image_free(image);
    return text;
}

// The cache looks at an entry's architecture and not at its code, so one compile stands for all.
static void ship(const char *folder, const char *const *archs) {
    kjit_image *image;
    test_capture_log();
    OK(kjit_image_build(DESC(.code = CODE, .cache_dir = "scratch"), &image));
    for (; *archs; archs++) {
        OK(kjit_arch_parse(*archs, &image->arch));
        store_image(folder, image, UINT64_MAX);
    }
    kjit_image_free(image);
}

// As nvlink has it. The others take each other's PTX, but for a family's.
TEST(tegra_and_desktop_gpus_take_none_of_each_other_s_cubins) {
    const struct arch orin = {.major = 8, .minor = 7}, ampere = {.major = 8, .minor = 6},
                      ada = {.major = 8, .minor = 9};
    ck_assert(!kjit_arch_cubin_runs_on(ampere, orin) && !kjit_arch_cubin_runs_on(orin, ada));
    ck_assert(kjit_arch_cubin_runs_on(orin, orin) && kjit_arch_cubin_runs_on(ampere, ada));
    ck_assert(kjit_arch_ptx_runs_on(ampere, orin) && kjit_arch_ptx_runs_on(orin, ada));
    ck_assert(!kjit_arch_ptx_runs_on((struct arch){.major = 10, .suffix = 'f'},
                                     (struct arch){.major = 10, .minor = 1}));
    ship("both", STRINGS("sm_86", "sm_87"));
    setenv("KJIT_CACHE_PATH", "both", 1);
    ck_assert_str_eq(served("sm_89", (kjit_module_desc){NO_TOOLKIT}), "sm_86");
}

TEST(best_compatible_cubin_else_ptx) {
    ship("one", STRINGS("sm_80", "compute_89", "sm_90a", "sm_100f"));
    ship("two", STRINGS("sm_86", "compute_75"));
    setenv("KJIT_CACHE_PATH", ":missing:one::two:", 1);
    static const char *const cases[][2] = {
        {"sm_75", "compute_75"}, {"sm_80", "sm_80"},  {"sm_86", "sm_86"},    {"sm_87", "sm_86"},
        {"sm_89", "sm_86"},      {"sm_90", "sm_90a"}, {"sm_103", "sm_100f"}, {"sm_120", "compute_89"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(served(cases[i][0], (kjit_module_desc){NO_TOOLKIT}), cases[i][1]);
    ck_assert_str_eq(served("sm_89", (kjit_module_desc){0}), "sm_86");
    ck_assert_int_ne(access("cache", F_OK), 0);

    const char *error = served("sm_70", (kjit_module_desc){NO_TOOLKIT});
    CONTAINS(error, "module module has to be compiled for sm_70, since it is cached for ");
    CONTAINS(error, "no-toolkit");
    CONTAINS(served("sm_87", (kjit_module_desc){.arch = "sm_87", NO_TOOLKIT}), "not sm_87");
    CONTAINS(served("sm_80", (kjit_module_desc){.cache_path = "", NO_TOOLKIT}), "it is not in the cache");
}

TEST(image_with_no_ptx_serves_only_as_a_cubin) {
    ship("one", STRINGS("sm_80"));
    kjit_image *image = open_entry(entries_in("one").items[0].path);
    image->ptx.size = 0;
    store_image("one", image, UINT64_MAX);
    kjit_image_free(image);
    ck_assert_str_eq(served("sm_86", (kjit_module_desc){.cache_path = "one", NO_TOOLKIT}), "sm_80");
    CONTAINS(served("sm_90", (kjit_module_desc){.cache_path = "one", NO_TOOLKIT}), "has to be compiled");
}

TEST(own_cache_serves_another_architecture_only_where_nothing_can_compile) {
    ship("cache", STRINGS("sm_80"));
    ck_assert_str_eq(served("sm_86", (kjit_module_desc){NO_TOOLKIT}), "sm_80");
    ck_assert_str_eq(served("sm_86", (kjit_module_desc){.no_compile = KJIT_ON}), "sm_80");
    ck_assert_str_eq(served("sm_86", (kjit_module_desc){0}), "sm_86");
    ship("shipped", STRINGS("sm_80"));
    ck_assert_str_eq(served("sm_86", (kjit_module_desc){.cache_path = "shipped"}), "sm_86");
}

#define WITH_HEADERS(...) DESC(.path = "k.cu", __VA_ARGS__)

TEST(compiler_and_toolkit_are_taken_on_trust_but_not_the_users_source) {
    test_write("k.cu", "#include <vector_types.h>\n#include \"v.h\"\n" KERNEL);
    test_write("v.h", VALUE_IS(1));
    kjit_image *image;
    test_capture_log();
    OK(kjit_image_build(WITH_HEADERS(.no_cache = KJIT_ON), &image));
    image->toolchain.compiler.low++;
    image->toolchain.additions.low++;
    for (size_t i = 0; i < image->inputs.count; i++)
        if (image->inputs.items[i].base == INPUT_TOOLKIT) image->inputs.items[i].present ^= true;
    store_image("shipped", image, UINT64_MAX);
    kjit_image_free(image);

    HITS(WITH_HEADERS(.cache_path = "shipped"), 1);
    HITS(WITH_HEADERS(.cache_dir = "shipped", NO_TOOLKIT), 1);
    ck_assert_str_eq(miss_reason(WITH_HEADERS(.cache_dir = "shipped")), "compiler changed");
    test_write("v.h", VALUE_IS(2));
    FAILS(kjit_image_build(WITH_HEADERS(.cache_dir = "shipped", NO_TOOLKIT), &image), KJIT_ERROR_UNAVAILABLE,
          "v.h changed");
    BUILDS(WITH_HEADERS(.cache_path = "shipped"), 2, "v.h changed");
}

TEST(the_toolkit_s_folder_as_an_option_is_not_missed_where_there_is_none) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(NULL, &toolkit));
    ck_assert_int_eq(symlink(toolkit->include_dirs.items[0], "include"), 0);
    test_write("k.cu", "#include <cublas_v2.h>\n#include <vector_types.h>\n#include <v.h>\n" KERNEL);
    test_write("mine/v.h", VALUE_IS(1));
    const char *const *options = STRINGS("-Iinclude", "-Imine");
    kjit_image *image;
    test_capture_log();
    BUILDS(WITH_HEADERS(.options = options), 1, "");
    ck_assert_int_eq(unlink("include"), 0);
    HITS(WITH_HEADERS(.options = options, NO_TOOLKIT), 1);
    ck_assert_int_eq(rename("mine", "gone"), 0);
    FAILS(kjit_image_build(WITH_HEADERS(.options = options, NO_TOOLKIT), &image), KJIT_ERROR_UNAVAILABLE,
          "v.h");
}

TEST(read_only_cache_is_never_written) {
    const char *state = "find shipped -printf '%p %T@ %C@\\n'";
    ship("shipped", STRINGS("compute_80", "compute_90"));
    entry_vector entries = entries_in("shipped");
    set_age(entries.items[0].path, 100000);
    test_write(entries.items[1].path, "damage");
    const char *before = test_shell("%s", state).out;
    HITS(DESC(.code = CODE, .cache_path = "shipped"), 1);
    BUILDS((&(kjit_module_desc){
               .code = CODE, .arch = "compute_90", .cache_path = "shipped", .log = KJIT_LOG_INFO}),
           1, "damaged");
    ck_assert_str_eq(test_shell("%s", state).out, before);
}

TEST(miss_with_compiling_turned_off_explains_itself) {
    kjit_module_desc desc = {
        .name = "blur", .code = KERNEL, .options = STRINGS("-DVALUE=8"), .arch = "compute_80"};
    kjit_image *image;
    setenv("KJIT_NO_COMPILE", "1", 1);
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_NOT_FOUND, "it is not in the cache");
    ck_assert_int_ne(access("cache", F_OK), 0);
    BUILDS(DESC(.name = "blur", .code = KERNEL, .options = desc.options, .cache_dir = "shipped",
                .no_compile = KJIT_OFF),
           8, "");

    desc.cache_path = "shipped";
    desc.options = STRINGS("-DVALUE=4");
    const char *home = getenv("HOME");
    FAILS(
        kjit_image_build(&desc, &image), KJIT_ERROR_NOT_FOUND,
        test_format(
            "module blur has to be compiled for compute_80, since option -DVALUE=4 was -DVALUE=8 (looked in "
            "%s/shipped, %s/cache), but compiling is turned off (KJIT_NO_COMPILE or .no_compile)",
            home, home));
}

static kjit_origin rebuild(const kjit_image *from, int value) {
    struct load_request request;
    kjit_image *image;
    OK(kjit_load_request_from_image(fixture_arena(), &(kjit_module_desc){.arch = "compute_90"}, from,
                                    (struct arch){0}, &request));
    OK(kjit_obtain(&request, &image));
    ck_assert_int_eq(value_in(image), value);
    CONTAINS(kjit_image_describe(image)->ptx, ".target sm_90");
    kjit_origin origin = kjit_image_describe(image)->origin;
    kjit_image_free(image);
    return origin;
}

TEST(entry_is_built_again_for_another_gpu_without_its_sources) {
    kjit_module_desc desc =
        *DESC(.path = "src/k.cu", .options = STRINGS("-Isrc/inc"), .with_source = KJIT_ON);
    kjit_image *images[2];
    test_capture_log();
    test_write("src/k.cu", "#include \"a.h\"\n" KERNEL);
    test_write("src/a.h", "#include <v.h>\n");
    for (int i = 0; i < 2; i++) {
        test_write("src/inc/v.h", test_format("#define VALUE %d\n", i));
        OK(kjit_image_build(&desc, &images[i]));
        OK(kjit_image_save(images[i], "saved.kjit"));
        kjit_image_free(images[i]);
        OK(kjit_image_open("saved.kjit", &images[i]));
    }
    SHELL("mv src away");
    for (int i = 0; i < 2; i++) ck_assert_int_eq(rebuild(images[i], i), KJIT_ORIGIN_BUILT);
    for (int i = 0; i < 2; i++) ck_assert_int_eq(rebuild(images[i], i), KJIT_ORIGIN_CACHED);
    for (int i = 0; i < 2; i++) kjit_image_free(images[i]);
    SHELL("mv away src");
    desc.arch = "compute_90";
    HITS(&desc, 1);
}

static int run(kjit_module *module) {
    int *on_device, value = 0;
    OK(kjit_alloc(test_device(), &on_device, 1));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}), on_device));
    OK(kjit_copy(test_device(), &value, on_device, 1));
    return value - 7000000;
}

DEVICE_TEST(application_runs_from_a_shipped_cache_or_a_buffer_with_no_toolkit) {
    test_write("modules/k.cu", CODE);
    // Every GPU from sm_75 on can run the second, if only as PTX.
    SHELL("kjit build modules --arch sm_90 --cache-dir cubin && kjit build modules --arch sm_75 --cache-dir "
          "ptx");
    kjit_module *module;
    static const char *const paths[] = {"ptx", "ptx:cubin"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        OK(module_load_or_build(
            test_device(), &(kjit_module_desc){.name = "k", .code = CODE, .cache_path = paths[i], NO_TOOLKIT},
            &module));
        ck_assert_int_eq(run(module), 1);
    }

    void *bytes;
    size_t size;
    kjit_image *image;
    OK(kjit_image_save_bytes(kjit_module_image(module), &bytes, &size));
    OK(kjit_image_open_bytes(bytes, size, &image));
    free(bytes);
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    ck_assert_int_eq(run(module), 1);
}

// Release 0.2.0 made this entry, and overwrote the folder in its __FILE__.
TEST(an_entry_whose_data_was_patched_is_built_again_if_it_can_be) {
    test_write("old.cu", "__global__ void k(const char **name) { *name = __FILE__; }\n");
    SHELL("cp -r '%s/tests/cache/patched' shipped && cp -r shipped own", SOURCE_DIR);
    const struct {
        kjit_module_desc desc;
        kjit_origin origin;
    } loads[] = {
        {{.cache_path = "shipped", NO_TOOLKIT}, KJIT_ORIGIN_CACHED},
        {{.cache_path = "shipped", .no_compile = KJIT_ON}, KJIT_ORIGIN_CACHED},
        {{.cache_path = "shipped"}, KJIT_ORIGIN_BUILT},
        {{.cache_path = "shipped"}, KJIT_ORIGIN_CACHED},
        {{.cache_dir = "own"}, KJIT_ORIGIN_BUILT},
    };
    test_capture_log();
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        kjit_image *image;
        kjit_module_desc desc = loads[i].desc;
        size_t logged = strlen(test_log());
        desc.path = "old.cu";
        desc.arch = "compute_80";
        OK(kjit_image_build(&desc, &image));
        ck_assert_int_eq(image->info.origin, loads[i].origin);
        CONTAINS(image->ptx.data, i < 2 ? "././old.cu\"" : "\"/old.cu\"");
        ck_assert_int_eq(strstr(test_log() + logged, "may have changed a string") != NULL, i < 2);
        kjit_image_free(image);
    }
}
