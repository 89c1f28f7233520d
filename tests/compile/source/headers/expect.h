// The kernel `answer` gives 42, or else minus the line of the first expectation that failed.
// `zero` and `one` are not known to the compiler, so the device does the arithmetic.
#pragma once

#define ANSWER                               \
    __device__ int check(int zero, int one); \
    __global__ void answer(int *out) {       \
        out[0] = check(out[0], out[0] + 1);  \
    }                                        \
    __device__ int check(int zero, int one)
#define EXPECT(...) \
    if (!(__VA_ARGS__)) return -__LINE__

template <class A, class B> struct same { static const bool value = false; };
template <class A> struct same<A, A> { static const bool value = true; };
#define HAS_TYPE(type, ...) static_assert(same<decltype(__VA_ARGS__), type>::value, "")
