// kjit inspect: what is in a module.
#include "frame/archs.h"
#include "frame/child.h"
#include "frame/command.h"
#include "frame/output.h"

#include "compile/compile.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A recipe knows its folders by number.
static const char *option_text(struct arena *arena, const struct recipe *recipe, const char *option) {
    bool folder = strncmp(option, OPTION_INCLUDE_PATH, strlen(OPTION_INCLUDE_PATH)) == 0;
    if (!folder && strncmp(option, OPTION_PRE_INCLUDE, strlen(OPTION_PRE_INCLUDE)) != 0) return option;
    const char *value = strchr(option, '=') + 1;
    char *rest;
    size_t root = strtoul(value, &rest, 10);
    const char *place = rest > value && root < recipe->roots.count ? recipe->roots.items[root] : "";
    if (folder) return kjit_text(arena, OPTION_INCLUDE_PATH "%s", place);
    return kjit_text(arena, OPTION_PRE_INCLUDE "%s%s%s", place, *place ? "/" : "", rest + (*rest == ':'));
}

static json_t *list_headers(struct arena *arena, const kjit_image *image, bool toolkit) {
    json_t *list = kjit_json("[]");
    for (size_t i = 0; !toolkit && i < image->recipe.headers.count; i++)
        kjit_json_append(list, kjit_json_text(image->recipe.headers.items[i].name));
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        if (!input->present || toolkit != (input->base == INPUT_TOOLKIT)) continue;
        const char *path =
            input->base != INPUT_USER
                ? input->path
                : kjit_text(arena, "%s/%s", image->recipe.roots.items[input->root], input->path);
        kjit_json_append(list, kjit_json_text(path));
    }
    return list;
}

static json_t *list_texts(const char *const *texts, size_t count) {
    json_t *list = kjit_json("[]");
    for (size_t i = 0; i < count; i++) kjit_json_append(list, kjit_json_text(texts[i]));
    return list;
}

// Only a cubin has the figures.
static json_t *figure(const kjit_image *image, uint32_t value) {
    return image->cubin.size ? kjit_json("I", (json_int_t)value) : json_null();
}

static json_t *list_kernels(const kjit_image *image) {
    json_t *list = kjit_json("[]");
    const kjit_kernel_info *kernel;
    for (size_t i = 0; (kernel = kjit_image_kernel(image, i)); i++)
        kjit_json_append(list, kjit_json("{so so so so so so so}", "name", kjit_json_text(kernel->name),
                                         "symbol", kjit_json_text(kernel->symbol), "signature",
                                         kjit_json_text(kernel->signature), "parameters",
                                         list_texts(kernel->param_spellings, kernel->param_count),
                                         "registers", figure(image, kernel->registers), "shared_bytes",
                                         figure(image, kernel->shared_bytes), "local_bytes",
                                         figure(image, kernel->local_bytes)));
    return list;
}

static json_t *list_globals(const kjit_image *image) {
    json_t *list = kjit_json("[]");
    const kjit_global_info *global;
    for (size_t i = 0; (global = kjit_image_global(image, i)); i++)
        kjit_json_append(list, kjit_json("{so so sI}", "name", kjit_json_text(global->name), "symbol",
                                         kjit_json_text(global->symbol), "bytes", (json_int_t)global->size));
    return list;
}

static json_t *describe(struct arena *arena, const kjit_image *image) {
    const struct recipe *recipe = &image->recipe;
    json_t *options = kjit_json("[]"), *parts = kjit_json("[]");
    for (size_t i = 0; i < recipe->options.count; i++)
        kjit_json_append(options, kjit_json_text(option_text(arena, recipe, recipe->options.items[i])));
    for (size_t i = 0; i < recipe->link.count; i++)
        kjit_json_append(parts, kjit_json_text(recipe->link.items[i].name));
    json_t *module =
        kjit_json("{so ss so so sI sI}", "name", kjit_json_text(recipe->name), "arch", image->info.arch,
                  "file", kjit_json_text(recipe->file_name), "compiler", kjit_json_text(image->info.compiler),
                  "cubin_bytes", (json_int_t)image->cubin.size, "ptx_bytes", (json_int_t)image->ptx.size);
    kjit_json_set(module, "compiler_reason", kjit_json_text(image->info.compiler_reason));
    kjit_json_set(module, "options", options);
    kjit_json_set(module, "instantiate", list_texts(recipe->instantiate.items, recipe->instantiate.count));
    kjit_json_set(module, "link", parts);
    kjit_json_set(module, "kernels", list_kernels(image));
    kjit_json_set(module, "globals", list_globals(image));
    kjit_json_set(module, "headers", list_headers(arena, image, false));
    kjit_json_set(module, "toolkit_headers", list_headers(arena, image, true));
    kjit_json_set(module, "log", kjit_json_text(image->info.log));
    return module;
}

static void print_line(struct arena *arena, const char *label, const char *text) {
    printf("%-10s%s\n", label, kjit_printable(arena, text));
}

static void print_each(struct arena *arena, const char *label, const json_t *module, const char *key) {
    size_t i;
    json_t *text;
    json_array_foreach(json_object_get(module, key), i, text)
        print_line(arena, label, json_string_value(text));
}

static void print_module(struct arena *arena, const kjit_image *image, const json_t *module) {
    print_line(
        arena, "module",
        kjit_text(arena, "%s for %s, from %s", image->info.name, image->info.arch, image->recipe.file_name));
    print_line(arena, "code",
               kjit_text(arena, "%s of cubin and %s of PTX, by %s", kjit_size_text(arena, image->cubin.size),
                         kjit_size_text(arena, image->ptx.size), image->info.compiler));
    if (*image->info.compiler_reason) print_line(arena, "because", image->info.compiler_reason);
    print_each(arena, "option", module, "options");
    print_each(arena, "linked", module, "link");
    const kjit_kernel_info *kernel;
    for (size_t i = 0; (kernel = kjit_image_kernel(image, i)); i++) {
        print_line(arena, "kernel", kernel->signature);
        if (image->cubin.size)
            print_line(arena, "",
                       kjit_text(arena, "%u registers, %u bytes of shared memory, %u of local memory",
                                 kernel->registers, kernel->shared_bytes, kernel->local_bytes));
    }
    const kjit_global_info *global;
    for (size_t i = 0; (global = kjit_image_global(image, i)); i++)
        print_line(arena, "global", kjit_text(arena, "%s, %zu bytes", global->name, global->size));
    print_each(arena, "header", module, "headers");
    size_t toolkit_headers = json_array_size(json_object_get(module, "toolkit_headers"));
    if (toolkit_headers)
        print_line(arena, "headers",
                   kjit_text(arena, "%zu of the toolkit's%s, which --json lists", toolkit_headers,
                             image->choice.host_dirs.count ? " and the host's" : ""));
    if (*image->info.log) kjit_print_lines("", image->info.log);
}

// The toolkit's own nvdisasm, or else the one on the PATH. It needs a file, which is in memory.
static kjit_status print_sass(struct arena *arena, struct bytes cubin) {
    const struct toolkit *toolkit;
    const char *program =
        kjit_toolkit_find(NULL, &toolkit) == KJIT_OK ? kjit_text(arena, "%s/bin/nvdisasm", toolkit->top) : "";
    if (access(program, X_OK) != 0) program = "nvdisasm";
    pid_t child = 0;
    int file = memfd_create("cubin", 0);
    const char *words[] = {program, "--print-code", "--print-line-info",
                           kjit_text(arena, "/proc/self/fd/%d", file), NULL};
    int error = file < 0 || write(file, cubin.data, cubin.size) != (ssize_t)cubin.size
                    ? errno
                    : posix_spawnp(&child, program, NULL, NULL, (char *const *)words, environ);
    if (file >= 0) close(file);
    if (error == ENOENT)
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "--sass needs nvdisasm, which is neither in the toolkit nor on the PATH; "
                    "install cuda-nvdisasm, or with pip nvidia-cuda-nvdisasm");
    if (error) return FAIL(KJIT_ERROR_UNAVAILABLE, "cannot run %s: %s", program, strerror(error));
    const char *ending = kjit_child_wait(arena, child);
    return ending ? FAIL(KJIT_ERROR_DRIVER, "%s failed: %s", program, ending) : KJIT_OK;
}

static kjit_status show_machine_code(const struct call *call, const kjit_image *image) {
    if (!image->cubin.size)
        return FAIL(KJIT_ERROR_NOT_FOUND, "module %s has only PTX for %s; build it for an sm_ architecture",
                    image->info.name, image->info.arch);
    if (kjit_flag_given(call, "sass")) return print_sass(call->arena, image->cubin);
    fwrite(image->cubin.data, 1, image->cubin.size, stdout);
    return KJIT_OK;
}

static kjit_status show(const struct call *call, const kjit_image *image) {
    if (kjit_flag_given(call, "cubin") || kjit_flag_given(call, "sass"))
        return show_machine_code(call, image);
    bool ptx = kjit_flag_given(call, "ptx"), source = kjit_flag_given(call, "source");
    bool json = kjit_flag_given(call, "json");
    if (ptx && !json && !image->ptx.size)
        return FAIL(KJIT_ERROR_NOT_FOUND, "module %s has no PTX, since a linked part has none",
                    image->info.name);
    if (source && image->source == SOURCE_ABSENT)
        return FAIL(KJIT_ERROR_NOT_FOUND, "module %s was saved without its source; " HOW_TO_SHIP_SOURCE,
                    image->info.name);
    if (!json && (ptx || source)) {
        if (source) fputs(image->recipe.source.data, stdout);
        if (ptx) fputs(image->info.ptx, stdout);
        return KJIT_OK;
    }
    json_t *module = describe(call->arena, image);
    if (source) kjit_json_set(module, "source", kjit_json_text(image->recipe.source.data));
    if (ptx) kjit_json_set(module, "ptx", kjit_json_text(image->info.ptx));
    if (!json) print_module(call->arena, image, module);
    (json ? kjit_json_print : json_decref)(module);
    return KJIT_OK;
}

// A saved module may have any name.
static bool is_stored(const char *path) {
    const char *ending = strrchr(path, '.');
    if (ending && strcmp(ending, ".kjit") == 0) return true;
    kjit_image *image;
    bool opened = kjit_image_open(path, &image) == KJIT_OK;
    kjit_image_free(image);
    return opened;
}

// Gives the exit code, and an image if that is EXIT_DONE.
static int open_stored(const struct call *call, kjit_image **image) {
    static const char *const for_sources[] = {"arch", "cache-dir", "name", "instantiate", "link", "compiler"};
    const char *needless = call->compiler_options.items[0];
    for (size_t i = 0; i < COUNT_OF(for_sources); i++)
        if (kjit_flag_given(call, for_sources[i])) needless = kjit_text(call->arena, "--%s", for_sources[i]);
    if (needless)
        return kjit_usage_error(call->command, "%s is already built, so it takes no %s",
                                call->operands.items[0], needless);
    return kjit_exit_code(kjit_image_open(call->operands.items[0], image));
}

static int build_source(const struct call *call, kjit_image **image) {
    string_vector archs;
    if (kjit_call_archs(call, &archs) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    if (archs.count > 1)
        return kjit_usage_error(call->command, "name one architecture, not %zu", archs.count);
    kjit_status status = kjit_archs_resolve(call->arena, &archs);
    if (status != KJIT_OK) return kjit_exit_code(status);
    kjit_module_desc desc = kjit_call_desc(call);
    desc.path = call->operands.items[0];
    desc.arch = archs.items[0];
    desc.cache_dir = kjit_flag_value(call, "cache-dir");
    return kjit_exit_code(kjit_image_build(&desc, image));
}

static int run(const struct call *call) {
    int machine_code = kjit_flag_given(call, "cubin") + kjit_flag_given(call, "sass");
    bool others =
        kjit_flag_given(call, "ptx") || kjit_flag_given(call, "source") || kjit_flag_given(call, "json");
    if (machine_code && machine_code + others > 1)
        return kjit_usage_error(call->command,
                                "--cubin and --sass each go without the other, --ptx, --source and --json");
    if (kjit_flag_given(call, "cubin") && isatty(STDOUT_FILENO))
        return kjit_usage_error(call->command, "--cubin writes binary data; send it to a file");
    kjit_image *image = NULL;
    int code = is_stored(call->operands.items[0]) ? open_stored(call, &image) : build_source(call, &image);
    if (image) code = kjit_exit_code(show(call, image));
    kjit_image_free(image);
    return code;
}

const struct command kjit_inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show a module's kernels, resources, headers or code",
    .details =
        "The file is a source, a saved module or a cache's entry. A source is loaded as a program would "
        "load it: from the cache, or else by a compile.",
    .flags =
        (const struct command_flag[]){
            {"arch", 0, "ARCH", false, "Compile for this architecture (default: that of the device)"},
            FLAG_CACHE_DIR,
            FLAGS_MODULE,
            {"ptx", 0, NULL, false, "Print the PTX instead, or add it to the JSON"},
            {"cubin", 0, NULL, false, "Write the cubin to stdout instead"},
            {"sass", 0, NULL, false, "Print the machine code instead, with the toolkit's nvdisasm"},
            {"source", 0, NULL, false, "Print the source instead, or add it to the JSON"},
            FLAG_JSON,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
