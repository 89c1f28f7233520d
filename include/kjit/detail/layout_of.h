/// Shows a struct's members from plain C. None of this is part of the API.
///
/// C cannot list members, but it can fill them. With the braces left out, an initializer of 1s sets each
/// scalar to 1 in its own type, through nested structs and arrays. The bytes of that and of a fill with -1
/// show where each starts and ends, and whether it is an integer or floating. What is left over goes to
/// `rest`.
#ifndef KJIT_DETAIL_LAYOUT_OF_H
#define KJIT_DETAIL_LAYOUT_OF_H

#define KJIT_EIGHT_(n) n, n, n, n, n, n, n, n
#define KJIT_FILL_(n)                                                                               \
    KJIT_EIGHT_(n), KJIT_EIGHT_(n), KJIT_EIGHT_(n), KJIT_EIGHT_(n), KJIT_EIGHT_(n), KJIT_EIGHT_(n), \
        KJIT_EIGHT_(n), KJIT_EIGHT_(n)

// clang-format off
#ifdef __clang__
#define KJIT_QUIET_ _Pragma("GCC diagnostic push") _Pragma("clang diagnostic ignored \"-Weverything\"") \
    _Pragma("clang diagnostic ignored \"-Wint-conversion\"")
#else
#define KJIT_QUIET_ _Pragma("GCC diagnostic push")                   \
    _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"")             \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
    _Pragma("GCC diagnostic ignored \"-Wint-conversion\"")             \
    _Pragma("GCC diagnostic ignored \"-Wconversion\"")                 \
    _Pragma("GCC diagnostic ignored \"-Wsign-conversion\"")            \
    _Pragma("GCC diagnostic ignored \"-Wdouble-promotion\"")           \
    _Pragma("GCC diagnostic ignored \"-Woverflow\"")                   \
    _Pragma("GCC diagnostic ignored \"-Wc++-compat\"")                 \
    _Pragma("GCC diagnostic ignored \"-Wdesignated-init\"")            \
    _Pragma("GCC diagnostic ignored \"-Wpadded\"")
#endif
#define KJIT_LOUD_ _Pragma("GCC diagnostic pop")
// clang-format on

// Names the element of the array type `from`, or else `from` itself. An array is what decays.
#define KJIT_PEEL_(from, to)                                                                               \
    typedef __typeof__(KJIT_VALUE_(*(from *)0)) to##value_;                                                \
    enum {                                                                                                 \
        to##peeled_ = KJIT_IS_POINTER_(*(to##value_ *)0) & !__builtin_types_compatible_p(to##value_, from) \
    };                                                                                                     \
    typedef __typeof__(*__builtin_choose_expr(to##peeled_, KJIT_VALUE_(*(from *)0), (from *)0)) to

// What a pointer leads to, as a kind and a size. It may be an incomplete type, which can only be compared.
// NOLINTNEXTLINE(bugprone-macro-parentheses): each is the start of one expression.
#define KJIT_IS_(t, kind) __builtin_types_compatible_p(kjit_target_, t) ? (kind) + 16 * (int)sizeof(t):
// clang-format off
#define KJIT_TARGET_                                                                                       \
    (KJIT_IS_(float, KJIT_KIND_FLOAT) KJIT_IS_(double, KJIT_KIND_FLOAT) KJIT_IS_(char, KJIT_KIND_CHAR)     \
     KJIT_IS_(signed char, KJIT_KIND_CHAR) KJIT_IS_(unsigned char, KJIT_KIND_CHAR)                         \
     KJIT_IS_(short, KJIT_KIND_SIGNED) KJIT_IS_(unsigned short, KJIT_KIND_UNSIGNED)                        \
     KJIT_IS_(int, KJIT_KIND_SIGNED) KJIT_IS_(unsigned, KJIT_KIND_UNSIGNED)                                \
     KJIT_IS_(long, KJIT_KIND_SIGNED) KJIT_IS_(unsigned long, KJIT_KIND_UNSIGNED)                          \
     KJIT_IS_(long long, KJIT_KIND_SIGNED) KJIT_IS_(unsigned long long, KJIT_KIND_UNSIGNED)                \
     __builtin_types_compatible_p(kjit_target_, void) ? KJIT_KIND_VOID : KJIT_KIND_STRUCT)
// clang-format on

// The flags for `object`, which is a value's type or what it points to. __builtin_classify_type gives 9 for a
// complex number, 12 for a struct, and -1 or 19 for a vector. A union shows only one member, so it has none.
#define KJIT_LAYOUT_OF_(object, is_pointee, wanted)                                                         \
    (__extension__({                                                                                        \
        KJIT_QUIET_                                                                                         \
        KJIT_PEEL_(object, kjit_1_);                                                                        \
        KJIT_PEEL_(kjit_1_, kjit_2_);                                                                       \
        KJIT_PEEL_(kjit_2_, kjit_3_);                                                                       \
        typedef __typeof__(KJIT_VALUE_(*(kjit_3_ *)0)) kjit_last_;                                          \
        typedef __typeof__(*KJIT_AS_POINTER_(*(kjit_last_ *)0)) kjit_target_;                               \
        enum {                                                                                              \
            kjit_class_ = __builtin_classify_type(*(kjit_last_ *)0),                                        \
            kjit_leads_ =                                                                                   \
                (is_pointee) & (kjit_class_ == 5) & __builtin_types_compatible_p(kjit_last_, kjit_3_),      \
            kjit_fills_ =                                                                                   \
                (wanted) & (sizeof(kjit_last_) - 1 < KJIT_SAMPLE_BYTES_) &                                  \
                ((kjit_class_ == 9) | (kjit_class_ == 12) | (kjit_class_ < 0) | (kjit_class_ == 19) |       \
                 (kjit_1_peeled_ & (kjit_class_ != 13) & (kjit_class_ != 5))),                              \
        };                                                                                                  \
        enum { kjit_leads_to_ = KJIT_TARGET_ };                                                             \
        static const struct {                                                                               \
            __typeof__(__builtin_choose_expr(kjit_fills_, *(kjit_last_ *)0, 0)) value;                      \
            signed char rest[64];                                                                           \
        } kjit_fills_with_[2] = {{KJIT_FILL_(1)}, {KJIT_FILL_(-1)}};                                        \
        KJIT_LOUD_                                                                                          \
        /* Any later initializer makes gcc forget the missing braces, and not blame an enclosing one. */    \
        __attribute__((unused)) const size_t kjit_size_ = sizeof kjit_fills_with_[0].value;                 \
        __builtin_choose_expr(                                                                              \
            kjit_fills_, kjit_layout_of_samples(kjit_fills_with_, kjit_size_, sizeof *kjit_fills_with_),    \
            __builtin_choose_expr(                                                                          \
                kjit_leads_, kjit_layout_of_pointer((kjit_kind)(kjit_leads_to_ % 16), kjit_leads_to_ / 16), \
                0));                                                                                        \
    }))

#endif
