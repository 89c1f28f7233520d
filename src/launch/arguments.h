// Checks a launch's arguments against a kernel's signature.
#ifndef KJIT_LAUNCH_ARGUMENTS_H
#define KJIT_LAUNCH_ARGUMENTS_H

#include "base/types/types.h"
#include "launch/number.h"
#include "module/module.h"

#include <kjit/specialize.h>

kjit_status kjit_refuse_count(const kjit_kernel_info *kernel, size_t count) __attribute__((cold));

static inline kjit_status kjit_check_count(const kjit_kernel_info *kernel, size_t count) {
    return count == kernel->param_count ? KJIT_OK : kjit_refuse_count(kernel, count);
}

static inline bool kjit_arg_is_object(const kjit_arg *arg) {
    return arg->type.kind == KJIT_KIND_POINTER && kjit_kind_is_object(arg->type.pointee_kind);
}

// Points `params[i]` at argument i, or at `converted[i]` where it had to be converted.
// Each array has an element for each of the kernel's parameters. Each KJIT_CONSTANT sets its bit, modulo 64,
// in `*marks`.
kjit_status kjit_pack_arguments(kjit_device *device, const kjit_stream *stream, const struct binding *binding,
                                const kjit_arg *args, const void **params, struct number *converted,
                                uint64_t *marks);

#endif
