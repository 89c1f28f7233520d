// Captures and graphs on a GPU, kjit's own and the application's.
#include "device/cuda/default_stream.h"

enum { INSTANTIATE_WITH_PRIORITIES = 8 };
enum { NODE_COPIES = 1, NODE_SETS = 2, NODE_ALLOCATES = 10 };
enum { USER_OBJECT_NO_SYNC = 1, USER_OBJECT_MOVE = 1 };

static kjit_status ask_capture(void *stream, uint64_t *id, void **graph) {
    int state;
    TRY(DRIVER(cuStreamGetCaptureInfo, stream, &state, id, graph, NULL, NULL));
    return state == 1
               ? KJIT_OK
               : FAIL(KJIT_ERROR_ARGUMENT, "the stream's capture has been ruined by an earlier call; end it");
}

kjit_status kjit_cuda_capture_id(void *self, void *stream, uint64_t *id) {
    RETURN_IN_CONTEXT(self, ask_capture(stream, id, NULL));
}

// Only the default streams need a context to be asked, and a thread that captures its own has one.
bool kjit_cuda_is_capturing(void *self, void *stream) {
    (void)self;
    int state = 0;
    return kjit_driver.cuStreamIsCapturing(stream, &state) == CU_SUCCESS && state;
}

static kjit_status begin(void *stream, uint64_t *id) {
    int state;
    kjit_default_stream_pause();
    kjit_status status = DRIVER(cuStreamBeginCapture, stream, CAPTURE_RELAXED);
    kjit_default_stream_resume();
    if (status == KJIT_OK) kjit_driver.cuStreamGetCaptureInfo(stream, &state, id, NULL, NULL, NULL);
    return status;
}

kjit_status kjit_cuda_capture_begin(void *self, void *stream, uint64_t *id) {
    RETURN_IN_CONTEXT(self, begin(stream, id));
}

static kjit_status fork_from(void *stream, void *event) {
    kjit_default_stream_pause();
    kjit_status status = DRIVER(cuStreamWaitEvent, stream, event, 0);
    kjit_default_stream_resume();
    return status;
}

kjit_status kjit_cuda_capture_fork(void *self, void *stream, void *event, void *origin) {
    (void)origin;
    RETURN_IN_CONTEXT(self, fork_from(stream, event));
}

// The destructor is the C library's, so it is still there if kjit has been unloaded by then.
static kjit_status watch(void *stream, sem_t *gone) {
    void *graph, *object;
    TRY(ask_capture(stream, NULL, &graph));
    TRY(DRIVER(cuUserObjectCreate, &object, gone, sem_post, 1, USER_OBJECT_NO_SYNC));
    // After a failure the object is left: to release it would post to memory that is about to go.
    return DRIVER(cuGraphRetainUserObject, graph, object, 1, USER_OBJECT_MOVE);
}

kjit_status kjit_cuda_capture_watch(void *self, void *stream, sem_t *gone) {
    RETURN_IN_CONTEXT(self, watch(stream, gone));
}

static kjit_status update_or_instantiate(void *recorded, bool has_priorities, void **graph) {
    void *reason[3], *fresh;
    int code = *graph ? kjit_driver.cuGraphExecUpdate(*graph, recorded, reason) : CU_GRAPH_UPDATE_FAILURE;
    if (code != CU_GRAPH_UPDATE_FAILURE) return kjit_driver_check(code, "cuGraphExecUpdate");
    TRY(DRIVER(cuGraphInstantiateWithFlags, &fresh, recorded,
               has_priorities ? INSTANTIATE_WITH_PRIORITIES : 0));
    *graph = fresh;
    return KJIT_OK;
}

static kjit_status end(void *stream, bool has_priorities, void **graph) {
    void *recorded;
    TRY(DRIVER(cuStreamEndCapture, stream, &recorded));
    kjit_status status = graph ? update_or_instantiate(recorded, has_priorities, graph) : KJIT_OK;
    kjit_driver.cuGraphDestroy(recorded);
    return status;
}

kjit_status kjit_cuda_capture_end(void *self, void *stream, bool has_priorities, void **graph) {
    RETURN_IN_CONTEXT(self, end(stream, has_priorities, graph));
}

typedef kjit_status (*node_visitor)(void *node, int type, void *argument);

static kjit_status count_nodes(void *stream, void **graph, size_t *count) {
    TRY(ask_capture(stream, NULL, graph));
    return DRIVER(cuGraphGetNodes, *graph, NULL, count);
}

static kjit_status visit_nodes(void *stream, node_visitor visit, void *argument) {
    void *graph;
    size_t count = 0;
    TRY(count_nodes(stream, &graph, &count));
    if (!count) return KJIT_OK;
    void **nodes = calloc(count, sizeof *nodes);
    kjit_status status = nodes ? DRIVER(cuGraphGetNodes, graph, nodes, &count) : FAIL_NO_MEMORY();
    for (size_t i = 0; i < count && status == KJIT_OK; i++) {
        int type;
        status = DRIVER(cuGraphNodeGetType, nodes[i], &type);
        if (status == KJIT_OK) status = visit(nodes[i], type, argument);
    }
    free(nodes);
    return status;
}

static kjit_status count_node(void *node, int type, void *count) {
    (void)node;
    *(size_t *)count += type != NODE_COPIES && type != NODE_SETS;
    return KJIT_OK;
}

static kjit_status has_only(void *stream, size_t launches, bool *out) {
    void *graph;
    size_t all = 0, others = 0;
    TRY(count_nodes(stream, &graph, &all));
    // To ask each node its type is slow, and needless where the launches are all there is.
    if (all != launches) TRY(visit_nodes(stream, count_node, &others));
    *out = all == launches || others == launches;
    return KJIT_OK;
}

kjit_status kjit_cuda_capture_has_only(void *self, void *stream, size_t launches, bool *out) {
    RETURN_IN_CONTEXT(self, has_only(stream, launches, out));
}

struct address_search {
    uintptr_t address;
    struct location *out;
};

static kjit_status search_node(void *node, int type, void *argument) {
    const struct address_search *search = argument;
    struct cu_alloc_node made;
    if (type != NODE_ALLOCATES) return KJIT_OK;
    TRY(DRIVER(cuGraphMemAllocNodeGetParams, node, &made));
    if (search->address - (uintptr_t)made.start < made.size)
        *search->out = (struct location){true, true, made.start, .size = made.size};
    return KJIT_OK;
}

// Until the graph runs, such memory is known only to the node that allocates it. The latest one counts.
kjit_status kjit_cuda_locate_in_capture(void *self, void *stream, const void *address, struct location *out) {
    struct address_search search = {(uintptr_t)address, out};
    RETURN_IN_CONTEXT(self, visit_nodes(stream, search_node, &search));
}

kjit_status kjit_cuda_graph_launch(void *self, void *graph, void *stream) {
    RETURN_ON_STREAM(self, stream, DRIVER(cuGraphLaunch, graph, stream));
}

void kjit_cuda_graph_destroy(void *self, void *graph) {
    kjit_gpu_destroy(self, kjit_driver.cuGraphExecDestroy, graph);
}
