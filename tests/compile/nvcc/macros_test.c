// Holds kjit's knowledge of macros against nvcc's preprocessor, header by header.
#include "compile/nvcc/values.h"

#include "base/buffer.h"
#include "compile/inputs/host_macros.h"
#include "compile/inputs/includes.h"
#include "compile/meaning/differences.h"

static struct arena arena;

static string_vector words_of(const char *text) {
    string_vector words = {0};
    OK(kjit_strings_split(&arena, text, " \n", &words));
    return words;
}

static const char *includes_of(const char *headers) {
    string_vector names = words_of(headers);
    const char *text = "";
    for (size_t i = 0; i < names.count; i++) text = test_format("%s#include <%s>\n", text, names.items[i]);
    return text;
}

static string_vector defined_by_nvcc(const char *includes) {
    test_write("a.cu", includes);
    struct test_run run =
        test_shell("%s -arch=compute_90 -E -Xcompiler -dM a.cu | grep -oP '^#define \\K\\w+'", test_nvcc());
    ck_assert_int_eq(run.exit_code, 0);
    return words_of(run.out);
}

// The source tests each macro, as a user's would, and the log says which are not defined.
static const char *undefined_under_nvrtc(const char *includes, string_vector names) {
    struct buffer code = {0};
    kjit_buffer_text(&code, includes);
    for (size_t i = 0; i < names.count; i++)
        kjit_buffer_format(&code, "#ifndef %s\n#warning lacks %s;\n#endif\n", names.items[i], names.items[i]);
    const char *log = test_compile(DESC(.code = code.data, .compiler = "nvrtc", .arch = "compute_90"))->log;
    kjit_buffer_free(&code);
    return log;
}

static unsigned groups_included(const char *includes) {
    return kjit_macro_groups_included(&test_nvrtc_input(&arena, DESC(.code = includes))->includes);
}

static const char *const HEADERS[] = {
    "",
    "assert.h ctype.h iso646.h limits.h math.h stddef.h stdio.h stdlib.h string.h time.h sys/types.h cassert "
    "cctype "
    "climits cmath cstddef cstdio cstdlib cstring ctime cuda_runtime.h device_launch_parameters.h "
    "math_constants.h "
    "cuda_fp16.h cuda_bf16.h cuComplex.h",
    "float.h",
    "stdint.h",
    "inttypes.h",
    "errno.h",
    "stdbool.h stdalign.h stdarg.h memory.h",
    "malloc.h",
    "cuda.h",
    ("algorithm array atomic bitset complex exception functional iostream iterator limits memory new numeric "
     "optional sstream stdexcept string tuple type_traits utility variant vector"),
    ("cooperative_groups.h mma.h curand_kernel.h cuda/atomic cuda/barrier cuda/std/cstdint "
     "cub/block/block_reduce.cuh"),
};

TEST_EACH(each_macro_that_nvrtc_lacks_is_known_to_differ, HEADERS) {
    const char *includes = includes_of(HEADERS[_i]), *unknown = "";
    string_vector names = defined_by_nvcc(includes);
    const char *lacking = undefined_under_nvrtc(includes, names);
    unsigned included = groups_included(includes);
    ck_assert_uint_gt(names.count, 300);
    CONTAINS(lacking, "lacks PATH_MAX;");
    for (size_t i = 0; i < names.count; i++) {
        if (!strstr(lacking, test_format("lacks %s;", names.items[i]))) continue;
        struct bytes name = kjit_bytes(names.items[i]);
        const struct macro_group *group = kjit_macro_group_of(name);
        if (!group && kjit_macro_may_be_private(name) && !kjit_macro_is_like_a_guard(name)) continue;
        if (!group || (group->headers && !(included >> (group - kjit_macro_groups) & 1)))
            unknown = test_format("%s %s", unknown, names.items[i]);
    }
    ck_assert_msg(!*unknown, "not listed:%.3000s", unknown);
}

TEST(the_compilers_own_macros_are_known_to_differ) {
    test_write("a.cu", "");
    string_vector names =
        words_of(test_shell("%s -arch=compute_90 -E -Xcompiler -dM,-nostdinc,-D__CUDA_RUNTIME_H__ a.cu | "
                            "grep -oP '^#define \\K\\w+' | grep -v __CUDA_RUNTIME_H__",
                            test_nvcc())
                     .out);
    const char *lacking = undefined_under_nvrtc("", names), *unknown = "";
    CONTAINS(lacking, "lacks __GNUC__;");
    for (size_t i = 0; i < names.count; i++)
        if (strstr(lacking, test_format("lacks %s;", names.items[i])) &&
            !kjit_macro_group_of(kjit_bytes(names.items[i])))
            unknown = test_format("%s %s", unknown, names.items[i]);
    ck_assert_msg(!*unknown, "not listed:%.3000s", unknown);
}

static const char *const HOST_OPTIONS[] = {"-Os",
                                           "-Ofast",
                                           "-march=native",
                                           "-fopenmp,-fopenacc,-pthread",
                                           "-fno-exceptions,-fno-rtti,-fsanitize=address",
                                           "-fPIC,-fstack-protector-strong,-fchar8_t,-frounding-math",
                                           "-fsignaling-nans,-fcf-protection",
                                           "-fabi-version=11,-faligned-new=64,-ftree-parallelize-loops=2",
                                           "-std=c++14"};

TEST_EACH(a_macro_that_a_host_option_changes_sends_the_source_to_nvcc, HOST_OPTIONS) {
    const char *option = test_format("-Xcompiler=%s", HOST_OPTIONS[_i]), *unknown = "";
    test_write("a.cu", "");
    string_vector names =
        words_of(test_shell("for o in '' %s; do %s -arch=compute_90 -E -Xcompiler -dM $o a.cu; done | sort | "
                            "uniq -u | grep -oP '^#define \\K\\w+' | sort -u",
                            option, test_nvcc())
                     .out);
    ck_assert_uint_gt(names.count, 1);
    for (size_t i = 0; i < names.count; i++) {
        struct finding found;
        OK(kjit_find_difference(
            test_nvrtc_input(&arena, DESC(.code = test_format("#ifdef %s\n#endif\n", names.items[i]),
                                          .options = STRINGS(option))),
            &found));
        if (!found.what) unknown = test_format("%s %s", unknown, names.items[i]);
    }
    ck_assert_msg(!*unknown, "not listed:%.3000s", unknown);
}

TEST(names_that_users_choose_are_not_taken_for_the_hosts) {
    string_vector names = words_of(
        "STA_COUNT LC_DEBUG SYS_DEBUG SCHED_STATIC CLONE_COUNT SEEK_AHEAD RENAME_ALL M_PIXELS M_LOG_SIZE "
        "INTERVAL_MAX INTERP_WIDTH FLT_TYPE PRIORITY PRIMES_8 FILE_NAME_MAX CPU_ORACLE CHAR_MAP MOD_ERROR");
    for (size_t i = 0; i < names.count; i++)
        ck_assert_msg(!kjit_macro_group_of(kjit_bytes(names.items[i])), "%s is listed", names.items[i]);
}

// Each macro of the stand-ins that is a number has to have nvcc's value, size and signedness. A string has a
// sum.
EMULATOR_TEST(the_stand_ins_macros_have_the_real_values) {
    SKIP_UNLESS(test_has_math_libraries(), "the headers of cuBLAS and cuFFT");
    enum { MOST = 1500 };
    static double values[2][MOST];
    static const char *const COMPILERS[] = {"nvrtc", "nvcc"};
    const char *code = test_format(
        "%s__device__ int sum(const char *s) { return *s ? *s + 256 * sum(s + 1) : 0; }\n__global__ void "
        "k(double *o) {\n",
        includes_of("cerrno cfloat cinttypes climits cmath cstdint cstdio cstdlib ctime cufft.h"));
    string_vector names = {0};
    for (size_t i = 0; i < kjit_standins_count; i++) {
        struct scan scan = {0};
        OK(kjit_scan_source(&arena, kjit_standins[i].contents, &scan));
        for (size_t k = 0; k < scan.macros.count; k++) {
            const struct macro *macro = &scan.macros.items[k];
            if (macro->takes_arguments || !macro->body.size ||
                kjit_is_among(macro->name,
                              "__KJIT* __CUDACC_RTC__ THRUST* throw __*_TYPE__ __aarch64__ __x86* __amd64__"))
                continue;
            const char *name = test_format("%.*s", BYTES_ARGS(macro->name));
            OK(kjit_strings_add(&arena, &names, name));
            const char *value = *macro->body.data == '"' ? test_format("sum(%s)", name) : name;
            code = test_format("%s#ifdef %s\n*o++ = %s; *o++ = sizeof(%s); *o++ = decltype(%s)(-1) / "
                               "2;\n#else\n#error %s\n#endif\n",
                               code, name, value, name, value, name);
        }
    }
    ck_assert_uint_gt(names.count, 100);
    ck_assert_uint_le(3 * names.count, MOST);
    for (size_t i = 0; i < 2; i++) {
        kjit_module *module;
        double *out = test_zeros(sizeof values[i]);
        OK(module_load_or_build(
            test_device(),
            DESC(.code = test_format("%s}", code), .compiler = COMPILERS[i], .options = STRINGS("-w")),
            &module));
        OK(kjit_launch(module, "k", ONE_THREAD, out));
        OK(kjit_copy(test_device(), values[i], out, MOST));
    }
    for (size_t i = 0; i < 3 * names.count; i++)
        ck_assert_msg(
            values[0][i] == values[1][i] || (values[0][i] != values[0][i] && values[1][i] != values[1][i]),
            "%s (%zu): %g, and nvcc's is %g", names.items[i / 3], i % 3, values[0][i], values[1][i]);
}

TEST(a_body_for_any_built_in_function_sends_the_source_to_nvcc) {
    const char *unknown = "";
    test_write("a.cu", "");
    // Under both compilers, the C library's own functions ignore a body.
    string_vector names = words_of(
        test_shell(
            "%s -arch=compute_90 -E a.cu | grep -v '^#' | tr '\\n;{}' ' \\n@\\n' | grep device_builtin | "
            "grep -v @ | sed -E 's/__attribute__ *\\(\\(([^()]|\\([^()]*\\))*\\)\\)//g' | "
            "grep -oP '^[^(]*?\\K\\w+(?= *\\()' | grep -vxE 'mem...|printf|__attribute__' | sort -u",
            test_nvcc())
            .out);
    ck_assert_uint_gt(names.count, 400);
    for (size_t i = 0; i < names.count; i++) {
        struct finding found;
        OK(kjit_find_difference(
            test_nvrtc_input(&arena, DESC(.code = test_format("__device__ int %s(int) {}", names.items[i]))),
            &found));
        if (!found.what) unknown = test_format("%s %s", unknown, names.items[i]);
    }
    ck_assert_msg(!*unknown, "not listed:%.3000s", unknown);
}
