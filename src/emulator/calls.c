// The calls that only an emulator takes: those of <kjit/emulator.h> and host_call.h.
#include "device/span.h"
#include "emulator/check/shadow.h"
#include "emulator/check/waivers.h"
#include "emulator/emulator.h"

_Static_assert(ATOMIC_INT_LOCK_FREE == 2, "a signal handler may cancel a launch");

static struct emulator *emulator_of(kjit_device *device) {
    return device && device->info.kind == KJIT_DEVICE_EMULATOR ? device->self : NULL;
}

bool kjit_emulator_cancel(kjit_device *device) {
    struct emulator *emulator = emulator_of(device);
    int state = MACHINE_RUNNING;
    return emulator && (atomic_compare_exchange_strong(&emulator->machine.state, &state, MACHINE_CANCELLED) ||
                        state == MACHINE_CANCELLED);
}

#define FAIL_NO_EMULATOR() FAIL(KJIT_ERROR_UNSUPPORTED, "%s: the device is no emulator", __func__)

kjit_status kjit_emulator_recover(kjit_device *device, char **report) {
    if (report) *report = NULL;
    struct emulator *emulator = emulator_of(device);
    if (!emulator) return FAIL_NO_EMULATOR();
    pthread_mutex_lock(&emulator->lock);
    if (emulator->lost) {
        kjit_arena_free(&emulator->machine.findings.arena);
        if (report) *report = emulator->fault.data;
        if (!report) kjit_buffer_free(&emulator->fault);
        emulator->machine.findings = (struct findings){0};
        emulator->fault = (struct buffer){0};
        emulator->faulted = emulator->lost = device->fault_reported = false;
    }
    pthread_mutex_unlock(&emulator->lock);
    return KJIT_OK;
}

kjit_status kjit_emulator_borrow(kjit_device *device, const void *memory, size_t size, bool is_read_only,
                                 const char *name, void **out) {
    REQUIRE(out);
    *out = NULL;
    struct emulator *emulator = emulator_of(device);
    uint64_t address;
    if (!emulator) return FAIL_NO_EMULATOR();
    if (size && (size > PTRDIFF_MAX || !kjit_host_can_read(memory, size)))
        return FAIL(KJIT_ERROR_ARGUMENT, "cannot borrow %zu bytes at %p, which are not all the host's memory",
                    size, memory);
    TRY(kjit_emu_borrow(emulator, (struct bytes){size ? memory : NULL, size}, is_read_only,
                        kjit_bytes(name ? name : "of the host's"), &address));
    *out = (void *)(uintptr_t)address;
    return KJIT_OK;
}

kjit_status kjit_emulator_return(kjit_device *device, const void *address) {
    struct emulator *emulator = emulator_of(device);
    if (!emulator) return FAIL_NO_EMULATOR();
    kjit_emu_wait_for_all(emulator);
    pthread_mutex_lock(&emulator->lock); // Another thread's kernel may have started since.
    bool was_borrowed = kjit_emu_free(REGION_BORROWED, (uintptr_t)address);
    pthread_mutex_unlock(&emulator->lock);
    return was_borrowed ? KJIT_OK : FAIL(KJIT_ERROR_ARGUMENT, "nothing is borrowed at %p", address);
}

const kjit_waiver *kjit_emulator_waiver(kjit_device *device, size_t index) {
    struct emulator *emulator = emulator_of(device);
    if (!emulator) return NULL;
    emulator->has_shown_waivers = true;
    const struct waivers *waivers = &emulator->machine.waivers;
    return index < waivers->all.count ? &waivers->all.items[index].counts : NULL;
}

// The kernel has one thread, so its accesses so far need no remembering. What the host launches meanwhile
// takes over the shadow, and may drop the traces of concurrent work.
static kjit_status call_host(struct machine *machine) {
    struct emulator *emulator = (struct emulator *)machine;
    if (emulator->is_in_host_call) return KJIT_OK;
    emulator->is_in_host_call = true;
    machine->concurrent = NULL;
    pthread_mutex_unlock(&emulator->lock);
    kjit_status status = emulator->host_function(emulator->host_context);
    pthread_mutex_lock(&emulator->lock);
    emulator->is_in_host_call = false;
    emulator->timeline.last_kernel = NULL;
    return status == KJIT_OK ? kjit_emu_shadow_reset(&machine->shadow) : status;
}

void kjit_emulator_on_host_call(kjit_device *device, host_function *function, void *context) {
    struct emulator *emulator = emulator_of(device);
    emulator->host_function = function;
    emulator->host_context = context;
    emulator->machine.call_host = function ? call_host : NULL;
}
