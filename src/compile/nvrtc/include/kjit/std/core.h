// What several standard headers share. NVRTC itself has std::move, std::forward and std::initializer_list.
#pragma once
#include <cstddef>

#define __KJIT_OPERATOR(name, op)                                                                          \
    struct name {                                                                                          \
        template <class _Tp, class _Up>                                                                    \
        __device__ constexpr auto operator()(const _Tp &__a, const _Up &__b) const { return __a op __b; } \
    };
namespace __kjit {
__KJIT_OPERATOR(__less, <) __KJIT_OPERATOR(__equal, ==) __KJIT_OPERATOR(__plus, +) __KJIT_OPERATOR(__times, *)
}

// In C++20 the host orders pairs and arrays with <=>, and what nvcc then makes of a NaN depends on whether it
// is a constant. Where the prelude asks, ordering any but integers fails, and so leaves the source to nvcc.
#ifdef __KJIT_REFUSE_ORDER
namespace __kjit {
template <class _Tp> constexpr bool __orders_alike = requires(_Tp __x) { __x << 1; } && !__is_class(_Tp) && !__is_enum(_Tp);
}
#define __KJIT_CHECK_ORDER(type) static_assert(__kjit::__orders_alike<type>, "only nvcc orders this");
#else
#define __KJIT_CHECK_ORDER(type)
#endif

// The unused pack lets libcu++'s function of the same name win, where lookup finds both.
namespace std {
template <class _Tp, class... _None> __device__ constexpr void swap(_Tp &__a, _Tp &__b, _None...) {
    _Tp __held = static_cast<_Tp &&>(__a);
    __a = static_cast<_Tp &&>(__b);
    __b = static_cast<_Tp &&>(__held);
}
template <class _Tp, size_t _Size> __device__ constexpr void swap(_Tp (&__a)[_Size], _Tp (&__b)[_Size]) {
    for (size_t __i = 0; __i < _Size; __i++) swap(__a[__i], __b[__i]);
}

template <class _Tp> __device__ constexpr _Tp *addressof(_Tp &__x) { return __builtin_addressof(__x); }

template <class _Tp, size_t _Size, class... _None>
__device__ constexpr _Tp *begin(_Tp (&__a)[_Size], _None...) { return __a; }
template <class _Tp, size_t _Size, class... _None>
__device__ constexpr _Tp *end(_Tp (&__a)[_Size], _None...) { return __a + _Size; }
template <class _Tp, size_t _Size, class... _None>
__device__ constexpr _Tp *data(_Tp (&__a)[_Size], _None...) { return __a; }
template <class _Tp, size_t _Size, class... _None>
__device__ constexpr size_t size(const _Tp (&)[_Size], _None...) { return _Size; }

#define __KJIT_MEMBER(name)                   \
    template <class _Range, class... _None>   \
    __device__ constexpr auto name(_Range &&__r, _None...) -> decltype(__r.name()) { return __r.name(); }
__KJIT_MEMBER(begin) __KJIT_MEMBER(end) __KJIT_MEMBER(cbegin) __KJIT_MEMBER(cend)
__KJIT_MEMBER(data) __KJIT_MEMBER(size) __KJIT_MEMBER(empty)
#undef __KJIT_MEMBER
}
