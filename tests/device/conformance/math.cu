// The math library, and the intrinsics that stand for single instructions.
#include "checks.cuh"
#include "functions.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Row n of `values` holds the x of function n, and takes its result.
#define APPLY(call, ...) x = *values, *values = call, values += THREADS;

__global__ void in_float(float *values, const float *ys) {
    float x, y = ys[INDEX];
    values += INDEX;
#define F(name) name##f
    MATH_FUNCTIONS(APPLY)
#undef F
}

__global__ void in_double(double *values, const double *ys) {
    double x, y = ys[INDEX];
    values += INDEX;
#define F(name) name
    MATH_FUNCTIONS(APPLY)
#undef F
}

// A bit for each fast intrinsic that strays from the accurate function.
__global__ void fast_intrinsics(In in, Out out) {
    float x = 0.1f + in[INDEX] % 1000 / 800.0f;
    float fast[] = {__expf(x), __logf(x), __log2f(x),      __sinf(x),
                    __cosf(x), __tanf(x), __powf(x, 2.5f), __fdividef(3, x)};
    float accurate[] = {expf(x), logf(x), log2f(x), sinf(x), cosf(x), tanf(x), powf(x, 2.5f), 3 / x};
    out[INDEX] = 0;
    for (int i = 0; i < 8; i++) out[INDEX] |= !(fabsf(fast[i] - accurate[i]) < 2e-5f) << i;
}

__global__ void directed_rounding(In in, Out out) {
    unsigned x = in[INDEX];
    out[INDEX] = (__float_as_uint(__uint2float_ru(x)) - __float_as_uint(__uint2float_rd(x))) |
                 (__double2loint(__ddiv_ru(x, 3)) - __double2loint(__ddiv_rd(x, 3))) << 1 |
                 __float2int_rd(-0.25f * (x % 64)) * 4;
}

__global__ void bit_intrinsics(In in, Out out) {
    unsigned x = in[INDEX];
    out[INDEX] = __popc(x) + 3 * __clz(x >> 9) + 5 * __ffs(x << 3) + __byte_perm(x, 0, 0x0123) +
                 __umulhi(x, x) + __funnelshift_l(x, x, 7) + (__brev(x) >> 31) + __uhadd(x, ~0u);
}

__global__ void simd_intrinsics(In in, Out out) {
    unsigned a = in[INDEX], b = in[INDEX ^ 1];
    out[INDEX] =
        __vaddus4(a, b) + 3 * __vabsdiffu4(a, b) + 5 * __vmaxs4(a, b) + __vsadu4(a, b) + __dp4a(a, b, 0u);
}

// Small whole numbers, on which every step is exact.
__global__ void half_precision(In in, Out out) {
    int a = in[INDEX] % 16, b = in[INDEX] / 16 % 16;
    __half2 h = __floats2half2_rn(a, b);
    __nv_bfloat162 g = __floats2bfloat162_rn(a, b);
    h = __hfma2(h, __lowhigh2highlow(h), __hneg2(h));
    g = __hmax2(g * g, __bfloat162bfloat162(__int2bfloat16_rn(50)));
    out[INDEX] = __half2int_rn(h.x + h.y) + 1000 * __bfloat162int_rz(g.x - g.y) + 1000000 * (h.x < h.y) +
                 (int)(float)(__int2half_rn(a * 7) / __float2half(7));
}
