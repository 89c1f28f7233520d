// PTX's memory model, rule by rule, and what the emulator allows beyond it unless it is strict.
#include "emulator/checks.h"

#include <stdlib.h>

static const char HELPERS[] =
    "#define S(at) \"r\"(unsigned(__cvta_generic_to_shared(at)))\n"
    "#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : \"memory\");\n"
    "#define OTHER(at) \"r\"(other(at))\n"
    "#define FIRST if (i == 0)\n"
    "#define SECOND if (i == 64)\n"
    "#define MEET(order) PTX(\"barrier.cluster.arrive\" order \"; barrier.cluster.wait;\")\n"
    "#define START __shared__ __align__(16) int s[64]; __shared__ long long bar; "
    "if (!t) PTX(\"mbarrier.init.shared.b64 [%0], 1;\", S(&bar)) MEET(\"\")\n"
    "#define INIT __shared__ long long bar; if (!t) PTX(\"mbarrier.init.shared.b64 [%0], 1;\", S(&bar))\n"
    "#define ARRIVE(how) PTX(\"mbarrier.arrive\" how \".shared::cluster.b64 _, [%0];\", OTHER(&bar))\n"
    "#define WAIT(how) PTX(\"{ .reg .pred z; again: mbarrier.try_wait.parity\" how \".shared.b64 z, [%0], 0; "
    "@!z bra again; }\", S(&bar))\n"
    "#define EXPECT PTX(\"mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;\", S(&bar))\n"
    "#define LOAD(to, barrier) PTX(\"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
    "[%1], 256, [%2];\", to, \"l\"(p + 512), barrier)\n"
    "#define STORE PTX(\"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; "
    "cp.async.bulk.commit_group;\", \"l\"(p), S(s))\n"
    "#define STORED PTX(\"cp.async.bulk.wait_group.read 0;\")\n"
    "#define PROXY(space) PTX(\"fence.proxy.async\" space \";\")\n"
    "#define REFILL(reader, filler) START __shared__ long long empty; if (!t) { s[0] = 1; "
    "PTX(\"mbarrier.init.shared.b64 [%0], 1;\", S(&empty)) PROXY(\"\") } __syncthreads(); "
    "FIRST { int x = s[0]; reader PTX(\"mbarrier.arrive.shared.b64 _, [%0];\", S(&empty)) *p = x; } "
    "if (i == 32) { { long long &bar = empty; WAIT(\"\") } filler EXPECT LOAD(S(s), S(&bar)) WAIT(\"\") }\n"
    "#define POLL(order) PTX(\"{ .reg .b32 x; .reg .pred z; again: ld.\" order \".gpu.b32 x, [%0]; "
    "setp.eq.b32 z, x, 0; @z bra again; }\", \"l\"(p + 2))\n"
    "#define RAISE(fence) PTX(fence \"; st.relaxed.gpu.b32 [%0], 1;\", \"l\"(p + 2))\n"
    "#define PREFETCH(from, turns) int sum = 0, next = 0; _Pragma(\"unroll 1\") for (int j = 0; j < turns + "
    "p[999]; j++) { sum += next; __syncthreads(); asm volatile(\"ld.b32 %0, [%1];\" : \"=r\"(next) : "
    "\"l\"(from)); next *= 3; }\n"
    "__device__ unsigned other(const void *at) { unsigned to; asm(\"mapa.shared::cluster.u32 %0, %1, %2;\" : "
    "\"=r\"(to) : S(at), \"r\"(blockIdx.x ^ 1)); return to; }";

#define ONE_CLUSTER ((kjit_config){.grid = {2}, .block = {64}, .cluster = {2}})
#define TOO_WEAK "the barrier between them is relaxed, or its scope is too narrow"

// These have the same verdict with and without `strict`.
static const struct verdict rules[] = {
    // What a thread has observed comes before its own plain store.
    {"if (atomicInc((unsigned *)p, 999) == 127) *p = 7;", .result = 7},
    {"if (__syncthreads_or(!t && atomicAdd(p, 1) == 1) && t == 40) *p = 7;", .result = 7},
    {"SECOND PTX(\"red.relaxed.gpu.add.s32 [%0], 1;\", \"l\"(p + 2)) FIRST { POLL(\"relaxed\") p[2] = 0; *p "
     "= 7; }",
     .result = 7},
    {"if (atomicAdd(p, 1) == 5) *p = 7;", .message = "one is atomic and the other is not"},
    {"atomicAdd(p, 1); if (i == 127) *p = 7;", .message = "one is atomic and the other is not"},
    {"if (!t) { p[1 + b] = 3; if (atomicAdd(p, 1) == 1) *p = p[1 + p[999]]; }", .message = "it reads byte 4"},
    {"if (!t && atomicAdd_block(p, 1) == 1) *p = 7;", .message = "race"},
    {"if (t || atomicAdd(p, 1) < 1) return; *p = 7;", .result = 7},
    {"__shared__ int n; if (!t) n = atomicAdd(p, 1) + 1; __syncthreads(); if (n == 2 && t == 40) *p = 7;",
     .result = 7},
    {"__shared__ bool last; if (!t) { last = false; if (atomicAdd(p, 1) == 1) { u[0] = 1; PTX(\"\") last = "
     "true; } } __syncthreads(); if (last && t == 40) *p = 7;",
     .result = 7},
    {"if (!t) atomicAdd(p, 1); FIRST { while (atomicAdd(p, 0) < 2); *p = 7; }", .result = 7},
    // The thread with the last index comes last only by chance, whatever else its ticket decides.
    {"int at = atomicAdd(p, 1); if (at < 999) u[at] = 1; if (i == 127) *p = 7;",
     .message = "one is atomic and"},
    {"for (int at; (at = atomicAdd(p, 1)) < 999;) u[at] = 1; if (i == 127) *p = 7;",
     .message = "one is atomic and"},
    {"if (!atomicAdd(p, 1)) *u = 1; if (i == 127) u[1] = *p;", .message = "one is atomic and"},
    {"__shared__ int n, list[64]; if (!t) n = 0; __syncthreads(); list[t] = atomicAdd(&n, 1); if (t == 63) "
     "p[b] = n; __syncthreads(); u[i] = list[t ^ 1];",
     .message = "one is atomic and"},

    // Only __syncwarp orders a warp's accesses.
    {"p[i] = i; u[i] = __shfl_xor_sync(~0u, t, 1) + p[i ^ 1];", .message = "as no shuffle, vote"},
    {"p[i] = i; if (__any_sync(~0u, t > 3)) u[i] = p[i ^ 1];", .message = "__syncwarp() between"},
    {"p[i] = i; if (t < 2) u[i] = __match_any_sync(3, t) + p[i ^ 1];", .message = "__syncwarp() between"},
    {"START if (t < 32) { PTX(\"stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};\", S(s + t % 8 * 4), "
     "\"r\"(t)) "
     "u[i] = s[31 - t]; }",
     .message = "__syncwarp() between"},

    // A read-only load.
    {"p[i] = 1; __syncthreads(); u[i] = __ldg(p + (i ^ 32));", .message = "stale read"},
    {"p[i] = 1; PTX(\"\") u[i] = __ldg(p + i + p[999]);", .message = "stale read"},
    {"int x = __ldg(p + (i ^ 32)); __syncthreads(); p[i] = x + 1;", .message = "stale read"},
    {"p[2 * i] = 1 + __ldg(p + 2 * i + 1);", .result = 1},

    // Fences in one direction.
    {"FIRST { p[1] = 5; RAISE(\"fence.release.gpu\") } SECOND { POLL(\"relaxed\") "
     "PTX(\"fence.acquire.gpu;\") *p = p[1]; }",
     .result = 5},
    {"FIRST { p[1] = 5; RAISE(\"fence.acquire.gpu\") } SECOND { POLL(\"acquire\") *p = p[1]; }",
     .message = "it reads byte 4"},
    {"FIRST { p[1] = 5; RAISE(\"fence.release.gpu\") } SECOND { POLL(\"relaxed\") "
     "PTX(\"fence.release.gpu;\") *p = p[1]; }",
     .message = "it reads byte 4"},

    // Barriers that are relaxed or narrow.
    {"FIRST p[1] = 5; MEET(\".relaxed\") SECOND *p = p[1];", .message = TOO_WEAK},
    {"FIRST { p[1] = 5; PTX(\"fence.acq_rel.cluster;\") } MEET(\".relaxed\") SECOND *p = p[1];", .result = 5},
    {"START FIRST { p[1] = 5; ARRIVE(\".release.cluster\") } SECOND { WAIT(\".acquire.cluster\") *p = p[1]; "
     "}",
     .result = 5},
    {"START FIRST { p[1] = 5; ARRIVE(\".relaxed.cluster\") } SECOND { WAIT(\".acquire.cluster\") *p = p[1]; "
     "}",
     .message = TOO_WEAK},
    {"START FIRST { p[1] = 5; ARRIVE(\".release.cluster\") } SECOND { WAIT(\".relaxed.cluster\") *p = p[1]; "
     "}",
     .message = TOO_WEAK},
    {"START FIRST { p[1] = 5; ARRIVE(\"\") } SECOND { WAIT(\".acquire.cluster\") *p = p[1]; }",
     .message = TOO_WEAK},
    {"START FIRST { p[1] = 5; ARRIVE(\".release.cluster\") } SECOND { WAIT(\"\") *p = p[1]; }",
     .message = TOO_WEAK},
    {"START FIRST { p[1] = 5; PTX(\"fence.release.cluster;\") ARRIVE(\".relaxed.cluster\") } "
     "SECOND { WAIT(\".relaxed.cluster\") PTX(\"fence.acquire.cluster;\") *p = p[1]; }",
     .result = 5},
    {"START FIRST { EXPECT LOAD(S(s), S(&bar)) WAIT(\".relaxed.cta\") *p = s[0]; }", .message = TOO_WEAK},

    // A cluster's barrier waits for the thread's own arrival too.
    {"PTX(\"barrier.cluster.wait;\")", .message = "with no arrival before it"},
    {"MEET(\"\") PTX(\"barrier.cluster.wait;\")", .message = "with no arrival before it"},

    // An mbarrier's users must come after its initialization, and not by chance.
    {"INIT if (!t) PTX(\"mbarrier.arrive.shared.b64 _, [%0];\", S(&bar)) __syncwarp(); WAIT(\"\")",
     .message =
         "thread (32, 0, 0): shared-memory race: it uses an mbarrier that thread (0, 0, 0) initialized"},
    {"MEET(\"\") INIT __syncthreads(); SECOND ARRIVE(\".release.cluster\") MEET(\"\")",
     .message = "of block 0 of the cluster initialized"},
    {"INIT PTX(\"fence.mbarrier_init.release.cluster;\") MEET(\".relaxed\") if (!t) "
     "ARRIVE(\".release.cluster\") WAIT(\"\") FIRST *p = 2;",
     .result = 2},

    // What an mbarrier cannot do.
    {"START FIRST PTX(\"{ .reg .pred z; .reg .b64 a; mapa.u64 a, %0, 1; mbarrier.test_wait.parity.b64 z, "
     "[a], 0; }\", "
     "\"l\"(&bar)) MEET(\"\")",
     .message = "another block may only arrive at it"},
    {"START FIRST PTX(\"mbarrier.init.shared.b64 [%0], %1;\", S(s), \"r\"(*p + (1 << 20)))",
     .message = "cannot count 1048576"},
    {"START FIRST PTX(\"mbarrier.init.shared.b64 [%0], %1;\", S(s), \"r\"(*p))", .message = "cannot count 0"},
    {"START FIRST { EXPECT LOAD(OTHER(s), S(&bar)) } MEET(\"\")", .message = "both must be in one block"},

    // A block's life.
    {"START FIRST { EXPECT LOAD(S(s), S(&bar)) }",
     .message = "ends while this copy may still use its shared memory"},
    {"START s[t] = 4; PROXY(\"\") __syncthreads(); FIRST STORE",
     .message = "commit the copy and wait for it"},
    {"START FIRST ARRIVE(\".release.cluster\")", .message = "which may have ended"},
    {"__shared__ int s; MEET(\".relaxed\") FIRST PTX(\"st.shared::cluster.b32 [%0], 1;\", OTHER(&s)) "
     "MEET(\".relaxed\") FIRST *p = 2;",
     .result = 2},
    {"__shared__ int s; if (!t) s = 0; MEET(\"\") FIRST PTX(\"red.shared::cluster.add.s32 [%0], 1;\", "
     "OTHER(&s)) "
     "SECOND { while (!*(volatile int *)&s); *p = 2; }",
     .result = 2},

    // The async proxy.
    {"START s[t] = 4; __syncthreads(); FIRST { STORE STORED }", .message = "no fence.proxy.async"},
    {"START PROXY(\"\") s[t] = 4; __syncthreads(); FIRST { STORE STORED }",
     .message = "no fence.proxy.async"},
    {"START s[t] = 4; FIRST PROXY(\"\") __syncthreads(); FIRST { STORE STORED }",
     .message = "no fence.proxy.async"},
    {"START s[t] = 4; PROXY(\".global\") __syncthreads(); FIRST { STORE STORED }",
     .message = "no fence.proxy.async"},
    {"START s[t] = 4; PROXY(\".shared::cta\") __syncthreads(); FIRST { STORE STORED }", .result = 4},
    {"START s[t] = 4; __syncthreads(); FIRST { PROXY(\"\") STORE STORED }", .result = 4},
    {"START FIRST { p[512] = 4; EXPECT LOAD(S(s), S(&bar)) WAIT(\"\") }", .message = "no fence.proxy.async"},
    {"START FIRST { p[512] = 4; PROXY(\".global\") EXPECT LOAD(S(s), S(&bar)) WAIT(\"\") *p = s[0]; }",
     .result = 4},
    {"REFILL(, )", .message = "no fence.proxy.async"},
    {"REFILL(__syncwarp(1);, )", .message = "no fence.proxy.async"},
    {"REFILL(PROXY(\".shared::cta\"), )", .result = 1},
    {"REFILL(, PROXY(\".shared::cta\"))", .result = 1},

    // A load counts as soon as its value is used, however late.
    {"START s[t] = 1; PREFETCH(s + (t ^ 32), 2) s[t] = sum; __syncthreads(); p[i] = next;",
     .message = "shared-memory race"},
    {"START s[t] = 1; PREFETCH(s + (t ^ 32), 2) s[t] = sum; __syncthreads(); if (t == 9 + p[999]) p[i] = "
     "next;",
     .message = "shared-memory race"},
    {"PREFETCH(p + (i ^ 64), 2) if (b) p[i] = sum + 1; else u[i] = sum;", .message = "global-memory race"},
};

static void expect_both_ways(struct verdict usually, struct verdict strictly) {
    expect_verdict(HELPERS, usually, NULL, ONE_CLUSTER);
    test_close_device();
    setenv("KJIT_EMULATOR_FLAGS", "strict", 1);
    expect_verdict(HELPERS, strictly, NULL, ONE_CLUSTER);
}

EMULATOR_TEST_EACH(each_rule_holds, rules) {
    expect_both_ways(rules[_i], rules[_i]);
}

// In the manual's order. Each gives its result, and with `strict` its message.
static const struct verdict allowances[] = {
    {"*p = 7;", "global-memory race", 7},
    {"int old = *p, seen; do old = atomicCAS(p, seen = old, old + 1); while (old != seen);", "race", 128},
    {"FIRST { p[1] = 5; RAISE(\"fence.gpu\") } SECOND { while (!atomicAdd(p + 2, 0)); *p = p[1]; }",
     "it reads byte 4", 5},
    {"if (i == 1) { p[1] = 5; __threadfence(); } __syncthreads(); FIRST RAISE(\"\") SECOND { "
     "POLL(\"acquire\") *p = p[1]; }",
     "it reads byte 4", 5},
    {"FIRST __stcg(p + 2, 1); SECOND { while (!__ldcg(p + 2)) __threadfence(); *p = 5; }", "race", 5},
    {"__shared__ volatile int s[64]; s[t] = 1; __syncthreads(); if (t < 32) for (int d = 32; d; d /= 2) s[t] "
     "+= s[t + d]; FIRST *p = s[0];",
     "__syncwarp() between", 64},
    {"__shared__ volatile int s[64]; s[t] = t; __syncthreads(); if (t < 32) for (int d = 32; d; d /= 2) if "
     "(s[t + d] > s[t]) s[t] = s[t + d]; FIRST *p = s[0];",
     "__syncwarp() between", 63},
    {"START s[t] = 1; PREFETCH(s + (t ^ 32), 2) s[t] = sum; __syncthreads(); p[i] = s[63 - t];",
     "shared-memory race", 3},
    {"PREFETCH(p + 64 * (b + j) + t, 2) p[i] = sum + 1;", "global-memory race", 1},
    {"p[i] = 1 + __ldg(p + i);", "stale read", 1},
    {"START if (!b) { s[t] = 1; PROXY(\"\") __syncthreads(); p[t] = s[63 - t]; __syncthreads(); FIRST { "
     "EXPECT LOAD(S(s), S(&bar)) WAIT(\"\") } }",
     "no fence.proxy.async", 1},
    {"REFILL(__threadfence_block();, )", "no fence.proxy.async", 1},
    {"START if (!t) { s[0] = 1; PROXY(\"\") } MEET(\"\") FIRST { *p = ((volatile int *)s)[0]; PROXY(\"\") "
     "ARRIVE(\"\") EXPECT WAIT(\"\") } "
     "SECOND { WAIT(\"\") LOAD(OTHER(s), OTHER(&bar)) }",
     TOO_WEAK, 1},
};

EMULATOR_TEST_EACH(strict_turns_off_each_allowance, allowances) {
    const struct verdict it = allowances[_i];
    expect_both_ways((struct verdict){it.body, .result = it.result}, it);
}

// Three warps read, and all but one tell the fourth, which then writes.
EMULATOR_TEST(a_barrier_that_leaves_out_one_reader_does_not_cover_it) {
    static const char form[] = "__shared__ int s; __shared__ long long bar; if (!t) { s = 1; "
                               "PTX(\"mbarrier.init.shared.b64 [%%0], 64;\", S(&bar)) } __syncthreads(); "
                               "if (t < 96) { p[t] = s; if (t / 32 != %d) PTX(\"mbarrier.arrive.shared.b64 "
                               "_, [%%0];\", S(&bar)) } else if (t == 96) { WAIT(\"\") s = 2; }";
    static const char numbered[] = "__shared__ int s; if (!t) s = 1; __syncthreads(); if (t < 96) p[t] = s; "
                                   "if (t / 32 != %d) PTX(\"bar.sync 1, 96;\") if (t == 96) s = 2;";
    for (int i = 0; i < 6; i++) {
        const struct verdict it = {test_format(i < 3 ? form : numbered, i % 3),
                                   .message = test_format("which thread (%d, 0, 0) read", i % 3 * 32)};
        expect_verdict(HELPERS, it, NULL, (kjit_config){.grid = {1}, .block = {128}});
        test_close_device();
    }
}

// Each turn of the loop moves the ticket on by one register.
EMULATOR_TEST(a_ticket_that_is_too_hard_to_follow_excuses_nothing) {
    const char *moves = "";
    for (int i = 1; i <= 20; i++) moves = test_format("mov.b32 a%d, a%d; %s", i, i - 1, moves);
    const char *body =
        test_format("int at = atomicAdd(p, 1); asm volatile(\"{ .reg .b32 a<21>, j; .reg .pred z; mov.b32 "
                    "a0, %%0; mov.b32 j, 0; again: %s add.s32 j, j, 1; setp.lt.s32 z, j, 20; @z bra again; "
                    "mov.b32 %%0, a20; }\" : \"+r\"(at)); if (at < 999) u[at] = 1; if (i == 255) *p = 7;",
                    moves);
    expect_verdict("", (struct verdict){body, .message = "one is atomic and"}, NULL, FOUR_BLOCKS);
}

EMULATOR_TEST(memcpy_async_refills_a_buffer_with_no_fence) {
    const char *body =
        "__shared__ __align__(16) int s[64]; __shared__ cuda::barrier<cuda::thread_scope_block> bar; if (!t) "
        "init(&bar, 64); __syncthreads(); int sum = 1; for (int j = 0; j < 2; j++) { if (!t) "
        "cuda::memcpy_async(s, p + 512, cuda::aligned_size_t<16>(256), bar); bar.arrive_and_wait(); sum += "
        "s[t]; bar.arrive_and_wait(); } p[i] = sum;";
    const char *header = "#include <cuda/barrier>";
    expect_verdict(header, (struct verdict){body, .result = 1}, NULL, FOUR_BLOCKS);
    expect_verdict(header, (struct verdict){body, .result = 1}, "-G", FOUR_BLOCKS);
    test_close_device();
    setenv("KJIT_EMULATOR_FLAGS", "strict", 1);
    expect_verdict(header, (struct verdict){body, .message = "no fence.proxy.async"}, NULL, FOUR_BLOCKS);
}

EMULATOR_TEST(one_thread_frees_what_its_warpgroup_read_before_a_product) {
    static const char form[] =
        "START __shared__ __align__(256) int z[256]; z[t] = z[t + 128] = s[t / 2] = 0; PROXY(\"\") "
        "__syncthreads(); int x = 0; %s PTX(\"{ .reg .f32 d<4>; wgmma.fence.sync.aligned; "
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, {%%1, %%1, %%1, %%1}, %%0, 0, "
        "1, 1, 0; wgmma.commit_group.sync.aligned; }\", \"l\"(__cvta_generic_to_shared(z) >> 4), \"r\"(x)) "
        "%s PTX(\"wgmma.wait_group.sync.aligned 0;\") FIRST { EXPECT LOAD(S(s), S(&bar)) WAIT(\"\") } p[i] = "
        "x + 1;";
    const kjit_config shape = {.grid = {1}, .block = {128}, .cluster = {1}};
    expect_verdict(HELPERS, (struct verdict){test_format(form, "x = s[63 - t / 2];", ""), .result = 1}, NULL,
                   shape);
    expect_verdict(
        HELPERS,
        (struct verdict){test_format(form, "", "x = s[63 - t / 2];"), .message = "shared-memory race"}, NULL,
        shape);
}

EMULATOR_TEST(a_used_load_races_though_those_before_and_after_it_go_unused) {
    const char *body = "int x; asm volatile(\"ld.b32 %0, [%1];\" : \"=r\"(x) : \"l\"(p)); if (b == 5 + p[9]) "
                       "u[t] = x; if (b == 40 && !t) *p = 1;";
    const kjit_config shape = {.grid = {41}, .block = {32}};
    expect_verdict("", (struct verdict){body, .message = "of block (5, 0, 0) read"}, NULL, shape);
}

// Each warp of block 0 holds the value across a barrier.
EMULATOR_TEST(so_does_one_of_many_that_are_held_at_once) {
    static const char form[] =
        "int x; if (!b) { asm volatile(\"ld.b32 %%0, [%%1];\" : \"=r\"(x) : \"l\"(p)); __syncthreads(); if "
        "(t == %d + p[99]) *u = x; } else if (!t) *p = 1;";
    const kjit_config shape = {.grid = {2}, .block = {1024}};
    expect_verdict("", (struct verdict){test_format(form, -1), .result = 1}, NULL, shape);
    expect_verdict("", (struct verdict){test_format(form, 165), .message = "of block (0, 0, 0) read"}, NULL,
                   shape);
}

// Lane 0 of each block uses its word, but only block 5 uses the word that is overwritten.
EMULATOR_TEST(so_does_one_of_many_that_only_some_lanes_use) {
    const char *body = "int x; asm volatile(\"ld.b32 %0, [%1];\" : \"=r\"(x) : \"l\"(p + t)); if (t == (b == "
                       "5) + p[99]) u[b] = x; if (b == 40 && t == 1) p[1] = 1;";
    const kjit_config shape = {.grid = {41}, .block = {32}};
    expect_verdict("", (struct verdict){body, .message = "global-memory race"}, NULL, shape);
}

EMULATOR_TEST(past_the_limit_such_loads_count_as_used) {
    const char *body = "int x[3]; if (!b) { for (int &it : x) asm volatile(\"ld.b32 %0, [%1];\" : \"=r\"(it) "
                       ": \"l\"(p)); __syncthreads(); for (int j = 0; j < 3; j++) if (t == 800 + p[99 + j] + "
                       "999 * (j != 1)) u[j] = x[j]; } else if (!t) *p = 1;";
    const kjit_config shape = {.grid = {2}, .block = {1024}};
    expect_verdict("", (struct verdict){body, .message = "of block (0, 0, 0) read"}, NULL, shape);
}

EMULATOR_TEST(a_file_of_the_user_s_has_no_allowance_whatever_its_name) {
    const char *body = "\n#line 1 \"cooperative_groups.h\"\n__shared__ int s[64]; s[t] = t; u[i] = "
                       "__shfl_xor_sync(~0u, t, 1); p[i] = s[t ^ 1];";
    expect_verdict("", (struct verdict){body, .message = "__syncwarp() between"}, NULL, FOUR_BLOCKS);
}

EMULATOR_TEST(nor_has_a_saved_module_s_header) {
    kjit_module *module;
    kjit_image *image;
    test_write("cooperative_groups_demo.cuh",
               "__global__ void k(int *p) { __shared__ int s[32]; int t = threadIdx.x; s[t] = t; p[t + 32] = "
               "__shfl_xor_sync(~0u, t, 1); p[t] = s[t ^ 1]; }");
    test_write("m.cu", "#include \"cooperative_groups_demo.cuh\"");
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "m.cu"}, &module));
    OK(kjit_image_save(kjit_module_image(module), "m.kjit"));
    OK(kjit_image_open("m.kjit", &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {1}, .block = {32}), test_zeros(256)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "__syncwarp() between");
}

EMULATOR_TEST(a_shuffle_orders_no_access_of_other_toolkit_headers) {
    const char *body =
        "using namespace nvcuda::wmma; __shared__ __align__(32) float s[2][256]; fragment<accumulator, 16, "
        "16, 16, float> c; fill_fragment(c, t); store_matrix_sync(s[t / 32], c, 16, mem_row_major); u[i] = "
        "__any_sync(~0u, t); load_matrix_sync(c, s[t / 32], 16, mem_col_major); p[i] = c.x[1];";
    expect_verdict("#include <mma.h>", (struct verdict){body, .message = "__syncwarp() between"}, NULL,
                   FOUR_BLOCKS);
}

EMULATOR_TEST(a_shuffle_in_the_toolkit_orders_only_the_toolkit_s_accesses) {
    const char *header = "#include <cooperative_groups.h>\n#include <cooperative_groups/scan.h>\n"
                         "namespace cg = cooperative_groups;";
    const char *scans = "auto tile = cg::tiled_partition<64>(cg::this_thread_block()); "
                        "p[i] = cg::inclusive_scan(tile, cg::inclusive_scan(tile, 2));";
    const char *own = "__shared__ int s[64]; s[t] = t; int x = cg::inclusive_scan(cg::tiled_partition<32>("
                      "cg::this_thread_block()), t); p[i] = x + s[t ^ 1];";
    expect_verdict(header, (struct verdict){scans, .result = 2}, NULL, FOUR_BLOCKS);
    expect_verdict(header, (struct verdict){own, .message = "shared variable s"}, NULL, FOUR_BLOCKS);
    test_close_device();
    setenv("KJIT_EMULATOR_FLAGS", "strict", 1);
    expect_verdict(header, (struct verdict){scans, .message = "shared-memory race"}, NULL, FOUR_BLOCKS);
}
