// Which differences the default tolerance takes for rounding. The numbers are made on the host, so that many
// sums can be tried.
#include "support/test.h"
#include "tune/check/rounding.h"
#include "tune/space.h"

enum { MOST = 8192, SEEDS = 20, MANY = 1 << 18 };

static double wanted[MANY], got[MANY];

static wide bits_of(enum number_format format, double value) {
    wide bits = 0;
    float narrow = (float)value;
    if (format == FORMAT_DOUBLE) memcpy(&bits, &value, sizeof value);
    if (format != FORMAT_DOUBLE) memcpy(&bits, &narrow, sizeof narrow);
    return format == FORMAT_BFLOAT16 ? (bits + 0x8000) >> 16 : bits;
}

static bool passes(enum number_format format, size_t count) {
    struct column column = {.size = format == FORMAT_DOUBLE  ? 8
                                    : format == FORMAT_FLOAT ? 4
                                                             : 2,
                            .format = format,
                            .count = count};
    struct part_tally part = {0};
    struct extremes most = {0};
    struct tally tally = {0};
    kjit_rounding_allow(&column);
    for (size_t i = 0; i < count; i++)
        tally_number(&part, &most, &column, bits_of(format, got[i]), bits_of(format, wanted[i]), i);
    tally_merge_extremes(&tally, most);
    for (unsigned band = 0; band < BANDS; band++) tally_merge_band(&tally, &part, band);
    return kjit_rounding_explains(&column, &tally);
}

// From -1 to 1.
static double draw(uint64_t *state) {
    return (double)(kjit_random_next(state) >> 11) * 0x1p-52 - 1;
}

// Each is a sum of terms of either sign, in floats: in order for `wanted`, and in four parts for `got`.
static void make_sums(uint64_t seed, size_t count, int terms) {
    for (size_t i = 0; i < count; i++) {
        float whole = 0, parts[4] = {0};
        for (int j = 0; j < terms; j++) {
            float term = (float)draw(&seed);
            whole += term;
            parts[j % 4] += term;
        }
        wanted[i] = (double)whole;
        got[i] = (double)(parts[0] + parts[1] + parts[2] + parts[3]);
    }
}

static const struct {
    size_t count;
    int terms;
} SUMS[] = {{64, 256}, {1024, 1024}, {8192, 64}};

// By chance a sum now and then cancels too far for its buffer to vouch for it.
TEST_EACH(reordered_sums_pass, SUMS) {
    int floats = 0, rectified = 0, shorts = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        make_sums(seed, SUMS[_i].count, SUMS[_i].terms);
        floats += passes(FORMAT_FLOAT, SUMS[_i].count);
        shorts += passes(FORMAT_BFLOAT16, SUMS[_i].count);
        for (size_t i = 0; i < SUMS[_i].count; i++) {
            wanted[i] = fmax(wanted[i], 0);
            got[i] = fmax(got[i], 0);
        }
        rectified += passes(FORMAT_FLOAT, SUMS[_i].count);
    }
    ck_assert_int_ge(floats, SEEDS - 2);
    ck_assert_int_ge(rectified, SEEDS - 2);
    ck_assert_int_ge(shorts, SEEDS - 2);
}

TEST(one_wrong_number_among_reordered_sums_fails) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        make_sums(seed, MOST, 16);
        got[5] += 1e-3;
        ck_assert(!passes(FORMAT_FLOAT, MOST));
        // Nor does it help that huge numbers are off in their last place.
        for (size_t i = 0; i < MOST; i += 2) {
            wanted[i] = -1e9;
            got[i] = -1e9 + (i % 4 ? 64 : -64);
        }
        ck_assert(!passes(FORMAT_FLOAT, MOST));
    }
}

static const struct {
    enum number_format format;
    double last_place;
} FORMATS[] = {{FORMAT_BFLOAT16, 0x1p-7}, {FORMAT_FLOAT, 0x1p-23}, {FORMAT_DOUBLE, 0x1p-52}};

TEST_EACH(large_numbers_and_their_rounding_excuse_no_small_one, FORMATS) {
    uint64_t state = 1;
    for (size_t i = 0; i < MOST; i++) {
        wanted[i] = 1e4 * (2 + draw(&state));
        got[i] = wanted[i] * (1 + FORMATS[_i].last_place * draw(&state));
    }
    ck_assert(passes(FORMATS[_i].format, MOST));
    wanted[3] = 1e4 * FORMATS[_i].last_place;
    for (int tenths = 0; tenths < 8; tenths++) {
        got[3] = wanted[3] * tenths / 10;
        ck_assert(!passes(FORMATS[_i].format, MOST));
    }
}

TEST(a_tail_that_is_cut_off_fails) {
    uint64_t state = 1;
    for (size_t i = 0; i < MOST; i++) {
        wanted[i] = exp(-20 * fabs(draw(&state)));
        got[i] = wanted[i] < 2.1e-9 ? 0 : wanted[i] * (1 + 1e-6 * draw(&state));
    }
    ck_assert(!passes(FORMAT_FLOAT, MOST));
}

TEST(a_small_term_that_is_left_out_fails) {
    uint64_t state = 1;
    for (size_t i = 0; i < MOST; i++) {
        wanted[i] = 1e4 * draw(&state);
        got[i] = wanted[i] - 0.01;
    }
    ck_assert(!passes(FORMAT_FLOAT, MOST));
}

TEST(the_same_error_over_many_sizes_fails) {
    uint64_t state = 1;
    for (size_t i = 0; i < MOST; i++) {
        wanted[i] = pow(1e4, draw(&state));
        got[i] = wanted[i] + 1e-3 * draw(&state);
    }
    ck_assert(!passes(FORMAT_FLOAT, MOST));
}

// As when the last 16 of 4,096 positive terms are left out, or a mean is divided by the wrong count.
TEST(a_bias_within_a_short_float_s_last_place_fails) {
    uint64_t state = 1;
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        for (size_t i = 0; i < MOST; i++) {
            wanted[i] = draw(&state) + (is_signed ? 0 : 20);
            got[i] = wanted[i] * 255 / 256;
        }
        ck_assert(!passes(FORMAT_BFLOAT16, MOST));
    }
    for (size_t i = MOST / 50; i < MOST; i++) got[i] = wanted[i];
    for (size_t i = 0; i < MOST / 50; i++) got[i] = wanted[i] * 0.98;
    ck_assert(!passes(FORMAT_BFLOAT16, MOST));
}

// One of 2,048 positive terms tips only a tenth of the sums over.
TEST(a_bias_far_within_a_bfloat16_s_last_place_fails) {
    uint64_t state = 1;
    for (size_t i = 0; i < MOST; i++) {
        wanted[i] = 600 + 30 * draw(&state);
        got[i] = wanted[i] * (1 + 1e-6 * draw(&state));
    }
    ck_assert(passes(FORMAT_BFLOAT16, MOST));
    for (size_t i = 0; i < MOST; i++) got[i] -= 0.3;
    ck_assert(!passes(FORMAT_BFLOAT16, MOST));
}

// As sums of either sign whose terms are about `size`.
static void make_noisy(uint64_t seed, size_t count, double size) {
    for (size_t i = 0; i < count; i++) {
        wanted[i] = size * (draw(&seed) + draw(&seed));
        got[i] = wanted[i] + size * 1e-6 * draw(&seed);
    }
}

TEST(a_long_tail_hides_no_crowd_of_small_numbers) {
    make_noisy(1, MANY, 1e4);
    ck_assert(passes(FORMAT_FLOAT, MANY));
    for (size_t i = 0; i < 8; i++) {
        wanted[i] = 0.002;
        got[i] = 0;
    }
    ck_assert(!passes(FORMAT_FLOAT, MANY));
}

TEST(short_floats_that_are_tipped_over_excuse_no_other) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t state = seed;
        make_noisy(seed, MANY / 4, 1);
        wanted[5] = 1;
        got[5] = 1.1;
        ck_assert(!passes(FORMAT_BFLOAT16, MANY / 4));
        for (size_t i = 0; i < 1024; i++) {
            wanted[i] = i < 8 ? 0.01 : 1e4 * (2 + draw(&state));
            got[i] = wanted[i] * (1 + (i < 8 ? 0.3 : 0x1p-8) * draw(&state));
        }
        ck_assert(!passes(FORMAT_BFLOAT16, 1024));
    }
}

TEST(an_index_that_is_stored_in_a_float_gets_no_tolerance) {
    wanted[0] = 7 * 0x1p-149;
    got[0] = 8 * 0x1p-149;
    ck_assert(!passes(FORMAT_FLOAT, 1));
}

TEST(numbers_that_decay_into_subnormal_ones_pass) {
    uint64_t state = 1;
    for (size_t i = 0; i < MOST; i++) {
        wanted[i] = exp(-110 * fabs(draw(&state)));
        got[i] = wanted[i] * (1 + 1e-7 * draw(&state));
    }
    ck_assert(passes(FORMAT_FLOAT, MOST));
}

TEST(halves_are_read_exactly) {
    ck_assert(half_value(0x3c00) == 1 && half_value(0xc100) == -2.5 && half_value(0x7bff) == 65504);
    ck_assert(half_value(0x0001) == 0x1p-24 && half_value(0x0400) == 0x1p-14);
    ck_assert(isinf(half_value(0xfc00)) && isnan(half_value(0xfffb)));
}
