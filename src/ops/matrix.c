// A matrix with a host side and a device side. Its state says which is newer, and asking for a side copies
// only if that side is behind.
#include "base/types/layout.h"
#include "base/types/types.h"
#include "device/memory.h"

#include <kjit/matrix.h>

#include <string.h>

struct kjit_matrix {
    struct resource resource;
    kjit_device *device;
    kjit_type type;
    size_t size;
    pthread_mutex_t lock;
    kjit_matrix_info info;
    void *host;
    void *twin; // Whoever frees it clears this.
};

enum { HOST_ALIGNMENT = 256 }; // As on the device, so that it suits any element.

static void release_matrix(struct resource *resource) {
    kjit_matrix *matrix = (kjit_matrix *)resource;
    kjit_memory_release_held(matrix->device, &matrix->twin);
    pthread_mutex_destroy(&matrix->lock);
    free(matrix->host);
    free(matrix);
}

kjit_status kjit_matrix_create_typed(kjit_device *device, kjit_type type, size_t rows, size_t columns,
                                     kjit_matrix **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    size_t size;
    TRY(kjit_byte_count(columns, kjit_element_size(type), &size));
    TRY(kjit_byte_count(rows, size, &size));
    kjit_matrix *matrix = malloc(sizeof *matrix);
    void *host = aligned_alloc(HOST_ALIGNMENT, (size / HOST_ALIGNMENT + 1) * HOST_ALIGNMENT);
    if (!matrix || !host) {
        free(matrix);
        free(host);
        return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "out of host memory: asked for %zu bytes", size);
    }
    *matrix = (kjit_matrix){.device = device,
                            .type = type,
                            .size = size,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .info = {.rows = rows, .columns = columns},
                            .host = memset(host, 0, size)};
    kjit_device_own(device, &matrix->resource, release_matrix);
    *out = matrix;
    return KJIT_OK;
}

void kjit_matrix_destroy(kjit_matrix *matrix) {
    if (matrix) kjit_device_release(matrix->device, &matrix->resource);
}

static void lock(kjit_matrix *matrix) {
    pthread_mutex_lock(&matrix->lock);
    if (!matrix->twin) matrix->info.state = KJIT_MATRIX_HOST_ONLY;
}

static kjit_status unlock(kjit_matrix *matrix, kjit_status status) {
    pthread_mutex_unlock(&matrix->lock);
    return status;
}

static kjit_status transfer(kjit_matrix *matrix, void *to, const void *from, uint64_t *counter) {
    TRY(kjit_device_not_recording(matrix->device, "bring a matrix up to date"));
    TRY(kjit_copy(matrix->device, to, from, matrix->size));
    ++*counter;
    matrix->info.state = KJIT_MATRIX_IN_STEP;
    return KJIT_OK;
}

static kjit_status use_host(kjit_matrix *matrix, kjit_access access) {
    if (access != KJIT_OVERWRITE && matrix->info.state == KJIT_MATRIX_DEVICE_NEWER)
        TRY(transfer(matrix, matrix->host, matrix->twin, &matrix->info.downloads));
    if (access != KJIT_READ && matrix->twin) matrix->info.state = KJIT_MATRIX_HOST_NEWER;
    return KJIT_OK;
}

static kjit_status use_device(kjit_matrix *matrix, kjit_access access) {
    if (!matrix->twin) {
        // An empty matrix has a twin too, so that its states are the same.
        TRY(kjit_memory_alloc_held(matrix->device, matrix->size ? matrix->size : 1, &matrix->twin));
        matrix->info.state = KJIT_MATRIX_HOST_NEWER;
    }
    if (access != KJIT_OVERWRITE && matrix->info.state == KJIT_MATRIX_HOST_NEWER)
        TRY(transfer(matrix, matrix->twin, matrix->host, &matrix->info.uploads));
    if (access != KJIT_READ) matrix->info.state = KJIT_MATRIX_DEVICE_NEWER;
    return KJIT_OK;
}

static kjit_status use(kjit_matrix *matrix, bool on_device, kjit_access access, void **out, kjit_type type) {
    if (access < KJIT_READ || access > KJIT_MODIFY)
        return FAIL(KJIT_ERROR_ARGUMENT, "%d is no kjit_access", (int)access);
    if (!kjit_pointees_agree(type, matrix->type))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the element types differ: the pointer is %s, but the matrix gives %s",
                    kjit_type_spell(type).text, kjit_type_spell(matrix->type).text);
    TRY(kjit_pointee_layouts_check(type, matrix->type));
    lock(matrix);
    kjit_status status = on_device ? use_device(matrix, access) : use_host(matrix, access);
    if (status == KJIT_OK) kjit_variable_write(out, on_device ? matrix->twin : matrix->host);
    return unlock(matrix, status);
}

kjit_status kjit_matrix_host_typed(kjit_matrix *matrix, kjit_access access, void **out, kjit_type type) {
    REQUIRE(out);
    kjit_variable_write(out, NULL);
    REQUIRE(matrix);
    return use(matrix, false, access, out, type);
}

kjit_status kjit_matrix_device_typed(kjit_matrix *matrix, kjit_access access, void **out, kjit_type type) {
    REQUIRE(out);
    kjit_variable_write(out, NULL);
    REQUIRE(matrix);
    return use(matrix, true, access, out, type);
}

static kjit_status clear(kjit_matrix *matrix) {
    if (!matrix->twin)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the matrix has no device copy to clear: it is already cleared, or was never made");
    TRY(use_host(matrix, KJIT_READ));
    return kjit_free(matrix->device, &matrix->twin);
}

kjit_status kjit_matrix_clear_device(kjit_matrix *matrix) {
    REQUIRE(matrix);
    lock(matrix);
    return unlock(matrix, clear(matrix));
}

const kjit_matrix_info *kjit_matrix_describe(kjit_matrix *matrix) {
    if (!matrix) return NULL;
    lock(matrix);
    unlock(matrix, KJIT_OK);
    return &matrix->info;
}
