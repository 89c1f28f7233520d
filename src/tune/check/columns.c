// The members come from the host's type, as the macros sample it. Each is a column with the element's size
// as its stride. Where they are all alike and leave no gap, as in a complex number, they are one dense
// column. That type shows a union as its first member, so the unions come from the types of the kernels.
#include "tune/check/columns.h"

#include "base/text.h"
#include "image/image.h"

struct division {
    struct arena *arena;
    column_vector *columns;
    size_t stride;
};

static enum number_format format_of(unsigned kind, size_t size) {
    if (kind == KJIT_KIND_BFLOAT16) return FORMAT_BFLOAT16;
    if (kind != KJIT_KIND_FLOAT) return FORMAT_EXACT;
    return size == 2 ? FORMAT_HALF : size == 4 ? FORMAT_FLOAT : size == 8 ? FORMAT_DOUBLE : FORMAT_EXACT;
}

// A run of bytes that is no single number is split into words.
static kjit_status add(struct division *division, size_t offset, size_t size, enum number_format format) {
    for (size_t end = offset + size, word; offset < end; offset += word) {
        for (word = sizeof(wide); word > end - offset;) word /= 2;
        struct column column = {offset, division->stride, .size = (unsigned)word, .format = format};
        if (!PUSH(division->arena, division->columns, column)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static bool has_wider(const struct host_layout *layout, size_t size) {
    for (size_t i = 0; i < layout->count; i++)
        if (layout->scalars[i].size > size) return true;
    return false;
}

// A fill shows the real part of a complex number. Where the padding is sure, as many bytes follow that are
// not known. Elsewhere such bytes are a member that was filled whole, as a class is.
static bool is_imaginary(const struct host_layout *layout, size_t index) {
    const struct scalar *it = &layout->scalars[index];
    if (it->kind == LAYOUT_IMAGINARY) return true;
    return layout->is_padding_sure && index && it->kind == KJIT_KIND_RAW && it[-1].kind == KJIT_KIND_FLOAT &&
           it[-1].size == it->size && it[-1].offset + it->size == it->offset;
}

// What looks like padding may be the rest of a union whose first member is not its widest.
static kjit_status add_gap(struct division *division, const struct host_layout *layout, size_t index) {
    const struct scalar *next = &layout->scalars[index];
    size_t start = index ? (size_t)next[-1].offset + next[-1].size : 0, first = division->columns->count,
           end = index < layout->count ? next->offset : layout->known;
    if (!layout->is_padding_sure && start < end) TRY(add(division, start, end - start, FORMAT_EXACT));
    for (size_t i = first; i < division->columns->count; i++)
        division->columns->items[i].may_be_padding = true;
    return KJIT_OK;
}

static kjit_status add_members(struct division *division, const struct host_layout *layout) {
    for (size_t i = 0; i < layout->count; i++) {
        struct scalar scalar = layout->scalars[i];
        TRY(add_gap(division, layout, i));
        bool is_guess = is_imaginary(layout, i);
        TRY(add(division, scalar.offset, scalar.size,
                format_of(is_guess ? KJIT_KIND_FLOAT : scalar.kind, scalar.size)));
        // With some compilers, the padding before a wider member looks the same.
        if (is_guess && !layout->is_padding_sure)
            division->columns->items[division->columns->count - 1].may_be_padding =
                has_wider(layout, scalar.size);
    }
    TRY(add_gap(division, layout, layout->count));
    return add(division, layout->known, layout->size - layout->known, FORMAT_EXACT);
}

// Makes exact each column that starts in a union of `type`, which is at `offset` in the element.
static void mark_unions(column_vector columns, const struct layout *type, uint64_t offset) {
    const struct layout *parts = type->children.items;
    if (type->kind == KJIT_KIND_RAW)
        for (struct column *it = columns.items; it < columns.items + columns.count; it++)
            if (it->offset >= offset && it->offset < offset + type->size) it->format = FORMAT_EXACT;
    for (size_t i = 0; type->kind == KJIT_KIND_STRUCT && i < type->children.count; i++)
        mark_unions(columns, &parts[i], offset + parts[i].offset);
    for (uint64_t at = 0; type->kind == LAYOUT_ARRAY && at < type->size; at += parts->size)
        mark_unions(columns, parts, offset + at);
}

// Nothing says which parameter a buffer is given to, so each struct counts that a launch would take it for.
static void mark_unions_within(column_vector columns, const struct host_layout *host,
                               const struct layout *type) {
    struct mismatch unused;
    if (type->kind == KJIT_KIND_STRUCT && type->size == host->size &&
        kjit_layout_fits(host, type, 0, type->size, kjit_bytes(""), &unused))
        mark_unions(columns, type, 0);
    for (size_t i = 0; i < type->children.count; i++)
        mark_unions_within(columns, host, &type->children.items[i]);
}

static void mark_unions_of(column_vector columns, const struct host_layout *host, const kjit_image *image) {
    for (size_t i = 0; i < image->param_layouts.count; i++)
        for (size_t j = 0; j < image->param_layouts.items[i].count; j++)
            mark_unions_within(columns, host, &image->param_layouts.items[i].items[j]);
    for (size_t i = 0; i < image->variable_types.count; i++)
        mark_unions_within(columns, host, &image->variable_types.items[i].layout);
}

static bool is_dense(const column_vector *columns, size_t stride) {
    const struct column *first = columns->items;
    for (const struct column *it = first; it < first + columns->count; it++)
        if (it->format != first->format || it->size != first->size || it->may_be_padding) return false;
    return columns->count && first->size * columns->count == stride;
}

static kjit_status divide(struct division *division, const kjit_buffer *buffer, const kjit_image *image) {
    kjit_type type = buffer->memory.type;
    struct host_layout room;
    const struct host_layout *layout = NULL;
    if (type.pointee_kind == KJIT_KIND_STRUCT && !buffer->kind) TRY(kjit_host_layout(type, &room, &layout));
    if (layout && layout->count) {
        division->stride = layout->size;
        TRY(add_members(division, layout));
        if (image) mark_unions_of(*division->columns, layout, image);
        return KJIT_OK;
    }
    // The widest word that the elements can be read in.
    division->stride = sizeof(wide);
    while ((type.pointee_size ? type.pointee_size : 1) % division->stride) division->stride /= 2;
    return add(division, 0, division->stride,
               format_of(buffer->kind ? buffer->kind : type.pointee_kind, type.pointee_size));
}

kjit_status kjit_columns_find(struct arena *arena, const kjit_buffer *buffer, size_t size,
                              const kjit_image *image, column_vector *out) {
    struct division division = {arena, out, 0};
    *out = (column_vector){0};
    TRY(divide(&division, buffer, image));
    if (is_dense(out, division.stride)) {
        out->count = 1;
        out->items->stride = out->items->size;
    }
    for (struct column *it = out->items; it < out->items + out->count; it++) {
        it->count = size / it->stride;
        it->may_be_integer =
            buffer->memory.type.pointee_kind == KJIT_KIND_STRUCT && it->size >= sizeof(float);
    }
    if (!buffer->is_read) kjit_columns_expect_poison(*out, POISON);
    return KJIT_OK;
}

void kjit_columns_expect_poison(column_vector columns, wide poison) {
    for (struct column *it = columns.items; it < columns.items + columns.count; it++) {
        // In a packed struct, the pattern may meet a member at either of its bytes. It is then just a value.
        if (it->stride % 2 || ((it->size == 1 || it->offset % 2) && !it->may_be_padding)) continue;
        wide pattern = it->offset % 2 ? poison >> 8 | poison << 56 : poison;
        it->poison = pattern & ~0ULL >> (64 - 8 * it->size);
    }
}
