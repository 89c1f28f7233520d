// The emulator's own printf, assert, malloc and free. A call runs a lane at a time, and its arguments are
// read through the usual checks.
#include "emulator/families/builtins.h"

#include "emulator/check/unwritten.h"
#include "emulator/run/fault.h"

#include <inttypes.h>

enum { MAX_ARGUMENTS = 5, MAX_ASSERTION = 2000 };

void kjit_emu_read_string(struct caller caller, uint64_t address, size_t limit, struct buffer *out) {
    for (size_t i = 0; i < limit; i++) {
        char c = (char)kjit_emu_peek(caller.warp, caller.lane, caller.in, address + i, 1);
        if (!c) return;
        kjit_buffer_add(out, &c, 1);
    }
}

static uint64_t fail_assertion(struct caller caller, const uint64_t *arguments) {
    struct buffer *text = kjit_emu_text(caller.warp->run);
    kjit_emu_read_string(caller, arguments[0], MAX_ASSERTION, text);
    kjit_emu_fault(caller.warp, caller.lane, caller.in, "assertion failed: %s", kjit_buffer_string(text));
}

static uint64_t allocate(struct caller caller, const uint64_t *arguments) {
    uint64_t address;
    return kjit_emu_allocate(caller.warp->run->machine, REGION_HEAP, arguments[0], (struct bytes){0},
                             &address) == KJIT_OK
               ? address
               : 0;
}

static uint64_t release(struct caller caller, const uint64_t *arguments) {
    if (!arguments[0] || kjit_emu_free(REGION_HEAP, arguments[0])) return 0;
    struct buffer *text = kjit_emu_text(caller.warp->run);
    kjit_emu_describe_address(text, arguments[0]);
    kjit_emu_fault(caller.warp, caller.lane, caller.in,
                   "free of 0x%" PRIx64 ", which is no live block from malloc: it is %s", arguments[0],
                   kjit_buffer_string(text));
}

static const struct builtin {
    const char *name;
    uint64_t (*call)(struct caller caller, const uint64_t *arguments);
} builtins[] = {
    {"vprintf", kjit_emu_printf},
    {"__assertfail", fail_assertion},
    {"malloc", allocate},
    {"__nv_aligned_device_malloc_impl", allocate}, // Every block is aligned to more than can be asked.
    {"free", release},
};

static size_t word_size(struct slot slot) {
    return slot.size < sizeof(uint64_t) ? slot.size : sizeof(uint64_t);
}

static void call_for_lane(const struct builtin *builtin, struct caller caller) {
    const struct call_site *call = caller.in->extra;
    struct warp *warp = caller.warp;
    uint64_t arguments[MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < call->arguments.count && i < MAX_ARGUMENTS; i++) {
        struct slot slot = call->arguments.items[i];
        memcpy(&arguments[i], kjit_emu_slot_bytes(warp, warp->frame, slot, caller.lane), word_size(slot));
    }
    uint64_t result = builtin->call(caller, arguments);
    if (!call->results.count) return;
    struct slot slot = call->results.items[0];
    memcpy(kjit_emu_slot_bytes(warp, warp->frame, slot, caller.lane), &result, word_size(slot));
    if (slot.in_row) kjit_emu_clear_row(warp->frame, slot.at, 1U << caller.lane);
    if (!slot.in_row)
        memset(kjit_emu_slot_bytes(warp, warp->frame, slot, caller.lane) + stack_marks(warp), 0,
               word_size(slot));
}

void kjit_emu_call_builtin(struct warp *warp, const struct instruction *in, uint32_t lanes,
                           struct bytes name) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (!bytes_are(name, builtins[i].name)) continue;
        EACH_LANE(lane, lanes) call_for_lane(&builtins[i], (struct caller){warp, lane, in});
        return;
    }
    struct buffer *text = kjit_emu_text(warp->run);
    kjit_buffer_format(text, "a call of %.*s", shown(name), name.data);
    kjit_emu_unsupported(warp, first_lane(lanes), in, kjit_buffer_string(text));
}
