/// Loading a module through the code that `kjit header` and `kjit embed` write. A program calls the
/// generated NAME_load, which calls this.
#ifndef KJIT_BINDINGS_H
#define KJIT_BINDINGS_H

#include <kjit/module.h>

/// Declares an array of images, which C or C++ may define.
#ifdef __cplusplus
#define KJIT_EMBEDDED extern "C"
#else
#define KJIT_EMBEDDED extern
#endif

/// What kjit_image_save_bytes gave for one architecture.
typedef struct kjit_embedded_image {
    const char *arch;
    const void *data;
    size_t size;
} kjit_embedded_image;

/// What was known of a module when the program was built. The first four are as in kjit_module_desc.
typedef struct kjit_bindings {
    const char *name;
    const char *const *options;
    const char *const *instantiate;
    const char *assertions;
    const kjit_embedded_image *images; ///< Built with those four. Ends with a zeroed element. May be NULL.
    const char *compiler;              ///< As in kjit_module_desc. May be NULL.
} kjit_bindings;

KJIT_API kjit_status kjit_module_load_bindings_sized(kjit_device *device, const kjit_bindings *bindings,
                                                     size_t bindings_size, const kjit_module_desc *desc,
                                                     size_t desc_size, kjit_module **out);

/// Loads a module as module_load_or_build does, with the options, instantiations and assertions of `desc`
/// after those of `bindings`. `desc` may be NULL. Where it gives no source, the images' source and headers
/// are used, no file of the user's is read, and the first of these that works is loaded:
///  1. the best image with a cubin for the device, or with PTX for just its architecture;
///  2. what a cache has for the device, or else what the toolkit compiles;
///  3. the newest image with PTX that the device runs.
/// A `desc` that adds options, headers, instantiations or assertions leaves only the second. It cannot add
/// folders, pre-includes or link inputs.
static inline kjit_status kjit_module_load_bindings(kjit_device *device, const kjit_bindings *bindings,
                                                    const kjit_module_desc *desc, kjit_module **out) {
    return kjit_module_load_bindings_sized(device, bindings, sizeof *bindings, desc, sizeof *desc, out);
}

#endif
