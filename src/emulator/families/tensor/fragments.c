// Unpacks fragments into plain arrays, multiplies those, and packs the sums again. A sum is uninitialised if
// anything in its row of A or column of B is.
#include "emulator/families/tensor/fragments.h"

#include "emulator/families/floating.h"

#include <math.h>

struct tile kjit_emu_tile_of(const struct fragment *fragment, uint32_t index) {
    uint32_t step = fragment->is_sum ? 2 : per_register(fragment->type),
             registers = step / per_register(fragment->type);
    uint32_t tile = index / registers, along = fragment->length / 4 / step,
             halves = fragment->lines > TILE_LINES && !fragment->runs_along ? 2 : 1;
    return (struct tile){(tile % halves + tile / halves / along * halves) * TILE_LINES,
                         tile / halves % along * 4 * step + index % registers, step};
}

// base/real.h is too slow for the innermost loop of a product.
static inline double from_half(uint64_t bits) {
    float value = as_f32((bits & 0x7fff) << 13 | ((bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0));
    if (!(bits & 0x7c00)) return (bits & 0x8000 ? -0x1p-24 : 0x1p-24) * (double)(bits & 0x3ff);
    return (double)value * (bits & 0x8000 ? -0x1p112 : 0x1p112);
}

INLINED double element(unsigned type, uint64_t bits) {
    switch (type) {
    case TYPE_f16: return from_half(bits);
    case TYPE_bf16: return (double)as_f32(bits << 16);
    case TYPE_tf32: return (double)as_f32(bits & ~(uint64_t)0x1fff);
    case TYPE_f32: return (double)as_f32(bits);
    case TYPE_f64: return as_f64(bits);
    case TYPE_e5m2: return from_half(bits << 8);
    case TYPE_e4m3:
        return (bits & 0x7f) == 0x7f ? (double)NAN : 256 * from_half((bits & 0x80) << 8 | (bits & 0x7f) << 7);
    default: return (double)(int64_t)extend(bits, type);
    }
}

double kjit_emu_element(unsigned type, uint64_t bits) {
    return element(type, bits);
}

static uint64_t rounded(const struct instruction *in, unsigned type, double value) {
    if (type == TYPE_f32) return isnan(value) ? 0x7fffffff : f32_bits((float)value);
    if (type == TYPE_f64) return f64_bits(value);
    if (type == TYPE_f16)
        return kjit_real_encode(FLOAT_F16, kjit_real_decode(FLOAT_F64, f64_bits(value), 0), ROUND_NEAREST);
    return (uint32_t)(int64_t)(HAS(in, satfinite) ? fmin(fmax(value, INT32_MIN), INT32_MAX) : value);
}

void kjit_emu_read_factor(const struct warp *warp, const struct fragment *fragment, struct factor *out) {
    const uint32_t each = per_register(fragment->type), bits = type_bits(fragment->type);
    out->tainted = 0;
    for (uint32_t i = 0; i < register_count(fragment); i++) {
        const struct tile tile = kjit_emu_tile_of(fragment, i);
        const uint64_t *row = row_of(&warp->rows, fragment->rows[i]);
        for (uint32_t lane = 0; lane < LANES; lane++)
            for (uint32_t e = 0; e < each; e++)
                out->at[tile.at + lane % 4 * tile.step + e][tile.line + lane / 4] =
                    element(fragment->type, row[lane] >> e * bits);
        EACH_LANE(lane, unwritten_lanes(warp->frame, fragment->rows[i])) {
            out->tainted |= 1U << (tile.line + lane / 4);
            out->taint = taint_of(warp->frame, fragment->rows[i], lane);
        }
    }
}

// The analyzer cannot see that a fragment's tiles cover its whole shape.
// NOLINTBEGIN(clang-analyzer-core.CallAndMessage,clang-analyzer-core.uninitialized.Assign)

// The lines of the sum are those of `a`.
INLINED void accumulate_inlined(double (*restrict sums)[MOST_LINES], const struct factor *a,
                                const struct factor *b, const struct fragment *shape, uint32_t depth) {
    for (uint32_t line = 0; line < shape->lines; line++)
        for (uint32_t first = 0; first < shape->length; first += TILE_LINES) {
            double *eight = sums[line] + first;
            for (uint32_t k = 0; k < depth && shape->type == TYPE_f64; k++)
                for (uint32_t i = 0; i < TILE_LINES; i++)
                    eight[i] = fma(a->at[k][line], b->at[k][first + i], eight[i]);
            for (uint32_t k = 0; k < depth && shape->type != TYPE_f64; k++)
                for (size_t i = 0; i < TILE_LINES; i++) eight[i] += a->at[k][line] * b->at[k][first + i];
        }
}

FOR_EACH_CPU(static, accumulate,
             (double (*sums)[MOST_LINES], const struct factor *a, const struct factor *b,
              const struct fragment *shape, uint32_t depth),
             (sums, a, b, shape, depth))

static void pass_taints(struct warp *warp, const struct factor *a, const struct factor *b,
                        const struct fragment *c, const struct fragment *d, uint32_t index) {
    const struct tile tile = kjit_emu_tile_of(d, index);
    const uint32_t each = per_register(d->type), own = (1U << each) - 1;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t columns = b->tainted >> (tile.at + lane % 4 * tile.step) & own;
        struct taint old = c ? taint_of(warp->frame, c->rows[index * each / per_register(c->type)], lane)
                             : (struct taint){0};
        bool by_row = a->tainted >> (tile.line + lane / 4) & 1;
        struct taint taint = by_row ? a->taint : (struct taint){0};
        if (columns) taint = kjit_emu_blamed(warp->run, taint, b->taint);
        taint = computed_from(kjit_emu_blamed(warp->run, taint, old));
        if (each == 2 && !by_row && (!c || c->type == d->type))
            taint.bits = (columns & 1) * 0xffff | (columns >> 1) * 0xffff0000 | old.bits;
        kjit_emu_set_taint(warp->run, warp->frame, d->rows[index], lane, taint);
    }
}

void kjit_emu_multiply(struct warp *warp, const struct instruction *in, const struct factor *a,
                       const struct factor *b, uint32_t depth, const struct fragment *c,
                       const struct fragment *d) {
    const struct factor *across = d->is_transposed ? b : a, *along = d->is_transposed ? a : b;
    double sums[MOST_LINES][MOST_LINES];
    for (uint32_t line = 0; !c && line < d->lines; line++) memset(sums[line], 0, sizeof *sums);
    for (uint32_t i = 0; c && i < register_count(c); i++) {
        const struct tile tile = kjit_emu_tile_of(c, i);
        const uint64_t *row = row_of(&warp->rows, c->rows[i]);
        for (uint32_t lane = 0; lane < LANES; lane++)
            for (uint32_t e = 0; e < per_register(c->type); e++)
                sums[tile.line + lane / 4][tile.at + lane % 4 * tile.step + e] =
                    element(c->type, row[lane] >> 16 * e);
    }
    accumulate(sums, across, along, d, depth);
    for (uint32_t i = 0; i < register_count(d); i++) {
        const struct tile tile = kjit_emu_tile_of(d, i);
        uint64_t *row = row_of(&warp->rows, d->rows[i]);
        for (uint32_t lane = 0; lane < LANES; lane++) {
            const double *sum = &sums[tile.line + lane / 4][tile.at + lane % 4 * tile.step];
            row[lane] =
                rounded(in, d->type, *sum) | (d->type == TYPE_f16 ? rounded(in, d->type, sum[1]) << 16 : 0);
        }
        if (a->tainted || b->tainted || warp->frame->unwritten_count)
            pass_taints(warp, across, along, c, d, i);
    }
}

// NOLINTEND(clang-analyzer-core.CallAndMessage,clang-analyzer-core.uninitialized.Assign)
