/// KJIT_TYPE_OF for C++17. Nothing in kjit_detail is part of the API.
#ifndef KJIT_DETAIL_TYPE_OF_HPP
#define KJIT_DETAIL_TYPE_OF_HPP

extern "C++" {
#include <type_traits>

// Named without CUDA's headers, for callers that include them.
struct __half;
struct __nv_bfloat16;

namespace kjit_detail {

template <class T, class = void> inline constexpr bool is_complete = false;
template <class T> inline constexpr bool is_complete<T, std::void_t<decltype(sizeof(T))>> = true;

template <class T> constexpr kjit_kind kind_of() {
    if constexpr (std::is_enum_v<T>) {
        return kind_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        return KJIT_KIND_POINTER;
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        return KJIT_KIND_BFLOAT16;
    } else if constexpr (std::is_class_v<T> && !std::is_same_v<T, __half>) {
        return std::is_empty_v<T> ? KJIT_KIND_EMPTY : KJIT_KIND_STRUCT;
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, char>) {
        return std::is_same_v<T, bool> ? KJIT_KIND_BOOL : KJIT_KIND_CHAR;
    } else if constexpr (std::is_same_v<T, __half> || std::is_same_v<T, long double>) {
        return KJIT_KIND_FLOAT;
    } else {
        // The builtin also knows __int128 and _Float16, which strict C++17's traits do not.
        constexpr int type_class = std::is_array_v<T> ? 0 : __builtin_classify_type(*(T *)nullptr);
        if constexpr (type_class == 1) return T(-1) < T(1) ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED;
        return type_class == 8 && sizeof(T) <= 8 ? KJIT_KIND_FLOAT : KJIT_KIND_STRUCT;
    }
}

template <class T> constexpr kjit_type type_of() {
    kjit_type type{kind_of<T>(), KJIT_KIND_VOID, std::is_enum_v<T> ? KJIT_TYPE_ENUM : 0, sizeof(T), 0};
    if constexpr (std::is_pointer_v<T>) {
        using pointee = std::remove_pointer_t<T>;
        type.flags = (std::is_const_v<pointee> ? KJIT_TYPE_CONST : 0) |
                     (std::is_enum_v<pointee> ? KJIT_TYPE_ENUM : 0) |
                     (std::is_function_v<pointee> ? KJIT_TYPE_FUNCTION : 0);
        if constexpr (std::is_object_v<pointee>) {
            if constexpr (is_complete<pointee>) {
                type.pointee_kind = kind_of<std::remove_cv_t<pointee>>();
                type.pointee_size = sizeof(pointee);
            }
        }
    }
    return type;
}

// Not std::decay, which keeps __restrict, and a pointer with that is no pointer to the traits.
template <class T> T by_value(T value);

} // namespace kjit_detail
}

#include <kjit/detail/layout_of.hpp>

#define KJIT_SIZED_TYPE_OF_(x) (kjit_detail::type_of<decltype(kjit_detail::by_value(x))>())
#define KJIT_TYPE_OF_(x, ...) (kjit_detail::type_with_layout<decltype(kjit_detail::by_value(x))>())

#endif
