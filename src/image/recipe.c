// Copies a recipe into another arena, and looks options up in one.
#include "image/recipe.h"

#include "base/text.h"
#include "image/host_options.h"
#include "image/sections.h"

static kjit_status copy_strings(struct arena *arena, string_vector from, string_vector *to) {
    *to = (string_vector){0};
    for (size_t i = 0; i < from.count; i++)
        TRY(kjit_strings_add(arena, to, kjit_arena_string(arena, from.items[i])));
    return KJIT_OK;
}

kjit_status kjit_recipe_relocate(struct arena *arena, const struct recipe *from, struct recipe *to) {
    to->nvcc_options = from->nvcc_options;
    to->host_compiler = from->host_compiler ? kjit_arena_string(arena, from->host_compiler) : NULL;
    if (from->host_compiler && !to->host_compiler) return FAIL_NO_MEMORY();
    TRY(copy_strings(arena, from->roots, &to->roots));
    TRY(copy_strings(arena, from->host_options, &to->host_options));
    memset(&to->files, 0, sizeof to->files);
    for (size_t i = 0; i < from->files.count; i++) {
        struct recipe_file file = from->files.items[i];
        if (!(file.path = kjit_arena_string(arena, file.path)) || !PUSH(arena, &to->files, file))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// What is in the key is written out and read back, so that its members are listed in one place.
kjit_status kjit_recipe_copy(struct arena *arena, const struct recipe *from, struct recipe *to) {
    struct recipe original = *from;
    struct codec writer = {0}, reader = {.arena = arena};
    kjit_code_recipe_key(&writer, &original);
    TRY(kjit_buffer_finish(&writer.out, arena, &reader.in));
    *to = (struct recipe){0};
    kjit_code_recipe_key(&reader, to);
    return reader.malformed ? FAIL_NO_MEMORY() : kjit_recipe_relocate(arena, &original, to);
}

const char *kjit_recipe_option(const struct recipe *recipe, const char *start) {
    for (size_t i = recipe->options.count; i--;)
        if (kjit_starts_with(recipe->options.items[i], start)) return recipe->options.items[i];
    return NULL;
}

struct digest kjit_recipe_heeded_id(const struct recipe *recipe, unsigned heeded) {
    unsigned options = recipe->nvcc_options & heeded;
    return kjit_digest_more(kjit_host_options_id(recipe, heeded), &options, sizeof options);
}
