#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <memory.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "expect.h"

typedef unsigned int uint32_t, uint; // As people do, beside the real ones.
struct Record { char tag; double value; };
static_assert(offsetof(Record, value) == 8, "");
constexpr float infinity = INFINITY;
__device__ float table[] = {INFINITY, -HUGE_VALF, NAN};

HAS_TYPE(long, int64_t());
HAS_TYPE(unsigned long, std::uint64_t());
HAS_TYPE(unsigned long, uintptr_t());
HAS_TYPE(long, int_fast16_t());
HAS_TYPE(signed char, int8_t());
HAS_TYPE(unsigned long, UINT64_C(1));
HAS_TYPE(long, INT64_MIN);
HAS_TYPE(unsigned, UINT32_MAX);
HAS_TYPE(int, UINT16_MAX);
HAS_TYPE(long, LONG_MAX);
HAS_TYPE(unsigned long long, ULLONG_MAX);
HAS_TYPE(size_t, SIZE_MAX);
HAS_TYPE(float, std::sqrt(1.f));
HAS_TYPE(double, std::sqrt(1));
HAS_TYPE(double, pow(1.f, 2.0));
HAS_TYPE(float, std::pow(1.f, 2.f));
HAS_TYPE(double, std::fmax(1.f, 2));
HAS_TYPE(float, std::abs(1.f));
HAS_TYPE(long, std::abs(1L));
#if INT64_MAX != 9223372036854775807 || UINT8_MAX != 255 || INT32_MIN + 1 != -2147483647 || CHAR_BIT != 8
#error The limits must work in a condition.
#endif

ANSWER {
    float two = 2.f * one;
    EXPECT(__float_as_uint(FLT_MAX * one) == 0x7f7fffff && __float_as_uint(FLT_MIN * one) == 0x00800000);
    EXPECT(__float_as_uint(FLT_EPSILON) == 0x34000000 && __float_as_uint(FLT_TRUE_MIN) == 1);
    EXPECT(__double_as_longlong(DBL_MAX) == 0x7fefffffffffffff && __double_as_longlong(DBL_MIN) == 1LL << 52);
    EXPECT(DBL_EPSILON * (one * 1LL << 52) == 1 && __double_as_longlong(M_PI * one) == 0x400921fb54442d18);
    EXPECT(fabs(M_E - exp(one)) < 1e-15 && fabs(M_SQRT1_2 * M_SQRT2 - one) < 1e-15 && fabs(M_LN2 - log(2 * one)) < 1e-15);
    EXPECT(table[zero] == infinity && std::isinf(table[one]) && table[one] < 0 && std::isnan(table[2 * one]));
    EXPECT(std::sqrt(16 * one) == 4 && fabs(pow(two, 3.0) - 8) < 1e-12 && std::floor(two + .5f) == 2);
    EXPECT(std::fma(two, 3, 1.0) == 7 && std::ldexp(one, 3) == 8 && std::trunc(one) == 1 && std::lround(two + .5f) == 3);
    EXPECT(std::abs(-2.5 * one) == 2.5 && std::copysign(3, -two) == -3 && !std::signbit(one));
    EXPECT((uint8_t)(256 + one) == 1 && UINT64_MAX + one == 0 && INT_MAX + (int64_t)one == 1LL << 31);

    char text[8];
    std::memset(text, zero, sizeof text);
    std::memcpy(text, "abcd", 4);
    EXPECT(text[3] == 'd' && sizeof PRId64 == 3 && EINVAL == 22 && EXIT_FAILURE == 1);
    assert(one == 1);
    return 42;
}
