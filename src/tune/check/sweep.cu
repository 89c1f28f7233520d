// The two passes that every checked run needs. Each goes at the memory's speed, and this file is kept small so
// that it is built by the time the first run is over.

__device__ inline size_t first_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline size_t thread_count() {
    return gridDim.x * blockDim.x;
}

// `count` is in pieces of 16 bytes.
__global__ void fill(void *to, size_t count, unsigned word) {
#pragma unroll 1
    for (size_t i = first_index(); i < count; i += thread_count()) ((uint4 *)to)[i] = {word, word, word, word};
}

__global__ void find_difference(unsigned long long *is_found, const void *got, const void *wanted, size_t count) {
    bool differs = false;
#pragma unroll 1
    for (size_t i = first_index(); i < count && !differs; i += thread_count()) {
        uint4 a = ((const uint4 *)got)[i], b = ((const uint4 *)wanted)[i];
        differs = (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
    }
    if (__syncthreads_or(differs) && threadIdx.x == 0) atomicMax(is_found, 1);
}
