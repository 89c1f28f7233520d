// Reads the host's layouts from their samples, and numbers them. A number stands for the same layout as long
// as the library is loaded, so a launch can remember which one it has accepted. Looking one up takes no lock
// and allocates nothing.
#include "base/types/layout.h"

#include "base/hash.h"
#include "base/os/fork.h"

#include <stdatomic.h>

// Number 0 is none, and the last says that there were too many.
enum { NUMBER_SHIFT = 5, TOO_MANY = KJIT_TYPE_LAYOUT >> NUMBER_SHIFT, SLOTS = 4096 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static struct host_layout layouts[TOO_MANY];
static size_t count;
static _Atomic uint16_t slots[SLOTS];

// Gives the slot of the layout with this hash, or else the free one where it would go.
static size_t probe(uint64_t hash, uint16_t *number) {
    size_t slot = hash % SLOTS;
    while ((*number = atomic_load_explicit(&slots[slot], memory_order_acquire)) &&
           layouts[*number].hash != hash)
        slot = (slot + 1) % SLOTS;
    return slot;
}

static int add(const struct host_layout *layout) {
    uint16_t number;
    pthread_mutex_lock(&lock);
    size_t slot = probe(layout->hash, &number);
    if (!number && count + 1 < TOO_MANY) {
        layouts[number = (uint16_t)++count] = *layout;
        atomic_store_explicit(&slots[slot], number, memory_order_release);
    }
    pthread_mutex_unlock(&lock);
    return (number ? number : TOO_MANY) << NUMBER_SHIFT;
}

struct layout_samples {
    const unsigned char *ones, *minus_ones;
    size_t size;
};

// 1 and -1 differ only in the sign, which no run of integer bits does. The bytes before it tell the format.
static struct scalar float_ending_at(struct layout_samples samples, size_t last, size_t first_free) {
    const unsigned char *one = samples.ones + last;
    size_t room = last - first_free;
    struct scalar found = {0, 2, KJIT_KIND_FLOAT};
    if (*one == 0x3f && room >= 1 && one[-1] == 0x80) {
        bool is_wide = room >= 3 && !one[-2] && !one[-3];
        found = (struct scalar){0, is_wide ? 4 : 2, is_wide ? KJIT_KIND_FLOAT : KJIT_KIND_BFLOAT16};
    } else if (*one == 0x3f && room >= 7) {
        found.size = one[-1] == 0xf0 ? 8 : one[-2] == 0x80 ? 10 : 16;
    }
    found.offset = (uint16_t)(last + 1 - found.size);
    return found;
}

static bool is_sign(struct layout_samples samples, size_t at) {
    return (samples.ones[at] ^ samples.minus_ones[at]) == 0x80 && !(samples.ones[at] & 0xc0);
}

static bool starts_float(struct layout_samples samples, size_t at) {
    for (size_t last = at; last < samples.size && last < at + 3; last++) {
        if (is_sign(samples, last)) return true;
        if (samples.ones[last] != samples.minus_ones[last] || samples.ones[last] < 0x80) return false;
    }
    return false;
}

// The scalar whose first byte that is not zero is `at`.
static struct scalar scalar_at(struct layout_samples samples, size_t at, size_t first_free) {
    const unsigned char *ones = samples.ones, *minus = samples.minus_ones;
    size_t end = at + 1;
    if (starts_float(samples, at)) {
        while (!is_sign(samples, at)) at++;
        if (at > first_free) return float_ending_at(samples, at, first_free);
    }
    if (ones[at] == 0xff && !minus[at]) {
        while (end < samples.size && end - at < 255 && ones[end] == 0xff && !minus[end]) end++;
        return (struct scalar){(uint16_t)at, (uint8_t)(end - at), KJIT_KIND_RAW};
    }
    if (ones[at] == 1 && minus[at] == 1) return (struct scalar){(uint16_t)at, 1, KJIT_KIND_SIGNED}; // A bool.
    while (end < samples.size && end - at < 16 && minus[end] == 0xff && !ones[end]) end++;
    size_t size = end - at;
    bool goes_on = end < samples.size && minus[end] & ~ones[end] & 1;
    bool is_integer = ones[at] == 1 && minus[at] == 0xff && !goes_on && !(size & (size - 1));
    return (struct scalar){(uint16_t)at, (uint8_t)size, is_integer ? KJIT_KIND_SIGNED : LAYOUT_BITS};
}

void kjit_samples_read(const unsigned char *records, size_t size, size_t stride, struct host_layout *out) {
    struct layout_samples samples = {records, records + stride, size};
    size_t at = 0, end = 0;
    *out = (struct host_layout){.size = (uint32_t)size};
    for (; at < samples.size && out->count < MOST_SCALARS; at = at < end ? end : at + 1) {
        if (!samples.ones[at] && !samples.minus_ones[at]) continue;
        struct scalar scalar = out->scalars[out->count++] = scalar_at(samples, at, end);
        end = scalar.offset + (size_t)scalar.size;
    }
    out->known = (uint32_t)(at >= samples.size && samples.ones[samples.size] ? samples.size : end);
}

int kjit_layout_of_samples(const void *samples, size_t size, size_t stride) {
    uint16_t number;
    if (!samples || !size || size > KJIT_SAMPLE_BYTES_ || stride <= size) return 0;
    uint64_t hash = kjit_hash(samples, stride + size) + size;
    probe(hash, &number);
    if (number) return number << NUMBER_SHIFT;
    struct host_layout layout;
    kjit_samples_read(samples, size, stride, &layout);
    layout.hash = hash;
    return add(&layout);
}

static struct host_layout one_scalar(uint8_t kind, uint8_t size) {
    return (struct host_layout){.size = size, .known = size, .count = 1, .scalars = {{0, size, kind}}};
}

int kjit_layout_of_pointer(kjit_kind kind, size_t size) {
    uint16_t number;
    uint64_t hash = (uint64_t)size << 8 | (uint8_t)kind;
    probe(hash, &number);
    if (number) return number << NUMBER_SHIFT;
    struct host_layout layout = one_scalar(KJIT_KIND_SIGNED, sizeof(void *));
    layout.hash = hash;
    layout.pointer = (kjit_type){KJIT_KIND_POINTER, (uint8_t)kind, 0, sizeof(void *), size};
    return add(&layout);
}

kjit_status kjit_host_layout(kjit_type type, struct host_layout *room, const struct host_layout **out) {
    size_t number = type.flags >> NUMBER_SHIFT;
    uint8_t kind = type.kind == KJIT_KIND_POINTER ? type.pointee_kind : KJIT_KIND_STRUCT;
    *out = NULL;
    if (number == TOO_MANY)
        return FAIL(KJIT_ERROR_RESOURCES, "the program has given kjit more than %d different structs",
                    TOO_MANY - 1);
    if (number && layouts[number].size) {
        *out = &layouts[number];
    } else if (kind != KJIT_KIND_VOID && kind <= KJIT_KIND_POINTER && type.pointee_size - 1 < 16) {
        bool is_floating = kind == KJIT_KIND_FLOAT || kind == KJIT_KIND_BFLOAT16;
        *room = one_scalar(is_floating ? kind : KJIT_KIND_SIGNED, (uint8_t)type.pointee_size);
        *out = room;
    }
    return KJIT_OK;
}
