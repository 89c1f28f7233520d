/// Shows an aggregate's members from C++17, by the same two fills as in C. Nothing in kjit_detail is part of
/// the API.
#ifndef KJIT_DETAIL_LAYOUT_OF_HPP
#define KJIT_DETAIL_LAYOUT_OF_HPP

extern "C++" {
#include <utility>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wpedantic"

namespace kjit_detail {

// A fill goes into an aggregate, and takes any other member whole. A union shows only one member.
template <class T>
inline constexpr bool is_filled_whole =
    !std::is_array_v<T> && !std::is_reference_v<T> &&
    (!std::is_class_v<T> || !std::is_aggregate_v<T> || std::is_empty_v<T>);

// Becomes 1 or -1 in any scalar type. Another type gets bytes that no scalar has, and is not checked.
struct fill {
    int value;

    // gcc cannot copy an anonymous union, so there its first member is filled.
    template <class T, class = std::enable_if_t<is_filled_whole<T> && std::is_trivially_copyable_v<T> &&
                                                std::is_copy_constructible_v<T>>>
    operator T() const {
        if constexpr (std::is_arithmetic_v<T>) {
            return static_cast<T>(value);
        } else {
            alignas(T) unsigned char each[sizeof(T)] = {};
            constexpr bool is_integer = std::is_enum_v<T> || std::is_pointer_v<T>;
            for (size_t i = 0; i < sizeof(T) && !std::is_empty_v<T>; i++)
                each[i] = is_integer ? (value < 0 ? 255 : !i) : value < 0 ? 0 : 255;
            void *whole = each;
            return *static_cast<T *>(whole);
        }
    }
};

struct anything {
    template <class T> operator T() const;
};

template <size_t> using fill_at = fill;

template <class T, class... Last, size_t... I>
auto takes(std::index_sequence<I...>, int) -> decltype(T{fill_at<I>{}..., Last{}...}, std::true_type());
template <class T, class... Last> std::false_type takes(const void *, long);

template <class T, size_t Count, class... Last, class Indexes = std::make_index_sequence<Count>>
auto takes_fills(int) -> decltype(takes<T, Last...>(Indexes(), 0));
template <class T, size_t Count, class... Last> std::false_type takes_fills(long);

// The most fills that T takes, from Low up to High.
template <class T, size_t Low = 0, size_t High = 64> constexpr size_t count_fills() {
    constexpr size_t middle = (Low + High + 1) / 2;
    if constexpr (Low == High)
        return Low;
    else if constexpr (decltype(takes_fills<T, middle>(0))::value)
        return count_fills<T, middle, High>();
    else
        return count_fills<T, Low, middle - 1>();
}

template <class T, size_t... I> int layout_of_fills(std::index_sequence<I...>, bool is_whole) {
    // Static storage, since its padding is zero.
    static const T ones{fill_at<I>{1}...}, minus_ones{fill_at<I>{-1}...};
    static unsigned char samples[2][sizeof(T) + 1];
    __builtin_memcpy(samples[0], __builtin_addressof(ones), sizeof(T));
    __builtin_memcpy(samples[1], __builtin_addressof(minus_ones), sizeof(T));
    samples[0][sizeof(T)] = is_whole;
    return kjit_layout_of_samples(samples, sizeof(T), sizeof *samples);
}

template <class T> struct holder { T value; };

template <class Object> int find_layout() {
    using T = std::remove_cv_t<std::remove_all_extents_t<Object>>;
    if constexpr (std::is_pointer_v<T>) {
        constexpr kjit_type type = type_of<T>();
        constexpr bool is_number = type.pointee_kind <= KJIT_KIND_BFLOAT16;
        return kjit_layout_of_pointer(is_number ? kjit_kind(type.pointee_kind) : KJIT_KIND_STRUCT,
                                      type.pointee_size);
    } else if constexpr (std::is_array_v<Object> && std::is_arithmetic_v<T>) {
        return layout_of_fills<holder<T>>(std::make_index_sequence<1>(), true);
    } else if constexpr (!is_filled_whole<T> && std::is_trivially_copyable_v<T> &&
                         sizeof(T) <= KJIT_SAMPLE_BYTES_ &&
                         (std::is_standard_layout_v<T> || std::is_copy_assignable_v<T>)) {
        constexpr size_t count = count_fills<T>();
        constexpr bool is_whole = count < 64 && !decltype(takes_fills<T, count, anything>(0))::value;
        // A member that is left to its default initializer would be misread.
        if constexpr (count && (is_whole || std::is_trivially_default_constructible_v<T>))
            return layout_of_fills<T>(std::make_index_sequence<count>(), is_whole);
    }
    return 0;
}

template <class Object> int layout_of() {
    static const int layout = find_layout<Object>();
    return layout;
}

template <class T> constexpr kjit_type type_with_layout() {
    kjit_type type = type_of<T>();
    constexpr uint8_t kind = std::is_pointer_v<T> ? type_of<T>().pointee_kind : type_of<T>().kind;
    if constexpr (kind == KJIT_KIND_STRUCT || (kind == KJIT_KIND_POINTER && std::is_pointer_v<T>))
        type.flags |= uint16_t(layout_of<std::remove_pointer_t<T>>());
    return type;
}

} // namespace kjit_detail

#pragma GCC diagnostic pop
}

#endif
