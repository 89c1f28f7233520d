// Ends a launch early, and says where.
#ifndef KJIT_EMULATOR_FAULT_H
#define KJIT_EMULATOR_FAULT_H

#include "emulator/run/run.h"

// A fault of `lane` at `in`. The arguments may include text from kjit_emu_text.
_Noreturn void kjit_emu_fault(struct warp *warp, uint32_t lane, const struct instruction *in,
                              const char *format, ...) KJIT_PRINTF(4, 5) __attribute__((cold));

// The same for something that a GPU can do, and that leaves the device usable.
_Noreturn void kjit_emu_unsupported(struct warp *warp, uint32_t lane, const struct instruction *in,
                                    const char *what);

// The launch's buffer, emptied.
struct buffer *kjit_emu_text(struct run *run);

// The place of `in`, or of the nearest call that leads to it from the user's own source.
uint32_t kjit_emu_place(const struct program *program, const struct frame *frame,
                        const struct instruction *in);

void kjit_emu_describe_place(struct buffer *out, const struct program *program, uint32_t place);
void kjit_emu_describe_thread(struct buffer *out, const struct run *run, uint32_t thread);

// The name that a variable has in the source, as far as its symbol shows it.
struct bytes kjit_emu_plain_name(struct bytes symbol);

#endif
