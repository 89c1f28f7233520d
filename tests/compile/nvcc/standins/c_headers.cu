// What the C headers give a kernel, as numbers that nvcc and kjit must agree on.
#include <assert.h>
#include <cassert>
#include <cctype>
#include <cerrno>
#include <cfloat>
#include <cinttypes>
#include <ciso646>
#include <climits>
#include <cmath>
#include <cstdalign>
#include <cstdarg>
#include <cstdbool>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <iso646.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <memory.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>
#include "record.cuh"

#define INTEGER(name) TYPE(name), TYPE(std::name)

struct Row { char tag; double values[3]; };

KERNEL {
    // For each __KJIT_INT( in cstdint: INTEGER
    INTEGER(uint8_t), INTEGER(uint16_t), INTEGER(uint32_t), INTEGER(uint64_t), INTEGER(uintptr_t), INTEGER(uintmax_t);
    INTEGER(uint_least8_t), INTEGER(uint_least16_t), INTEGER(uint_least32_t), INTEGER(uint_least64_t);
    INTEGER(uint_fast8_t), INTEGER(uint_fast16_t), INTEGER(uint_fast32_t), INTEGER(uint_fast64_t);
    TYPE(std::size_t), TYPE(std::ptrdiff_t), TYPE(ssize_t), TYPE(off_t), TYPE(std::time_t), TYPE(std::clock_t), TYPE(std::max_align_t);
    TYPE(uint), TYPE(ushort), TYPE(ulong), TYPE(u_char), TYPE(u_short), TYPE(u_int), TYPE(u_long);
    TYPE(u_int8_t), TYPE(u_int16_t), TYPE(u_int32_t), TYPE(u_int64_t), TYPE(std::nullptr_t), PUT(sizeof(std::FILE *));
    PUT(INT8_C(1)), PUT(UINT8_C(1)), PUT(INT16_C(1)), PUT(UINT16_C(1)), PUT(INT32_C(1)), PUT(UINT32_C(1));
    PUT(INT64_C(1)), PUT(UINT64_C(1)), PUT(INTMAX_C(1)), PUT(UINTMAX_C(1)), PUT(offsetof(Row, values[1]));
    PUT(std::labs(zero - 5)), PUT(std::llabs(zero - 5)), TYPE(decltype(std::clock())), TYPE(decltype(std::printf("")));
    PUT(__builtin_popcount(zero - 2)), PUT(__builtin_popcountll(zero - 2)), PUT(__builtin_clz(zero + 6));
    PUT(__builtin_clzll(zero + 6)), TYPE(decltype(cudaGetCurrentGraphExec() == (CUgraphExec_st *)0));
    cudaGridDependencySynchronize(), cudaTriggerProgrammaticLaunchCompletion();
    char *text = (char *)std::malloc(4);
    std::memset(text, 'a', 4);
    std::memcpy(text, "xy", 1 + zero);
    PUT(text[0] + text[1]);
    assert(!zero);
    std::free(text);
}
