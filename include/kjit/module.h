/// Modules: compiled source on a device, with its kernels and variables.
#ifndef KJIT_MODULE_H
#define KJIT_MODULE_H

#include <kjit/device.h>
#include <kjit/image.h>
#include <kjit/memory.h>

#include <stdbool.h>

typedef struct kjit_module kjit_module;

/// One kernel of a module. The module owns it, and it stays valid across a reload.
typedef struct kjit_kernel kjit_kernel;

KJIT_API kjit_status kjit_module_load_or_build_sized(kjit_device *device, const kjit_module_desc *desc,
                                                     size_t desc_size, kjit_module **out);

/// Loads the module that `desc` describes, compiling it only if no cache has a valid entry.
/// The device owns the module. Each call gives a module of its own, with its own variables.
static inline kjit_status module_load_or_build(kjit_device *device, const kjit_module_desc *desc,
                                               kjit_module **out) {
    return kjit_module_load_or_build_sized(device, desc, sizeof *desc, out);
}

/// Loads an image that was built or opened before. The caller may free the image at once.
KJIT_API kjit_status kjit_module_load(kjit_device *device, const kjit_image *image, kjit_module **out);

/// Waits for the module's kernels, and frees it. NULL is harmless. Closing the device does this too.
/// Code that a graph of the application's has captured, or that is being recorded, stays until that graph
/// goes.
KJIT_API void kjit_module_unload(kjit_module *module);

/// The module's kernels, signatures, PTX, compile log and origin. The module owns it. After a reload it is
/// still valid, but describes the old code: ask again.
KJIT_API const kjit_image *kjit_module_image(const kjit_module *module);

/// The module's CUmodule, or NULL on the emulator. Ask again after a reload, as for a kernel's CUfunction. A
/// template that is instantiated late is in neither this nor the image.
KJIT_API void *kjit_module_native(const kjit_module *module);

/// Whether the module's source file, a file linked with it, or a header of the caller's that it reads has
/// changed since it was loaded, or since the last reload was tried. It costs a stat for each such file.
KJIT_API bool kjit_module_changed(kjit_module *module);

/// Builds the module from its files as they are now, and swaps the new code in. If that fails, or leaves no
/// kernel (an editor empties a file as it saves it), the old code stays. Kernel handles stay valid, and other
/// threads may launch meanwhile. The elements that kjit_global_write has set keep their values, if their
/// variable keeps its name and type. All else starts afresh. Variables' addresses from before are refused,
/// and graphs must be recorded again.
KJIT_API kjit_status kjit_module_reload(kjit_module *module);

/// Finds a kernel by its name in the source ("blur", "img::blur"), by its signature where it is
/// overloaded ("add(float *, int)"), or by its PTX symbol. Spaces do not matter. A template that the
/// module lacks ("fill<float, 4>") is instantiated now, through the cache.
KJIT_API kjit_status kjit_module_kernel(kjit_module *module, const char *name, kjit_kernel **out);

/// Loads the code of all the module's kernels now. The driver otherwise loads each at its first launch, and
/// may wait for running kernels to do so, which a persistent kernel would hold up for ever.
KJIT_API kjit_status kjit_module_prepare(kjit_module *module);

/// Wraps another library's CUfunction, which must outlive the wrapper, for kjit_launch_kernel. Numbers and
/// pointers to them are checked as its C++ symbol spells them, and other pointers for reach. Any other
/// parameter, and each of an `extern "C"` kernel's, takes KJIT_RAW. The device owns the wrapper. Needs driver
/// 550.
KJIT_API kjit_status kjit_kernel_borrow(kjit_device *device, void *native, kjit_kernel **out);

/// Frees such a wrapper sooner. NULL is harmless, and so is a module's kernel.
KJIT_API void kjit_kernel_destroy(kjit_kernel *kernel);

/// What the device says of a kernel. The module owns it, and members may be added at the end.
typedef struct kjit_kernel_attributes {
    const kjit_kernel_info *info; ///< Its name and signature.
    void *native;                 ///< Its CUfunction, or NULL on the emulator.
    int max_block_threads;
    int registers;                   ///< For one thread.
    size_t local_bytes;              ///< For one thread.
    size_t shared_bytes;             ///< Static shared memory, for one block.
    size_t max_dynamic_shared_bytes; ///< The most that a launch's `.shared_bytes` may be.
    size_t constant_bytes;
    int64_t cluster[3]; ///< The cluster shape that the source fixes, or zeros.
    int64_t block[3];   ///< The block shape that the source fixes, or zeros.
} kjit_kernel_attributes;

/// Fails only where a reload has taken the kernel away.
KJIT_API kjit_status kjit_kernel_describe(kjit_kernel *kernel, const kjit_kernel_attributes **out);

/// How many blocks of this size, with this much dynamic shared memory, one multiprocessor holds at once.
KJIT_API kjit_status kjit_kernel_occupancy(kjit_kernel *kernel, int block_threads, size_t shared_bytes,
                                           int *blocks);

/// The largest block size of those that keep the most threads on a multiprocessor, where a block has
/// `shared_bytes` of dynamic shared memory, and `thread_shared_bytes` more for each thread.
KJIT_API kjit_status kjit_kernel_suggest_block(kjit_kernel *kernel, size_t shared_bytes,
                                               size_t thread_shared_bytes, int *block_threads);

/// Copies `count` elements from host memory into the `__device__` or `__constant__` variable `name`.
/// They must fill it exactly, and be of its type, which must not be const. Like kjit_copy, it works on the
/// default stream and waits, and counts a `void *` in bytes.
#define kjit_global_write(module, name, from, count) \
    kjit_global_write_typed(module, name, KJIT_WHOLE, KJIT_POINTER(from), count)

/// The same, out of the variable.
#define kjit_global_read(module, name, to, count) \
    kjit_global_read_typed(module, name, KJIT_WHOLE, KJIT_POINTER(to), count)

/// These copy a part of the variable, from its element `first` on.
#define kjit_global_write_at(module, name, first, from, count) \
    kjit_global_write_typed(module, name, (int64_t)(first), KJIT_POINTER(from), count)
#define kjit_global_read_at(module, name, first, to, count) \
    kjit_global_read_typed(module, name, (int64_t)(first), KJIT_POINTER(to), count)

/// Sets `*out` to a variable's address on the device: `float *x; kjit_global_address(mod, "x", &x, NULL)`.
/// `size`, which may be NULL, gets its size in bytes.
#define kjit_global_address(module, name, out, size) \
    kjit_global_address_typed(module, name, KJIT_VARIABLE_(out), KJIT_TYPE_OF(*(out)), size)

/// For `first`: the elements must fill the variable.
#define KJIT_WHOLE INT64_MIN

/// The functions behind the macros. `type` is that of `*out`.
KJIT_API kjit_status kjit_global_write_typed(kjit_module *module, const char *name, int64_t first,
                                             kjit_pointer from, size_t count);
KJIT_API kjit_status kjit_global_read_typed(kjit_module *module, const char *name, int64_t first,
                                            kjit_pointer to, size_t count);
KJIT_API kjit_status kjit_global_address_typed(kjit_module *module, const char *name, void **out,
                                               kjit_type type, size_t *size);

#endif
