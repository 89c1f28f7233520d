// Lexes each of the user's files once, and notes for each identifier what the tokens around it show.
#include "compile/nvrtc/words.h"

struct word_reader {
    struct arena *arena;
    struct words *out;
    const struct file *file;
    struct token before[6]; // The nearest first.
    unsigned declares;      // What the typedef that is being read gives its name.
    bool in_head;           // Between `struct` and its body.
    bool is_certain;        // NVRTC is sure to read this.
};

static bool follows(const struct word_reader *reader, size_t distance, const char *list) {
    return kjit_token_among(reader->before[distance], list);
}

// A bool and an int that are 0 or 1 come to the same as a condition, an operand, or what is assigned to a
// variable whose type is given. A member, or a name from a namespace, is another function.
static bool type_may_matter(const struct word_reader *reader, struct lexer after) {
    const struct token *before = reader->before;
    if (follows(reader, 0, ". bool void") || (follows(reader, 0, ">") && follows(reader, 1, "-")))
        return false;
    if (follows(reader, 1, ":") && before[2].kind == TOKEN_WORD && kjit_in_word(before[1].text[-1]))
        return false;
    if (!kjit_token_is(kjit_token_skip_lines(&after), "(")) return true;
    kjit_token_group(&after, '(', ')');
    struct token next = kjit_token_skip_lines(&after);
    if (follows(reader, 0, "sizeof")) return true;
    if (next.kind == TOKEN_SIGN && strchr("?!=&|^+-*/", *next.text)) return false;
    if (follows(reader, 0, "(")) return !follows(reader, 1, "if while assert");
    if (!follows(reader, 0, "="))
        return before[0].kind != TOKEN_SIGN || !strchr("!&|^+-*/)", *before[0].text);
    bool declares =
        before[1].kind == TOKEN_WORD &&
        (before[2].kind == TOKEN_WORD || follows(reader, 2, "& , [") || follows(reader, 3, "auto"));
    return declares && !follows(reader, 2, "bool int unsigned float");
}

// An operator or a constructor may tell a bool from an int. A condition does not, nor `!`, `&&` and `||`.
static bool may_reach_class(const struct word_reader *reader, struct lexer after) {
    if (follows(reader, 0, ". : ! bool void") || !kjit_token_is(kjit_token_skip_lines(&after), "("))
        return false;
    if (follows(reader, 0, "+ -") && follows(reader, 1, "( , =")) return false; // An int in both.
    kjit_token_group(&after, '(', ')');
    struct token next = kjit_token_skip_lines(&after);
    if (kjit_token_is(next, "?")) return false;
    bool ends = kjit_token_among(next, ") ;") || kjit_starts_with(next.text, "&&") ||
                kjit_starts_with(next.text, "||");
    bool starts = follows(reader, 0, "(") || (follows(reader, 0, "& |") && follows(reader, 1, "& |")) ||
                  (follows(reader, 0, "=") && follows(reader, 2, "bool int unsigned float"));
    return !starts || !ends;
}

static void note_classes(struct word_reader *reader, struct token word, struct lexer after) {
    struct words *out = reader->out;
    const char *next = kjit_token_skip_lines(&after).text;
    if (kjit_token_is(word, "operator")) {
        out->has_conversions = true;
        out->has_own_logic |= kjit_starts_with(next, "&&") || kjit_starts_with(next, "||");
    }
    const unsigned uses = kjit_word(out, kjit_token_bytes(word))->uses;
    out->has_conversions |= uses & WORD_CLASS && *next == '(';
    if (kjit_token_among(word, "struct class union")) reader->in_head = !follows(reader, 0, "< ,");
}

static void note_sizeless(struct word_reader *reader, struct token token, struct lexer after) {
    struct words *out = reader->out;
    struct token next = kjit_token_skip_lines(&after);
    if (kjit_token_is(token, "void"))
        out->has_sizeless |= reader->declares || kjit_token_among(next, "const volatile") ||
                             (next.kind != TOKEN_WORD && !kjit_token_is(next, ")"));
    if (kjit_token_is(token, ")") && kjit_token_is(next, "("))
        out->has_sizeless |= (kjit_token_is(reader->before[0], "*") && follows(reader, 1, "(")) ||
                             (kjit_token_is(reader->before[1], "*") && follows(reader, 2, "("));
}

// Users specialise these, and the stand-ins have their own.
#define OPEN_CLASSES "numeric_limits tuple_size tuple_element hash"

// Whether the namespace's body, which `after` stands before, may hold more than OPEN_CLASSES.
static bool adds_to_namespace(struct lexer after) {
    kjit_token_skip_lines(&after);
    struct lexer body = kjit_lexer(kjit_token_group(&after, '{', '}'));
    for (struct token token, last = {0}; (token = kjit_token_skip_lines(&body)).kind != TOKEN_END;
         last = token) {
        if (kjit_token_is(token, "{")) kjit_token_group(&body, '{', '}');
        bool specialises =
            kjit_token_among(last, "struct class") && kjit_token_is(kjit_token_peek(body), "<");
        if (kjit_token_among(token, "( = namespace") ||
            (specialises && !kjit_token_among(token, OPEN_CLASSES)))
            return true;
    }
    return false;
}

// As in `struct std::less<T> {`, where `after` is past the first word.
static bool specialises_in_namespace(struct lexer after) {
    struct token token;
    do token = kjit_token_skip_lines(&after);
    while (kjit_token_among(token, ": std"));
    return token.kind == TOKEN_WORD && !kjit_token_among(token, OPEN_CLASSES);
}

// A namespace that no "::" follows is being opened, or given an alias or a macro.
static void note_namespace(struct word_reader *reader, struct token word, struct lexer after) {
    reader->out->extends_std |=
        reader->in_head && kjit_token_among(word, "std thrust cuda") && specialises_in_namespace(after);
    reader->out->opens_library |= kjit_token_among(word, "_CUDA_VSTD THRUST_NS_QUALIFIER");
    if (!kjit_token_among(word, "std thrust")) return;
    struct lexer ahead = after;
    struct token next = kjit_token_skip_lines(&ahead);
    bool is_qualified = follows(reader, 0, ":");
    bool is_library = kjit_token_is(word, "thrust") || (is_qualified && follows(reader, 2, "cuda"));
    size_t back = is_qualified ? 2 : 0;
    reader->out->extends_std |= kjit_token_is(next, "{") && adds_to_namespace(after);
    if (is_library)
        reader->out->opens_library |= kjit_token_among(next, "; {") || next.kind == TOKEN_END;
    else
        reader->out->opens_std |= follows(reader, back, "namespace") || next.kind == TOKEN_END ||
                                  (follows(reader, back, "=") && follows(reader, back + 2, "namespace") &&
                                   kjit_token_is(next, ";"));
}

static unsigned uses_of(const struct word_reader *reader, struct lexer after) {
    struct token next = kjit_token_skip_lines(&after);
    // What qualifies std may be a macro for cuda.
    bool is_nested = follows(reader, 5, "cuda") ||
                     (follows(reader, 3, ":") && follows(reader, 4, ":") &&
                      reader->before[5].kind == TOKEN_WORD && kjit_in_word(reader->before[4].text[-1]));
    unsigned uses = WORD_ELSEWHERE;
    if (follows(reader, 0, ":") && follows(reader, 2, "std thrust cuda"))
        uses = follows(reader, 2, "std") && !is_nested ? WORD_IN_STD : WORD_IN_LIBRARY;
    if (kjit_token_is(next, "=") && !kjit_token_is(kjit_token_next(&after), "="))
        uses |= follows(reader, 0, "using") ? WORD_TYPEDEF : WORD_ASSIGNED;
    if (kjit_token_is(next, ";") || kjit_token_is(next, ",")) uses |= reader->declares;
    if (!kjit_token_is(next, "(")) uses |= WORD_UNCALLED;
    if (follows(reader, 0, "}") && kjit_token_is(next, ";")) uses |= WORD_AFTER_BODY;
    return reader->in_head ? uses | WORD_CLASS : uses;
}

static kjit_status note(struct word_reader *reader, struct token token, unsigned uses) {
    struct words *out = reader->out;
    struct word *word = kjit_map_get(&out->by_text, token.text, token.size);
    if (!word) {
        if (!(word = kjit_arena_alloc(reader->arena, 1, sizeof *word))) return FAIL_NO_MEMORY();
        *word = (struct word){kjit_token_bytes(token), reader->file, .number = out->all.count};
        if (!kjit_map_put(reader->arena, &out->by_text, token.text, token.size, word) ||
            !PUSH(reader->arena, &out->all, word))
            return FAIL_NO_MEMORY();
    }
    word->uses |= uses;
    return KJIT_OK;
}

static kjit_status read_token(struct word_reader *reader, struct token token, struct lexer after,
                              unsigned uses) {
    struct words *out = reader->out;
    note_sizeless(reader, token, after);
    if (token.kind == TOKEN_SIGN) reader->in_head = false;
    if (token.kind == TOKEN_WORD) {
        TRY(note(reader, token, uses | uses_of(reader, after)));
        note_classes(reader, token, after);
        if (kjit_token_among(token, PREDICATES) && may_reach_class(reader, after))
            out->passed_predicate = (struct word){kjit_token_bytes(token), .file = reader->file};
        if (kjit_token_is(token, "typedef")) reader->declares = WORD_TYPEDEF;
        if (reader->declares && reader->is_certain && kjit_token_is(token, "long") &&
            follows(reader, 0, "long"))
            reader->declares |= WORD_LONG_LONG;
        note_namespace(reader, token, after);
        if (!out->typed_predicate.file && kjit_token_among(token, PREDICATES) &&
            type_may_matter(reader, after))
            out->typed_predicate = (struct word){kjit_token_bytes(token), .file = reader->file};
    } else if (token.kind == TOKEN_LITERAL) {
        out->packs |= kjit_starts_with(token.text, "\"pack");
    } else if (token.kind == TOKEN_SIGN && strchr(";{<(", *token.text)) {
        reader->declares = 0;
        out->packs |= *token.text == '(' && follows(reader, 0, "pack");
        out->has_plain_enum |=
            *token.text == '{' && (follows(reader, 0, "enum") || follows(reader, 1, "enum"));
    }
    memmove(reader->before + 1, reader->before, sizeof reader->before - sizeof *reader->before);
    reader->before[0] = token;
    return KJIT_OK;
}

static kjit_status read_directive(const struct word_reader *outer, const struct directive *directive) {
    struct word_reader reader = {outer->arena, outer->out, .file = outer->file};
    struct lexer lexer = kjit_lexer(directive->rest);
    bool defines = kjit_token_is(directive->name, "define");
    outer->out->has_own_logic |=
        kjit_token_among(directive->name, "define undef") && kjit_token_is(kjit_token_peek(lexer), "assert");
    if (!defines && !directive->undecided && !kjit_token_is(directive->name, "pragma")) return KJIT_OK;
    if (defines) TRY(note(&reader, kjit_token_next(&lexer), WORD_DEFINED));
    // The parameters do not stand before the body, as a cast would.
    if (defines && lexer.at < lexer.end && *lexer.at == '(') kjit_token_group(&lexer, 0, ')');
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        TRY(read_token(&reader, token, lexer, directive->undecided ? WORD_TESTED : 0));
    return KJIT_OK;
}

static kjit_status read_file(struct word_reader reader) {
    struct source_reader source = kjit_source_reader(kjit_users_own_text(reader.file));
    for (struct token token; (token = kjit_source_next(&source)).kind != TOKEN_END;) {
        if (source.conditions.dead_from) continue;
        reader.is_certain = kjit_conditions_certain(&source.conditions);
        TRY(token.kind == TOKEN_DIRECTIVE ? read_directive(&reader, &source.directive)
                                          : read_token(&reader, token, source.lexer, 0));
    }
    return KJIT_OK;
}

kjit_status kjit_words_find(const struct includes *includes, struct words *out) {
    *out = (struct words){0};
    for (size_t i = 0; i < includes->files.count; i++)
        if (includes->files.items[i]->is_users)
            TRY(read_file(
                (struct word_reader){includes->table->arena, out, .file = includes->files.items[i]}));
    for (size_t i = 0; i < out->all.count; i++) {
        const struct word *word = out->all.items[i];
        for (const struct definition *it = kjit_macros_named(&includes->macros, word->text); it;
             it = it->next)
            out->pastes |= kjit_bytes_have(it->macro->body, "##");
        // After a namespace, a macro may stand for any of its names.
        out->opens_std |= word->uses & WORD_DEFINED && word->uses & WORD_IN_STD;
        out->opens_library |= word->uses & WORD_DEFINED && word->uses & WORD_IN_LIBRARY;
    }
    return KJIT_OK;
}

const struct word *kjit_word_in(const struct words *words, unsigned where, const char *list,
                                const char *except) {
    if ((where == WORD_IN_STD && words->opens_std) || (where == WORD_IN_LIBRARY && words->opens_library))
        where |= WORD_ELSEWHERE;
    for (size_t i = 0; i < words->all.count; i++) {
        const struct word *word = words->all.items[i];
        if ((!where || word->uses & where) && kjit_is_among(word->text, list) &&
            !kjit_is_among(word->text, except))
            return word;
    }
    return NULL;
}
