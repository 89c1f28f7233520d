// Edit this, and the next run compiles kernels.cu again.
#include <kjit/complex.h>

__device__ inline int square(int x) {
    return x * x;
}

__device__ inline kjit_complex twice(kjit_complex z) {
    return z + z;
}
