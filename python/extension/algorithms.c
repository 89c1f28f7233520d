// Calls the parallel algorithms. Each array goes with its length, so that it is neither overrun nor taken for
// its whole allocation.
#include "core.h"

enum { MOST_OPERANDS = 64, MOST_OUTPUTS = 2 };

struct algorithm {
    size_t count, output_count, result;
    kjit_order order;
    kjit_operator op;
    const char *first_text, *value;
    kjit_module_desc settings;
};

static bool is(const struct call *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

static kjit_status run(struct call *call, kjit_stream *stream, void *argument) {
    struct algorithm *it = argument;
    kjit_device *device = call->device->device;
    kjit_operand all[MOST_OUTPUTS + MOST_OPERANDS + 1];
    const struct value *values = call->values;
    if (call->count - it->output_count > MOST_OPERANDS)
        return fail(call, KJIT_ERROR_ARGUMENT, "it takes up to %d operands", MOST_OPERANDS);
    if (is(call, "reduce") && values->count != 1)
        return fail(call, KJIT_ERROR_ARGUMENT, "out has %zu elements, and a reduction gives one",
                    values->count);
    if (it->output_count == 2 && values[1].count != values->count)
        return fail(call, KJIT_ERROR_ARGUMENT, "values has %zu elements, but there are %zu keys",
                    values[1].count, values->count);
    for (size_t i = 0; i < call->count; i++)
        all[i] = (kjit_operand){values[i].name, values[i].arg, values[i].type_name, length_of(&values[i]),
                                .has_count = values[i].library};
    all[call->count] = kjit_operand_using_(&it->settings, sizeof it->settings);
    const kjit_operand *rest = all + it->output_count;
    const size_t n = it->count, count = call->count + 1 - it->output_count;
    if (is(call, "for_each")) return kjit_for_each_args(device, stream, n, it->value, rest, count);
    if (is(call, "reduce")) return kjit_reduce_args(device, stream, n, all, it->op, it->value, rest, count);
    if (is(call, "argmin")) return kjit_argmin_args(device, stream, n, &it->result, it->value, rest, count);
    if (is(call, "argmax")) return kjit_argmax_args(device, stream, n, &it->result, it->value, rest, count);
    if (is(call, "reduce_bins"))
        return kjit_reduce_bins_args(device, stream, n, all, all->count, it->op, it->first_text, it->value,
                                     rest, count);
    if (is(call, "scan")) return kjit_scan_args(device, stream, n, all, it->op, it->value, rest, count);
    if (is(call, "scan_exclusive"))
        return kjit_scan_exclusive_args(device, stream, n, all, it->op, it->value, rest, count);
    if (is(call, "select"))
        return kjit_select_args(device, stream, n, all, &it->result, it->first_text, it->value, rest, count);
    return kjit_sort_args(device, stream, all->count, it->order, it->output_count, all, call->count + 1);
}

PyObject *run_algorithm(struct device *device, PyObject *args) {
    struct algorithm it = {0};
    const char *name;
    PyObject *values;
    if (!PARSE("algorithm", "a text", args, "sn(izz)zziOnO&", &name, &it.count, &it.op.kind, &it.op.text,
               &it.op.identity, &it.first_text, &it.value, &it.order, &values, &it.output_count, read_desc,
               &it.settings))
        return NULL;
    return call_with(device, name, values, run, &it) ? PyLong_FromSize_t(it.result) : NULL;
}
