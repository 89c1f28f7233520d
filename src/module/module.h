// A loaded module, as the launch sees it.
#ifndef KJIT_MODULE_MODULE_H
#define KJIT_MODULE_MODULE_H

#include "base/os/readers.h"
#include "device/stale.h"
#include "module/load/obtain.h"
#include "ptx/redirect.h"

#include <kjit/module.h>

// A kernel's code on the device.
struct binding {
    kjit_kernel_attributes attributes;
    struct function function;
    _Atomic uint16_t *accepted; // For each parameter, the KJIT_TYPE_LAYOUT bits that were last found to fit.
    const struct layout *layouts; // One for each parameter. This and the above are NULL where none has one.
    struct loaded_image *loaded;
    bool is_borrowed;                    // It is another library's, and has no loaded image.
    bool has_copies;                     // Its image has, of constant variables.
    _Atomic(struct variants *) variants; // Its specialised ones. NULL until one is wanted.
};

// A variant's own copy of one of the module's constant variables.
struct variable_copy {
    char *original, *own;
    size_t size;
    bool is_writable;       // By its name.
    atomic_bool is_exposed; // The program could write the original without kjit.
};

// One image on the device. A module starts with one, and gains one for each variant: a late template or a
// specialised kernel. A reload retires them all.
struct loaded_image {
    struct arena arena; // Owns the loaded image and its bindings.
    struct loaded_image *older;
    kjit_image *image;
    void *handle;              // NULL once it is unloaded.
    struct binding **bindings; // For each of the image's kernels; NULL until it is asked for.
    atomic_bool is_described;  // The caller has been given a pointer into it, which has to stay valid.
    // What graphs know its code by. A variant has the main image's, since it may use its variables.
    const void *family;
    kjit_image *whole; // What `image` was cut down from, or `image` itself.
    VECTOR(struct variable_copy) copies;
    atomic_bool has_exposed_copy;
    bool is_recalled; // What was learnt of its kernels has been looked for.
    struct deferred deferred;
};

#define CODE_GONE "a module of its kernels has been unloaded or reloaded"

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

    bool is_exposed; // The caller has had the native module.

    // For variants. Filled in by the first.
    bool is_indexed;
    struct map variables; // To a struct module_variable, in the oldest image that has it.
    struct code_addresses code;
};

// The thread that builds what a module has learnt.
struct learning {
    atomic_bool is_taken; // A lock that nobody waits for. It guards the next three, and the learners.
    bool has_started;
    pid_t owner; // The process that has the thread, or 0.
    pthread_t thread;
    _Atomic(const void *) building; // The learner that it works for, or NULL once it is done.
    atomic_bool is_cancelled;
};

// Is shown each launch of a module's kernels, on the launching thread.
struct launch_watcher {
    void (*see)(void *self, const struct binding *binding, void *const *params);
    void *self;
};

struct kjit_module {
    struct resource resource;
    kjit_device *device;
    _Atomic(struct handle_table *) handles; // Read with no lock.
    struct readers readers;                 // Threads that are using a loaded image with no lock.
    _Atomic(struct loaded_image *) main;
    atomic_size_t task_count;
    atomic_bool learns;                   // It specialises its kernels by itself.
    const struct launch_watcher *watcher; // May be NULL. It is set only while no thread launches.
    struct learning learning;
    pthread_mutex_t reclaiming; // Taken before `lock`.

    pthread_mutex_t lock; // Guards the rest, and writes to `handles` and `main`.
    struct arena arena;
    struct loaded_image *newest;  // The list ends at `main`.
    struct loaded_image *retired; // To be unloaded.
    struct loaded_image *kept;    // Retired and unloaded, but described.
    struct generation generation;
    struct load_request request;
    kjit_image *embedded;      // The image in the program that has its source and headers, or NULL.
    kjit_image *failed;        // The inputs of the last reload, if that failed.
    string_vector late_names;  // The templates instantiated late.
    struct address_list given; // Of the variables whose addresses the caller has had.
};

// Gives a new module its request and its first image.
typedef kjit_status (*module_loader)(kjit_module *module, const void *argument);

// Hands the module to its device and the caller, or destroys it if `load` fails.
kjit_status kjit_module_make(kjit_device *device, module_loader load, const void *argument,
                             kjit_module **out);

// The loader for a kjit_module_desc.
kjit_status kjit_module_load_desc(kjit_module *module, const void *desc);

// These give a new module its first image. The first two take over the caller's reference to `image`.
kjit_status kjit_module_add_image(kjit_module *module, kjit_image *image);
kjit_status kjit_module_add_obtained(kjit_module *module, const struct load_request *request,
                                     kjit_image *image);
kjit_status kjit_module_obtain_image(kjit_module *module, const struct load_request *request);

// Loads what was obtained for `request`, and puts it in no list. Where the driver refuses a shipped image,
// a fresh one is loaded.
kjit_status kjit_loaded_image_create(const kjit_device *device, const struct load_request *request,
                                     kjit_image *image, struct loaded_image **out);

// Unloads and frees a list of loaded images, each as soon as no graph holds it.
void kjit_loaded_images_destroy(kjit_device *device, struct loaded_image *newest);

// Unloads the retired images, once no thread is using them. The caller does not hold the lock.
void kjit_module_reclaim(kjit_module *module);

// For these three the caller holds the lock.
void kjit_module_retire(kjit_module *module, struct loaded_image *newest);
bool kjit_module_lacks_template(const kjit_module *module, const char *name);
kjit_status kjit_module_add_late_names(struct arena *arena, const kjit_module *module, struct recipe *recipe);

// `*out` is NULL where the image has no such kernel. Fails where it has several.
kjit_status kjit_match_kernel(const kjit_image *image, const char *name, const kjit_kernel_info **out);

// Fills in `attributes` from `function`.
void kjit_binding_describe(const kjit_device *device, const kjit_kernel_info *info, struct binding *binding);

// The caller holds the lock, unless the image is in no list yet.
kjit_status kjit_bind_in_image(kjit_module *module, struct loaded_image *loaded, const kjit_kernel_info *info,
                               struct binding **out);

kjit_status kjit_kernel_bind(kjit_kernel *kernel);

// No loaded image that is live after this call is unloaded until the visit ends.
static inline struct visit kjit_module_enter(kjit_module *module) {
    return kjit_readers_enter(&module->readers);
}

// After success, leave with `*visit`.
static inline kjit_status kjit_kernel_enter(kjit_kernel *kernel, struct binding **out, struct visit *visit) {
    for (;;) {
        *visit = kjit_module_enter(kernel->module);
        if ((*out = kernel->binding)) return KJIT_OK;
        kjit_readers_leave(*visit);
        TRY(kjit_kernel_bind(kernel));
    }
}

#endif
