// Reads the instruction forms of one family, from forms/FAMILY.txt. README.md has the notation.
#ifndef KJIT_TESTS_FORMS_H
#define KJIT_TESTS_FORMS_H

#include "base/arena.h"
#include "device/differential/operands.h"

#define DIFFERENTIAL_DIR SOURCE_DIR "/tests/device/differential"

enum { ROW_OPERANDS = 5, ROW_RESULTS = 5 };

// One thread's case.
struct row {
    uint64_t operands[ROW_OPERANDS], results[ROW_RESULTS], cell;
};

struct test_form {
    const char *text; // As written, with its choices made.
    const char *ptx;  // Reads the operands from [row], runs the text and writes the results there.
    const struct kind *operands[ROW_OPERANDS], *results[ROW_RESULTS];
    int operand_count, result_count;
    double units, absolute; // A result may be off by either of these.
};

// The forms that one line of the file stands for.
struct line {
    VECTOR(struct test_form) forms;
};

struct test_family {
    const char *name;
    VECTOR(struct line) lines;
    struct arena arena;
};

extern const char *const families[15];

// What a form's PTX expects to be declared.
extern const char form_registers[];

void read_family(const char *name, struct test_family *family);

#endif
