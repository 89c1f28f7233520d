// The toolkit's header libraries. They share one module, because most of its cost is their common headers.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <curand_kernel.h>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include "checks.cuh" // Last, since CUB has a LANE of its own.

namespace cg = cooperative_groups;

struct Larger {
    template <class T> __device__ T operator()(T a, T b) const {
        return a > b ? a : b;
    }
};

struct Less {
    __device__ bool operator()(unsigned a, unsigned b) const {
        return a < b;
    }
};

__global__ void cub_block_reduce(In in, Out out) {
    using ByWarps = cub::BlockReduce<unsigned, BLOCK>;
    using Raking = cub::BlockReduce<double, BLOCK, cub::BLOCK_REDUCE_RAKING>;
    __shared__ ByWarps::TempStorage first;
    __shared__ Raking::TempStorage second;
    unsigned sum = ByWarps(first).Sum(in[INDEX]);
    double largest = Raking(second).Reduce((double)in[INDEX], Larger(), 77);
    out[INDEX] = THREAD == 0 ? sum + (unsigned)largest : 0;
}

__global__ void cub_block_scan(In in, Out out) {
    using Raking = cub::BlockScan<unsigned, BLOCK>;
    using ByWarps = cub::BlockScan<unsigned, BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ union {
        Raking::TempStorage first;
        ByWarps::TempStorage second;
    } storage;
    unsigned before, total, largest;
    Raking(storage.first).ExclusiveSum(in[INDEX], before, total);
    __syncthreads();
    ByWarps(storage.second).InclusiveScan(in[INDEX], largest, Larger());
    out[INDEX] = before + 3 * total + 5 * largest;
}

__global__ void cub_radix_sort(In in, Out out) {
    using Sort = cub::BlockRadixSort<unsigned, BLOCK, 1>;
    __shared__ Sort::TempStorage storage;
    unsigned keys[] = {in[INDEX]};
    Sort(storage).Sort(keys);
    out[INDEX] = keys[0];
}

__global__ void cub_merge_sort(In in, Out out) {
    using Sort = cub::BlockMergeSort<unsigned, BLOCK, 1>;
    __shared__ Sort::TempStorage storage;
    unsigned keys[] = {in[INDEX]};
    Sort(storage).Sort(keys, Less());
    out[INDEX] = keys[0];
}

// Each thread takes the four bytes of one word, and turns them round.
__global__ void cub_load_and_store(In in, Out out) {
    using Load = cub::BlockLoad<unsigned char, BLOCK, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<unsigned char, BLOCK, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ Load::TempStorage first;
    __shared__ Store::TempStorage second;
    unsigned char bytes[4];
    Load(first).Load((const unsigned char *)(in + blockIdx.x * BLOCK), bytes);
    unsigned char turned[] = {bytes[3], bytes[2], bytes[1], bytes[0]};
    Store(second).Store((unsigned char *)(out + blockIdx.x * BLOCK), turned);
}

__global__ void cub_histogram_and_heads(In in, Out out) {
    using Histogram = cub::BlockHistogram<unsigned, BLOCK, 1, 16, cub::BLOCK_HISTO_ATOMIC>;
    using Heads = cub::BlockDiscontinuity<unsigned, BLOCK>;
    __shared__ Histogram::TempStorage first;
    __shared__ Heads::TempStorage second;
    __shared__ unsigned bins[16];
    unsigned items[] = {in[INDEX] % 16}, rises[1];
    Histogram(first).Histogram(items, bins);
    Heads(second).FlagHeads(rises, items, Less());
    __syncthreads();
    out[INDEX] = 2 * bins[THREAD % 16] + rises[0];
}

// A logical warp that is no power of two goes through shared memory.
__global__ void cub_warp_algorithms(In in, Out out) {
    using Scan = cub::WarpScan<unsigned long long, 8>;
    using Reduce = cub::WarpReduce<unsigned, 7>;
    __shared__ Scan::TempStorage scans[BLOCK / 8];
    __shared__ Reduce::TempStorage reductions[BLOCK / WARP];
    unsigned long long running;
    Scan(scans[THREAD / 8]).InclusiveSum(in[INDEX], running);
    unsigned sum = LANE < 7 ? Reduce(reductions[THREAD / WARP]).Sum(in[INDEX]) : 0;
    out[INDEX] = (unsigned)running + (LANE == 0 ? sum : 0);
}

__global__ void group_tiles(In in, Out out) {
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    unsigned x = in[INDEX];
    out[INDEX] = cg::reduce(tile, x, cg::greater<unsigned>()) + 3 * cg::inclusive_scan(tile, x) +
                 5 * tile.shfl(x, 2) + tile.meta_group_rank() + tile.ballot(tile.thread_rank() == 9);
}

__global__ void group_tiles_of_two_warps(In in, Out out) {
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    // With only shuffles between them, the two use the same shared memory.
    unsigned sum = cg::reduce(tile, in[INDEX], cg::plus<unsigned>());
    out[INDEX] = cg::inclusive_scan(tile, sum) - tile.thread_rank() * sum;
}

__global__ void group_partitions(In in, Out out) {
    auto warp = cg::tiled_partition<WARP>(cg::this_thread_block());
    auto alike = cg::labeled_partition(warp, in[INDEX] % 3);
    out[INDEX] = cg::exclusive_scan(alike, in[INDEX]) + alike.size();
}

// However the lanes happen to be grouped, each gets a slot of its own.
__global__ void group_of_active_lanes(In in, Out out) {
    static unsigned next[2];
    int side = INDEX % 3 == 0;
    unsigned slot;
    if (side) {
        auto active = cg::coalesced_threads();
        unsigned first = active.thread_rank() == 0 ? atomicAdd(&next[1], active.size()) : 0;
        slot = active.shfl(first, 0) + active.thread_rank();
    } else {
        slot = THREADS / 3 + atomicAdd(&next[0], 1);
    }
    out[slot] = in[slot];
}

__global__ void group_copy(In in, Out out) {
    __shared__ alignas(16) unsigned words[BLOCK];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, words, in + blockIdx.x * BLOCK, cuda::aligned_size_t<16>(sizeof words));
    cg::wait(block);
    out[INDEX] = words[BLOCK - 1 - THREAD];
}

// Needs a cooperative launch.
__global__ void group_of_the_grid(unsigned *words) {
    words[INDEX] = INDEX;
    cg::this_grid().sync();
    unsigned mirrored = words[THREADS - 1 - INDEX];
    cg::this_grid().sync();
    words[INDEX] = mirrored;
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void standard_barrier(In in, Out out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ unsigned words[BLOCK];
    if (THREAD == 0) init(&barrier, BLOCK);
    __syncthreads();
    unsigned x = in[INDEX];
    for (int step = 1; step < BLOCK; step *= 2) {
        words[THREAD] = x;
        barrier.arrive_and_wait();
        x += words[THREAD ^ step];
        barrier.wait(barrier.arrive());
    }
    out[INDEX] = x;
}

__global__ void standard_atomics(In in, Out out) {
    __shared__ unsigned sum, largest;
    if (THREAD == 0) sum = largest = 0;
    __syncthreads();
    cuda::atomic_ref<unsigned, cuda::thread_scope_block> shared_sum(sum), shared_largest(largest);
    shared_sum.fetch_add(in[INDEX], cuda::memory_order_relaxed);
    shared_largest.fetch_max(in[INDEX]);
    __syncthreads();
    out[INDEX] = shared_sum.load(cuda::memory_order_acquire) - shared_largest.load();
}

__global__ void random_philox(In in, Out out) {
    curandStatePhilox4_32_10_t state;
    curand_init(in[INDEX], INDEX, 0, &state);
    out[INDEX] = curand(&state);
}

// Skipping ahead lands where stepping does.
template <class State> __device__ bool skips_right(unsigned seed, unsigned steps) {
    State stepped, skipped;
    curand_init(seed, 0, 0, &stepped);
    curand_init(seed, 0, steps, &skipped);
    unsigned first = curand(&stepped), last = first;
    for (unsigned i = 0; i < steps; i++) last = curand(&stepped);
    return last == curand(&skipped) && last != first;
}

__global__ void random_skipping(In in, Out out) {
    out[INDEX] = INDEX >= WARP || (skips_right<curandStateXORWOW_t>(in[INDEX], 1 + LANE % 6) &&
                                   skips_right<curandStateMRG32k3a_t>(in[INDEX], 1 + LANE));
}

__global__ void random_normals(float2 *out) {
    curandState state;
    curand_init(1234, THREAD, 0, &state);
    out[THREAD] = curand_normal2(&state);
}

// Each thread sorts the eight inputs around its own.
__global__ void thrust_in_one_thread(In in, Out out) {
    unsigned words[8];
    thrust::copy(thrust::seq, in + INDEX / 8 * 8, in + INDEX / 8 * 8 + 8, words);
    thrust::sort(thrust::seq, words, words + 8, Less());
    int rank = thrust::lower_bound(thrust::seq, words, words + 8, in[INDEX]) - words;
    unsigned largest = thrust::reduce(thrust::seq, words, words + 8, 0u, Larger());
    thrust::inclusive_scan(thrust::seq, words, words + 8, words);
    out[INDEX] = words[rank] + 3 * largest;
}
