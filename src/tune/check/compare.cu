// Tallies a column on the device. Where floats lie side by side, a thread loads 16 bytes of them at once, and
// runs code that is compiled for their format alone. That keeps it near the memory's speed.
#include "tally.h"

struct __align__(16) piece {
    wide low, high;
};

// Shifts the first number out of it.
template <unsigned Size> __device__ inline wide take(piece &from) {
    const piece was = from;
    if constexpr (Size == 8) {
        from.low = was.high;
        return was.low;
    } else {
        from = {was.low >> 8 * Size | was.high << (64 - 8 * Size), was.high >> 8 * Size};
        return was.low & ((1ULL << 8 * Size) - 1);
    }
}

// Gives how many numbers the whole pieces hold.
template <unsigned Format, unsigned Size>
__device__ inline wide tally_pieces(part_tally *part, extremes *most, const unsigned char *got,
                                    const unsigned char *wanted, column it) {
    constexpr unsigned each = sizeof(piece) / Size, unrolled = Size == 4 ? each : 1;
    it.format = Format;
    it.size = Size;
    it.may_be_padding = false;
#pragma unroll 1
    for (wide i = blockIdx.x * blockDim.x + threadIdx.x; i < it.count / each; i += gridDim.x * blockDim.x) {
        piece ours = ((const piece *)got)[i], theirs = ((const piece *)wanted)[i];
        if (ours.low == theirs.low && ours.high == theirs.high) continue;
#pragma unroll unrolled
        for (unsigned j = 0; j < each; j++)
            tally_number(part, most, &it, take<Size>(ours), take<Size>(theirs), i * each + j);
    }
    return it.count - it.count % each;
}

// `got` and `wanted` point to the column's first number. A block has whole warps, and BANDS threads or more.
__global__ void compare(tally *whole, const unsigned char *got, const unsigned char *wanted, column it) {
    __shared__ part_tally part;
    for (unsigned i = threadIdx.x; i < BANDS * LANES; i += blockDim.x) part.largest[i / LANES][LANE] = 0;
    if (threadIdx.x < BANDS) part.counts[threadIdx.x] = 0;
    if (threadIdx.x < LEANS) part.leans[threadIdx.x] = 0;
    __syncthreads();

    extremes most = {};
    wide done = 0;
    if (it.stride == it.size && !it.may_be_padding && ((wide)got | (wide)wanted) % sizeof(piece) == 0) {
        if (it.format == FORMAT_HALF) done = tally_pieces<FORMAT_HALF, 2>(&part, &most, got, wanted, it);
        if (it.format == FORMAT_BFLOAT16) done = tally_pieces<FORMAT_BFLOAT16, 2>(&part, &most, got, wanted, it);
        if (it.format == FORMAT_FLOAT) done = tally_pieces<FORMAT_FLOAT, 4>(&part, &most, got, wanted, it);
        if (it.format == FORMAT_DOUBLE) done = tally_pieces<FORMAT_DOUBLE, 8>(&part, &most, got, wanted, it);
    }
#pragma unroll 1
    for (wide i = done + blockIdx.x * blockDim.x + threadIdx.x; i < it.count; i += gridDim.x * blockDim.x) {
        const wide at = i * it.stride;
        tally_number(&part, &most, &it, number_bits(got + at, it.size), number_bits(wanted + at, it.size), i);
    }
#pragma unroll 1
    for (int distance = LANES / 2; distance; distance /= 2) {
        most.worst = max(most.worst, __shfl_xor_sync(~0U, most.worst, distance));
        most.finest = max(most.finest, __shfl_xor_sync(~0U, most.finest, distance));
    }
    if (LANE == 0) tally_merge_extremes(whole, most);

    __syncthreads();
    if (threadIdx.x < BANDS) tally_merge_band(whole, &part, threadIdx.x);
}
