// The functions that the driver gives a module: printf, assert, malloc and free.
#ifndef KJIT_EMULATOR_BUILTINS_H
#define KJIT_EMULATOR_BUILTINS_H

#include "emulator/run/run.h"

// One thread's call of such a function.
struct caller {
    struct warp *warp;
    uint32_t lane;
    const struct instruction *in;
};

// Refuses a name that is none of them.
void kjit_emu_call_builtin(struct warp *warp, const struct instruction *in, uint32_t lanes,
                           struct bytes name);

// Writes to stdout, and gives the number of arguments used.
uint64_t kjit_emu_printf(struct caller caller, const uint64_t *arguments);

// Adds the string at a device address, or its first `limit` bytes.
void kjit_emu_read_string(struct caller caller, uint64_t address, size_t limit, struct buffer *out);

// Where a lane's argument, parameter or result is.
unsigned char *kjit_emu_slot_bytes(const struct warp *warp, struct frame *frame, struct slot slot,
                                   uint32_t lane);

#endif
