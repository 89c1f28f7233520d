// How a kernel's addresses are laid out. Those of global and constant memory are in memory.h.
//
// An address is the same in every state space that can name it, but for a shared one, which has 32 bits.
#ifndef KJIT_EMULATOR_ADDRESS_H
#define KJIT_EMULATOR_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#define SHARED_WINDOW (UINT64_C(0x80) << 48)
#define PARAM_WINDOW (UINT64_C(0x81) << 48) // The kernel's own parameters.
#define CODE_WINDOW (UINT64_C(0x82) << 48)
#define LOCAL_WINDOW (UINT64_C(1) << 62)

// Each shared variable has a slot of its own, so that an overrun meets no neighbour. The low 18 bits of its
// address are what they would be on a GPU, since alignment, swizzles and wgmma's descriptors depend on them.
// Slot 0 is empty. An address from `mapa` has the top bit set, and a block's rank in the four below it.
enum {
    SLOT_SHIFT = 19,
    SLOT_MIDDLE = 1 << (SLOT_SHIFT - 1),
    DYNAMIC_SLOT = 1,
    MAX_SLOTS = 1 << (31 - SLOT_SHIFT),
    RANK_SHIFT = 27,
    MAX_CLUSTER_SLOTS = 1 << (RANK_SHIFT - SLOT_SHIFT),
};

static inline uint32_t shared_address(uint32_t slot, uint32_t offset) {
    return slot << SLOT_SHIFT | SLOT_MIDDLE | offset;
}

static inline bool has_rank(uint64_t address) {
    return address >> 31 & 1;
}

static inline uint32_t rank_in(uint64_t address) {
    return address >> RANK_SHIFT & 15;
}

static inline uint32_t without_rank(uint64_t address) {
    return (uint32_t)address & (has_rank(address) ? (1U << RANK_SHIFT) - 1 : UINT32_MAX);
}

static inline uint32_t with_rank(uint64_t address, uint32_t rank) {
    return without_rank(address) | (16 + rank) << RANK_SHIFT;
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
