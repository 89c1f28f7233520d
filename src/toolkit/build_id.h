// Tells one build of a library or a program from any other, without reading all of it.
#ifndef KJIT_TOOLKIT_BUILD_ID_H
#define KJIT_TOOLKIT_BUILD_ID_H

#include "base/hash.h"

// For a library: its ELF build-id, so that a copy is the same build. Zero if there is no such library.
struct digest kjit_library_id(const char *path);

// For a program, a script or a data file: its size, its modification time and its first page, which holds
// an ELF file's build-id. Zero if there is no such file.
struct digest kjit_program_id(const char *path);

#endif
