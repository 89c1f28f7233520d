// Keeps the builder's folders out of the lists that are stored with the code. The code never has them.
#ifndef KJIT_IMAGE_ROOTS_H
#define KJIT_IMAGE_ROOTS_H

#include "image/image.h"

#define STORED_ROOT "/stored/" // Then its number.

// Gives an image to store, which borrows from `image`.
kjit_status kjit_roots_conceal(const kjit_image *image, kjit_image **out);

// For an entry that has just been read.
kjit_status kjit_roots_restore_home(kjit_image *image);

#endif
