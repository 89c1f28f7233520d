// Writes the part of a header that declares and checks the types.
#include "declarations.h"
#include "header_text.h"
#include "text.h"

#include "base/base.h"

#include <inttypes.h>

struct writer {
    struct arena *arena;
    struct buffer *out;
    bool *written; // For each record.
};

static void write_checks(const struct writer *writer, const struct record *record) {
    struct arena *arena = writer->arena;
    const char *name = record->c_name, *message = kjit_text(arena, "%s differs on the device", record->name);
    WRITE(writer->out, "static_assert(sizeof(%s) == %" PRIu64 " && __alignof__(%s) == %" PRIu64 ", %s);\n",
          name, record->size, name, record->align, kjit_quote(arena, message));
    if (record->cuda_header) return;
    bool shared = record->provider == BY_USER;
    field_vector fields = kjit_fields_of(arena, record);
    for (size_t i = 0; i < fields.count; i++) {
        const struct member *member = fields.items[i].member;
        if (member->width || (shared && (!member->is_public || member->type->is_reference))) continue;
        // The macro would split a template's arguments.
        WRITE(writer->out, "static_assert(%soffsetof(%s, %s) == %" PRIu64,
              strchr(name, ',') ? "__builtin_" : "", name, member->c_name, fields.items[i].bit / 8);
        if (shared)
            WRITE(writer->out, " && sizeof(((%s *)0)->%s) == %" PRIu64, name, member->c_name,
                  kjit_size_of(member->type));
        message = kjit_text(arena, "%s::%s differs on the device", record->name, member->name);
        WRITE(writer->out, ", %s);\n", kjit_quote(arena, message));
    }
    for (size_t i = 0; shared && i < record->constants.count; i++) {
        const struct enumerator *constant = &record->constants.items[i];
        if (strchr(constant->name, ':') && !is_global(record)) continue; // C has no such name.
        WRITE(writer->out, "static_assert((unsigned long long)%s == %" PRIu64 "ull, %s);\n", constant->c_name,
              constant->value,
              kjit_quote(arena, kjit_text(arena, "%s differs on the device", constant->name)));
    }
}

static void write_typedef(struct buffer *out, const struct record *record) {
    WRITE(out, "typedef %s %s %s;\n", keyword_of(record), record->c_name, record->c_name);
}

// Another module's header may have declared it already.
static void write_once(const struct writer *writer, struct record *record) {
    const char *name = record->c_name, *text = kjit_define(writer->arena, record);
    uint64_t mark = kjit_hash(text, strlen(text)) >> 4;
    WRITE(writer->out, "#ifndef KJIT_DECLARED_%s\n#define KJIT_DECLARED_%s %#" PRIx64 "\n%s", name, name,
          mark, text);
    WRITE(writer->out, "#elif KJIT_DECLARED_%s != %#" PRIx64 "\n", name, mark);
    WRITE(writer->out,
          "#error \"another module has a different %s; use --prefix-types, or PREFIX_TYPES in "
          "CMake\"\n#endif\n",
          name);
}

// Where the host can include CUDA's header, it may do so later, so the type has to come from there.
static void write_cuda_type(const struct writer *writer, struct record *record) {
    // The headers of small floats give C only their "raw" types. The others may give it only a tag.
    bool small_float = !strstr(record->cuda_header, "_types.h");
    WRITE(writer->out, "#if %s__has_include(<%s>)\n#include <%s>\n#else\n",
          small_float && !strstr(record->name, "_raw") ? "defined(__cplusplus) && " : "", record->cuda_header,
          record->cuda_header);
    write_once(writer, record);
    if (small_float) write_typedef(writer->out, record);
    WRITE(writer->out, "#endif\n");
    if (!small_float) write_typedef(writer->out, record);
}

static void write_type(const struct writer *writer, struct record *record);

// A pointer to a struct needs only its typedef, which comes first of all.
static void write_needs(const struct writer *writer, const struct record *record) {
    field_vector fields = kjit_fields_of(writer->arena, record);
    for (size_t i = 0; i < fields.count; i++) {
        const struct type *type = fields.items[i].member->type;
        bool behind_pointer = false;
        for (; type->of; type = type->of) behind_pointer = type->shape == SHAPE_POINTER;
        struct record *needed = type->record;
        if (needed && (!behind_pointer || needed->kind == RECORD_ENUM || needed->cuda_header))
            write_type(writer, needed);
    }
}

static void write_type(const struct writer *writer, struct record *record) {
    if (writer->written[record->number] || record->kind == RECORD_INCOMPLETE || record->is_private) return;
    writer->written[record->number] = true;
    write_needs(writer, record);
    WRITE(writer->out, "\n");
    if (is_kjits(record)) WRITE(writer->out, "#include <kjit/complex.h>\n");
    if (record->provider == BY_CUDA) write_cuda_type(writer, record);
    if (record->provider == BY_BINDINGS) write_once(writer, record);
    write_checks(writer, record);
}

void kjit_write_types(const struct interface *interface, struct buffer *out) {
    struct record *const *records = interface->records.items;
    size_t count = interface->records.count;
    struct writer writer = {interface->arena, out, kjit_new(interface->arena, count, sizeof(bool))};
    bool any_shared = false, any_typedef = false;
    for (size_t i = 0; i < count; i++) {
        any_shared |= records[i]->provider == BY_USER;
        bool needed =
            records[i]->provider == BY_BINDINGS || (records[i]->provider == BY_CUDA && !records[i]->align);
        if (!needed || records[i]->kind == RECORD_ENUM) continue;
        if (!any_typedef) WRITE(out, "\n");
        any_typedef = true;
        write_typedef(out, records[i]);
    }
    if (any_shared)
        WRITE(out, "\n#pragma GCC diagnostic push\n#ifdef __cplusplus\n"
                   "#pragma GCC diagnostic ignored \"-Winvalid-offsetof\"\n#endif\n");
    for (size_t i = 0; i < count; i++) write_type(&writer, records[i]);
    if (any_shared) WRITE(out, "\n#pragma GCC diagnostic pop\n");
}
