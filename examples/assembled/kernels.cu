#include "arithmetic.cuh"

// One block an element.
__global__ void square_each(int *x) {
    x[blockIdx.x] = square(x[blockIdx.x]);
}

__global__ void double_in_parallel(kjit_complex *z, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = twice(z[i]);
}

// One thread does it all.
__global__ void double_in_series(kjit_complex *z, int n) {
    for (int i = 0; i < n; i++) z[i] = twice(z[i]);
}
