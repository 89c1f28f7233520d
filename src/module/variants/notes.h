// What one process has found out about an image or a kernel, for the next. Notes are among the cache's
// intermediates, so any may be missing.
#ifndef KJIT_MODULE_VARIANTS_NOTES_H
#define KJIT_MODULE_VARIANTS_NOTES_H

#include "cache/intermediates/intermediates.h"
#include "image/image.h"

struct note {
    const struct intermediates *where;
    const kjit_image *image;
    const kjit_kernel_info *kernel; // May be NULL.
    const char *topic;
};

// Gives how many bytes it read, or 0 where there is no note that fits.
size_t kjit_note_read(const struct note *note, void *to, size_t room);
void kjit_note_write(const struct note *note, const void *from, size_t size);

#endif
