// One step of a search, as its journal holds it. cache/README.md has the grammar.
#ifndef KJIT_TUNE_RECORD_H
#define KJIT_TUNE_RECORD_H

#include "base/buffer.h"
#include "base/hash.h"

#include <kjit/tune.h>

enum journal_record_kind {
    RECORD_CLAIMED = 1, // A process is building it.
    RECORD_STARTED,     // It is about to run.
    RECORD_RELEASED,    // The process has left it with no result. With FAILURE_FAULT, by dying as it ran.
    RECORD_RESULT,
    RECORD_VERDICT, // It is the winner of the search that `space` names.
};

// How long a result that is not OK stands.
enum failure_kind {
    FAILURE_CALLER = 1, // Until there is another search: the caller's code may be at fault.
    FAILURE_BUILD,      // While the inputs of the compile are the same.
    FAILURE_RUN,        // Likewise, once some other configuration has been right.
    FAILURE_FAULT,
    FAILURE_PASSING, // For the call that met it: the machine was short of something.
};

// Tells how alike two recipes are. relatives.c makes it.
struct sketch {
    uint8_t buckets[64];
};

// What a kernel takes of a multiprocessor. Zero where it is not known.
struct footprint {
    uint32_t registers, local_bytes, occupancy_percent;
};

struct journal_record {
    enum journal_record_kind kind;
    string_vector values; // Each is the digit of its parameter's kind, then NAME=VALUE.
    struct digest driver, check, reference, space;
    struct digest state;   // Of the compiler and all that it read.
    struct digest headers; // Of the user's headers alone.
    bool is_checked, is_finalist;
    kjit_outcome outcome;
    enum failure_kind failure;
    double cost; // NaN for none.
    const char *reason;
    struct footprint footprint;
    VECTOR(struct digest) other_states; // That it rests on: the reference's, and for a verdict the losers'.

    bool is_old;       // Of format 1, which has none of what follows, and whose check let wrong ones through.
    bool is_confirmed; // It was right on a later launch too.
    bool is_provisional;    // A verdict that was reached with some passing failure.
    uint64_t time_limit_ms; // That its compile, or for a verdict some loser's, ran past. Else 0.
    struct digest family;   // Of what relatives share: the GPU's model, the kernel and the problem.
    struct sketch sketch;

    uint64_t config; // Not stored: its number in the reader's space.
};

typedef VECTOR(struct journal_record *) record_vector;

// For a run that has failed with `status`.
enum failure_kind kjit_failure_kind(kjit_status status);

kjit_status kjit_record_write(const struct journal_record *record, struct buffer *out);

// Takes the next record off `*bytes`, and passes over what is torn or damaged. `*out` is NULL at the end. It
// points into `*bytes`.
kjit_status kjit_record_read(struct arena *arena, struct bytes *bytes, struct journal_record **out);

#endif
