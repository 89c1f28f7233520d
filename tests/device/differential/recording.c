// Records a GPU's answers for whole kernels, or compares with them.
#include "device/differential/recording.h"

#include "base/hash.h"
#include "device/differential/answers.h"
#include "emulator/families/floating.h"
#include "support/test.h"

#include <math.h>

struct recording recording_begin(const char *name) {
    bool records = getenv("KJIT_RECORD_ANSWERS");
    ck_assert_msg(!records || kjit_device_native(test_device()), "only a GPU's answers count");
    return (struct recording){name, .answers = records ? NULL : test_format("\n%s", load_answers(name))};
}

uint32_t recording_random(uint32_t index) {
    return (uint32_t)kjit_hash(&index, sizeof index);
}

static bool agree(uint32_t got, uint32_t answer, int bits, double bound) {
    if (got == answer || bound == 0) return got == answer;
    if (bits == 32) return fabs((double)as_f32(got) - (double)as_f32(answer)) <= bound;
    for (int half = 0; half < 32; half += 16) {
        double difference =
            as_f64(kjit_real_encode(FLOAT_F64, kjit_real_decode(FLOAT_F16, got >> half, 0), 0)) -
            as_f64(kjit_real_encode(FLOAT_F64, kjit_real_decode(FLOAT_F16, answer >> half, 0), 0));
        if (!(fabs(difference) <= bound)) return false;
    }
    return true;
}

static bool matches(const char *line, const char *name, const uint32_t *words, size_t count, int bits,
                    double bound) {
    for (size_t i = 0; i < count; i++) {
        char *end;
        uint32_t answer = (uint32_t)strtoul(line, &end, 16);
        ck_assert_msg(end != line, "%s has too few answers", name);
        line = end;
        if (agree(words[i], answer, bits, bound)) continue;
        fprintf(stderr, "%s: word %zu is %x, and the GPU's answer is %x\n", name, i, words[i], answer);
        return false;
    }
    return true;
}

void recording_compare(struct recording *recording, const char *name, const uint32_t *device_words,
                       size_t count, int bits, double bound) {
    uint32_t *words = malloc(count * sizeof *words);
    kjit_status status = kjit_copy(test_device(), words, device_words, count);
    ck_assert_msg(status == KJIT_OK, "%s: %s", name, kjit_last_error());
    if (recording->answers) {
        const char *line = strstr(recording->answers, test_format("\n%s\t", name));
        ck_assert_msg(line != NULL, "there is no answer for %s", name);
        line += strlen(name) + 2;
        recording->wrong +=
            !matches(test_format("%.*s", (int)strcspn(line, "\n"), line), name, words, count, bits, bound);
    } else {
        kjit_buffer_format(&recording->text, "%s\t", name);
        for (size_t i = 0; i < count; i++)
            kjit_buffer_format(&recording->text, "%x%c", words[i], i + 1 < count ? ' ' : '\n');
    }
    free(words);
}

void recording_end(struct recording *recording) {
    if (!recording->answers) save_answers(recording->name, &recording->text);
    kjit_buffer_free(&recording->text);
    ck_assert_msg(!recording->wrong, "%s: %d cases differ, as shown above", recording->name,
                  recording->wrong);
}
