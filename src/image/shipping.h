// What a saved or embedded module holds: its code, and only if that was asked for, what it was compiled from.
#ifndef KJIT_IMAGE_SHIPPING_H
#define KJIT_IMAGE_SHIPPING_H

#include "base/buffer.h"
#include "image/image.h"

// The bytes of the saved module. Free `*out` on success.
kjit_status kjit_image_ship(const kjit_image *image, struct buffer *out);

#endif
