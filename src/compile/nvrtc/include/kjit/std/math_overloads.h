// The overloads of <cmath> for integers and mixed types, which nvcc has with no #include. Each costs NVRTC
// time, so the prelude uses these macros only for the functions that a source names.
#pragma once

namespace __kjit {
// These have a type only for a number: the first where it is an integer or an enumeration.
template <class _Tp, class = void> struct __integer {};
template <class _Tp>
struct __integer<_Tp, decltype((char *)0 + _Tp(), void(sizeof(char[!__is_class(_Tp)])))> {
    typedef double __type;
};
template <class _Tp, class _Up = int, class = void> struct __number {};
template <class _Tp, class _Up>
struct __number<_Tp, _Up, decltype(_Tp() * _Up(), void(sizeof(char[!__is_class(_Tp) && !__is_class(_Up)])))> {
    typedef double __type;
};
}

#define __KJIT_IF_INTEGER template <class _Tp, class = typename __kjit::__integer<_Tp>::__type
#define __KJIT_IF_NUMBERS template <class _Tp, class _Up, class = typename __kjit::__number<_Tp, _Up>::__type

#define __KJIT_UNARY(name) \
    __KJIT_IF_INTEGER> __device__ decltype(name(0.)) name(_Tp __x) { return name(double(__x)); }
#define __KJIT_BINARY(name) \
    __KJIT_IF_NUMBERS> __device__ double name(_Tp __x, _Up __y) { return name(double(__x), double(__y)); }
#define __KJIT_SCALING(name) \
    __KJIT_IF_INTEGER, class _Up> __device__ double name(_Tp __x, _Up __e) { return name(double(__x), __e); }
#define __KJIT_TERNARY(name)                                                                          \
    template <class _Tp, class _Up, class _Vp, class = typename __kjit::__number<_Tp, decltype(_Up() * _Vp())>::__type> \
    __device__ double name(_Tp __x, _Up __y, _Vp __z) { return name(double(__x), double(__y), double(__z)); }

// NVRTC lacks these altogether. The numbers are FP_NAN to FP_NORMAL.
#define __KJIT_CLASS_OF(x)                                                 \
    (x != x ? 0 : x == 0 ? 2 : x - x != 0 ? 1 \
     : (x < 0 ? -x : x) < (sizeof(x + 0.f) == 4 ? 1.175494351e-38F : 2.2250738585072014e-308) ? 3 : 4)
#define __KJIT_IS_fpclassify(name) __KJIT_OF_ONE(int, name, __KJIT_CLASS_OF(__x))
#define __KJIT_IS_isnormal(name) __KJIT_OF_ONE(bool, name, __KJIT_CLASS_OF(__x) == 4)
#define __KJIT_IS_isgreater(name) __KJIT_OF_TWO(name, __x > __y)
#define __KJIT_IS_isgreaterequal(name) __KJIT_OF_TWO(name, __x >= __y)
#define __KJIT_IS_isless(name) __KJIT_OF_TWO(name, __x < __y)
#define __KJIT_IS_islessequal(name) __KJIT_OF_TWO(name, __x <= __y)
#define __KJIT_IS_islessgreater(name) __KJIT_OF_TWO(name, __x < __y || __x > __y)
#define __KJIT_IS_isunordered(name) __KJIT_OF_TWO(name, __x != __x || __y != __y)
#define __KJIT_OF_ONE(type, name, value) \
    template <class _Tp, class = typename __kjit::__number<_Tp>::__type> __device__ type name(_Tp __x) { return value; }
#define __KJIT_OF_TWO(name, value) __KJIT_IF_NUMBERS> __device__ bool name(_Tp __x, _Up __y) { return value; }
#define __KJIT_CLASSIFY(name) __KJIT_IS_##name(name) namespace std { using ::name; }

// NVRTC's own functions of these names return other types than nvcc's, and cannot be overloaded away. So the
// prelude goes on to make each name a macro for one of these.
#define __KJIT_POW(name)                                                                 \
    __device__ inline float __kjit_pow(float __x, float __y) { return pow(__x, __y); }    \
    __device__ inline double __kjit_pow(double __x, double __y) { return pow(__x, __y); } \
    __KJIT_IF_NUMBERS> __device__ double __kjit_pow(_Tp __x, _Up __y) { return pow(double(__x), double(__y)); }
#define __KJIT_PREDICATE(name)                                                \
    __device__ inline bool __kjit_##name(float __x) { return name(__x); }  \
    __device__ inline bool __kjit_##name(double __x) { return name(__x); } \
    __KJIT_IF_INTEGER> __device__ bool __kjit_##name(_Tp __x) { return name(double(__x)); }
