// Bulk copies, of plain bytes or of a tensor's box. The bytes move at once, but count as under way until a
// thread has waited for the copy's mbarrier or group.
#include "emulator/address.h"
#include "emulator/check/order.h"
#include "emulator/check/race.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/families.h"
#include "emulator/families/sync/atomics.h"
#include "emulator/families/sync/barriers.h"
#include "emulator/objects.h"
#include "emulator/run/fault.h"

enum { CHUNK_BYTES = 16, TILE_ALIGNMENT = 128, NAN_FILL = 0x7ff7 };

// One thread's copy, to one block or to global memory.
struct bulk {
    struct warp *warp;
    uint32_t lane;
    unsigned type; // Of a reduction.
    struct access to, from;
};

static void begin(struct bulk *bulk, const struct instruction *in, enum space to, enum space from,
                  uint32_t agent) {
    begin_access(&bulk->to, in, in->detail ? ACCESS_ATOMIC : ACCESS_WRITE, to, CHUNK_BYTES);
    begin_access(&bulk->from, in, ACCESS_READ, from, CHUNK_BYTES);
    bulk->to.unit = to == SPACE_SHARED ? UNIT_MBARRIER : UNIT_BULK_WRITE;
    bulk->from.unit = to == SPACE_SHARED ? UNIT_MBARRIER : UNIT_BULK_READ;
    bulk->to.agent = bulk->from.agent = agent;
}

static void reduce(struct bulk *bulk, uint32_t size) {
    const uint32_t lane = bulk->lane, each = type_bits(bulk->type) / 8;
    for (uint32_t at = 0; at < size; at += each) {
        unsigned char *bytes = bytes_of(&bulk->to, lane) + at;
        struct taint old = kjit_emu_read_taint(bulk->warp, &bulk->to, lane, at, each),
                     given = kjit_emu_read_taint(bulk->warp, &bulk->from, lane, at, each);
        const uint64_t found = load_bytes(bytes, each),
                       operand = load_bytes(bytes_of(&bulk->from, lane) + at, each);
        // Subnormal numbers are kept, as an atomic keeps them in shared memory.
        store_bytes(bytes, each, kjit_emu_updated(bulk->to.in, bulk->type, found, operand, true));
        if (old.bits | given.bits)
            kjit_emu_write_taint(bulk->warp, &bulk->to, lane, at, each,
                                 kjit_emu_updated_taint(bulk->to.in, found, old, operand, given));
    }
}

static void move(struct bulk *bulk, uint64_t to, uint64_t from, uint32_t size) {
    bulk->to.size = bulk->from.size = size;
    kjit_emu_resolve_one(bulk->warp, &bulk->from, bulk->lane, from);
    kjit_emu_resolve_one(bulk->warp, &bulk->to, bulk->lane, to);
    unsigned char *target = bytes_of(&bulk->to, bulk->lane), *source = bytes_of(&bulk->from, bulk->lane);
    kjit_emu_watch(bulk->warp, &bulk->from, 0);
    kjit_emu_watch(bulk->warp, &bulk->to,
                   !bulk->to.in->detail && memcmp(target, source, size) == 0 ? ALL_LANES : 0);
    if (bulk->to.in->detail) {
        reduce(bulk, size);
        return;
    }
    memmove(target, source, size);
    kjit_emu_copy_marks(bulk->warp, &bulk->to, &bulk->from, bulk->lane, size);
}

// Fills the last `size` bytes of a chunk.
static void fill(struct bulk *bulk, uint64_t chunk, uint32_t size, uint16_t pattern) {
    bulk->to.size = size;
    bulk->to.align = 1;
    kjit_emu_resolve_one(bulk->warp, &bulk->to, bulk->lane, chunk + CHUNK_BYTES - size);
    bulk->to.align = CHUNK_BYTES;
    kjit_emu_watch(bulk->warp, &bulk->to, 0);
    for (uint32_t i = 0; i < size; i++)
        bytes_of(&bulk->to, bulk->lane)[i] = (unsigned char)(pattern >> i % 2 * 8);
    memset(marks_of(&bulk->to, bulk->lane), 0, size);
}

static struct tensor_map read_map(struct bulk *bulk, const struct instruction *in, uint64_t address) {
    struct tensor_map map;
    struct access access;
    begin_access(&access, in, ACCESS_READ, SPACE_NONE, TENSOR_MAP_BYTES);
    access.align = 8;
    kjit_emu_resolve_one(bulk->warp, &access, bulk->lane, address);
    memcpy(&map, bytes_of(&access, bulk->lane), sizeof map);
    bool is_whole = map.mark == TENSOR_MAP_MARK && map.type < TYPE_COUNT && type_bits(map.type) >= 8 &&
                    !memchr(map.steps, 0, sizeof map.steps);
    if (access.found == SPACE_LOCAL)
        kjit_emu_fault(bulk->warp, bulk->lane, in,
                       "the tensor map is a local copy; declare the parameter `const __grid_constant__`");
    if (!is_whole)
        kjit_emu_fault(bulk->warp, bulk->lane, in,
                       "what it takes for a tensor map is not from kjit_tensor_map_create");
    if (map.interleave) kjit_emu_unsupported(bulk->warp, bulk->lane, in, "a tensor map with .interleave");
    if (map.rank != in->shape[0] || map.rank != LIST(0).count)
        kjit_emu_fault(bulk->warp, bulk->lane, in, "the copy has %u dimensions, and the tensor map has %u",
                       in->shape[0], map.rank);
    return map;
}

// Under a swizzle, each row of the box takes the swizzle's span in shared memory. Gives the bytes of the box.
static uint32_t copy_box(struct bulk *bulk, const struct instruction *in, uint64_t map_address,
                         uint32_t tile) {
    const struct tensor_map map = read_map(bulk, in, map_address);
    const uint32_t size = type_bits(map.type) / 8, width = map.box[0] * size;
    const bool loads = bulk->to.space == SPACE_SHARED;
    int64_t origin[TENSOR_RANKS] = {0};
    uint32_t counts[TENSOR_RANKS], rows = 1;
    bulk->type = map.type;
    for (uint32_t i = 0; i < map.rank; i++) {
        origin[i] = (int32_t)row_of(&bulk->warp->rows, LIST(0).rows[i])[bulk->lane];
        if (i) rows *= counts[i] = (map.box[i] - 1U) / map.steps[i] + 1;
        if (origin[i] < 0 && !loads)
            kjit_emu_fault(bulk->warp, bulk->lane, in,
                           "a box that is stored cannot start at a negative coordinate");
    }
    if (tile % TILE_ALIGNMENT || origin[0] * size % CHUNK_BYTES)
        kjit_emu_fault(bulk->warp, bulk->lane, in,
                       "misaligned box: it must start at a multiple of %d bytes in shared memory, and of %d "
                       "in the tensor",
                       TILE_ALIGNMENT, CHUNK_BYTES);
    for (uint32_t row = 0; row < rows; row++, tile += map.swizzle ? map.swizzle : width) {
        uint64_t address = map.address, end = map.shape[0] * size;
        for (uint32_t i = 1, rest = row; i < map.rank; rest /= counts[i++]) {
            uint64_t at = (uint64_t)origin[i] + (uint64_t)(rest % counts[i]) * map.steps[i];
            address += at * map.strides[i - 1];
            if (at >= map.shape[i]) end = 0;
        }
        for (uint32_t i = 0; i < width; i += CHUNK_BYTES) {
            uint64_t at = (uint64_t)origin[0] * size + i, chunk = swizzled(tile + i, map.swizzle);
            uint32_t inside = at >= end ? 0 : end - at < CHUNK_BYTES ? (uint32_t)(end - at) : CHUNK_BYTES;
            if (inside && !loads) inside = CHUNK_BYTES; // The hardware stores past the end of a row.
            if (inside) move(bulk, loads ? chunk : address + at, loads ? address + at : chunk, inside);
            if (loads && inside < CHUNK_BYTES)
                fill(bulk, chunk, CHUNK_BYTES - inside, map.fills_with_nan ? NAN_FILL : 0);
        }
    }
    return rows * width;
}

static uint32_t copy_bytes(struct bulk *bulk, const struct instruction *in, uint64_t to, uint64_t from,
                           uint32_t size) {
    if (size % CHUNK_BYTES)
        kjit_emu_fault(bulk->warp, bulk->lane, in, "a bulk copy's size must be a multiple of %d, and not %u",
                       CHUNK_BYTES, size);
    bulk->type = in->types[0];
    if (size) move(bulk, to, from, size);
    return size;
}

// Gives the agent that the copy to `target` works for.
static uint32_t find_mbarrier(struct warp *warp, const struct instruction *in, uint32_t lane,
                              uint32_t address, uint32_t target, struct access *out) {
    const uint32_t agent = kjit_emu_mbarrier_find(warp, in, lane, address, out);
    const uint32_t rank = has_rank(target) ? rank_in(target) : warp->block->rank;
    if (rank != out->owner->rank)
        kjit_emu_fault(
            warp, lane, in,
            "the copy goes to block %u of the cluster, and its mbarrier is in block %u; both must be "
            "in one block",
            rank, out->owner->rank);
    return agent;
}

// The mbarrier follows the two ends and any size, and a multicast's mask follows that.
static void load_lane(struct rows *rows, const struct instruction *in, uint32_t lane) {
    const int last = in->shape[0] ? 2 : 3;
    const bool multicasts = HAS(in, multicast);
    struct bulk bulk = {warp_of(rows), .lane = lane};
    EACH_LANE(rank, multicasts ? (uint32_t)ROW(last + 1)[lane] & UINT16_MAX : 1) {
        struct access barrier;
        uint32_t to = (uint32_t)(ROW(0)[lane] + in->offset), at = (uint32_t)ROW(last)[lane];
        if (multicasts) to = with_rank(to, rank), at = with_rank(at, rank);
        begin(&bulk, in, SPACE_SHARED, HAS(in, global) ? SPACE_GLOBAL : SPACE_SHARED,
              find_mbarrier(bulk.warp, in, lane, at, to, &barrier));
        uint32_t size = in->shape[0] ? copy_box(&bulk, in, ROW(1)[lane], to)
                                     : copy_bytes(&bulk, in, to, ROW(1)[lane], (uint32_t)ROW(2)[lane]);
        kjit_emu_mbarrier_complete(bulk.warp, &barrier, size);
    }
}

static void load(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) load_lane(rows, in, i);
}

static void store(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) {
        struct bulk bulk = {warp_of(rows), .lane = i};
        begin(&bulk, in, SPACE_GLOBAL, SPACE_SHARED, 0);
        if (in->shape[0])
            copy_box(&bulk, in, ROW(0)[i], (uint32_t)(ROW(1)[i] + in->offset));
        else
            copy_bytes(&bulk, in, ROW(0)[i] + in->offset, ROW(1)[i], (uint32_t)ROW(2)[i]);
    }
}

static void store_to_block(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t count = in->operand_count - 2U, size = type_bits(in->types[0]) / 8;
    EACH_LANE(i, lanes) {
        struct access barrier, to;
        begin_access(&to, in, ACCESS_WRITE, SPACE_SHARED, size * count);
        to.unit = UNIT_MBARRIER;
        to.agent = find_mbarrier(warp, in, i, (uint32_t)ROW(count + 1)[i], (uint32_t)(ROW(0)[i] + in->offset),
                                 &barrier);
        kjit_emu_resolve_one(warp, &to, i, ROW(0)[i] + in->offset);
        kjit_emu_watch(warp, &to, 0);
        for (uint32_t part = 0; part < count; part++) {
            store_bytes(bytes_of(&to, i) + (size_t)part * size, size, ROW(1 + part)[i]);
            kjit_emu_write_taint(warp, &to, i, part * size, size,
                                 taint_of(warp->frame, in->operands[1 + part], i));
        }
        kjit_emu_mbarrier_complete(warp, &barrier, to.size);
    }
}

static bool has_one_vector(struct instruction *in) {
    return in->operand_count == 2 + (HAS(in, v4) ? 4 : HAS(in, v2) ? 2 : 1);
}

static bool prepare_copy(struct instruction *in) {
    in->is_async_proxy = true;
    return true;
}

// `detail` is whether it reduces.
static bool prepare_reduction(struct instruction *in) {
    in->detail = true;
    return prepare_copy(in);
}

static void commit(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)in;
    kjit_emu_commit(warp_of(rows), lanes, UNIT_BULK_READ);
    kjit_emu_commit(warp_of(rows), lanes, UNIT_BULK_WRITE);
}

static void wait_for_groups(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    kjit_emu_await(warp_of(rows), lanes, UNIT_BULK_READ, (uint32_t)ROW(0)[first_lane(lanes)]);
    if (!HAS(in, read))
        kjit_emu_await(warp_of(rows), lanes, UNIT_BULK_WRITE, (uint32_t)ROW(0)[first_lane(lanes)]);
}

#define TENSOR "tensor 1d|2d|3d|4d|5d tile? "
#define LOAD \
    "shared::cluster|shared::cta global mbarrier::complete_tx::bytes multicast::cluster? L2::cache_hint?"
#define STORE "global shared::cta bulk_group L2::cache_hint?"
#define OPERATION " add|min|max|inc|dec|and|or|xor"
#define ELEMENT " noftz? f16|bf16|f32|f64|b32|b64|u32|u64|s32|s64"

static const struct form forms[] = {
    {"cp async bulk " LOAD, "aaua?uu", load, prepare_copy},
    {"cp async bulk shared::cluster shared::cta mbarrier::complete_tx::bytes", "aaua", load, prepare_copy},
    {"cp async bulk " STORE, "aau?u", store, prepare_copy},
    {"cp reduce async bulk " STORE OPERATION ELEMENT, "aau?u", store, prepare_reduction},
    {"cp reduce async bulk shared::cluster shared::cta mbarrier::complete_tx::bytes" OPERATION ELEMENT,
     "aaua", load, prepare_reduction},
    {"cp async bulk " TENSOR LOAD, "aka?uu", load, prepare_copy},
    {"cp async bulk " TENSOR STORE, "ka?u", store, prepare_copy},
    {"cp reduce async bulk " TENSOR STORE OPERATION, "ka?u", store, prepare_reduction},
    {"cp async bulk prefetch L2 global L2::cache_hint?", "au?u", kjit_emu_nothing, NULL},
    {"cp async bulk prefetch " TENSOR "L2 global L2::cache_hint?", "k?u", kjit_emu_nothing, NULL},
    {"cp async bulk commit_group", "", commit, NULL},
    {"cp async bulk wait_group read?", "u", wait_for_groups, NULL},
    {"st async weak? shared::cluster mbarrier::complete_tx::bytes v2|v4? b32|b64|u32|u64|s32|s64|f32|f64",
     "ava", store_to_block, has_one_vector},
};

FAMILY(bulk, "Bulk copies", forms);
