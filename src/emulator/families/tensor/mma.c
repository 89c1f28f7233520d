// mma.sync, and the instructions that move its tiles of 8 x 8.
#include "emulator/check/race.h"
#include "emulator/families/floating.h"
#include "emulator/families/tensor/fragments.h"
#include "emulator/run/profile.h"

// The lists are D, A, B and C, and so are the types.
static struct fragment fragment_of(const struct instruction *in, int list) {
    const uint32_t m = in->shape[0], n = in->shape[1], k = in->shape[2];
    return (struct fragment){LIST(list).rows,  in->types[list], list == 2 ? n : m,
                             list % 3 ? k : n, list % 3 == 0,   .runs_along = list == 2};
}

static void multiply(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const struct fragment lists[] = {fragment_of(in, 0), fragment_of(in, 1), fragment_of(in, 2),
                                     fragment_of(in, 3)};
    if (kjit_emu_converge(warp_of(rows), in, lanes)) kjit_emu_multiply_fragments(warp_of(rows), in, lists);
}

static bool prepare_multiply(struct instruction *in) {
    for (int i = 0; i < MAX_LISTS; i++) {
        struct fragment fragment = fragment_of(in, i);
        if (LIST(i).count != register_count(&fragment)) return false;
    }
    return kjit_emu_ends_run(in);
}

// In m8n8k4 of halves, each pair of quads has a product of its own. This gives an element of its A or B.
static double quad_element(struct warp *warp, const struct row_list *list, bool along_k, uint32_t pair,
                           uint32_t line, uint32_t k, struct taint *taint) {
    uint32_t lane = pair * 4 + line / 4 * 16 + (along_k ? line % 4 : k), index = along_k ? k : line % 4;
    if (!taint->bits) *taint = taint_of(warp->frame, list->rows[index / 2], lane);
    return kjit_emu_element(TYPE_f16, row_of(&warp->rows, list->rows[index / 2])[lane] >> index % 2 * 16);
}

static void multiply_in_quads(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t each = per_register(in->types[0]);
    uint64_t results[8][LANES] = {0};
    struct taint taints[LANES] = {0};
    if (!kjit_emu_converge(warp, in, lanes)) return;
    for (uint32_t lane = 0; lane < LANES; lane++)
        for (uint32_t i = 0; i < 8; i++) {
            uint32_t row = lane / 16 * 4 + (each == 2 ? lane % 4 : lane % 2 + (i & 2)),
                     column = each == 2 ? i : (i & 5) + (lane & 2);
            double sum =
                kjit_emu_element(in->types[0], row_of(rows, LIST(3).rows[i / each])[lane] >> i % each * 16);
            if (!taints[lane].bits) taints[lane] = taint_of(warp->frame, LIST(3).rows[i / each], lane);
            for (uint32_t k = 0; k < 4; k++)
                sum += quad_element(warp, &LIST(1), !(in->columns & 1), lane / 4 % 4, row, k, &taints[lane]) *
                       quad_element(warp, &LIST(2), in->columns & 2, lane / 4 % 4, column, k, &taints[lane]);
            results[i / each][lane] |=
                kjit_real_encode(format_of(in->types[0]), kjit_real_decode(FLOAT_F64, f64_bits(sum), 0),
                                 ROUND_NEAREST)
                << i % each * 16;
        }
    for (uint32_t i = 0; i < LIST(0).count; i++) {
        memcpy(row_of(rows, LIST(0).rows[i]), results[i], sizeof *results);
        EACH_LANE(lane, ALL_LANES)
        kjit_emu_set_taint(warp->run, warp->frame, LIST(0).rows[i], lane, computed_from(taints[lane]));
    }
}

static bool prepare_quads(struct instruction *in) {
    const uint32_t sums = 8 / per_register(in->types[0]);
    return in->types[0] == in->types[3] && LIST(0).count == sums && LIST(1).count == 2 &&
           LIST(2).count == 2 && LIST(3).count == sums && kjit_emu_ends_run(in);
}

// Up to four tiles of 16-bit elements, one row for each lane that gives an address.
struct tiles {
    uint16_t rows[LANES][8], unwritten[LANES][8];
    struct taint taint; // Of any of them.
};

// The row and the column of half of a lane's register.
static void place_of(bool is_transposed, uint32_t lane, uint32_t half, uint32_t *row, uint32_t *column) {
    *(is_transposed ? column : row) = lane / 4;
    *(is_transposed ? row : column) = lane % 4 * 2 + half;
}

static void to_registers(struct warp *warp, const struct tiles *tiles, const struct row_list *list,
                         bool is_transposed) {
    for (uint32_t i = 0, row, column; i < list->count; i++)
        for (uint32_t lane = 0; lane < LANES; lane++) {
            struct taint taint = tiles->taint;
            uint64_t value = taint.bits = 0;
            for (uint32_t half = 0; half < 2; half++) {
                place_of(is_transposed, lane, half, &row, &column);
                value |= (uint64_t)tiles->rows[8 * i + row][column] << 16 * half;
                taint.bits |= (uint64_t)tiles->unwritten[8 * i + row][column] << 16 * half;
            }
            row_of(&warp->rows, list->rows[i])[lane] = value;
            if (taint.bits || warp->frame->unwritten_count)
                kjit_emu_set_taint(warp->run, warp->frame, list->rows[i], lane, taint);
        }
}

static void from_registers(const struct warp *warp, struct tiles *tiles, const struct row_list *list,
                           bool is_transposed) {
    for (uint32_t i = 0, row, column; i < list->count; i++)
        for (uint32_t lane = 0; lane < 2 * LANES; lane++) {
            struct taint taint = taint_of(warp->frame, list->rows[i], lane / 2);
            place_of(is_transposed, lane / 2, lane % 2, &row, &column);
            tiles->rows[8 * i + row][column] =
                (uint16_t)(row_of(&warp->rows, list->rows[i])[lane / 2] >> lane % 2 * 16);
            tiles->unwritten[8 * i + row][column] = (uint16_t)(taint.bits >> lane % 2 * 16);
            if (taint.bits) tiles->taint = taint;
        }
}

static void read_row(struct warp *warp, const struct access *access, uint32_t lane, struct tiles *tiles) {
    memcpy(tiles->rows[lane], bytes_of(access, lane), sizeof *tiles->rows);
    for (uint32_t i = 0; i < 8 && has_marks(marks_of(access, lane), access->size); i++) {
        struct taint taint = kjit_emu_read_taint(warp, access, lane, 2 * i, 2);
        if ((tiles->unwritten[lane][i] = (uint16_t)taint.bits)) tiles->taint = taint;
    }
}

// Gives whether it was there already.
static bool write_row(struct warp *warp, const struct access *access, uint32_t lane, struct tiles *tiles) {
    bool is_same = memcmp(bytes_of(access, lane), tiles->rows[lane], sizeof *tiles->rows) == 0;
    memcpy(bytes_of(access, lane), tiles->rows[lane], sizeof *tiles->rows);
    for (uint32_t i = 0; i < 8; i++) {
        tiles->taint.bits = tiles->unwritten[lane][i];
        kjit_emu_write_taint(warp, access, lane, 2 * i, 2, tiles->taint);
    }
    return is_same;
}

static void transfer(struct warp *warp, const struct instruction *in, uint32_t lanes, enum access_kind kind) {
    const struct rows *rows = &warp->rows;
    const uint32_t givers = ALL_LANES >> (LANES - 8 * LIST(0).count);
    struct tiles tiles = {0};
    struct access access;
    if (!kjit_emu_converge(warp, in, lanes)) return;
    if (kind == ACCESS_WRITE) from_registers(warp, &tiles, &LIST(0), HAS(in, trans));
    begin_access(&access, in, kind, space_of(in), sizeof *tiles.rows);
    if (warp->run->counts) kjit_emu_count_access(warp, &access, ROW(0), in->offset, givers);
    EACH_PIECE(warp, &access, ROW(0), in->offset, givers) {
        uint32_t unchanged = 0;
        EACH_LANE(i, kind == ACCESS_READ ? access.lanes : 0) read_row(warp, &access, i, &tiles);
        EACH_LANE(i, kind == ACCESS_WRITE ? access.lanes : 0)
        unchanged |= (uint32_t)write_row(warp, &access, i, &tiles) << i;
        kjit_emu_watch(warp, &access, unchanged);
    }
    if (kind == ACCESS_READ) to_registers(warp, &tiles, &LIST(0), HAS(in, trans));
}

static void load_tiles(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    transfer(warp_of(rows), in, lanes, ACCESS_READ);
}

static void store_tiles(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    transfer(warp_of(rows), in, lanes, ACCESS_WRITE);
}

static void transpose(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct tiles tiles = {0};
    if (!kjit_emu_converge(warp_of(rows), in, lanes)) return;
    from_registers(warp_of(rows), &tiles, &LIST(1), false);
    to_registers(warp_of(rows), &tiles, &LIST(0), true);
}

static bool prepare_tiles(struct instruction *in) {
    in->is_load = in->run == load_tiles;
    return LIST(0).count <= 4 && LIST(1).count <= 1 && (!LIST(1).count || LIST(0).count == 1) &&
           kjit_emu_ends_run(in);
}

#define MMA "mma sync aligned row col "
#define TILES "matrix sync aligned m8n8 x1|x2|x4 trans? shared|shared::cta? b16"

static const struct form forms[] = {
    {MMA "m16n8k8|m16n8k16 f16|f32 f16|bf16 f16|bf16 f16|f32", "Rrrr", multiply, prepare_multiply},
    {MMA "m16n8k4|m16n8k8 f32 tf32 tf32 f32", "Rrrr", multiply, prepare_multiply},
    {MMA "m16n8k16|m16n8k32 f16|f32 e4m3|e5m2 e4m3|e5m2 f16|f32", "Rrrr", multiply, prepare_multiply},
    {MMA "m8n8k16|m16n8k16|m16n8k32 satfinite? s32 s8|u8 s8|u8 s32", "Rrrr", multiply, prepare_multiply},
    {MMA "m8n8k4|m16n8k4|m16n8k8|m16n8k16 rn? f64 f64 f64 f64", "Rrrr", multiply, prepare_multiply},
    {"mma sync aligned row|col row|col m8n8k4 f16|f32 f16 f16 f16|f32", "Rrrr", multiply_in_quads,
     prepare_quads},
    {"ld" TILES, "Ra", load_tiles, prepare_tiles},
    {"st" TILES, "ar", store_tiles, prepare_tiles},
    {"movmatrix sync aligned m8n8 trans b16", "Rr", transpose, prepare_tiles},
};

FAMILY(mma, "Matrix products", forms);
