// IEEE arithmetic on bit patterns, with the GPU's modes and NaNs. real.h has the formats and the modes.
#ifndef KJIT_EMULATOR_SOFTFLOAT_H
#define KJIT_EMULATOR_SOFTFLOAT_H

#include "base/real.h"

uint64_t kjit_float_add(enum float_format format, uint64_t a, uint64_t b, unsigned mode);
uint64_t kjit_float_sub(enum float_format format, uint64_t a, uint64_t b, unsigned mode);
uint64_t kjit_float_mul(enum float_format format, uint64_t a, uint64_t b, unsigned mode);
uint64_t kjit_float_fma(enum float_format format, uint64_t a, uint64_t b, uint64_t c, unsigned mode);
uint64_t kjit_float_div(enum float_format format, uint64_t a, uint64_t b, unsigned mode);
uint64_t kjit_float_sqrt(enum float_format format, uint64_t a, unsigned mode);

// The lesser or the greater, where -0 is less than +0 and a number wins over NaN.
uint64_t kjit_float_extreme(enum float_format format, uint64_t a, uint64_t b, bool greatest, unsigned mode);

#endif
