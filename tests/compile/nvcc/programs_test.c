// Whole programs, with host code around their kernels.
#include "compile/answer.h"
#include "compile/nvcc/toolkits.h"

#define PROGRAMS SOURCE_DIR "/tests/compile/nvcc/programs/"

static const char *const programs[] = {"vector_add", "modern",         "shared_types",
                                       "library",    "thrust_on_host", "nvcc_only"};

DEVICE_TEST_EACH(whole_programs_give_their_kernels, programs) {
    SKIP_UNLESS(strcmp(programs[_i], "library") != 0 || test_has_math_libraries(),
                "the headers of cuBLAS and cuFFT");
    expect_answer((kjit_module_desc){.path = test_format(PROGRAMS "%s.cu", programs[_i])});
}

static const char *const snippets[] = {
    "int blocks(int n) { return n; } __host__ void f(); float table[4]; " ANSWER("42"),
    "float twice(float x) { return 0; }\n__device__ int twice(int x) { return 2 * x; }\n" ANSWER("twice(21)"),
    "#ifdef __linux__\n#include <unistd.h>\n#define V 42\n#endif\n" ANSWER("V"),
    "// A comment that goes on \\\n{ int\nint main() { puts(\"a \\\n}\"); }\n" ANSWER("__LINE__ + 37"),
    // A constexpr function needs no mark and no option, whether or not NVRTC is tried first.
    "constexpr int half(int x) { return x / 2; }\n" ANSWER("half(84 + out[0])"),
    "#include <algorithm>\nint main() {}\n" ANSWER("std::max(out[0], 42)"),
};

EMULATOR_TEST_EACH(host_code_is_ignored, snippets) {
    expect_answer((kjit_module_desc){.code = snippets[_i]});
}

EMULATOR_TEST(marks_may_come_from_options_and_headers_in_memory) {
    expect_answer((kjit_module_desc){
        .code = "#include <util.h>\nDEV int two() { return 2; }\nint main() {}\n" ANSWER("forty() + two()"),
        .options = STRINGS("-DDEV=__device__"),
        .headers = (kjit_header[]){{"util.h", "void host() {}\nDEV int forty() { return 40; }"}, {0}}});
}

#define TESTING "#define KJIT_TESTING\n#include <kjit/test.cuh>\n"
#define MAIN "int main() { return 0; }\n"

// Host code must not hide the user's mistakes.
static const struct {
    const char *code, *error, *advice;
} failures[] = {
    {"int main() {\n  return 0;\n}\n" ANSWER("typo"), "a.cu:4: error: identifier \"typo\"",
     "because of a.cu:1"},
    {TESTING MAIN "KJIT_TEST(a) { KJIT_EXPECT(typo); }\n", "a.cu:4: error: identifier \"typo\"", ""},
    {MAIN "__global__ void k(int *out) { *out = 1;\n", "a.cu:", "error"},
    {"\nint helper() { return 1; }\n" ANSWER("helper()"), "a.cu:3: error", "calling a __host__ function"},
    {"// \u00a0\n__global__\u00a0void k(int *out) { *out = 1; }\n", "a.cu:2",
     "a.cu:2: note: the code has a no-break space"},
    {MAIN ANSWER("43 \u2013 1"), "a.cu:2", "a.cu:2: note: the code has a dash"},
    {"#include <settings.h>\n" MAIN ANSWER("1"), "a.cu:1", "settings.h: No such file"},
};

TEST_EACH(errors_keep_their_lines_and_name_the_cause, failures) {
    kjit_image *image;
    kjit_module_desc desc = {.name = "a", .code = failures[_i].code, .arch = "sm_80"};
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_COMPILE, failures[_i].error);
    CONTAINS(kjit_last_error(), failures[_i].advice);
}

TEST(a_plain_mistake_gets_no_word_about_host_code) {
    kjit_image *image;
    FAILS(kjit_image_build(&(kjit_module_desc){.code = ANSWER("typo"), .arch = "sm_80"}, &image),
          KJIT_ERROR_COMPILE, "typo");
    LACKS(kjit_last_error(), "host");
}

EMULATOR_TEST(default_device_still_means_what_it_does_to_nvrtc) {
    expect_answer(
        (kjit_module_desc){.code = "int forty = 40;\nint two() { return 2; }\n" ANSWER("forty + two()"),
                           .options = STRINGS("-default-device")});
}

TEST(an_edit_to_a_header_with_host_code_is_seen) {
    kjit_module_desc desc = {.path = "a.cu", .arch = "sm_80"};
    test_write("a.cu", "#include \"a.h\"\n" ANSWER("value"));
    for (int value = 1234; value < 1236; value++) {
        kjit_image *image;
        test_write("a.h", test_format("void host() {}\nconst int value = %d;\n", value));
        OK(kjit_image_build(&desc, &image));
        CONTAINS(kjit_image_describe(image)->ptx, test_format(", %d;", value));
        kjit_image_free(image);
    }
}
