// `#pragma once` knows a header by its inode. So where two headers have the same text, the code depends on
// whether they are one file, which no checksum shows.
#ifndef KJIT_IMAGE_LINKS_H
#define KJIT_IMAGE_LINKS_H

#include "image/image.h"

// Sets each input's `file_number`, in an image that was just compiled from the files on disk and is not
// yet sealed.
kjit_status kjit_links_note(kjit_image *image);

// An input whose `file_number` would be another now, or NULL. `roots` must cover the image's inputs.
const struct input *kjit_links_compare(const kjit_image *image, const string_vector *roots);

#endif
