// Divides a source whose first lines bring in large headers, so that those can be precompiled and shared:
//
//     the prelude's head | -include | the preamble || the prelude's tail | the rest of the source
//
// The head holds only what the preamble may need, such as the -D macros that it mentions. So all before the
// double bar is the same for modules that differ in their bodies and their other macros. NVRTC is given this
// order with or without a precompiled header, and so makes the same code either way.
#ifndef KJIT_COMPILE_NVRTC_PREAMBLE_H
#define KJIT_COMPILE_NVRTC_PREAMBLE_H

#include "compile/inputs/includes.h"

#define PREAMBLE_NAME "<preamble>"
#define PREAMBLE_END "#pragma nv_hdrstop\n"

struct preamble {
    size_t size; // 0 where there is nothing worth precompiling.
    size_t lines;
    const char *directives; // Its text, without the comments between them.
    struct digest inputs;   // Of that, the head, and all that they include.
};

// A few lines of the prelude.
struct prelude_item {
    const char *text;
    struct bytes macro; // If set, it must come before any text that mentions this.
    bool comes_first;   // It must come before any header.
};

typedef VECTOR(struct prelude_item) prelude_items;

// Finds the preamble, and follows its includes in `part`.
kjit_status kjit_preamble_find(const struct includes *whole, struct includes *part, struct preamble *out);

// Tells which macros some text may test or expand. A zeroed one, with `part` set, is ready.
struct mentions {
    const struct includes *part;
    struct map words;  // Of the user's files, and of the macros that have been added.
    size_t files_read; // Into `words`.
    struct map index;  // The words of the library's files.
    size_t files_indexed, searches;
};

kjit_status kjit_mentions_add(struct mentions *mentions, struct bytes text);

// Searches the library's files from number `first` on, and all the rest.
kjit_status kjit_mentions_find(struct mentions *mentions, struct bytes name, size_t first, bool *found);

#endif
