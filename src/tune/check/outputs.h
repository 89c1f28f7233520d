// The buffers that a tuned launch writes: keeps what the caller had in them, and compares them with what the
// reference configuration left there.
#ifndef KJIT_TUNE_CHECK_OUTPUTS_H
#define KJIT_TUNE_CHECK_OUTPUTS_H

#include "base/hash.h"
#include "tune/check/compare.h"

struct output {
    unsigned char *memory;
    size_t size, element_size;
    kjit_kind kind;
    bool is_read;
    column_vector columns;
    struct tally *tallies; // Of the last comparison, for each column.
    struct contents saved;
    // What the reference left over POISON, and over the other where there is one.
    struct contents references[2];
    wide other_poison; // Zero, unless it may have bytes, shorts or bit-fields.
    enum { TYPE_UNSEEN, TYPE_SEEN, TYPE_DISPUTED } taken; // By the reference's kernels.
};

struct outputs {
    kjit_device *device;
    VECTOR(struct output) all;
    bool has_own_tolerance;
    bool takes_other_poison; // In the next checked run. The caller sets it.
    size_t large_bytes;      // A buffer of this size or more is worth comparing on the device.
    struct comparer comparer;
};

// Checks the desc's buffers, and touches none. `*digest` is of all that bears on the comparison.
kjit_status kjit_outputs_describe(struct arena *arena, kjit_device *device, const kjit_tune_desc *desc,
                                  struct outputs *out, struct digest *digest);

// Before a reference runs, since an earlier one may have failed. A struct is then compared exactly.
kjit_status kjit_outputs_forget_types(struct arena *arena, const kjit_tune_desc *desc,
                                      struct outputs *outputs);

// One of the reference's kernels takes `address` as a pointer to `type`. A buffer that has an element there
// is then compared by the members of that type, unless another kernel disagrees.
kjit_status kjit_outputs_note_type(struct arena *arena, const kjit_tune_desc *desc, const void *address,
                                   const struct layout *type, struct outputs *outputs);

// Starts what a comparison will need.
kjit_status kjit_outputs_prepare(struct outputs *outputs, const kjit_module_desc *settings);

kjit_status kjit_outputs_save(struct outputs *outputs);

// Moves the large copies to the host, or back to the device where they fit. `*any` is whether one has moved.
kjit_status kjit_outputs_move(struct outputs *outputs, bool to_device, bool *any);

// Queues what comes before a run: puts back those that are read, and spoils the others if it is to be
// checked.
kjit_status kjit_outputs_reset(struct outputs *outputs, bool is_checked);

// Whether the reference must also be kept from a run that takes the other poison.
bool kjit_outputs_need_other_poison(const struct outputs *outputs);

// Fails where the reference shows that the comparison could not fail.
kjit_status kjit_outputs_keep_as_reference(struct outputs *outputs);

struct comparison {
    bool agrees;
    double largest_error; // An absolute tolerance of this would accept it. INFINITY if none would.
    bool is_untyped;      // What differs might be rounding, if kjit knew its type.
};

// If they differ, the last error says where.
kjit_status kjit_outputs_compare(struct outputs *outputs, struct comparison *out);

// Puts all back, and frees the rest.
kjit_status kjit_outputs_restore(struct outputs *outputs);

#endif
