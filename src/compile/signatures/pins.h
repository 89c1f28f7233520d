// Bindings pin a class whose layout C++ cannot assert, such as one with private bit-fields. A pin is a
// comment among the assertions, with the class's name and a checksum of how its data members are declared.
#ifndef KJIT_COMPILE_SIGNATURES_PINS_H
#define KJIT_COMPILE_SIGNATURES_PINS_H

#include "compile/inputs/includes.h"
#include "compile/signatures/declarations.h"

#define PIN_START "\n// kjit pins " // Then the checksum, a space and the name.
struct pin {
    const char *name;
    struct digest digest;
    bool is_declared;                  // In the user's files.
    bool width_may_vary, gap_may_vary; // That of a bit-field, or of an unnamed one, is no plain number.
};

// Those in the user's files.
kjit_status kjit_declarations_find(const struct includes *includes, struct declarations *out);

// KJIT_ERROR_COMPILE where a class is no longer as it was pinned.
kjit_status kjit_pins_check(const struct declarations *declarations, const char *assertions);

#endif
