// Each block keeps the latest visit of each thread and mbarrier. When it ends, one of its threads must have
// heard of each, whichever order the emulator ran them in.
#include "emulator/check/visits.h"

#include "emulator/check/findings.h"
#include "emulator/check/order.h"
#include "emulator/run/fault.h"

// Those of 32 neighbouring agents.
struct visit {
    struct visitor {
        uint32_t rank, unit, first_agent;
    } by;
    struct visit *next; // Among those that have any `agents`.
    uint32_t agents;
    struct {
        uint32_t time, place, thread;
    } latest[LANES];
};

struct visits {
    struct map by_visitor;
    struct visit *used;
};

static struct visit *visit_by(struct run *run, struct block *owner, struct visitor by) {
    if (!owner->visits) owner->visits = kjit_emu_take(run, 1, sizeof *owner->visits);
    struct visits *all = owner->visits;
    struct visit *visit = kjit_map_get(&all->by_visitor, (const char *)&by, sizeof by);
    if (!visit) {
        visit = kjit_emu_take(run, 1, sizeof *visit);
        visit->by = by;
        kjit_emu_need(
            run, kjit_map_put(&run->arena, &all->by_visitor, (const char *)&visit->by, sizeof by, visit));
    }
    if (!visit->agents) {
        visit->next = all->used;
        all->used = visit;
    }
    return visit;
}

static void check_started(struct warp *warp, const struct access *access) {
    const struct block *owner = access->owner;
    const struct deed start = {owner->number, UNIT_THREAD, 0, owner->order->started_at, false};
    EACH_LANE(i, access->lanes) {
        if (kjit_emu_has_heard(warp, i, start)) continue;
        kjit_emu_report(
            warp, i, access->in, (struct finding){.rule = RULE_BLOCK_NOT_STARTED},
            "cluster race: it uses the shared memory of block %u of the cluster, which may not have "
            "started; put a cluster barrier before the first such access",
            owner->rank);
        return;
    }
}

void kjit_emu_visit(struct warp *warp, const struct access *access) {
    struct run *run = warp->run;
    if (!run->watches) return;
    if (access->owner != warp->block) check_started(warp, access);
    const bool is_for_mbarrier = access->unit == UNIT_MBARRIER;
    const uint32_t first = (is_for_mbarrier ? access->agent / LANES : warp->index) * LANES;
    const uint32_t place = kjit_emu_place(run->program, warp->frame, access->in);
    struct visit *visit =
        visit_by(run, access->owner, (struct visitor){warp->block->rank, access->unit, first});
    EACH_LANE(i, access->lanes) {
        const uint32_t at = is_for_mbarrier ? access->agent % LANES : i;
        visit->agents |= 1U << at;
        visit->latest[at].time = run->now;
        visit->latest[at].place = place;
        visit->latest[at].thread = thread_of(warp, i);
    }
}

static void report_end(struct run *run, const struct block *owner, const struct visit *visit, uint32_t at) {
    const struct block *visitor = owner->cluster->blocks[visit->by.rank];
    const struct finding finding = {visit->by.unit == UNIT_THREAD ? RULE_BLOCK_ENDED : RULE_COPY_AT_EXIT,
                                    .place = visit->latest[at].place};
    if (!kjit_emu_is_news(run, &finding)) return;
    struct buffer *text = kjit_emu_text(run);
    kjit_emu_describe_origin(text, run, finding.place, visitor, visit->latest[at].thread);
    if (visit->by.unit == UNIT_THREAD)
        kjit_buffer_format(
            text,
            "cluster race: it uses the shared memory of block %u of the cluster, which may have "
            "ended; keep that block until a cluster barrier after the last such access",
            owner->rank);
    else
        kjit_buffer_format(text,
                           "missing wait: block (%u, %u, %u) ends while this copy may still use its shared "
                           "memory; before that, %s",
                           owner->id[0], owner->id[1], owner->id[2],
                           visit->by.unit == UNIT_BULK_READ
                               ? "commit the copy and wait for it, with cp.async.bulk.wait_group.read"
                               : "wait for the mbarrier's phase that the copy completes, and if that is in "
                                 "another block, for a cluster barrier after it");
    kjit_emu_list_finding(run, &finding, kjit_buffer_string(text));
}

void kjit_emu_end_visits(struct run *run, struct block *block) {
    struct visits *all = block->visits;
    if (!all->used) return;
    struct clock *heard = kjit_emu_all_heard(run, block);
    for (; all->used; all->used = all->used->next) {
        struct visit *visit = all->used;
        const uint32_t number = block->cluster->blocks[visit->by.rank]->number;
        EACH_LANE(i, visit->agents) {
            const struct deed deed = {number, visit->by.unit, visit->by.first_agent + i,
                                      visit->latest[i].time, false};
            if (!kjit_emu_is_in_clock(run, heard, PLANE_HEARD, deed)) report_end(run, block, visit, i);
        }
        visit->agents = 0;
    }
    kjit_clock_drop(&run->clocks, &heard);
}
