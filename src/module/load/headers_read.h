// Finds out which of the user's headers a compile read, so that a save can leave out the rest.
//
// NVRTC does not say, and the scan follows every #include that might count. So the module is compiled once
// more, with a mark at the end of each header. Each mark that is reached leaves a kernel.
#ifndef KJIT_MODULE_LOAD_HEADERS_READ_H
#define KJIT_MODULE_LOAD_HEADERS_READ_H

#include "module/load/obtain.h"

// Replaces `*image`, which was obtained for `request`, with one that is saved with its source.
kjit_status kjit_image_with_source(const struct load_request *request, kjit_image **image);

#endif
