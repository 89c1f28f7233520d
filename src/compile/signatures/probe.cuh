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
#ifdef __CUDA_FP8_TYPES_EXIST__
template <> struct __kind< ::__nv_fp8_e4m3, 2> : __is<14> {};
template <> struct __kind< ::__nv_fp8_e5m2, 2> : __is<15> {};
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

// An answer is a row of numbers. Rows name each other by a checksum, so a type that is used many times is
// spelled once. A tree only carries rows into a symbol, where the mangling leaves out repeats.
template <int, __code...> struct __row {};
template <class...> struct __tree;
#ifdef __KJIT_ANSWER_IN_ERRORS
template <class __R> struct __said { typedef typename __R::__absent __type; };
#else
template <class __R> struct __said { typedef __R __type; };
#endif

__device__ constexpr __code __mix(__code __c) { return (__c ^ __c >> 31) * 0x9e3779b97f4a7c15ULL; }
template <int __n> __device__ constexpr __code __sum(const __code (&__c)[__n], int __from = 0, int __size = __n) {
    return __size == 1 ? __c[__from] : __sum(__c, __from, __size / 2) + __sum(__c, __from + __size / 2, __size - __size / 2);
}

// A type's row is 0, its checksum, kind and size, its list of names, its parts' places, and their checksums. A
// class has a part for each name, with a checksum of 0 where it has no such member. The place is then the
// name's number, and from bit 16 the offset. An array (kind 11) has its element, and a pointer its target.
struct __nothing { enum : __code { __id = 0, __weight = 0 }; typedef void __type; };
template <__code __place, class __Part> struct __at;
template <__code __k, __code __size, __code __list = 0, class... __Parts> struct __node;
template <__code __k, __code __size, __code __list, __code... __place, class... __P>
struct __node<__k, __size, __list, __at<__place, __P>...> {
    enum : __code {
        __id = __mix(__sum({__mix(__mix(__size << 4 | __k) + __list) + 1, __mix(__mix(__place) + __P::__id)...})),
        __weight = __sum({1ULL, __P::__weight...})
    };
    typedef __row<0, __id, __k, __size, __list, __place..., __P::__id...> __numbers;
    typedef __tree<typename __said<__numbers>::__type, typename __P::__type...> __type;
};

// Structs that each hold the last one twice have a tree that doubles with each line of source. So one with
// too many parts in all is raw (kind 10).
template <class __T, __code __size, bool = (__T::__weight <= 1 << 16)> struct __bounded : __T {};
template <class __T, __code __size> struct __bounded<__T, __size, false> : __node<10, __size> {};

// __N is a list of names, which members.c writes: __N::__of<__T>::__type is a __tree with a pointer to an __at for
// each. A type at a __depth of 30 is raw.
template <class __T, class __N, int __depth, bool = __is_class(__T) && (__kind<__T>::__value & 15) == 8>
struct __layout : __node<__is_union(__T) ? 10 : __kind<__T>::__value & 15, sizeof(__T)> {};
template <class __T, class __N, int __depth, bool = (__depth < 30)> struct __shape : __layout<__T, __N, __depth> {};
template <class __T, class __N, int __depth> struct __shape<__T, __N, __depth, false> : __node<10, sizeof(__T)> {};
template <class __N, int __depth, bool __near> struct __shape<void, __N, __depth, __near> : __nothing {};
template <class __N, int __depth> struct __shape<void, __N, __depth, false> : __nothing {};

template <class __T> struct __bare { typedef __T __type; };
template <class __T> struct __bare<const __T> : __bare<__T> {};
template <class __T> struct __bare<volatile __T> : __bare<__T> {};
template <class __T> struct __bare<const volatile __T> : __bare<__T> {};
template <class __T> struct __bare<__T *__restrict__> : __bare<__T *> {};

// The type of a data member, from that of its address.
template <class> struct __member { typedef void __type; };
template <class __M, class __C> struct __member<__M __C::*> : __bare<__M> {};

template <__code __size, class __N, int __depth, class> struct __class;
template <__code __size, class __N, int __depth, __code... __place, class... __M>
struct __class<__size, __N, __depth, __tree<__at<__place, __M> *...> >
    : __bounded<__node<8, __size, __N::__list, __at<__place, __shape<typename __member<__M>::__type, __N, __depth> >...>,
                __size> {};
template <class __T, class __N, int __depth, class = void> struct __members
    : __class<sizeof(__T), __N, __depth + 1, typename __N::template __of<__T>::__type> {};
template <bool> struct __only_if {};
template <> struct __only_if<true> { typedef void __type; };
template <class __T, class __N, int __depth> struct __layout<__T, __N, __depth, true> : __members<__T, __N, __depth> {};
template <class __T, decltype(sizeof 0) __n, class __N, int __depth> struct __layout<__T[__n], __N, __depth, false>
    : __node<11, sizeof(__T[__n]), 0, __at<0, __shape<__T, __N, __depth + 1> > > {};
template <class __T, class __N, int __depth> struct __layout<__T[], __N, __depth, false> : __node<10, 0> {};
template <class __T, class __N, int __depth> struct __layout<__T *, __N, __depth, false>
    : __node<7, 8, 0, __at<0, __node<(__target<__T>::__value >> 4 & 15), (__target<__T>::__value >> 32)> > > {};
#ifdef __CUDA_FP8_TYPES_EXIST__
// These keep their lanes in one integer.
template <__code __k, __code __n> struct __lanes : __node<11, __n, 0, __at<0, __node<__k, 1> > > {};
template <class __N, int __depth> struct __layout< ::__nv_fp8x2_e4m3, __N, __depth, true> : __lanes<14, 2> {};
template <class __N, int __depth> struct __layout< ::__nv_fp8x4_e4m3, __N, __depth, true> : __lanes<14, 4> {};
template <class __N, int __depth> struct __layout< ::__nv_fp8x2_e5m2, __N, __depth, true> : __lanes<15, 2> {};
template <class __N, int __depth> struct __layout< ::__nv_fp8x4_e5m2, __N, __depth, true> : __lanes<15, 4> {};
#endif

// The layout of a parameter's value or its pointee, unless that is a plain number.
template <class __T, class __N, bool> struct __detail : __nothing {};
template <class __T, class __N> struct __detail<__T, __N, true> : __shape<typename __bare<__T>::__type, __N, 0> {};
template <class __T, class __N, __code __c = __param<__T>::__value>
struct __whole : __detail<__T, __N, (__c & 15) == 8> {};
template <class __T, class __N, __code __c>
struct __whole<__T *, __N, __c> : __detail<__T, __N, (__c >> 4 & 15) == 7 || (__c >> 4 & 15) == 8> {};
template <class __T, class __N, __code __c> struct __whole<__T &, __N, __c> : __whole<__T *, __N, __c> {};

// A signature is a type whose parts are its parameters, each with its code for a place.
template <class __N, class __F> struct __signature : __nothing { typedef void __asked; };
template <class __N, class... __A>
struct __signature<__N, void (*)(__A...)> : __node<0, 0, 0, __at<__param<__A>::__value, __whole<__A, __N> >...> {
    typedef void (*__asked)(__A...);
};

// The row for some questions is the first one's number, from 1, and their signatures' checksums.
template <int __n, class... __S> struct __answers {
    typedef __tree<typename __said<__row<__n, __S::__id...> >::__type, typename __S::__type...> __type;
};

// Instantiating it gives errors that spell the rows and the types.
template <int, class, class> struct __refuse {};
template <int __n, class __N, class... __A>
struct __refuse<__n, __N, void (*)(__A...)> : __answers<__n, __signature<__N, void (*)(__A...)> > {};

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
