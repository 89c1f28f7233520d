// What checking bounds costs: bounds [FILE]. Each kernel of the file runs plainly and checked, by turns, and
// then plainly under compute-sanitizer if that is on the PATH. bench/specialize.cu is the default file.
#include "kernel_file.h"
#include "timing.h"

enum { ROUNDS = 11, LAUNCHES = 10 };

// Set for the run under compute-sanitizer, which prints only its times.
#define SANITIZED "BOUNDS_BENCH_FILE"

struct side {
    kjit_device *gpu;
    kjit_module *module;
    float *arrays[ARRAYS];
    kjit_event *start, *end;
};

static struct kernel kernels[MOST_KERNELS];
static int kernel_count;

static void list_kernels(const char *source) {
    FILE *unwanted = fopen("/dev/null", "w");
    BARE(unwanted == NULL);
    for (const char *at = source; kernel_count < MOST_KERNELS && (at = strstr(at, "// Grid "));)
        at = read_kernel(at, &kernels[kernel_count++], unwanted);
    fclose(unwanted);
}

static struct side open_side(const char *source, kjit_switch check_bounds) {
    struct side side;
    if (kjit_device_open(&(kjit_device_desc){KJIT_DEVICE_GPU, .check_bounds = check_bounds}, &side.gpu) !=
        KJIT_OK)
        exit(NEEDS_GPU);
    KJIT_CHECK(module_load_or_build(side.gpu, &(kjit_module_desc){.code = source}, &side.module));
    KJIT_CHECK(kjit_event_create(side.gpu, &side.start));
    KJIT_CHECK(kjit_event_create(side.gpu, &side.end));
    fill_arrays(side.gpu, side.arrays);
    return side;
}

static double time_launches(struct side *side, const struct kernel *kernel, int launches) {
    double seconds;
    launch_kernel(side->module, kernel, side->arrays, false);
    KJIT_CHECK(kjit_event_record(side->start, NULL));
    for (int i = 0; i < launches; i++) launch_kernel(side->module, kernel, side->arrays, false);
    KJIT_CHECK(kjit_event_record(side->end, NULL));
    KJIT_CHECK(kjit_event_elapsed(side->start, side->end, &seconds));
    return seconds / launches;
}

// Leaves zeros where compute-sanitizer does not run.
static void time_sanitized(const char *program, const char *path, double *seconds) {
    char line[256];
    BARE(setenv(SANITIZED, path, 1) || setenv("BOUNDS_BENCH", program, 1));
    // NOLINTNEXTLINE(cert-env33-c): the command is fixed.
    FILE *out = popen("compute-sanitizer --report-api-errors no \"$BOUNDS_BENCH\"", "r");
    BARE(out == NULL);
    for (int i = 0; fgets(line, sizeof line, out);)
        if (*line != '=' && i < kernel_count) seconds[i++] = strtod(line, NULL);
    pclose(out);
}

static size_t count_differences(struct side *sides) {
    static uint32_t results[2][ELEMENTS];
    size_t count = 0;
    for (int i = 0; i < 2; i++)
        KJIT_CHECK(kjit_copy(sides[i].gpu, results[i], (void *)sides[i].arrays[0], ELEMENTS));
    for (size_t i = 0; i < ELEMENTS; i++) count += results[0][i] != results[1][i];
    return count;
}

int main(int argc, char **argv) {
    const char *sanitized = getenv(SANITIZED), *path = sanitized  ? sanitized
                                                       : argc > 1 ? argv[1]
                                                                  : BENCH_DIR "/specialize.cu";
    char *source = read_file(path);
    list_kernels(source);
    struct side sides[2] = {open_side(source, KJIT_OFF)};
    for (int i = 0; sanitized && i < kernel_count; i++) printf("%g\n", time_launches(sides, &kernels[i], 1));
    if (sanitized) exit(0);
    sides[1] = open_side(source, KJIT_ON);
    double memcheck[MOST_KERNELS] = {0}, means[2] = {0};
    time_sanitized(argv[0], path, memcheck);
    printf("%-16s %9s %9s %9s %12s\n", "times as long", "plain, us", "checked", "memcheck", "differences");
    for (int i = 0; i < kernel_count; i++) {
        double samples[2][ROUNDS];
        for (int turn = 0; turn < 2 * ROUNDS; turn++)
            samples[turn % 2][turn / 2] = time_launches(&sides[turn % 2], &kernels[i], LAUNCHES);
        double plain = summarize(samples[0], ROUNDS).median, checked = summarize(samples[1], ROUNDS).median;
        printf("%-16s %9.1f %9.3f %9.1f %12zu\n", kernels[i].name, plain * 1e6, checked / plain,
               memcheck[i] / plain, count_differences(sides));
        means[0] += log(checked / plain) / kernel_count;
        means[1] += log(memcheck[i] / plain) / kernel_count;
    }
    printf("%-26s %9.3f %9.1f\n", "geometric mean", exp(means[0]), exp(means[1]));
    for (int i = 0; i < 2; i++) kjit_device_close(sides[i].gpu);
    free(source);
}
