// Holds each algorithm that takes expressions to a plain loop.
#include "ops/algorithm/fixture.h"

#include <complex.h>
#include <math.h>

enum {
    REDUCE_TILE = 256 * 4,
    SCAN_TILE = 256 * 33,
    SELECT_TILE = 256 * 40,
    AFFINE_SCAN_TILE = 256 * 15,
    GUARD = 12345
};

DEVICE_TEST(for_each_reaches_each_index_once) {
    kjit_device *gpu = watched_device();
    struct counts counts = counts_around(1024);
    counts.most = counts.at[counts.count++] = on_gpu() ? 3000001 : 16 * 2048 * 4 + 5; // Enough to unroll.
    int *x = random_ints(counts.most + 1) + 1, *y = shared_memory((counts.most + 1) * sizeof *y), a = 3;
    EACH_COUNT(n, counts) {
        for (size_t i = 0; i <= n; i++) y[i] = 1;
        OK(kjit_for_each(gpu, NULL, n, "y[i] += a * x[i];", y, a, x));
        OK(kjit_synchronize(gpu));
        for (size_t i = 0; i <= n; i++) HOLDS(y[i] == (i < n ? 1 + a * x[i] : 1), n, i);
    }
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(a_sum_is_made_in_the_type_of_its_result) {
    kjit_device *gpu = watched_device();
    struct counts counts = counts_around(4 * REDUCE_TILE);
    if (!on_gpu()) counts.most = counts.at[counts.count++] = 34 * REDUCE_TILE; // Two levels of the look-back.
    int *x = random_ints(counts.most), big = 20000000;
    EACH_COUNT(n, counts) {
        long sum = -1, expected = 0;
        OK(kjit_reduce(gpu, NULL, n, &sum, KJIT_SUM, "abs(x[i]) * big", x, big));
        for (size_t i = 0; i < n; i++) expected += abs(x[i]) * big;
        HOLDS(sum == expected, n, 0);
    }
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(the_callers_operator_folds_structs_in_order) {
    kjit_device *gpu = watched_device();
    struct counts counts = counts_around(AFFINE_SCAN_TILE);
    struct affine *f = random_affines(counts.most), *out = shared_memory(counts.most * sizeof *out), all;
    EACH_COUNT(n, counts) {
        OK(kjit_scan_exclusive(gpu, NULL, n, out, THEN, "f[i]", KJIT_AS(f, Affine), AFFINE_SOURCE));
        OK(kjit_reduce(gpu, NULL, n, KJIT_AS(&all, Affine), THEN, "f[i]", AFFINE_SOURCE, KJIT_AS(f, Affine)));
        struct affine expected = {1, 0, 0};
        for (size_t i = 0; i < n; expected = then(expected, f[i++]))
            HOLDS(same_affine(out[i], expected), n, i);
        HOLDS(same_affine(all, expected), n, n);
    }
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(extremes_and_their_places_know_nan_and_ties) {
    kjit_device *gpu = watched_device();
    size_t n = 5000, low, high;
    float *x = shared_memory(n * sizeof *x), least;
    signed char most;
    for (size_t i = 0; i < n; i++) x[i] = (float)(next_random() % 100);
    x[4100] = x[777] = x[3000] = 100;
    x[2222] = -0.0f;
    x[3] = 0;
    x[0] = x[1] = x[2] = 1;
    OK(kjit_reduce(gpu, NULL, n, &least, KJIT_MIN, "x[i]", x));
    OK(kjit_reduce(gpu, NULL, n, &most, KJIT_MAX, "-5 - x[i]", x));
    OK(kjit_argmin(gpu, NULL, n, &low, "x[i]", x));
    OK(kjit_argmax(gpu, NULL, n, &high, "x[i]", x));
    ck_assert(least == 0 && signbit(least) && most == -5 && low == 3 && high == 777);
    x[4999] = x[2500] = NAN;
    OK(kjit_reduce(gpu, NULL, n, &least, KJIT_MIN, "x[i]", x));
    OK(kjit_argmin(gpu, NULL, n, &low, "x[i]", x));
    OK(kjit_argmax(gpu, NULL, n, &high, "x[i]", x));
    ck_assert(isnan(least) && low == 2500 && high == 2500);
    OK(kjit_reduce(gpu, NULL, 0, &least, KJIT_MIN, "x[i]", x));
    OK(kjit_reduce(gpu, NULL, 0, &most, KJIT_MAX, "-5 - x[i]", x));
    OK(kjit_argmax(gpu, NULL, 0, &high, "x[i]", x));
    ck_assert(least == INFINITY && most == -128 && high == 0);
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(elements_may_be_complex_or_halves) {
    kjit_device *gpu = watched_device();
    double complex *z = shared_memory(301 * sizeof *z), product;
    kjit_complex w = {1, 2}, sum;
    uint16_t *halves = shared_memory(300 * sizeof *halves), most;
    for (int i = 0; i < 301; i++) z[i] = I;
    for (int i = 0; i < 300; i++) halves[i] = (uint16_t)(0xbc00 + i); // From -1 down.
    OK(kjit_reduce(gpu, NULL, 301, &product, KJIT_PRODUCT,
                   "2 * conj(z[i]) / (z[i] - cabs(z[i]) + 1) / z[i] / 2", z));
    OK(kjit_reduce(gpu, NULL, 300, &sum, KJIT_SUM, "w * w", w));
    OK(kjit_reduce(gpu, NULL, 300, KJIT_AS(&most, __half), KJIT_MAX, "halves[i]", KJIT_AS(halves, __half)));
    ck_assert(product == I && sum.re == -900 && sum.im == 1200 && most == 0xbc00);
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(a_double_widens_a_float_complex_as_in_c) {
    float complex z = 1 + I;
    double complex got;
    double tiny = 0x1p-200, small = 0x1p-40;
    OK(kjit_reduce(test_device(), NULL, 1, &got, KJIT_SUM, "z * tiny + tiny * z / 2.0", z, tiny));
    ck_assert(got == z * tiny * 1.5);
    OK(kjit_reduce(test_device(), NULL, 1, &got, KJIT_SUM,
                   "(z + small) - (0.0 - z * 2) + (1.0 + small == z - z + 1)", z, small));
    ck_assert(got == z * 3 + small);
}

DEVICE_TEST(a_scan_is_inclusive_and_works_in_place_at_any_offset) {
    kjit_device *gpu = watched_device();
    struct counts counts = counts_around(SCAN_TILE);
    int *given = random_ints(counts.most), *room, *out = shared_memory((counts.most + 1) * sizeof *out),
        t = 10;
    OK(kjit_alloc(gpu, &room, counts.most + 3));
    int *x = room + 3;
    EACH_COUNT(n, counts) {
        out[n] = GUARD;
        OK(kjit_copy(gpu, x, given, n));
        OK(kjit_scan(gpu, NULL, n, out, KJIT_SUM, "x[i] > t", x, t));
        OK(kjit_scan(gpu, NULL, n, x, KJIT_SUM, "x[i] > t", x, t));
        OK(kjit_synchronize(gpu));
        int sum = 0;
        for (size_t i = 0; i < n; i++) HOLDS(out[i] == (sum += given[i] > t), n, i);
        OK(kjit_copy(gpu, out, x, n));
        for (size_t i = n; i--; sum -= given[i] > t) HOLDS(out[i] == sum, n, i);
        HOLDS(out[n] == GUARD, n, n);
    }
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(select_keeps_its_order_in_place_too_and_within_its_room) {
    kjit_device *gpu = watched_device();
    struct counts counts = counts_around(SELECT_TILE);
    int *given = random_ints(counts.most), *x = shared_memory(counts.most * sizeof *x);
    size_t kept;
    EACH_COUNT(n, counts) {
        int t = (int[]){0, -101, 100, 90}[n % 4];
        memcpy(x, given, n * sizeof *x);
        OK(kjit_select(gpu, NULL, n, x, &kept, "x[i] > t", "2 * x[i]", x, t));
        size_t next = 0;
        for (size_t i = 0; i < n; i++)
            if (given[i] > t) HOLDS(x[next++] == 2 * given[i], n, i);
        HOLDS(kept == next, n, n);
        for (size_t i = next; i < n; i++) HOLDS(x[i] == given[i], n, i);
    }
    int few[3], *out, t = -101;
    OK(kjit_alloc(gpu, &out, 3));
    OK(kjit_select(gpu, NULL, 7000, KJIT_ARRAY(out, 3), &kept, "x[i] > t", "2 * x[i]", KJIT_NAMED(x, given),
                   t));
    OK(kjit_copy(gpu, few, out, 3));
    ck_assert(kept == 7000 && few[0] == 2 * given[0] && few[2] == 2 * given[2]);
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(select_takes_large_structs_and_reads_no_value_that_it_drops) {
    kjit_device *gpu = watched_device();
    struct record {
        int fields[60];
    } *table = shared_memory(3 * sizeof *table), *out = shared_memory(600 * sizeof *out);
    size_t *kept = shared_memory(sizeof *kept);
    for (int i = 0; i < 3; i++) table[i].fields[59] = i + 1;
    OK(kjit_select(
        gpu, NULL, 600, out, kept, "i % 200 == 0", "table[i % 200 * 1000000 + i / 200]",
        KJIT_AS(table, Record),
        KJIT_USING(.code = "#include \"record.h\"",
                   .headers = (kjit_header[]){{"record.h", "struct Record { int fields[60]; };"}, {0}})));
    ck_assert(*kept == 3 && out[0].fields[59] == 1 && out[2].fields[59] == 3 && out[3].fields[59] == 0);
    EXPECT_NVRTC_ALONE();
}

// In shared memory with 32 copies and with one, and in global memory.
static const size_t bin_counts[] = {1, 7, 6000, 20000};

// Some keys name no bin, and half are one key.
static int *skewed_keys(size_t n, size_t bin_count) {
    int *keys = shared_memory(n * sizeof *keys);
    for (size_t i = 0; i < n; i++)
        keys[i] = next_random() % 2 ? 0 : (int)(next_random() % (bin_count + 4)) - 2;
    return keys;
}

DEVICE_TEST(bins_serve_as_histograms_and_groups) {
    kjit_device *gpu = watched_device();
    size_t n = on_gpu() ? 100003 : 3001;
    int *x = random_ints(n);
    for (size_t k = 0; k < sizeof bin_counts / sizeof *bin_counts; k++) {
        size_t bins = bin_counts[k];
        int *keys = skewed_keys(n, bins), *counts = shared_memory(bins * sizeof *counts);
        double *highest = shared_memory(bins * sizeof *highest),
               *expected = shared_memory(bins * sizeof *expected);
        float *tiny = shared_memory(bins * sizeof *tiny);
        for (size_t b = 0; b < bins; b++) counts[b] = GUARD, expected[b] = -INFINITY;
        OK(kjit_reduce_bins(gpu, NULL, n, counts, bins, KJIT_SUM, "keys[i]", "1", keys));
        OK(kjit_reduce_bins(gpu, NULL, n, highest, bins, KJIT_MAX, "keys[i]", "x[i]", keys, x));
        OK(kjit_reduce_bins(gpu, NULL, n, tiny, bins, KJIT_SUM, "keys[i]", "0x1p-149f", keys));
        OK(kjit_synchronize(gpu));
        for (size_t b = 0; b < bins; b++) HOLDS(tiny[b] == (float)counts[b] * 0x1p-149f, bins, b);
        for (size_t i = 0; i < n; i++) {
            if ((size_t)keys[i] >= bins) continue;
            counts[keys[i]]--;
            expected[keys[i]] = fmax(expected[keys[i]], x[i]);
        }
        for (size_t b = 0; b < bins; b++) HOLDS(counts[b] == 0 && highest[b] == expected[b], bins, b);
    }
    EXPECT_NVRTC_ALONE();
}

DEVICE_TEST(bins_keep_the_order_for_the_callers_operator) {
    kjit_device *gpu = watched_device();
    size_t n = on_gpu() ? 3000017 : 3001;
    struct affine *f = random_affines(n);
    for (size_t bins = 1; bins < 1000; bins *= 9) {
        int *keys = skewed_keys(n, bins);
        struct affine *out = shared_memory(bins * sizeof *out), expected[1000];
        OK(kjit_reduce_bins(gpu, NULL, n, out, bins, THEN, "keys[i]", "f[i]", keys, KJIT_AS(f, Affine),
                            AFFINE_SOURCE));
        OK(kjit_synchronize(gpu));
        for (size_t b = 0; b < bins; b++) expected[b] = (struct affine){1, 0, 0};
        for (size_t i = 0; i < n; i++)
            if ((size_t)keys[i] < bins) expected[keys[i]] = then(expected[keys[i]], f[i]);
        for (size_t b = 0; b < bins; b++) HOLDS(same_affine(out[b], expected[b]), bins, b);
    }
    EXPECT_NVRTC_ALONE();
}

// The emulator's runs repeat whatever the kernel does, so only a GPU can show this.
GPU_TEST(floating_sums_and_scans_repeat_bit_for_bit) {
    kjit_device *gpu = test_device();
    size_t n = 50000017, differing;
    float *x, *first, *again, sum, other;
    double exact;
    kjit_stream *busy;
    OK(kjit_stream_create(gpu, &busy));
    kjit_stream *stream;
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_alloc(gpu, &x, n));
    OK(kjit_alloc(gpu, &first, n));
    OK(kjit_alloc(gpu, &again, 2 * n));
    OK(kjit_for_each(gpu, NULL, n, "x[i] = 0.5f + sinf(i % 100003)", x));
    OK(kjit_scan(gpu, NULL, n, first, KJIT_SUM, "x[i]", x));
    OK(kjit_reduce(gpu, NULL, n, &sum, KJIT_SUM, "x[i]", x));
    OK(kjit_reduce(gpu, NULL, n, &exact, KJIT_SUM, "x[i]", x));
    ck_assert_double_eq_tol(sum, exact, exact * 1e-6);
    for (size_t run = 0; run < 50; run++) {
        OK(kjit_scan(gpu, busy, n / (run + 1), again + n, KJIT_SUM, "x[i]", x)); // It upsets the timing.
        OK(kjit_scan(gpu, stream, n, again, KJIT_SUM, "x[i]", x));
        OK(kjit_reduce(gpu, stream, n, &other, KJIT_SUM, "x[i]", x));
        OK(kjit_reduce(gpu, stream, n, &differing, KJIT_SUM, "first[i] != again[i]", first, again));
        ck_assert(differing == 0 && other == sum);
    }
}

GPU_TEST(counts_go_beyond_32_bits) {
    kjit_device *gpu = test_device();
    SKIP_UNLESS(kjit_device_describe(gpu)->memory_bytes > (size_t)20 << 30, "a GPU with 20 GiB");
    size_t n = ((size_t)1 << 32) + 100001, found, bins[3], *on_device;
    unsigned char *x;
    OK(kjit_alloc(gpu, &x, n));
    OK(kjit_alloc(gpu, &on_device, 3));
    OK(kjit_for_each(gpu, NULL, n, "x[i] = 1", x));
    OK(kjit_reduce(gpu, NULL, n, &found, KJIT_SUM, "x[i]", x));
    ck_assert_uint_eq(found, n);
    OK(kjit_argmax(gpu, NULL, n, &found, "x[i] + i", x));
    ck_assert_uint_eq(found, n - 1);
    OK(kjit_reduce_bins(gpu, NULL, n, on_device, 3, KJIT_SUM, "i >> 32", "x[i]", x));
    OK(kjit_copy(gpu, bins, on_device, 3));
    ck_assert(bins[0] == (size_t)1 << 32 && bins[1] == 100001 && bins[2] == 0);
    OK(kjit_scan(gpu, NULL, n, x, KJIT_SUM, "x[i]", x));
    OK(kjit_reduce(gpu, NULL, n, &found, KJIT_SUM, "x[i] != (i + 1) % 256", x));
    ck_assert_uint_eq(found, 0);
    OK(kjit_select(gpu, NULL, n, x, &found, "i >= 5", "i % 251", x));
    ck_assert_uint_eq(found, n - 5);
    OK(kjit_reduce(gpu, NULL, n - 5, &found, KJIT_SUM, "x[i] != (i + 5) % 251", x));
    ck_assert_uint_eq(found, 0);
    OK(kjit_for_each(gpu, NULL, n, "x[i] = i % 251", x));
    OK(kjit_sort(gpu, NULL, n, x));
    size_t each = n / 251, more = n % 251;
    OK(kjit_reduce(gpu, NULL, n, &found, KJIT_SUM,
                   "x[i] != (i < more * (each + 1) ? i / (each + 1) : (i - more) / each)", x, each, more));
    ck_assert_uint_eq(found, 0);
}
