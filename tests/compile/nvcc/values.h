// Runs a.cu's kernel `k(long long *)` as nvcc itself builds it, and as kjit does.
#ifndef KJIT_TESTS_NVCC_VALUES_H
#define KJIT_TESTS_NVCC_VALUES_H

#include "compile/nvcc/toolkits.h"
#include "compile/nvrtc/input.h"

#define RELAXED "--expt-relaxed-constexpr"

enum { MOST_VALUES = 1 << 16 };

// Each gives what the kernel wrote over zeros, or NULL where the source does not compile. nvcc's messages go
// to nvcc.log. `compiler` may be NULL.
const long long *test_values_from_nvcc(const char *const *options);
const long long *test_values(kjit_module_desc desc, const char **compiler);

// What the scan is given for `desc->code`.
const struct nvrtc_input *test_nvrtc_input(struct arena *arena, const kjit_module_desc *desc);

#endif
