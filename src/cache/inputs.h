// Decides whether the files that an image was compiled from are still the same.
#ifndef KJIT_CACHE_INPUTS_H
#define KJIT_CACHE_INPUTS_H

#include "image/image.h"

// Where the inputs are now.
struct search_paths {
    const string_vector *roots;
    const string_vector *toolkit_dirs; // NULL takes the toolkit's headers on trust.
    const kjit_image *headers_from;    // If set, its stored headers stand in for the user's files.
};

enum input_change {
    INPUT_SAME,
    INPUT_EDITED,
    INPUT_DELETED,
    INPUT_APPEARED,
    INPUT_RELINKED,
    INPUT_UNREADABLE
};

// Finds a difference, and sets `*which` to its input.
enum input_change kjit_inputs_compare(const kjit_image *image, const struct search_paths *paths,
                                      const struct input **which);

// Whether the source, a linked file or a header of the user's differs from what `image` was made of, or
// cannot be read. It costs one stat for each file that has been left alone.
bool kjit_image_outdated(const kjit_image *image);

#endif
