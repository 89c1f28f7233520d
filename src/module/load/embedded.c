// Loads a module through its bindings: from images in the program, or from source with their assertions.
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "compile/compile.h"
#include "compile/options/options.h"
#include "compile/options/parts.h"
#include "module/module.h"

#include <kjit/bindings.h>

struct embedded_load {
    kjit_bindings bindings;
    kjit_module_desc desc;
};

struct embedded_choice {
    const kjit_embedded_image *image;
    struct arch arch;
};

// The embedded images that a device can use.
struct choices {
    struct embedded_choice ready;    // Needs no compile.
    struct embedded_choice portable; // The driver can compile its PTX.
};

static bool is_readier(struct arch a, struct arch b) {
    return a.ptx_only != b.ptx_only ? b.ptx_only : kjit_arch_rank(a) > kjit_arch_rank(b);
}

static kjit_status choose(const struct embedded_load *asked, struct arch device, struct choices *out) {
    struct arch wanted;
    TRY(kjit_arch_parse_wanted(asked->desc.arch, &wanted));
    if (wanted.suffix) wanted = kjit_arch_for_device(wanted, device);
    for (const kjit_embedded_image *image = asked->bindings.images; image && image->arch; image++) {
        struct embedded_choice choice = {.image = image};
        TRY(kjit_arch_parse(image->arch, &choice.arch));
        if (wanted.major && !kjit_arch_equal(choice.arch, wanted)) continue;
        if (!kjit_arch_ptx_runs_on(choice.arch, device)) continue;
        bool just_it = choice.arch.major == device.major && choice.arch.minor == device.minor;
        bool ready = wanted.major || just_it || kjit_arch_cubin_runs_on(choice.arch, device);
        if (ready && (!out->ready.image || is_readier(choice.arch, out->ready.arch))) out->ready = choice;
        if (kjit_arch_rank(choice.arch) > kjit_arch_rank(out->portable.arch)) out->portable = choice;
    }
    return KJIT_OK;
}

static kjit_status join(struct arena *arena, const char *const *first, const char *const *second,
                        const char *const **out) {
    string_vector all = {0};
    bool ok = true;
    for (; ok && first && *first; first++) ok = PUSH(arena, &all, *first);
    for (; ok && second && *second; second++) ok = PUSH(arena, &all, *second);
    if (!ok || !PUSH(arena, &all, NULL)) return FAIL_NO_MEMORY();
    *out = all.items;
    return KJIT_OK;
}

kjit_status kjit_desc_bind(struct arena *arena, const kjit_bindings *bindings, kjit_module_desc *out) {
    if (!out->name) out->name = bindings->name;
    if (!out->compiler) out->compiler = bindings->compiler;
    // The caller's come first, since only what precedes the generated ones counts in the choice of a
    // compiler.
    const char *own = out->assertions ? out->assertions : "";
    out->assertions = kjit_arena_format(arena, "%s%s%s", own, *own ? "\n" : "",
                                        bindings->assertions ? bindings->assertions : "");
    if (!out->assertions) return FAIL_NO_MEMORY();
    TRY(join(arena, bindings->options, out->options, &out->options));
    return join(arena, bindings->instantiate, out->instantiate, &out->instantiate);
}

static bool changes_the_code(const kjit_module_desc *desc) {
    return (desc->options && *desc->options) || (desc->instantiate && *desc->instantiate) ||
           (desc->headers && (desc->headers->name || desc->headers->code)) ||
           (desc->assertions && *desc->assertions) ||
           (desc->link && (desc->link->name || desc->link->data || desc->link->path));
}

// Gives the embedded recipe what the caller has added. Its roots have to keep their numbers, since the
// embedded headers are stored under them.
static kjit_status specialize(struct arena *arena, const kjit_module_desc *added,
                              const kjit_module_desc *merged, struct recipe *recipe) {
    struct options options;
    struct recipe made;
    struct arch unused;
    kjit_module_desc rest = {.name = recipe->name,
                             .code = "",
                             .headers = merged->headers,
                             .link = merged->link,
                             .instantiate = merged->instantiate,
                             .assertions = merged->assertions};
    TRY(kjit_options_parse(arena, added->options, &options));
    TRY(kjit_recipe_make(arena, &rest, &made, &unused));
    if (options.include_dirs.count || options.pre_includes.count || made.link.count)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "module %s is embedded, so it takes no -I, -include or .link; give it .headers, or its "
                    "source in .path",
                    recipe->name);
    TRY(kjit_options_parse(arena, merged->options, &options));
    for (size_t i = 0; i < recipe->options.count; i++) {
        const char *option = recipe->options.items[i];
        bool has_root =
            kjit_starts_with(option, OPTION_INCLUDE_PATH) || kjit_starts_with(option, OPTION_PRE_INCLUDE);
        if (has_root && !PUSH(arena, &options.flags, option)) return FAIL_NO_MEMORY();
    }
    recipe->options = options.flags;
    recipe->nvcc_options = options.nvcc_options;
    recipe->host_options = options.host_options;
    recipe->headers = made.headers;
    recipe->instantiate = made.instantiate;
    recipe->assertions = made.assertions;
    return KJIT_OK;
}

static kjit_status load_choice(kjit_module *module, struct embedded_choice choice) {
    TRY(kjit_module_add_image(module, kjit_image_retain(module->embedded)));
    kjit_log(module->request.log, KJIT_LOG_INFO, "found %s for %s in the program",
             module->request.recipe.name, choice.image->arch);
    return KJIT_OK;
}

static kjit_status load_embedded(kjit_module *module, const struct embedded_load *asked,
                                 const kjit_module_desc *merged, struct choices choices) {
    // Each image that has the source has all of it, so only the one that may be loaded is read.
    struct embedded_choice choice = choices.ready.image ? choices.ready : choices.portable;
    const kjit_embedded_image *image = choice.image ? choice.image : asked->bindings.images;
    TRY(kjit_image_open_bytes(image->data, image->size, &module->embedded));
    TRY(kjit_load_request_from_image(&module->arena, merged, module->embedded,
                                     kjit_device_arch(module->device), &module->request));
    if (changes_the_code(&asked->desc) ||
        module->request.recipe.compiler != module->embedded->recipe.compiler) {
        TRY(specialize(&module->arena, &asked->desc, merged, &module->request.recipe));
        return kjit_module_obtain_image(module, &module->request);
    }
    if (choices.ready.image) {
        kjit_status status = load_choice(module, choice);
        if (status != KJIT_ERROR_UNAVAILABLE && status != KJIT_ERROR_DRIVER) return status;
        // A toolkit here may suit a driver that is too old for the program's code.
        const char *refusal = kjit_arena_string(&module->arena, kjit_last_error());
        if (!refusal) return FAIL_NO_MEMORY();
        status = kjit_module_obtain_image(module, &module->request);
        return status == KJIT_OK ? status : FAIL(status, "%s; and %s", refusal, kjit_last_error());
    }
    kjit_status status = kjit_module_obtain_image(module, &module->request);
    if (status == KJIT_OK || status == KJIT_ERROR_OUT_OF_MEMORY || !choice.image) return status;
    // The toolkit here may be older than the device or the source, or lack its headers.
    kjit_log(module->request.log, status == KJIT_ERROR_COMPILE ? KJIT_LOG_WARNING : KJIT_LOG_INFO,
             "falling back on PTX: %s", kjit_last_error());
    return load_choice(module, choice);
}

static kjit_status load(kjit_module *module, const void *argument) {
    const struct embedded_load *asked = argument;
    struct choices choices = {0};
    kjit_module_desc merged = asked->desc;
    TRY(choose(asked, kjit_device_arch(module->device), &choices));
    TRY(kjit_desc_bind(&module->arena, &asked->bindings, &merged));
    // Source that was built for sm_90a may not compile for the plain sm_90 that the device reports.
    if (!(merged.arch && *merged.arch) && choices.ready.arch.suffix) merged.arch = choices.ready.image->arch;
    if (merged.code || merged.path) return kjit_module_load_desc(module, &merged);
    if (asked->bindings.images && asked->bindings.images->arch)
        return load_embedded(module, asked, &merged, choices);
    return FAIL(KJIT_ERROR_ARGUMENT, "module %s is not embedded, so it needs its source in .path or .code",
                merged.name ? merged.name : "module");
}

kjit_status kjit_module_load_bindings_sized(kjit_device *device, const kjit_bindings *bindings,
                                            size_t bindings_size, const kjit_module_desc *desc,
                                            size_t desc_size, kjit_module **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(bindings);
    struct embedded_load asked;
    TRY(kjit_copy_options("kjit_bindings", &asked.bindings, sizeof asked.bindings, bindings, bindings_size));
    TRY(kjit_copy_options("kjit_module_desc", &asked.desc, sizeof asked.desc, desc, desc_size));
    if (asked.desc.log == KJIT_LOG_DEFAULT) asked.desc.log = device->log;
    return kjit_module_make(device, load, &asked, out);
}
