// Atomic operations and fences. One thread runs at a time, so each is a plain read and write.
#include "emulator/families/sync/atomics.h"

#include "emulator/check/order.h"
#include "emulator/check/race.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/families.h"
#include "emulator/run/profile.h"
#include "emulator/scalar/softfloat.h"

static uint64_t combine_floats(const struct instruction *in, enum float_format format, uint64_t old,
                               uint64_t operand, unsigned mode) {
    return HAS(in, add) ? kjit_float_add(format, old, operand, mode)
                        : kjit_float_extreme(format, old, operand, HAS(in, max), mode);
}

uint64_t kjit_emu_combine(const struct instruction *in, unsigned type, uint64_t old, uint64_t operand) {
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

uint64_t kjit_emu_updated(const struct instruction *in, unsigned type, uint64_t old, uint64_t operand,
                          bool in_shared) {
    if (!type_is_float(type)) return kjit_emu_combine(in, type, old, operand);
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

struct taint kjit_emu_updated_taint(const struct instruction *in, uint64_t old, struct taint of_old,
                                    uint64_t operand, struct taint of_operand) {
    if (HAS(in, exch)) return of_operand;
    if (!HAS(in, and) && !HAS(in, or)) return computed_from(of_old.bits ? of_old : of_operand);
    // A bit that is known to be set settles an `or`, and one that is known to be clear settles an `and`.
    const uint64_t flip = HAS(in, and) ? UINT64_MAX : 0;
    const uint64_t settled = ((old ^ flip) & ~of_old.bits) | ((operand ^ flip) & ~of_operand.bits);
    struct taint taint = of_operand.bits & ~settled ? computed_from(of_operand) : of_old;
    taint.bits = (of_old.bits | of_operand.bits) & ~settled;
    return taint;
}

// A compare-and-swap acts on what it finds.
static void follow_unwritten(struct warp *warp, const struct access *access, uint32_t lane, uint32_t part,
                             uint32_t size, uint64_t found, bool swapped) {
    const struct instruction *in = access->in;
    const uint32_t operands = in->detail + 1, row = in->operands[operands + part];
    const struct taint old = kjit_emu_read_taint(warp, access, lane, part * size, size);
    struct taint stored = kjit_emu_updated_taint(in, found, old, row_of(&warp->rows, row)[lane],
                                                 taint_of(warp->frame, row, lane));
    if (HAS(in, cas) && stored.bits)
        kjit_emu_report_unwritten(warp, lane, in, stored, "decides a compare-and-swap");
    if (HAS(in, cas))
        stored = swapped ? taint_of(warp->frame, in->operands[operands + part_count(in) + part], lane) : old;
    kjit_emu_write_taint(warp, access, lane, part * size, size, stored);
    if (in->detail) kjit_emu_set_taint(warp->run, warp->frame, in->operands[part], lane, old);
}

// `detail` is the index of the address, which follows the results and comes before the operands.
static void update_lane(struct rows *rows, const struct instruction *in, const struct access *access,
                        uint32_t lane) {
    struct warp *warp = warp_of(rows);
    const uint32_t count = part_count(in), size = access->size / count, operands = in->detail + 1;
    unsigned char *bytes = bytes_of(access, lane);
    uint64_t old[8] = {0};
    bool equal = true;
    for (uint32_t part = 0; part < count; part++) {
        old[part] = load_bytes(bytes + (size_t)part * size, size);
        equal &= !((old[part] ^ ROW(operands + part)[lane]) << (64 - 8 * size));
    }
    for (uint32_t part = 0; part < count; part++) {
        uint64_t value = !HAS(in, cas)
                             ? kjit_emu_updated(in, in->types[0], old[part], ROW(operands + part)[lane],
                                                access->found == SPACE_SHARED)
                         : equal ? ROW(operands + count + part)[lane]
                                 : old[part];
        store_bytes(bytes + (size_t)part * size, size, value);
        if (warp->frame->unwritten_count || load_bytes(marks_of(access, lane) + (size_t)part * size, size))
            follow_unwritten(warp, access, lane, part, size, old[part], equal);
    }
    for (uint32_t part = 0; part < in->detail; part++) ROW(part)[lane] = old[part];
    if (in->detail) note_poll(warp, (access->start + access->offsets[lane]) ^ old[0]);
    if (!HAS(in, cas) || equal) kjit_emu_release(warp, access, lane, load_bytes(bytes, size));
    if (HAS(in, cas) && equal) kjit_emu_note_swap(warp, access, lane, old[0]);
}

static void atomic(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct access access;
    begin_access(&access, in, ACCESS_ATOMIC, space_of(in),
                 in->types[0] == TYPE_b128 ? 16 : type_bits(in->types[0]) / 8 * part_count(in));
    if (warp->run->counts) kjit_emu_count_access(warp, &access, ROW(in->detail), in->offset, lanes);
    EACH_PIECE(warp, &access, ROW(in->detail), in->offset, lanes) {
        EACH_LANE(i, access.lanes) kjit_emu_acquire(warp, &access, i);
        kjit_emu_watch(warp, &access, 0);
        EACH_LANE(i, access.lanes) {
            // An earlier lane may have released there since.
            if (i != first_lane(access.lanes)) kjit_emu_acquire(warp, &access, i);
            update_lane(rows, in, &access, i);
        }
    }
}

static bool prepare_reduction(struct instruction *in) {
    return in->operand_count == in->detail + 1 + part_count(in) * (1U + HAS(in, cas)) + HAS(in, cache_hint);
}

static bool prepare_atomic(struct instruction *in) {
    in->detail = part_count(in);
    return prepare_reduction(in);
}

static void fence(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    kjit_emu_fence(warp_of(rows), lanes, in);
    note_poll(warp_of(rows), 0); // A fence in a loop makes the compiler read memory again.
}

static void fence_shared_async_proxy(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)in;
    kjit_emu_fence_proxy(warp_of(rows), lanes, PLANE_ASYNC_SHARED);
}

static void fence_async_proxy(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    if (!HAS(in, global)) fence_shared_async_proxy(rows, in, lanes);
    if (!HAS(in, shared)) kjit_emu_fence_proxy(warp_of(rows), lanes, PLANE_ASYNC_GLOBAL);
}

#define SCOPE "cta|cluster|gpu|sys"
#define WHERE SCOPE "? global|shared|shared::cta|shared::cluster? L2::cache_hint? "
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
    {"fence acquire|release sync_restrict::shared::cluster|sync_restrict::shared::cta cluster", "", fence,
     NULL},
    {"fence mbarrier_init release cluster", "", kjit_emu_nothing, NULL},
    {"fence proxy alias", "", kjit_emu_nothing, NULL},
    {"fence proxy async global|shared::cta|shared::cluster?", "", fence_async_proxy, NULL},
    {"fence proxy async::generic acquire|release sync_restrict::shared::cluster|sync_restrict::shared::cta "
     "cluster",
     "", fence_shared_async_proxy, NULL},
    {"fence proxy tensormap::generic acquire|release " SCOPE, "?au", kjit_emu_nothing, NULL},
};

FAMILY(atomics, "Atomics and fences", forms);
