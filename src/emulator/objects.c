// Each surface or texture is a small record in emulated memory, and its handle is that record's address. A
// tensor map holds its description in its own 128 bytes.
#include "emulator/objects.h"

#include "emulator/emulator.h"

// As on compute capability 9.0.
enum {
    MOST_WIDTH = 131072,
    MOST_HEIGHT = 65536,
    MOST_SIDE_3D = 16384,
    MOST_LAYERED_SIDE = 32768,
    MOST_LAYERS = 2048,
    MOST_PITCHED_HEIGHT = 65000,
    MOST_PITCH = 2097120,
    MOST_FETCHED = 1 << 28
};

static kjit_status keep(void *self, const struct image *image, uint64_t *object) {
    TRY(kjit_emu_allocate(self, REGION_OBJECT, sizeof *image, (struct bytes){0}, object));
    struct region *region = kjit_emu_hold(*object);
    memcpy(region->data, image, sizeof *image);
    kjit_emu_drop(region);
    return KJIT_OK;
}

// A surface's array is its object.
static struct image image_of(const void *array) {
    struct image image = {0};
    struct region *region = kjit_emu_hold((uintptr_t)array);
    if (region) memcpy(&image, region->data, sizeof image);
    kjit_emu_drop(region);
    return image;
}

static uint32_t at_least_one(size_t size) {
    return size ? (uint32_t)size : 1;
}

kjit_status kjit_emu_surface_create(void *self, struct texel texel, const kjit_surface_desc *desc,
                                    void **array, uint64_t *object) {
    const size_t *size = desc->size, side = size[2]        ? MOST_SIDE_3D
                                            : desc->layers ? MOST_LAYERED_SIDE
                                                           : MOST_WIDTH;
    TRY(kjit_emu_check_usable(self));
    if (size[0] > side || size[1] > side || size[1] > MOST_HEIGHT || size[2] > side ||
        desc->layers > MOST_LAYERS)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "a surface of %zu x %zu x %zu texels and %zu layers is past a GPU's limit", size[0],
                    size[1], size[2], desc->layers);
    struct image image = {
        IMAGE_MARK,
        .is_layered = desc->layers,
        .pitch = size[0] * texel.size * texel.channels,
        .size = {at_least_one(size[0]), at_least_one(size[1]), at_least_one(size[2] + desc->layers)},
        .rank = 1U + (size[1] != 0) + (size[2] != 0),
        .texel = texel};
    TRY(kjit_emu_allocate(self, REGION_SURFACE, image.pitch * image.size[1] * image.size[2],
                          (struct bytes){0}, &image.address));
    kjit_status status = keep(self, &image, object);
    if (status != KJIT_OK) kjit_emu_free(REGION_SURFACE, image.address);
    *array = (void *)(uintptr_t)*object;
    return status;
}

void kjit_emu_surface_destroy(void *self, void *array, uint64_t object) {
    uint64_t texels = image_of(array).address;
    kjit_emu_texture_destroy(self, object);
    kjit_emu_free(REGION_SURFACE, texels);
}

kjit_status kjit_emu_surface_copy(void *self, const struct surface_copy *copy, void *stream) {
    const struct image image = image_of(copy->array);
    const size_t *origin = copy->region.origin, *size = copy->region.size,
                 width = size[0] * copy->texel_bytes, slice = image.pitch * image.size[1];
    void *texels = (void *)(uintptr_t)(image.address + origin[2] * slice + origin[1] * image.pitch +
                                       origin[0] * copy->texel_bytes);
    const struct copy in = {texels,  copy->memory, image.pitch,     width,      width,
                            size[1], slice,        width * size[1], size[2] - 1};
    const struct copy out = {copy->memory, texels,          width, image.pitch, width,
                             size[1],      width * size[1], slice, size[2] - 1};
    return kjit_emu_queue_copy(self, copy->into_surface ? &in : &out, stream);
}

kjit_status kjit_emu_texture_create(void *self, struct texel texel, void *array, const void *memory,
                                    const kjit_texture_desc *desc, uint64_t *object) {
    struct image image = {IMAGE_MARK,
                          .address = (uintptr_t)memory,
                          .pitch = desc->pitch * texel.size,
                          .size = {at_least_one(desc->size[0]), at_least_one(desc->size[1]), 1},
                          .rank = desc->size[1] ? 2 : 0,
                          .texel = texel};
    TRY(kjit_emu_check_usable(self));
    if (!array && (desc->size[0] > (desc->size[1] ? MOST_WIDTH : MOST_FETCHED) ||
                   desc->size[1] > MOST_PITCHED_HEIGHT || (desc->size[1] && image.pitch > MOST_PITCH)))
        return FAIL(KJIT_ERROR_RESOURCES, "the texture's size or pitch is past a GPU's limit");
    if (array) image = image_of(array);
    image.is_texture = true;
    image.sampling = *desc;
    return keep(self, &image, object);
}

void kjit_emu_texture_destroy(void *self, uint64_t object) {
    kjit_emu_wait_for_all(self);
    kjit_emu_free(REGION_OBJECT, object);
}

static uint8_t type_of(struct texel texel) {
    if (texel.kind == KJIT_KIND_BFLOAT16) return TYPE_bf16;
    if (texel.kind == KJIT_KIND_FLOAT)
        return texel.size == 2 ? TYPE_f16 : texel.size == 4 ? TYPE_f32 : TYPE_f64;
    return (uint8_t)((texel.kind == KJIT_KIND_SIGNED ? TYPE_s8 : TYPE_u8) + __builtin_ctz(texel.size));
}

kjit_status kjit_emu_tensor_map_encode(void *self, struct texel texel, const void *memory, unsigned rank,
                                       const kjit_tensor_map_desc *desc, void *out) {
    struct tensor_map map = {TENSOR_MAP_MARK,
                             (uint8_t)rank,
                             type_of(texel),
                             (uint8_t)desc->swizzle,
                             (uint8_t)desc->interleave,
                             desc->flags & KJIT_TENSOR_MAP_NAN_FILL,
                             .address = (uintptr_t)memory};
    for (unsigned i = 0; i < TENSOR_RANKS; i++) {
        map.shape[i] = i < rank ? desc->shape[i] : 1;
        map.box[i] = (uint16_t)desc->box[i];
        map.steps[i] = (uint8_t)desc->steps[i];
        if (i) map.strides[i - 1] = desc->strides[i - 1] * texel.size;
    }
    memset(out, 0, TENSOR_MAP_BYTES);
    memcpy(out, &map, sizeof map);
    return kjit_emu_check_usable(self);
}
