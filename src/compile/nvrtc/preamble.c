// Finds the preamble, and divides the prelude around it.
#include "compile/nvrtc/input.h"

#include "base/buffer.h"

// Less than this compiles about as fast as a precompiled header loads.
enum { LEAST_BYTES = 1 << 20 };

// kjit's own text comes after the preamble, and must not undo a #line or be packed.
static bool may_be_in_preamble(const struct directive *directive) {
    return kjit_token_is(directive->name, "pragma")
               ? !kjit_token_among(kjit_token_peek(kjit_lexer(directive->rest)), "pack *hdrstop")
               : directive->is_condition || kjit_token_among(directive->name, "include define undef error");
}

// Takes the next directive, or a whole #if. Gives its end, or NULL where something else comes first.
static const char *next_cut(struct source_reader *reader, struct buffer *directives) {
    do {
        struct token token = kjit_source_next(reader);
        if (token.kind != TOKEN_DIRECTIVE || !may_be_in_preamble(&reader->directive) ||
            kjit_token_next(&reader->lexer).kind != TOKEN_NEWLINE)
            return NULL;
        kjit_buffer_format(directives, "%.*s\n", (int)token.size, token.text);
    } while (reader->conditions.depth);
    return reader->lexer.at;
}

kjit_status kjit_preamble_find(const struct includes *whole, struct includes *part, struct preamble *out) {
    struct arena *arena = whole->table->arena;
    *out = (struct preamble){0};
    if (whole->library_bytes < LEAST_BYTES || whole->unexplained.count) return KJIT_OK;
    struct file *empty = kjit_arena_alloc(arena, 1, sizeof *empty);
    if (!empty) return FAIL_NO_MEMORY();
    *empty = (struct file){.name = PREAMBLE_NAME, .text = {"", 0}};
    TRY(kjit_includes_find(part, whole->table, whole->rules, empty, whole->source.root));
    struct bytes text = whole->source.file->text;
    struct source_reader reader = kjit_source_reader(text);
    const char *end = text.data, *directives = "";
    // It stops early so that the user's own headers, which are the ones that change, stay outside.
    while (part->library_bytes < whole->library_bytes / 10 * 9 || end == text.data) {
        struct buffer taken = {0};
        struct bytes lines;
        const char *cut = next_cut(&reader, &taken);
        TRY(kjit_buffer_finish(&taken, arena, &lines));
        // The lexer takes a continued line for two.
        if (!cut || kjit_bytes_have((struct bytes){end, (size_t)(cut - end)}, "\\\n")) break;
        TRY(kjit_includes_add_source(part, lines));
        if (!(directives = kjit_arena_format(arena, "%s%s", directives, lines.data))) return FAIL_NO_MEMORY();
        end = cut;
    }
    if (part->library_bytes < LEAST_BYTES) return KJIT_OK;
    *out = (struct preamble){(size_t)(end - text.data), kjit_line_at(text.data, end) - 1,
                             .directives = directives};
    if (strstr(directives, "__LINE__")) out->directives = kjit_arena_copy(arena, text.data, out->size);
    return out->directives ? KJIT_OK : FAIL_NO_MEMORY();
}

struct division {
    struct arena *arena;
    const struct nvrtc_input *input;
    const prelude_items *items;
    bool *in_head;
    struct includes *part;
    struct mentions mentions;
    size_t files_searched;
};

// Joins the items of the head, or of the tail.
static kjit_status join(const struct division *division, bool head, bool macros_only, struct bytes *out) {
    struct buffer text = {0};
    for (size_t i = 0; i < division->items->count; i++) {
        const struct prelude_item *item = &division->items->items[i];
        if (division->in_head[i] == head && (!macros_only || (item->macro.size && !item->comes_first)))
            kjit_buffer_text(&text, item->text);
    }
    return kjit_buffer_finish(&text, division->arena, out);
}

static kjit_status move_mentioned_macros(struct division *division, bool *moved) {
    for (size_t i = 0; i < division->items->count; i++) {
        const struct prelude_item *item = &division->items->items[i];
        if (division->in_head[i] || !item->macro.size) continue;
        TRY(kjit_mentions_find(&division->mentions, item->macro, division->files_searched,
                               &division->in_head[i]));
        if (division->in_head[i]) TRY(kjit_mentions_add(&division->mentions, kjit_bytes(item->text)));
        *moved |= division->in_head[i];
    }
    division->files_searched = division->part->files.count;
    return KJIT_OK;
}

// Moves what the preamble would be given if it were the whole source, with only the head's macros.
static kjit_status move_needed_items(struct division *division) {
    const struct includes *part = division->part;
    struct nvrtc_input alone = {.includes = *part, .has_preamble = true};
    struct file *macros = kjit_arena_alloc(division->arena, 1, sizeof *macros);
    prelude_items needed = {0};
    if (!macros) return FAIL_NO_MEMORY();
    *macros = (struct file){.name = OPTIONS_NAME, .is_users = true};
    TRY(join(division, true, true, &macros->scan.text));
    alone.includes.files.count = alone.includes.files.capacity = 0;
    for (size_t i = 0; i < part->files.count; i++) {
        struct file *file = part->files.items[i];
        if (!PUSH(division->arena, &alone.includes.files, strcmp(file->name, OPTIONS_NAME) ? file : macros))
            return FAIL_NO_MEMORY();
    }
    TRY(kjit_words_find(&alone.includes, &alone.words));
    TRY(kjit_prelude_list(&alone, &needed));
    for (size_t i = 0; i < division->items->count; i++)
        for (size_t j = 0; j < needed.count && !division->items->items[i].macro.size; j++)
            division->in_head[i] |= strcmp(needed.items[j].text, division->items->items[i].text) == 0;
    return KJIT_OK;
}

// Each macro that moves may mention others, and each item that moves may include a file that does.
kjit_status kjit_prelude_divide(struct nvrtc_input *input, struct includes *part,
                                const prelude_items *items) {
    struct arena *arena = input->includes.table->arena;
    struct division division = {arena, input,
                                items, kjit_arena_alloc(arena, items->count + 1, sizeof(bool)),
                                part,  .mentions.part = part};
    struct bytes head = {"", 0}, tail;
    if (!division.in_head) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < items->count; i++)
        division.in_head[i] = !input->has_preamble || items->items[i].comes_first;
    for (bool moved = input->has_preamble; moved;) {
        size_t size_before = head.size;
        moved = false;
        TRY(move_mentioned_macros(&division, &moved));
        TRY(move_needed_items(&division));
        TRY(join(&division, true, false, &head));
        if (head.size != size_before) TRY(kjit_includes_add_text(part, head.data));
        moved |= head.size != size_before;
    }
    TRY(join(&division, true, false, &head));
    TRY(join(&division, false, false, &tail));
    input->prelude = head.data;
    input->prelude_tail = tail.data;
    const char *directives = input->preamble.directives;
    if (input->has_preamble)
        input->preamble.inputs = kjit_digest_more(part->seen, directives, strlen(directives));
    return KJIT_OK;
}
