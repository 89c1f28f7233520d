// Instructions in which the lanes of a mask take part together. They need not come by the same path, so
// each leaves its value at the warp's meeting, and waits there until all that still live have come. Only
// bar.warp.sync orders their accesses to memory.
#include "emulator/check/order.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/families.h"
#include "emulator/families/sync/atomics.h"
#include "emulator/run/fault.h"

// Writes the results of `lanes`, which are at `in`, once all of `group` have come.
typedef void conclusion(struct rows *rows, const struct instruction *in, uint32_t lanes,
                        const uint64_t *values, uint32_t group);

static int source_lane(const struct instruction *in, uint32_t own, uint64_t by, uint64_t limits,
                       bool *valid) {
    int lane = (int)own, b = (int)(by & 31), segment = (int)(limits >> 8 & 31);
    int bound = (lane & segment) | ((int)(limits & 31) & ~segment);
    int from = HAS(in, up)     ? lane - b
               : HAS(in, down) ? lane + b
               : HAS(in, bfly) ? lane ^ b
                               : (lane & segment) | (b & ~segment);
    *valid = HAS(in, up) ? from >= bound : from <= bound;
    return *valid ? from : lane;
}

static void shuffle(struct rows *rows, const struct instruction *in, uint32_t lanes, const uint64_t *values,
                    uint32_t group) {
    uint64_t *to = ROW(0), *in_range = ROW(1);
    const uint64_t *by = ROW(3), *limits = ROW(4);
    EACH_LANE(i, lanes) {
        bool valid;
        int from = source_lane(in, i, by[i], limits[i], &valid);
        to[i] = group >> from & 1 ? values[from] : POISON; // Undefined on a GPU.
        in_range[i] = valid;
    }
}

static void vote(struct rows *rows, const struct instruction *in, uint32_t lanes, const uint64_t *values,
                 uint32_t group) {
    uint32_t true_lanes = 0;
    EACH_LANE(i, group) true_lanes |= (uint32_t)(values[i] & 1) << i;
    uint32_t result = HAS(in, ballot) ? true_lanes
                      : HAS(in, any)  ? true_lanes != 0
                                      : true_lanes == group || (HAS(in, uni) && !true_lanes);
    EACH_LANE(i, lanes) ROW(0)[i] = result;
}

static void match(struct rows *rows, const struct instruction *in, uint32_t lanes, const uint64_t *values,
                  uint32_t group) {
    EACH_LANE(i, lanes) {
        uint32_t same = 0;
        EACH_LANE(other, group)
        same |= (uint32_t)(extend(values[i] ^ values[other], in->types[0]) == 0) << other;
        ROW(1)[i] = same == group;
        ROW(0)[i] = HAS(in, any) || same == group ? same : 0;
    }
}

static void reduce(struct rows *rows, const struct instruction *in, uint32_t lanes, const uint64_t *values,
                   uint32_t group) {
    uint64_t result = values[first_lane(group)];
    EACH_LANE(i, group & (group - 1)) result = kjit_emu_combine(in, in->types[0], result, values[i]);
    EACH_LANE(i, lanes) ROW(0)[i] = result;
}

static void elect(struct rows *rows, const struct instruction *in, uint32_t lanes, const uint64_t *values,
                  uint32_t group) {
    (void)values;
    EACH_LANE(i, lanes) {
        ROW(0)[i] = first_lane(group);
        ROW(1)[i] = i == first_lane(group);
    }
}

// The mask is the last operand.
struct collective {
    conclusion *conclude; // NULL for the barrier.
    int value_operand;
};

static void bring_unwritten(struct warp *warp, uint32_t row, uint32_t lanes) {
    struct unwritten **brought = &warp->meeting.unwritten;
    uint32_t tainted = lanes & unwritten_lanes(warp->frame, row);
    if (tainted && !*brought) *brought = kjit_emu_take(warp->run, 1, sizeof **brought);
    if (!*brought) return;
    (*brought)->lanes = ((*brought)->lanes & ~lanes) | tainted;
    EACH_LANE(i, tainted)(*brought)->of[i] = taint_of(warp->frame, row, i);
}

// Before the conclusion, which may overwrite an operand. A shuffle and a ballot move the bits that they are
// given.
static void pass_unwritten(struct warp *warp, struct frame *frame, const struct instruction *in,
                           uint32_t lanes, uint32_t group) {
    const struct collective *collective = in->extra;
    const struct unwritten *brought = warp->meeting.unwritten;
    const struct rows rows = {{frame->registers, warp->rows.banks[1]}, 0};
    const uint32_t tainted = brought ? brought->lanes & group : 0;
    const bool may_miss = collective->conclude == shuffle && group != ALL_LANES &&
                          !(warp->run->machine->flags & KJIT_EMULATOR_NO_UNWRITTEN);
    EACH_LANE(i, in->written && (tainted || frame->unwritten_count || may_miss) ? lanes : 0) {
        struct taint taint = tainted ? computed_from(brought->of[first_lane(tainted)]) : (struct taint){0};
        if (HAS(in, ballot)) taint.bits = tainted;
        if (collective->conclude == shuffle) {
            uint32_t from = (uint32_t)source_lane(in, i, row_of(&rows, in->operands[3])[i],
                                                  row_of(&rows, in->operands[4])[i], &(bool){0});
            struct taint steering = computed_from(taint_of(frame, in->operands[3], i));
            taint = steering.bits || !(tainted >> from & 1) ? steering : brought->of[from];
            if (may_miss && !steering.bits && !(group >> from & 1))
                taint =
                    (struct taint){UINT64_MAX, from, kjit_emu_place(warp->run->program, frame, in), false};
        }
        if (in->written > 1) kjit_emu_clear_row(frame, in->operands[1], 1U << i);
        kjit_emu_set_taint(warp->run, frame, in->operands[0], i, taint);
    }
}

// The waiting lanes that `lane` has a meeting with.
static uint32_t partners(const struct warp *warp, uint32_t lane) {
    const struct meeting *meeting = &warp->meeting;
    const struct instruction *in = warp->lanes[lane].next - 1;
    uint32_t group = meeting->members[lane] & warp->live, found = 0;
    EACH_LANE(i, meeting->arrived & group) {
        const struct instruction *other = warp->lanes[i].next - 1;
        if (other->extra == in->extra && (meeting->members[i] & warp->live) == group) found |= 1U << i;
    }
    return found;
}

static void part(struct warp *warp, const struct collective *collective, uint32_t group) {
    if (collective->conclude)
        warp->shuffled_at = tick(warp->run);
    else
        kjit_emu_order_lanes(warp, group);
}

void kjit_emu_settle_meeting(struct warp *warp) {
    struct meeting *meeting = &warp->meeting;
    for (uint32_t left = meeting->arrived, group; left; left &= ~group) {
        group = partners(warp, first_lane(left));
        if (group != (meeting->members[first_lane(left)] & warp->live)) continue;
        EACH_LANE(i, group) {
            const struct instruction *in = warp->lanes[i].next - 1;
            const struct collective *collective = in->extra;
            struct rows rows = rows_of_lane(warp, i);
            pass_unwritten(warp, warp->lanes[i].frame, in, 1U << i, group);
            if (collective->conclude) collective->conclude(&rows, in, 1U << i, meeting->values, group);
        }
        meeting->arrived &= ~group;
        part(warp, warp->lanes[first_lane(group)].next[-1].extra, group);
        kjit_emu_resume(warp, group);
    }
}

static void meet(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct meeting *meeting = &warp->meeting;
    const struct collective *collective = in->extra;
    const uint64_t *masks = ROW(in->operand_count - 1), *values = ROW(collective->value_operand);
    bool all_here = true;
    EACH_LANE(i, lanes) {
        uint32_t members = (uint32_t)masks[i];
        if (!(members >> i & 1))
            kjit_emu_fault(warp, i, in,
                           "lane %u takes part in a warp operation whose mask, 0x%08x, leaves it out", i,
                           members);
        meeting->members[i] = members;
        meeting->values[i] = values[i];
        all_here &= (members & warp->live) == lanes;
    }
    bring_unwritten(warp, in->operands[collective->value_operand], lanes);
    if (all_here) {
        pass_unwritten(warp, warp->frame, in, lanes, lanes);
        if (collective->conclude) collective->conclude(rows, in, lanes, meeting->values, lanes);
        part(warp, collective, lanes);
        return;
    }
    meeting->arrived |= lanes;
    kjit_emu_suspend(warp, lanes);
    kjit_emu_settle_meeting(warp);
}

#define PREPARE(name, conclude, value_operand)                                 \
    static bool prepare_##name(struct instruction *in) {                       \
        static const struct collective collective = {conclude, value_operand}; \
        in->extra = &collective;                                               \
        return kjit_emu_ends_run(in);                                          \
    }

PREPARE(shuffle, shuffle, 2)
PREPARE(vote, vote, 1)
PREPARE(match, match, 2)
PREPARE(reduce, reduce, 1)
PREPARE(elect, elect, 2)
PREPARE(sync, NULL, 0)

static void active_mask(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) ROW(0)[i] = lanes;
}

static const struct form forms[] = {
    {"shfl sync up|down|bfly|idx b32", "D0uuu", meet, prepare_shuffle},
    {"vote sync all|any|uni pred", "dpu", meet, prepare_vote},
    {"vote sync ballot b32", "dpu", meet, prepare_vote},
    {"match any|all sync b32|b64", "D0u", meet, prepare_match},
    {"redux sync add|min|max u32|s32", "d0u", meet, prepare_reduce},
    {"redux sync and|or|xor b32", "d0u", meet, prepare_reduce},
    {"elect sync", "Du", meet, prepare_elect},
    {"bar warp sync", "u", meet, prepare_sync},
    {"activemask b32", "d", active_mask, NULL},
};

FAMILY(collectives, "Warp operations", forms);
