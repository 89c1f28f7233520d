// Races in shared memory are found, and correct code raises no alarm.
#include "support/modules.h"

static const char *source(const char *body) {
    return test_format("__global__ void k(int *p) { __shared__ int s[128], flag; int t = threadIdx.x;"
                       "volatile int *v = s; s[t] = 0; if (t == 0) flag = 0; __syncthreads();\n%s }",
                       body);
}

static const struct {
    const char *body, *message;
} racy[] = {
    {"s[t] = t + 1;\n p[t] = s[127 - t];",
     "it writes byte 284 of the 512-byte shared variable s, which thread (56, 0, 0) read at "},
    {"s[t] = t + 1;\n p[t] = s[t ^ 1];",
     "it reads byte 4 of the 512-byte shared variable s, which thread (1, 0, 0) wrote at "},
    {"s[p[t]] = t; __syncthreads(); p[t] = s[0];", "it writes byte 0 of"},
    {"p[t] = s[p[t]]; if (t == 127) s[0] = 1; __syncthreads(); p[t] += s[t];", "thread (0, 0, 0) read at"},
    {"s[t] = t + 1; __syncwarp(); p[t] = s[t ^ 32];", "shared variable s"},
    {"s[t] = t + 1; __syncwarp(t & 16 ? 0xffff0000 : 0xffff); p[t] = s[t ^ 16];", "shared variable s"},
    {"atomicAdd(&flag, 1); if (t == 0) *p = flag;", "shared variable flag"},
    {"((char *)s)[t] = 1; p[t] = ((char *)s)[t ^ 1];", "it reads byte 1 of"},
    {"for (int i = 0; i < 2 + gridDim.x; i++) { s[t] = 1; __syncthreads(); p[t] += s[127 - t] - 1; }",
     "shared variable s"},
    // A thread's own atomic hides neither its earlier plain write nor the other threads' atomics.
    {"if (t == 0) flag = *p + 5; atomicAdd(&flag, 1); __syncthreads(); p[t] = flag;",
     "thread (0, 0, 0) wrote"},
    {"atomicAdd(&flag, 1); if (t == 127) *p = flag;", "thread (127, 0, 0): shared-memory race: it reads"},
    {"v[p[t]] = t + 1; if (t == 127) s[p[0]] = -1; __syncthreads(); p[t] = s[t];", "thread (0, 0, 0) wrote"},
    {"__shared__ int4 q[128]; q[t] = {t, 1, 2, 3}; __syncthreads(); int4 o = q[t ^ 1]; q[t].z = o.x + o.z + "
     "o.w;"
     "__syncthreads(); p[t] = q[t].z;",
     "it writes byte 8 of"},
    // With no fence, the flag publishes nothing.
    {"if (t == 0) { s[0] = 1; atomicExch(&flag, 1); } if (t == 64) { while (!atomicAdd(&flag, 0)); *p = "
     "s[0]; }",
     "thread (0, 0, 0) wrote"},
    {"s[t] = 1; if (t < 64) asm volatile(\"bar.sync 1, 64;\" ::: \"memory\"); else asm volatile(\"bar.sync "
     "2, 64;\" ::: \"memory\"); p[t] = s[t ^ 64];",
     "shared variable s"},
};

EMULATOR_TEST_EACH(a_race_names_both_threads, racy) {
    OK(kjit_launch(test_module(source(racy[_i].body)), "k", KJIT_CONFIG(.grid = {1}, .block = {128}),
                   test_zeros(512)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "shared-memory race");
    CONTAINS(kjit_last_error(), racy[_i].message);
    CONTAINS(kjit_last_error(), _i ? "test.cu:2 with no barrier" : "test.cu:3 with no barrier");
}

// Each leaves `result` in `*p`.
static const struct {
    const char *body;
    int result;
} correct[] = {
    {"s[t] = t; __syncwarp(); int x = s[t ^ 31]; __syncwarp(); s[t] = x; __syncthreads(); if (!t) *p = s[0];",
     31},
    {"s[t] = t; __syncwarp(0xffu << (t & 24)); int x = s[t ^ 7]; if (!t) *p = x;", 7},
    // Lane 2 hears of lane 0 only through lane 1.
    {"if (t == 0) s[0] = 9; if (t < 2) __syncwarp(3); if (t == 1 || t == 2) __syncwarp(6); if (t == 2) *p = "
     "s[0];",
     9},
    {"((char *)s)[t] = 1; ((short *)s)[64 + t] = 2; __syncthreads(); if (!t) *p = s[0] + s[32];", 0x01030103},
    {"if (t % 3) flag = 1; __syncthreads(); if (!t) *p = flag;", 1},
    {"atomicAdd(&flag, 1); __syncthreads(); if (!t) *p = flag;", 128},
    {"int old = flag, seen; do { seen = old; old = atomicCAS(&flag, seen, seen + 2); } while (old != seen); "
     "__syncthreads(); if (!t) *p = flag;",
     256},
    {"while (atomicCAS(&flag, 0, 1)); __threadfence_block(); s[0]++; __threadfence_block(); "
     "atomicExch(&flag, 0); __syncthreads(); if (!t) *p = s[0];",
     128},
    {"s[t] = t; __threadfence_block(); if (atomicAdd(&flag, 1) == 127) { __threadfence_block(); int sum = 0; "
     "for (int i = 0; i < 128; i++) sum += s[i]; *p = sum; }",
     8128},
    // The last warp publishes through one lane, to the first.
    {"if (t >= 96) { s[t] = t; __syncwarp(); if (t == 96) { __threadfence_block(); *(volatile int *)&flag = "
     "1; } }"
     "if (t < 32) { if (!t) { while (!*(volatile int *)&flag); __threadfence_block(); } __syncwarp(); int x "
     "= s[96 + t]; if (t == 5) *p = x; }",
     101},
    {"s[t] = 1; __syncthreads(); if (t < 32) { v[t] += v[t + 32]; for (int by = 16; by; by /= 2) v[t] += v[t "
     "+ by]; } if (!t) *p = s[0];",
     64},
    {"if (t >= 96) { s[t] = t; asm volatile(\"bar.arrive 1, 64;\" ::: \"memory\"); } if (t < 32) { asm "
     "volatile(\"bar.sync 1, 64;\" ::: \"memory\"); if (!t) *p = s[127]; }",
     127},
    // The compiler makes a load of four elements from each of these.
    {"__shared__ int4 q[128]; q[t] = {t, 1, 2, 3}; __syncthreads(); int4 o = q[t ^ 1]; q[t].y = o.x + o.z + "
     "o.w;"
     "__syncthreads(); if (!t) *p = q[0].y;",
     6},
    {"__shared__ char4 q[128]; q[t] = {-1, -2, -4, 0}; __syncthreads(); char4 o = q[t ^ 1]; q[t].w = o.x + "
     "o.y + o.z;"
     "__syncthreads(); if (!t) *p = q[0].w;",
     -7},
    {"__shared__ __align__(16) float q[3]; if (t < 3) q[t] = t + 1; __syncthreads(); *p = q[0] + q[1] + "
     "q[2];",
     6},
    {"s[t] = t; if (t >= 50) return; __syncthreads(); if (!t) *p = s[49];", 49},
};

EMULATOR_TEST_EACH(correct_code_raises_no_alarm, correct) {
    int *p = test_zeros(512);
    OK(kjit_launch(test_module(source(correct[_i].body)), "k", KJIT_CONFIG(.grid = {3}, .block = {128}), p));
    ck_assert_int_eq(test_int_at(p), correct[_i].result);
}

DEVICE_TEST(asynchronous_barriers_and_copies_order_threads) {
    kjit_module *module = test_module("#include <cuda/barrier>\n#pragma nv_diag_suppress static_var_with_dynamic_init\n" SOURCE(
        __global__ void k(int *p) {
            __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
            __shared__ int s[64];
            int t = threadIdx.x;
            if (t == 0) init(&barrier, 64);
            __syncthreads();
            p[t] = t;
            for (int round = 0; round < 3; round++) {
                cuda::memcpy_async(s + t, p + t, cuda::aligned_size_t<4>(4), barrier);
                barrier.arrive_and_wait();
                p[t] = s[(t + 33) % 64] + 100;
                barrier.arrive_and_wait();
            }
        }));
    int *p = test_zeros(256);
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {1}, .block = {64}), p));
    ck_assert_int_eq(test_int_at(p), 335);
}
