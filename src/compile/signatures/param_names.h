// The names of a kernel's parameters, which no symbol spells.
#ifndef KJIT_COMPILE_SIGNATURES_PARAM_NAMES_H
#define KJIT_COMPILE_SIGNATURES_PARAM_NAMES_H

#include "compile/signatures/signatures.h"

// Sets one for each parameter, to "" where it is in doubt.
kjit_status kjit_param_names_find(struct arena *arena, const struct kernel *kernel, const char **out);

#endif
