// The macros by which the host's compiler describes the machine. nvcc has them in device code, and NVRTC
// does not, which makes `#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__` true without a word.
#ifndef KJIT_COMPILE_DIALECT_PREDEFINED_H
#define KJIT_COMPILE_DIALECT_PREDEFINED_H

#include "compile/dialect/program.h"

// Gives the lines that define those that the program mentions and has no meaning of its own for.
// Without `with_system`, it leaves out those that say Linux.
kjit_status kjit_predefined(const struct program *program, bool with_system, const char **out);

#endif
