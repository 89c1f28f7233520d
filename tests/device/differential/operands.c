// Makes each form's operands: edge values first, and then seeded random ones.
#include "device/differential/operands.h"

#include "base/arena.h"

#include <math.h>
#include <string.h>

// SplitMix64. Use it once in a statement: C does not say in which order two calls would run.
static uint64_t draw(uint64_t *seed) {
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static int below(uint64_t *seed, size_t limit) {
    return (int)(draw(seed) % limit);
}

// A shift's count: mostly near the widths, and sometimes with high bits that hardware might drop.
static uint64_t shift_count(uint64_t *seed) {
    static const uint32_t edges[] = {0,  1,   15,  16,  31,      32,         33, 63,
                                     64, 255, 256, 257, 0x10001, 0x80000000, ~0u};
    return below(seed, 3) ? (uint64_t)below(seed, 68) : edges[below(seed, COUNT_OF(edges))];
}

// A bit field's position or length, which PTX defines up to 255.
static uint64_t bit_field(uint64_t *seed) {
    uint64_t value = shift_count(seed) & 0xff;
    return value >> below(seed, 2);
}

static uint64_t lane(uint64_t *seed) {
    return draw(seed) & 31;
}

static uint64_t offset(uint64_t *seed) {
    return (uint32_t)(below(seed, 4) ? below(seed, 9) - 4 : below(seed, 71) - 35);
}

static uint64_t segment(uint64_t *seed) {
    return draw(seed) & 0x1f1f;
}

// Within [-2 pi, 2 pi], where sin.approx and cos.approx are at their best.
static uint64_t angle(uint64_t *seed) {
    static const uint32_t edges[] = {0, 0x80000000, 1, 0x80000001, 0x7f800000, 0xff800000, 0x7fc00000};
    if (!below(seed, 16)) return edges[below(seed, COUNT_OF(edges))];
    float value = (float)(below(seed, 1 << 24) - (1 << 23)) * 0x1.92p-21f;
    if (!below(seed, 4)) value = ldexpf(value, -below(seed, 30));
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// So few values that lanes often agree.
static uint64_t few(uint64_t *seed) {
    return below(seed, 16) ? 7 : (uint64_t)below(seed, 3) << 30;
}

#define INTEGERS(bits, register_bits)                                                             \
    {"b" #bits, register_bits, bits, 1, 0, NULL}, {"u" #bits, register_bits, bits, 1, 0, NULL}, { \
        "s" #bits, register_bits, bits, 1, 0, NULL                                                \
    }

static const struct kind all_kinds[] = {
    INTEGERS(8, 16),
    INTEGERS(16, 16),
    INTEGERS(32, 32),
    INTEGERS(64, 64),
    {"pred", 1, 1, 1, 0, NULL},
    {"s16x2", 32, 16, 2, 0, NULL},
    {"u16x2", 32, 16, 2, 0, NULL},
    {"f16", 16, 16, 1, 10, NULL},
    {"f16x2", 32, 16, 2, 10, NULL},
    {"bf16", 16, 16, 1, 7, NULL},
    {"bf16x2", 32, 16, 2, 7, NULL},
    {"e4m3x2", 16, 8, 2, 3, NULL},
    {"e5m2x2", 16, 8, 2, 2, NULL},
    {"tf32", 32, 32, 1, 23, NULL},
    {"f32", 32, 32, 1, 23, NULL},
    {"f32x2", 64, 32, 2, 23, NULL},
    {"f64", 64, 64, 1, 52, NULL},
    {"count", 32, 32, 1, 0, shift_count},
    {"field", 32, 32, 1, 0, bit_field},
    {"lane", 32, 32, 1, 0, lane},
    {"offset", 32, 32, 1, 0, offset},
    {"segment", 32, 32, 1, 0, segment},
    {"angle", 32, 32, 1, 23, angle},
    {"few", 32, 32, 1, 0, few},
};

const struct kind *kind_named(const char *name, size_t length) {
    for (const struct kind *kind = all_kinds; kind < all_kinds + COUNT_OF(all_kinds); kind++)
        if (strlen(kind->name) == length && memcmp(kind->name, name, length) == 0) return kind;
    return NULL;
}

static int bias_of(const struct kind *kind) {
    return (1 << (kind->element_bits - kind->fraction_bits - 2)) - 1;
}

double kind_value(const struct kind *kind, uint64_t bits) {
    int bias = bias_of(kind), field = (int)(low_bits(bits, kind->element_bits - 1) >> kind->fraction_bits);
    double fraction = ldexp((double)low_bits(bits, kind->fraction_bits), -kind->fraction_bits);
    double value = field > 2 * bias ? (fraction != 0 ? NAN : INFINITY)
                                    : ldexp(fraction + (field > 0), (field ? field : 1) - bias);
    return bits >> (kind->element_bits - 1) & 1 ? -value : value;
}

// Truncates. Whatever is too large, or no number, becomes the largest number.
static uint64_t bits_near(const struct kind *kind, double value) {
    int bias = bias_of(kind), exponent;
    uint64_t sign = (uint64_t)(value < 0) << (kind->element_bits - 1);
    if (value == 0) return 0;
    frexp(value, &exponent);
    if (!isfinite(value) || exponent > bias + 1)
        return sign | (((uint64_t)(2 * bias + 1) << kind->fraction_bits) - 1);
    if (exponent < 2 - bias) exponent = 2 - bias;
    return sign | (((uint64_t)(exponent + bias - 2) << kind->fraction_bits) +
                   (uint64_t)ldexp(fabs(value), kind->fraction_bits + 1 - exponent));
}

// The most telling come first. Each operand's NaN has its own payload, to show which one survives.
enum { FLOAT_EDGES = 48, INTEGER_EDGES = 32 };

static uint64_t float_edge(const struct kind *kind, int index, int position) {
    static const double numbers[] = {1.5,   2.5, 0.25, 127.5, 128.5,  255.5,  32767.5, 65504,
                                     65520, 448, 464,  57344, 0x1p31, 0x1p32, 0x1p63,  0x1p64};
    if (index >= 16) return bits_near(kind, index % 2 ? -numbers[index / 2 - 8] : numbers[index / 2 - 8]);
    uint64_t sign = (uint64_t)1 << (kind->element_bits - 1), least = (uint64_t)1 << kind->fraction_bits;
    uint64_t one = least * bias_of(kind), infinity = 2 * one + least;
    uint64_t quiet = infinity | least / 2 | position, signalling = sign | infinity | (least / 4 + position);
    const uint64_t edges[] = {0,          sign,        infinity,           sign | one, quiet,
                              signalling, 1,           sign | infinity,    one,        infinity - 1,
                              least,      one - least, sign | (least - 1), one + 1,    sign | (infinity - 1),
                              one - 1};
    return edges[index];
}

static uint64_t integer_edge(const struct kind *kind, int index) {
    uint64_t sign = (uint64_t)1 << (kind->element_bits - 1), root = (uint64_t)1 << kind->element_bits / 2;
    const uint64_t edges[INTEGER_EDGES] = {
        0,      -1,       sign,  sign - 1, 1,         2,          -2,         sign + 1,
        root,   root - 1, -root, 3,        0x7fffff,  0x800000,   0x80808080, 0x7f7f7f7f,
        0x7f,   0x80,     0xff,  0x100,    -0x80,     -0x81,      0x7fff,     0x8000,
        0xffff, -0x8001,  65519, 65520,    0x1000001, 0x7fffffff, 0x80000000, -0x80000001ll};
    return edges[index];
}

static int edge_count(const struct kind *kind) {
    return kind->fraction_bits ? FLOAT_EDGES : INTEGER_EDGES;
}

static uint64_t edge(const struct kind *kind, int index, int position) {
    return kind->fraction_bits ? float_edge(kind, index, position) : integer_edge(kind, index);
}

// Random bits, often with a tail that is a tie for rounding, or just beside one.
static uint64_t random_bits(uint64_t *seed, int width) {
    uint64_t bits = draw(seed);
    if (below(seed, 2)) {
        int tail = below(seed, width);
        bits = (bits | 1) << tail;
        bits += below(seed, 2) ? 0 : below(seed, 3) - 1;
    }
    return low_bits(bits, width);
}

static uint64_t random_integer(const struct kind *kind, uint64_t *seed) {
    uint64_t bits = random_bits(seed, kind->element_bits);
    if (below(seed, 2)) bits >>= below(seed, kind->element_bits);
    return below(seed, 4) ? bits : -bits;
}

// Mostly of ordinary size, or near the limits of some format or integer type.
static uint64_t random_float(const struct kind *kind, uint64_t *seed) {
    static const int limits[] = {-149, -133, -126, -24, -14, -9, -6, 7, 15, 23, 31, 52, 63, 127};
    int bias = bias_of(kind), field = below(seed, 2 * bias + 1), spread = below(seed, 5) - 2;
    switch (below(seed, 8)) {
    case 0: break;
    case 1: field = spread < 0 ? 0 : spread; break;
    case 2:
    case 3: field = bias + limits[below(seed, COUNT_OF(limits))] + spread; break;
    default: field = bias + spread + below(seed, 9) - 4;
    }
    if (field < 0 || field > 2 * bias) field = bias + spread;
    uint64_t sign = draw(seed) & 1;
    return sign << (kind->element_bits - 1) | (uint64_t)field << kind->fraction_bits |
           random_bits(seed, kind->fraction_bits);
}

// One that equals or cancels the operands before it, or takes their product or quotient to a limit.
static uint64_t related(const struct kind *kind, const uint64_t *values, int position, uint64_t *seed) {
    uint64_t last = values[position - 1];
    if (!kind->fraction_bits) return below(seed, 2) ? last : -last;
    double a = kind_value(kind, values[0]), b = kind_value(kind, last);
    double limit = ldexp(1, below(seed, 4) ? 1 - bias_of(kind) : bias_of(kind));
    if (position == 2) return bits_near(kind, -a * b);
    switch (below(seed, 4)) {
    case 0: return last;
    case 1: return bits_near(kind, -a);
    case 2: return a == 0 ? 0 : bits_near(kind, limit / a);
    default: return bits_near(kind, a / limit);
    }
}

static uint64_t mixed(const struct kind *const *kinds, const uint64_t *values, int position, uint64_t *seed) {
    const struct kind *kind = kinds[position];
    int choice = below(seed, 10), nudge = below(seed, 2) ? 0 : below(seed, 3) - 1;
    if (choice == 0) return edge(kind, below(seed, edge_count(kind)), position) + nudge;
    if (choice < 4 && position > 0 && kinds[position - 1] == kind)
        return related(kind, values, position, seed) + nudge;
    return kind->fraction_bits ? random_float(kind, seed) : random_integer(kind, seed);
}

void make_operands(const struct kind *const *kinds, int count, int index, uint64_t *values) {
    uint64_t seed = (uint64_t)index << 32;
    int side = count == 1 ? edge_count(kinds[0]) : count == 2 ? 16 : 6;
    int grid = count == 1 ? side : count == 2 ? side * side : side * side * side;
    // The grid is over the last three operands, since a carry chain starts with its set-up.
    for (int i = 0, digits = index; i < count; i++) {
        const struct kind *kind = kinds[i];
        bool on_grid = index < grid && i >= count - 3;
        uint64_t value = kind->special ? kind->special(&seed)
                         : on_grid     ? edge(kind, digits % side, i)
                                       : mixed(kinds, values, i, &seed);
        if (on_grid) digits /= side;
        values[i] = low_bits(value, kind->element_bits);
        if (kind->elements == 2)
            values[i] |= low_bits(mixed(kinds, values, i, &seed), kind->element_bits) << kind->element_bits;
    }
}
