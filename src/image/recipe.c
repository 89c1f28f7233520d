// Copies a recipe into another arena, member by member, and looks options up in one.
#include "image/recipe.h"

#include "base/text.h"

#include <string.h>

// Each of these replaces what its argument points to with a copy, and is false when memory runs out.

static bool own_string(struct arena *arena, const char **text) {
    return (*text = kjit_arena_string(arena, *text)) != NULL;
}

static bool own_bytes(struct arena *arena, struct bytes *bytes) {
    return (bytes->data = kjit_arena_copy(arena, bytes->data, bytes->size)) != NULL;
}

#define OWN_ITEMS(arena, vector)                                        \
    ((vector)->capacity = (vector)->count,                              \
     ((vector)->items = (void *)kjit_arena_copy(arena, (vector)->items, \
                                                (vector)->count * sizeof *(vector)->items)) != NULL)

static bool own_strings(struct arena *arena, string_vector *strings) {
    bool ok = OWN_ITEMS(arena, strings);
    for (size_t i = 0; ok && i < strings->count; i++) ok = own_string(arena, &strings->items[i]);
    return ok;
}

static bool own_named(struct arena *arena, struct named_bytes *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!own_string(arena, &items[i].name) || !own_bytes(arena, &items[i].contents)) return false;
    return true;
}

kjit_status kjit_recipe_relocate(struct arena *arena, const struct recipe *from, struct recipe *to) {
    to->roots = from->roots;
    to->files = from->files;
    to->nvcc_options = from->nvcc_options;
    to->host_compiler = from->host_compiler;
    bool ok = (!to->host_compiler || own_string(arena, &to->host_compiler)) &&
              own_strings(arena, &to->roots) && OWN_ITEMS(arena, &to->files);
    for (size_t i = 0; ok && i < to->files.count; i++) ok = own_string(arena, &to->files.items[i].path);
    return ok ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_recipe_copy(struct arena *arena, const struct recipe *from, struct recipe *to) {
    *to = *from;
    bool ok = own_string(arena, &to->name) && own_string(arena, &to->file_name) &&
              own_bytes(arena, &to->source) && own_bytes(arena, &to->assertions) &&
              own_strings(arena, &to->options) && own_strings(arena, &to->instantiate) &&
              OWN_ITEMS(arena, &to->headers) && own_named(arena, to->headers.items, to->headers.count) &&
              OWN_ITEMS(arena, &to->link) && own_named(arena, to->link.items, to->link.count);
    if (!ok) return FAIL_NO_MEMORY();
    return kjit_recipe_relocate(arena, from, to);
}

const char *kjit_recipe_option(const struct recipe *recipe, const char *start) {
    for (size_t i = recipe->options.count; i--;)
        if (kjit_starts_with(recipe->options.items[i], start)) return recipe->options.items[i];
    return NULL;
}
