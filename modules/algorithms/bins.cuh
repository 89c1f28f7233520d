// Folds each value into the bin that its key names. There are two ways.
//
// A sum, minimum or maximum of numbers of 4 or 8 bytes uses atomics, in shared memory where the bins fit.
// Anything else may not commute, or has no atomic. Then each warp folds one run of the input into bins of its
// own, and a second kernel folds those copies, all from left to right.
#pragma once
#include "algorithms/warp.cuh"

namespace kjit_algorithms {

enum : u64 { NO_BIN = ~0ull };

// A negative key becomes one that is past any bin.
template <class K> __device__ u64 kjit_bin_of(K key) {
    static_assert(!Floating<K>::value && sizeof(K) <= 8, "a key must be an integer");
    return (u64)key;
}

// In global memory, floats are added up as doubles. A float's atomicAdd flushes subnormal numbers there, and
// a bin that takes millions of values one by one would stop growing.
template <class T, bool IS_SUM> struct Total { typedef T type; };
template <> struct Total<float, true> { typedef double type; };

// A minimum or a maximum gives up as soon as it sees a better one, so even a common bin takes few tries.
template <bool IS_SUM, class P, class T> __device__ void combine_atomically(const P &p, T *bin, T x) {
    typedef typename Unsigned<sizeof(T)>::type Bits;
    if constexpr (IS_SUM && Floating<T>::value) {
        atomicAdd(bin, x);
    } else if constexpr (IS_SUM) {
        atomicAdd((Bits *)bin, (Bits)x);
    } else {
        for (Bits seen = *(volatile Bits *)bin, expected = ~seen; seen != expected;) {
            Bits with = bits_as<Bits>(p.kjit_combine(bits_as<T>(expected = seen), x));
            if (with != seen) seen = atomicCAS((Bits *)bin, expected, with);
        }
    }
}

template <class T> __device__ void clear_bins(T *bins, u64 bin_count, T identity) {
    u64 bin = (u64)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (bin < bin_count) bins[bin] = identity;
}

template <class T> __device__ void round_bins(T *bins, u64 bin_count, const double *totals) {
    u64 bin = (u64)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (bin < bin_count) bins[bin] = (T)totals[bin];
}

// Dynamic shared memory holds `copies` of each bin side by side, so that lanes seldom meet. That is a power
// of two, or 0 where the bins do not fit. It then holds a few, each for the first key that asks. A common key
// is likely to get one, and would otherwise have the whole GPU queue at one address.
template <int ITEMS, bool IS_SUM, class P, class Bin>
__device__ void bin_atomically(const P &p, Index count, Bin *bins, u64 bin_count, u32 copies) {
    typedef typename P::kjit_result T;
    extern __shared__ u64 kjit_shared_bins[];
    T *own = (T *)kjit_shared_bins;
    constexpr u32 CACHED = 1024;
    u64 *owners = kjit_shared_bins + CACHED;
    u32 slots = copies ? bin_count : CACHED, each = max(copies, 1u);
    for (u32 k = threadIdx.x; k < slots * each; k += BLOCK_THREADS) {
        own[k] = p.kjit_identity();
        if (!copies) owners[k] = NO_BIN;
    }
    __syncthreads();

    // A thread holds a bin's part back while its keys stay the same, which spares a common key the atomics.
    u64 held = NO_BIN;
    T part = p.kjit_identity();
    auto let_go = [&] {
        if (held >= bin_count) return;
        u32 slot = (u32)held * copies + (threadIdx.x & (copies - 1));
        if (!copies) {
            slot = ((u32)held * 0x9e3779b9 >> 16) % CACHED;
            u64 owner = *(volatile u64 *)(owners + slot);
            if (owner == NO_BIN) owner = atomicCAS(owners + slot, NO_BIN, held);
            if (owner != NO_BIN && owner != held)
                return combine_atomically<IS_SUM>(p, bins + held, (Bin)part);
        }
        combine_atomically<IS_SUM>(p, own + slot, part);
    };
    constexpr int TILE = ITEMS * BLOCK_THREADS;
#pragma unroll 1
    for (Index i = (Index)blockIdx.x * TILE + threadIdx.x; i < count; i += (Index)gridDim.x * TILE) {
        u64 keys[ITEMS];
        T values[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            keys[k] = kjit_bin_of(p.kjit_key(min(i + k * BLOCK_THREADS, count - 1)));
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (i + k * BLOCK_THREADS >= count) keys[k] = NO_BIN;
            if (keys[k] < bin_count) values[k] = p.kjit_value(min(i + k * BLOCK_THREADS, count - 1));
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (keys[k] >= bin_count) continue;
            if (keys[k] != held) let_go();
            part = keys[k] == held ? p.kjit_combine(part, values[k]) : values[k];
            held = keys[k];
        }
    }
    let_go();
    __syncthreads();

    for (u32 slot = threadIdx.x; slot < slots; slot += BLOCK_THREADS) {
        part = p.kjit_identity();
        for (u32 k = 0; k < each; k++)
            part = p.kjit_combine(part, own[slot * each + ((slot + k) & (each - 1))]);
        if (part != p.kjit_identity())
            combine_atomically<IS_SUM>(p, bins + (copies ? slot : owners[slot]), (Bin)part);
    }
}

// A block is one warp, and `copies` has all the bins for each.
template <class P>
__device__ void bin_in_order(const P &p, Index count, typename P::kjit_result *copies, u64 bin_count) {
    typedef typename P::kjit_result T;
    u32 lane = threadIdx.x;
    T *own = copies + blockIdx.x * bin_count;
    for (u64 bin = lane; bin < bin_count; bin += 32) own[bin] = p.kjit_identity();
    Index share = (count / gridDim.x / 32 + 1) * 32, end = min((blockIdx.x + 1) * share, count);
    for (Index first = blockIdx.x * share; first < end; first += 32) {
        u64 key = first + lane < end ? kjit_bin_of(p.kjit_key(first + lane)) : NO_BIN;
        T x = key < bin_count ? p.kjit_value(first + lane) : p.kjit_identity();
        // The lanes of one key form a list, which pointer jumping folds into its first.
        u32 peers = __match_any_sync(ALL_LANES, key);
        int next = key < bin_count ? __ffs(peers & ~1u << lane) - 1 : -1;
        while (__any_sync(ALL_LANES, next >= 0)) {
            T rest = kjit_shuffle(x, next);
            int after = kjit_shuffle(next, next);
            if (next >= 0) x = p.kjit_combine(x, rest), next = after;
        }
        __syncwarp();
        if (key < bin_count && lane == __ffs(peers) - 1) own[key] = p.kjit_combine(own[key], x);
    }
}

// A warp takes one bin.
template <class P>
__device__ void merge_bins(const P &p, typename P::kjit_result *bins, u64 bin_count,
                           const typename P::kjit_result *copies, u32 copy_count) {
    u64 bin = (u64)blockIdx.x * BLOCK_WARPS + threadIdx.x / 32;
    if (bin >= bin_count) return;
    u32 lane = threadIdx.x % 32, share = (copy_count + 31) / 32;
    typename P::kjit_result total = p.kjit_identity();
    for (u32 k = lane * share; k < min((lane + 1) * share, copy_count); k++)
        total = p.kjit_combine(total, copies[k * bin_count + bin]);
    total = warp_scan(p, total);
    if (lane == 31) bins[bin] = total;
}

} // namespace kjit_algorithms
