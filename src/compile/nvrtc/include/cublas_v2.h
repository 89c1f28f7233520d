// In place of cuBLAS's, whose functions are for the host: the types that kernels share with it.
#pragma once
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef struct cublasContext *cublasHandle_t;
