/// Shows an aggregate's members from C++, by the same two fills as in C. Nothing in kjit_detail is part of
/// the API.
#ifndef KJIT_DETAIL_LAYOUT_OF_HPP
#define KJIT_DETAIL_LAYOUT_OF_HPP

extern "C++" {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wpedantic"

namespace kjit_detail {

// A fill goes into an aggregate, and takes any other member whole. A union shows only one member.
template <class T, bool = std::is_class<T>::value>
struct is_filled_whole : truth<!std::is_array<T>::value && !std::is_reference<T>::value> {};
template <class T> struct is_filled_whole<T, true> : truth<!__is_aggregate(T) || std::is_empty<T>::value> {};

// Becomes 1 or -1 in any scalar type. Another type gets bytes that no scalar has, and is not checked.
struct fill {
    int value;

    template <class T> T as(truth<true> /* is_arithmetic */) const {
        return static_cast<T>(value);
    }

    template <class T> T as(truth<false>) const {
        alignas(T) unsigned char each[sizeof(T)] = {};
        constexpr bool is_integer = std::is_enum<T>::value || std::is_pointer<T>::value;
        for (size_t i = 0; i < sizeof(T) && !std::is_empty<T>::value; i++)
            each[i] = is_integer ? (value < 0 ? 255 : !i) : value < 0 ? 0 : 255;
        void *whole = each;
        return *static_cast<T *>(whole);
    }

    // gcc cannot copy an anonymous union, so there its first member is filled.
    template <class T, class = typename std::enable_if<is_filled_whole<T>::value &&
                                                       std::is_trivially_copyable<T>::value &&
                                                       std::is_copy_constructible<T>::value>::type>
    operator T() const {
        return as<T>(std::is_arithmetic<T>());
    }
};

struct anything {
    template <class T> operator T() const;
};

template <size_t> using fill_at = fill;

template <size_t... I> struct indexes {};
template <size_t Count, size_t... I> struct count_up : count_up<Count - 1, Count - 1, I...> {};
template <size_t... I> struct count_up<0, I...> { using type = indexes<I...>; };

template <class T, class... Last, size_t... I>
auto takes(indexes<I...>, int) -> decltype(T{fill_at<I>{}..., Last{}...}, truth<true>());
template <class T, class... Last, size_t... I> truth<false> takes(indexes<I...>, long);

template <class T, size_t Count, class... Last>
struct takes_fills : decltype(takes<T, Last...>(typename count_up<Count>::type(), 0)) {};

// The most fills that T takes, from Low up to High.
template <class T, size_t Low = 0, size_t High = 64, size_t Middle = (Low + High + 1) / 2>
struct count_fills : std::conditional<takes_fills<T, Middle>::value, count_fills<T, Middle, High>,
                                      count_fills<T, Low, Middle - 1>>::type {};
template <class T, size_t Count>
struct count_fills<T, Count, Count, Count> : std::integral_constant<size_t, Count> {};

template <class T, size_t... I> int layout_of_fills(indexes<I...>, bool is_whole) {
    // Static storage, since its padding is zero.
    static const T ones{fill_at<I>{1}...}, minus_ones{fill_at<I>{-1}...};
    static unsigned char samples[2][sizeof(T) + 1];
    __builtin_memcpy(samples[0], __builtin_addressof(ones), sizeof(T));
    __builtin_memcpy(samples[1], __builtin_addressof(minus_ones), sizeof(T));
    samples[0][sizeof(T)] = is_whole;
    return kjit_layout_of_samples(samples, sizeof(T), sizeof *samples);
}

template <class T> int layout_of_fills(indexes<>, bool) {
    return 0;
}

template <class T> struct holder { T value; };

enum shape { OPAQUE_SHAPE, POINTER_SHAPE, NUMBERS_SHAPE, AGGREGATE_SHAPE };
template <shape S> using shaped = std::integral_constant<shape, S>;

template <class T> int find_layout(shaped<OPAQUE_SHAPE>) {
    return 0;
}

template <class T> int find_layout(shaped<POINTER_SHAPE>) {
    constexpr kjit_type type = type_of<T>();
    constexpr bool is_number = type.pointee_kind <= KJIT_KIND_BFLOAT16;
    return kjit_layout_of_pointer(is_number ? kjit_kind(type.pointee_kind) : KJIT_KIND_STRUCT,
                                  type.pointee_size);
}

template <class T> int find_layout(shaped<NUMBERS_SHAPE>) {
    return layout_of_fills<holder<T>>(indexes<0>(), true);
}

template <class T> int find_layout(shaped<AGGREGATE_SHAPE>) {
    constexpr size_t count = count_fills<T>::value;
    constexpr bool is_whole = count < 64 && !takes_fills<T, count, anything>::value;
    // A member that is left to its default initializer would be misread.
    constexpr bool is_readable = is_whole || std::is_trivially_default_constructible<T>::value;
    return layout_of_fills<T>(typename count_up < is_readable ? count : 0 > ::type(), is_whole);
}

template <class Object> int layout_of(truth<true> /* has_members */) {
    using T = plain<typename std::remove_all_extents<Object>::type>;
    constexpr bool can_be_filled = !is_filled_whole<T>::value && std::is_trivially_copyable<T>::value &&
                                   sizeof(T) <= KJIT_SAMPLE_BYTES_ &&
                                   (std::is_standard_layout<T>::value || std::is_copy_assignable<T>::value);
    constexpr shape its = std::is_pointer<T>::value                                      ? POINTER_SHAPE
                          : std::is_array<Object>::value && std::is_arithmetic<T>::value ? NUMBERS_SHAPE
                          : can_be_filled                                                ? AGGREGATE_SHAPE
                                                                                         : OPAQUE_SHAPE;
    static const int layout = find_layout<T>(shaped<its>());
    return layout;
}

template <class Object> constexpr int layout_of(truth<false>) {
    return 0;
}

constexpr bool has_members(kjit_type type) {
    return type.kind == KJIT_KIND_STRUCT || type.pointee_kind == KJIT_KIND_STRUCT ||
           type.pointee_kind == KJIT_KIND_POINTER;
}

constexpr kjit_type with_flags(kjit_type type, int flags) {
    return {type.kind, type.pointee_kind, uint16_t(type.flags | flags), type.size, type.pointee_size};
}

template <class T> constexpr kjit_type type_with_layout() {
    return with_flags(type_of<T>(), layout_of<pointee<T>>(truth<has_members(type_of<T>())>()));
}

} // namespace kjit_detail

#pragma GCC diagnostic pop
}

#endif
