// A whole program, as a tutorial has it. The scan sends it straight to nvcc.
#include <iostream>
#include <vector>

__global__ void add(const float *x, float *y, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += x[i];
}

int main() {
    std::vector<float> host(1 << 20, 1);
    size_t bytes = host.size() * sizeof(float);
    float *x;
    cudaMalloc(&x, bytes);
    cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice);
    add<<<256, 256>>>(x, x, host.size());
    cudaMemcpy(host.data(), x, bytes, cudaMemcpyDeviceToHost);
    std::cout << host.back() << '\n';
}
