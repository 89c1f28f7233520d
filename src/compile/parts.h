// How a recipe spells its folders, its linked parts and the options that concern them.
#ifndef KJIT_COMPILE_PARTS_H
#define KJIT_COMPILE_PARTS_H

#include "base/buffer.h"
#include "image/recipe.h"

#define OPTION_INCLUDE_PATH "--include-path=" // Then a root's number.
#define OPTION_PRE_INCLUDE "--pre-include="   // Then "ROOT:name", or ":name" for one to search for.

#define OPTION_ASSEMBLE "--kjit-assemble" // The source is PTX, and the image has only a cubin.

#define OPTION_DEFINE "--define-macro="
#define OPTION_UNDEFINE "--undefine-macro="
#define OPTION_PTXAS "--ptxas-options="
#define OPTION_STANDARD "--std=c++"
#define OPTION_NO_WARNINGS "--disable-warnings"
#define OPTION_DEFAULT_DEVICE "--device-as-default-execution-space"
#define OPTION_DEBUG "--device-debug"
#define OPTION_LINE_INFO "--generate-line-info"
#define OPTION_LTO "--dlink-time-opt"
#define RELOCATABLE_OR_NOT "--relocatable-device-code="
#define OPTION_RELOCATABLE RELOCATABLE_OR_NOT "true"

// The last option that starts with `start`, or NULL.
const char *kjit_recipe_option(const struct recipe *recipe, const char *start);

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

// The name of the macro that a -D or -U option is about. Empty for any other option.
struct bytes kjit_macro_option_name(const char *option);

// Writes a -D or -U option as directives, and any other as nothing.
void kjit_macro_option_write(struct buffer *text, const char *option);

// Whether a -D or -U option is meant for the headers that a compiler reads before the source. Other macros
// are defined after those, which name their own parameters T and N and so would trip over -DT=float.
bool kjit_macro_option_is_early(const char *option);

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

#define PART_ENDINGS ".cu, .ptx, .cubin, .fatbin, .ltoir, .o or .a"

enum part_kind kjit_part_kind(const char *name);

#endif
