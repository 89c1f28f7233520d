// A kernel with large headers, and its launcher.
#include <cub/block/block_reduce.cuh>

__global__ void sum(const float *x, float *total) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage storage;
    float part = Reduce(storage).Sum(x[blockIdx.x * 256 + threadIdx.x]);
    if (threadIdx.x == 0) atomicAdd(total, part);
}

void run(const float *x, float *total, int n) { sum<<<n / 256, 256>>>(x, total); }
