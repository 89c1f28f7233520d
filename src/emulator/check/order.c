// Each kind of synchronization has a function here that updates the times and clocks: barriers, fences,
// acquire and release, mbarriers, and the groups of asynchronous copies. kjit_emu_knows reads them.
#include "emulator/check/order.h"

#include "emulator/check/race.h"

enum { THREAD_BITS = 10 };

// When a thread committed each group that it has not waited for.
struct groups {
    VECTOR(uint32_t) times[UNITS];
};

static uint64_t key_of(uint32_t block, enum unit unit, uint32_t agent) {
    return ((uint64_t)block * UNITS + unit) << THREAD_BITS | agent;
}

static uint64_t own_key(const struct warp *warp, uint32_t lane) {
    return key_of(warp->block->number, UNIT_THREAD, thread_of(warp, lane));
}

static struct thread_order *threads_of(struct warp *warp) {
    warp->block->order->used_warps |= 1U << warp->index;
    return &warp->block->order->threads[thread_of(warp, 0)];
}

void kjit_emu_order_begin(struct run *run) {
    uint64_t blocks = (uint64_t)run->launch.grid[0] * run->launch.grid[1] * run->launch.grid[2];
    run->now = 1;
    run->clocks = (struct clocks){run, .height = 2};
    for (uint64_t reached = PLANE_BRANCHES / UNITS; reached < blocks && reached <= UINT32_MAX;
         reached *= LANES)
        run->clocks.height++;
}

struct order *kjit_emu_order_create(struct run *run) {
    return kjit_emu_take(run, 1,
                         sizeof(struct order) + (size_t)run->warps * LANES * sizeof(struct thread_order));
}

static void forget(struct clocks *clocks, struct thread_order *thread) {
    kjit_clock_drop(clocks, &thread->knows);
    for (int scope = 0; scope < SCOPES; scope++) {
        kjit_clock_drop(clocks, &thread->pending[scope]);
        kjit_clock_drop(clocks, &thread->fenced[scope].known);
    }
    for (int unit = 0; thread->groups && unit < UNITS; unit++) thread->groups->times[unit].count = 0;
    *thread = (struct thread_order){.groups = thread->groups};
}

void kjit_emu_order_start(struct run *run, struct block *block) {
    struct order *order = block->order;
    if (!order) return;
    EACH_LANE(warp, order->used_warps)
    for (uint32_t i = 0; i < LANES; i++) forget(&run->clocks, &order->threads[warp * LANES + i]);
    order->used_warps = 0;
    kjit_clock_drop(&run->clocks, &order->knows);
    for (int scope = 0; scope < SCOPES; scope++) kjit_clock_drop(&run->clocks, &order->fenced[scope]);
    kjit_emu_channels_clear(&run->clocks, &order->flags);
    kjit_emu_channels_clear(&run->clocks, &order->barriers);
    order->started_at = order->synced_at = tick(run);
    if (block->shadow) kjit_emu_shared_shadow_sync(block->shadow, true);
}

bool kjit_emu_is_in_clock(const struct run *run, const struct clock *clock, enum plane plane,
                          struct deed deed) {
    return deed.time <=
           kjit_clock_time(clock, in_plane(&run->clocks, key_of(deed.block, deed.unit, deed.agent), plane),
                           deed.is_whole_warp);
}

bool kjit_emu_knows_in(const struct warp *warp, uint32_t lane, enum plane plane, struct deed deed) {
    const struct order *order = warp->block->order;
    return kjit_emu_is_in_clock(warp->run, order->threads[thread_of(warp, lane)].knows, plane, deed) ||
           kjit_emu_is_in_clock(warp->run, order->knows, plane, deed);
}

bool kjit_emu_knows(const struct warp *warp, uint32_t lane, struct deed deed) {
    if (deed.unit == UNIT_THREAD && deed.block == warp->block->number &&
        ((deed.agent == thread_of(warp, lane) && !deed.is_whole_warp) ||
         deed.time <= warp->block->order->synced_at ||
         (deed.agent / LANES == warp->index && deed.time <= warp->synced_at)))
        return true;
    return kjit_emu_knows_in(warp, lane, PLANE_ORDERED, deed);
}

bool kjit_emu_has_heard(const struct warp *warp, uint32_t lane, struct deed deed) {
    return kjit_emu_knows(warp, lane, deed) || kjit_emu_knows_in(warp, lane, PLANE_HEARD, deed);
}

// What `from` has in order, `to` only hears of.
static void hear(struct clocks *clocks, struct clock **to, struct clock *from) {
    for (enum plane plane = 0; plane < PLANES; plane++)
        kjit_clock_join_plane(clocks, to, plane == PLANE_ORDERED ? PLANE_HEARD : plane, from, plane);
}

struct clock *kjit_emu_all_heard(struct run *run, const struct block *block) {
    const struct order *order = block->order;
    struct clock *all = NULL, *last = order->knows;
    hear(&run->clocks, &all, last);
    EACH_LANE(warp, order->used_warps)
    for (uint32_t lane = 0; lane < LANES; lane++) {
        struct clock *knows = order->threads[warp * LANES + lane].knows;
        if (knows != last) hear(&run->clocks, &all, knows);
        last = knows;
    }
    return all;
}

static void publish(struct clocks *clocks, struct clock **to, const struct snapshot *snapshot, uint64_t key) {
    if (!snapshot->thread_time) return;
    kjit_clock_join(clocks, to, snapshot->known);
    if (snapshot->warp_time > snapshot->block_time)
        kjit_clock_raise(clocks, to, key, FOR_WARP, snapshot->warp_time);
    kjit_clock_raise(clocks, to, key, FOR_BLOCK, snapshot->block_time);
    kjit_clock_raise(clocks, to, key, FOR_THREAD, snapshot->thread_time);
}

static void publish_all(struct warp *warp, uint32_t lane, struct clock **to, uint32_t time) {
    struct order *order = warp->block->order;
    kjit_clock_join(&warp->run->clocks, to, order->knows);
    publish(&warp->run->clocks, to,
            &(struct snapshot){order->threads[thread_of(warp, lane)].knows, time, warp->synced_at,
                               order->synced_at},
            own_key(warp, lane));
}

// The same for several lanes, of which the first knows all that the others do.
static void publish_alike(struct warp *warp, uint32_t lanes, struct clock **to, uint32_t time) {
    publish_all(warp, first_lane(lanes), to, time);
    if (lanes == warp->live)
        kjit_clock_raise(&warp->run->clocks, to, own_key(warp, 0), FOR_WARP, time);
    else
        EACH_LANE(i, lanes & (lanes - 1))
    kjit_clock_raise(&warp->run->clocks, to, own_key(warp, i), FOR_THREAD, time);
}

// The first of `lanes`, and those that share its clock.
static uint32_t knowing_alike(const struct warp *warp, uint32_t lanes) {
    const struct thread_order *threads = &warp->block->order->threads[thread_of(warp, 0)];
    uint32_t alike = 0;
    EACH_LANE(i, lanes) alike |= (uint32_t)(threads[i].knows == threads[first_lane(lanes)].knows) << i;
    return alike;
}

// The others of `lanes` take the first one's clock.
static void share_clock(struct warp *warp, uint32_t lanes) {
    struct thread_order *threads = threads_of(warp);
    struct clock *first = threads[first_lane(lanes)].knows;
    EACH_LANE(i, lanes & (lanes - 1)) {
        if (threads[i].knows == first) continue;
        kjit_clock_drop(&warp->run->clocks, &threads[i].knows);
        kjit_clock_join(&warp->run->clocks, &threads[i].knows, first);
    }
}

// Without clusters, that scope is the block's.
static bool is_in_use(const struct run *run, int scope) {
    return scope != SCOPE_CLUSTER || run->cluster_blocks > 1;
}

// Gives the block what a thread has fenced.
static void share_fences(struct warp *warp, uint32_t lane) {
    struct order *order = warp->block->order;
    struct snapshot *fenced = order->threads[thread_of(warp, lane)].fenced;
    for (int scope = SCOPE_CLUSTER; scope < SCOPES; scope++) {
        if (!fenced[scope].thread_time || warp->run->is_strict) continue;
        publish(&warp->run->clocks, &order->fenced[scope], &fenced[scope], own_key(warp, lane));
        kjit_clock_drop(&warp->run->clocks, &fenced[scope].known);
        fenced[scope].thread_time = 0;
    }
}

static bool follows_drains(const struct run *run) {
    return run->watches && run->program->has_async_proxy && !run->is_strict;
}

void kjit_emu_drain(struct warp *warp, uint32_t lanes) {
    if (!follows_drains(warp->run)) return;
    const uint32_t time = tick(warp->run);
    const uint64_t first = key_of(warp->block->number, UNIT_DRAIN, thread_of(warp, 0));
    for (uint32_t alike; lanes; lanes &= ~alike) {
        alike = knowing_alike(warp, lanes);
        struct clock **knows = &threads_of(warp)[first_lane(alike)].knows;
        if (alike == warp->live)
            kjit_clock_raise(&warp->run->clocks, knows, first, FOR_WARP, time);
        else
            EACH_LANE(i, alike) kjit_clock_raise(&warp->run->clocks, knows, first + i, FOR_THREAD, time);
        share_clock(warp, alike);
    }
}

void kjit_emu_order_block(struct run *run, struct block *block) {
    struct order *order = block->order;
    if (!order) return;
    order->synced_at = tick(run);
    if (follows_drains(run))
        kjit_clock_raise(&run->clocks, &order->knows, key_of(block->number, UNIT_DRAIN, 0), FOR_BLOCK,
                         order->synced_at);
    EACH_LANE(warp, order->used_warps)
    for (uint32_t lane = 0; lane < LANES; lane++) {
        struct thread_order *thread = &order->threads[warp * LANES + lane];
        // Of neighbours that share a clock, the last brings it.
        if (lane == LANES - 1 || thread->knows != thread[1].knows)
            kjit_clock_join(&run->clocks, &order->knows, thread->knows);
        kjit_clock_drop(&run->clocks, &thread->knows);
        share_fences(&block->warps[warp], lane);
    }
    if (block->shadow) kjit_emu_shared_shadow_sync(block->shadow, false);
}

// The same for a part of the block: each of `lanes` gets what any has fenced.
static void pass_fences(struct warp *warp, uint32_t lanes, int scope) {
    struct clocks *clocks = &warp->run->clocks;
    struct thread_order *threads = threads_of(warp);
    struct clock *all = NULL;
    EACH_LANE(i, lanes) publish(clocks, &all, &threads[i].fenced[scope], own_key(warp, i));
    EACH_LANE(i, all ? lanes : 0) {
        kjit_clock_join(clocks, &threads[i].fenced[scope].known, all);
        threads[i].fenced[scope] = (struct snapshot){threads[i].fenced[scope].known, .thread_time = 1};
    }
    kjit_clock_drop(clocks, &all);
}

void kjit_emu_order_lanes(struct warp *warp, uint32_t lanes) {
    struct order *order = warp->block->order;
    struct clocks *clocks = &warp->run->clocks;
    if (!order) return;
    uint32_t time = tick(warp->run);
    if (lanes == warp->live) warp->synced_at = time;
    if (lanes == warp->live && !(order->used_warps >> warp->index & 1)) return;
    struct thread_order *threads = threads_of(warp);
    struct clock **all = &threads[first_lane(lanes)].knows, *last = *all;
    EACH_LANE(i, lanes) {
        if (lanes != warp->live) kjit_clock_raise(clocks, all, own_key(warp, i), FOR_THREAD, time);
        if (threads[i].knows != last) kjit_clock_join(clocks, all, last = threads[i].knows);
    }
    share_clock(warp, lanes);
    for (int scope = 0; warp->fenced & lanes && scope < SCOPES; scope++) pass_fences(warp, lanes, scope);
    if (lanes == warp->live) warp->fenced = 0;
}

void kjit_emu_fence(struct warp *warp, uint32_t lanes, const struct instruction *in) {
    const enum scope widest = scope_of(in);
    const bool acquires = !HAS(in, release), releases = !HAS(in, acquire);
    struct order *order = warp->block->order;
    struct clocks *clocks = &warp->run->clocks;
    if (!order) return;
    if (releases) kjit_emu_drain(warp, lanes);
    uint32_t time = tick(warp->run);
    if (releases && !warp->run->is_strict) warp->fenced |= lanes;
    EACH_LANE(i, lanes) {
        struct thread_order *thread = &threads_of(warp)[i];
        for (int scope = 0; acquires && scope <= (int)widest; scope++) {
            kjit_clock_join(clocks, &thread->knows, thread->pending[scope]);
            kjit_clock_drop(clocks, &thread->pending[scope]);
        }
        kjit_clock_join(clocks, &thread->knows, order->knows);
        for (int scope = 0; releases && scope <= (int)widest; scope++) {
            struct snapshot *fenced = &thread->fenced[scope];
            if (!is_in_use(warp->run, scope)) continue;
            kjit_clock_drop(clocks, &fenced->known);
            *fenced = (struct snapshot){NULL, time, warp->synced_at, order->synced_at};
            kjit_clock_join(clocks, &fenced->known, thread->knows);
        }
        if (acquires && warp->open_locks >> i & 1 && thread->lock_scopes <= widest)
            thread->lock_scopes = widest + 1;
    }
}

void kjit_emu_fence_proxy(struct warp *warp, uint32_t lanes, enum plane plane) {
    struct clocks *clocks = &warp->run->clocks;
    if (!warp->block->order || !warp->run->program->has_async_proxy) return;
    const uint32_t time = tick(warp->run);
    for (uint32_t alike; lanes; lanes &= ~alike) {
        struct clock *all = NULL;
        alike = knowing_alike(warp, lanes);
        publish_alike(warp, alike, &all, time);
        kjit_clock_join_plane(clocks, &threads_of(warp)[first_lane(alike)].knows, plane, all, PLANE_ORDERED);
        kjit_clock_drop(clocks, &all);
        share_clock(warp, alike);
    }
}

static uint64_t flag_at(const struct access *access, uint32_t lane) {
    return access->offsets[lane] +
           (access->found == SPACE_SHARED ? (uint64_t)(access->owner->rank + 1) << 20 : access->start);
}

// NULL where the access does not reach so far.
static struct channels *channels_for(struct warp *warp, const struct access *access, int scope) {
    if (scope > (int)scope_of(access->in) || !is_in_use(warp->run, scope)) return NULL;
    if (scope == SCOPE_GRID) return access->found == SPACE_GLOBAL ? &warp->run->channels : NULL;
    return scope == SCOPE_BLOCK ? &warp->block->order->flags : &warp->block->cluster->channels;
}

void kjit_emu_acquire(struct warp *warp, const struct access *access, uint32_t lane) {
    const struct instruction *in = access->in;
    if (!warp->block->order || !in->written || access->found == SPACE_LOCAL) return;
    const bool says_so = HAS(in, acquire) || HAS(in, acq_rel);
    // An update whose result goes nowhere is a reduction. It comes after other threads' only by chance.
    if (access->kind == ACCESS_ATOMIC && in->is_ignored && !says_so) return;
    const bool is_unordered = HAS(in, relaxed) || HAS(in, release) || HAS(in, cas) || warp->run->is_strict;
    const bool at_once = says_so || !is_unordered;
    for (int scope = 0; scope < SCOPES; scope++) {
        struct channels *channels = channels_for(warp, access, scope);
        const struct phases *channel =
            channels ? kjit_emu_channel(&warp->run->clocks, channels, flag_at(access, lane), false) : NULL;
        if (!channel || !channel->completed) continue;
        struct thread_order *thread = &threads_of(warp)[lane];
        kjit_clock_join(&warp->run->clocks, at_once ? &thread->knows : &thread->pending[scope],
                        channel->completed);
        if (!at_once && scope == SCOPE_CLUSTER && access->found == SPACE_SHARED)
            hear(&warp->run->clocks, &thread->knows, channel->completed);
    }
}

void kjit_emu_note_swap(struct warp *warp, const struct access *access, uint32_t lane, uint64_t old) {
    if (!warp->block->order || !access->in->decides || HAS(access->in, acquire) || HAS(access->in, acq_rel))
        return;
    struct thread_order *thread = &threads_of(warp)[lane];
    thread->lock = flag_at(access, lane);
    thread->unlocked = old;
    thread->lock_scopes = 0;
    warp->open_locks |= 1U << lane;
}

static void signal_to(struct warp *warp, uint32_t lanes, struct clock **to) {
    const uint32_t time = tick(warp->run);
    struct clock *all = NULL;
    for (uint32_t alike; lanes; lanes &= ~alike) {
        alike = knowing_alike(warp, lanes);
        publish_alike(warp, alike, &all, time);
    }
    hear(&warp->run->clocks, to, all);
    kjit_clock_drop(&warp->run->clocks, &all);
}

void kjit_emu_release(struct warp *warp, const struct access *access, uint32_t lane, uint64_t value) {
    struct order *order = warp->block->order;
    struct clocks *clocks = &warp->run->clocks;
    if (!order || access->found == SPACE_LOCAL) return;
    struct thread_order *thread = &order->threads[thread_of(warp, lane)];
    uint64_t address = flag_at(access, lane);
    bool releases = HAS(access->in, release) || HAS(access->in, acq_rel),
         unlocks = thread->lock == address && thread->unlocked == value;
    // Had another thread held the lock first, the writes that came before this one's fence would race with
    // it.
    int scopes = unlocks && !(warp->open_locks >> lane & 1) ? (int)thread->lock_scopes : SCOPES;
    if (unlocks) thread->lock = 0;
    uint32_t time = releases ? tick(warp->run) : 0;
    for (int scope = 0; scope < SCOPES; scope++) {
        struct channels *channels = channels_for(warp, access, scope);
        bool has_any =
            scope < scopes && (releases || thread->fenced[scope].thread_time || order->fenced[scope]);
        struct phases *channel = channels ? kjit_emu_channel(clocks, channels, address, has_any) : NULL;
        if (channel && access->kind == ACCESS_WRITE) kjit_clock_drop(clocks, &channel->completed);
        if (!channel || !has_any) continue;
        if (releases) publish_all(warp, lane, &channel->completed, time);
        kjit_clock_join(clocks, &channel->completed, order->fenced[scope]);
        publish(clocks, &channel->completed, &thread->fenced[scope], own_key(warp, lane));
    }
    // A block that reads this from its own shared memory has heard of it, and so may end.
    if (access->found == SPACE_SHARED && access->owner != warp->block)
        signal_to(warp, 1U << lane,
                  &kjit_emu_channel(clocks, &warp->block->cluster->channels, address, true)->completed);
}

struct phases *kjit_emu_barrier_phases(struct run *run, struct block *owner, uint32_t key) {
    return owner->order ? kjit_emu_channel(&run->clocks, &owner->order->barriers, key, true) : NULL;
}

void kjit_emu_arrive(struct warp *warp, uint32_t lanes, struct phases *phases) {
    if (!warp->block->order) return;
    if (lanes == warp->live) kjit_emu_order_lanes(warp, lanes);
    uint32_t time = tick(warp->run);
    EACH_LANE(i, lanes == warp->live ? lanes & -lanes : lanes) publish_all(warp, i, &phases->gathering, time);
    EACH_LANE(i, warp->block->order->used_warps >> warp->index & 1 ? lanes : 0) share_fences(warp, i);
}

void kjit_emu_depart(struct warp *warp, uint32_t lanes, const struct phases *phases) {
    for (uint32_t alike; warp->block->order && lanes; lanes &= ~alike) {
        alike = knowing_alike(warp, lanes);
        kjit_clock_join(&warp->run->clocks, &threads_of(warp)[first_lane(alike)].knows, phases->completed);
        share_clock(warp, alike);
    }
}

void kjit_emu_signal(struct warp *warp, uint32_t lanes, struct phases *phases) {
    if (warp->block->order) signal_to(warp, lanes, &phases->gathering);
}

void kjit_emu_arrive_fenced(struct warp *warp, uint32_t lanes, enum scope scope, struct phases *phases) {
    const struct order *order = warp->block->order;
    if (!order) return;
    if (!is_in_use(warp->run, (int)scope)) scope = SCOPE_BLOCK;
    kjit_clock_join(&warp->run->clocks, &phases->gathering, order->fenced[scope]);
    EACH_LANE(i, lanes)
    publish(&warp->run->clocks, &phases->gathering, &order->threads[thread_of(warp, i)].fenced[scope],
            own_key(warp, i));
}

void kjit_emu_depart_relaxed(struct warp *warp, uint32_t lanes, enum scope scope,
                             const struct phases *phases) {
    EACH_LANE(i, warp->block->order ? lanes : 0) {
        struct thread_order *thread = &threads_of(warp)[i];
        hear(&warp->run->clocks, &thread->knows, phases->completed);
        kjit_clock_join(&warp->run->clocks, &thread->pending[scope], phases->completed);
    }
}

void kjit_emu_arrive_for(struct warp *warp, enum unit unit, uint32_t agent, struct phases *phases) {
    if (warp->block->order)
        kjit_clock_raise(&warp->run->clocks, &phases->gathering, key_of(warp->block->number, unit, agent),
                         FOR_THREAD, tick(warp->run));
}

void kjit_emu_commit(struct warp *warp, uint32_t lanes, enum unit unit) {
    if (!warp->block->order) return;
    uint32_t time = tick(warp->run);
    EACH_LANE(i, lanes) {
        struct groups **groups = &threads_of(warp)[i].groups;
        if (!*groups) *groups = kjit_emu_take(warp->run, 1, sizeof **groups);
        kjit_emu_need(warp->run, PUSH(&warp->run->arena, &(*groups)->times[unit], time));
    }
}

// CUTLASS has one thread free a buffer for its whole warpgroup, once the product that used it is done.
static void drain_warpgroup(struct warp *warp, struct clock **knows, uint32_t committed_at) {
    const uint32_t first = warp->index / GROUP_WARPS * GROUP_WARPS;
    for (uint32_t i = first; i < first + GROUP_WARPS && follows_drains(warp->run); i++)
        kjit_clock_raise(&warp->run->clocks, knows, key_of(warp->block->number, UNIT_DRAIN, i * LANES),
                         FOR_WARP, committed_at);
}

// Forgets all but the last `left` groups. Gives the time of the latest of those, or 0 if there is none.
static uint32_t retire_groups(struct groups *groups, enum unit unit, uint32_t left) {
    if (!groups || groups->times[unit].count <= left) return 0;
    uint32_t *times = groups->times[unit].items;
    const size_t retired = groups->times[unit].count - left;
    const uint32_t time = times[retired - 1];
    memmove(times, times + retired, left * sizeof *times);
    groups->times[unit].count = left;
    return time;
}

void kjit_emu_await(struct warp *warp, uint32_t lanes, enum unit unit, uint32_t left) {
    if (!warp->block->order) return;
    // A warp's lanes commit their products together, and so can go on sharing a clock.
    for (uint32_t alike; lanes; lanes &= ~alike) {
        const uint32_t lane = first_lane(lanes);
        alike = unit == UNIT_WGMMA ? knowing_alike(warp, lanes) : 1U << lane;
        struct thread_order *thread = &threads_of(warp)[lane];
        const uint32_t time = retire_groups(thread->groups, unit, left);
        if (!time) continue;
        EACH_LANE(i, alike & (alike - 1)) retire_groups(threads_of(warp)[i].groups, unit, left);
        const uint32_t agent = unit == UNIT_WGMMA ? warp->index / GROUP_WARPS : thread_of(warp, lane);
        kjit_clock_raise(&warp->run->clocks, &thread->knows, key_of(warp->block->number, unit, agent),
                         FOR_THREAD, time);
        if (unit == UNIT_WGMMA) drain_warpgroup(warp, &thread->knows, time);
        share_clock(warp, alike);
    }
}
