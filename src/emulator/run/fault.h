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

// The same with any status, and the thread's error message as it stands.
_Noreturn void kjit_emu_stop_at(struct warp *warp, uint32_t lane, const struct instruction *in,
                                kjit_status status);

// The launch's buffer, emptied.
struct buffer *kjit_emu_text(struct run *run);

// The place of `in`, or of the nearest call that leads to it from the user's own source.
uint32_t kjit_emu_place(const struct program *program, const struct frame *frame,
                        const struct instruction *in);

// The line, and the calls that it was inlined at.
void kjit_emu_describe_place(struct buffer *out, const struct program *program, uint32_t place);
void kjit_emu_describe_thread(struct buffer *out, const struct run *run, uint32_t thread);

// These start a message with the kernel, the place, the block and the thread.
void kjit_emu_describe_origin(struct buffer *out, const struct run *run, uint32_t place,
                              const struct block *block, uint32_t thread);
void kjit_emu_describe_lane(struct buffer *out, const struct warp *warp, uint32_t lane,
                            const struct instruction *in);

#endif
