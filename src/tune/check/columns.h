// Divides a buffer into columns, so that each member of its elements is compared as what it is.
#ifndef KJIT_TUNE_CHECK_COLUMNS_H
#define KJIT_TUNE_CHECK_COLUMNS_H

#include "base/arena.h"
#include "tune/check/tally.h"

#include <kjit/tune.h>

// Repeated, it is a NaN in every floating type, and an integer that is rarely right.
#define POISON 0xfffbfffbfffbfffbULL

typedef VECTOR(struct column) column_vector;

// The buffer has `size` bytes. Padding is in no column, and what kjit cannot see into is compared exactly.
// The tolerances are left zero.
kjit_status kjit_columns_find(struct arena *arena, const kjit_buffer *buffer, size_t size,
                              column_vector *out);

#endif
