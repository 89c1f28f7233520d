// The host's time for a launch by name, beside a bare cuLaunchKernel of the same kernel.
#include "driver.h"
#include "timing.h"

#include <pthread.h>

// A batch fits the driver's queue, so that no launch waits for the GPU.
enum { BATCH = 500, ROUNDS = 401, THREADS = 8, THREAD_ROUNDS = 41, THREAD_LAUNCHES = 2000 };

static struct driver driver;
static kjit_device *gpu;
static kjit_module *module;
static void *function, *struct_function;
static float *x, *y;

struct batch {
    kjit_stream *stream;
    int launches;
    bool bare;
    bool context_current; // Always so for the bare driver.
    bool with_struct;     // The last two arguments are one struct, whose members are checked.
    bool with_constants;  // They are marked KJIT_CONSTANT.
};

static void *function_of(const char *name) {
    kjit_kernel *kernel;
    const kjit_kernel_attributes *attributes;
    KJIT_CHECK(kjit_module_kernel(module, name, &kernel));
    KJIT_CHECK(kjit_kernel_describe(kernel, &attributes));
    return attributes->native;
}

static void load(int kernels) {
    char *code = NULL;
    size_t size;
    FILE *text = open_memstream(&code, &size);
    BARE(text == NULL);
    for (int i = 0; i < kernels; i++)
        fprintf(text,
                "__global__ void axpy%d(float *y, const float *x, float a, int n) { if (n) *y += a * *x; }\n",
                i);
    fputs("struct Step { float a; int n; };\n"
          "__global__ void step(float *y, const float *x, Step s) { if (s.n) *y += s.a * *x; }",
          text);
    fclose(text);
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.code = code, .no_cache = KJIT_ON}, &module));
    free(code);
    function = function_of("axpy0");
    struct_function = function_of("step");
    for (int i = 0; i < kernels; i++) {
        char name[32];
        snprintf(name, sizeof name, "axpy%d", i);
        function_of(name);
    }
}

static void *launch_batch(void *argument) {
    const struct batch *batch = argument;
    BARE(driver.set_context(batch->bare || batch->context_current ? kjit_device_native(gpu) : NULL));
    float a = 2;
    int n = 0;
    void *params[] = {&y, &x, &a, &n}, *native = batch->stream ? kjit_stream_native(batch->stream) : NULL;
    struct {
        float a;
        int n;
    } step = {a, n};
    if (batch->with_struct) params[2] = &step;
    for (int i = 0; i < batch->launches; i++)
        if (batch->bare)
            BARE(driver.launch(batch->with_struct ? struct_function : function, 1, 1, 1, 32, 1, 1, 0, native,
                               params, NULL));
        else if (batch->with_struct)
            KJIT_CHECK(kjit_launch(module, "step", KJIT_CONFIG(.threads = {32}, .stream = batch->stream), y,
                                   x, step));
        else if (batch->with_constants)
            KJIT_CHECK(kjit_launch(module, "axpy0", KJIT_CONFIG(.threads = {32}, .stream = batch->stream), y,
                                   x, KJIT_CONSTANT(a), KJIT_CONSTANT(n)));
        else
            KJIT_CHECK(kjit_launch(module, "axpy0", KJIT_CONFIG(.threads = {32}, .stream = batch->stream), y,
                                   x, a, n));
    return NULL;
}

static double time_one_thread(struct batch batch) {
    KJIT_CHECK(kjit_synchronize(gpu));
    double start = now_seconds();
    launch_batch(&batch);
    return (now_seconds() - start) / batch.launches;
}

static void compare_one_thread(const char *label, struct batch batch) {
    static double bare[ROUNDS], ours[ROUNDS], ratios[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        // Each goes first in every other round.
        for (int turn = 0; turn < 2; turn++) {
            batch.bare = (i + turn) % 2;
            (batch.bare ? bare : ours)[i] = time_one_thread(batch);
        }
        ratios[i] = ours[i] / bare[i];
    }
    struct summary ratio = summarize(ratios, ROUNDS);
    printf("launch, %s: %.3f us, bare %.3f us, ratio %.3f (%.3f to %.3f)\n", label,
           summarize(ours, ROUNDS).median * 1e6, summarize(bare, ROUNDS).median * 1e6, ratio.median,
           ratio.low, ratio.high);
}

static double rate_of_threads(kjit_stream *const *streams, bool bare) {
    pthread_t threads[THREADS];
    struct batch batches[THREADS];
    KJIT_CHECK(kjit_synchronize(gpu));
    double start = now_seconds();
    for (int i = 0; i < THREADS; i++) {
        batches[i] = (struct batch){.bare = bare, .stream = streams[i], .launches = THREAD_LAUNCHES};
        BARE(pthread_create(&threads[i], NULL, launch_batch, &batches[i]));
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return THREADS * THREAD_LAUNCHES / (now_seconds() - start);
}

static void compare_threads(kjit_stream *const *streams) {
    double bare[THREAD_ROUNDS], ratios[THREAD_ROUNDS];
    for (int i = 0; i < THREAD_ROUNDS; i++) {
        double first = rate_of_threads(streams, i % 2), second = rate_of_threads(streams, !(i % 2));
        bare[i] = i % 2 ? first : second;
        ratios[i] = (i % 2 ? second : first) / bare[i];
    }
    struct summary ratio = summarize(ratios, THREAD_ROUNDS);
    printf("launch rate, %d threads on %d streams: bare %.0f a second, ratio %.3f (%.3f to %.3f)\n", THREADS,
           THREADS, summarize(bare, THREAD_ROUNDS).median, ratio.median, ratio.low, ratio.high);
}

int main(void) {
    gpu = open_gpu(&driver);
    kjit_stream *streams[THREADS];
    for (int i = 0; i < THREADS; i++) KJIT_CHECK(kjit_stream_create(gpu, &streams[i]));
    KJIT_CHECK(kjit_alloc(gpu, &x, 1));
    KJIT_CHECK(kjit_alloc(gpu, &y, 1));
    load(1);
    compare_one_thread("1 kernel", (struct batch){.launches = BATCH});
    compare_one_thread("1 kernel, on a stream", (struct batch){.launches = BATCH, .stream = streams[0]});
    compare_one_thread("1 kernel, context current",
                       (struct batch){.launches = BATCH, .context_current = true});
    compare_one_thread("1 kernel, with a struct", (struct batch){.launches = BATCH, .with_struct = true});
    compare_one_thread("1 kernel, its variant", (struct batch){.launches = BATCH, .with_constants = true});
    KJIT_CHECK(kjit_module_specialize(module, KJIT_ON));
    compare_one_thread("1 kernel, a learnt variant", (struct batch){.launches = BATCH});
    load(1000);
    compare_one_thread("1,000 kernels", (struct batch){.launches = BATCH});
    compare_threads(streams);
    kjit_device_close(gpu);
}
