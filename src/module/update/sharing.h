// Lets a late template use the variables that its module already has.
//
// The template is compiled with the whole source, so its image has a copy of every variable. If the kernel
// uses one of those, or they are large, its PTX is cut down to that kernel, redirected to the module's own
// variables, and assembled again. A variable that only it has is its own, and later templates share that.
#ifndef KJIT_MODULE_UPDATE_SHARING_H
#define KJIT_MODULE_UPDATE_SHARING_H

#include "module/module.h"

struct sharing {
    struct ptx_trace trace;
    const char **keys; // For each item that holds state, what it goes by in any loaded image.
    void **addresses;  // For the table.
};

// Lists the variables of the main image, if that is still to do. The caller holds the lock.
kjit_status kjit_sharing_index(kjit_module *module);

// Makes `*image` fit to join the module, and may replace it. The caller does not hold the lock.
kjit_status kjit_sharing_prepare(struct arena *arena, kjit_module *module, const struct load_request *request,
                                 const kjit_kernel_info *kernel, kjit_image **image, struct sharing *out);

// For these the caller holds the lock. The first is false if another template has brought one of its own
// variables.
bool kjit_sharing_holds(const kjit_module *module, const struct sharing *sharing);
kjit_status kjit_sharing_join(kjit_module *module, const struct sharing *sharing,
                              const struct loaded_image *loaded);

#endif
