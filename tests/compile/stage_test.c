// Both compilers see the inputs under names that hold nothing of the builder's, and find what the real
// folders would give them.
#include "compile/compiled.h"
#include "support/shell.h"

#include <sys/stat.h>
#include <unistd.h>

#define SHOW_N "\n__global__ void k(char (*)[N]) {}\n"

static const char *const COMPILERS[] = {"nvrtc", "nvcc"};

#define NEEDS_COMPILER(name) SKIP_UNLESS(strcmp(name, "nvcc") != 0 || test_has_nvcc(), "nvcc")

static void write_project(const char *top, const char *first_lines) {
    test_write(test_format("%s/src/m.cu", top),
               test_format("%s\n#include <assert.h>\n#include <cuda_fp16.h>\n#include \"../up.h\"\n"
                           "#include <detail/tile.cuh>\n"
                           "namespace { __device__ int hidden; }\nstatic __device__ int own;\n"
                           "__global__ void k(char *o, half *h) {\n  int unused;\n  *h = *h * *h;\n"
                           "  assert(hidden++ + own++);\n  note(o, __FILE__);\n  tile(o + 64);\n"
                           "  note(o + 128, __BASE_FILE__);\n}\n",
                           first_lines));
    test_write(test_format("%s/src/v.h", top), "__device__ const char *v = __FILE__;\n");
    test_write(test_format("%s/src/part.cu", top),
               "#include <assert.h>\n__global__ void p(int n) { assert(n); }\n");
    test_write(
        test_format("%s/up.h", top),
        "#pragma once\n__device__ inline void note(char *to, const char *s) { while ((*to++ = *s++)); }\n");
    test_write(test_format("%s/inc/detail/tile.cuh", top),
               "#include \"../../up.h\"\n__device__ void tile(char *o) { int spare; note(o, __FILE__); }\n");
}

static const struct {
    const char *compiler, *first_lines, *flags;
} PROJECTS[] = {
    {"nvrtc", "", ""},
    {"nvrtc", "#include <cuda/std/array>", ""},
    {"nvrtc", "#define QUOTE(x, ...) #x\n#include QUOTE(v.h)", ""},
    {"nvrtc", "", "--link src/part.cu -dlto"},
    {"nvcc", "#include <algorithm>\n__device__ int most(int a) { return std::max(a, 2); }",
     "--expt-relaxed-constexpr"},
    {"nvcc", "#define QUOTE(x, ...) #x\n#include QUOTE(v.h)", ""},
    {"nvcc", "", "--link src/part.cu -dlto"},
};

TEST_EACH(a_project_gives_the_same_bytes_in_any_folder_and_with_the_toolkit_anywhere, PROJECTS) {
    NEEDS_COMPILER(PROJECTS[_i].compiler);
    const struct toolkit *toolkit = test_request(DESC(.code = "")).toolkit;
    SKIP_UNLESS(kjit_toolkit_since(toolkit, 12, 9), "CUDA 12.9, for names that repeat");
    const char *tops[] = {"one", "a longer/name \303\251"};
    ck_assert_int_eq(symlink(toolkit->home, "moved"), 0);
    for (int i = 0; i < 2; i++) {
        write_project(tops[i], PROJECTS[_i].first_lines);
        // NVRTC records the time of a header that it reads in place.
        if (strcmp(PROJECTS[_i].compiler, "nvrtc") == 0 && strstr(PROJECTS[_i].first_lines, "QUOTE"))
            SUCCEEDS("find '%s' -type f -exec touch -d 2020-01-01 {} +", tops[i]);
        else
            SUCCEEDS("find '%s' -type f -exec touch -d 202%d-01-01 {} +", tops[i], i);
        SUCCEEDS("cd '%s' && %s kjit build src/m.cu -Iinc --arch sm_90 --compiler %s %s -o ~/%d.kjit",
                 tops[i], i ? "KJIT_CUDA_HOME=~/moved KJIT_NO_CACHE=1" : "", PROJECTS[_i].compiler,
                 PROJECTS[_i].flags, i);
    }
    SUCCEEDS("cmp 0.kjit 1.kjit");
    FINDS_NOTHING("grep -aoE '%s|/usr/[a-z]+/|kjit-scratch' 0.kjit", getenv("HOME"));
}

// The text of a variable that PTX spells in decimal.
static const char *spelled(const char *text) {
    const char *numbers = test_format("{%d", *text);
    while (*++text) numbers = test_format("%s, %d", numbers, *text);
    return numbers;
}

TEST_EACH(a_file_is_named_from_its_root_and_messages_give_its_real_path, COMPILERS) {
    NEEDS_COMPILER(COMPILERS[_i]);
    const char *home = getenv("HOME");
    test_write("src/config.h", "__device__ char first[] = __FILE__;\n__device__ void f() { int a; }\n");
    test_write(
        "inc/config.h",
        "\n__device__ char second[] = __FILE__;\n__device__ void g() { int b; }\n#ifdef BAD\nbad;\n#endif\n");
    test_write("inc/detail/tile.cuh", "__device__ char third[] = __FILE__;\n");
    test_write("src/m.cu", "#include \"config.h\"\n#include <config.h>\n#include <detail/tile.cuh>\n");
    const kjit_image *image =
        test_compile(DESC(.path = "src/m.cu", .options = STRINGS("-Iinc"), .compiler = COMPILERS[_i]));
    CONTAINS(image->ptx.data, test_format("first[9] = %s", spelled("config.h")));
    CONTAINS(image->ptx.data, test_format("second[11] = %s", spelled("1/config.h")));
    CONTAINS(image->ptx.data, test_format("third[16] = %s", spelled("detail/tile.cuh")));
    CONTAINS(image->info.log, test_format("%s/src/config.h:2: warning", home));
    CONTAINS(image->info.log, test_format("%s/inc/config.h:3: warning", home));
    LACKS(image->log, home);
    FAILS(test_try_compile(
              DESC(.path = "src/m.cu", .options = STRINGS("-Iinc", "-DBAD"), .compiler = COMPILERS[_i])),
          KJIT_ERROR_COMPILE, test_format("\n%s/inc/config.h:5: error", home));
}

TEST_EACH(an_error_in_the_toolkit_has_its_real_path, COMPILERS) {
    NEEDS_COMPILER(COMPILERS[_i]);
    const char *code = "#define __half2_raw 1\n#include <cuda_fp16.h>\n";
    FAILS(test_try_compile(DESC(.code = code, .compiler = COMPILERS[_i])), KJIT_ERROR_COMPILE,
          test_format("\n%s/cuda_fp16.h", test_request(DESC(.code = "")).toolkit->include_dirs.items[0]));
    LACKS(kjit_last_error(), "/proc/");
}

TEST(with_line_information_asked_for_the_code_has_real_paths_and_a_move_misses) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const char *tops[] = {"one", "two", "one"};
    for (int i = 0; i < 3; i++) {
        kjit_image *image;
        write_project(tops[i], "");
        OK(kjit_image_build(DESC(.path = test_format("%s/src/m.cu", tops[i]), .arch = "compute_80",
                                 .options = STRINGS("-lineinfo", test_format("-I%s/inc", tops[i]))),
                            &image));
        ck_assert_int_eq(image->info.origin, i < 2 ? KJIT_ORIGIN_BUILT : KJIT_ORIGIN_CACHED);
        CONTAINS(image->ptx.data, test_format("\"%s/%s/inc/detail/tile.cuh\"", getenv("HOME"), tops[i]));
        LACKS(image->ptx.data, "/proc/");
        kjit_image_free(image);
    }
}

TEST_EACH(a_test_for_a_header_whose_name_is_computed_sees_the_real_folder, COMPILERS) {
    NEEDS_COMPILER(COMPILERS[_i]);
    test_write("a.h", "");
    test_write("m.cu", "#define QUOTE(x, ...) #x\n#if __has_include(QUOTE(a.h))\n#define N 2\n#else\n#define "
                       "N 1\n#endif" SHOW_N);
    ck_assert_str_eq(test_signatures(test_compile(DESC(.path = "m.cu", .compiler = COMPILERS[_i]))),
                     "k(char (*)[2]);");
}

TEST(a_header_of_the_user_s_that_only_the_system_s_include_is_read) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("inc/features.h", "#include_next <features.h>\n#undef N\n#define N 2\n");
    const char *sources[] = {"#ifndef N\n#define N 1\n#endif" SHOW_N, "#ifndef N\n#error\n#endif" SHOW_N};
    for (int i = 0; i < 2; i++) {
        const kjit_image *image =
            test_compile(DESC(.code = sources[i], .options = STRINGS("-Iinc"), .compiler = "nvcc"));
        ck_assert_str_eq(test_signatures(image), "k(char (*)[2]);");
        ck_assert_pstr_eq(image->uncacheable, NULL);
    }
}

TEST(a_header_that_nvcc_reads_unasked_counts_even_after_a_build) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const kjit_module_desc desc = {
        .code = "#ifndef N\n#define N 1\n#endif" SHOW_N, .options = STRINGS("-Iinc"), .arch = "sm_90"};
    const char *const NAMES[] = {"inc/other.h", "inc/features.h", "inc/time.h"};
    for (int i = 0; i < 3; i++) {
        kjit_image *image;
        SUCCEEDS("rm -rf inc");
        test_write(NAMES[i],
                   test_format("%s#define N %d\n", i == 1 ? "#include_next <features.h>\n" : "", i + 1));
        OK(kjit_image_build(&desc, &image));
        ck_assert_str_eq(test_signatures(image), test_format("k(char (*)[%d]);", i + 1));
        kjit_image_free(image);
    }
}

TEST_EACH(a_header_is_read_once_whether_its_path_is_absolute_or_not, COMPILERS) {
    NEEDS_COMPILER(COMPILERS[_i]);
    test_write("once.h", "#pragma once\nstruct Once {};\n#define N 3\n");
    test_write("m.cu", test_format("#include \"once.h\"\n#include \"%s/once.h\"" SHOW_N, getenv("HOME")));
    ck_assert_str_eq(test_signatures(test_compile(DESC(.path = "m.cu", .compiler = COMPILERS[_i]))),
                     "k(char (*)[3]);");
}

static const char *const GUARDED[] = {"#pragma once\n", "#ifndef A_H\n#define A_H\n#endif\n"};

TEST_EACH(a_header_past_a_link_is_not_taken_for_its_guarded_namesake, GUARDED) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("src/a.h", GUARDED[_i]);
    test_write("far/a.h", "#define N 2\n");
    SUCCEEDS("mkdir far/d && ln -s ../far/d src/link");
    test_write("src/m.cu",
               "#include \"a.h\"\n#include \"link/../a.h\"\n#ifndef N\n#define N 1\n#endif" SHOW_N);
    ck_assert_str_eq(test_signatures(test_compile(DESC(.path = "src/m.cu"))), "k(char (*)[2]);");
}

TEST(the_host_s_own_folder_as_an_option_keeps_its_place) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const char *code =
        "#include <stdlib.h>\n#include <math.h>\n#ifdef _GLIBCXX_MATH_H\n#define N 2\n#endif" SHOW_N;
    const kjit_image *image =
        test_compile(DESC(.code = code, .options = STRINGS("-I/usr/include"), .compiler = "nvcc"));
    ck_assert_str_eq(test_signatures(image), "k(char (*)[2]);");
}

#define TWO_IF(condition) "\n#if " condition "\n#define N 2\n#else\n#define N 1\n#endif"

// In each, N is 2 for gcc.
static const struct {
    const char *source, *options[4];
} SEARCHES[] = {
    {"#define QUOTE(x, ...) #x\n#include QUOTE(a.h)\n#include <library.h>", {"-Iinc", "-Igen"}},
    {"#define HAS(x) __has_include(x)\n#define BOTH(a, b) (HAS(a) && HAS(b))" TWO_IF(
         "BOTH(\"n.h\", \"a.h\")"),
     {0}},
    {"#define HAS(x) __has_include(x)\n#define USE(x) (1 && HAS(x))\n#define NAME \"a.h\"" TWO_IF(
         "USE(NAME)"),
     {0}},
    {"#define HAS(x) __has_include(x)\n#define SAME(x) x" TWO_IF("SAME(HAS)(\"a.h\")"), {0}},
    {"#include <next.h>", {"-Iinc", "-Igen/../inc", "-Igen"}},
    {"#include <n.h>", {"-Isrc", "-isystem", "src", "-Igen"}},
    {"", {"-include", "n.h", "-Igen"}},
    {"#ifdef __GNUC__\n#endif", {"-include", "a>b/n.h"}},
};

TEST_EACH(a_header_is_found_where_gcc_finds_it, SEARCHES) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const char *const *given = SEARCHES[_i].options, *options[5] = {0}, *flags = "";
    for (int i = 0; i < 4 && given[i]; i++) flags = test_format("%s '%s'", flags, options[i] = given[i]);
    test_write("src/a.h", "");
    test_write("src/n.h", "#define N 1\n");
    test_write("gen/n.h", "#define N 2\n");
    test_write("a>b/n.h", "#define N 2\n");
    test_write("inc/library.h", "#include \"n.h\"\n");
    test_write("inc/next.h", "#pragma once\n#include_next <next.h>\n");
    test_write("gen/next.h", "#define N 2\n");
    test_write("src/m.cu", test_format("%s" SHOW_N, SEARCHES[_i].source));
    CONTAINS(SUCCEEDS("g++ -E -x c++ %s src/m.cu", flags), "(*)[2]");
    ck_assert_str_eq(test_signatures(test_compile(DESC(.path = "src/m.cu", .options = options))),
                     "k(char (*)[2]);");
}

// Random folders, links and headers. Each header that is read adds its number to a list.

static const char *const FOLDERS[] = {"src", "src/d", "inc", "inc/d", "far", "far/d"};
static const char *const WAYS[] = {"", "", "d/", "../", "l/", "l/../", "./", "../inc/", "d/../"};

static const char *random_includes(unsigned *seed, int first) {
    const char *text = "";
    for (int level = first; level < 4; level++) {
        const char *name = test_format("%sh%d.h", WAYS[rand_r(seed) % COUNT_OF(WAYS)], level);
        name = test_format(rand_r(seed) % 4 ? "\"%s\"" : "<%s>", name);
        text = test_format("%s#if __has_include(%s)\n#include %s\n#endif\n", text, name, name);
    }
    return text;
}

static void write_random_project(unsigned seed) {
    int number = 0;
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        SUCCEEDS("mkdir -p p/%s && ln -s ~/p/%s p/%s/l", FOLDERS[i],
                 FOLDERS[rand_r(&seed) % COUNT_OF(FOLDERS)], FOLDERS[i]);
        for (int level = 0; level < 4; level++)
            if (rand_r(&seed) % 4)
                test_write(test_format("p/%s/h%d.h", FOLDERS[i], level),
                           test_format("%s%d,\n%s", rand_r(&seed) % 2 ? "#pragma once\n" : "", ++number,
                                       random_includes(&seed, level + 1)));
    }
    test_write(
        "p/src/m.cu",
        test_format("__device__ constexpr unsigned long f() {\nunsigned long sum = 0, all[] = {0,\n%s%s};\n"
                    "for (auto n : all) sum = (sum * 31 + n) %% 1000003;\nreturn sum + 1; }\n",
                    random_includes(&seed, 0), random_includes(&seed, 0)));
}

TEST(the_stage_gives_the_headers_that_the_real_folders_do) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    for (unsigned seed = 1; seed <= 24; seed++) {
        SUCCEEDS("rm -rf p");
        write_random_project(seed);
        const char *wanted = SUCCEEDS("g++ -E -P -x c++ -Ip/inc -Ip/src/l p/src/m.cu");
        const char *tail = "#define N f()" SHOW_N;
        const kjit_image *reference =
            test_compile(DESC(.code = test_format("%s%s", wanted, tail), .compiler = "nvrtc"));
        test_write("p/src/m.cu", test_format("%s%s", test_read("p/src/m.cu"), tail));
        const kjit_image *image =
            test_compile(DESC(.path = "p/src/m.cu", .options = STRINGS("-Ip/inc", "-Ip/src/l"),
                              .compiler = seed % 8 ? "auto" : "nvcc"));
        ck_assert_msg(strcmp(test_signatures(image), test_signatures(reference)) == 0, "seed %u", seed);
    }
}
