// Special registers, such as %tid.x.
#include "emulator/families/decoding.h"
#include "emulator/run/run.h"

// Each is an expression of `warp`, `run`, `lane` and `axis`. Those that end in '.' take x, y or z.
// A grid without clusters is one whose clusters each have one block.
#define SPECIALS(X)                                                               \
    X(tid, ".", warp->thread_ids[axis][lane])                                     \
    X(ntid, ".", run->launch.block[axis])                                         \
    X(ctaid, ".", warp->block->id[axis])                                          \
    X(nctaid, ".", run->launch.grid[axis])                                        \
    X(laneid, "", lane)                                                           \
    X(warpid, "", warp->index)                                                    \
    X(nwarpid, "", 2 * MAX_WARPS)                                                 \
    X(smid, "", warp->block->id[0] % run->machine->multiprocessors)               \
    X(nsmid, "", run->machine->multiprocessors)                                   \
    X(gridid, "", run->machine->launches)                                         \
    X(lanemask_eq, "", 1U << lane)                                                \
    X(lanemask_lt, "", (1U << lane) - 1)                                          \
    X(lanemask_le, "", (2U << lane) - 1)                                          \
    X(lanemask_gt, "", ~((2U << lane) - 1))                                       \
    X(lanemask_ge, "", ~((1U << lane) - 1))                                       \
    X(clock, "", run->machine->clock)                                             \
    X(clock_hi, "", run->machine->clock >> 32)                                    \
    X(clock64, "", run->machine->clock)                                           \
    X(globaltimer, "", run->machine->clock)                                       \
    X(globaltimer_lo, "", run->machine->clock)                                    \
    X(globaltimer_hi, "", run->machine->clock >> 32)                              \
    X(dynamic_smem_size, "", run->launch.shared_bytes)                            \
    X(total_smem_size, "", run->program->shared_bytes + run->launch.shared_bytes) \
    X(envreg1, "", run->grid_workspace >> 32)                                     \
    X(envreg2, "", run->grid_workspace)                                           \
    X(is_explicit_cluster, "", run->launch.cluster[0] != 0)                       \
    X(clusterid, ".", warp->block->id[axis] / run->cluster[axis])                 \
    X(nclusterid, ".", run->launch.grid[axis] / run->cluster[axis])               \
    X(cluster_ctaid, ".", in_cluster(warp, axis))                                 \
    X(cluster_nctaid, ".", run->cluster[axis])                                    \
    X(cluster_ctarank, "", warp->block->rank)                                     \
    X(cluster_nctarank, "", run->cluster_blocks)

static uint32_t in_cluster(const struct warp *warp, uint32_t axis) {
    return warp->block->id[axis] % warp->run->cluster[axis];
}

#define X(name, dot, value)                                                                    \
    static void read_##name(struct rows *rows, const struct instruction *in, uint32_t lanes) { \
        const struct warp *warp = warp_of(rows);                                               \
        const struct run *run = warp->run;                                                     \
        uint32_t axis = in->detail;                                                            \
        uint64_t *restrict to = ROW(0);                                                        \
        (void)run, (void)axis;                                                                 \
        if (lanes == ALL_LANES)                                                                \
            for (uint32_t lane = 0; lane < LANES; lane++) to[lane] = (uint64_t)(value);        \
        else                                                                                   \
            EACH_LANE(lane, lanes) to[lane] = (uint64_t)(value);                               \
    }
SPECIALS(X)
#undef X

static const struct {
    const char *name;
    bool has_axis;
    instruction_run *read;
} specials[] = {
#define X(name, dot, value) {"%" #name dot, sizeof(dot) > 1, read_##name},
    SPECIALS(X)
#undef X
};

bool kjit_emu_find_special(struct bytes name, struct instruction *in) {
    uint32_t axis = (uint32_t)(name.data[name.size - 1] - 'x');
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        bool has_axis = specials[i].has_axis;
        if (!bytes_are((struct bytes){name.data, name.size - has_axis}, specials[i].name) ||
            (has_axis && axis > 2))
            continue;
        in->run = specials[i].read;
        in->detail = has_axis ? axis : 0;
        return true;
    }
    return false;
}

void kjit_emu_list_specials(struct buffer *out) {
    kjit_buffer_text(out, "\n## Special registers\n\n```text\n");
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        kjit_buffer_format(out, "%s%s\n", specials[i].name, specials[i].has_axis ? "x|y|z" : "");
    kjit_buffer_text(out, "```\n");
}
