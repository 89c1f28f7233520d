// Refuses a tensor whose memory is not all that there is to it, and tells autograd of writes. The rules are
// hooks in kjit/_libraries.py. Those would double kjit's share of a launch, so a tensor that libtorch itself
// shows to be plain skips them.
#include "core.h"

// An at::Tensor is one pointer, to its TensorImpl.
static void *const *tensor_of(const struct value *value) {
    return (void *const *)((const char *)value->object + value->library->libtorch.offset);
}

static bool is_watched(const struct library *library) {
    static PyObject *name;
    if (!name) name = PyUnicode_InternFromString("_current_level");
    PyObject *level = name ? PyObject_GetAttr(library->forward_ad, name) : NULL;
    const bool may_be_dual = !level || PyLong_AsLong(level) >= 0;
    if (!level) PyErr_Clear();
    Py_XDECREF(level);
    const struct libtorch *it = &library->libtorch;
    return may_be_dual || it->count_modes() || it->includes_key((uint16_t)it->pre_dispatch) ||
           *it->tracing_state();
}

static bool is_plain(const struct value *value) {
    const struct libtorch *it = &value->library->libtorch;
    void *const *tensor = tensor_of(value);
    return !it->is_neg(tensor) && !value->is_struct && !(it->requires_grad(*tensor) && it->is_grad_enabled());
}

static bool check_values(const struct call *call) {
    const struct library *unwatched = NULL;
    for (const struct value *it = call->values; it < call->values + call->count; it++) {
        const struct library *library = it->library;
        if (!library || library->form != TORCH) continue;
        if (library->libtorch.offset && library != unwatched && !is_watched(library)) unwatched = library;
        if (library == unwatched && is_plain(it)) continue;
        PyObject *fault = PyObject_CallFunctionObjArgs(library->check, it->object, NULL);
        if (fault && fault != Py_None) refuse(call, it, "%U", fault);
        Py_XDECREF(fault);
        if (fault != Py_None) return false;
    }
    return true;
}

// A trace would lose a write through an address too.
bool check_arrays(const struct call *call) {
    struct address *written = (struct address *)Py_XNewRef((PyObject *)call->device->writable);
    const bool is_well = check_values(call) && (!written || check_values(&written->call));
    Py_XDECREF((PyObject *)written);
    return is_well;
}

static bool note_write(const struct value *value) {
    const struct libtorch *it = &value->library->libtorch;
    // A tensor from inference mode has no counter, and a bump would throw.
    if (it->offset && *it->version_counter(tensor_of(value))) it->bump_version(tensor_of(value));
    if (it->offset) return true;
    PyObject *none = PyObject_CallFunctionObjArgs(value->library->note_write, value->object, NULL);
    Py_XDECREF(none);
    return none;
}

bool note_writes(const struct call *call) {
    for (const struct value *it = call->values; it < call->values + call->count; it++)
        if (it->is_written && it->library->form == TORCH && !note_write(it)) return false;
    // Any kernel may have an address, or have kept one. A hook may let another Address be freed.
    struct address *it = call->device->writable;
    bool is_well = true;
    for (Py_XINCREF((PyObject *)it); it;) {
        struct address *done = it;
        is_well = note_write(it->call.values);
        Py_XINCREF((PyObject *)(it = is_well ? it->next : NULL));
        Py_DECREF(done);
    }
    return is_well;
}
