// Holds the host's scalars against the device's type. It walks the device's tree, and for each scalar there
// asks what the host has at that offset. So what the host has in the device's padding does not matter.
//
// Plain storage is not compared: bytes on either side, or an array of unsigned words. Within a struct of the
// host's, C does not show an array or a sign, so words there are members like any other. A layout that the
// caller has described shows all that, so it must agree exactly, and in the places of its members' names.
#include "base/types/layout.h"

#include "base/text.h"
#include "base/types/types.h"

#include <inttypes.h>

// Both sides repeat by then.
enum { MOST_STEPS = 1024 };

enum { WIDEST_SCALAR = 16 };

struct fitting {
    const struct host_layout *host;
    uint64_t start, end;
    size_t steps;
    struct scalar found; // What the host has where `wanted` is. Of size 0 for padding.
    const struct layout *wanted;
    const char *name;
    uint64_t offset;
};

static struct scalar exact_at(const struct layout *layout, uint64_t offset) {
    const struct layout *parts = layout->children.items;
    if (layout->kind == LAYOUT_ARRAY) return exact_at(parts, offset % parts->size);
    if (layout->kind == KJIT_KIND_RAW) return (struct scalar){0, 1, KJIT_KIND_RAW};
    if (layout->kind != KJIT_KIND_STRUCT)
        return (struct scalar){(uint16_t)offset, (uint16_t)layout->size, layout->kind};
    for (size_t i = 0; i < layout->children.count; i++)
        if (offset - parts[i].offset < parts[i].size) return exact_at(&parts[i], offset - parts[i].offset);
    return (struct scalar){0};
}

// The scalar that holds the byte, with its `offset` set to how far into it that is.
static struct scalar host_at(const struct fitting *fitting, uint64_t offset) {
    const struct host_layout *host = fitting->host;
    uint64_t within = (offset - fitting->start) % host->size;
    if (offset < fitting->start || offset >= fitting->end || (within >= host->known && !host->exact.kind))
        return (struct scalar){0, 1, KJIT_KIND_RAW};
    if (host->exact.kind) return exact_at(&host->exact, within);
    size_t low = 0, high = host->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct scalar scalar = host->scalars[middle];
        if (within < scalar.offset)
            high = middle;
        else if (within - scalar.offset >= scalar.size)
            low = middle + 1;
        else
            return (struct scalar){(uint16_t)(within - scalar.offset), scalar.size, scalar.kind};
    }
    return (struct scalar){0};
}

// Whether the host has nothing but bytes there, or anything that is not known.
static bool may_hold_anything(const struct fitting *fitting, uint64_t offset, uint64_t size) {
    bool is_bytes = true;
    for (uint64_t at = 0; at < size && at < WIDEST_SCALAR; at++) {
        uint16_t kind = host_at(fitting, offset + at).kind;
        if (kind == KJIT_KIND_RAW) return true;
        is_bytes &= kind == KJIT_KIND_CHAR;
    }
    return is_bytes;
}

// An array of bytes, or a struct of nothing but an array of unsigned words.
static bool is_storage(const struct layout *layout) {
    const struct layout *part = layout->children.items;
    if (layout->kind == LAYOUT_ARRAY) return part->size == 1 && part->kind != KJIT_KIND_BOOL;
    return layout->kind == KJIT_KIND_STRUCT && layout->children.count == 1 && part->kind == LAYOUT_ARRAY &&
           part->children.items && part->children.items->kind == KJIT_KIND_UNSIGNED;
}

static bool pointers_agree(kjit_type host, const struct layout *pointer) {
    const struct layout *target = pointer->children.items;
    if (!host.kind || !target || !host.pointee_kind || !target->kind) return true;
    // C says no more of a struct than that it is no number.
    if (host.pointee_kind == KJIT_KIND_STRUCT)
        return target->kind > KJIT_KIND_FLOAT || target->kind == KJIT_KIND_BOOL ||
               (target->kind == KJIT_KIND_FLOAT && target->size == 2) || target->size > sizeof(void *);
    // Either may be an enum, whose sign is the compiler's choice.
    return kjit_pointees_agree(host, (kjit_type){KJIT_KIND_POINTER, target->kind,
                                                 KJIT_TYPE_ENUM * !kjit_kind_is_floating(target->kind),
                                                 .pointee_size = target->size}) &&
           (target->kind != KJIT_KIND_STRUCT && target->kind != LAYOUT_ARRAY);
}

static bool fits_exactly(struct scalar found, const struct layout *wanted) {
    if (found.kind == KJIT_KIND_RAW) return true;
    if (found.offset || found.size != wanted->size) return false;
    if (wanted->kind == KJIT_KIND_POINTER || wanted->kind == KJIT_KIND_CHAR)
        return found.kind == wanted->kind || kjit_kind_is_integer(found.kind);
    return found.kind == wanted->kind || (found.kind == KJIT_KIND_CHAR && kjit_kind_is_integer(wanted->kind));
}

static bool scalar_fits(struct fitting *fitting, const struct layout *wanted, uint64_t offset) {
    struct scalar found = fitting->found = host_at(fitting, offset);
    if (fitting->host->exact.kind) return fits_exactly(found, wanted);
    if (found.kind == LAYOUT_IMAGINARY) {
        fitting->found = (struct scalar){0};
        return !found.offset && found.size == wanted->size && wanted->kind == KJIT_KIND_FLOAT;
    }
    // What follows a float may be unknown, but the float is not.
    if (!kjit_kind_is_floating(found.kind) && may_hold_anything(fitting, offset, wanted->size)) return true;
    if (!found.size) return false;
    if (found.kind == LAYOUT_BITS)
        return !kjit_kind_is_floating(wanted->kind) && wanted->kind != KJIT_KIND_POINTER;
    if (found.offset || found.size != wanted->size) return false;
    if (kjit_kind_is_floating(found.kind)) return found.kind == wanted->kind;
    if (wanted->kind == KJIT_KIND_POINTER) return pointers_agree(fitting->host->pointer, wanted);
    // Portable C has no 16-bit float, only its bits.
    return !fitting->host->pointer.kind && (!kjit_kind_is_floating(wanted->kind) || wanted->size == 2);
}

// What kjit cannot see there may be a private member or a bit-field, so a described member cannot be checked.
static bool gaps_fit(struct fitting *fitting, const struct layout *layout, uint64_t offset) {
    const struct layout *parts = layout->children.items;
    uint64_t at = 0;
    for (size_t i = 0; i <= layout->children.count; i++) {
        for (; at < (i < layout->children.count ? parts[i].offset : layout->size); at++) {
            fitting->found = host_at(fitting, fitting->offset = offset + at);
            fitting->wanted = NULL;
            fitting->name = "";
            if (fitting->found.size && fitting->found.kind != KJIT_KIND_RAW) return false;
        }
        if (i < layout->children.count) at = parts[i].offset + parts[i].size;
    }
    return true;
}

static bool fits(struct fitting *fitting, const struct layout *layout, uint64_t offset, const char *name) {
    const struct layout *parts = layout->children.items;
    const struct host_layout *host = fitting->host;
    if (offset >= fitting->end || offset + layout->size <= fitting->start || layout->kind == KJIT_KIND_RAW ||
        layout->kind == KJIT_KIND_EMPTY)
        return true;
    if (!host->exact.kind && (++fitting->steps > MOST_STEPS || is_storage(layout))) return true;
    if (layout->kind == KJIT_KIND_STRUCT) {
        if (host->is_words && !host->exact.kind && layout->size > host->size) return true;
        for (size_t i = 0; i < layout->children.count; i++)
            if (!fits(fitting, &parts[i], offset + parts[i].offset, parts[i].name ? parts[i].name : ""))
                return false;
        return !host->exact.kind || gaps_fit(fitting, layout, offset);
    }
    if (layout->kind == LAYOUT_ARRAY) {
        uint64_t at = fitting->start > offset ? (fitting->start - offset) / parts->size * parts->size : 0;
        // Past a common multiple of their sizes, both sides repeat.
        uint64_t most = parts->size % host->size ? host->size : 1;
        for (uint64_t i = 0;
             i <= most && at < layout->size && offset + at < fitting->end && fitting->steps <= MOST_STEPS;
             i++, at += parts->size)
            if (!fits(fitting, parts, offset + at, name)) return false;
        return true;
    }
    fitting->wanted = layout;
    fitting->offset = offset;
    fitting->name = name;
    return scalar_fits(fitting, layout, offset);
}

static struct type_spelling with_article(struct type_spelling name) {
    struct type_spelling out;
    bool has_one = kjit_starts_with(name.text, "a ");
    snprintf(out.text, sizeof out.text, "%s%.56s",
             has_one                       ? ""
             : strchr("aeiou", *name.text) ? "an "
                                           : "a ",
             name.text);
    return out;
}

static struct type_spelling spell_found(const struct fitting *fitting) {
    struct scalar found = fitting->found;
    kjit_type pointer = fitting->host->pointer;
    if (!found.size) return (struct type_spelling){"padding"};
    if (found.kind == LAYOUT_BITS) return (struct type_spelling){"a bit-field"};
    if (pointer.pointee_kind == KJIT_KIND_STRUCT) return (struct type_spelling){"a pointer to a struct"};
    if (pointer.kind) return with_article(kjit_type_spell(pointer));
    if (found.kind == KJIT_KIND_POINTER) return (struct type_spelling){"a pointer"};
    if (found.kind == KJIT_KIND_SIGNED && found.size == 8 && !fitting->host->exact.kind)
        return (struct type_spelling){"a long or a pointer"};
    return with_article(kjit_type_spell(
        (kjit_type){.kind = (uint8_t)found.kind, .size = found.size == 10 ? 16 : found.size}));
}

static struct type_spelling spell_wanted(const struct layout *wanted) {
    if (!wanted) return (struct type_spelling){"padding or a hidden member, which only plain bytes fit"};
    const struct layout *target = wanted->children.items;
    if (wanted->kind != KJIT_KIND_POINTER)
        return with_article(
            kjit_type_spell((kjit_type){.kind = wanted->kind, .size = (uint32_t)wanted->size}));
    if (!target || (target->kind > KJIT_KIND_STRUCT && !kjit_kind_is_fp8(target->kind)))
        return (struct type_spelling){"a pointer"};
    return with_article(
        kjit_type_spell((kjit_type){KJIT_KIND_POINTER, target->kind, .pointee_size = target->size}));
}

// Looks for a member that both sides have, in different places.
static bool names_agree(const struct layout *host, const struct layout *device, struct bytes name,
                        struct mismatch *out) {
    while (host->kind == LAYOUT_ARRAY) host = host->children.items;
    while (device->kind == LAYOUT_ARRAY) device = device->children.items;
    if (host->kind != KJIT_KIND_STRUCT || device->kind != KJIT_KIND_STRUCT) return true;
    for (size_t i = 0; i < host->children.count; i++) {
        const struct layout *ours = &host->children.items[i];
        for (size_t k = 0; ours->name && k < device->children.count; k++) {
            const struct layout *theirs = &device->children.items[k];
            if (!theirs->name || strcmp(ours->name, theirs->name) != 0) continue;
            if (ours->offset == theirs->offset && names_agree(ours, theirs, name, out)) continue;
            if (ours->offset != theirs->offset)
                snprintf(out->text, sizeof out->text,
                         "the member %.60s at offset %" PRIu64 ", where %.*s has it at %" PRIu64, ours->name,
                         ours->offset, name.size < 60 ? (int)name.size : 60, name.data, theirs->offset);
            return false;
        }
    }
    return true;
}

bool kjit_layout_fits(const struct host_layout *host, const struct layout *device, uint64_t start,
                      uint64_t end, struct bytes name, struct mismatch *out) {
    struct fitting fitting = {host, start, .end = end};
    if (!host || !device || !device->kind) return true;
    if (fits(&fitting, device, 0, "")) return names_agree(&host->exact, device, name, out);
    bool named = *fitting.name;
    snprintf(out->text, sizeof out->text, "%s%s at offset %" PRIu64 ", where %.*s has %s%s%.40s%s",
             fitting.found.offset ? "part of " : "", spell_found(&fitting).text, fitting.offset,
             name.size < 60 ? (int)name.size : 60, name.data, spell_wanted(fitting.wanted).text,
             named ? " (" : "", fitting.name, named ? ")" : "");
    return false;
}

// Gives the host's type the form of the device's. `parts` has room for its scalars, and two more.
static struct layout as_tree(const struct host_layout *host, uint64_t size, struct layout *parts) {
    struct layout *element = parts++, *target = parts++;
    *element = (struct layout){KJIT_KIND_STRUCT, host->size, .children.items = parts};
    *target = (struct layout){host->pointer.pointee_kind, .size = host->pointer.pointee_size};
    for (const struct scalar *scalar = host->scalars; scalar < host->scalars + host->count; scalar++)
        if (scalar->kind != LAYOUT_BITS && scalar->kind != LAYOUT_IMAGINARY)
            parts[element->children.count++] =
                (struct layout){(uint8_t)scalar->kind, scalar->size, .offset = scalar->offset};
    if (host->pointer.kind)
        *parts = (struct layout){KJIT_KIND_POINTER, host->size, .children = {target, .count = 1}};
    if (host->count == 1 && element->children.count && parts->size == host->size) *element = *parts;
    return (struct layout){LAYOUT_ARRAY, size, .children = {element, .count = 1}};
}

kjit_status kjit_pointee_layouts_check(kjit_type to, kjit_type from) {
    if (!(to.flags & KJIT_TYPE_LAYOUT) || !(from.flags & KJIT_TYPE_LAYOUT)) return KJIT_OK;
    struct host_layout room;
    const struct host_layout *sides[2];
    struct layout parts[MOST_SCALARS + 2];
    struct mismatch mismatch;
    TRY(kjit_host_layout(to, &room, &sides[0]));
    TRY(kjit_host_layout(from, &room, &sides[1]));
    if (!sides[0] || !sides[1] || sides[0] == sides[1]) return KJIT_OK;
    // Either side may be the one that is plain storage.
    for (size_t side = 0; side < 2; side++) {
        struct layout other = as_tree(sides[!side], to.pointee_size, parts);
        if (kjit_layout_fits(sides[side], &other, 0, to.pointee_size, kjit_bytes("the destination"),
                             &mismatch))
            return KJIT_OK;
    }
    return FAIL(KJIT_ERROR_ARGUMENT, "the element types differ: the source has %s", mismatch.text);
}
