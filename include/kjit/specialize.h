/// Specialised launches: a kernel compiled for the values of its arguments, and for the block's shape.
#ifndef KJIT_SPECIALIZE_H
#define KJIT_SPECIALIZE_H

#include <kjit/launch.h>
#include <kjit/task.h>

/// As an argument of a launch: runs a variant of the kernel that has this value compiled in. It takes a
/// number, an enum or a struct, and is checked as it would be without the mark. A pointer, or a pointer
/// member, is passed as usual. It is a kjit_arg, which in C++ refers to `x` and must not outlive it.
///
/// The first launch with new values waits for the compile. Where there can be no variant, the general kernel
/// runs, with one warning.
#define KJIT_CONSTANT(...) KJIT_CONSTANT_((__VA_ARGS__))

/// The mark itself, which is the `pointee_kind` of an argument that is no pointer.
enum { KJIT_MARK_CONSTANT = 0x80 };

/// The function behind the macro.
static inline kjit_arg kjit_arg_constant(kjit_arg arg) {
    if (arg.type.kind != KJIT_KIND_POINTER) arg.type.pointee_kind = KJIT_MARK_CONSTANT;
    return arg;
}

static inline bool kjit_arg_is_constant(kjit_arg arg) {
    return arg.type.pointee_kind == KJIT_MARK_CONSTANT && arg.type.kind != KJIT_KIND_POINTER;
}

/// How many variants a kernel may have. Past that the general kernel runs.
enum { KJIT_MAX_VARIANTS = 32 };

/// kjit_variant_start(kernel, &task, config, arguments...) checks a launch, launches nothing, and builds its
/// variant in the background, as a task. A poll or a wait loads it. Pointers may be NULL.
#define kjit_variant_start(kernel, out, ...) KJIT_VARIANT_START_(kernel, out, __VA_ARGS__)

KJIT_API kjit_status kjit_variant_start_sized(kjit_kernel *kernel, kjit_task **out, const kjit_config *config,
                                              size_t config_size, const kjit_arg *args, size_t count);

/// Sets whether the module specialises its kernels by itself, in the background, on the arguments that stay
/// the same. It starts as KJIT_DEFAULT, which is on with KJIT_SPECIALIZE=1.
/// A variant takes over at the next kjit_synchronize. Turning it on loads what earlier processes learnt,
/// which waits for running kernels as any load does.
KJIT_API kjit_status kjit_module_specialize(kjit_module *module, kjit_switch setting);

/// How many of the kernel's variants are loaded now.
KJIT_API size_t kjit_kernel_variant_count(kjit_kernel *kernel);

#ifdef __cplusplus
extern "C++" {
namespace kjit_detail {

template <class T> kjit_arg constant(const T &value) {
    static_assert(!std::is_array<T>::value, "KJIT_CONSTANT takes a value, not an array");
    return kjit_arg_constant(kjit_detail::arg_of(value));
}

template <class... Args>
kjit_status start_variant(kjit_kernel *kernel, kjit_task **out, const kjit_config *config, Args... args) {
    const kjit_arg list[] = {kjit_detail::arg_of(args)..., kjit_arg{}};
    return kjit_variant_start_sized(kernel, out, config, sizeof *config, list, sizeof...(args));
}

} // namespace kjit_detail
}
#define KJIT_VARIANT_START_(...) kjit_detail::start_variant(__VA_ARGS__)
#define KJIT_CONSTANT_(x) (kjit_detail::constant(x))
#else
#define KJIT_VARIANT_START_(kernel, out, ...)                                                          \
    KJIT_CALL_(kjit_variant_start_sized(kernel, out, KJIT_FIRST_(__VA_ARGS__, ~), sizeof(kjit_config), \
                                        kjit_args_, KJIT_COUNT_(__VA_ARGS__)),                         \
               KJIT_COUNT_(__VA_ARGS__), __VA_ARGS__)
// The array lasts to the end of the block, and is the value's home.
#define KJIT_CONSTANT_(x)                                         \
    (kjit_arg_constant(                                           \
        __builtin_choose_expr(KJIT_IS_MARKER_(KJIT_VALUE_(x)), x, \
                              (kjit_arg){(__typeof__(KJIT_VALUE_(x))[1]){(x)}, KJIT_CONSTANT_TYPE_(x)})))
#define KJIT_CONSTANT_TYPE_(x)                                                              \
    (__extension__({                                                                        \
        typedef __typeof__(KJIT_VALUE_(x)) kjit_constant_;                                  \
        KJIT_MARKED_TYPE_OF_(KJIT_SOME_(kjit_constant_), !KJIT_IS_MARKER_(kjit_constant_)); \
    }))
#endif

#endif
