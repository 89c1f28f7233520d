// Surfaces, textures and tensor maps, as the emulator's instructions find them in memory.
#ifndef KJIT_EMULATOR_OBJECTS_H
#define KJIT_EMULATOR_OBJECTS_H

#include "device/backend.h"

enum { IMAGE_MARK = 0x6b6a696d, TENSOR_MAP_MARK = 0x6b6a746d, TENSOR_RANKS = 5 };

// The handle of a texture or a surface is the address of one of these.
struct image {
    uint32_t mark;
    bool is_texture, is_layered;
    uint64_t address, pitch; // Of its texels, and of a row in bytes.
    uint32_t size[3];        // At least 1 each. The last counts layers too.
    uint32_t rank;           // 0 for a texture of plain memory with no height.
    struct texel texel;
    kjit_texture_desc sampling;
};

struct tensor_map {
    uint32_t mark;
    uint8_t rank, type, swizzle, interleave; // The type is PTX's.
    bool fills_with_nan;
    uint8_t steps[TENSOR_RANKS];
    uint16_t box[TENSOR_RANKS];
    uint64_t address, shape[TENSOR_RANKS], strides[TENSOR_RANKS - 1]; // Strides are in bytes.
};

_Static_assert(sizeof(struct tensor_map) <= TENSOR_MAP_BYTES, "it stands in for a CUtensorMap");

// Where a byte lies in shared memory, under a swizzle of that many bytes, or 0.
static inline uint32_t swizzled(uint32_t address, uint32_t swizzle) {
    return swizzle ? address ^ (address >> 7 & (swizzle / 16 - 1)) << 4 : address;
}

kjit_status kjit_emu_surface_create(void *self, struct texel texel, const kjit_surface_desc *desc,
                                    void **array, uint64_t *object);
void kjit_emu_surface_destroy(void *self, void *array, uint64_t object);
kjit_status kjit_emu_surface_copy(void *self, const struct surface_copy *copy, void *stream);
kjit_status kjit_emu_texture_create(void *self, struct texel texel, void *array, const void *memory,
                                    const kjit_texture_desc *desc, uint64_t *object);
void kjit_emu_texture_destroy(void *self, uint64_t object);
kjit_status kjit_emu_tensor_map_encode(void *self, struct texel texel, const void *memory, unsigned rank,
                                       const kjit_tensor_map_desc *desc, void *out);

#endif
