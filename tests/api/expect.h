// An assertion for the programs here, which see nothing of the test framework.
#ifndef KJIT_TESTS_API_EXPECT_H
#define KJIT_TESTS_API_EXPECT_H

#include <kjit/kjit.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

static inline void expect(bool holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    exit(1);
}

#endif
