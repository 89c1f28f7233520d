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

#define PUT(...) *o++ = (long long)(__VA_ARGS__)
#define BITS(...) PUT(__double_as_longlong(__VA_ARGS__))
#define TYPE(...) PUT(sizeof(__VA_ARGS__) * 1000 + alignof(__VA_ARGS__))

// A number for each fundamental type, so that `long` and `long long` differ.
template <class T> struct Id;
#define ID(type, number) template <> struct Id<type> { enum { value = number }; };
ID(bool, 1) ID(signed char, 2) ID(unsigned char, 3) ID(short, 4) ID(unsigned short, 5) ID(int, 6) ID(unsigned, 7)
ID(long, 8) ID(unsigned long, 9) ID(long long, 10) ID(unsigned long long, 11) ID(float, 12) ID(double, 13)

template <class... T> __device__ void put_types(long long *&o) {
    int ids[] = {Id<T>::value...};
    for (int id : ids) PUT(id);
}

#define BOTH(x) PUT(Id<decltype(x)>::value), BITS(x)
#define UNARY(f) BOTH(f(x)), BOTH(f(n)), BOTH(std::f(x)), BOTH(std::f(n))
#define BINARY(f) BOTH(f(x, x + 1)), BOTH(f(x, n)), BOTH(f(n, x)), BOTH(f(x, 0.3)), BOTH(std::f(0.3 + x, n))

struct Row { char tag; double values[3]; };

extern "C" __global__ void k(long long *o) {
    const int n = 1 + (int)*o;
    const float x = 0.7f * n;
    put_types<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, int_least8_t, uint_least16_t,
              int_least32_t, uint_least64_t, int_fast8_t, uint_fast8_t, int_fast16_t, uint_fast16_t, int_fast32_t,
              uint_fast32_t, int_fast64_t, uint_fast64_t, intptr_t, uintptr_t, intmax_t, uintmax_t, size_t, ptrdiff_t,
              ssize_t, off_t, time_t, clock_t, uint, ushort, ulong, u_char, u_int64_t, float_t, double_t,
              decltype(INT64_C(1)), decltype(UINT32_C(1)), decltype(UINT16_C(1)), decltype(UINTMAX_C(1))>(o);
    TYPE(max_align_t);
    PUT(offsetof(Row, values[1]));
    PUT(sizeof(PRId64 PRIu32 PRIxPTR PRIX8));
    UNARY(acos), UNARY(acosh), UNARY(asin), UNARY(asinh), UNARY(atan), UNARY(cbrt), UNARY(ceil), UNARY(cos);
    UNARY(cosh), UNARY(erf), UNARY(erfc), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(fabs), UNARY(floor), UNARY(abs);
    UNARY(log), UNARY(log10), UNARY(log1p), UNARY(log2), UNARY(logb), UNARY(ilogb), UNARY(lrint), UNARY(llround);
    UNARY(nearbyint), UNARY(rint), UNARY(round), UNARY(sin), UNARY(sinh), UNARY(sqrt), UNARY(tan), UNARY(tanh);
    UNARY(tgamma), UNARY(trunc);
    BOTH(isnan(x)), BOTH(std::isinf(x / (n - 1))), BOTH(isfinite(x)), BOTH(signbit(-x)), BOTH(std::signbit(-0.5 * x));
    BINARY(atan2), BINARY(copysign), BINARY(fdim), BINARY(fmax), BINARY(fmin), BINARY(fmod), BINARY(hypot);
    BINARY(nextafter), BINARY(pow), BINARY(remainder);
    BOTH(ldexp(x, 3)), BOTH(ldexp(n, 3)), BOTH(scalbn(x, 3)), BOTH(fma(x, x, x)), BOTH(fma(x, n, x));
    char text[4];
    memset(text, 'a', sizeof text);
    std::memcpy(text, "xy", n);
    PUT(text[0] + text[1]);
}
