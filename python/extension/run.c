// Does one call's work on its first array's current stream. Any other array's stream is put in order before
// and after it, so each library can free or reuse its memory as it would after a kernel of its own. Where a
// library does not tell its stream, or the arrays are the host's, the call waits.
//
// A stream is borrowed for one call only, since its library may destroy it at any time.
#include "core.h"

_Thread_local bool is_tuning;

struct streams {
    void *handles[MOST_STREAMS];
    size_t count;
    bool must_wait;
};

static bool add_stream(struct streams *streams, void *handle) {
    if (handle == (void *)1) handle = NULL; // CUDA's other name for the default stream.
    for (size_t i = 0; i < streams->count; i++)
        if (streams->handles[i] == handle) return true;
    if (streams->count == MOST_STREAMS)
        return raise_error(KJIT_ERROR_ARGUMENT, "the arrays are on over %d streams", MOST_STREAMS);
    streams->handles[streams->count++] = handle;
    return true;
}

static bool add_stream_number(struct streams *streams, PyObject *number) {
    void *handle = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return !PyErr_Occurred() && add_stream(streams, handle);
}

static bool add_stream_of(struct streams *streams, const struct library *library, int ordinal) {
    void *handle = NULL;
    if (library->exchange)
        return library->exchange->current_stream(DL_CUDA, ordinal, &handle) == 0 &&
               add_stream(streams, handle);
    if (library->current_stream)
        return add_stream_number(streams, PyObject_CallFunction(library->current_stream, "i", ordinal));
    streams->must_wait = true;
    return add_stream(streams, NULL); // Its export has put that stream after its own work.
}

static bool find_streams(const struct call *call, struct streams *streams) {
    const int ordinal = call->device->info->ordinal;
    const struct library *last = NULL;
    if (call->device->is_emulator) return add_stream(streams, NULL);
    // The tuner times the default stream.
    if (is_tuning && !add_stream(streams, NULL)) return false;
    if (call->stream && !add_stream_number(streams, Py_NewRef(call->stream))) return false;
    for (const struct value *value = call->values; value < call->values + call->count; value++) {
        if (!value->library || value->is_on_host || value->library == last) continue;
        if (!add_stream_of(streams, last = value->library, ordinal)) return false;
    }
    return last || call->stream ||
           add_stream_number(streams, PyObject_CallFunction(hooks.ambient_stream, "i", ordinal));
}

static bool announce_writes(const struct call *call) {
    for (const struct value *value = call->values; value < call->values + call->count; value++) {
        if (!value->is_written || !value->library->before_write) continue;
        PyObject *result = PyObject_CallFunctionObjArgs(value->library->before_write, value->object, NULL);
        if (!result) return refuse_for_cause(call, value);
        Py_DECREF(result);
    }
    return true;
}

static void run_in_order(struct visit *visit, struct call *call, const struct streams *streams,
                         call_work *work, void *argument) {
    kjit_device *device = call->device->device;
    kjit_stream *all[MOST_STREAMS] = {0};
    bool is_well = true;
    for (size_t i = 0; i < streams->count && is_well; i++)
        is_well = note(visit, kjit_stream_borrow(device, streams->handles[i], &all[i]));
    // A wait is refused in a capture, and that must come before the work does.
    if (is_well && streams->must_wait) is_well = note(visit, kjit_stream_wait(device, all[0]));
    for (size_t i = 1; i < streams->count && is_well; i++)
        is_well = note(visit, kjit_stream_after(device, all[0], all[i]));
    if (is_well) {
        note(visit, work(call, all[0], argument));
        for (size_t i = 1; i < streams->count; i++) note(visit, kjit_stream_after(device, all[i], all[0]));
        if (streams->must_wait) note(visit, kjit_stream_wait(device, all[0]));
    }
    for (size_t i = 0; i < streams->count; i++) kjit_stream_destroy(all[i]);
}

void recover(struct visit *visit) {
    char *report;
    if (!visit->device->is_emulator) return;
    note(visit, kjit_synchronize(visit->device->device));
    if (kjit_emulator_recover(visit->device->device, &report) != KJIT_OK || !report) return;
    // The wait's own message says that the device is lost.
    free(visit->status == KJIT_ERROR_CONTEXT_LOST ? visit->message : report);
    if (visit->status == KJIT_ERROR_CONTEXT_LOST) visit->message = report;
}

static void run_with_loans(struct visit *visit, struct call *call, struct streams *streams, call_work *work,
                           void *argument) {
    struct device *device = call->device;
    pthread_mutex_lock(&device->lock);
    if (lend(visit, call, false) && note(visit, copy_loans(device, true))) {
        streams->must_wait |= device->loans != NULL;
        run_in_order(visit, call, streams, work, argument);
        if (visit->status == KJIT_OK) note(visit, copy_loans(device, false));
    }
    recover(visit);
    end_loans(call);
    pthread_mutex_unlock(&device->lock);
}

bool call_run(struct call *call, call_work *work, void *argument) {
    struct streams streams = {0};
    struct visit visit;
    if (!find_streams(call, &streams) || !announce_writes(call) || !enter(&visit, call->device)) return false;
    if (has_loans(call))
        run_with_loans(&visit, call, &streams, work, argument);
    else
        run_in_order(&visit, call, &streams, work, argument);
    return leave(&visit, KJIT_OK);
}
