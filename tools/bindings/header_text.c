#include "header_text.h"

#include "declarations.h"
#include "device_code.h"
#include "text.h"

#include <inttypes.h>

static const char *kind_name(uint8_t kind) {
    static const char *const NAMES[] = {"VOID",     "BOOL",    "CHAR",   "SIGNED", "UNSIGNED", "FLOAT",
                                        "BFLOAT16", "POINTER", "STRUCT", "EMPTY",  "RAW"};
    return NAMES[kind];
}

// The C compiler has checked the argument against the parameter's type, so it is described as just that.
static void write_argument(struct buffer *out, const char *name, kjit_type type) {
    if (type.kind == KJIT_KIND_EMPTY) {
        WRITE(out, "        {\"\", {KJIT_KIND_EMPTY, 0, 0, %" PRIu32 ", 0}},\n", type.size);
        return;
    }
    WRITE(out, "        {&%s, {KJIT_KIND_%s, ", name, kind_name(type.kind));
    if (type.kind == KJIT_KIND_POINTER)
        WRITE(out, "KJIT_KIND_%s, %s", kind_name(type.pointee_kind),
              type.flags & KJIT_TYPE_CONST ? "KJIT_TYPE_CONST" : "0");
    else
        WRITE(out, "0, 0");
    WRITE(out, ", sizeof(%s), %" PRIu64 "}},\n", type.kind == KJIT_KIND_POINTER ? "void *" : name,
          type.pointee_size);
}

static void write_kernel(struct arena *arena, struct buffer *out, const struct kernel *kernel) {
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
        write_argument(out, kernel->parameters[i].c_name, info->param_types[i]);
    if (info->param_count) WRITE(out, "    };\n");
    WRITE(out, "    return kjit_launch_args(%s, %s, %s, %s, %zu);\n}\n", kernel->module_c_name,
          kjit_quote(arena, kernel->overloaded ? info->signature : info->name), kernel->config_c_name,
          info->param_count ? "kjit_args" : "NULL", info->param_count);
}

static void write_strings(struct arena *arena, struct buffer *out, const char *name,
                          const char *const *strings) {
    WRITE(out, "    static const char *const %s[] = {", name);
    for (; strings && *strings; strings++) WRITE(out, "%s, ", kjit_quote(arena, *strings));
    WRITE(out, "NULL};\n");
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
    write_strings(arena, out, "kjit_options", desc->options);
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
    write_load(interface, &out, style, desc, embedded);
    WRITE(&out, "\n// NOLINT"
                "END\n#endif\n");
    return kjit_text_take(arena, &out);
}
