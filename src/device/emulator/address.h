// How a kernel's addresses are laid out. Those of global and constant memory are in memory.h.
//
// An address is the same in every state space that can name it, but for a shared one, which has 32 bits.
#ifndef KJIT_EMULATOR_ADDRESS_H
#define KJIT_EMULATOR_ADDRESS_H

#include <stdint.h>

#define SHARED_WINDOW (UINT64_C(0x80) << 48)
#define PARAM_WINDOW (UINT64_C(0x81) << 48) // The kernel's own parameters.
#define CODE_WINDOW (UINT64_C(0x82) << 48)
#define LOCAL_WINDOW (UINT64_C(1) << 62)

// Each shared variable lies in the middle of a slot of its own, so that an overrun meets no neighbour.
// Slot 0 is empty.
enum {
    SLOT_SHIFT = 20,
    SLOT_MIDDLE = 1 << (SLOT_SHIFT - 1),
    DYNAMIC_SLOT = 1,
    MAX_SLOTS = 1 << (32 - SLOT_SHIFT)
};

static inline uint32_t shared_address(uint32_t slot) {
    return slot << SLOT_SHIFT | SLOT_MIDDLE;
}

// A local address carries the bounds of its variable: from the top, the window's bit, the variable's size,
// its start in the thread's stack, and the address itself, with room to stray to either side.
enum {
    STACK_BITS = 19,
    STRAY_BITS = 24,
    MAX_STACK = (1 << STACK_BITS) - 1,
    STRAY_MIDDLE = 1 << (STRAY_BITS - 1)
};

// What to add to a local address to move it, bounds and all, further up the stack.
static inline uint64_t local_shift(uint64_t by) {
    return (by << STRAY_BITS) + by;
}

static inline uint64_t local_address(uint64_t start, uint64_t size) {
    return LOCAL_WINDOW + (size << (STRAY_BITS + STACK_BITS)) + local_shift(start) + STRAY_MIDDLE;
}

static inline uint64_t local_start(uint64_t address) {
    return address >> STRAY_BITS & MAX_STACK;
}

static inline uint64_t local_size(uint64_t address) {
    return address >> (STRAY_BITS + STACK_BITS) & MAX_STACK;
}

#endif
