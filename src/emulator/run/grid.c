// Runs a grid. Clusters, or else blocks, run one after another, and more start only while one waits for
// memory to change.
#include "emulator/address.h"
#include "emulator/check/dead_loads.h"
#include "emulator/check/order.h"
#include "emulator/check/race.h"
#include "emulator/check/shadow.h"
#include "emulator/run/fault.h"
#include "emulator/run/profile.h"

// For each multiprocessor, as on compute capability 9.0.
enum {
    RESIDENT_BLOCKS = 32,
    RESIDENT_WARPS = 64,
    RESIDENT_SHARED_BYTES = MAX_SHARED_BYTES + RESERVED_SHARED_BYTES
};

uint32_t kjit_emu_occupancy(uint32_t threads, size_t shared_bytes) {
    if (!threads || threads > MAX_THREADS || shared_bytes > MAX_SHARED_BYTES) return 0;
    uint32_t by_warps = RESIDENT_WARPS / ((threads + LANES - 1) / LANES);
    uint32_t by_shared = RESIDENT_SHARED_BYTES / ((uint32_t)shared_bytes + RESERVED_SHARED_BYTES);
    uint32_t blocks = by_warps < by_shared ? by_warps : by_shared;
    return blocks < RESIDENT_BLOCKS ? blocks : RESIDENT_BLOCKS;
}

void *kjit_emu_take(struct run *run, size_t count, size_t size) {
    void *memory = kjit_arena_alloc(&run->arena, count, size);
    if (!memory) kjit_emu_stop(run, FAIL_NO_MEMORY());
    return memory;
}

static struct block *make_block(struct run *run, struct cluster *cluster, uint32_t rank) {
    struct block *block = kjit_emu_take(run, 1, sizeof *block + run->warps * sizeof *block->warps);
    block->cluster = cluster;
    block->rank = rank;
    block->shared = kjit_emu_take(run, run->shared_size, 2);
    if (run->watches) block->order = kjit_emu_order_create(run);
    if (run->watches && run->shared_size) block->shadow = kjit_emu_shared_shadow_create(run);
    for (uint32_t i = 0; i < run->warps; i++)
        block->warps[i] = (struct warp){{{NULL, run->program->constants.items}, 0}, run, block, .index = i};
    for (uint32_t thread = 0; thread < run->threads; thread++)
        for (uint32_t axis = 0, rest = thread; axis < 3; rest /= run->launch.block[axis++])
            block->warps[thread / LANES].thread_ids[axis][thread % LANES] = rest % run->launch.block[axis];
    return block;
}

// `number` is its cluster's.
static void start_block(struct run *run, struct block *block, uint64_t number) {
    const uint32_t *grid = run->launch.grid;
    for (uint32_t axis = 0, rank = block->rank; axis < 3; axis++) {
        uint32_t size = run->cluster[axis], clusters = grid[axis] / size;
        block->id[axis] = (uint32_t)(number % clusters) * size + rank % size;
        number /= clusters, rank /= size;
    }
    block->number = (block->id[2] * grid[1] + block->id[1]) * grid[0] + block->id[0];
    block->live_warps = run->warps;
    block->has_waited = false;
    block->last_barrier = block->returned = 0;
    EACH_LANE(i, block->open_barriers) block->barriers[i] = (struct barrier){0};
    block->open_barriers = 0;
    kjit_emu_make_fresh(run, block->shared, run->shared_size, run->shared_size);
    if (run->shared_size) { // Cooperative groups count on zeros in the part that the system reserves.
        memset(block->shared, 0, RESERVED_SHARED_BYTES);
        memset(block->shared + run->shared_size, 0, RESERVED_SHARED_BYTES);
    }
    kjit_emu_order_start(run, block);
    for (uint32_t i = 0; i < run->warps; i++) {
        struct warp *warp = &block->warps[i];
        uint32_t threads = run->threads - i * LANES;
        warp->live = threads < LANES ? (1U << threads) - 1 : ALL_LANES;
        warp->cluster_arrived = warp->cluster_may_wait = 0;
        warp->steps = warp->open_locks = warp->fenced = warp->together = 0;
    }
}

static struct cluster *start_cluster(struct run *run, uint64_t number) {
    struct cluster *cluster =
        run->spare_clusters ? run->spare_clusters : kjit_emu_take(run, 1, sizeof *cluster);
    run->spare_clusters = cluster->next;
    cluster->next = NULL;
    cluster->live_warps = run->warps * run->cluster_blocks;
    kjit_emu_phases_clear(&run->clocks, &cluster->barrier);
    kjit_emu_channels_clear(&run->clocks, &cluster->channels);
    for (uint32_t rank = 0; rank < run->cluster_blocks; rank++) {
        if (!cluster->blocks[rank]) cluster->blocks[rank] = make_block(run, cluster, rank);
        start_block(run, cluster->blocks[rank], number);
    }
    return cluster;
}

_Noreturn static void report_deadlock(struct run *run, struct block *block) {
    struct warp *first = block->warps;
    while (!first->live) first++;
    const struct lane *stuck = &first->lanes[first_lane(first->live)];
    uint32_t here = kjit_emu_place(run->program, stuck->frame, stuck->next - 1), waiting_here = 0, live = 0;
    struct buffer *other = kjit_emu_text(run);
    for (uint32_t thread = 0; thread < run->threads; thread++) {
        const struct warp *warp = &block->warps[thread / LANES];
        const struct lane *lane = &warp->lanes[thread % LANES];
        if (!(warp->live >> thread % LANES & 1)) continue;
        uint32_t place = kjit_emu_place(run->program, lane->frame, lane->next - 1);
        live++;
        waiting_here += place == here;
        if (place == here || other->size) continue;
        kjit_buffer_text(other, "; ");
        kjit_emu_describe_thread(other, run, thread);
        kjit_buffer_text(other, " waits at ");
        kjit_emu_describe_place(other, run->program, place);
    }
    kjit_emu_fault(first, first_lane(first->live), stuck->next - 1,
                   "deadlock: %u of the block's %u live threads wait on this line, at a barrier that others "
                   "never reach%s",
                   waiting_here, live, kjit_buffer_string(other));
}

// Runs until the cluster has finished or spins.
static void run_cluster(struct run *run, struct cluster *cluster) {
    cluster->spinning = false;
    while (cluster->live_warps && !cluster->spinning) {
        bool ran = false;
        for (uint32_t rank = 0; rank < run->cluster_blocks; rank++)
            for (uint32_t i = 0; i < run->warps; i++)
                ran |= kjit_emu_run_warp(&cluster->blocks[rank]->warps[i]);
        for (uint32_t rank = 0; !ran && rank < run->cluster_blocks; rank++)
            if (cluster->blocks[rank]->live_warps) report_deadlock(run, cluster->blocks[rank]);
    }
}

static void run_grid(struct run *run) {
    const uint32_t *grid = run->launch.grid;
    uint64_t total = (uint64_t)grid[0] * grid[1] * grid[2] / run->cluster_blocks, started = 0;
    uint32_t room =
        run->machine->multiprocessors *
        kjit_emu_occupancy(run->threads, (size_t)run->program->shared_bytes + run->launch.shared_bytes) /
        run->cluster_blocks;
    if (!room)
        kjit_emu_stop(
            run, FAIL(KJIT_ERROR_RESOURCES, "kernel %s: a block is too large for the emulator", run->name));
    struct cluster *resident = NULL, **at = &resident;
    while (resident || started < total) {
        if (!*at && started < total && room) {
            *at = start_cluster(run, started++);
            room--;
        }
        struct cluster *cluster = *at;
        if (cluster) run_cluster(run, cluster);
        if (!cluster || cluster->live_warps) {
            at = cluster ? &cluster->next : &resident;
            continue;
        }
        *at = cluster->next;
        cluster->next = run->spare_clusters;
        run->spare_clusters = cluster;
        room++;
        if (!*at) at = &resident;
    }
}

// Cooperative groups find a size and a barrier's counter here.
static kjit_status make_grid_workspace(struct run *run) {
    const uint32_t workspace[2] = {sizeof workspace, 0};
    TRY(kjit_emu_allocate(run->machine, REGION_GLOBAL, sizeof workspace, (struct bytes){0},
                          &run->grid_workspace));
    struct region *region = kjit_emu_hold(run->grid_workspace);
    memcpy(region->data, workspace, sizeof workspace);
    kjit_emu_drop(region);
    return KJIT_OK;
}

static kjit_status run_until_stopped(struct run *run) {
    if (setjmp(run->stop)) return run->status;
    const struct program *program = run->program;
    if (run->launch.cooperative) TRY(make_grid_workspace(run));
    run->spare_frames = kjit_emu_take(run, program->codes.count, sizeof *run->spare_frames);
    run->shared = kjit_emu_take(run, program->shared.count, sizeof *run->shared);
    memcpy(run->shared, program->shared.items, program->shared.count * sizeof *run->shared);
    run->shared[DYNAMIC_SLOT].size = run->launch.shared_bytes;
    if (program->shared.count > DYNAMIC_SLOT + 1 || run->launch.shared_bytes)
        run->shared_size = run->shared[DYNAMIC_SLOT].offset + run->launch.shared_bytes;
    run->param_marks = kjit_emu_take(run, program->param_bytes + 1, 1);
    const uint32_t *grid = run->launch.grid;
    if (run->machine->flags & KJIT_EMULATOR_PROFILE && (run->threads | grid[0] | grid[1] | grid[2]) > 1)
        run->counts = kjit_emu_take(run, program->places.count, sizeof *run->counts);
    if (run->watches) TRY(kjit_emu_shadow_reset(&run->machine->shadow));
    kjit_emu_order_begin(run);
    run_grid(run);
    return run->counts ? kjit_emu_profile_add(run) : KJIT_OK;
}

kjit_status kjit_emu_run(struct machine *machine, const struct program *program, const char *name,
                         const struct launch *launch, unsigned char *params, const struct views *views) {
    struct run run = {.machine = machine,
                      .program = program,
                      .name = name,
                      .launch = *launch,
                      .params = params,
                      .views = views};
    run.threads = launch->block[0] * launch->block[1] * launch->block[2];
    run.warps = (run.threads + LANES - 1) / LANES;
    run.watches = (~machine->flags & (KJIT_EMULATOR_NO_RACES | KJIT_EMULATOR_NO_WAITS)) != 0;
    run.is_strict = machine->flags & KJIT_EMULATOR_STRICT;
    run.excuses_dead_loads = run.watches && !run.is_strict;
    run.cluster_blocks = 1;
    for (int i = 0; i < 3; i++)
        run.cluster_blocks *= run.cluster[i] = launch->cluster[i] ? launch->cluster[i] : 1;
    machine->launches++;
    fenv_t callers = enter_default_environment();
    kjit_status status = run_until_stopped(&run);
    fesetenv(&callers);
    if (run.printed) fflush(stdout);
    for (int i = 0; i < HELD_REGIONS; i++) kjit_emu_drop(run.held[i]);
    if (run.grid_workspace) kjit_emu_free(REGION_GLOBAL, run.grid_workspace);
    kjit_emu_dead_loads_free(run.dead_loads);
    kjit_buffer_free(&run.text);
    kjit_arena_free(&run.arena);
    return status;
}
