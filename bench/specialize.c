// What specialising gains: specialize [FILE]. Each kernel of the file runs as nvcc builds it, with
// KJIT_CONSTANT, as it is under KJIT_SPECIALIZE once that has settled, and with its constants written into
// its source. bench/specialize.cu is the default file, and shows the form.
#include "kernel_file.h"
#include "timing.h"

#include <math.h>

enum { ROUNDS = 15, LAUNCHES = 10, SETTLE_SECONDS = 60 };
enum way { NVCC, MARKED, LEARNT, BY_HAND, WAYS };

static kjit_device *gpu;
static kjit_module *modules[WAYS];
static float *arrays[ARRAYS];
static struct kernel kernels[MOST_KERNELS];
static int kernel_count;

// Lists the kernels, and gives the source with each one's constants at the top of its body.
static char *write_in_constants(const char *source) {
    char *text, statements[2048];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    BARE(out == NULL);
    for (const char *at; kernel_count < MOST_KERNELS && (at = strstr(source, "// Grid "));) {
        FILE *each = fmemopen(statements, sizeof statements, "w");
        BARE(each == NULL);
        const char *body = read_kernel(at, &kernels[kernel_count++], each);
        fclose(each);
        fprintf(out, "%.*s%s", (int)(body - source), source, statements);
        source = body;
    }
    fputs(source, out);
    fclose(out);
    return text;
}

static kjit_kernel *launch(const struct kernel *kernel, enum way way) {
    return launch_kernel(modules[way], kernel, arrays, way == MARKED);
}

static void settle(const struct kernel *kernel, enum way way) {
    double start = now_seconds();
    while (!kjit_kernel_variant_count(launch(kernel, way))) {
        KJIT_CHECK(kjit_synchronize(gpu));
        BARE(now_seconds() - start > SETTLE_SECONDS);
    }
}

// The largest difference from nvcc's output, over that output's largest element.
static double difference(const struct kernel *kernel) {
    static float results[2][ELEMENTS];
    double most = 0, scale = 0;
    for (enum way way = NVCC; way <= MARKED; way++) {
        KJIT_CHECK(kjit_zero(gpu, arrays[0], ELEMENTS));
        launch(kernel, way);
        KJIT_CHECK(kjit_copy(gpu, results[way], arrays[0], ELEMENTS));
    }
    for (size_t i = 0; i < ELEMENTS; i++) {
        double gap = fabs((double)results[MARKED][i] - (double)results[NVCC][i]);
        if (gap > most || isnan(gap)) most = gap;
        if (fabs((double)results[NVCC][i]) > scale) scale = fabs((double)results[NVCC][i]);
    }
    return most / scale;
}

static void time_each_way(const struct kernel *kernel, double seconds[WAYS]) {
    double samples[WAYS][ROUNDS];
    kjit_event *start, *end;
    KJIT_CHECK(kjit_event_create(gpu, &start));
    KJIT_CHECK(kjit_event_create(gpu, &end));
    for (int turn = 0; turn < ROUNDS * WAYS; turn++) {
        enum way way = (enum way)((turn + turn / WAYS) % WAYS);
        launch(kernel, way);
        KJIT_CHECK(kjit_event_record(start, NULL));
        for (int i = 0; i < LAUNCHES; i++) launch(kernel, way);
        KJIT_CHECK(kjit_event_record(end, NULL));
        KJIT_CHECK(kjit_event_elapsed(start, end, &samples[way][turn / WAYS]));
    }
    for (int way = 0; way < WAYS; way++) seconds[way] = summarize(samples[way], ROUNDS).median / LAUNCHES;
}

int main(int argc, char **argv) {
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_AUTO}, &gpu));
    if (argc < 2 && !kjit_device_native(gpu)) return NEEDS_GPU;
    char *source = read_file(argc > 1 ? argv[1] : BENCH_DIR "/specialize.cu"),
         *by_hand = write_in_constants(source);
    for (enum way way = 0; way < WAYS; way++) {
        kjit_module_desc desc = {.code = way == BY_HAND ? by_hand : source,
                                 .compiler = way == NVCC || way == BY_HAND ? "nvcc" : NULL};
        KJIT_CHECK(module_load_or_build(gpu, &desc, &modules[way]));
        KJIT_CHECK(kjit_module_specialize(modules[way], way == LEARNT ? KJIT_ON : KJIT_OFF));
    }
    fill_arrays(gpu, arrays);
    double means[WAYS] = {0};
    printf("%-16s %9s %9s %9s %9s %11s\n", "times as fast", "nvcc, us", "marked", "learnt", "by hand",
           "difference");
    for (const struct kernel *kernel = kernels; kernel < kernels + kernel_count; kernel++) {
        double seconds[WAYS];
        settle(kernel, MARKED);
        settle(kernel, LEARNT);
        time_each_way(kernel, seconds);
        printf("%-16s %9.1f", kernel->name, seconds[NVCC] * 1e6);
        for (int way = MARKED; way < WAYS; way++) {
            printf(" %9.3f", seconds[NVCC] / seconds[way]);
            means[way] += log(seconds[NVCC] / seconds[way]) / kernel_count;
        }
        printf(" %11.2g\n", difference(kernel));
    }
    printf("%-26s %9.3f %9.3f %9.3f\n", "geometric mean", exp(means[MARKED]), exp(means[LEARNT]),
           exp(means[BY_HAND]));
    free(source);
    free(by_hand);
    kjit_device_close(gpu);
}
