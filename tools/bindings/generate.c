// Learns the module's interface, and compiles it with its own assertions, which proves them and gives the
// images to embed. Only then does it write the files.
#include "generate.h"

#include "device_code.h"
#include "header_text.h"
#include "text.h"

#include "frame/archs.h"
#include "frame/output.h"

#include "base/base.h"
#include "compile/compile.h"

// Layouts are read for this one where none is named, so that the output does not depend on the machine.
static const char READING_ARCH[] = "sm_90";

// With no architecture named, the PTX for the first of these that compiles is embedded.
static const char *const PORTABLE_ARCHS[] = {"compute_75", "compute_80", "compute_90"};

struct generate_options {
    kjit_module_desc desc;
    string_vector archs; // May be empty.
    struct style style;
    const char *header, *source, *depfile;
};

struct output_file {
    const char *path, *text;
};

struct generator {
    struct arena *arena;
    struct generate_options *generation;
    string_vector inputs; // The user's files that any compile read.
    VECTOR(struct output_file) outputs;
};

static void add_once(struct arena *arena, string_vector *list, const char *text) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0) return;
    APPEND(arena, list, kjit_text(arena, "%s", text));
}

static void note_inputs(struct generator *work, const kjit_image *image) {
    for (size_t i = 0; i < image->recipe.files.count; i++)
        add_once(work->arena, &work->inputs, image->recipe.files.items[i].path);
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        if (!input->present || input->base == INPUT_TOOLKIT) continue;
        add_once(work->arena, &work->inputs,
                 input->base == INPUT_ABSOLUTE
                     ? input->path
                     : kjit_text(work->arena, "%s/%s", image->recipe.roots.items[input->root], input->path));
    }
}

// Optimizing takes the types out of the debug information, and has no effect on them.
static bool spoils_debugging(const char *option) {
    static const char *const STARTS[] = {OPTION_LTO, "--gen-opt-lto", "--dopt", "--Ofast-compile",
                                         "--ptxas-options"};
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (kjit_starts_with(option, STARTS[i])) return true;
    return false;
}

static kjit_status request_debug_build(const struct generator *work, struct load_request *request) {
    const struct generate_options *generation = work->generation;
    kjit_module_desc desc = generation->desc;
    desc.arch = generation->archs.count ? generation->archs.items[0] : READING_ARCH;
    TRY(kjit_load_request_make(work->arena, &desc, (struct arch){0}, request));
    request->with_source = false;
    request->arch.ptx_only = false; // Only a cubin has the DWARF.
    string_vector options = {0};
    for (size_t i = 0; i < request->recipe.options.count; i++)
        if (!spoils_debugging(request->recipe.options.items[i]))
            APPEND(work->arena, &options, request->recipe.options.items[i]);
    if (!kjit_recipe_option(&request->recipe, OPTION_DEBUG)) APPEND(work->arena, &options, OPTION_DEBUG);
    request->recipe.options = options;
    return KJIT_OK;
}

static kjit_status write_image(struct generator *work, struct buffer *out, const kjit_module_desc *desc,
                               size_t number) {
    enum { BYTES_A_LINE = 64 };
    kjit_image *image;
    void *data;
    size_t size;
    kjit_status status = kjit_image_build(desc, &image);
    if (status != KJIT_OK) return FAIL(status, "for %s: %s", desc->arch, kjit_last_error());
    note_inputs(work, image);
    if (image->uncacheable && !number)
        fprintf(stderr, "kjit: warning: %s may compile differently in the program: %s\n", desc->name,
                image->uncacheable);
    status = kjit_image_save_bytes(image, &data, &size);
    kjit_image_free(image);
    TRY(status);
    // Compilers read a string many times faster than a list of numbers.
    WRITE(out, "\n__extension__ static const char image%zu[] =", number);
    for (size_t at = 0; at < size; at += BYTES_A_LINE) {
        WRITE(out, "\n    ");
        kjit_write_quoted(
            out, (struct bytes){(char *)data + at, size - at < BYTES_A_LINE ? size - at : BYTES_A_LINE});
    }
    WRITE(out, ";\n");
    free(data);
    return KJIT_OK;
}

static kjit_status write_images(struct generator *work, struct buffer *out, const char *assertions) {
    string_vector *archs = &work->generation->archs;
    kjit_module_desc desc = work->generation->desc;
    desc.assertions = assertions;
    for (size_t i = 0; i < archs->count; i++) {
        desc.arch = archs->items[i];
        TRY(write_image(work, out, &desc, i));
    }
    for (size_t i = 0; !archs->count; i++) {
        desc.arch = PORTABLE_ARCHS[i];
        kjit_status status = write_image(work, out, &desc, 0);
        if (status == KJIT_OK) APPEND(work->arena, archs, desc.arch);
        if (status != KJIT_OK && i + 1 == COUNT_OF(PORTABLE_ARCHS)) return status;
    }
    return KJIT_OK;
}

static kjit_status make_source(struct generator *work, const char *assertions) {
    const struct generate_options *generation = work->generation;
    const char *module = kjit_identifier(work->arena, generation->style.name);
    struct buffer out = {0};
    WRITE(&out, GENERATED_MARK "embed from %s. Do not edit.\n#include <kjit/bindings.h>\n",
          kjit_comment(work->arena, basename(generation->desc.path)));
    kjit_status status = write_images(work, &out, assertions);
    WRITE(&out, "\nKJIT_EMBEDDED const kjit_embedded_image %s" IMAGES_ENDING "[];\n", module);
    WRITE(&out, "const kjit_embedded_image %s" IMAGES_ENDING "[] = {\n", module);
    for (size_t i = 0; i < generation->archs.count; i++)
        WRITE(&out, "    {\"%s\", image%zu, sizeof image%zu - 1},\n", generation->archs.items[i], i, i);
    WRITE(&out, "    {NULL, NULL, 0},\n};\n");
    APPEND(work->arena, &work->outputs,
           (struct output_file){generation->source, kjit_text_take(work->arena, &out)});
    return status;
}

static kjit_status write_rules(const struct generator *work, struct buffer *out) {
    for (size_t i = 0; i < work->outputs.count; i++) {
        WRITE(out, "%s", i ? " " : "");
        TRY(kjit_depfile_path(out, work->outputs.items[i].path));
    }
    WRITE(out, ":");
    for (size_t i = 0; i < work->inputs.count; i++) {
        WRITE(out, " \\\n  ");
        TRY(kjit_depfile_path(out, work->inputs.items[i]));
    }
    WRITE(out, "\n");
    // With a rule of its own, a header that has been deleted does not stop make.
    for (size_t i = 1; i < work->inputs.count; i++) {
        TRY(kjit_depfile_path(out, work->inputs.items[i]));
        WRITE(out, ":\n");
    }
    return KJIT_OK;
}

static kjit_status make_depfile(struct generator *work) {
    struct buffer out = {0};
    kjit_status status = write_rules(work, &out);
    APPEND(work->arena, &work->outputs,
           (struct output_file){work->generation->depfile, kjit_text_take(work->arena, &out)});
    return status;
}

// `kjit embed blur.cu -o blur.c` must not replace a blur.c or blur.h of the user's.
static kjit_status check_replaceable(const struct generator *work, const char *path) {
    struct stat info;
    if (!path || stat(path, &info) != 0) return KJIT_OK;
    if (!S_ISREG(info.st_mode))
        return FAIL(KJIT_ERROR_FILE, "cannot write %s: it exists, and is not a file", path);
    struct bytes old;
    TRY(kjit_file_read(work->arena, AT_FDCWD, path, SIZE_MAX / 2, &old, NULL));
    bool ours = strncmp(old.data, GENERATED_MARK, strlen(GENERATED_MARK)) == 0;
    // A depfile has no mark, but starts as write_rules does.
    const char *rule = path == work->generation->depfile ? strstr(old.data, ": \\\n  ") : NULL;
    ours |= rule && rule < strchr(old.data, '\n');
    if (ours || !old.size) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE, "%s was not written by kjit, so it stays; remove it, or choose another name",
                path);
}

static kjit_status write_outputs(const struct generator *work) {
    for (size_t i = 0; i < work->outputs.count; i++)
        TRY(check_replaceable(work, work->outputs.items[i].path));
    // The depfile first: an output that is newer than its source is then never left with an old one.
    for (size_t i = work->outputs.count; i--;) {
        const struct output_file *output = &work->outputs.items[i];
        if (output->path)
            TRY(kjit_file_replace(AT_FDCWD, output->path, (struct bytes){output->text, strlen(output->text)},
                                  0666));
        else
            fputs(output->text, stdout);
    }
    return KJIT_OK;
}

// Bindings that refuse their own source should fail the build, and not the program.
static kjit_status prove(const struct generate_options *generation, const kjit_image *debug,
                         const char *assertions) {
    if (!*assertions) return KJIT_OK;
    kjit_module_desc desc = generation->desc;
    desc.arch = debug->info.arch;
    desc.assertions = assertions;
    kjit_image *image;
    kjit_status status = kjit_image_build(&desc, &image);
    kjit_image_free(image);
    return status == KJIT_OK ? status : FAIL(status, "the layouts cannot be asserted: %s", kjit_last_error());
}

static kjit_status generate(struct generator *work, const struct interface *interface) {
    const struct generate_options *generation = work->generation;
    const char *log = interface->image->info.log;
    if (*log) kjit_print_lines("", log);
    note_inputs(work, interface->image);
    const char *assertions = kjit_code_for_assertions(interface);
    TRY(generation->source ? make_source(work, assertions) : prove(generation, interface->image, assertions));
    const char *header =
        kjit_header_text(interface, &generation->style, &generation->desc, generation->source);
    APPEND(work->arena, &work->outputs, (struct output_file){generation->header, header});
    if (generation->depfile) TRY(make_depfile(work));
    return write_outputs(work);
}

static kjit_status run(struct arena *arena, struct generate_options *generation) {
    struct generator work = {.arena = arena, .generation = generation};
    struct load_request request;
    if (generation->archs.count) TRY(kjit_archs_resolve(arena, &generation->archs));
    TRY(request_debug_build(&work, &request));
    generation->desc.name = generation->style.name = request.recipe.name;
    struct interface interface;
    kjit_status status = kjit_interface_learn(arena, &request, &generation->style, &interface);
    if (status == KJIT_OK) status = generate(&work, &interface);
    kjit_image_free(interface.image);
    return status;
}

static bool same_name(const char *a, const char *b) {
    return a && b && (strcmp(a, b) == 0 || kjit_same_file(a, b));
}

int kjit_generate(const struct call *call, const char *header, const char *source) {
    struct generate_options generation = {
        .desc = kjit_call_desc(call),
        .style = {.shared = kjit_flag_values(call, "shared"),
                  .prefix_types = kjit_flag_given(call, "prefix-types")},
        .header = header,
        .source = source,
        .depfile = kjit_flag_value(call, "depfile"),
    };
    generation.desc.path = call->operands.items[0];
    generation.desc.with_source = source && kjit_flag_given(call, "with-source") ? KJIT_ON : KJIT_OFF;
    // A build needs the compiler whatever the variables say to programs, and leaves the user's cache alone.
    generation.desc.no_cache = KJIT_ON;
    generation.desc.no_compile = KJIT_OFF;
    if (kjit_call_archs(call, &generation.archs) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    if (generation.depfile && !header) return kjit_usage_error(call->command, "--depfile needs --output");
    if (same_name(header, source) || same_name(generation.depfile, header) ||
        same_name(generation.depfile, source))
        return kjit_usage_error(call->command, "two outputs are the same file");
    return kjit_exit_code(run(call->arena, &generation));
}
