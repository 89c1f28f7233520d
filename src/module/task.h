// Runs a list of items in the background. Each is planned at the start, fetched by one of the task's threads,
// and finished by whoever polls or waits.
#ifndef KJIT_MODULE_TASK_H
#define KJIT_MODULE_TASK_H

#include "module/module.h"

#include <kjit/task.h>

// Each function gets the item's own bytes, which start zeroed.
struct task_kind {
    size_t item_size;
    // Sets `*jobs` as a load_request has it.
    kjit_status (*plan)(void *item, size_t index, const void *argument, size_t *jobs);
    // Touches no device.
    kjit_status (*fetch)(void *item, const atomic_bool *cancelled);
    // Also gets the failure of the two above. Sets `*again` for another fetch. May be NULL.
    kjit_status (*finish)(void *item, kjit_status status, bool *again);
    // Frees it. `abandoned` says that its device or module is going, and will release what it owns.
    void (*drop)(void *item, bool abandoned);
};

struct task_desc {
    const struct task_kind *kind;
    size_t count;
    const void *argument;
    kjit_device *device; // These may be NULL. The end of either abandons the task.
    kjit_module *module;
};

kjit_status kjit_task_start(const struct task_desc *desc, kjit_task **out);

// Waits for an item, and gives its status. `*item` is set even if that is a failure, unless it is gone.
kjit_status kjit_task_item(kjit_task *task, const struct task_kind *kind, size_t index, void **item);

// Called as a module is destroyed.
void kjit_tasks_abandon(kjit_module *module);

#endif
