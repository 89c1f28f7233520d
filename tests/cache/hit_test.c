// What must not cost a compile, and what a hit may not do.
#include "cache/fixture.h"

#include "toolkit/toolkit.h"
#include <sys/wait.h>
#include <unistd.h>

static const kjit_module_desc *write_tree(void) {
    static const char *const options[] = {"-Itree/inc", NULL};
    static const kjit_module_desc desc = {
        .path = "tree/k.cu", .options = options, .arch = "sm_80", .log = KJIT_LOG_INFO};
    test_write("tree/k.cu", "#include \"a.h\"\n" KERNEL);
    test_write("tree/a.h", "#include <v.h>\n");
    test_write("tree/inc/v.h", VALUE_IS(1));
    return &desc;
}

TEST(after_touch_and_after_a_revert) {
    const kjit_module_desc *desc = write_tree();
    BUILDS(desc, 1, "");
    SHELL("touch tree/k.cu tree/a.h tree/inc/v.h tree/unrelated.h");
    HITS(desc, 1);
    test_write("tree/inc/v.h", VALUE_IS(2));
    BUILDS(desc, 2, "v.h changed");
    test_write("tree/inc/v.h", VALUE_IS(1));
    HITS(desc, 1);
    test_write("tree/inc/v.h", VALUE_IS(2));
    HITS(desc, 2);
}

TEST(however_an_option_is_spelled) {
    BUILDS(DESC(.code = KERNEL, .options = STRINGS("-DVALUE=1")), 1, "");
    HITS(DESC(.code = KERNEL, .options = STRINGS("-D", "VALUE=1")), 1);
    HITS(DESC(.code = KERNEL, .options = STRINGS("-D VALUE=1")), 1);
    HITS(DESC(.code = KERNEL, .options = STRINGS("--define-macro=VALUE=1")), 1);
    HITS((&(kjit_module_desc){
             .code = KERNEL, .options = STRINGS("-arch=compute_80", "-DVALUE=1"), .log = KJIT_LOG_INFO}),
         1);
}

TEST(after_the_cache_or_the_sources_have_moved) {
    const kjit_module_desc *desc = write_tree();
    kjit_module_desc moved = *desc;
    BUILDS(desc, 1, "");
    SHELL("mv cache 'moved cache'");
    moved.cache_dir = "moved cache";
    HITS(&moved, 1);
    SHELL("mkdir deep && mv tree deep/other");
    moved.path = "deep/other/k.cu";
    moved.options = STRINGS("-I", "deep/other/inc");
    HITS(&moved, 1);
    SHELL("cp -r 'moved cache' cache");
    moved.cache_dir = NULL;
    HITS(&moved, 1);
}

TEST(string_and_file_hit_each_other) {
    const char *code = "#include \"vector_types.h\"\n" VALUE_IS(1) KERNEL;
    test_write("first.cu", code);
    test_write("second.cu", code);
    BUILDS(DESC(.path = "first.cu"), 1, "");
    HITS(DESC(.name = "first", .code = code), 1);
    BUILDS(DESC(.name = "second", .code = code), 1, "");
    HITS(DESC(.path = "second.cu"), 1);
}

TEST(string_and_the_command_hit_each_other) {
    const char *code = VALUE_IS(1) KERNEL;
    test_write("first.cu", code);
    test_write("second.cu", code);
    BUILDS(DESC(.name = "second", .code = code), 1, "");
    const char *out = test_shell("kjit build first.cu second.cu --arch compute_80").out;
    ck_assert_int_eq(count_of(out, "built"), 1);
    ck_assert_int_eq(count_of(out, "cached"), 1);
    HITS(DESC(.name = "first", .code = code), 1);
}

TEST(gives_all_that_the_compile_gave) {
    const kjit_module_desc desc = {
        .code = "__device__ int table[5];\n"
                "template <class T> __global__ void fill(T *x, T v) { int unused; *x = v + table[0]; }\n",
        .instantiate = STRINGS("fill<float>"),
        .arch = "sm_80",
    };
    kjit_image *images[2];
    void *bytes[2];
    size_t sizes[2];
    for (int i = 0; i < 2; i++) {
        OK(kjit_image_build(&desc, &images[i]));
        OK(kjit_image_save_bytes(images[i], &bytes[i], &sizes[i]));
    }
    const kjit_image_info *built = kjit_image_describe(images[0]), *hit = kjit_image_describe(images[1]);
    ck_assert_int_eq(hit->origin, KJIT_ORIGIN_CACHED);
    CONTAINS(hit->log, "unused");
    ck_assert_str_eq(hit->ptx, built->ptx);
    ck_assert_uint_eq(hit->cubin_size, built->cubin_size);
    SAME_BYTES(hit->cubin, built->cubin, built->cubin_size);
    ck_assert_str_eq(kjit_image_kernel(images[1], 0)->signature, kjit_image_kernel(images[0], 0)->signature);
    ck_assert_uint_eq(kjit_image_global(images[1], 0)->size, 20);
    ck_assert_uint_eq(sizes[0], sizes[1]);
    ck_assert_int_eq(memcmp(bytes[0], bytes[1], sizes[0]), 0);
    for (int i = 0; i < 2; i++) kjit_image_free(images[i]), free(bytes[i]);
}

static bool nvrtc_is_loaded(void) {
    return test_shell("grep -q libnvrtc /proc/%d/maps", (int)getpid()).exit_code == 0;
}

TEST(never_opens_the_compiler) {
    const kjit_module_desc *desc = write_tree();
    pid_t builder = fork();
    if (builder == 0) {
        BUILDS(desc, 1, "");
        _exit(nvrtc_is_loaded());
    }
    int status;
    ck_assert_int_eq(waitpid(builder, &status, 0), builder);
    ck_assert_int_eq(status, 0);
    HITS(desc, 1);
    ck_assert(!nvrtc_is_loaded());
}

TEST(writes_nothing_but_a_rare_mark_of_use) {
    const char *state = "find cache -printf '%p %T@ %C@\\n'";
    const kjit_module_desc *desc = write_tree();
    BUILDS(desc, 1, "");
    const char *before = test_shell("%s", state).out;
    HITS(desc, 1);
    ck_assert_str_eq(test_shell("%s", state).out, before);

    set_age(only_entry(), 3600);
    ck_assert_str_eq(miss_reason(desc), "hit");
    ck_assert_int_lt(entries_in("cache").items[0].used.tv_sec, time(NULL) - 3000);
    HITS(desc, 1);
    ck_assert_int_gt(entries_in("cache").items[0].used.tv_sec, time(NULL) - 600);
}

TEST(reasons_name_what_differs) {
    const char *code = "template <class T> __global__ void t(T) {}\n" KERNEL;
    const char *const *options = STRINGS("-DVALUE=1");
    BUILDS(DESC(.code = code, .options = options), 1, "");
    // A newer relative that differs more is not the one to compare with.
    BUILDS(DESC(.code = KERNEL, .options = STRINGS("-DVALUE=2")), 2,
           "module.cu changed; option -DVALUE=2 was -DVALUE=1");
    const struct {
        const kjit_module_desc *desc;
        const char *reason;
    } cases[] = {
        {DESC(.code = code), "option -DVALUE=1 was removed"},
        {DESC(.code = code, .options = STRINGS("-DVALUE=1", "-UX")), "option -UX was added"},
        {DESC(.code = code, .options = STRINGS("-DVALUE=1", "-Iinc")), "option -I was added"},
        {DESC(.code = code, .options = options, .instantiate = STRINGS("t<int>")),
         "instantiation t<int> was added"},
        {DESC(.code = code, .options = options, .headers = (kjit_header[]){{"h.h", ""}, {0}}),
         "header h.h was added"},
        {DESC(.code = code, .options = options, .no_cache = KJIT_ON), "the cache is turned off"},
        {DESC(.name = "other", .code = code, .options = options), "it is not in the cache"},
        {&(kjit_module_desc){.code = code, .options = options, .arch = "sm_90"},
         "it is cached for compute_80, not sm_90"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(miss_reason(cases[i].desc), cases[i].reason);
}

TEST(log_is_quiet_unless_asked) {
    kjit_image *image;
    const kjit_module_desc desc = {.code = VALUE_IS(1) KERNEL, .arch = "compute_80"};
    test_capture_log();
    OK(kjit_image_build(&desc, &image));
    kjit_image_free(image);
    ck_assert_str_eq(test_log(), "");
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(NULL, &toolkit));
    setenv("KJIT_LOG", "info", 1);
    HITS(&desc, 1);
    ck_assert_str_eq(
        test_log(),
        test_format(
            "found module for compute_80 in %s/%s, built with %s: it reads the source as nvcc would\n",
            getenv("HOME"), only_entry(), toolkit->version));
}
