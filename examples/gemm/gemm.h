// How to launch modules/gemm.cu, for any values of its macros.
#ifndef KJIT_EXAMPLES_GEMM_H
#define KJIT_EXAMPLES_GEMM_H

#include <kjit/kjit.h>

struct gemm {
    float *c;
    uint16_t *a, *b; // Halves.
    int size;
};

struct tiling {
    int64_t tile_m, tile_n, tile_k, warp_m, stages;
};

static inline kjit_config gemm_config(struct tiling it, int size) {
    return (kjit_config){.grid = {(size + it.tile_n - 1) / it.tile_n, (size + it.tile_m - 1) / it.tile_m},
                         .block = {it.tile_m / it.warp_m * (it.tile_n / 64) * 32},
                         .shared_bytes =
                             (size_t)(it.stages * (it.tile_m + it.tile_n) * it.tile_k) * sizeof(uint16_t)};
}

static inline kjit_status gemm_launch(kjit_module *module, struct tiling tiling, const struct gemm *it) {
    kjit_config config = gemm_config(tiling, it->size);
    return kjit_launch(module, "gemm", &config, it->c, it->a, it->b, it->size, it->size, it->size);
}

// Element `i` of A, or of B after it: -2 to 2, in halves. So each sum is exact.
static inline int gemm_sample(size_t i) {
    return (int)(((uint32_t)i * 2654435761U >> 16) % 5) - 2;
}

static inline struct gemm gemm_make(kjit_device *gpu, int size) {
    static const uint16_t halves[] = {0xc000, 0xbc00, 0, 0x3c00, 0x4000};
    size_t count = (size_t)size * (size_t)size;
    struct gemm it = {.size = size};
    uint16_t *host;
    KJIT_CHECK(kjit_alloc_pinned(gpu, &host, 2 * count));
    for (size_t i = 0; i < 2 * count; i++) host[i] = halves[gemm_sample(i) + 2];
    KJIT_CHECK(kjit_upload(gpu, &it.a, host, count));
    KJIT_CHECK(kjit_upload(gpu, &it.b, host + count, count));
    KJIT_CHECK(kjit_alloc(gpu, &it.c, count));
    KJIT_CHECK(kjit_free(gpu, &host));
    return it;
}

// Whether a sample of C is what the CPU makes it.
static inline bool gemm_is_right(kjit_device *gpu, const struct gemm *it) {
    size_t size = (size_t)it->size;
    for (size_t row = 0; row < size; row += 1 + size / 128) {
        size_t column = row * 37 % size;
        int sum = 0;
        float got;
        for (size_t at = 0; at < size; at++)
            sum += gemm_sample(row * size + at) * gemm_sample((size + at) * size + column);
        KJIT_CHECK(kjit_copy(gpu, &got, it->c + row * size + column, 1));
        if (got != (float)sum) return false;
    }
    return true;
}

#endif
