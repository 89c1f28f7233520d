// Two ways to make a step of small kernels cheap, each beside the bare driver: to update a graph with a new
// argument, and to chain the kernels with programmatic dependent launch.
#include "driver.h"
#include "timing.h"

enum { KERNELS = 100, STEPS = 50, CHAIN = 500, ROUNDS = 41, THREADS = 256 };

struct launch_attribute {
    int id;
    _Alignas(8) int value[16];
};

struct launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    const struct launch_attribute *attributes;
    unsigned attribute_count;
};

static struct driver driver;
static struct {
    int (*launch)(const struct launch_config *, void *function, void **params, void **extra);
    int (*begin)(void *stream, int mode);
    int (*end)(void *stream, void **graph);
    int (*instantiate)(void **ready, void *graph, unsigned long long flags);
    int (*update)(void *ready, void *graph, void *reason);
    int (*destroy)(void *graph);
    int (*replay)(void *ready, void *stream);
} more;

static kjit_device *gpu;
static kjit_module *module;
static kjit_stream *stream;
static void *function, *native;
static int *x, *go;

static void launch(bool bare, int n, uint64_t flags) {
    static const struct launch_attribute dependent = {6, {1}};
    void *params[] = {&x, &n};
    if (!bare)
        KJIT_CHECK(kjit_launch(module, "step",
                               KJIT_CONFIG(.threads = {THREADS}, .stream = stream, .flags = flags), x, n));
    else if (flags)
        BARE(more.launch(&(struct launch_config){{1, 1, 1}, {THREADS, 1, 1}, 0, native, &dependent, 1},
                         function, params, NULL));
    else
        BARE(driver.launch(function, 1, 1, 1, THREADS, 1, 1, 0, native, params, NULL));
}

static void take_step(bool bare, int n) {
    static kjit_graph *graph;
    static void *ready;
    void *recorded, *reason[3];
    if (bare) BARE(more.begin(native, 2));
    if (!bare) KJIT_CHECK(kjit_graph_begin(stream));
    for (int i = 0; i < KERNELS; i++) launch(bare, n, 0);
    if (bare) {
        BARE(more.end(native, &recorded));
        BARE(ready ? more.update(ready, recorded, reason) : more.instantiate(&ready, recorded, 0));
        BARE(more.destroy(recorded));
        BARE(more.replay(ready, native));
    } else {
        KJIT_CHECK(graph ? kjit_graph_update(stream, graph) : kjit_graph_end(stream, &graph));
        KJIT_CHECK(kjit_graph_launch(graph, stream));
    }
}

static double time_steps(bool bare) {
    double start = now_seconds();
    for (int n = 0; n < STEPS; n++) take_step(bare, n);
    KJIT_CHECK(kjit_stream_wait(gpu, stream));
    return (now_seconds() - start) / STEPS;
}

// The chain is queued behind a kernel that waits for the host, so that this is the GPU's time and not the
// host's.
static double time_chain_with(bool bare, uint64_t flags) {
    *(volatile int *)go = 0;
    KJIT_CHECK(kjit_launch(module, "hold", KJIT_CONFIG(.threads = {1}, .stream = stream), go));
    for (int i = 0; i < CHAIN; i++) launch(bare, 1, flags);
    double start = now_seconds();
    *(volatile int *)go = 1;
    KJIT_CHECK(kjit_stream_wait(gpu, stream));
    return (now_seconds() - start) / CHAIN;
}

static double time_plain_chain(bool bare) {
    return time_chain_with(bare, 0);
}

static double time_dependent_chain(bool bare) {
    return time_chain_with(bare, KJIT_LAUNCH_DEPENDENT);
}

static void compare(const char *label, double (*measure)(bool bare)) {
    double times[2][ROUNDS], ratios[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        for (int turn = 0; turn < 2; turn++) times[(i + turn) % 2][i] = measure((i + turn) % 2);
        ratios[i] = times[0][i] / times[1][i];
    }
    struct summary ratio = summarize(ratios, ROUNDS);
    printf("%s: %.2f us, bare %.2f us, ratio %.3f (%.3f to %.3f)\n", label,
           summarize(times[0], ROUNDS).median * 1e6, summarize(times[1], ROUNDS).median * 1e6, ratio.median,
           ratio.low, ratio.high);
}

int main(void) {
    const char *code =
        "__global__ void step(int *x, int n) {\n"
        "  cudaTriggerProgrammaticLaunchCompletion(); cudaGridDependencySynchronize(); x[threadIdx.x] += n; "
        "}\n"
        "__global__ void hold(volatile int *go) { for (long t = clock64(); !*go && clock64() - t < 1e9;); }";
    kjit_kernel *kernel;
    const kjit_kernel_attributes *attributes;
    int total;
    gpu = open_gpu(&driver);
    if (kjit_device_describe(gpu)->major < 9) return NEEDS_GPU;
    bare_symbol(&more.launch, "cuLaunchKernelEx");
    bare_symbol(&more.begin, "cuStreamBeginCapture_v2");
    bare_symbol(&more.end, "cuStreamEndCapture");
    bare_symbol(&more.instantiate, "cuGraphInstantiateWithFlags");
    bare_symbol(&more.update, "cuGraphExecUpdate_v2");
    bare_symbol(&more.destroy, "cuGraphDestroy");
    bare_symbol(&more.replay, "cuGraphLaunch");
    BARE(driver.set_context(kjit_device_native(gpu)));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "update", .code = code}, &module));
    KJIT_CHECK(kjit_module_prepare(module));
    KJIT_CHECK(kjit_module_kernel(module, "step", &kernel));
    KJIT_CHECK(kjit_kernel_describe(kernel, &attributes));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    KJIT_CHECK(kjit_alloc(gpu, &x, THREADS));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &go, 1));
    KJIT_CHECK(kjit_zero(gpu, x, THREADS));
    function = attributes->native;
    native = kjit_stream_native(stream);

    compare("a step of 100 kernels, updated", time_steps);
    compare("a chain, each kernel", time_plain_chain);
    compare("a dependent chain, each kernel", time_dependent_chain);
    KJIT_CHECK(kjit_copy(gpu, &total, x, 1));
    BARE(total != 2 * ROUNDS * (KERNELS * STEPS * (STEPS - 1) / 2 + 2 * CHAIN));
    kjit_device_close(gpu);
    return 0;
}
