/// A matrix in host memory with a twin on the device. It knows which is newer, and copies only when needed.
#ifndef KJIT_MATRIX_H
#define KJIT_MATRIX_H

#include <kjit/memory.h>

typedef struct kjit_matrix kjit_matrix;

typedef enum kjit_matrix_state {
    KJIT_MATRIX_HOST_ONLY = 0, ///< There is no device copy.
    KJIT_MATRIX_IN_STEP = 1,
    KJIT_MATRIX_HOST_NEWER = 2,
    KJIT_MATRIX_DEVICE_NEWER = 3,
} kjit_matrix_state;

/// What the caller is about to do with one side's elements.
typedef enum kjit_access {
    KJIT_READ = 1,
    KJIT_OVERWRITE = 2, ///< Write every element and read none, so nothing is copied first.
    KJIT_MODIFY = 3,
} kjit_access;

/// Makes a matrix of zeros, stored row by row: `kjit_matrix_create(gpu, float, 3, 4, &m)`. The device owns
/// it.
#define kjit_matrix_create(device, element_type, rows, columns, out) \
    kjit_matrix_create_typed(device, KJIT_TYPE_OF((element_type *)0), rows, columns, out)

/// NULL is harmless.
KJIT_API void kjit_matrix_destroy(kjit_matrix *matrix);

/// Brings one side up to date, and points `*out` at its elements: `kjit_matrix_host(m, KJIT_READ, &x)`.
/// The matrix cannot see what is done through the pointer, so ask again after the other side has been used.
#define kjit_matrix_host(matrix, access, out) \
    kjit_matrix_host_typed(matrix, access, KJIT_VARIABLE_(out), KJIT_TYPE_OF(*(out)))
#define kjit_matrix_device(matrix, access, out) \
    kjit_matrix_device_typed(matrix, access, KJIT_VARIABLE_(out), KJIT_TYPE_OF(*(out)))

/// Frees the device copy, and fetches it first if it is newer. It is an error where there is none.
/// kjit_free_all frees it too, without fetching.
KJIT_API kjit_status kjit_matrix_clear_device(kjit_matrix *matrix);

/// The matrix owns this, and members may be added at the end.
typedef struct kjit_matrix_info {
    size_t rows, columns;
    uint64_t uploads, downloads; ///< How many copies it has made.
    kjit_matrix_state state;
} kjit_matrix_info;

/// Valid until the next call on the matrix.
KJIT_API const kjit_matrix_info *kjit_matrix_describe(kjit_matrix *matrix);

/// The functions behind the macros. `type` is that of a pointer to an element.
KJIT_API kjit_status kjit_matrix_create_typed(kjit_device *device, kjit_type type, size_t rows,
                                              size_t columns, kjit_matrix **out);
KJIT_API kjit_status kjit_matrix_host_typed(kjit_matrix *matrix, kjit_access access, void **out,
                                            kjit_type type);
KJIT_API kjit_status kjit_matrix_device_typed(kjit_matrix *matrix, kjit_access access, void **out,
                                              kjit_type type);

#endif
