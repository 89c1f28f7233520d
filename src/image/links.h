// `#pragma once` knows a header by its inode, and a file with several paths is named by the first. So where
// two headers have the same text, the code depends on whether they are one file, which no checksum shows.
#ifndef KJIT_IMAGE_LINKS_H
#define KJIT_IMAGE_LINKS_H

#include "image/image.h"

// An input whose `file_number` would be another now, or NULL. `roots` must cover the image's inputs. Without
// `names_count`, a change that can alter only `__FILE__` is let pass.
const struct input *kjit_links_compare(const kjit_image *image, const string_vector *roots, bool names_count);

#endif
