// The class Kernel. Indexing one gives a copy that has a shape, and calling that launches it.
#include "core.h"

struct kernel {
    PyObject_HEAD struct handle *handle;
    kjit_kernel *kernel;
    const kjit_kernel_info *info;
    PyObject *stream; // Its object and its handle, or NULL.
    bool has_shape;
    kjit_config config;
};

static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    struct handle *handle;
    const char *name;
    kjit_kernel *kernel;
    const kjit_kernel_attributes *attributes;
    struct visit visit;
    if (!PARSE("kernel", "its name", args, "O!s", handle_type, &handle, &name) || !handle_check(handle) ||
        !enter(&visit, handle->device))
        return NULL;
    bool is_found = await_emulator(&visit) &&
                    note(&visit, kjit_module_kernel(handle->module, name, &kernel)) &&
                    note(&visit, kjit_kernel_describe(kernel, &attributes));
    struct kernel *self =
        leave(&visit, KJIT_OK) && is_found ? (struct kernel *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self) return NULL;
    self->handle = (struct handle *)Py_NewRef((PyObject *)handle);
    self->kernel = kernel;
    self->info = attributes->info;
    return (PyObject *)self;
}

static void kernel_free(struct kernel *self) {
    Py_DECREF(self->handle);
    Py_XDECREF(self->stream);
    free_object((PyObject *)self);
}

static bool read_size(PyObject *number, const char *what, int64_t *out) {
    if ((*out = PyLong_AsLongLong(number)) >= 0) return true;
    PyErr_Clear();
    return raise_error(KJIT_ERROR_ARGUMENT, "%s has %R, which is no size", what, number);
}

// C takes a y or z of 0 for 1. Here an empty axis leaves nothing to do, as an x of 0 does.
static bool read_shape(PyObject *shape, const char *what, int64_t out[3]) {
    if (shape == Py_None) return true;
    if (PyLong_CheckExact(shape) || !PyTuple_Check(shape)) return read_size(shape, what, out);
    const Py_ssize_t rank = PyTuple_Size(shape);
    if (rank < 1 || rank > 3)
        return raise_error(KJIT_ERROR_ARGUMENT, "%s is %R, but must have 1 to 3 sizes", what, shape);
    for (Py_ssize_t i = 0; i < rank; i++) {
        if (!read_size(PyTuple_GetItem(shape, i), what, &out[i])) return false;
        if (!out[i]) out[0] = 0;
    }
    return true;
}

static PyObject *shaped_copy(struct kernel *self, PyObject *grid, PyObject *block, PyObject *shared_bytes) {
    struct kernel *copy = (struct kernel *)PyType_GenericAlloc(Py_TYPE((PyObject *)self), 0);
    if (!copy) return NULL;
    copy->handle = (struct handle *)Py_NewRef((PyObject *)self->handle);
    copy->kernel = self->kernel;
    copy->info = self->info;
    copy->has_shape = true;
    kjit_config *config = &copy->config;
    int64_t bytes = 0;
    if (!read_shape(grid, "the grid", config->grid) || !read_shape(block, "the block", config->block) ||
        (shared_bytes && !read_size(shared_bytes, "shared_bytes", &bytes)))
        return Py_DECREF(copy), NULL;
    config->shared_bytes = (size_t)bytes;
    if (block == Py_None || config->block[0]) return (PyObject *)copy;
    return Py_DECREF(copy), raise_error(KJIT_ERROR_ARGUMENT, "the block is %R, which has no threads", block);
}

static PyObject *kernel_index(struct kernel *self, PyObject *key) {
    const Py_ssize_t count = PyTuple_CheckExact(key) || PyTuple_Check(key) ? PyTuple_Size(key) : 0;
    PyObject *grid = count == 2 || count == 3 ? PyTuple_GetItem(key, 0) : Py_None;
    if (grid == Py_None)
        return raise_error(KJIT_ERROR_ARGUMENT,
                           "a kernel takes [grid, block] or [grid, block, shared_bytes], not [%R]", key);
    return shaped_copy(self, grid, PyTuple_GetItem(key, 1), count == 3 ? PyTuple_GetItem(key, 2) : NULL);
}

static PyObject *kernel_configure(struct kernel *self, PyObject *args) {
    PyObject *grid, *block, *shared_bytes, *threads, *cluster, *stream;
    unsigned long long flags;
    if (!PyArg_ParseTuple(args, "OOOOOKO", &grid, &block, &shared_bytes, &threads, &cluster, &flags, &stream))
        return NULL;
    struct kernel *copy = (struct kernel *)shaped_copy(self, grid, block, shared_bytes);
    if (!copy || !read_shape(threads, "threads", copy->config.threads) ||
        !read_shape(cluster, "the cluster", copy->config.cluster))
        return Py_XDECREF((PyObject *)copy), NULL;
    copy->config.flags = flags;
    if (stream != Py_None) copy->stream = Py_NewRef(stream);
    return (PyObject *)copy;
}

static kjit_status launch(struct call *call, kjit_stream *stream, void *argument) {
    const struct kernel *self = argument;
    kjit_arg args[call->count + 1];
    kjit_config config = self->config;
    config.stream = stream;
    for (size_t i = 0; i < call->count; i++) {
        const struct value *value = &call->values[i];
        args[i] = value->library ? kjit_arg_view(&value->view, value->arg.type) : value->arg;
    }
    return kjit_launch_kernel_args(self->kernel, &config, args, call->count);
}

static PyObject *kernel_call(struct kernel *self, PyObject *args, PyObject *keywords) {
    struct call call;
    if (!handle_check(self->handle)) return NULL;
    const kjit_kernel_info *info = self->info;
    const size_t count = (size_t)PyTuple_Size(args);
    if (!self->has_shape)
        return raise_error(KJIT_ERROR_ARGUMENT, "%s needs a shape: kernel[grid, block](...)", info->name);
    if (keywords && PyDict_Size(keywords))
        return raise_error(KJIT_ERROR_ARGUMENT, "%s takes its arguments by position", info->name);
    if (count != info->param_count)
        return raise_error(KJIT_ERROR_ARGUMENT, "%s: %zu argument%s given, but the kernel takes %zu (%s)",
                           info->name, count, count == 1 ? "" : "s", info->param_count, info->signature);
    if (!call_begin(&call, self->handle->device, info->name, count)) return NULL;
    call.is_numbered = true;
    if (self->stream) call.stream = PyTuple_GetItem(self->stream, 1);
    bool is_well = true;
    for (size_t i = 0; i < count && is_well; i++)
        is_well = call_add(&call, PyTuple_GetItem(args, (Py_ssize_t)i), info->param_names[i],
                           &info->param_types[i], info->param_types[i].flags & KJIT_TYPE_CONST ? 0 : WRITTEN);
    is_well = is_well && call_run(&call, launch, self);
    call_end(&call);
    return is_well ? Py_NewRef(Py_None) : NULL;
}

static PyObject *describe_param(struct kernel *self, size_t index) {
    const kjit_kernel_info *info = self->info;
    kjit_layout *layout = NULL;
    struct visit visit;
    if (!enter(&visit, self->handle->device)) return NULL;
    PyObject *tuple = leave_with_layout(&visit, kjit_param_layout(self->kernel, index, &layout), &layout);
    return Py_BuildValue("Nssii", tuple, info->param_names[index], info->param_spellings[index],
                         info->param_types[index].kind, info->param_types[index].flags & KJIT_TYPE_CONST);
}

static PyObject *kernel_describe(struct kernel *self, PyObject *Py_UNUSED(args)) {
    PyObject *params = handle_check(self->handle) ? PyTuple_New((Py_ssize_t)self->info->param_count) : NULL;
    for (size_t i = 0; params && i < self->info->param_count; i++) {
        PyObject *param = describe_param(self, i);
        if (!param || PyTuple_SetItem(params, (Py_ssize_t)i, param) < 0) Py_CLEAR(params);
    }
    return params ? Py_BuildValue("ssNn", self->info->name, self->info->signature, params,
                                  (Py_ssize_t)kjit_kernel_variant_count(self->kernel))
                  : NULL;
}

PyType_Spec kernel_spec = {
    "kjit._core.Kernel", sizeof(struct kernel), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){SLOT(Py_tp_new, kernel_new),
                    SLOT(Py_tp_dealloc, kernel_free),
                    SLOT(Py_mp_subscript, kernel_index),
                    SLOT(Py_tp_call, kernel_call),
                    {Py_tp_methods, (PyMethodDef[]){METHOD("_configure", kernel_configure, METH_VARARGS),
                                                    METHOD("_describe", kernel_describe, METH_NOARGS),
                                                    {0}}},
                    {0}}};
