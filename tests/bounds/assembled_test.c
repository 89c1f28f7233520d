// The assembler takes the checked form of the conformance suite's kernels, which use most of the language.
#include "bounds/ptx/checked.h"
#include "module/load/obtain.h"
#include "support/test.h"

static const char *const FILES[] = {"language", "memory"};

// ptxas stores to a variable `a`, if there is one, where a parameter `a` was meant.
static void check_parameters_are_reserved(const char *checked, const char *original) {
    for (const char *at = checked; (at = strstr(at, ".param.")); at++) {
        const char *start = strchr(at, '[');
        char operand[512];
        snprintf(operand, sizeof operand, "%.*s", (int)strcspn(start, "+]") + 1, start);
        ck_assert_msg(strncmp(operand, "[__kjit_", 8) == 0 || strstr(original, operand), "%s", operand);
    }
}

TEST_EACH(the_assembler_takes_checked_code, FILES) {
    struct arena arena = {0};
    struct load_request request;
    struct checked_code code;
    kjit_image *image, *checked;
    const kjit_module_desc desc = {.path =
                                       test_format(SOURCE_DIR "/tests/device/conformance/%s.cu", FILES[_i]),
                                   .options = STRINGS("-DKJIT_TESTING", "-Xptxas=-O0"),
                                   .arch = "sm_90"};
    OK(kjit_load_request_make(&arena, &desc, (struct arch){0}, &request));
    OK(kjit_obtain(&request, &image));
    OK(kjit_bounds_rewrite(&arena, image, &code));
    ck_assert_uint_eq(code.kernels.count, image->kernels.count);
    check_parameters_are_reserved(code.ptx.data, image->ptx.data);
    OK(kjit_image_borrow(image, &checked));
    checked->ptx = code.ptx;
    checked->cubin = (struct bytes){0};
    OK(kjit_assemble_image(&request, true, checked));
    ck_assert_uint_gt(checked->cubin.size, image->cubin.size);
    kjit_image_free(checked);
    kjit_image_free(image);
    kjit_arena_free(&arena);
}
