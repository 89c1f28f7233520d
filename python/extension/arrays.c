// Reads an array: NumPy's as a buffer, since DLPack has no structs, and any other through DLPack. What Python
// says of a type or a dtype is asked once, and kept.
#include "core.h"

struct element {
    kjit_type type;
    const char *name; // The device's, or NULL.
};

// Gives what `hook` says of `sample`, and so of all with that `key`, as the struct that `read` makes of it.
static const void *ask_once(PyObject **table, PyObject *hook, PyObject *key, PyObject *sample, size_t size,
                            reader *read) {
    if (!key || (!*table && !(*table = PyDict_New()))) return NULL;
    PyObject *room = PyDict_GetItemWithError(*table, key);
    if (room || PyErr_Occurred()) return room ? PyByteArray_AsString(room) : NULL;
    PyObject *answer = PyObject_CallFunctionObjArgs(hook, sample, NULL);
    room = answer ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size) : NULL;
    // Both stay for ever, so calls can point into them, even if another thread has asked meanwhile.
    if (room && read(answer, PyByteArray_AsString(room)) && PyDict_SetItem(*table, key, room) == 0)
        return PyByteArray_AsString(room);
    Py_XDECREF(answer);
    Py_XDECREF(room);
    return NULL;
}

static int read_library(PyObject *tuple, void *out) {
    struct library *it = out;
    PyObject *capsule;
    const char *libtorch;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(tuple, "iOOOOOOy#", &it->form, &capsule, &it->export, &it->current_stream,
                          &it->check, &it->note_write, &it->forward_ad, &libtorch, &size))
        return false;
    it->libtorch = (struct libtorch){0};
    if (size == sizeof it->libtorch) memcpy(&it->libtorch, libtorch, sizeof it->libtorch);
    it->exchange =
        PyCapsule_IsValid(capsule, DL_EXCHANGE) ? PyCapsule_GetPointer(capsule, DL_EXCHANGE) : NULL;
    if (it->exchange && it->exchange->major != DL_MAJOR) it->exchange = NULL;
    return true;
}

const struct library *library_of(PyObject *object) {
    static PyObject *table, *last_type;
    static const struct library *last;
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (type == last_type && last) return last;
    last = ask_once(&table, hooks.library_of, type, object, sizeof *last, read_library);
    last_type = type;
    return last;
}

static int read_element(PyObject *tuple, void *out) {
    struct element *it = out;
    kjit_layout layout;
    struct visit visit;
    if (!PyArg_ParseTuple(tuple, "O&z", read_layout, &layout, &it->name)) return false;
    it->type = (kjit_type){(uint8_t)layout.kind, .size = (uint32_t)layout.size};
    return layout.kind != KJIT_KIND_STRUCT ||
           (enter(&visit, NULL) && leave(&visit, kjit_type_of_layout(&layout, &it->type)));
}

// Takes over `dtype`, which is NumPy's, or DLPack's as a number.
static const struct element *element_of(PyObject *dtype) {
    static PyObject *table;
    const struct element *element =
        ask_once(&table, hooks.element_of, dtype, dtype, sizeof *element, read_element);
    Py_XDECREF(dtype);
    return element;
}

static bool set_element(const struct call *call, struct value *value, const struct element *element) {
    if (!element) return refuse_for_cause(call, value);
    value->arg.type = element->type;
    if (!value->type_name) value->type_name = element->name;
    return true;
}

bool set_dlpack_element(const struct call *call, struct value *value, uint32_t dtype) {
    static struct recent {
        uint32_t dtype;
        const struct element *element;
    } recent[61];
    struct recent *it = &recent[dtype % (sizeof recent / sizeof *recent)];
    if (!it->element || it->dtype != dtype)
        *it = (struct recent){dtype, element_of(PyLong_FromUnsignedLong(dtype))};
    return set_element(call, value, it->element);
}

static bool refuse_strides(const struct call *call, const struct value *value) {
    return refuse(call, value,
                  "is not contiguous in C order, and a kernel gets only its address; pass a contiguous copy");
}

// The value has its element's type so far.
static bool set_array(struct value *value, const void *data, size_t count, bool is_read_only) {
    const kjit_type element = value->arg.type;
    value->count = count;
    value->is_struct = element.kind == KJIT_KIND_STRUCT;
    value->view = (kjit_view){count ? data : NULL, count ? data : NULL, count * element.size, true};
    value->arg.type =
        (kjit_type){KJIT_KIND_POINTER, element.kind,
                    (uint16_t)(element.flags | KJIT_TYPE_EXACT | (is_read_only ? KJIT_TYPE_CONST : 0)),
                    sizeof(void *), element.size};
    return true;
}

bool read_numpy(const struct call *call, struct value *value) {
    static PyObject *dtype;
    Py_buffer *buffer = &value->buffer;
    if (!dtype && !(dtype = PyUnicode_InternFromString("dtype"))) return false;
    if (!set_element(call, value, element_of(PyObject_GetAttr(value->object, dtype)))) return false;
    if (PyObject_GetBuffer(value->object, buffer, value->library ? PyBUF_STRIDES : PyBUF_SIMPLE) < 0)
        return refuse_for_cause(call, value);
    if (!value->library) {
        value->arg.value = buffer->buf;
        return buffer->len == value->arg.type.size || refuse(call, value, "does not give its bytes");
    }
    if (!PyBuffer_IsContiguous(buffer, 'C')) return refuse_strides(call, value);
    value->is_on_host = true;
    return set_array(value, buffer->buf, (size_t)buffer->len / value->arg.type.size, buffer->readonly);
}

// The capsule is left unused, so that freeing it tells its library.
static bool export(const struct call *call, struct value *value, struct dl_tensor *tensor,
                   bool *is_read_only) {
    const struct library *library = value->library;
    if (library->exchange && library->exchange->describe)
        return library->exchange->describe(value->object, tensor) == 0 || refuse_for_cause(call, value);
    PyObject *capsule = value->capsule = PyObject_CallFunctionObjArgs(library->export, value->object, NULL);
    bool is_old = capsule && PyCapsule_IsValid(capsule, "dltensor");
    const void *held =
        capsule ? PyCapsule_GetPointer(capsule, is_old ? "dltensor" : "dltensor_versioned") : NULL;
    const struct dl_versioned *versioned = held;
    if (!held) return refuse_for_cause(call, value);
    if (!is_old && versioned->major != DL_MAJOR)
        return refuse(call, value, "speaks DLPack %u", versioned->major);
    *tensor = is_old ? *(const struct dl_tensor *)held : versioned->tensor;
    // The old form does not say, and some libraries' arrays never change.
    *is_read_only = is_old ? library->form == OTHER_DLPACK : versioned->flags & (DL_READ_ONLY | DL_COPIED);
    return true;
}

bool read_dlpack(const struct call *call, struct value *value) {
    struct dl_tensor tensor = {0};
    bool is_read_only = false, is_dense = true;
    size_t count = 1;
    if (!export(call, value, &tensor, &is_read_only) || !set_dlpack_element(call, value, tensor.dtype))
        return false;
    for (int32_t i = tensor.rank; i--; count *= (size_t)tensor.shape[i])
        is_dense &= !tensor.strides || tensor.shape[i] == 1 || tensor.strides[i] == (int64_t)count;
    if (count && !is_dense) return refuse_strides(call, value);
    if (count && !tensor.data) return refuse(call, value, "has no memory of its own");
    value->is_on_host = tensor.device_kind == DL_CPU || tensor.device_kind == DL_PINNED;
    if (!value->is_on_host && tensor.device_kind != DL_CUDA && tensor.device_kind != DL_MANAGED)
        return refuse(call, value, "is on a device that is no CUDA GPU (DLPack's kind %d)",
                      tensor.device_kind);
    if (!value->is_on_host && call->device->is_emulator)
        return refuse(call, value,
                      "is on GPU %d, but the device is the emulator, which takes arrays on the CPU",
                      tensor.ordinal);
    if (!value->is_on_host && tensor.ordinal != call->device->info->ordinal)
        return refuse(call, value, "is on GPU %d, but the device is GPU %d", tensor.ordinal,
                      call->device->info->ordinal);
    return set_array(value, count ? tensor.data + tensor.byte_offset : NULL, count, is_read_only);
}
