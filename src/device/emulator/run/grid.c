// Runs a grid. Blocks run one after another, and more start only while one waits for memory to change.
#include "device/emulator/address.h"
#include "device/emulator/run/fault.h"
#include "device/emulator/run/race.h"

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

static struct block *spare_block(struct run *run) {
    struct block *block = run->spare_blocks;
    if (block) {
        run->spare_blocks = block->next;
        return block;
    }
    block = kjit_emu_take(run, 1, sizeof *block + run->warps * sizeof *block->warps);
    block->shared = kjit_emu_take(run, run->shared_size, 1);
    if (run->shared_size) block->races = kjit_emu_races_create(run);
    for (uint32_t i = 0; i < run->warps; i++)
        block->warps[i] = (struct warp){{{NULL, run->program->constants.items}, 0}, run, block, .index = i};
    return block;
}

static struct block *start_block(struct run *run, uint64_t number) {
    struct block *block = spare_block(run);
    const uint32_t *grid = run->launch.grid;
    block->next = NULL;
    block->id[0] = (uint32_t)(number % grid[0]);
    block->id[1] = (uint32_t)(number / grid[0] % grid[1]);
    block->id[2] = (uint32_t)(number / grid[0] / grid[1]);
    block->live_warps = run->warps;
    for (int i = 0; i < BARRIERS; i++)
        if (block->barriers[i].first) block->barriers[i] = (struct barrier){0};
    kjit_emu_poison(block->shared, run->shared_size);
    kjit_emu_order_block(block);
    for (uint32_t i = 0; i < run->warps; i++) {
        struct warp *warp = &block->warps[i];
        uint32_t threads = run->threads - i * LANES;
        warp->live = threads < LANES ? (1U << threads) - 1 : ALL_LANES;
        warp->steps = 0;
    }
    return block;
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
    kjit_emu_fault(
        first, first_lane(first->live), stuck->next - 1,
        "deadlock: %u of the block's %u live threads wait here, at a barrier that others never reach%s",
        waiting_here, live, kjit_buffer_string(other));
}

// Runs until the block has finished or spins.
static void run_block(struct run *run, struct block *block) {
    block->spinning = false;
    while (block->live_warps && !block->spinning) {
        bool ran = false;
        for (uint32_t i = 0; i < run->warps; i++) ran |= kjit_emu_run_warp(&block->warps[i]);
        if (!ran) report_deadlock(run, block);
    }
}

static void run_grid(struct run *run) {
    const uint32_t *grid = run->launch.grid;
    uint64_t total = (uint64_t)grid[0] * grid[1] * grid[2], started = 0;
    uint32_t room =
        run->machine->multiprocessors *
        kjit_emu_occupancy(run->threads, (size_t)run->program->shared_bytes + run->launch.shared_bytes);
    if (!room)
        kjit_emu_stop(
            run, FAIL(KJIT_ERROR_RESOURCES, "kernel %s: a block is too large for the emulator", run->name));
    struct block *resident = NULL, **at = &resident;
    while (resident || started < total) {
        if (!*at && started < total && room) {
            *at = start_block(run, started++);
            room--;
        }
        struct block *block = *at;
        if (block) run_block(run, block);
        if (!block || block->live_warps) {
            at = block ? &block->next : &resident;
            continue;
        }
        *at = block->next;
        block->next = run->spare_blocks;
        run->spare_blocks = block;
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
    run->shared[DYNAMIC_SLOT] = (struct shared_variable){{0}, program->shared_end, run->launch.shared_bytes};
    run->shared_size = program->shared_end + run->launch.shared_bytes;
    run_grid(run);
    return KJIT_OK;
}

kjit_status kjit_emu_run(struct machine *machine, const struct program *program, const char *name,
                         const struct launch *launch, unsigned char *params) {
    struct run run = {
        .machine = machine, .program = program, .name = name, .launch = *launch, .params = params};
    run.threads = launch->block[0] * launch->block[1] * launch->block[2];
    run.warps = (run.threads + LANES - 1) / LANES;
    machine->launches++;
    fenv_t callers = enter_default_environment();
    kjit_status status = run_until_stopped(&run);
    fesetenv(&callers);
    if (run.printed) fflush(stdout);
    for (int i = 0; i < HELD_REGIONS; i++) kjit_emu_drop(run.held[i]);
    if (run.grid_workspace) kjit_emu_free(REGION_GLOBAL, run.grid_workspace);
    kjit_buffer_free(&run.text);
    kjit_arena_free(&run.arena);
    return status;
}
