// A byte of memory has room for its unwritten bits and nothing else. So two rare patterns of those stand for
// a byte that was copied or computed from another, and a small table remembers where the latest such bytes
// came from.
#include "emulator/check/unwritten.h"

#include "emulator/check/findings.h"
#include "emulator/check/waivers.h"
#include "emulator/families/decoding.h"
#include "emulator/run/fault.h"

enum { MARK_COPIED = 0xa5, MARK_COMPUTED = 0xa7, RECENT_ORIGINS = 1 << 14 };

struct recent_origin {
    uintptr_t word;
    uint64_t address;
    uint32_t place;
};

void kjit_emu_report_unwritten(struct warp *warp, uint32_t lane, const struct instruction *in,
                               struct taint taint, const char *use) {
    struct run *run = warp->run;
    const struct finding finding = {RULE_UNWRITTEN, kjit_emu_place(run->program, frame_of(warp, lane), in),
                                    .other_place = taint.place};
    if (!kjit_emu_is_news(run, &finding)) return;
    struct buffer *text = kjit_emu_text(run);
    kjit_emu_describe_place(text, run->program, taint.place);
    if (taint.address < LANES) {
        kjit_emu_report(warp, lane, in, finding,
                        "undefined shuffle at %s from lane %u, which took no part in it: its result %s here",
                        kjit_buffer_string(text), (unsigned)taint.address, use);
        return;
    }
    kjit_buffer_text(text, " of ");
    kjit_emu_describe_byte(text, run, taint.address);
    kjit_emu_report(warp, lane, in, finding,
                    "uninitialised read at %s, which nothing wrote: what it read %s here",
                    kjit_buffer_string(text), use);
}

static int blame(struct run *run, struct taint taint) {
    if (!taint.bits) return 0;
    const bool is_waived = run->machine->waivers.all.count && kjit_emu_has_waiver(run, taint.place);
    return (is_waived ? 1 : 3) + taint.is_computed;
}

struct taint kjit_emu_blamed(struct run *run, struct taint one, struct taint other) {
    return blame(run, other) > blame(run, one) ? other : one;
}

void kjit_emu_clear_row(struct frame *frame, uint32_t row, uint32_t lanes) {
    if (!(unwritten_lanes(frame, row) & lanes)) return;
    if (!(frame->unwritten[row / LANES]->lanes &= ~lanes)) frame->unwritten_count--;
}

void kjit_emu_clear_frame(struct frame *frame) {
    for (uint32_t row = 0; frame->unwritten_count; row += LANES) kjit_emu_clear_row(frame, row, ALL_LANES);
}

void kjit_emu_set_taint(struct run *run, struct frame *frame, uint32_t row, uint32_t lane,
                        struct taint taint) {
    taint.bits &= UINT64_MAX >> (64 - frame->code->register_bits[row / LANES]);
    if (!taint.bits || row == SINK_ROW) {
        kjit_emu_clear_row(frame, row, 1U << lane);
        return;
    }
    if (!frame->unwritten)
        frame->unwritten =
            (struct unwritten **)kjit_emu_take(run, frame->code->register_count, sizeof *frame->unwritten);
    struct unwritten **unwritten = &frame->unwritten[row / LANES];
    if (!*unwritten) *unwritten = kjit_emu_take(run, 1, sizeof **unwritten);
    frame->unwritten_count += !(*unwritten)->lanes;
    (*unwritten)->lanes |= 1U << lane;
    (*unwritten)->of[lane] = taint;
}

static struct recent_origin *recent(struct run *run, const unsigned char *mark) {
    if (!run->origins) run->origins = kjit_emu_take(run, RECENT_ORIGINS, sizeof *run->origins);
    return &run->origins[((uintptr_t)mark / 4 ^ (uintptr_t)mark >> 18) % RECENT_ORIGINS];
}

void kjit_emu_move_origins(struct run *run, const unsigned char *to, const unsigned char *from, size_t size) {
    for (size_t i = 0; run->origins && i < size; i += 4) {
        struct recent_origin origin = *recent(run, from + i);
        if (origin.word == (uintptr_t)(from + i) / 4)
            *recent(run, to + i) =
                (struct recent_origin){(uintptr_t)(to + i) / 4, origin.address, origin.place};
    }
}

struct taint kjit_emu_read_taint(struct warp *warp, const struct access *access, uint32_t lane,
                                 uint32_t offset, uint32_t size) {
    const unsigned char *marks = marks_of(access, lane) + offset;
    struct taint taint = {0};
    uint32_t chosen = 0;
    for (uint32_t i = size; i--;) {
        bool is_code = marks[i] == MARK_COPIED || marks[i] == MARK_COMPUTED;
        taint.bits = taint.bits << 8 | (is_code ? UINT8_MAX : marks[i]);
        if (marks[i] && (!taint.is_computed || marks[i] == MARK_COMPUTED)) chosen = i;
        taint.is_computed |= marks[i] == MARK_COMPUTED;
    }
    if (!taint.bits) return taint;
    const struct recent_origin *origin = marks[chosen] == MARK_COPIED || marks[chosen] == MARK_COMPUTED
                                             ? recent(warp->run, marks + chosen)
                                             : NULL;
    bool is_known = origin && origin->word == (uintptr_t)(marks + chosen) / 4;
    taint.address = is_known ? origin->address
                             : kjit_emu_address_of(warp, access, access->offsets[lane] + offset + chosen);
    taint.place = is_known ? origin->place : kjit_emu_place(warp->run->program, warp->frame, access->in);
    return taint;
}

void kjit_emu_write_taint(struct warp *warp, const struct access *access, uint32_t lane, uint32_t offset,
                          uint32_t size, struct taint taint) {
    unsigned char *marks = marks_of(access, lane) + offset;
    if (taint.is_computed && taint.bits << (64 - 8 * size) && access->found == SPACE_GLOBAL) {
        kjit_emu_report_unwritten(warp, lane, access->in, taint,
                                  "goes into a value that is stored in global memory");
        taint.bits = 0; // Whatever reads it later is not at fault.
    }
    for (uint32_t i = 0; i < size && !access->is_pinned; i++) {
        uint8_t bits = (uint8_t)(taint.bits >> 8 * i);
        bool is_code = bits == UINT8_MAX;
        marks[i] = is_code ? (taint.is_computed ? MARK_COMPUTED : MARK_COPIED)
                   : bits == MARK_COPIED || bits == MARK_COMPUTED ? bits & 0xfe
                                                                  : bits;
        if (is_code)
            *recent(warp->run, marks + i) =
                (struct recent_origin){(uintptr_t)(marks + i) / 4, taint.address, taint.place};
    }
}

void kjit_emu_copy_marks(struct warp *warp, const struct access *to, const struct access *from, uint32_t lane,
                         uint32_t size) {
    if (!has_marks(marks_of(from, lane), size)) {
        if (has_marks(marks_of(to, lane), size)) memset(marks_of(to, lane), 0, size);
        return;
    }
    for (uint32_t at = 0, part; at < size; at += part) {
        part = size - at < 4 ? size - at : 4;
        kjit_emu_write_taint(warp, to, lane, at, part, kjit_emu_read_taint(warp, from, lane, at, part));
    }
}
