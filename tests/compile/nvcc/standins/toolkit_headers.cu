// The toolkit's headers that have stand-ins or need setting up, as numbers that nvcc and kjit must agree on.
#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <cuda/std/cstdint>
#include <cuda_pipeline.h>
#include <cufft.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include "record.cuh"

KERNEL {
    TYPE(cuComplex), TYPE(cuDoubleComplex), TYPE(cufftDoubleReal), TYPE(__mbarrier_t);
    TYPE(cufftComplex), TYPE(cufftDoubleComplex), TYPE(cufftReal), TYPE(cufftHandle), PUT(cuda::std::is_same_v<cublasHandle_t, cublasContext *>), TYPE(__half2);
    TYPE(cub::BlockReduce<float, 128>::TempStorage), TYPE(cub::BlockScan<long, 256>::TempStorage);
    TYPE(cub::KeyValuePair<char, double>), TYPE(cuda::std::int_fast16_t);
    PUT(CUFFT_FORWARD), PUT(cuda::std::is_same_v<cuda::std::int64_t, long>);
    float a[] = {2.1f + zero, 1e8f, 2.7f, -1e8f, 0.3f};
    PUT(thrust::reduce(thrust::seq, a, a + 5));
    thrust::sort(thrust::seq, a, a + 5, [](float x, float y) { return (int)x < (int)y; });
    for (float x : a) PUT(x);
}
