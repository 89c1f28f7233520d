// C's `float complex` and `double complex` on the device, with the operators and the commonest functions of
// <complex.h>. std::complex would need libcu++, and take a second to compile.
#pragma once

template <class T> struct kjit_c_complex {
    typedef kjit_c_complex Z;
    T re, im;

    kjit_c_complex() = default;
    __device__ kjit_c_complex(T re, T im = 0) : re(re), im(im) {}
    template <class U> __device__ kjit_c_complex(kjit_c_complex<U> z) : re(z.re), im(z.im) {}

    // As friends, these take a real number on either side.
    friend __device__ Z operator+(Z a, Z b) {
        return {a.re + b.re, a.im + b.im};
    }
    friend __device__ Z operator-(Z a, Z b) {
        return {a.re - b.re, a.im - b.im};
    }
    friend __device__ Z operator-(Z a) {
        return {-a.re, -a.im};
    }
    friend __device__ Z operator*(Z a, Z b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend __device__ Z operator*(Z a, T b) {
        return {a.re * b, a.im * b};
    }
    friend __device__ Z operator*(T a, Z b) {
        return b * a;
    }
    friend __device__ Z operator/(Z a, T b) {
        return {a.re / b, a.im / b};
    }
    friend __device__ Z operator/(Z a, Z b) {
        T scale = fmax(fabs(b.re), fabs(b.im)); // So that no square overflows or vanishes.
        b = b / scale;
        return a / scale * conj(b) / (b.re * b.re + b.im * b.im);
    }
    friend __device__ bool operator==(Z a, Z b) {
        return a.re == b.re && a.im == b.im;
    }
    friend __device__ bool operator!=(Z a, Z b) {
        return !(a == b);
    }
    template <class U> __device__ Z &operator+=(U b) {
        return *this = *this + b;
    }
    template <class U> __device__ Z &operator-=(U b) {
        return *this = *this - b;
    }
    template <class U> __device__ Z &operator*=(U b) {
        return *this = *this * b;
    }
    template <class U> __device__ Z &operator/=(U b) {
        return *this = *this / b;
    }

    friend __device__ T creal(Z z) {
        return z.re;
    }
    friend __device__ T cimag(Z z) {
        return z.im;
    }
    friend __device__ T cabs(Z z) {
        return hypot(z.re, z.im);
    }
    friend __device__ T carg(Z z) {
        return atan2(z.im, z.re);
    }
    friend __device__ Z conj(Z z) {
        return {z.re, -z.im};
    }
    friend __device__ Z cexp(Z z) {
        return exp(z.re) * Z(cos(z.im), sin(z.im));
    }
};

// As in C, a double widens a float complex. The friends above would round it to a float.
template <class T, class Real> struct kjit_widened;
template <> struct kjit_widened<float, double> { typedef kjit_c_complex<double> type; };

#define KJIT_WIDENING_(op)                                                         \
    template <class T, class Real, class Z = typename kjit_widened<T, Real>::type> \
    __device__ auto operator op(kjit_c_complex<T> a, Real b) {                     \
        return Z(a) op b;                                                          \
    }                                                                              \
    template <class T, class Real, class Z = typename kjit_widened<T, Real>::type> \
    __device__ auto operator op(Real a, kjit_c_complex<T> b) {                     \
        return a op Z(b);                                                          \
    }
KJIT_WIDENING_(+)
KJIT_WIDENING_(-)
KJIT_WIDENING_(*)
KJIT_WIDENING_(/)
KJIT_WIDENING_(==)
KJIT_WIDENING_(!=)
