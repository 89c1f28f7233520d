// Kernels and their launchers, made by templates and macros.
#include <cublas_v2.h>
#include <cuda_profiler_api.h>
#include <cufft.h>
#include <nvtx3/nvToolsExt.h>
#include <stdexcept>
#include "library/helpers.h"

#define BEGIN_LIBRARY namespace library { inline namespace v1 {
#define END_LIBRARY }}
#define JOIN(a, b) a##b

#define DEFINE_FILL(type)                                               \
    __global__ void fill_##type(type *out) { out[0] = 1; }              \
    extern "C" void launch_fill_##type(type *out, cudaStream_t stream) { \
        fill_##type<<<1, 1, 0, stream>>>(out);                          \
    }
#define DEFINE_WRAPPER(name) \
    void run_##name(int *out) { name<<<1, 1>>>(out); }

struct traits_int { static const int bonus = 2; };

BEGIN_LIBRARY
static cublasHandle_t handle;
struct Plan {
    cublasStatus_t status;
    cufftResult result;
};

template <class T, int N> __global__ void __launch_bounds__(256) scale(T *out) { out[0] *= N; }
template __global__ void scale<float, 2>(float *);
template <class T> void launch_scale(T *out) { scale<T, 3><<<1, 1>>>(out); }
template void launch_scale<int>(int *);
template <> void launch_scale<char>(char *) { throw std::runtime_error("no"); }

DEFINE_FILL(int)
DEFINE_FILL(float);
END_LIBRARY

__device__ int forty(void);

#ifdef __cplusplus
extern "C" {
#endif

__global__ void answer(int *out) {
    cufftComplex z = make_cuComplex(0, 0);
    out[0] = forty() + JOIN(traits_, int)::bonus + (int)z.x;
}

DEFINE_WRAPPER(answer)

#if defined(WITH_STREAM)
void launch(int *out, cudaStream_t stream) {
#else
void launch(int *out) {
#endif
    nvtxRangePushA("launch");
    check(cudaGetLastError());
    answer<<<blocks_for(1), 1>>>(out);
}

#ifdef __cplusplus
}
#endif

#if 0
This isn't code { at all.
#endif

__device__ int forty(void) { return clamp_to(99, Limits{40}); }
