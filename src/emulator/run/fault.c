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
    const struct place *at = &program->places.items[place];
    if (at->file)
        kjit_buffer_format(out, "%s:%u", at->file->path, at->line);
    else
        kjit_buffer_text(out, "an unknown line");
}

void kjit_emu_describe_thread(struct buffer *out, const struct run *run, uint32_t thread) {
    const uint32_t *shape = run->launch.block;
    kjit_buffer_format(out, "thread (%u, %u, %u)", thread % shape[0], thread / shape[0] % shape[1],
                       thread / shape[0] / shape[1]);
}

struct bytes kjit_emu_plain_name(struct bytes symbol) {
    if (symbol.size < 3 || memcmp(symbol.data, "_ZZ", 3) != 0) return symbol;
    // A function's own variable is "_ZZ", the function, 'E', and the name after its length.
    for (size_t at = symbol.size - 1; at > 2; at--) {
        if (symbol.data[at - 1] != 'E' || symbol.data[at] < '1' || symbol.data[at] > '9') continue;
        char *name;
        size_t size = strtoul(symbol.data + at, &name, 10), room = symbol.size - (size_t)(name - symbol.data);
        if (size == room || (size < room && name[size] == '_')) return (struct bytes){name, size};
    }
    return symbol;
}

// Puts the kernel, the place and the thread before the thread's error message.
_Noreturn static void stop_at(struct warp *warp, uint32_t lane, const struct instruction *in,
                              kjit_status status) {
    struct run *run = warp->run;
    const struct frame *frame = warp->active >> lane & 1 ? warp->frame : warp->lanes[lane].frame;
    const uint32_t *block = warp->block->id;
    struct buffer *where = kjit_emu_text(run);
    kjit_emu_describe_place(where, run->program, kjit_emu_place(run->program, frame, in));
    kjit_buffer_format(where, ", block (%u, %u, %u), ", block[0], block[1], block[2]);
    kjit_emu_describe_thread(where, run, warp->index * LANES + lane);
    kjit_emu_stop(
        run, FAIL(status, "kernel %s at %s: %s", run->name, kjit_buffer_string(where), kjit_last_error()));
}

void kjit_emu_fault(struct warp *warp, uint32_t lane, const struct instruction *in, const char *format, ...) {
    char what[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    stop_at(warp, lane, in, FAIL(KJIT_ERROR_CONTEXT_LOST, "%s", what));
}

void kjit_emu_unsupported(struct warp *warp, uint32_t lane, const struct instruction *in, const char *what) {
    stop_at(warp, lane, in,
            FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator does not support %s; run this kernel on a GPU", what));
}
