// Atomic operations and fences. One thread runs at a time, so each is a plain read and write.
#include "device/emulator/families/atomics.h"

#include "device/emulator/families/families.h"
#include "device/emulator/run/race.h"
#include "device/emulator/scalar/softfloat.h"

static uint64_t combine_floats(const struct instruction *in, enum float_format format, uint64_t old,
                               uint64_t operand, unsigned mode) {
    return HAS(in, add) ? kjit_float_add(format, old, operand, mode)
                        : kjit_float_extreme(format, old, operand, HAS(in, max), mode);
}

uint64_t kjit_emu_combine(const struct instruction *in, uint64_t old, uint64_t operand) {
    unsigned type = in->types[0];
    old = extend(old, type), operand = extend(operand, type);
    if (HAS(in, add)) return old + operand;
    if (HAS(in, and)) return old & operand;
    if (HAS(in, or)) return old | operand;
    if (HAS(in, xor)) return old ^ operand;
    if (HAS(in, inc)) return old >= operand ? 0 : old + 1;
    if (HAS(in, dec)) return old == 0 || old > operand ? operand : old - 1;
    if (HAS(in, exch)) return operand;
    bool less = type_is_signed(type) ? (int64_t)old < (int64_t)operand : old < operand;
    return less == HAS(in, min) ? old : operand;
}

static uint64_t updated(const struct instruction *in, uint64_t old, uint64_t operand, bool in_shared) {
    unsigned type = in->types[0];
    if (!type_is_float(type)) return kjit_emu_combine(in, old, operand);
    if (type == TYPE_f64) {
        // Global memory passes a NaN on as it is.
        if (!in_shared && float_is_nan(FLOAT_F64, operand)) return operand;
        if (!in_shared && float_is_nan(FLOAT_F64, old)) return old;
        return kjit_float_add(FLOAT_F64, operand, old, ROUND_NEAREST);
    }
    // In global memory, and only there, single precision flushes subnormal numbers.
    if (type == TYPE_f32)
        return combine_floats(in, FLOAT_F32, old, operand, in_shared ? ROUND_NEAREST : FLOAT_FLUSH);
    enum float_format format = type == TYPE_f16 || type == TYPE_f16x2 ? FLOAT_F16 : FLOAT_BF16;
    return combine_floats(in, format, old & 0xffff, operand & 0xffff, ROUND_NEAREST) |
           combine_floats(in, format, old >> 16 & 0xffff, operand >> 16 & 0xffff, ROUND_NEAREST) << 16;
}

// How many rows one value of the instruction takes.
static uint32_t part_count(const struct instruction *in) {
    return HAS(in, v8) ? 8 : HAS(in, v4) ? 4 : HAS(in, v2) || in->types[0] == TYPE_b128 ? 2 : 1;
}

// `detail` is the index of the address, which follows the results and comes before the operands.
static void update_lane(struct rows *rows, const struct instruction *in, const struct access *access,
                        uint32_t lane) {
    const uint32_t count = part_count(in), size = access->size / count, operands = in->detail + 1;
    unsigned char *bytes = access->bytes[lane];
    uint64_t old[8] = {0};
    bool equal = true;
    for (uint32_t part = 0; part < count; part++) {
        old[part] = load_bytes(bytes + (size_t)part * size, size);
        equal &= !((old[part] ^ ROW(operands + part)[lane]) << (64 - 8 * size));
    }
    for (uint32_t part = 0; part < count; part++) {
        uint64_t value = !HAS(in, cas) ? updated(in, old[part], ROW(operands + part)[lane],
                                                 access->shared_lanes >> lane & 1)
                         : equal       ? ROW(operands + count + part)[lane]
                                       : old[part];
        store_bytes(bytes + (size_t)part * size, size, value);
    }
    for (uint32_t part = 0; part < in->detail; part++) ROW(part)[lane] = old[part];
    if (in->detail) note_poll(warp_of(rows), access->addresses[lane] ^ old[0]);
}

static void atomic(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct access access;
    begin_access(&access, in, ACCESS_ATOMIC, space_of(in),
                 in->types[0] == TYPE_b128 ? 16 : type_bits(in->types[0]) / 8 * part_count(in));
    kjit_emu_resolve(warp, &access, ROW(in->detail), in->offset, lanes);
    if (HAS(in, release) || HAS(in, acq_rel)) kjit_emu_fence(warp, lanes);
    EACH_LANE(i, lanes) {
        kjit_emu_acquire(warp, i, access.addresses[i]);
        update_lane(rows, in, &access, i);
        kjit_emu_release(warp, i, access.addresses[i]);
    }
    kjit_emu_watch(warp, &access, 0);
}

static bool prepare_reduction(struct instruction *in) {
    return in->operand_count == in->detail + 1 + part_count(in) * (1U + HAS(in, cas)) + HAS(in, cache_hint);
}

static bool prepare_atomic(struct instruction *in) {
    in->detail = part_count(in);
    return prepare_reduction(in);
}

static void fence(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)in;
    kjit_emu_fence(warp_of(rows), lanes);
    note_poll(warp_of(rows), 0); // A fence in a loop makes the compiler read memory again.
}

#define SCOPE "cta|cluster|gpu|sys"
#define WHERE SCOPE "? global|shared|shared::cta? L2::cache_hint? "
#define ATOM "atom relaxed|acquire|release|acq_rel? " WHERE
#define RED "red relaxed|release? " WHERE
#define LOGIC "and|or|xor b32|b64"
#define INTEGER "add|inc|dec|min|max u32|u64|s32|s64"
#define FLOAT "add v2|v4? f32|f64"
#define HALF "add|min|max noftz v2|v4|v8? f16|f16x2|bf16|bf16x2"

static const struct form forms[] = {
    {ATOM LOGIC, "wav?u", atomic, prepare_atomic},
    {ATOM INTEGER, "wav?u", atomic, prepare_atomic},
    {ATOM FLOAT, "wav?u", atomic, prepare_atomic},
    {ATOM HALF, "wav?u", atomic, prepare_atomic},
    {ATOM "exch b32|b64|b128", "wav?u", atomic, prepare_atomic},
    {ATOM "cas b16|b32|b64|b128", "wavv", atomic, prepare_atomic},
    {RED LOGIC, "av?u", atomic, prepare_reduction},
    {RED INTEGER, "av?u", atomic, prepare_reduction},
    {RED FLOAT, "av?u", atomic, prepare_reduction},
    {RED HALF, "av?u", atomic, prepare_reduction},
    {"membar cta|gl|sys", "", fence, NULL},
    {"fence sc|acq_rel|acquire|release? " SCOPE, "", fence, NULL},
};

FAMILY(atomics, "Atomics and fences", forms);
