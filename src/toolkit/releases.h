// Says which release each part of a toolkit is from. pip installs the newest of any wheel that is not pinned,
// so the parts of one folder need not agree. This reads megabytes, and so is not for a cache hit.
#ifndef KJIT_TOOLKIT_RELEASES_H
#define KJIT_TOOLKIT_RELEASES_H

#include "toolkit/toolkit.h"

// 1300 for 13.0. Zero stands for one that is not known.
#define RELEASE(major, minor) ((major)*100 + (minor))
#define RELEASE_ARGS(release) (release) / 100, (release) % 100

// The release that one of NVIDIA's programs or libraries would print for itself. It starts no process.
int kjit_release_of(const char *path);

// `*out` is NULL where the parts go together. Otherwise it names them, and says how to mend that.
kjit_status kjit_toolkit_mixture(struct arena *arena, const struct toolkit *toolkit, const char **out);

// After KJIT_ERROR_COMPILE: adds that to the message if it may be the cause, and fails again.
kjit_status kjit_toolkit_explain(const struct toolkit *toolkit);

#endif
