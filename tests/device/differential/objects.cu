// Kernels for objects_test.c.
#include <cuda.h>

// Each thread has three coordinates, and writes four words.
#define SAMPLE(name, type, ...)                                                  \
    __global__ void name(void *out, cudaTextureObject_t t, const float *at) {    \
        [[maybe_unused]] float x = at[threadIdx.x * 3], y = at[threadIdx.x * 3 + 1], z = at[threadIdx.x * 3 + 2]; \
        ((type *)out)[threadIdx.x] = __VA_ARGS__;                                \
    }

SAMPLE(fetch, float4, tex1Dfetch<float4>(t, int(x)))
SAMPLE(at1, float4, tex1D<float4>(t, x))
SAMPLE(at2, float4, tex2D<float4>(t, x, y))
SAMPLE(at3, float4, tex3D<float4>(t, x, y, z))
SAMPLE(layer1, float4, tex1DLayered<float4>(t, x, int(z)))
SAMPLE(layer2, float4, tex2DLayered<float4>(t, x, y, int(z)))
SAMPLE(level2, float4, tex2DLod<float4>(t, x, y, z))
SAMPLE(gather, float4, tex2Dgather<float4>(t, x, y, 1))
SAMPLE(whole2, int4, tex2D<int4>(t, x, y))

#define SURFACE(name, mode)                                                           \
    __global__ void name(int4 *out, cudaSurfaceObject_t s) {                          \
        int x = int(threadIdx.x % 8) - 1, y = int(threadIdx.x / 8) - 1;               \
        if (x == 2) surf2Dwrite(short(threadIdx.x), s, 2, mode == cudaBoundaryModeZero ? y : y * 0 + 100, cudaBoundaryModeZero); \
        __threadfence();                                                              \
        __syncthreads();                                                              \
        short2 pair = surf2Dread<short2>(s, x * 4, y, mode);                          \
        out[threadIdx.x] = {pair.x, pair.y, surf2Dread<unsigned char>(s, x * 5, y, mode), 0}; \
    }

SURFACE(surface_clamp, cudaBoundaryModeClamp)
SURFACE(surface_zero, cudaBoundaryModeZero)

enum { TILE_WORDS = 1024 };

#define WITH_RANK(rank, before, after, ...)                                                                    \
    if (rank == 1) asm volatile(before("1") "{%3}]" after ::__VA_ARGS__ : "memory");                           \
    if (rank == 2) asm volatile(before("2") "{%3, %4}]" after ::__VA_ARGS__ : "memory");                       \
    if (rank == 3) asm volatile(before("3") "{%3, %4, %5}]" after ::__VA_ARGS__ : "memory");                   \
    if (rank == 4) asm volatile(before("4") "{%3, %4, %5, %6}]" after ::__VA_ARGS__ : "memory");               \
    if (rank == 5) asm volatile(before("5") "{%3, %4, %5, %6, %7}]" after ::__VA_ARGS__ : "memory")
#define LOAD(rank) "cp.async.bulk.tensor." rank "d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, "
#define STORE(rank) "cp.async.bulk.tensor." rank "d.global.shared::cta.bulk_group [%1, "
#define ADD(rank) "cp.reduce.async.bulk.tensor." rank "d.global.shared::cta.add.bulk_group [%1, "
#define OPERANDS "r"(start), "l"(&map), "r"(barrier), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4])

// `action` is 'l' to load a box and write it out, 's' to store one, or 'a' to add one.
__global__ void copy_box(unsigned *out, const __grid_constant__ CUtensorMap map, int rank, const int *at, int offset, int bytes, char action) {
    __shared__ __align__(1024) unsigned tile[TILE_WORDS];
    __shared__ unsigned long long done;
    unsigned start = __cvta_generic_to_shared(tile) + offset, barrier = __cvta_generic_to_shared(&done), is_done = 0;
    for (int i = 0; i < TILE_WORDS; i++) tile[i] = action == 'l' ? 0 : 0x3c003c00 + i * 0x10001;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
    if (action == 's') { WITH_RANK(rank, STORE, ", [%0];", OPERANDS); }
    if (action == 'a') { WITH_RANK(rank, ADD, ", [%0];", OPERANDS); }
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    if (action != 'l') return;
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    WITH_RANK(rank, LOAD, ", [%2];", OPERANDS);
    for (int tries = 0; tries < 100000 && !is_done; tries++)
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }" : "=r"(is_done) : "r"(barrier) : "memory");
    for (int i = 0; i < TILE_WORDS; i++) out[i] = i == TILE_WORDS - 1 ? is_done : tile[i];
}

// Where the assembler puts shared variables.
__shared__ short common[5];
extern __shared__ char dynamic[];

__device__ __noinline__ unsigned callee_s() {
    __shared__ char own[7];
    return __cvta_generic_to_shared(own);
}

#define NOTE(index, name) out[index] = __cvta_generic_to_shared(name) & 0x3ffff

__global__ void layout(unsigned *out) {
    __shared__ char a[3], b[17], c[17];
    __shared__ int d[3];
    __shared__ __align__(16) char e[20];
    __shared__ char f[40];
    __shared__ double g[5];
    NOTE(5, f), NOTE(1, b), NOTE(0, a), NOTE(2, c), NOTE(3, d), NOTE(4, e), NOTE(6, g), NOTE(7, dynamic);
}

__global__ void layout_with_others(unsigned *out) {
    __shared__ char a[3];
    __shared__ int b[3];
    out[0] = callee_s() & 0x3ffff;
    NOTE(1, common), NOTE(2, a), NOTE(3, b), NOTE(4, dynamic);
}

__global__ void layout_again(unsigned *out) {
    NOTE(0, common);
    out[1] = callee_s() & 0x3ffff;
}
