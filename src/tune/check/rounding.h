// The default tolerance: what each number is allowed by itself, and when more than that is still rounding.
#ifndef KJIT_TUNE_CHECK_ROUNDING_H
#define KJIT_TUNE_CHECK_ROUNDING_H

#include "tune/check/tally.h"

// Sets `relative` and `least` for the column's format.
void kjit_rounding_allow(struct column *column);

// Whether the errors have no bias, and those beyond that are the few in which the terms of a reordered sum
// cancel.
bool kjit_rounding_explains(const struct column *column, const struct tally *tally);

// The largest absolute error of a band, or a little more.
double kjit_tally_largest(const struct tally *tally, int band);

#endif
