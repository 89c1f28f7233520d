// What the stand-in headers add to a small build, with no cache. Needs no GPU.
#include "timing.h"

#include <kjit/kjit.h>

#define KERNEL "__global__ void scale(float *x, float by) { x[threadIdx.x] = sqrtf(x[threadIdx.x]) * by; }\n"

enum { ROUNDS = 25 };

static const struct {
    const char *label, *code;
} sources[] = {
    {"no header", KERNEL},
    {"<cmath>", "#include <cmath>\n" KERNEL},
    {"12 C headers and <cmath>",
     "#include <assert.h>\n#include <ctype.h>\n#include <float.h>\n#include <inttypes.h>\n#include "
     "<limits.h>\n"
     "#include <math.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
     "#include <string.h>\n#include <time.h>\n#include <cmath>\n" KERNEL},
    {"<algorithm>", "#include <algorithm>\n" KERNEL},
};

enum { SOURCE_COUNT = sizeof sources / sizeof *sources };

static double build_seconds(const char *code) {
    kjit_image *image;
    double start = now_seconds();
    KJIT_CHECK(
        kjit_image_build(&(kjit_module_desc){.code = code, .arch = "sm_90", .no_cache = KJIT_ON}, &image));
    kjit_image_free(image);
    return now_seconds() - start;
}

int main(void) {
    double seconds[SOURCE_COUNT][ROUNDS], ratios[SOURCE_COUNT][ROUNDS];
    build_seconds(KERNEL); // Starts a worker.
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < SOURCE_COUNT; i++) {
            seconds[i][round] = build_seconds(sources[i].code);
            ratios[i][round] = seconds[i][round] / seconds[0][round];
        }
    }
    for (int i = 0; i < SOURCE_COUNT; i++) {
        struct summary ratio = summarize(ratios[i], ROUNDS);
        printf("build with %s: %.1f ms, %.2f times the plain build (quartiles %.2f to %.2f)\n",
               sources[i].label, summarize(seconds[i], ROUNDS).median * 1e3, ratio.median, ratio.low,
               ratio.high);
    }
    return 0;
}
