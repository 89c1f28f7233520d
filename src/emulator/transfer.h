// Does a copy, a zeroing or a pooled free, and checks it against work on other streams.
#ifndef KJIT_EMULATOR_TRANSFER_H
#define KJIT_EMULATOR_TRANSFER_H

#include "emulator/emulator.h"

enum work_kind { WORK_LAUNCH, WORK_COPY, WORK_ZERO, WORK_FREE };

// Only a copy has a `from`. `concurrent` is NULL where missing waits are not looked for.
kjit_status kjit_emu_transfer(struct emulator *emulator, enum work_kind kind, const struct copy *copy,
                              struct standing standing, const struct concurrent_work *concurrent);

#endif
