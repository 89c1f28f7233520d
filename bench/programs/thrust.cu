// Thrust on the host, which brings in kernels of its own.
#include <thrust/device_vector.h>

__global__ void square(int *x) { x[threadIdx.x] *= x[threadIdx.x]; }

int main() {
    thrust::device_vector<int> x(32, 3);
    square<<<1, 32>>>(x.data().get());
    return x[0];
}
