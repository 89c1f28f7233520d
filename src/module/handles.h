// A module's kernel handles, by the exact name that each was asked for by.
#ifndef KJIT_MODULE_HANDLES_H
#define KJIT_MODULE_HANDLES_H

#include "module/module.h"

// Needs no lock. NULL where the name is new.
kjit_kernel *kjit_handles_find(const kjit_module *module, const char *name);

// For these two the caller holds the module's lock.
kjit_status kjit_handles_add(kjit_module *module, const char *name, struct binding *binding,
                             kjit_kernel **out);
void kjit_handles_unbind(kjit_module *module);

#endif
