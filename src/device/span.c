// Finds the allocation that holds the start, kjit's or another library's, and checks that the run ends within
// it. Anything else has to be host memory that can be read.
#include "device/span.h"

#include "base/types/layout.h"
#include "base/types/types.h"
#include "device/allocations.h"
#include "device/stale.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

// The driver takes an address that it does not know, such as one that was freed, for host memory, and
// would crash on it. The kernel reads it for us without that risk.
bool kjit_host_can_read(const char *address, size_t size) {
    char bytes[2];
    struct iovec to = {bytes, 2},
                 ends[] = {{(void *)address, 1}, {(void *)((uintptr_t)address + size - 1), 1}};
    ssize_t got = process_vm_readv(getpid(), &to, 1, ends, 2, 0);
    return got == 2 || (got < 0 && errno != EFAULT); // A sandbox may refuse the call.
}

// Where one of our allocations ends, another library's or a mapping of the host's may begin.
static bool begins_other_memory(const char *address, size_t size, struct location location) {
    if (location.start || location.on_device) return location.start == address;
    return (uintptr_t)address % (size_t)getpagesize() == 0 && kjit_host_can_read(address, size);
}

static kjit_status check_end(const char *address, size_t size, uintptr_t start, size_t whole,
                             const char *role) {
    size_t offset = (uintptr_t)address - start;
    if (offset <= whole && size <= whole - offset) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT,
                "%s runs past the end of its allocation: %zu bytes at offset %zu, in an allocation of %zu",
                role, size, offset, whole);
}

kjit_status kjit_span_find(kjit_device *device, const kjit_stream *stream, const void *address, size_t size,
                           const char *role, struct span *out) {
    if (!address) return FAIL(KJIT_ERROR_ARGUMENT, "%s is NULL", role);
    struct allocation ours;
    bool near = kjit_allocations_find(address, &ours),
         inside = near && (uintptr_t)address - ours.start < ours.size;
    struct location location = {.reachable = true};
    if (!inside || ours.device != device) TRY(kjit_device_locate(device, stream, address, size, &location));
    if (inside) {
        *out = (struct span){ours.device,
                             location.reachable,
                             ours.kind != MEMORY_PINNED,
                             location.in_other_pool,
                             (const void *)ours.start,
                             ours.size};
        return check_end(address, size, ours.start, ours.size, role);
    }
    if (kjit_address_is_stale(address))
        return FAIL(KJIT_ERROR_ARGUMENT, "the address of %s " STALE_ADDRESS, role);
    *out = (struct span){NULL,           location.reachable, location.on_device, location.in_other_pool,
                         location.start, location.size};
    if (near && !begins_other_memory(address, size, location))
        return check_end(address, size, ours.start, ours.size, role);
    if (location.start) return check_end(address, size, (uintptr_t)location.start, location.size, role);
    if (location.on_device ? location.reachable : kjit_host_can_read(address, size)) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT,
                "%s, %zu bytes at %p, is neither host nor device memory; is it outside its allocation, or "
                "was it freed?",
                role, size, address);
}

kjit_status kjit_span_check_elements(kjit_device *device, const kjit_stream *stream, const void *address,
                                     size_t count, size_t element_size, const char *role) {
    size_t size;
    struct span span;
    TRY(kjit_byte_count(count, element_size, &size));
    TRY(kjit_span_find(device, stream, address, size, role, &span));
    if (!span.reachable)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s is %s memory, which this device cannot reach; use kjit_alloc or kjit_alloc_pinned",
                    role, span.on_device ? "another device's" : "host");
    if ((uintptr_t)address % element_size)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s, %p, is not a multiple of its elements' size, %zu", role,
                    address, element_size);
    return KJIT_OK;
}

kjit_status kjit_pointer_check_writable(kjit_pointer to) {
    if (!(to.type.flags & KJIT_TYPE_CONST)) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "the destination, which comes first, is %s and cannot be written",
                kjit_type_spell(to.type).text);
}

kjit_status kjit_pointers_check_copy(kjit_pointer to, kjit_pointer from, size_t *element_size) {
    TRY(kjit_pointer_check_writable(to));
    if (!kjit_pointees_agree(to.type, from.type))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the element types differ: the destination is %s, but the source is %s",
                    kjit_type_spell(to.type).text, kjit_type_spell(from.type).text);
    TRY(kjit_pointee_layouts_check(to.type, from.type));
    *element_size = kjit_element_size(to.type.pointee_size ? to.type : from.type);
    return KJIT_OK;
}
