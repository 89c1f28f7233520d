// A private temporary folder, made on first need. A zeroed one has not been made.
#ifndef KJIT_COMPILE_INPUTS_SCRATCH_H
#define KJIT_COMPILE_INPUTS_SCRATCH_H

#include "base/arena.h"

struct scratch {
    const char *path;
};

// Fails with KJIT_ERROR_FILE where no temporary folder can be written.
kjit_status kjit_scratch_make(struct arena *arena, struct scratch *scratch);

// Makes a new, empty folder inside it, for one run of a compiler.
kjit_status kjit_scratch_add_folder(struct arena *arena, struct scratch *scratch, const char **out);

// False under `ulimit -f`, where a file that NVRTC writes could end the process.
bool kjit_scratch_is_unlimited(void);

void kjit_scratch_remove(struct scratch *scratch);

// Removes this user's folders in `parent` whose names match `pattern`, and that have not changed for
// `seconds`. It follows no link, and ignores trouble.
void kjit_scratch_sweep(const char *parent, const char *pattern, long seconds);

#endif
