/// What kjit knows of a type: enough to check an argument against a kernel's parameter.
#ifndef KJIT_TYPE_H
#define KJIT_TYPE_H

#include <kjit/status.h>

#include <stddef.h>
#include <stdint.h>

typedef enum kjit_kind {
    KJIT_KIND_VOID = 0, ///< As a pointee, matches anything. Functions and incomplete types count as void.
    KJIT_KIND_BOOL = 1,
    KJIT_KIND_CHAR = 2, ///< Plain `char`. As a pointee, matches a byte of either sign.
    KJIT_KIND_SIGNED = 3,
    KJIT_KIND_UNSIGNED = 4,
    KJIT_KIND_FLOAT = 5, ///< IEEE floating point. Of size 2, it is `_Float16` or `__half`.
    KJIT_KIND_BFLOAT16 = 6,
    KJIT_KIND_POINTER = 7,  ///< A reference parameter is a pointer too.
    KJIT_KIND_STRUCT = 8,   ///< Also a union, a class, a complex number, and an array as a pointee.
    KJIT_KIND_EMPTY = 9,    ///< A class with no data, or KJIT_EMPTY.
    KJIT_KIND_RAW = 10,     ///< An argument of which only the size is checked.
    KJIT_KIND_TEXTURE = 11, ///< This and the next two are pointees: the argument is such a handle.
    KJIT_KIND_SURFACE = 12,
    KJIT_KIND_TENSOR_MAP = 13,
    KJIT_KIND_FP8_E4M3 = 14, ///< `__nv_fp8_e4m3`.
    KJIT_KIND_FP8_E5M2 = 15, ///< `__nv_fp8_e5m2`.
} kjit_kind;

/// The handles of <kjit/texture.h>. They point to nothing: the member is there so that KJIT_TYPE_OF takes
/// them.
typedef struct kjit_texture {
    char opaque_;
} kjit_texture;
typedef struct kjit_surface {
    char opaque_;
} kjit_surface;
typedef struct kjit_tensor_map {
    char opaque_;
} kjit_tensor_map;

enum {
    KJIT_TYPE_CONST = 1,     ///< The pointee is const.
    KJIT_TYPE_ENUM = 2,      ///< The integer, or the integer pointee, is an enum.
    KJIT_TYPE_REFERENCE = 4, ///< The pointer is a reference, so it is never null.
    KJIT_TYPE_FUNCTION = 8,  ///< The pointee is a function.
    KJIT_TYPE_NULL = 16,     ///< The integer may be C++'s NULL, and passes for a pointer if it is 0.
    /// The same bit, for a pointer from a language that has all the device's types. Its pointee stands in for
    /// no other, as a `uint16_t` does for a `__half`.
    KJIT_TYPE_EXACT = 16,
    /// These bits number the members of the value or the pointee, within this process. With none set, only
    /// its size is checked.
    KJIT_TYPE_LAYOUT = 0xffe0,
};

typedef struct kjit_type {
    uint8_t kind;         ///< A kjit_kind.
    uint8_t pointee_kind; ///< A kjit_kind, for a pointer.
    uint16_t flags;       ///< KJIT_TYPE_ flags.
    uint32_t size;
    uint64_t pointee_size; ///< 0 where the pointee is void.
} kjit_type;

/// The functions behind KJIT_TYPE_OF, which give the KJIT_TYPE_LAYOUT bits. This one stores them in `*known`
/// too.
///
/// `filled` is a value of `size` bytes, of which some scalars are KJIT_FILL_ and all else is zero. `used`,
/// which may be NULL, is zero in its padding alone. The initializer had `fills` numbers, so it reached the
/// value's end if far fewer scalars than that are set.
KJIT_API int kjit_layout_of_fill(int *known, const void *filled, const void *used, size_t size, size_t fills)
    __attribute__((cold));

/// For an array of numbers, a complex number or a vector. `filled` starts with KJIT_FILL_ in their type.
KJIT_API int kjit_layout_of_numbers(int *known, const void *filled, size_t size) __attribute__((cold));

/// For a pointee that is itself a pointer, to a `kind` of `size` bytes. KJIT_KIND_STRUCT stands for any other
/// type.
KJIT_API int kjit_layout_of_pointer(kjit_kind kind, size_t size);

/// The same from two samples: a fill of 1 and, `stride` bytes on, one of -1. The macros of 0.2.0 call it.
KJIT_API int kjit_layout_of_samples(const void *samples, size_t size, size_t stride);

// The largest struct whose members are shown.
#define KJIT_SAMPLE_BYTES_ 32768

// No two of its bytes are alike. The first is odd, and those that can follow an integer's end are even, so
// they cannot be taken for the start of another member.
#define KJIT_FILL_ 0x5a9c4e2cd26cb6d3

// The compiler's own bfloat16, which its class and size would not tell from a half. Else a type of no value.
#if defined(__BFLT16_MAX__) || \
    (defined(__clang__) && __clang_major__ >= 16 && (defined(__x86_64__) || defined(__aarch64__)))
typedef __bf16 kjit_bfloat16_;
#else
typedef struct {
    char unused;
} kjit_bfloat16_;
#endif

#ifdef __cplusplus
#include <kjit/detail/type_of.hpp>
#else
#include <kjit/detail/type_of.h>
#endif

/// The kjit_type of an expression, which is not evaluated. An array counts as a pointer. In C, cast a
/// pointer to `void *` if its pointee is incomplete, or with gcc if that has a flexible array member.
#define KJIT_TYPE_OF(x) KJIT_TYPE_OF_(x, 1)

#endif
