// Turns what the user asked for into a recipe, and a recipe into an image.
#ifndef KJIT_COMPILE_COMPILE_H
#define KJIT_COMPILE_COMPILE_H

#include "cache/intermediates/intermediates.h"
#include "compile/options/options.h"
#include "image/image.h"
#include "toolkit/toolkit.h"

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
void kjit_debug_sources_write(const struct recipe *recipe);

// Where it puts them, with the last slash. False if it puts them nowhere.
enum { DEBUG_FOLDER_SIZE = 64 };
bool kjit_debug_sources_folder(const struct recipe *recipe, char folder[DEBUG_FOLDER_SIZE]);

// Spaces a C++ name evenly, as a recipe's instantiations are: "fill<unsigned int, 4>".
kjit_status kjit_name_canonical(struct arena *arena, const char *name, const char **out);

// Reads `.compiler`, or else KJIT_COMPILER.
kjit_status kjit_compiler_parse(const char *setting, enum compiler *out);

// The variables that NVRTC reads.
#define STEERING_VARIABLES "NV_NVVM_VERSION LIBNVVM_NVVM_VERSION NVRTC_APPEND_FLAGS"

// Identifies what would compile `recipe`, without loading NVRTC.
struct toolchain kjit_toolchain_of(const struct toolkit *toolkit, const struct recipe *recipe);

// What `compiler` is instead where the device runtime was linked in. `toolkit` is a struct toolkit.
struct digest kjit_toolchain_with_runtime(const void *toolkit);

// What `then->nvcc_id` would be now. False if `toolkit`, a struct toolkit, has no nvcc that could be run.
bool kjit_toolchain_nvcc_id(const void *toolkit, const struct choice *then, struct digest *now);

// The reason in the image of a source that NVRTC may have read otherwise than nvcc would.
#define REASON_TESTS_NVRTC "the source tests __CUDACC_RTC__"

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

// Gives a sealed image, which holds its own copy of the recipe. It runs the compilers in this process, as a
// worker does: an application calls kjit_compile_in_worker.
kjit_status kjit_compile(const struct compile_request *request, kjit_image **out);

// Gives an image with no code: only the recipe, and the inputs that a scan finds. Loads no NVRTC.
kjit_status kjit_compile_inputs(const struct compile_request *request, kjit_image **out);

// See signatures/pins.h.
#define PIN_START "\n// kjit pins " // Then the checksum, a space and the name.
struct pin {
    const char *name;
    struct digest digest;
    bool is_declared;                  // In the user's files.
    bool width_may_vary, gap_may_vary; // That of a bit-field, or of an unnamed one, is no plain number.
};

// Fills in each from its name, as a compile of the main source would check it. Loads no NVRTC.
kjit_status kjit_compile_pins(const struct compile_request *request, struct pin *pins, size_t count);

#endif
