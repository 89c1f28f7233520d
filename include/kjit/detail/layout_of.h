/// Shows a struct's members from plain C. None of this is part of the API.
///
/// C cannot list members, but it can fill them. An initializer that repeats KJIT_FILL_ sets each scalar to
/// that number in its own type. The bytes then show where each starts and ends, and whether it is floating.
/// Each place hands them to the library once, and keeps the number that it gets.
///
/// No initializer suits every struct, and C cannot ask beforehand. One with no inner braces reaches every
/// scalar, but compilers object to it at an empty member or a flexible array, and no pragma or system header
/// silences that. It is used all the same, since such an error is plain to see and a wrong struct is not.
/// Where a program defines KJIT_MEMBERS as 0, no struct is filled.
///
/// Each argument of each launch is compiled with all of this, so every token counts.
#ifndef KJIT_DETAIL_LAYOUT_OF_H
#define KJIT_DETAIL_LAYOUT_OF_H

// The most bytes of samples that a place holds.
#define KJIT_STORED_BYTES_ 1024

// The type `from` if the condition holds, and else one that any fill suits.
#define KJIT_IF_(condition, from) __typeof__(*__builtin_choose_expr(condition, (from *)0, (_Bool *)0))

// clang-format off
// KJIT_FILL_ is spelled out, since a macro would be expanded each time.
#define KJIT_16_                                                                    \
    0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, \
    0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, \
    0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, \
    0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3, 0x5a9c4e2cd26cb6d3
#define KJIT_32_ KJIT_16_, KJIT_16_

// KJIT_MODE_(KJIT_MEMBERS)(SAMPLE_) is KJIT_SAFE_SAMPLE_ where KJIT_MEMBERS is 0, and else KJIT_FULL_SAMPLE_.
// It is looked up at each use, so that a program can choose for one call.
#define KJIT_MODE_(members) KJIT_MODE_FOR_(members)
#define KJIT_MODE_FOR_(members) KJIT_MODE_##members##_
#define KJIT_MODE_1_(part) KJIT_FULL_##part
#define KJIT_MODE_0_(part) KJIT_SAFE_##part
#define KJIT_MODE_KJIT_MEMBERS_(part) KJIT_FULL_##part

#define KJIT_QUIET_ KJIT_MODE_(KJIT_MEMBERS)(QUIET_)
#define KJIT_LOUD_ KJIT_MODE_(KJIT_MEMBERS)(LOUD_)

#ifdef __clang__
#define KJIT_FULL_QUIET_ _Pragma("clang diagnostic push")    \
    _Pragma("clang diagnostic ignored \"-Weverything\"")     \
    _Pragma("clang diagnostic ignored \"-Wint-conversion\"")
#define KJIT_FULL_LOUD_ _Pragma("clang diagnostic pop")
#define KJIT_SAFE_QUIET_ KJIT_FULL_QUIET_
#define KJIT_SAFE_LOUD_ KJIT_FULL_LOUD_
#else
// Before 12, gcc moves a pragma out of the argument of a nested macro, to where it may not stand.
#define KJIT_SAFE_QUIET_
#define KJIT_SAFE_LOUD_
#define KJIT_FULL_QUIET_ _Pragma("GCC diagnostic push")                \
    _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"")             \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
    _Pragma("GCC diagnostic ignored \"-Wint-conversion\"")             \
    _Pragma("GCC diagnostic ignored \"-Wconversion\"")                 \
    _Pragma("GCC diagnostic ignored \"-Wfloat-conversion\"")           \
    _Pragma("GCC diagnostic ignored \"-Wc++-compat\"")                 \
    _Pragma("GCC diagnostic ignored \"-Wdesignated-init\"")            \
    _Pragma("GCC diagnostic ignored \"-Wpadded\"")                     \
    _Pragma("GCC diagnostic ignored \"-Woverflow\"")
#define KJIT_FULL_LOUD_ _Pragma("GCC diagnostic pop")
#endif

// A mode's SAMPLE_ follows the declarations of kjit_one_, kjit_numbers_ and kjit_fills_, and declares
// kjit_shown_. Where that is not 0, its SAMPLE_NUMBER_ is the number of the layout.
//
// One number shows an array of them, a complex number or a vector. The cast leaves nothing to warn of.
#define KJIT_NUMBERS_NUMBER_ ({                                                                     \
    typedef KJIT_IF_(kjit_numbers_, kjit_one_) kjit_all_;                                           \
    typedef __typeof__(__builtin_choose_expr(kjit_numbers_ && kjit_vector_,                         \
                                             *(kjit_all_ *)0, (kjit_all_ *)0)[0]) kjit_first_;      \
    kjit_layout_of_numbers(KJIT_KNOWN_, (void *)(size_t)&(kjit_first_){(kjit_first_)KJIT_FILL_},    \
                           sizeof(kjit_first_)); })
#define KJIT_SAFE_SAMPLE_ enum { kjit_shown_ = kjit_numbers_ };
#define KJIT_SAFE_SAMPLE_NUMBER_ KJIT_NUMBERS_NUMBER_

#ifdef __clang__
#define KJIT_16_VARIABLES_                                                  \
    kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, \
    kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_, kjit_f_
#define KJIT_81_VARIABLES_ (__builtin_memset((void *)&kjit_filled_, 0, sizeof kjit_filled_), kjit_f_), \
    KJIT_16_VARIABLES_, KJIT_16_VARIABLES_, KJIT_16_VARIABLES_, KJIT_16_VARIABLES_, KJIT_16_VARIABLES_

// Only a static fill may end in a flexible array, and only one on the stack may have an atomic pointer. So
// what is aligned for a pointer is filled on the stack. So is a large struct, of which the program then holds
// no copy.
#define KJIT_FULL_SAMPLE_                                                                               \
    enum {                                                                                              \
        kjit_shown_ = kjit_numbers_ || kjit_fills_,                                                     \
        kjit_stored_ = kjit_numbers_ ||                                                                 \
                       (kjit_fills_ && kjit_bytes_ <= KJIT_STORED_BYTES_ && __alignof__(kjit_one_) < 8) \
    };
#define KJIT_FULL_SAMPLE_NUMBER_ __builtin_choose_expr(kjit_stored_, KJIT_STORED_NUMBER_, KJIT_STACK_NUMBER_)

// clang warns of a constant at the function's end, where the pragmas are forgotten, unless it is never
// reached. So this fill stands before the first label of a switch.
#define KJIT_STORED_NUMBER_ ({                                                                    \
    int kjit_number_;                                                                             \
    switch (0) {                                                                                  \
        static const KJIT_IF_(kjit_stored_, kjit_one_) kjit_filled_ =                             \
            {KJIT_32_, KJIT_32_, KJIT_32_, KJIT_32_, KJIT_32_};                                   \
    default:                                                                                      \
        kjit_number_ = kjit_numbers_                                                              \
            ? kjit_layout_of_numbers(KJIT_KNOWN_, (const void *)&kjit_filled_, kjit_bytes_)       \
            : kjit_layout_of_fill(KJIT_KNOWN_, (const void *)&kjit_filled_, 0, kjit_bytes_, 160); \
    }                                                                                             \
    kjit_number_; })

// This one is reached, so it has no constant. Its first initializer clears the padding, which clang would
// not.
#define KJIT_STACK_NUMBER_ ({                                                              \
    long long kjit_f_ = KJIT_FILL_;                                                        \
    KJIT_IF_(kjit_fills_ && !kjit_stored_, kjit_one_) kjit_filled_ = {KJIT_81_VARIABLES_}; \
    kjit_layout_of_fill(KJIT_KNOWN_, (const void *)&kjit_filled_, 0, kjit_bytes_, 81); })

#else
// These take what is left of a fill.
struct kjit_bits_ { _Bool a : 1, b : 1, c : 1, d : 1, e : 1, f : 1, g : 1, h : 1; };

// Before gcc 15, __builtin_clear_padding may clear the wrong bytes after an array of more than 64.
#if __GNUC__ >= 11
#define KJIT_SMALL_NUMBER_ ({                                                                   \
    enum { kjit_sure_ = kjit_small_ && !kjit_array_ && (kjit_bytes_ <= 64 || __GNUC__ >= 15) }; \
    KJIT_IF_(kjit_sure_, kjit_e_) kjit_used_;                                                   \
    __builtin_memset(&kjit_used_, 1, sizeof kjit_used_);                                        \
    __builtin_clear_padding(&kjit_used_);                                                       \
    kjit_layout_of_fill(KJIT_KNOWN_, &kjit_filled_, kjit_sure_ ? &kjit_used_ : 0, kjit_bytes_, 160); })
#else
#define KJIT_SMALL_NUMBER_ kjit_layout_of_fill(KJIT_KNOWN_, &kjit_filled_, 0, kjit_bytes_, 160)
#endif

// A large struct is filled on the stack, which takes code for each scalar and no copy of it in the program.
// Its `rest` holds the fill whole, since gcc is slow to make the warnings that it then hides.
#define KJIT_FULL_SAMPLE_                                                                                   \
    enum {                                                                                                  \
        kjit_shown_ = kjit_numbers_ || kjit_fills_,                                                         \
        kjit_small_ = kjit_fills_ & (kjit_bytes_ <= KJIT_STORED_BYTES_)                                     \
    };                                                                                                      \
    static const struct { KJIT_IF_(kjit_small_, kjit_one_) it; struct kjit_bits_ rest[20]; } kjit_filled_ = \
        {KJIT_32_, KJIT_32_, KJIT_32_, KJIT_32_, KJIT_32_}; /* If gcc objects, define KJIT_MEMBERS as 0. */
#define KJIT_FULL_SAMPLE_NUMBER_ __builtin_choose_expr(kjit_numbers_, KJIT_NUMBERS_NUMBER_, \
    __builtin_choose_expr(kjit_small_, KJIT_SMALL_NUMBER_, kjit_layout_of_fill(KJIT_KNOWN_, \
        &(struct { KJIT_IF_(kjit_fills_, kjit_one_) it; long long rest[80]; })              \
            {KJIT_32_, KJIT_32_, KJIT_16_}, /* If gcc objects, define KJIT_MEMBERS as 0. */ \
        0, kjit_bytes_, 80)))
#endif

// What a pointer leads to, as its kind plus 16 times its size. It may be an incomplete type, which can only
// be compared.
enum {
    KJIT_F32_ = KJIT_KIND_FLOAT + 16 * 4,  KJIT_F64_ = KJIT_KIND_FLOAT + 16 * 8,
    KJIT_BYTE_ = KJIT_KIND_CHAR + 16,
    KJIT_S16_ = KJIT_KIND_SIGNED + 16 * 2, KJIT_U16_ = KJIT_KIND_UNSIGNED + 16 * 2,
    KJIT_S32_ = KJIT_KIND_SIGNED + 16 * 4, KJIT_U32_ = KJIT_KIND_UNSIGNED + 16 * 4,
    KJIT_S64_ = KJIT_KIND_SIGNED + 16 * 8, KJIT_U64_ = KJIT_KIND_UNSIGNED + 16 * 8
};
#define KJIT_TARGET_                                                             \
    __builtin_types_compatible_p(kjit_target_, void) ? KJIT_KIND_VOID :          \
    __builtin_types_compatible_p(kjit_target_, float) ? KJIT_F32_ :              \
    __builtin_types_compatible_p(kjit_target_, double) ? KJIT_F64_ :             \
    __builtin_types_compatible_p(kjit_target_, char) ? KJIT_BYTE_ :              \
    __builtin_types_compatible_p(kjit_target_, signed char) ? KJIT_BYTE_ :       \
    __builtin_types_compatible_p(kjit_target_, unsigned char) ? KJIT_BYTE_ :     \
    __builtin_types_compatible_p(kjit_target_, short) ? KJIT_S16_ :              \
    __builtin_types_compatible_p(kjit_target_, unsigned short) ? KJIT_U16_ :     \
    __builtin_types_compatible_p(kjit_target_, int) ? KJIT_S32_ :                \
    __builtin_types_compatible_p(kjit_target_, unsigned) ? KJIT_U32_ :           \
    __builtin_types_compatible_p(kjit_target_, long) ? KJIT_S64_ :               \
    __builtin_types_compatible_p(kjit_target_, unsigned long) ? KJIT_U64_ :      \
    __builtin_types_compatible_p(kjit_target_, long long) ? KJIT_S64_ :          \
    __builtin_types_compatible_p(kjit_target_, unsigned long long) ? KJIT_U64_ : \
    KJIT_KIND_STRUCT

// Whether `declared` is an array, given the type of its value. To clang, an atomic pointer too differs from
// its value.
#ifdef __clang__
#define KJIT_DECAYS_(declared, value)                                                               \
    (__builtin_classify_type(*(value *)0) == 5 && !__builtin_types_compatible_p(value, declared) && \
     !__builtin_types_compatible_p(_Atomic(value), declared))
#else
#define KJIT_DECAYS_(declared, value) \
    (__builtin_classify_type(*(value *)0) == 5 && !__builtin_types_compatible_p(value, declared))
#endif

// __typeof__ evaluates what has a variable length, so the pointer stands in a branch that is not taken.
#define KJIT_REFERENT_(pointer) __typeof__(*(1 ? 0 : (pointer)))

// Names the element of the array type `from`, or else the value of `from` itself.
// NOLINTBEGIN(bugprone-macro-parentheses): `to` is a name.
#define KJIT_PEEL_(from, to)                                                              \
    typedef KJIT_REFERENT_((__typeof__((void)0, *(from *)0) *)0) to##value_;              \
    typedef __typeof__(__builtin_choose_expr(KJIT_DECAYS_(from, to##value_),              \
                                             *(to##value_ *)0, (to##value_ *)0)) to##at_; \
    typedef __typeof__(*(to##at_)0) to;
// NOLINTEND(bugprone-macro-parentheses)

// Follows KJIT_FACTS_, and declares what KJIT_LAYOUT_FLAGS_ needs, for a value or for what it points to.
//
// An array goes by its element, and nothing is shown of what has no fixed size. __builtin_classify_type gives
// up to 8 for a real number or a pointer, 9 for a complex number, 12 for a struct, and -1 or 19 for a vector.
// A union, 13, would show only one member.
#define KJIT_LAYOUT_(wanted)                                                                                \
    typedef KJIT_REFERENT_(__builtin_choose_expr(kjit_array_, *(kjit_e_ *)0, (kjit_e_ *)0)) kjit_row_;      \
    KJIT_PEEL_(kjit_row_, kjit_cell_)                                                                       \
    KJIT_PEEL_(kjit_cell_, kjit_one_)                                                                       \
    enum {                                                                                                  \
        kjit_bytes_ = __builtin_choose_expr(__builtin_constant_p(sizeof(kjit_one_)), sizeof(kjit_one_), 0), \
        kjit_inner_ = __builtin_classify_type(*(kjit_one_ *)0),                                             \
        kjit_leads_ = kjit_inner_ == 5 && !kjit_opaque_ &&                                                  \
                      __builtin_types_compatible_p(__typeof__((void)0, *(kjit_one_ *)0), kjit_one_),        \
        kjit_sized_ = (wanted) && kjit_bytes_ > 0 && kjit_bytes_ <= KJIT_SAMPLE_BYTES_,                     \
        kjit_fills_ = kjit_sized_ && kjit_inner_ == 12,                                                     \
        kjit_vector_ = kjit_inner_ < 0 || kjit_inner_ == 19,                                                \
        kjit_numbers_ = kjit_sized_ && (kjit_inner_ == 9 || kjit_vector_ ||                                 \
                        (kjit_array_ && kjit_inner_ != 5 && kjit_inner_ <= 8 && kjit_bytes_ <= 8))          \
    };                                                                                                      \
    typedef KJIT_REFERENT_(__builtin_choose_expr(kjit_leads_, *(kjit_one_ *)0, (void *)0)) kjit_target_;    \
    enum { kjit_to_ = KJIT_TARGET_ };                                                                       \
    KJIT_MODE_(KJIT_MEMBERS)(SAMPLE_)                                                                       \
    static __typeof__(*__builtin_choose_expr(kjit_shown_, (int *)0, (const int *)0)) kjit_known_;

// Where it is not used it is const, since a function that is only `inline` may have no other static variable.
#define KJIT_KNOWN_ ((int *)(size_t)&kjit_known_)

#define KJIT_LAYOUT_FLAGS_ __builtin_choose_expr(kjit_shown_,                                    \
    __atomic_load_n(&kjit_known_, __ATOMIC_ACQUIRE) ?: KJIT_MODE_(KJIT_MEMBERS)(SAMPLE_NUMBER_), \
    __builtin_choose_expr(kjit_leads_, kjit_layout_of_pointer((kjit_kind)(kjit_to_ % 16), kjit_to_ / 16), 0))
// clang-format on

#endif
