// Reordering a sum gives all results about the same absolute error. Where the terms happen to cancel, that is
// a large relative error, and no tolerance of the number's own covers it. But chance leaves a signature: such
// numbers are rare, each doubling of the relative error is half as common as the one before, the absolute
// error neither grows nor shrinks on the way, and it goes either way.
//
// So a number that is beyond its own tolerance passes only as part of such a tail. The evidence is other
// numbers' errors, and never their size: a mask, or any number that the reference has too, excuses nothing.
#include "tune/check/rounding.h"

static const struct {
    // Only halves underflow in everyday use. A wider subnormal number may well be an integer's bits.
    double relative, least;
    double tail; // Over the count of numbers that differ: the most that may be far, halved for each band.
    // Where fewer than one in so many differ, they may all lean one way. Tensor cores round towards zero.
    unsigned leaning;
} FORMATS[] = {
    // A unit in the last place. Most sums are made in floats, so few of their errors show at all.
    [FORMAT_HALF] = {0x1p-10, 0x1p-14, 1, 8},
    [FORMAT_BFLOAT16] = {0x1p-7, 0, 1, 64},
    [FORMAT_FLOAT] = {1e-5, 0x1p-126, 4, 8},
    [FORMAT_DOUBLE] = {1e-11, 0x1p-1022, 4, 8},
};

// A tail thins out towards its end, where up to this many bands may be empty by chance.
enum { LONGEST_GAP = FIRST_FAR_BAND - 2 };

// So many numbers show how large the errors are. Above a band that has more, a long gap is no chance.
enum { WITNESSES = 8, LONGEST_GAP_ABOVE_MANY = 2 };

// How much an absolute error may exceed those of its witnesses.
enum { GROWTH = 8 };

// How much the least of the errors that are not far may exceed those that are.
enum { SHRINKAGE = 64 };

// Leaves room for an output that is mostly zeros or a mask.
enum { NOISE_MARGIN = 64 };

// Among so many errors, it is a bias if under one in ONE_SIDED goes the other way.
enum { BIASED = 16, ONE_SIDED = 8 };

// A band and those above it may have this many times their share of a lower one's numbers, and a few more.
enum { CROWDING = 4, STRAGGLERS = 2 };

// Where two doublings thin the errors out by this factor, and not by 4, no terms cancel.
enum { CLIFF = 128 };

void kjit_rounding_allow(struct column *column) {
    column->relative = FORMATS[column->format].relative;
    column->least = FORMATS[column->format].least;
}

double kjit_tally_largest(const struct tally *tally, int band) {
    return from_bits((wide)tally->largest[band] << 32);
}

// The largest absolute error among the numbers whose relative error is next below the band's, or 0.
static double error_below(const struct tally *tally, int band) {
    double largest = 0;
    wide witnesses = 0;
    for (int gap = 0; gap <= LONGEST_GAP && witnesses < WITNESSES; gap++) {
        int below = band - 1 - gap;
        if (!witnesses && gap > LONGEST_GAP_ABOVE_MANY && tally->counts[below] > WITNESSES) return 0;
        witnesses += tally->counts[below];
        largest = fmax(largest, kjit_tally_largest(tally, below));
    }
    return largest;
}

// `leans` has four counts. A term that is left out moves all numbers one way, and a wrong factor all outward
// or all inward.
static bool is_biased(const wide *leans) {
    wide all = leans[0] + leans[LEANS_UP] + leans[LEANS_OUTWARD] + leans[LEANS_UP + LEANS_OUTWARD];
    for (int way = LEANS_UP; way <= LEANS_OUTWARD && all >= BIASED; way++) {
        wide some = leans[way] + leans[LEANS_UP + LEANS_OUTWARD];
        if (some * ONE_SIDED < all || (all - some) * ONE_SIDED < all) return true;
    }
    return false;
}

// `from` counts the numbers in each band and those above it.
static bool thins_out_by_halves(const wide *from, int band) {
    for (int lower = FIRST_FAR_BAND; lower < band; lower++)
        if (from[band] > STRAGGLERS + (CROWDING * from[lower] >> (band - lower))) return false;
    for (int lower = FIRST_FAR_BAND - 3; lower + 3 < band; lower++)
        if (from[lower] > CLIFF * (from[lower + 2] + STRAGGLERS)) return false;
    return true;
}

struct range {
    double least, most;
};

// Where the largest absolute error of a far band may lie. An error far below a 16-bit float's last place can
// still tip it over, so there the size of the errors shows in how many are tipped, and not in by how much.
static struct range plausible_errors(const struct column *column, const struct tally *tally, wide differing) {
    if (!tally->most.finest) return (struct range){INFINITY, 0};
    double finest = from_bits(~tally->most.finest << 32);
    if (column->size > 2) return (struct range){finest / SHRINKAGE, INFINITY};
    double noise = error_below(tally, FIRST_FAR_BAND) * (double)differing / (double)column->count;
    return (struct range){fmax(finest, noise / NOISE_MARGIN) / SHRINKAGE,
                          NOISE_MARGIN * fmax(finest * (double)differing, noise)};
}

// Subnormal results come from a decay, as in a softmax, which leaves tiny errors in normal numbers too.
static bool may_be_integers(const struct tally *tally) {
    return tally->leans[TINY_IN_SUBNORMAL] && !tally->leans[TINY_IN_NORMAL];
}

bool kjit_rounding_explains(const struct column *column, const struct tally *tally) {
    wide from[BANDS + 1] = {0};
    if (tally->most.worst >> INDEX_BITS == NO_TOLERANCE_HELPS || may_be_integers(tally)) return false;
    for (int band = BANDS - 1; band >= 0; band--) from[band] = from[band + 1] + tally->counts[band];
    // A 16-bit float's last place is so coarse that a whole tile of a sum can hide in it.
    if (from[0] * FORMATS[column->format].leaning >= column->count && is_biased(tally->leans)) return false;
    if (is_biased(tally->leans + LEANS_FAR)) return false;

    struct range errors = plausible_errors(column, tally, from[0]);
    double most_far = FORMATS[column->format].tail * (double)from[0];
    for (int band = FIRST_FAR_BAND; band < BANDS; band++) {
        if (tally->counts[band]) {
            double error = kjit_tally_largest(tally, band);
            errors.most = fmin(errors.most, GROWTH * error_below(tally, band));
            if (error < errors.least || error > errors.most) return false;
            if ((double)from[band] > most_far || !thins_out_by_halves(from, band)) return false;
        }
        most_far /= 2;
    }
    return true;
}
