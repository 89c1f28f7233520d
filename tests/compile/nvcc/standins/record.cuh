// A kernel writes a record for each expression: its line, the types of its arguments, its type and its value.
#pragma once

struct Record { long long line, arguments, type, value; };
constexpr long long REFUSED = -1;

// A number for each fundamental type, so that `long` and `long long` differ. A class has its layout.
template <class T> struct Id { static constexpr long long value = 1000 * sizeof(T) + 100 * alignof(T); };
#define ID(type, number) template <> struct Id<type> { static constexpr long long value = number; };
ID(bool, 1) ID(char, 2) ID(signed char, 3) ID(unsigned char, 4) ID(short, 5) ID(unsigned short, 6) ID(int, 7)
ID(unsigned, 8) ID(long, 9) ID(unsigned long, 10) ID(long long, 11) ID(unsigned long long, 12) ID(float, 13)
ID(double, 14) ID(void, 16) ID(int(), 17) ID(int[], 18)
#define DERIVED(type, number) template <class T> struct Id<type> { static constexpr long long value = Id<T>::value * 100 + number; };
DERIVED(T *, 21) DERIVED(T &, 22) DERIVED(T &&, 23) DERIVED(const T, 24) DERIVED(volatile T, 25) DERIVED(const volatile T, 26)

__device__ inline long long bits(double x) { return x != x ? -1 : __double_as_longlong(x); }
__device__ inline long long bits(float x) { return __float_as_int(x != x ? -1 : x); }
template <class T> __device__ long long bits(T x) { return (long long)x; }

__device__ __noinline__ void put(Record *&o, Record record) { *o++ = record; }

#define PUT(...) put(o, {__LINE__, 0, Id<decltype(__VA_ARGS__)>::value, bits(__VA_ARGS__)})
#define TYPE(...) put(o, {__LINE__, 0, Id<__VA_ARGS__>::value, 0})

// `zero` is 0, but the compiler does not know that.
#define KERNEL                                          \
    __device__ void compare(Record *&o, int zero);      \
    extern "C" __global__ void k(long long *out) {      \
        Record *o = (Record *)out;                      \
        compare(o, (int)*out);                          \
    }                                                   \
    __device__ void compare(Record *&o, int zero)
