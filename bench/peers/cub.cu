#include <cub/block/block_reduce.cuh>

extern "C" __global__ void k(int *values) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage storage;
    int sum = Reduce(storage).Sum(values[threadIdx.x]);
    if (threadIdx.x == 0) values[0] = sum;
}
