// Sets the thread's error message, with the kernel, the source line and the thread before it, and jumps out
// of the launch with longjmp.
#include "emulator/run/fault.h"

#include <stdarg.h>

void kjit_emu_stop(struct run *run, kjit_status status) {
    run->status = status;
    longjmp(run->stop, 1);
}

struct buffer *kjit_emu_text(struct run *run) {
    kjit_buffer_free(&run->text);
    return &run->text;
}

uint32_t kjit_emu_place(const struct program *program, const struct frame *frame,
                        const struct instruction *in) {
    for (const struct instruction *at = in;; at = frame->call, frame = frame->caller) {
        const struct source_file *file = program->places.items[at->place].file;
        if (file && !file->toolkit) return at->place;
        if (!frame->call) return in->place;
    }
}

void kjit_emu_describe_place(struct buffer *out, const struct program *program, uint32_t place) {
    const struct place *all = program->places.items, *at = &all[place];
    if (!at->file) {
        kjit_buffer_text(out, "an unknown line");
        return;
    }
    kjit_buffer_format(out, "%s:%u", at->file->path, at->line);
    size_t named = 0;
    for (; at->caller; at = &all[at->caller]) {
        const struct place *call = &all[at->caller];
        if (call->file == at->file && call->line == at->line) continue;
        kjit_buffer_format(out, "%sinlined at %s:%u", named++ ? ", " : " (", call->file->path, call->line);
    }
    if (named) kjit_buffer_text(out, ")");
}

void kjit_emu_describe_thread(struct buffer *out, const struct run *run, uint32_t thread) {
    const uint32_t *shape = run->launch.block;
    kjit_buffer_format(out, "thread (%u, %u, %u)", thread % shape[0], thread / shape[0] % shape[1],
                       thread / shape[0] / shape[1]);
}

// `frame` may be NULL. Else the calls that lead to it are named too, as far as they are the user's.
static void describe(struct buffer *out, const struct run *run, uint32_t place, const struct frame *frame,
                     const struct block *block, uint32_t thread) {
    enum { MOST_CALLS = 8 };
    kjit_buffer_format(out, "kernel %s at ", run->name);
    kjit_emu_describe_place(out, run->program, place);
    for (int calls = 0; frame && frame->call && calls < MOST_CALLS; frame = frame->caller) {
        if (!frame->call->is_users || frame->call->place == place) continue;
        kjit_buffer_text(out, ", called at ");
        kjit_emu_describe_place(out, run->program, frame->call->place);
        calls++;
    }
    kjit_buffer_format(out, ", block (%u, %u, %u), ", block->id[0], block->id[1], block->id[2]);
    kjit_emu_describe_thread(out, run, thread);
    kjit_buffer_text(out, ": ");
}

void kjit_emu_describe_origin(struct buffer *out, const struct run *run, uint32_t place,
                              const struct block *block, uint32_t thread) {
    describe(out, run, place, NULL, block, thread);
}

void kjit_emu_describe_lane(struct buffer *out, const struct warp *warp, uint32_t lane,
                            const struct instruction *in) {
    const struct frame *frame = frame_of(warp, lane);
    describe(out, warp->run, kjit_emu_place(warp->run->program, frame, in), frame, warp->block,
             thread_of(warp, lane));
}

void kjit_emu_stop_at(struct warp *warp, uint32_t lane, const struct instruction *in, kjit_status status) {
    struct buffer *where = kjit_emu_text(warp->run);
    kjit_emu_describe_lane(where, warp, lane, in);
    kjit_emu_stop(warp->run, FAIL(status, "%s%s", kjit_buffer_string(where), kjit_last_error()));
}

void kjit_emu_fault(struct warp *warp, uint32_t lane, const struct instruction *in, const char *format, ...) {
    char what[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    kjit_emu_stop_at(warp, lane, in, FAIL(KJIT_ERROR_CONTEXT_LOST, "%s", what));
}

void kjit_emu_unsupported(struct warp *warp, uint32_t lane, const struct instruction *in, const char *what) {
    kjit_emu_stop_at(
        warp, lane, in,
        FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator does not support %s; run this kernel on a GPU", what));
}
