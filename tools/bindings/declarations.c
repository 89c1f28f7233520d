// Members are written in order, and each is compared with where C would put it. A gap becomes an alignment or
// explicit padding.
#include "declarations.h"

#include "text.h"

#include <inttypes.h>

static const char *integer_name(struct arena *arena, bool is_signed, uint64_t size) {
    return kjit_text(arena, size == 16 ? "__%sint%" PRIu64 "_t" : "%sint%" PRIu64 "_t", is_signed ? "" : "u",
                     8 * size);
}

// Of the typedefs, only the standard ones mean anything to the host.
static const char *host_number(struct arena *arena, const struct type *type) {
    const char *alias = type->alias ? type->alias : "",
               *sized = integer_name(arena, type->is_signed, type->size);
    if (strcmp(alias, sized) == 0 || strstr(type->builtin, "__int128")) return sized;
    if (strcmp(type->builtin, "unsigned long") == 0 &&
        (!strcmp(alias, "size_t") || !strcmp(alias, "uintptr_t")))
        return alias;
    if (strcmp(type->builtin, "long") == 0 && (!strcmp(alias, "ptrdiff_t") || !strcmp(alias, "intptr_t")))
        return alias;
    return strcmp(type->builtin, "double") == 0 && type->size > 8 ? "long double" : type->builtin;
}

static const char *qualifiers(const struct type *type, bool wanted) {
    static const char *const WORDS[] = {"", "const ", "volatile ", "const volatile "};
    return WORDS[wanted ? type->is_const + 2 * type->is_volatile : 0];
}

const char *kjit_declare(struct arena *arena, const struct type *type, const char *name,
                         enum audience audience) {
    bool host = audience == FOR_HOST, pointed_to = false;
    for (; type->of; type = type->of) {
        if (type->shape == SHAPE_ARRAY) {
            name = kjit_text(arena, *name == '*' ? "(%s)[%" PRIu64 "]" : "%s[%" PRIu64 "]", name, type->size);
        } else {
            name = kjit_text(arena, "*%s%s", qualifiers(type, host && pointed_to), name);
            pointed_to = true;
        }
    }
    const char *base = type->shape == SHAPE_VOID     ? "void"
                       : type->shape == SHAPE_NUMBER ? (host ? host_number(arena, type) : type->builtin)
                       : host                        ? type->record->c_name
                                                     : kjit_text(arena, "__t%zu", type->record->number);
    return kjit_text(arena, "%s%s%s%s", qualifiers(type, host && pointed_to), base, *name ? " " : "", name);
}

static uint64_t align_of(const struct type *type) {
    while (type->shape == SHAPE_ARRAY) type = type->of;
    return type->record ? type->record->align : type->size;
}

static uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

static uint64_t natural_align(const struct record *record) {
    uint64_t most = 1;
    for (size_t i = 0; i < record->members.count; i++)
        if (align_of(record->members.items[i].type) > most) most = align_of(record->members.items[i].type);
    return most;
}

// The compiler cannot be asked for an anonymous member's alignment. Any that fits its place will do.
static void align_anonymous(struct record *record, uint64_t cap) {
    for (size_t i = 0; i < record->members.count; i++) {
        const struct member *member = &record->members.items[i];
        if (member->name) continue;
        struct record *inner = member->type->record;
        uint64_t all = cap | inner->size | member->bit / 8, fits = all & (0 - all);
        align_anonymous(inner, fits);
        inner->align = natural_align(inner) < fits ? natural_align(inner) : fits;
    }
}

// Where C puts a member when the last one ended at `bit`.
static uint64_t natural_place(const struct member *member, uint64_t bit, bool packed) {
    uint64_t unit = packed ? 8 : 8 * align_of(member->type);
    if (member->width && (packed || bit % unit + member->width <= unit)) return bit;
    return round_up(bit, unit);
}

static bool is_packed(const struct record *record) {
    bool packed = natural_align(record) > record->align;
    for (size_t i = 0; i < record->members.count; i++) {
        const struct member *member = &record->members.items[i];
        packed |= natural_place(member, member->bit, false) != member->bit;
    }
    return packed;
}

// Unnamed bit-fields, since a named member would take a value from an initializer list.
static void write_padding(struct buffer *out, int indent, uint64_t from, uint64_t to) {
    for (int count = 0; from < to; count++) {
        uint64_t bits = to - from < 8 - from % 8 ? to - from : 8 - from % 8;
        if (count % 8 == 0) WRITE(out, "%*s__extension__ unsigned char", indent, "");
        from += bits;
        WRITE(out, " : %" PRIu64 "%s", bits, count % 8 == 7 || from == to ? ";\n" : ",");
    }
}

// The alignment that moves a member from `bit` to its place, or 0.
static uint64_t align_that_explains(const struct record *record, const struct member *member, uint64_t bit) {
    for (uint64_t align = 2; member->name && !member->width && align <= record->align; align *= 2)
        if (round_up(bit, 8 * align) == member->bit) return align;
    return 0;
}

static void write_record(struct arena *arena, struct buffer *out, const struct record *record, int indent);

static void write_member(struct arena *arena, struct buffer *out, const struct member *member, uint64_t align,
                         int indent) {
    WRITE(out, "%*s", indent, "");
    if (!member->name) {
        WRITE(out, "__extension__ ");
        write_record(arena, out, member->type->record, indent);
        return;
    }
    const char *text = kjit_declare(arena, member->type, member->c_name, FOR_HOST);
    const char *builtin = member->type->builtin ? member->type->builtin : "";
    if (member->width && strcmp(builtin, "int") != 0 && strcmp(builtin, "unsigned int") != 0)
        WRITE(out, "__extension__ ");
    WRITE(out, "%s", text);
    if (member->width) WRITE(out, " : %" PRIu64, member->width);
    if (align) WRITE(out, " __attribute__((aligned(%" PRIu64 ")))", align);
    WRITE(out, ";\n");
}

static void write_members(struct arena *arena, struct buffer *out, const struct record *record, bool packed,
                          int indent) {
    uint64_t end = 0;
    for (size_t i = 0; i < record->members.count; i++) {
        const struct member *member = &record->members.items[i];
        uint64_t align = 0, size = member->width ? member->width : 8 * kjit_size_of(member->type);
        if (record->kind == RECORD_STRUCT) {
            if (natural_place(member, end, packed) != member->bit &&
                !(align = align_that_explains(record, member, end)))
                write_padding(out, indent, end, member->bit);
        }
        write_member(arena, out, member, align, indent);
        if (member->bit + size > end) end = member->bit + size;
    }
    if (round_up(end, 8 * record->align) == 8 * record->size) return;
    if (end && record->kind == RECORD_STRUCT)
        write_padding(out, indent, end, 8 * record->size);
    else
        WRITE(out, "%*sunsigned char kjit_unused[%" PRIu64 "];\n", indent, "", record->size);
}

static void write_record(struct arena *arena, struct buffer *out, const struct record *record, int indent) {
    bool packed = is_packed(record);
    WRITE(out, "%s %s", keyword_of(record), packed ? "__attribute__((packed)) " : "");
    if (record->align > (packed ? 1 : natural_align(record)))
        WRITE(out, "__attribute__((aligned(%" PRIu64 "))) ", record->align);
    if (record->c_name) WRITE(out, "%s ", record->c_name);
    WRITE(out, "{\n");
    write_members(arena, out, record, packed, indent + 4);
    WRITE(out, "%*s};\n", indent, "");
}

static bool fits_int(const struct record *record) {
    for (size_t i = 0; i < record->constants.count; i++) {
        uint64_t value = record->constants.items[i].value;
        if (value > INT32_MAX && !(record->is_signed && value >= (uint64_t)INT32_MIN)) return false;
    }
    return record->constants.count;
}

// C11 has enums only of int's size and range.
static void write_enum(struct arena *arena, struct buffer *out, const struct record *record) {
    bool small = fits_int(record), native = small && record->size == sizeof(int);
    if (!native)
        WRITE(out, "typedef %s %s;\n", integer_name(arena, record->is_signed, record->size), record->c_name);
    if (small) WRITE(out, "%s {\n", native ? kjit_text(arena, "typedef enum %s", record->c_name) : "enum");
    for (size_t i = 0; i < record->constants.count; i++) {
        const struct enumerator *constant = &record->constants.items[i];
        if (small)
            WRITE(out, "    %s = %" PRId64 ",\n", constant->c_name, (int64_t)constant->value);
        else
            WRITE(out, "#define %s ((%s)%#" PRIx64 "ull)\n", constant->c_name, record->c_name,
                  constant->value);
    }
    if (small) WRITE(out, "}%s%s;\n", native ? " " : "", native ? record->c_name : "");
}

const char *kjit_define(struct arena *arena, struct record *record) {
    struct buffer out = {0};
    if (record->kind == RECORD_ENUM) {
        write_enum(arena, &out, record);
    } else {
        align_anonymous(record, record->align);
        write_record(arena, &out, record, 0);
    }
    return kjit_text_take(arena, &out);
}
