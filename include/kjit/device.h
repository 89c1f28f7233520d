/// Devices: GPUs and the emulator.
#ifndef KJIT_DEVICE_H
#define KJIT_DEVICE_H

#include <kjit/status.h>

#include <stddef.h>
#include <stdint.h>

typedef struct kjit_device kjit_device;

/// A queue of work on a device. NULL is the default stream.
typedef struct kjit_stream kjit_stream;

typedef enum kjit_device_kind {
    /// What the variable KJIT_DEVICE says (an ordinal, `emulator` or `auto`), or else GPU 0.
    /// Where `.ordinal` or `.context` is set, a GPU.
    KJIT_DEVICE_DEFAULT = 0,
    KJIT_DEVICE_GPU = 1,
    KJIT_DEVICE_EMULATOR = 2, ///< Interprets PTX on the CPU, and checks every access.
    KJIT_DEVICE_AUTO = 3,     ///< A GPU if there is one; else the emulator, with a warning.
} kjit_device_kind;

/// What the emulator looks for, beyond bad accesses. In KJIT_EMULATOR_FLAGS they are words, such as
/// "no-races,strict".
enum {
    KJIT_EMULATOR_NO_RACES = 1,
    KJIT_EMULATOR_NO_WAITS = 2, ///< Missing waits: for a stream, an earlier launch or an asynchronous copy.
    KJIT_EMULATOR_NO_UNWRITTEN = 4, ///< Uses of memory that nothing wrote.
    KJIT_EMULATOR_NO_BARRIERS = 8,  ///< Threads that skip a __syncthreads(), or meet at two.
    KJIT_EMULATOR_STRICT = 16,      ///< PTX's rules alone, with none of the manual's allowances.
    KJIT_EMULATOR_PROFILE = 32,     ///< Count for kjit_emulator_profile.
};

typedef struct kjit_device_desc {
    kjit_device_kind kind;
    int ordinal;   ///< Which GPU, counted as the driver does.
    void *context; ///< A CUcontext to borrow, which must outlive the handle. Default: the primary context.
    /// The compute capability that the emulator presents, such as "sm_80".
    /// Default: KJIT_EMULATOR_ARCH, or else sm_90.
    const char *emulator_arch;
    /// Instructions that one warp may run on the emulator before its kernel counts as hung.
    /// Default: KJIT_EMULATOR_STEPS, or else a limit that ends an empty loop within seconds.
    uint64_t emulator_steps;
    kjit_log_level log;
    int reserved; ///< Leave zero.
    /// On a GPU these three are the context's, so other libraries get them too, and zero leaves each as it
    /// is.
    size_t heap_bytes;   ///< For `malloc` in kernels. A GPU's can be set only before a kernel has used it.
    size_t stack_bytes;  ///< For one thread's recursion and `alloca`.
    size_t printf_bytes; ///< For what kernels print between two waits. A GPU's, only before one has printed.
    uint64_t emulator_flags; ///< KJIT_EMULATOR_ flags. Default: KJIT_EMULATOR_FLAGS, or else every check on.
    /// A file of findings that the emulator is not to report. Default: KJIT_EMULATOR_WAIVERS, or else none.
    const char *emulator_waivers;
    /// Checks each access of each kernel, and fails the next wait after a bad one. Default:
    /// KJIT_CHECK_BOUNDS=1.
    kjit_switch check_bounds;
    /// Counts and times the work, for kjit_profile. Default: KJIT_PROFILE=1, which also prints it at the
    /// close.
    kjit_switch profile;
} kjit_device_desc;

/// The library owns these, and may add members at the end.
typedef struct kjit_device_info {
    kjit_device_kind kind; ///< KJIT_DEVICE_GPU or KJIT_DEVICE_EMULATOR.
    int ordinal;
    char name[256];
    char arch[16];       ///< Such as "sm_90".
    int major, minor;    ///< The compute capability.
    int driver_version;  ///< The newest CUDA that the driver runs: 13000 is 13.0. 0 for the emulator.
    int multiprocessors; ///< For a green context, its share.
    int warp_size;
    int max_block_threads;
    int64_t max_block[3];
    int64_t max_grid[3];
    size_t max_shared_bytes; ///< Static plus dynamic, for one block.
    size_t memory_bytes;
    size_t l2_bytes;
    int multiprocessor_threads; ///< The most that one holds at once.
    uint8_t uuid[16];           ///< Zeros for the emulator.
} kjit_device_info;

/// Counts the GPUs. With no driver or no GPU, `*count` is 0 and the error says what is missing.
KJIT_API kjit_status kjit_device_count(int *count);

/// Describes a GPU without making a context on it. `*info` lasts as long as the library.
KJIT_API kjit_status kjit_device_query(int ordinal, const kjit_device_info **info);

KJIT_API kjit_status kjit_device_open_sized(const kjit_device_desc *desc, size_t desc_size,
                                            kjit_device **out);

/// Opens a device. `desc` may be NULL. Any number of handles may be open, on one GPU too, and each
/// owns only what was made through it.
static inline kjit_status kjit_device_open(const kjit_device_desc *desc, kjit_device **out) {
    return kjit_device_open_sized(desc, sizeof *desc, out);
}

/// Waits for the device, then frees the handle and all that it owns. NULL is harmless.
KJIT_API void kjit_device_close(kjit_device *device);

/// Waits, then frees all that the handle owns: memory, modules, streams, events, graphs, matrices and
/// generators. Their handles are then invalid, and the device's is as good as new. It touches nothing of
/// other handles or libraries, so it cannot bring back a lost context.
KJIT_API kjit_status kjit_device_reset(kjit_device *device);

/// Describes an open device. Valid until it is closed.
KJIT_API const kjit_device_info *kjit_device_describe(const kjit_device *device);

/// The device's CUcontext, or NULL for the emulator.
KJIT_API void *kjit_device_native(const kjit_device *device);

/// Waits for all work on the device, and disturbs no capture. A kernel's fault shows here, as
/// KJIT_ERROR_CONTEXT_LOST.
KJIT_API kjit_status kjit_synchronize(kjit_device *device);

/// What one source line of one kernel has done, over all launches of more than one thread. Members may be
/// added at the end.
typedef struct kjit_line_profile {
    const char *kernel, *file;
    int line;
    uint64_t global_bytes;      ///< That its warps used.
    uint64_t global_sectors;    ///< That they moved, of 32 bytes each.
    uint64_t shared_wavefronts; ///< Turns of shared memory's banks.
    uint64_t shared_conflicts;  ///< Those of them that bank conflicts caused.
    uint64_t branches, divergent_branches;
} kjit_line_profile;

/// The lines that an emulator with KJIT_EMULATOR_PROFILE has counted, or NULL past the last, and on any other
/// device. The device owns them, and its next launch adds to them.
KJIT_API const kjit_line_profile *kjit_emulator_profile(kjit_device *device, size_t index);

#endif
