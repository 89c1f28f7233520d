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
#define KJIT_DESCRIBE_(n, x) KJIT_ARG_OF_(kjit_value##n##_),
#define KJIT_ARG_OF_(v) \
    __builtin_choose_expr(KJIT_IS_MARKER_(v), v, (kjit_arg){&(v), KJIT_FULL_TYPE_OF_(v, !KJIT_IS_MARKER_(v))})
#define KJIT_FIRST_(first, ...) (first)

// The array has a spare element, since it may not be empty.
// clang-format off
#define KJIT_CALL_(call, count, ...)                                                                        \
    (__extension__({                                                                                        \
        KJIT_EACH_(KJIT_HOLD_, count, __VA_ARGS__)                                                          \
        KJIT_QUIET_                                                                                         \
        const kjit_arg kjit_args_[] = {                                                                     \
            KJIT_EACH_(KJIT_DESCRIBE_, count, __VA_ARGS__) /* If a fill fails, define KJIT_MEMBERS as 0. */ \
            KJIT_EMPTY_};                                                                                   \
        KJIT_LOUD_                                                                                          \
        call;                                                                                               \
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
