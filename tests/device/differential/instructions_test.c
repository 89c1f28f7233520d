// Each form of each instruction against what a real GPU gives. README.md says how to add one.
#include "device/differential/answers.h"
#include "device/differential/kernels.h"
#include "emulator/instruction.h"
#include "support/test.h"

enum { RECORDED_CASES = 512, LIVE_CASES = 4096 };

static void record(const struct kernels *kernels) {
    ck_assert_msg(kjit_device_describe(kernels->device)->kind == KJIT_DEVICE_GPU,
                  "only a GPU's answers count");
    struct buffer text = {0};
    for (size_t i = 0; i < kernels->family->lines.count; i++) {
        const struct line *line = &kernels->family->lines.items[i];
        struct row *rows = run_line(kernels, i);
        for (size_t k = 0; k < line->forms.count; k++)
            write_answers(&text, &line->forms.items[k], rows + k * kernels->cases, kernels->cases);
        free(rows);
    }
    save_answers(kernels->family->name, &text);
    kjit_buffer_free(&text);
}

// The answers come from `gpu`, or from the record where that is NULL.
static void compare(const struct kernels *kernels, const struct kernels *gpu) {
    const char *recorded = gpu ? "" : load_answers(kernels->family->name);
    int wrong = 0, cases = kernels->cases;
    for (size_t i = 0; i < kernels->family->lines.count; i++) {
        const struct line *line = &kernels->family->lines.items[i];
        size_t size = line->forms.count * cases * sizeof(struct row);
        struct row *got = run_line(kernels, i), *expected = gpu ? run_line(gpu, i) : malloc(size);
        ck_assert_ptr_nonnull(expected);
        if (!gpu) memcpy(expected, got, size);
        for (size_t k = 0; k < line->forms.count; k++) {
            const struct test_form *form = &line->forms.items[k];
            if (!gpu) read_answers(&recorded, form, expected + k * cases, cases);
            const char *difference = describe_difference(form, got + k * cases, expected + k * cases, cases);
            if (difference) fprintf(stderr, "%s\n", difference), wrong++;
        }
        free(got);
        free(expected);
    }
    ck_assert_msg(wrong == 0, "%s: %d forms differ, as shown above", kernels->family->name, wrong);
    ck_assert_msg(!*recorded, "%s: there are answers for forms that no longer exist", kernels->family->name);
}

DEVICE_TEST_EACH(give_the_recorded_answers, families) {
    struct test_family family;
    read_family(families[_i], &family);
    struct kernels kernels = build_kernels(test_device(), &family, RECORDED_CASES);
    if (getenv("KJIT_RECORD_ANSWERS")) record(&kernels);
    compare(&kernels, NULL);
    // The emulator has code for each width of the host's vectors.
    while (kjit_device_describe(test_device())->kind == KJIT_DEVICE_EMULATOR &&
           kjit_emu_vectors != VECTORS_ANY) {
        kjit_emu_vectors--;
        compare(&kernels, NULL);
    }
    kjit_arena_free(&family.arena);
}

GPU_TEST(agree_on_both_devices_for_more_operands) {
    kjit_device *emulator;
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &emulator));
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct test_family family;
        read_family(families[i], &family);
        struct kernels emulated = build_kernels(emulator, &family, LIVE_CASES);
        struct kernels real = build_kernels(test_device(), &family, LIVE_CASES);
        compare(&emulated, &real);
        kjit_arena_free(&family.arena);
    }
    kjit_device_close(emulator);
}
