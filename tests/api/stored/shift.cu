#include "shift.cuh"

__constant__ int bias = 100;

template <class T> __global__ void fill(T *x, T value) { x[threadIdx.x] = value; }

__global__ void shift(int *x, struct step step) { x[threadIdx.x] = x[threadIdx.x] * step.times + step.plus + bias; }
