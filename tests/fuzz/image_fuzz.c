// Any bytes are refused or give an image, and that image survives being saved and opened again.
#include "image/format.h"
#include "image/roots.h"

#include <string.h>

static void check_round_trip(const kjit_image *image) {
    void *first, *second;
    size_t first_size, second_size;
    kjit_image *again;
    if (kjit_image_save_bytes(image, &first, &first_size) != KJIT_OK) abort();
    if (kjit_image_open_bytes(first, first_size, &again) != KJIT_OK) abort();
    if (kjit_image_save_bytes(again, &second, &second_size) != KJIT_OK) abort();
    if (first_size != second_size || again->kernels.count != image->kernels.count) abort();
    if (memcmp(first, second, first_size) != 0) abort();
    kjit_image_free(again);
    free(first);
    free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    kjit_image *image;
    if (kjit_image_open_bytes(data, size, &image) == KJIT_OK) kjit_image_free(image);
    if (size < IMAGE_HEADER_SIZE) return 0;

    // Signed again, or no mutation would get past the checksum.
    char *copy = malloc(size);
    if (!copy) abort();
    memcpy(copy, data, size);
    kjit_image_sign(copy, size);
    kjit_status status = kjit_image_open_bytes(copy, size, &image);
    free(copy);
    if (status != KJIT_OK && status != KJIT_ERROR_FILE) abort();
    if (status == KJIT_OK) check_round_trip(image);
    if (status == KJIT_OK && kjit_roots_restore_home(image) != KJIT_OK) abort();
    kjit_image_free(image);
    return 0;
}
