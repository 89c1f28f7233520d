// Runs the kjit command as a user would.
#ifndef KJIT_TESTS_TOOLS_COMMAND_H
#define KJIT_TESTS_TOOLS_COMMAND_H

#include "support/test.h"

#define SCALE                                              \
    "__global__ void scale(float *x, float by, int n) {\n" \
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"   \
    "  if (i < n) x[i] *= by;\n"                           \
    "}\n"

#define NEW ": it is not in the cache\n"
#define THREE_GPUS "unset KJIT_DEVICE; LD_LIBRARY_PATH='" BINARY_DIR "/three-gpus' "

// Runs a shell command that must end with `code`.
#define EXITS(code, ...) command_expect(code, test_shell(__VA_ARGS__), __FILE__, __LINE__)
#define PRINTS(text, ...) ck_assert_str_eq(EXITS(0, __VA_ARGS__).out, text)

struct test_run command_expect(int code, struct test_run run, const char *file, int line);

// One value in a JSON text, which must be valid. `path` is like "results/0/name". A string comes back as its
// text, and anything else as compact JSON.
const char *command_json(const char *text, const char *path);

#define JSON_IS(text, path, value) ck_assert_str_eq(command_json(text, path), value)

#endif
