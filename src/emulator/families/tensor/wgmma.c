// wgmma. Each warp works out its own 16 rows at once. Its reads of shared memory count as under way until the
// warpgroup has waited for them, and the warps meet at each commit, so that one may speak for all.
#include "emulator/check/order.h"
#include "emulator/check/race.h"
#include "emulator/families/families.h"
#include "emulator/families/sync/barriers.h"
#include "emulator/families/tensor/fragments.h"
#include "emulator/objects.h"
#include "emulator/run/fault.h"

enum { WARP_ROWS = 16, CHUNK_BYTES = 16, DEPTH_BYTES = 32, ADDRESS_MASK = 0x3fff };

// A matrix in shared memory. It is made of tiles of 8 rows, each of the swizzle's span or of one chunk.
struct descriptor {
    uint32_t start, leading, stride, base, swizzle;
    bool is_transposed; // Its lines are adjacent, and not the elements along one.
};

static struct descriptor read_descriptor(uint64_t bits, bool is_transposed) {
    return (struct descriptor){
        (uint32_t)(bits & ADDRESS_MASK) << 4,       (uint32_t)(bits >> 16 & ADDRESS_MASK) << 4,
        (uint32_t)(bits >> 32 & ADDRESS_MASK) << 4, (uint32_t)(bits >> 49 & 7),
        bits >> 62 ? 256U >> (bits >> 62) : 0,      is_transposed};
}

// Of the chunk that is `byte` bytes along the row `row`. Rows are lines, unless it is transposed.
static uint32_t offset_of(struct descriptor it, uint32_t row, uint32_t byte) {
    const uint32_t span = it.swizzle ? it.swizzle : CHUNK_BYTES;
    const bool swaps = it.is_transposed && !it.swizzle;
    uint32_t offset = it.start + row % 8 * span + byte % span + row / 8 * (swaps ? it.leading : it.stride) +
                      byte / span * (swaps ? it.stride : it.leading);
    return swizzled(offset - (it.base << 7), it.swizzle) + (it.base << 7);
}

static void read_matrix(struct warp *warp, const struct instruction *in, struct descriptor it, unsigned type,
                        uint32_t first, uint32_t lines, struct factor *out) {
    const uint32_t size = type_bits(type) / 8, each = CHUNK_BYTES / size, depth = DEPTH_BYTES / size;
    const uint32_t variable = kjit_emu_shared_at(warp->run, it.start) - it.start;
    struct access access;
    begin_access(&access, in, ACCESS_READ, SPACE_SHARED, CHUNK_BYTES);
    access.unit = UNIT_WGMMA;
    access.agent = warp->index / GROUP_WARPS;
    out->tainted = 0;
    for (uint32_t line = 0; line < lines; line += it.is_transposed ? each : 1)
        for (uint32_t k = 0; k < depth; k += it.is_transposed ? 1 : each) {
            kjit_emu_resolve_one(warp, &access, 0,
                                 variable + (it.is_transposed ? offset_of(it, k, (first + line) * size)
                                                              : offset_of(it, first + line, k * size)));
            kjit_emu_watch(warp, &access, 0);
            const bool is_marked = has_marks(marks_of(&access, 0), CHUNK_BYTES);
            for (uint32_t i = 0; i < each; i++) {
                uint32_t own = it.is_transposed ? line + i : line;
                out->at[it.is_transposed ? k : k + i][own] =
                    kjit_emu_element(type, load_bytes(bytes_of(&access, 0) + (size_t)i * size, size));
                if (!is_marked || !has_marks(marks_of(&access, 0) + (size_t)i * size, size)) continue;
                out->tainted |= 1U << own;
                out->taint = kjit_emu_read_taint(warp, &access, 0, i * size, size);
            }
        }
}

// The lists are D and A. The operands are B, whether to add D, and then any signs and transpositions.
static void multiply(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t depth = in->shape[2];
    const bool is_in_registers = LIST(1).count > 1;
    struct factor a, b;
    if (!kjit_emu_converge(warp, in, lanes)) return;
    if (is_in_registers)
        kjit_emu_read_factor(warp, &(struct fragment){LIST(1).rows, in->types[1], WARP_ROWS, .length = depth},
                             &a);
    else
        read_matrix(warp, in, read_descriptor(*row_of(rows, LIST(1).rows[0]), *ROW(4) & 1), in->types[1],
                    warp->index % GROUP_WARPS * WARP_ROWS, WARP_ROWS, &a);
    for (uint32_t i = 0; (*ROW(2) ^ *ROW(3)) >> 31 & 1 && i < depth * WARP_ROWS; i++)
        a.at[i / WARP_ROWS][i % WARP_ROWS] *= -1; // NOLINT(clang-analyzer-core.uninitialized.Assign)
    for (uint32_t first = 0; first < in->shape[1]; first += MOST_LINES) {
        const uint32_t count = in->shape[1] - first < MOST_LINES ? in->shape[1] - first : MOST_LINES;
        const struct fragment d = {LIST(0).rows + first / 2 / per_register(in->types[0]), in->types[0],
                                   WARP_ROWS, count, .is_sum = true};
        read_matrix(warp, in, read_descriptor(*ROW(0), *ROW(5 - is_in_registers) & 1), in->types[2], first,
                    count, &b);
        kjit_emu_multiply(warp, in, &a, &b, depth, *ROW(1) & 1 ? &d : NULL, &d);
    }
}

static bool prepare_multiply(struct instruction *in) {
    in->is_async_proxy = true;
    return in->shape[1] % TILE_LINES == 0 &&
           LIST(0).count == in->shape[1] / 2U / per_register(in->types[0]) &&
           (LIST(1).count == 1 || LIST(1).count == 4) &&
           (in->operand_count <= 4 || type_bits(in->types[1]) == 16) && kjit_emu_ends_run(in);
}

static void commit(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    kjit_emu_meet_warpgroup(warp_of(rows), in, lanes);
}

static void wait_for_groups(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    kjit_emu_await(warp_of(rows), lanes, UNIT_WGMMA, (uint32_t)ROW(0)[first_lane(lanes)]);
}

#define WGMMA "wgmma mma_async sync aligned "

static const struct form forms[] = {
    {WGMMA "m64n#k16 f16|f32 f16|bf16 f16|bf16", "Rrupuu?uu", multiply, prepare_multiply},
    {WGMMA "m64n#k8 f32 tf32 tf32", "Rrupuu", multiply, prepare_multiply},
    {WGMMA "m64n#k32 f16|f32 e4m3|e5m2 e4m3|e5m2", "Rrupuu", multiply, prepare_multiply},
    {WGMMA "m64n#k32 satfinite? s32 s8|u8 s8|u8", "Rrup", multiply, prepare_multiply},
    {"wgmma fence sync aligned", "", kjit_emu_nothing, NULL},
    {"wgmma commit_group sync aligned", "", commit, kjit_emu_ends_run},
    {"wgmma wait_group sync aligned", "u", wait_for_groups, NULL},
};

FAMILY(wgmma, "Matrix products of a warpgroup", forms);
