// Declares a module's types for the host.
#ifndef KJIT_TOOLS_BINDINGS_DECLARATIONS_H
#define KJIT_TOOLS_BINDINGS_DECLARATIONS_H

#include "interface.h"

enum audience {
    FOR_HOST,   // The thing itself is never const, since the host has to fill it.
    FOR_DEVICE, // In the terms of device_code.c.
};

// Such as "const float (*name)[4]". `name` may be "".
const char *kjit_declare(struct arena *arena, const struct type *type, const char *name,
                         enum audience audience);

// The definition of a complete struct, union or enum, which C lays out as the device does.
const char *kjit_define(struct arena *arena, struct record *record);

#endif
