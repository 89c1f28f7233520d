/// Autotuning: finds the best configuration of a module for this device, checks it, and remembers it.
#ifndef KJIT_TUNE_H
#define KJIT_TUNE_H

#include <kjit/module.h>

typedef enum kjit_param_kind {
    KJIT_PARAM_MACRO = 0,    ///< The module is built with -DNAME=VALUE.
    KJIT_PARAM_TEMPLATE = 1, ///< The value takes the place of the name in `.kernel`.
    KJIT_PARAM_LAUNCH = 2,   ///< Only the callbacks read it, so it costs no build.
    KJIT_PARAM_OPTION = 3,   ///< The value is a compiler option, or "" for none.
    KJIT_PARAM_COMPILER = 4, ///< The value is the module's `.compiler`.
} kjit_param_kind;

/// Something to vary. The first value of each makes the first configuration.
typedef struct kjit_param {
    const char *name;
    const char *const *values; ///< Ends with NULL.
    kjit_param_kind kind;
} kjit_param;

/// One configuration. kjit owns it, and may add members at the end.
typedef struct kjit_trial {
    kjit_module *module;       ///< NULL in `.allow` and `.progress`.
    kjit_kernel *kernel;       ///< The one that `.kernel` names, or NULL.
    const char *const *values; ///< One for each parameter, in their order.
    const char *label;         ///< Such as "TILE=32 UNROLL=4". NULL in `.allow`.
    /// Of a result: its seconds, or what `.cost` gave. NaN where it has none, as on the emulator.
    double cost;
} kjit_trial;

/// A parameter's value, as it was given or as an integer. A name that is no parameter's, or a value that is
/// no integer, gives "" or INT64_MIN, and makes kjit_tune fail.
KJIT_API const char *kjit_trial_text(const kjit_trial *trial, const char *name);
KJIT_API int64_t kjit_trial_number(const kjit_trial *trial, const char *name);

/// Device memory that the launch writes. Each is as the caller left it when kjit_tune returns.
typedef struct kjit_buffer {
    size_t count;
    kjit_pointer memory;
    bool is_read;   ///< The launch reads it too, so it is put back before each run.
    kjit_kind kind; ///< KJIT_KIND_FLOAT or KJIT_KIND_BFLOAT16, for 16-bit floats that C holds as their bits.
} kjit_buffer;

struct kjit_complex;

#ifdef __cplusplus
extern "C++" {
namespace kjit_detail {
// A class such as std::complex hides its members, and is laid out as two numbers.
template <class T, class Part = typename T::value_type,
          class = decltype(Part(static_cast<T *>(nullptr)->imag())),
          class = char[sizeof(T) == 2 * sizeof(Part) ? 1 : -1]>
Part (*members(T *memory, int))[2] {
    return reinterpret_cast<Part(*)[2]>(memory);
}
inline float (*members(kjit_complex *memory, int))[2] {
    return reinterpret_cast<float(*)[2]>(memory);
}
template <class T> T *members(T *memory, long) {
    return memory;
}
} // namespace kjit_detail
}
#define KJIT_MEMBERS_(memory) KJIT_POINTER(kjit_detail::members(memory, 0))
#else
#define KJIT_MEMBERS_(memory) \
    KJIT_POINTER(_Generic(memory, struct kjit_complex * : (float(*)[2])(size_t)(memory), default : (memory)))
#endif

/// Memory that the launch only writes. It is spoiled before a check, so an element that is skipped shows.
#define KJIT_OUTPUT(memory, count) \
    { count, KJIT_MEMBERS_(memory), false, KJIT_KIND_VOID }
/// Memory that it changes in place.
#define KJIT_IN_PLACE(memory, count) \
    { count, KJIT_MEMBERS_(memory), true, KJIT_KIND_VOID }

typedef enum kjit_outcome {
    KJIT_OUTCOME_OK = 1,
    KJIT_OUTCOME_WRONG = 2,  ///< It ran, and failed the check.
    KJIT_OUTCOME_FAILED = 3, ///< It does not compile, does not fit the device, or faulted.
} kjit_outcome;

/// A configuration has been tried. Members may be added at the end.
typedef struct kjit_tune_progress {
    const kjit_trial *trial;
    kjit_outcome outcome;
    const char *reason; ///< Why it is wrong or failed, or "".
    size_t done, count; ///< How many have a result, by any process or run, and how many will.
    double best_cost;   ///< So far, or NaN.
} kjit_tune_progress;

/// Each callback gets `.user`, and runs on the calling thread. A failure of one fails that configuration, but
/// for KJIT_ERROR_CANCELLED, which ends the search.
typedef kjit_status (*kjit_trial_callback)(const kjit_trial *trial, void *user);

enum { KJIT_NO_TRIES = -1 };

enum {
    KJIT_TUNE_COLD_L2 = 1,   ///< Empty the L2 cache before each timed run.
    KJIT_TUNE_UNCHECKED = 2, ///< Let a configuration win with no check of its results.
};

typedef struct kjit_tune_desc {
    const kjit_param *params; ///< Ends with a zeroed element.
    /// A kernel to find for each trial, such as "sum" or "sum<float, TILE>". May be NULL.
    const char *kernel;
    /// Queues the work to be timed, on the default stream or on streams from kjit_stream_create.
    kjit_trial_callback launch;
    void *user;
    bool (*allow)(const kjit_trial *trial, void *user); ///< False rules a combination out.
    kjit_trial_callback prepare; ///< Called once for each module that is loaded, and not timed.

    /// Ends with a zeroed element. After a run they are compared with the reference configuration's.
    const kjit_buffer *buffers;
    /// Floating numbers, members of structs among them, may differ by `absolute_tolerance + tolerance *
    /// |reference|`, and others not at all. With neither set, each may differ by 1e-11 of itself as a
    /// `double`, 1e-5 as a `float`, or one unit in a 16-bit float's last place. It may differ by more only
    /// where the buffer's errors show that the terms of a reordered sum have cancelled there.
    double tolerance, absolute_tolerance;
    /// One value for each parameter. Default: the first configuration that is allowed and can ever run.
    const char *const *reference;
    /// In place of that comparison: whether the run that has just ended is right.
    bool (*check)(const kjit_trial *trial, void *user);

    /// In place of timing: called once for each right configuration. It may run the work itself. Less is
    /// better.
    kjit_status (*cost)(const kjit_trial *trial, void *user, double *cost);
    void (*progress)(const kjit_tune_progress *progress, void *user);

    /// Names what kjit cannot see, such as the problem's size. Results are kept apart for each.
    const char *problem;
    /// How many configurations to try. Default: 200, or no limit if `.seconds` is set. With KJIT_NO_TRIES, or
    /// with compiling off, nothing runs, and the result is the best that has passed this check beside this
    /// reference, or else the reference. A search starts from what won for the module's relatives, so after a
    /// small change a few tries will do.
    int64_t tries;
    double seconds; ///< No further configuration is started after this long. Default: no limit.
    uint64_t seed;
    uint64_t flags; ///< KJIT_TUNE_ flags.
} kjit_tune_desc;

KJIT_API kjit_status kjit_tune_sized(kjit_device *device, const kjit_module_desc *module, size_t module_size,
                                     const kjit_tune_desc *desc, size_t desc_size, const kjit_trial **best);

/// Searches the configurations of `module`, and gives the best right one, loaded and prepared. The device
/// owns its module, and that owns `*best`. Results are kept in the cache, so a later call costs about one
/// load, and processes that share a cache folder divide the work.
///
/// A configuration that faults gives KJIT_ERROR_CONTEXT_LOST. The next process passes over it, and goes on.
/// One that was running when its process ended is tried once more.
static inline kjit_status kjit_tune(kjit_device *device, const kjit_module_desc *module,
                                    const kjit_tune_desc *desc, const kjit_trial **best) {
    return kjit_tune_sized(device, module, sizeof *module, desc, sizeof *desc, best);
}

#endif
