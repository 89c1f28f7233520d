// Runs a search in child processes. When a configuration faults or hangs, the next child passes over it.
#ifndef KJIT_TOOLS_TUNING_SUPERVISE_H
#define KJIT_TOOLS_TUNING_SUPERVISE_H

#include "tuning/results.h"

// Fails where there is no winner.
kjit_status kjit_tune_supervise(struct tune_plan plan, struct tune_results *results);

#endif
