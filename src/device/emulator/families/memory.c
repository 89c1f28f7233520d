// Loads, stores and asynchronous copies.
#include "device/emulator/address.h"
#include "device/emulator/families/decoding.h"
#include "device/emulator/families/families.h"
#include "device/emulator/run/fault.h"
#include "device/emulator/run/race.h"

// `detail` is the size of each row's part.
static uint32_t part_count(const struct instruction *in) {
    return in->operand_count - 1U;
}

static inline void load_parts(uint64_t *to, const struct access *access, uint32_t offset, uint32_t size,
                              uint32_t lanes) {
    EACH_LANE(i, lanes) to[i] = load_bytes(access->bytes[i] + offset, size);
}

// Such a load may be how a thread waits for another.
static bool polls(const struct instruction *in) {
    return is_strong(in) || HAS(in, cg) || HAS(in, cv);
}

static void load(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t size = in->detail, count = part_count(in);
    struct access access;
    begin_access(&access, in, ACCESS_READ, space_of(in), size * count);
    kjit_emu_resolve(warp, &access, ROW(count), in->offset, lanes);
    if (polls(in)) {
        EACH_LANE(i, lanes) {
            note_poll(warp, access.addresses[i] ^ load_bytes(access.bytes[i], size));
            kjit_emu_acquire(warp, i, access.addresses[i]);
        }
    }
    kjit_emu_watch(warp, &access, 0);
    for (uint32_t part = 0; part < count; part++) {
        uint64_t *to = ROW(part);
        if (size == 4) // The usual size gets a loop of its own.
            load_parts(to, &access, part * size, 4, lanes);
        else
            load_parts(to, &access, part * size, size, lanes);
        // The register may be wider than the type.
        if (type_is_signed(in->types[0])) EACH_LANE(i, lanes) to[i] = extend(to[i], in->types[0]);
    }
}

bool kjit_emu_loads_vector(const struct instruction *in) {
    return in->run == load && part_count(in) > 1 && in->types[0] != TYPE_b128 && !polls(in);
}

void kjit_emu_load_some(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t size = in->detail, count = part_count(in);
    uint64_t addresses[LANES], low_bits = 0; // A copy, since an element may go to the address's register.
    EACH_LANE(i, lanes) low_bits |= ((addresses[i] = ROW(count)[i]) + in->offset) & (size * count - 1);
    if (low_bits) {
        load(rows, in, lanes); // Which reports it.
        return;
    }
    struct access access;
    begin_access(&access, in, ACCESS_READ, space_of(in), size);
    for (uint32_t part = 0; part < count; part++) {
        if (in->operands[part] == SINK_ROW) continue;
        kjit_emu_resolve(warp, &access, addresses, in->offset + (uint64_t)part * size, lanes);
        kjit_emu_watch(warp, &access, 0);
        EACH_LANE(i, lanes) ROW(part)[i] = extend(load_bytes(access.bytes[i], size), in->types[0]);
    }
}

// A parameter of the kernel, read by name, is the same for every lane.
static void load_parameter(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const struct run *run = warp_of(rows)->run;
    uint64_t offset = in->offset - PARAM_WINDOW;
    if (offset + in->detail > run->program->param_bytes) {
        load(rows, in, lanes);
        return;
    }
    uint64_t *to = ROW(0), value = extend(load_bytes(run->params + offset, in->detail), in->types[0]);
    EACH_LANE(i, lanes) to[i] = value;
}

static void store(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t size = in->detail, count = part_count(in);
    struct access access;
    begin_access(&access, in, ACCESS_WRITE, space_of(in), size * count);
    kjit_emu_resolve(warp, &access, ROW(0), in->offset, lanes);
    uint32_t unchanged = access.shared_lanes;
    for (uint32_t part = 0; part < count; part++) {
        const uint64_t *from = ROW(1 + part);
        EACH_LANE(i, lanes) {
            unsigned char *bytes = access.bytes[i] + (size_t)part * size;
            if (unchanged >> i & 1 && (load_bytes(bytes, size) ^ from[i]) << (64 - 8 * size))
                unchanged &= ~(1U << i);
            store_bytes(bytes, size, from[i]);
        }
    }
    kjit_emu_watch(warp, &access, unchanged);
    if (HAS(in, release)) kjit_emu_fence(warp, lanes);
    if (is_strong(in)) EACH_LANE(i, lanes) kjit_emu_release(warp, i, access.addresses[i]);
}

static bool prepare_parts(struct instruction *in) {
    uint32_t elements = HAS(in, v8) ? 8 : HAS(in, v4) ? 4 : HAS(in, v2) ? 2 : 1;
    bool wide = in->types[0] == TYPE_b128;
    if (HAS(in, cache_hint)) in->operand_count--; // The policy changes no result.
    in->detail = wide ? 8 : type_bits(in->types[0]) / 8;
    return part_count(in) == (wide ? 2 * elements : elements);
}

static bool prepare_load(struct instruction *in) {
    if (!prepare_parts(in)) return false;
    if (HAS(in, param) && part_count(in) == 1 && in->operands[1] == ZERO_ROW &&
        in->offset >> 32 == PARAM_WINDOW >> 32)
        in->run = load_parameter;
    return true;
}

// The copy is done at once, so waiting for it has nothing left to do. Bytes past `from_size` are zeros.
static void copy_lane(struct warp *warp, const struct instruction *in, uint32_t lane, uint32_t size,
                      uint32_t from_size) {
    struct rows *rows = &warp->rows;
    if ((size != 4 && size != 8 && size != 16) || from_size > size)
        kjit_emu_fault(warp, lane, in, "cp.async cannot copy %u of %u bytes", from_size, size);
    unsigned char bytes[16] = {0};
    struct access access;
    if (from_size == size) {
        begin_access(&access, in, ACCESS_READ, SPACE_GLOBAL, size);
        kjit_emu_resolve(warp, &access, ROW(1), 0, 1U << lane);
        memcpy(bytes, access.bytes[lane], size);
    }
    for (uint32_t i = 0; from_size < size && i < from_size; i++)
        bytes[i] = (unsigned char)kjit_emu_peek(warp, lane, in, ROW(1)[lane] + i, 1);
    begin_access(&access, in, ACCESS_WRITE, SPACE_SHARED, size);
    kjit_emu_resolve(warp, &access, ROW(0), in->offset, 1U << lane);
    kjit_emu_watch(warp, &access, memcmp(access.bytes[lane], bytes, size) == 0 ? ALL_LANES : 0);
    memcpy(access.bytes[lane], bytes, size);
}

static void copy_async(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) {
        uint32_t size = (uint32_t)ROW(2)[i], from_size = in->operand_count > 3 ? (uint32_t)ROW(3)[i] : size;
        if (in->operand_count > 3 && in->reads_predicate) from_size = from_size & 1 ? 0 : size;
        copy_lane(warp_of(rows), in, i, size, from_size);
    }
}

static bool prepare_copy(struct instruction *in) {
    if (HAS(in, cache_hint)) in->operand_count--;
    in->narrow_address = false; // That was said of the shared address, which is always narrow.
    return true;
}

static void nothing(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)rows, (void)in, (void)lanes;
}

LANEWISE(no_policy, uint64_t, 0)

#define SPACES "global|shared|shared::cta|local|param|param::func"
#define SCOPE "cta|cluster|gpu|sys?"
#define EVICTION \
    "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate? L2::cache_hint?"
#define PREFETCH "L2::64B|L2::128B|L2::256B?"
#define DATA "v2|v4|v8? b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
#define POLICY "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"

static const struct form forms[] = {
    {"ld weak|volatile|relaxed|acquire? mmio? " SCOPE " " SPACES
     "|param::entry|const? ca|cg|cs|lu|cv? nc? " EVICTION " " PREFETCH " " DATA,
     "wa?u", load, prepare_load},
    {"ldu global? " DATA, "wa", load, prepare_parts},
    {"st weak|volatile|relaxed|release? mmio? " SCOPE " " SPACES "? wb|cg|cs|wt? " EVICTION " " DATA, "av?u",
     store, prepare_parts},
    {"cp async ca|cg shared|shared::cta global L2::cache_hint? " PREFETCH, "aau?uu", copy_async,
     prepare_copy},
    {"cp async commit_group|wait_group|wait_all", "?u", nothing, NULL},
    {"prefetch global|local? L1|L2|L2::evict_last|L2::evict_normal", "a", nothing, NULL},
    {"prefetchu L1", "a", nothing, NULL},
    {"griddepcontrol wait|launch_dependents", "", nothing, NULL}, // One launch ends before the next starts.
    {"createpolicy fractional " POLICY " L2::evict_first|L2::evict_unchanged? b64", "d?u", no_policy, NULL},
};

FAMILY(memory, "Loads and stores", forms);
