/// Surfaces, textures and tensor maps: the ways in which a kernel reaches data other than by a pointer.
///
/// The device owns each. Pass the handle itself to a launch, where the kernel takes a cudaSurfaceObject_t, a
/// cudaTextureObject_t or a CUtensorMap. The launch is refused once it, or what it views, is gone.
///
/// Elements are integers of up to 32 bits, 16-bit floats or `float`, and for a tensor map also 64 bits wide.
/// Portable C has no 16-bit float, so a desc's `.kind` can say what a `uint16_t` or a struct of two bytes
/// stands for: KJIT_KIND_FLOAT, or for a tensor map KJIT_KIND_BFLOAT16.
#ifndef KJIT_TEXTURE_H
#define KJIT_TEXTURE_H

#include <kjit/memory.h>

/// A surface is storage in the GPU's own tiled layout, a CUDA array. Kernels read and write it, and textures
/// sample it.
typedef struct kjit_surface_desc {
    size_t size[3]; ///< Width, height and depth, in texels. Leave the dimensions that it lacks zero.
    size_t layers;  ///< For a layered surface, of one or two dimensions.
    int channels;   ///< Elements in a texel: 1 (the default), 2 or 4.
    kjit_kind kind;
} kjit_surface_desc;

/// kjit_surface_create(device, element_type, desc, out). Its contents start unset.
#define kjit_surface_create(device, element_type, ...)                                                   \
    kjit_surface_create_typed(device, KJIT_SIZED_TYPE_OF_((element_type *)0), sizeof(kjit_surface_desc), \
                              __VA_ARGS__)

/// A box of a surface, in texels. The layer counts as z. An unset size is 1.
typedef struct kjit_region {
    size_t origin[3];
    size_t size[3];
} kjit_region;

/// Copies `count` packed elements from host or device memory, which must fill `region` exactly. A NULL region
/// is the whole surface. These wait, or do not, as kjit_copy and kjit_copy_async do.
#define kjit_surface_write(surface, region, from, count) \
    kjit_surface_copy(surface, region, KJIT_SIZED_POINTER_(from), count, true, NULL, true)
#define kjit_surface_write_async(surface, region, from, count, stream) \
    kjit_surface_copy(surface, region, KJIT_SIZED_POINTER_(from), count, true, stream, false)

/// The same, out of the surface.
#define kjit_surface_read(surface, region, to, count) \
    kjit_surface_copy(surface, region, KJIT_SIZED_POINTER_(to), count, false, NULL, true)
#define kjit_surface_read_async(surface, region, to, count, stream) \
    kjit_surface_copy(surface, region, KJIT_SIZED_POINTER_(to), count, false, stream, false)

typedef enum kjit_filter {
    KJIT_FILTER_NEAREST = 0,
    KJIT_FILTER_LINEAR = 1, ///< Needs floating elements, or KJIT_TEXTURE_NORMALIZED_VALUES.
} kjit_filter;

/// What a coordinate outside the texture gives.
typedef enum kjit_address_mode {
    KJIT_ADDRESS_CLAMP = 0,
    KJIT_ADDRESS_BORDER = 1,
    KJIT_ADDRESS_WRAP = 2, ///< This and the next need KJIT_TEXTURE_NORMALIZED_COORDINATES.
    KJIT_ADDRESS_MIRROR = 3,
} kjit_address_mode;

enum {
    KJIT_TEXTURE_NORMALIZED_COORDINATES = 1, ///< They run from 0 to 1.
    KJIT_TEXTURE_NORMALIZED_VALUES = 2, ///< Integers of 8 or 16 bits are read as floats from 0 or -1 to 1.
};

/// A texture samples a surface, or device memory that starts at a multiple of 512 bytes.
typedef struct kjit_texture_desc {
    /// For memory: its width and height, in texels. With no height it is for tex1Dfetch, which takes no
    /// filter or address mode.
    size_t size[2];
    size_t pitch;   ///< For memory with a height: in elements, and a multiple of 32 bytes. Default: a row.
    int channels;   ///< For memory, as for a surface.
    kjit_kind kind; ///< For memory.
    kjit_filter filter;
    kjit_address_mode address[3];
    float border[4]; ///< For KJIT_ADDRESS_BORDER.
    uint64_t flags;  ///< KJIT_TEXTURE_ flags.
} kjit_texture_desc;

/// kjit_texture_create(device, source, desc, out). `source` is a kjit_surface, for which `desc` may be NULL,
/// or a typed pointer.
#define kjit_texture_create(device, source, ...) \
    kjit_texture_create_typed(device, KJIT_SIZED_POINTER_(source), sizeof(kjit_texture_desc), __VA_ARGS__)

/// A tensor map describes memory to the bulk copies (TMA) of sm_90 and later. Each array starts with the
/// dimension whose elements are adjacent.
typedef struct kjit_tensor_map_desc {
    size_t shape[5];   ///< In elements. Leave the dimensions that it lacks zero.
    size_t strides[4]; ///< Of the second dimension and up, in elements. Default: no gaps.
    size_t box[5];     ///< What one copy spans, in elements. Default: 1.
    size_t steps[5];   ///< A copy takes every nth element. Default: 1.
    int swizzle;       ///< In shared memory: 0, 32, 64 or 128 bytes.
    int interleave;    ///< 0, 16 or 32 bytes.
    int l2_promotion;  ///< 0, 64, 128 or 256 bytes.
    kjit_kind kind;
    uint64_t flags; ///< KJIT_TENSOR_MAP_ flags.
} kjit_tensor_map_desc;

enum {
    KJIT_TENSOR_MAP_NAN_FILL = 1, ///< Elements outside the tensor are read as NaN, and not as zero.
};

/// kjit_tensor_map_create(device, memory, desc, out). The kernel takes it as `const __grid_constant__
/// CUtensorMap`, or by a pointer, for which CUDA requires a tensormap proxy fence in each block.
#define kjit_tensor_map_create(device, memory, ...)                                                 \
    kjit_tensor_map_create_typed(device, KJIT_SIZED_POINTER_(memory), sizeof(kjit_tensor_map_desc), \
                                 __VA_ARGS__)

/// Each waits for the kernels that may be using it. NULL is harmless.
KJIT_API void kjit_surface_destroy(kjit_surface *surface);
KJIT_API void kjit_texture_destroy(kjit_texture *texture);
KJIT_API void kjit_tensor_map_destroy(kjit_tensor_map *map);

/// CUDA's own objects, for a struct or another library. They are 0 or NULL for a handle that is gone.
KJIT_API uint64_t kjit_surface_native(const kjit_surface *surface);
KJIT_API void *kjit_surface_native_array(const kjit_surface *surface); ///< Its CUarray.
KJIT_API uint64_t kjit_texture_native(const kjit_texture *texture);
KJIT_API const void *kjit_tensor_map_native(const kjit_tensor_map *map); ///< Its CUtensorMap, on the host.

/// The functions behind the macros. `type` is that of a pointer to an element.
KJIT_API kjit_status kjit_surface_create_typed(kjit_device *device, kjit_type type, size_t desc_size,
                                               const kjit_surface_desc *desc, kjit_surface **out);
KJIT_API kjit_status kjit_surface_copy(kjit_surface *surface, const kjit_region *region, kjit_pointer memory,
                                       size_t count, bool into_surface, kjit_stream *stream, bool wait);
KJIT_API kjit_status kjit_texture_create_typed(kjit_device *device, kjit_pointer source, size_t desc_size,
                                               const kjit_texture_desc *desc, kjit_texture **out);
KJIT_API kjit_status kjit_tensor_map_create_typed(kjit_device *device, kjit_pointer memory, size_t desc_size,
                                                  const kjit_tensor_map_desc *desc, kjit_tensor_map **out);

#endif
