// Compiles with no cache and no device. What these return lasts until the test ends.
#ifndef KJIT_TESTS_COMPILED_H
#define KJIT_TESTS_COMPILED_H

#include "compile/compile.h"
#include "support/modules.h"

#define DESC(...) (&(kjit_module_desc){__VA_ARGS__})

// For compute_80, unless `desc` names an architecture.
struct compile_request test_request(const kjit_module_desc *desc);

kjit_status test_compile_request(struct compile_request request, const kjit_image **out);
kjit_status test_try_compile(const kjit_module_desc *desc);
const kjit_image *test_compile(const kjit_module_desc *desc);

// Each kernel's signature, followed by a semicolon.
const char *test_signatures(const kjit_image *image);

// How often `part` is in `text`.
int test_count(const char *text, const char *part);

#endif
