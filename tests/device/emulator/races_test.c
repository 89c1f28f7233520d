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
     "it writes 256 bytes into the 512-byte shared variable s, which thread (63, 0, 0) read at "},
    {"s[t] = t + 1;\n p[t] = s[t ^ 1];",
     "it reads 4 bytes into the 512-byte shared variable s, which thread (1, 0, 0) wrote at "},
    {"s[p[t]] = t; __syncthreads(); p[t] = s[0];", "it writes 0 bytes into"},
    {"p[t] = s[p[t]]; if (t == 127) s[0] = 1; __syncthreads(); p[t] += s[t];", "thread (0, 0, 0) read at"},
    {"s[t] = t + 1; __syncwarp(); p[t] = s[t ^ 32];", "shared variable s"},
    {"s[t] = t + 1; __syncwarp(t & 16 ? 0xffff0000 : 0xffff); p[t] = s[t ^ 16];", "shared variable s"},
    {"atomicAdd(&flag, 1); if (t == 0) *p = flag;", "shared variable flag"},
    {"((char *)s)[t] = 1; p[t] = ((char *)s)[t ^ 1];", "it reads 1 bytes into"},
    {"for (int i = 0; i < 3 + *p; i++) { s[t] = 1; __syncthreads(); p[t] += s[127 - t] - 1; }",
     "shared variable s"},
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
