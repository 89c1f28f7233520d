// Turns Python's tuples into the library's structs, and a layout back. Each reader is a converter for
// PyArg_ParseTuple's "O&". What it gives points into its argument, and so needs no freeing.
#include "core.h"

int read_list(PyObject *list, size_t size, reader *read, void *out) {
    const size_t count = PyList_Check(list) ? (size_t)PyList_Size(list) : 0;
    *(void **)out = NULL;
    if (!count) return true;
    PyObject *room = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((count + 1) * size));
    char *items = room && PyList_Append(list, room) == 0 ? PyByteArray_AsString(room) : NULL;
    Py_XDECREF(room);
    if (!items) return false;
    *(void **)out = memset(items, 0, (count + 1) * size);
    for (size_t i = 0; i < count; i++)
        if (!read(PyList_GetItem(list, (Py_ssize_t)i), items + i * size)) return false;
    return true;
}

int read_text(PyObject *bytes, void *out) {
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, out, NULL) == 0;
}

int read_texts(PyObject *list, void *out) {
    return read_list(list, sizeof(char *), read_text, out);
}

static int read_header(PyObject *tuple, void *out) {
    kjit_header *it = out;
    return PyArg_ParseTuple(tuple, "yy", &it->name, &it->code);
}

int read_desc(PyObject *tuple, void *out) {
    kjit_module_desc *it = memset(out, 0, sizeof *it);
    PyObject *headers;
    return tuple == Py_None ||
           (PyArg_ParseTuple(tuple, "O&O&O&O&O&O&O&O&O&O", read_text, &it->name, read_text, &it->code,
                             read_text, &it->path, read_text, &it->arch, read_text, &it->compiler, read_text,
                             &it->cache_dir, read_text, &it->cuda_home, read_texts, &it->options, read_texts,
                             &it->instantiate, &headers) &&
            read_list(headers, sizeof *it->headers, read_header, &it->headers));
}

int read_layout(PyObject *tuple, void *out) {
    kjit_layout *it = out;
    PyObject *members;
    if (!PyArg_ParseTuple(tuple, "zninnO", &it->name, &it->offset, &it->kind, &it->size, &it->count,
                          &members))
        return false;
    it->member_count = (size_t)PyObject_Size(members);
    return read_list(members, sizeof *it, read_layout, &it->members);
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

PyObject *leave_with_layout(struct visit *visit, kjit_status status, kjit_layout **layout) {
    PyObject *tuple = leave(visit, status) ? write_layout(*layout) : NULL;
    free(*layout);
    return tuple;
}
