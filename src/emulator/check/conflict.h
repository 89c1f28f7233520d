// Decides whether two accesses to the same bytes race, and reports it if they do.
#ifndef KJIT_EMULATOR_CONFLICT_H
#define KJIT_EMULATOR_CONFLICT_H

#include "emulator/check/order.h"
#include "emulator/check/shadow.h"

static inline enum unit unit_of(const struct access_record *record) {
    return record->site >> MODE_UNIT_SHIFT & (UNITS - 1);
}

// Two records of one sector, of which one at least writes.
struct conflict {
    const struct access_record *old, *new;
    const struct access_record *all; // In order of time. Only those from `old` on are sure to be whole.
    uint32_t count;
    uint32_t offset; // The sector's, in the piece.
};

enum outcome {
    OUTCOME_FINE,
    OUTCOME_SAME_VALUE, // Nothing orders two writes, but they store the same.
    OUTCOME_FOUND       // They break a rule, or may yet turn out to.
};

enum outcome kjit_emu_check_conflict(struct warp *warp, const struct access *access, uint32_t unchanged,
                                     struct conflict it);

#endif
