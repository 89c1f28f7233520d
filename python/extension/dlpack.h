// The parts of DLPack 1.3's binary interface that a consumer reads.
#ifndef KJIT_PYTHON_DLPACK_H
#define KJIT_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR = 1 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_PINNED = 3, DL_MANAGED = 13 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

struct dl_tensor {
    char *data;
    int32_t device_kind, ordinal, rank;
    uint32_t dtype;                 // From the lowest byte: the code, the bits, and two for the lanes.
    const int64_t *shape, *strides; // Strides count elements, and may be NULL.
    uint64_t byte_offset;
};

// What a capsule named "dltensor_versioned" holds. One named "dltensor" starts with its tensor.
struct dl_versioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    struct dl_tensor tensor;
};

// What the capsule __dlpack_c_exchange_api__ holds. Its functions give 0, or set an exception.
#define DL_EXCHANGE "dlpack_exchange_api"
struct dl_exchange {
    uint32_t major, minor;
    void *earlier, *allocate, *give, *take;
    int (*describe)(void *array, struct dl_tensor *out); // May be NULL.
    int (*current_stream)(int32_t device_kind, int32_t ordinal, void **out);
};

#endif
