// Compiles a description with no cache, for the suites of this folder.
#include "compile/compiled.h"

#include "compile/compile.h"

static struct arena arena;
static VECTOR(kjit_image *) images;

struct compile_request test_request(const kjit_module_desc *desc) {
    struct recipe *recipe = kjit_arena_alloc(&arena, 1, sizeof *recipe);
    struct compile_request request = {.recipe = recipe, .log = desc->log};
    OK(kjit_toolkit_find(desc->cuda_home, &request.toolkit));
    OK(kjit_recipe_make(&arena, desc, recipe, &request.arch));
    if (!request.arch.major) OK(kjit_arch_parse("compute_80", &request.arch));
    return request;
}

kjit_status test_compile_request(struct compile_request request, const kjit_image **out) {
    kjit_image *image;
    TRY(kjit_compile_in_worker(&request, (struct job_limits){0}, NULL, &image));
    *out = image;
    return PUSH(&arena, &images, image) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status test_try_compile(const kjit_module_desc *desc) {
    const kjit_image *image;
    return test_compile_request(test_request(desc), &image);
}

const kjit_image *test_compile(const kjit_module_desc *desc) {
    const kjit_image *image = NULL;
    OK(test_compile_request(test_request(desc), &image));
    return image;
}

const char *test_signatures(const kjit_image *image) {
    const char *text = "";
    for (size_t i = 0; i < image->kernels.count; i++)
        text = test_format("%s%s;", text, image->kernels.items[i].signature);
    return text;
}

int test_count(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}
