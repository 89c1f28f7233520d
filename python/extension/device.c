// The class Device, and an Address, which keeps an array at one place on a device for as long as it lives.
#include "core.h"

PyTypeObject *device_type;

static PyObject *device_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    kjit_device_desc desc = {0};
    int copies;
    struct visit visit;
    if (!PARSE("Device", "a setting", args, "iiipzKz", &desc.kind, &desc.ordinal, &desc.check_bounds, &copies,
               &desc.emulator_arch, &desc.emulator_steps, &desc.emulator_waivers))
        return NULL;
    struct device *self = (struct device *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->copies_host_arrays = copies;
    if (!enter(&visit, self) || !leave(&visit, kjit_device_open(&desc, &self->device)))
        return Py_DECREF(self), NULL;
    self->info = kjit_device_describe(self->device);
    self->is_emulator = self->info->kind == KJIT_DEVICE_EMULATOR;
    self->has_loans = self->is_emulator || copies;
    return (PyObject *)self;
}

static void close_device(void *device) {
    kjit_device_close(device);
}

static void device_free(struct device *self) {
    if (!self->is_captured) release(self, close_device, self->device);
    free_object((PyObject *)self);
}

static PyObject *device_describe(struct device *self, PyObject *Py_UNUSED(args)) {
    return Py_BuildValue("ssiN", self->info->name, self->info->arch, self->info->ordinal,
                         PyBool_FromLong(self->is_emulator));
}

static PyObject *device_synchronize(struct device *self, PyObject *Py_UNUSED(args)) {
    struct visit visit;
    if (!enter(&visit, self)) return NULL;
    // The emulator has waited at each call, and another thread's findings are that thread's.
    return leave(&visit, self->is_emulator ? KJIT_OK : kjit_synchronize(self->device)) ? Py_NewRef(Py_None)
                                                                                       : NULL;
}

PyType_Spec device_spec = {
    "kjit._core.Device", sizeof(struct device), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){SLOT(Py_tp_new, device_new),
                    SLOT(Py_tp_dealloc, device_free),
                    {Py_tp_methods, (PyMethodDef[]){METHOD("_describe", device_describe, METH_NOARGS),
                                                    METHOD("synchronize", device_synchronize, METH_NOARGS),
                                                    METHOD("_load", load, METH_VARARGS),
                                                    METHOD("_run_algorithm", run_algorithm, METH_VARARGS),
                                                    METHOD("_tune", tune, METH_VARARGS),
                                                    {0}}},
                    {0}}};

static PyObject *address_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    struct device *device;
    PyObject *array;
    if (!PyArg_ParseTuple(args, "O!O", device_type, &device, &array)) return NULL;
    struct address *self = (struct address *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->args = Py_NewRef(args);
    struct call *call = &self->call;
    call_begin(call, device, "address", 1);
    const struct value *value = call->values;
    if (!call_add(call, array, "the array", NULL, ARRAY) || !check_arrays(call) ||
        !enter(&call->visit, device))
        return Py_DECREF(self), NULL;
    if (lock_device(&call->visit)) note(&call->visit, lend(call)), pthread_mutex_unlock(&device->lock);
    if (!leave(&call->visit, KJIT_OK)) return Py_DECREF(self), NULL;
    if (value->library->form == TORCH && !(value->arg.type.flags & KJIT_TYPE_CONST)) {
        if ((self->next = device->writable)) self->next->link = &self->next;
        *(self->link = &device->writable) = self;
    }
    if (value->is_on_host) return (PyObject *)self;
    device->addressed[value->library->form] = value->library;
    ++*(self->count = &device->address_counts[value->library->form]);
    return (PyObject *)self;
}

static void end_address(void *argument) {
    struct call *call = argument;
    pthread_mutex_lock(&call->device->lock);
    end_loans(call);
    pthread_mutex_unlock(&call->device->lock);
}

static void address_free(struct address *self) {
    if (self->link && (*self->link = self->next)) self->next->link = self->link;
    if (self->call.values->loan) release(self->call.device, end_address, &self->call);
    // While the loan lasts, so must the array.
    if (self->call.values->loan) return;
    if (self->count) --*self->count;
    call_end(&self->call);
    Py_DECREF(self->args);
    free_object((PyObject *)self);
}

static PyObject *address_number(struct address *self) {
    return PyLong_FromVoidPtr((void *)self->call.values->view.pointer);
}

PyType_Spec address_spec = {"kjit._core.Address", sizeof(struct address), 0, Py_TPFLAGS_DEFAULT,
                            (PyType_Slot[]){SLOT(Py_tp_new, address_new),
                                            SLOT(Py_tp_dealloc, address_free),
                                            SLOT(Py_nb_index, address_number),
                                            {0}}};
