// Turns the flags that describe a module into what the library takes.
#include "frame/command.h"

#include "compile/compile.h"

#include <string.h>

kjit_module_desc kjit_call_desc(const struct call *call) {
    string_vector kernels = kjit_flag_values(call, "instantiate"), parts = kjit_flag_values(call, "link");
    APPEND(call->arena, &kernels, NULL);
    kjit_link_input *link = kjit_new(call->arena, parts.count + 1, sizeof *link);
    for (size_t i = 0; i < parts.count; i++) link[i].path = parts.items[i];
    return (kjit_module_desc){
        .name = kjit_flag_value(call, "name"),
        .options = call->compiler_options.items,
        .instantiate = kernels.items,
        .link = link,
        .compiler = kjit_flag_value(call, "compiler"),
    };
}

static kjit_status add_arch(struct arena *arena, string_vector *archs, const char *text) {
    struct arch unused;
    TRY(*text ? kjit_arch_parse_wanted(text, &unused) : kjit_arch_parse(text, &unused));
    for (size_t i = 0; i < archs->count; i++)
        if (strcmp(archs->items[i], text) == 0) return KJIT_OK;
    APPEND(arena, archs, text);
    return KJIT_OK;
}

// A module keeps only the last -arch, and here each one counts.
static kjit_status add_option_archs(const struct call *call, string_vector *archs) {
    struct options options;
    TRY(kjit_options_parse(call->arena, call->compiler_options.items, &options));
    for (size_t i = 0; i < options.archs.count; i++) {
        const char *value = options.archs.items[i];
        bool all = strcmp(value, "all") == 0 || strcmp(value, "all-major") == 0;
        if (all) fprintf(stderr, "kjit: note: -arch=%s counts as native; name others with --arch\n", value);
        // In "-arch=compute_80 -code=sm_90" the first only names the PTX.
        if (!options.targets.count || strncmp(value, "compute_", 8) != 0)
            TRY(add_arch(call->arena, archs, all ? NATIVE_ARCH : value));
    }
    for (size_t i = 0; i < options.targets.count; i++)
        TRY(add_arch(call->arena, archs, options.targets.items[i]));
    return KJIT_OK;
}

kjit_status kjit_call_archs(const struct call *call, string_vector *archs) {
    *archs = (string_vector){0};
    string_vector lists = kjit_flag_values(call, "arch");
    for (size_t i = 0; i < lists.count; i++)
        for (char *rest = kjit_text(call->arena, "%s", lists.items[i]); rest;)
            TRY(add_arch(call->arena, archs, strsep(&rest, ",")));
    return add_option_archs(call, archs);
}
