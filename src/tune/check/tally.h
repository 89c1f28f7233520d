// Compares one number with the reference's, and adds the difference to a tally. The host and compare.cu both
// compile this file, so a buffer gets the same tally wherever it is compared.
//
// A tally is a histogram of relative errors. Each band holds errors twice as large as the one before, and
// those from FIRST_FAR_BAND on are beyond the number's own tolerance. rounding.c judges it.
#ifndef KJIT_TUNE_CHECK_TALLY_H
#define KJIT_TUNE_CHECK_TALLY_H

#ifdef __CUDACC__
#define EITHER_SIDE __device__ inline
#define ADD_TO(total, more) atomicAdd(&(total), more)
#define RAISE_TO(most, value) atomicMax(&(most), value)
#define LANES 32
#define LANE (threadIdx.x % LANES)
#else
#include "base/real.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>
#define EITHER_SIDE static inline
#define ADD_TO(total, more) ((total) += (more))
#define RAISE_TO(most, value) ((most) = (most) > (value) ? (most) : (value))
#define LANES 1
#define LANE 0
#endif

typedef unsigned long long wide;

enum number_format { FORMAT_EXACT, FORMAT_HALF, FORMAT_BFLOAT16, FORMAT_FLOAT, FORMAT_DOUBLE };

// One member of every element of a buffer, or all of them where they are alike.
struct column {
    wide offset, stride, count;
    unsigned size, format;
    // A number may be off by `absolute + relative * max(|reference|, least)`. In a wider one than 16 bits,
    // `least` only marks where the subnormal numbers start.
    double absolute, relative, least;
    wide poison; // What an output holds where it is not written, if it `has_poison`.
    bool has_poison, may_be_padding;
    bool is_untyped; // It is exact only because its type is not known.
};

enum { FIRST_FAR_BAND = 9, BANDS = 48 };

// Which way a number is off: the sum of those that hold. After those come two counts of errors under `least`.
enum { LEANS_UP = 1, LEANS_OUTWARD = 2, LEANS_FAR = 4, TINY_IN_SUBNORMAL = 8, TINY_IN_NORMAL, LEANS };

// Of a block's share of a column, so its counts are narrow. Each lane has its own maxima, since the threads
// of a warp take turns at an atomic maximum of one word.
struct part_tally {
    unsigned counts[BANDS], largest[BANDS][LANES], leans[LEANS];
};

// Each only rises, and is 0 while there is none.
struct extremes {
    wide worst;  // The greatest offence.
    wide finest; // The least absolute error that is not far, as inverted `high_bits`.
};

struct tally {
    wide counts[BANDS];
    wide leans[LEANS];
    struct extremes most;
    unsigned largest[BANDS]; // Absolute errors, as `high_bits`.
};

// An offence orders numbers that are off: the far ones first, then by their error, and then by their place.
enum { INDEX_BITS = 40, FAR_OFF = 0x800000, NO_TOLERANCE_HELPS = 0xffffff };

EITHER_SIDE void note_offence(struct extremes *most, unsigned error, wide index) {
    wide offence = (wide)error << INDEX_BITS | ((1ULL << INDEX_BITS) - 1 - index);
    if (offence > most->worst) most->worst = offence;
}

EITHER_SIDE wide offender(wide worst) {
    return ~worst & ((1ULL << INDEX_BITS) - 1);
}

// A double's sign, exponent and first 20 bits. For positive ones that is close to a scaled logarithm.
EITHER_SIDE unsigned high_bits(double value) {
    wide bits;
    memcpy(&bits, &value, sizeof bits);
    return (unsigned)(bits >> 32);
}

EITHER_SIDE double from_bits(wide bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

EITHER_SIDE double half_value(unsigned bits) {
#ifdef __CUDACC__
    double value;
    asm("cvt.f64.f16 %0, %1;" : "=d"(value) : "h"((unsigned short)bits));
    return value;
#else
    return from_bits(kjit_real_encode(FLOAT_F64, kjit_real_decode(FLOAT_F16, bits, 0), 0));
#endif
}

EITHER_SIDE double number_value(unsigned format, wide bits) {
    if (format == FORMAT_DOUBLE) return from_bits(bits);
    if (format == FORMAT_HALF) return half_value((unsigned)bits);
    unsigned narrow = (unsigned)bits << (format == FORMAT_BFLOAT16 ? 16 : 0);
    float value;
    memcpy(&value, &narrow, sizeof value);
    return (double)value;
}

EITHER_SIDE wide number_bits(const unsigned char *at, unsigned size) {
    wide bits = 0;
#ifdef __CUDACC__
    if (size == 4 && (wide)at % 4 == 0) return *(const unsigned *)at;
    if (size == 8 && (wide)at % 8 == 0) return *(const wide *)at;
#pragma unroll 1
#endif
    for (unsigned i = 0; i < size; i++) bits |= (wide)at[i] << 8 * i;
    return bits;
}

EITHER_SIDE bool is_unwritten(const struct column *column, wide bits) {
    return column->has_poison && bits == column->poison;
}

EITHER_SIDE bool is_plain_nan(const struct column *column, wide bits) {
    return column->format != FORMAT_EXACT && isnan(number_value(column->format, bits)) &&
           !is_unwritten(column, bits);
}

// Arithmetic gives NaNs with any bits. But two negative ones may be small negative integers, kept in a float.
EITHER_SIDE bool are_like_nans(const struct column *column, wide got, wide wanted) {
    bool may_be_integers = column->size > 2 && (got & wanted) >> (8 * column->size - 1);
    return is_plain_nan(column, got) && is_plain_nan(column, wanted) && !may_be_integers;
}

// `most` is the thread's own. A number within its tolerance leans only as a 16-bit float, and offends only as
// that or as a subnormal one.
EITHER_SIDE void tally_number(struct part_tally *tally, struct extremes *most, const struct column *column,
                              wide got_bits, wide wanted_bits, wide index) {
    if (got_bits == wanted_bits || (column->may_be_padding && is_unwritten(column, wanted_bits))) return;
    double got = number_value(column->format, got_bits), wanted = number_value(column->format, wanted_bits);
    double error = fabs(got - wanted);
    if (column->format == FORMAT_EXACT || !isfinite(error) ||
        (column->size > 2 && is_unwritten(column, got_bits))) {
        if (!are_like_nans(column, got_bits, wanted_bits)) note_offence(most, NO_TOLERANCE_HELPS, index);
        return;
    }
    if (error == 0) return;

    double magnitude = column->size == 2 ? fmax(fabs(wanted), column->least) : fabs(wanted);
    bool is_far = error > column->absolute + column->relative * magnitude;
    unsigned size = high_bits(error);
    unsigned unit = high_bits(column->relative * (fabs(got) > magnitude ? fabs(got) : magnitude));
    int band = FIRST_FAR_BAND + ((int)(size - unit) >> 20);
    int first = is_far ? FIRST_FAR_BAND : 0, last = is_far ? BANDS - 1 : FIRST_FAR_BAND - 1;
    band = band < first ? first : band > last ? last : band;
    ADD_TO(tally->counts[band], 1U);
    RAISE_TO(tally->largest[band][LANE], size + 1);
    if (!is_far && ~size > (unsigned)most->finest) most->finest = ~size;
    if (!is_far && column->size > 2 && error < column->least) {
        ADD_TO(tally->leans[magnitude < column->least ? TINY_IN_SUBNORMAL : TINY_IN_NORMAL], 1U);
        if (magnitude < column->least) note_offence(most, 1, index);
    }
    if (!is_far && column->size > 2) return;

    int lean = LEANS_FAR * is_far + LEANS_UP * (got > wanted) + LEANS_OUTWARD * (fabs(got) > fabs(wanted));
    ADD_TO(tally->leans[lean], 1U);
    note_offence(most, (is_far ? FAR_OFF : 1) + (size >> 8), index);
}

EITHER_SIDE void tally_merge_extremes(struct tally *whole, struct extremes most) {
    RAISE_TO(whole->most.worst, most.worst);
    RAISE_TO(whole->most.finest, most.finest);
}

EITHER_SIDE void tally_merge_band(struct tally *whole, const struct part_tally *part, unsigned band) {
    if (band < LEANS && part->leans[band]) ADD_TO(whole->leans[band], (wide)part->leans[band]);
    if (!part->counts[band]) return;
    ADD_TO(whole->counts[band], (wide)part->counts[band]);
    unsigned largest = 0;
    for (int lane = 0; lane < LANES; lane++)
        if (part->largest[band][lane] > largest) largest = part->largest[band][lane];
    RAISE_TO(whole->largest[band], largest);
}

#endif
