// The conversion of a number to a parameter's type.
#include "support/test.h"

#include "launch/number.h"

#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <math.h>

static const kjit_type half = {KJIT_KIND_FLOAT, .size = 2}, bfloat = {KJIT_KIND_BFLOAT16, .size = 2};
static struct number out;

#define CONVERT(x, to) kjit_number_convert(&(kjit_arg){(__typeof__(x)[]){x}, KJIT_TYPE_OF(x)}, to, &out)
#define REFUSED(x, type, why) ck_assert_int_eq(CONVERT(x, KJIT_TYPE_OF((type)0)), why)
#define BECOMES(x, type)                                                 \
    do {                                                                 \
        ck_assert_int_eq(CONVERT(x, KJIT_TYPE_OF((type)0)), CONVERTED);  \
        expect_bytes(&(type){(type)(x)}, sizeof(type), #x " as " #type); \
    } while (0)

static void expect_bytes(const void *wanted, size_t size, const char *what) {
    ck_assert_msg(memcmp(out.bytes, wanted, size) == 0, "%s has other bytes than C gives", what);
}

static int bits_of(double value, kjit_type to) {
    return CONVERT(value, to) == CONVERTED ? out.bytes[0] | out.bytes[1] << 8 : -1;
}

TEST(integers_convert_up_to_their_limits) {
    BECOMES(-128, signed char);
    BECOMES(127, signed char);
    BECOMES(255, unsigned char);
    BECOMES((size_t)INT_MAX, int);
    BECOMES((long)INT_MIN, int);
    BECOMES((signed char)-1, long);
    BECOMES(UINT_MAX, long);
    BECOMES(LONG_MIN, __int128);
    BECOMES(LONG_MAX, unsigned long);
    BECOMES(1, bool);
    BECOMES((bool)1, short);
    REFUSED(-129, signed char, OUT_OF_RANGE);
    REFUSED(128, signed char, OUT_OF_RANGE);
    REFUSED(256, unsigned char, OUT_OF_RANGE);
    REFUSED((size_t)INT_MAX + 1, int, OUT_OF_RANGE);
    REFUSED((long)INT_MIN - 1, int, OUT_OF_RANGE);
    REFUSED(-1, unsigned long, OUT_OF_RANGE);
    REFUSED(ULONG_MAX, long, OUT_OF_RANGE);
    REFUSED(2, bool, OUT_OF_RANGE);
}

TEST(floating_values_round_as_in_c) {
    BECOMES(0.1, float);
    BECOMES(0.1F, double);
    BECOMES(0.1L, double);
    BECOMES(-0.0, float);
    BECOMES(1e-60, float);
    BECOMES(-HUGE_VAL, float);
    BECOMES((double)FLT_MAX, float);
    BECOMES(-7, float);
    BECOMES(0x8000008000000001UL, float); // By way of a double it would round down.
    REFUSED(1e39, float, OUT_OF_RANGE);
    REFUSED(-1e39, float, OUT_OF_RANGE);
    REFUSED(2.0, int, NOT_CONVERTIBLE);
    REFUSED(1.0F, bool, NOT_CONVERTIBLE);
}

TEST(sixteen_bit_formats_round_to_nearest_even) {
    ck_assert_int_eq(bits_of(1, half), 0x3c00);
    ck_assert_int_eq(bits_of(-0.0, half), 0x8000);
    ck_assert_int_eq(bits_of(1 + 0x1p-11, half), 0x3c00);
    ck_assert_int_eq(bits_of(1 + 0x3p-11, half), 0x3c02);
    ck_assert_int_eq(bits_of(0x1p-24, half), 1);
    ck_assert_int_eq(bits_of(0x1p-25, half), 0);
    ck_assert_int_eq(bits_of(65519, half), 0x7bff);
    ck_assert_int_eq(bits_of(65520, half), -1);
    ck_assert_int_eq(bits_of(-HUGE_VAL, half), 0xfc00);
    ck_assert_int_eq(bits_of(NAN, half), 0x7fff);
    ck_assert_int_eq(bits_of(-2.5, bfloat), 0xc020);
    ck_assert_int_eq(bits_of(FLT_MAX, bfloat), -1);
}

TEST(short_formats_ignore_the_hosts_rounding_mode) {
    fesetround(FE_UPWARD);
    ck_assert_int_eq(bits_of(1 + 0x1p-12, half), 0x3c00);
    ck_assert_int_eq(CONVERT(1 + 0x1p-11L + LDBL_EPSILON, half), CONVERTED);
    ck_assert_int_eq(out.bytes[0], 1);
}

TEST(every_finite_half_survives_a_round_trip) {
    int wrong = 0;
    for (int bits = 0; bits < 0x10000; bits++) {
        if ((bits & 0x7c00) == 0x7c00) continue;
        double value;
        kjit_number_convert(&(kjit_arg){&(uint16_t){bits}, half}, KJIT_TYPE_OF(value), &out);
        memcpy(&value, out.bytes, sizeof value);
        wrong += bits_of(value, half) != bits;
    }
    ck_assert_int_eq(wrong, 0);
}
