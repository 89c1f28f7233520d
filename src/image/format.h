// An image as bytes: a header with a checksum, then tagged sections. cache/README.md has the grammar.
#ifndef KJIT_IMAGE_FORMAT_H
#define KJIT_IMAGE_FORMAT_H

#include "base/buffer.h"
#include "image/image.h"

#include <sys/stat.h>

#define MAX_IMAGE_BYTES ((size_t)1 << 30)

// Where the header's members start. The first three keep their place in every version.
enum { IMAGE_CHECKSUM_AT = 8, IMAGE_SIZE_AT = 24, IMAGE_VERSION_AT = 32, IMAGE_HEADER_SIZE = 40 };

// `local` keeps the file times, which a cache wants and a saved image does not. Free `*out` on success.
kjit_status kjit_image_encode(const kjit_image *image, bool local, struct buffer *out);

// Sets the size and checksum in the header, which `size` must cover.
void kjit_image_sign(char *data, size_t size);

// What a reader learns besides the image.
struct image_source {
    struct digest key; // Of the recipe.
    struct stat info;  // For a file.
    bool damaged;      // After a failure: the bytes are at fault, not their reading or their being too new.
};

// These verify every byte, and give an image that is not yet sealed.
kjit_status kjit_image_decode(struct bytes data, struct image_source *source, kjit_image **out);
kjit_status kjit_image_read(int dir, const char *path, struct image_source *source, kjit_image **out);

#endif
