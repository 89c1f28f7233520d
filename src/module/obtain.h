// Gets the image for a recipe: from a cache if one is valid, else from the compiler.
#ifndef KJIT_MODULE_OBTAIN_H
#define KJIT_MODULE_OBTAIN_H

#include "image/image.h"

// What is wanted, and where to look for it. Its memory is its maker's arena's.
struct order {
    struct recipe recipe;
    struct arch arch;   // What to compile for.
    struct arch device; // What will run it, where `arch` was left to the device; else zero.
    // As kjit_module_desc has them, with the environment and the defaults applied.
    const char *cache_dir, *cache_path, *cuda_home;
    uint64_t cache_max_bytes;
    bool no_cache, no_compile;
    kjit_log_level log;
};

// `device` is zero where there is none. Nothing in `order` points into `desc`.
kjit_status kjit_order_make(struct arena *arena, const kjit_module_desc *desc, struct arch device,
                            struct order *order);

kjit_status kjit_obtain(const struct order *order, kjit_image **out);

#endif
