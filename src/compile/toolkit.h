// What the rest of this folder knows of a toolkit.
#ifndef KJIT_COMPILE_TOOLKIT_H
#define KJIT_COMPILE_TOOLKIT_H

#include "compile/compile.h"

struct toolkit {
    struct arena arena;
    struct toolkit *next;
    const char *asked;  // The place that it was found under.
    const char *wheels; // The folder that holds one folder for each of CUDA 12's wheels, or NULL.
    const char *library_dir, *builtins;
    int major, minor;
    struct toolkit_info info;
    struct digest builds[2]; // Of NVRTC and its built-ins.
};

// False once the files on disk are no longer the builds that were found.
bool kjit_toolkit_unchanged(const struct toolkit *toolkit);

#endif
