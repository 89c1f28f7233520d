// Remembers each run of a compiler for a module that has linked parts, so that an edit to one part compiles
// only that part again. A run is stored among the intermediates, under a checksum of all that it was given.
#ifndef KJIT_COMPILE_PART_CACHE_H
#define KJIT_COMPILE_PART_CACHE_H

#include "compile/build.h"

// `*found` says that `out` is what the run would give.
kjit_status kjit_part_cache_find(struct build *build, struct unit *unit, const struct compiler_run *run,
                                 struct run_result *out, bool *found);

// Notes a run that has just been made.
kjit_status kjit_part_cache_note(struct build *build, struct unit *unit, const struct compiler_run *run,
                                 const struct run_result *result);

// Stores the runs, once the build has shown that their inputs stayed the same.
void kjit_part_cache_store(struct build *build);

#endif
