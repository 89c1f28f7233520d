// Each directive and pragma that stays with NVRTC. a.h has #pragma once, and goes on with
// a directive that only a header can have:
/*
#include_next
*/
#include <a.h>
#include <a.h>
#
#define TWICE 1
#undef TWICE
#define TWICE(x) (2 * (x))
#ifndef TWICE
#error not reached
#elif FROM_HEADER
#error an enumerator is no macro
#else
#warning reached
#endif
#ifdef TWICE
#if TWICE(2) == 4
#pragma message("reached")
#endif
#endif

#define DO(x) _Pragma(#x)
#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
#define UNROLL(n) _Pragma(TEXT(unroll n))
#define LOG(format, ...) snprint(format, ##__VA_ARGS__)
#define SIZE (4 * 32)
template <class... T> __device__ int snprint(const char *, T...) { return sizeof...(T); }

#pragma region layouts
#pragma pack(push, 2)
struct Two { char tag; double value; int bits : 20, more : 20; };
#pragma pack(1)
template <class T> struct One { char tag; T value; };
#pragma pack(pop)
struct Natural { char tag; Two two; double value; };
_Pragma("pack(4)") struct Four { char tag; float4 value; };
DO(pack())
#pragma endregion

#pragma GCC diagnostic ignored "-Wunused"
#pragma clang diagnostic push
#pragma warning(disable : 4100)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 177
#pragma nv_diag_warning 550
#pragma nv_diag_default 550
#pragma diag_suppress 177
#pragma diag_default 177
#pragma nv_diagnostic pop
#pragma nv_exec_check_disable
template <class T> __host__ __device__ T same(T x) { return x; }
#pragma hd_warning_disable
template <class T> __host__ __device__ T also(T x) { return x; }

#define LOOP for (int i = 0; i < 3; i++) *o++ = i + zero;
extern "C" __global__ void k(long long *o) {
    const int zero = (int)*o;
    *o++ = sizeof(Two), *o++ = sizeof(One<double>), *o++ = sizeof(Natural), *o++ = sizeof(Four), *o++ = alignof(Four);
    *o++ = same(FROM_HEADER) + also(zero), *o++ = LOG("a") + 10 * LOG("a", 1, 2), *o++ = sizeof EXPANDED(SIZE);
#pragma unroll
    LOOP
#pragma nounroll
    LOOP
    UNROLL(2) LOOP
#pragma ivdep
    LOOP
#pragma clang loop unroll(full)
    LOOP
#pragma omp parallel for
    LOOP
#line 700
    *o++ = __LINE__;
}
