// Random edits to the headers, the source and the macros of a module: with precompiled headers or without, a
// compile gives the same code and the same messages.
#include "compile/compiled.h"

#include <unistd.h>

enum { STEPS = 14 };

static const unsigned seeds[] = {1, 2};
static unsigned short state[3];

static int below(size_t limit) {
    return (int)((size_t)nrand48(state) % limit);
}

#define PICK(...) \
    ((const char *const[]){__VA_ARGS__})[below(sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))]

static void edit_headers(void) {
    const char *path = PICK("src/inner.h", "inc/inner.h", "inc/extra.h");
    if (below(2)) unlink(path);
    if (strcmp(path, "inc/inner.h") != 0 && !below(3)) return;
    const char *text =
        strstr(path, "extra")
            ? ""
            : test_format("#pragma once\nnamespace { __device__ int hidden = %d; }\n"
                          "struct Pair { char c; int i; };\n"
                          "static __device__ int inner() { return hidden + __LINE__ + %s; }\n%s",
                          below(1000), PICK("1", "SHARED", "sizeof __FILE__", "fmax(1.5f, 2)"),
                          PICK("", "", "#warning old\n", "#pragma pack(push, 1)\n"));
    test_write(path, text);
}

static void edit_source(const char *path) {
    test_write(
        path,
        test_format(
            "%s#include \"outer.h\"\n%s#include <cuda/std/limits>\n%s"
            "struct Late { char c; int i; };\nstatic __device__ int own = %d;\n"
            "__global__ void k(int *out, Late) { *out = inner() + EXTRA + own + __LINE__ + TILE + %s; }\n",
            PICK("", "// A comment.\n", "\n\n/* Two\nlines. */\n"), PICK("", "\n"),
            PICK("", "#include \"inner.h\"\n", "#include <cstdio>\n"), below(1000),
            PICK("0", "INT_MAX / 2", "sizeof __FILE__", "sizeof(uint)", "std::sqrt(4)",
                 "cuda::std::numeric_limits<char>::max()", "[] { int unused; return 1; }()")));
}

TEST_EACH(precompiled_equals_plain, seeds) {
    // KJIT_TEST_SEED tries other edits by hand.
    const char *other = getenv("KJIT_TEST_SEED");
    unsigned seed = seeds[_i] + (other ? (unsigned)strtoul(other, NULL, 10) * COUNT_OF(seeds) : 0);
    state[1] = (unsigned short)seed;
    const char *mode = seed % 2 ? "-lineinfo" : "-G", *shared = "-DSHARED=1";
    int used = 0;
    test_write("src/outer.h", "#include \"inner.h\"\n#if __has_include(<extra.h>)\n#define EXTRA "
                              "1\n#else\n#define EXTRA 2\n#endif\n");
    test_write("inc/inner.h", "#pragma once\nstatic __device__ int inner() { return SHARED; }\n");
    for (int step = 0; step < STEPS; step++) {
        const char *path = PICK("src/a.cu", "src/other.cu");
        if (step % 4 == 3) edit_headers();
        if (!below(8)) shared = PICK("-DSHARED=1", "-DSHARED=2");
        edit_source(path);
        struct compile_request request = test_request(
            DESC(.path = path,
                 .options = STRINGS("-Iinc", mode, shared, test_format("-DTILE=%d", below(1000))),
                 .compiler = "nvrtc", .log = KJIT_LOG_DEBUG));
        const kjit_image *fast;
        kjit_image *plain;
        test_capture_log();
        OK(test_compile_request(request, &fast));
        LACKS(test_log(), "refused");
        if (!strstr(test_log(), "used precompiled")) continue;
        used++;
        // Only a worker has them. Debug information names its working directory.
        const char *home = test_format("%s", getenv("HOME"));
        ck_assert_int_eq(chdir("/"), 0);
        OK(kjit_compile(&request, &plain));
        ck_assert_int_eq(chdir(home), 0);
        if (strcmp(fast->ptx.data, plain->ptx.data) != 0 || strcmp(fast->log, plain->log) != 0) {
            test_write("fast", test_format("%s%s", fast->log, fast->ptx.data));
            test_write("plain", test_format("%s%s", plain->log, plain->ptx.data));
            test_fail(__FILE__, __LINE__, "seed %u differs at step %d:\n%.2000s", seed, step,
                      test_shell("diff plain fast").out);
        }
        kjit_image_free(plain);
    }
    ck_assert_int_gt(used, 2);
}
