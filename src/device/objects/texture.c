// Makes surfaces and textures, and copies to and from surfaces. The hardware ignores a setting that does not
// suit the rest, such as wrapping without normalized coordinates, so each of those is refused here.
#include "base/settings.h"
#include "base/types/types.h"
#include "device/objects/object.h"
#include "device/queue.h"

// Those of every GPU that CUDA 12 runs on.
enum { TEXTURE_ALIGNMENT = 512, PITCH_ALIGNMENT = 32 };

static kjit_status read_texel(kjit_type pointer, kjit_kind kind, int channels, const char *what,
                              struct texel *out) {
    TRY(kjit_texel_of(pointer, kind, channels, what, out));
    if (out->size <= 4 && out->kind != KJIT_KIND_BFLOAT16) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "%s cannot have %s elements; hold them as integers%s", what,
                out->size > 4 ? "64-bit" : "bfloat16", out->size > 4 ? " in two channels" : "");
}

kjit_status kjit_surface_create_typed(kjit_device *device, kjit_type type, size_t desc_size,
                                      const kjit_surface_desc *desc, kjit_surface **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(desc);
    struct object made = {.device = device, .kind = KJIT_KIND_SURFACE, .element = type};
    const size_t *size = made.shape.size;
    TRY(kjit_copy_options("kjit_surface_desc", &made.shape, sizeof made.shape, desc, desc_size));
    TRY(read_texel(type, made.shape.kind, made.shape.channels, "a surface", &made.texel));
    if (!size[0] || (size[2] && !size[1]))
        return FAIL(KJIT_ERROR_ARGUMENT, "the surface's .size has no %s",
                    size[0] ? "height, though it has a depth" : "width");
    if (size[2] && made.shape.layers)
        return FAIL(KJIT_ERROR_ARGUMENT, "a surface cannot have both a depth and layers");
    if ((size[0] | size[1] | size[2] | made.shape.layers) > INT32_MAX)
        return FAIL(KJIT_ERROR_RESOURCES, "the surface is larger than any GPU takes; is a size negative?");
    made.element.pointee_kind = (uint8_t)made.texel.kind;
    TRY(device->backend->surface_create(device->self, made.texel, &made.shape, &made.array, &made.native));
    return kjit_object_add(&made, (void **)out);
}

// Fills in the region's sizes, and gives the number of its texels.
static kjit_status settle_region(const kjit_surface_desc *shape, const kjit_region *given, kjit_region *out,
                                 size_t *texels) {
    *texels = 1;
    for (int i = 0; i < 3; i++) {
        size_t whole = i == 2 && shape->layers ? shape->layers : shape->size[i] ? shape->size[i] : 1;
        size_t origin = out->origin[i] = given ? given->origin[i] : 0;
        size_t size = out->size[i] = !given ? whole : given->size[i] ? given->size[i] : 1;
        if (origin > whole || size > whole - origin)
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "the region has %zu texels from %zu on in %c, but the surface has %zu", size, origin,
                        "xyz"[i], whole);
        *texels *= size;
    }
    return KJIT_OK;
}

kjit_status kjit_surface_copy(kjit_surface *surface, const kjit_region *region, kjit_pointer memory,
                              size_t count, bool into_surface, kjit_stream *stream, bool wait) {
    struct object *object;
    TRY(kjit_object_find(surface, KJIT_KIND_SURFACE, &object));
    kjit_device *device = object->device;
    const char *role = into_surface ? "the source" : "the destination";
    struct surface_copy copy = {object->array, (void *)memory.address, into_surface,
                                .texel_bytes = (size_t)object->texel.size * object->texel.channels};
    struct queue queue = {device, stream, .wait = wait};
    struct span span;
    size_t texels, unit = kjit_element_size(memory.type);
    if (!into_surface) TRY(kjit_pointer_check_writable(memory));
    if (!kjit_pointees_agree(memory.type, object->element))
        return FAIL(KJIT_ERROR_ARGUMENT, "the element types differ: %s is %s, but the surface takes %s", role,
                    kjit_type_spell(memory.type).text, kjit_type_spell(object->element).text);
    TRY(settle_region(&object->shape, region, &copy.region, &texels));
    if (count != texels * copy.texel_bytes / unit)
        return FAIL(KJIT_ERROR_ARGUMENT, "the %s holds %zu elements, but the copy has %zu",
                    region ? "region" : "surface", texels * copy.texel_bytes / unit, count);
    TRY(kjit_queue_open(&queue));
    TRY(kjit_span_find(device, stream, memory.address, count * unit, role, &span));
    if (span.on_device && !span.reachable)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is another device's memory", role);
    if (queue.capture) {
        TRY(kjit_queue_capture_side(&queue, memory.address, span, role));
        TRY(kjit_capture_needs(queue.capture, surface));
    }
    TRY(kjit_device_passed(device, device->backend->surface_copy(device->self, &copy, queue.handle)));
    return kjit_queue_finish(&queue);
}

static kjit_status view_surface(struct object *texture, const void *handle, const kjit_texture_desc *desc) {
    struct object *surface;
    TRY(kjit_object_find(handle, KJIT_KIND_SURFACE, &surface));
    if (surface->device != texture->device)
        return FAIL(KJIT_ERROR_ARGUMENT, "the surface is another device's");
    if (desc->size[0] || desc->size[1] || desc->pitch || desc->channels || desc->kind)
        return FAIL(
            KJIT_ERROR_ARGUMENT,
            "a texture of a surface takes .size, .pitch, .channels and .kind from that; leave them zero");
    texture->surface = handle;
    texture->array = surface->array;
    texture->shape = surface->shape;
    texture->texel = surface->texel;
    return KJIT_OK;
}

static kjit_status view_memory(struct object *texture, kjit_pointer source, kjit_texture_desc *desc) {
    size_t row, pitch, size = 0;
    TRY(read_texel(source.type, desc->kind, desc->channels, "a texture", &texture->texel));
    if (!desc->size[0]) return FAIL(KJIT_ERROR_ARGUMENT, "a texture of memory needs a width in .size");
    TRY(kjit_byte_count(desc->size[0], (size_t)texture->texel.size * texture->texel.channels, &row));
    if (!desc->size[1] && (desc->pitch || desc->filter || desc->address[0] ||
                           desc->flags & KJIT_TEXTURE_NORMALIZED_COORDINATES))
        return FAIL(
            KJIT_ERROR_ARGUMENT,
            "memory with no height is read by tex1Dfetch, which has no pitch, filter, address mode or "
            "normalized coordinates; for those, use a surface");
    if (!desc->pitch) desc->pitch = row / texture->texel.size;
    TRY(kjit_byte_count(desc->pitch, texture->texel.size, &pitch));
    if (desc->size[1] && (pitch < row || pitch % PITCH_ALIGNMENT))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the pitch is %zu bytes, but must be a multiple of %d, and at least a row's %zu", pitch,
                    PITCH_ALIGNMENT, row);
    if (desc->size[1]) TRY(kjit_byte_count(desc->size[1] - 1, pitch, &size));
    TRY(kjit_object_view(texture, source.address, size + row, "the texture's memory"));
    if ((desc->size[0] | desc->size[1] | desc->pitch / texture->texel.channels) > INT32_MAX)
        return FAIL(KJIT_ERROR_RESOURCES, "the texture is past the limit of any GPU");
    if ((uintptr_t)source.address % TEXTURE_ALIGNMENT == 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "the texture's memory, %p, must start at a multiple of %d bytes",
                source.address, TEXTURE_ALIGNMENT);
}

static kjit_status check_sampling(struct texel texel, const kjit_texture_desc *desc) {
    bool normalizes = desc->flags & KJIT_TEXTURE_NORMALIZED_VALUES,
         is_integer = texel.kind != KJIT_KIND_FLOAT;
    if (desc->flags & ~(uint64_t)(KJIT_TEXTURE_NORMALIZED_COORDINATES | KJIT_TEXTURE_NORMALIZED_VALUES))
        return FAIL(KJIT_ERROR_ARGUMENT, ".flags has a flag that kjit " KJIT_VERSION " does not know");
    if ((unsigned)desc->filter > KJIT_FILTER_LINEAR)
        return FAIL(KJIT_ERROR_ARGUMENT, ".filter is no kjit_filter");
    if (normalizes && (!is_integer || texel.size > 2))
        return FAIL(KJIT_ERROR_ARGUMENT, "KJIT_TEXTURE_NORMALIZED_VALUES needs integers of 8 or 16 bits");
    if (desc->filter && is_integer && !normalizes)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "KJIT_FILTER_LINEAR needs floating elements, or KJIT_TEXTURE_NORMALIZED_VALUES");
    for (int i = 0; i < 3; i++) {
        if ((unsigned)desc->address[i] > KJIT_ADDRESS_MIRROR)
            return FAIL(KJIT_ERROR_ARGUMENT, ".address[%d] is no kjit_address_mode", i);
        if (desc->address[i] >= KJIT_ADDRESS_WRAP && !(desc->flags & KJIT_TEXTURE_NORMALIZED_COORDINATES))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "wrapping and mirroring need KJIT_TEXTURE_NORMALIZED_COORDINATES");
    }
    return KJIT_OK;
}

kjit_status kjit_texture_create_typed(kjit_device *device, kjit_pointer source, size_t desc_size,
                                      const kjit_texture_desc *desc, kjit_texture **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    struct object made = {.device = device, .kind = KJIT_KIND_TEXTURE};
    kjit_texture_desc own;
    TRY(kjit_copy_options("kjit_texture_desc", &own, sizeof own, desc, desc_size));
    TRY(source.type.pointee_kind == KJIT_KIND_SURFACE ? view_surface(&made, source.address, &own)
                                                      : view_memory(&made, source, &own));
    TRY(check_sampling(made.texel, &own));
    // The hardware filters one dimension as a single row of two, and would mix in the border above it.
    if (made.array && !made.shape.size[1]) own.address[1] = KJIT_ADDRESS_CLAMP;
    TRY(device->backend->texture_create(device->self, made.texel, made.array, made.memory, &own,
                                        &made.native));
    return kjit_object_add(&made, (void **)out);
}
