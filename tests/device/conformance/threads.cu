// Threads that work together: barriers, warps that part and meet, and atomics.
#include "checks.cuh"

__global__ void barriers_in_a_loop(In in, Out out) {
    __shared__ unsigned sums[BLOCK];
    sums[THREAD] = in[INDEX];
    for (int step = 1; step < BLOCK; step *= 2) {
        __syncthreads();
        unsigned before = THREAD >= step ? sums[THREAD - step] : 0;
        __syncthreads();
        sums[THREAD] += before;
    }
    out[INDEX] = sums[THREAD];
}

__global__ void counting_barriers(In in, Out out) {
    unsigned count = __syncthreads_count(in[INDEX] & 1);
    bool all = __syncthreads_and(INDEX != 5), any = __syncthreads_or(INDEX == BLOCK + 70);
    out[INDEX] = count << 2 | all << 1 | any;
}

// Threads that have returned are not waited for, whether a whole warp or a part of one.
__global__ void barrier_after_returns(In in, Out out) {
    __shared__ unsigned words[BLOCK];
    out[INDEX] = 0;
    if (THREAD >= 70) return;
    words[THREAD] = in[INDEX];
    __syncthreads();
    out[INDEX] = words[69 - THREAD];
}

// Warps 0 and 1 each feed another through a barrier of their own, and do not wait.
__global__ void named_barriers(In in, Out out) {
    __shared__ unsigned words[2 * WARP];
    int barrier = 1 + THREAD / WARP % 2;
    out[INDEX] = 0;
    if (THREAD < 2 * WARP) {
        words[THREAD] = in[INDEX];
        asm volatile("bar.arrive %0, 64;" ::"r"(barrier) : "memory");
    } else {
        asm volatile("bar.sync %0, 64;" ::"r"(barrier) : "memory");
        out[INDEX] = words[THREAD - 2 * WARP];
    }
}

// barrier.sync, unlike __syncthreads, may be reached by the lanes of a warp at different places.
__global__ void barrier_in_two_branches(In in, Out out) {
    __shared__ unsigned words[BLOCK];
    if (in[INDEX] & 1) {
        words[THREAD] = in[INDEX];
        __barrier_sync(0);
        out[INDEX] = words[THREAD ^ 65];
    } else {
        words[THREAD] = ~in[INDEX];
        __barrier_sync(0);
        out[INDEX] = words[THREAD ^ 33];
    }
}

__global__ void warp_barriers(In in, Out out) {
    __shared__ unsigned words[BLOCK];
    unsigned sum = in[INDEX], half = LANE < 16 ? 0xffff : 0xffff0000;
    for (int step = 8; step; step /= 2) {
        words[THREAD] = sum;
        __syncwarp(half);
        sum += words[THREAD ^ step];
        __syncwarp(half);
    }
    out[INDEX] = sum;
}

__global__ void shuffles(In in, Out out) {
    unsigned x = in[INDEX];
    out[INDEX] = __shfl_sync(ALL, x, x) + 3 * __shfl_up_sync(ALL, x, 3, 8) +
                 5 * __shfl_down_sync(ALL, x, 2, 16) + (unsigned)__shfl_xor_sync(ALL, (double)x, 21) +
                 (unsigned)(__shfl_sync(ALL, (unsigned long long)x << 20, 1, 4) >> 24);
}

// The lanes leave the loop at different times, and the shuffle must wait for the last.
__global__ void meeting_after_a_loop(In in, Out out) {
    unsigned x = in[INDEX];
    while (x % 8) x = x / 8 * 3;
    out[INDEX] = __shfl_xor_sync(ALL, x, 1);
}

__global__ void shuffle_in_two_branches(In in, Out out) {
    unsigned x = in[INDEX];
    if (x & 1)
        out[INDEX] = __shfl_xor_sync(ALL, x, 1) + 1;
    else
        out[INDEX] = __shfl_xor_sync(ALL, ~x, 2) * 3;
}

__device__ __noinline__ unsigned largest_among(unsigned lanes, unsigned x) {
    return __reduce_max_sync(lanes, x);
}

__global__ void votes_in_branches(In in, Out out) {
    unsigned x = in[INDEX], odd = __ballot_sync(ALL, x & 1);
    if (x & 1)
        out[INDEX] = largest_among(odd, x) + __any_sync(odd, x % 32 == 1);
    else
        out[INDEX] = __ballot_sync(~odd, x & 2) + __all_sync(~odd, x % 32);
}

__global__ void matches(In in, Out out) {
    unsigned x = in[INDEX], peers = __match_any_sync(ALL, x % 5);
    int same;
    __match_all_sync(peers, (unsigned long long)(x % 5) << 40, &same);
    out[INDEX] = peers + __reduce_add_sync(peers, x) + same;
}

__global__ void votes_after_returns(In in, Out out) {
    out[INDEX] = 0;
    if (in[INDEX] & 1) return;
    out[INDEX] = __ballot_sync(ALL, true);
}

__global__ void shared_histogram(In in, Out out) {
    __shared__ unsigned bins[8];
    if (THREAD < 8) bins[THREAD] = 0;
    __syncthreads();
    atomicAdd(&bins[in[INDEX] % 8], in[INDEX]);
    __syncthreads();
    out[INDEX] = bins[THREAD % 8];
}

// Whatever the order, each thread draws a different ticket.
__global__ void tickets(In in, Out out) {
    static unsigned next;
    unsigned ticket = atomicAdd(&next, 1);
    out[ticket] = in[ticket];
}

struct Totals {
    unsigned arrived, parity, wrapped, product;
    int least;
    unsigned long long sum;
    float halves;
    double exact;
};

__device__ Totals totals = {0, 0, 0, 1};

// The block that comes last reports what all have done.
__global__ void global_atomics(In in, Out out) {
    __shared__ bool is_last;
    unsigned x = in[INDEX];
    atomicXor(&totals.parity, x);
    atomicInc(&totals.wrapped, 99);
    atomicMin(&totals.least, (int)x);
    atomicAdd(&totals.sum, x);
    atomicAdd(&totals.halves, 0.5f);
    atomicAdd(&totals.exact, (double)x);
    for (unsigned seen = 1, was; (was = atomicCAS(&totals.product, seen, seen * (x | 1))) != seen;)
        seen = was;
    out[INDEX] = 0;
    __threadfence();
    __syncthreads();
    if (THREAD == 0) is_last = atomicAdd(&totals.arrived, 1) == BLOCKS - 1;
    __syncthreads();
    if (!is_last || THREAD != 0) return;
    const volatile Totals &t = totals;
    unsigned all[] = {t.parity,           t.wrapped,
                      (unsigned)t.least,  (unsigned)(t.sum >> 16),
                      (unsigned)t.halves, (unsigned)(t.exact / 65536),
                      t.product};
    for (int i = 0; i < 7; i++) out[i] = all[i];
}

// The lane that holds the lock must get to run while the others of its warp spin.
__global__ void spin_lock(In in, Out out) {
    __shared__ unsigned lock, sum;
    if (THREAD == 0) lock = sum = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) {
    }
    __threadfence_block();
    *(volatile unsigned *)&sum += in[INDEX];
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out[INDEX] = sum;
}

// The first warps wait for the last.
__global__ void waiting_for_a_flag(In in, Out out) {
    __shared__ unsigned ready, message;
    if (THREAD == 0) ready = 0;
    __syncthreads();
    if (THREAD == BLOCK - 1) {
        message = in[INDEX];
        __threadfence_block();
        atomicExch(&ready, 1);
    }
    while (atomicAdd(&ready, 0) == 0) __nanosleep(20);
    __threadfence_block();
    out[INDEX] = message;
}
