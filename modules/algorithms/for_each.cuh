// Runs a statement for each index. A block takes ITEMS rows of 256.
#pragma once
#include "algorithms/warp.cuh"

namespace kjit_algorithms {

// Where the kernel's pointers are __restrict__, a full tile's loads all start before its first store.
template <int ITEMS, class P> __device__ void for_each(const P &p, Index count) {
    Index first = (Index)blockIdx.x * (ITEMS * BLOCK_THREADS), i = first + threadIdx.x;
    if (ITEMS > 1 && count - first >= ITEMS * BLOCK_THREADS) {
#pragma unroll
        for (int k = 0; k < ITEMS; k++) p.kjit_statement(i + k * BLOCK_THREADS);
    } else {
#pragma unroll 1
        for (int k = 0; k < ITEMS && i < count; k++, i += BLOCK_THREADS) p.kjit_statement(i);
    }
}

} // namespace kjit_algorithms
