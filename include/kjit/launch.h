/// Launching kernels, with each argument checked against the kernel's real signature.
#ifndef KJIT_LAUNCH_H
#define KJIT_LAUNCH_H

#include <kjit/module.h>
#include <kjit/type.h>

// C++ compilers warn of a member left out of an initializer, unless it has a default. In C++11 an aggregate
// can have none.
#if defined(__cplusplus) && __cplusplus >= 201402L
#define KJIT_ZERO_ = {}
#else
#define KJIT_ZERO_
#endif

/// A launch's shape. Give `.grid` and `.block`, or `.threads`. An unset y or z is 1. A kernel
/// with `__block_size__` needs no `.block`.
/// An x of 0 in `.grid` or `.threads` launches nothing, and succeeds.
typedef struct kjit_config {
    int64_t grid[3] KJIT_ZERO_;  ///< In blocks.
    int64_t block[3] KJIT_ZERO_; ///< In threads.
    /// How many threads are needed. kjit picks the block, unless `.block` is given, and rounds the grid
    /// up, so the kernel must check its bounds.
    int64_t threads[3] KJIT_ZERO_;
    size_t shared_bytes KJIT_ZERO_; ///< Dynamic shared memory, up to the device's limit. It needs no opt-in.
    kjit_stream *stream KJIT_ZERO_;
    int64_t cluster[3] KJIT_ZERO_; ///< In blocks, up to 16 in all. Needs compute capability 9.0.
    uint64_t flags KJIT_ZERO_;     ///< KJIT_LAUNCH_ flags.
    int priority KJIT_ZERO_;       ///< Blocks of a higher one start first. It is cut to the GPU's highest.
    /// The percentage of on-chip memory that the kernel would like as shared memory, the rest being L1 cache.
    /// It is a hint. KJIT_CARVEOUT_LEAST asks for none.
    int shared_carveout KJIT_ZERO_;
    /// More of the driver's CUlaunchAttribute, up to 32, for what has no member here. The emulator ignores
    /// them.
    const void *attributes KJIT_ZERO_;
    size_t attribute_count KJIT_ZERO_;
} kjit_config;

enum {
    KJIT_LAUNCH_COOPERATIVE = 1, ///< All blocks run at once, so that the kernel can synchronize its grid.
    /// The kernel may start before the one before it on the stream has ended. It must call
    /// cudaGridDependencySynchronize before it touches that one's data. Before sm_90 it starts as usual.
    KJIT_LAUNCH_DEPENDENT = 2,
};

enum { KJIT_CARVEOUT_LEAST = -1 };

/// One argument of a launch.
typedef struct kjit_arg {
    const void *value; ///< Where the argument is: for a pointer, the pointer's own address.
    kjit_type type;
} kjit_arg;

KJIT_API kjit_status kjit_launch_args_sized(kjit_module *module, const char *name, const kjit_config *config,
                                            size_t config_size, const kjit_arg *args, size_t count);
KJIT_API kjit_status kjit_launch_kernel_args_sized(kjit_kernel *kernel, const kjit_config *config,
                                                   size_t config_size, const kjit_arg *args, size_t count);
KJIT_API kjit_status kjit_launch_kernel_params_sized(kjit_kernel *kernel, const kjit_config *config,
                                                     size_t config_size, void *const *params, size_t count);

/// kjit_launch with its arguments in an array, for when they are known only at run time.
static inline kjit_status kjit_launch_args(kjit_module *module, const char *name, const kjit_config *config,
                                           const kjit_arg *args, size_t count) {
    return kjit_launch_args_sized(module, name, config, sizeof *config, args, count);
}

static inline kjit_status kjit_launch_kernel_args(kjit_kernel *kernel, const kjit_config *config,
                                                  const kjit_arg *args, size_t count) {
    return kjit_launch_kernel_args_sized(kernel, config, sizeof *config, args, count);
}

/// Launches with the array that cuLaunchKernel takes. Only the count and the limits are checked.
static inline kjit_status kjit_launch_kernel_params(kjit_kernel *kernel, const kjit_config *config,
                                                    void *const *params, size_t count) {
    return kjit_launch_kernel_params_sized(kernel, config, sizeof *config, params, count);
}

#ifdef __cplusplus
#include <kjit/detail/launch.hpp>
#else
#include <kjit/detail/launch.h>
#endif

/// A kjit_config written in place: KJIT_CONFIG(.threads = {n}, .stream = stream).
/// C++ wants the members in their order, and a cast on a size_t dimension.
#define KJIT_CONFIG(...) KJIT_CONFIG_(__VA_ARGS__)

/// kjit_launch(module, name, config, arguments...) queues the kernel that kjit_module_kernel would find.
/// It takes up to 64 arguments in C, and evaluates each once. If one does not fit its parameter, nothing
/// is launched and the error names it.
///  - A number is converted as in a C call. An integer that does not fit, a finite value that overflows,
///    and a floating value for an integer are errors.
///  - A pointer must point to the same type, keep its const, and be NULL or reachable by the device.
///    `void *` passes on either side. Cast a pointer to an incomplete type to it.
///  - A struct must have the same size, and members of the same kinds in the same places.
///  - A kjit_texture, kjit_surface or kjit_tensor_map stands for CUDA's object, and must not have been
///  destroyed.
#define kjit_launch(module, name, ...) KJIT_LAUNCH_(module, name, __VA_ARGS__)

/// kjit_launch_kernel(kernel, config, arguments...) is the same without the look-up.
#define kjit_launch_kernel(kernel, ...) KJIT_LAUNCH_KERNEL_(kernel, __VA_ARGS__)

/// As an argument: the value's bytes as they are, with only their count checked. For a CUdeviceptr, say.
#define KJIT_RAW(...) KJIT_RAW_((__VA_ARGS__))

/// As an argument: an object of a class with no data, such as thrust::seq.
#define KJIT_EMPTY KJIT_EMPTY_

#endif
