// Makes the library's allocations and file calls fail on request, and watches for leaks meanwhile.
#ifndef KJIT_TESTS_CACHE_FAULTS_H
#define KJIT_TESTS_CACHE_FAULTS_H

#include <stdbool.h>

enum fault_kind { FAULT_MEMORY, FAULT_FILE };

struct fault_plan {
    enum fault_kind kind;
    long nth;         // The call that fails, from 1. 0 for none.
    bool lasting;     // Every later one fails too.
    const char *only; // Counts only calls of this function.
    int error;        // Default: ENOMEM or EIO.
    int signal;       // Raised in place of the failure.
};

struct fault_outcome {
    long calls;
    const char *failed; // The first function that was made to fail, or NULL.
    int leaked_blocks, leaked_files;
    int reads_after_rename; // Of entries.
};

// Check allocates and writes files, so assert nothing between these two.
void faults_begin(struct fault_plan wanted);
struct fault_outcome faults_end(void);

#endif
