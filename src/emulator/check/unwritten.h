// Follows values that come from memory which nothing wrote, bit by bit, through registers and memory.
//
// Such a value may be copied, as a struct's padding is. It is reported once it decides a branch or an
// address, or once something computed from it is stored in global memory. A frame that holds none pays
// nothing.
#ifndef KJIT_EMULATOR_UNWRITTEN_H
#define KJIT_EMULATOR_UNWRITTEN_H

#include "emulator/run/access.h"

// The unwritten bits of a value, and the read that they came from.
struct taint {
    uint64_t bits;
    uint64_t address; // Below LANES, it is the absent lane that a shuffle read.
    uint32_t place;
    bool is_computed;
};

// A register's.
struct unwritten {
    uint32_t lanes;
    struct taint of[LANES];
};

// An instruction's `propagation`. Below these, it moves the bits of those sources whose bit is set, and the
// other sources steer them.
enum {
    PROPAGATES_WHOLLY = 0, // Each bit of the result depends on every source.
    PROPAGATES_AS_COPY = 0x3f,
    PROPAGATES_UPWARDS = 0x80,
    PROPAGATES_BITWISE,
    PROPAGATES_BY_HALVES,
    PROPAGATES_COMPARISON,
    PROPAGATES_ITSELF, // Its `run` does it.
};

uint8_t kjit_emu_propagation(const struct form *form, const struct instruction *in);

// Before an instruction runs in a frame that has unwritten bits.
void kjit_emu_propagate(struct warp *warp, const struct instruction *in, uint32_t lanes);

static inline uint32_t unwritten_lanes(const struct frame *frame, uint32_t row) {
    return frame->unwritten_count && !(row & 1) && frame->unwritten[row / LANES]
               ? frame->unwritten[row / LANES]->lanes
               : 0;
}

static inline struct taint taint_of(const struct frame *frame, uint32_t row, uint32_t lane) {
    return unwritten_lanes(frame, row) >> lane & 1 ? frame->unwritten[row / LANES]->of[lane]
                                                   : (struct taint){0};
}

static inline struct taint computed_from(struct taint taint) {
    return taint.bits ? (struct taint){UINT64_MAX, taint.address, taint.place, true} : taint;
}

void kjit_emu_set_taint(struct run *run, struct frame *frame, uint32_t row, uint32_t lane,
                        struct taint taint);
void kjit_emu_clear_row(struct frame *frame, uint32_t row, uint32_t lanes);
void kjit_emu_clear_frame(struct frame *frame);

// Of up to 8 bytes, `offset` bytes into a lane's part of a piece. A write reports what may not be stored
// there.
struct taint kjit_emu_read_taint(struct warp *warp, const struct access *access, uint32_t lane,
                                 uint32_t offset, uint32_t size);
void kjit_emu_write_taint(struct warp *warp, const struct access *access, uint32_t lane, uint32_t offset,
                          uint32_t size, struct taint taint);

// The marks of `size` bytes have moved.
void kjit_emu_move_origins(struct run *run, const unsigned char *to, const unsigned char *from, size_t size);

// The marks of a lane's bytes, from one piece to another.
void kjit_emu_copy_marks(struct warp *warp, const struct access *to, const struct access *from, uint32_t lane,
                         uint32_t size);

static inline bool has_marks(const unsigned char *marks, size_t size) {
    return size && (*marks || memcmp(marks, marks + 1, size - 1) != 0);
}

// Of two that go into one result, the one that it is traced to. A read with a waiver does not hide another.
struct taint kjit_emu_blamed(struct run *run, struct taint one, struct taint other);

// `use` is such as "decides a branch".
void kjit_emu_report_unwritten(struct warp *warp, uint32_t lane, const struct instruction *in,
                               struct taint taint, const char *use);

#endif
