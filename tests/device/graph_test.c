#include "support/modules.h"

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
    REFUSED(kjit_stream_after(gpu, other, stream));
    REFUSED(kjit_stream_after(gpu, stream, other));
    REFUSED(kjit_event_record(event, stream));
    REFUSED(kjit_copy(gpu, host, x, 2));
    REFUSED(kjit_zero(gpu, x, 2));
    REFUSED(kjit_upload(gpu, &more, host, 2));
    REFUSED(kjit_alloc_async(gpu, &more, 2, stream));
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
    kjit_module *used = module;
    load();
    kjit_module_unload(module);
    module = used;
    OK(ADD(pinned, 4));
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
