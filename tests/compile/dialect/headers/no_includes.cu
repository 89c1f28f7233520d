// nvcc gives all of this through cuda_runtime.h.
#include "expect.h"

#if INT_MAX != 2147483647
#error
#endif
#ifndef M_PI
#define M_PI 3
#endif

ANSWER {
    uint count = one;
    int64_t wide = INT_MAX;
    EXPECT(M_PI * one > 3.14 && INFINITY > 1e38f * one && NAN != NAN && wide + count == 1LL << 31);
    EXPECT(sqrt(9 * one) == 3 && std::fabs(-1.f * one) == 1 && offsetof(float2, y) == 4);
    EXPECT(std::size_t(one) == 1 && RAND_MAX == INT_MAX);
    return 42;
}
