// Tallies a column on the device. Where its numbers lie side by side, a thread first compares 16 bytes of
// them at once, so what is equal is read at the memory's speed.
#include "tally.h"

__device__ inline bool are_equal(const unsigned char *got, const unsigned char *wanted) {
    uint4 a = *(const uint4 *)got, b = *(const uint4 *)wanted;
    return ((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w)) == 0;
}

// `got` and `wanted` point to the column's first number. A block has BANDS threads or more.
__global__ void compare(tally *whole, const unsigned char *got, const unsigned char *wanted, column it) {
    __shared__ part_tally part;
    if (threadIdx.x < BANDS) part.counts[threadIdx.x] = part.largest[threadIdx.x] = 0;
    if (threadIdx.x == 0) part.far_above = 0;
    __syncthreads();

    const bool is_dense = it.stride == it.size && ((wide)got | (wide)wanted) % sizeof(uint4) == 0;
    const wide group = is_dense ? (unsigned)sizeof(uint4) / it.size : 1, step = group * gridDim.x * blockDim.x;
    wide worst = 0;
    for (wide first = group * (blockIdx.x * blockDim.x + threadIdx.x); first < it.count; first += step) {
        if (is_dense && first + group <= it.count && are_equal(got + first * it.stride, wanted + first * it.stride))
            continue;
#pragma unroll 1
        for (wide i = first; i < first + group && i < it.count; i++)
            worst = max(worst, tally_number(&part, &it, got + i * it.stride, wanted + i * it.stride, i));
    }
    if (worst) atomicMax(&whole->worst, worst);

    __syncthreads();
    if (threadIdx.x < BANDS) tally_merge_band(whole, &part, threadIdx.x);
}
