// Moves, packing, and conversions between state spaces.
#include "emulator/address.h"
#include "emulator/families/decoding.h"
#include "emulator/families/families.h"
#include "emulator/run/access.h"

VECTORISED(move, uint64_t, a)

// All are read first, since a vector may be permuted in place.
static void move_several(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) {
        uint64_t values[4];
        for (unsigned part = 0; part < in->written; part++) values[part] = ROW(in->written + part)[i];
        for (unsigned part = 0; part < in->written; part++) ROW(part)[i] = values[part];
    }
}

static void pack(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const unsigned count = in->operand_count - 1U, bits = in->detail;
    EACH_LANE(i, lanes) {
        uint64_t whole = 0;
        for (unsigned part = 0; part < count; part++)
            whole |= (ROW(1 + part)[i] & (((uint64_t)1 << bits) - 1)) << (part * bits);
        ROW(0)[i] = whole;
    }
}

static void unpack(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const unsigned count = in->operand_count - 1U, bits = in->detail;
    EACH_LANE(i, lanes) {
        uint64_t whole = ROW(count)[i];
        for (unsigned part = 0; part < count; part++) ROW(part)[i] = whole >> (part * bits);
    }
}

static bool prepare_parts(struct instruction *in) {
    unsigned count = in->operand_count - 1U;
    in->detail = type_bits(in->types[0]) / count;
    return count == 2 || count == 4;
}

static bool prepare_several(struct instruction *in) {
    return in->written == (HAS(in, v4) ? 4 : 2) && in->operand_count == 2 * in->written;
}

static enum space space_at(const struct rows *rows, uint64_t address) {
    if (address >> 62 == LOCAL_WINDOW >> 62) return SPACE_LOCAL;
    if (address >> 32 == SHARED_WINDOW >> 32) return SPACE_SHARED;
    if (address >> 32 == PARAM_WINDOW >> 32) return SPACE_PARAM;
    const struct region *region = kjit_emu_find_region(((const struct warp *)rows)->run, address);
    return region && region->kind == REGION_CONSTANT ? SPACE_CONST : SPACE_GLOBAL;
}

static void is_in_space(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) {
        uint64_t address = ROW(1)[i];
        bool is_remote =
            HAS(in, shared) && has_rank(address) && rank_in(address) != warp_of(rows)->block->rank;
        ROW(0)[i] = space_at(rows, address) == space_of(in) && (!is_remote || HAS(in, in_cluster));
    }
}

VECTORISED(shared_to_generic, uint32_t, SHARED_WINDOW + a)
VECTORISED(generic_to_shared, uint32_t, a)

void kjit_emu_frame_address(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    uint64_t *to = ROW(0), address = in->offset + local_shift(warp_of(rows)->frame->base);
    EACH_LANE(i, lanes) to[i] = address;
}

void kjit_emu_add_offset(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) ROW(0)[i] = ROW(1)[i] + in->offset;
}

void kjit_emu_invert(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) ROW(0)[i] = ~ROW(1)[i];
}

static const struct form forms[] = {
    {"mov pred|b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64", "d0", move, NULL},
    {"mov b16|b32|b64", "dv", pack, prepare_parts},
    {"mov b16|b32|b64", "w0", unpack, prepare_parts},
    {"mov b128", "wv", move_several, prepare_several},
    {"mov v2|v4 b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64", "wv", move_several, prepare_several},
    {"cvta to? global|local|const|param|param::entry u64", "d0", move, NULL},
    {"cvta shared|shared::cta|shared::cluster u64", "d0", shared_to_generic, NULL},
    {"cvta to shared|shared::cta|shared::cluster u64", "d0", generic_to_shared, NULL},
    {"isspacep global|local|const|param|param::entry|shared|shared::cta|shared::cluster", "du", is_in_space,
     NULL},
};

FAMILY(moves, "Moves and addresses", forms);
