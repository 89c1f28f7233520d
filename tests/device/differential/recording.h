// A GPU's answers for whole kernels, as kept in answers/NAME.txt.xz: a line for each case, with its name, a
// tab, and the words that it wrote, in hexadecimal.
#ifndef KJIT_TESTS_RECORDING_H
#define KJIT_TESTS_RECORDING_H

#include "base/buffer.h"

#include <stdint.h>

struct recording {
    const char *name, *answers; // There are no answers while they are being recorded.
    struct buffer text;
    int wrong;
};

struct recording recording_begin(const char *name);

// With a `bound` of 0 the bits must be the same. Otherwise the words hold floats of `bits` bits, which may
// differ by that much.
void recording_compare(struct recording *recording, const char *name, const uint32_t *device_words,
                       size_t count, int bits, double bound);

void recording_end(struct recording *recording);

uint32_t recording_random(uint32_t index);

#endif
