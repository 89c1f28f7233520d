// Each write by the host is noted, by variable and range. A reload copies those ranges to the variable of the
// same name and type, and revokes the old addresses.
#include "module/variables.h"

#include "base/log.h"
#include "module/names.h"

// An older address is refused only for as long as the driver knows of no memory there.
static kjit_status address_in(const kjit_module *module, const struct loaded_image *loaded,
                              const kjit_global_info *info, struct variable *out) {
    void *address = NULL;
    kjit_status status =
        module->device->backend->global(module->device->self, loaded->handle, info->symbol, &address);
    *out = (struct variable){loaded, info, address};
    return status;
}

// `*out` stays as it is where the image has none.
static kjit_status find_in(const kjit_image *image, const char *name, const kjit_global_info **out) {
    const kjit_global_info *found = NULL, *by_symbol = NULL;
    for (const kjit_global_info *it = image->globals.items;
         it && it < image->globals.items + image->globals.count; it++) {
        if (strcmp(it->symbol, name) == 0) by_symbol = it;
        if (!kjit_names_equal(it->name, name)) continue;
        if (found && strcmp(found->symbol, it->symbol) == 0)
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "variable \"%s\" is ambiguous in module %s, where two linked parts have a static "
                        "one; rename one",
                        name, image->recipe.name);
        if (found)
            return FAIL(KJIT_ERROR_ARGUMENT, "variable \"%s\" is ambiguous in module %s; name %s or %s", name,
                        image->recipe.name, found->symbol, it->symbol);
        found = it;
    }
    if (found || by_symbol) *out = found ? found : by_symbol;
    return KJIT_OK;
}

kjit_status kjit_variable_find(const kjit_module *module, const char *name, struct variable *out) {
    const struct loaded_image *main = module->main, *oldest = main;
    const kjit_global_info *info = NULL;
    TRY(find_in(main->image, name, &info));
    for (const struct loaded_image *loaded = info ? main : module->newest; loaded != main;
         loaded = loaded->older) {
        const kjit_global_info *newer = info;
        TRY(find_in(loaded->image, name, &info));
        if (info != newer) oldest = loaded;
    }
    if (info) return address_in(module, oldest, info, out);
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < main->image->globals.count; i++)
        kjit_nearest_offer(&nearest, main->image->globals.items[i].name);
    kjit_nearest_fail(&nearest, "variable", main->image->recipe.name);
    return KJIT_ERROR_NOT_FOUND;
}

const char *kjit_variable_key(struct arena *arena, const kjit_image *image, const kjit_global_info *info) {
    size_t namesakes = 0;
    for (const kjit_global_info *it = image->globals.items; it < info; it++)
        namesakes += strcmp(it->name, info->name) == 0;
    return kjit_arena_format(arena, "%s %zu", info->name, namesakes);
}

kjit_status kjit_written_prepare(struct generation *generation, struct variable variable,
                                 struct written_variable **out) {
    size_t at = 0;
    while (at < generation->written.count && generation->written.items[at].variable.info != variable.info)
        at++;
    if (at == generation->written.count &&
        !PUSH(&generation->arena, &generation->written, (struct written_variable){.variable = variable}))
        return FAIL_NO_MEMORY();
    struct written_variable *written = *out = &generation->written.items[at];
    if (!PUSH(&generation->arena, &written->ranges, (struct byte_range){0})) return FAIL_NO_MEMORY();
    written->ranges.count--;
    return KJIT_OK;
}

void kjit_written_note(struct written_variable *written, struct byte_range range) {
    struct byte_range *ranges = written->ranges.items;
    size_t count = written->ranges.count, after = count;
    while (after && ranges[after - 1].start > range.end) after--;
    size_t first = after;
    for (; first && ranges[first - 1].end >= range.start; first--) {
        if (ranges[first - 1].start < range.start) range.start = ranges[first - 1].start;
        if (ranges[first - 1].end > range.end) range.end = ranges[first - 1].end;
    }
    memmove(ranges + first + 1, ranges + after, (count - after) * sizeof *ranges);
    ranges[first] = range;
    written->ranges.count = count + first + 1 - after;
}

static bool same_layout(const struct layout *a, const struct layout *b) {
    if (a->kind != b->kind || a->size != b->size || a->offset != b->offset ||
        a->children.count != b->children.count || strcmp(a->name ? a->name : "", b->name ? b->name : "") != 0)
        return false;
    for (size_t i = 0; i < a->children.count; i++)
        if (!same_layout(&a->children.items[i], &b->children.items[i])) return false;
    return true;
}

static bool same_type(struct variable old, const kjit_image *image, const kjit_global_info *fresh) {
    const struct variable_type *was = kjit_variable_type(old.loaded->image, old.info),
                               *is = kjit_variable_type(image, fresh);
    if (old.info->size != fresh->size || strcmp(old.info->type_spelling, fresh->type_spelling) != 0)
        return false;
    return !was || !is ||
           (same_layout(&was->layout, &is->layout) && kjit_digest_equal(was->unseen, is->unseen));
}

// `*out` is NULL where the variable is gone.
static kjit_status find_successor(struct arena *arena, struct variable old, const kjit_image *image,
                                  const kjit_global_info **out) {
    const char *key = kjit_variable_key(arena, old.loaded->image, old.info);
    for (size_t i = 0; key && (*out = kjit_image_global(image, i)); i++) {
        if (strcmp((*out)->name, old.info->name) != 0) continue;
        const char *its_key = kjit_variable_key(arena, image, *out);
        if (!its_key) return FAIL_NO_MEMORY();
        if (strcmp(its_key, key) == 0) break;
    }
    return key ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status carry(kjit_module *module, const struct written_variable *old, struct variable successor,
                         struct generation *next) {
    const kjit_device *device = module->device;
    for (const struct byte_range *range = old->ranges.items; range < old->ranges.items + old->ranges.count;
         range++) {
        struct written_variable *written;
        struct copy copy = {successor.address + range->start, old->variable.address + range->start,
                            .width = range->end - range->start, .rows = 1};
        TRY(kjit_written_prepare(next, successor, &written));
        kjit_written_note(written, *range);
        TRY(device->backend->copy(device->self, &copy, NULL));
    }
    return KJIT_OK;
}

kjit_status kjit_variables_carry(kjit_module *module, const struct loaded_image *fresh,
                                 struct generation *next) {
    const struct generation *generation = &module->generation;
    if (!generation->written.count) return KJIT_OK;
    // Kernels on any stream may be writing them now, and may read the new ones next.
    TRY(kjit_synchronize(module->device));
    for (const struct written_variable *old = generation->written.items;
         old < generation->written.items + generation->written.count; old++) {
        const kjit_global_info *info = NULL;
        struct variable successor;
        TRY(find_successor(&next->arena, old->variable, fresh->image, &info));
        if (!info || !old->ranges.count) continue;
        if (!same_type(old->variable, fresh->image, info)) {
            kjit_log(module->request.log, KJIT_LOG_WARNING,
                     "variable %s of module %s starts afresh, since its type or its layout has changed",
                     info->name, fresh->image->info.name);
            continue;
        }
        TRY(address_in(module, fresh, info, &successor));
        TRY(carry(module, old, successor, next));
    }
    return kjit_synchronize(module->device);
}

kjit_status kjit_variable_give(kjit_module *module, struct variable variable) {
    return kjit_addresses_give(&module->given, (struct given_address){.start = (uintptr_t)variable.address,
                                                                      .size = variable.info->size});
}

void kjit_variables_revoke_addresses(kjit_module *module) {
    for (size_t i = 0; i < module->given.count; i++) {
        module->given.items[i].is_old = true;
        module->given.items[i].is_refused = true;
    }
    kjit_addresses_publish(&module->given);
}

static bool lies_in(const kjit_module *module, const struct loaded_image *parts,
                    const struct given_address *given) {
    for (; parts; parts = parts->older)
        for (size_t i = 0; parts->handle && i < parts->image->globals.count; i++) {
            struct variable variable;
            if (address_in(module, parts, &parts->image->globals.items[i], &variable) == KJIT_OK &&
                kjit_address_overlaps(given, (uintptr_t)variable.address, variable.info->size))
                return true;
        }
    return false;
}

// The driver may put a new variable where an old one was.
void kjit_variables_review_addresses(kjit_module *module) {
    for (size_t i = 0; i < module->given.count; i++) {
        struct given_address *given = &module->given.items[i];
        given->is_refused = given->is_old &&
                            (lies_in(module, module->newest, given) || lies_in(module, module->kept, given) ||
                             lies_in(module, module->retired, given));
    }
}
