// Tallies the differences between a buffer and a copy of one. Large buffers are compared by a kernel where
// the copy is on the GPU too, and all others on the host.
#ifndef KJIT_TUNE_CHECK_COMPARE_H
#define KJIT_TUNE_CHECK_COMPARE_H

#include "tune/check/columns.h"

#include <kjit/task.h>

// What a buffer holds or held.
struct contents {
    unsigned char *bytes;
    bool is_on_device;
};

// A zeroed one can be ended.
struct comparer {
    kjit_device *device;
    kjit_log_level log;
    kjit_task *build; // Of the kernel, until it is first needed.
    kjit_module *module;
    struct tally *tally;   // On the device.
    unsigned char *window; // On the host, for a part of each side.
};

// Starts to build the kernel. Without this call, the host compares all.
kjit_status kjit_comparer_start(struct comparer *comparer, const kjit_module_desc *settings);
void kjit_comparer_end(struct comparer *comparer);

// `got` is device memory of `size` bytes. `tallies` gets one for each column.
kjit_status kjit_compare(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                         size_t size, column_vector columns, struct tally *tallies);

// Whether device memory holds any number that is written and is no NaN.
kjit_status kjit_find_number(struct comparer *comparer, const unsigned char *memory, size_t size,
                             column_vector columns, bool *is_found);

#endif
