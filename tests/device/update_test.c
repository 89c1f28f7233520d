// A few steps of work are changed at random, one member at a time. After each change the graph is updated,
// and its replay must write what the same steps write when they are simply run.
#include "device/backend.h"
#include "support/modules.h"

#include <stdlib.h>

static const char CODE[] = SOURCE(
    template <int Kernel> __device__ void tell(unsigned *x, int tag) {
        extern __shared__ char room[];
        unsigned shared;
        asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
        cudaGridDependencySynchronize();
        if (shared && !threadIdx.x && !threadIdx.y) ((volatile char *)room)[shared - 1] = 1;
        if (!threadIdx.x) atomicAdd(x, 1);
        if (blockIdx.x || blockIdx.y || threadIdx.x || threadIdx.y) return;
        dim3 cluster = __clusterDim();
        unsigned seen[] = {Kernel, unsigned(tag), gridDim.x, gridDim.y, blockDim.x, blockDim.y, shared, cluster.x,
                           cluster.y};
        for (int i = 0; i < 9; i++) x[1 + i] = seen[i];
    }
    __global__ void one(unsigned *x, int tag) { tell<1>(x, tag); }
    __global__ void two(unsigned *x, int tag) { tell<2>(x, tag); }
    __global__ void __cluster_dims__(2, 1, 1) pair(unsigned *x, int tag) { tell<3>(x, tag); }
    __global__ void __cluster_dims__(4, 1, 1) four(unsigned *x, int tag) { tell<4>(x, tag); });

enum { STEPS = 3, WORDS = 64, ALL_WORDS = STEPS * WORDS, LAUNCH_MEMORY_DOMAIN = 10 };

// Each member of a step picks one of so many values.
enum {
    KERNEL,
    TAG,
    PLACE,
    GRID,
    BLOCK,
    SHARED,
    CLUSTER,
    FLAGS,
    PRIORITY,
    CARVEOUT,
    ATTRIBUTE,
    STREAM,
    COPY,
    ZERO,
    MEMBERS
};
static const int CHOICES[MEMBERS] = {4, 100, 2, 4, 4, 4, 5, 3, 3, 3, 3, 2, 12, 12};

static kjit_device *gpu;
static kjit_module *module;
static kjit_stream *streams[2];
static unsigned *x;
static int steps[STEPS][MEMBERS];

static void queue_step(const int *step, unsigned *own) {
    static const char *const kernels[] = {"one", "two", "pair", "four"};
    static const int64_t clusters[][2] = {{0}, {1, 1}, {2, 1}, {4, 1}, {2, 2}};
    static const size_t shared[] = {0, 64, 20000, 100000};
    const int64_t *cluster = clusters[step[KERNEL] < 2 ? step[CLUSTER] : 0];
    const struct launch_attribute domain = {LAUNCH_MEMORY_DOMAIN, {step[ATTRIBUTE] == 2}};
    kjit_stream *stream = streams[step[STREAM]];
    const kjit_config config = {.grid = {4 << step[GRID] % 2, 2 << step[GRID] / 2},
                                .block = {1 + 40 * (step[BLOCK] % 2), 1 + step[BLOCK] / 2},
                                .shared_bytes = shared[step[SHARED]],
                                .stream = stream,
                                .cluster = {cluster[0], cluster[1]},
                                .flags = (uint64_t)step[FLAGS],
                                .priority = step[PRIORITY],
                                .shared_carveout = 50 * step[CARVEOUT],
                                .attributes = &domain,
                                .attribute_count = step[ATTRIBUTE] != 0};
    kjit_status status =
        kjit_launch(module, kernels[step[KERNEL]], &config, own + 16 * step[PLACE], step[TAG]);
    // The emulator may be too small for a cooperative grid, in a recording or not.
    if (kjit_device_native(gpu) || status != KJIT_ERROR_RESOURCES) OK(status);
    OK(kjit_copy_async(gpu, own + 32, own + 16 * step[PLACE], (size_t)step[COPY], stream));
    OK(kjit_zero_async(gpu, own + 32, (size_t)step[ZERO] / 2, stream));
}

static void queue_steps(void) {
    bool forks = false;
    for (int i = 0; i < STEPS; i++) forks |= steps[i][STREAM];
    if (forks) OK(kjit_stream_after(gpu, streams[1], streams[0]));
    for (int i = 0; i < STEPS; i++) queue_step(steps[i], x + i * WORDS);
}

static void take_words(unsigned words[ALL_WORDS]) {
    OK(kjit_copy(gpu, words, x, ALL_WORDS));
    OK(kjit_zero(gpu, x, ALL_WORDS));
}

// Left alone, the walk would seldom come back to plain launches on one stream.
static int change_a_member(unsigned short seed[3], int round) {
    int member = (int)(nrand48(seed) % MEMBERS), *step = steps[nrand48(seed) % STEPS];
    if (round % 40 == 0) memset(steps, 0, sizeof steps);
    step[member] = (step[member] + 1 + (int)(nrand48(seed) % (CHOICES[member] - 1))) % CHOICES[member];
    return member;
}

DEVICE_TEST(a_replay_does_what_was_last_recorded) {
    unsigned short seed[3] = {23};
    kjit_graph *graph = NULL;
    gpu = test_device();
    SKIP_UNLESS(kjit_device_describe(gpu)->major >= 9, "clusters");
    module = test_module(CODE);
    x = test_zeros(ALL_WORDS * sizeof *x);
    for (int i = 0; i < 2; i++) OK(kjit_stream_create(gpu, &streams[i]));
    int rounds = kjit_device_native(gpu) ? 8000 : 40, in_place[MEMBERS] = {0};
    for (int round = 0; round < rounds; round++) {
        unsigned wanted[ALL_WORDS], got[ALL_WORDS];
        int member = change_a_member(seed, round);
        void *before = kjit_graph_native(graph);
        queue_steps();
        take_words(wanted);
        OK(kjit_graph_begin(streams[0]));
        queue_steps();
        OK(graph ? kjit_graph_update(streams[0], graph) : kjit_graph_end(streams[0], &graph));
        OK(kjit_graph_launch(graph, streams[0]));
        take_words(got);
        ck_assert_msg(memcmp(got, wanted, sizeof got) == 0, "round %d, which changed member %d", round,
                      member);
        in_place[member] += kjit_graph_native(graph) == before;
    }
    for (int member = TAG; kjit_device_native(gpu) && member <= SHARED; member++)
        ck_assert_int_gt(in_place[member], 100);
}
