// Counts, for each source line, what would make it slow on a GPU. All but the last two need `run->counts`.
#ifndef KJIT_EMULATOR_PROFILE_H
#define KJIT_EMULATOR_PROFILE_H

#include "emulator/run/access.h"

// Before the access is made. It need not have been resolved.
void kjit_emu_count_access(struct warp *warp, const struct access *access, const uint64_t *row,
                           uint64_t offset, uint32_t lanes);

// For any instruction that ends a run, of which `lanes` take it.
void kjit_emu_count_branch(struct warp *warp, const struct instruction *in, uint32_t lanes);

// Adds the launch's counts to its device's.
kjit_status kjit_emu_profile_add(struct run *run);

const kjit_line_profile *kjit_emu_profile_line(const struct profile *profile, size_t index);
void kjit_emu_profile_free(struct profile *profile);

#endif
