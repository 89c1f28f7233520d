// Finds an installed CUDA toolkit, in any of the layouts that NVIDIA, conda, Debian and pip use or in one
// flat folder, without loading any of its libraries.
#ifndef KJIT_TOOLKIT_TOOLKIT_H
#define KJIT_TOOLKIT_TOOLKIT_H

#include "base/arena.h"
#include "base/hash.h"

// How NVIDIA's folders, Debian and conda name this machine.
#ifdef __aarch64__
#define TARGET "targets/sbsa-linux"
#define MULTIARCH "aarch64-linux-gnu"
#define CONDA_HOST "aarch64-conda-linux-gnu"
#else
#define TARGET "targets/x86_64-linux"
#define MULTIARCH "x86_64-linux-gnu"
#define CONDA_HOST "x86_64-conda-linux-gnu"
#endif

// It lasts as long as the library.
struct toolkit {
    struct arena arena;
    struct toolkit *next;
    const char *asked;            // The place that it was found under.
    const char *home;             // The folder whose layout was recognised.
    const char *top;              // The folder that would hold bin/nvcc.
    const char *wheels;           // The folder that holds one folder for each of CUDA 12's wheels, or NULL.
    const char *math_library_dir; // Where the HPC SDK keeps cuRAND, or NULL.
    int newest_wanted;            // The newest major release that the search would have taken.
    const char *version;          // Such as "NVRTC 13.0".
    int major, minor;
    const char *library_dir;
    const char *nvrtc, *builtins; // The libraries' paths.
    const char *linker;           // nvJitLink's, or NULL.
    string_vector include_dirs;
    struct digest builds[2]; // Of NVRTC and its built-ins.
};

// A `.cuda_home` that hides the machine's toolkits and libraries, and leaves the program's own fallback.
#define HOME_NONE "none"

// Whether `home`, or else KJIT_CUDA_HOME, is that.
bool kjit_toolkit_is_hidden(const char *home);

// `home` is `.cuda_home`, or NULL to search. With none, fails with KJIT_ERROR_UNAVAILABLE and says where it
// looked.
kjit_status kjit_toolkit_find(const char *home, const struct toolkit **out);

// The same, but prefers one that compiles for `capability`, such as 70, and whose code runs under
// `driver_version`, such as 12040. Either may be 0.
kjit_status kjit_toolkit_find_for(const char *home, int capability, int driver_version,
                                  const struct toolkit **out);

// False once the files on disk are no longer the builds that were found.
bool kjit_toolkit_unchanged(const struct toolkit *toolkit);

// What to give dlopen for another of the toolkit's libraries: its path, or else `soname`, for the loader
// to find. `wheel` is its folder among NVIDIA's wheels, such as "curand". `toolkit` may be NULL.
kjit_status kjit_toolkit_library(struct arena *arena, const struct toolkit *toolkit, const char *wheel,
                                 const char *soname, const char **out);

// The path of a library that lies in the named folder or the fallback, with or without NVRTC. Else NULL.
kjit_status kjit_toolkit_lone_library(struct arena *arena, const char *home, const char *soname,
                                      const char **out);

static inline bool kjit_toolkit_since(const struct toolkit *toolkit, int major, int minor) {
    return toolkit->major > major || (toolkit->major == major && toolkit->minor >= minor);
}

#endif
