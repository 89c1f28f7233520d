#include "compile/parts.h"

#include "compile/tokens.h"

#define RELOCATABLE_OR_NOT "--relocatable-device-code="

const char *kjit_recipe_option(const struct recipe *recipe, const char *start) {
    for (size_t i = recipe->options.count; i--;)
        if (kjit_starts_with(recipe->options.items[i], start)) return recipe->options.items[i];
    return NULL;
}

bool kjit_recipe_links(const struct recipe *recipe) {
    const char *relocatable = kjit_recipe_option(recipe, RELOCATABLE_OR_NOT);
    return recipe->link.count || kjit_recipe_option(recipe, OPTION_LTO) ||
           (relocatable && strcmp(relocatable, OPTION_RELOCATABLE) == 0);
}

bool kjit_option_is_kjits(const char *option) {
    static const char *const STARTS[] = {
        OPTION_INCLUDE_PATH, OPTION_PRE_INCLUDE, OPTION_LINE_INFO, OPTION_LTO,
        RELOCATABLE_OR_NOT,  "--no-cache",       "--frandom-seed",
    };
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (kjit_starts_with(option, STARTS[i])) return true;
    return false;
}

enum part_kind kjit_part_kind(const char *name) {
    static const char *const ENDINGS[] = {
        [PART_SOURCE] = ".cu",     [PART_CUBIN] = ".cubin", [PART_PTX] = ".ptx",   [PART_LTO_IR] = ".ltoir",
        [PART_FATBIN] = ".fatbin", [PART_OBJECT] = ".o",    [PART_LIBRARY] = ".a",
    };
    const char *ending = strrchr(name, '.');
    for (size_t kind = 0; ending && kind < COUNT_OF(ENDINGS); kind++)
        if (strcmp(ending, ENDINGS[kind]) == 0) return (enum part_kind)kind;
    return PART_UNKNOWN;
}
