// A variant has its own copy of each constant variable that it reads, since the driver cannot share constant
// memory between modules. Only the host writes that memory, so kjit_global_write keeps the copies in step.
//
// Once the program has a variable's address it can write there unseen, and each launch first copies the
// variable again, on its stream. A launch that goes into a graph always does, since the graph may be replayed
// after the address has been taken.
#ifndef KJIT_MODULE_VARIANTS_COPIES_H
#define KJIT_MODULE_VARIANTS_COPIES_H

#include "module/variables.h"

// For these three the caller holds the lock. The first finds `own` by its symbol, and fills it.
kjit_status kjit_copies_add(kjit_module *module, struct loaded_image *loaded, struct bytes symbol,
                            struct variable_copy copy);

// After a write to the variable at `original`.
kjit_status kjit_copies_write(kjit_module *module, const char *original, struct byte_range range);

// The program can now write the variable at `original`, or any if that is NULL.
void kjit_copies_expose(kjit_module *module, const char *original);

// Queues what has to come before the launch.
kjit_status kjit_copies_refresh(const kjit_device *device, const struct loaded_image *loaded,
                                bool is_captured, struct launch *launch);

#endif
