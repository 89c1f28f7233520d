// Standard and toolkit headers build, and give the right values.
#include "compile/answer.h"

// Names that users define, and that a stand-in must not use for its own ends.
#define COMMON_MACROS "-DT=float", "-DN=4"

static const struct {
    const char *file, *options[5];
} sources[] = {
    {"c_headers.cu", {COMMON_MACROS, "-std=c++14"}},
    {"no_includes.cu", {COMMON_MACROS}},
    {"own_definitions.cu", {NULL}},
    {"cxx_headers.cu", {"-std=c++20"}},
    {"toolkit.cu", {NULL}},
    {"thrust.cu", {NULL}},
};

DEVICE_TEST_EACH(kernels_compute_the_right_values, sources) {
    const char *path = test_format(SOURCE_DIR "/tests/compile/source/headers/%s", sources[_i].file);
    const kjit_image_info *info =
        expect_answer((kjit_module_desc){.path = path, .options = sources[_i].options});
    LACKS(info->log, "warning");
    CONTAINS(info->compiler, "NVRTC");
}

EMULATOR_TEST(a_header_of_the_users_wins) {
    test_write("include/stdint.h", "#define MINE 40\n");
    test_write("include/unistd.h", "#define ALSO_MINE 2\n");
    expect_answer(
        (kjit_module_desc){.code = "#include <stdint.h>\n#include <unistd.h>\n" ANSWER("MINE + ALSO_MINE"),
                           .options = STRINGS("-Iinclude")});
}

EMULATOR_TEST(a_header_of_the_users_leaves_its_namesake_working) {
    test_write("math.h", "#define MINE 36\n");
    test_write("a.cu", "#include \"math.h\"\n#include <cmath>\n" ANSWER("MINE + std::sqrt(36 + out[0])"));
    expect_answer((kjit_module_desc){.path = "a.cu"});
}

DEVICE_TEST(a_command_line_for_nvcc_works) {
    expect_answer((kjit_module_desc){
        .code = ANSWER("A + B + C"),
        .options =
            STRINGS("-O3", "-g", "-m64", "-std=c++11", "-DA=30,B=10", "-Xcompiler", "-Wall,-DC=2", "-Xptxas",
                    "-O2", "-gencode", "arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90",
                    "--expt-relaxed-constexpr", "--extended-lambda", "-ccbin", "g++", "-lcudart")});
}

EMULATOR_TEST(an_old_standard_does_not_rule_out_the_cxx_headers) {
    const kjit_image_info *info = expect_answer(
        (kjit_module_desc){.code = "#include <limits>\n" ANSWER("std::numeric_limits<int>::digits + 11"),
                           .options = STRINGS("-std=c++11")});
    ck_assert_str_eq(info->log, "");
}

TEST(warnings_can_be_errors) {
    kjit_image *image;
    kjit_module_desc desc = {.code = "__global__ void k() { int unused; }",
                             .arch = "sm_80",
                             .options = STRINGS("-Werror", "all-warnings")};
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_COMPILE, "never referenced");
}

#define MARK "\xEF\xBB\xBF"

static const struct {
    const char *folder, *source, *header;
} savings[] = {
    {"mark", MARK "#include \"a.h\"\n" ANSWER("VALUE"), MARK "#define VALUE \\\n 42\n"},
    {"windows", "#include \"a.h\"\r\n" ANSWER("VALUE"), "#define VALUE \\\r\n 42\r\n"},
    {"old mac", "#include \"a.h\"\r" ANSWER("VALUE"), "// A comment.\r#define VALUE \\\r 42\r"},
    {"joined", "#include \"a.h\"\n" ANSWER("VALUE"), "#pragma once\n" MARK "#define VALUE 42\n"},
    {"dos", "#include \"a.h\"\r\n" ANSWER("VALUE") "\x1A", "#define VALUE 42\r\n\x1A"},
    {"latin-1",
     "#include \"a.h\" // gr\xF6\xDF"
     "e\n" ANSWER("VALUE"),
     "#define VALUE 42 /* \xB5m */"},
    {"\xE6\xA0\xB8 (1)", "#include \"a.h\"\nint main() {}\n" ANSWER("VALUE") "// end",
     MARK "int host();\r\n#define VALUE 42"},
};

EMULATOR_TEST_EACH(files_work_as_they_are_saved, savings) {
    SKIP_UNLESS(!strstr(savings[_i].header, "host()") || test_has_nvcc(), "nvcc");
    const char *path = test_format("%s/a.cu", savings[_i].folder);
    test_write(path, savings[_i].source);
    test_write(test_format("%s/a.h", savings[_i].folder), savings[_i].header);
    expect_answer((kjit_module_desc){.path = path});
}

TEST(a_header_in_utf16_is_refused_by_name) {
    kjit_image *image;
    test_write_bytes("wide.h", "\xFF\xFE/\0/\0", 6);
    test_write("a.cu", "#include \"wide.h\"\n" ANSWER("1"));
    FAILS(kjit_image_build(&(kjit_module_desc){.path = "a.cu", .arch = "sm_80"}, &image), KJIT_ERROR_COMPILE,
          "wide.h is encoded in UTF-16");
}
