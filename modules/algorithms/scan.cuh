// A scan in one pass. A warp puts a run of values in shared memory, and each lane scans ITEMS of them in a
// row. They wait there, and take no registers, while the block looks back. ITEMS is odd, so that lanes use
// different banks.
#pragma once
#include "algorithms/look_back.cuh"

namespace kjit_algorithms {

// A lane loads its values in ROUNDS of LOADS, which compiles faster than all at once.
template <int LOADS, int ROUNDS, bool INCLUSIVE, class P>
__device__ void scan(const P &p, Index count, typename P::kjit_result *out, Tree tree) {
    typedef typename P::kjit_result T;
    constexpr int ITEMS = LOADS * ROUNDS, RUN = 32 * ITEMS, TILE = BLOCK_WARPS * RUN;
    __shared__ Array<T, TILE> tile;
    u32 lane = threadIdx.x % 32, run = threadIdx.x / 32 * RUN;
    Index first = (Index)blockIdx.x * TILE;
    u32 last = (u32)min(count - first, (Index)TILE) - 1;

    // Past the end the last element is read again, which changes no result that is written.
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        u32 at = run + round * 32 * LOADS + lane;
        Array<T, LOADS> values;
#pragma unroll
        for (int k = 0; k < LOADS; k++) values[k] = p.kjit_value(first + min(at + k * 32, last));
#pragma unroll
        for (int k = 0; k < LOADS; k++) tile[at + k * 32] = values[k];
    }
    __syncwarp();

    T total = p.kjit_identity();
#pragma unroll(ROUNDS)
    for (u32 k = 0; k < ITEMS; k++) {
        T &x = tile[threadIdx.x * ITEMS + k];
        T with = p.kjit_combine(total, x);
        x = INCLUSIVE ? with : total;
        total = with;
    }
    total = warp_scan(p, total);
    T before = look_back(p, tree, total), in_warp = kjit_shuffle(total, lane - 1);
    if (lane) before = p.kjit_combine(before, in_warp);

#pragma unroll(ROUNDS)
    for (u32 k = 0; k < ITEMS; k++) {
        u32 at = k * 32 + lane;
        T x = p.kjit_combine(kjit_shuffle(before, at / ITEMS), tile[run + at]);
        if (run + at <= last) out[first + run + at] = x;
    }
}

} // namespace kjit_algorithms
