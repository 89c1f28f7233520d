// Recording, updating and replaying graphs.
#include "support/modules.h"

#include <pthread.h>
#include <stdatomic.h>

static kjit_device *gpu;
static kjit_stream *stream;
static kjit_module *module;
static int *x, *pinned;

static void load(void) {
    module = test_module("__global__ void add(int *x, int n) { x[threadIdx.x] += n; }");
}

#define ADD(to, n) kjit_launch(module, "add", KJIT_CONFIG(.grid = {1}, .block = {2}, .stream = stream), to, n)

// The module is loaded during the recording, as a first signal operation would load its own.
static void begin(void) {
    gpu = test_device();
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_upload(gpu, &x, ((int[]){10, 20}), 2));
    OK(kjit_graph_begin(stream));
    OK(kjit_alloc_pinned(gpu, &pinned, 2));
    pinned[0] = pinned[1] = 0;
    load();
}

static kjit_graph *end(void) {
    kjit_graph *graph;
    OK(kjit_graph_end(stream, &graph));
    return graph;
}

DEVICE_TEST(work_runs_only_when_replayed) {
    begin();
    for (int n = 1; n <= 3; n++) OK(ADD(x, n));
    OK(kjit_copy_async(gpu, pinned, x, 2, stream));
    OK(kjit_zero_async(gpu, x + 1, 1, stream));
    kjit_graph *graph = end();
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(pinned[0], 0);
    OK(kjit_graph_launch(graph, stream));
    kjit_stream_destroy(stream);
    OK(kjit_graph_launch(graph, NULL));
    kjit_graph_destroy(graph);
    OK(kjit_synchronize(gpu));
    ck_assert(pinned[0] == 22 && pinned[1] == 6);
}

DEVICE_TEST(refusals_leave_the_recording_whole) {
    kjit_event *event;
    kjit_stream *other;
    kjit_graph *empty;
    OK(kjit_event_create(test_device(), &event));
    OK(kjit_stream_create(test_device(), &other));
    OK(kjit_graph_begin(other));
    OK(kjit_graph_end(other, &empty));
    begin();
    OK(ADD(x, 1));
    int host[2], *more;
    bool done;
#define REFUSED(call) FAILS(call, KJIT_ERROR_ARGUMENT, "call kjit_graph_end first")
    REFUSED(kjit_synchronize(gpu));
    REFUSED(kjit_stream_wait(gpu, stream));
    REFUSED(kjit_stream_wait(gpu, NULL));
    REFUSED(kjit_stream_query(gpu, stream, &done));
    FAILS(kjit_stream_after(gpu, stream, other), KJIT_ERROR_ARGUMENT, "only for work in that graph");
    OK(kjit_event_record(event, stream));
    FAILS(kjit_event_wait(event), KJIT_ERROR_ARGUMENT, "a point in a graph");
    FAILS(kjit_event_query(event, &done), KJIT_ERROR_ARGUMENT, "a point in a graph");
    REFUSED(kjit_copy(gpu, host, x, 2));
    REFUSED(kjit_zero(gpu, x, 2));
    REFUSED(kjit_upload(gpu, &more, host, 2));
    REFUSED(kjit_free(gpu, &x));
    REFUSED(kjit_free_all(gpu));
    REFUSED(kjit_graph_launch(empty, stream));
    REFUSED(kjit_launch(module, "add", KJIT_CONFIG(.threads = {1}), x, 1));
    FAILS(kjit_graph_begin(stream), KJIT_ERROR_ARGUMENT, "already recording");
    FAILS(kjit_copy_async(gpu, host, x, 2, stream), KJIT_ERROR_ARGUMENT, "kjit_alloc_pinned");
    FAILS(ADD((float *)x, 1), KJIT_ERROR_ARGUMENT, "argument 1 is float *");
    // Another stream goes on as usual.
    OK(kjit_alloc(gpu, &more, 2));
    OK(kjit_graph_launch(empty, other));
    OK(kjit_copy_async(gpu, host, x, 2, other));
    OK(kjit_stream_wait(gpu, other));
    ck_assert_int_eq(host[0], 10);
    OK(ADD(x, 2));
    OK(kjit_graph_launch(end(), stream));
    FAILS(kjit_stream_after_event(gpu, other, event), KJIT_ERROR_ARGUMENT, "whose recording has ended");
    OK(kjit_copy(gpu, host, x, 2));
    ck_assert(host[0] == 13 && host[1] == 23);
}

static void lose(int what) {
    begin();
    int *unrelated, *copied;
    OK(kjit_alloc(gpu, &unrelated, 2));
    OK(kjit_alloc(gpu, &copied, 2));
    OK(ADD(x, 1));
    OK(kjit_zero_async(gpu, copied, 2, stream));
    OK(kjit_copy_async(gpu, pinned + 1, copied, 1, stream));
    kjit_graph *graph = end();
    OK(kjit_free(gpu, &unrelated));
    OK(kjit_graph_launch(graph, stream));
    if (what == 0) OK(kjit_free(gpu, &x));
    if (what == 1) OK(kjit_free(gpu, &copied));
    if (what == 2) OK(kjit_free_all_pinned(gpu));
    if (what == 3) kjit_module_unload(module);
    OK(kjit_alloc(gpu, &unrelated, 2)); // It may well get the old address.
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, what == 3 ? "unloaded" : "freed");
    OK(kjit_synchronize(gpu));
}

DEVICE_TEST(a_graph_that_lost_something_is_refused) {
    for (int what = 0; what < 4; what++) lose(what);
}

DEVICE_TEST(an_unload_does_not_break_a_recording) {
    begin();
    OK(ADD(pinned, 4));
    kjit_module_unload(module);
    load();
    kjit_module_unload(module);
    OK(kjit_graph_launch(end(), stream));
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(pinned[1], 4);
}

DEVICE_TEST(a_recording_ends_with_its_stream_or_device) {
    kjit_graph *graph;
    FAILS(kjit_graph_begin(NULL), KJIT_ERROR_ARGUMENT, "default stream");
    begin();
    OK(ADD(pinned, 1));
    kjit_stream_destroy(stream);
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(pinned[0], 0);
    OK(kjit_stream_create(gpu, &stream));
    FAILS(kjit_graph_end(stream, &graph), KJIT_ERROR_ARGUMENT, "not recording");
    OK(kjit_graph_begin(stream));
    OK(ADD(x, 1));
    test_capture_log();
    test_close_device();
    ck_assert_str_eq(test_log(), "");
}

GPU_TEST(another_handle_on_the_context_cannot_break_a_recording) {
    kjit_device *other;
    OK(kjit_device_open(NULL, &other));
    begin();
    FAILS(kjit_synchronize(other), KJIT_ERROR_ARGUMENT, "being recorded");
    kjit_graph_destroy(end());
    kjit_device_close(other);
}

DEVICE_TEST(streams_fork_and_join) {
    kjit_stream *side, *unjoined;
    kjit_graph *graph;
    OK(kjit_stream_create(test_device(), &side));
    OK(kjit_stream_create(test_device(), &unjoined));
    begin();
    OK(ADD(x, 1));
    OK(kjit_stream_after(gpu, side, stream));
    OK(kjit_copy_async(gpu, pinned, x, 1, side));
    OK(kjit_stream_after(gpu, stream, side));
    OK(ADD(x, 100));
    OK(kjit_stream_after(gpu, unjoined, stream));
    OK(kjit_copy_async(gpu, pinned + 1, x + 1, 1, unjoined));
    FAILS(kjit_stream_wait(gpu, side), KJIT_ERROR_ARGUMENT, "call kjit_graph_end first");
    FAILS(kjit_graph_end(side, &graph), KJIT_ERROR_ARGUMENT, "only joined");
    graph = end();
    OK(kjit_stream_wait(gpu, side));
    ck_assert_int_eq(pinned[0], 0);
    for (int i = 0; i < 2; i++) OK(kjit_graph_launch(graph, stream));
    OK(kjit_stream_wait(gpu, stream));
    ck_assert(pinned[0] == 112 && pinned[1] == 222);
    ck_assert_int_eq(kjit_graph_native(graph) != NULL, kjit_device_native(gpu) != NULL);
}

// Adds `n` to x by way of scratch memory.
static int *add_aside(int n, size_t count) {
    int *scratch, *address;
    OK(kjit_alloc_async(gpu, &scratch, count, stream));
    OK(kjit_copy_async(gpu, address = scratch, x, 2, stream));
    OK(ADD(scratch, n));
    OK(kjit_copy_async(gpu, x, scratch, 2, stream));
    OK(kjit_free_async(gpu, &scratch, stream));
    return address;
}

DEVICE_TEST(pooled_memory_in_a_recording_is_the_graph_s) {
    int *result, *other;
    begin();
    int *scratch = add_aside(1, 64);
    ck_assert_ptr_eq(add_aside(2, 2), scratch);
    FAILS(ADD(scratch, 1), KJIT_ERROR_ARGUMENT, "cannot reach");
    OK(kjit_alloc_async(gpu, &result, 1000, stream));
    OK(kjit_copy_async(gpu, result, x, 2, stream));
    kjit_graph *graph = end();
    OK(kjit_alloc_async(gpu, &other, 64, stream));
    OK(kjit_zero_async(gpu, other, 64, stream));
    for (int i = 0; i < 3; i++) OK(kjit_graph_launch(graph, stream));
    ck_assert_int_eq(test_int_at(result), 19);
    ck_assert_int_eq(test_int_at(other), 0);
    OK(kjit_free(gpu, &result));
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, "has been freed");
}

DEVICE_TEST(an_update_takes_new_arguments_and_new_shapes) {
    begin();
    OK(ADD(x, 1));
    kjit_graph *graph = end();
    void *native = kjit_graph_native(graph);
    for (int n = 1; n <= 10; n++) {
        OK(kjit_graph_begin(stream));
        FAILS(ADD(x, 2.5), KJIT_ERROR_ARGUMENT, "argument 2 is double");
        OK(ADD(x, n));
        OK(kjit_graph_update(stream, graph));
        OK(kjit_graph_launch(graph, stream));
    }
    ck_assert_int_eq(test_int_at(x), 10 + 55);
    ck_assert_ptr_eq(kjit_graph_native(graph), native);

    // A graph that has lost its memory and its code is whole again, and no longer needs them.
    OK(kjit_free(gpu, &x));
    kjit_module_unload(module);
    load();
    OK(kjit_graph_begin(stream));
    for (int i = 0; i < 2; i++) OK(ADD(pinned, 3));
    OK(kjit_graph_update(stream, graph));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_graph_begin(stream));
    FAILS(kjit_graph_update(stream, NULL), KJIT_ERROR_ARGUMENT, "graph is NULL");
    OK(kjit_graph_begin(stream));
    OK(ADD(pinned, 100));
    OK(kjit_graph_update(stream, graph));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(pinned[1], 106);
}

DEVICE_TEST(updates_give_their_scratch_memory_back) {
    begin();
    kjit_graph *graph = end();
    size_t bytes = kjit_device_describe(gpu)->memory_bytes / 64;
    for (int step = 0; step < 100; step++) {
        OK(kjit_graph_begin(stream));
        add_aside(1, bytes / sizeof(int));
        OK(kjit_graph_update(stream, graph));
        OK(kjit_graph_launch(graph, stream));
        OK(kjit_stream_wait(gpu, stream));
    }
    ck_assert_int_eq(test_int_at(x), 110);
}

static atomic_bool is_done;
static atomic_int rounds;

static void *work_as_usual(void *unused) {
    for (int value = 1; !is_done; value++, rounds++) {
        kjit_module *own = test_module("__device__ int v; __global__ void get(int *x) { *x += v; }");
        int *y;
        OK(kjit_upload(gpu, &y, &value, 1));
        OK(kjit_global_write(own, "v", &value, 1));
        OK(kjit_launch(own, "get", ONE_THREAD, y));
        ck_assert_int_eq(test_int_at(y), 2 * value);
        OK(kjit_synchronize(gpu));
        OK(kjit_free(gpu, &y));
        test_unload_beside_capture(own);
    }
    return unused;
}

DEVICE_TEST(other_threads_go_on_while_one_records) {
    pthread_t other;
    int replays = 0;
    begin();
    ck_assert_int_eq(pthread_create(&other, NULL, work_as_usual, NULL), 0);
    while (rounds < 2) sched_yield();
    kjit_graph *graph = end();
    // Now recordings begin and end at any moment of that work.
    for (; rounds < 30; replays++) {
        OK(kjit_graph_begin(stream));
        OK(ADD(x, 1));
        OK(kjit_graph_update(stream, graph));
        OK(kjit_graph_launch(graph, stream));
    }
    is_done = true;
    pthread_join(other, NULL);
    ck_assert_int_eq(test_int_at(x), 10 + replays);
}
