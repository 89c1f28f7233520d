// C = A B on tensor cores, for row-major matrices: A is m x k halves, B is k x n halves, and C is m x n floats.
//
// A block makes one tile of C. It copies slices of A and B into shared memory with cp.async, STAGES - 1 slices ahead of
// the one that its warps multiply with ldmatrix and mma.sync. The macros below are there to be tuned:
//
//   kjit tune gemm.cu --kernel gemm --filter large -DTEST_SIZE=2048 --vary TILE_M=64,128,256 --vary STAGES=2,3,4
//
// Launch ceil(n / TILE_N) x ceil(m / TILE_M) blocks of THREADS threads, with SHARED_BYTES.

#include <cuda_fp16.h>
#include <kjit/test.cuh>

#ifndef TILE_M
#define TILE_M 128
#endif
#ifndef TILE_N
#define TILE_N 128
#endif
#ifndef TILE_K
#define TILE_K 32
#endif
#ifndef WARP_M
#define WARP_M 64
#endif
#ifndef STAGES
#define STAGES 3
#endif

constexpr int WARP_N = 64, CHUNK = 8; // A chunk is the 16 bytes that one thread copies.
constexpr int THREADS = TILE_M / WARP_M * (TILE_N / WARP_N) * 32;
enum { STAGE_HALVES = (TILE_M + TILE_N) * TILE_K, SHARED_BYTES = STAGES * STAGE_HALVES * sizeof(__half) };

static_assert(WARP_M % 16 == 0 && TILE_M % WARP_M == 0 && TILE_N % WARP_N == 0, "warps must tile the block's tile");
static_assert((TILE_K == 32 || TILE_K % 64 == 0) && STAGES >= 2, "TILE_K is 32 or a multiple of 64, with two stages or more");

#if __CUDA_ARCH__ >= 800

// Where a chunk lies in a tile that is WIDTH wide. Eight rows of one column fall in different banks.
template <int WIDTH> __device__ int swizzled(int row, int column) {
    return row * WIDTH + (column ^ (WIDTH == 32 ? row / 2 % 4 : row % 8) * CHUNK);
}

// What lies outside the matrix reads as zeros.
template <int HEIGHT, int WIDTH, bool ALIGNED>
__device__ void copy_tile(__half *tile, const __half *matrix, int rows, int columns, int top, int left) {
#pragma unroll(ALIGNED ? 64 : 1)
    for (int first = 0; first < HEIGHT * WIDTH; first += THREADS * CHUNK) {
        int at = first + threadIdx.x * CHUNK, row = at / WIDTH, column = at % WIDTH;
        if (HEIGHT * WIDTH % (THREADS * CHUNK) && row >= HEIGHT) break;
        int count = top + row < rows ? columns - left - column : 0;
        const __half *from = count > 0 ? matrix + size_t(top + row) * columns + left + column : matrix;
        __half *to = tile + swizzled<WIDTH>(row, column);
        if (ALIGNED) {
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from),
                         "r"(count > 0 ? 16 : 0) : "memory");
        } else {
#pragma unroll 1
            for (int i = 0; i < CHUNK; i++) to[i] = i < count ? from[i] : __ushort_as_half(0);
        }
    }
}

template <bool TRANSPOSED> __device__ void load_fragment(unsigned (&to)[4], const __half *from) {
    unsigned address = __cvta_generic_to_shared(from);
    if (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory");
}

__device__ inline void multiply_add(float (&sum)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

extern "C" __global__ void __launch_bounds__(THREADS) gemm(float *c, const __half *a, const __half *b, int m, int n, int k) {
    extern __shared__ __align__(128) __half stages[];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, slices = (k + TILE_K - 1) / TILE_K;
    const int top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    const int warp_top = warp / (TILE_N / WARP_N) * WARP_M, warp_left = warp % (TILE_N / WARP_N) * WARP_N;
    const bool is_aligned = (n | k) % CHUNK == 0 && (size_t(a) | size_t(b)) % 16 == 0;
    float sums[WARP_M / 16][WARP_N / 8][4] = {};

    auto fetch = [&](int slice) {
        __half *tile_a = stages + slice % STAGES * STAGE_HALVES, *tile_b = tile_a + TILE_M * TILE_K;
        if (slice < slices && is_aligned) {
            copy_tile<TILE_M, TILE_K, true>(tile_a, a, m, k, top, slice * TILE_K);
            copy_tile<TILE_K, TILE_N, true>(tile_b, b, k, n, slice * TILE_K, left);
        } else if (slice < slices) {
            copy_tile<TILE_M, TILE_K, false>(tile_a, a, m, k, top, slice * TILE_K);
            copy_tile<TILE_K, TILE_N, false>(tile_b, b, k, n, slice * TILE_K, left);
        }
        asm volatile("cp.async.commit_group;" ::: "memory");
    };

#pragma unroll 1
    for (int slice = 0; slice < STAGES - 1; slice++) fetch(slice);
    for (int slice = 0; slice < slices; slice++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        __syncthreads();
        fetch(slice + STAGES - 1);
        const __half *tile_a = stages + slice % STAGES * STAGE_HALVES, *tile_b = tile_a + TILE_M * TILE_K;
#pragma unroll
        for (int depth = 0; depth < TILE_K; depth += 16) {
            unsigned of_a[WARP_M / 16][4], of_b[WARP_N / 16][4];
#pragma unroll
            for (int i = 0; i < WARP_M / 16; i++)
                load_fragment<false>(of_a[i], tile_a + swizzled<TILE_K>(warp_top + i * 16 + lane % 16, depth + lane / 16 * CHUNK));
#pragma unroll
            for (int j = 0; j < WARP_N / 16; j++)
                load_fragment<true>(of_b[j], tile_b + swizzled<TILE_N>(depth + lane % 16, warp_left + j * 16 + lane / 16 * CHUNK));
#pragma unroll
            for (int i = 0; i < WARP_M / 16; i++)
#pragma unroll
                for (int j = 0; j < WARP_N / 8; j++) multiply_add(sums[i][j], of_a[i], of_b[j / 2][j % 2 * 2], of_b[j / 2][j % 2 * 2 + 1]);
        }
    }

    const bool takes_pairs = n % 2 == 0 && size_t(c) % 8 == 0;
#pragma unroll
    for (int i = 0; i < WARP_M / 8; i++) {
        const int row = top + warp_top + i * 8 + lane / 4;
        if (row >= m) break;
        float *to = c + size_t(row) * n;
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++) {
            const int column = left + warp_left + j * 8 + lane % 4 * 2;
            const float2 pair = {sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]};
            if (takes_pairs && column < n) *(float2 *)(to + column) = pair;
            if (!takes_pairs && column < n) to[column] = pair.x;
            if (!takes_pairs && column + 1 < n) to[column + 1] = pair.y;
        }
    }
}

#ifdef KJIT_TESTING

#ifndef TEST_SIZE
#define TEST_SIZE 136
#endif

// Small integers, so that every sum is exact in any order.
__device__ int sample(unsigned i) {
    return int(i * 2654435761u >> 29) - 4;
}

__global__ void fill(__half *x, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) x[i] = __int2half_rn(sample(i));
}

__global__ void check(const float *c, int m, int n, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    if (i >= m * n) return;
    for (int at = 0; at < k; at++) sum += sample(i / n * k + at) * sample(m * k + at * n + i % n);
    KJIT_EXPECT_EQ(c[i], float(sum));
}

__device__ __noinline__ void multiply_and_check(int m, int n, int k) {
    __half *inputs = KJIT_BUFFER(__half, (m + n) * k);
    float *c = KJIT_BUFFER(float, m * n);
    KJIT_LAUNCH(fill, 8, 256)(inputs, (m + n) * k);
    KJIT_LAUNCH(gemm, dim3((n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M), THREADS, SHARED_BYTES)(c, inputs, inputs + m * k, m, n, k);
    KJIT_LAUNCH(check, (m * n + 255) / 256, 256)(c, m, n, k);
}

KJIT_TEST(large) {
    multiply_and_check(TEST_SIZE, TEST_SIZE, TEST_SIZE);
}

KJIT_TEST(rows_that_are_not_aligned) {
    multiply_and_check(19, 67, 45);
}

#endif
#endif
