// The linker gives only a cubin. The emulator and later GPUs need PTX, so the parts are joined as text.
#include "compile/ptx.h"

#include "base/buffer.h"
#include "base/map.h"
#include "compile/names.h"
#include "compile/tokens.h"

struct part {
    const char *name;
    ptx_items items;
    struct map renamed; // Its private names that another part has too.
    size_t number, first_file;
};

struct join {
    struct arena *arena;
    struct part *parts;
    size_t count;
    struct map chosen; // For each name, the item that stands for it in the result.
    struct bytes version;
    struct buffer text;
};

static bool is_named(const struct ptx_item *item) {
    return item->kind >= PTX_VARIABLE;
}

static bool is_definition(const struct ptx_item *item) {
    return item->linkage != PTX_EXTERN && (item->kind == PTX_VARIABLE || item->head_size);
}

enum strength { UNKNOWN, DECLARED, WEAK, STRONG };

static enum strength strength(const struct ptx_item *item) {
    return !item ? UNKNOWN : !is_definition(item) ? DECLARED : item->linkage == PTX_WEAK ? WEAK : STRONG;
}

// nvJitLink says this on stderr, and then reports success.
static kjit_status refuse_twin(const struct join *join, const struct part *part,
                               const struct ptx_item *first) {
    const struct part *owner = join->parts;
    while ((uintptr_t)first - (uintptr_t)owner->items.items >= owner->items.count * sizeof *first) owner++;
    const char *name = kjit_arena_copy(join->arena, first->name.data, first->name.size);
    if (!name) return FAIL_NO_MEMORY();
    TRY(kjit_demangle(join->arena, name, &name));
    return FAIL(KJIT_ERROR_COMPILE, "cannot link: %s is defined in both %s and %s", name, owner->name,
                part->name);
}

static kjit_status choose(struct join *join, struct part *part, bool private_names) {
    for (size_t i = 0; i < part->items.count; i++) {
        struct ptx_item *item = &part->items.items[i];
        if (!is_named(item) || (item->linkage == PTX_PRIVATE) != private_names) continue;
        if (private_names && !is_definition(item)) continue;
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

static bool is_kept(const struct join *join, const struct part *part, const struct ptx_item *item) {
    return kjit_map_get(&join->chosen, item->name.data, item->name.size) == item ||
           kjit_map_get(&part->renamed, item->name.data, item->name.size) == item;
}

static void write_text(struct join *join, const struct part *part, struct bytes text, const char *end) {
    struct lexer lexer = kjit_lexer(text);
    const char *done = text.data;
    struct token last = {0};
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END; last = token) {
        bool is_file =
            token.kind == TOKEN_NUMBER &&
            (kjit_token_is(last, "loc") || kjit_token_is(last, "file") || kjit_token_is(last, "inlined_at"));
        bool is_renamed = token.kind == TOKEN_WORD && !kjit_token_is(last, ".") &&
                          !kjit_token_is(last, "%") &&
                          (kjit_starts_with(token.text, "$L__info_string") ||
                           kjit_map_get(&part->renamed, token.text, token.size));
        if (!is_file && !is_renamed) continue;
        kjit_buffer_add(&join->text, done, (size_t)((is_file ? token.text : lexer.at) - done));
        if (is_file) kjit_buffer_format(&join->text, "%zu", part->first_file + strtoul(token.text, NULL, 10));
        if (is_renamed) kjit_buffer_format(&join->text, "$%zu", part->number);
        done = lexer.at;
    }
    kjit_buffer_add(&join->text, done, (size_t)(lexer.end - done));
    kjit_buffer_text(&join->text, end);
}

// PTX wants each name declared before it is used.
enum round { PROTOTYPES, VARIABLES, BODIES, LINE_TABLES, ROUND_COUNT };

static void write_item(struct join *join, const struct part *part, const struct ptx_item *item,
                       enum round round) {
    if (!is_named(item)) {
        struct token name = {TOKEN_WORD, item->name.data, item->name.size};
        // The other debugging sections hold offsets that joining would spoil.
        bool wanted =
            item->kind == PTX_FILE || (item->kind == PTX_SECTION && kjit_token_is(name, "debug_str"));
        if (round == LINE_TABLES && wanted) write_text(join, part, item->text, "\n");
        return;
    }
    if (!is_kept(join, part, item)) return;
    if (round == PROTOTYPES && item->kind == PTX_FUNCTION && item->head_size)
        write_text(join, part, (struct bytes){item->text.data, item->head_size}, ";\n");
    if (round == (item->kind == PTX_VARIABLE ? VARIABLES : item->head_size ? BODIES : PROTOTYPES))
        write_text(join, part, item->text, "\n");
}

static bool is_later(struct bytes version, struct bytes than) {
    if (version.size != than.size) return version.size > than.size;
    return memcmp(version.data, than.data, than.size) > 0;
}

static kjit_status read_parts(struct join *join, const struct named_bytes *modules) {
    size_t files = 0;
    for (size_t i = 0; i < join->count; i++) {
        struct part *part = &join->parts[i];
        *part = (struct part){.name = modules[i].name, .number = i, .first_file = files};
        TRY(kjit_ptx_read(join->arena, modules[i].contents, &part->items));
        for (size_t j = 0; j < part->items.count; j++) {
            const struct ptx_item *item = &part->items.items[j];
            if (item->kind == PTX_VERSION && is_later(item->name, join->version)) join->version = item->name;
            size_t file = item->kind == PTX_FILE ? part->first_file + strtoul(item->name.data, NULL, 10) : 0;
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
        for (const struct part *part = join.parts; part < join.parts + count; part++)
            for (size_t i = 0; i < part->items.count; i++)
                write_item(&join, part, &part->items.items[i], round);
    return kjit_buffer_finish(&join.text, arena, out);
}
