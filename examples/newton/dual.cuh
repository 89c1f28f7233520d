// Complex numbers that carry their derivative, so that a formula differentiates itself.
#pragma once

struct Complex {
    float re, im;
};

inline __device__ Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
inline __device__ Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
inline __device__ Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline __device__ float norm2(Complex a) { return a.re * a.re + a.im * a.im; }
inline __device__ Complex operator/(Complex a, Complex b) {
    float scale = 1 / norm2(b);
    return a * Complex{b.re * scale, -b.im * scale};
}

struct Dual {
    Complex value, slope;
    __device__ Dual(float real) : value{real, 0}, slope{0, 0} {}
    __device__ Dual(Complex value, Complex slope) : value(value), slope(slope) {}
};

inline __device__ Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
inline __device__ Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
inline __device__ Dual operator-(Dual a) { return 0 - a; }
inline __device__ Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
inline __device__ Dual operator/(Dual a, Dual b) {
    Complex value = a.value / b.value;
    return {value, (a.slope - value * b.slope) / b.value};
}

inline __device__ Dual exp(Dual a) {
    float size = __expf(a.value.re);
    Complex value = {size * __cosf(a.value.im), size * __sinf(a.value.im)};
    return {value, value * a.slope};
}
inline __device__ Dual log(Dual a) {
    return {{logf(norm2(a.value)) / 2, atan2f(a.value.im, a.value.re)}, a.slope / a.value};
}
inline __device__ Dual pow(Dual a, Dual b) { return exp(b * log(a)); }
inline __device__ Dual pow(Dual a, int n) {
    Dual power = 1;
    for (int left = abs(n); left; left /= 2, a = a * a)
        if (left % 2) power = power * a;
    return n < 0 ? 1 / power : power;
}
inline __device__ Dual pow(Dual a, double b) { return pow(a, Dual(b)); }
inline __device__ Dual sqrt(Dual a) { return pow(a, 0.5); }
inline __device__ Dual sinh(Dual a) { return (exp(a) - exp(-a)) * 0.5; }
inline __device__ Dual cosh(Dual a) { return (exp(a) + exp(-a)) * 0.5; }
inline __device__ Dual times_i(Dual a) { return {{-a.value.im, a.value.re}, {-a.slope.im, a.slope.re}}; }
inline __device__ Dual sin(Dual a) { return -times_i(sinh(times_i(a))); }
inline __device__ Dual cos(Dual a) { return cosh(times_i(a)); }
inline __device__ Dual tan(Dual a) { return sin(a) / cos(a); }
