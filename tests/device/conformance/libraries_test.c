// Runs libraries.cu: the toolkit's device libraries.
#include "device/conformance/checks.h"

#include <math.h>

static uint32_t sorted(int i) {
    for (int k = start(i, BLOCK);; k++) {
        int rank = 0;
        for (int other = 0; other < BLOCK; other++) rank += input(start(i, BLOCK) + other) < input(k);
        if (rank == i % BLOCK) return input(k);
    }
}

static uint32_t cub_histogram_and_heads(int i) {
    uint32_t count = 0;
    for (int k = 0; k < BLOCK; k++) count += input(start(i, BLOCK) + k) % 16 == (uint32_t)i % 16;
    return 2 * count + (i % BLOCK == 0 || input(i - 1) % 16 < input(i) % 16);
}

static uint32_t group_partitions(int i) {
    uint32_t result = 0;
    for (int k = start(i, WARP); k < start(i, WARP) + WARP; k++)
        if (input(k) % 3 == input(i) % 3) result += 1 + (k < i ? input(k) : 0);
    return result;
}

// Philox4x32-10, with the input as its key and the thread in the upper half of its counter.
static uint32_t random_philox(int i) {
    uint32_t counter[4] = {0, 0, i, 0}, key[2] = {input(i), 0};
    for (int round = 0; round < 10; round++, key[0] += 0x9e3779b9, key[1] += 0xbb67ae85) {
        uint64_t a = 0xd2511f53ULL * counter[0], b = 0xcd9e8d57ULL * counter[2];
        const uint32_t next[4] = {(b >> 32) ^ counter[1] ^ key[0], b, (a >> 32) ^ counter[3] ^ key[1], a};
        memcpy(counter, next, sizeof next);
    }
    return counter[0];
}

static uint32_t thrust_in_one_thread(int i) {
    uint32_t result = 3 * input_max(start(i, 8), 8);
    for (int k = start(i, 8); k < start(i, 8) + 8; k++) result += input(k) <= input(i) ? input(k) : 0;
    return result;
}

// Over the thread's group of `size`, up to and including itself.
#define RUNNING(fold, size) fold(start(i, size), i % (size) + 1)

EXPECT(cub_block_reduce, i % BLOCK ? 0 : input_sum(i, BLOCK) + input_max(i, 77))
EXPECT(cub_block_scan,
       RUNNING(input_sum, BLOCK) - x + 3 * input_sum(start(i, BLOCK), BLOCK) + 5 * RUNNING(input_max, BLOCK))
EXPECT(cub_radix_sort, sorted(i))
EXPECT(cub_merge_sort, sorted(i))
EXPECT(cub_load_and_store, __builtin_bswap32(x))
EXPECT(cub_warp_algorithms, RUNNING(input_sum, 8) + (i % WARP ? 0 : input_sum(i, 7)))
EXPECT(group_tiles, input_max(start(i, 16), 16) + 3 * RUNNING(input_sum, 16) + 5 * input(start(i, 16) + 2) +
                        i % BLOCK / 16 + (1 << 9))
EXPECT(group_tiles_of_two_warps, input_sum(start(i, 64), 64))
EXPECT(group_of_active_lanes, x)
EXPECT(standard_atomics, input_sum(start(i, BLOCK), BLOCK) - input_max(start(i, BLOCK), BLOCK))
EXPECT(group_copy, input(i ^ (BLOCK - 1)))
EXPECT(standard_barrier, input_sum(start(i, BLOCK), BLOCK))
EXPECT(random_skipping, 1)

// The numbers are the first of cuRAND's own default generator for that seed.
static void check_normals(kjit_module *module) {
    float got[4], *out;
    OK(kjit_alloc(test_device(), &out, 4));
    OK(kjit_launch(module, "random_normals", KJIT_CONFIG(.grid = {1}, .block = {2}), (void *)out));
    OK(kjit_copy(test_device(), got, out, 4));
    ck_assert_float_eq_tol(got[0], 0.7809736f, 1e-5f);
    ck_assert_float_eq_tol(got[1], -1.801578f, 1e-5f);
    ck_assert_float_eq_tol(got[2], -0.2808487f, 1e-5f);
}

static void check_grid_barrier(kjit_module *module) {
    uint32_t got[THREADS], *words;
    OK(kjit_alloc(test_device(), &words, THREADS));
    OK(kjit_launch(module, "group_of_the_grid",
                   KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK}, .flags = KJIT_LAUNCH_COOPERATIVE), words));
    OK(kjit_copy(test_device(), got, words, THREADS));
    for (int i = 0; i < THREADS; i++) ck_assert_uint_eq(got[i], THREADS - 1 - i);
}

DEVICE_TEST_EACH(cub_groups_curand_and_thrust, builds) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    static const struct check checks[] = {
        CHECK(cub_block_reduce),    CHECK(cub_block_scan),        CHECK(cub_radix_sort),
        CHECK(cub_merge_sort),      CHECK(cub_load_and_store),    CHECK(cub_histogram_and_heads),
        CHECK(cub_warp_algorithms), CHECK(group_tiles),           CHECK(group_tiles_of_two_warps),
        CHECK(group_partitions),    CHECK(group_of_active_lanes), CHECK(group_copy),
        CHECK(standard_barrier),    CHECK(standard_atomics),      CHECK(random_philox),
        CHECK(random_skipping),     CHECK(thrust_in_one_thread)};
    kjit_module *module = load_kernels("libraries.cu", builds[_i]);
    run_checks(module, checks, COUNT_OF(checks));
    check_normals(module);
    check_grid_barrier(module);
}
