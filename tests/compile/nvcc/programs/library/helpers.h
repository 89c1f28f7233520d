#ifndef HELPERS_H
#define HELPERS_H
#include "log.h"
#include <fstream>
#include <pthread.h>

struct Limits {
    int most;
    void save(std::ofstream &file) const {
        file << most;
    }
};

inline void check(cudaError_t status) {
    if (status) Log::instance().write(cudaGetErrorString(status));
}
__host__ inline int blocks_for(int n) {
    return (n + 127) / 128;
}
__host__ __device__ inline int clamp_to(int x, Limits limits) {
    return x < limits.most ? x : limits.most;
}
#endif
