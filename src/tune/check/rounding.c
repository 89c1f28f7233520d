// Reordering a sum gives all results about the same absolute error. Where the terms happen to cancel, that is
// a large relative error, and no tolerance of the number's own covers it. But chance leaves a signature: such
// numbers are rare, each doubling of the relative error is half as common as the one before, the absolute
// error does not grow on the way, and it has either sign.
//
// So a number that is beyond its own tolerance passes only as part of such a tail. The evidence is other
// numbers' errors, and never their size: a mask, or any number that the reference has too, excuses nothing.
#include "tune/check/rounding.h"

static const struct {
    // Only halves underflow in everyday use. A wider subnormal number may well be an integer's bits.
    double relative, least;
    double tail; // Over the count of numbers that differ: the most that may be far, halved for each band.
} FORMATS[] = {
    // Four units in the last place. Most sums are made in floats, so few of their errors show at all.
    [FORMAT_HALF] = {0x1p-8, 0x1p-14, 0.25},
    [FORMAT_BFLOAT16] = {0x1p-5, 0, 0.25},
    [FORMAT_FLOAT] = {1e-5, 0, 4},
    [FORMAT_DOUBLE] = {1e-11, 0, 4},
};

// A tail thins out towards its end, where up to this many bands may be empty by chance.
enum { LONGEST_GAP = FIRST_FAR_BAND - 2 };

// So many numbers show how large the errors are. Above a band that has more, a long gap is no chance.
enum { WITNESSES = 8, LONGEST_GAP_ABOVE_MANY = 1 };

// How much an absolute error may exceed those of its witnesses.
enum { GROWTH = 8 };

// So many errors of one sign are a bias.
enum { BIASED = 16 };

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

bool kjit_rounding_explains(const struct column *column, const struct tally *tally) {
    wide differing = 0, far = 0;
    if (tally->worst >> INDEX_BITS == NO_TOLERANCE_HELPS) return false;
    for (int band = 0; band < BANDS; band++) {
        differing += tally->counts[band];
        if (band >= FIRST_FAR_BAND) far += tally->counts[band];
    }
    if (far >= BIASED && (tally->far_above == 0 || tally->far_above == far)) return false;

    double most_error = INFINITY, most_far = FORMATS[column->format].tail * (double)differing;
    for (int band = FIRST_FAR_BAND; band < BANDS; band++) {
        if (tally->counts[band]) {
            most_error = fmin(most_error, GROWTH * error_below(tally, band));
            if ((double)far > most_far || kjit_tally_largest(tally, band) > most_error) return false;
        }
        far -= tally->counts[band];
        most_far /= 2;
    }
    return true;
}
