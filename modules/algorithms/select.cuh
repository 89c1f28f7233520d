// Keeps the values whose condition holds, in order, in one pass. A warp packs those of its run in shared
// memory, and writes them out together once the block knows how many come before.
#pragma once
#include "algorithms/look_back.cuh"

namespace kjit_algorithms {

// A warp's run is ROUNDS times ITEMS rows. Only the first `room` values are written. With one row, they wait
// in registers, and so may be of any size.
template <int ITEMS, int ROUNDS, class P>
__device__ void select(const P &p, Index count, typename P::kjit_result *out, u64 room, u64 *kept,
                       Tree tree) {
    typedef typename P::kjit_result T;
    constexpr int RUN = 32 * ITEMS * ROUNDS, TILE = BLOCK_WARPS * RUN;
    __shared__ Array<T, RUN == 32 ? 1 : TILE> tile;
    u32 lane = threadIdx.x % 32, run = threadIdx.x / 32 * RUN, packed = 0, rank = 0;
    Index first = (Index)blockIdx.x * TILE;
    u32 last = (u32)min(count - first, (Index)TILE) - 1;

    Array<T, ITEMS> values;
    bool keeps[ITEMS] = {};
#pragma unroll 1
    for (int round = 0; round < ROUNDS && run + round * 32 * ITEMS <= last; round++) {
        // Past the end the last element is tried again and dropped. So no branch stands between the loads.
        values = {};
        u32 at = run + round * 32 * ITEMS + lane;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) keeps[k] = p.kjit_condition(first + min(at + k * 32, last));
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (keeps[k]) values[k] = p.kjit_value(first + min(at + k * 32, last));
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            keeps[k] &= at + k * 32 <= last;
            u32 keepers = __ballot_sync(ALL_LANES, keeps[k]);
            rank = __popc(keepers & ((1u << lane) - 1));
            // To spare a branch, the other lanes write behind the keepers, where the next row overwrites
            // them.
            if (RUN > 32) tile[run + packed + rank + (keeps[k] ? 0 : 31 - lane)] = values[k];
            packed += __popc(keepers);
            __syncwarp();
        }
    }

    u64 before = look_back(Sum<u64>(), tree, (u64)packed);
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == BLOCK_THREADS - 1) *kept = before + packed;
    packed = (u32)min((u64)packed, room - min(room, before));
    if constexpr (RUN == 32) {
        if (keeps[0] && rank < packed) out[before + rank] = values[0];
    } else {
#pragma unroll 2
        for (u32 k = lane; k < packed; k += 32) out[before + k] = tile[run + k];
    }
}

} // namespace kjit_algorithms
