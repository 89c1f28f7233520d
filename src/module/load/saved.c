// The public calls that save and open images.
#include "base/os/file.h"
#include "image/format.h"
#include "image/shipping.h"

#include <limits.h>

kjit_status kjit_image_save_bytes(const kjit_image *image, void **data, size_t *size) {
    REQUIRE(data);
    REQUIRE(size);
    *data = NULL;
    *size = 0;
    REQUIRE(image);
    struct buffer bytes;
    TRY(kjit_image_ship(image, &bytes));
    *data = bytes.data;
    *size = bytes.size;
    return KJIT_OK;
}

kjit_status kjit_image_save(const kjit_image *image, const char *path) {
    REQUIRE(image);
    REQUIRE(path);
    // The rename would put a file in the place of a device or a pipe.
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(KJIT_ERROR_FILE, "cannot write %s: it exists, and is not a file", path);
    struct buffer bytes;
    TRY(kjit_image_ship(image, &bytes));
    // It would take the place of a link, too, and leave the linked file as it was.
    char target[PATH_MAX];
    if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode) && realpath(path, target)) path = target;
    kjit_status status = kjit_file_replace(AT_FDCWD, path, (struct bytes){bytes.data, bytes.size}, 0666);
    kjit_buffer_free(&bytes);
    return status;
}

// A module that was saved with its source keeps it when it is saved again.
static void seal_opened(kjit_image *image) {
    if (image->source == SOURCE_PRIVATE && !image->is_entry) image->source = SOURCE_SHIPPED;
    kjit_image_seal(image, KJIT_ORIGIN_SAVED);
}

kjit_status kjit_image_open(const char *path, kjit_image **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(path);
    TRY(kjit_image_read(AT_FDCWD, path, &(struct image_source){0}, out));
    seal_opened(*out);
    return KJIT_OK;
}

kjit_status kjit_image_open_bytes(const void *data, size_t size, kjit_image **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(data);
    TRY(kjit_image_decode((struct bytes){data, size}, &(struct image_source){0}, out));
    seal_opened(*out);
    return KJIT_OK;
}
