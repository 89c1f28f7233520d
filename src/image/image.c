// An image counts its references, and keeps all its memory in one arena. Sealing fills in the public
// description, after which it does not change.
#include "image/image.h"

#include "image/names.h"

kjit_status kjit_image_create(kjit_image **out) {
    struct arena arena = {0};
    kjit_image *image = kjit_arena_alloc(&arena, 1, sizeof *image);
    if (!image) return FAIL_NO_MEMORY();
    image->arena = arena;
    atomic_init(&image->references, 1);
    *out = image;
    return KJIT_OK;
}

kjit_status kjit_image_borrow(kjit_image *lender, kjit_image **out) {
    TRY(kjit_image_create(out));
    kjit_image *image = *out;
    size_t start = offsetof(kjit_image, recipe);
    memcpy((char *)image + start, (const char *)lender + start, sizeof *image - start);
    image->lender = kjit_image_retain(lender);
    return KJIT_OK;
}

// Short of memory, the short names will do.
static const char *log_for_people(kjit_image *image) {
    struct file_names names;
    const char *log = image->log ? image->log : "";
    string_vector folders = image->toolchain.include_dirs;
    folders.capacity = folders.count; // So that adding to it copies it.
    bool ok = *log && kjit_names_of_image(&names, &image->arena, image) == KJIT_OK;
    for (size_t i = 0; ok && folders.count && i < image->choice.host_dirs.count; i++)
        ok = PUSH(&image->arena, &folders, image->choice.host_dirs.items[i]);
    return ok && kjit_names_reveal(&names, folders, &log) != KJIT_OK ? image->log : log;
}

void kjit_image_seal(kjit_image *image, kjit_origin origin) {
    kjit_arch_text(image->arch, image->arch_text);
    image->info = (kjit_image_info){
        .name = image->recipe.name,
        .arch = image->arch_text,
        .log = log_for_people(image),
        .ptx = image->ptx.size ? image->ptx.data : "",
        .cubin = image->cubin.size ? image->cubin.data : NULL,
        .cubin_size = image->cubin.size,
        .kernel_count = image->kernels.count,
        .global_count = image->globals.count,
        .origin = origin,
        .compiler = image->choice.compiler ? image->choice.version : image->toolchain.version,
        .compiler_reason = image->choice.compiler ? image->choice.reason : "",
    };
}

kjit_image *kjit_image_retain(kjit_image *image) {
    atomic_fetch_add(&image->references, 1);
    return image;
}

void kjit_image_free(kjit_image *image) {
    if (!image || atomic_fetch_sub(&image->references, 1) != 1) return;
    kjit_image_free(image->lender);
    kjit_arena_free(&image->arena);
}

const kjit_image_info *kjit_image_describe(const kjit_image *image) {
    return image ? &image->info : NULL;
}

const kjit_kernel_info *kjit_image_kernel(const kjit_image *image, size_t index) {
    return image && index < image->kernels.count ? &image->kernels.items[index] : NULL;
}

const kjit_global_info *kjit_image_global(const kjit_image *image, size_t index) {
    return image && index < image->globals.count ? &image->globals.items[index] : NULL;
}
