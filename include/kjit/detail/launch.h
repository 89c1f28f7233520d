/// The typed launch for C. Names that end in an underscore are not part of the API.
#ifndef KJIT_DETAIL_LAUNCH_H
#define KJIT_DETAIL_LAUNCH_H

#include <kjit/detail/each.h>

#define KJIT_CONFIG_(...) (&(const kjit_config){__VA_ARGS__})

// A marker is an argument that already is a kjit_arg.
#define KJIT_RAW_(x) \
    ((kjit_arg){(__typeof__(KJIT_VALUE_(x))[1]){(x)}, {KJIT_KIND_RAW, 0, 0, sizeof KJIT_VALUE_(x), 0}})
#define KJIT_EMPTY_ ((kjit_arg){"", {KJIT_KIND_EMPTY, 0, 0, 1, 0}})

#define KJIT_IS_MARKER_(v) __builtin_types_compatible_p(__typeof__(v), kjit_arg)
#define KJIT_HOLD_(n, x) __auto_type kjit_value##n##_ = KJIT_VALUE_(x);
#define KJIT_FIRST_(first, ...) (first)

// It stores straight into the array, since gcc -O0 makes much more code for a kjit_type that is a value.
// clang-format off
#define KJIT_DESCRIBE_(n, x) {                                                                   \
    KJIT_FACTS_(kjit_value##n##_)                                                                \
    enum { kjit_marker_ = KJIT_IS_MARKER_(kjit_t_) };                                            \
    KJIT_LAYOUT_(!kjit_marker_)                                                                  \
    kjit_args_[kjit_count_ - (n)] = __builtin_choose_expr(kjit_marker_, kjit_value##n##_,        \
        (kjit_arg){&kjit_value##n##_,                                                            \
                   {KJIT_KINDS_, (uint16_t)(kjit_flags_ + KJIT_LAYOUT_FLAGS_), KJIT_SIZES_}}); }

// The array has a spare element, since it may not be empty. As the last initializer, it also makes gcc forget
// the fills' missing braces, and not blame an enclosing one.
#define KJIT_CALL_(call, count, ...)                                                                    \
    (__extension__({                                                                                    \
        KJIT_EACH_(KJIT_HOLD_, count, __VA_ARGS__)                                                      \
        enum { kjit_count_ = count };                                                                   \
        kjit_arg kjit_args_[kjit_count_ + 1];                                                           \
        KJIT_QUIET_                                                                                     \
        KJIT_EACH_(KJIT_DESCRIBE_, count, __VA_ARGS__) /* If a fill fails, define KJIT_MEMBERS as 0. */ \
        kjit_args_[kjit_count_] = KJIT_EMPTY_;                                                          \
        KJIT_LOUD_                                                                                      \
        call;                                                                                           \
    }))
// clang-format on

#define KJIT_LAUNCH_(module, name, ...)                                                                    \
    KJIT_CALL_(                                                                                            \
        kjit_launch_args(module, name, KJIT_FIRST_(__VA_ARGS__, ~), kjit_args_, KJIT_COUNT_(__VA_ARGS__)), \
        KJIT_COUNT_(__VA_ARGS__), __VA_ARGS__)

#define KJIT_LAUNCH_KERNEL_(kernel, ...)                                                                    \
    KJIT_CALL_(                                                                                             \
        kjit_launch_kernel_args(kernel, KJIT_FIRST_(__VA_ARGS__, ~), kjit_args_, KJIT_COUNT_(__VA_ARGS__)), \
        KJIT_COUNT_(__VA_ARGS__), __VA_ARGS__)

#endif
