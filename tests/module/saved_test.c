// What is made to be handed on holds only code, unless the source is asked for, and never the builder's
// folders.
#include "support/modules.h"
#include "support/shell.h"

#define PROJECT "private-folder/project"

static void write_project(void) {
    test_write(PROJECT "/m.cu",
               "#include <assert.h>\n#include \"../common/gain.h\"\n#include <far.h>\n"
               "#if LEVEL > 5\n#include \"unread.h\"\n#endif\n"
               "// SOURCE-COMMENT\n"
               "__global__ void k(int *o) { int unused; assert(*o >= 0); *o = gain(*o + FAR); }\n"
               "__global__ void name(char *o) { for (const char *at = __FILE__; (*o++ = *at++);) {} }\n"
               "template <int N> __global__ void late(int *o) { *o = gain(N); }\n");
    test_write("private-folder/common/gain.h",
               "// HEADER-COMMENT\n__device__ inline int gain(int v) { assert(v); return 3 * v; }\n");
    test_write("private-folder/include/far.h", "#define FAR 2");
    test_write(PROJECT "/unread.h", "// UNREAD-TEXT\n#include \"deeper.h\"\n");
    test_write(PROJECT "/deeper.h", "// UNREAD-TEXT, too\n");
}

// The files' strings, and the strings that their PTX spells in decimal.
static const char *strings_in(const char *files) {
    return SUCCEEDS("cat %s | tr '\\0' '\\n' > all; tr -cd '\\n -~' < all; "
                    "tr -cs 0-9 '\\n' < all | awk '$1 > 31 && $1 < 127 { printf \"%%c\", $1 }'",
                    files);
}

static const char *const BUILDS[] = {"", "--compiler nvcc", "--arch compute_80",
                                     ("-dlto --link " PROJECT "/part.cu")};

static void build(const char *flags, const char *more) {
    test_write(PROJECT "/part.cu",
               "#include <assert.h>\n__global__ void other(int n) { assert(n); } // SOURCE-COMMENT");
    SUCCEEDS("kjit build " PROJECT "/m.cu -I\"$PWD/private-folder/include\" %s %s %s",
             strstr(flags, "--arch") ? "" : "--arch sm_90", flags, more);
}

TEST_EACH(a_saved_module_has_only_code_and_an_entry_no_folder, BUILDS) {
    SKIP_UNLESS(!strstr(BUILDS[_i], "nvcc") || test_has_nvcc(), "nvcc");
    write_project();
    build(BUILDS[_i], "-o m.kjit --cache-dir shipped");
    const char *saved = strings_in("m.kjit"), *entry = strings_in("shipped/*/*/*.kjit");
    CONTAINS(saved, "gain.h");
    LACKS(saved, "-COMMENT");
    LACKS(saved, "int unused");
    LACKS(saved, "kjit-scratch");
    LACKS(saved, "UNREAD-TEXT");
    LACKS(saved, "private-folder");
    LACKS(saved, getenv("HOME"));
    CONTAINS(entry, "SOURCE-COMMENT");
    LACKS(entry, "private-folder");
    LACKS(entry, getenv("HOME"));
}

TEST_EACH(the_source_comes_with_only_the_headers_that_were_read, BUILDS) {
    SKIP_UNLESS(!strstr(BUILDS[_i], "nvcc") || test_has_nvcc(), "nvcc");
    write_project();
    build(BUILDS[_i], "-o m.kjit --with-source");
    const char *saved = strings_in("m.kjit");
    CONTAINS(saved, "SOURCE-COMMENT");
    CONTAINS(saved, "HEADER-COMMENT");
    LACKS(saved, "UNREAD-TEXT");
    LACKS(saved, "deeper.h");
    LACKS(saved, "private-folder");
    LACKS(saved, getenv("HOME"));
    SUCCEEDS("rm -r private-folder; kjit build --from m.kjit --arch sm_80");
}

#define DESC_OF_PROJECT(...) \
    (&(kjit_module_desc){    \
        .path = PROJECT "/m.cu", .options = STRINGS("-Iprivate-folder/include"), __VA_ARGS__})

static kjit_module *save_and_load(kjit_switch with_source) {
    kjit_module *module;
    kjit_image *image;
    write_project();
    OK(module_load_or_build(test_device(), DESC_OF_PROJECT(.with_source = with_source), &module));
    OK(kjit_image_save(kjit_module_image(module), "m.kjit"));
    SUCCEEDS("rm -r private-folder cache");
    // Saving it again loses nothing.
    OK(kjit_image_open("m.kjit", &image));
    OK(kjit_image_save(image, "again.kjit"));
    kjit_image_free(image);
    OK(kjit_image_open("again.kjit", &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    return module;
}

DEVICE_TEST(what_needs_the_source_names_the_switch) {
    kjit_module *module = save_and_load(KJIT_DEFAULT);
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "k", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 6);
    FAILS(kjit_launch(module, "k", ONE_THREAD, (float *)out), KJIT_ERROR_ARGUMENT, "takes int *");
    FAILS(kjit_launch(module, "late<4>", ONE_THREAD, out), KJIT_ERROR_NOT_FOUND, "--with-source");
    CONTAINS(test_shell("kjit build --from m.kjit --arch sm_80").err, "--with-source");
}

DEVICE_TEST(with_the_source_it_compiles_again) {
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(save_and_load(KJIT_ON), "late<4>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 12);
}

TEST(a_header_that_was_left_out_says_so) {
    test_write("m.cu", "#if __CUDA_ARCH__ >= 900\n#include \"hopper.h\"\n#endif\n__global__ void k() {}");
    test_write("hopper.h", "// for one architecture");
    SUCCEEDS("kjit build m.cu --arch sm_80 -o m.kjit --with-source");
    CONTAINS(test_shell("kjit build --from m.kjit --arch sm_90").err,
             "this header was left out of the saved module");
}

TEST(stored_headers_are_found_as_the_real_ones_were) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("p/m.cu", "#define STEM only_tested\n#define NAME <STEM.h>\n#include <next.h>\n"
                         "#if __has_include(NAME)\n__global__ void k(char (*)[N]) {}\n#endif\n");
    test_write("p/one/only_tested.h", "// empty");
    test_write("p/one/next.h", "#pragma once\n#include_next <next.h>\n");
    test_write("p/two/next.h", "#define N 7\n");
    SUCCEEDS("kjit build p/m.cu -Ip/one -Ip/one -Ip/two --arch sm_80 -o m.kjit --with-source && rm -r p");
    CONTAINS(SUCCEEDS("kjit build --from m.kjit --arch sm_90 -ptx -o m.ptx && cat m.ptx"), "_Z1kPA7_c");
}

TEST(the_reason_for_nvcc_names_no_folder) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("private-folder/real/src/m.cu", "#include \"../b.h\"\n__global__ void k() {}\n");
    test_write("private-folder/real/b.h", "#pragma once\n");
    SUCCEEDS(
        "ln -s real/src private-folder/src && kjit build private-folder/src/m.cu --arch sm_80 -o m.kjit");
    CONTAINS(strings_in("m.kjit"), "#pragma once may take ../b.h");
    LACKS(strings_in("m.kjit"), "private-folder");
}

static const char *file_name_in(kjit_module *module) {
    char *out = test_zeros(256), name[256];
    OK(kjit_launch(module, "name", ONE_THREAD, out));
    OK(kjit_copy(test_device(), name, out, sizeof name));
    return test_format("%s", name);
}

DEVICE_TEST(a_hit_has_the_code_and_the_log_of_the_build) {
    kjit_module *built, *cached;
    write_project();
    OK(module_load_or_build(test_device(), DESC_OF_PROJECT(), &built));
    OK(module_load_or_build(test_device(), DESC_OF_PROJECT(.no_compile = KJIT_ON), &cached));
    const kjit_image_info *first = kjit_image_describe(kjit_module_image(built)),
                          *second = kjit_image_describe(kjit_module_image(cached));
    CONTAINS(second->log, PROJECT "/m.cu");
    ck_assert_str_eq(second->log, first->log);
    ck_assert(strcmp(second->ptx, first->ptx) == 0);
    SAME_BYTES(second->cubin, first->cubin, first->cubin_size);
    ck_assert_str_eq(file_name_in(cached), "m.cu");
}

DEVICE_TEST(a_string_of_the_user_s_that_names_the_folder_stays) {
    kjit_module *module;
    kjit_image *image;
    const char *path = test_format("%s/arrays/in.bin", getenv("HOME"));
    test_write("m.cu", test_format("#include <array>\n__global__ void name(char *o) { for (const char *at = "
                                   "\"%s\"; (*o++ = *at++);) {} }",
                                   path));
    SUCCEEDS("kjit build m.cu --arch %s -o m.kjit", kjit_device_describe(test_device())->arch);
    OK(kjit_image_open("m.kjit", &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    ck_assert_str_eq(file_name_in(module), path);
}

TEST(an_embedded_module_is_as_bare) {
    write_project();
    SUCCEEDS("kjit embed \"$PWD/" PROJECT
             "/m.cu\" -I \"$PWD/private-folder/include\" --arch sm_90 -o m.c --header m.h");
    const char *text = SUCCEEDS("cat m.h; sed 's/^ *\"//; s/\";*$//' m.c | tr -d '\\n'");
    CONTAINS(text, "gain.h");
    LACKS(text, "-COMMENT");
    LACKS(text, "private-folder");
}

TEST(a_folder_may_have_any_name) {
    test_write("private \"\303\251\\/m.cu",
               "#include <assert.h>\n__global__ void k(int n) { int unused; assert(n); }");
    SUCCEEDS("kjit build private*/m.cu --arch sm_90 -o m.kjit");
    LACKS(strings_in("m.kjit cache/*/*/*.kjit"), "private ");
}
