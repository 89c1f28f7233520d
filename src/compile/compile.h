// Turns what the user asked for into a recipe, and a recipe into an image.
#ifndef KJIT_COMPILE_COMPILE_H
#define KJIT_COMPILE_COMPILE_H

#include "image/image.h"

// Reads the source and puts `desc` in canonical form, without a toolkit. `*arch` gets what `.arch` or
// an option names, or zero.
kjit_status kjit_recipe_make(struct arena *arena, const kjit_module_desc *desc, struct recipe *recipe,
                             struct arch *arch);

// Adds a template instantiation to a recipe, or to a shallow copy of one, in canonical form.
kjit_status kjit_recipe_instantiate(struct arena *arena, struct recipe *recipe, const char *name);

// The same recipe, with the files that it was made from read again.
kjit_status kjit_recipe_reread(struct arena *arena, const struct recipe *old, struct recipe *out);

// With -lineinfo or -G, puts the recipe's texts in the files where debuggers will look for them. Trouble
// with that is ignored.
void kjit_recipe_show(const struct recipe *recipe);

// Spaces a C++ name evenly, as a recipe's instantiations are: "fill<unsigned int, 4>".
kjit_status kjit_name_canonical(struct arena *arena, const char *name, const char **out);

// An installed CUDA toolkit. It lasts as long as the library.
struct toolkit;

// Finds the toolkit without loading NVRTC. `home` is `.cuda_home`, or NULL to search. With none, fails
// with KJIT_ERROR_UNAVAILABLE and says where it looked.
kjit_status kjit_toolkit_find(const char *home, const struct toolkit **out);

struct toolkit_info {
    const char *version; // Such as "NVRTC 13.0".
    const char *home;
    const char *nvrtc;  // The library's path.
    const char *linker; // nvJitLink's, or NULL.
    string_vector include_dirs;
};

const struct toolkit_info *kjit_toolkit_describe(const struct toolkit *toolkit);

// What to give dlopen for another of the toolkit's libraries: its path, or else `soname`, for the loader
// to find. `wheel` is its folder among NVIDIA's wheels, such as "curand". `toolkit` may be NULL.
kjit_status kjit_toolkit_library(struct arena *arena, const struct toolkit *toolkit, const char *wheel,
                                 const char *soname, const char **out);

// Identifies what would compile `recipe`, without loading NVRTC. With a NULL `toolkit` it gives only
// `additions`.
kjit_status kjit_toolchain_of(const struct toolkit *toolkit, const struct recipe *recipe,
                              struct toolchain *out);

struct compile_request {
    const struct toolkit *toolkit;
    const struct recipe *recipe;
    struct arch arch;
    // If set, the user's headers are the ones stored in this image, whatever is on disk now.
    const kjit_image *headers_from;
    kjit_log_level log;
};

// Gives a sealed image, which holds its own copy of the recipe.
kjit_status kjit_compile(const struct compile_request *request, kjit_image **out);

// Gives an image with no code: only the recipe, and the inputs that a scan finds. Loads no NVRTC.
kjit_status kjit_compile_inputs(const struct compile_request *request, kjit_image **out);

#endif
