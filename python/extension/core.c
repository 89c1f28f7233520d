// The module kjit._core. The package calls `begin` with its hooks before any other call, and `end` at exit.
#include "core.h"

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {
        METHOD("begin", visits_begin, METH_VARARGS), METHOD("end", visits_end, METH_NOARGS), {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kjit._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (device_type = add_type(module, &device_spec)) &&
        (handle_type = add_type(module, &handle_spec)) && add_type(module, &address_spec) &&
        add_type(module, &kernel_spec) && PyModule_AddStringConstant(module, "version", kjit_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
