// The module kjit._core. The package gives it its hooks before any other call.
#include "core.h"

struct hooks hooks;

static PyObject *begin(PyObject *Py_UNUSED(self), PyObject *args) {
    const char *wheels = NULL;
    struct visit visit;
    if (!PyArg_ParseTuple(args, "OOOOOOO&", &hooks.error_of, &hooks.log, &hooks.library_of, &hooks.element_of,
                          &hooks.ambient_stream, &hooks.marked, read_text, &wheels))
        return NULL;
    Py_INCREF(args);
    return enter(&visit, NULL) && leave(&visit, kjit_set_cuda_fallback(wheels)) ? Py_NewRef(Py_None) : NULL;
}

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {
        METHOD("begin", begin, METH_VARARGS), METHOD("end", visits_end, METH_NOARGS), {0}};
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
