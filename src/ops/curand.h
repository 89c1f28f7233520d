// cuRAND: the few of its functions that kjit uses.
#ifndef KJIT_OPS_CURAND_H
#define KJIT_OPS_CURAND_H

#include "base/error.h"

#define CURAND_FUNCTIONS(X)                                                 \
    X(curandCreateGenerator, void **, int)                                  \
    X(curandCreateGeneratorHost, void **, int)                              \
    X(curandDestroyGenerator, void *)                                       \
    X(curandGenerateSeeds, void *)                                          \
    X(curandSetStream, void *, void *)                                      \
    X(curandSetPseudoRandomGeneratorSeed, void *, unsigned long long)       \
    X(curandSetGeneratorOffset, void *, unsigned long long)                 \
    X(curandSetQuasiRandomGeneratorDimensions, void *, unsigned)            \
    X(curandGenerate, void *, unsigned *, size_t)                           \
    X(curandGenerateLongLong, void *, unsigned long long *, size_t)         \
    X(curandGenerateUniform, void *, float *, size_t)                       \
    X(curandGenerateUniformDouble, void *, double *, size_t)                \
    X(curandGenerateNormal, void *, float *, size_t, float, float)          \
    X(curandGenerateNormalDouble, void *, double *, size_t, double, double) \
    X(curandGenerateLogNormal, void *, float *, size_t, float, float)       \
    X(curandGenerateLogNormalDouble, void *, double *, size_t, double, double)

struct curand {
#define X(name, ...) int (*(name))(__VA_ARGS__);
    CURAND_FUNCTIONS(X)
#undef X
};

// Whole once kjit_curand_load has succeeded.
extern struct curand kjit_curand;

// `cuda_home` is the user's setting, or NULL. `capability` is the GPU's, such as 90, or 0.
kjit_status kjit_curand_load(const char *cuda_home, int capability);

kjit_status kjit_curand_check(int code, const char *function);

#define CURAND(function, ...) kjit_curand_check(kjit_curand.function(__VA_ARGS__), #function)

#endif
