// Precompiled headers: who shares them, how they are kept, and that they change nothing but the time.
#include "compile/compiled.h"

#include "base/buffer.h"
#include "support/shell.h"
#include "worker/processes.h"

#include <sys/syscall.h>
#include <unistd.h>

#define LIBRARY "#include <cuda/std/limits>\n"
#define FILES "cache/.intermediates-*/*.pch"

// Builds in a process of its own, and gives what became of the headers.
static const char *outcome(const char *code, const char *flags) {
    static int number;
    test_write(test_format("m%d.cu", ++number), code);
    const char *log = SUCCEEDS("KJIT_LOG=debug kjit build m%d.cu --arch compute_80 %s 2>&1", number, flags);
    LACKS(log, "refused");
    return strstr(log, "made precompiled") ? "made" : strstr(log, "used precompiled") ? "used" : "plain";
}

#define EXPECT(what, code, flags) ck_assert_str_eq(outcome(code, flags), what)

TEST(they_outlive_the_process_and_serve_other_modules) {
    EXPECT("plain", LIBRARY "__global__ void a() {}", "");
    EXPECT("made", "// Another.\n\n" LIBRARY "__global__ void b(float *x) { *x = sqrt(2) + M_PI; }", "");
    EXPECT("used", LIBRARY "#include <cstdio>\n__global__ void c(uint *x) { *x = TILE; }",
           "-DTILE=4 -DKIND=int");
    EXPECT("used", LIBRARY "template <int> __global__ void d() {}", "--instantiate 'd<1>' --name other");
    // The library mentions these.
    EXPECT("plain", LIBRARY, "-Dis_iec559=is_iec559");
    EXPECT("plain", LIBRARY, "-DNDEBUG");
    EXPECT("plain", LIBRARY, "--use_fast_math");
}

TEST(they_are_listed_cleared_and_left_out_of_a_shipped_cache) {
    EXPECT("plain", LIBRARY, "--cache-dir shipped");
    EXPECT("made", LIBRARY, "--cache-dir shipped");
    ck_assert_str_eq(SUCCEEDS("find shipped -size +1M -o -name '.inter*'"), "");
    CONTAINS(SUCCEEDS("kjit cache list"), "precompiled headers");
    CONTAINS(SUCCEEDS("kjit cache list --json"), "\"kind\": \"precompiled headers\"");
    ck_assert_str_eq(SUCCEEDS("stat -c %%a cache/.intermediates-*"), "700\n");
    // The cap on entries is another.
    setenv("KJIT_CACHE_MAX_SIZE", "1M", 1);
    EXPECT("used", LIBRARY, "");
    CONTAINS(SUCCEEDS("kjit cache prune"), "kept 1 ");
    EXPECT("used", LIBRARY, "");
    CONTAINS(SUCCEEDS("kjit cache clear"), "of intermediates");
    ck_assert_str_eq(SUCCEEDS("ls -A cache"), "");
}

TEST(the_cap_holds) {
    setenv("KJIT_INTERMEDIATES_MAX_SIZE", "1M", 1);
    for (int i = 0; i < 3; i++) EXPECT("plain", LIBRARY, "");
    unsetenv("KJIT_INTERMEDIATES_MAX_SIZE");
    EXPECT("made", LIBRARY, "");
    long size = strtol(SUCCEEDS("stat -c %%s " FILES), NULL, 10);
    setenv("KJIT_INTERMEDIATES_MAX_SIZE", test_format("%ld", size * 3 / 2), 1);
    EXPECT("plain", LIBRARY, "-DNDEBUG");
    EXPECT("made", LIBRARY, "-DNDEBUG");
    ck_assert_str_eq(SUCCEEDS("ls " FILES " | wc -l"), "1\n");
    ck_assert_str_eq(SUCCEEDS("ls cache | wc -l"), "6\n");
}

static const char *const DAMAGE[] = {
    "printf kjit | dd of=$f bs=1 seek=3000000 conv=notrunc",
    "truncate -s -1 $f",
    "truncate -s 0 $f",
};

TEST(damage_is_found_and_mended) {
    EXPECT("plain", LIBRARY, "");
    EXPECT("made", LIBRARY, "");
    for (size_t i = 0; i < COUNT_OF(DAMAGE); i++) {
        SUCCEEDS("f=$(echo " FILES "); %s", DAMAGE[i]);
        EXPECT("made", LIBRARY, "");
    }
}

// Docker's filter forbids the call that turns randomisation off.
TEST(with_random_addresses_they_serve_one_application) {
    test_forbid(SYS_personality);
    SUCCEEDS("mkdir tmp");
    setenv("TMPDIR", test_format("%s/tmp", getenv("HOME")), 1);
    test_write("m.cu", LIBRARY "__global__ void k(int *x) { *x = TILE; }");
    const char *log =
        SUCCEEDS("KJIT_LOG=debug kjit build m.cu --arch compute_80 -j3 --vary TILE=1,2,3,4,5,6 2>&1");
    ck_assert_int_eq(test_count(log, "made precompiled"), 1);
    ck_assert_int_eq(test_count(log, "used precompiled"), 5);
    ck_assert_str_eq(SUCCEEDS("find tmp cache -name '*.pch' -o -name 'kjit-scratch*'"), "");
}

static const kjit_image *build(const char *body, const char *instantiate) {
    test_write("src/m.cu",
               test_format("// A comment.\n#include \"before.h\"\n" LIBRARY "#include \"after.h\"\n"
                           "template <class T> __global__ void k(T (*)[BEFORE][AFTER]) { %s }\n",
                           body));
    return test_compile(DESC(.path = "src/m.cu", .instantiate = STRINGS(instantiate), .log = KJIT_LOG_DEBUG));
}

static int count(const char *what) {
    return test_count(test_log(), what);
}

TEST(messages_and_inputs_are_those_of_a_plain_compile) {
    test_capture_log();
    test_write("src/before.h", "#warning early\n#define BEFORE 1\n");
    test_write("src/after.h", "#define AFTER 2\n");
    const kjit_image *first = build("int unused;", "k<int>"), *second = build("int unused;", "k<int>");
    ck_assert_int_eq(count("used precompiled"), 1);
    CONTAINS(first->log, "before.h:1: warning");
    CONTAINS(first->log, "m.cu:5: warning");
    ck_assert_str_eq(second->log, first->log);
    ck_assert_str_eq(second->ptx.data, first->ptx.data);
    ck_assert_uint_eq(second->inputs.count, first->inputs.count);

    // As for a template's first launch, which keeps to the headers that the module was built with.
    struct compile_request late =
        test_request(DESC(.path = "src/m.cu", .instantiate = STRINGS("k<long>"), .log = KJIT_LOG_DEBUG));
    const kjit_image *image;
    late.headers_from = first;
    OK(test_compile_request(late, &image));
    ck_assert_int_eq(count("used precompiled"), 2);
    test_write("src/after.h", "#define AFTER 3\n");
    OK(test_compile_request(late, &image));
    ck_assert_str_eq(test_signatures(image), "k<long>(long (*)[1][2]);");
    ck_assert_str_eq(test_signatures(build("", "k<char>")), "k<char>(char (*)[1][3]);");
    ck_assert_int_eq(count("used precompiled"), 4);

    test_write("src/m.cu", "#include \"before.h\"\n" LIBRARY "\nPCH precompiled header;");
    FAILS(test_try_compile(DESC(.path = "src/m.cu", .compiler = "nvrtc", .log = KJIT_LOG_DEBUG)),
          KJIT_ERROR_COMPILE, "m.cu:4: error");
    ck_assert_int_eq(count("used precompiled"), 5);
}

TEST(the_names_of_headers_in_memory_are_in_the_key) {
    static const char *const NAMES[] = {"a.h", "a.h", "b.h"};
    test_capture_log();
    for (int i = 0; i < 3; i++) {
        const char *code =
            test_format("#if __has_include(\"a.h\")\n#define N 1\n#else\n#define N 2\n#endif\n" LIBRARY
                        "__global__ void k(int (*)[N]) {} // %d",
                        i);
        const kjit_header headers[] = {{NAMES[i], "\n"}, {0}};
        const kjit_image *image = test_compile(DESC(.code = code, .headers = headers, .log = KJIT_LOG_DEBUG));
        ck_assert_str_eq(test_signatures(image), i < 2 ? "k(int (*)[1]);" : "k(int (*)[2]);");
    }
    ck_assert_int_eq(count("made precompiled"), 1);
}

// Each header reads the macro SIZE in another way, and must see the -D.
static const char *const READERS[] = {
    "enum { value = SIZE };",
    "#ifdef SIZE\nenum { value = 3 };\n#else\nenum { value = 1 };\n#endif",
    "enum { value = OTHER };",
    "#define JOIN(a, b) a##b\n#if JOIN(SI, ZE)\nenum { value = 3 };\n#else\nenum { value = 1 };\n#endif",
    "#if SI\\\nZE\nenum { value = 3 };\n#else\nenum { value = 1 };\n#endif",
};

TEST_EACH(a_macro_that_the_headers_may_read_comes_before_them, READERS) {
    const kjit_header headers[] = {{"reader.h", READERS[_i]}, {0}};
    const kjit_image *image = test_compile(
        DESC(.code = "#include \"reader.h\"\n" LIBRARY "__global__ void k(int (*)[value]) {}",
             .headers = headers, .options = STRINGS("-DOTHER=SIZE", "-DSIZE=3"), .compiler = "nvrtc"));
    ck_assert_str_eq(test_signatures(image), "k(int (*)[3]);");
}
