// The buffers that a tuned launch writes: keeps what the caller had in them, and compares them with what the
// reference configuration left there.
#ifndef KJIT_TUNE_OUTPUTS_H
#define KJIT_TUNE_OUTPUTS_H

#include "base/arena.h"
#include "base/hash.h"

#include <kjit/tune.h>

struct output {
    char *memory;
    size_t size, element_size;
    kjit_kind kind;
    bool is_read;
    char *saved;     // On the device.
    char *reference; // On the host.
    double typical;  // The median of the reference's magnitudes.
};

struct outputs {
    kjit_device *device;
    VECTOR(struct output) all;
    double tolerance, absolute_tolerance;
    char *scratch; // On the host, for the largest.
};

// Checks the desc's buffers, and touches none. `*digest` is of all that bears on the comparison.
kjit_status kjit_outputs_describe(struct arena *arena, kjit_device *device, const kjit_tune_desc *desc,
                                  struct outputs *out, struct digest *digest);

kjit_status kjit_outputs_save(struct outputs *outputs);

// Queues what comes before a run: puts back those that are read, and spoils the others if it is to be
// checked.
kjit_status kjit_outputs_reset(const struct outputs *outputs, bool is_checked);

// Fails where the reference shows that the comparison could not fail.
kjit_status kjit_outputs_keep_as_reference(struct outputs *outputs);

// If they differ, the last error says where.
kjit_status kjit_outputs_compare(const struct outputs *outputs, bool *agree);

// Puts all back, and frees the rest.
kjit_status kjit_outputs_restore(struct outputs *outputs);

#endif
