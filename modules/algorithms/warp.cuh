// What all the algorithms share: the built-in operators, and a warp's folds of a type of any size.
//
// The algorithms are templates over a *problem*, a struct that src/ops/algorithm/source.c writes around the
// caller's texts. It has the type `kjit_result`, and some of `kjit_value(i)`, `kjit_condition(i)`,
// `kjit_key(i)`, `kjit_statement(i)`, `kjit_combine(a, b)` and `kjit_identity()`. Each new expression
// compiles this code again, so it includes nothing, and has one path for full and partial tiles.
#pragma once

namespace kjit_algorithms {

typedef unsigned u32;
typedef unsigned long long u64;
typedef long long Index;

// Constants are enums, since NVRTC would make a variable of each constexpr, and kjit would then ask for its
// type.
enum : u32 { ALL_LANES = ~0u };
enum { BLOCK_THREADS = 256, BLOCK_WARPS = BLOCK_THREADS / 32 };

// Unrolled loops index by constants, so this stays in registers. It needs no constructor of T's.
template <class T, int N> struct Array {
    alignas(T) char bytes[N * sizeof(T)];
    __device__ T &operator[](u32 k) {
        return reinterpret_cast<T *>(bytes)[k];
    }
};

template <class T> struct Words {
    enum { COUNT = (sizeof(T) + 3) / 4 };
    u32 at[COUNT];
};

template <class To, class From> __device__ To bits_as(const From &from) {
    if constexpr (sizeof(To) == sizeof(From)) {
        // A memcpy would be taken apart into bytes, and not always put together again.
        union {
            From from;
            To to;
        } both = {from};
        return both.to;
    } else {
        Array<To, 1> to = {};
        memcpy(to.bytes, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
        return to[0];
    }
}

// The prefix keeps a function of the caller's, for the caller's type, from being taken in its place.
template <class T> __device__ T kjit_shuffle(const T &x, int from_lane) {
    Words<T> words = bits_as<Words<T>>(x);
#pragma unroll
    for (int k = 0; k < Words<T>::COUNT; k++) words.at[k] = __shfl_sync(ALL_LANES, words.at[k], from_lane);
    return bits_as<T>(words);
}

// Gives each lane the fold of its own x and those of the lanes before it, in order.
template <class P, class T> __device__ T warp_scan(const P &p, T x) {
    int lane = threadIdx.x % 32;
#pragma unroll 1
    for (int step = 1; step < 32; step *= 2) {
        T before = kjit_shuffle(x, lane - step);
        if (lane >= step) x = p.kjit_combine(before, x);
    }
    return x;
}

template <class P, class T> __device__ T warp_fold(const P &p, T x) {
    return kjit_shuffle(warp_scan(p, x), 31);
}

template <class T> struct Sum {
    typedef T kjit_result;
    __device__ T kjit_identity() const {
        return 0;
    }
    __device__ T kjit_combine(T a, T b) const {
        return a + b;
    }
};

// Whether b lies strictly further down, or up, than a. A NaN is beyond every number.
template <bool UP, class T> __device__ bool is_beyond(T a, T b) {
    return (UP ? a < b : b < a) | ((b != b) & (a == a));
}

// The only classes that get here are the 16-bit floats.
template <class T> struct Floating {
    enum { value = __is_class(T) };
};
template <> struct Floating<float> {
    enum { value = true };
};
template <> struct Floating<double> {
    enum { value = true };
};

// -0 counts as less than 0, so that the result does not depend on the order.
template <bool UP, class T> __device__ T extreme(T a, T b) {
    if constexpr (Floating<T>::value)
        if (a == b) return (__float_as_int(float(a)) < 0) == UP ? b : a;
    return is_beyond<UP>(a, b) ? b : a;
}

// The highest or the lowest value of T.
template <bool UP, class T> __device__ T limit() {
    if constexpr (Floating<T>::value) {
        return T(__int_as_float(UP ? 0x7f800000 : 0xff800000));
    } else if constexpr (T(-1) > T(0)) {
        return T(UP ? -1 : 0);
    } else {
        T half = T(1) << (8 * sizeof(T) - 2);
        return UP ? half - 1 + half : -half - half;
    }
}

template <int SIZE> struct Unsigned;
template <> struct Unsigned<1> { typedef unsigned char type; };
template <> struct Unsigned<2> { typedef unsigned short type; };
template <> struct Unsigned<4> { typedef u32 type; };
template <> struct Unsigned<8> { typedef u64 type; };

} // namespace kjit_algorithms
