// Set, copy, threshold and convert: the kernels behind <kjit/signal.h>.
//
// Each is bound by memory, so a thread moves one pack of elements: it writes up to 16 bytes, and reads up
// to 32. Launch blocks of 256 threads, with a thread for each pack and one more.

#include <kjit/test.cuh>

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef float f32;
typedef double f64;

template <class T> constexpr bool is_real = (T)0.5 != 0;

template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack { T at[N]; };

// to[i] = f(from[i]). The two may be the same array.
template <class To, class From, class F> __device__ void transform(To *to, const From *from, u64 count, F f) {
    constexpr int N = sizeof(From) > sizeof(To) ? 32 / sizeof(From) : 16 / sizeof(To);
    // The block's share. Packs begin where `to` is aligned, so the first may begin before the array: `first`
    // then wraps.
    u32 share = blockDim.x * N;
    u64 first = (u64)blockIdx.x * share - (u64)to / sizeof(To) % N;
    if (first < count && count - first >= share && (u64)(from + first) % alignof(Pack<From, N>) == 0) {
        Pack<From, N> in = ((const Pack<From, N> *)(from + first))[threadIdx.x];
        Pack<To, N> out;
        for (int k = 0; k < N; k++) out.at[k] = f(in.at[k]);
        ((Pack<To, N> *)(to + first))[threadIdx.x] = out;
        return;
    }
    // At either end, or where the two arrays are not aligned alike.
#pragma unroll 1
    for (u32 k = threadIdx.x; k < share; k += blockDim.x)
        if (first + k < count) to[first + k] = f(from[first + k]);
}

// The same where f takes several instructions. From bytes to bytes those would cost more than the memory
// does, so the block works out all 256 results first.
template <class To, class From, class F> __device__ void compute(To *to, const From *from, u64 count, F f) {
    if constexpr (sizeof(To) == 1 && sizeof(From) == 1) {
        __shared__ To results[256];
        results[threadIdx.x] = f((From)threadIdx.x);
        __syncthreads();
        transform(to, (const u8 *)from, count, [](u8 bits) { return results[bits]; });
    } else {
        transform(to, from, count, f);
    }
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

// A threshold leaves one of the two limits wide open. A NaN compares false, so it stays.
template <class T> __device__ T clamp(T x, T low, T high) {
    if constexpr (is_real<T>)
        return x < low ? low : x > high ? high : x;
    else
        return min(max(x, low), high);
}

#define THRESHOLD(T)                                                                           \
    extern "C" __global__ void threshold_##T(T *to, const T *from, u64 count, T low, T high) { \
        compute(to, from, count, [=](T x) { return clamp(x, low, high); });                    \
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

// Whether an integer is signed is an argument, not a type: that makes 25 conversions in place of 64.
struct Conversion {
    int scale, rounding;
    bool to_signed, from_signed;
};

// Reading gives a floating type that holds the value exactly, and scaling by a power of two keeps it so.
template <class T> __device__ f32 read(T bits, bool is_signed) {
    // The low bits of the float 2^23 count in ones. This is faster than a conversion.
    int zero = 0x4b000000 | is_signed << (8 * sizeof(T) - 1);
    return __int_as_float(zero ^ bits) - __int_as_float(zero);
}
__device__ f64 read(u32 bits, bool is_signed) {
    int zero = (u32)is_signed << 31;
    return __hiloint2double(0x43300000, zero ^ bits) - __hiloint2double(0x43300000, zero);
}
__device__ f32 read(f32 x, bool) {
    return x;
}
__device__ f64 read(f64 x, bool) {
    return x;
}

__device__ f32 scaled(f32 x, int scale) {
    return x * __int_as_float((127 - scale) << 23);
}
__device__ f64 scaled(f64 x, int scale) {
    return x * __hiloint2double((1023 - scale) << 20, 0);
}

// Adds a half away from zero, or nothing. The sum is cut toward zero, or 0.49999997 + 0.5 would be 1.
__device__ f32 nudged(f32 x, int rounding) {
    return __fadd_rz(x, copysignf(rounding == NEAREST_AWAY ? 0.5f : 0, x));
}
__device__ f64 nudged(f64 x, int rounding) {
    return __dadd_rz(x, copysign(rounding == NEAREST_AWAY ? 0.5 : 0, x));
}

// These saturate. From a float, a NaN gives 0.
__device__ s32 to_s32(f32 x, int r) {
    return r == NEAREST_EVEN ? __float2int_rn(x) : __float2int_rz(nudged(x, r));
}
__device__ u32 to_u32(f32 x, int r) {
    return r == NEAREST_EVEN ? __float2uint_rn(x) : __float2uint_rz(nudged(x, r));
}
__device__ s32 to_s32(f64 x, int r) {
    return r == NEAREST_EVEN ? __double2int_rn(x) : __double2int_rz(nudged(x, r));
}
__device__ u32 to_u32(f64 x, int r) {
    return r == NEAREST_EVEN ? __double2uint_rn(x) : __double2uint_rz(nudged(x, r));
}

template <class To, class From> __device__ To convert(From bits, Conversion c) {
    auto x = read(bits, c.from_signed);
    if constexpr (is_real<To>) {
        return scaled((decltype(x + To()))x, c.scale); // In the wider of the two types.
    } else {
        // What NPP does in two corners, kept so that the results are the same.
        if constexpr (sizeof(From) == 8) x = !isnan(x) ? x : sizeof(To) == 4 && c.to_signed ? -0x1p200 : 0;
        if (sizeof(From) == 4 && sizeof(To) == 2 && c.to_signed && c.from_signed &&
            c.rounding == NEAREST_AWAY)
            x = (f32)x;

        x = scaled(x, c.scale);
        if constexpr (sizeof(To) == 4) {
            return c.to_signed ? (u32)to_s32(x, c.rounding) : to_u32(x, c.rounding);
        } else {
            int lowest = -(c.to_signed << (8 * sizeof(To) - 1));
            return clamp(to_s32(x, c.rounding), lowest, lowest + (To)-1);
        }
    }
}

#define CONVERT(To, From)                                                                      \
    extern "C" __global__ void convert_##To##_from_##From(To *to, const From *from, u64 count, \
                                                          Conversion c) {                      \
        compute(to, from, count, [=](From x) { return convert<To>(x, c); });                   \
    }
#define CONVERT_TO(To) CONVERT(To, u8) CONVERT(To, u16) CONVERT(To, u32) CONVERT(To, f32) CONVERT(To, f64)

CONVERT_TO(u8)
CONVERT_TO(u16)
CONVERT_TO(u32)
CONVERT_TO(f32)
CONVERT_TO(f64)

KJIT_TEST(set_writes_only_its_elements) {
    u16 *x = KJIT_BUFFER(u16, 5000);
    KJIT_LAUNCH(set_u16, 3, 256)(x + 3, 4990, 75);
    for (int i = 0; i < 5000; i++) KJIT_EXPECT_EQ(x[i], i >= 3 && i < 4993 ? 75 : 0);
}

KJIT_TEST(copy_takes_arrays_that_are_not_aligned_alike) {
    u32 *from = KJIT_BUFFER(u32, 1101), *to = KJIT_BUFFER(u32, 1100);
    for (int i = 0; i < 1101; i++) from[i] = i;
    KJIT_LAUNCH(copy_u32, 2, 256)(to, from + 1, 1100);
    for (int i = 0; i < 1100; i++) KJIT_EXPECT_EQ(to[i], i + 1u);
}

KJIT_TEST(threshold_works_in_place_on_every_byte) {
    s8 *x = KJIT_BUFFER(s8, 256);
    for (int i = 0; i < 256; i++) x[i] = i - 128;
    KJIT_LAUNCH(threshold_s8, 1, 256)(x, x, 256, -10, 127);
    for (int i = 0; i < 256; i++) KJIT_EXPECT_EQ(x[i], max(i - 128, -10));
}

KJIT_TEST(conversions_scale_round_and_saturate) {
    auto to_short = [](f32 x, int scale, Rounding rounding) {
        return (s16)convert<u16>(x, {scale, rounding, true, true});
    };
    KJIT_EXPECT_EQ(to_short(5, 1, NEAREST_EVEN), 2);
    KJIT_EXPECT_EQ(to_short(-5, 1, NEAREST_AWAY), -3);
    KJIT_EXPECT_EQ(to_short(0.49999997f, 0, NEAREST_AWAY), 0);
    KJIT_EXPECT_EQ(to_short(2.7f, 0, TOWARD_ZERO), 2);
    KJIT_EXPECT_EQ(to_short(20000, -1, NEAREST_EVEN), 32767);
    KJIT_EXPECT_EQ(to_short(nanf(""), 0, NEAREST_EVEN), 0);
    KJIT_EXPECT_EQ(convert<f32>((u8)0xff, {0, NEAREST_EVEN, false, true}), -1.0f);
}
