// Templates that only the host instantiates. Their symbols give the signatures.
#include <cuda_fp16.h>

template <class T, int SIZE> __global__ void transpose(const T *in, T *out, int n) {
    __shared__ T tile[SIZE][SIZE + 1];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * SIZE + threadIdx.y) * n + blockIdx.x * SIZE + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * SIZE + threadIdx.y) * n + blockIdx.y * SIZE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

template <class T> void run(const T *in, T *out, int n) {
    transpose<T, 32><<<dim3(n / 32, n / 32), dim3(32, 32)>>>(in, out, n);
}

template void run(const float *, float *, int);
template void run(const __half *, __half *, int);
