// The building of one specialised variant, as a change to its module.
#ifndef KJIT_MODULE_VARIANTS_SPECIALIZATION_H
#define KJIT_MODULE_VARIANTS_SPECIALIZATION_H

#include "module/update/change.h"
#include "module/variants/table.h"

// It is made during a launch, and may outlive the general kernel's code, which a reload frees.
struct specialization {
    struct arena arena; // Owns it.
    struct change change;
    struct variant variant;
    bool is_cached_only; // It is not compiled, and a failure leaves no trace.
    bool is_twin;

    kjit_image *image; // The general kernel's, whole. It is retained.
    const kjit_kernel_info *kernel;
    const void *family;
    struct binding *general; // Use it under the lock, and only while the module has that family.
    size_t general_shared_bytes;

    const char *not_in_source; // Why it was folded in the PTX, or NULL.
    bool is_logged;
    bool is_settled; // The launch that asked for it will not ask again.
};

// It copies the folding and the marks of `wanted`.
kjit_status kjit_specialization_create(kjit_module *module, struct binding *general,
                                       const struct variant *wanted, struct specialization **out);
void kjit_specialization_free(struct specialization *specialization);

// Says what has been folded, and where, if the log wants that.
void kjit_specialization_log(struct specialization *self, const char *ending);

// Builds it and frees it. It succeeds also where the general kernel will run instead.
kjit_status kjit_specialization_await(struct specialization *specialization);

// Warns that another library's kernel has no variants.
kjit_status kjit_specialization_refuse_borrowed(const struct checked_launch *checked);

// Nothing keeps a late template's copies in step for a program that launches its CUfunction itself. So the
// program is given that of a twin, which has no copies. Sets `*out` if that is still to be built.
kjit_status kjit_twin_wanted(kjit_module *module, struct binding *binding, struct specialization **out);

// Starts a task that builds it and frees it. With NULL the task has no item.
kjit_status kjit_specialization_start(kjit_module *module, struct specialization *specialization,
                                      kjit_task **out);

#endif
