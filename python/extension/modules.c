// Loads a module, and reads and writes its variables. A Handle owns the module, and keeps its device open.
#include "core.h"

PyTypeObject *handle_type;

PyObject *handle_new(struct device *device, kjit_module *module) {
    struct handle *self = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (self) self->device = (struct device *)Py_NewRef((PyObject *)device), self->module = module;
    return (PyObject *)self;
}

bool handle_check(const struct handle *handle) {
    return handle->module ||
           raise_error(KJIT_ERROR_ARGUMENT, "a trial's module can be used only within the tuner's callback");
}

static void unload(void *module) {
    kjit_module_unload(module);
}

PyObject *load(struct device *device, PyObject *args) {
    kjit_switch specialize;
    kjit_module_desc desc;
    kjit_module *module = NULL;
    struct visit visit;
    if (!PyArg_ParseTuple(args, "O&i", read_desc, &desc, &specialize) || !enter(&visit, device)) return NULL;
    if (await_emulator(&visit)) note(&visit, module_load_or_build(device->device, &desc, &module));
    if (leave(&visit, module && specialize ? kjit_module_specialize(module, specialize) : KJIT_OK))
        return handle_new(device, module);
    if (module) release(device, unload, module);
    return NULL;
}

static void handle_free(struct handle *self) {
    if (self->module) release(self->device, unload, self->module);
    Py_DECREF(self->device);
    free_object((PyObject *)self);
}

static PyObject *handle_describe(struct handle *self, PyObject *Py_UNUSED(args)) {
    if (!handle_check(self)) return NULL;
    const kjit_image *image = kjit_module_image(self->module);
    const kjit_image_info *info = kjit_image_describe(image);
    PyObject *kernels = PyTuple_New((Py_ssize_t)info->kernel_count),
             *variables = PyTuple_New((Py_ssize_t)info->global_count);
    for (size_t i = 0; kernels && i < info->kernel_count; i++)
        PyTuple_SetItem(kernels, (Py_ssize_t)i, PyUnicode_FromString(kjit_image_kernel(image, i)->name));
    for (size_t i = 0; variables && i < info->global_count; i++)
        PyTuple_SetItem(variables, (Py_ssize_t)i,
                        Py_BuildValue("ss", kjit_image_global(image, i)->name,
                                      kjit_image_global(image, i)->type_spelling));
    PyObject *result = Py_BuildValue("(yyyy)NNN", info->name, info->compiler, info->log, info->ptx,
                                     PyBool_FromLong(info->origin != KJIT_ORIGIN_BUILT), kernels, variables);
    if (PyErr_Occurred()) Py_CLEAR(result);
    return result;
}

static PyObject *handle_layout(struct handle *self, PyObject *args) {
    const char *name;
    kjit_layout *layout = NULL;
    struct visit visit;
    if (!PARSE("variable", "its name", args, "s", &name) || !handle_check(self) ||
        !enter(&visit, self->device))
        return NULL;
    return leave_with_layout(&visit, kjit_global_layout(self->module, name, &layout), &layout);
}

// The copy is on the default stream, which the libraries' streams need not take turns with.
static kjit_status copy_variable(struct call *call, kjit_stream *stream, void *module) {
    const struct value *value = call->values;
    kjit_status status = kjit_stream_wait(call->device->device, stream); // A capture refuses that.
    if (status == KJIT_OK) status = kjit_synchronize(call->device->device);
    if (status != KJIT_OK) return status;
    return (value->is_written ? kjit_global_read_typed : kjit_global_write_typed)(
        module, call->name, KJIT_WHOLE, (kjit_pointer){value->view.pointer, value->arg.type},
        length_of(value));
}

static PyObject *handle_copy(struct handle *self, PyObject *args) {
    const char *name;
    PyObject *values;
    if (!PyArg_ParseTuple(args, "sO", &name, &values) || !handle_check(self)) return NULL;
    return call_with(self->device, name, values, copy_variable, self->module) ? Py_NewRef(Py_None) : NULL;
}

PyType_Spec handle_spec = {
    "kjit._core.Handle", sizeof(struct handle), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){SLOT(Py_tp_dealloc, handle_free),
                    {Py_tp_methods, (PyMethodDef[]){METHOD("describe", handle_describe, METH_NOARGS),
                                                    METHOD("layout", handle_layout, METH_VARARGS),
                                                    METHOD("copy", handle_copy, METH_VARARGS),
                                                    {0}}},
                    {0}}};
