// The options of nvcc and NVRTC, in each spelling, and those that are refused.
#include "compile/options/options.h"

#include "support/test.h"

static struct arena arena;

static const char *joined(string_vector list) {
    const char *text = "";
    for (size_t i = 0; i < list.count; i++) text = test_format("%s%s%s", text, i ? " | " : "", list.items[i]);
    return text;
}

static struct options parse(const char *const *arguments) {
    struct options options;
    OK(kjit_options_parse(&arena, arguments, &options));
    return options;
}

static const struct {
    const char *arguments[6], *flags;
} translations[] = {
    {{"-DX=1"}, "--define-macro=X=1"},
    {{"-D", "X=1"}, "--define-macro=X=1"},
    {{"-D X=1"}, "--define-macro=X=1"},
    {{"-DX"}, "--define-macro=X=1"},
    {{"--define-macro", "X"}, "--define-macro=X=1"},
    {{"-DX="}, "--define-macro=X="},
    {{"-DA=1,B=2", "-DC,D"},
     "--define-macro=A=1 | --define-macro=B=2 | --define-macro=C=1 | --define-macro=D=1"},
    {{"-DLIST=1,2", "-DT=pair<int,float>"}, "--define-macro=LIST=1,2 | --define-macro=T=pair<int,float>"},
    {{"-DE=a\\,b=2", "-DF(a,b)=g(a,b=1)"}, "--define-macro=E=a,b=2 | --define-macro=F(a,b)=g(a,b=1)"},
    {{"-DT=unsigned int", "-DD=a -x"}, "--define-macro=T=unsigned int | --define-macro=D=a -x"},
    {{"-DS=\"a -DB,c=1\""}, "--define-macro=S=\"a -DB,c=1\""},
    {{"-UX", "-DX", "-U", "Y,Z"},
     "--undefine-macro=X | --define-macro=X=1 | --undefine-macro=Y | --undefine-macro=Z"},
    {{"-G", "-lineinfo", "-w"}, "--device-debug | --generate-line-info | --disable-warnings"},
    {{"-use_fast_math", "--fmad", "false", "-ftz=1"}, "--use_fast_math | --fmad=false | --ftz=true"},
    {{"-maxrregcount", "32", "--maxrregcount=32"}, "--maxrregcount=32 | --maxrregcount=32"},
    {{"-std=gnu++20", "--std", "c++11"}, "--std=c++20 | --std=c++14"},
    {{"-dc", "-rdc", "true"}, "--relocatable-device-code=true | --relocatable-device-code=true"},
    {{"-Xptxas", "-v", "-Xptxas=-O1 -v"}, "--ptxas-options=-v | --ptxas-options=-O1 -v"},
    {{"-Xcompiler", "-fPIC,-DHOST=2,-Wall"}, "--define-macro=HOST=2"},
    {{"--compiler-options", "'-DA' \"-DB\"", "-Wp,-UC"},
     "--define-macro=A=1 | --define-macro=B=1 | --undefine-macro=C"},
    {{"-Xcompiler=--coverage,--param,ssp-buffer-size=4,-Wl\\,--as-needed,-DA"}, "--define-macro=A=1"},
    {{"-DN=1", "-Xcompiler=-UN,-DM,-fno-signed-zeros"}, "--define-macro=N=1 | --define-macro=M=1"},
    {{"-Xcudafe", "--diag_suppress 177"}, "-Xcudafe=--diag_suppress=177"},
    {{"-Werror", "all-warnings"}, "-Xcudafe=--promote_warnings"},
    {{"-Werror", "-G"}, "--device-debug"},
    {{"-O3", "-g", "-m64", "-Wall", "-lcudart"}, ""},
    {{"-ccbin", "g++", "-x", "cu", "--expt-relaxed-constexpr"}, ""},
    {{"--extended-lambda", "-c", "-o", "a.o", ""}, ""},
    {{"-L/opt/lib", "-t4", "--threads", "2", "-Wno-deprecated-gpu-targets"}, ""},
};

TEST_EACH(spellings_get_one_form, translations) {
    ck_assert_str_eq(joined(parse(translations[_i].arguments).flags), translations[_i].flags);
}

TEST(paths_are_set_apart) {
    struct options options =
        parse(STRINGS("-isystem", "last", "-Ia b", "-I", "c,d", "--include-path=e", "-include", "first.h",
                      "--pre-include=second.h", "-Xcompiler=-If"));
    ck_assert_str_eq(joined(options.include_dirs), "f | a b | c,d | e | last");
    ck_assert_str_eq(joined(options.pre_includes), "first.h | second.h");
    ck_assert_uint_eq(options.flags.count, 0);
    ck_assert_uint_eq(parse(NULL).flags.count, 0);
}

TEST(host_options_that_define_macros_are_kept_in_nvccs_order) {
    struct options options = parse(STRINGS("-O", "3", "-noeh", "-march", "native", "-Xcompiler",
                                           "-O0,-fPIC,-fprofile-use=fast-math,-pthread"));
    ck_assert_str_eq(joined(options.host_options),
                     "-fno-exceptions | -march=native | -O0 | -fPIC | -pthread | -O3");
}

TEST(what_is_dropped_is_listed) {
    ck_assert_str_eq(joined(parse(STRINGS("-O3", "-G", "-Xlinker", "-s", "-lm", "-l", "l")).dropped),
                     "-O3 | -Xlinker -s | -lm | -l l");
}

static const struct {
    const char *arguments[5], *arch, *targets;
} architectures[] = {
    {{"-arch=sm_80", "--gpu-architecture", "sm_90a"}, "sm_90a", ""},
    {{"-arch=compute_80"}, "compute_80", ""},
    {{"-arch=native"}, NULL, ""},
    {{"-arch=compute_80", "-code=sm_86"}, "sm_86", "sm_86"},
    {{"-gencode", "arch=compute_90a,code=sm_90a"}, "sm_90a", "sm_90a"},
    {{"--generate-code=arch=compute_80,code=[compute_80,sm_80]"}, "sm_80", "sm_80"},
    {{"-gencode=arch=compute_80,code=sm_80", "-gencode=code=\\\"sm_90\\\",arch=compute_90"},
     NULL,
     "sm_80 | sm_90"},
};

TEST_EACH(architectures_are_set_apart, architectures) {
    struct options options = parse(architectures[_i].arguments);
    ck_assert_pstr_eq(options.arch, architectures[_i].arch);
    ck_assert_str_eq(joined(options.targets), architectures[_i].targets);
    ck_assert_uint_eq(options.flags.count, 0);
}

static const struct {
    const char *arguments[3], *message;
} refusals[] = {
    {{"-fopenmp -DX=1"}, "several options"},
    {{"--use-fast-meth"}, "unknown compiler option \"--use-fast-meth\""},
    {{"-lineinf"}, "unknown compiler option \"-lineinf\""},
    {{"kernel.cu"}, "unknown compiler option \"kernel.cu\""},
    {{"-"}, "unknown compiler option"},
    {{"-DX=1 -DY=2"}, "\"-DX=1 -DY=2\" holds several options"},
    {{"-Ia -Ib"}, "holds several options"},
    {{"-O3 -G"}, "holds several options"},
    {{"-std=c++17 -O3"}, "holds several options"},
    {{"-I"}, "-I needs a value"},
    {{"-Xcompiler", "-U"}, "-U needs a value"},
    {{"-arch="}, "needs a value"},
    {{"-D", "-G"}, "\"-G\" is not NAME or NAME=VALUE"},
    {{"-DX=1\n#include <a>"}, "line break"},
    {{"-G=1"}, "takes no value"},
    {{"--fmad=maybe"}, "takes true or false, not \"maybe\""},
    {{"-std=c11"}, "not a C++ standard"},
    {{"-gencode", "arch=compute_90"}, "names no architecture"},
    {{"--pch"}, "--pch is not supported: a precompiled header"},
    {{"-Xcudafe", "--preinclude=a.h"}, "\"--preinclude=a.h\" is not supported"},
    {{"-Xcompiler", "-O2,-funsigned-char"}, "-funsigned-char is not supported"},
    {{"-Xcompiler", "-Wall,--unsigned-char"}, "--unsigned-char is not supported"},
    {{"-Xcompiler=--fast-math"}, "form with one dash"},
    {{"-Xcompiler=--machine-avx2"}, "form with one dash"},
    {{"-Xcompiler=--openmp"}, "form with one dash"},
    {{"-Xcompiler=--define-macro=N=1"}, "form with one dash"},
    {{"-Xcompiler=-specs=hardened"}, "-specs=hardened is not supported"},
    {{"-Xcompiler=-fplugin=fast-math"}, "-fplugin=fast-math is not supported"},
    {{"-Xcompiler=-Bother"}, "may change device code too; leave it out"},
    {{"-Xcompiler=-fpermitted-flt-eval-methods=c11"}, "may change device code too; leave it out"},
    {{"-Xcompiler=-isysroot,root"}, "changes device code too"},
    {{"-Xcompiler", "-fexec-charset=IBM1047"}, "changes device code too"},
    {{"-Xcompiler=-fwide-exec-charset=UTF-16"}, "changes device code too"},
    {{"-Xcompiler", "-DS=\\\"s\\\""}, "pass it with -D"},
    {{"-Xcompiler", "'-DN=5 -2'"}, "in quotes"},
    {{"-Xcompiler", "-DN=\"1 + 2\""}, "in quotes"},
    {{"-Xptxas", "--apply-controls=tuned"}, "cannot follow a file"},
};

TEST_EACH(bad_options_are_named, refusals) {
    struct options options;
    FAILS(kjit_options_parse(&arena, refusals[_i].arguments, &options), KJIT_ERROR_ARGUMENT,
          refusals[_i].message);
}

TEST(a_command_line_can_be_split) {
    for (const char *const *at = STRINGS("-I", "-D", "-gencode", "-Xcompiler", "--std"); *at; at++)
        ck_assert_msg(kjit_option_takes_next(*at), "%s", *at);
    for (const char *const *at = STRINGS("-Ia", "-O3", "-G", "-std=c++17", "--unknown", "a.cu"); *at; at++)
        ck_assert_msg(!kjit_option_takes_next(*at), "%s", *at);
}
