// An entry that nvcc made is as current as one from NVRTC, and a hit starts no process.
#include "compile/nvcc/toolkits.h"

#include <sys/stat.h>
#include <unistd.h>

static kjit_module_desc desc = {.path = "a.cu", .arch = "compute_80", .log = KJIT_LOG_INFO};

// `why` is the reason that the log has to give for a miss, or NULL for a hit.
static void expect_value(int value, const char *why) {
    kjit_image *image;
    size_t logged = strlen(test_log());
    OK(kjit_image_build(&desc, &image));
    const kjit_image_info *info = kjit_image_describe(image);
    CONTAINS(info->compiler, "nvcc");
    CONTAINS(info->ptx, test_format(", %d;", value));
    CONTAINS(test_log() + logged, why ? why : "found a");
    ck_assert_int_eq(info->origin, why ? KJIT_ORIGIN_BUILT : KJIT_ORIGIN_CACHED);
    kjit_image_free(image);
}

static void write_source(const char *top) {
    test_capture_log();
    test_write("a.cu", test_format("%s\n__global__ void k(int *x) { *x = VALUE; }\nint main() {}\n", top));
}

// A host compiler that searches two more folders of system headers, the first of which does not exist yet.
static void write_host_compiler(const char *path, const char *more) {
    const char *home = getenv("HOME");
    test_write(path,
               test_format("#!/bin/sh\nexec %s -isystem '%s/first' -isystem '%s/system' %s \"$@\"\n",
                           test_shell("PATH=/usr/local/bin:/usr/bin:/bin; printf %%s $(command -v gcc)").out,
                           home, home, more));
    ck_assert_int_eq(chmod(path, 0755), 0);
}

TEST(system_headers_and_failed_searches_count) {
    write_host_compiler("bin/gcc", "");
    setenv("NVCC_CCBIN", test_format("%s/bin", getenv("HOME")), 1);
    desc.options = STRINGS("-Iinc");
    test_write("system/outer.h",
               "#include <inner.h>\n#if __has_include(<extra.h>)\n#undef VALUE\n#define VALUE 104\n#endif\n");
    test_write("system/inner.h", "#define VALUE 101\n");
    write_source("#include <outer.h>");
    expect_value(101, "not in the cache");
    expect_value(101, NULL);
    test_write("system/inner.h", "#define VALUE 102\n");
    expect_value(102, "the host's inner.h changed");
    test_write("first/inner.h", "#define VALUE 103\n");
    expect_value(103, "inner.h is new");
    test_write("system/extra.h", "");
    expect_value(104, "extra.h is new");
    // The user's folders come first for the headers that nvcc includes by itself, too.
    test_write("inc/features.h", "#include_next <features.h>\n#define OUTER_H\n");
    expect_value(104, "features.h is new");
    expect_value(104, NULL);
}

TEST(a_name_that_only_the_compiler_can_work_out_is_followed) {
    desc.options = STRINGS("-Iinc");
    test_write("inc/for_800.h", "#include \"value.h\"\n");
    test_write("inc/value.h", "#define VALUE 101\n");
    write_source("#define TEXT(x) #x\n#define NAME(n) TEXT(for_##n.h)\n#define EXPAND(n) NAME(n)\n#include "
                 "EXPAND(__CUDA_ARCH__)");
    expect_value(101, "not in the cache");
    expect_value(101, NULL);
    test_write("inc/value.h", "#define VALUE 102\n");
    expect_value(102, "value.h changed");
    test_write("for_800.h", "#define VALUE 103\n");
    expect_value(103, "for_800.h is new");
    expect_value(103, NULL);
}

TEST(nvcc_its_parts_and_the_host_compiler_count) {
    desc.cuda_home = test_toolkit_with_watched_nvcc("kit");
    unsetenv("NVCC_CCBIN");
    write_source("#ifndef VALUE\n#define VALUE 101\n#endif");
    expect_value(101, "not in the cache");
    expect_value(101, NULL);
    ck_assert_int_eq(test_nvcc_runs(), 1);
    test_write("kit/nvvm/bin/cicc", "another build");
    expect_value(101, "nvcc or its host compiler changed");
    write_host_compiler("bin/gcc", "-DVALUE=102");
    setenv("PATH", test_format("%s/bin:%s", getenv("HOME"), getenv("PATH")), 1);
    expect_value(102, "nvcc or its host compiler changed");
    write_host_compiler("bin/gcc", "-DVALUE=103");
    expect_value(103, "nvcc or its host compiler changed");
    // These would steer nvcc and gcc, so neither gets them.
    setenv("NVCC_APPEND_FLAGS", "-DVALUE=104", 1);
    setenv("CPATH", "/nowhere", 1);
    desc.no_cache = KJIT_ON;
    expect_value(103, "turned off");
}

TEST(a_prewarmed_cache_serves_a_machine_with_no_nvcc) {
    write_source("#include \"value.h\"");
    test_write("value.h", "#define VALUE 101\n");
    expect_value(101, "not in the cache");
    desc.cuda_home = test_toolkit_without_nvcc();
    expect_value(101, NULL);
    kjit_image *image;
    test_write("value.h", "#define VALUE 102\n");
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_COMPILE, "Install nvcc");
}

TEST(options_that_only_nvcc_heeds_count_only_for_its_entries) {
    kjit_image *image;
    write_source("#ifdef __CUDACC_RELAXED_CONSTEXPR__\n#define VALUE 102\n#else\n#define VALUE 101\n#endif");
    expect_value(101, "not in the cache");
    desc.options = STRINGS("--expt-relaxed-constexpr");
    expect_value(102, "--expt-relaxed-constexpr or host option");
    desc.options = NULL;
    expect_value(101, NULL);
    for (int i = 0; i < 2; i++) {
        OK(kjit_image_build(DESC(.code = "__global__ void k() {}", .arch = "compute_80",
                                 .options = i ? STRINGS("--expt-relaxed-constexpr") : NULL),
                            &image));
        ck_assert_int_eq(kjit_image_describe(image)->origin, i ? KJIT_ORIGIN_CACHED : KJIT_ORIGIN_BUILT);
        kjit_image_free(image);
    }
}

TEST(the_hosts_options_count_for_nvccs_entries) {
    write_source("#ifdef _OPENMP\n#define VALUE 102\n#else\n#define VALUE 101\n#endif");
    expect_value(101, "not in the cache");
    desc.options = STRINGS("-Xcompiler", "-fopenmp");
    expect_value(102, "host option");
    desc.options = STRINGS("-O3", "-Xcompiler", "-march=native,-ffast-math");
    expect_value(101, "host option");

    ck_assert_int_eq(
        test_shell("%s/bin/kjit build --from \"$KJIT_CACHE_DIR\" --arch compute_90 --cache-dir again",
                   BINARY_DIR)
            .exit_code,
        0);
    desc =
        (kjit_module_desc){.path = "a.cu", .arch = "compute_90", .cache_dir = "again", .log = KJIT_LOG_INFO};
    expect_value(101, NULL);
    desc.options = STRINGS("-fopenmp");
    expect_value(102, NULL);
}

TEST(a_system_header_sees_the_hosts_options) {
    write_host_compiler("bin/gcc", "");
    setenv("NVCC_CCBIN", test_format("%s/bin", getenv("HOME")), 1);
    test_write("system/lib.h", "#ifdef __OPTIMIZE__\n#define VALUE 102\n#else\n#define VALUE 101\n#endif\n");
    write_source("#include <lib.h>");
    expect_value(101, "not in the cache");
    desc.options = STRINGS("-O3");
    expect_value(102, "host option");
}

TEST(an_entry_from_nvrtc_does_not_hide_a_host_option) {
    kjit_image *image;
    test_capture_log();
    test_write("a.cu", "__global__ void k(int *x) {\n#ifdef __FAST_MATH__\n*x = 102;\n#endif\n}\n");
    OK(kjit_image_build(&desc, &image));
    CONTAINS(kjit_image_describe(image)->compiler, "NVRTC");
    kjit_image_free(image);
    desc.options = STRINGS("-O3", "-Xcompiler=-march=native,-fPIC,-fopenmp");
    OK(kjit_image_build(&desc, &image));
    ck_assert_int_eq(kjit_image_describe(image)->origin, KJIT_ORIGIN_CACHED);
    kjit_image_free(image);
    desc.options = STRINGS("-Xcompiler=-ffast-math");
    expect_value(102, "host option");
}

TEST(a_linked_part_is_reused_until_a_system_header_changes) {
    write_host_compiler("bin/gcc", "");
    setenv("NVCC_CCBIN", test_format("%s/bin", getenv("HOME")), 1);
    desc.link = (const kjit_link_input[]){{.path = "part.cu"}, {0}};
    desc.log = KJIT_LOG_DEBUG;
    test_write("system/outer.h", "#include <inner.h>\n");
    test_write("system/inner.h", "#define VALUE 101\n");
    test_write("part.cu", "// 1\n");
    write_source("#include <outer.h>");
    expect_value(101, "a.cu: ran nvcc");
    test_write("part.cu", "// 2\n");
    expect_value(101, "a.cu: reused a run of nvcc");
    test_write("system/inner.h", "#define VALUE 102\n");
    expect_value(102, "part.cu: reused a run of nvcc");
    test_write("first/inner.h", "#define VALUE 103\n");
    expect_value(103, "a.cu: ran nvcc");
    ck_assert_int_eq(unlink("first/inner.h"), 0);
    test_write("part.cu", "// 3\n");
    expect_value(102, "a.cu: ran nvcc");
    expect_value(102, NULL);
}

// Another host compiler stands in for another CPU.
EMULATOR_TEST(what_is_built_later_has_no_other_cpus_macros) {
    kjit_image *image;
    kjit_module *module;
    int *x, got;
    write_host_compiler("there/gcc", "-DLANES=16");
    write_host_compiler("here/gcc", "-DLANES=8");
    test_write("a.cu", "__global__ void k(int *x, int by) { *x = LANES * by; }\n"
                       "template <class T> __global__ void late(T *x) { *x = LANES; }\n");
    setenv("NVCC_CCBIN", test_format("%s/there", getenv("HOME")), 1);
    desc.compiler = "nvcc", desc.with_source = KJIT_ON, desc.options = STRINGS("-Xcompiler=-march=native");
    OK(kjit_image_build(&desc, &image));
    OK(kjit_image_save(image, "a.kjit"));
    kjit_image_free(image);
    OK(kjit_image_open("a.kjit", &image));
    OK(kjit_module_load(test_device(), image, &module));
    OK(kjit_alloc(test_device(), &x, 1));
    OK(kjit_launch(module, "late<int>", KJIT_CONFIG(.threads = {1}), x));
    setenv("NVCC_CCBIN", test_format("%s/here", getenv("HOME")), 1);
    FAILS(kjit_launch(module, "late<unsigned>", KJIT_CONFIG(.threads = {1}), (unsigned *)x),
          KJIT_ERROR_UNSUPPORTED, "-march=native on another CPU");
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}), x, KJIT_CONSTANT(2)));
    OK(kjit_copy(test_device(), &got, x, 1));
    ck_assert_int_eq(got, 32);
    kjit_image_free(image);
}
