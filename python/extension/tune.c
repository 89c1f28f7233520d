// Calls the tuner, whose callbacks all go to one Python function. The tuner owns each trial's module and may
// unload it at any time, so its Handle has it only during a callback.
#include "core.h"

struct tuning {
    struct device *device;
    struct call *call;
    PyObject *callback;
    PyObject *handles; // By their modules' addresses.
    Py_ssize_t param_count, in_place;
    kjit_module_desc module;
    kjit_tune_desc desc;
    const kjit_trial *best;
};

// Gives its values and its Handle, or None. A module is new when it is prepared, whatever its address.
static PyObject *describe_trial(struct tuning *tuning, const kjit_trial *trial, bool is_new,
                                struct handle **handle) {
    PyObject *values = PyTuple_New(tuning->param_count), *key = PyLong_FromVoidPtr(trial->module);
    PyObject *found = key && !is_new ? Py_XNewRef(PyDict_GetItem(tuning->handles, key)) : NULL;
    for (Py_ssize_t i = 0; values && i < tuning->param_count; i++)
        PyTuple_SetItem(values, i, PyBytes_FromString(trial->values[i]));
    if (!found) found = trial->module ? handle_new(tuning->device, NULL) : Py_NewRef(Py_None);
    if (key && found) PyDict_SetItem(tuning->handles, key, found);
    Py_XDECREF(key);
    PyObject *described = Py_BuildValue("NNd", values, found, trial->cost);
    if (PyErr_Occurred()) Py_CLEAR(described);
    *handle = described && trial->module ? (struct handle *)found : NULL;
    if (*handle) (*handle)->module = trial->module;
    return described;
}

// A callback sees host arrays as the tuner has left them, and may change them.
static bool copy_arrays(struct call *call, bool to_device) {
    if (!call->device->copies_host_arrays) return true;
    pthread_mutex_lock(&call->device->lock);
    bool is_copied = copy_loans(call, to_device);
    pthread_mutex_unlock(&call->device->lock);
    return is_copied;
}

// The function gives a kjit_status and a number. An exception ends the search, and is raised after it.
static kjit_status call_back(struct tuning *tuning, const char *event, const kjit_trial *trial,
                             double *number) {
    struct visit *visit = &tuning->call->visit;
    kjit_status status = KJIT_ERROR_CANCELLED;
    struct handle *handle;
    if (visit->is_interrupted || !copy_arrays(tuning->call, false)) return status;
    pause_visit(visit);
    PyObject *result = PyObject_CallFunction(
        tuning->callback, "sN", event, describe_trial(tuning, trial, strcmp(event, "prepare") == 0, &handle));
    if (handle) handle->module = NULL;
    visit->is_interrupted = !result || !PyArg_ParseTuple(result, "id", &status, number);
    Py_XDECREF(result);
    resume_visit(visit);
    return status != KJIT_OK || copy_arrays(tuning->call, true) ? status : KJIT_ERROR_CANCELLED;
}

static kjit_status on_launch(const kjit_trial *trial, void *tuning) {
    return call_back(tuning, "launch", trial, &(double){0});
}

static kjit_status on_prepare(const kjit_trial *trial, void *tuning) {
    return call_back(tuning, "prepare", trial, &(double){0});
}

static kjit_status on_cost(const kjit_trial *trial, void *tuning, double *cost) {
    return call_back(tuning, "cost", trial, cost);
}

// After an exception it allows all, so that the search comes to a callback that can end it.
static bool on_allow(const kjit_trial *trial, void *tuning) {
    double answer = 1;
    call_back(tuning, "allow", trial, &answer);
    return answer != 0;
}

static int read_param(PyObject *tuple, void *out) {
    kjit_param *it = out;
    return PARSE("tune", "a parameter", tuple, "sO&i", &it->name, read_texts, &it->values, &it->kind);
}

// The arrays' streams are borrowed meanwhile, so the tuner keeps a callback's own work on them in order.
static kjit_status search(struct call *call, kjit_stream *Py_UNUSED(stream), void *argument) {
    struct tuning *it = argument;
    struct device *device = call->device;
    it->call = call;
    kjit_buffer *buffers = calloc(call->count + 1, sizeof *buffers), *buffer = buffers;
    if (!(it->desc.buffers = buffers)) return fail(call, KJIT_ERROR_OUT_OF_MEMORY, "out of host memory");
    for (const struct value *value = call->values; value < call->values + call->count; value++)
        if (value->count)
            *buffer++ = (kjit_buffer){length_of(value),
                                      {value->view.pointer, value->arg.type},
                                      .is_read = value - call->values < it->in_place};
    if (device->has_loans) pthread_mutex_unlock(&device->lock); // For the callbacks' launches.
    kjit_status status = kjit_tune(device->device, &it->module, &it->desc, &it->best);
    if (device->has_loans) pthread_mutex_lock(&device->lock);
    note(&call->visit, status);
    if (status != KJIT_OK) copy_loans(call, false); // It has put the arrays back then too.
    free(buffers);
    return status;
}

PyObject *tune(struct device *device, PyObject *args) {
    struct tuning it = {device, .desc = {.launch = on_launch, .user = &it, .prepare = on_prepare}};
    kjit_tune_desc *desc = &it.desc;
    struct handle *winner;
    PyObject *params, *arrays, *result = NULL;
    int has_allow, has_cost;
    if (!PARSE("tune", "a setting", args, "O&OzOnO&OppddsLd", read_desc, &it.module, &params, &desc->kernel,
               &arrays, &it.in_place, read_texts, &desc->reference, &it.callback, &has_allow, &has_cost,
               &desc->tolerance, &desc->absolute_tolerance, &desc->problem, &desc->tries, &desc->seconds))
        return NULL;
    desc->allow = has_allow ? on_allow : NULL;
    desc->cost = has_cost ? on_cost : NULL;
    it.param_count = PyList_Size(params);
    if (!read_list(params, sizeof *desc->params, read_param, &desc->params) || !(it.handles = PyDict_New()))
        return NULL;
    const bool was_tuning = is_tuning;
    is_tuning = true;
    if (call_with(device, "tune", arrays, search, &it)) result = describe_trial(&it, it.best, false, &winner);
    is_tuning = was_tuning;
    Py_DECREF(it.handles);
    return result;
}
