// The host uses Thrust, and the kernel does not.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/transform.h>

struct Saxpy {
    float a;
    Saxpy(float a) : a(a) {}
    __host__ __device__ float operator()(float x, float y) const { return a * x + y; }
};

__global__ void answer(int *out) { out[0] = 42; }

int main() {
    thrust::device_vector<int> x(4);
    thrust::transform(x.begin(), x.end(), x.begin(), x.begin(), Saxpy(2));
    answer<<<1, 1>>>(thrust::raw_pointer_cast(x.data()));
}
