// Keeps the builder's folders out of what is stored.
//
// Line information, `__FILE__` and the log name files by their absolute paths. The folders in those are
// overwritten with "./././", which keeps every offset in the code. A cache entry lists where the folders that
// a load knows anyway were, and a hit writes them back if they are as long as they were.
#ifndef KJIT_IMAGE_PATHS_H
#define KJIT_IMAGE_PATHS_H

#include "image/image.h"

// Redacts, in a new image, the folders that no hit could write back. `ran_in` is the compiler's working
// directory, which debug information names. It may be NULL.
kjit_status kjit_paths_drop_others(kjit_image *image, const char *ran_in);

// Gives an image that borrows from `image`, and has none of its folders.
kjit_status kjit_paths_redact(const kjit_image *image, kjit_image **out);

// For an entry that has just been read. `toolkit_dirs` may be empty.
kjit_status kjit_paths_restore(kjit_image *image, string_vector roots, string_vector toolkit_dirs);

// The path without the padding of a redacted folder.
const char *kjit_path_unpadded(const char *path);

#endif
