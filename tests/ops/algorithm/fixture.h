// Seeded data, and counts around the edges of tiles.
#ifndef KJIT_TESTS_OPS_ALGORITHM_FIXTURE_H
#define KJIT_TESTS_OPS_ALGORITHM_FIXTURE_H

#include "support/test.h"

static inline bool on_gpu(void) {
    return kjit_device_describe(test_device())->kind == KJIT_DEVICE_GPU;
}

// The device, for a test that ends with EXPECT_NVRTC_ALONE. Where nvcc is installed, a kernel that needs it
// would otherwise pass.
static inline kjit_device *watched_device(void) {
    setenv("KJIT_LOG", "info", 1);
    test_capture_log();
    return test_device();
}

#define EXPECT_NVRTC_ALONE() (CONTAINS(test_log(), "took NVRTC"), LACKS(test_log(), "took nvcc"))

static inline uint64_t next_random(void) {
    static uint64_t state = 28;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state ^ state >> 29) * 0xbf58476d1ce4e5b9u >> 7 ^ state << 40;
}

enum { MOST_COUNTS = 400 };

// The last is the largest.
struct counts {
    size_t at[MOST_COUNTS], count, most;
};

// A GPU also gets the edges of any other tile, and enough tiles for three levels of the look-back.
static inline struct counts counts_around(size_t tile) {
    struct counts all = {{0, 1, 2, 31, 33, 257, tile - 1, tile, tile + 1, 2 * tile}, 10, 0};
    all.at[all.count++] = 2 * tile + 1 + next_random() % tile;
    for (size_t edge = 128; on_gpu() && edge <= 12800; edge += 128)
        for (size_t n = edge - 1; n <= edge + 1; n++) all.at[all.count++] = n;
    for (size_t tiles = 32; on_gpu() && tiles <= 1024; tiles *= 32)
        for (size_t n = tiles * tile; n < (tiles + 2) * tile; n += tile / 2 + 1) all.at[all.count++] = n;
    all.most = all.at[all.count - 1];
    return all;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `n` is declared.
#define EACH_COUNT(n, counts) \
    for (size_t k_ = 0, n = 0; k_ < (counts).count && (n = (counts).at[k_], true); k_++)
// NOLINTEND(bugprone-macro-parentheses)

// Zeroed memory that both sides can use, which the device owns.
static inline void *shared_memory(size_t size) {
    char *memory;
    OK(kjit_alloc_pinned(test_device(), &memory, size + 1));
    memset(memory, 0, size);
    return memory;
}

// x -> scale * x + shift. Composing these is associative, and does not commute.
struct affine {
    unsigned scale, shift;
    unsigned char steps; // Padding follows.
};

#define AFFINE_SOURCE                                                                                       \
    KJIT_USING(.code = "struct Affine { unsigned scale, shift; unsigned char steps; };\n"                   \
                       "__device__ Affine then(Affine f, Affine g) {\n"                                     \
                       "  return {f.scale * g.scale, f.shift * g.scale + g.shift, (unsigned char)(f.steps " \
                       "+ g.steps)};\n}")
#define THEN KJIT_OPERATOR("then(a, b)", "{1, 0, 0}")

static inline struct affine then(struct affine f, struct affine g) {
    return (struct affine){f.scale * g.scale, f.shift * g.scale + g.shift,
                           (unsigned char)(f.steps + g.steps)};
}

static inline bool same_affine(struct affine f, struct affine g) {
    return f.scale == g.scale && f.shift == g.shift && f.steps == g.steps;
}

static inline struct affine *random_affines(size_t count) {
    struct affine *all = shared_memory(count * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct affine){(unsigned)next_random() | 1, (unsigned)next_random(), 1};
    return all;
}

static inline int *random_ints(size_t count) {
    int *all = shared_memory(count * sizeof *all);
    for (size_t i = 0; i < count; i++) all[i] = (int)(next_random() % 201) - 100;
    return all;
}

// Check's own assertions write to a pipe each time that they pass.
#define HOLDS(condition, n, i) \
    ((condition)               \
         ? (void)0             \
         : test_fail(__FILE__, __LINE__, "not %s, at %zu of %zu", #condition, (size_t)(i), (size_t)(n)))

#endif
