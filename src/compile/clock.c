#include "compile/clock.h"

#include "compile/tokens.h"

enum { DEEPEST = 64, LONGEST_NAME = 15 };

struct inquiry {
    struct arena *arena;
    const struct macros *macros;
    struct map pastes;            // For each macro that has been asked about, &YES or &NO.
    struct map words;             // All that may reach a `##`.
    VECTOR(struct bytes) pending; // Texts whose words have yet to be added.
    bool left_open;               // A macro that pastes may take its arguments from anywhere.
    bool failed;
};

static char YES, NO;

static bool text_pastes(struct inquiry *inquiry, struct bytes text, int depth);

static bool is_unbalanced(struct bytes text) {
    long open = 0;
    for (size_t i = 0; i < text.size; i++) open += (text.data[i] == '(') - (text.data[i] == ')');
    return open != 0;
}

static bool macro_pastes(struct inquiry *inquiry, struct token word, int depth) {
    const struct definition *it = kjit_macros_find(inquiry->macros, word);
    if (!it) return false;
    const char *known = kjit_map_get(&inquiry->pastes, word.text, word.size);
    if (known || depth > DEEPEST) return known != &NO;
    // Macros that name each other are taken to paste.
    inquiry->failed |= !kjit_map_put(inquiry->arena, &inquiry->pastes, word.text, word.size, &YES);
    bool pastes = inquiry->failed;
    for (; it && !inquiry->failed; it = it->next) {
        if (!text_pastes(inquiry, it->macro->body, depth + 1)) continue;
        pastes = true;
        inquiry->left_open |= is_unbalanced(it->macro->body);
    }
    if (!pastes)
        inquiry->failed |= !kjit_map_put(inquiry->arena, &inquiry->pastes, word.text, word.size, &NO);
    return pastes;
}

static bool text_pastes(struct inquiry *inquiry, struct bytes text, int depth) {
    bool pastes = kjit_bytes_have(text, "##") || kjit_bytes_have(text, "%:%:");
    struct lexer lexer = kjit_lexer(text);
    for (struct token word; (word = kjit_token_next(&lexer)).kind != TOKEN_END;)
        pastes |= macro_pastes(inquiry, word, depth);
    return pastes;
}

// Adds the words of `text`, and of every macro that they lead to.
static void add_words(struct inquiry *inquiry, struct bytes text) {
    for (;; text = inquiry->pending.items[--inquiry->pending.count]) {
        struct lexer lexer = kjit_lexer(text);
        for (struct token word; (word = kjit_token_next(&lexer)).kind != TOKEN_END;) {
            if (word.kind != TOKEN_WORD || kjit_map_get(&inquiry->words, word.text, word.size)) continue;
            inquiry->failed |= !kjit_map_put(inquiry->arena, &inquiry->words, word.text, word.size, &YES);
            for (const struct definition *it = kjit_macros_find(inquiry->macros, word); it; it = it->next)
                inquiry->failed |= !PUSH(inquiry->arena, &inquiry->pending, it->macro->body);
        }
        if (inquiry->failed || !inquiry->pending.count) return;
    }
}

// A use of a macro goes on for as long as brackets follow, since it may give the name of another.
static void add_pasting_uses(struct inquiry *inquiry, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    for (struct token word; (word = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (!kjit_macros_find(inquiry->macros, word)) continue;
        for (struct lexer ahead = lexer; kjit_token_is(kjit_token_skip_lines(&ahead), "("); lexer = ahead)
            kjit_token_group(&ahead, '(', ')');
        struct bytes use = {word.text, (size_t)(lexer.at - word.text)};
        if (text_pastes(inquiry, use, 0)) add_words(inquiry, use);
    }
    if (inquiry->left_open) add_words(inquiry, text);
}

static bool words_add_up_to(const struct inquiry *inquiry, const char *name) {
    size_t size = strlen(name);
    bool reached[LONGEST_NAME + 1] = {true};
    for (size_t from = 0; from < size; from++)
        for (size_t to = from + 1; to <= size && reached[from]; to++)
            reached[to] |= kjit_map_get(&inquiry->words, name + from, to - from) != NULL;
    return reached[size];
}

static kjit_status inquire(struct inquiry *inquiry, const struct includes *includes) {
    const struct recipe *recipe = includes->places->request->recipe;
    for (size_t i = 0; i < includes->files.count; i++) {
        struct bytes text;
        if (!includes->files.items[i]->is_users) continue;
        TRY(kjit_join_lines(inquiry->arena, includes->files.items[i]->text, &text));
        add_pasting_uses(inquiry, text);
    }
    // No scan sees these, so they count even where they name a clock whole.
    for (size_t i = 0; i < recipe->instantiate.count; i++)
        add_words(inquiry,
                  (struct bytes){recipe->instantiate.items[i], strlen(recipe->instantiate.items[i])});
    if (inquiry->failed) return FAIL_NO_MEMORY();
    for (const char *const *name = kjit_clock_macros; *name; name++)
        if (words_add_up_to(inquiry, *name))
            return kjit_places_distrust(includes->places,
                                        kjit_arena_format(includes->places->arena, "%s may put %s together",
                                                          includes->source.file->name, *name));
    return KJIT_OK;
}

kjit_status kjit_clock_check(const struct includes *includes) {
    struct arena arena = {0};
    kjit_status status = inquire(&(struct inquiry){.arena = &arena, .macros = &includes->macros}, includes);
    kjit_arena_free(&arena);
    return status;
}
