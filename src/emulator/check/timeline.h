// Finds missing waits between streams, and in dependent launches.
//
// Work is done at once, but each piece has a vector clock over the streams, and leaves a trace of the bytes
// that it touched. A trace is kept until the host or the default stream has waited for it. Those that are not
// ordered before a new piece of work are concurrent with it.
#ifndef KJIT_EMULATOR_TIMELINE_H
#define KJIT_EMULATOR_TIMELINE_H

#include "emulator/run/access.h"

// Streams share slots in turn, which can hide a missing wait and cannot invent one.
enum { STREAM_SLOTS = 64, MOST_TRACES = 256 };

// Work is numbered over the whole process.
struct moment {
    uint64_t number;
    uint32_t slot;
};

struct stream_clock {
    uint64_t seen[STREAM_SLOTS];
};

static inline bool has_seen(const struct stream_clock *clock, struct moment moment) {
    return moment.number <= clock->seen[moment.slot];
}

void kjit_emu_clock_join(struct stream_clock *to, const struct stream_clock *from);

// Where a piece of work stands. In a graph, `inner` is as it was recorded.
struct standing {
    struct moment when, inner_when;
    const struct stream_clock *clock, *inner_clock;
    uint64_t before;       // The number of the work before it in its stream.
    uint64_t graph_launch; // 0 outside a graph.
    bool is_on_default_stream, is_dependent;
};

struct concurrent_work {
    struct trace *all[MOST_TRACES];
    bool is_flagged[MOST_TRACES]; // The launch has read a flag of that one's, and so may be in order with it.
    size_t count;
    bool is_strict;
    const struct trace *predecessor; // Of a dependent launch, among them.
};

struct decoded_kernel;

struct timeline {
    struct trace *traces[MOST_TRACES];
    size_t count;
    struct stream_clock all, barrier; // Of all its work, and of that up to the default stream's last.
    // The last work, if it was a launch whose trace has not been made. Only a dependent launch will ask for
    // it.
    const struct decoded_kernel *last_kernel;
    struct standing last;
};

uint32_t kjit_emu_stream_slot(void);

// Gives new work on a stream its moment, and moves the stream's clock on. The default stream's is `all`.
struct moment kjit_emu_timeline_step(struct timeline *timeline, struct stream_clock *clock, uint32_t slot);

// The host has waited for all of `clock`. Fails where it has spoiled a copy.
kjit_status kjit_emu_host_learn(const struct stream_clock *clock);

void kjit_emu_find_concurrent(struct timeline *timeline, struct machine *machine, struct standing standing,
                              struct concurrent_work *out);
bool kjit_emu_concurrent_touches(const struct concurrent_work *concurrent, uint64_t start, uint64_t end);

// Reports some lanes' access if it meets concurrent work.
void kjit_emu_check_concurrent(struct warp *warp, const struct access *access, uint32_t lanes,
                               uint64_t address, uint32_t size, bool is_unchanged);

// A range that a copy or the like touches.
struct touched {
    uint64_t start, end;
    bool writes, is_unchanged;
};

// `what` is such as "a copy". A missing wait is KJIT_ERROR_CONTEXT_LOST.
kjit_status kjit_emu_check_transfer(const struct concurrent_work *concurrent, const char *what,
                                    struct touched range);

// These keep a trace where later work may need it. Without memory for one, they keep none.
void kjit_emu_trace_launch(struct timeline *timeline, struct machine *machine, struct standing standing,
                           const struct decoded_kernel *kernel);
struct trace *kjit_emu_trace_begin(struct timeline *timeline, struct standing standing, const char *what);
void kjit_emu_trace_add(struct trace *trace, struct touched range); // In order of address.

void kjit_emu_timeline_free(struct timeline *timeline);

#endif
