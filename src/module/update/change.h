// Adds code to a module that other threads are using: a variant, or a reload. The change is planned
// under the module's lock, built and loaded with no lock held, and committed under the lock. If another
// change got in between and made the plan wrong, it is planned again.
#ifndef KJIT_MODULE_UPDATE_CHANGE_H
#define KJIT_MODULE_UPDATE_CHANGE_H

#include "module/module.h"

struct change {
    const struct change_kind *kind;
    kjit_module *module;
    const char *name;                      // A late template's.
    struct specialization *specialization; // Or else what a kernel is specialised for.

    // The plan. It borrows nothing that a reload frees.
    struct arena arena;
    bool is_needed;
    struct load_request request;
    unsigned generation;
    size_t late_count;

    kjit_image *image;
    // For a variant, the image whose headers it is built with. For a reload, what the compile was to read.
    kjit_image *inputs;
    struct recipe reread;    // For a reload: the module's recipe, from its files as they are now.
    struct sharing *sharing; // For a variant.
};

// All but `fetch` and `ready` are called with the lock held.
struct change_kind {
    // Adapts `request`, which starts as the module's.
    kjit_status (*plan)(struct change *change);
    // Sets `image`, and touches no device.
    kjit_status (*fetch)(struct change *change);
    // Whether the plan still holds, though templates have been added since.
    bool (*holds)(const struct change *change);
    // After success the loaded image is the module's.
    kjit_status (*commit)(struct change *change, struct loaded_image *loaded);
    // Gets the outcome, and passes it on.
    kjit_status (*conclude)(struct change *change, kjit_status status);
    // Does to the loaded image what may wait for the device, before the commit. May be NULL.
    kjit_status (*ready)(struct change *change, struct loaded_image *loaded);
};

extern const struct change_kind kjit_instantiation, kjit_specializing, kjit_reload;

// The steps. The last is given the failure of either other. If it sets `*again`, fetch and finish once more.
kjit_status kjit_change_plan(struct change *change);
kjit_status kjit_change_fetch(struct change *change, const atomic_bool *cancelled);
kjit_status kjit_change_finish(struct change *change, kjit_status status, bool *again);
void kjit_change_end(struct change *change);

// All of them. The caller does not hold the lock.
kjit_status kjit_change_make(struct change change);

#endif
