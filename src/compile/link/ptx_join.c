// The linker gives only a cubin. The emulator and later GPUs need PTX, so the parts are joined as text.
#include "compile/link/link.h"

#include "base/buffer.h"
#include "base/cxx/demangle.h"
#include "base/map.h"
#include "ptx/items.h"

struct ptx_part {
    const char *name;
    struct ptx_items items;
    struct map renamed; // Its private names that another part has too.
    size_t number, first_file;
};

struct join {
    struct arena *arena;
    struct ptx_part *parts;
    size_t count;
    struct map chosen; // For each name, the item that stands for it in the result.
    struct bytes version;
    struct buffer text;
};

static bool is_named(const struct ptx_item *item) {
    return item->kind >= PTX_VARIABLE;
}

enum strength { UNKNOWN, DECLARED, WEAK, STRONG };

static enum strength strength(const struct ptx_item *item) {
    return !item ? UNKNOWN : !item->defined ? DECLARED : item->linkage == PTX_WEAK ? WEAK : STRONG;
}

// nvJitLink says this on stderr, and then reports success.
static kjit_status refuse_twin(const struct join *join, const struct ptx_part *part,
                               const struct ptx_item *first) {
    const struct ptx_part *owner = join->parts;
    while ((uintptr_t)first - (uintptr_t)owner->items.items >= owner->items.count * sizeof *first) owner++;
    const char *name = kjit_arena_copy(join->arena, first->name.data, first->name.size);
    if (!name) return FAIL_NO_MEMORY();
    TRY(kjit_demangle(join->arena, name, &name));
    return FAIL(KJIT_ERROR_COMPILE, "cannot link: %s is defined in both %s and %s", name, owner->name,
                part->name);
}

static kjit_status choose(struct join *join, struct ptx_part *part, bool private_names) {
    for (size_t i = 0; i < part->items.count; i++) {
        struct ptx_item *item = &part->items.items[i];
        if (!is_named(item) || (item->linkage == PTX_PRIVATE) != private_names) continue;
        if (private_names && !item->defined) continue;
        const struct ptx_item *rival = kjit_map_get(&join->chosen, item->name.data, item->name.size);
        if (!private_names && strength(item) == STRONG && strength(rival) == STRONG)
            return refuse_twin(join, part, rival);
        struct map *map = private_names && rival ? &part->renamed : &join->chosen;
        if ((private_names || strength(item) > strength(rival)) &&
            !kjit_map_put(join->arena, map, item->name.data, item->name.size, item))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static bool is_kept(const struct join *join, const struct ptx_part *part, const struct ptx_item *item) {
    return kjit_map_get(&join->chosen, item->name.data, item->name.size) == item ||
           kjit_map_get(&part->renamed, item->name.data, item->name.size) == item;
}

static void write_text(struct join *join, const struct ptx_part *part, struct bytes text, const char *end) {
    const char *done = text.data;
    bool after_file = false;
    for (struct ptx_reader reader = kjit_ptx_reader(text); reader.kind != PTX_END;
         kjit_ptx_advance(&reader)) {
        struct bytes name = kjit_ptx_symbol_of(reader.token);
        bool is_file = after_file && reader.kind == PTX_NUMBER;
        bool is_renamed = reader.kind == PTX_NAME && (kjit_is_among(name, "$L__info_string*") ||
                                                      kjit_map_get(&part->renamed, name.data, name.size));
        after_file = kjit_is_among(reader.token, ".loc .file inlined_at");
        if (!is_file && !is_renamed) continue;
        kjit_buffer_add(&join->text, done, (size_t)(name.data - done) + (is_file ? 0 : name.size));
        if (is_file) kjit_buffer_format(&join->text, "%zu", part->first_file + strtoul(name.data, NULL, 10));
        if (is_renamed) kjit_buffer_format(&join->text, "$%zu", part->number);
        done = name.data + name.size;
    }
    kjit_buffer_add(&join->text, done, (size_t)(text.data + text.size - done));
    kjit_buffer_text(&join->text, end);
}

// PTX wants each name declared before it is used.
enum round { PROTOTYPES, VARIABLES, BODIES, LINE_TABLES, ROUND_COUNT };

static void write_item(struct join *join, const struct ptx_part *part, const struct ptx_item *item,
                       enum round round) {
    if (!is_named(item)) {
        // The other debugging sections hold offsets that joining would spoil.
        bool wanted =
            item->kind == PTX_FILE || (item->kind == PTX_SECTION && bytes_are(item->name, ".debug_str"));
        if (round == LINE_TABLES && wanted) write_text(join, part, item->text, "\n");
        return;
    }
    if (!is_kept(join, part, item)) return;
    if (round == PROTOTYPES && item->kind == PTX_FUNCTION && item->defined)
        write_text(
            join, part,
            (struct bytes){item->text.data, (size_t)(item->routine->body.token.data - item->text.data)},
            ";\n");
    if (round == (item->kind == PTX_VARIABLE ? VARIABLES : item->defined ? BODIES : PROTOTYPES))
        write_text(join, part, item->text, "\n");
}

static bool is_later(struct bytes version, struct bytes than) {
    if (version.size != than.size) return version.size > than.size;
    return memcmp(version.data, than.data, than.size) > 0;
}

static kjit_status read_parts(struct join *join, const struct named_bytes *modules) {
    size_t files = 0;
    for (size_t i = 0; i < join->count; i++) {
        struct ptx_part *part = &join->parts[i];
        *part = (struct ptx_part){.name = modules[i].name, .number = i, .first_file = files};
        TRY(kjit_ptx_read(join->arena, modules[i].contents, &part->items));
        for (size_t j = 0; j < part->items.count; j++) {
            const struct ptx_item *item = &part->items.items[j];
            if (item->kind == PTX_VERSION && is_later(item->name, join->version)) join->version = item->name;
            size_t file = item->kind == PTX_FILE ? part->first_file + item->number : 0;
            if (file > files) files = file;
        }
    }
    return KJIT_OK;
}

kjit_status kjit_ptx_join(struct arena *arena, const struct named_bytes *modules, size_t count,
                          const char *target, struct bytes *out) {
    struct join join = {arena, kjit_arena_alloc(arena, count, sizeof *join.parts), count, .version = {"", 0}};
    if (!join.parts) return FAIL_NO_MEMORY();
    TRY(read_parts(&join, modules));
    for (size_t i = 0; i < count; i++) TRY(choose(&join, &join.parts[i], false));
    for (size_t i = 0; i < count; i++) TRY(choose(&join, &join.parts[i], true));
    kjit_buffer_format(&join.text, ".version %.*s\n.target %s\n.address_size 64\n\n", (int)join.version.size,
                       join.version.data, target);
    for (enum round round = PROTOTYPES; round < ROUND_COUNT; round++)
        for (const struct ptx_part *part = join.parts; part < join.parts + count; part++)
            for (size_t i = 0; i < part->items.count; i++)
                write_item(&join, part, &part->items.items[i], round);
    return kjit_buffer_finish(&join.text, arena, out);
}
