// Nodes count their references. Raising a time copies the path to its leaf where that is shared, and a join
// skips any subtree that one side already covers.
#include "emulator/run/run.h"

struct clock {
    uint32_t users, floor, present, height;
    union {
        struct clock *children[LANES];
        uint32_t times[LANES];
    };
};

struct channel {
    struct phases phases;
    struct channel *next; // Among those in use.
    uint64_t address;
    bool is_used;
};

static uint32_t later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static uint32_t branch_of(const struct clock *clock, uint64_t key) {
    return key >> BRANCH_BITS * clock->height & (LANES - 1);
}

uint32_t kjit_clock_time(const struct clock *clock, uint64_t key, bool is_whole_warp) {
    uint32_t time = 0;
    for (; clock; clock = clock->children[branch_of(clock, key)]) {
        time = later(time, clock->floor);
        if (!(clock->present >> branch_of(clock, key) & 1)) break;
        if (!clock->height) return is_whole_warp ? time : later(time, clock->times[branch_of(clock, key)]);
    }
    return time;
}

void kjit_clock_drop(struct clocks *clocks, struct clock **clock) {
    struct clock *node = *clock;
    *clock = NULL;
    if (!node || --node->users) return;
    EACH_LANE(i, node->height ? node->present : 0) kjit_clock_drop(clocks, &node->children[i]);
    node->children[0] = clocks->spare;
    clocks->spare = node;
}

// Gives a node that nothing else uses.
static struct clock *own(struct clocks *clocks, struct clock **slot, uint32_t height) {
    struct clock *old = *slot, *node = clocks->spare;
    if (old && old->users == 1) return old;
    if (node)
        clocks->spare = node->children[0];
    else
        node = kjit_emu_take(clocks->run, 1, sizeof *node);
    node->floor = node->present = 0;
    node->height = height;
    if (old) *node = *old, old->users--;
    node->users = 1;
    EACH_LANE(i, height ? node->present : 0) node->children[i]->users++;
    return *slot = node;
}

static struct clock **child_of(struct clock *node, uint32_t branch) {
    if (!(node->present >> branch & 1)) node->children[branch] = NULL;
    node->present |= 1U << branch;
    return &node->children[branch];
}

static void raise_leaf(struct clock *leaf, uint32_t branch, uint32_t time) {
    leaf->times[branch] = leaf->present >> branch & 1 ? later(leaf->times[branch], time) : time;
    leaf->present |= 1U << branch;
}

void kjit_clock_raise(struct clocks *clocks, struct clock **clock, uint64_t key, enum reach reach,
                      uint32_t time) {
    if (!time) return;
    struct clock *node = own(clocks, clock, clocks->height);
    while (node->height > (reach == FOR_BLOCK))
        node = own(clocks, child_of(node, branch_of(node, key)), node->height - 1);
    if (reach == FOR_THREAD)
        raise_leaf(node, branch_of(node, key), time);
    else
        node->floor = later(node->floor, time);
}

// Whether `a`, under nodes whose greatest floor is `floor`, knows all that `b` does.
static bool covers(const struct clock *a, uint32_t floor, const struct clock *b) {
    if (a == b) return true;
    floor = later(floor, a ? a->floor : 0);
    if (b->floor > floor) return false;
    EACH_LANE(i, b->present) {
        bool has = a && a->present >> i & 1;
        if (b->height ? !covers(has ? a->children[i] : NULL, floor, b->children[i])
                      : b->times[i] > later(floor, has ? a->times[i] : 0))
            return false;
    }
    return true;
}

void kjit_clock_join(struct clocks *clocks, struct clock **to, struct clock *from) {
    if (!from || (*to && covers(*to, 0, from))) return;
    if (!*to || covers(from, 0, *to)) {
        from->users++;
        kjit_clock_drop(clocks, to);
        *to = from;
        return;
    }
    struct clock *node = own(clocks, to, from->height);
    node->floor = later(node->floor, from->floor);
    EACH_LANE(i, from->present) {
        if (from->height)
            kjit_clock_join(clocks, child_of(node, i), from->children[i]);
        else
            raise_leaf(node, i, from->times[i]);
    }
}

void kjit_clock_join_plane(struct clocks *clocks, struct clock **to, enum plane to_plane, struct clock *from,
                           enum plane from_plane) {
    if (!from) return;
    EACH_LANE(i, from->present >> from_plane * PLANE_BRANCHES & ((1U << PLANE_BRANCHES) - 1)) {
        struct clock *part = from->children[from_plane * PLANE_BRANCHES + i];
        const uint32_t branch = to_plane * PLANE_BRANCHES + i;
        if (*to && (*to)->present >> branch & 1 && covers((*to)->children[branch], 0, part)) continue;
        kjit_clock_join(clocks, child_of(own(clocks, to, clocks->height), branch), part);
    }
}

void kjit_emu_phases_turn(struct clocks *clocks, struct phases *phases) {
    kjit_clock_join(clocks, &phases->completed, phases->gathering);
    kjit_clock_drop(clocks, &phases->gathering);
    phases->is_begun = false;
}

void kjit_emu_phases_clear(struct clocks *clocks, struct phases *phases) {
    kjit_clock_drop(clocks, &phases->gathering);
    kjit_clock_drop(clocks, &phases->completed);
    phases->is_begun = false;
}

struct phases *kjit_emu_channel(struct clocks *clocks, struct channels *channels, uint64_t address,
                                bool makes) {
    if (!channels->used && !makes) return NULL;
    struct channel *channel = kjit_map_get(&channels->by_address, (const char *)&address, sizeof address);
    if (!channel && makes) {
        channel = kjit_emu_take(clocks->run, 1, sizeof *channel);
        channel->address = address;
        kjit_emu_need(clocks->run, kjit_map_put(&clocks->run->arena, &channels->by_address,
                                                (const char *)&channel->address, sizeof address, channel));
    }
    if (makes && !channel->is_used) {
        channel->is_used = true;
        channel->next = channels->used;
        channels->used = channel;
    }
    return channel ? &channel->phases : NULL;
}

void kjit_emu_channels_clear(struct clocks *clocks, struct channels *channels) {
    for (; channels->used; channels->used = channels->used->next) {
        kjit_emu_phases_clear(clocks, &channels->used->phases);
        channels->used->is_used = false;
    }
}
