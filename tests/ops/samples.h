// Values of each element type for the signal tests. Types are spelled as in npp.h.
#ifndef KJIT_TESTS_SAMPLES_H
#define KJIT_TESTS_SAMPLES_H

#include "../../bench/npp.h"

#include <math.h>

// Every value of every element type is a double.
static inline double element_at(const char *type, const void *array, size_t i) {
    bool is_signed = strchr(type, 's');
    switch (size_of(type)) {
    case 1: return is_signed ? ((const int8_t *)array)[i] : ((const uint8_t *)array)[i];
    case 2: return is_signed ? ((const int16_t *)array)[i] : ((const uint16_t *)array)[i];
    case 8: return ((const double *)array)[i];
    }
    if (strchr(type, 'f')) return ((const float *)array)[i];
    return is_signed ? (double)((const int32_t *)array)[i] : ((const uint32_t *)array)[i];
}

// The edges first, then seeded values of all magnitudes, many of them halfway between two integers.
static inline double sample(size_t i) {
    static const double edges[] = {0,
                                   -0.0,
                                   0.5,
                                   1.5,
                                   2.5,
                                   -0.5,
                                   -1.5,
                                   -2.5,
                                   0x1.fffffep-2,
                                   0x1.fffffffffffffp-2,
                                   1,
                                   -1,
                                   127,
                                   127.5,
                                   128,
                                   -128.5,
                                   255.5,
                                   32767,
                                   32767.5,
                                   -32768,
                                   -32768.5,
                                   65535.5,
                                   8388609,
                                   16777217,
                                   2147483647,
                                   2147483647.5,
                                   -2147483648.0,
                                   -2147483648.5,
                                   4294967295.5,
                                   1e20,
                                   -1e20,
                                   1e300,
                                   1e-42,
                                   -1e-310,
                                   INFINITY,
                                   -INFINITY,
                                   NAN};
    if (i < sizeof edges / sizeof *edges) return edges[i];
    uint64_t bits = i * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    return (double)((int64_t)bits >> (24 + bits % 37)) / (1 << (bits >> 8) % 4);
}

// An integer takes the sample's low bits.
static inline void fill_samples(const char *type, void *array, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double wide = sample(i);
        float narrow = (float)wide;
        int64_t whole = fabs(wide) < 0x1p62 ? (int64_t)wide : 3;
        const void *value = !strchr(type, 'f')   ? (void *)&whole
                            : size_of(type) == 4 ? (void *)&narrow
                                                 : (void *)&wide;
        memcpy((char *)array + i * size_of(type), value, size_of(type));
    }
}

#endif
