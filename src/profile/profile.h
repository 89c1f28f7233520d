// What KJIT_PROFILE counts.
#ifndef KJIT_PROFILE_PROFILE_H
#define KJIT_PROFILE_PROFILE_H

#include "device/device.h"

#include <kjit/debug.h>

typedef VECTOR(kjit_profile_row *) row_vector;

// Counts work of the host's. It does nothing where the device is not profiled.
void kjit_profile_note(const kjit_device *device, kjit_profile_kind kind, const char *name, double seconds);

// Counts the image's build or fetch, once however often it is loaded.
void kjit_profile_note_image(const kjit_device *device, const kjit_image *image);

// Writes the table to stderr.
void kjit_profile_print(const char *device_name, const row_vector *rows);

#endif
