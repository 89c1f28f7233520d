// Makes tensor maps. The driver answers any broken rule with "invalid argument", so each rule that
// cuTensorMapEncodeTiled documents is checked here, and so is the tensor's extent, which the driver does not
// know.
#include "base/settings.h"
#include "device/memory.h"
#include "device/objects/object.h"

enum { MOST_RANK = 5, MOST_BOX = 256, MOST_STEP = 8, CHUNK_BYTES = 16 };

#define BREAKS(...) FAIL(KJIT_ERROR_ARGUMENT, "cannot make the tensor map: " __VA_ARGS__)

static bool is_zero_or_power(int value, int least, int most) {
    return !value || (value >= least && value <= most && !(value & (value - 1)));
}

static kjit_status check_modes(const kjit_tensor_map_desc *desc, struct texel texel, unsigned rank) {
    if (!is_zero_or_power(desc->swizzle, 32, 128))
        return BREAKS(".swizzle is %d, but must be 0, 32, 64 or 128", desc->swizzle);
    if (!is_zero_or_power(desc->interleave, 16, 32))
        return BREAKS(".interleave is %d, but must be 0, 16 or 32", desc->interleave);
    if (!is_zero_or_power(desc->l2_promotion, 64, 256))
        return BREAKS(".l2_promotion is %d, but must be 0, 64, 128 or 256", desc->l2_promotion);
    if (desc->flags & ~(uint64_t)KJIT_TENSOR_MAP_NAN_FILL)
        return BREAKS(".flags has a flag that kjit " KJIT_VERSION " does not know");
    if (desc->flags && texel.kind != KJIT_KIND_FLOAT && texel.kind != KJIT_KIND_BFLOAT16)
        return BREAKS("KJIT_TENSOR_MAP_NAN_FILL needs floating elements");
    if (desc->interleave && rank < 3)
        return BREAKS(".interleave needs at least 3 dimensions, and it has %u", rank);
    if (desc->interleave == 32 && desc->swizzle != 32)
        return BREAKS("an .interleave of 32 needs a .swizzle of 32");
    return KJIT_OK;
}

static kjit_status settle_box(kjit_tensor_map_desc *desc, struct texel texel, unsigned rank,
                              size_t most_bytes) {
    size_t bytes = texel.size;
    for (unsigned i = 0; i < MOST_RANK; i++) {
        if (i >= rank && (desc->shape[i] || desc->box[i] > 1 || desc->steps[i] > 1 || desc->strides[i - 1]))
            return BREAKS("something is set for dimension %u, but .shape[%u] is 0", i, rank);
        if (!desc->box[i]) desc->box[i] = 1;
        if (!desc->steps[i]) desc->steps[i] = 1;
        if (desc->shape[i] > (size_t)1 << 32)
            return BREAKS(".shape[%u] is %zu, but can be at most 2^32", i, desc->shape[i]);
        if (desc->box[i] > MOST_BOX)
            return BREAKS(".box[%u] is %zu, but can be at most %d", i, desc->box[i], MOST_BOX);
        if (desc->steps[i] > MOST_STEP)
            return BREAKS(".steps[%u] is %zu, but can be at most %d", i, desc->steps[i], MOST_STEP);
        bytes *= (desc->box[i] - 1) / desc->steps[i] + 1;
    }
    if (bytes > most_bytes)
        return BREAKS("the box has %zu bytes, but must fit a block's %zu of shared memory", bytes,
                      most_bytes);
    size_t row = desc->box[0] * texel.size;
    if (row % CHUNK_BYTES)
        return BREAKS(".box[0] spans %zu bytes, but must span a multiple of %d", row, CHUNK_BYTES);
    if (desc->interleave) return KJIT_OK;
    if (desc->steps[0] > 1)
        return BREAKS(".steps[0] is %zu, but without .interleave the hardware takes every element",
                      desc->steps[0]);
    if (desc->swizzle && row > (size_t)desc->swizzle)
        return BREAKS(".box[0] spans %zu bytes, but can span at most the .swizzle of %d", row, desc->swizzle);
    return KJIT_OK;
}

// Gives the bytes from the first element to the end of the last.
static kjit_status settle_strides(kjit_tensor_map_desc *desc, struct texel texel, unsigned rank,
                                  size_t alignment, size_t *extent) {
    *extent = desc->shape[0] * texel.size;
    for (size_t i = 1, inner = 1, bytes, span; i < rank; i++) {
        size_t *stride = &desc->strides[i - 1];
        bool is_given = *stride;
        if (!is_given) TRY(kjit_byte_count(desc->shape[i - 1], inner, stride));
        TRY(kjit_byte_count(inner = *stride, texel.size, &bytes));
        if (bytes % alignment)
            return BREAKS("the stride of dimension %zu is %zu bytes, but must be a multiple of %zu%s", i,
                          bytes, alignment, is_given ? "" : "; pad the rows, and give .strides");
        if (bytes >> 40)
            return BREAKS("the stride of dimension %zu is %zu bytes, but must be less than 2^40", i, bytes);
        TRY(kjit_byte_count(desc->shape[i] - 1, bytes, &span));
        TRY(kjit_byte_count(*extent + span, 1, extent));
    }
    return KJIT_OK;
}

kjit_status kjit_tensor_map_create_typed(kjit_device *device, kjit_pointer memory, size_t desc_size,
                                         const kjit_tensor_map_desc *desc, kjit_tensor_map **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(desc);
    struct object made = {.device = device, .kind = KJIT_KIND_TENSOR_MAP};
    kjit_tensor_map_desc own;
    unsigned rank = 0;
    size_t extent;
    TRY(kjit_copy_options("kjit_tensor_map_desc", &own, sizeof own, desc, desc_size));
    if (device->info.major < 9)
        return FAIL(KJIT_ERROR_UNSUPPORTED, "tensor maps need sm_90, and the device is %s",
                    device->info.arch);
    TRY(kjit_texel_of(memory.type, own.kind, 1, "a tensor map", &made.texel));
    while (rank < MOST_RANK && own.shape[rank]) rank++;
    if (!rank) return BREAKS(".shape[0] is 0");
    size_t alignment = own.interleave == 32 ? 32 : CHUNK_BYTES;
    TRY(check_modes(&own, made.texel, rank));
    TRY(settle_box(&own, made.texel, rank, device->info.max_shared_bytes));
    TRY(settle_strides(&own, made.texel, rank, alignment, &extent));
    if ((uintptr_t)memory.address % alignment)
        return BREAKS("its memory, %p, must start at a multiple of %zu bytes", memory.address, alignment);
    TRY(kjit_object_view(&made, memory.address, extent, "the tensor"));
    TRY(device->backend->tensor_map_encode(device->self, made.texel, memory.address, rank, &own, made.map));
    return kjit_object_add(&made, (void **)out);
}
