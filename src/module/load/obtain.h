// Gets the image for a recipe: from a cache if one is valid, else from the compiler.
#ifndef KJIT_MODULE_LOAD_OBTAIN_H
#define KJIT_MODULE_LOAD_OBTAIN_H

#include "cache/intermediates/intermediates.h"
#include "image/image.h"
#include "toolkit/toolkit.h"
#include "worker/pool.h"

#include <kjit/bindings.h>

// What is wanted, and where to look for it. Its memory is its maker's arena's.
struct load_request {
    struct recipe recipe;
    struct arch arch; // What to compile for.
    // What will run it, where `arch` was left to the device; else zero.
    struct arch device;
    // If set, the user's headers are the ones stored in this image, not those on disk. It is borrowed.
    const kjit_image *headers_from;
    // As kjit_module_desc has them, with the environment and the defaults applied.
    struct cache_folder cache;
    string_vector cache_path;
    const char *cuda_home;
    uint64_t cache_max_bytes;
    bool no_cache, no_compile, with_source;
    kjit_log_level log;
    struct intermediates intermediates;
    struct job_limits limits;
    int lock_wait_ms;             // How long to wait for another builder before compiling alone.
    const atomic_bool *cancelled; // May be NULL.
};

// Each gives `set` unless it is 0, else its variable, else the default. That is 0 for the jobs.
kjit_status kjit_jobs_setting(size_t set, size_t *jobs);
kjit_status kjit_intermediates_max_bytes(uint64_t set, uint64_t *bytes);

// Adds what the bindings ask of each load.
kjit_status kjit_desc_bind(struct arena *arena, const kjit_bindings *bindings, kjit_module_desc *out);

// `device` is zero where there is none. Nothing in `request` points into `desc`.
kjit_status kjit_load_request_make(struct arena *arena, const kjit_module_desc *desc, struct arch device,
                                   struct load_request *request);

// Asks for what `image` was built from, with the headers that it holds, for `settings->arch` or else
// `device`. Of `settings`, only that and the compiler, cache, toolkit and log members count. `image` must
// outlive the request.
kjit_status kjit_load_request_from_image(struct arena *arena, const kjit_module_desc *settings,
                                         const kjit_image *image, struct arch device,
                                         struct load_request *request);

// The toolkit that would compile it.
kjit_status kjit_load_request_toolkit(const struct load_request *request, const struct toolkit **out);

kjit_status kjit_obtain(const struct load_request *request, kjit_image **out);

// Gives a borrowed image the cubin of its PTX. Where that fails and no compiler is needed, it leaves the PTX
// to the driver, which needs no toolkit but is not cached by kjit.
kjit_status kjit_assemble_image(const struct load_request *request, bool needs_compiler, kjit_image *image);

struct obtain_report {
    const char *missed;   // Why no stored image served, such as "gauss.cuh changed". NULL for a hit.
    const char *unstored; // Why what was built is not in the cache, or NULL. It is not logged as well.
    const char *path;     // Of the entry that was found or stored, or NULL.
};

// kjit_obtain, with a report in `arena`. With a NULL `out` it is a dry run: it compiles and writes nothing,
// and a miss is not an error.
kjit_status kjit_obtain_reporting(struct arena *arena, const struct load_request *request,
                                  struct obtain_report *report, kjit_image **out);

#endif
