// Calls the parallel algorithms. Each array goes with its length, so that it is neither overrun nor taken for
// its whole allocation.
#include "core.h"

// In the order of kjit/_algorithms.py.
enum which {
    FOR_EACH,
    REDUCE,
    ARGMIN,
    ARGMAX,
    REDUCE_BINS,
    SCAN,
    SCAN_EXCLUSIVE,
    SELECT,
    SORT,
    SORT_DESCENDING
};

enum { MOST_OPERANDS = 64, MOST_OUTPUTS = 2 };

struct algorithm {
    enum which which;
    size_t count, output_count, result;
    kjit_operator op;
    const char *first_text, *value;
    kjit_module_desc settings;
};

static kjit_status run(struct call *call, kjit_stream *stream, void *argument) {
    struct algorithm *it = argument;
    kjit_device *device = call->device->device;
    kjit_operand all[MOST_OUTPUTS + MOST_OPERANDS + 1];
    for (size_t i = 0; i < call->count; i++) {
        const struct value *value = &call->values[i];
        all[i] = (kjit_operand){value->name, value->arg, value->type_name, length_of(value),
                                .has_count = value->library};
    }
    all[call->count] = kjit_operand_using_(&it->settings, sizeof it->settings);
    const kjit_operand *rest = all + it->output_count;
    const size_t n = it->count, count = call->count + 1 - it->output_count;
    switch (it->which) {
    case FOR_EACH: return kjit_for_each_args(device, stream, n, it->value, rest, count);
    case REDUCE: return kjit_reduce_args(device, stream, n, all, it->op, it->value, rest, count);
    case ARGMIN: return kjit_argmin_args(device, stream, n, &it->result, it->value, rest, count);
    case ARGMAX: return kjit_argmax_args(device, stream, n, &it->result, it->value, rest, count);
    case REDUCE_BINS:
        return kjit_reduce_bins_args(device, stream, n, all, all->count, it->op, it->first_text, it->value,
                                     rest, count);
    case SCAN: return kjit_scan_args(device, stream, n, all, it->op, it->value, rest, count);
    case SCAN_EXCLUSIVE:
        return kjit_scan_exclusive_args(device, stream, n, all, it->op, it->value, rest, count);
    case SELECT:
        return kjit_select_args(device, stream, n, all, &it->result, it->first_text, it->value, rest, count);
    default:
        return kjit_sort_args(device, stream, all->count,
                              it->which == SORT ? KJIT_ASCENDING : KJIT_DESCENDING, it->output_count, all,
                              call->count + 1);
    }
}

static bool add_values(struct call *call, struct algorithm *it, PyObject *outputs, PyObject *operands) {
    PyObject *key, *object;
    call->takes_host_memory = it->which == REDUCE;
    for (size_t i = 0; i < it->output_count; i++)
        if (!call_add_array(call, PyTuple_GetItem(outputs, (Py_ssize_t)i),
                            it->which < SORT ? "out"
                            : i              ? "values"
                                             : "keys",
                            true))
            return false;
    call->takes_host_memory = false;
    const struct value *first = call->values;
    if (it->which == REDUCE && first->count != 1)
        return refuse(call, first, "has %zu elements, and a reduction gives one", first->count);
    if (it->output_count == 2 && first[1].count != first->count)
        return refuse(call, first + 1, "has %zu elements, but there are %zu keys", first[1].count,
                      first->count);
    for (Py_ssize_t at = 0; PyDict_Next(operands, &at, &key, &object);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name || !call_add(call, object, name, NULL, it->which == FOR_EACH)) return false;
    }
    return true;
}

PyObject *run_algorithm(PyObject *self, PyObject *args) {
    (void)self;
    struct algorithm it = {0};
    struct device *device;
    struct call call;
    const char *name;
    PyObject *outputs, *operands;
    if (!PyArg_ParseTuple(args, "O!isn(izz)zzO!O!O&", device_type, &device, &it.which, &name, &it.count,
                          &it.op.kind, &it.op.text, &it.op.identity, &it.first_text, &it.value, &PyTuple_Type,
                          &outputs, &PyDict_Type, &operands, read_desc, &it.settings))
        return NULL;
    it.output_count = (size_t)PyTuple_Size(outputs);
    if (PyDict_Size(operands) > MOST_OPERANDS || it.output_count > MOST_OUTPUTS)
        return raise_error(KJIT_ERROR_ARGUMENT, "%s takes up to %d operands", name, MOST_OPERANDS);
    if (!call_begin(&call, device, name, it.output_count + (size_t)PyDict_Size(operands))) return NULL;
    bool is_well = add_values(&call, &it, outputs, operands) && call_run(&call, run, &it);
    call_end(&call);
    return is_well ? PyLong_FromSize_t(it.result) : NULL;
}
