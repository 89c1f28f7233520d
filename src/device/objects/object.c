// The table is a search tree under a lock. At a launch, a handle is looked up, checked along with what it
// views, and replaced by the driver's value.
#include "device/objects/object.h"

#include "base/os/fork.h"
#include "base/types/types.h"
#include "device/allocations.h"
#include "device/span.h"

#include <search.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static void *tree; // Of each live object's `handle`.

static int compare(const void *left, const void *right) {
    uintptr_t a = (uintptr_t) * (void *const *)left, b = (uintptr_t) * (void *const *)right;
    return (a > b) - (a < b);
}

static const char *name_of(kjit_kind kind) {
    return kind == KJIT_KIND_TEXTURE ? "texture" : kind == KJIT_KIND_SURFACE ? "surface" : "tensor map";
}

kjit_status kjit_texel_of(kjit_type pointer, kjit_kind kind, int channels, const char *what,
                          struct texel *out) {
    kjit_kind own = pointer.pointee_kind == KJIT_KIND_CHAR
                        ? ((char)-1 < 0 ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED)
                        : pointer.pointee_kind;
    bool stands_in = pointer.pointee_size == 2 && (own == KJIT_KIND_UNSIGNED || own == KJIT_KIND_STRUCT) &&
                     (kind == KJIT_KIND_FLOAT || kind == KJIT_KIND_BFLOAT16);
    if (kind && kind != own && !stands_in)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    ".kind can only make a 16-bit float of a uint16_t or a struct of two bytes, "
                    "but the elements are those of %s",
                    kjit_type_spell(pointer).text);
    *out =
        (struct texel){kind ? kind : own, (unsigned)pointer.pointee_size, channels ? (unsigned)channels : 1};
    if (out->kind < KJIT_KIND_SIGNED || out->kind > KJIT_KIND_BFLOAT16 || pointer.pointee_size > 8)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s needs elements that are numbers, not those of %s; for a vector, give its scalar type",
                    what, kjit_type_spell(pointer).text);
    if (out->channels == 1 || out->channels == 2 || out->channels == 4) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, ".channels is %d, but %s has 1, 2 or 4", channels, what);
}

kjit_status kjit_object_view(struct object *object, const void *address, size_t size, const char *role) {
    struct allocation found;
    TRY(kjit_span_check_elements(object->device, NULL, address, size, 1, role));
    object->memory = address;
    if (kjit_allocations_find(address, &found) && (uintptr_t)address - found.start < found.size)
        object->allocation = found.handle;
    return KJIT_OK;
}

static void destroy_native(const struct object *object) {
    const kjit_device *device = object->device;
    if (object->kind == KJIT_KIND_SURFACE)
        device->backend->surface_destroy(device->self, object->array, object->native);
    if (object->kind == KJIT_KIND_TEXTURE) device->backend->texture_destroy(device->self, object->native);
}

static void release_unheld(struct deferred *deferred) {
    struct object *object = (struct object *)((char *)deferred - offsetof(struct object, deferred));
    destroy_native(object);
    free(object);
}

static void release_object(struct resource *resource) {
    struct object *object = (struct object *)resource;
    pthread_rwlock_wrlock(&lock);
    tdelete(&object->handle, &tree, compare);
    pthread_rwlock_unlock(&lock);
    if (object->on_device) (void)object->device->backend->synchronize(object->device->self);
    kjit_memory_release_held(object->device, &object->on_device);
    kjit_graphs_lose(object->handle, "a texture or a surface that it uses has been destroyed",
                     RECORDINGS_KEEP_IT);
    object->deferred =
        (struct deferred){.device = object->device, .thing = object->handle, .release = release_unheld};
    kjit_release_when_unheld(&object->deferred);
}

kjit_status kjit_object_add(const struct object *filled, void **handle) {
    struct object *object = aligned_alloc(_Alignof(struct object), sizeof *object);
    bool added = false;
    if (object) {
        *object = *filled;
        object->handle = kjit_unique_handle();
        pthread_rwlock_wrlock(&lock);
        added = tsearch(&object->handle, &tree, compare);
        pthread_rwlock_unlock(&lock);
    }
    if (!added) {
        destroy_native(filled);
        free(object);
        return FAIL_NO_MEMORY();
    }
    kjit_variable_write(handle, object->handle);
    kjit_device_own(object->device, &object->resource, release_object);
    return KJIT_OK;
}

static struct object *look_up(const void *handle, kjit_kind kind) {
    pthread_rwlock_rdlock(&lock);
    char **node = tfind(&handle, &tree, compare);
    struct object *object = node ? (struct object *)(*node - offsetof(struct object, handle)) : NULL;
    pthread_rwlock_unlock(&lock);
    return object && object->kind == kind ? object : NULL;
}

kjit_status kjit_object_find(const void *handle, kjit_kind kind, struct object **out) {
    if ((*out = look_up(handle, kind))) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "the %s %s", name_of(kind), handle ? "has been destroyed" : "is NULL");
}

static kjit_status check_viewed(const struct object *object) {
    struct allocation found;
    bool lives = !object->surface || look_up(object->surface, KJIT_KIND_SURFACE);
    if (object->allocation)
        lives = kjit_allocations_find(object->memory, &found) && found.handle == object->allocation;
    else if (object->memory)
        TRY(kjit_device_reaches(object->device, NULL, object->memory, &lives));
    if (lives) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "the %s is of %s", name_of(object->kind),
                object->surface ? "a surface that has been destroyed" : "memory that has been freed");
}

static pthread_mutex_t copying = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(copying)

static kjit_status copy_to_device(struct object *map) {
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&copying);
    if (!map->on_device) {
        status = kjit_memory_alloc_held(map->device, sizeof map->map, &map->on_device);
        if (status == KJIT_OK)
            status = kjit_memory_write_now(map->device, map->on_device, map->map, sizeof map->map);
        if (status != KJIT_OK) kjit_memory_release_held(map->device, &map->on_device);
    }
    pthread_mutex_unlock(&copying);
    return status;
}

kjit_status kjit_object_argument(kjit_device *device, const void *handle, kjit_kind kind, kjit_type param,
                                 const void **value) {
    struct object *object;
    *value = NULL;
    TRY(kjit_object_find(handle, kind, &object));
    if (object->device != device)
        return FAIL(KJIT_ERROR_ARGUMENT, "the %s is another device's", name_of(kind));
    TRY(check_viewed(object));
    bool is_raw = param.kind == KJIT_KIND_RAW;
    if (kind != KJIT_KIND_TENSOR_MAP) {
        if ((param.kind == KJIT_KIND_UNSIGNED || is_raw) && param.size == sizeof object->native)
            *value = &object->native;
    } else if ((param.kind == KJIT_KIND_STRUCT || is_raw) && param.size == TENSOR_MAP_BYTES) {
        *value = object->map;
    } else if (param.kind == KJIT_KIND_POINTER && !(param.flags & KJIT_TYPE_FUNCTION) &&
               (!param.pointee_size || param.pointee_size == TENSOR_MAP_BYTES)) {
        TRY(copy_to_device(object));
        *value = &object->on_device;
    }
    return KJIT_OK;
}

kjit_status kjit_capture_needs_object(struct capture *capture, const void *handle, kjit_kind kind) {
    struct object *object;
    TRY(kjit_object_find(handle, kind, &object));
    if (object->memory) TRY(kjit_capture_needs_memory(capture, object->device, object->memory));
    if (object->surface) TRY(kjit_capture_needs(capture, object->surface));
    // A graph has its own copy of a tensor map.
    return kind == KJIT_KIND_TENSOR_MAP ? KJIT_OK : kjit_capture_needs(capture, handle);
}

static void destroy(const void *handle, kjit_kind kind) {
    struct object *object = look_up(handle, kind);
    if (object) kjit_device_release(object->device, &object->resource);
}

void kjit_surface_destroy(kjit_surface *surface) {
    destroy(surface, KJIT_KIND_SURFACE);
}

void kjit_texture_destroy(kjit_texture *texture) {
    destroy(texture, KJIT_KIND_TEXTURE);
}

void kjit_tensor_map_destroy(kjit_tensor_map *map) {
    destroy(map, KJIT_KIND_TENSOR_MAP);
}

uint64_t kjit_surface_native(const kjit_surface *surface) {
    const struct object *object = look_up(surface, KJIT_KIND_SURFACE);
    return object ? object->native : 0;
}

void *kjit_surface_native_array(const kjit_surface *surface) {
    const struct object *object = look_up(surface, KJIT_KIND_SURFACE);
    return object ? object->array : NULL;
}

uint64_t kjit_texture_native(const kjit_texture *texture) {
    const struct object *object = look_up(texture, KJIT_KIND_TEXTURE);
    return object ? object->native : 0;
}

const void *kjit_tensor_map_native(const kjit_tensor_map *map) {
    const struct object *object = look_up(map, KJIT_KIND_TENSOR_MAP);
    return object ? object->map : NULL;
}
