// Gives each block the fold of all earlier blocks' totals, within one launch, and with the same bits each
// time.
//
// The usual decoupled look-back adds whatever happens to be ready, so its rounding changes from run to run.
// Here the totals are the leaves of a fixed tree, in which a node has 32 children and is published by its
// last block. The blocks before block b are then, for each base-32 digit of b, that many nodes of one level.
// One warp reads each level. No node waits for an earlier one of its own level, so there is no chain.
//
// A block waits only for blocks with lower numbers, which the GPU has started before it.
#pragma once
#include "algorithms/warp.cuh"

namespace kjit_algorithms {

// Each 32 bits of a node share a 64-bit word with the launch's tag. So a word says by itself that it is
// ready, and the memory needs neither fences nor clearing between launches.
struct Tree {
    u64 *words; // The levels in turn, the leaves first.
    u32 tag;
    u32 is_in_place; // Some block writes what an earlier one has read.

    template <class T> __device__ u64 *node(int level, u32 index) const {
        // Levels 0 to k take under 2 - 2^-k times the room of the leaves.
        u64 first = 2ull * gridDim.x - (2ull * gridDim.x >> level);
        return words + (first + index) * Words<T>::COUNT;
    }

    template <class T> __device__ void publish(int level, u32 index, const T &x) const {
        Words<T> parts = bits_as<Words<T>>(x);
        if (is_in_place) __threadfence();
#pragma unroll
        for (int k = 0; k < Words<T>::COUNT; k++)
            asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(
                             __cvta_generic_to_global(node<T>(level, index) + k)),
                         "l"((u64)tag << 32 | parts.at[k])
                         : "memory");
    }

    template <class T> __device__ T await(int level, u32 index) const {
        Words<T> parts;
        for (bool is_ready = false; !is_ready;) {
            is_ready = true;
#pragma unroll
            for (int k = 0; k < Words<T>::COUNT; k++) {
                u64 word;
                asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                             : "=l"(word)
                             : "l"(__cvta_generic_to_global(node<T>(level, index) + k))
                             : "memory");
                parts.at[k] = (u32)word;
                is_ready &= word >> 32 == tag;
            }
        }
        if (is_in_place) __threadfence();
        return bits_as<T>(parts);
    }
};

// All the block's threads call this, and lane 31 of each warp brings that warp's total. It gives the fold of
// all that comes before the calling warp. A block that is not `curious` only publishes, and gets nothing of
// use.
template <class P, class T> __device__ T look_back(const P &p, Tree tree, T warp_total, bool curious = true) {
    constexpr int LEVELS = BLOCK_WARPS - 1;          // Enough for 2^35 blocks.
    __shared__ Array<T, LEVELS + BLOCK_WARPS> parts; // In order: the levels from the top, and then the warps.
    // The shuffle shows that all lanes agree, which spares a second copy of the code for a divided warp.
    int lane = threadIdx.x % 32, warp = __shfl_sync(ALL_LANES, threadIdx.x / 32, 0);
    if (lane == 31) parts[LEVELS + warp] = warp_total;
    __syncthreads();

    // The last warp publishes the leaf, and each node that ends with it. A block that is alone needs no tree.
    bool publishes = warp == LEVELS, is_alone = gridDim.x == 1;
    if (!is_alone) {
        T node = p.kjit_identity();
        if (publishes && lane < BLOCK_WARPS) node = parts[LEVELS + lane];
        int level = publishes ? -1 : warp;
        u32 index = publishes || !curious ? 0 : blockIdx.x >> 5 * level;
#pragma unroll 1
        while (publishes || index % 32) {
            if (lane < index % 32) node = tree.await<T>(level, index / 32 * 32 + lane);
            node = warp_fold(p, node);
            if (!publishes) break;
            index = blockIdx.x >> 5 * ++level;
            if (lane == 0) tree.publish(level, index, node);
            if (index % 32 != 31) break;
        }
        if (!publishes && lane == 0) parts[LEVELS - 1 - warp] = node;
        __syncthreads();
    }
    bool counts = lane < LEVELS + warp && (lane >= LEVELS || !is_alone);
    return warp_fold(p, counts ? parts[lane] : p.kjit_identity());
}

} // namespace kjit_algorithms
