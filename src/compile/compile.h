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

// An installed CUDA toolkit. It lasts as long as the library.
struct toolkit;

// Finds the toolkit without loading NVRTC. `home` is `.cuda_home`, or NULL to search. With none, fails
// with KJIT_ERROR_UNAVAILABLE and says where it looked.
kjit_status kjit_toolkit_find(const char *home, const struct toolkit **out);

// Identifies what would compile `recipe`, without loading NVRTC. With a NULL `toolkit` it gives only
// `additions`.
kjit_status kjit_toolchain_of(const struct toolkit *toolkit, const struct recipe *recipe,
                              struct toolchain *out);

struct compile_request {
    const struct toolkit *toolkit;
    const struct recipe *recipe;
    struct arch arch;
    // If set, the user's headers are the ones stored in this image, and none is read from disk.
    const kjit_image *headers_from;
    kjit_log_level log;
};

// Gives a sealed image, which holds its own copy of the recipe.
kjit_status kjit_compile(const struct compile_request *request, kjit_image **out);

#endif
