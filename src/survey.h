// Finds out which toolkit a load would take on this machine, and what it lacks. Unlike a load, the survey
// opens each library and goes on past each problem, so that `kjit info` can list them all.
#ifndef KJIT_SURVEY_H
#define KJIT_SURVEY_H

#include "device/device.h"
#include "toolkit/toolkit.h"

struct survey {
    // Filled in by the caller: each device's architecture, with GPU 0's first.
    VECTOR(struct arch) archs;

    const struct toolkit *toolkit;             // NULL where there is none.
    const char *nvcc, *host_compiler;          // NULL where there is no nvcc, and then...
    const char *nvcc_absence;                  // ...this says why. nvcc is optional, so that is no problem.
    const char *nvcc_version, *linker_version; // NULL where they are not known.
    const char *choice;                        // What KJIT_COMPILER asks for, or NULL if it is wrong.
    string_vector problems;                    // Each message once.
    bool is_incomplete;                        // Memory ran out.
};

// Adds the last error to the problems unless `status` is KJIT_OK, and says whether it is.
bool kjit_survey_check(struct arena *arena, struct survey *survey, kjit_status status);

kjit_status kjit_survey_toolkit(struct arena *arena, struct survey *survey);

#endif
