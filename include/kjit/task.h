/// Tasks: builds that run in the background, many at once.
///
///     kjit_modules_start(device, descs, count, &task);
///     while (!kjit_task_poll(task)) draw_frame();
///     kjit_task_module(task, 0, &module);
///     kjit_task_free(task);
///
/// A task is a list of items. Their compiles and cache lookups run by themselves. All that touches a device,
/// and each callback, runs in the thread that polls or waits. An item's failure does not stop the others.
#ifndef KJIT_TASK_H
#define KJIT_TASK_H

#include <kjit/module.h>

/// The caller frees it with kjit_task_free. Closing its device, or unloading its module, cancels it.
typedef struct kjit_task kjit_task;

KJIT_API kjit_status kjit_modules_start_sized(kjit_device *device, const kjit_module_desc *descs,
                                              size_t desc_size, size_t count, kjit_task **out);
KJIT_API kjit_status kjit_images_start_sized(const kjit_module_desc *descs, size_t desc_size, size_t count,
                                             kjit_task **out);

/// Starts a module_load_or_build for each of `count` descs. They need not outlive the call, and the source
/// files are read before it returns. A fault in one of them is that item's failure, not this call's.
static inline kjit_status kjit_modules_start(kjit_device *device, const kjit_module_desc *descs, size_t count,
                                             kjit_task **out) {
    return kjit_modules_start_sized(device, descs, sizeof *descs, count, out);
}

/// The same for kjit_image_build, with no device.
static inline kjit_status kjit_images_start(const kjit_module_desc *descs, size_t count, kjit_task **out) {
    return kjit_images_start_sized(descs, sizeof *descs, count, out);
}

/// The same for kjit_module_kernel, which instantiates the templates among `names`.
KJIT_API kjit_status kjit_kernels_start(kjit_module *module, const char *const *names, size_t count,
                                        kjit_task **out);

/// Starts a kjit_module_reload, as a task of one item. The new code is swapped in by a poll or a wait.
KJIT_API kjit_status kjit_reload_start(kjit_module *module, kjit_task **out);

/// An item has ended. Members may be added at the end.
typedef struct kjit_progress {
    kjit_task *task;
    size_t index;       ///< Of the item.
    size_t done, count; ///< How many have ended, with this one, and how many there are.
    kjit_status status;
    const char *error; ///< Why it failed, or "". The task owns it.
} kjit_progress;

typedef void (*kjit_progress_callback)(const kjit_progress *progress, void *user);

/// Has `callback` called once for each item. Set it before the first poll or wait. It may call any of kjit's
/// functions but kjit_task_free.
KJIT_API void kjit_task_set_callback(kjit_task *task, kjit_progress_callback callback, void *user);

/// Ends the items that are built, and waits for no compiler. True once all have ended.
KJIT_API bool kjit_task_poll(kjit_task *task);

/// Waits for all the items, and gives the failure of the first that failed.
KJIT_API kjit_status kjit_task_wait(kjit_task *task);

/// Each waits for one item, and gives what its plain function would have, or KJIT_ERROR_CANCELLED. Asking
/// again gives the same handle. Each image that is given has to be freed with kjit_image_free.
KJIT_API kjit_status kjit_task_module(kjit_task *task, size_t index, kjit_module **out);
KJIT_API kjit_status kjit_task_image(kjit_task *task, size_t index, kjit_image **out);
KJIT_API kjit_status kjit_task_kernel(kjit_task *task, size_t index, kjit_kernel **out);

/// Stops the compilers, and returns at once. Items that have not ended fail with KJIT_ERROR_CANCELLED.
KJIT_API void kjit_task_cancel(kjit_task *task);

/// Cancels what is left, and unloads the modules that were never asked for. NULL is harmless.
KJIT_API void kjit_task_free(kjit_task *task);

#endif
