// Answers questions about a recipe by reading its canonical options, and tells a linked part's kind from its
// ending.
#include "compile/options/parts.h"

#include "base/text.h"

bool kjit_recipe_links(const struct recipe *recipe) {
    const char *relocatable = kjit_recipe_option(recipe, RELOCATABLE_OR_NOT);
    return recipe->link.count || kjit_recipe_option(recipe, OPTION_LTO) ||
           (relocatable && strcmp(relocatable, OPTION_RELOCATABLE) == 0);
}

int kjit_recipe_standard(const struct recipe *recipe) {
    const char *option = kjit_recipe_option(recipe, OPTION_STANDARD);
    if (recipe->nvcc_options & NVCC_CXX11) return 11;
    return option ? (int)strtol(option + strlen(OPTION_STANDARD), NULL, 10) : 17;
}

bool kjit_recipe_has_suppression(const struct recipe *recipe) {
    return kjit_recipe_option(recipe, "--diag-suppress") || kjit_recipe_option(recipe, "-Xcudafe=--diag_");
}

kjit_status kjit_recipe_ptxas_words(struct arena *arena, const struct recipe *recipe, string_vector *out) {
    for (size_t i = 0; i < recipe->options.count; i++)
        if (kjit_starts_with(recipe->options.items[i], OPTION_PTXAS))
            TRY(kjit_strings_split(arena, recipe->options.items[i] + strlen(OPTION_PTXAS), ", \t\"", out));
    return KJIT_OK;
}

void kjit_macro_option_write(struct buffer *text, const char *option) {
    struct bytes name = kjit_macro_option_name(option);
    if (name.size) kjit_buffer_format(text, "#undef %.*s\n", BYTES_ARGS(name));
    if (!kjit_starts_with(option, OPTION_DEFINE)) return;
    const char *equals = strchrnul(name.data, '=');
    // The comment keeps a last backslash from joining the next line.
    kjit_buffer_format(text, "#define %.*s %s /**/\n", (int)(equals - name.data), name.data,
                       *equals ? equals + 1 : "1");
}

bool kjit_option_is_kjits(const char *option) {
    static const char *const STARTS[] = {
        OPTION_INCLUDE_PATH, OPTION_PRE_INCLUDE, OPTION_LINE_INFO, OPTION_LTO,
        RELOCATABLE_OR_NOT,  OPTION_NO_WARNINGS, "--frandom-seed", "--no-display-error-number",
        OPTION_DEFINE,       OPTION_UNDEFINE,    OPTION_PTXAS,     OPTION_ASSEMBLE,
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
