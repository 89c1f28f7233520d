// Only a compile shows that it has host code, so NVRTC is tried first.
#include <cmath>

__global__ void normalize(float *x, float norm) { x[threadIdx.x] /= norm; }

float norm_of(const float *x, int n) {
    float sum = 0;
    while (n--) sum += x[n] * x[n];
    return std::sqrt(sum);
}
