// Surfaces, textures and tensor maps on a GPU: kjit's descs in the driver's terms.
#include "device/cuda/default_stream.h"

enum { ARRAY_LAYERED = 1, ARRAY_SURFACE = 2 };
enum { RESOURCE_ARRAY = 0, RESOURCE_LINEAR = 2, RESOURCE_PITCHED = 3 };
enum { TEXTURE_AS_INTEGER = 1, TEXTURE_NORMALIZED_COORDINATES = 2 };

// A CUarray_format.
static unsigned format_of(struct texel texel) {
    if (texel.kind == KJIT_KIND_FLOAT) return texel.size == 2 ? 0x10 : 0x20;
    return (texel.kind == KJIT_KIND_SIGNED ? 8 : 1) + texel.size / 2;
}

static kjit_status make_surface(struct texel texel, const kjit_surface_desc *desc, void **array,
                                uint64_t *object) {
    const struct cu_array_desc shape = {
        {desc->size[0], desc->size[1], desc->layers ? desc->layers : desc->size[2]},
        format_of(texel),
        texel.channels,
        ARRAY_SURFACE | (desc->layers ? ARRAY_LAYERED : 0)};
    int code = kjit_driver.cuArray3DCreate(array, &shape);
    if (code == CU_INVALID_VALUE)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "a surface of %zu x %zu x %zu texels and %zu layers is past this GPU's limit",
                    desc->size[0], desc->size[1], desc->size[2], desc->layers);
    TRY(kjit_driver_check(code, "cuArray3DCreate"));
    kjit_status status = DRIVER(cuSurfObjectCreate, object, &(struct cu_resource_desc){.data = *array});
    if (status != KJIT_OK) kjit_driver.cuArrayDestroy(*array);
    return status;
}

kjit_status kjit_cuda_surface_create(void *self, struct texel texel, const kjit_surface_desc *desc,
                                     void **array, uint64_t *object) {
    RETURN_IN_CONTEXT(self, make_surface(texel, desc, array, object));
}

static void destroy(struct gpu *gpu, int (*destroy_object)(uint64_t), uint64_t object, void *array) {
    struct thread_state previous;
    if (kjit_gpu_enter(gpu, &previous) != KJIT_OK) return;
    kjit_gpu_wait(gpu);
    destroy_object(object);
    if (array) kjit_driver.cuArrayDestroy(array);
    kjit_gpu_leave(gpu, previous, KJIT_OK);
}

void kjit_cuda_surface_destroy(void *self, void *array, uint64_t object) {
    destroy(self, kjit_driver.cuSurfObjectDestroy, object, array);
}

kjit_status kjit_cuda_surface_copy(void *self, const struct surface_copy *copy, void *stream) {
    const size_t *origin = copy->region.origin, *size = copy->region.size;
    const struct cu_box_side surface = {origin[0] * copy->texel_bytes, origin[1], origin[2],
                                        .memory_type = CU_TYPE_ARRAY, .array = copy->array},
                             memory = {.memory_type = CU_TYPE_UNIFIED,
                                       .device = copy->memory,
                                       .pitch = size[0] * copy->texel_bytes,
                                       .height = size[1]};
    const struct cu_copy_3d whole = {copy->into_surface ? memory : surface,
                                     copy->into_surface ? surface : memory, memory.pitch, size[1], size[2]};
    RETURN_ON_STREAM(self, stream, DRIVER(cuMemcpy3DAsync, &whole, stream));
}

static kjit_status make_texture(const struct cu_resource_desc *resource,
                                const struct cu_texture_desc *sampling, uint64_t *object) {
    int code = kjit_driver.cuTexObjectCreate(object, resource, sampling, NULL);
    if (code != CU_INVALID_VALUE || resource->type == RESOURCE_ARRAY)
        return kjit_driver_check(code, "cuTexObjectCreate");
    return FAIL(KJIT_ERROR_RESOURCES, "the texture's size or pitch is past this GPU's limit");
}

kjit_status kjit_cuda_texture_create(void *self, struct texel texel, void *array, const void *memory,
                                     const kjit_texture_desc *desc, uint64_t *object) {
    static const int MODES[] = {[KJIT_ADDRESS_WRAP] = 0,
                                [KJIT_ADDRESS_CLAMP] = 1,
                                [KJIT_ADDRESS_MIRROR] = 2,
                                [KJIT_ADDRESS_BORDER] = 3};
    struct cu_resource_desc resource = {RESOURCE_ARRAY, .data = array};
    if (!array && desc->size[1])
        resource = (struct cu_resource_desc){RESOURCE_PITCHED,
                                             memory,
                                             format_of(texel),
                                             texel.channels,
                                             desc->size[0],
                                             desc->size[1],
                                             .pitch = desc->pitch * texel.size};
    else if (!array)
        resource = (struct cu_resource_desc){RESOURCE_LINEAR, memory, format_of(texel), texel.channels,
                                             .width = desc->size[0] * texel.size * texel.channels};
    struct cu_texture_desc sampling = {
        {MODES[desc->address[0]], MODES[desc->address[1]], MODES[desc->address[2]]},
        .filter = (int)desc->filter};
    bool as_integer = texel.kind != KJIT_KIND_FLOAT && !(desc->flags & KJIT_TEXTURE_NORMALIZED_VALUES);
    if (as_integer) sampling.flags |= TEXTURE_AS_INTEGER;
    if (desc->flags & KJIT_TEXTURE_NORMALIZED_COORDINATES) sampling.flags |= TEXTURE_NORMALIZED_COORDINATES;
    memcpy(sampling.border, desc->border, sizeof sampling.border);
    // For integers the hardware takes the border's bits as they are.
    for (int i = 0; as_integer && i < 4; i++) {
        uint32_t bits = (uint32_t)(int64_t)desc->border[i];
        memcpy(&sampling.border[i], &bits, sizeof bits);
    }
    RETURN_IN_CONTEXT(self, make_texture(&resource, &sampling, object));
}

void kjit_cuda_texture_destroy(void *self, uint64_t object) {
    destroy(self, kjit_driver.cuTexObjectDestroy, object, NULL);
}

// A CUtensorMapDataType. Narrow integers have only the unsigned one.
static int data_type_of(struct texel texel) {
    bool is_signed = texel.kind == KJIT_KIND_SIGNED;
    if (texel.kind == KJIT_KIND_BFLOAT16) return 9;
    if (texel.kind == KJIT_KIND_FLOAT) return 6 + (int)texel.size / 4;
    return texel.size <= 2 ? (int)texel.size - 1 : (int)texel.size / 2 + is_signed;
}

// The driver numbers each of these from 1, by its power of two.
static int mode_of(int bytes, int least) {
    return bytes ? 1 + __builtin_ctz((unsigned)(bytes / least)) : 0;
}

// Drivers up to CUDA 13.1 set a bit that lets Blackwell read past a tensor of under 128 KiB, and fault.
// NVIDIA's release notes for driver 595 say to clear it. The earlier GPUs do not use it.
static void mend_for_blackwell(const struct gpu *gpu, size_t extent, unsigned char *map) {
    enum { FIRST_MAJOR = 10, FIRST_MENDED_DRIVER = 13020, SMALL_BYTES = 128 << 10, BIT = 85 };
    if (gpu->arch.major >= FIRST_MAJOR && gpu->driver_version < FIRST_MENDED_DRIVER && extent < SMALL_BYTES)
        map[BIT / 8] &= (unsigned char)~(1 << BIT % 8);
}

kjit_status kjit_cuda_tensor_map_encode(void *self, struct texel texel, const void *memory, unsigned rank,
                                        const kjit_tensor_map_desc *desc, void *out) {
    uint64_t shape[5], strides[4];
    uint32_t box[5], steps[5];
    size_t extent = desc->shape[0] * texel.size;
    struct thread_state previous;
    for (size_t i = 0; i < COUNT_OF(shape); i++) {
        shape[i] = desc->shape[i];
        box[i] = (uint32_t)desc->box[i];
        steps[i] = (uint32_t)desc->steps[i];
        if (i) strides[i - 1] = desc->strides[i - 1] * texel.size;
        if (i && i < rank) extent += (shape[i] - 1) * strides[i - 1];
    }
    TRY(kjit_gpu_enter(self, &previous));
    kjit_status status =
        DRIVER(cuTensorMapEncodeTiled, out, data_type_of(texel), rank, memory, shape, strides, box, steps,
               mode_of(desc->interleave, 16), mode_of(desc->swizzle, 32), mode_of(desc->l2_promotion, 64),
               (desc->flags & KJIT_TENSOR_MAP_NAN_FILL) != 0);
    if (status == KJIT_OK) mend_for_blackwell(self, extent, out);
    return kjit_gpu_leave(self, previous, status);
}
