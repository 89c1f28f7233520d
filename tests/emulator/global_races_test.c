// Races in global memory are found, by PTX's scopes, and right code raises no alarm.
#include "emulator/checks.h"
#include "emulator/instruction.h"

#include <stdlib.h>
#include <sys/resource.h>

#define PASS(fence, write, read) \
    "if (i == 0) { p[1] = 5; " fence "; " write "; } if (i == 64) { " read "; p[0] = p[1]; }"
#define LOCK(enter, leave)                                                                       \
    "if (t % 32 == 0) { while (atomicCAS(p + 1, 0, 1)); " enter "; ++*(volatile int *)p; " leave \
    "; atomicExch(p + 1, 0); }"
#define SPIN "while (!atomicAdd(p + 2, 0))"
#define PTX(text) "asm volatile(\"" text "\" :: \"l\"(p + 2) : \"memory\")"
#define POLL(order)                                                                                         \
    PTX("{ .reg .b32 x; .reg .pred z; again: ld." order ".b32 x, [%0]; setp.eq.b32 z, x, 0; @z bra again; " \
        "}")

static const struct verdict cases[] = {
    {"p[t] = i;", .message = "block (1, 0, 0), thread (0, 0, 0): global-memory race: it writes byte 0 of the "
                             "16384-byte allocation at 0x"},
    {"if (b == 0) p[t] = 1;\n if (b == 3) u[t] = p[63 - t];",
     .message = "which thread (63, 0, 0) of block (0, 0, 0) wrote at test.cu:2 with no barrier in between; "
                "blocks are"},
    {"u[i] = p[5]; if (i == 255) p[5] = 1;", .message = "read at test.cu:2"},
    {"p[i] = i; u[i] = p[i ^ 1];", .message = "__syncwarp() between them"},
    {"p[i] = i; __syncwarp(); u[i] = p[i ^ 32];", .message = "__syncthreads() between them"},
    {"p[i] = i; __syncthreads(); u[i] = p[i ^ 64];", .message = "global-memory race"},
    {"((char *)p)[i] = 1; if (i == 200) u[0] = p[1];", .message = "it reads byte 4"},
    {"atomicAdd(p, 1); if (i == 255) u[0] = *p;", .message = "one is atomic and the other is not"},
    // Writes of one value may race with each other, but not with what the last of their threads does next.
    {"*p = 0; if (i == 255) atomicAdd(p, 1);", .message = "one is atomic and the other is not"},
    {"if (!t) *p = 7; __syncthreads(); if (i == 255) *p = 8;", .message = "of block (0, 0, 0) wrote"},
    {"__shared__ int n; n = 0; __syncwarp(); if (t == 63) atomicAdd(&n, 1); __syncthreads(); p[i] = n;",
     .message = "shared-memory race"},
    {"atomicAdd_block(p, 1);", .message = "give both a wider scope"},
    {"if (!t) *(volatile int *)p = b + 1;", .message = "global-memory race"},
    {PASS("", "atomicExch(p + 2, 1)", SPIN), .message = "it reads byte 4"},
    {PASS("__threadfence_block()", "atomicExch(p + 2, 1)", SPIN), .message = "it reads byte 4"},
    {PASS("", PTX("st.release.gpu.b32 [%0], 1;"), POLL("relaxed.gpu")), .message = "it reads byte 4"},
    {PASS("__threadfence()", "atomicExch(p + 2, 1); p[1] = 6", SPIN), .message = "it reads byte 4"},
    // The reader counts itself in, and does not wait for the others.
    {PASS("__threadfence()", "atomicAdd(p + 2, 1)", "atomicAdd(p + 2, 1)"), .message = "it reads byte 4"},
    {PASS("__threadfence()", "atomicAdd(p + 2, 1)", "atomicAdd(p + 2, 1); __threadfence()"),
     .message = "it reads byte 4"},
    {LOCK("", "__threadfence()"), .message = "race"},
    {LOCK("__threadfence()", ""), .message = "race"},
    {LOCK("__threadfence_block()", "__threadfence()"), .message = "of block (0, 0, 0)"},
    // Only the first holder lacks its fence, so the order in which they run must not hide it.
    {LOCK("if (i) __threadfence()", "__threadfence()"), .message = "race"},

    {"p[i] = i + 1; __syncthreads(); u[i] = p[i ^ 63];", .result = 1},
    {"((char *)p)[t * 4 + b] = b + 1;", .result = 0x04030201},
    // Groups of eight lanes in a row are moved as one, among groups that are not.
    {"u[b * 256 + (t & 8 ? 255 - t : t + t / 16)] = t + 1; __syncthreads(); int x = t ^ 32; x = u[b * 256 + "
     "(x & 8 ? 255 - x : x + x / 16)]; atomicAdd(p, x == (t ^ 32) + 1);",
     .result = 256},
    {"*p = 7;", .result = 7},
    {"p[1] = 7; __threadfence(); if (atomicAdd(p + 2, 1) == 255) *p = ++p[1 + p[9]];", .result = 8},
    {"atomicAdd(p, 1); atomicAdd_block(p + 1 + b, 1); if (t > *(volatile int *)(p + 9)) atomicMax(p + 9, t);",
     .result = 256},
    {PASS("__threadfence()", "atomicExch(p + 2, 1)", SPIN), .result = 5},
    {PASS("__threadfence()", "*(volatile int *)(p + 2) = 1", "while (!*(volatile int *)(p + 2))"),
     .result = 5},
    {PASS("", PTX("st.release.gpu.b32 [%0], 1;"), POLL("acquire.gpu")), .result = 5},
    {PASS("", PTX("st.release.gpu.b32 [%0], 1;"), POLL("relaxed.gpu") "; __threadfence()"), .result = 5},
    {LOCK("__threadfence()", "__threadfence()"), .result = 8},
    {"while (atomicCAS(p + 1, 0, 1)); __threadfence(); ++*p; __threadfence(); *(volatile int *)(p + 1) = 0;",
     .result = 256},
    // A slot that is claimed once needs no fence before it is filled.
    {"if (!atomicCAS(p + 2, 0, 1)) { p[1] = 9; __threadfence(); atomicExch(p + 2, 2); } while (atomicAdd(p + "
     "2, 0) != 2); if (i == 255) *p = p[1];",
     .result = 9},
    // The last block sums, with the fence before the barrier, and with it after.
    {"p[8 + i] = 1; __threadfence(); __syncthreads(); if (__syncthreads_or(!t && atomicAdd(p + 1, 1) == 3)) "
     "for (int j = t; j < 256; j += 64) atomicAdd(p, p[8 + j]);",
     .result = 256},
    {"p[8 + i] = 1; __syncthreads(); if (!t) { __threadfence(); if (atomicAdd(p + 1, 1) == 3) for (int j = "
     "0; j < 256; j++) *p += p[8 + j]; }",
     .result = 256},
    // Look-back: each block passes its total on, behind a flag.
    {"volatile int *flags = p + 8; if (!t) { while (b && !flags[b - 1]); __threadfence(); p[16 + b] = p[15 + "
     "b] + 2; __threadfence(); flags[b] = 1; if (b == 3) *p = p[19]; }",
     .result = 8},
};

EMULATOR_TEST_EACH(each_gets_its_verdict, cases) {
    // The cases take turns at the code for each width of the host's vectors.
    kjit_emu_vectors = (enum vectors)(_i % (kjit_emu_vectors + 1));
    expect_verdict("", cases[_i], NULL, FOUR_BLOCKS);
}

EMULATOR_TEST(the_strict_setting_reports_equal_writes_and_the_check_can_be_off) {
    setenv("KJIT_EMULATOR_FLAGS", "no-unwritten, strict", 1);
    expect_verdict("", (struct verdict){"*p = 7;", .message = "global-memory race"}, NULL, FOUR_BLOCKS);
    test_close_device();
    setenv("KJIT_EMULATOR_FLAGS", "no-races", 1);
    expect_verdict("", (struct verdict){"p[t] = i;", .result = 192}, NULL, FOUR_BLOCKS);
    setenv("KJIT_EMULATOR_FLAGS", "no-race", 1);
    FAILS(kjit_device_open(NULL, &(kjit_device *){NULL}), KJIT_ERROR_ARGUMENT,
          "has \"no-race\"; its words are");
}

EMULATOR_TEST(shadow_memory_does_not_grow_with_the_threads) {
    struct rusage before, after;
    const char *body = "if (p[100 + t] == 0) { __threadfence(); atomicAdd(p, 1); }";
    expect_verdict("", (struct verdict){body, .result = 256}, NULL, FOUR_BLOCKS);
    getrusage(RUSAGE_SELF, &before);
    expect_verdict("", (struct verdict){body, .result = 1 << 17}, NULL,
                   (kjit_config){.grid = {512}, .block = {256}});
    getrusage(RUSAGE_SELF, &after);
    ck_assert_int_lt(after.ru_maxrss - before.ru_maxrss, 20 << 10);
}

static const struct verdict volatiles[] = {
    {"__shared__ volatile int s[64]; s[t] = 1; __syncthreads(); s[t] += s[t ^ 32]; if (!t) p[i] = s[0];",
     .message = "shared-memory race"},
    {"__shared__ volatile int s[64]; s[t] = 1; __syncthreads(); for (int d = 32; d; d /= 2) if (t < d) s[t] "
     "+= s[t + d]; if (!t) p[i] = s[0];",
     .result = 64},
    // One thread reads a flag for its whole block.
    {"__shared__ int seen; volatile int *flag = p + 9; if (!t) { if (b == 1) *flag = 1; seen = *flag; } "
     "__syncthreads(); if (seen || !b) p[64 + i] = 1; if (!i) *p = 3;",
     .result = 3},
};

EMULATOR_TEST_EACH(volatile_data_races_and_a_volatile_flag_does_not, volatiles) {
    expect_verdict("", volatiles[_i], NULL, FOUR_BLOCKS);
    test_close_device();
    expect_verdict("", volatiles[_i], "-G", FOUR_BLOCKS);
}

static const struct verdict barriers[] = {
    {"if (t < 16)\n __syncthreads();\n p[i] = 1;",
     .message = "test.cu:3, block (0, 0, 0), thread (0, 0, 0): divergent barrier: this thread waits here, "
                "and thread (32, 0, 0) skips"},
    {"if (t >= 40) return;\n __syncthreads();\n if (t < 9) { p[i] = 1;\n __syncthreads(); }",
     .message = "skips the barrier"},
    {"for (int j = t; j < 100; j += 64) {\n p[b * 128 + j] = 1;\n __syncthreads(); }",
     .message = "skips the barrier"},
    {"__shared__ int s[64]; if (t >= 40) { p[i] = 0;\n return; }\n s[t] = t;\n __syncthreads();\n p[i] = "
     "s[39 - t];",
     .result = 39},
    {"for (int j = 0; j < 3; j++) {\n __syncthreads();\n if (t == j + 1) return;\n p[i]++; }", .result = 3},
    {"__shared__ char a[3], c[17]; a[t % 3] = 1; if (!t) *(int *)(c + p[9]) = t; __syncthreads(); p[i] = "
     "a[p[9]] + c[p[9]];",
     .message = "misaligned write of 4 bytes"},
};

EMULATOR_TEST_EACH(skipping_a_barrier_is_not_returning_and_shared_variables_are_packed, barriers) {
    expect_verdict("", barriers[_i], NULL, FOUR_BLOCKS);
}
