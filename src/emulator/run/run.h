// The state of one launch: its blocks, their warps, and the warps' call frames.
#ifndef KJIT_EMULATOR_RUN_H
#define KJIT_EMULATOR_RUN_H

#include "device/backend.h"
#include "emulator/check/clock.h"
#include "emulator/memory.h"
#include "emulator/ptx/program.h"

#include <fenv.h>
#include <setjmp.h>

enum {
    MAX_THREADS = 1024,
    MAX_WARPS = MAX_THREADS / LANES,
    BARRIERS = 16,
    HELD_REGIONS = 64,
    MAX_CLUSTER_BLOCKS = 16
};

// After the numbered barriers comes one for each warpgroup, at which wgmma's warps meet.
enum { GROUP_WARPS = 4, ALL_BARRIERS = BARRIERS + MAX_WARPS / GROUP_WARPS };

// One call of a function, by some lanes of a warp.
struct frame {
    struct frame *caller; // Or the next spare frame.
    const struct code *code;
    const struct instruction *call; // In the caller.
    uint32_t lanes;                 // Those that have not left it.
    uint32_t base, top;             // Of its variables, in each lane's stack.
    uint32_t depth;
    uint32_t grown; // Lanes that have used alloca or stackrestore. `top` is above all their own tops.
    uint32_t tops[LANES];
    uint32_t unwritten_count;     // Of its registers that hold unwritten bits.
    struct unwritten **unwritten; // For each register, once one has.
    size_t register_bytes;        // Its own and its callers'.
    _Alignas(ROW_ALIGNMENT) uint64_t registers[];
};

struct lane {
    // Where it will go on, while it is not active.
    const struct instruction *next;
    struct frame *frame;
    // What it read the last time round a loop that polls memory, and how often that has been the same.
    uint64_t polled;
    uint32_t repeats;
};

// What lanes bring to an instruction that they all take part in, such as a shuffle.
struct meeting {
    uint32_t arrived;
    uint32_t members[LANES];
    uint64_t values[LANES];
    struct unwritten *unwritten; // Of the values, or NULL.
};

// The lanes of a warp may be at different instructions. Those that are running together are active.
struct warp {
    struct rows rows; // First, so that an instruction can find its warp.
    struct run *run;
    struct block *block;
    uint32_t index;
    uint32_t live, active;
    uint32_t waiting;    // For other threads.
    uint32_t yielded;    // All others go first.
    uint32_t together;   // The lanes that were last set aside, all at one place.
    uint32_t converging; // They wait for the rest, at an instruction that takes the whole warp.
    uint32_t cluster_arrived, cluster_waiting;
    uint32_t cluster_may_wait; // The lanes that have arrived at the cluster's barrier since they last waited.
    uint32_t synced_at;        // The time up to which its lanes' accesses are in order.
    uint32_t shuffled_at;      // The time of its last shuffle, vote or the like.
    uint32_t fenced;           // Lanes that have made a fence since they all last met.
    uint32_t open_locks;       // Lanes that have taken a lock, and have written nothing since.
    const struct instruction *next;
    struct frame *frame;
    uint64_t other_work; // No lane that is ready but not active has a lower turn than this.
    uint64_t steps;
    uint64_t polled; // A hash of what has been polled since the last backward branch, or 0.
    uint32_t polls;
    uint32_t stack_size;   // For each lane.
    unsigned char *stacks; // And after them, their marks.
    uint32_t thread_ids[3][LANES];
    struct lane lanes[LANES];
    struct meeting meeting;
    struct holder *holders; // Registers with a value that may go unused.
    uint32_t holder_count;
};

struct barrier {
    const struct instruction *first; // Where the first thread arrived, or NULL.
    uint32_t first_place, first_thread;
    uint32_t expected; // Threads, or 0 for all that live.
    uint32_t votes, voters;
    uint32_t arrived[MAX_WARPS], waiting[MAX_WARPS];
};

struct block {
    struct cluster *cluster;
    uint32_t id[3], number, rank;
    uint32_t live_warps;
    bool has_waited;       // For the launch that this one depends on.
    uint32_t last_barrier; // The place of the last that all its threads passed, or 0.
    uint32_t returned;     // A thread that has returned since, plus 1.
    unsigned char *shared; // And after it, its marks.
    struct order *order;   // These two are NULL where races are not looked for.
    struct shared_shadow *shadow;
    struct visits *visits;  // NULL until it has had one.
    uint32_t open_barriers; // A bit for each that some thread has come to.
    struct barrier barriers[ALL_BARRIERS];
    struct warp warps[];
};

// Blocks that run together. In a launch without clusters each has one.
struct cluster {
    struct cluster *next;
    uint32_t live_warps;
    bool spinning; // Some thread waits for memory to change, which may take another cluster.
    struct phases barrier;
    struct channels channels;
    struct block *blocks[MAX_CLUSTER_BLOCKS];
};

// Those that the next wait will report.
struct findings {
    struct arena arena;
    VECTOR(struct listed_finding *) listed;
};

struct waivers {
    struct arena arena;
    VECTOR(struct waiver) all;
};

enum { MACHINE_IDLE, MACHINE_RUNNING, MACHINE_CANCELLED };

// What a launch takes from its device.
struct machine {
    uint64_t step_limit; // For each warp, or 0 for the default.
    uint32_t multiprocessors;
    uint32_t stack_limit; // For recursion and alloca. A GPU makes room for any other call by itself.
    size_t heap_limit, printf_limit;
    size_t heap_bytes; // In use.
    uint64_t clock;
    uint64_t launches;
    uint64_t flags;                     // KJIT_EMULATOR_ flags.
    struct shadow *shadow;              // Of global memory, as the last launch left it.
    struct concurrent_work *concurrent; // Earlier work that nothing orders before the launch, or NULL.
    struct profile *profile;            // NULL until something has been counted.
    struct findings findings;
    struct waivers waivers;
    atomic_int state;
    uint64_t next_look;                                // The clock at which to ask for an interrupt.
    kjit_status (*call_host)(struct machine *machine); // May be NULL.
};

struct run {
    struct arena arena;
    struct machine *machine; // Also the owner of the device's memory.
    const struct program *program;
    const char *name;
    struct launch launch;
    uint32_t threads, warps; // In a block.
    uint32_t cluster[3], cluster_blocks;
    unsigned char *params, *param_marks;
    const struct views *views;      // NULL where no argument is one.
    struct shared_variable *shared; // By slot.
    uint32_t shared_size;
    uint64_t grid_workspace;     // Of a cooperative launch.
    uint64_t unfinished_steps;   // Since a warp last finished.
    struct frame **spare_frames; // For each function.
    struct cluster *spare_clusters;
    bool watches; // Races or missing waits are looked for.
    bool is_strict, excuses_dead_loads;
    uint32_t now; // It moves on whenever threads synchronize.
    struct clocks clocks;
    struct channels channels;
    struct recent_origin *origins;
    struct map known_findings;
    uint8_t *waived_places;
    struct dead_loads *dead_loads;
    uint64_t excused_barrier;  // The places of the last two between which threads could return.
    kjit_line_profile *counts; // For each place, or NULL.
    struct region *held[HELD_REGIONS];
    size_t printed;
    struct buffer text; // For a message or a printf in the making.
    jmp_buf stop;
    kjit_status status;
};

// Gives the caller's floating-point environment, to put back with fesetenv.
static inline fenv_t enter_default_environment(void) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline struct warp *warp_of(struct rows *rows) {
    return (struct warp *)rows;
}

static inline uint32_t first_lane(uint32_t lanes) {
    return (uint32_t)__builtin_ctz(lanes);
}

static inline unsigned char *stack_of(const struct warp *warp, uint32_t lane) {
    return warp->stacks + (size_t)lane * warp->stack_size;
}

static inline size_t stack_marks(const struct warp *warp) {
    return (size_t)LANES * warp->stack_size;
}

static inline uint32_t thread_of(const struct warp *warp, uint32_t lane) {
    return warp->index * LANES + lane;
}

static inline const struct frame *frame_of(const struct warp *warp, uint32_t lane) {
    return warp->active >> lane & 1 ? warp->frame : warp->lanes[lane].frame;
}

// The rows of a lane that is not active.
static inline struct rows rows_of_lane(const struct warp *warp, uint32_t lane) {
    return (struct rows){{warp->lanes[lane].frame->registers, warp->rows.banks[1]}, 0};
}

// A `prepare` for instructions at which lanes may part or wait.
bool kjit_emu_ends_run(struct instruction *in);

// grid.c

// How many blocks one multiprocessor holds.
uint32_t kjit_emu_occupancy(uint32_t threads, size_t shared_bytes);

// Runs a whole kernel. `params` is laid out as the program says. A fault is KJIT_ERROR_CONTEXT_LOST.
kjit_status kjit_emu_run(struct machine *machine, const struct program *program, const char *name,
                         const struct launch *launch, unsigned char *params, const struct views *views);

// Zeroed memory that lasts as long as the launch. Without it, the launch stops.
void *kjit_emu_take(struct run *run, size_t count, size_t size);

// Jumps out of the launch, which fails with `status` and the thread's message as it stands.
_Noreturn void kjit_emu_stop(struct run *run, kjit_status status);

// Stops the launch if memory has run out.
static inline void kjit_emu_need(struct run *run, bool got) {
    if (!got) kjit_emu_stop(run, FAIL_NO_MEMORY());
}

// warp.c

// Runs until each lane has finished, waits or spins. False if none was ready.
bool kjit_emu_run_warp(struct warp *warp);

// Sets some of the active lanes aside, to go on at `next` in `frame`.
void kjit_emu_park(struct warp *warp, uint32_t lanes, const struct instruction *next, struct frame *frame);
void kjit_emu_suspend(struct warp *warp, uint32_t lanes);
void kjit_emu_resume(struct warp *warp, uint32_t lanes);
void kjit_emu_finish(struct warp *warp, uint32_t lanes);

// For an instruction that takes the whole warp, and ends a run. False where `lanes` must wait for the rest,
// and will then run it again.
bool kjit_emu_converge(struct warp *warp, const struct instruction *in, uint32_t lanes);

// Gives shared or local memory its first contents. Its marks lie `marks` bytes further on.
void kjit_emu_make_fresh(const struct run *run, unsigned char *bytes, size_t size, size_t marks);

// Notes a look at memory that another thread may change.
static inline void note_poll(struct warp *warp, uint64_t seen) {
    warp->polled = (warp->polled + 2 * seen) * UINT64_C(0x9e3779b97f4a7c15) | 1;
}

// After a backward branch: true where `lanes` seem to wait for another thread, and so must yield.
bool kjit_emu_spins(struct warp *warp, uint32_t lanes);

// `call` is NULL for the kernel's own frame.
struct frame *kjit_emu_enter(struct warp *warp, const struct code *code, const struct instruction *call,
                             uint32_t lanes);
void kjit_emu_leave(struct warp *warp, struct frame *frame, uint32_t lanes);

// Moves the top of a lane's stack in the running frame, and poisons what that adds.
void kjit_emu_move_top(struct warp *warp, const struct instruction *in, uint32_t lane, uint64_t top);

static inline uint32_t top_of(const struct frame *frame, uint32_t lane) {
    return frame->grown >> lane & 1 ? frame->tops[lane] : frame->base + frame->code->frame_size;
}

// In the families: when lanes have finished, others may have nobody left to wait for.
void kjit_emu_settle_meeting(struct warp *warp);
void kjit_emu_settle_barriers(struct block *block, struct run *run);
void kjit_emu_settle_cluster(struct cluster *cluster, struct run *run);

#endif
