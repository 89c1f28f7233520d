// What is known of a module's nearest relatives: the same name, kernel and problem on this model of GPU, with
// another source, options, compiler, driver or check. Their results say where to look, and prove nothing.
#ifndef KJIT_TUNE_RELATIVES_H
#define KJIT_TUNE_RELATIVES_H

#include "tune/history.h"
#include "tune/strategy.h"

struct sketch kjit_sketch_of(const struct recipe *recipe);

// The history is open. Gives the configurations that were right there, the most promising first.
kjit_status kjit_relatives_hints(struct history *history, hint_vector *out);

#endif
