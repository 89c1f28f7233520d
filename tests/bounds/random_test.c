// Seeded random kernels, most with loops whose checks are hoisted. The checked code must give the emulator's
// own verdict on each launch, and its results on each that is right.
#include "base/buffer.h"
#include "support/modules.h"

#include <stdlib.h>

enum { KERNELS = 16, LAUNCHES = 24, SIZE = 96 };

static unsigned pick(uint64_t *seed, unsigned count) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % count;
}

#define ONE_OF(seed, ...) \
    ((const char *const[]){__VA_ARGS__})[pick(seed, sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))]

static const char *element(uint64_t *seed) {
    const char *array = ONE_OF(seed, "x", "y", "x", "y", "tile", "own", "p", "table");
    const char *index =
        ONE_OF(seed, "i", "i + a", "i * b + a", "a + n - i", "2 * i + 1", "a", "i / 2 + a", "(i & 31) + a",
               "(unsigned)i + a", "(long)i * b + 3", "(x[i & 7] & 7) + a", "(int)(i + big) - (long)big");
    // The emulator keeps 32 bits of a shared address, as a GPU does, and so would miss what that index does.
    if (strstr(index, "big") && strchr("tp", *array)) array = "own";
    return test_format("%s[%s]", array, index);
}

static void write_kernel(struct buffer *out, uint64_t *seed, int number) {
    kjit_buffer_format(
        out,
        "__global__ void k%d(unsigned *x, unsigned *y, int n, int a, int b, unsigned big) {\n"
        "  __shared__ unsigned tile[%d]; unsigned own[%d], s = 0, *p = b & 1 ? x + 1 : %s;\n"
        "  _Pragma(\"unroll 1\") for (int i = 0; i < %d; i++) table[i] = tile[i] = own[i] = i;\n",
        number, SIZE, SIZE, ONE_OF(seed, "y", "tile"), SIZE);
    for (unsigned loops = 1 + pick(seed, 2); loops--;) {
        const char *type = ONE_OF(seed, "int", "int", "long");
        kjit_buffer_format(out, "  for (%s %s) {", type,
                           ONE_OF(seed, "i = 0; i < n; i++", "i = 1; i <= n; i += 3", "i = n; i > 0; i--",
                                  "i = n; i >= 0; i -= 2", "i = 0; i != n; i++", "i = 0; i < n; i += b + 1"));
        for (unsigned steps = 1 + pick(seed, 2); steps--;) {
            const char *start = ONE_OF(seed, "", "", "", "if (i > a)"), *target = element(seed);
            if (pick(seed, 2))
                kjit_buffer_format(out, " %s s = s * 3 + %s;", start, target);
            else
                kjit_buffer_format(out, " %s %s = s + i;", start, target);
        }
        kjit_buffer_text(out, " }\n");
    }
    kjit_buffer_text(out, "  y[0] = s + own[n] + tile[n];\n}\n");
}

struct side {
    kjit_device_desc desc;
    kjit_device *device;
    kjit_module *module;
    unsigned data[2][SIZE];
};

static kjit_status run(struct side *side, const kjit_image *image, int kernel, const int *values) {
    unsigned *arrays[2];
    if (!side->device) {
        OK(kjit_device_open(&side->desc, &side->device));
        OK(kjit_module_load(side->device, image, &side->module));
    }
    for (unsigned i = 0; i < 2; i++) {
        for (unsigned j = 0; j < SIZE; j++) side->data[i][j] = j * (i + 3);
        OK(kjit_upload(side->device, &arrays[i], side->data[i], SIZE));
    }
    OK(kjit_launch(side->module, test_format("k%d", kernel), ONE_THREAD, arrays[0], arrays[1], values[0],
                   values[1], values[2], values[3]));
    kjit_status status = kjit_synchronize(side->device);
    if (status == KJIT_ERROR_CONTEXT_LOST) {
        ck_assert_msg(side->desc.check_bounds == KJIT_OFF, "missed: %s", kjit_last_error());
        kjit_device_close(side->device);
        side->device = NULL;
        return KJIT_ERROR_OUT_OF_BOUNDS;
    }
    for (int i = 0; i < 2; i++) OK(kjit_copy(side->device, side->data[i], arrays[i], SIZE));
    return status;
}

static const uint64_t SEEDS[] = {1, 2};

DEVICE_TEST_EACH(checked_code_agrees_with_the_emulator, SEEDS) {
    const char *more = getenv("SEED"); // For a longer sweep.
    uint64_t seed = SEEDS[_i] + (more ? strtoull(more, NULL, 10) : 0);
    const kjit_device_info *info = kjit_device_describe(test_device());
    struct buffer source = {0};
    kjit_image *image;
    kjit_buffer_format(&source, "__device__ unsigned table[%d];\n", SIZE);
    for (int i = 0; i < KERNELS; i++) write_kernel(&source, &seed, i);
    OK(kjit_image_build(&(kjit_module_desc){.code = source.data, .arch = info->arch}, &image));
    struct side plain = {
        .desc = {KJIT_DEVICE_EMULATOR, .emulator_arch = info->arch, .check_bounds = KJIT_OFF}};
    struct side checked = {.desc = {info->kind, .check_bounds = KJIT_ON}};
    int bad = 0;
    for (int i = 0; i < KERNELS * LAUNCHES; i++) {
        int values[4];
        values[0] = (int)pick(&seed, SIZE - 1);
        values[1] = pick(&seed, 2) ? (int)pick(&seed, 6) - 1 : SIZE - values[0] - (int)pick(&seed, 3);
        values[2] = (int)pick(&seed, 3);
        values[3] = pick(&seed, 4) ? 5 : INT32_MAX - 70;
        kjit_status wanted = run(&plain, image, i / LAUNCHES, values),
                    got = run(&checked, image, i / LAUNCHES, values);
        ck_assert_msg(got == wanted, "k%d(%d, %d, %d, %d) gave %s: %s", i / LAUNCHES, values[0], values[1],
                      values[2], values[3], kjit_status_name(got), kjit_last_error());
        if (got == KJIT_OK) SAME_BYTES(checked.data, plain.data, sizeof plain.data);
        bad += got != KJIT_OK;
    }
    ck_assert_int_gt(bad, KERNELS * LAUNCHES / 10);
    ck_assert_int_lt(bad, KERNELS * LAUNCHES * 9 / 10);
    kjit_device_close(plain.device);
    kjit_device_close(checked.device);
    kjit_image_free(image);
    kjit_buffer_free(&source);
}
