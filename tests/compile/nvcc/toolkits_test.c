// Toolkits as people have them: another host compiler, conda's, and parts from several releases.
#include "compile/nvcc/toolkits.h"

#include "toolkit/nvcc.h"

#include <sys/stat.h>

#define BUILD "kjit build a.cu --arch compute_80 "
#define INSPECT "kjit inspect --ptx a.cu --arch compute_80 "

static void write_script(const char *path, const char *line) {
    test_write(path, test_format("#!/bin/sh\n%s\n", line));
    ck_assert_int_eq(chmod(path, 0755), 0);
}

// A host compiler that shows in the code, and in the file "ran".
static void write_host(const char *path, const char *options) {
    const char *gcc = test_shell("printf %%s $(command -v gcc)").out;
    write_script(path, test_format("echo >>'%s/ran'; exec %s %s \"$@\"", getenv("HOME"), gcc, options));
    test_write("a.cu", "#ifndef VALUE\n#define VALUE 100\n#endif\n"
                       "__global__ void k(int *x) { *x = VALUE; }\nint main() {}\n");
}

static void expect_value(int value, const char *command) {
    struct test_run run = test_shell("%s", command);
    ck_assert_msg(run.exit_code == 0, "%s", run.err);
    CONTAINS(run.out, test_format(", %d;", value));
}

TEST(ccbin_names_the_host_compiler_and_a_hit_is_that_ones) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    write_host("one/g++-1", "-DVALUE=101");
    write_host("two/gcc", "-DVALUE=102");
    expect_value(101, "NVCC_CCBIN=~/two " INSPECT "-ccbin one/g++-1");
    expect_value(102, INSPECT "--compiler-bindir=./two");
    expect_value(100, INSPECT);
    CONTAINS(test_shell("PATH=~/one:$PATH " BUILD "-ccbin g++-1").out, "cached");
    CONTAINS(test_shell(BUILD "-DNEW -ccbin absent").err, "-ccbin names \"absent\"");
}

TEST(no_stored_file_names_a_program) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    write_host("secret-gcc", "-DVALUE=101");
    ck_assert_int_eq(test_shell(BUILD "-ccbin ./secret-gcc --cache-dir c --with-source -o a.kjit").exit_code,
                     0);
    ck_assert_int_eq(
        test_shell("PATH=~:$PATH kjit embed a.cu --arch compute_80 -ccbin secret-gcc -o a.c --header a.h")
            .exit_code,
        0);
    ck_assert_str_eq(test_shell("rm ran; grep -rl secret-gcc c a.kjit a.c a.h").out, "");
    CONTAINS(test_shell("kjit build --from a.kjit --arch compute_86").out, "built");
    ck_assert_int_ne(test_shell("test -e ran").exit_code, 0);
    CONTAINS(test_shell("kjit build --from a.kjit --arch compute_86 -ccbin ./secret-gcc").out, "built");
    ck_assert_int_eq(test_shell("test -e ran").exit_code, 0);
}

TEST(a_host_compiler_that_is_too_new_can_be_allowed) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    // Only the toolkit's check is to see the version, since the host's own headers would trip over it.
    test_write(
        "new.h",
        "#include <features.h>\n#pragma push_macro(\"__GNUC__\")\n#undef __GNUC__\n#define __GNUC__ 99\n"
        "#include <crt/host_config.h>\n#pragma pop_macro(\"__GNUC__\")\n");
    write_host("gcc", "$(case $* in *__CUDACC__*) echo -D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__ -include "
                      "~/new.h; esac)");
    CONTAINS(test_shell(BUILD "-ccbin ./gcc").err, "supports with -ccbin");
    expect_value(100, INSPECT "-ccbin ./gcc -allow-unsupported-compiler");
    expect_value(100, "NVCC_APPEND_FLAGS=-allow-unsupported-compiler " INSPECT "-ccbin ./gcc -DOTHER");
}

TEST(conda_names_its_host_compiler_in_nvccs_variable) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    write_host("env/bin/" CONDA_HOST "-c++", "-DVALUE=101");
    expect_value(101, "NVCC_PREPEND_FLAGS=\" -ccbin=$HOME/env/bin/" CONDA_HOST "-c++\" " INSPECT);
}

// Files that only say which release they are, laid out as pip does.
static void write_wheels(const char *nvcc, const char *cicc, const char *linker) {
    const char *const parts[][2] = {
        {"bin/nvcc", nvcc}, {"bin/ptxas", nvcc}, {"nvvm/bin/cicc", cicc}, {"lib/libnvJitLink.so.13", linker}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        // The line lies across the end of a block.
        write_script(test_format("w/nvidia/cu13/%s", parts[i][0]),
                     test_format("#%16350sCuda compilation tools, release %s, V", "", parts[i][1]));
    test_write("w/nvidia/cu13/lib/libnvrtc.so.13", "");
    test_write("w/nvidia/cu13/lib/libnvrtc-builtins.so.13.1", "");
}

static const char *info(void) {
    return test_shell("KJIT_CUDA_HOME=~/w kjit info").out;
}

TEST(info_names_parts_from_other_releases) {
    write_wheels("13.1", "13.1", "13.2");
    test_write("w/nvidia_cuda_crt-13.1.80.dist-info/METADATA", "");
    CONTAINS(info(), "(nvJitLink 13.2)");
    LACKS(info(), "mixes");
    write_wheels("13.1", "13.5", "13.1");
    CONTAINS(info(), "beside NVRTC 13.1 it has nvcc's cicc 13.5; take all from one, as with `pip install "
                     "'nvidia-nvvm==13.1.*'`");
    write_wheels("13.10", "13.1", "13.0");
    test_write("w/nvidia_cuda_runtime-13.4.1.dist-info/METADATA", "");
    CONTAINS(info(), "it has nvJitLink 13.0, nvcc 13.10, the runtime's headers 13.4;");
}

TEST(an_environment_that_is_not_active_has_its_host_compiler_beside_nvcc) {
    write_wheels("13.1", "13.1", "13.1");
    write_script("w/nvidia/cu13/bin/" CONDA_HOST "-c++", "");
    CONTAINS(
        test_shell("kjit=$(command -v kjit); unset NVCC_CCBIN; PATH=/none KJIT_CUDA_HOME=~/w $kjit info").out,
        "/bin/" CONDA_HOST "-c++; it is nvcc 13.1\n");
}

// The real nvcc, under a script that says it is of another release.
static const char *toolkit_with_nvcc_of(const char *release) {
    const char *kit = test_toolkit_with_watched_nvcc("kit");
    test_write("kit/bin/nvcc", test_format("%s# Cuda compilation tools, release %s, V\n",
                                           test_read("kit/bin/nvcc"), release));
    return kit;
}

static void replace_ptxas(const char *line) {
    const char *real = test_shell("printf %%s $(readlink kit/bin/ptxas); rm kit/bin/ptxas").out;
    write_script("kit/bin/ptxas", test_format("%s\nexec '%s' \"$@\"", line, real));
}

TEST(an_error_that_a_mixture_causes_names_it) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    kjit_module_desc desc = {.code = "__global__ void k() {}",
                             .compiler = "nvcc",
                             .arch = "sm_80",
                             .cuda_home = toolkit_with_nvcc_of("19.5")};
    ck_assert_str_eq(test_compile(&desc)->choice.version, "nvcc 19.5");
    replace_ptxas("echo 'ptxas a.ptx, line 9; fatal   : Unsupported .version 15.5'; exit 1");
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE, "it has nvcc 19.5");
    desc.code = "__global__ void k() { mistake; }";
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE, "mistake");
    LACKS(kjit_last_error(), "mixes");
}

TEST(split_compile_is_kept_from_a_ptxas_that_lacks_it) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const char *kit = toolkit_with_nvcc_of("12.0");
    replace_ptxas("case $* in *split-compile*) exit 1; esac");
    const kjit_image *image =
        test_compile(DESC(.code = "__global__ void k() {}", .compiler = "nvcc", .arch = "sm_80",
                          .options = STRINGS("--split-compile=2"), .cuda_home = kit));
    ck_assert_uint_gt(image->cubin.size, 0);
}

TEST(a_part_of_nvcc_that_is_ended_from_outside_is_no_fault_of_the_source) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    write_host("gcc", "$(case $* in *__CUDA_ARCH__*) kill -TERM $$; esac)");
    FAILS(test_try_compile(DESC(.path = "a.cu", .options = STRINGS("-ccbin", "./gcc"))), KJIT_ERROR_DRIVER,
          "nvcc was ended from outside");
}
