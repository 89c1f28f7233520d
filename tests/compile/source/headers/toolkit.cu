#include <stdint.h>

#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <curand_kernel.h>
#include <math_constants.h>
#include <mma.h>

#include "expect.h"

HAS_TYPE(unsigned long, uint64_t());

ANSWER {
    EXPECT(__half2float(__float2half(1.5f * one)) == 1.5f && __bfloat162float(__float2bfloat16(257.f * one)) == 256);
    EXPECT(cuCrealf(cuCmulf(make_cuComplex(0, one), make_cuComplex(0, 2))) == -2 && CUDART_INF_F == INFINITY);
    EXPECT(cooperative_groups::this_thread_block().size() == 1);

    using Reduce = cub::BlockReduce<int, 1, cub::BLOCK_REDUCE_RAKING>;
    __shared__ Reduce::TempStorage storage;
    int items[3] = {one, 2, 3};
    EXPECT(Reduce(storage).Sum(items) == 6);

    // The first word of Philox4x32-10 for a zero key and counter, from its authors' test vectors.
    curandStatePhilox4_32_10_t state;
    curand_init(zero, 0, 0, &state);
    EXPECT(curand(&state) == 0x6627e8d5);
    return 42;
}
