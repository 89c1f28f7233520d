/// KJIT_TYPE_OF for C++11 and later. Nothing in kjit_detail is part of the API.
#ifndef KJIT_DETAIL_TYPE_OF_HPP
#define KJIT_DETAIL_TYPE_OF_HPP

extern "C++" {
#include <type_traits>

// Named without CUDA's headers, for callers that include them.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace kjit_detail {

template <bool B> using truth = std::integral_constant<bool, B>;
template <class T, class U> using same = std::is_same<T, U>;
template <class T> using plain = typename std::remove_cv<T>::type;
template <class T> using pointee = typename std::remove_pointer<T>::type;

template <class T, class = void> struct is_complete : truth<false> {};
template <class T> struct is_complete<T, decltype(void(sizeof(T)))> : truth<true> {};

// The builtin also knows __int128 and _Float16, which the traits do not in strict C++.
template <class T, bool = std::is_class<T>::value || std::is_union<T>::value || std::is_array<T>::value>
struct type_class : std::integral_constant<int, __builtin_classify_type(*(T *)nullptr)> {};
template <class T> struct type_class<T, true> : std::integral_constant<int, 0> {};

template <class T, bool = std::is_enum<T>::value> struct underlying { using type = T; };
template <class T> struct underlying<T, true> : std::underlying_type<T> {};

template <class T> constexpr kjit_kind number_kind(truth<true> /* is_integer */) {
    return T(-1) < T(1) ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED;
}

template <class T> constexpr kjit_kind number_kind(truth<false>) {
    return type_class<T>::value == 8 && sizeof(T) <= 8 ? KJIT_KIND_FLOAT : KJIT_KIND_STRUCT;
}

template <class Given, class T = typename underlying<Given>::type> constexpr kjit_kind kind_of() {
    return std::is_pointer<T>::value || same<T, decltype(nullptr)>::value ? KJIT_KIND_POINTER
           : same<T, __nv_bfloat16>::value                                ? KJIT_KIND_BFLOAT16
           : same<T, kjit_bfloat16_>::value                               ? KJIT_KIND_BFLOAT16
           : same<T, __half>::value || same<T, long double>::value        ? KJIT_KIND_FLOAT
           : same<T, __nv_fp8_e4m3>::value                                ? KJIT_KIND_FP8_E4M3
           : same<T, __nv_fp8_e5m2>::value                                ? KJIT_KIND_FP8_E5M2
           : same<T, bool>::value                                         ? KJIT_KIND_BOOL
           : same<T, char>::value                                         ? KJIT_KIND_CHAR
           : same<T, kjit_texture>::value                                 ? KJIT_KIND_TEXTURE
           : same<T, kjit_surface>::value                                 ? KJIT_KIND_SURFACE
           : same<T, kjit_tensor_map>::value                              ? KJIT_KIND_TENSOR_MAP
           : std::is_empty<T>::value                                      ? KJIT_KIND_EMPTY
                                     : number_kind<T>(truth<type_class<T>::value == 1>());
}

template <class T> constexpr uint16_t pointee_flags() {
    return uint16_t(std::is_const<T>::value * KJIT_TYPE_CONST + std::is_enum<T>::value * KJIT_TYPE_ENUM +
                    std::is_function<T>::value * KJIT_TYPE_FUNCTION);
}

template <class T> constexpr kjit_type pointer_to(truth<true> /* has_size */) {
    return {KJIT_KIND_POINTER, uint8_t(kind_of<plain<T>>()), pointee_flags<T>(), sizeof(T *), sizeof(T)};
}

template <class T> constexpr kjit_type pointer_to(truth<false>) {
    return {KJIT_KIND_POINTER, KJIT_KIND_VOID, pointee_flags<T>(), sizeof(T *), 0};
}

template <class T, bool = std::is_object<T>::value> struct has_size : is_complete<T> {};
template <class T> struct has_size<T, false> : truth<false> {};

template <class T> constexpr kjit_type type_of(truth<true> /* is_pointer */) {
    return pointer_to<pointee<T>>(has_size<pointee<T>>());
}

template <class T> constexpr kjit_type type_of(truth<false>) {
    return {uint8_t(kind_of<T>()), KJIT_KIND_VOID, uint16_t(std::is_enum<T>::value * KJIT_TYPE_ENUM),
            sizeof(T), 0};
}

template <class T> constexpr kjit_type type_of() {
    return type_of<T>(std::is_pointer<T>());
}

// Not std::decay, which keeps __restrict, and a pointer with that is no pointer to the traits.
template <class T> T by_value(T value);

} // namespace kjit_detail
}

#include <kjit/detail/layout_of.hpp>

#define KJIT_SIZED_TYPE_OF_(x) (kjit_detail::type_of<decltype(kjit_detail::by_value(x))>())
#define KJIT_TYPE_OF_(x, ...) (kjit_detail::type_with_layout<decltype(kjit_detail::by_value(x))>())

#endif
