// The rest of <cmath>. kjit includes it when the compiler misses one of these, so that others do not pay.
#pragma once
#include <cmath>

__KJIT_UNARY(acos) __KJIT_UNARY(acosh) __KJIT_UNARY(asin) __KJIT_UNARY(asinh) __KJIT_UNARY(atan)
__KJIT_UNARY(atanh) __KJIT_UNARY(cbrt) __KJIT_UNARY(cosh) __KJIT_UNARY(erf) __KJIT_UNARY(erfc)
__KJIT_UNARY(exp2) __KJIT_UNARY(expm1) __KJIT_UNARY(lgamma) __KJIT_UNARY(log10) __KJIT_UNARY(log1p)
__KJIT_UNARY(logb) __KJIT_UNARY(nearbyint) __KJIT_UNARY(rint) __KJIT_UNARY(round) __KJIT_UNARY(sinh)
__KJIT_UNARY(tan) __KJIT_UNARY(tanh) __KJIT_UNARY(tgamma) __KJIT_UNARY(trunc)

#define __KJIT_WHOLE(type, name) \
    template <class _Tp, class = typename __kjit::__integer<_Tp>::__type> __device__ type name(_Tp __x) { return name(double(__x)); }
__KJIT_WHOLE(bool, isfinite) __KJIT_WHOLE(bool, isinf) __KJIT_WHOLE(bool, isnan) __KJIT_WHOLE(bool, signbit)
__KJIT_WHOLE(int, ilogb) __KJIT_WHOLE(long, lrint) __KJIT_WHOLE(long, lround)
__KJIT_WHOLE(long long, llrint) __KJIT_WHOLE(long long, llround)
#undef __KJIT_WHOLE

template <class _Tp, class _Up, class _Vp, class = typename __kjit::__number<_Tp, decltype(_Up() * _Vp())>::__type>
__device__ double fma(_Tp __x, _Up __y, _Vp __z) { return fma(double(__x), double(__y), double(__z)); }
template <class _Tp, class = typename __kjit::__integer<_Tp>::__type>
__device__ double ldexp(_Tp __x, int __e) { return ldexp(double(__x), __e); }
template <class _Tp, class = typename __kjit::__integer<_Tp>::__type>
__device__ double scalbn(_Tp __x, int __e) { return scalbn(double(__x), __e); }
template <class _Tp, class = typename __kjit::__integer<_Tp>::__type>
__device__ double frexp(_Tp __x, int *__e) { return frexp(double(__x), __e); }

template <class _Tp, class = typename __kjit::__number<_Tp>::__type> __device__ int fpclassify(_Tp __x) {
    double __least = sizeof(__x + 0.f) == 4 ? 1.175494351e-38F : 2.2250738585072014e-308;
    return isnan(__x) ? FP_NAN : isinf(__x) ? FP_INFINITE : __x == 0 ? FP_ZERO
         : fabs(__x) < __least ? FP_SUBNORMAL : FP_NORMAL;
}
template <class _Tp, class = typename __kjit::__number<_Tp>::__type>
__device__ bool isnormal(_Tp __x) { return fpclassify(__x) == FP_NORMAL; }

#define __KJIT_COMPARE(name, test) \
    template <class _Tp, class _Up, class = typename __kjit::__number<_Tp>::__type> __device__ bool name(_Tp __x, _Up __y) { return test; }
__KJIT_COMPARE(isgreater, __x > __y) __KJIT_COMPARE(isgreaterequal, __x >= __y)
__KJIT_COMPARE(isless, __x < __y) __KJIT_COMPARE(islessequal, __x <= __y)
__KJIT_COMPARE(islessgreater, __x < __y || __x > __y) __KJIT_COMPARE(isunordered, __x != __x || __y != __y)
#undef __KJIT_COMPARE

namespace std {
using ::acos; using ::acosh; using ::asin; using ::asinh; using ::atan; using ::atanh; using ::cbrt;
using ::cosh; using ::erf; using ::erfc; using ::exp2; using ::expm1; using ::fma; using ::fpclassify;
using ::frexp; using ::ilogb; using ::isfinite; using ::isgreater; using ::isgreaterequal; using ::isinf;
using ::isless; using ::islessequal; using ::islessgreater; using ::isnan; using ::isnormal;
using ::isunordered; using ::ldexp; using ::lgamma; using ::llrint; using ::llround; using ::log10;
using ::log1p; using ::logb; using ::lrint; using ::lround; using ::nearbyint; using ::rint; using ::round;
using ::scalbn; using ::signbit; using ::sinh; using ::tan; using ::tanh; using ::tgamma; using ::trunc;
}
