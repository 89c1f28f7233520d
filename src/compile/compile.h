// Turns what the user asked for into a recipe, and a recipe into an image.
#ifndef KJIT_COMPILE_COMPILE_H
#define KJIT_COMPILE_COMPILE_H

#include "compile/inputs/request.h"
#include "compile/signatures/pins.h"
#include "worker/protocol.h"

// Reads the source and puts `desc` in canonical form, without a toolkit. `*arch` gets what `.arch` or
// an option names, or zero.
kjit_status kjit_recipe_make(struct arena *arena, const kjit_module_desc *desc, struct recipe *recipe,
                             struct arch *arch);

// Gives a stored recipe, which names no program, what the caller's `options` say of the host compiler.
kjit_status kjit_recipe_take_host(struct arena *arena, const char *const *options, struct recipe *recipe);

// Adds a template instantiation to a recipe, or to a shallow copy of one, in canonical form.
kjit_status kjit_recipe_instantiate(struct arena *arena, struct recipe *recipe, const char *name);

// The same recipe, with the files that it was made from read again.
kjit_status kjit_recipe_reread(struct arena *arena, const struct recipe *old, struct recipe *out);

// Reads `.compiler`, or else KJIT_COMPILER.
kjit_status kjit_compiler_parse(const char *setting, enum compiler *out);

// Identifies what would compile `recipe`, without loading NVRTC.
struct toolchain kjit_toolchain_of(const struct toolkit *toolkit, const struct recipe *recipe);

// What `compiler` is instead where the device runtime was linked in. `toolkit` is a struct toolkit.
struct digest kjit_toolchain_with_runtime(const void *toolkit);

// What `then->nvcc_id` would be now for `recipe`. False if `toolkit`, a struct toolkit, has no nvcc that
// could be run.
bool kjit_toolchain_nvcc_id(const void *toolkit, const struct recipe *recipe, const struct choice *then,
                            struct digest *now);

// Gives a sealed image, which holds its own copy of the recipe. It runs the compilers in this process.
kjit_status kjit_compile(const struct compile_request *request, kjit_image **out);

// The same in a worker. Where no process can be started it compiles in this one, with no limits.
kjit_status kjit_compile_in_worker(const struct compile_request *request, struct job_limits limits,
                                   const atomic_bool *cancelled, kjit_image **out);

// Gives an image with no code: only the recipe, and the inputs that a scan finds. Loads no NVRTC.
kjit_status kjit_compile_inputs(const struct compile_request *request, kjit_image **out);

// Fills in each from its name, as a compile of the main source would check it. Loads no NVRTC.
kjit_status kjit_compile_pins(const struct compile_request *request, struct pin *pins, size_t count);

#endif
