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
    SUCCEEDS("cd 'my project' && " EMBED " && cp scale.c first && " EMBED " && cmp first scale.c");
    SUCCEEDS("cd 'my project' && " CXX " -c scale.c && " CC " main.c scale.o -o ../main" LINK
             " && rm -r ../my*");
    CONTAINS(SUCCEEDS("KJIT_CUDA_HOME=/none KJIT_LOG=info ./main 2>&1"),
             "for compute_75 in the program\n7\n");
    CONTAINS(SUCCEEDS("KJIT_LOG=info ./main 2>&1"), "building my scale");
    ck_assert_str_eq(SUCCEEDS("KJIT_NO_COMPILE=1 ./main"), "7\n");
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
