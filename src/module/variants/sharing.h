// The one way to add a variant to a loaded module: more code, compiled through the cache, which uses the
// variables that the module already has. A late template is one, and so is a specialised kernel.
//
// A variant is compiled with the whole source, so its image has every variable again. It keeps the constant
// ones, as copies.h says. If the kernel uses any other, or they are large, its PTX is cut down to that
// kernel, redirected to the module's own variables, and assembled again. A variable that only it has is its
// own, and later variants share that.
#ifndef KJIT_MODULE_VARIANTS_SHARING_H
#define KJIT_MODULE_VARIANTS_SHARING_H

#include "module/update/change.h"

struct sharing {
    // These may be given.
    bool is_edited;      // The PTX is no longer that of the cubin.
    bool is_specialised; // The module can do without it, so it is not left to the driver's compiler.
    bool copies_nothing; // It reads constant variables as global memory.

    struct ptx_trace trace;
    kjit_image *whole; // Before the cut. The image that is loaded keeps it alive.
    // One of each for each item that holds state.
    const char **keys; // What it goes by in any loaded image.
    bool *is_writable; // The host can write it by its name.
    bool *has_twin;    // Another linked part has a private variable of its name.
    void **addresses;  // Where it is, if that is elsewhere.
};

// The steps of a change that all variants share. The first gives it a recipe of its own, to add to. The
// second sets its image. The third makes that fit to join the module, and may replace it.
kjit_status kjit_variant_plan(struct change *change);
kjit_status kjit_variant_obtain(struct change *change);
kjit_status kjit_sharing_prepare(struct change *change, const kjit_kernel_info *kernel);

// For these the caller holds the lock. The first is false if another variant has brought one of its own
// variables. After the second the loaded image is the module's.
bool kjit_sharing_holds(const kjit_module *module, const struct sharing *sharing);
kjit_status kjit_sharing_join(kjit_module *module, const struct sharing *sharing,
                              struct loaded_image *loaded);

// Has a borrowed image list only that one of its kernels.
void kjit_image_keep_kernel(kjit_image *image, const kjit_kernel_info *kernel);

#endif
