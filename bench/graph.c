// A loop of small kernels: replayed as a graph, and launched one by one through the bare driver.
#include "driver.h"
#include "timing.h"

enum { KERNELS = 100, LOOPS = 50, ROUNDS = 21, THREADS = 256 };

static kjit_device *gpu;
static kjit_stream *stream;

static double microseconds_each(double start) {
    KJIT_CHECK(kjit_stream_wait(gpu, stream));
    return (now_seconds() - start) * 1e6 / (KERNELS * LOOPS);
}

int main(void) {
    struct driver driver;
    gpu = open_gpu(&driver);
    BARE(driver.set_context(kjit_device_native(gpu)));
    const char *code = "__global__ void step(int *x) { x[threadIdx.x]++; }";
    kjit_module *module;
    kjit_kernel *kernel;
    const kjit_kernel_attributes *attributes;
    int *x, steps;
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "step", .code = code}, &module));
    KJIT_CHECK(kjit_module_kernel(module, "step", &kernel));
    KJIT_CHECK(kjit_kernel_describe(kernel, &attributes));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    KJIT_CHECK(kjit_alloc(gpu, &x, THREADS));
    KJIT_CHECK(kjit_zero(gpu, x, THREADS));

    kjit_graph *graph;
    KJIT_CHECK(kjit_graph_begin(stream));
    for (int i = 0; i < KERNELS; i++)
        KJIT_CHECK(
            kjit_launch(module, "step", KJIT_CONFIG(.grid = {1}, .block = {THREADS}, .stream = stream), x));
    KJIT_CHECK(kjit_graph_end(stream, &graph));

    double bare[ROUNDS], replayed[ROUNDS];
    void *params[] = {&x}, *native = kjit_stream_native(stream);
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_seconds();
        for (int i = 0; i < KERNELS * LOOPS; i++)
            BARE(driver.launch(attributes->native, 1, 1, 1, THREADS, 1, 1, 0, native, params, NULL));
        bare[round] = microseconds_each(start);
        start = now_seconds();
        for (int i = 0; i < LOOPS; i++) KJIT_CHECK(kjit_graph_launch(graph, stream));
        replayed[round] = microseconds_each(start);
    }
    KJIT_CHECK(kjit_copy(gpu, &steps, x, 1));
    BARE(steps != 2 * ROUNDS * LOOPS * KERNELS);

    struct summary b = summarize(bare, ROUNDS), r = summarize(replayed, ROUNDS);
    printf("bare cuLaunchKernel, each kernel: %.2f us (%.2f to %.2f)\n", b.median, b.low, b.high);
    printf("graph of %d, each kernel: %.2f us (%.2f to %.2f)\n", KERNELS, r.median, r.low, r.high);
    printf("graph speed-up: %.2fx\n", b.median / r.median);
    kjit_device_close(gpu);
    return 0;
}
