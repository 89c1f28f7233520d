// kjit's algorithms beside CUB's and Thrust's, which are in a library that run.py has nvcc build.
//
//     algorithms race LIBRARY    times each, from its call until the host has seen it end
//     algorithms check LIBRARY   only compares results with CUB's, at seeded counts around the edges of tiles
//     algorithms fused           prints the seconds of a copy, a filtered dot product and a computed select
//     algorithms first NUMBER    prints the seconds to the first result of one of four new expressions
#include "algorithms.h"
#include "../driver.h"
#include "../timing.h"

enum { MOST = 1 << 28, MOST_ROUNDS = 101 };
enum contender { KJIT, CUB, THRUST, CONTENDERS };

static const char *const names[ALGORITHMS] = {"reduce", "scan", "select", "sort", "sort pairs"};

static kjit_device *gpu;
static kjit_stream *stream;
static int (*copy_to_host)(void *to, const void *from, size_t size, void *stream);
static long long *on_host; // Where a sum goes, or NULL for device memory.
static int (*peers[CONTENDERS])(const struct job *);

#define RUN_IN_KJIT(T, job)                                                                       \
    do {                                                                                          \
        __typeof__(T) *x = (job)->x, *out = (job)->out, *values = (job)->out_values;              \
        __typeof__(T) *sum = on_host ? (void *)on_host : out;                                     \
        size_t n = (job)->count;                                                                  \
        switch ((job)->algorithm) {                                                               \
        case REDUCE: return kjit_reduce(gpu, stream, n, sum, KJIT_SUM, "x[i]", x);                \
        case SCAN: return kjit_scan(gpu, stream, n, out, KJIT_SUM, "x[i]", x);                    \
        case SELECT: return kjit_select(gpu, stream, n, out, (job)->kept, "x[i] > 0", "x[i]", x); \
        case SORT: return kjit_sort(gpu, stream, n, out);                                         \
        default: return kjit_sort_pairs(gpu, stream, n, out, values);                             \
        }                                                                                         \
    } while (0)

static kjit_status run_in_kjit(const struct job *job) {
    if (job->is_wide) RUN_IN_KJIT(long long, job);
    RUN_IN_KJIT(float, job);
}

static size_t bytes_of(const struct job *job) {
    return job->count * (job->is_wide ? sizeof(long long) : sizeof(float));
}

// Even data has random bits, and half of it is positive. Skewed data has few bits set, so most of a sort's
// digits are 0, and a tenth of it is positive. Floats that are summed are -1, 0 or 1, so that any order gives
// one sum.
static void fill(const struct job *job, bool is_skewed) {
    void *x = job->x, *y = job->y;
    bool is_wide = job->is_wide, is_summed = job->algorithm <= SCAN;
    KJIT_CHECK(kjit_for_each(
        gpu, stream, job->count,
        "long long r = mix(i);"
        "if (is_skewed) r = (r & mix(r) & mix(r + 1) & mix(r + 2) & mix(r + 3)) | (r % 10 ? 1ull << 63 : 0);"
        "if (is_wide) ((long long *)x)[i] = r, ((long long *)y)[i] = i;"
        "else ((float *)x)[i] = is_summed ? mix(i) % 2 : __int_as_float(r >> 32 & ~(1 << 30) | 1), ((float "
        "*)y)[i] = i;",
        x, y, is_wide, is_skewed, is_summed,
        KJIT_USING(.code = "__device__ long long mix(unsigned long long x) {"
                           "  for (int k = 0; k < 3; k++) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 28;"
                           "  return x ^ x >> 29; }")));
}

// CUB sorts from one array to another, and the others in place.
static double run(enum contender contender, const struct job *job) {
    if (job->algorithm >= SORT) {
        KJIT_CHECK(kjit_copy_async(gpu, job->out, job->x, bytes_of(job), stream));
        KJIT_CHECK(kjit_copy_async(gpu, job->out_values, job->y, bytes_of(job), stream));
    }
    KJIT_CHECK(kjit_stream_wait(gpu, stream));
    double start = now_seconds();
    if (contender == KJIT)
        KJIT_CHECK(run_in_kjit(job));
    else
        BARE(peers[contender](job));
    if (contender == CUB && on_host)
        BARE(copy_to_host(on_host, job->out, bytes_of(job) / job->count, job->stream));
    KJIT_CHECK(kjit_stream_wait(gpu, stream));
    return now_seconds() - start;
}

static void expect_same(const struct job *job, const unsigned *ours, const unsigned *theirs, size_t bytes) {
    size_t differing;
    KJIT_CHECK(kjit_reduce(gpu, stream, bytes / sizeof *ours, &differing, KJIT_SUM, "ours[i] != theirs[i]",
                           ours, theirs));
    if (!differing) return;
    fprintf(stderr, "%s of %zu: %zu words differ from CUB's\n", names[job->algorithm], job->count, differing);
    exit(1);
}

// `other` has outputs of its own.
static void compare(const struct job *job, struct job other) {
    other.algorithm = job->algorithm;
    other.is_wide = job->is_wide;
    other.count = job->count;
    run(KJIT, job);
    run(CUB, &other);
    if (job->algorithm == SELECT) {
        expect_same(job, (void *)job->kept, (void *)other.kept, sizeof(size_t));
        KJIT_CHECK(kjit_copy(gpu, &other.count, other.kept, 1));
    }
    if (job->algorithm == REDUCE) other.count = 1;
    expect_same(job, job->out, other.out, bytes_of(&other));
    if (job->algorithm == SORT_PAIRS) expect_same(job, job->out_values, other.out_values, bytes_of(job));
}

static void race(struct job job, struct job other, bool is_skewed) {
    static const int powers[] = {10, 12, 14, 16, 20, 24, 28};
    bool to_host = is_skewed && job.algorithm == REDUCE; // Skew means nothing to a sum.
    long long sum;
    printf("%-10s %-5s %-6s", names[job.algorithm], job.is_wide ? "int64" : "float",
           !is_skewed ? "even"
           : to_host  ? "host"
                      : "skewed");
    for (size_t p = 0; p < sizeof powers / sizeof *powers; p++) {
        double samples[CONTENDERS][MOST_ROUNDS], times[CONTENDERS];
        size_t rounds = powers[p] <= 20 ? MOST_ROUNDS : job.algorithm < SORT ? 11 : 3;
        job.count = (size_t)1 << powers[p];
        fill(&job, is_skewed);
        compare(&job, other);
        on_host = to_host ? &sum : NULL;
        for (size_t round = 0; round < rounds; round++)
            for (enum contender c = KJIT; c <= CUB; c++) samples[c][round] = run(c, &job);
        // Thrust allocates at each call, which would upset the others' times.
        for (size_t round = 0; round < 3; round++) samples[THRUST][round] = run(THRUST, &job);
        for (enum contender c = KJIT; c < CONTENDERS; c++)
            times[c] = summarize(samples[c], c == THRUST ? 3 : rounds).median;
        on_host = NULL;
        printf(" | 2^%d %.1f %.2f %.1f", powers[p], times[KJIT] * 1e6, times[CUB] / times[KJIT],
               times[THRUST] / times[KJIT]);
    }
    putchar('\n');
}

static void check(struct job job, struct job other, bool is_skewed) {
    job.count = 1 << 24;
    fill(&job, is_skewed);
    for (size_t edge = 128, seed = 28; edge < (size_t)1 << 24; edge += edge < 16384 ? 128 : edge / 128 * 64) {
        seed = seed * 6364136223846793005u + 1;
        job.count = edge + (seed >> 40) % 3 - 1;
        compare(&job, other);
    }
}

static void allocate_outputs(struct job *job) {
    KJIT_CHECK(kjit_alloc(gpu, &job->out, MOST * sizeof(long long)));
    KJIT_CHECK(kjit_alloc(gpu, &job->out_values, MOST * sizeof(long long)));
    KJIT_CHECK(kjit_alloc(gpu, &job->kept, 1));
}

static void against_peers(const char *path, void (*each)(struct job, struct job, bool)) {
    void *library = dlopen(path, RTLD_NOW);
    BARE(!library);
    bare_symbol(&copy_to_host, "cuMemcpyDtoHAsync_v2");
    *(void **)&peers[CUB] = dlsym(library, "cub_run");
    *(void **)&peers[THRUST] = dlsym(library, "thrust_run");
    struct job job = {.scratch_bytes = (size_t)5 << 30, .stream = kjit_stream_native(stream)};
    KJIT_CHECK(kjit_alloc(gpu, &job.x, MOST * sizeof(long long)));
    KJIT_CHECK(kjit_alloc(gpu, &job.y, MOST * sizeof(long long)));
    KJIT_CHECK(kjit_alloc(gpu, &job.scratch, job.scratch_bytes));
    struct job other = job;
    allocate_outputs(&job);
    allocate_outputs(&other);
    for (job.algorithm = 0; job.algorithm < ALGORITHMS; job.algorithm++) {
        for (int kind = 0; kind < (job.algorithm == SCAN ? 2 : 4); kind++) {
            job.is_wide = kind % 2;
            each(job, other, kind / 2);
        }
    }
}

// The copy moves as many bytes as the dot product reads.
static kjit_status run_fused(int which, float *x, float *y, float *out, size_t n) {
    float t = 0.5f, sum;
    size_t kept;
    switch (which) {
    case 0: return kjit_copy_async(gpu, out, x, n, stream);
    case 1: return kjit_reduce(gpu, stream, n, &sum, KJIT_SUM, "x[i] > t ? x[i] * y[i] : 0", x, y, t);
    case 2: return kjit_select(gpu, stream, n, out, &kept, "x[i] > t", "2 * x[i] + 1", x, t);
    case 3: return kjit_scan(gpu, stream, n, out, KJIT_SUM, "x[i] * y[i]", x, y);
    default: return kjit_for_each(gpu, stream, n, "out[i] = t * x[i];", out, t, x);
    }
}

static void time_fused(bool is_first, int first) {
    float *x, *y, *out;
    size_t n = is_first ? 1024 : MOST;
    kjit_random *random;
    KJIT_CHECK(kjit_alloc(gpu, &x, n));
    KJIT_CHECK(kjit_alloc(gpu, &y, n));
    KJIT_CHECK(kjit_alloc(gpu, &out, n));
    if (!is_first) {
        KJIT_CHECK(kjit_random_create(gpu, NULL, &random));
        KJIT_CHECK(kjit_random_uniform(random, x, n, stream));
        KJIT_CHECK(kjit_random_uniform(random, y, n, stream));
    }
    for (int which = first; which <= (is_first ? first : 4); which++) {
        double samples[11];
        size_t rounds = is_first ? 1 : 11;
        for (size_t round = 0; round < rounds; round++) {
            double start = now_seconds();
            KJIT_CHECK(run_fused(which, x, y, out, n));
            KJIT_CHECK(kjit_stream_wait(gpu, stream));
            samples[round] = now_seconds() - start;
        }
        printf("%.9f\n", summarize(samples, rounds).median);
    }
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    struct driver driver;
    gpu = open_gpu(&driver);
    BARE(driver.set_context(kjit_device_native(gpu)));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    if (argc == 3 && !strcmp(mode, "race")) {
        puts("For each count: kjit's microseconds, then CUB's time and Thrust's as multiples of that.");
        against_peers(argv[2], race);
    } else if (argc == 3 && !strcmp(mode, "check")) {
        against_peers(argv[2], check);
        puts("All results are CUB's, bit for bit.");
    } else if (argc == 3 && !strcmp(mode, "first")) {
        time_fused(true, (int)strtol(argv[2], NULL, 10));
    } else if (argc == 2 && !strcmp(mode, "fused")) {
        time_fused(false, 0);
    } else {
        return fputs("usage: algorithms race LIBRARY | check LIBRARY | fused | first NUMBER\n", stderr), 2;
    }
    kjit_device_close(gpu);
}
