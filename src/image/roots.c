// The roots become numbers, and the home folder becomes "~".
#include "image/roots.h"

#include "base/settings.h"
#include "base/text.h"

// Replaces the start of the path, where that is the folder `from`.
static kjit_status rebase(struct arena *arena, const char **path, const char *from, const char *to) {
    size_t size = from && to ? strlen(from) : 0;
    if (!size || !*path || strncmp(*path, from, size) != 0 || (*path)[size] != '/') return KJIT_OK;
    return (*path = kjit_arena_format(arena, "%s%s", to, *path + size)) ? KJIT_OK : FAIL_NO_MEMORY();
}

// A hit has to find the host compiler's files without running it.
static kjit_status rebase_host(kjit_image *image, const char *from, const char *to) {
    string_vector old = image->choice.host_dirs, *folders = &image->choice.host_dirs;
    *folders = (string_vector){0};
    for (size_t i = 0; i < old.count; i++) {
        TRY(kjit_strings_add(&image->arena, folders, old.items[i]));
        TRY(rebase(&image->arena, &folders->items[i], from, to));
    }
    return rebase(&image->arena, &image->choice.preprocessor, from, to);
}

// A stored root only has to keep its headers apart from the others', however far their paths climb.
static kjit_status replace_roots(kjit_image *image) {
    string_vector old = image->recipe.roots;
    const char *levels = "";
    for (size_t i = 0; i < image->inputs.count; i++) {
        size_t climbs = 0;
        if (image->inputs.items[i].base != INPUT_USER) continue;
        for (const char *at = image->inputs.items[i].path; (at = strstr(at, "../")); at++)
            if (2 * ++climbs > strlen(levels) && !(levels = kjit_arena_format(&image->arena, "%s/_", levels)))
                return FAIL_NO_MEMORY();
    }
    image->recipe.roots = (string_vector){0};
    for (size_t i = 0; i < old.count; i++)
        TRY(kjit_strings_add(&image->arena, &image->recipe.roots,
                             *old.items[i] ? kjit_arena_format(&image->arena, STORED_ROOT "%zu%s", i, levels)
                                           : ""));
    return KJIT_OK;
}

kjit_status kjit_roots_conceal(const kjit_image *image, kjit_image **out) {
    TRY(kjit_image_borrow((kjit_image *)image, out));
    kjit_status status = rebase_host(*out, kjit_env("HOME"), "~");
    if (status == KJIT_OK) status = replace_roots(*out);
    if (status != KJIT_OK) kjit_image_free(*out);
    return status;
}

kjit_status kjit_roots_restore_home(kjit_image *image) {
    return rebase_host(image, "~", kjit_env("HOME"));
}
