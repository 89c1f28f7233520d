// Gives the host's arrays an address on the device. The emulator borrows them in place. A device that copies
// them has memory for each, which goes both ways around each call. Arrays that overlap share one loan, so
// they are the same memory there too.
#include "core.h"

enum { KEPT_ALIGNMENT = 256 };

struct loan {
    struct loan *next;
    uintptr_t start, end;
    char *memory, *address; // The allocation, and where `start` is in it.
    size_t users;
    bool is_read_only;
};

static bool needs_loan(const struct value *value) {
    return value->is_on_host && value->count && !value->loan;
}

static struct loan extent_of(const struct value *value) {
    uintptr_t start = (uintptr_t)value->view.start;
    return (struct loan){.start = start,
                         .end = start + value->view.bytes,
                         .is_read_only = value->arg.type.flags & KJIT_TYPE_CONST};
}

static bool overlap(const struct loan *a, const struct loan *b) {
    return a->start < b->end && b->start < a->end;
}

// Takes in each array that overlaps it, or overlaps one of those.
static struct loan whole_of(const struct call *call, struct loan whole) {
    for (size_t i = 0; i < call->count;) {
        const struct value *value = &call->values[i++];
        struct loan part = needs_loan(value) ? extent_of(value) : whole;
        if (!overlap(&part, &whole)) continue;
        whole.is_read_only &= part.is_read_only;
        if (part.start < whole.start) whole.start = part.start, i = 0;
        if (part.end > whole.end) whole.end = part.end, i = 0;
    }
    return whole;
}

static kjit_status place(const struct device *device, struct loan *loan, const char *name) {
    const size_t size = loan->end - loan->start,
                 skew = device->copies_host_arrays ? loan->start % KEPT_ALIGNMENT : 0;
    void *memory;
    kjit_status status = device->copies_host_arrays
                             ? kjit_memory_alloc(device->device, &memory, (kjit_type){0}, skew + size,
                                                 KJIT_MEMORY_DEVICE, NULL)
                             : kjit_emulator_borrow(device->device, (void *)loan->start, size,
                                                    loan->is_read_only, *name ? name : NULL, &memory);
    if (status != KJIT_OK) return status;
    loan->memory = memory;
    loan->address = loan->memory + skew;
    return KJIT_OK;
}

kjit_status lend(struct call *call) {
    struct device *device = call->device;
    for (struct value *value = call->values; value < call->values + call->count; value++) {
        if (!needs_loan(value)) continue;
        struct loan wanted = whole_of(call, extent_of(value)), *loan = device->loans;
        while (loan && !overlap(loan, &wanted)) loan = loan->next;
        if (loan && (wanted.start < loan->start || wanted.end > loan->end ||
                     loan->is_read_only > wanted.is_read_only))
            return fail(call, KJIT_ERROR_ARGUMENT,
                        "an array overlaps a smaller or read-only one that was given to Device.address or to "
                        "tune; give them the whole array");
        if (!loan) {
            if (!(loan = malloc(sizeof *loan)))
                return fail(call, KJIT_ERROR_OUT_OF_MEMORY, "out of host memory");
            *loan = wanted;
            loan->next = device->loans;
            device->loans = loan;
        }
        value->loan = loan;
        kjit_status status = loan->users++ ? KJIT_OK : place(device, loan, value->name);
        if (status != KJIT_OK) return status;
        value->view.pointer = value->view.start =
            loan->address + ((uintptr_t)value->view.start - loan->start);
    }
    return KJIT_OK;
}

bool copy_loans(struct call *call, bool to_device) {
    const struct device *device = call->device;
    kjit_status status = KJIT_OK;
    for (const struct loan *it = device->loans; it && device->copies_host_arrays; it = it->next) {
        const kjit_pointer sides[] = {{.address = it->address}, {.address = (void *)it->start}};
        if ((to_device || !it->is_read_only) && status == KJIT_OK)
            status = kjit_memory_copy(device->device, sides[!to_device], sides[to_device],
                                      it->end - it->start, NULL, true);
    }
    return note(&call->visit, status);
}

void end_loans(struct call *call) {
    struct device *device = call->device;
    for (struct value *value = call->values; value < call->values + call->count; value++) {
        struct loan *loan = value->loan, **link = &device->loans;
        value->loan = NULL;
        if (!loan || --loan->users) continue;
        while (*link != loan) link = &(*link)->next;
        *link = loan->next;
        if (loan->memory && device->copies_host_arrays)
            (void)kjit_free(device->device, &loan->memory);
        else if (loan->memory)
            (void)kjit_emulator_return(device->device, loan->memory);
        free(loan);
    }
}
