/// A complex float and its arithmetic, the same in C, C++ and kernels. A kernel needs no option to
/// `#include <kjit/complex.h>`. Its own names are reserved ones, which no macro of yours can have.
#ifndef KJIT_COMPLEX_H
#define KJIT_COMPLEX_H

#ifdef __CUDACC__
#define KJIT_COMPLEX_ inline __host__ __device__
#else
#define KJIT_COMPLEX_ static inline
#endif

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

/// Laid out as cuFloatComplex and float2 are.
typedef struct __attribute__((__aligned__(8))) kjit_complex {
    float re, im;
} kjit_complex;

KJIT_COMPLEX_ kjit_complex kjit_complex_make(float __re, float __im) {
    kjit_complex __z = {__re, __im};
    return __z;
}

KJIT_COMPLEX_ kjit_complex kjit_complex_add(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_make(__a.re + __b.re, __a.im + __b.im);
}

KJIT_COMPLEX_ kjit_complex kjit_complex_subtract(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_make(__a.re - __b.re, __a.im - __b.im);
}

/// A kernel may fuse a multiplication and an addition, so its last bit can differ from the host's.
KJIT_COMPLEX_ kjit_complex kjit_complex_multiply(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_make(__a.re * __b.re - __a.im * __b.im, __a.re * __b.im + __a.im * __b.re);
}

/// Works in double, in which no square of a float overflows or vanishes.
KJIT_COMPLEX_ kjit_complex kjit_complex_divide(kjit_complex __a, kjit_complex __b) {
    double __re = __b.re, __im = __b.im, __norm = __re * __re + __im * __im;
    return kjit_complex_make((float)((__a.re * __re + __a.im * __im) / __norm),
                             (float)((__a.im * __re - __a.re * __im) / __norm));
}

KJIT_COMPLEX_ kjit_complex kjit_complex_conjugate(kjit_complex __z) {
    return kjit_complex_make(__z.re, -__z.im);
}

/// On the host this needs the maths library, -lm.
KJIT_COMPLEX_ float kjit_complex_abs(kjit_complex __z) {
    return hypotf(__z.re, __z.im);
}

#ifdef __cplusplus
extern "C++" {
KJIT_COMPLEX_ kjit_complex operator+(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_add(__a, __b);
}
KJIT_COMPLEX_ kjit_complex operator-(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_subtract(__a, __b);
}
KJIT_COMPLEX_ kjit_complex operator*(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_multiply(__a, __b);
}
KJIT_COMPLEX_ kjit_complex operator/(kjit_complex __a, kjit_complex __b) {
    return kjit_complex_divide(__a, __b);
}
}
#endif

#endif
