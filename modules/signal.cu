// Set, copy, threshold and convert: the kernels behind <kjit/signal.h>.
//
// Each is bound by memory, so a thread moves one pack of elements, 16 bytes on the wider side.
// Launch one thread for each pack, and one more.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef float f32;
typedef double f64;

template <class T, int N> struct alignas(N * sizeof(T)) Pack { T at[N]; };

// to[i] = f(from[i]). The two may be the same array.
template <class To, class From, class F> __device__ void transform(To *to, const From *from, u64 count, F f) {
    constexpr int N = 16 / (sizeof(To) > sizeof(From) ? sizeof(To) : sizeof(From));
    // Packs begin where `to` is aligned. The first may begin before the array, and `first` then wraps.
    u64 first = ((u64)blockIdx.x * blockDim.x + threadIdx.x) * N - (u64)to / sizeof(To) % N;
    if (first >= count || count - first < N) {
#pragma unroll 1
        for (u64 i = first; i != first + N; i++)
            if (i < count) to[i] = f(from[i]);
        return;
    }
    Pack<From, N> in;
    Pack<To, N> out;
    if ((u64)(from + first) % sizeof in == 0)
        in = *(const Pack<From, N> *)(from + first);
    else
        for (int k = 0; k < N; k++) in.at[k] = from[first + k];
    for (int k = 0; k < N; k++) out.at[k] = f(in.at[k]);
    *(Pack<To, N> *)(to + first) = out;
}

// Set and copy care only for an element's size.
#define SET_AND_COPY(T)                                                    \
    extern "C" __global__ void set_##T(T *to, u64 count, u64 bits) {       \
        transform(to, to, count, [=](T) { return (T)bits; });              \
    }                                                                      \
    extern "C" __global__ void copy_##T(T *to, const T *from, u64 count) { \
        transform(to, from, count, [](T x) { return x; });                 \
    }

SET_AND_COPY(u8)
SET_AND_COPY(u16)
SET_AND_COPY(u32)
SET_AND_COPY(u64)

// A NaN compares false, so it stays.
#define THRESHOLD(T)                                                                                    \
    extern "C" __global__ void threshold_##T(T *to, const T *from, u64 count, T level, bool greater) {  \
        transform(to, from, count, [=](T x) { return (greater ? x > level : x < level) ? level : x; }); \
    }

THRESHOLD(u8)
THRESHOLD(s8)
THRESHOLD(u16)
THRESHOLD(s16)
THRESHOLD(u32)
THRESHOLD(s32)
THRESHOLD(f32)
THRESHOLD(f64)

enum Rounding { NEAREST_EVEN, NEAREST_AWAY, TOWARD_ZERO }; // As kjit_rounding.

// A conversion goes through the narrowest floating type that holds every source value. Scaling by a power of
// two is exact in it, so there is one rounding. Whether an integer is signed is an argument, not a type:
// that makes 25 kernels in place of 64.
template <class To, class From> struct Through { typedef f32 Real; };
template <class To> struct Through<To, u32> { typedef f64 Real; };
template <class To> struct Through<To, f64> { typedef f64 Real; };
template <class From> struct Through<f64, From> { typedef f64 Real; };
template <> struct Through<f64, u32> { typedef f64 Real; };
template <> struct Through<f64, f64> { typedef f64 Real; };

template <class Real, class T> __device__ Real widen(T bits, bool is_signed) {
    int sign = is_signed << (8 * sizeof(T) - 1);
    return (Real)((bits ^ sign) - sign);
}
template <class Real> __device__ Real widen(u32 bits, bool is_signed) {
    return is_signed ? (Real)(s32)bits : (Real)bits;
}
template <class Real> __device__ Real widen(f32 x, bool) {
    return x;
}
template <class Real> __device__ Real widen(f64 x, bool) {
    return x;
}

// Prepares x for a conversion that truncates. The sum is cut toward zero, or 0.49999997 + 0.5 would be 1.
__device__ f32 round_as(f32 x, int rounding) {
    return rounding == NEAREST_EVEN ? rintf(x)
                                    : __fadd_rz(x, copysignf(rounding == NEAREST_AWAY ? 0.5f : 0, x));
}
__device__ f64 round_as(f64 x, int rounding) {
    if (isnan(x)) return 0; // From a float, the conversion itself does this.
    return rounding == NEAREST_EVEN ? rint(x) : __dadd_rz(x, copysign(rounding == NEAREST_AWAY ? 0.5 : 0, x));
}

// These saturate.
__device__ s32 to_s32(f32 x) {
    return __float2int_rz(x);
}
__device__ s32 to_s32(f64 x) {
    return __double2int_rz(x);
}
__device__ u32 to_u32(f32 x) {
    return __float2uint_rz(x);
}
__device__ u32 to_u32(f64 x) {
    return __double2uint_rz(x);
}

template <class To, class Real> __device__ To narrow(Real x, int rounding, bool is_signed) {
    if constexpr ((To)0.5 != 0) {
        return (To)x;
    } else if constexpr (sizeof(To) == 4) {
        x = round_as(x, rounding);
        return is_signed ? (u32)to_s32(x) : to_u32(x);
    } else {
        int lowest = -(is_signed << (8 * sizeof(To) - 1));
        return (To)min(max(to_s32(round_as(x, rounding)), lowest), lowest + (To)-1);
    }
}

#define CONVERT(To, From)                                                                               \
    extern "C" __global__ void convert_##To##_from_##From(To *to, const From *from, u64 count,          \
                                                          Through<To, From>::Real factor, int rounding, \
                                                          bool to_signed, bool from_signed) {           \
        transform(to, from, count, [=](From x) {                                                        \
            return narrow<To>(widen<decltype(factor)>(x, from_signed) * factor, rounding, to_signed);   \
        });                                                                                             \
    }
#define CONVERT_TO(To) CONVERT(To, u8) CONVERT(To, u16) CONVERT(To, u32) CONVERT(To, f32) CONVERT(To, f64)

CONVERT_TO(u8)
CONVERT_TO(u16)
CONVERT_TO(u32)
CONVERT_TO(f32)
CONVERT_TO(f64)
