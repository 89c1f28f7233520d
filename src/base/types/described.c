// Turns a kjit_layout into a host layout, which stays as long as the library does. It is checked and summed
// first, so that describing the same struct again keeps nothing more.
#include "base/types/layout.h"

#include "base/hash.h"
#include "base/types/types.h"

#include <kjit/layout.h>

enum { MOST_NODES = 1 << 16 };

struct survey {
    struct digest digest;
    size_t nodes, name_bytes;
};

static bool is_size_of(kjit_kind kind, size_t size) {
    if (kind == KJIT_KIND_STRUCT || kind == KJIT_KIND_RAW) return size;
    if (kind == KJIT_KIND_POINTER) return size == sizeof(void *);
    if (kind == KJIT_KIND_BFLOAT16) return size == 2;
    if (kind == KJIT_KIND_BOOL || kind == KJIT_KIND_CHAR || kjit_kind_is_fp8(kind)) return size == 1;
    return kjit_kind_is_number(kind) && size >= (kind == KJIT_KIND_FLOAT ? 2 : 1) && size <= 16 &&
           !(size & (size - 1));
}

static size_t whole_size(const kjit_layout *layout) {
    return layout->size * (layout->count ? layout->count : 1);
}

static kjit_status survey(const kjit_layout *layout, int depth, struct survey *out) {
    const char *name = layout->name ? layout->name : "";
    const uint64_t facts[] = {layout->offset, layout->kind, layout->size, layout->count,
                              layout->member_count};
    out->digest = kjit_digest_more(kjit_digest_more(out->digest, facts, sizeof facts), name, strlen(name));
    out->name_bytes += strlen(name) + 1;
    if ((out->nodes += layout->count ? 2 : 1) > MOST_NODES || depth > LAYOUT_DEEPEST)
        return FAIL(KJIT_ERROR_ARGUMENT, "the layout has over %d members, or nests over %d deep", MOST_NODES,
                    LAYOUT_DEEPEST);
    if (!is_size_of(layout->kind, layout->size) || layout->size > UINT32_MAX ||
        layout->count > UINT32_MAX / layout->size ||
        (layout->member_count && (layout->kind != KJIT_KIND_STRUCT || !layout->members)))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the layout's member \"%s\" is no type: it has the kind %d, %zu bytes, a count of %zu "
                    "and %zu members",
                    name, (int)layout->kind, layout->size, layout->count, layout->member_count);
    for (size_t i = 0, end = 0; i < layout->member_count; i++) {
        const kjit_layout *member = &layout->members[i];
        TRY(survey(member, depth + 1, out));
        if (member->offset < end || member->offset > layout->size ||
            whole_size(member) > layout->size - member->offset)
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "the layout's member \"%s\", at offset %zu, overlaps an earlier one or runs past its "
                        "struct's end",
                        member->name ? member->name : "", member->offset);
        end = member->offset + whole_size(member);
    }
    return KJIT_OK;
}

// What is left of the block that holds the tree.
struct room {
    struct layout *nodes;
    char *names;
};

static struct layout copy(const kjit_layout *from, struct room *room) {
    struct layout *members = room->nodes;
    struct layout layout = {(uint8_t)from->kind, from->size,
                            .children = {members, .count = from->member_count}};
    room->nodes += from->member_count;
    for (size_t i = 0; i < from->member_count; i++) members[i] = copy(&from->members[i], room);
    if (from->count) {
        *room->nodes = layout;
        layout = (struct layout){LAYOUT_ARRAY, whole_size(from), .children = {room->nodes++, .count = 1}};
    }
    layout.offset = from->offset;
    if (!from->name || !*from->name) return layout;
    layout.name = room->names;
    room->names = stpcpy(room->names, from->name) + 1;
    return layout;
}

// The flat list is for copies. False once it is full.
static bool list_scalars(const struct layout *layout, uint64_t offset, struct host_layout *out) {
    const struct layout *parts = layout->children.items;
    for (size_t i = 0; layout->kind == KJIT_KIND_STRUCT && i < layout->children.count; i++)
        if (!list_scalars(&parts[i], offset + parts[i].offset, out)) return false;
    for (uint64_t at = 0; layout->kind == LAYOUT_ARRAY && at < layout->size; at += parts->size)
        if (!list_scalars(parts, offset + at, out)) return false;
    bool is_full = out->count == MOST_SCALARS || offset >= KJIT_SAMPLE_BYTES_;
    if (layout->kind == KJIT_KIND_STRUCT || layout->kind == LAYOUT_ARRAY) return offset < KJIT_SAMPLE_BYTES_;
    if (is_full || layout->kind == KJIT_KIND_RAW) return false;
    bool is_word = layout->size > 1 && !kjit_kind_is_floating(layout->kind);
    uint16_t kind = is_word ? KJIT_KIND_SIGNED : layout->size > 1 ? layout->kind : KJIT_KIND_CHAR;
    out->scalars[out->count++] = (struct scalar){(uint16_t)offset, (uint16_t)layout->size, kind};
    out->known = (uint32_t)(offset + layout->size);
    return true;
}

kjit_status kjit_type_of_layout(const kjit_layout *layout, kjit_type *out) {
    REQUIRE(out);
    *out = (kjit_type){0};
    REQUIRE(layout);
    struct survey found = {0};
    TRY(survey(layout, 0, &found));
    struct layout *block = malloc(found.nodes * sizeof *block + found.name_bytes);
    if (!block) return FAIL_NO_MEMORY();
    struct host_layout host = {found.digest.low, (uint32_t)whole_size(layout), .is_padding_sure = true,
                               .exact = copy(layout, &(struct room){block, (char *)(block + found.nodes)}),
                               .block = block};
    if (list_scalars(&host.exact, 0, &host)) host.known = host.size;
    kjit_type type = {KJIT_KIND_STRUCT, .flags = (uint16_t)kjit_layout_number(&host), .size = host.size};
    const struct host_layout *kept;
    kjit_status status = kjit_host_layout(type, NULL, &kept);
    if (!kept || kept->block != block) free(block);
    if (status == KJIT_OK) *out = type;
    return status;
}
