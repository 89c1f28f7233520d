// What one compile is asked to do.
#ifndef KJIT_COMPILE_INPUTS_REQUEST_H
#define KJIT_COMPILE_INPUTS_REQUEST_H

#include "cache/intermediates/intermediates.h"
#include "compile/options/options.h"
#include "image/image.h"
#include "toolkit/toolkit.h"

struct compile_request {
    const struct toolkit *toolkit;
    const struct recipe *recipe;
    struct arch arch;
    // If set, the user's headers are the ones stored in this image, whatever is on disk now.
    const kjit_image *headers_from;
    kjit_log_level log;
    struct intermediates intermediates;
    bool is_for_device; // `arch` is a device's own, so older PTX will do if the toolkit does not know it.
};

// The variables that NVRTC reads.
#define STEERING_VARIABLES "NV_NVVM_VERSION LIBNVVM_NVVM_VERSION NVRTC_APPEND_FLAGS"

// With -lineinfo or -G, puts the recipe's texts in the files where debuggers will look for them. Trouble
// with that is ignored.
void kjit_debug_sources_write(const struct recipe *recipe);

// Where it puts them, with the last slash. False if it puts them nowhere.
enum { DEBUG_FOLDER_SIZE = 64 };
bool kjit_debug_sources_folder(const struct recipe *recipe, char folder[DEBUG_FOLDER_SIZE]);

#endif
