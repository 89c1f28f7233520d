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
template <int, __code...> struct __row { typedef __row __type; };
template <class __R, class...> struct __join : __R {};
template <int __n, __code... __a, __code... __b, class... __R>
struct __join<__row<__n, __a...>, __row<0, __b...>, __R...> : __join<__row<__n, __a..., __b...>, __R...> {};

// A layout is a number for a type, in bits: 15, kind 4-7, size from 8. After an array (kind 11) comes its
// element's layout, and after a pointer one number for its target. After a struct come its members, and 13. A
// member is a number, in bits: 14, name 4-15, offset from 16; and then its layout.
template <class __T, __code __k = __kind<__T>::__value & 15>
struct __leaf : __row<0, 15 | (__is_union(__T) ? 10 : __k) << 4 | __code(sizeof(__T)) << 8> {};
template <class> struct __members;
template <class __T, bool = __is_class(__T) && (__kind<__T>::__value & 15) == 8> struct __layout : __leaf<__T> {};
template <class __T> struct __shape : __layout<__T> {};
template <class __T> struct __shape<const __T> : __shape<__T> {};
template <class __T> struct __shape<volatile __T> : __shape<__T> {};
template <class __T> struct __shape<const volatile __T> : __shape<__T> {};
template <class __T> struct __shape<__T *__restrict__> : __shape<__T *> {};
template <class __T> struct __layout<__T, true>
    : __join<typename __leaf<__T>::__type, typename __members<__T>::__type, __row<0, 13> > {};
template <class __T, decltype(sizeof 0) __n> struct __layout<__T[__n], false>
    : __join<typename __leaf<__T[__n], 11>::__type, typename __shape<__T>::__type> {};
template <class __T> struct __layout<__T[], false> : __row<0, 15 | 10 << 4> {};
template <class __T> struct __layout<__T *, false>
    : __row<0, 15 | 7 << 4 | 8 << 8, 15 | (__target<__T>::__value & 0xf0) | (__target<__T>::__value >> 32) << 8> {};

// It takes only a data member.
template <class __M, class __C, class __O>
__device__ auto __data(__M __C::*, __O) -> decltype(void(__is<sizeof(__M)>()));
template <class __R, __code __name, __code __offset, class __T> struct __member
    : __join<__R, __row<0, 14 | __name << 4 | __offset << 16>, typename __shape<__T>::__type> {};

// A parameter's number is followed by the layout of its value or its pointee, unless that is a plain number.
template <class __T, bool> struct __detail : __row<0> {};
template <class __T> struct __detail<__T, true> : __shape<__T> {};
template <class __T, __code __c = __param<__T>::__value>
struct __whole : __join<__row<0, __c>, typename __detail<__T, (__c & 15) == 8>::__type> {};
template <class __T, __code __c> struct __whole<__T *, __c>
    : __join<__row<0, __c>, typename __detail<__T, (__c >> 4 & 15) == 7 || (__c >> 4 & 15) == 8>::__type> {};
template <class __T, __code __c> struct __whole<__T &, __c> : __whole<__T *, __c> {};

template <int __n, class> struct __describe { typedef void __type; };
template <int __n, class... __A>
struct __describe<__n, void (*)(__A...)> : __join<__row<__n>, typename __whole<__A>::__type...> {};

// Instantiating it gives an error that spells the numbers and the types.
template <int, class> struct __refuse {};
template <int __n, class... __A> struct __refuse<__n, void (*)(__A...)> {
    typedef typename __describe<__n, void (*)(__A...)>::__type::__absent __type;
};

// An overload that takes __none gives each guessed name a meaning. It returns int, so it is never the one
// that is deduced.
struct __none {};
template <class... __A> __device__ auto __of(void (*__kernel)(__A...), int) -> decltype(__kernel);
__device__ int __of(int (*)(__none *), long);
__device__ int __of(const volatile void *, long);

// A variable is asked about as a kernel that takes its address.
template <class __T> __device__ auto __of_variable(__T *) -> void (*)(__T *);
__device__ int __of_variable(__none (*)[]);

#ifdef __CUDACC_RTC__
// With no bound it is never defined, so it leaves nothing in the code.
template <class...> extern __device__ char __tell[];
#else
template <class...> __device__ void __tell() {}
#endif
}
