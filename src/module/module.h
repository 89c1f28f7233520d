// A loaded module, as the launch sees it.
#ifndef KJIT_MODULE_MODULE_H
#define KJIT_MODULE_MODULE_H

#include "device/stale.h"
#include "module/obtain.h"
#include "ptx/redirect.h"

#include <kjit/module.h>

// A kernel's code on the device.
struct binding {
    kjit_kernel_attributes attributes;
    struct function function;
    _Atomic uint16_t *accepted; // For each parameter, the KJIT_TYPE_LAYOUT bits that were last found to fit.
    const struct layout *layouts; // One for each parameter. This and the above are NULL where none has one.
    struct part *part;
};

// One image on the device. A module starts with one, and gains one for each template that is instantiated
// late. A reload retires them all.
struct part {
    struct arena arena; // Owns the part and its bindings.
    struct part *older;
    kjit_image *image;
    void *handle;              // NULL once it is unloaded.
    struct binding **bindings; // For each of the image's kernels; NULL until it is asked for.
    atomic_bool is_described;  // The caller has been given a pointer into it, which has to stay valid.
    atomic_bool is_captured;   // A graph of the application's own may launch its code.
};

// A name that a kernel has been asked for by.
struct kjit_kernel {
    kjit_module *module;
    const char *name;
    _Atomic(struct binding *) binding; // NULL after a reload, until the name is looked up again.
};

// What lasts from one reload to the next.
struct generation {
    struct arena arena;
    unsigned number;
    VECTOR(struct written_variable) written;

    // For late templates. Filled in by the first.
    bool is_indexed;
    struct map variables; // To a struct shared_variable, in the oldest part that has it.
    struct code_addresses code;
};

struct kjit_module {
    struct resource resource;
    kjit_device *device;
    _Atomic(struct handle_table *) handles; // Read with no lock.
    // Threads that are using a part with no lock count themselves in `users[is regular][phase]`. See parts.c.
    _Atomic(pthread_t) regular;
    atomic_size_t users[2][2];
    atomic_bool phase;
    _Atomic(struct part *) main;
    atomic_size_t task_count;
    pthread_mutex_t reclaiming; // Taken before `lock`.

    pthread_mutex_t lock; // Guards the rest, and writes to `handles` and `main`.
    struct arena arena;
    struct part *newest;  // The list ends at `main`.
    struct part *retired; // To be unloaded.
    struct part *kept;    // Retired, but described or captured.
    struct generation generation;
    struct load_request request;
    kjit_image *embedded;      // The image in the program that has its source and headers, or NULL.
    kjit_image *failed;        // The inputs of the last reload, if that failed.
    string_vector late_names;  // The templates instantiated late.
    struct address_list given; // Of the variables whose addresses the caller has had.
};

// Gives a new module its request and its first part.
typedef kjit_status (*module_loader)(kjit_module *module, const void *argument);

// Hands the module to its device and the caller, or destroys it if `load` fails.
kjit_status kjit_module_make(kjit_device *device, module_loader load, const void *argument,
                             kjit_module **out);

// The loader for a kjit_module_desc.
kjit_status kjit_module_load_desc(kjit_module *module, const void *desc);

// These give a new module its first part. The first two take over the caller's reference to `image`.
kjit_status kjit_module_add_part(kjit_module *module, kjit_image *image);
kjit_status kjit_module_add_obtained(kjit_module *module, const struct load_request *request,
                                     kjit_image *image);
kjit_status kjit_module_obtain_part(kjit_module *module, const struct load_request *request);

// Loads what was obtained for `request`, as a part that is in no list. Where the driver refuses a shipped
// image, the part has a fresh one.
kjit_status kjit_part_load(const kjit_device *device, const struct load_request *request, kjit_image *image,
                           struct part **out);

// Unloads and frees a list of parts.
void kjit_parts_destroy(const kjit_device *device, struct part *newest);

// Unloads the retired parts, once no thread is using them. The caller does not hold the lock.
void kjit_module_reclaim(kjit_module *module);

// For these three the caller holds the lock.
void kjit_module_retire(kjit_module *module, struct part *newest);
bool kjit_module_lacks_template(const kjit_module *module, const char *name);
kjit_status kjit_module_add_late_names(struct arena *arena, const kjit_module *module, struct recipe *recipe);

// `*out` is NULL where the image has no such kernel. Fails where it has several.
kjit_status kjit_match_kernel(const kjit_image *image, const char *name, const kjit_kernel_info **out);

kjit_status kjit_kernel_bind(kjit_kernel *kernel);

struct visit {
    atomic_size_t *users;
    bool is_regular;
};

// No part that is live after this call is unloaded until the visit ends.
static inline struct visit kjit_module_enter(kjit_module *module) {
    pthread_t self = pthread_self(), regular = atomic_load_explicit(&module->regular, memory_order_relaxed);
    if (!regular && atomic_compare_exchange_strong(&module->regular, &regular, self)) regular = self;
    bool is_regular = regular == self;
    atomic_size_t *users =
        &module->users[is_regular][atomic_load_explicit(&module->phase, memory_order_relaxed)];
    if (is_regular)
        atomic_store_explicit(users, atomic_load_explicit(users, memory_order_relaxed) + 1,
                              memory_order_release);
    else
        ++*users;
    atomic_signal_fence(memory_order_seq_cst);
    return (struct visit){users, is_regular};
}

static inline void kjit_module_leave(struct visit visit) {
    if (visit.is_regular)
        atomic_store_explicit(visit.users, atomic_load_explicit(visit.users, memory_order_relaxed) - 1,
                              memory_order_release);
    else
        atomic_fetch_sub_explicit(visit.users, 1, memory_order_release);
}

// After success, leave with `*visit`.
static inline kjit_status kjit_kernel_enter(kjit_kernel *kernel, struct binding **out, struct visit *visit) {
    for (;;) {
        *visit = kjit_module_enter(kernel->module);
        if ((*out = kernel->binding)) return KJIT_OK;
        kjit_module_leave(*visit);
        TRY(kjit_kernel_bind(kernel));
    }
}

#endif
