// Integers go through a sign and a magnitude, so that any range can be checked. Floating values go through a
// long double, and are rounded once.
#include "launch/number.h"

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
struct short_format {
    int fraction_bits, bias;
    int sign, largest; // The bits of -0, and of the largest finite value.
    bool has_infinity; // It follows that. The rest are NaNs.
};

static struct short_format short_format_of(kjit_kind kind) {
    switch (kind) {
    case KJIT_KIND_BFLOAT16: return (struct short_format){7, 127, 0x8000, 0x7f7f, true};
    case KJIT_KIND_FP8_E4M3: return (struct short_format){3, 7, 0x80, 0x7e, false};
    case KJIT_KIND_FP8_E5M2: return (struct short_format){2, 15, 0x80, 0x7b, true};
    default: return (struct short_format){10, 15, 0x8000, 0x7bff, true};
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

static long double decode_short(uint16_t bits, struct short_format format) {
    int one = 1 << format.fraction_bits, rest = bits & (format.sign - 1), fraction = rest % one,
        exponent = rest / one;
    long double magnitude = rest > format.largest + format.has_infinity ? NAN
                            : rest > format.largest                     ? INFINITY
                            : exponent ? ldexpl(one + fraction, exponent - format.bias - format.fraction_bits)
                                       : ldexpl(fraction, 1 - format.bias - format.fraction_bits);
    return bits & format.sign ? -magnitude : magnitude;
}

static uint16_t encode_short(long double value, struct short_format format) {
    if (isnan(value)) return (uint16_t)(format.sign - 1);
    int lowest = 1 - format.bias, exponent = value == 0 ? lowest : ilogbl(value);
    if (exponent < lowest) exponent = lowest;
    long bits = format.largest + 1;
    // The significand's leading 1 adds itself to the exponent, and so does a carry from the rounding.
    if (exponent <= format.bias + 1)
        bits = ((long)(exponent - lowest) << format.fraction_bits) +
               labs(lrintl(ldexpl(value, format.fraction_bits - exponent)));
    return (uint16_t)((bits > format.largest ? format.largest + 1 : bits) |
                      (signbit(value) ? format.sign : 0));
}

union real {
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
    union real real = {.bits = 0};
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
    union real real = {.twice = 0};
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
