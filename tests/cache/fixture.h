// What the cache's suites share: a kernel whose code shows which VALUE it saw, and ways to load it.
#ifndef KJIT_TESTS_CACHE_FIXTURE_H
#define KJIT_TESTS_CACHE_FIXTURE_H

#include "cache/upkeep.h"
#include "module/load/obtain.h"
#include "support/test.h"

#define KERNEL "extern \"C\" __global__ void k(int *out) { *out = 7000000 + (VALUE); }\n"

// A description for PTX alone, which compiles fastest, with its reasons logged.
#define DESC(...) (&(kjit_module_desc){.arch = "compute_80", .log = KJIT_LOG_INFO, __VA_ARGS__})
#define VALUE_IS(n) "#define VALUE " #n "\n"

// The VALUE in an image's code.
int value_in(const kjit_image *image);

// The load compiles, gives `value`, and logs one line that contains `reason`.
#define BUILDS(desc, value, reason) expect_load(desc, KJIT_ORIGIN_BUILT, value, reason, __FILE__, __LINE__)
#define HITS(desc, value) expect_load(desc, KJIT_ORIGIN_CACHED, value, "found ", __FILE__, __LINE__)
void expect_load(const kjit_module_desc *desc, kjit_origin origin, int value, const char *reason,
                 const char *file, int line);

// Why a load would compile, or "hit". It compiles and writes nothing.
const char *miss_reason(const kjit_module_desc *desc);

// Frees itself when the test ends, like the other results here.
struct arena *fixture_arena(void);

// The entries in `folder`, sorted by path. Each path starts with `folder`.
entry_vector entries_in(const char *folder);
const char *only_entry(void);

struct bytes read_bytes(const char *path);
void set_age(const char *path, time_t seconds);
int count_of(const char *text, const char *part);

// Every file under `folder`, one a line, sorted.
const char *files_in(const char *folder);

// An entry's image, to be changed and given to store_image.
kjit_image *open_entry(const char *path);

// Stores `image` under its recipe as a builder would, and returns the entry's path.
const char *store_image(const char *folder, const kjit_image *image, uint64_t max_bytes);

// Makes permissions bind this process, even if it is root's.
void drop_privileges(void);

#define SHELL(...) ck_assert_int_eq(test_shell(__VA_ARGS__).exit_code, 0)

#endif
