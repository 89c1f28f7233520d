/// Shows an aggregate's members from C++, by the same fill as in C. Nothing in kjit_detail is part of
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

template <class T>
struct can_be_made : truth<is_filled_whole<T>::value && std::is_trivially_copyable<T>::value &&
                           std::is_copy_constructible<T>::value> {};

// Becomes KJIT_FILL_, or 0, in any scalar type. Another type gets bytes that no scalar has, and is not
// checked.
//
// No constructor binds better than these conversions. So a member's template constructor, which might not
// compile with a fill, is never chosen. At worst the two are ambiguous, and the fill ends before that member.
struct fill {
    bool is_set;

    template <class T> T as(truth<true> /* is_floating */) const {
        return static_cast<T>(is_set ? KJIT_FILL_ : 0);
    }

    template <class T> T as(truth<false>) const {
        alignas(T) unsigned char each[sizeof(T)] = {};
        constexpr bool is_integer = sizeof(T) <= 8 && (std::is_integral<T>::value || std::is_enum<T>::value ||
                                                       std::is_pointer<T>::value);
        for (size_t i = 0; is_set && i < sizeof(T) && !std::is_empty<T>::value; i++)
            each[i] = !is_integer                                       ? 0xfe
                      : same<typename underlying<T>::type, bool>::value ? 1
                                                                        : KJIT_FILL_ >> i % 8 * 8 & 0xff;
        const void *whole = each;
        return *static_cast<const T *>(whole);
    }

    // gcc cannot copy an anonymous union, so there its first member is filled.
    template <class T, typename std::enable_if<can_be_made<T>::value, int>::type = 0> operator T() && {
        return as<T>(std::is_floating_point<T>());
    }

    template <class T, typename std::enable_if<std::is_class<T>::value && is_filled_whole<T>::value &&
                                                   !can_be_made<T>::value,
                                               long>::type = 0>
    operator T() && = delete;
};

template <size_t> using fill_at = fill;

template <size_t... I> struct indexes {};
template <size_t Count, size_t... I> struct count_up : count_up<Count - 1, Count - 1, I...> {};
template <size_t... I> struct count_up<0, I...> { using type = indexes<I...>; };

template <class T, size_t... I> auto takes(indexes<I...>, int) -> decltype(T{fill_at<I>{}...}, truth<true>());
template <class T, size_t... I> truth<false> takes(indexes<I...>, long);

template <class T, size_t... I>
auto takes_more(indexes<I...>, int) -> decltype(T{fill_at<I>{}..., {}}, truth<true>());
template <class T, size_t... I> truth<false> takes_more(indexes<I...>, long);

template <size_t Count> using first = typename count_up<Count>::type;
template <class T, size_t Count> struct takes_fills : decltype(takes<T>(first<Count>(), 0)) {};

enum { MOST_FILLS = 160 };

// The most fills that T takes, from Low up to High.
template <class T, size_t Low = 0, size_t High = MOST_FILLS, size_t Middle = (Low + High + 1) / 2>
struct count_fills : std::conditional<takes_fills<T, Middle>::value, count_fills<T, Middle, High>,
                                      count_fills<T, Low, Middle - 1>>::type {};
template <class T, size_t Count>
struct count_fills<T, Count, Count, Count> : std::integral_constant<size_t, Count> {};

// What both fills leave the same is padding, or a member that has its default initializer.
template <class T, size_t... I> int layout_of_fills(indexes<I...>, bool is_whole) {
    static const T set{fill_at<I>{true}...}, unset{fill_at<I>{false}...};
    static unsigned char filled[sizeof(T)], other[sizeof(T)];
    __builtin_memcpy(filled, __builtin_addressof(set), sizeof(T));
    __builtin_memcpy(other, __builtin_addressof(unset), sizeof(T));
    for (size_t i = 0; i < sizeof(T); i++)
        if (filled[i] == other[i]) filled[i] = 0;
    int number;
    return kjit_layout_of_fill(&number, filled, nullptr, sizeof(T), is_whole ? ~size_t() : 0);
}

template <class T> int layout_of_fills(indexes<>, bool) {
    return 0;
}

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
    const T filled = fill{true};
    int number;
    return kjit_layout_of_numbers(&number, &filled, sizeof filled);
}

template <class T> int find_layout(shaped<AGGREGATE_SHAPE>) {
    constexpr size_t count = count_fills<T>::value;
    // Only a member that can be left empty is sure to show that it follows.
    constexpr bool is_whole = std::is_trivially_default_constructible<T>::value &&
                              !decltype(takes_more<T>(first<count>(), 0))::value;
    return layout_of_fills<T>(first<count>(), is_whole);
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
