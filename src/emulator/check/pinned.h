// The host's side of asynchronous copies with pinned memory.
//
// The host cannot be watched. So until it has waited for such a copy, the destination holds poison, and the
// wait fails if the host has changed the source or the destination.
#ifndef KJIT_EMULATOR_PINNED_H
#define KJIT_EMULATOR_PINNED_H

#include "emulator/check/timeline.h"

// The copy has just read, or written, these bytes.
void kjit_emu_pinned_hold(struct region *region, uint64_t address, size_t size, bool is_written,
                          struct moment when);

// A device is about to use these addresses, so they get their contents back.
void kjit_emu_pinned_reveal(uint64_t start, uint64_t end);

// Ends those that the host now knows to be done. Fails where it has written to one.
kjit_status kjit_emu_pinned_settle(const struct stream_clock *host);

#endif
