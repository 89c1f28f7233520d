// CUB's and Thrust's algorithms behind one C function, for algorithms.c to race against. nvcc builds this as
// a shared library.
#include "algorithms.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

struct Positive {
    template <class T> __device__ bool operator()(T x) const {
        return x > 0;
    }
};

template <class T> static cudaError_t run_cub(const job &j) {
    const T *x = (const T *)j.x, *y = (const T *)j.y;
    T *out = (T *)j.out;
    size_t bytes = j.scratch_bytes;
    int n = (int)j.count; // CUB is fastest with 32-bit offsets.
    cudaStream_t stream = (cudaStream_t)j.stream;
    switch (j.algorithm) {
    case REDUCE: return cub::DeviceReduce::Sum(j.scratch, bytes, x, out, n, stream);
    case SCAN: return cub::DeviceScan::InclusiveSum(j.scratch, bytes, x, out, n, stream);
    case SELECT: return cub::DeviceSelect::If(j.scratch, bytes, x, out, j.kept, n, Positive(), stream);
    case SORT: return cub::DeviceRadixSort::SortKeys(j.scratch, bytes, x, out, n, 0, 8 * sizeof(T), stream);
    default:
        return cub::DeviceRadixSort::SortPairs(j.scratch, bytes, x, out, y, (T *)j.out_values, n, 0,
                                               8 * sizeof(T), stream);
    }
}

// Thrust sorts in place, so the caller has copied the input to the output.
template <class T> static cudaError_t run_thrust(const job &j) {
    const T *x = (const T *)j.x;
    T *out = (T *)j.out;
    auto policy = thrust::cuda::par_nosync.on((cudaStream_t)j.stream);
    switch (j.algorithm) {
    case REDUCE: thrust::reduce(policy, x, x + j.count); break;
    case SCAN: thrust::inclusive_scan(policy, x, x + j.count, out); break;
    case SELECT: thrust::copy_if(policy, x, x + j.count, out, Positive()); break;
    case SORT: thrust::sort(policy, out, out + j.count); break;
    default: thrust::stable_sort_by_key(policy, out, out + j.count, (T *)j.out_values);
    }
    return cudaGetLastError();
}

extern "C" int cub_run(const job *j) {
    return j->is_wide ? run_cub<long long>(*j) : run_cub<float>(*j);
}

extern "C" int thrust_run(const job *j) {
    return j->is_wide ? run_thrust<long long>(*j) : run_thrust<float>(*j);
}
