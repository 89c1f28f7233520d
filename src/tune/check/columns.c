// A struct's members come from the type that a kernel takes it as, since the host's macros would show a union
// as its first member. Each is a column with the element's size as its stride. Where they are all alike and
// leave no gap, as in a complex number, they are one dense column.
#include "tune/check/columns.h"

#include "base/types/layout.h"
#include "base/types/types.h"

struct division {
    struct arena *arena;
    column_vector *columns;
    const struct host_layout *host; // May be NULL.
    size_t stride, end;             // No column goes past `end` yet.
};

static enum number_format format_of(unsigned kind, size_t size) {
    if (kind == KJIT_KIND_BFLOAT16) return FORMAT_BFLOAT16;
    if (kind != KJIT_KIND_FLOAT) return FORMAT_EXACT;
    return size == 2 ? FORMAT_HALF : size == 4 ? FORMAT_FLOAT : size == 8 ? FORMAT_DOUBLE : FORMAT_EXACT;
}

// A run of bytes that is no single number is split into words.
static kjit_status add(struct division *division, size_t offset, size_t size, unsigned kind) {
    enum number_format format = format_of(kind, size);
    bool is_untyped = kind == KJIT_KIND_VOID || kind == KJIT_KIND_STRUCT || kind == KJIT_KIND_RAW;
    division->end = offset + size;
    for (size_t word; offset < division->end; offset += word) {
        for (word = sizeof(wide); word > division->end - offset;) word /= 2;
        struct column column = {offset, division->stride, .size = (unsigned)word, .format = format,
                                .is_untyped = is_untyped};
        if (!PUSH(division->arena, division->columns, column)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static bool overlaps(const struct scalar *scalar, size_t start, size_t end) {
    return scalar->offset < end && start < (size_t)scalar->offset + scalar->size;
}

// A description may have come from kjit_param_layout, which leaves bit-fields out.
static bool is_padding(const struct host_layout *host, size_t start, size_t end) {
    if (!host || !host->is_padding_sure || host->exact.kind || end > host->known) return false;
    for (const struct scalar *it = host->scalars; it < host->scalars + host->count; it++)
        if (overlaps(it, start, end)) return false;
    return true;
}

// A kernel may take a struct as a float4 only to move it faster. C holds a 16-bit float as its bits.
static bool host_denies_float(const struct host_layout *host, size_t offset, size_t size) {
    for (size_t i = 0; host && i < host->count; i++) {
        const struct scalar *it = &host->scalars[i];
        bool is_float = kjit_kind_is_floating(it->kind) || it->kind == LAYOUT_IMAGINARY;
        bool agrees = size == 2 ? it->size <= 2 : is_float && it->offset == offset && it->size == size;
        if (overlaps(it, offset, offset + size) && it->kind != KJIT_KIND_RAW && !agrees) return true;
    }
    return false;
}

// What looks like padding may be a member that kjit cannot see.
static kjit_status add_gap(struct division *division, size_t end) {
    size_t start = division->end, first = division->columns->count;
    if (start < end && !is_padding(division->host, start, end))
        TRY(add(division, start, end - start, KJIT_KIND_RAW));
    for (size_t i = first; i < division->columns->count; i++)
        division->columns->items[i].may_be_padding = true;
    return KJIT_OK;
}

static kjit_status add_member(struct division *division, size_t offset, size_t size, unsigned kind) {
    TRY(add_gap(division, offset));
    bool is_disputed =
        format_of(kind, size) != FORMAT_EXACT && host_denies_float(division->host, offset, size);
    return add(division, offset, size, is_disputed ? KJIT_KIND_RAW : kind);
}

static kjit_status add_type(struct division *division, const struct layout *type, size_t offset) {
    const struct layout *parts = type->children.items;
    // The type may come from a stored module, so it is not trusted to stay in order.
    if (offset < division->end || offset > division->stride || type->size > division->stride - offset)
        return KJIT_OK;
    if (type->kind != KJIT_KIND_STRUCT && type->kind != LAYOUT_ARRAY)
        return add_member(division, offset, type->size, type->kind);
    for (size_t i = 0; type->kind == KJIT_KIND_STRUCT && i < type->children.count; i++)
        TRY(add_type(division, &parts[i], offset + parts[i].offset));
    for (size_t at = 0; type->kind == LAYOUT_ARRAY && at < type->size; at += parts->size)
        TRY(add_type(division, parts, offset + at));
    return KJIT_OK;
}

static bool is_dense(const column_vector *columns, size_t stride) {
    const struct column *first = columns->items;
    for (const struct column *it = first; it < first + columns->count; it++)
        if (it->format != first->format || it->size != first->size || it->is_untyped != first->is_untyped ||
            it->may_be_padding)
            return false;
    return columns->count && first->size * columns->count == stride;
}

static kjit_status divide(struct division *division, const kjit_buffer *buffer,
                          const struct layout *taken_as) {
    kjit_type type = buffer->memory.type;
    const struct host_layout *host = division->host;
    // A larger type would have too many columns.
    if (host && host->exact.kind && host->size <= KJIT_SAMPLE_BYTES_) taken_as = &host->exact;
    if (host && host->count && !host->is_inferred && !host->exact.kind) { // An array of numbers.
        division->stride = host->size;
        return add(division, 0, host->size, host->scalars->kind);
    }
    if (taken_as) {
        division->stride = taken_as->size;
        TRY(add_type(division, taken_as, 0));
        return add_gap(division, division->stride);
    }
    // The widest word that the elements can be read in.
    division->stride = sizeof(wide);
    while ((type.pointee_size ? type.pointee_size : 1) % division->stride) division->stride /= 2;
    unsigned kind = buffer->kind ? buffer->kind : type.pointee_kind;
    return add(division, 0, division->stride, type.pointee_size > sizeof(wide) ? KJIT_KIND_RAW : kind);
}

kjit_status kjit_columns_find(struct arena *arena, const kjit_buffer *buffer, size_t size,
                              const struct layout *taken_as, column_vector *out) {
    struct division division = {.arena = arena, .columns = out};
    struct host_layout room;
    bool has_members = buffer->memory.type.pointee_kind == KJIT_KIND_STRUCT && !buffer->kind;
    *out = (column_vector){0};
    if (has_members) TRY(kjit_host_layout(buffer->memory.type, &room, &division.host));
    TRY(divide(&division, buffer, has_members ? taken_as : NULL));
    if (is_dense(out, division.stride)) {
        out->count = 1;
        out->items->stride = out->items->size;
    }
    for (struct column *it = out->items; it < out->items + out->count; it++) it->count = size / it->stride;
    if (!buffer->is_read) kjit_columns_expect_poison(*out, POISON);
    return KJIT_OK;
}

void kjit_columns_expect_poison(column_vector columns, wide poison) {
    for (struct column *it = columns.items; it < columns.items + columns.count; it++) {
        // In a packed struct, the pattern may meet a member at either of its bytes. It is then just a value.
        if (it->stride % 2 || ((it->size == 1 || it->offset % 2) && !it->may_be_padding)) continue;
        wide pattern = it->offset % 2 ? poison >> 8 | poison << 56 : poison;
        it->poison = pattern & ~0ULL >> (64 - 8 * it->size);
        it->has_poison = true;
    }
}
