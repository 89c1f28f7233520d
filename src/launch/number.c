// Integers go through a sign and a magnitude, so that any range can be checked. Floating values go through a
// long double, and are rounded once.
#include "launch/number.h"

#include "base/real.h"
#include "base/types/types.h"

#include <limits.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "integers are widened and cut by their first bytes");

__extension__ typedef unsigned __int128 wide;

struct integer {
    bool negative;
    wide magnitude;
};

// The formats of 8 and 16 bits, which C cannot convert to.
static enum float_format short_format_of(kjit_kind kind) {
    switch (kind) {
    case KJIT_KIND_BFLOAT16: return FLOAT_BF16;
    case KJIT_KIND_FP8_E4M3: return FLOAT_E4M3;
    case KJIT_KIND_FP8_E5M2: return FLOAT_E5M2;
    default: return FLOAT_F16;
    }
}

static bool is_integer(kjit_type type) {
    bool whole_size = type.size && type.size <= sizeof(wide) && (type.size & (type.size - 1)) == 0;
    return type.kind >= KJIT_KIND_BOOL && type.kind <= KJIT_KIND_UNSIGNED && whole_size;
}

static bool is_real(kjit_type type) {
    if (type.kind == KJIT_KIND_BFLOAT16) return type.size == 2;
    if (kjit_kind_is_fp8(type.kind)) return type.size == 1;
    return type.kind == KJIT_KIND_FLOAT &&
           (type.size == 2 || type.size == 4 || type.size == 8 || type.size == sizeof(long double));
}

static bool is_signed(kjit_type type) {
    return type.kind == KJIT_KIND_SIGNED || (type.kind == KJIT_KIND_CHAR && CHAR_MIN < 0);
}

static wide all_ones(uint32_t size) {
    return ~(wide)0 >> (8 * (sizeof(wide) - size));
}

static struct integer read_integer(const kjit_arg *arg) {
    wide bits = 0;
    memcpy(&bits, arg->value, arg->type.size);
    bool negative = is_signed(arg->type) && bits > all_ones(arg->type.size) / 2;
    return (struct integer){negative, negative ? -bits & all_ones(arg->type.size) : bits};
}

static enum conversion write_integer(struct integer value, kjit_type to, struct number *out) {
    wide most = to.kind == KJIT_KIND_BOOL ? 1 : all_ones(to.size);
    if (is_signed(to)) most = most / 2 + value.negative;
    if (value.magnitude > most || (value.negative && !is_signed(to))) return OUT_OF_RANGE;
    wide bits = value.negative ? -value.magnitude : value.magnitude;
    memcpy(out->bytes, &bits, sizeof bits);
    return CONVERTED;
}

static long double decode_short(uint16_t bits, enum float_format format) {
    struct real value = kjit_real_decode(format, bits, 0);
    long double magnitude = value.kind == REAL_NAN        ? NAN
                            : value.kind == REAL_INFINITE ? INFINITY
                                                          : ldexpl(value.significand, value.exponent);
    return value.negative ? -magnitude : magnitude;
}

static uint16_t encode_short(long double value, enum float_format format) {
    struct real parts = {.kind = isnan(value) ? REAL_NAN : REAL_INFINITE, .negative = signbit(value)};
    if (isfinite(value)) {
        int exponent;
        long double scaled = ldexpl(frexpl(fabsl(value), &exponent), 64);
        // On Arm a long double has more than 64 bits. The lowest bit stands for those that are lost.
        uint64_t significand = (uint64_t)scaled | (scaled != truncl(scaled));
        parts = kjit_real_make(parts.negative, significand, exponent - 64);
    }
    return (uint16_t)kjit_real_encode(format, parts, ROUND_NEAREST);
}

union floating {
    uint16_t bits;
    float single;
    double twice;
    long double extended;
};

// A long double holds any of the others, and any 64-bit integer, so a value is rounded only once.
static long double read_real(const kjit_arg *arg) {
    if (is_integer(arg->type)) {
        struct integer value = read_integer(arg);
        return value.negative ? -(long double)value.magnitude : (long double)value.magnitude;
    }
    union floating real = {.bits = 0};
    switch (arg->type.size) {
    case 1:
    case 2:
        return memcpy(&real, arg->value, arg->type.size),
               decode_short(real.bits, short_format_of(arg->type.kind));
    case 4: return memcpy(&real, arg->value, 4), real.single;
    case 8: return memcpy(&real, arg->value, 8), real.twice;
    default: return memcpy(&real, arg->value, sizeof real), real.extended;
    }
}

static enum conversion write_real(long double value, kjit_type to, struct number *out) {
    union floating real = {.twice = 0};
    long double stored;
    switch (to.size) {
    case 1:
    case 2:
        real.bits = encode_short(value, short_format_of(to.kind));
        stored = decode_short(real.bits, short_format_of(to.kind));
        break;
    case 4: stored = real.single = (float)value; break;
    case 8: stored = real.twice = (double)value; break;
    default: return NOT_CONVERTIBLE;
    }
    memcpy(out->bytes, &real, sizeof(double));
    return isfinite(stored) || isnan(value) || stored == value ? CONVERTED : OUT_OF_RANGE;
}

enum conversion kjit_number_convert(const kjit_arg *arg, kjit_type to, struct number *out) {
    if (is_integer(to) && is_integer(arg->type)) return write_integer(read_integer(arg), to, out);
    if (is_real(to) && (is_real(arg->type) || is_integer(arg->type)))
        return write_real(read_real(arg), to, out);
    return NOT_CONVERTIBLE;
}

struct number_spelling kjit_number_spell(const kjit_arg *arg) {
    struct number_spelling out;
    snprintf(out.text, sizeof out.text, "%.*Lg", is_integer(arg->type) ? 20 : 9, read_real(arg));
    return out;
}
