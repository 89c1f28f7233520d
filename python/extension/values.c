// Describes each argument as a kjit_arg of its own type. The library then converts it, or refuses it.
#include "core.h"

#include <math.h>

bool call_begin(struct call *call, struct device *device, const char *name, size_t most) {
    call->device = device;
    call->name = name;
    call->is_numbered = false;
    call->stream = NULL;
    call->count = 0;
    call->values = most <= FEW_VALUES ? call->few : PyMem_Calloc(most, sizeof *call->values);
    return call->values || PyErr_NoMemory();
}

void call_end(struct call *call) {
    for (size_t i = 0; i < call->count; i++) {
        Py_XDECREF(call->values[i].capsule);
        if (call->values[i].buffer.obj) PyBuffer_Release(&call->values[i].buffer);
    }
    if (call->values != call->few) PyMem_Free(call->values);
}

bool refuse(const struct call *call, const struct value *value, const char *format, ...) {
    va_list args;
    va_start(args, format);
    PyObject *text = PyUnicode_FromFormatV(format, args);
    va_end(args);
    if (text && !call->is_numbered)
        raise_error(KJIT_ERROR_ARGUMENT, "%s: %s %U", call->name, value->name, text);
    if (text && call->is_numbered)
        raise_error(KJIT_ERROR_ARGUMENT, *value->name ? "%s: argument %zd (%s) %U" : "%s: argument %zd%s %U",
                    call->name, value - call->values + 1, value->name, text);
    Py_XDECREF(text);
    return false;
}

bool refuse_for_cause(const struct call *call, const struct value *value) {
    PyObject *type, *cause, *traceback;
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return false;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    refuse(call, value, "cannot be passed: %S", cause);
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
    return false;
}

static bool set_bytes(struct value *value, kjit_kind kind, const void *bytes, uint32_t size) {
    memcpy(value->bytes, bytes, size);
    value->arg.type = (kjit_type){(uint8_t)kind, .size = size};
    return true;
}

static bool read_integer(const struct call *call, struct value *value) {
    int overflow;
    long long small = PyLong_AsLongLongAndOverflow(value->object, &overflow);
    if (!overflow) return set_bytes(value, KJIT_KIND_SIGNED, &small, sizeof small);
    uint64_t halves[2] = {PyLong_AsUnsignedLongLongMask(value->object)};
    PyObject *shift = PyLong_FromLong(64), *high = shift ? PyNumber_Rshift(value->object, shift) : NULL;
    if (high) halves[1] = overflow > 0 ? PyLong_AsUnsignedLongLong(high) : (uint64_t)PyLong_AsLongLong(high);
    Py_XDECREF(shift);
    Py_XDECREF(high);
    if (PyErr_Occurred()) return refuse_for_cause(call, value);
    return set_bytes(value, overflow > 0 ? KJIT_KIND_UNSIGNED : KJIT_KIND_SIGNED, halves, halves[1] ? 16 : 8);
}

// C has no conversion between structs, so this takes the parameter's precision.
static bool read_complex(const struct call *call, struct value *value, const kjit_type *param) {
    enum { DL_COMPLEX = 5 | 1 << 16 };
    const double wide[] = {PyComplex_RealAsDouble(value->object), PyComplex_ImagAsDouble(value->object)};
    const float narrow[] = {(float)wide[0], (float)wide[1]};
    const bool is_narrow = param && param->size == sizeof narrow;
    if (is_narrow && (!isinf(narrow[0]) != !isinf(wide[0]) || !isinf(narrow[1]) != !isinf(wide[1])))
        return refuse(call, value, "is %R, which does not fit two floats", value->object);
    memcpy(value->bytes, is_narrow ? (const void *)narrow : wide, is_narrow ? sizeof narrow : sizeof wide);
    return set_dlpack_element(call, value, DL_COMPLEX | (is_narrow ? 64U : 128U) << 8);
}

static bool read_other(const struct call *call, struct value *value, const kjit_type *param, long marks) {
    PyObject *object = value->object;
    const struct library *library = library_of(object);
    if (!library) return refuse_for_cause(call, value);
    if (library->form <= NUMPY_ARRAY) value->library = library;
    if (library->form <= OTHER_DLPACK) return read_dlpack(call, value);
    if (library->form != NO_ARRAY) return read_numpy(call, value);
    if (PyLong_Check(object)) return read_integer(call, value);
    if (PyFloat_Check(object))
        return set_bytes(value, KJIT_KIND_FLOAT, &(double){PyFloat_AsDouble(object)}, sizeof(double));
    if (PyComplex_Check(object)) return read_complex(call, value, param);
    if (!(marks & RAW) || PyObject_GetBuffer(object, &value->buffer, PyBUF_SIMPLE) < 0) {
        PyErr_Clear();
        return refuse(call, value, "is a %R; pass an array, a number, a structured NumPy scalar or None",
                      Py_TYPE(object));
    }
    value->arg = (kjit_arg){value->buffer.buf,
                            {.size = value->buffer.len > UINT32_MAX ? 0 : (uint32_t)value->buffer.len}};
    return true;
}

static bool read_value(const struct call *call, struct value *value, const kjit_type *param, long marks) {
    PyObject *object = value->object;
    if (PyLong_CheckExact(object)) return read_integer(call, value);
    if (PyFloat_CheckExact(object))
        return set_bytes(value, KJIT_KIND_FLOAT, &(double){PyFloat_AsDouble(object)}, sizeof(double));
    if (PyBool_Check(object)) return set_bytes(value, KJIT_KIND_BOOL, &(bool){object == Py_True}, 1);
    if (object != Py_None) return read_other(call, value, param, marks);
    return set_bytes(value, param && param->kind == KJIT_KIND_EMPTY ? KJIT_KIND_EMPTY : KJIT_KIND_POINTER,
                     &(void *){NULL}, sizeof(void *));
}

static bool mark_array(const struct call *call, struct value *value, long marks) {
    kjit_type *type = &value->arg.type;
    if (value->is_on_host && !(marks & ANYWHERE) && !call->device->has_loans)
        return refuse(call, value, "is on the CPU, but the device is GPU %d", call->device->info->ordinal);
    if (marks & READ_ONLY) type->flags |= KJIT_TYPE_CONST;
    if (marks & RAW)
        *type = (kjit_type){KJIT_KIND_POINTER, .flags = type->flags & KJIT_TYPE_CONST, .size = type->size};
    value->is_written = marks & WRITTEN && !(type->flags & KJIT_TYPE_CONST);
    return value->is_written || !(marks & ARRAY && marks & WRITTEN) || refuse(call, value, "is read-only");
}

bool call_add(struct call *call, PyObject *object, const char *name, const kjit_type *param, long marks) {
    struct value *value = &call->values[call->count++];
    long own_marks = 0;
    memset(value, 0, offsetof(struct value, buffer));
    value->buffer.obj = NULL;
    value->name = name;
    value->object = object;
    value->arg.value = value->bytes;
    if (Py_TYPE(object) == (PyTypeObject *)hooks.marked &&
        !PARSE(call->name, "a type's name", object, "Olz", &value->object, &own_marks, &value->type_name))
        return false;
    if (!read_value(call, value, param, marks |= own_marks)) return false;
    if (value->library) return mark_array(call, value, marks);
    if (marks & CONSTANT) value->arg = kjit_arg_constant(value->arg);
    if (marks & RAW) value->arg.type.kind = KJIT_KIND_RAW, value->arg.type.flags = 0;
    return !(marks & ARRAY) || refuse(call, value, "is no array");
}
