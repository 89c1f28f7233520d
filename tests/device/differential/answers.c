// Reads, writes and compares the recorded answers for instructions.
#include "device/differential/answers.h"

#include "base/hash.h"
#include "support/test.h"

#include <inttypes.h>
#include <math.h>

enum { CASES_SHOWN = 3 };

const char *load_answers(const char *family) {
    struct test_run run = test_shell("xz -dc '" DIFFERENTIAL_DIR "/answers/%s.txt.xz'", family);
    ck_assert_msg(run.exit_code == 0, "%s", run.err);
    return run.out;
}

void save_answers(const char *family, const struct buffer *text) {
    ck_assert(!text->failed);
    test_write("answers.txt", text->data);
    struct test_run run = test_shell(
        "xz --lzma2=preset=6e,pb=0 answers.txt && mv answers.txt.xz '" DIFFERENTIAL_DIR "/answers/%s.txt.xz'",
        family);
    ck_assert_msg(run.exit_code == 0, "%s", run.err);
}

static const char *heading(const struct test_form *form, const struct row *rows, int count) {
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) sum = 3 * sum + kjit_hash(rows[i].operands, sizeof rows[i].operands);
    return test_format("%s\t%08" PRIx64 "\t", form->text, sum >> 32);
}

static void write_values(struct buffer *text, const uint64_t *values, int count) {
    for (int i = 0; i < count; i++) kjit_buffer_format(text, "%s%" PRIx64, i ? "," : "", values[i]);
}

void write_answers(struct buffer *text, const struct test_form *form, const struct row *rows, int count) {
    kjit_buffer_text(text, heading(form, rows, count));
    for (int i = 0; i < count; i++) {
        write_values(text, rows[i].results, form->result_count);
        kjit_buffer_text(text, i + 1 < count ? " " : "\n");
    }
}

// Not strtoull, which under a sanitizer measures all of the remaining text at each call.
static uint64_t read_value(const char **text) {
    uint64_t value = 0;
    for (; **text >= '0'; ++*text) value = 16 * value + (**text >= 'a' ? **text - 'a' + 10 : **text - '0');
    if (!**text) test_fail(__FILE__, __LINE__, "the recorded answers end too soon");
    ++*text;
    return value;
}

void read_answers(const char **text, const struct test_form *form, struct row *rows, int count) {
    const char *expected = heading(form, rows, count);
    ck_assert_msg(strncmp(*text, expected, strlen(expected)) == 0,
                  "the recorded answers are not for this form and these operands: %s\n"
                  "Record them again on a GPU: see " DIFFERENTIAL_DIR "/README.md",
                  form->text);
    *text += strlen(expected);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < form->result_count; k++) rows[i].results[k] = read_value(text);
}

// Where a number stands among all those of its format.
static int64_t rank(const struct kind *kind, uint64_t bits) {
    int64_t magnitude = (int64_t)low_bits(bits, kind->element_bits - 1);
    return bits >> (kind->element_bits - 1) ? -magnitude : magnitude;
}

static bool within_bounds(const struct test_form *form, const struct kind *kind, uint64_t a, uint64_t b) {
    if (a == b) return true;
    double x = kind_value(kind, a), y = kind_value(kind, b);
    if (isnan(x) || isnan(y) || x == y) return false; // Zeros of two signs are not close.
    if (fabs(x - y) <= form->absolute) return true;
    return !signbit(x) == !signbit(y) && (double)llabs(rank(kind, a) - rank(kind, b)) <= form->units;
}

static bool agree(const struct test_form *form, const struct row *a, const struct row *b) {
    if (memcmp(a->results, b->results, sizeof a->results) == 0) return true;
    if (form->units == 0 && form->absolute == 0) return false;
    const struct kind *kind = form->results[0];
    for (int i = 0, bits = kind->element_bits; i < kind->elements; i++)
        if (!within_bounds(form, kind, low_bits(a->results[0] >> i * bits, bits),
                           low_bits(b->results[0] >> i * bits, bits)))
            return false;
    return true;
}

const char *describe_difference(const struct test_form *form, const struct row *got,
                                const struct row *expected, int count) {
    struct buffer cases = {0};
    int wrong = 0;
    for (int i = 0; i < count; i++) {
        if (agree(form, &got[i], &expected[i]) || ++wrong > CASES_SHOWN) continue;
        kjit_buffer_format(&cases, "\n  case %d: operands ", i);
        write_values(&cases, got[i].operands, form->operand_count);
        kjit_buffer_text(&cases, " gave ");
        write_values(&cases, got[i].results, form->result_count);
        kjit_buffer_text(&cases, ", the GPU's answer is ");
        write_values(&cases, expected[i].results, form->result_count);
    }
    const char *text =
        wrong ? test_format("%s: %d of %d differ%s", form->text, wrong, count, kjit_buffer_string(&cases))
              : NULL;
    kjit_buffer_free(&cases);
    return text;
}
