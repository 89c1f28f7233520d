// The overloads of <cmath> for integers and mixed types, which nvcc has with no #include. Each costs NVRTC
// time, so the prelude uses these macros only for the functions that a source may name.
#pragma once

namespace __kjit {
template <bool> struct __if {};
template <> struct __if<true> { typedef double __type; };

// The host's templates take no class, enumeration or long double either.
template <class _Tp, class _Up = int, class _Sum = decltype(_Tp() * _Up() * 1.)>
using __numbers = typename __if<!__is_class(_Tp) && !__is_class(_Up) && !__is_enum(_Tp) && !__is_enum(_Up) &&
                                sizeof(_Sum) == sizeof(double)>::__type;

template <class _Tp, class _Up> struct __promoted { typedef double __type; };
template <> struct __promoted<float, float> { typedef float __type; };
}

#define __KJIT_IF_INTEGER template <class _Tp, class = __kjit::__numbers<_Tp>, class = decltype(_Tp() % 2)
#define __KJIT_IF_NUMBERS template <class _Tp, class _Up, class = __kjit::__numbers<_Tp, _Up>

#define __KJIT_UNARY(name) \
    __KJIT_IF_INTEGER> __device__ decltype(name(0.)) name(_Tp __x) { return name(double(__x)); }
#define __KJIT_BINARY(name) \
    __KJIT_IF_NUMBERS> __device__ double name(_Tp __x, _Up __y) { return name(double(__x), double(__y)); }
#define __KJIT_SCALING(name) \
    __KJIT_IF_INTEGER, class _Up> __device__ double name(_Tp __x, _Up __e) { return name(double(__x), __e); }
#define __KJIT_QUOTIENT(name) \
    __KJIT_IF_NUMBERS> __device__ double name(_Tp __x, _Up __y, int *__q) { return name(double(__x), double(__y), __q); }
#define __KJIT_TERNARY(name)                                                                                  \
    template <class _Tp, class _Up, class _Vp, class = __kjit::__numbers<_Tp, _Up>, class = __kjit::__numbers<_Vp>> \
    __device__ double name(_Tp __x, _Up __y, _Vp __z) { return name(double(__x), double(__y), double(__z)); }

// NVRTC has its own of these for float and double, which give an int. Namespace std gets only the template.
#define __KJIT_PREDICATE(name)                                                                      \
    namespace std {                                                                                 \
    template <class _Tp, class = __kjit::__numbers<_Tp>> __device__ bool name(_Tp __x) {            \
        return ::name(typename __kjit::__promoted<_Tp, float>::__type(__x));                        \
    }                                                                                               \
    }                                                                                               \
    using std::name;

// NVRTC declares pow(double, int) and pow(float, int), and computes them by multiplying. The first is given
// nvcc's body here. The second has the wrong type, so namespace std leaves it out.
#define __KJIT_POW(name)                                                                            \
    __device__ __forceinline__ double pow(double __x, int __y) { return pow(__x, double(__y)); }    \
    namespace std {                                                                                 \
    __KJIT_IF_NUMBERS, class _Real = typename __kjit::__promoted<_Tp, _Up>::__type>                 \
    __device__ _Real pow(_Tp __x, _Up __y) { return ::pow(_Real(__x), _Real(__y)); }                \
    }                                                                                               \
    using std::pow;

// This makes each call of the second ambiguous, however it is spelled, and so leaves the source to nvcc.
#define __KJIT_REFUSE_POW __device__ float pow(float, int, struct __use_std_pow * = 0);

// NVRTC lacks these altogether. The numbers are FP_NAN to FP_NORMAL.
#define __KJIT_CLASS_OF(x)                                                 \
    (x != x ? 0 : x == 0 ? 2 : x - x != 0 ? 1 \
     : (x < 0 ? -x : x) < (sizeof(x) == 4 ? 1.175494351e-38F : 2.2250738585072014e-308) ? 3 : 4)
#define __KJIT_IS_fpclassify(name) __KJIT_OF_ONE(int, name, __KJIT_CLASS_OF(__x))
#define __KJIT_IS_isnormal(name) __KJIT_OF_ONE(bool, name, __KJIT_CLASS_OF(__x) == 4)
#define __KJIT_IS_isgreater(name) __KJIT_OF_TWO(name, __x > __y)
#define __KJIT_IS_isgreaterequal(name) __KJIT_OF_TWO(name, __x >= __y)
#define __KJIT_IS_isless(name) __KJIT_OF_TWO(name, __x < __y)
#define __KJIT_IS_islessequal(name) __KJIT_OF_TWO(name, __x <= __y)
#define __KJIT_IS_islessgreater(name) __KJIT_OF_TWO(name, __x < __y || __x > __y)
#define __KJIT_IS_isunordered(name) __KJIT_OF_TWO(name, __x != __x || __y != __y)
#define __KJIT_OF_ONE(type, name, value)                                                   \
    template <class _Tp, class = __kjit::__numbers<_Tp>> __device__ type name(_Tp __a) { \
        typename __kjit::__promoted<_Tp, float>::__type __x = __a;                         \
        return value;                                                                      \
    }
#define __KJIT_OF_TWO(name, value)                                          \
    __KJIT_IF_NUMBERS> __device__ bool name(_Tp __a, _Up __b) {             \
        typename __kjit::__promoted<_Tp, _Up>::__type __x = __a, __y = __b; \
        return value;                                                       \
    }
#define __KJIT_CLASSIFY(name) __KJIT_IS_##name(name) namespace std { using ::name; }
