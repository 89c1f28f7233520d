// Each block brings one tile in, turns it in shared memory, and sends it out. One thread starts both copies.
#include <cuda.h>
#include <cuda/ptx>

namespace ptx = cuda::ptx;
constexpr int TILE = 32;

__global__ void transpose(const __grid_constant__ CUtensorMap to, const __grid_constant__ CUtensorMap from) {
    __shared__ alignas(128) float in[TILE][TILE];
    __shared__ alignas(128) float out[TILE][TILE];
    __shared__ uint64_t arrived;
    const int x = blockIdx.x * TILE, y = blockIdx.y * TILE, source[] = {x, y}, destination[] = {y, x};
    const bool leads = threadIdx.x == 0 && threadIdx.y == 0;
    if (leads) {
        ptx::mbarrier_init(&arrived, 1);
        ptx::fence_proxy_async();
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, sizeof in);
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, in, &from, source, &arrived);
    }
    __syncthreads();
    while (!ptx::mbarrier_try_wait_parity(&arrived, 0)) {}
    out[threadIdx.x][threadIdx.y] = in[threadIdx.y][threadIdx.x];
    ptx::fence_proxy_async();
    __syncthreads();
    if (leads) {
        ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, destination, out);
        ptx::cp_async_bulk_commit_group();
        ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
}
