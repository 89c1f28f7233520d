// How a recipe spells its folders and its linked parts.
#ifndef KJIT_COMPILE_PARTS_H
#define KJIT_COMPILE_PARTS_H

#define OPTION_INCLUDE_PATH "--include-path=" // Then a root's number.
#define OPTION_PRE_INCLUDE "--pre-include="   // Then "ROOT:name", or ":name" for one to search for.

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
