// Splits the PTX into items, notes every name that is mentioned, and writes the text again without the
// unmentioned variables that are kjit's or a library's.
#include "compile/run/prune.h"

#include "base/cxx/demangle.h"
#include "base/map.h"
#include "base/text.h"
#include "compile/run/run.h"
#include "ptx/items.h"

static bool is_kjits(const struct ptx_item *item) {
    return item->kind >= PTX_VARIABLE &&
           (kjit_bytes_have(item->name, ADDRESS_MARK) || kjit_bytes_have(item->name, PROBE_NAME));
}

static kjit_status note_uses(struct arena *arena, const struct ptx_item *item, struct map *unused) {
    for (struct ptx_reader reader = kjit_ptx_reader(item->text); reader.kind != PTX_END;
         kjit_ptx_advance(&reader)) {
        if (reader.kind != PTX_NAME || reader.token.data == item->name.data) continue;
        struct bytes name = kjit_ptx_symbol_of(reader.token);
        if (kjit_map_get(unused, name.data, name.size) &&
            !kjit_map_put(arena, unused, name.data, name.size, NULL))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Maps the name of each item that could go to an item, and empties the entries of those that are named
// elsewhere.
static kjit_status find_unused(struct arena *arena, const struct ptx_items *items, struct map *unused) {
    for (size_t i = 0; i < items->count; i++) {
        struct ptx_item *item = &items->items[i];
        bool may_go = is_kjits(item) || (kjit_ptx_is_global(item) && item->linkage == PTX_PRIVATE);
        if (may_go && !kjit_map_put(arena, unused, item->name.data, item->name.size, item))
            return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < items->count; i++)
        if (!is_kjits(&items->items[i])) TRY(note_uses(arena, &items->items[i], unused));
    // Debug information names every variable, so kjit's own stay then, with what they point to.
    for (size_t i = 0; i < items->count; i++) {
        const struct ptx_item *item = &items->items[i];
        if (is_kjits(item) && !kjit_map_get(unused, item->name.data, item->name.size))
            TRY(note_uses(arena, item, unused));
    }
    return KJIT_OK;
}

// The host may read a variable of the user's by name, so only a library's can go.
static kjit_status is_dropped(struct arena *arena, const struct map *unused, const struct ptx_item *item,
                              bool *dropped) {
    *dropped = item->kind >= PTX_VARIABLE && kjit_map_get(unused, item->name.data, item->name.size);
    if (!*dropped || is_kjits(item)) return KJIT_OK;
    const char *name = kjit_arena_copy(arena, item->name.data, item->name.size);
    if (!name) return FAIL_NO_MEMORY();
    TRY(kjit_demangle(arena, name, &name));
    *dropped = kjit_name_is_librarys(name);
    return KJIT_OK;
}

kjit_status kjit_prune(struct arena *arena, struct bytes ptx, struct bytes *out) {
    struct ptx_items items;
    struct map unused = {0};
    *out = ptx;
    TRY(kjit_ptx_read(arena, ptx, &items));
    if (items.unreadable.data) return KJIT_OK;
    TRY(find_unused(arena, &items, &unused));
    char *text = kjit_arena_alloc(arena, ptx.size + 1, 1), *end = text;
    if (!text) return FAIL_NO_MEMORY();
    const char *kept_from = ptx.data;
    for (size_t i = 0; i < items.count; i++) {
        struct bytes item = items.items[i].text;
        bool dropped;
        TRY(is_dropped(arena, &unused, &items.items[i], &dropped));
        // A statement that declares several variables stays whole.
        if (!dropped || !item.size || (i + 1 < items.count && !items.items[i + 1].text.size)) continue;
        end = mempcpy(end, kept_from, (size_t)(item.data - kept_from));
        kept_from = item.data + item.size + (item.data[item.size] == '\n');
    }
    end = mempcpy(end, kept_from, (size_t)(ptx.data + ptx.size - kept_from));
    *out = (struct bytes){text, (size_t)(end - text)};
    return KJIT_OK;
}
