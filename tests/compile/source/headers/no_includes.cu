// nvcc gives all of this through cuda_runtime.h.
#include "expect.h"

#if INT_MAX != 2147483647
#error
#endif
#ifndef M_PI
#define M_PI 3
#endif
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || BYTE_ORDER == BIG_ENDIAN || __WORDSIZE != 64
#error
#endif
#if !defined(__linux__) || !(defined(__x86_64__) || defined(__aarch64__))
#error
#endif

ANSWER {
    uint count = one;
    int64_t wide = INT_MAX;
    EXPECT(M_PI * one > 3.14 && INFINITY > 1e38f * one && NAN != NAN && wide + count == 1LL << 31);
    EXPECT(sqrt(9 * one) == 3 && std::fabs(-1.f * one) == 1 && offsetof(float2, y) == 4);
    EXPECT(std::size_t(one) == 1 && RAND_MAX == INT_MAX);
    EXPECT(__SIZEOF_POINTER__ == sizeof(void *) && __INT_MAX__ == INT_MAX);
    HAS_TYPE(double, std::pow(1.f, 2));
    HAS_TYPE(float, std::pow(1.f, 2.f));
    EXPECT(std::pow(4097.f * one, 2) == 16785409.);
    return 42;
}
