#include <thrust/execution_policy.h>
#include <thrust/uninitialized_copy.h>

// Counts how often it has been copied.
struct Tally {
    int copies;
    __device__ Tally(const Tally &from) : copies(from.copies + 1) {}
};

using Sequential = decltype(thrust::seq);
using Device = decltype(thrust::device);

template <class Policy, class T>
__global__ void copy_range(Policy policy, const T *begin, const T *end, T *to) {
    thrust::uninitialized_copy(policy, begin, end, to);
}

template <class Policy, class T> __global__ void copy_count(Policy policy, const T *begin, int count, T *to) {
    thrust::uninitialized_copy_n(policy, begin, count, to);
}
