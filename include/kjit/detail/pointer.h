/// What the typed memory macros are made of. Names that end in an underscore are not part of the API.
#ifndef KJIT_DETAIL_POINTER_H
#define KJIT_DETAIL_POINTER_H

// Not a function: compilers take what is passed as `const void *` to be read, and warn where it is not yet
// set.
#ifdef __cplusplus
#define KJIT_POINTER_(x, type) (kjit_pointer{(x), type})
#define KJIT_TYPE_BESIDE_(x, other) KJIT_TYPE_OF(x)
#else
#define KJIT_POINTER_(x, type) ((kjit_pointer){(x), type})
// One side of a copy. Where both point to the same type, its members need no check.
#define KJIT_TYPE_BESIDE_(x, other) \
    KJIT_TYPE_OF_(x, !__builtin_types_compatible_p(KJIT_POINTEE_(x), KJIT_POINTEE_(other)))
#define KJIT_POINTEE_(x) __typeof__(*KJIT_AS_POINTER_(KJIT_VALUE_(x)))
#endif

#define KJIT_POINTER_BESIDE_(x, other) KJIT_POINTER_(x, KJIT_TYPE_BESIDE_(x, other))

// For calls that need no more than the pointee's kind and size.
#define KJIT_SIZED_POINTER_(x) KJIT_POINTER_(x, KJIT_SIZED_TYPE_OF_(x))

// Turns `&x` into `void **`, and does not compile where the `&` was forgotten or `x` is an array.
#ifdef __cplusplus
extern "C++" {
namespace kjit_detail {
template <class T> void **variable(T *__restrict *address) {
    return static_cast<void **>(static_cast<void *>(const_cast<T **>(address)));
}
} // namespace kjit_detail
}
#define KJIT_VARIABLE_(p) kjit_detail::variable(p)
#else
#define KJIT_VARIABLE_(p)                                                                                 \
    (__extension__({                                                                                      \
        _Static_assert(KJIT_IS_POINTER_(*(p)) &&                                                          \
                           __builtin_types_compatible_p(__typeof__(*(p)), __typeof__(KJIT_VALUE_(*(p)))), \
                       "kjit needs the address of a pointer here, as in &x");                             \
        (void **)(p);                                                                                     \
    }))
#endif

#endif
