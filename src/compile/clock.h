// Finds __TIME__ and its like where `##` may put them together. NVRTC lets none of them be redefined, so a
// compile cannot show that one was used.
#ifndef KJIT_COMPILE_CLOCK_H
#define KJIT_COMPILE_CLOCK_H

#include "compile/includes.h"

// Distrusts the inputs if the macros that paste, and what the user's text gives them, hold words that add up
// to such a name. All includes must have been followed.
kjit_status kjit_clock_check(const struct includes *includes);

#endif
