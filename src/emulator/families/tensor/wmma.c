// wmma. PTX leaves its fragments' layout open, and these are those of sm_90.
#include "emulator/check/race.h"
#include "emulator/families/families.h"
#include "emulator/families/tensor/fragments.h"

enum role { ROLE_SUM, ROLE_A, ROLE_B };

// A product of 8 rows and 32 columns is done as its transpose.
static struct fragment fragment_of(const struct instruction *in, const struct row_list *list, enum role role,
                                   unsigned type) {
    const uint32_t m = in->shape[0], n = in->shape[1], k = in->shape[2];
    if (role == ROLE_SUM)
        return (struct fragment){list->rows,    type, n > m ? n : m,
                                 n > m ? m : n, true, .is_transposed = n > m};
    return (struct fragment){list->rows, type, role == ROLE_A ? m : n, k,
                             .runs_along = role == ROLE_B && n <= m};
}

// Halves fill eight registers, and repeat where they need fewer.
static bool fits(const struct fragment *fragment, const struct row_list *list) {
    return fragment->length >= 4 * per_register(fragment->type) &&
           list->count == (fragment->type == TYPE_f16 && !fragment->is_sum ? 8 : register_count(fragment));
}

static enum role role_of(const struct instruction *in) {
    return HAS(in, a) ? ROLE_A : HAS(in, b) ? ROLE_B : ROLE_SUM;
}

// Element `e` of register `index`, for all lanes.
static void transfer_element(struct warp *warp, const struct access *access, uint32_t row, uint32_t e) {
    const uint32_t size = access->size, shift = 8 * size * e;
    uint64_t *values = row_of(&warp->rows, row);
    uint32_t unchanged = 0;
    EACH_LANE(i, access->lanes) {
        struct taint taint = taint_of(warp->frame, row, i);
        if (access->kind == ACCESS_WRITE) {
            unchanged |=
                (uint32_t) !((load_bytes(bytes_of(access, i), size) ^ values[i] >> shift) << (64 - 8 * size))
                << i;
            store_bytes(bytes_of(access, i), size, values[i] >> shift);
            taint.bits >>= shift;
            kjit_emu_write_taint(warp, access, i, 0, size, taint);
            continue;
        }
        values[i] = (e ? values[i] : 0) | load_bytes(bytes_of(access, i), size) << shift;
        if (!taint.bits && !load_bytes(marks_of(access, i), size)) continue;
        struct taint read = kjit_emu_read_taint(warp, access, i, 0, size);
        read.bits = read.bits << shift | (e ? taint.bits : 0);
        kjit_emu_set_taint(warp->run, warp->frame, row, i, e && read.bits == taint.bits ? taint : read);
    }
    kjit_emu_watch(warp, access, unchanged);
}

static void transfer(struct warp *warp, const struct instruction *in, uint32_t lanes, enum access_kind kind) {
    const struct rows *rows = &warp->rows;
    const struct fragment fragment = fragment_of(in, &LIST(0), role_of(in), in->types[0]);
    const bool lines_are_adjacent = (role_of(in) == ROLE_B || fragment.is_transposed) != (in->columns & 1);
    const uint32_t size = type_bits(fragment.type) / 8;
    uint64_t starts[LANES], addresses[LANES];
    struct access access;
    if (!kjit_emu_converge(warp, in, lanes)) return;
    const uint64_t stride = in->operand_count > 1 ? (uint32_t)ROW(1)[0]
                            : lines_are_adjacent  ? fragment.lines
                                                  : fragment.length;
    begin_access(&access, in, kind, space_of(in), size);
    memcpy(starts, ROW(0), sizeof starts);
    for (uint32_t i = 0; i < LIST(0).count; i++)
        for (uint32_t e = 0; e < per_register(fragment.type); e++) {
            const struct tile tile = kjit_emu_tile_of(&fragment, i % register_count(&fragment));
            for (uint32_t lane = 0; lane < LANES; lane++) {
                uint64_t line = tile.line + lane / 4, at = tile.at + lane % 4 * tile.step + e;
                addresses[lane] =
                    starts[lane] + (lines_are_adjacent ? at * stride + line : line * stride + at) * size;
            }
            EACH_PIECE(warp, &access, addresses, in->offset, ALL_LANES)
            transfer_element(warp, &access, LIST(0).rows[i], e);
        }
}

static void load(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    transfer(warp_of(rows), in, lanes, ACCESS_READ);
}

static void store(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    transfer(warp_of(rows), in, lanes, ACCESS_WRITE);
}

static bool prepare_transfer(struct instruction *in) {
    const struct fragment fragment = fragment_of(in, &LIST(0), role_of(in), in->types[0]);
    in->is_load = in->run == load;
    return fits(&fragment, &LIST(0)) && kjit_emu_ends_run(in);
}

// The lists are D, A, B and C.
static struct fragment operand_of(const struct instruction *in, int list) {
    return fragment_of(in, &LIST(list), (enum role)(list % 3), in->types[list]);
}

static void multiply(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const struct fragment lists[] = {operand_of(in, 0), operand_of(in, 1), operand_of(in, 2),
                                     operand_of(in, 3)};
    if (kjit_emu_converge(warp_of(rows), in, lanes)) kjit_emu_multiply_fragments(warp_of(rows), in, lists);
}

static bool prepare_multiply(struct instruction *in) {
    if (!in->types[2]) { // Halves go without saying.
        in->types[3] = in->types[1];
        in->types[1] = in->types[2] = TYPE_f16;
    }
    for (int i = 0; i < MAX_LISTS; i++) {
        struct fragment fragment = operand_of(in, i);
        if (!fits(&fragment, &LIST(i))) return false;
    }
    return kjit_emu_ends_run(in);
}

#define K16 "m16n16k16|m32n8k16|m8n32k16 "
#define WHERE "sync aligned row|col global|shared|shared::cta? m16n16k16|m32n8k16|m8n32k16|m16n16k8|m8n8k4 "
#define MMA "wmma mma sync aligned row|col row|col "

static const struct form forms[] = {
    {"wmma load a|b " WHERE "f16|bf16|tf32|f64|s8|u8", "Ra?u", load, prepare_transfer},
    {"wmma load c " WHERE "f16|f32|f64|s32", "Ra?u", load, prepare_transfer},
    {"wmma store d " WHERE "f16|f32|f64|s32", "ar?u", store, prepare_transfer},
    {MMA K16 "f16|f32 f16|f32", "Rrrr", multiply, prepare_multiply},
    {MMA K16 "f32 bf16 bf16 f32", "Rrrr", multiply, prepare_multiply},
    {MMA K16 "s32 s8|u8 s8|u8 s32 satfinite?", "Rrrr", multiply, prepare_multiply},
    {MMA "m16n16k8 f32 tf32 tf32 f32", "Rrrr", multiply, prepare_multiply},
    {MMA "m8n8k4 rn? f64 f64 f64 f64", "Rrrr", multiply, prepare_multiply},
};

FAMILY(wmma, "Matrix products in fragments", forms);
