// A missing wait is found: for a stream, an earlier launch, or an asynchronous copy.
#include "emulator/checks.h"

#include <stdlib.h>

static kjit_device *gpu;
static kjit_module *module;
static kjit_stream *one, *two;
static int *x, *y;

static void set_up(void) {
    gpu = test_device();
    module = test_module("__global__ void put(int *x, int step) { x[threadIdx.x * step] = 1; }\n"
                         "__global__ void get(int *y, const int *x, bool waits) { if (waits) "
                         "cudaGridDependencySynchronize(); y[threadIdx.x] = x[threadIdx.x]; }");
    x = test_zeros(1024), y = test_zeros(1024);
    OK(kjit_stream_create(gpu, &one));
    OK(kjit_stream_create(gpu, &two));
}

#define ON(queue) KJIT_CONFIG(.threads = {32}, .stream = (queue))

static const char *const orders[] = {"none", "after", "event", "host", "default"};

EMULATOR_TEST_EACH(streams_must_be_ordered, orders) {
    kjit_event *event;
    set_up();
    OK(kjit_event_create(gpu, &event));
    OK(kjit_launch(module, "put", ON(one), x, 1));
    OK(kjit_event_record(event, one));
    if (!strcmp(orders[_i], "after")) OK(kjit_stream_after(gpu, two, one));
    if (!strcmp(orders[_i], "event")) OK(kjit_stream_after_event(gpu, two, event));
    if (!strcmp(orders[_i], "host")) OK(kjit_event_wait(event));
    if (!strcmp(orders[_i], "default")) OK(kjit_zero_async(gpu, y, 1, NULL));
    OK(kjit_launch(module, "get", ON(two), y, x, false));
    FAILS(kjit_synchronize(gpu), _i ? KJIT_OK : KJIT_ERROR_CONTEXT_LOST,
          _i ? "" : "which kernel put at test.cu:1 writes on another stream");
}

EMULATOR_TEST(streams_may_share_an_array_but_a_copy_must_wait) {
    set_up();
    OK(kjit_launch(module, "put", ON(one), x, 2));
    OK(kjit_launch(module, "put", ON(two), x + 1, 2));
    OK(kjit_stream_wait(gpu, two));
    OK(kjit_copy_async(gpu, y, x + 1, 1, two));
    OK(kjit_stream_wait(gpu, two));
    OK(kjit_copy_async(gpu, y, x + 1, 2, two));
    FAILS(kjit_stream_wait(gpu, two), KJIT_ERROR_CONTEXT_LOST, "missing wait: a copy reads byte 8 of");
}

EMULATOR_TEST(a_graph_s_branches_must_be_ordered) {
    for (int is_ordered = 1; is_ordered >= 0; is_ordered--) {
        kjit_graph *graph;
        set_up();
        OK(kjit_graph_begin(one));
        OK(kjit_stream_after(gpu, two, one));
        OK(kjit_launch(module, "put", ON(one), x, 1));
        if (is_ordered) OK(kjit_stream_after(gpu, two, one));
        OK(kjit_launch(module, "get", ON(two), y, x, false));
        OK(kjit_stream_after(gpu, one, two));
        OK(kjit_graph_end(one, &graph));
        for (int i = 0; i < 2; i++) OK(kjit_graph_launch(graph, i ? NULL : one));
        FAILS(kjit_synchronize(gpu), is_ordered ? KJIT_OK : KJIT_ERROR_CONTEXT_LOST,
              is_ordered ? "" : "missing wait");
    }
}

EMULATOR_TEST(a_dependent_launch_must_wait_before_it_reads) {
    for (int i = 0; i < 4; i++) {
        set_up();
        OK(kjit_launch(module, "put", ON(i / 2 ? one : NULL), x, 1));
        OK(kjit_launch(
            module, "get",
            KJIT_CONFIG(.threads = {32}, .stream = i / 2 ? one : NULL, .flags = KJIT_LAUNCH_DEPENDENT), y, x,
            i % 2 == 1));
        FAILS(kjit_synchronize(gpu), i % 2 ? KJIT_OK : KJIT_ERROR_CONTEXT_LOST,
              i % 2 ? "" : "call cudaGridDependencySynchronize() first");
        test_close_device();
    }
}

EMULATOR_TEST(no_wait_makes_a_read_only_load_see_an_overlapping_launch) {
    set_up();
    kjit_module *cached = test_module("__global__ void get(int *y, const int *x) { "
                                      "cudaGridDependencySynchronize(); y[threadIdx.x] = __ldg(x); }");
    for (int overlaps = 0; overlaps < 2; overlaps++) {
        OK(kjit_launch(module, "put", ON(one), x, 1));
        OK(kjit_launch(
            cached, "get",
            KJIT_CONFIG(.threads = {32}, .stream = one, .flags = overlaps ? KJIT_LAUNCH_DEPENDENT : 0), y,
            x));
        FAILS(kjit_synchronize(gpu), overlaps ? KJIT_ERROR_CONTEXT_LOST : KJIT_OK,
              overlaps ? "stale read" : "");
    }
}

EMULATOR_TEST(only_the_strict_setting_minds_two_streams_that_write_the_same) {
    for (int is_strict = 0; is_strict < 2; is_strict++) {
        setenv("KJIT_EMULATOR_FLAGS", is_strict ? "strict" : "", 1);
        set_up();
        OK(kjit_zero_async(gpu, x, 1, one));
        OK(kjit_zero_async(gpu, x, 1, two));
        FAILS(kjit_synchronize(gpu), is_strict ? KJIT_ERROR_CONTEXT_LOST : KJIT_OK,
              is_strict ? "missing wait" : "");
        test_close_device();
    }
}

EMULATOR_TEST(the_host_must_wait_for_a_copy_with_pinned_memory) {
    int *pinned;
    set_up();
    OK(kjit_alloc_pinned(gpu, &pinned, 2));
    pinned[1] = 4;
    OK(kjit_copy_async(gpu, pinned, x, 1, one));
    ck_assert(pinned[0] != 0 && pinned[1] == 4);
    OK(kjit_stream_wait(gpu, one));
    ck_assert_int_eq(pinned[0], 0);
    OK(kjit_copy_async(gpu, x, pinned, 2, one));
    pinned[1] = 5;
    FAILS(kjit_stream_wait(gpu, one), KJIT_ERROR_CONTEXT_LOST, "the host wrote to the 8 pinned bytes");
}

EMULATOR_TEST(the_check_can_be_off) {
    setenv("KJIT_EMULATOR_FLAGS", "no-waits", 1);
    set_up();
    OK(kjit_launch(module, "put", ON(one), x, 1));
    OK(kjit_launch(module, "get", ON(two), y, x, false));
    ck_assert_int_eq(test_int_at(y), 1);
}

static const char HELPERS[] =
    "#define PTX(text, to, from, barrier) asm volatile(text :: "
    "\"r\"(unsigned(__cvta_generic_to_shared(to))), \"l\"(from), "
    "\"r\"(unsigned(__cvta_generic_to_shared(barrier))) : \"memory\")\n"
    "#define FENCE asm volatile(\"fence.proxy.async;\" ::: \"memory\");\n"
    "#define START __shared__ __align__(16) int s[128]; __shared__ long long bar; p[64 + i] = 3; FENCE if "
    "(!t) "
    "PTX(\"mbarrier.init.shared.b64 [%2], 1;\", s, p, &bar); __syncthreads();\n"
    "#define COPY(at) PTX(\"cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;\", s + at, p + "
    "64 + i, s);\n"
    "#define WAIT(left) asm volatile(\"cp.async.wait_group \" #left \";\" ::: \"memory\");\n"
    "#define LOAD if (!t) PTX(\"mbarrier.arrive.expect_tx.shared.b64 _, [%2], 256; "
    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];\", s, p + 64 + "
    "b * 64, &bar);\n"
    "#define AWAIT PTX(\"{ .reg .pred z; again: mbarrier.try_wait.parity.shared.b64 z, [%2], 0; @!z bra "
    "again; }\", s, p, &bar);\n"
    "#define STORE(wait) s[t] = 8; FENCE __syncthreads(); if (!t) "
    "PTX(\"cp.async.bulk.global.shared::cta.bulk_group [%1], [%0], 256; cp.async.bulk.commit_group;\" wait, "
    "s, u + b * 64, s); __syncthreads();\n";

static const struct verdict copies[] = {
    {"START COPY(t) u[i] = s[t];", .message = "missing wait: it reads byte 0 of the 512-byte shared variable "
                                              "s, which thread (0, 0, 0) began to write"},
    {"START COPY(t) __syncthreads(); u[i] = s[63 - t];", .message = "cp.async.wait_group"},
    {"START COPY(t) WAIT(0) u[i] = s[63 - t];", .message = "__syncthreads() between them"},
    {"START COPY(t) COPY(t + 64) WAIT(1) __syncthreads(); u[i] = s[127 - t];", .message = "missing wait"},
    {"START COPY(t) COPY(t + 64) WAIT(1) __syncthreads(); if (!b) p[t] = s[63 - t];", .result = 3},
    {"START if (!t) { for (int j = 0; j < 40; j++) COPY(j) WAIT(37) u[b] = s[3]; }",
     .message = "missing wait"},
    {"START if (!i) { for (int j = 0; j < 40; j++) COPY(j) WAIT(37) *p = s[2]; WAIT(36) *p += s[3]; }",
     .result = 6},
    {"START LOAD __syncthreads(); u[i] = s[t];", .message = "wait for the mbarrier's phase"},
    {"START LOAD AWAIT if (!b) p[t] = s[t];", .result = 3},
    {"START STORE(\"\") ((volatile int *)s)[t] = 1;", .message = "cp.async.bulk.wait_group.read"},
    {"START STORE(\"cp.async.bulk.wait_group.read 0;\") ((volatile int *)s)[t] = 1; if (!b) p[t] = u[t];",
     .message = "with cp.async.bulk.wait_group,"},
    {"START STORE(\"cp.async.bulk.wait_group 0;\") ((volatile int *)s)[t] = 1; if (!b) p[t] = u[t];",
     .result = 8},
};

EMULATOR_TEST_EACH(an_asynchronous_copy_must_be_waited_for, copies) {
    expect_verdict(HELPERS, copies[_i], NULL, FOUR_BLOCKS);
}

#define CLUSTER                                                                                             \
    "__shared__ int s[64]; auto c = cooperative_groups::this_cluster(); int *other = c.map_shared_rank(s, " \
    "c.block_rank() ^ 1); s[t] = i;"

static const struct verdict clusters[] = {
    {CLUSTER "c.sync(); p[i] = other[t] + c.num_blocks(); c.sync();", .result = 66},
    {CLUSTER "__syncthreads(); p[i] = other[t]; c.sync();", .message = "a cluster barrier between them"},
    {CLUSTER "c.sync(); p[i] = other[t];", .message = "which has ended"},
    {CLUSTER "c.sync(); if (b % 2 == 0) p[i] = other[t];", .message = "which may have ended"},
    {CLUSTER "if (b % 2 == 0) other[t] = 1; c.sync();", .message = "which may not have started"},
    {CLUSTER "if (b % 2 == 1) other[t] = 1; c.sync();", .message = "which may not have started"},
    {CLUSTER "p[8 + i] = i; c.sync(); u[i] = p[8 + (i ^ 128)];", .message = "blocks are ordered only by"},
};

EMULATOR_TEST_EACH(a_cluster_s_blocks_must_wait_for_each_other, clusters) {
    expect_verdict("#include <cooperative_groups.h>", clusters[_i], NULL,
                   (kjit_config){.grid = {4}, .block = {64}, .cluster = {2}});
}
