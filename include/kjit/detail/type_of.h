/// KJIT_TYPE_OF for C. Names that end in an underscore are not part of the API.
#ifndef KJIT_DETAIL_TYPE_OF_H
#define KJIT_DETAIL_TYPE_OF_H

#include <kjit/detail/layout_of.h>

// The comma drops qualifiers, decays arrays, and lets __typeof__ take a bit-field.
#define KJIT_VALUE_(x) ((void)0, (x))

// __builtin_classify_type gives 1 to 4 for integers, 5 for pointers and 8 for real floating types.
#define KJIT_IS_INTEGER_(v) ((unsigned)__builtin_classify_type(v) <= 4)
#define KJIT_IS_POINTER_(v) (__builtin_classify_type(v) == 5)

// Both arms of a choice must compile, so each question is put to a value that can answer it.
#define KJIT_AS_INTEGER_(v) __typeof__(__builtin_choose_expr(KJIT_IS_INTEGER_(v), v, 0))
#define KJIT_AS_POINTER_(v) __builtin_choose_expr(KJIT_IS_POINTER_(v), v, (void *)0)
#define KJIT_IS_VOID_(p) __builtin_types_compatible_p(__typeof__(*(p)), void)

// __float128 counts as a struct: kind and size could not tell it from long double.
// clang-format off
#define KJIT_KIND_OF_(v) _Generic(v,                                                            \
    _Bool: KJIT_KIND_BOOL,                                                                      \
    long double: KJIT_KIND_FLOAT,                                                               \
    char: KJIT_KIND_CHAR,                                                                       \
    kjit_texture: KJIT_KIND_TEXTURE,                                                            \
    kjit_surface: KJIT_KIND_SURFACE,                                                            \
    kjit_tensor_map: KJIT_KIND_TENSOR_MAP,                                                      \
    default: KJIT_IS_INTEGER_(v) ? ((KJIT_AS_INTEGER_(v))-1 < 1 ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED) \
           : KJIT_IS_POINTER_(v) ? KJIT_KIND_POINTER                                            \
           : __builtin_classify_type(v) == 8 && sizeof(v) <= 8 ? KJIT_KIND_FLOAT : KJIT_KIND_STRUCT)
// clang-format on

// Each step is named by a typedef, so that `x` is spelled out once. Nothing is read through the
// null pointers. An array pointee is one whose type decays; a function pointee decays to the pointer.
// The second argument is 1 to show the members too, and else 0.
#define KJIT_TYPE_OF_(x, ...) KJIT_TYPE_WITH_(x, KJIT_LAYOUT_OF_(kjit_object_, kjit_pointer_, __VA_ARGS__))
#define KJIT_SIZED_TYPE_OF_(x) KJIT_TYPE_WITH_(x, 0)
#define KJIT_TYPE_WITH_(x, layout)                                                                      \
    (__extension__({                                                                                    \
        typedef __typeof__(KJIT_VALUE_(x)) kjit_t_;                                                     \
        typedef __typeof__(KJIT_AS_POINTER_(*(kjit_t_ *)0)) kjit_p_;                                    \
        enum { kjit_void_ = KJIT_IS_VOID_((kjit_p_)0) };                                                \
        typedef __typeof__(__builtin_choose_expr(kjit_void_, (char *)0, (kjit_p_)0)) kjit_q_;           \
        typedef __typeof__(KJIT_VALUE_(*(kjit_q_)0)) kjit_e_;                                           \
        enum { kjit_function_ = __builtin_types_compatible_p(kjit_e_, kjit_q_) };                       \
        typedef __typeof__(*__builtin_choose_expr(kjit_function_, (void *)0, (kjit_p_)0)) kjit_data_;   \
        typedef __typeof__(*__builtin_choose_expr(kjit_function_, (char *)0, (kjit_q_)0)) kjit_sized_;  \
        enum {                                                                                          \
            kjit_opaque_ = kjit_void_ | kjit_function_,                                                 \
            kjit_array_ =                                                                               \
                KJIT_IS_POINTER_(*(kjit_e_ *)0) & !__builtin_types_compatible_p(kjit_e_, kjit_sized_),  \
            kjit_const_ = __builtin_types_compatible_p(kjit_data_ *, const kjit_data_ *),               \
            kjit_pointer_ = KJIT_IS_POINTER_(*(kjit_t_ *)0),                                            \
        };                                                                                              \
        typedef __typeof__(*__builtin_choose_expr(kjit_pointer_, (kjit_sized_ *)0,                      \
                                                  (kjit_t_ *)0)) kjit_object_ __attribute__((unused));  \
        (kjit_type){                                                                                    \
            KJIT_KIND_OF_(*(kjit_t_ *)0),                                                               \
            kjit_opaque_  ? KJIT_KIND_VOID                                                              \
            : kjit_array_ ? KJIT_KIND_STRUCT                                                            \
                          : KJIT_KIND_OF_(*(kjit_e_ *)0),                                               \
            (uint16_t)(kjit_const_ * KJIT_TYPE_CONST + kjit_function_ * KJIT_TYPE_FUNCTION + (layout)), \
            sizeof(kjit_t_), kjit_opaque_ ? 0 : sizeof(kjit_sized_)};                                   \
    }))

#endif
