// Each access is stamped with the block's time, which moves on whenever threads synchronize. A thread knows,
// for each other thread, up to what time that one's accesses come before its own. Mostly one time for the
// block and one for the warp say it all, so a vector clock is kept only where threads meet in smaller groups.
#include "device/emulator/run/race.h"

#include "device/emulator/address.h"
#include "device/emulator/run/fault.h"

enum { CHANNELS = 61, WORD_SHIFT = 2, PLACE_BITS = 20 };

// A compare-and-swap loop starts from a plain read, which the swap then checks. So those two do not race.
enum strength { PLAIN, STRONG, SWAP };

struct record {
    uint32_t time;
    uint32_t thread : 10, strength : 2, place : PLACE_BITS;
};

// Many threads may read a byte, or update it atomically, with nothing to order them. Two such accesses are
// kept: of two threads', one at least is not by the thread that comes next.
struct pair {
    struct record first, last;
};

struct cell {
    struct pair writes, reads;
};

struct clock {
    uint32_t warps; // Those whose threads have entries. The rest count as 0.
    uint32_t (*times)[LANES];
};

struct races {
    struct run *run;
    uint32_t now, block_time, warp_times[MAX_WARPS];
    unsigned shift; // A cell stands for a word, until a smaller access needs more of them.
    struct cell *cells;
    bool clocks_used;
    struct clock channels[CHANNELS]; // What was released, by address. Two that share one only hide races.
    struct thread {
        struct clock knows;
        uint32_t fenced_at;
    } threads[];
};

static size_t cell_count(const struct races *races) {
    return (races->run->shared_size >> races->shift) + 1;
}

struct races *kjit_emu_races_create(struct run *run) {
    struct races *races = kjit_emu_take(run, 1, sizeof *races + run->threads * sizeof *races->threads);
    races->run = run;
    races->shift = WORD_SHIFT;
    races->cells = kjit_emu_take(run, cell_count(races), sizeof *races->cells);
    return races;
}

static void refine(struct races *races, unsigned shift) {
    const struct cell *coarse = races->cells;
    unsigned by = races->shift - shift;
    races->shift = shift;
    races->cells = kjit_emu_take(races->run, cell_count(races), sizeof *races->cells);
    for (size_t i = 0; i < cell_count(races); i++) races->cells[i] = coarse[i >> by];
}

static void forget_clocks(struct races *races) {
    for (int i = 0; i < CHANNELS; i++) races->channels[i].warps = 0;
    for (uint32_t i = 0; i < races->run->threads; i++)
        races->threads[i].knows.warps = races->threads[i].fenced_at = 0;
    races->clocks_used = false;
}

// Gives the time of all accesses so far, and moves on.
static uint32_t tick(struct races *races) {
    if (races->now == UINT32_MAX) {
        memset(races->cells, 0, cell_count(races) * sizeof *races->cells);
        memset(races->warp_times, 0, sizeof races->warp_times);
        forget_clocks(races);
        races->now = races->block_time = 0;
    }
    return races->now++;
}

static uint32_t *times_of(struct races *races, struct clock *clock, uint32_t warp) {
    if (!clock->times) clock->times = kjit_emu_take(races->run, races->run->warps, sizeof *clock->times);
    if (!(clock->warps >> warp & 1)) memset(clock->times[warp], 0, sizeof *clock->times);
    clock->warps |= 1U << warp;
    races->clocks_used = true;
    return clock->times[warp];
}

static void keep_later(uint32_t *restrict to, const uint32_t *restrict from) {
    for (int i = 0; i < LANES; i++) to[i] = to[i] > from[i] ? to[i] : from[i];
}

static void join(struct races *races, struct clock *to, const struct clock *from) {
    EACH_LANE(warp, from->warps) keep_later(times_of(races, to, warp), from->times[warp]);
}

void kjit_emu_order_block(struct block *block) {
    struct races *races = block->races;
    if (!races) return;
    races->block_time = tick(races);
    if (races->clocks_used) forget_clocks(races);
}

void kjit_emu_order_lanes(struct warp *warp, uint32_t lanes) {
    struct races *races = warp->block->races;
    if (!races) return;
    uint32_t time = tick(races);
    struct thread *threads = &races->threads[(size_t)warp->index * LANES];
    struct clock *all = &threads[first_lane(lanes)].knows;
    if (lanes == warp->live) {
        races->warp_times[warp->index] = time;
    } else {
        uint32_t *times = times_of(races, all, warp->index);
        EACH_LANE(i, lanes) times[i] = time;
    }
    if (!races->clocks_used) return;
    EACH_LANE(i, lanes & (lanes - 1)) join(races, all, &threads[i].knows);
    EACH_LANE(i, lanes & (lanes - 1)) join(races, &threads[i].knows, all);
}

void kjit_emu_fence(struct warp *warp, uint32_t lanes) {
    struct races *races = warp->block->races;
    if (!races) return;
    uint32_t time = tick(races);
    races->clocks_used = true;
    EACH_LANE(i, lanes) races->threads[warp->index * LANES + i].fenced_at = time;
}

void kjit_emu_release(struct warp *warp, uint32_t lane, uint64_t key) {
    struct races *races = warp->block->races;
    const struct thread *thread = races ? &races->threads[warp->index * LANES + lane] : NULL;
    if (!thread || !thread->fenced_at) return;
    struct clock *channel = &races->channels[key % CHANNELS];
    uint32_t own[LANES];
    for (uint32_t i = 0; i < LANES; i++) own[i] = races->warp_times[warp->index];
    if (thread->fenced_at > own[lane]) own[lane] = thread->fenced_at;
    keep_later(times_of(races, channel, warp->index), own);
    join(races, channel, &thread->knows);
}

void kjit_emu_acquire(struct warp *warp, uint32_t lane, uint64_t key) {
    struct races *races = warp->block->races;
    if (races && races->clocks_used)
        join(races, &races->threads[warp->index * LANES + lane].knows, &races->channels[key % CHANNELS]);
}

static bool may_race(const struct races *races, struct record earlier, struct record later, bool both_write) {
    uint32_t warp = earlier.thread / LANES;
    if (earlier.thread == later.thread || (earlier.strength != PLAIN && later.strength != PLAIN))
        return false;
    if (!both_write && (earlier.strength == SWAP || later.strength == SWAP)) return false;
    if (warp == later.thread / LANES && earlier.time <= races->warp_times[warp]) return false;
    const struct clock *knows = &races->threads[later.thread].knows;
    return !(knows->warps >> warp & 1) || earlier.time > knows->times[warp][earlier.thread % LANES];
}

static void check(struct warp *warp, const struct access *access, struct record earlier, bool wrote,
                  struct record later) {
    bool writes = access->kind != ACCESS_READ;
    if (!may_race(warp->block->races, earlier, later, wrote && writes)) return;
    struct run *run = warp->run;
    uint32_t lane = later.thread % LANES, address = (uint32_t)access->addresses[lane],
             slot = address >> SLOT_SHIFT;
    struct buffer *text = kjit_emu_text(run);
    kjit_buffer_format(text, "byte %u of ", address - shared_address(slot));
    kjit_emu_describe_shared(text, run, slot);
    kjit_buffer_text(text, ", which ");
    kjit_emu_describe_thread(text, run, earlier.thread);
    kjit_buffer_text(text, wrote ? " wrote at " : " read at ");
    kjit_emu_describe_place(text, run->program, earlier.place);
    kjit_emu_fault(warp, lane, access->in, "shared-memory race: it %s %s with no barrier in between",
                   writes ? "writes" : "reads", kjit_buffer_string(text));
}

static inline void check_pair(struct warp *warp, const struct access *access, const struct pair *earlier,
                              bool wrote, struct record later, uint32_t since) {
    if (earlier->first.time <= since) return;
    check(warp, access, earlier->first, wrote, later);
    if (earlier->last.time > since) check(warp, access, earlier->last, wrote, later);
}

// An access can stand for an earlier one of its thread only if it races with all that the earlier one does.
static inline void keep(struct pair *pair, struct record record, uint32_t since) {
    bool stands_for_first = pair->first.thread == record.thread &&
                            (record.strength == PLAIN || record.strength == pair->first.strength);
    *(pair->first.time <= since || stands_for_first ? &pair->first : &pair->last) = record;
}

void kjit_emu_watch(struct warp *warp, const struct access *access, uint32_t unchanged) {
    if (!access->shared_lanes) return;
    struct races *races = warp->block->races;
    if (access->size >> races->shift == 0) refine(races, access->size / 2);
    const struct instruction *in = access->in;
    uint32_t place = kjit_emu_place(warp->run->program, warp->frame, in);
    struct record record = {races->now, 0,
                            HAS(in, cas)                                     ? SWAP
                            : access->kind == ACCESS_ATOMIC || is_strong(in) ? STRONG
                                                                             : PLAIN,
                            (place >> PLACE_BITS ? 0 : place) & ((1U << PLACE_BITS) - 1)};
    const uint32_t since = races->block_time, shift = races->shift, count = access->size >> shift;
    const unsigned char *shared = warp->block->shared;
    const bool reads = access->kind == ACCESS_READ;
    EACH_LANE(lane, access->shared_lanes) {
        record.thread = (warp->index * LANES + lane) & (MAX_THREADS - 1);
        struct cell *cell = &races->cells[(size_t)(access->bytes[lane] - shared) >> shift];
        for (const struct cell *end = cell + count; cell < end; cell++) {
            // Threads that all store one value, such as a flag, get the same result in any order.
            if (!(unchanged >> lane & 1)) check_pair(warp, access, &cell->writes, true, record, since);
            if (reads) {
                keep(&cell->reads, record, since);
                continue;
            }
            check_pair(warp, access, &cell->reads, false, record, since);
            if (record.strength == PLAIN)
                cell->writes = (struct pair){.first = record};
            else
                keep(&cell->writes, record, since);
        }
    }
}
