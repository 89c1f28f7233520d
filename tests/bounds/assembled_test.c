// The assembler takes the checked form of the conformance suite's kernels, which use most of the language.
#include "bounds/ptx/checked.h"
#include "module/load/obtain.h"
#include "support/test.h"

static const char *const FILES[] = {"language", "memory"};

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
    OK(kjit_image_borrow(image, &checked));
    checked->ptx = code.ptx;
    checked->cubin = (struct bytes){0};
    OK(kjit_assemble_image(&request, true, checked));
    ck_assert_uint_gt(checked->cubin.size, image->cubin.size);
    kjit_image_free(checked);
    kjit_image_free(image);
    kjit_arena_free(&arena);
}
