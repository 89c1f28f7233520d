// Finds what NVRTC would accept and yet read otherwise than nvcc. It errs towards finding one, which only
// sends the source to nvcc. What NVRTC refuses outright needs no looking for.
#ifndef KJIT_COMPILE_MEANING_DIFFERENCES_H
#define KJIT_COMPILE_MEANING_DIFFERENCES_H

#include "compile/nvrtc/input.h"

// All that stay with NVRTC. tests/compile/nvcc/preprocessor_test.c holds each against nvcc.
#define COVERED_DIRECTIVES \
    "define undef if ifdef ifndef elif else endif include include_next line error warning pragma"
#define COVERED_PRAGMAS                                                                                   \
    "once pack unroll nounroll ivdep loop omp message warning region endregion diagnostic nv_diagnostic " \
    "nv_diag_suppress "                                                                                   \
    "nv_diag_warning nv_diag_default diag_suppress diag_default nv_exec_check_disable hd_warning_disable"

// nvcc reads these before any source, and takes them from an -I folder if it can. Where the names in a folder
// vary with the host's libraries, the whole folder counts. It cannot do without those of the second list, so
// a header in their place counts only if it goes on to the real one.
#define IMPLICIT_HEADERS                                                                                     \
    "alloca.h assert.h builtin_types.h compare concepts ctype.h device_atomic_functions.h device_types.h "   \
    "endian.h features-time64.h initializer_list limits.h math.h new sm_20_atomic_functions.h "              \
    "sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h sm_32_intrinsics.h "                     \
    "sm_35_atomic_functions.h sm_35_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h stdc-predef.h " \
    "stdio.h stdlib.h string.h strings.h surface_indirect_functions.h texture_indirect_functions.h time.h "  \
    "utility debug/assertions.h debug/debug.h ext/numeric_traits.h ext/type_traits.h linux/limits.h "        \
    "sys/select.h bits/ gnu/ pstl/ tr1/"
#define VITAL_HEADERS \
    "cmath cstdlib cuda_runtime.h features.h limits stdarg.h stddef.h type_traits sys/cdefs.h sys/types.h"

// The function objects of <functional>.
#define FUNCTORS                                                                                       \
    "plus minus multiplies divides modulus negate less* greater* *equal_to bit_and bit_*or logical_* " \
    "reference_wrapper"

// Each of these leaves `out->what` NULL where it finds nothing.

// Before a compile. It covers all that NVRTC would read, but for the toolkit's headers and kjit's own.
kjit_status kjit_find_difference(const struct nvrtc_input *input, struct finding *out);

// Its parts that look at directives and macros, at expressions, and at attributes which change the layout of
// a struct.
kjit_status kjit_find_preprocessor_difference(const struct nvrtc_input *input, struct finding *out);
kjit_status kjit_find_expression_difference(const struct nvrtc_input *input, struct finding *out);
kjit_status kjit_find_layout_difference(const struct nvrtc_input *input, struct finding *out);

// A word that may declare a function.
struct declarator {
    struct token last, name; // `last` stands before it.
    struct lexer after;
    struct bytes macro_params; // Of the macro whose body this is.
    bool is_template;
};

// Whether it declares one that a library's may beat under only one of the compilers.
bool kjit_may_lose_to_library(const struct nvrtc_input *input, struct declarator it);

// Whether one that may be global gives a body to one of CUDA's built-in functions. nvcc ignores that, and
// NVRTC does so only for constant arguments. `by_macro` is what the second says of the source.
bool kjit_may_define_built_in(const struct nvrtc_input *input, struct declarator it, bool by_macro);
bool kjit_macro_may_name_built_in(const struct words *words);

// The first word that the host's options of that group may define, or NULL. See image/host_options.h.
const struct word *kjit_find_host_macro(const struct words *words, size_t group);

// After a compile: a warning that NVRTC ignored something.
kjit_status kjit_find_ignored(const struct nvrtc_input *input, const diagnostics *log, struct finding *out);

// Host code in the source itself that NVRTC is sure to refuse, so that it need not be tried.
kjit_status kjit_find_host_program(const struct source *source, struct finding *out);

// `what` is NULL where there was no memory to make it.
kjit_status kjit_finding_at(const struct file *file, const char *at, const char *what, struct finding *out);

// Ends a search with a finding. `check` has the members `input`, `file` and `out`.
#define FOUND(check, at, ...)          \
    kjit_finding_at((check)->file, at, \
                    kjit_arena_format((check)->input->includes.table->arena, __VA_ARGS__), (check)->out)

#endif
