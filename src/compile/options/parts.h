// How a recipe spells its folders, its linked parts and the options that concern them.
#ifndef KJIT_COMPILE_OPTIONS_PARTS_H
#define KJIT_COMPILE_OPTIONS_PARTS_H

#include "base/buffer.h"
#include "compile/options/options.h"
#include "image/recipe.h"

// Whether the module needs the linker.
bool kjit_recipe_links(const struct recipe *recipe);

// The year of the C++ standard, such as 17.
int kjit_recipe_standard(const struct recipe *recipe);

// Whether an option may hide some of the front end's warnings by their numbers.
bool kjit_recipe_has_suppression(const struct recipe *recipe);

// Each word of each -Xptxas, in order.
kjit_status kjit_recipe_ptxas_words(struct arena *arena, const struct recipe *recipe, string_vector *out);

// True for an option that goes to no compiler as it stands, since kjit decides on it.
bool kjit_option_is_kjits(const char *option);

// Writes a -D or -U option as directives, and any other as nothing.
void kjit_macro_option_write(struct buffer *text, const char *option);

// The values from PART_CUBIN on are nvJitLink's. The last roots of a recipe are those of its PART_SOURCEs.
enum part_kind {
    PART_UNKNOWN = -1,
    PART_SOURCE,
    PART_CUBIN,
    PART_PTX,
    PART_LTO_IR,
    PART_FATBIN,
    PART_OBJECT,
    PART_LIBRARY,
};

// Libraries of device code are far larger than any source.
#define MAX_LINK_BYTES ((size_t)1 << 30)

#define PART_ENDINGS ".cu, .ptx, .cubin, .fatbin, .ltoir, .o or .a"

enum part_kind kjit_part_kind(const char *name);

#endif
