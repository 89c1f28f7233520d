// What is known about headers by their names.
#ifndef KJIT_COMPILE_DIALECT_STANDINS_H
#define KJIT_COMPILE_DIALECT_STANDINS_H

#include "base/map.h"
#include "compile/dialect/outline.h"

// A well-known header that holds nothing for device code, and that NVRTC lacks or cannot read.
bool kjit_header_is_for_host(struct bytes header);

// One of Thrust's that needs <kjit/std/thrust.h> and -default-device.
bool kjit_header_needs_thrust_setup(struct bytes header);

// It brings in libcu++, which defines some of the standard macros again.
bool kjit_header_uses_libcudacxx(struct bytes header);

enum standin_set {
    STANDINS_IMPLICIT, // The macros that nvcc gives with no #include.
    STANDINS_C,
    STANDINS_ALL,
};

// Maps each name that the set declares to the name of the cheapest header that has it.
kjit_status kjit_standin_names(struct arena *arena, enum standin_set set, struct map *out);

#endif
