// Vector clocks: for each thread of a launch, the time up to which its accesses are known to have been made.
//
// A clock is a tree of 32 branches a node: a warp's threads are a leaf, and a block's warps the node above. A
// node's floor holds for all under it. Clocks share nodes, and copy one only to change it, so a lock that
// passes through a million threads costs each of them one path. NULL is the clock that knows nothing.
#ifndef KJIT_EMULATOR_CLOCK_H
#define KJIT_EMULATOR_CLOCK_H

#include "base/map.h"

#include <stdint.h>

struct run;
struct clock;

// Where a launch's nodes come from.
struct clocks {
    struct run *run;
    struct clock *spare;
    unsigned height; // Of a root. A leaf's is 0.
};

// A clock knows each access in several ways, and the root has a quarter of its branches for each.
enum plane {
    PLANE_ORDERED, // It is ordered before what the clock's thread does next.
    PLANE_HEARD,   // It has been made, as a relaxed barrier shows, which orders nothing.
    // It is ordered for the async proxy too, in that state space.
    PLANE_ASYNC_SHARED,
    PLANE_ASYNC_GLOBAL,
    PLANES
};

enum { BRANCH_BITS = 5, PLANE_BRANCHES = (1 << BRANCH_BITS) / PLANES };

static inline uint64_t in_plane(const struct clocks *clocks, uint64_t key, enum plane plane) {
    return key | (uint64_t)plane * PLANE_BRANCHES << BRANCH_BITS * clocks->height;
}

// How much of a key a time is for.
enum reach { FOR_THREAD, FOR_WARP, FOR_BLOCK };

// With `is_whole_warp`, a time that holds for all the key's warp, though each thread may have a later one.
uint32_t kjit_clock_time(const struct clock *clock, uint64_t key, bool is_whole_warp);
void kjit_clock_raise(struct clocks *clocks, struct clock **clock, uint64_t key, enum reach reach,
                      uint32_t time);
void kjit_clock_join(struct clocks *clocks, struct clock **to, struct clock *from);
void kjit_clock_join_plane(struct clocks *clocks, struct clock **to, enum plane to_plane, struct clock *from,
                           enum plane from_plane);
void kjit_clock_drop(struct clocks *clocks, struct clock **clock);

// What has been released at a barrier: in the phase that is under way, and in those that have ended.
struct phases {
    struct clock *gathering, *completed;
    bool is_begun;
    struct {
        uint32_t thread, time, place;
    } initialized; // For an mbarrier.
};

void kjit_emu_phases_turn(struct clocks *clocks, struct phases *phases);
void kjit_emu_phases_clear(struct clocks *clocks, struct phases *phases);

// The same for each address. A flag or a lock uses only `completed`.
struct channels {
    struct map by_address;
    struct channel *used;
};

// NULL where it has none, unless it is to be made.
struct phases *kjit_emu_channel(struct clocks *clocks, struct channels *channels, uint64_t address,
                                bool makes);
void kjit_emu_channels_clear(struct clocks *clocks, struct channels *channels);

#endif
