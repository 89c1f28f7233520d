/// Finding overruns and seeing where the time goes. kjit_device_desc has the two switches.
#ifndef KJIT_DEBUG_H
#define KJIT_DEBUG_H

#include <kjit/launch.h>

/// As an argument of a launch: `pointer`, of which the kernel may reach only the next `count` elements. That
/// is for a view, or a piece of a pool that kjit knows only as a whole. It is enforced where bounds are
/// checked and on the emulator, and otherwise costs nothing. A `void *` counts bytes. Numbers also pass for a
/// vector of them, such as `float4`, where their count and alignment fit. It is a kjit_arg, for use within
/// the launch.
#define KJIT_WITHIN(pointer, count) KJIT_WITHIN_((pointer), (count))

/// A pointer, and the bytes that a kernel may reach through it. It need not lie among them.
typedef struct kjit_view {
    const void *pointer;
    const void *start;
    size_t bytes;
    /// The caller knows that the device can reach it, as from an array library, so the driver is not asked.
    bool is_reachable;
} kjit_view;

/// Among the bits of a pointer argument's `pointee_kind`, says that its value is a kjit_view.
enum { KJIT_MARK_VIEW = 0x80 };

/// The function behind the macro. `type` is that of the pointer.
static inline kjit_arg kjit_arg_view(const kjit_view *view, kjit_type type) {
    kjit_arg arg = {view, type};
    if (type.kind == KJIT_KIND_POINTER) arg.type.pointee_kind |= KJIT_MARK_VIEW;
    return arg;
}

typedef enum kjit_profile_kind {
    KJIT_PROFILE_KERNEL = 0,
    KJIT_PROFILE_GRAPH = 1, ///< All replays of kjit's graphs. What they hold is not counted by itself.
    KJIT_PROFILE_COPY = 2,  ///< Named by its direction, or "zero".
    KJIT_PROFILE_BUILD = 3, ///< A module that was compiled.
    KJIT_PROFILE_FETCH = 4, ///< A module that was found in a cache.
    KJIT_PROFILE_LOAD = 5,  ///< Handing a module's code to the device.
} kjit_profile_kind;

/// One row of a device's profile. Members may be added at the end.
typedef struct kjit_profile_row {
    kjit_profile_kind kind;
    const char *name;
    uint64_t count;
    double seconds; ///< On the device for a kernel, a graph or a copy. Else on the host.
    uint64_t bytes; ///< Of copies.
} kjit_profile_row;

/// Gives a row of the profile so far, in the order of first use. It waits for the work that has been queued.
/// `*row` is NULL past the last, and where profiling is off. The device owns it, and later work adds to it.
KJIT_API kjit_status kjit_profile(kjit_device *device, size_t index, const kjit_profile_row **row);

// Fills in `view`, and gives it. A count that overflows reaches as far as it can.
static inline kjit_arg kjit_arg_within_(kjit_view *view, const void *pointer, size_t count, kjit_type type) {
    size_t size = type.pointee_size ? type.pointee_size : 1;
    view->pointer = view->start = pointer;
    view->bytes = count > SIZE_MAX / size ? SIZE_MAX : count * size;
    return kjit_arg_view(view, type);
}

#ifdef __cplusplus
extern "C++" {
namespace kjit_detail {

template <class T> kjit_arg within(T *pointer, size_t count, kjit_view &&view = kjit_view()) {
    return kjit_arg_within_(&view, pointer, count, kjit_detail::arg_of(pointer).type);
}

} // namespace kjit_detail
}
#define KJIT_WITHIN_(pointer, count) (kjit_detail::within(pointer, count))
#else
#define KJIT_WITHIN_(pointer, count) \
    (kjit_arg_within_(&(kjit_view){0, 0, 0, 0}, pointer, count, KJIT_MARKED_TYPE_OF_(pointer, 1)))
#endif

#endif
