// A value from memory that nothing wrote is reported where it is used, and may be copied.
#include "emulator/checks.h"

#include <stdlib.h>

static const char TYPES[] =
    "struct Padded { char a; int b; short c; }; struct Bits { unsigned a : 3, b : 9, c : 20; };"
    "__device__ __noinline__ int twice(int x) { return 2 * x; }"
    "__device__ __noinline__ Padded make(int x) { Padded it; it.a = it.c = 1, it.b = x; return it; }";

static const struct verdict cases[] = {
    {"int x = u[i];\n p[i] = x + 1;",
     .message = "uninitialised read at test.cu:2 of byte 0 of the 16384-byte allocation"},
    {"p[i] = u[i] * 2;", .message = "stored in global memory"},
    {"if (u[i] > 3) atomicAdd(p, 1);", .message = "decides a branch"},
    {"p[i] = p[1000 + (u[i] & 7)];", .message = "decides an address"},
    {"atomicAdd(u, 1);", .message = "uninitialised read"},
    {"__shared__ int s[65]; s[t] = 1; __syncthreads(); p[i] = s[t] + s[t + 1];",
     .message = "byte 256 of the 260-byte shared variable s"},
    {"int a[9]; for (int j = 0; j < 8 + p[999]; j++) a[j] = j; p[i] = 1 + a[8 + p[999]];",
     .message = "a local variable"},
    {"__shared__ int s[64]; s[t] = u[i] + 1;\n __syncthreads();\n p[i] = s[63 - t];",
     .message = "uninitialised read at test.cu:2 "},
    {"int x = t == 5 ? u[i] : 1;\n p[i] = __shfl_xor_sync(~0u, x, 1) + 1;",
     .message = "thread (4, 0, 0): uninitialised read at test.cu:2 "},
    {"p[i] = twice(u[i]);", .message = "uninitialised read"},
    {"((char *)u)[4 * i] = 1; asm(\"\" ::: \"memory\"); p[i] = u[i] % 7;", .message = "byte 1 of"},
    {"atomicOr(u + b, 1u << t % 31); __syncthreads(); p[i] = __popc(u[b]);", .message = "uninitialised read"},
    {"atomicAnd(u + i, 0xff); p[i] = u[i] + 1;", .message = "uninitialised read"},
    {"atomicOr(p + i, u[i]);", .message = "uninitialised read"},
    {"int x = 1; if (t < 20) { for (int by = 16; by; by /= 2)\n x += __shfl_down_sync(0xfffff, x, by);\n if "
     "(!t) p[i] = x; }",
     .message = "undefined shuffle at test.cu:3 from lane "},

    {"int x = 1; if (t < 16) { for (int by = 8; by; by /= 2) x += __shfl_down_sync(0xffff, x, by); if (!t) "
     "p[i] = x; }",
     .result = 16},
    {"p[300 + i] = u[i]; p[i] = 4;", .result = 4},
    {"__shared__ Padded s[64]; s[t] = make(t); __syncthreads(); ((Padded *)u)[i] = s[63 - t]; "
     "__syncthreads(); Padded it = ((Padded *)u)[i ^ 1]; p[i] = it.a + it.b;",
     .result = 63},
    {"Bits *it = (Bits *)u + i; it->b = 6; asm(\"\" ::: \"memory\"); if (it->b == 6) p[i] = it->b + 1;",
     .result = 7},
    {"__shared__ int s[64]; if (t < 9) s[t] = 2; __syncthreads(); int x = ((volatile int *)s)[t] * 3; p[i] = "
     "t < 9 ? x : 1;",
     .result = 6},
    {"int x = t < 16 ? 1 : u[i]; x += __shfl_xor_sync(~0u, x, 1); if (t < 16) p[i] = x + "
     "__popc(__ballot_sync(0xffff, x));",
     .result = 18},
    {"int *word = u + i / 32; if (t % 4) atomicOr(word, 1u << t % 32); else atomicAnd(word, ~(1u << t % "
     "32)); "
     "__syncthreads(); p[i] = __popc(*word);",
     .result = 24},
    {"atomicOr(u + i, 6); p[i] = (u[i] & 4) + 1;", .result = 5},
    {"atomicExch(u + i, 3); p[i] = u[i] + 1;", .result = 4},
};

EMULATOR_TEST_EACH(each_gets_its_verdict, cases) {
    expect_verdict(TYPES, cases[_i], NULL, FOUR_BLOCKS);
}

EMULATOR_TEST_EACH(so_it_does_in_debug_code, cases) {
    expect_verdict(TYPES, cases[_i], "-G", FOUR_BLOCKS);
}

EMULATOR_TEST(a_copy_on_the_device_keeps_bytes_unwritten_and_the_check_can_be_off) {
    for (int is_off = 0; is_off < 2; is_off++) {
        int *first, *second;
        setenv("KJIT_EMULATOR_FLAGS", is_off ? "no-unwritten" : "", 1);
        kjit_module *module = test_module("__global__ void k(int *p) { ++*p; }");
        OK(kjit_alloc(test_device(), &first, 1 << 20));
        OK(kjit_copy(test_device(), first, (int[]){1}, 1));
        OK(kjit_upload(test_device(), &second, first, 2));
        OK(kjit_launch(module, "k", ONE_THREAD, second));
        ck_assert_int_eq(test_int_at(second), 2);
        OK(kjit_launch(module, "k", ONE_THREAD, second + 1));
        FAILS(kjit_synchronize(test_device()), is_off ? KJIT_OK : KJIT_ERROR_CONTEXT_LOST,
              is_off ? "" : "byte 4 of the 8-byte allocation");
        test_close_device();
    }
}
