// A trace is a sorted list of byte intervals, made from a copy's range or from a launch's shadow memory. An
// access is checked against the traces that its stream's clock has not seen.
#include "emulator/check/timeline.h"

#include "base/os/fork.h"
#include "emulator/check/findings.h"
#include "emulator/check/order.h"
#include "emulator/check/pinned.h"
#include "emulator/check/shadow.h"
#include "emulator/emulator.h"
#include "emulator/run/fault.h"

enum { KINDS = (MODE_WRITES | MODE_STRONG) + 1, MOST_INTERVALS = 1 << 22 };

struct interval {
    uint64_t start, end;
    const char *what;
};

struct trace {
    struct arena arena;
    struct standing standing; // Its clocks are gone.
    const char *what;
    bool is_launch;
    size_t size;
    VECTOR(struct interval) of_kind[KINDS];
};

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(host_lock)
static struct stream_clock host;

void kjit_emu_clock_join(struct stream_clock *to, const struct stream_clock *from) {
    for (int i = 0; i < STREAM_SLOTS; i++)
        if (to->seen[i] < from->seen[i]) to->seen[i] = from->seen[i];
}

uint32_t kjit_emu_stream_slot(void) {
    static atomic_uint next;
    return next++ % STREAM_SLOTS;
}

struct moment kjit_emu_timeline_step(struct timeline *timeline, struct stream_clock *clock, uint32_t slot) {
    static atomic_uint_least64_t last;
    struct moment moment = {++last, slot};
    kjit_emu_clock_join(clock, &timeline->barrier);
    clock->seen[slot] = moment.number;
    kjit_emu_clock_join(&timeline->all, clock);
    if (clock == &timeline->all) timeline->barrier = *clock;
    return moment;
}

kjit_status kjit_emu_host_learn(const struct stream_clock *clock) {
    pthread_mutex_lock(&host_lock);
    kjit_emu_clock_join(&host, clock);
    kjit_status status = kjit_emu_pinned_settle(&host);
    pthread_mutex_unlock(&host_lock);
    return status;
}

static void drop_trace(struct timeline *timeline, size_t index) {
    kjit_arena_free(&timeline->traces[index]->arena);
    free(timeline->traces[index]);
    memmove((void *)(timeline->traces + index), (void *)(timeline->traces + index + 1),
            (--timeline->count - index) * sizeof *timeline->traces);
}

void kjit_emu_timeline_free(struct timeline *timeline) {
    while (timeline->count) drop_trace(timeline, timeline->count - 1);
}

static struct trace *new_trace(struct timeline *timeline, struct standing standing, const char *what) {
    size_t size = 0;
    for (size_t i = timeline->count; i--;)
        if ((size += timeline->traces[i]->size) > MOST_INTERVALS || timeline->count - i == MOST_TRACES)
            drop_trace(timeline, i);
    struct trace *trace = calloc(1, sizeof *trace);
    if (!trace) return NULL;
    *trace = (struct trace){.standing = standing, .what = what};
    return timeline->traces[timeline->count++] = trace;
}

struct trace *kjit_emu_trace_begin(struct timeline *timeline, struct standing standing, const char *what) {
    timeline->last_kernel = NULL;
    return standing.is_on_default_stream && !standing.graph_launch ? NULL
                                                                   : new_trace(timeline, standing, what);
}

static void add_interval(struct trace *trace, unsigned kind, struct interval interval) {
    struct interval *last =
        trace->of_kind[kind].count ? &trace->of_kind[kind].items[trace->of_kind[kind].count - 1] : NULL;
    if (last && last->end == interval.start && last->what == interval.what)
        last->end = interval.end;
    else if (interval.what && trace->size < MOST_INTERVALS && (!last || last->end <= interval.start))
        trace->size += PUSH(&trace->arena, &trace->of_kind[kind], interval);
}

void kjit_emu_trace_add(struct trace *trace, struct touched range) {
    if (trace) add_interval(trace, range.writes, (struct interval){range.start, range.end, trace->what});
}

static const char *describe(struct trace *trace, const struct decoded_kernel *kernel, const char **known,
                            uint32_t place) {
    const struct place *at = &kernel->program.places.items[place];
    if (!known[place])
        known[place] = kjit_arena_format(&trace->arena, "kernel %s at %s:%u", kernel->name,
                                         at->file ? at->file->path : "?", at->line);
    return known[place];
}

static void trace_sector(struct trace *trace, const struct decoded_kernel *kernel, const char **known,
                         struct sector *sector, uint64_t address) {
    const struct access_record *records = records_of(sector);
    uint32_t bytes[KINDS] = {0};
    for (uint32_t i = 0; i < sector->count; i++) bytes[records[i].site % KINDS] |= records[i].bytes;
    for (unsigned kind = 0; kind < KINDS; kind++)
        while (bytes[kind]) {
            uint32_t first = first_lane(bytes[kind]), i = 0;
            while (records[i].site % KINDS != kind || !(records[i].bytes >> first & 1)) i++;
            uint32_t end = first + (uint32_t)__builtin_ctzll(~((uint64_t)records[i].bytes >> first));
            add_interval(trace, kind,
                         (struct interval){address + first, address + end,
                                           describe(trace, kernel, known, records[i].site >> MODE_BITS)});
            bytes[kind] &= (uint32_t)(UINT64_MAX << end);
        }
}

static void trace_last_launch(struct timeline *timeline, struct machine *machine) {
    const struct decoded_kernel *kernel = timeline->last_kernel;
    struct trace *trace = new_trace(timeline, timeline->last, NULL);
    const char **known =
        trace ? (const char **)kjit_arena_alloc(&trace->arena, kernel->program.places.count, sizeof *known)
              : NULL;
    size_t count = 0;
    struct page *const *pages = known ? kjit_emu_shadow_pages(machine->shadow, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        for (uint64_t j = 0; j < PAGE_SECTORS; j++)
            trace_sector(trace, kernel, known, &pages[i]->sectors[j], pages[i]->address + j * SECTOR_BYTES);
    if (trace) trace->is_launch = true;
    timeline->last_kernel = NULL;
}

void kjit_emu_trace_launch(struct timeline *timeline, struct machine *machine, struct standing standing,
                           const struct decoded_kernel *kernel) {
    timeline->last_kernel = kernel;
    timeline->last = standing;
    if (!standing.is_on_default_stream || standing.graph_launch) trace_last_launch(timeline, machine);
}

static bool is_in_graph_with(const struct trace *trace, struct standing standing) {
    return standing.graph_launch && trace->standing.graph_launch == standing.graph_launch;
}

// Whether it is the launch just before this one in its stream.
static bool is_predecessor(const struct trace *trace, struct standing standing) {
    struct moment own = standing.graph_launch ? standing.inner_when : standing.when;
    struct moment its = is_in_graph_with(trace, standing) ? trace->standing.inner_when : trace->standing.when;
    return standing.is_dependent && trace->is_launch &&
           trace->standing.graph_launch == standing.graph_launch && its.slot == own.slot &&
           its.number == standing.before;
}

void kjit_emu_find_concurrent(struct timeline *timeline, struct machine *machine, struct standing standing,
                              struct concurrent_work *out) {
    if (standing.is_dependent && timeline->last_kernel) trace_last_launch(timeline, machine);
    out->count = 0;
    out->predecessor = NULL;
    out->is_strict = machine->flags & KJIT_EMULATOR_STRICT;
    memset(out->is_flagged, 0, sizeof out->is_flagged);
    pthread_mutex_lock(&host_lock);
    for (size_t i = timeline->count; i--;) {
        struct trace *trace = timeline->traces[i];
        bool is_done = has_seen(&host, trace->standing.when) && !is_in_graph_with(trace, standing);
        if (!is_done && is_predecessor(trace, standing))
            out->predecessor = out->all[out->count++] = trace;
        else if (is_in_graph_with(trace, standing)
                     ? !has_seen(standing.inner_clock, trace->standing.inner_when)
                     : !is_done && !has_seen(standing.clock, trace->standing.when))
            out->all[out->count++] = trace;
        else if (is_done ||
                 (has_seen(&timeline->barrier, trace->standing.when) && !is_in_graph_with(trace, standing)))
            drop_trace(timeline, i);
    }
    pthread_mutex_unlock(&host_lock);
}

static const struct interval *overlap(const struct trace *trace, unsigned kind, uint64_t start,
                                      uint64_t end) {
    const struct interval *all = trace->of_kind[kind].items;
    size_t low = 0, high = trace->of_kind[kind].count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].end <= start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < trace->of_kind[kind].count && all[low].start < end ? &all[low] : NULL;
}

bool kjit_emu_concurrent_touches(const struct concurrent_work *concurrent, uint64_t start, uint64_t end) {
    for (size_t i = 0; i < concurrent->count; i++)
        for (unsigned kind = 0; kind < KINDS; kind++)
            if (overlap(concurrent->all[i], kind, start, end)) return true;
    return false;
}

// Says which byte, and who else touched it. False where the two do not conflict.
static bool explain_conflict(const struct trace *trace, struct touched range, bool is_strong,
                             struct buffer *out) {
    for (unsigned kind = KINDS; kind--;) {
        if (kind & MODE_WRITES ? range.writes && range.is_unchanged : !range.writes) continue;
        const struct interval *other =
            is_strong && kind & MODE_STRONG ? NULL : overlap(trace, kind, range.start, range.end);
        if (!other) continue;
        kjit_buffer_free(out);
        kjit_emu_describe_global_byte(out, other->start > range.start ? other->start : range.start);
        kjit_buffer_format(out, ", which %s %s", other->what, kind & MODE_WRITES ? "writes" : "reads");
        return true;
    }
    return false;
}

#define BETWEEN_STREAMS \
    "on another stream; order the two with kjit_stream_after or an event, or wait for that stream"

static void report(struct warp *warp, const struct access *access, uint32_t lanes, struct touched range,
                   const struct trace *trace, bool is_strong, bool is_ordered) {
    struct run *run = warp->run;
    const bool may_be_dead = access->in->may_be_dead && run->excuses_dead_loads;
    const char *advice =
        trace == run->machine->concurrent->predecessor
            ? "in the launch that this one depends on; call cudaGridDependencySynchronize() first"
            : BETWEEN_STREAMS;
    EACH_LANE(i, lanes) {
        const struct finding finding = {is_ordered ? RULE_READ_ONLY : RULE_STREAMS, .writes = range.writes,
                                        .load_time = may_be_dead ? run->now : 0, .load_lane = i};
        if (!explain_conflict(trace, range, is_strong, &run->text) ||
            kjit_emu_report(warp, i, access->in, finding, "%s: it %s %s %s",
                            is_ordered ? "stale read" : "missing wait", range.writes ? "writes" : "reads",
                            kjit_buffer_string(&run->text),
                            is_ordered ? "while this launch may be running; " READ_ONLY_ADVICE : advice))
            return;
    }
}

void kjit_emu_check_concurrent(struct warp *warp, const struct access *access, uint32_t lanes,
                               uint64_t address, uint32_t size, bool is_unchanged) {
    struct concurrent_work *concurrent = warp->run->machine->concurrent;
    struct touched range = {address, address + size, access->kind != ACCESS_READ, is_unchanged};
    bool strong = access->kind == ACCESS_ATOMIC || is_strong_in(warp->run, access->in);
    for (size_t i = concurrent->count; i--;) {
        const struct trace *trace = concurrent->all[i];
        const bool is_ordered =
            concurrent->is_flagged[i] || (trace == concurrent->predecessor && warp->block->has_waited);
        if (is_ordered && !access->in->is_read_only) continue;
        report(warp, access, lanes, range, trace, strong, is_ordered);
        // Kernels that run side by side may order themselves with a flag.
        if (strong && access->in->decides &&
            overlap(trace, MODE_WRITES | MODE_STRONG, range.start, range.end))
            concurrent->is_flagged[i] = true;
    }
}

kjit_status kjit_emu_check_transfer(const struct concurrent_work *concurrent, const char *what,
                                    struct touched range) {
    struct buffer text = {0};
    kjit_status status = KJIT_OK;
    for (size_t i = 0; i < concurrent->count && status == KJIT_OK; i++)
        if (explain_conflict(concurrent->all[i], range, false, &text))
            status = FAIL(KJIT_ERROR_CONTEXT_LOST, "missing wait: %s %s %s " BETWEEN_STREAMS, what,
                          range.writes ? "writes" : "reads", kjit_buffer_string(&text));
    kjit_buffer_free(&text);
    return status;
}
