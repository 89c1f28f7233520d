/// A complex float and its arithmetic, the same in C, C++ and kernels. A kernel needs no option to
/// `#include <kjit/complex.h>`.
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
typedef struct __attribute__((aligned(8))) kjit_complex {
    float re, im;
} kjit_complex;

KJIT_COMPLEX_ kjit_complex kjit_complex_make(float re, float im) {
    kjit_complex z = {re, im};
    return z;
}

KJIT_COMPLEX_ kjit_complex kjit_complex_add(kjit_complex a, kjit_complex b) {
    return kjit_complex_make(a.re + b.re, a.im + b.im);
}

KJIT_COMPLEX_ kjit_complex kjit_complex_subtract(kjit_complex a, kjit_complex b) {
    return kjit_complex_make(a.re - b.re, a.im - b.im);
}

/// A kernel may fuse a multiplication and an addition, so its last bit can differ from the host's.
KJIT_COMPLEX_ kjit_complex kjit_complex_multiply(kjit_complex a, kjit_complex b) {
    return kjit_complex_make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/// Works in double, in which no square of a float overflows or vanishes.
KJIT_COMPLEX_ kjit_complex kjit_complex_divide(kjit_complex a, kjit_complex b) {
    double re = b.re, im = b.im, norm = re * re + im * im;
    return kjit_complex_make((float)((a.re * re + a.im * im) / norm),
                             (float)((a.im * re - a.re * im) / norm));
}

KJIT_COMPLEX_ kjit_complex kjit_complex_conjugate(kjit_complex z) {
    return kjit_complex_make(z.re, -z.im);
}

/// On the host this needs the maths library, -lm.
KJIT_COMPLEX_ float kjit_complex_abs(kjit_complex z) {
    return hypotf(z.re, z.im);
}

#ifdef __cplusplus
extern "C++" {
KJIT_COMPLEX_ kjit_complex operator+(kjit_complex a, kjit_complex b) {
    return kjit_complex_add(a, b);
}
KJIT_COMPLEX_ kjit_complex operator-(kjit_complex a, kjit_complex b) {
    return kjit_complex_subtract(a, b);
}
KJIT_COMPLEX_ kjit_complex operator*(kjit_complex a, kjit_complex b) {
    return kjit_complex_multiply(a, b);
}
KJIT_COMPLEX_ kjit_complex operator/(kjit_complex a, kjit_complex b) {
    return kjit_complex_divide(a, b);
}
}
#endif

#endif
