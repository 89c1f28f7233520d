// Holds the host's scalars against the device's type. It walks the device's tree, and for each scalar there
// asks what the host has at that offset. So what the host has in the device's padding does not matter.
//
// C does not show whether an integer is signed, or part of an array. So a run of integers of one size may be
// meant as plain storage, or may be a mistake for members of which some are floats. It counts as a mistake
// where it lines up with the members one for one, and is either short or wrong in just one.
#include "base/types/layout.h"

#include "base/text.h"
#include "base/types/types.h"

#include <inttypes.h>

// Both sides repeat by then.
enum { MOST_STEPS = 1024, SHORT_RUN = 4 };

struct fitting {
    const struct host_layout *host;
    uint64_t start, end;
    size_t steps;
    struct scalar found; // What the host has where `wanted` is. Of size 0 for padding.
    const struct layout *wanted;
    const char *name;
    uint64_t offset;
};

static bool is_floating(uint8_t kind) {
    return kind == KJIT_KIND_FLOAT || kind == KJIT_KIND_BFLOAT16;
}

// The scalar that holds the byte, with its `offset` set to how far into it that is.
static struct scalar host_at(const struct fitting *fitting, uint64_t offset) {
    const struct host_layout *host = fitting->host;
    uint64_t within = (offset - fitting->start) % host->size;
    if (offset < fitting->start || offset >= fitting->end || within >= host->known)
        return (struct scalar){0, 1, KJIT_KIND_RAW};
    for (const struct scalar *scalar = host->scalars; scalar < host->scalars + host->count; scalar++)
        if (within - scalar->offset < scalar->size)
            return (struct scalar){(uint16_t)(within - scalar->offset), scalar->size, scalar->kind};
    return (struct scalar){0};
}

// The size of the integers that the host has from `offset` on, as far as is known, or 0 if it has anything
// else.
static size_t run_of_integers(const struct fitting *fitting, uint64_t offset, uint64_t size) {
    size_t width = host_at(fitting, offset).size;
    for (uint64_t at = 0; width && at < size && at < MOST_SCALARS * width; at += width) {
        struct scalar scalar = host_at(fitting, offset + at);
        if (scalar.kind == KJIT_KIND_RAW && scalar.size == 1 && at) break;
        if (scalar.kind != KJIT_KIND_SIGNED || scalar.size != width || scalar.offset) return 0;
    }
    return width && size % width == 0 ? width : 0;
}

struct census {
    size_t width;
    uint64_t scalars, others; // The others are those that are no integer of that width.
    bool shares_a_word;
};

static void take_census(const struct layout *layout, uint64_t offset, uint64_t times, struct census *census) {
    const struct layout *parts = layout->children.items;
    if (layout->kind == LAYOUT_ARRAY) {
        census->shares_a_word |= parts->size < layout->size && parts->size % census->width;
        take_census(parts, offset, times * (layout->size / parts->size), census);
    } else if (layout->kind == KJIT_KIND_STRUCT) {
        for (size_t i = 0; i < layout->children.count; i++)
            take_census(&parts[i], offset + parts[i].offset, times, census);
    } else if (layout->kind != KJIT_KIND_RAW) {
        census->scalars += times;
        census->others += is_floating(layout->kind) || layout->size != census->width ? times : 0;
        census->shares_a_word |= offset % census->width || layout->size > census->width;
    }
}

static bool host_has_storage(const struct fitting *fitting, const struct layout *layout, uint64_t offset) {
    struct census census = {.width = run_of_integers(fitting, offset, layout->size)};
    if (census.width <= 1) return census.width;
    take_census(layout, 0, 1, &census);
    return census.shares_a_word || (census.scalars > SHORT_RUN && census.others != 1);
}

// An array of bytes, or a struct of nothing but an array of unsigned words.
static bool is_storage(const struct layout *layout) {
    const struct layout *part = layout->children.items;
    if (layout->kind == LAYOUT_ARRAY) return part->size == 1 && part->kind != KJIT_KIND_BOOL;
    return layout->kind == KJIT_KIND_STRUCT && layout->children.count == 1 && part->kind == LAYOUT_ARRAY &&
           part->children.items && part->children.items->kind == KJIT_KIND_UNSIGNED;
}

// A fill sets only the real part of a complex number.
static bool may_be_imaginary(const struct fitting *fitting, const struct layout *wanted, uint64_t offset) {
    struct scalar before = host_at(fitting, offset - wanted->size);
    return wanted->kind == KJIT_KIND_FLOAT && before.kind == KJIT_KIND_FLOAT && before.size == wanted->size;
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
                                                 KJIT_TYPE_ENUM * !is_floating(target->kind),
                                                 .pointee_size = target->size}) &&
           (target->kind != KJIT_KIND_STRUCT && target->kind != LAYOUT_ARRAY);
}

static bool scalar_fits(struct fitting *fitting, const struct layout *wanted, uint64_t offset) {
    struct scalar found = fitting->found = host_at(fitting, offset);
    if (found.kind == KJIT_KIND_RAW || run_of_integers(fitting, offset, wanted->size) == 1) return true;
    if (!found.size)
        return may_be_imaginary(fitting, wanted, offset) ||
               kjit_is_among(kjit_bytes(fitting->name), "_* pad* *pad *padding reserved* unused* dummy*");
    if (found.kind == LAYOUT_BITS) return !is_floating(wanted->kind) && wanted->kind != KJIT_KIND_POINTER;
    if (found.offset || found.size != wanted->size) return false;
    if (is_floating(found.kind)) return found.kind == wanted->kind;
    if (wanted->kind == KJIT_KIND_POINTER) return pointers_agree(fitting->host->pointer, wanted);
    // Portable C has no 16-bit float, only its bits.
    return !fitting->host->pointer.kind && (!is_floating(wanted->kind) || wanted->size == 2);
}

static bool fits(struct fitting *fitting, const struct layout *layout, uint64_t offset, const char *name) {
    const struct layout *parts = layout->children.items;
    if (offset >= fitting->end || offset + layout->size <= fitting->start || ++fitting->steps > MOST_STEPS ||
        layout->kind == KJIT_KIND_RAW || layout->kind == KJIT_KIND_EMPTY || is_storage(layout))
        return true;
    if (layout->kind == KJIT_KIND_STRUCT) {
        if (host_has_storage(fitting, layout, offset)) return true;
        for (size_t i = 0; i < layout->children.count; i++)
            if (!fits(fitting, &parts[i], offset + parts[i].offset, parts[i].name ? parts[i].name : ""))
                return false;
        return true;
    }
    if (layout->kind == LAYOUT_ARRAY) {
        uint64_t at = fitting->start > offset ? (fitting->start - offset) / parts->size * parts->size : 0;
        for (; at < layout->size && offset + at < fitting->end && fitting->steps <= MOST_STEPS;
             at += parts->size)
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
    if (found.kind == KJIT_KIND_SIGNED && found.size == 8)
        return (struct type_spelling){"a long or a pointer"};
    uint8_t kind = found.size == 1 ? KJIT_KIND_CHAR : found.kind;
    return with_article(
        kjit_type_spell((kjit_type){.kind = kind, .size = found.size == 10 ? 16 : found.size}));
}

static struct type_spelling spell_wanted(const struct layout *wanted) {
    const struct layout *target = wanted->children.items;
    if (wanted->kind != KJIT_KIND_POINTER)
        return with_article(
            kjit_type_spell((kjit_type){.kind = wanted->kind, .size = (uint32_t)wanted->size}));
    if (!target || target->kind > KJIT_KIND_STRUCT) return (struct type_spelling){"a pointer"};
    return with_article(
        kjit_type_spell((kjit_type){KJIT_KIND_POINTER, target->kind, .pointee_size = target->size}));
}

bool kjit_layout_fits(const struct host_layout *host, const struct layout *device, uint64_t start,
                      uint64_t end, struct bytes name, struct mismatch *out) {
    struct fitting fitting = {host, start, .end = end};
    if (!host || !device || !device->kind || fits(&fitting, device, 0, "")) return true;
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
        if (scalar->kind != LAYOUT_BITS)
            parts[element->children.count++] =
                (struct layout){scalar->kind, scalar->size, .offset = scalar->offset};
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
    if (!sides[0] || !sides[1]) return KJIT_OK;
    // Either side may be the one that is plain storage.
    for (size_t side = 0; side < 2; side++) {
        struct layout other = as_tree(sides[!side], to.pointee_size, parts);
        if (kjit_layout_fits(sides[side], &other, 0, to.pointee_size, kjit_bytes("the destination"),
                             &mismatch))
            return KJIT_OK;
    }
    return FAIL(KJIT_ERROR_ARGUMENT, "the element types differ: the source has %s", mismatch.text);
}
