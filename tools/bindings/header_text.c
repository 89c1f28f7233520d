// In order: the types, a function for each kernel, readers and writers for each variable, and NAME_load with
// its options and assertions.
#include "header_text.h"

#include "declarations.h"
#include "device_code.h"
#include "text.h"

#include "base/base.h"
#include "compile/compile.h"

#include <inttypes.h>

static const char *kind_name(uint8_t kind) {
    static const char *const NAMES[] = {"VOID",     "BOOL",  "CHAR",     "SIGNED",
                                        "UNSIGNED", "FLOAT", "BFLOAT16", "POINTER",
                                        "STRUCT",   "EMPTY", "RAW",      [KJIT_KIND_FP8_E4M3] = "FP8_E4M3",
                                        "FP8_E5M2"};
    return NAMES[kind];
}

// Whether KJIT_TYPE_OF can show the members of the value or the pointee. It cannot fill an array of no
// elements.
static bool has_members(struct arena *arena, const struct type *type) {
    while (type->shape == SHAPE_ARRAY) type = type->of;
    if (!type->record) return type->shape != SHAPE_VOID;
    field_vector fields = kjit_fields_of(arena, type->record);
    for (size_t i = 0; i < fields.count; i++)
        if (!has_members(arena, fields.items[i].member->type)) return false;
    return type->record->kind != RECORD_INCOMPLETE;
}

// The C compiler has checked the argument against the parameter's type, so it is described as just that. Its
// members are checked all the same, since the module may have been loaded without the assertions.
static void write_argument(struct arena *arena, struct buffer *out, const struct parameter *parameter,
                           kjit_type type) {
    const char *name = parameter->c_name;
    bool is_pointer = type.kind == KJIT_KIND_POINTER;
    if (type.kind == KJIT_KIND_EMPTY) {
        WRITE(out, "        {\"\", {KJIT_KIND_EMPTY, 0, 0, %" PRIu32 ", 0}},\n", type.size);
        return;
    }
    const char *flags = type.flags & KJIT_TYPE_CONST ? "KJIT_TYPE_CONST" : "0";
    if ((is_pointer ? type.pointee_kind : type.kind) == KJIT_KIND_STRUCT &&
        has_members(arena, is_pointer ? parameter->type->of : parameter->type))
        flags = kjit_text(arena, "(uint16_t)(%s | (KJIT_TYPE_OF(%s).flags & KJIT_TYPE_LAYOUT))", flags, name);
    WRITE(out, "        {&%s, {KJIT_KIND_%s, KJIT_KIND_%s, %s, sizeof(%s), %" PRIu64 "}},\n", name,
          kind_name(type.kind), kind_name(type.pointee_kind), flags, is_pointer ? "void *" : name,
          type.pointee_size);
}

static void write_kernel(struct arena *arena, struct buffer *out, const struct bound_kernel *kernel) {
    const kjit_kernel_info *info = kernel->info;
    WRITE(out, "\n/// Launches %s.\n", kjit_comment(arena, info->signature));
    WRITE(out, "static inline kjit_status %s(\n    kjit_module *%s, const kjit_config *%s", kernel->c_name,
          kernel->module_c_name, kernel->config_c_name);
    for (size_t i = 0; i < info->param_count; i++)
        if (info->param_types[i].kind != KJIT_KIND_EMPTY)
            WRITE(out, ",\n    %s",
                  kjit_declare(arena, kernel->parameters[i].type, kernel->parameters[i].c_name, FOR_HOST));
    WRITE(out, ") {\n");
    if (info->param_count) WRITE(out, "    const kjit_arg kjit_args[] = {\n");
    for (size_t i = 0; i < info->param_count; i++)
        write_argument(arena, out, &kernel->parameters[i], info->param_types[i]);
    if (info->param_count) WRITE(out, "    };\n");
    WRITE(out, "    return kjit_launch_args(%s, %s, %s, %s, %zu);\n}\n", kernel->module_c_name,
          kjit_quote(arena, kernel->overloaded ? info->signature : info->name), kernel->config_c_name,
          info->param_count ? "kjit_args" : "NULL", info->param_count);
}

// An array goes by its innermost elements.
static void write_access(struct arena *arena, struct buffer *out, const struct bound_variable *variable,
                         bool writes) {
    bool is_array = variable->type->shape == SHAPE_ARRAY;
    const char *verb = writes ? "write" : "read", *side = writes ? "kjit_from" : "kjit_to";
    struct type element = *variable->type;
    while (element.shape == SHAPE_ARRAY) element = *element.of;
    element.is_const = writes;
    element.is_volatile = false;
    const char *pointer = kjit_declare(
        arena, &(struct type){SHAPE_POINTER, .size = sizeof(void *), .of = &element}, side, FOR_HOST);
    WRITE(out, "\n/// %s %s%s, which is %s.\n", writes ? "Writes" : "Reads", is_array ? "elements of " : "",
          kjit_comment(arena, variable->info->name), kjit_comment(arena, variable->info->type_spelling));
    WRITE(out, "static inline kjit_status %s(kjit_module *kjit_of, %s%s%s) {\n",
          writes ? variable->writer : variable->reader, is_array ? "size_t kjit_first, " : "", pointer,
          is_array ? ", size_t kjit_count" : "");
    WRITE(out, "    return kjit_global_%s%s(kjit_of, %s, %s%s, %s);\n}\n", verb, is_array ? "_at" : "",
          kjit_quote(arena, variable->info->name), is_array ? "kjit_first, " : "", side,
          is_array ? "kjit_count" : "1");
}

static void write_strings(struct arena *arena, struct buffer *out, const char *name,
                          const char *const *strings) {
    WRITE(out, "    static const char *const %s[] = {", name);
    for (; strings && *strings; strings++) WRITE(out, "%s, ", kjit_quote(arena, *strings));
    WRITE(out, "NULL};\n");
}

// A program that is handed on must not name the builder's folders. A header to read first keeps its name, so
// that a load from source cannot do without it.
static const char *const *without_absolute_paths(struct arena *arena, const char *const *options) {
    string_vector kept;
    kjit_need_memory(kjit_options_drop_absolute_paths(arena, options, &kept) == KJIT_OK);
    return kept.items;
}

// It may be longer than standard C allows a string to be.
static void write_assertions(struct arena *arena, struct buffer *out, const char *text) {
    WRITE(out, "    const char *kjit_assertions = __extension__ \"\"");
    for (size_t size; *text; text += size) {
        size = strcspn(text, "\n") + 1;
        WRITE(out, "\n        %s", kjit_quote(arena, kjit_text(arena, "%.*s", (int)size, text)));
    }
    WRITE(out, ";\n");
}

static void write_load(const struct interface *interface, struct buffer *out, const struct style *style,
                       const kjit_module_desc *desc, bool embedded) {
    struct arena *arena = interface->arena;
    const char *module = kjit_identifier(arena, style->name);
    if (embedded) WRITE(out, "\nKJIT_EMBEDDED const kjit_embedded_image %s" IMAGES_ENDING "[];\n", module);
    WRITE(out,
          "\n/// %s\n/// Source whose types are no longer as above is refused, now and at each reload.\n",
          embedded ? "Loads the embedded module, or the source that `desc` gives. `desc` may be NULL."
                   : "Loads the module from the source that `desc` gives, in `.path` or `.code`.");
    WRITE(out,
          "static inline kjit_status %s" LOAD_ENDING
          "(kjit_device *device, const kjit_module_desc *desc, kjit_module **out) {\n",
          module);
    write_strings(arena, out, "kjit_options",
                  embedded ? without_absolute_paths(arena, desc->options) : desc->options);
    write_strings(arena, out, "kjit_instantiate", desc->instantiate);
    write_assertions(arena, out, kjit_code_for_assertions(interface));
    WRITE(out,
          "    const kjit_bindings kjit_known = {%s, kjit_options, kjit_instantiate, kjit_assertions, %s, "
          "%s};\n",
          kjit_quote(arena, style->name), embedded ? kjit_text(arena, "%s" IMAGES_ENDING, module) : "NULL",
          desc->compiler ? kjit_quote(arena, desc->compiler) : "NULL");
    WRITE(out, "    return kjit_module_load_bindings(device, &kjit_known, desc, out);\n}\n");
}

const char *kjit_header_text(const struct interface *interface, const struct style *style,
                             const kjit_module_desc *desc, bool embedded) {
    struct arena *arena = interface->arena;
    struct buffer out = {0};
    const char *module = kjit_identifier(arena, style->name);
    WRITE(&out, GENERATED_MARK "%s from %s. Do not edit.\n", embedded ? "embed" : "header",
          kjit_comment(arena, basename(desc->path)));
    WRITE(&out, "#ifndef KJIT_BINDINGS_OF_%s\n#define KJIT_BINDINGS_OF_%s\n\n#include <kjit/kjit.h>\n\n",
          module, module);
    // In two parts, or clang-tidy would take it for a mark in this file.
    WRITE(&out, "// NOLINT"
                "BEGIN\n");
    WRITE(&out, "#include <assert.h>\n#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n");
    for (size_t i = 0; i < style->shared.count; i++)
        WRITE(&out, "%s#include \"%s\"\n", i ? "" : "\n", style->shared.items[i]);
    kjit_write_types(interface, &out);
    for (size_t i = 0; i < interface->kernels.count; i++)
        write_kernel(arena, &out, &interface->kernels.items[i]);
    for (size_t i = 0; i < interface->variables.count; i++) {
        write_access(arena, &out, &interface->variables.items[i], false);
        if (interface->variables.items[i].writer)
            write_access(arena, &out, &interface->variables.items[i], true);
    }
    write_load(interface, &out, style, desc, embedded);
    WRITE(&out, "\n// NOLINT"
                "END\n#endif\n");
    return kjit_text_take(arena, &out);
}
