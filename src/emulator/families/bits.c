// Counting, finding, extracting and rearranging bits.
#include "emulator/families/families.h"

#define WIDTH type_bits(in->types[0])
#define A extend(a, in->types[0])

static uint64_t ones(unsigned count) {
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static unsigned length_of(uint64_t a) {
    return a ? 64 - (unsigned)__builtin_clzll(a) : 0;
}

static uint64_t reversed(uint64_t a) {
    a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
    a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
    return __builtin_bswap64((a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f));
}

static uint32_t highest(const struct instruction *in, uint64_t a) {
    unsigned length = length_of(type_is_signed(in->types[0]) && a >> 63 ? ~a : a);
    return length && HAS(in, shiftamt) ? WIDTH - length : length - 1;
}

static uint32_t nth_set(uint32_t mask, uint32_t base, int64_t offset) {
    if (offset == 0) return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    int step = offset > 0 ? 1 : -1;
    for (uint32_t at = base; at < 32; at += (uint32_t)step)
        if (mask >> at & 1 && (offset -= step) == 0) return at;
    return UINT32_MAX;
}

LANEWISE(count_ones, uint64_t, __builtin_popcountll(A))
LANEWISE(count_leading_zeros, uint64_t, WIDTH - length_of(A))
LANEWISE(reverse, uint64_t, reversed(a) >> (64 - WIDTH))
LANEWISE(find_highest, uint64_t, highest(in, A))
LANEWISE(find_nth, uint32_t, nth_set(a, b, (int32_t)c))

// `a` is already extended, so a field that runs off its end finds the right bits there.
static uint64_t field_of(uint64_t a, unsigned start, unsigned length, bool is_signed) {
    uint64_t above = is_signed && a >> 63 ? UINT64_MAX : 0;
    uint64_t field = start < 64 ? ((a ^ above) >> start) ^ above : above;
    if (length == 0 || length >= 64) return length ? field : 0;
    return is_signed && field >> (length - 1) & 1 ? field | ~ones(length) : field & ones(length);
}

static uint64_t inserted(uint64_t field, uint64_t into, unsigned start, unsigned length) {
    return start < 64 ? (into & ~(ones(length) << start)) | (field & ones(length)) << start : into;
}

// A count of bits in a word, as .wrap or .clamp reads it.
static unsigned limited(const struct instruction *in, uint64_t count) {
    return HAS(in, wrap) ? count & 31 : (uint32_t)count < 32 ? (uint32_t)count : 32;
}

static uint64_t joined(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

LANEWISE(extract, uint64_t, field_of(A, b & 0xff, c & 0xff, type_is_signed(in->types[0])))
LANEWISE(insert, uint64_t, inserted(a, b, c & 0xff, d & 0xff))
LANEWISE(extend_field, uint64_t, field_of(A, 0, limited(in, b), type_is_signed(in->types[0])))
LANEWISE(make_mask, uint64_t, ones(limited(in, b)) << limited(in, a))
LANEWISE(funnel_left, uint32_t, joined(b, a) << limited(in, c) >> 32)
LANEWISE(funnel_right, uint32_t, joined(b, a) >> limited(in, c))

// The named modes are the general one with a selector from a table.
static uint32_t selector_of(const struct instruction *in, uint32_t c) {
    uint64_t four = HAS(in, f4e)    ? 0x6543543243213210
                    : HAS(in, b4e)  ? 0x0123701267015670
                    : HAS(in, rc8)  ? 0x3333222211110000
                    : HAS(in, ecl)  ? 0x3333322232113210
                    : HAS(in, ecr)  ? 0x3210221011100000
                    : HAS(in, rc16) ? 0x3232101032321010
                                    : 0;
    return four ? (uint32_t)(four >> 16 * (c & 3)) : c;
}

static uint32_t permuted(uint64_t bytes, uint32_t selector) {
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint32_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

LANEWISE(permute, uint32_t, permuted(joined(b, a), selector_of(in, c)))

static uint32_t looked_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
    uint64_t result = 0;
    for (unsigned i = 0; i < 8; i++)
        if (table >> i & 1) result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return (uint32_t)result;
}

LANEWISE(look_up, uint64_t, looked_up(a, b, c, d))

static void look_up_and_test(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) {
        uint32_t result = looked_up(ROW(2)[i], ROW(3)[i], ROW(4)[i], ROW(5)[i]);
        bool with = ROW(6)[i] & 1;
        ROW(0)[i] = result;
        ROW(1)[i] = HAS(in, and) ? result && with : result || with;
    }
}

static const struct form forms[] = {
    {"popc b32|b64", "d0", count_ones, NULL},
    {"clz b32|b64", "d0", count_leading_zeros, NULL},
    {"brev b32|b64", "d0", reverse, NULL},
    {"bfind shiftamt? u32|u64|s32|s64", "d0", find_highest, NULL},
    {"fns b32", "d0uu", find_nth, NULL},
    {"bfe u32|u64|s32|s64", "d0uu", extract, NULL},
    {"bfi b32|b64", "d00uu", insert, NULL},
    {"szext wrap|clamp u32|s32", "d0u", extend_field, NULL},
    {"bmsk wrap|clamp b32", "duu", make_mask, NULL},
    {"shf l wrap|clamp b32", "d00u", funnel_left, NULL},
    {"shf r wrap|clamp b32", "d00u", funnel_right, NULL},
    {"prmt b32 f4e|b4e|rc8|ecl|ecr|rc16?", "d000", permute, NULL},
    {"lop3 b32", "d000u", look_up, NULL},
    {"lop3 and|or b32", "D000up", look_up_and_test, NULL},
};

FAMILY(bits, "Bit fields", forms);
