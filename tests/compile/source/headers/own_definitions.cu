// What people write for plain NVRTC, which nvcc would refuse.
#include <cmath>
#include <stdint.h>
#include "expect.h"

typedef unsigned long long uint64_t;
typedef long long int64_t;
constexpr int INT_MAX = 7;

ANSWER {
    __shared__ uint64_t total;
    total = UINT64_C(1) << 40;
    atomicAdd(&total, one);
    EXPECT(total == (1ULL << 40) + 1 && INT_MAX == 7);
    return 42;
}
