// Decides whether the files that an image was compiled from are still the same.
#ifndef KJIT_CACHE_INPUTS_H
#define KJIT_CACHE_INPUTS_H

#include "image/image.h"

// Whether the source, a linked file or a header of the user's differs from what `image` was made of, or
// cannot be read. It costs one stat for each file that has been left alone.
bool kjit_image_outdated(const kjit_image *image);

#endif
