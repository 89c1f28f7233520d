// The class Device, and an Address, which keeps an array at one place on a device for as long as it lives.
#include "core.h"

PyTypeObject *device_type;

static PyObject *device_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    kjit_device_desc desc = {0};
    int copies;
    struct visit visit;
    if (!PyArg_ParseTuple(args, "iiiipzKz", &desc.kind, &desc.ordinal, &desc.check_bounds, &desc.profile,
                          &copies, &desc.emulator_arch, &desc.emulator_steps, &desc.emulator_waivers))
        return NULL;
    struct device *self = (struct device *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    // The tuner holds it while its callbacks launch.
    self->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    self->copies_host_arrays = copies;
    if (!enter(&visit, self) || !leave(&visit, kjit_device_open(&desc, &self->device)))
        return Py_DECREF(self), NULL;
    self->info = kjit_device_describe(self->device);
    self->is_emulator = self->info->kind == KJIT_DEVICE_EMULATOR;
    return (PyObject *)self;
}

static void close_device(void *device) {
    kjit_device_close(device);
}

static void device_free(struct device *self) {
    release(self, close_device, self->device);
    free_object((PyObject *)self);
}

static PyObject *device_describe(struct device *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("ssiN", self->info->name, self->info->arch, self->info->ordinal,
                         PyBool_FromLong(self->is_emulator));
}

static PyObject *device_synchronize(struct device *self, PyObject *unused) {
    (void)unused;
    struct visit visit;
    if (!enter(&visit, self)) return NULL;
    pthread_mutex_lock(&self->lock); // Another thread's findings are that thread's.
    kjit_status status = kjit_synchronize(self->device);
    pthread_mutex_unlock(&self->lock);
    return leave(&visit, status) ? Py_NewRef(Py_None) : NULL;
}

PyType_Spec device_spec = {
    "kjit._core.Device", sizeof(struct device), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){SLOT(Py_tp_new, device_new),
                    SLOT(Py_tp_dealloc, device_free),
                    {Py_tp_methods, (PyMethodDef[]){METHOD("_describe", device_describe, METH_NOARGS),
                                                    METHOD("synchronize", device_synchronize, METH_NOARGS),
                                                    {0}}},
                    {0}}};

struct address {
    PyObject_HEAD PyObject *args; // The device and the array.
    struct call call;
};

static PyObject *address_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    struct device *device;
    PyObject *array;
    struct visit visit;
    if (!PyArg_ParseTuple(args, "O!O", device_type, &device, &array)) return NULL;
    struct address *self = (struct address *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->args = Py_NewRef(args);
    call_begin(&self->call, device, "address", 1);
    if (!call_add_array(&self->call, array, "the array", false) || !enter(&visit, device))
        return Py_DECREF(self), NULL;
    pthread_mutex_lock(&device->lock);
    lend(&visit, &self->call, false);
    pthread_mutex_unlock(&device->lock);
    return leave(&visit, KJIT_OK) ? (PyObject *)self : (Py_DECREF(self), NULL);
}

static void end_address(void *argument) {
    struct call *call = argument;
    pthread_mutex_lock(&call->device->lock);
    end_loans(call);
    pthread_mutex_unlock(&call->device->lock);
}

static void address_free(struct address *self) {
    if (self->call.values->loan) release(self->call.device, end_address, &self->call);
    // While the loan lasts, so must the array.
    if (self->call.values->loan) return;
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
