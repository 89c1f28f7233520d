// Private temporary folders. In a worker their names say whose they are, so that another process can remove
// them after it has been killed.
#ifndef KJIT_BASE_OS_SCRATCH_H
#define KJIT_BASE_OS_SCRATCH_H

#include "base/arena.h"

// Made on first need. A zeroed one has not been made.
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

// An owner is a name that one server and all its workers share.
enum { SCRATCH_OWNER_SIZE = 17 };
void kjit_scratch_set_owner(const char *owner, int worker);
void kjit_scratch_remove_owned(const char *owner);
void kjit_scratch_remove_workers(const char *owner, int worker);

// The path, for the caller to make, of one folder for all of this owner's workers. NULL outside a worker.
const char *kjit_scratch_shared(struct arena *arena);
bool kjit_scratch_has_shared(const char *owner);

#endif
