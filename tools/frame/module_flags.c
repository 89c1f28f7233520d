// Turns the flags that describe a module into what the library takes.
#include "frame/command.h"

#include "compile/options.h"
#include "image/arch.h"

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
    };
}

static kjit_status add_arch(struct arena *arena, string_vector *archs, const char *text) {
    struct arch unused;
    if (strcmp(text, NATIVE_ARCH) != 0) TRY(kjit_arch_parse(text, &unused));
    for (size_t i = 0; i < archs->count; i++)
        if (strcmp(archs->items[i], text) == 0) return KJIT_OK;
    APPEND(arena, archs, text);
    return KJIT_OK;
}

static kjit_status add_option_archs(const struct call *call, string_vector *archs) {
    // Parsed options show -arch=native only by its wiping out an earlier choice.
    static const char EARLIER[] = "-arch=earlier";
    string_vector arguments = {0};
    APPEND(call->arena, &arguments, EARLIER);
    for (size_t i = 0; i <= call->compiler_options.count; i++)
        APPEND(call->arena, &arguments, call->compiler_options.items[i]);
    struct options options;
    TRY(kjit_options_parse(call->arena, arguments.items, &options));
    if (!options.arch && !options.targets.count) return add_arch(call->arena, archs, NATIVE_ARCH);
    TRY(kjit_options_parse(call->arena, call->compiler_options.items, &options));
    if (options.arch) TRY(add_arch(call->arena, archs, options.arch));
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
