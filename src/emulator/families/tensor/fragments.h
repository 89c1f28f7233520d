// Matrices that a warp holds in its registers, and their product.
//
// Each register of a fragment holds a tile of 8 lines, with 4 neighbouring lanes along each. A line is a row
// of A, C or D, or a column of B. Products are summed in doubles, which hold every element exactly, and
// rounded once.
#ifndef KJIT_EMULATOR_FRAGMENTS_H
#define KJIT_EMULATOR_FRAGMENTS_H

#include "emulator/check/unwritten.h"

enum { MOST_LINES = 32, MOST_DEPTH = 32, TILE_LINES = 8 };

struct fragment {
    const uint32_t *rows;
    unsigned type;
    uint32_t lines, length;
    bool is_sum;        // Then a lane's neighbours are pairs, whatever their type.
    bool runs_along;    // Its tiles go along the lines first, and not down to the next 8.
    bool is_transposed; // A sum whose lines are columns.
};

// Where the elements of a fragment's registers lie. Element `e` of lane `l` is in line `line + l / 4`, at
// `at + l % 4 * step + e`.
struct tile {
    uint32_t line, at, step;
};

struct tile kjit_emu_tile_of(const struct fragment *fragment, uint32_t index);

static inline uint32_t per_register(unsigned type) {
    return type_bits(type) < 32 ? 32 / type_bits(type) : 1;
}

static inline uint32_t register_count(const struct fragment *fragment) {
    return fragment->lines * fragment->length / LANES / per_register(fragment->type);
}

// A or B.
struct factor {
    double at[MOST_DEPTH][MOST_LINES];
    uint32_t tainted; // A bit for each line.
    struct taint taint;
};

double kjit_emu_element(unsigned type, uint64_t bits);

void kjit_emu_read_factor(const struct warp *warp, const struct fragment *fragment, struct factor *out);

// D = A B + C, where `c` may be NULL. A fragment of 16 rows may be 32 columns wide, and one of 32 rows 8.
void kjit_emu_multiply(struct warp *warp, const struct instruction *in, const struct factor *a,
                       const struct factor *b, uint32_t depth, const struct fragment *c,
                       const struct fragment *d);

// The same where the warp holds all four: D, A, B and C.
static inline void kjit_emu_multiply_fragments(struct warp *warp, const struct instruction *in,
                                               const struct fragment lists[4]) {
    struct factor a, b;
    kjit_emu_read_factor(warp, &lists[1], &a);
    kjit_emu_read_factor(warp, &lists[2], &b);
    kjit_emu_multiply(warp, in, &a, &b, in->shape[2], &lists[3], &lists[0]);
}

#endif
