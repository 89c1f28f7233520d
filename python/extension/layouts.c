// Turns a kjit_layout into nested tuples, and back. Each has a name, an offset, a kind, a size, a count and
// members.
#include "core.h"

static bool read_layout(PyObject *tuple, PyObject *kept, kjit_layout *out) {
    PyObject *members;
    if (!PyArg_ParseTuple(tuple, "zninnO!", &out->name, &out->offset, &out->kind, &out->size, &out->count,
                          &PyTuple_Type, &members))
        return false;
    out->member_count = (size_t)PyTuple_Size(members);
    kjit_layout *list = allocate(kept, out->member_count, sizeof *list);
    for (size_t i = 0; list && i < out->member_count; i++)
        if (!read_layout(PyTuple_GetItem(members, (Py_ssize_t)i), kept, &list[i])) return false;
    return (out->members = list);
}

PyObject *type_of_layout(PyObject *self, PyObject *tuple) {
    (void)self;
    PyObject *kept = PyList_New(0);
    kjit_layout layout;
    struct visit visit;
    bool is_well = kept && read_layout(tuple, kept, &layout);
    kjit_type type = {is_well ? (uint8_t)layout.kind : 0, .size = is_well ? (uint32_t)layout.size : 0};
    if (type.kind == KJIT_KIND_STRUCT)
        is_well = enter(&visit, NULL) && leave(&visit, kjit_type_of_layout(&layout, &type));
    Py_XDECREF(kept);
    return is_well ? PyBytes_FromStringAndSize((const char *)&type, sizeof type) : NULL;
}

static PyObject *write_layout(const kjit_layout *layout) {
    PyObject *members = PyTuple_New((Py_ssize_t)layout->member_count);
    for (size_t i = 0; members && i < layout->member_count; i++) {
        PyObject *member = write_layout(&layout->members[i]);
        if (!member || PyTuple_SetItem(members, (Py_ssize_t)i, member) < 0) Py_CLEAR(members);
    }
    return Py_BuildValue("zninnN", layout->name, layout->offset, layout->kind, layout->size, layout->count,
                         members);
}

PyObject *take_layout(kjit_layout *layout) {
    PyObject *tuple = write_layout(layout);
    free(layout);
    return tuple;
}
