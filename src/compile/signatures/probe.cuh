// Goes after the source, to make the compiler spell out each kernel's parameters in a symbol or an error.
// Every name is a reserved one, since the user's macros are still defined.
namespace __kjit_probe {
// A kjit_type, in bits: kind 0-3, pointee_kind 4-7, flags 8-15, size 16-31, pointee_size 32-63.
typedef decltype(0ULL) __code;
template <__code __c> struct __is { enum : __code { __value = __c }; };

template <class __T, class = void> struct __number : __is<8> {};
template <class __T>
struct __number<__T, decltype(void(__is<(__T(0.5) < __T(1))>()))> : __is<__T(0.5) ? 5 : __T(0) < __T(-1) ? 4 : 3> {};

template <class __T, int = __is_enum(__T) + 2 * (__is_class(__T) || __is_union(__T))>
struct __kind : __number<__T> {};
template <> struct __kind<decltype(true)> : __is<1> {};
template <> struct __kind<decltype(' ')> : __is<2> {};
template <> struct __kind<decltype(nullptr)> : __is<7> {};
template <class __T> struct __kind<__T *, 0> : __is<7> {};
template <class __T> struct __kind<__T, 1> : __is<__kind<__underlying_type(__T)>::__value | 2 << 8> {};
template <class __T> struct __kind<__T, 2> : __is<__is_empty(__T) ? 9 : 8> {};
#ifdef __CUDA_FP16_TYPES_EXIST__
template <> struct __kind< ::__half, 2> : __is<5> {};
#endif
#ifdef __CUDA_BF16_TYPES_EXIST__
template <> struct __kind< ::__nv_bfloat16, 2> : __is<6> {};
#endif

template <class __T, class = void> struct __object : __is<0> {};
template <class __T>
struct __object<__T, decltype(void(__is<sizeof(__T)>()))>
    : __is<(__kind<__T>::__value & 15) << 4 | (__kind<__T>::__value & 0xff00) | __code(sizeof(__T)) << 32> {};

// Only a function stays the same when it is made const.
template <class __T, class __C = const __T> struct __pointee : __object<__T> {};
template <class __T> struct __pointee<__T, __T> : __is<8 << 8> {};
template <> struct __pointee<void> : __is<0> {};
template <class __T> struct __target : __pointee<__T> {};
template <class __T> struct __target<volatile __T> : __pointee<__T> {};
template <class __T> struct __target<const __T> : __is<__pointee<__T>::__value | 1 << 8> {};
template <class __T> struct __target<const volatile __T> : __target<const __T> {};

template <class __T> struct __param : __is<__kind<__T>::__value | sizeof(__T) << 16> {};
template <class __T> struct __param<__T *> : __is<7 | 8 << 16 | __target<__T>::__value> {};
template <class __T> struct __param<__T &> : __is<__param<__T *>::__value | 4 << 8> {};

template <class __T> struct __same { typedef __T __type; };
template <int, __code...> struct __row {};
template <int __n, class> struct __describe { typedef void __type; };
template <int __n, class... __A> struct __describe<__n, void (*)(__A...)> {
    typedef __row<__n, __param<__A>::__value...> __type;
};

// Instantiating it gives an error that spells the numbers and the types.
template <int, class> struct __refuse {};
template <int __n, class... __A> struct __refuse<__n, void (*)(__A...)> {
    typedef typename __row<__n, __param<__A>::__value...>::__absent __type;
};

// An overload that takes __none gives each guessed name a meaning. It returns int, so it is never the one
// that is deduced.
struct __none;
template <class... __A> __device__ auto __of(void (*__kernel)(__A...), int) -> decltype(__kernel);
__device__ int __of(int (*)(__none *), long);
__device__ int __of(const volatile void *, long);

#ifdef __CUDACC_RTC__
// With no bound it is never defined, so it leaves nothing in the code.
template <class...> extern __device__ char __tell[];
#else
template <class...> __device__ void __tell() {}
#endif
}
