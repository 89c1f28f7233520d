// Makes toolkits out of links to the real one, with nvcc left out or watched.
#ifndef KJIT_TESTS_NVCC_TOOLKITS_H
#define KJIT_TESTS_NVCC_TOOLKITS_H

#include "compile/compiled.h"

// The real nvcc's path, quoted for a shell, with -ccbin.
const char *test_nvcc(void);

// These give an absolute path for `.cuda_home`.
const char *test_toolkit_without_nvcc(void);

// Its nvcc is a script that adds a line to "nvcc-runs" and then runs the real one.
const char *test_toolkit_with_watched_nvcc(const char *folder);
int test_nvcc_runs(void);

// The wheels that tools/setup.sh installs leave out cuBLAS and cuFFT, which are large.
bool test_has_math_libraries(void);

#endif
