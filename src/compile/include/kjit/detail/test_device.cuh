// The device's half of `kjit test`. None of this is part of the API. Its names are reserved ones, which no
// macro of a user's can meet.
#ifndef KJIT_DETAIL_TEST_DEVICE_CUH
#define KJIT_DETAIL_TEST_DEVICE_CUH

#include <kjit/detail/test_channel.h>

namespace kjit_testing {

// A template, so that the linked parts of a module have one between them.
template <class = void> __device__ kjit_test_channel __channel;

struct __site {
    const char *__file;
    int __line;
    const char *__text;
};

__device__ inline kjit_test_shape __shape(dim3 __grid = 1, dim3 __block = 1, unsigned long long __shared_bytes = 0) {
    return {{__grid.x, __grid.y, __grid.z}, {__block.x, __block.y, __block.z}, __shared_bytes};
}

__device__ inline bool __begin(kjit_test_shape __wanted) {
    if (__channel<>.__running) return true;
    __channel<>.__shape = __wanted;
    return false;
}

__device__ __noinline__ inline void __copy_text(char *__to, unsigned __size, const char *__from) {
    unsigned __i = 0;
#pragma unroll 1
    for (; __i + 1 < __size && __from[__i]; __i++) __to[__i] = __from[__i];
    __to[__i] = 0;
}

__device__ inline void __note(kjit_test_site &__to, __site __from) {
    __copy_text(__to.__file, sizeof __to.__file, __from.__file);
    __copy_text(__to.__text, sizeof __to.__text, __from.__text);
    __to.__line = __from.__line;
}

// ---- Expectations

// The overloads rank a type: an integer or enum, a pointer, what converts to a double, anything else.
template <int _Rank> struct __rank : __rank<_Rank - 1> {};
template <> struct __rank<0> {};
template <bool> struct __only_if {};
template <> struct __only_if<true> { using __type = int; };

__device__ inline kjit_test_value __floating(unsigned __kind, double __number) {
    kjit_test_value __value{__kind};
    __value.__number = __number;
    return __value;
}

template <class _Type, typename __only_if<!__is_class(_Type) && !__is_union(_Type)>::__type = 0>
__device__ auto __value_of(const _Type &__x, __rank<3>) -> decltype((void)(int(__x) + sizeof(__x & __x)), kjit_test_value()) {
    return {unsigned(__x < _Type(1) && __x != _Type() ? KJIT_TEST_SIGNED : KJIT_TEST_UNSIGNED), 0, {(unsigned long long)__x}};
}
template <class _Type, typename __only_if<__is_enum(_Type)>::__type = 0>
__device__ kjit_test_value __value_of(const _Type &__x, __rank<4>) {
    return __value_of(__underlying_type(_Type)(__x), __rank<3>());
}
template <class _Type> __device__ kjit_test_value __value_of(_Type *const &__x, __rank<2>) {
    return {KJIT_TEST_POINTER, 0, {(unsigned long long)__x}};
}
__device__ inline kjit_test_value __value_of(decltype(nullptr), __rank<2>) {
    return {KJIT_TEST_POINTER};
}
template <class _Type>
__device__ auto __value_of(const _Type &__x, __rank<1>) -> decltype((void)float(__x), kjit_test_value()) {
    return sizeof __x < sizeof(double) ? __floating(KJIT_TEST_FLOAT, float(__x)) : __floating(KJIT_TEST_DOUBLE, double(__x));
}
template <class _Type> __device__ kjit_test_value __value_of(const _Type &__x, __rank<0>) {
    kjit_test_value __value{KJIT_TEST_BYTES, sizeof __x};
    memcpy(__value.__bytes, &__x, sizeof __x < sizeof __value.__bytes ? sizeof __x : sizeof __value.__bytes);
    return __value;
}

__device__ __noinline__ inline kjit_test_failure *__fail(__site __where) {
    unsigned long long __index = atomicAdd(&__channel<>.__failure_count, 1ull);
    if (__index >= KJIT_TEST_FAILURES) return nullptr;
    kjit_test_failure &__failure = __channel<>.__failures[__index];
    __note(__failure.__site, __where);
    __failure.__block[0] = blockIdx.x, __failure.__block[1] = blockIdx.y, __failure.__block[2] = blockIdx.z;
    __failure.__thread_id[0] = threadIdx.x, __failure.__thread_id[1] = threadIdx.y, __failure.__thread_id[2] = threadIdx.z;
    return &__failure;
}

template <class... _Values> __device__ kjit_test_failure *__fail_with(__site __where, const _Values &...__values) {
    kjit_test_failure *__failure = __fail(__where);
    if (!__failure) return nullptr;
    const kjit_test_value __all[] = {__value_of(__values, __rank<4>())...};
    for (const kjit_test_value &__value : __all) __failure->__values[__failure->__value_count++] = __value;
    return __failure;
}

__device__ inline bool __met(bool __holds) {
    volatile unsigned &__has_expected = __channel<>.__has_expected;
    if (!__has_expected) __has_expected = 1;
    return __holds;
}

__device__ inline void __expect(__site __where, bool __holds) {
    if (!__met(__holds)) __fail(__where);
}

// C++ takes -1 to equal the largest unsigned.
__device__ inline bool __signs_differ(const kjit_test_value &__a, const kjit_test_value &__b) {
    return __a.__kind <= KJIT_TEST_UNSIGNED && __b.__kind <= KJIT_TEST_UNSIGNED && __a.__kind != __b.__kind;
}

template <class _Left, class _Right> __device__ void __expect_equal(__site __where, _Left __a, _Right __b) {
    if (!::kjit_testing::__met(bool(__a == __b)) ||
        __signs_differ(__value_of(__a, __rank<4>()), __value_of(__b, __rank<4>())))
        __fail_with(__where, __a, __b);
}

template <class _Left, class _Right> __device__ double __distance(_Left __a, _Right __b) {
    // A double would round away the low bits of two large integers.
    const kjit_test_value __x = __value_of(__a, __rank<4>()), __y = __value_of(__b, __rank<4>());
    if (__x.__kind <= KJIT_TEST_UNSIGNED && __x.__kind == __y.__kind && sizeof __a <= 8 && sizeof __b <= 8)
        return double(__x.__integer > __y.__integer ? __x.__integer - __y.__integer : __y.__integer - __x.__integer);
    // Equal infinities are near each other, and a NaN is near nothing.
    return double(__a) == double(__b) ? 0 : fabs(double(__a) - double(__b));
}

template <class _Left, class _Right> __device__ void __expect_near(__site __where, _Left __a, _Right __b, double __tolerance) {
    if (!::kjit_testing::__met(::kjit_testing::__distance(__a, __b) <= __tolerance)) __fail_with(__where, __a, __b, __tolerance);
}

// A tolerance in the count's place would round to 0, and so compare nothing.
template <class _Count> struct __is_floating { enum { __value = false }; };
template <> struct __is_floating<float> { enum { __value = true }; };
template <> struct __is_floating<double> { enum { __value = true }; };

template <class _Left, class _Right, class _Count>
__device__ void __expect_array_near(__site __where, const _Left &__actual, const _Right &__expected, _Count __count,
                                  double __relative, double __absolute = 0) {
    static_assert(!__is_floating<_Count>::__value, "KJIT_EXPECT_ARRAY_NEAR takes an integer count, and then the tolerance");
    const long long __length = __count;
    long long __first = 0, __differing = 0;
#pragma unroll 1
    for (long long __i = 0; __i < __length; __i++) {
        const double __apart = ::kjit_testing::__distance(__actual[__i], __expected[__i]);
        // An infinity is near only itself, though its tolerance is infinite too.
        const bool __is_finite = __apart - __apart == 0;
        if (__apart == 0 || (__is_finite && __apart <= __absolute + __relative * fabs(double(__expected[__i])))) continue;
        if (!__differing++) __first = __i;
    }
    if (::kjit_testing::__met(!__differing && __length >= 0)) return;
    kjit_test_failure *__failure = __differing
                                       ? __fail_with(__where, __actual[__first], __expected[__first], __relative, __absolute)
                                       : __fail_with(__where, 0, 0, __relative, __absolute);
    if (__failure) __failure->__index = __first, __failure->__differing = __differing, __failure->__length = __length;
}

// ---- Requests

// The answer from an earlier run, or null where the test must make its request.
__device__ __noinline__ inline const kjit_test_answer *__ask(__site __where, kjit_test_request __request) {
    const kjit_test_answer *__answer = &__channel<>.__answers[__channel<>.__answers_used];
    if (__channel<>.__answers_used < __channel<>.__answer_count && __answer->__request == __request)
        return __channel<>.__answers_used++, __answer;
    __note(__channel<>.__site, __where);
    __channel<>.__request = __request;
    return nullptr;
}

__device__ inline unsigned long long __nanoseconds() {
    unsigned long long __now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(__now));
    return __now;
}

// Gives the reply's address, or ends the thread. A GPU may run nothing beside this kernel, so it waits for a
// second at most. On the emulator, the event calls the host.
__device__ __noinline__ inline void *__wait_for_host() {
    volatile kjit_test_channel &__both = __channel<>;
    if (__both.__waits) {
        const unsigned __number = __both.__posted + 1;
        const unsigned long long __start = __nanoseconds();
        __threadfence_system();
        __both.__posted = __number;
        asm volatile("pmevent 15;" ::: "memory");
        while (__both.__replied < __number && __nanoseconds() - __start < 1000000000) continue;
        if (__both.__replied == __number) {
            __threadfence_system();
            __both.__request = KJIT_TEST_NONE;
            return __both.__answers[0].__address;
        }
    }
    asm volatile("exit;" ::: "memory");
    return nullptr;
}

template <class _Type> __device__ _Type *__buffer(__site __where, long long __count, bool __is_unwritten) {
    if (const kjit_test_answer *__answer = __ask(__where, KJIT_TEST_WANTS_BUFFER)) return (_Type *)__answer->__address;
    __channel<>.__count = __count;
    __channel<>.__element_size = sizeof(_Type);
    __channel<>.__is_unwritten = __is_unwritten;
    return (_Type *)__wait_for_host();
}

__device__ __noinline__ inline void __copy_bytes(void *__to, const void *__from, unsigned long long __size) {
    unsigned long long __done = 0;
    if (((unsigned long long)__to | (unsigned long long)__from) % 16 == 0) {
        // One thread is fast only with many loads under way.
        struct { uint4 __words[16]; } __run;
#pragma unroll 1
        for (; __done + sizeof __run <= __size; __done += sizeof __run) {
            __run = *(const decltype(__run) *)((const char *)__from + __done);
            *(decltype(__run) *)((char *)__to + __done) = __run;
        }
    }
#pragma unroll 1
    for (; __done < __size; __done++) ((char *)__to)[__done] = ((const char *)__from)[__done];
}

// A reference travels as an address.
template <class _Type> struct __packed { _Type __value; };
template <class _Type> struct __packed<_Type &> { _Type &__value; };

template <class _Type> __device__ int __add_argument(unsigned &__used, __packed<_Type> __argument) {
    __channel<>.__argument_sizes[__channel<>.__argument_count++] = sizeof __argument;
    __copy_bytes(__channel<>.__arguments + __used, &__argument, sizeof __argument);
    return __used += sizeof __argument;
}

template <class... _Types> struct __total { enum { __size = 0 }; };
template <class _First, class... _Rest> struct __total<_First, _Rest...> {
    enum { __size = sizeof(__packed<_First>) + __total<_Rest...>::__size };
};

// The host reads which kernel is meant from this variable's name, so the compiler alone looks names up.
// Naming a template kernel here also instantiates it.
template <class _Kernel, _Kernel> __device__ char __token;

template <class _Kernel> struct __launcher;
template <class... _Params> struct __launcher<void (*)(_Params...)> {
    const char *__kernel;
    __site __where;
    kjit_test_shape __wanted;

    static_assert(sizeof...(_Params) <= KJIT_TEST_ARGUMENTS && __total<_Params...>::__size <= sizeof __channel<>.__arguments,
                  "KJIT_LAUNCH takes at most 64 arguments, of 4096 bytes in all");

    __device__ void operator()(_Params... __arguments) const {
        if (const kjit_test_answer *__answer = __ask(__where, KJIT_TEST_WANTS_LAUNCH)) {
            const kjit_test_patch *__patches = (const kjit_test_patch *)__answer->__address;
            for (unsigned __i = 0; __i < __answer->__patch_count; __i++)
                __copy_bytes(__patches[__i].__to, __patches[__i].__from, __patches[__i].__size);
            // The compiler cannot see that those bytes are the test's floats and ints.
            asm volatile("" ::: "memory");
            return;
        }
        __channel<>.__kernel = __kernel;
        __channel<>.__shape = __wanted;
        __channel<>.__argument_count = 0;
        unsigned __used = 0;
        const int __in_order[] = {0, __add_argument(__used, __packed<_Params>{__arguments})...};
        (void)__in_order, (void)__used;
        __wait_for_host();
        asm volatile("" ::: "memory");
    }
};

} // namespace kjit_testing

#endif
