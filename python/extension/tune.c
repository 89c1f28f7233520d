// Calls the tuner, whose callbacks all go to one Python function. The tuner owns each trial's module and may
// unload it at any time, so its Handle has it only during a callback.
#include "core.h"

struct tuning {
    struct visit visit;
    PyObject *callback;
    PyObject *handles; // By their modules' addresses.
    Py_ssize_t param_count;
};

// Gives its values and its Handle, or None. A module is new when it is prepared, whatever its address.
static PyObject *describe_trial(struct tuning *tuning, const kjit_trial *trial, bool is_new,
                                struct handle **handle) {
    PyObject *values = PyTuple_New(tuning->param_count), *key = PyLong_FromVoidPtr(trial->module);
    PyObject *found = key && !is_new ? Py_XNewRef(PyDict_GetItem(tuning->handles, key)) : NULL;
    for (Py_ssize_t i = 0; values && i < tuning->param_count; i++)
        PyTuple_SetItem(values, i, PyBytes_FromString(trial->values[i]));
    if (!found) found = trial->module ? handle_new(tuning->visit.device, NULL) : Py_NewRef(Py_None);
    if (key && found) PyDict_SetItem(tuning->handles, key, found);
    Py_XDECREF(key);
    PyObject *described = Py_BuildValue("NNd", values, found, trial->cost);
    if (PyErr_Occurred()) Py_CLEAR(described);
    *handle = described && trial->module ? (struct handle *)found : NULL;
    if (*handle) (*handle)->module = trial->module;
    return described;
}

// The function gives a kjit_status and a number. An exception ends the search, and is raised after it.
static kjit_status call_back(struct tuning *tuning, const char *event, const kjit_trial *trial,
                             double *number) {
    kjit_status status = KJIT_ERROR_CANCELLED;
    struct handle *handle;
    if (tuning->visit.is_interrupted) return status;
    pause_visit(&tuning->visit);
    PyObject *result = PyObject_CallFunction(
        tuning->callback, "sN", event, describe_trial(tuning, trial, strcmp(event, "prepare") == 0, &handle));
    if (handle) handle->module = NULL;
    tuning->visit.is_interrupted = !result || !PyArg_ParseTuple(result, "id", &status, number);
    Py_XDECREF(result);
    resume_visit(&tuning->visit);
    return status;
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

static bool read_params(PyObject *given, PyObject *kept, kjit_tune_desc *desc) {
    kjit_param *params = allocate(kept, (size_t)PyTuple_Size(given) + 1, sizeof *params);
    for (Py_ssize_t i = 0; params && i < PyTuple_Size(given); i++) {
        PyObject *values;
        if (!PyArg_ParseTuple(PyTuple_GetItem(given, i), "sOi", &params[i].name, &values, &params[i].kind) ||
            !read_strings(values, kept, &params[i].values))
            return false;
    }
    return (desc->params = params);
}

static void search(struct tuning *tuning, struct call *call, size_t in_place, kjit_buffer *buffers,
                   const kjit_module_desc *module, kjit_tune_desc *desc, const kjit_trial **best) {
    struct device *device = call->device;
    const bool was_tuning = is_tuning;
    pthread_mutex_lock(&device->lock);
    if (note(&tuning->visit, kjit_synchronize(device->device)) && lend(&tuning->visit, call, true)) {
        for (size_t i = 0, count = 0; i < call->count; i++) {
            const struct value *value = &call->values[i];
            if (value->count)
                buffers[count++] =
                    (kjit_buffer){value->arg.type.pointee_size ? value->count : value->view.bytes,
                                  {value->view.pointer, value->arg.type},
                                  .is_read = i < in_place};
        }
        desc->buffers = buffers;
        is_tuning = true;
        note(&tuning->visit, kjit_tune(device->device, module, desc, best));
        is_tuning = was_tuning;
        recover(&tuning->visit);
        note(&tuning->visit, copy_loans(device, false));
    }
    end_loans(call);
    pthread_mutex_unlock(&device->lock);
}

PyObject *tune(PyObject *self, PyObject *args) {
    (void)self;
    struct tuning tuning;
    struct device *device;
    struct call call;
    struct handle *winner;
    kjit_module_desc module;
    kjit_tune_desc desc = {.launch = on_launch, .user = &tuning, .prepare = on_prepare};
    const kjit_trial *best = NULL;
    PyObject *given, *params, *arrays, *reference, *result = NULL;
    Py_ssize_t in_place;
    int has_allow, has_cost;
    if (!PyArg_ParseTuple(args, "O!OO!zO!nOOppddzLd", device_type, &device, &given, &PyTuple_Type, &params,
                          &desc.kernel, &PyTuple_Type, &arrays, &in_place, &reference, &tuning.callback,
                          &has_allow, &has_cost, &desc.tolerance, &desc.absolute_tolerance, &desc.problem,
                          &desc.tries, &desc.seconds) ||
        !call_begin(&call, device, "tune", (size_t)PyTuple_Size(arrays)))
        return NULL;
    desc.allow = has_allow ? on_allow : NULL;
    desc.cost = has_cost ? on_cost : NULL;
    tuning.param_count = PyTuple_Size(params);
    tuning.handles = PyDict_New();
    PyObject *kept = tuning.handles ? PyList_New(0) : NULL;
    kjit_buffer *buffers = kept ? allocate(kept, (size_t)PyTuple_Size(arrays) + 1, sizeof *buffers) : NULL;
    bool is_well = buffers && read_desc(given, kept, &module) && read_params(params, kept, &desc) &&
                   (reference == Py_None || read_strings(reference, kept, &desc.reference));
    for (Py_ssize_t i = 0; is_well && i < PyTuple_Size(arrays); i++)
        is_well = call_add_array(&call, PyTuple_GetItem(arrays, i),
                                 i < in_place ? "an array of in_place" : "an array of outputs", true);
    if (is_well && enter(&tuning.visit, device)) {
        search(&tuning, &call, (size_t)in_place, buffers, &module, &desc, &best);
        if (leave(&tuning.visit, KJIT_OK) && best) result = describe_trial(&tuning, best, false, &winner);
    }
    call_end(&call);
    Py_XDECREF(kept);
    Py_XDECREF(tuning.handles);
    return result;
}
