// Folds the values in one launch. Each warp folds a fixed share, and the last block gathers the blocks'
// totals. The order depends on the count and the grid alone, so a floating sum repeats.
#pragma once
#include "algorithms/look_back.cuh"

namespace kjit_algorithms {

// With IN_ORDER a warp's share is one run, folded from left to right, so the operator need not commute.
template <int ITEMS, bool IN_ORDER, class P, class Out>
__device__ void reduce(const P &p, Index count, Out *out, Tree tree) {
    typedef typename P::kjit_result T;
    constexpr int ROUND = 32 * ITEMS;
    u32 lane = threadIdx.x % 32, warps = gridDim.x * BLOCK_WARPS,
        warp = blockIdx.x * BLOCK_WARPS + threadIdx.x / 32;
    Index first = (Index)warp * ROUND, step = (Index)warps * ROUND, end = count;
    if constexpr (IN_ORDER) {
        Index share = (count / step + 1) * ROUND;
        first = warp * share, step = ROUND, end = min(first + share, count);
    }
    T total = p.kjit_identity();
#pragma unroll 1
    for (; first < end; first += step) {
        // Past the end the last element is read again and dropped. So no branch stands between the loads.
        u32 last = (u32)min(end - first, (Index)ROUND) - 1;
        T part = p.kjit_identity();
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            u32 at = IN_ORDER ? lane * ITEMS + k : k * 32 + lane;
            T x = p.kjit_value(first + min(at, last));
            part = p.kjit_combine(part, at <= last ? x : p.kjit_identity());
        }
        total = p.kjit_combine(total, IN_ORDER ? warp_scan(p, part) : part);
    }
    if constexpr (!IN_ORDER) total = warp_scan(p, total);
    bool is_last = blockIdx.x == gridDim.x - 1;
    T before = look_back(p, tree, total, is_last);
    if (is_last && threadIdx.x == BLOCK_THREADS - 1) *out = p.kjit_combine(before, total);
}

// The problem of finding the first place of P's lowest or highest value.
template <bool UP, class P> struct Place {
    struct kjit_result {
        typename P::kjit_result value;
        Index place; // -1 for none.
        __device__ operator u64() const {
            return place < 0 ? 0 : place;
        }
    };
    P p;

    __device__ kjit_result kjit_value(Index i) const {
        return {p.kjit_value(i), i};
    }
    __device__ kjit_result kjit_identity() const {
        return {{}, -1};
    }
    __device__ kjit_result kjit_combine(kjit_result a, kjit_result b) const {
        bool b_wins = b.place < a.place ? !is_beyond<UP>(b.value, a.value) : is_beyond<UP>(a.value, b.value);
        return (a.place < 0) | ((b.place >= 0) & b_wins) ? b : a;
    }
};

} // namespace kjit_algorithms
