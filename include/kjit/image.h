/// Describing a module, and what compiling it yields. Nothing here needs a device.
#ifndef KJIT_IMAGE_H
#define KJIT_IMAGE_H

#include <kjit/status.h>
#include <kjit/type.h>

#include <stddef.h>

/// A header held in memory. `#include "name"` and `#include <name>` find it before any file.
typedef struct kjit_header {
    const char *name;
    const char *code;
} kjit_header;

/// One more part of a module, linked with its source: CUDA source, PTX, a cubin or a fatbin.
typedef struct kjit_link_input {
    const char *name; ///< For `.data`: a file name, whose ending (.cu, .ptx, .cubin, .fatbin) gives the kind.
    const void *data;
    size_t size;      ///< Of `.data`. 0 for NUL-terminated text.
    const char *path; ///< A file, in place of the three above.
} kjit_link_input;

typedef struct kjit_module_desc {
    const char *name; ///< For messages and the cache. Default: the file's stem, or "module".
    const char *code; ///< The source. It searches no folder for headers that `.options` does not give.
    const char *path; ///< A source file, in place of `.code`. It searches its own folder first.
    /// Options as NVRTC or nvcc takes them, one argument a string. Ends with NULL.
    const char *const *options;
    /// Template kernels to instantiate, such as "fill<float, 4>". Ends with NULL.
    const char *const *instantiate;
    /// Such as "sm_90a", or "native-a" for the device's own `a` target. Default: an `-arch` option, or else
    /// the device's.
    const char *arch;
    /// Default: KJIT_CACHE_DIR, or else $XDG_CACHE_HOME/kjit, or else ~/.cache/kjit.
    const char *cache_dir;
    const kjit_header *headers;  ///< Ends with a zeroed element.
    const kjit_link_input *link; ///< Ends with a zeroed element.
    /// C++ that is compiled after the source, such as static_asserts on what the host relies on. A reload
    /// keeps it. `kjit header` uses it to pin the layouts of structs.
    const char *assertions;
    /// Read-only caches to search, joined by colons. Default: KJIT_CACHE_PATH. "" for none.
    const char *cache_path;
    /// The toolkit to compile with. Default: KJIT_CUDA_HOME, or else the first of the usual places.
    /// "none" leaves only the folder of kjit_set_cuda_fallback.
    const char *cuda_home;
    uint64_t cache_max_bytes; ///< The cap on `.cache_dir`. Default: KJIT_CACHE_MAX_SIZE, or else 1 GiB.
    kjit_switch no_cache;     ///< Neither read nor write any cache. Default: KJIT_NO_CACHE=1.
    kjit_switch no_compile;   ///< A miss is an error that explains itself. Default: KJIT_NO_COMPILE=1.
    kjit_log_level log;
    int reserved; ///< Leave zero.
    /// "auto", "nvrtc" or "nvcc". Default: KJIT_COMPILER, or else "auto", which takes NVRTC for source that
    /// it reads as nvcc would, and nvcc for the rest.
    const char *compiler;
    /// How many of this process's compiles may run at once. Default: KJIT_JOBS, or else one for each core
    /// that it may use.
    size_t jobs;
    /// The seconds that a compile may take, not counting its wait for a core. INFINITY for no limit.
    /// Default: KJIT_COMPILE_TIMEOUT, or else 600.
    double compile_timeout;
    /// The cap on the precompiled headers and compiled parts in `.cache_dir`, which is apart from the cap on
    /// entries. Default: KJIT_INTERMEDIATES_MAX_SIZE, or else 1 GiB.
    uint64_t intermediates_max_bytes;
    /// With KJIT_ON, kjit_image_save also saves the source, and the headers that the compile read. Finding
    /// out which those are takes one more compile.
    kjit_switch with_source;
    int reserved2; ///< Leave zero.
    /// More options, joined by spaces, which go before `.options`. Default: KJIT_OPTIONS. "" for none.
    const char *more_options;
} kjit_module_desc;

/// All that one compile yields, for one architecture. It never changes.
typedef struct kjit_image kjit_image;

typedef enum kjit_origin {
    KJIT_ORIGIN_BUILT = 1,  ///< Compiled just now.
    KJIT_ORIGIN_CACHED = 2, ///< Found in a cache.
    KJIT_ORIGIN_SAVED = 3,  ///< Read from a saved or embedded module.
} kjit_origin;

/// The image owns this, as it does the two structs below. Members may be added at the end of each.
typedef struct kjit_image_info {
    const char *name;
    const char *arch;
    const char *log;   ///< What the compiler said, also after a hit. "" if nothing.
    const char *ptx;   ///< NUL-terminated. "" where linking left none.
    const void *cubin; ///< NULL for a compute_XX architecture.
    size_t cubin_size;
    size_t kernel_count;
    size_t global_count;
    kjit_origin origin;
    const char *compiler;        ///< The one that made it, such as "NVRTC 13.0" or "nvcc 13.0".
    const char *compiler_reason; ///< Why that one. "" in a module from kjit 0.1.
} kjit_image_info;

typedef struct kjit_kernel_info {
    const char *name;      ///< As in the source: "img::blur", "fill<float, 4>".
    const char *symbol;    ///< As in the PTX.
    const char *signature; ///< "scale(float *, float, int)".
    size_t param_count;
    const kjit_type *param_types;
    const char *const *param_spellings; ///< Each type as C++ writes it: "const float *".
    uint32_t registers;                 ///< For one thread. This and the next two are 0 with no cubin.
    uint32_t shared_bytes;              ///< Static shared memory, for one block.
    uint32_t local_bytes;               ///< For one thread.
    /// As the kernel's definition spells them. One is "" where it has none, or where macros or overloads
    /// leave it in doubt.
    const char *const *param_names;
} kjit_kernel_info;

/// A `__device__` or `__constant__` variable.
typedef struct kjit_global_info {
    const char *name;   ///< As in the source.
    const char *symbol; ///< As in the PTX.
    size_t size;
    kjit_type address_type;    ///< That of a pointer to it. Zeroed where the compiler could not be asked.
    const char *type_spelling; ///< Its own type, such as "const float[3]", or "".
} kjit_global_info;

KJIT_API kjit_status kjit_image_build_sized(const kjit_module_desc *desc, size_t desc_size, kjit_image **out);

/// Fetches an image from the cache, or compiles and stores it. `desc` must name an architecture.
/// Free the result with kjit_image_free.
static inline kjit_status kjit_image_build(const kjit_module_desc *desc, kjit_image **out) {
    return kjit_image_build_sized(desc, sizeof *desc, out);
}

/// Writes an image to a file, which this and every later release of kjit can open. The file holds only
/// code, unless the image was built with `.with_source`, or opened from a file that was saved with it. A
/// reader sees the whole new file or the old one.
KJIT_API kjit_status kjit_image_save(const kjit_image *image, const char *path);

/// The same bytes in memory. Release `*data` with free().
KJIT_API kjit_status kjit_image_save_bytes(const kjit_image *image, void **data, size_t *size);

/// Opens a saved image, or a cache's entry, with no toolkit. Damage is KJIT_ERROR_FILE. The image is
/// taken as it is: it is not compared with any source. Free the result with kjit_image_free.
KJIT_API kjit_status kjit_image_open(const char *path, kjit_image **out);

/// The same from memory, touching no file. `data` needs no alignment, and need not outlive the call.
KJIT_API kjit_status kjit_image_open_bytes(const void *data, size_t size, kjit_image **out);

/// NULL is harmless. Modules that were loaded from the image stay loaded.
KJIT_API void kjit_image_free(kjit_image *image);

KJIT_API const kjit_image_info *kjit_image_describe(const kjit_image *image);

/// These return NULL past the last one.
KJIT_API const kjit_kernel_info *kjit_image_kernel(const kjit_image *image, size_t index);
KJIT_API const kjit_global_info *kjit_image_global(const kjit_image *image, size_t index);

#endif
