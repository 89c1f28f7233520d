/// What the typed memory macros are made of. Names that end in an underscore are not part of the API.
#ifndef KJIT_DETAIL_POINTER_H
#define KJIT_DETAIL_POINTER_H

// Not a function: compilers take what is passed as `const void *` to be read, and warn where it is not yet
// set.
#ifdef __cplusplus
#define KJIT_POINTER_(x) (kjit_pointer{(x), KJIT_TYPE_OF(x)})
#else
#define KJIT_POINTER_(x) ((kjit_pointer){(x), KJIT_TYPE_OF(x)})
#endif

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
