// The calls that only an emulator takes: those of <kjit/emulator.h> and host_call.h.
#include "device/device.h"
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
