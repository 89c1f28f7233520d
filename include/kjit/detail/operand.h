/// What the algorithms' macros are made of. Names that end in an underscore are not part of the API.
#ifndef KJIT_DETAIL_OPERAND_H
#define KJIT_DETAIL_OPERAND_H

#include <kjit/detail/each.h>

static inline kjit_operand kjit_operand_of_(kjit_arg arg, const char *type_name) {
    kjit_operand operand = {NULL, arg, type_name, 0, false, NULL, 0, NULL};
    return operand;
}

static inline kjit_operand kjit_operand_named_(kjit_operand operand, const char *name) {
    operand.name = name;
    return operand;
}

static inline kjit_operand kjit_operand_as_(kjit_operand operand, const char *type_name) {
    operand.type_name = type_name;
    return operand;
}

static inline kjit_operand kjit_operand_array_(kjit_operand operand, size_t count) {
    operand.count = count;
    operand.has_count = true;
    return operand;
}

static inline kjit_operand kjit_operand_using_(const kjit_module_desc *settings, size_t size) {
    kjit_operand operand = {NULL, {NULL, {0, 0, 0, 0, 0}}, NULL, 0, false, settings, size, NULL};
    return operand;
}

static inline kjit_operand kjit_operand_spelled_(const char *spelling) {
    kjit_operand operand = {NULL, {NULL, {0, 0, 0, 0, 0}}, NULL, 0, false, NULL, 0, spelling};
    return operand;
}

// The last text, the array of operands, and its length. The library takes the operands' names from
// `spelling`, which is the text and they as they were written, before any macro in them was expanded.
#define KJIT_OPERANDS_(spelling, ...) \
    KJIT_TEXT_(__VA_ARGS__, ~), KJIT_LIST_(spelling, KJIT_COUNT_(__VA_ARGS__), __VA_ARGS__)
#define KJIT_TEXT_(first, ...) (first)
#define KJIT_LIST_(spelling, count, ...)                                                                   \
    KJIT_ARRAY_OF_(count + 1, KJIT_EACH_(KJIT_ITEM_, count, __VA_ARGS__) kjit_operand_spelled_(spelling)), \
        count + 1
#define KJIT_ITEM_(n, x) KJIT_OPERAND_(x),
#define KJIT_OUTPUT_(x) KJIT_ARRAY_OF_(1, KJIT_OPERAND_(x))
#define KJIT_SORT_(device, stream, count, order, arrays, ...) \
    kjit_sort_args(device, stream, count, order, arrays,      \
                   KJIT_LIST_("", KJIT_COUNT_(~, __VA_ARGS__), ~, __VA_ARGS__))

#ifdef __cplusplus
extern "C++" {
namespace kjit_detail {

template <size_t N> struct operands {
    kjit_operand items[N];
    const kjit_operand *data() const {
        return items;
    }
};

template <class T, class = void> struct device_name {
    static const char *get() {
        return same<T, kjit_complex>::value ? "kjit_complex" : nullptr;
    }
};

// std::complex is known by its form, so that <complex> need not be included. Only a class of std's brings
// that namespace's move_if_noexcept with it, since this one hides any that is global.
void move_if_noexcept();
template <template <class> class C, class T>
struct device_name<C<T>, decltype(void(move_if_noexcept(*static_cast<C<T> *>(nullptr)).imag()))> {
    static const char *get() {
        return same<T, float>::value    ? "std::complex<float>"
               : same<T, double>::value ? "std::complex<double>"
                                        : nullptr;
    }
};

inline kjit_operand operand_of(const kjit_operand &marker) {
    return marker;
}

template <class T> kjit_operand operand_of(const T &value) {
    static_assert(!std::is_array<T>::value, "an operand is a pointer, not an array");
    return kjit_operand_of_(kjit_detail::arg_of(value), device_name<plain<pointee<T>>>::get());
}

} // namespace kjit_detail
}
#define KJIT_OPERAND_(x) (kjit_detail::operand_of(x))
#define KJIT_ARRAY_OF_(count, ...) (kjit_detail::operands<count>{{__VA_ARGS__}}.data())
#define KJIT_LITERAL_(type, ...) (type{__VA_ARGS__})
#if __GNUC__ < 12 && !defined(__clang__) // It cannot have a pragma in the argument of a nested macro.
#define KJIT_ADDRESS_(type, ...) (kjit_detail::address_of(__extension__ type{__VA_ARGS__}))
#else
// clang-format off
#define KJIT_ADDRESS_(type, ...) (kjit_detail::address_of(__extension__({    \
    _Pragma("GCC diagnostic push")                                          \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")      \
    const type kjit_made_ = {__VA_ARGS__};                                  \
    _Pragma("GCC diagnostic pop")                                           \
    kjit_made_;                                                             \
})))
// clang-format on
#endif
#else
#define KJIT_ARRAY_OF_(count, ...) ((const kjit_operand[]){__VA_ARGS__})
#define KJIT_LITERAL_(type, ...) ((type){__VA_ARGS__})
#define KJIT_ADDRESS_(type, ...) (&(const type){__VA_ARGS__})

// What is known of a value from its type alone. A marker already is a kjit_arg or a kjit_operand.
struct kjit_described_ {
    kjit_type type;
    const char *type_name;
    bool is_arg, is_operand;
};

static inline kjit_operand kjit_operand_at_(const void *value, struct kjit_described_ it) {
    if (it.is_operand) return *(const kjit_operand *)value;
    return kjit_operand_of_(it.is_arg ? *(const kjit_arg *)value : (kjit_arg){value, it.type}, it.type_name);
}

// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type.
#define KJIT_NAME_OF_(type, name) type: name, type *: name, const type *: name

// The array is the value's home, and lasts to the end of the caller's block.
#define KJIT_OPERAND_(x)                                                                     \
    kjit_operand_at_((__typeof__(KJIT_VALUE_(x))[1]){(x)}, __extension__({                    \
        typedef __typeof__(KJIT_VALUE_(x)) kjit_given_;                                      \
        enum {                                                                               \
            kjit_is_arg_ = __builtin_types_compatible_p(kjit_given_, kjit_arg),              \
            kjit_is_operand_ = __builtin_types_compatible_p(kjit_given_, kjit_operand),      \
        };                                                                                   \
        (struct kjit_described_){                                                            \
            KJIT_MARKED_TYPE_OF_(KJIT_SOME_(kjit_given_),                                    \
                                 !(kjit_is_arg_ | kjit_is_operand_)),                        \
            _Generic(*(kjit_given_ *)0,                                                      \
                     KJIT_NAME_OF_(kjit_complex, "kjit_complex"),                            \
                     KJIT_NAME_OF_(float _Complex, "kjit_c_complex<float>"),                 \
                     KJIT_NAME_OF_(double _Complex, "kjit_c_complex<double>"),               \
                     default: (const char *)0),                                              \
            kjit_is_arg_, kjit_is_operand_};                                                 \
    }))
// clang-format on
#endif

#endif
