// Says what would compile a recipe here, without loading or starting it, so that the cache can tell whether
// an entry is what a fresh compile would give.
#include "compile/compile.h"

#include "compile/link/link.h"
#include "compile/options/parts.h"
#include "image/host_options.h"
#include "image/names.h"
#include "toolkit/build_id.h"
#include "toolkit/nvcc.h"

// Raise this with any change that can alter the code, the signatures or the inputs of some recipe. A change
// to a stand-in, to one of kjit's headers or to the probe needs no new number: the build checksums those.
enum { COMPILE_REVISION = 16 };

struct digest kjit_embedded_texts_digest(void);

static struct digest compiler_id(const struct toolkit *toolkit, bool links) {
    struct digest parts[5] = {toolkit->builds[0], toolkit->builds[1], {0, toolkit->include_dirs.count}};
    if (links) parts[3] = kjit_library_id(toolkit->linker);
    char names[] = STEERING_VARIABLES;
    for (char *rest = names, *name; (name = strsep(&rest, " "));) {
        // NVRTC reads them even in a set-user-ID program.
        const char *value = getenv(name);
        if (value)
            parts[4] = kjit_digest_more(kjit_digest_more(parts[4], name, strlen(name)), value, strlen(value));
    }
    return kjit_digest(parts, sizeof parts);
}

struct digest kjit_toolchain_with_runtime(const void *toolkit) {
    struct arena arena = {0};
    struct bytes runtime;
    struct digest id = {0};
    if (kjit_device_runtime_read(&arena, toolkit, &runtime) == KJIT_OK)
        id = kjit_digest_more(compiler_id(toolkit, true), runtime.data, runtime.size);
    kjit_arena_free(&arena);
    return id;
}

struct toolchain kjit_toolchain_of(const struct toolkit *toolkit, const struct recipe *recipe) {
    struct toolchain out = {toolkit->version, compiler_id(toolkit, kjit_recipe_links(recipe)),
                            kjit_embedded_texts_digest(), toolkit->include_dirs};
    out.additions.low += COMPILE_REVISION;
    // Only then does the code hold real paths.
    const string_vector lists[] = {recipe->roots, toolkit->include_dirs};
    for (size_t i = 0; kjit_recipe_names_folders(recipe) && i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i].count; j++)
            out.additions = kjit_digest_more(out.additions, lists[i].items[j], strlen(lists[i].items[j]) + 1);
    return out;
}

bool kjit_toolchain_nvcc_id(const void *toolkit, const struct recipe *recipe, const struct choice *then,
                            struct digest *now) {
    struct arena arena = {0};
    struct nvcc nvcc;
    kjit_status status = kjit_nvcc_locate(&arena, toolkit, recipe->host_compiler, &nvcc);
    *now = status == KJIT_OK ? kjit_with_host_options(kjit_nvcc_id(&nvcc, then->preprocessor), recipe)
                             : (struct digest){0};
    kjit_arena_free(&arena);
    return status != KJIT_ERROR_UNAVAILABLE;
}
