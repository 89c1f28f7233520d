// The module kjit._core. The package gives it its hooks before any other call.
#include "core.h"

struct hooks hooks;

static PyObject *set_hooks(PyObject *self, PyObject *args) {
    (void)self;
    if (!PyArg_ParseTuple(args, "OOOOOO", &hooks.error_of, &hooks.log, &hooks.library_of, &hooks.element_of,
                          &hooks.ambient_stream, &hooks.marked))
        return NULL;
    Py_INCREF(args);
    Py_RETURN_NONE;
}

static PyObject *set_cuda_fallback(PyObject *self, PyObject *folder) {
    (void)self;
    const char *path = PyBytes_AsString(folder);
    struct visit visit;
    return path && enter(&visit, NULL) && leave(&visit, kjit_set_cuda_fallback(path)) ? Py_NewRef(Py_None)
                                                                                      : NULL;
}

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {METHOD("set_hooks", set_hooks, METH_VARARGS),
                                      METHOD("set_cuda_fallback", set_cuda_fallback, METH_O),
                                      METHOD("end", visits_end, METH_NOARGS),
                                      METHOD("load", load, METH_VARARGS),
                                      METHOD("run_algorithm", run_algorithm, METH_VARARGS),
                                      METHOD("tune", tune, METH_VARARGS),
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kjit._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (device_type = add_type(module, &device_spec)) &&
        (handle_type = add_type(module, &handle_spec)) && add_type(module, &address_spec) &&
        add_type(module, &kernel_spec) &&
        PyModule_AddStringConstant(module, "version", kjit_version()) == 0 && visits_begin())
        return module;
    Py_XDECREF(module);
    return NULL;
}
