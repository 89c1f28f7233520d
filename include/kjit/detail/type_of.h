/// KJIT_TYPE_OF for C. Names that end in an underscore are not part of the API.
///
/// Each step is named by a typedef or an enumerator, so that the expression is spelled out once. Both arms of
/// a choice must compile, so each question is put to a value that can answer it. Nothing is read through the
/// null pointers.
#ifndef KJIT_DETAIL_TYPE_OF_H
#define KJIT_DETAIL_TYPE_OF_H

#include <kjit/detail/layout_of.h>

// The comma drops qualifiers, decays arrays, and lets __typeof__ take a bit-field.
#define KJIT_VALUE_(x) ((void)0, (x))

// __builtin_classify_type gives 1 to 4 for integers, 5 for pointers and 8 for real floating types.
#define KJIT_IS_POINTER_(v) (__builtin_classify_type(v) == 5)
#define KJIT_AS_POINTER_(v) __builtin_choose_expr(KJIT_IS_POINTER_(v), v, (void *)0)

// Some value of a type. __typeof__ evaluates a pointer to what has a variable length, so none is read.
#define KJIT_SOME_(type)                                                                             \
    __builtin_choose_expr(KJIT_IS_POINTER_(*(type *)0), (__typeof__(KJIT_AS_POINTER_(*(type *)0)))0, \
                          *(type *)0)

// The subject is what a pointer points to, or else the value itself. It is kjit_data_ as it was declared, and
// kjit_e_ as a value. An array is a subject whose type decays, and a function one that decays to the pointer.
// __float128 counts as a struct: kind and size could not tell it from long double.
// clang-format off
#define KJIT_FACTS_(x)                                                                                   \
    typedef __typeof__((void)0, (x)) kjit_t_;                                                            \
    enum { kjit_pointer_ = __builtin_classify_type(*(kjit_t_ *)0) == 5 };                                \
    typedef __typeof__(__builtin_choose_expr(kjit_pointer_, *(kjit_t_ *)0, (kjit_t_ *)0)) kjit_p_;       \
    enum { kjit_void_ = __builtin_types_compatible_p(__typeof__(*(kjit_p_)0), void) };                   \
    typedef KJIT_REFERENT_(                                                                              \
        (__typeof__((void)0, *__builtin_choose_expr(kjit_void_, (char *)0, (kjit_p_)0)) *)0) kjit_e_;    \
    enum { kjit_function_ = __builtin_types_compatible_p(kjit_e_, kjit_p_) };                            \
    typedef __typeof__(*__builtin_choose_expr(kjit_function_, (char *)0, (kjit_p_)0)) kjit_data_;        \
    enum {                                                                                               \
        kjit_class_ = __builtin_classify_type(*(kjit_e_ *)0),                                            \
        kjit_integer_ = (unsigned)kjit_class_ <= 4,                                                      \
        kjit_opaque_ = kjit_void_ | kjit_function_,                                                      \
        kjit_array_ = !kjit_opaque_ && KJIT_DECAYS_(kjit_data_, kjit_e_),                                \
        kjit_flags_ = __builtin_types_compatible_p(kjit_data_ *, const kjit_data_ *) * KJIT_TYPE_CONST + \
                      kjit_function_ * KJIT_TYPE_FUNCTION,                                               \
        kjit_kind_ = _Generic(*(kjit_e_ *)0,                                                             \
            _Bool: KJIT_KIND_BOOL,                                                                       \
            long double: KJIT_KIND_FLOAT,                                                                \
            kjit_bfloat16_: KJIT_KIND_BFLOAT16,                                                          \
            char: kjit_opaque_ ? KJIT_KIND_VOID : KJIT_KIND_CHAR,                                        \
            kjit_texture: KJIT_KIND_TEXTURE,                                                             \
            kjit_surface: KJIT_KIND_SURFACE,                                                             \
            kjit_tensor_map: KJIT_KIND_TENSOR_MAP,                                                       \
            default: kjit_integer_                                                                       \
                       ? ((__typeof__(__builtin_choose_expr(kjit_integer_, *(kjit_e_ *)0, 0)))-1 < 1     \
                              ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED)                                   \
                   : kjit_opaque_ ? KJIT_KIND_VOID                                                       \
                   : kjit_class_ == 5 && !kjit_array_ ? KJIT_KIND_POINTER                                \
                   : sizeof(__builtin_choose_expr(kjit_class_ == 8, *(kjit_e_ *)0, 0.0L)) <= 8           \
                       ? KJIT_KIND_FLOAT                                                                 \
                   : KJIT_KIND_STRUCT)                                                                   \
    };

// The members of a kjit_type, before its flags and after them.
#define KJIT_KINDS_ kjit_pointer_ ? KJIT_KIND_POINTER : +kjit_kind_, kjit_pointer_ * kjit_kind_
#define KJIT_SIZES_ sizeof(kjit_t_), kjit_pointer_ && !kjit_opaque_ ? sizeof(kjit_data_) : 0

#define KJIT_SIZED_TYPE_OF_(x) \
    (__extension__({ KJIT_FACTS_(x) (kjit_type){KJIT_KINDS_, kjit_flags_, KJIT_SIZES_}; }))

// `wanted` is 1 to show the members too, and else 0. The first must stand between KJIT_QUIET_ and KJIT_LOUD_.
#define KJIT_FULL_TYPE_OF_(x, wanted) ({ \
    KJIT_FACTS_(x)                       \
    KJIT_LAYOUT_(wanted)                 \
    (kjit_type){KJIT_KINDS_, (uint16_t)(kjit_flags_ + KJIT_LAYOUT_FLAGS_), KJIT_SIZES_}; })

#define KJIT_TYPE_OF_(x, ...) (__extension__({                                                       \
    KJIT_QUIET_                                                                                      \
    const kjit_type kjit_type_ = KJIT_FULL_TYPE_OF_(x, (__VA_ARGS__));                               \
    KJIT_LOUD_                                                                                       \
    /* Any later initializer makes gcc forget the missing braces, and not blame an enclosing one. */ \
    __attribute__((unused)) const int kjit_later_ = 0;                                               \
    kjit_type_; }))
// clang-format on

// For a marker, which is itself the argument of a macro. Before 12, gcc cannot have a pragma there.
#if __GNUC__ < 12 && !defined(__clang__)
#define KJIT_MARKED_TYPE_OF_(x, ...) KJIT_SIZED_TYPE_OF_(x)
#else
#define KJIT_MARKED_TYPE_OF_ KJIT_TYPE_OF_
#endif

#endif
