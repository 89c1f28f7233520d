// A GPU's answers, as kept in answers/FAMILY.txt.xz, and how results are held against them.
//
//   file   = line...                         one for each form, in the family's order
//   line   = form TAB checksum TAB case...   the checksum is of the operands, which are not kept
//   case   = result ("," result)... " "      in hexadecimal
#ifndef KJIT_TESTS_ANSWERS_H
#define KJIT_TESTS_ANSWERS_H

#include "base/buffer.h"
#include "device/differential/forms.h"

const char *load_answers(const char *family);
void save_answers(const char *family, const struct buffer *text);

void write_answers(struct buffer *text, const struct test_form *form, const struct row *rows, int count);

// Replaces the results in `rows` with those of the line at `*text`, and moves to the next line.
void read_answers(const char **text, const struct test_form *form, struct row *rows, int count);

// NULL if the results agree. Otherwise says in how many cases they do not, and shows the first few.
const char *describe_difference(const struct test_form *form, const struct row *got,
                                const struct row *expected, int count);

#endif
