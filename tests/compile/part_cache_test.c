// An edit to one linked part compiles only that part, and gives what a whole build would.
#include "compile/compiled.h"

#include "support/shell.h"

static kjit_module_desc desc = {.path = "main.cu", .arch = "sm_80", .log = KJIT_LOG_DEBUG};
static const kjit_link_input PARTS[] = {{.path = "part.cu"}, {0}};

// `compiled` names the sources that a compiler has to be run for.
static void expect_runs(const char *compiled) {
    kjit_image *images[2];
    test_capture_log();
    OK(kjit_image_build(&desc, &images[0]));
    const char *log = test_log();
    ck_assert_str_eq(test_format("%s%s", strstr(log, "main.cu: ran") ? "main " : "",
                                 strstr(log, "part.cu: ran") ? "part " : ""),
                     compiled);
    kjit_module_desc whole = desc;
    whole.no_cache = KJIT_ON;
    OK(kjit_image_build(&whole, &images[1]));
    ck_assert_str_eq(images[0]->ptx.data, images[1]->ptx.data);
    ck_assert_str_eq(images[0]->log, images[1]->log);
    ck_assert_str_eq(test_signatures(images[0]), test_signatures(images[1]));
    ck_assert_uint_eq(images[0]->inputs.count, images[1]->inputs.count);
    ck_assert_uint_eq(images[0]->cubin.size, images[1]->cubin.size);
    SAME_BYTES(images[0]->cubin.data, images[1]->cubin.data, images[1]->cubin.size);
    for (int i = 0; i < 2; i++) kjit_image_free(images[i]);
}

static void write_part(int value) {
    test_write("part.cu", test_format("__device__ int part() { return %d; }\n", value));
}

static const char *const MODES[] = {"-lineinfo", "-dlto"};

TEST_EACH(only_what_changed_is_compiled, MODES) {
    desc.link = PARTS;
    desc.options = STRINGS(MODES[_i], "-Iinc");
    test_write("inc/n.h", "#define N 1\n");
    test_write("main.cu",
               "#include \"n.h\"\n__device__ int part();\n"
               "__global__ void k(int *x) { int unused; *x = part() + N; }\n__global__ void k(float) {}\n");
    write_part(1);
    expect_runs("main part ");
    write_part(2);
    expect_runs("part ");
    test_write("inc/n.h", "#define N 2\n");
    expect_runs("main ");
    test_write("n.h", "#define N 3\n");
    expect_runs("main ");
    CONTAINS(SUCCEEDS("kjit cache list"), "compiled part");
    SUCCEEDS(
        "for f in cache/.intermediates-*/*.part; do printf kjit | dd of=$f bs=1 seek=20 conv=notrunc; done");
    write_part(1);
    expect_runs("main part ");
    desc.options = STRINGS(MODES[_i], "-Iinc", "--fmad=false");
    expect_runs("main part ");
}
