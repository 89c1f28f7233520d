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
#else
#include <math.h>
#include <stdbool.h>
#include <string.h>
#define EITHER_SIDE static inline
#define ADD_TO(total, more) ((total) += (more))
#define RAISE_TO(most, value) ((most) = (most) > (value) ? (most) : (value))
#endif

typedef unsigned long long wide;

enum number_format { FORMAT_EXACT, FORMAT_HALF, FORMAT_BFLOAT16, FORMAT_FLOAT, FORMAT_DOUBLE };

// One member of every element of a buffer, or all of them where they are alike.
struct column {
    wide offset, stride, count;
    unsigned size, format;
    // A number may be off by `absolute + relative * max(|reference|, least)`.
    double absolute, relative, least;
    wide poison; // What an output holds where it is not written. Zero for other buffers.
    bool may_be_padding;
};

enum { FIRST_FAR_BAND = 9, BANDS = 48 };

// Of a block's share of a column, so its counts are narrow. `largest` has absolute errors, as `high_bits`.
struct part_tally {
    unsigned counts[BANDS], largest[BANDS], far_above;
};

struct tally {
    wide counts[BANDS];
    wide far_above; // How many of the far ones are above the reference.
    wide worst;     // The greatest `offence`, or 0.
    unsigned largest[BANDS];
};

// An offence orders numbers that are off: by their error, and then the first before the others.
enum { INDEX_BITS = 40, NO_TOLERANCE_HELPS = 0xffffff };

EITHER_SIDE wide offence(unsigned error, wide index) {
    return (wide)error << INDEX_BITS | ((1ULL << INDEX_BITS) - 1 - index);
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
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = fraction * 0x1p-24;
    if (exponent)
        magnitude = from_bits((wide)(exponent == 31 ? 2047 : exponent + 1008) << 52 | (wide)fraction << 42);
    return bits >> 15 ? -magnitude : magnitude;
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
    return column->poison && bits == column->poison;
}

// Gives the number's offence, or 0 if it is within its tolerance.
EITHER_SIDE wide tally_number(struct part_tally *tally, const struct column *column,
                              const unsigned char *got_at, const unsigned char *wanted_at, wide index) {
    wide got_bits = number_bits(got_at, column->size), wanted_bits = number_bits(wanted_at, column->size);
    if (got_bits == wanted_bits || (column->may_be_padding && is_unwritten(column, wanted_bits))) return 0;
    if (column->format == FORMAT_EXACT || is_unwritten(column, got_bits) || is_unwritten(column, wanted_bits))
        return offence(NO_TOLERANCE_HELPS, index);

    double got = number_value(column->format, got_bits), wanted = number_value(column->format, wanted_bits);
    double error = fabs(got - wanted), magnitude = fmax(fabs(wanted), column->least);
    if (error == 0 || (isnan(got) && isnan(wanted))) return 0;
    if (!isfinite(error)) return offence(NO_TOLERANCE_HELPS, index);

    bool is_far = error > column->absolute + column->relative * magnitude;
    unsigned unit = high_bits(column->relative * fmax(magnitude, fabs(got)));
    int band = FIRST_FAR_BAND + ((int)(high_bits(error) - unit) >> 20);
    int first = is_far ? FIRST_FAR_BAND : 0, last = is_far ? BANDS - 1 : FIRST_FAR_BAND - 1;
    band = band < first ? first : band > last ? last : band;
    ADD_TO(tally->counts[band], 1U);
    RAISE_TO(tally->largest[band], high_bits(error) + 1);
    if (is_far && got > wanted) ADD_TO(tally->far_above, 1U);
    return is_far ? offence((high_bits(error) >> 8) + 1, index) : 0;
}

EITHER_SIDE void tally_merge_band(struct tally *whole, const struct part_tally *part, unsigned band) {
    if (band == 0 && part->far_above) ADD_TO(whole->far_above, (wide)part->far_above);
    if (!part->counts[band]) return;
    ADD_TO(whole->counts[band], (wide)part->counts[band]);
    RAISE_TO(whole->largest[band], part->largest[band]);
}

#endif
