// A loaded module, as the launch sees it.
#ifndef KJIT_MODULE_MODULE_H
#define KJIT_MODULE_MODULE_H

#include "device/device.h"
#include "module/obtain.h"

#include <kjit/module.h>

// A kernel's code on the device.
struct binding {
    kjit_kernel_attributes attributes;
    struct function function;
    const void *module_handle; // The back end's.
};

// One image on the device. A module starts with one, and gains one for each reload and each template that
// is instantiated late. None is unloaded before the module is, since another thread or a recorded graph
// may still be using it. That is also what lets a launch take no lock.
struct part {
    struct part *older;
    kjit_image *image;
    void *handle;
    struct binding **bindings; // For each of the image's kernels; NULL until it is asked for.
};

// A name that a kernel has been asked for by.
struct kjit_kernel {
    kjit_module *module;
    const char *name;
    _Atomic(struct binding *) binding; // NULL after a swap, until the name is looked up again.
};

struct kjit_module {
    struct resource resource;
    kjit_device *device;
    _Atomic(struct part *) main;            // Holds the variables. Parts older than it are retired.
    _Atomic(struct handle_table *) handles; // Read with no lock.
    atomic_size_t task_count;

    pthread_mutex_t lock; // Guards the rest, and writes to the above.
    struct arena arena;
    struct part *newest;
    struct part *dropped; // Those that a recording kept from being unloaded.
    struct load_request request;
    kjit_image *embedded;     // The image in the program that has its source and headers, or NULL.
    kjit_image *failed;       // The inputs of the last reload, if that failed.
    string_vector late_names; // The templates instantiated late.
    string_vector written;    // The symbols of the variables that the host has written.
    bool address_given;       // Whether the caller holds a variable's address.
};

// Gives a new module its request and its first part.
typedef kjit_status (*module_loader)(kjit_module *module, const void *argument);

// Hands the module to its device and the caller, or destroys it if `load` fails.
kjit_status kjit_module_make(kjit_device *device, module_loader load, const void *argument,
                             kjit_module **out);

// The loader for a kjit_module_desc.
kjit_status kjit_module_load_desc(kjit_module *module, const void *desc);

// Loads what was obtained for `request`. It may replace `*image`, where the driver refuses a shipped one.
kjit_status kjit_obtained_load(const kjit_device *device, const struct load_request *request,
                               kjit_image **image, void **handle);

// For the rest the caller holds the lock, or has the module to itself. Each that is given an image takes over
// the caller's reference, whether or not it succeeds.

// Makes code that has been loaded the newest part.
kjit_status kjit_module_push_part(kjit_module *module, kjit_image *image, void *handle);

// The same, and loads it first.
kjit_status kjit_module_add_part(kjit_module *module, kjit_image *image);
kjit_status kjit_module_add_obtained(kjit_module *module, const struct load_request *request,
                                     kjit_image *image);

// The same, and gets the image first.
kjit_status kjit_module_obtain_part(kjit_module *module, const struct load_request *request);

// Undoes those.
void kjit_module_drop_part(kjit_module *module);

// Makes the newest part the main one, and has every kernel looked up again.
void kjit_module_swap(kjit_module *module);

// Whether `name` is that of a template kernel that no part has yet.
bool kjit_module_lacks_template(const kjit_module *module, const char *name);

// Adds the templates that were instantiated late to `recipe`.
kjit_status kjit_module_add_late_names(struct arena *arena, const kjit_module *module, struct recipe *recipe);

// `*out` is NULL where the image has no such kernel. Fails where it has several.
kjit_status kjit_match_kernel(const kjit_image *image, const char *name, const kjit_kernel_info **out);

kjit_status kjit_kernel_bind(kjit_kernel *kernel, struct binding **out);

static inline kjit_status kjit_kernel_binding(kjit_kernel *kernel, struct binding **out) {
    *out = atomic_load_explicit(&kernel->binding, memory_order_acquire);
    return *out ? KJIT_OK : kjit_kernel_bind(kernel, out);
}

#endif
