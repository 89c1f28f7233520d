// Divides a buffer into columns, so that each member of its elements is compared as what it is.
#ifndef KJIT_TUNE_CHECK_COLUMNS_H
#define KJIT_TUNE_CHECK_COLUMNS_H

#include "base/arena.h"
#include "tune/check/tally.h"

#include <kjit/tune.h>

// Repeated, it is a NaN in every floating type, and an integer that is rarely right.
#define POISON 0xfffbfffbfffbfffbULL

// A byte or a short may well be right as POISON, as 255 is for an opaque pixel. None is right as both.
#define OTHER_POISON 0x7ff97ff97ff97ff9ULL

// Takes its place where there may be bit-fields, which only shows them all if each bit differs. It is no NaN.
#define OPPOSITE_POISON (~POISON)

typedef VECTOR(struct column) column_vector;

struct layout;

// The buffer has `size` bytes, and a kernel takes each element as `taken_as`, which may be NULL. What is
// known to be padding is in no column. A union, and what kjit cannot see into, is compared exactly. The
// tolerances are left zero.
kjit_status kjit_columns_find(struct arena *arena, const kjit_buffer *buffer, size_t size,
                              const struct layout *taken_as, column_vector *out);

// For an output that is filled with another than POISON.
void kjit_columns_expect_poison(column_vector columns, wide poison);

#endif
