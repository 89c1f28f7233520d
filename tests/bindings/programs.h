// Shell commands for building a user's program against this build.
#ifndef KJIT_TESTS_BINDINGS_PROGRAMS_H
#define KJIT_TESTS_BINDINGS_PROGRAMS_H

#include "support/shell.h"

#define FIXTURES "'" SOURCE_DIR "/tests/bindings/fixtures'"
#define CC HOST_CC " -std=c11 -I. " HOST_FLAGS
#define CXX HOST_CXX " -std=c++17 -I. " HOST_FLAGS " -x c++"
#define LINK " -L'" BINARY_DIR "/lib' -Wl,-rpath,'" BINARY_DIR "/lib' -lkjit"

#endif
