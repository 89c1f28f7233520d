// Reads the host's layouts from their fills, and numbers them. A number stands for the same layout as long as
// the library is loaded, so a launch can remember which one it has accepted. Looking one up takes no lock and
// allocates nothing.
#include "base/types/layout.h"

#include "base/hash.h"
#include "base/os/fork.h"
#include "base/types/types.h"

#include <float.h>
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

int kjit_layout_number(const struct host_layout *layout) {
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

// The fill in each type, the longest first. It is too large for a half, which becomes infinite.
static const struct pattern {
    const void *bytes;
    uint16_t size, kind;
} PATTERNS[] = {
    {&(const long double){(long double)KJIT_FILL_}, LDBL_MANT_DIG == 64 ? 10 : 16, KJIT_KIND_FLOAT},
    {&(const double){(double)KJIT_FILL_}, 8, KJIT_KIND_FLOAT},
    {&(const uint64_t){KJIT_FILL_}, 8, KJIT_KIND_SIGNED},
    {&(const float){(float)KJIT_FILL_}, 4, KJIT_KIND_FLOAT},
    {&(const uint32_t){(uint32_t)KJIT_FILL_}, 4, KJIT_KIND_SIGNED},
    {&(const uint16_t){0x7c00}, 2, KJIT_KIND_FLOAT},
    {&(const uint16_t){(uint16_t)KJIT_FILL_}, 2, KJIT_KIND_SIGNED},
    {&(const uint8_t){(uint8_t)KJIT_FILL_}, 1, KJIT_KIND_CHAR},
    {&(const bool){true}, 1, KJIT_KIND_BOOL},
};

static bool is_zero(const struct fill *fill, size_t at, size_t size) {
    for (size_t i = at; i < at + size; i++)
        if (i >= fill->size || fill->bytes[i]) return false;
    return true;
}

// What starts at `at`, with a kind of KJIT_KIND_VOID for a byte of padding. `last` ends there, or is NULL.
static struct scalar scalar_at(const struct fill *fill, size_t at, const struct scalar *last) {
    struct scalar found = {(uint16_t)at, 1, KJIT_KIND_RAW};
    for (const struct pattern *it = PATTERNS; it < PATTERNS + COUNT_OF(PATTERNS); it++)
        if (it->size <= fill->size - at && memcmp(fill->bytes + at, it->bytes, it->size) == 0)
            return (struct scalar){found.offset, it->size, it->kind};
    // Bit-fields start with the fill's lowest bit. Anything else is of a type that is not known here.
    if (fill->bytes[at]) {
        if (fill->bytes[at] & 1 && !(last && last->kind == KJIT_KIND_RAW)) found.kind = LAYOUT_BITS;
        return found;
    }
    if (fill->used && fill->used[at]) return found;
    // The fill leaves zeros in the second half of a complex number, and of a 128-bit integer.
    bool may_go_on = last && (last->kind == KJIT_KIND_FLOAT || (last->size == 8 && last->offset % 16 == 0));
    if (fill->used || !may_go_on || last->kind == KJIT_KIND_RAW || last->kind == LAYOUT_IMAGINARY ||
        !is_zero(fill, at, last->size))
        return (struct scalar){found.offset, 1, KJIT_KIND_VOID};
    found.size = last->size;
    if (last->kind == KJIT_KIND_FLOAT) found.kind = LAYOUT_IMAGINARY;
    return found;
}

// A byte of a few bit-fields can look like one char.
enum { SLACK = 16 };

// The numbers that the fill has spent on these scalars. A bit-field sets at least one bit.
static size_t spent_on(const struct fill *fill, const struct host_layout *layout) {
    size_t spent = 0;
    for (const struct scalar *it = layout->scalars; it < layout->scalars + layout->count; it++) {
        if (it->kind != LAYOUT_BITS && it->kind != KJIT_KIND_RAW) {
            spent++;
            continue;
        }
        for (size_t i = 0; i < it->size; i++)
            spent += (size_t)__builtin_popcount(fill->bytes[it->offset + i]);
    }
    return spent;
}

static void read_up_to(const struct fill *fill, size_t end, struct host_layout *out) {
    struct scalar *last = NULL;
    size_t at = 0;
    *out = (struct host_layout){
        .size = (uint32_t)fill->size, .is_padding_sure = fill->used, .is_inferred = true};
    while (at < end && out->count < MOST_SCALARS) {
        struct scalar found = scalar_at(fill, at, last);
        at += found.size;
        if (last && last->kind == KJIT_KIND_RAW && found.kind == KJIT_KIND_RAW)
            last->size = (uint16_t)(at - last->offset);
        else if (found.kind != KJIT_KIND_VOID)
            *(last = &out->scalars[out->count++]) = found;
        else
            last = NULL;
    }
    out->known = (uint32_t)at;
}

void kjit_fill_read(const struct fill *fill, struct host_layout *out) {
    size_t end = fill->size;
    while (end && !fill->bytes[end - 1]) end--;
    read_up_to(fill, end, out);
    // The zeros at the end are padding only if the fill did not run out before them.
    if (fill->used || spent_on(fill, out) + SLACK < fill->fills) read_up_to(fill, fill->size, out);
}

static int add_for_place(struct host_layout *layout, int *known) {
    layout->hash = kjit_hash(layout->scalars, layout->count * sizeof *layout->scalars) +
                   ((size_t)layout->size << 18) + (size_t)layout->known * 4 +
                   (size_t)layout->is_padding_sure * 2 + layout->is_inferred;
    int number = kjit_layout_number(layout);
    __atomic_store_n(known, number, __ATOMIC_RELEASE);
    return number;
}

int kjit_layout_of_fill(int *known, const void *filled, const void *used, size_t size, size_t fills) {
    struct host_layout layout;
    if (!known || !filled || !size || size > KJIT_SAMPLE_BYTES_) return 0;
    kjit_fill_read(&(struct fill){filled, used, size, fills}, &layout);
    return add_for_place(&layout, known);
}

static struct host_layout one_scalar(uint8_t kind, uint8_t size) {
    return (struct host_layout){.size = size, .known = size, .count = 1, .scalars = {{0, size, kind}}};
}

int kjit_layout_of_numbers(int *known, const void *filled, size_t size) {
    if (!known || !filled || !size) return 0;
    struct scalar first = scalar_at(&(struct fill){filled, .size = size}, 0, NULL);
    bool is_known = first.kind <= KJIT_KIND_FLOAT && first.kind != KJIT_KIND_VOID && first.size <= 8;
    struct host_layout layout =
        is_known ? one_scalar((uint8_t)first.kind, (uint8_t)first.size) : one_scalar(KJIT_KIND_RAW, 1);
    return add_for_place(&layout, known);
}

#define SAMPLES_OF(type) \
    { (const type[]){1, -1, (type)KJIT_FILL_}, sizeof(type) }

// Turns the first scalar of fills of 1 and of -1 into KJIT_FILL_. Gives its size.
static size_t refill(const unsigned char *ones, const unsigned char *minus_ones, size_t room,
                     unsigned char *out) {
    const struct {
        const void *values;
        size_t size;
    } types[] = {SAMPLES_OF(double),  SAMPLES_OF(int64_t), SAMPLES_OF(float),
                 SAMPLES_OF(int32_t), SAMPLES_OF(int16_t), SAMPLES_OF(int8_t)};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *values = types[i].values;
        size_t size = types[i].size;
        if (size > room || memcmp(ones, values, size) != 0 || memcmp(minus_ones, values + size, size) != 0)
            continue;
        memcpy(out, values + 2 * size, size);
        return size;
    }
    *out = *ones || *minus_ones ? 0xfe : 0; // No type's fill starts so.
    return 1;
}

int kjit_layout_of_samples(const void *samples, size_t size, size_t stride) {
    const unsigned char *ones = samples;
    unsigned char filled[KJIT_SAMPLE_BYTES_];
    struct host_layout layout;
    uint16_t number;
    if (!samples || !size || size > sizeof filled || stride <= size) return 0;
    uint64_t hash = kjit_hash(samples, stride + size) + size;
    probe(hash, &number);
    if (number) return number << NUMBER_SHIFT;
    for (size_t at = 0; at < size;) at += refill(ones + at, ones + stride + at, size - at, filled + at);
    // What was left of a fill follows the value.
    kjit_fill_read(&(struct fill){filled, NULL, size, ones[size] ? SIZE_MAX : 0}, &layout);
    layout.hash = hash;
    return kjit_layout_number(&layout);
}

int kjit_layout_of_pointer(kjit_kind kind, size_t size) {
    uint16_t number;
    uint64_t hash = (uint64_t)size << 8 | (uint8_t)kind;
    probe(hash, &number);
    if (number) return number << NUMBER_SHIFT;
    struct host_layout layout = one_scalar(KJIT_KIND_SIGNED, sizeof(void *));
    layout.hash = hash;
    layout.pointer = (kjit_type){KJIT_KIND_POINTER, (uint8_t)kind, 0, sizeof(void *), size};
    return kjit_layout_number(&layout);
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
    } else if ((kjit_kind_is_number(kind) || kind == KJIT_KIND_POINTER) && type.pointee_size - 1 < 16) {
        *room = one_scalar(kjit_kind_is_floating(kind) ? kind : KJIT_KIND_SIGNED, (uint8_t)type.pointee_size);
        room->is_words = kind == KJIT_KIND_UNSIGNED;
        if (type.flags & KJIT_TYPE_EXACT) room->exact = (struct layout){kind, .size = type.pointee_size};
        *out = room;
    }
    return KJIT_OK;
}
