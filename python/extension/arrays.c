// Reads an array: NumPy's as a buffer, since DLPack has no structs, and any other through DLPack. What Python
// says of a type or a dtype is asked once, and kept.
#include "core.h"

struct element {
    kjit_type type;
    char name[32]; // The device's, or "".
};

// Gives what `hook` gave for `key`. The table keeps it.
static PyObject *ask_once(PyObject **table, PyObject *hook, PyObject *key) {
    if (!*table && !(*table = PyDict_New())) return NULL;
    PyObject *known = PyDict_GetItemWithError(*table, key);
    if (known || PyErr_Occurred()) return known;
    PyObject *answer = PyObject_CallFunctionObjArgs(hook, key, NULL);
    // Another thread may have asked meanwhile, and still use its answer.
    known = answer ? PyObject_CallMethod(*table, "setdefault", "ON", key, answer) : NULL;
    Py_XDECREF(known);
    return known;
}

static PyObject *unless_none(PyObject *answer, Py_ssize_t index) {
    PyObject *item = PyTuple_GetItem(answer, index);
    return item == Py_None ? NULL : item;
}

const struct library *library_of(PyObject *object) {
    static PyObject *table;
    static PyTypeObject *last_type;
    static const struct library *last;
    if (Py_TYPE(object) == last_type) return last;
    PyObject *answer = ask_once(&table, hooks.library_of, (PyObject *)Py_TYPE(object));
    if (!answer) return NULL;
    PyObject *room = PyTuple_GetItem(answer, 0), *capsule = unless_none(answer, 2);
    if (PyByteArray_Size(room)) return last_type = Py_TYPE(object), last = (void *)PyByteArray_AsString(room);
    if (PyByteArray_Resize(room, sizeof *last) < 0) return NULL;
    struct library *library = (void *)PyByteArray_AsString(room);
    const struct dl_exchange *exchange = capsule && PyCapsule_IsValid(capsule, "dlpack_exchange_api")
                                             ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
                                             : NULL;
    *library = (struct library){PyLong_AsLong(PyTuple_GetItem(answer, 1)) & DLPACK_ARRAY,
                                exchange && exchange->major == DL_MAJOR ? exchange : NULL,
                                unless_none(answer, 3),
                                unless_none(answer, 4),
                                unless_none(answer, 5),
                                unless_none(answer, 6)};
    return library;
}

static const struct element *element_of(PyObject *key) {
    static PyObject *table;
    PyObject *answer = key ? ask_once(&table, hooks.element_of, key) : NULL;
    return answer ? (void *)PyBytes_AsString(answer) : NULL;
}

static bool take_element(const struct call *call, struct value *value, const struct element *element) {
    if (!element) return refuse_for_cause(call, value);
    value->arg.type = element->type;
    if (!value->type_name && *element->name) value->type_name = element->name;
    return true;
}

bool set_element(const struct call *call, struct value *value, PyObject *key) {
    bool is_known = take_element(call, value, element_of(key));
    Py_XDECREF(key);
    return is_known;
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
    if (!set_element(call, value, PyObject_GetAttr(value->object, dtype))) return false;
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
    *is_read_only = is_old ? !library->current_stream : versioned->flags & (DL_READ_ONLY | DL_COPIED);
    return true;
}

static const struct element *dlpack_element(uint32_t dtype) {
    static struct {
        uint32_t dtype;
        const struct element *element;
    } recent[61];
    __typeof__(&*recent) it = &recent[dtype % (sizeof recent / sizeof *recent)];
    if (it->element && it->dtype == dtype) return it->element;
    PyObject *key = PyLong_FromUnsignedLong(dtype);
    const struct element *element = element_of(key);
    Py_XDECREF(key);
    it->dtype = dtype;
    return it->element = element;
}

bool read_dlpack(const struct call *call, struct value *value) {
    struct dl_tensor tensor = {0};
    bool is_read_only = false, is_dense = true;
    size_t count = 1;
    if (!export(call, value, &tensor, &is_read_only) ||
        !take_element(call, value, dlpack_element(tensor.dtype)))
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
