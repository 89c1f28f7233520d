// Loads a module, and reads and writes its variables. A Handle owns the module, and keeps its device open.
#include "core.h"

PyTypeObject *handle_type;

static int read_text(PyObject *bytes, const char **out) {
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, (char **)out, NULL) == 0;
}

bool read_strings(PyObject *tuple, PyObject *kept, const char *const **out) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    const char **list = count < 0 ? NULL : allocate(kept, (size_t)count + 2, sizeof *list);
    for (Py_ssize_t i = 0; list && i < count; i++)
        if (!read_text(PyTuple_GetItem(tuple, i), &list[i])) return false;
    return (*out = list);
}

bool read_desc(PyObject *tuple, PyObject *kept, kjit_module_desc *out) {
    PyObject *options, *instantiate, *headers;
    const char *const *pairs;
    *out = (kjit_module_desc){0};
    if (!PyArg_ParseTuple(tuple, "O&O&O&O&O&O&O&OOO", read_text, &out->name, read_text, &out->code, read_text,
                          &out->path, read_text, &out->arch, read_text, &out->compiler, read_text,
                          &out->cache_dir, read_text, &out->cuda_home, &options, &instantiate, &headers) ||
        !read_strings(options, kept, &out->options) || !read_strings(instantiate, kept, &out->instantiate) ||
        !read_strings(headers, kept, &pairs))
        return false;
    out->headers = (const kjit_header *)pairs;
    if (!*out->instantiate) out->instantiate = NULL;
    return true;
}

PyObject *handle_new(struct device *device, kjit_module *module) {
    struct handle *self = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (self) self->device = (struct device *)Py_NewRef((PyObject *)device), self->module = module;
    return (PyObject *)self;
}

bool handle_check(const struct handle *handle) {
    return handle->module ||
           raise_error(KJIT_ERROR_ARGUMENT, "a trial's module can be used only within the tuner's callback");
}

PyObject *load(PyObject *self, PyObject *args) {
    (void)self;
    struct device *device;
    PyObject *given, *kept = PyList_New(0), *handle = NULL;
    kjit_switch specialize;
    kjit_module_desc desc;
    struct visit visit;
    if (kept && PyArg_ParseTuple(args, "O!Oi", device_type, &device, &given, &specialize) &&
        read_desc(given, kept, &desc) && (handle = handle_new(device, NULL)) && enter(&visit, device)) {
        kjit_module **module = &((struct handle *)handle)->module;
        if (await_emulator(&visit)) note(&visit, module_load_or_build(device->device, &desc, module));
        leave(&visit, *module && specialize ? kjit_module_specialize(*module, specialize) : KJIT_OK);
    }
    Py_XDECREF(kept);
    if (PyErr_Occurred()) Py_CLEAR(handle);
    return handle;
}

static void unload(void *module) {
    kjit_module_unload(module);
}

static void handle_free(struct handle *self) {
    if (self->module) release(self->device, unload, self->module);
    Py_DECREF(self->device);
    free_object((PyObject *)self);
}

static PyObject *handle_describe(struct handle *self, PyObject *unused) {
    (void)unused;
    if (!handle_check(self)) return NULL;
    const kjit_image *image = kjit_module_image(self->module);
    const kjit_image_info *info = kjit_image_describe(image);
    PyObject *kernels = PyTuple_New((Py_ssize_t)info->kernel_count),
             *variables = PyTuple_New((Py_ssize_t)info->global_count);
    for (size_t i = 0; kernels && i < info->kernel_count; i++)
        PyTuple_SetItem(kernels, (Py_ssize_t)i, PyBytes_FromString(kjit_image_kernel(image, i)->name));
    for (size_t i = 0; variables && i < info->global_count; i++)
        PyTuple_SetItem(variables, (Py_ssize_t)i,
                        Py_BuildValue("yy", kjit_image_global(image, i)->name,
                                      kjit_image_global(image, i)->type_spelling));
    PyObject *result = Py_BuildValue("yyyyNNN", info->name, info->compiler, info->log, info->ptx,
                                     PyBool_FromLong(info->origin != KJIT_ORIGIN_BUILT), kernels, variables);
    if (PyErr_Occurred()) Py_CLEAR(result);
    return result;
}

static PyObject *handle_layout(struct handle *self, PyObject *args) {
    const char *name;
    kjit_layout *layout = NULL;
    struct visit visit;
    bool is_found = PyArg_ParseTuple(args, "s", &name) && handle_check(self) && enter(&visit, self->device) &&
                    leave(&visit, kjit_global_layout(self->module, name, &layout));
    return is_found ? take_layout(layout) : (free(layout), NULL);
}

// The copy is on the default stream, which the libraries' streams need not take turns with.
static kjit_status copy_variable(struct call *call, kjit_stream *stream, void *module) {
    (void)stream;
    const struct value *value = call->values;
    kjit_status status = kjit_synchronize(call->device->device);
    if (status != KJIT_OK) return status;
    return (value->is_written ? kjit_global_read_typed : kjit_global_write_typed)(
        module, call->name, KJIT_WHOLE, (kjit_pointer){value->view.pointer, value->arg.type},
        length_of(value));
}

static PyObject *handle_copy(struct handle *self, PyObject *args) {
    const char *name;
    PyObject *array;
    int writes;
    struct call call;
    if (!PyArg_ParseTuple(args, "sOp", &name, &array, &writes) || !handle_check(self)) return NULL;
    call_begin(&call, self->device, name, 1);
    call.takes_host_memory = true;
    bool is_done =
        call_add_array(&call, array, "the value", !writes) && call_run(&call, copy_variable, self->module);
    call_end(&call);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

PyType_Spec handle_spec = {
    "kjit._core.Handle", sizeof(struct handle), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){SLOT(Py_tp_dealloc, handle_free),
                    {Py_tp_methods, (PyMethodDef[]){METHOD("describe", handle_describe, METH_NOARGS),
                                                    METHOD("layout", handle_layout, METH_VARARGS),
                                                    METHOD("copy", handle_copy, METH_VARARGS),
                                                    {0}}},
                    {0}}};
