// Each generator and distribution.
#include "support/test.h"

#include <math.h>

enum { COUNT = 4096 };

static kjit_random *make(kjit_random_desc desc) {
    kjit_random *random;
    OK(kjit_random_create(test_device(), &desc, &random));
    return random;
}

// Pinned, so that the host can read the results after a wait.
static void *buffer(void) {
    double *memory;
    OK(kjit_alloc_pinned(test_device(), &memory, COUNT + 8));
    memset(memory, 0, (COUNT + 8) * sizeof *memory);
    return memory;
}

static void finish(kjit_status status) {
    OK(status);
    OK(kjit_synchronize(test_device()));
}

static void expect_moments(const void *values, bool wide, bool logarithm, double mean, double deviation) {
    double sum = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
        double x = wide ? ((const double *)values)[i] : ((const float *)values)[i];
        x = logarithm ? log(x) : x;
        sum += x;
        squares += (x - mean) * (x - mean);
    }
    ck_assert_double_eq_tol(sum / COUNT, mean, 0.08 * deviation); // Five standard errors.
    ck_assert_double_eq_tol(sqrt(squares / COUNT), deviation, 0.06 * deviation);
}

static void check_kind(kjit_random_kind kind, bool rewind) {
    uint64_t seed = kind < KJIT_RANDOM_SOBOL32 ? 0x123456789abcdef : 0;
    kjit_random *random = make((kjit_random_desc){.kind = kind, .seed = seed});
    float *first = buffer(), *floats = buffer();
    double *doubles = buffer();
    finish(kjit_random_normal(random, first, 5, 0, 1, NULL));
    finish(kjit_random_uniform(random, floats, COUNT, NULL));
    finish(kjit_random_uniform(random, doubles, COUNT, NULL));
    for (int i = 0; i < COUNT; i++)
        ck_assert(floats[i] > 0 && floats[i] <= 1 && doubles[i] > 0 && doubles[i] <= 1);
    expect_moments(floats, false, false, 0.5, sqrt(1.0 / 12));
    expect_moments(doubles, true, false, 0.5, sqrt(1.0 / 12));
    finish(kjit_random_normal(random, floats, COUNT, 3, 2, NULL));
    finish(kjit_random_normal(random, doubles, COUNT, 3, 2, NULL));
    expect_moments(floats, false, false, 3, 2);
    expect_moments(doubles, true, false, 3, 2);
    finish(kjit_random_log_normal(random, floats, COUNT, 1, 0.5, NULL));
    finish(kjit_random_log_normal(random, doubles, COUNT, 1, 0.5, NULL));
    expect_moments(floats, false, true, 1, 0.5);
    expect_moments(doubles, true, true, 1, 0.5);

    uint64_t *words = buffer(), any = 0, all = UINT64_MAX;
    bool narrow_only = kind == KJIT_RANDOM_SOBOL32 || kind == KJIT_RANDOM_SCRAMBLED_SOBOL32;
    finish(narrow_only ? kjit_random_bits(random, (uint32_t *)words, 2 * COUNT, NULL)
                       : kjit_random_bits(random, words, COUNT, NULL));
    for (int i = 0; i < COUNT; i++) any |= words[i], all &= words[i];
    ck_assert(any >> 56 == 0xff && all >> 56 == 0 && words[COUNT - 1] && !words[COUNT]);

    if (!rewind) return;
    OK(kjit_random_seed(random, seed, 0));
    finish(kjit_random_normal(random, floats, 5, 0, 1, NULL));
    SAME_BYTES(floats, first, 5 * sizeof *first);
    kjit_random_destroy(random);
}

DEVICE_TEST(each_kind_makes_each_distribution_and_rewinds) {
    // On the host, cuRAND takes one second to seed MRG32k3a and seven to seed MT19937.
    bool on_gpu = kjit_device_native(test_device());
    for (kjit_random_kind kind = 0; kind <= KJIT_RANDOM_SCRAMBLED_SOBOL64; kind++)
        if (on_gpu || kind != KJIT_RANDOM_MT19937) check_kind(kind, on_gpu || kind != KJIT_RANDOM_MRG32K3A);
}

DEVICE_TEST(count_and_alignment_do_not_change_the_values) {
    kjit_random *random = make((kjit_random_desc){.seed = 1234});
    kjit_stream *stream;
    OK(kjit_stream_create(test_device(), &stream));
    float *wanted = buffer(), *x, got[16];
    OK(kjit_alloc(test_device(), &x, 16));
    finish(kjit_random_normal(random, wanted, 8, 0, 1, NULL));
    ck_assert_float_eq_tol(wanted[0], 0.7809736f, 1e-6f);
    for (size_t start = 0; start < 4; start++)
        for (size_t count = start % 2; count < 8; count += 3) {
            OK(kjit_random_seed(random, 1234, 0));
            OK(kjit_zero(test_device(), x, 16));
            OK(kjit_random_normal(random, x + start, count, 0, 1, stream));
            OK(kjit_copy(test_device(), got, x, 16));
            for (size_t i = 0; i < 16; i++)
                ck_assert_float_eq(got[i], i - start < count ? wanted[i - start] : 0);
        }
}

GPU_TEST(a_long_misaligned_output_is_the_same) {
    kjit_random *random = make((kjit_random_desc){.seed = 7});
    size_t count = ((size_t)1 << 25) + 11;
    float *x, *y, wanted[32], got[32];
    OK(kjit_alloc(test_device(), &x, count + 1));
    OK(kjit_alloc(test_device(), &y, count + 1));
    OK(kjit_random_normal(random, x, count + 1, 0, 1, NULL));
    OK(kjit_random_seed(random, 7, 0));
    OK(kjit_random_normal(random, y + 1, count, 0, 1, NULL));
    OK(kjit_copy(test_device(), wanted, x + count - 32, 32));
    OK(kjit_copy(test_device(), got, y + 1 + count - 32, 32));
    SAME_BYTES(got, wanted, sizeof got);
}

DEVICE_TEST(seed_offset_and_streams_pick_the_values) {
    kjit_random *random = make((kjit_random_desc){.seed = 5});
    kjit_stream *streams[2];
    uint32_t *whole = buffer(), *parts = buffer();
    finish(kjit_random_bits(random, whole, 16, NULL));
    OK(kjit_random_seed(random, 5, 4));
    for (int i = 0; i < 2; i++) {
        OK(kjit_stream_create(test_device(), &streams[i]));
        OK(kjit_random_bits(random, parts + 4 * i, 4, streams[i]));
    }
    finish(KJIT_OK);
    SAME_BYTES(parts, whole + 4, 8 * sizeof *whole);
    OK(kjit_random_seed(random, 5 + ((uint64_t)1 << 40), 0));
    finish(kjit_random_bits(random, parts, 16, NULL));
    ck_assert_int_ne(memcmp(parts, whole, 16 * sizeof *whole), 0);
}

DEVICE_TEST(sobol_keeps_its_dimensions_apart) {
    kjit_random *random = make((kjit_random_desc){.kind = KJIT_RANDOM_SOBOL32, .dimensions = 2});
    uint32_t *x = buffer(), quarter = 1u << 30;
    finish(kjit_random_bits(random, x + 1, 8, NULL));
    SAME_BYTES(x + 1,
               ((uint32_t[]){0, 2 * quarter, 3 * quarter, quarter, 0, 2 * quarter, quarter, 3 * quarter}),
               32);
    FAILS(kjit_random_bits(random, x, 7, NULL), KJIT_ERROR_ARGUMENT, "2 dimensions");
    FAILS(kjit_random_bits(random, (uint64_t *)x, 2, NULL), KJIT_ERROR_ARGUMENT, "only 32-bit integers");
    FAILS(kjit_random_seed(random, 1, 0), KJIT_ERROR_ARGUMENT, "takes no seed");
}

DEVICE_TEST(sobol_s_dimensions_stay_apart_in_output_that_is_made_in_parts) {
    enum { LENGTH = (1 << 23) + 4 };
    kjit_random *random = make((kjit_random_desc){.kind = KJIT_RANDOM_SOBOL32, .dimensions = 2});
    uint32_t *x, *wanted = buffer(), got[16];
    OK(kjit_alloc(test_device(), &x, 2 * LENGTH + 1));
    OK(kjit_random_bits(random, x + 1, 2 * LENGTH, NULL));
    OK(kjit_copy_2d(test_device(), got, 8, x + 1 + LENGTH - 8, LENGTH, 8, 2));
    OK(kjit_random_seed(random, 0, LENGTH - 8));
    finish(kjit_random_bits(random, wanted, 16, NULL));
    SAME_BYTES(got, wanted, sizeof got);
}

DEVICE_TEST(mistakes_are_named) {
    kjit_device *gpu = test_device();
    kjit_random *random;
    FAILS(kjit_random_create(gpu, &(kjit_random_desc){.kind = 9}, &random), KJIT_ERROR_ARGUMENT,
          ".kind is 9");
    FAILS(kjit_random_create(gpu, &(kjit_random_desc){.dimensions = 2}, &random), KJIT_ERROR_ARGUMENT,
          "at most 1");
    FAILS(kjit_random_create(gpu, &(kjit_random_desc){.cuda_home = "/nowhere"}, &random),
          KJIT_ERROR_UNAVAILABLE, "/nowhere");
    FAILS(kjit_random_create(gpu, &((kjit_random_desc){.kind = KJIT_RANDOM_MT19937, .offset = 1}), &random),
          KJIT_ERROR_ARGUMENT, "takes no offset");
    OK(kjit_random_create(gpu, NULL, &random));
    float *x = buffer(), host[2];
    FAILS(kjit_random_uniform(random, (int *)x, 2, NULL), KJIT_ERROR_ARGUMENT, "float or double");
    FAILS(kjit_random_bits(random, (short *)x, 2, NULL), KJIT_ERROR_ARGUMENT, "32- or 64-bit integers");
    FAILS(kjit_random_uniform(random, host, 2, NULL), KJIT_ERROR_ARGUMENT, "host memory");
    FAILS(kjit_random_uniform(random, x, 3 * COUNT, NULL), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_random_normal(random, x, 2, 0, -1, NULL), KJIT_ERROR_ARGUMENT, "not negative");
    FAILS(kjit_random_normal(random, x, 2, 1e300, 1, NULL), KJIT_ERROR_ARGUMENT, "finite");
    kjit_stream *stream;
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    FAILS(kjit_random_uniform(random, x, 2, stream), KJIT_ERROR_ARGUMENT, "being recorded");
}
