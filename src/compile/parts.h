// How a recipe spells its folders, its linked parts and the options that concern them.
#ifndef KJIT_COMPILE_PARTS_H
#define KJIT_COMPILE_PARTS_H

#include "image/recipe.h"

#define OPTION_INCLUDE_PATH "--include-path=" // Then a root's number.
#define OPTION_PRE_INCLUDE "--pre-include="   // Then "ROOT:name", or ":name" for one to search for.

#define OPTION_DEBUG "--device-debug"
#define OPTION_LINE_INFO "--generate-line-info"
#define OPTION_LTO "--dlink-time-opt"
#define OPTION_RELOCATABLE "--relocatable-device-code=true"

// The last option that starts with `start`, or NULL.
const char *kjit_recipe_option(const struct recipe *recipe, const char *start);

// Whether the module needs the linker.
bool kjit_recipe_links(const struct recipe *recipe);

// True for an option that does not go to NVRTC as it stands, since kjit decides on it.
bool kjit_option_is_kjits(const char *option);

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
