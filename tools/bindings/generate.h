// What `kjit header` and `kjit embed` share.
#ifndef KJIT_TOOLS_BINDINGS_GENERATE_H
#define KJIT_TOOLS_BINDINGS_GENERATE_H

#include "frame/command.h"

// clang-format off
#define FLAGS_BINDINGS                                                                                      \
    FLAGS_MODULE,                                                                                           \
    {"shared", 0, "FILE", true, "Include this header and check its types, in place of declaring them"},     \
    {"prefix-types", 0, NULL, false, "Start the names of types and constants with the module's"},           \
    {"depfile", 0, "FILE", false, "Write a rule for make that lists the source and its headers"}
// clang-format on

// Writes the bindings to `header`, or to stdout if that is NULL, and the module's images to `source` if that
// is not. Writes nothing unless all has compiled. Gives the exit code.
int kjit_generate(const struct call *call, const char *header, const char *source);

#endif
