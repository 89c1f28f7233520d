// C = A B^T as Hopper's kernels do it. One warp brings tiles with tensor maps, the two blocks of a cluster each bring half
// of B's for both, and a warpgroup multiplies them with wgmma. MISTAKE leaves out one wait.
#include <cuda.h>

enum { TILE = 64, TILE_BYTES = TILE * TILE * 2, STAGES = 2, GROUP = 128 };

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__device__ unsigned shared(const void *at) {
    return __cvta_generic_to_shared(at);
}

__device__ void wait(const void *barrier, int parity) {
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }", "r"(shared(barrier)), "r"(parity));
}

__device__ unsigned long long descriptor(const void *at) {
    return (shared(at) & 0x3ffff) >> 4 | 1024ull >> 4 << 32 | 1ull << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])

__global__ void __cluster_dims__(1, 2, 1) product(float *c, const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, int n, int k) {
    __shared__ __align__(1024) char tiles[STAGES][2][TILE_BYTES];
    __shared__ unsigned long long full[STAGES], empty[STAGES];
    const int t = threadIdx.x, rank = blockIdx.y % 2;
    float sums[32] = {};
    if (t < STAGES) PTX("mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%1], 2; fence.mbarrier_init.release.cluster;", "r"(shared(full + t)), "r"(shared(empty + t)));
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    for (int step = 0; step < k / TILE; step++) {
        const int stage = step % STAGES, round = step / STAGES;
        if (t == GROUP) {
            if (round && MISTAKE != 1) wait(empty + stage, round % 2 ^ 1);
            PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared(full + stage)), "r"(2 * TILE_BYTES));
            PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];",
                "r"(shared(tiles[stage][0])), "l"(&a), "r"(step * TILE), "r"(blockIdx.y * TILE), "r"(shared(full + stage)));
            PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;",
                "r"(shared(tiles[stage][1] + rank * TILE_BYTES / 2)), "l"(&b), "r"(step * TILE), "r"(blockIdx.x * TILE + rank * TILE / 2), "r"(shared(full + stage)), "h"(short(3)));
        }
        if (t >= GROUP) continue;
        wait(full + stage, round % 2);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        for (int at = 0; at < 2 * TILE; at += 32)
            asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                         "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;"
                         : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
                         : "l"(descriptor(tiles[stage][0] + at)), "l"(descriptor(tiles[stage][1] + at)) : "memory");
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %32;"
                     : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28) : "n"(int(MISTAKE == 2)) : "memory");
        if (t < 2) PTX("{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [at]; }", "r"(shared(empty + stage)), "r"(t));
    }
    for (int i = 0; i < 32 && t < GROUP; i++)
        c[(blockIdx.y * TILE + t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8) * n + blockIdx.x * TILE + i / 4 * 8 + t % 4 * 2 + i % 2] = sums[i];
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
