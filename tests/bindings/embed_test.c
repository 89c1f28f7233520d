// kjit embed, as a Makefile uses it.
#include "bindings/project.h"

#define EMBED                                                                                             \
    "kjit embed 'my scale.cu' -I 'my include' -DEXTRA=1 --instantiate 'scale<int>' --shared params.h -o " \
    "scale.c "                                                                                            \
    "--header 'my scale.kjit.h'"

DEVICE_TEST(program_needs_no_toolkit_cache_or_source) {
    write_project();
    const char *arch = kjit_device_describe(test_device())->arch;
    SUCCEEDS("cd 'my project' && " EMBED " --arch sm_75 --arch %s && " CC " main.c scale.c -o ../main" LINK,
             arch);
    struct test_run run = test_shell("rm -r 'my project' && KJIT_LOG=info LD_DEBUG=files ./main");
    ck_assert_str_eq(run.out, "7\n");
    CONTAINS(run.err, test_format("found my scale for %s in the program", arch));
    CONTAINS(run.err, "libkjit.so");
    LACKS(run.err, "libnvrtc");
    SUCCEEDS("test ! -e cache");
}

EMULATOR_TEST(with_no_architecture_it_compiles_or_falls_back_on_ptx) {
    write_project();
    SUCCEEDS("cd 'my project' && " EMBED " --with-source && cp scale.c first && " EMBED
             " --with-source && cmp first scale.c");
    SUCCEEDS("cd 'my project' && " CXX " -c scale.c && " CC " main.c scale.o -o ../main" LINK
             " && rm -r ../my*");
    CONTAINS(SUCCEEDS("KJIT_CUDA_HOME=/none KJIT_LOG=info ./main 2>&1"),
             "for compute_75 in the program\n7\n");
    CONTAINS(SUCCEEDS("KJIT_LOG=info ./main 2>&1"), "building my scale");
    ck_assert_str_eq(SUCCEEDS("KJIT_NO_COMPILE=1 ./main"), "7\n");
}

EMULATOR_TEST(without_the_source_the_driver_gets_the_ptx) {
    write_project();
    SUCCEEDS("cd 'my project' && " EMBED " && " CC " main.c scale.c -o ../main" LINK);
    CONTAINS(SUCCEEDS("KJIT_LOG=info ./main 2>&1"), "for compute_75 in the program\n7\n");
}

DEVICE_TEST(linked_parts_are_bound_and_embedded) {
    test_write(
        "add.h",
        "struct sum { int by; };\n__global__ void add(int *out, sum s);\n__device__ int twice(int);\n");
    test_write("part.cu", "#include \"add.h\"\n__device__ int twice(int x) { return 2 * x; }\n"
                          "__global__ void add(int *out, sum s) { *out += s.by; }\n"
                          "__global__ void negate(int *out) { *out = -*out; }\n"
                          "struct own { int x; };\n__global__ void undeclared(own) {}\n");
    test_write("m.cu", "#include \"add.h\"\n__global__ void set(int *out, int x) { *out = twice(x); }\n");
    test_write("main.c", "#include \"m.h\"\n"
                         "int main(int argc, char **argv) {\n"
                         "    kjit_module_desc files = {.path = argv[1], .link = (kjit_link_input[]){{.path "
                         "= \"part.cu\"}, {0}}};\n"
                         "    kjit_config one = {.threads = {1}};\n"
                         "    kjit_device *gpu;\n    kjit_module *m;\n    int *out, got = 0;\n"
                         "    KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
                         "    KJIT_CHECK(m_load(gpu, argc > 1 ? &files : NULL, &m));\n"
                         "    KJIT_CHECK(kjit_alloc(gpu, &out, 1));\n"
                         "    KJIT_CHECK(m_set(m, &one, out, 20));\n"
                         "    KJIT_CHECK(m_add(m, &one, out, (sum){2}));\n"
                         "    KJIT_CHECK(m_negate(m, &one, out));\n"
                         "    KJIT_CHECK(kjit_copy(gpu, &got, out, 1));\n"
                         "    printf(\"%d\\n\", got);\n    kjit_device_close(gpu);\n}\n");
    CONTAINS(
        SUCCEEDS(
            "kjit embed m.cu --link part.cu --with-source --arch %s -o m.c --header m.h --depfile m.d 2>&1",
            kjit_device_describe(test_device())->arch),
        "undeclared gets no function");
    CONTAINS(test_read("m.d"), "part.cu");
    ck_assert_str_eq(SUCCEEDS(CC " main.c m.c -o main" LINK " && ./main m.cu"), "-42\n");
    // The emulator alone can be another architecture, for which the embedded sources are compiled.
    ck_assert_str_eq(
        SUCCEEDS("rm -r *.cu add.h cache && KJIT_NO_COMPILE=1 ./main && KJIT_EMULATOR_ARCH=sm_75 ./main"),
        "-42\n-42\n");
}

TEST(make_follows_the_depfile) {
    write_project();
    test_write("my project/Makefile", "scale.c:\n\t" EMBED " --depfile scale.d\n-include scale.d\n");
    CONTAINS(SUCCEEDS("make -C 'my project'"), "kjit embed");
    LACKS(SUCCEEDS("make -C 'my project'"), "kjit embed");
    test_write(FACTOR_HEADER, "#include \"odd $#:name.h\"\n");
    test_write("my project/my include/odd $#:name.h", "#define FACTOR 5\n");
    CONTAINS(SUCCEEDS("make -C 'my project'"), "kjit embed");
    LACKS(SUCCEEDS("make -C 'my project'"), "kjit embed");
    test_write(FACTOR_HEADER, "#define FACTOR 2\n");
    CONTAINS(SUCCEEDS("rm my*/my*/odd* && make -C 'my project'"), "kjit embed");
}

TEST(depfile_refuses_a_name_that_make_would_run) {
    test_write("a;touch b.h", "");
    test_write("k.cu", "#include \"a;touch b.h\"\n__global__ void k() {}");
    struct test_run run = test_shell("kjit embed k.cu -o k.c --header k.h --depfile k.d");
    ck_assert_int_eq(run.exit_code, 1);
    CONTAINS(run.err, "a depfile cannot name");
    SUCCEEDS("test ! -e k.d && test ! -e k.c");
}

TEST(failure_names_the_architecture) {
    test_write("k.cu", "#if __CUDA_ARCH__ < 900\n#error too old\n#endif\n__global__ void k() {}");
    struct test_run run = test_shell("kjit embed k.cu -o k.c --header k.h --arch sm_90 --arch sm_80");
    ck_assert_int_eq(run.exit_code, 1);
    CONTAINS(run.err, "for sm_80");
    CONTAINS(SUCCEEDS("test ! -e k.h && kjit embed k.cu -o k.c --header k.h && cat k.c"), "{\"compute_90\",");
}
