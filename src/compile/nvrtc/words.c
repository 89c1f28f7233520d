// Lexes each of the user's files once, and notes for each identifier whether it is called, qualified or
// tested. Headers of a library that is written for NVRTC are told apart, since their words need no checking.
#include "compile/nvrtc/words.h"

// Where a header is, for telling which library it belongs to.
struct header_location {
    uint64_t root;
    struct bytes library; // The first folder under the root. Empty for a file in the root itself.
};

static struct header_location location_of(const struct file *file) {
    const struct input *input = file->first ? &file->first->input : NULL;
    const char *path = input ? input->path : file->name;
    // With no root to start from, a library is a header's own folder.
    const char *end = *path == '/' || *path == '.' ? strrchr(path, '/') : strchr(path, '/');
    return (struct header_location){input ? (uint64_t)(input->base + 1) << 32 | input->root : 0,
                                    {path, end ? (size_t)(end - path) : 0}};
}

// Whether `file` is in the library that `tester` shows to be written for NVRTC. The source's own folder is
// no library: a header beside it speaks only for the headers that are beside it too.
static bool share_a_library(const struct includes *includes, const struct file *file,
                            const struct file *tester) {
    struct header_location ours = location_of(file), theirs = location_of(tester);
    if (ours.root != theirs.root) return false;
    bool named_by_option = file->first && file->first->input.base == INPUT_USER &&
                           file->first->input.root != includes->source.root;
    if (named_by_option && (!ours.library.size || !theirs.library.size)) return true;
    return ours.library.size == theirs.library.size &&
           memcmp(ours.library.data, theirs.library.data, ours.library.size) == 0;
}

static bool is_strict(const struct includes *includes, const struct file *file) {
    const struct file *source = includes->source.file;
    if (source->scan.tests_nvrtc) return false;
    if (file == source || strcmp(file->name, OPTIONS_NAME) == 0) return true;
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *tester = includes->files.items[i];
        if (tester->is_users && tester->scan.tests_nvrtc && share_a_library(includes, file, tester))
            return false;
    }
    return true;
}

struct word_reader {
    struct arena *arena;
    struct words *out;
    const struct file *strict; // NULL in a file that is not.
    struct token before[6];    // The nearest first.
    const struct macros *macros;
    size_t macro_depth; // Of brackets, within a macro's body or arguments. 0 outside them.
    unsigned declares;  // What the typedef that is being read gives its name.
};

static bool follows(const struct word_reader *reader, size_t distance, const char *text) {
    return kjit_token_is(reader->before[distance], text);
}

static unsigned uses_of(const struct word_reader *reader, struct lexer after) {
    struct token next = kjit_token_skip_lines(&after);
    bool qualified = follows(reader, 0, ":") && follows(reader, 1, ":");
    // A macro may call what it is given, or what it stands for.
    bool passed = reader->macro_depth && reader->before[0].kind != TOKEN_WORD && !follows(reader, 0, ".");
    bool called = passed || (kjit_token_is(next, "(") && !follows(reader, 0, "void"));
    unsigned uses = called ? WORD_CALLED : qualified ? 0 : WORD_UNCALLED;
    if (kjit_token_is(next, "=") && !kjit_token_is(kjit_token_next(&after), "="))
        uses |= follows(reader, 0, "using") ? WORD_TYPEDEF : WORD_ASSIGNED;
    if (kjit_token_is(next, ";") || kjit_token_is(next, ",")) uses |= reader->declares;
    if (!reader->strict) return uses;
    if (qualified && follows(reader, 2, "std") && !follows(reader, 5, "cuda")) uses |= WORD_IN_STD;
    bool member = follows(reader, 0, ".") || (follows(reader, 0, ">") && follows(reader, 1, "-"));
    return qualified || member ? uses : uses | WORD_BARE;
}

static kjit_status note(struct word_reader *reader, struct token token, unsigned uses) {
    struct word *word = kjit_map_get(&reader->out->by_text, token.text, token.size);
    if (!word) {
        word = kjit_arena_alloc(reader->arena, 1, sizeof *word);
        if (!word || !kjit_map_put(reader->arena, &reader->out->by_text, token.text, token.size, word) ||
            !PUSH(reader->arena, &reader->out->all, word))
            return FAIL_NO_MEMORY();
        word->text = kjit_token_bytes(token);
    }
    word->uses |= uses;
    if (!word->file && reader->strict) {
        word->file = reader->strict;
        word->at = token.text;
    }
    return KJIT_OK;
}

static kjit_status read_token(struct word_reader *reader, struct token token, struct lexer after,
                              unsigned uses) {
    if (token.kind == TOKEN_WORD) {
        TRY(note(reader, token, uses | uses_of(reader, after)));
        if (kjit_token_is(token, "typedef")) reader->declares = WORD_TYPEDEF;
        if (reader->declares && kjit_token_is(token, "long") && follows(reader, 0, "long"))
            reader->declares |= WORD_LONG_LONG;
        if (reader->strict && kjit_token_is(token, "std") && follows(reader, 0, "namespace"))
            reader->out->opens_std = true;
    } else if (token.kind == TOKEN_SIGN && strchr(";{<(", *token.text)) {
        reader->declares = 0;
        if (*token.text == '{' && (follows(reader, 0, "enum") || follows(reader, 1, "enum")))
            reader->out->has_plain_enum = true;
    }
    if (kjit_token_is(token, "(") &&
        (reader->macro_depth || kjit_macros_find(reader->macros, reader->before[0])))
        reader->macro_depth++;
    if (kjit_token_is(token, ")") && reader->macro_depth) reader->macro_depth--;
    memmove(reader->before + 1, reader->before, sizeof reader->before - sizeof *reader->before);
    reader->before[0] = token;
    return KJIT_OK;
}

static kjit_status read_directive(struct word_reader reader, const struct directive *directive) {
    struct lexer lexer = kjit_lexer(directive->rest);
    bool defines = kjit_token_is(directive->name, "define");
    if (!defines && !directive->undecided && !kjit_token_is(directive->name, "pragma")) return KJIT_OK;
    reader.macro_depth = defines;
    reader.before[0] = (struct token){0};
    if (defines) TRY(note(&reader, kjit_token_next(&lexer), WORD_DEFINED));
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        TRY(read_token(&reader, token, lexer, directive->undecided ? WORD_TESTED : 0));
    return KJIT_OK;
}

static kjit_status read_file(struct word_reader *reader, const struct file *file) {
    struct source_reader source = kjit_source_reader(kjit_users_own_text(file));
    for (struct token token; (token = kjit_source_next(&source)).kind != TOKEN_END;) {
        if (source.conditions.dead_from) continue;
        TRY(token.kind == TOKEN_DIRECTIVE ? read_directive(*reader, &source.directive)
                                          : read_token(reader, token, source.lexer, 0));
    }
    return KJIT_OK;
}

kjit_status kjit_words_find(const struct includes *includes, struct words *out) {
    *out = (struct words){0};
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        if (!file->is_users) continue;
        struct word_reader reader = {includes->table->arena, out, .macros = &includes->macros,
                                     .strict = is_strict(includes, file) ? file : NULL};
        if (reader.strict && !PUSH(reader.arena, &out->strict, file)) return FAIL_NO_MEMORY();
        TRY(read_file(&reader, file));
    }
    return KJIT_OK;
}

const struct word *kjit_strict_word(const struct words *words, const char *list) {
    for (size_t i = 0; i < words->all.count; i++)
        if (words->all.items[i]->file && kjit_is_among(words->all.items[i]->text, list))
            return words->all.items[i];
    return NULL;
}
