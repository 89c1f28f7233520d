// A cluster's barrier, and the addresses of its blocks' shared memory.
#include "emulator/address.h"
#include "emulator/check/order.h"
#include "emulator/families/families.h"
#include "emulator/run/fault.h"

void kjit_emu_settle_cluster(struct cluster *cluster, struct run *run) {
    for (uint32_t i = 0; i < run->cluster_blocks * run->warps; i++) {
        const struct warp *warp = &cluster->blocks[i / run->warps]->warps[i % run->warps];
        if (warp->live & ~warp->cluster_arrived) return;
    }
    kjit_emu_phases_turn(&run->clocks, &cluster->barrier);
    for (uint32_t i = 0; i < run->cluster_blocks * run->warps; i++) {
        struct warp *warp = &cluster->blocks[i / run->warps]->warps[i % run->warps];
        kjit_emu_depart(warp, warp->cluster_waiting, &cluster->barrier);
        kjit_emu_resume(warp, warp->cluster_waiting);
        warp->yielded |= warp->cluster_waiting;
        warp->cluster_arrived = warp->cluster_waiting = 0;
    }
}

static void arrive(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct cluster *cluster = warp->block->cluster;
    if (lanes & warp->cluster_arrived)
        kjit_emu_fault(warp, first_lane(lanes & warp->cluster_arrived), in,
                       "a second arrival at the cluster's barrier, with no wait between");
    if (HAS(in, relaxed)) {
        kjit_emu_signal(warp, lanes, &cluster->barrier);
        kjit_emu_arrive_fenced(warp, lanes, SCOPE_CLUSTER, &cluster->barrier);
    } else {
        kjit_emu_drain(warp, lanes);
        kjit_emu_arrive(warp, lanes, &cluster->barrier);
    }
    cluster->barrier.is_begun = true;
    warp->cluster_arrived |= lanes;
    warp->cluster_may_wait |= lanes;
    kjit_emu_settle_cluster(cluster, warp->run);
}

static void wait_for_all(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    if (lanes & ~warp->cluster_may_wait)
        kjit_emu_fault(warp, first_lane(lanes & ~warp->cluster_may_wait), in,
                       "a wait at the cluster's barrier, with no arrival before it");
    warp->cluster_may_wait &= ~lanes;
    kjit_emu_depart(warp, lanes & ~warp->cluster_arrived, &warp->block->cluster->barrier);
    if (!(lanes &= warp->cluster_arrived)) return;
    warp->cluster_waiting |= lanes;
    kjit_emu_suspend(warp, lanes);
}

static void map_address(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    if (warp->run->program->shared.count > MAX_CLUSTER_SLOTS)
        kjit_emu_unsupported(warp, first_lane(lanes), in, "mapa with over 250 shared variables");
    EACH_LANE(i, lanes) {
        // A rank that is too large is a fault only where the address is used.
        uint32_t rank =
            (uint32_t)ROW(2)[i] < MAX_CLUSTER_BLOCKS ? (uint32_t)ROW(2)[i] : MAX_CLUSTER_BLOCKS - 1;
        ROW(0)[i] = with_rank(ROW(1)[i], rank) + (HAS(in, shared) ? 0 : SHARED_WINDOW);
    }
}

static void read_rank(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) ROW(0)[i] = has_rank(ROW(1)[i]) ? rank_in(ROW(1)[i]) : warp_of(rows)->block->rank;
}

static const struct form forms[] = {
    {"barrier cluster arrive release|relaxed? aligned?", "", arrive, kjit_emu_ends_run},
    {"barrier cluster wait acquire? aligned?", "", wait_for_all, kjit_emu_ends_run},
    {"mapa shared::cluster? u32|u64", "d0u", map_address, NULL},
    {"getctarank shared::cluster? u32|u64", "d0", read_rank, NULL},
};

FAMILY(clusters, "Clusters", forms);
