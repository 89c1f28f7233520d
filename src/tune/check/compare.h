// Tallies the differences between a buffer and a copy of one. Large buffers are compared by a kernel where
// the copy is on the GPU too, and all others on the host.
#ifndef KJIT_TUNE_CHECK_COMPARE_H
#define KJIT_TUNE_CHECK_COMPARE_H

#include "tune/check/columns.h"
#include "tune/check/kernels.h"

// What a buffer holds or held.
struct contents {
    unsigned char *bytes;
    bool is_on_device;
};

// Until its kernels are started, the host does all.
struct comparer {
    struct check_kernels kernels;
    unsigned char *window; // On the host, for a part of each side.
};

void kjit_comparer_end(struct comparer *comparer);

// Queues a fill of device memory with one of the poisons.
kjit_status kjit_poison(struct comparer *comparer, unsigned char *memory, size_t size, wide poison);

// Whether `size` bytes of device memory are the same as the copy's.
kjit_status kjit_are_equal(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                           size_t size, bool *are_equal);

// `got` is device memory of `size` bytes. `tallies` gets one for each column.
kjit_status kjit_compare(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                         size_t size, column_vector columns, struct tally *tallies);

// Whether device memory holds any number that is written and is no NaN.
kjit_status kjit_find_number(struct comparer *comparer, const unsigned char *memory, size_t size,
                             column_vector columns, bool *is_found);

#endif
