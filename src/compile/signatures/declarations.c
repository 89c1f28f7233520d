// First splits each file into statements, and indexes those that may declare a type by their words. It then
// walks from a name through all that it mentions, collecting member names and a checksum of what it passed.
#include "compile/signatures/declarations.h"

// Each costs the compiler a little for each type.
enum { MOST_MEMBERS = 2048, DEEPEST = 64 };

#define CLASS_KEYS "struct class union"

// None of these can follow `T::`. Nor can a compiler's own words, which start with two underscores or _ and a
// capital.
static const char KEYWORDS[] = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char "
                               "char8_t char16_t char32_t class "
                               "compl concept const consteval constexpr constinit const_cast continue "
                               "co_await co_return co_yield decltype "
                               "default delete do double dynamic_cast else enum explicit export extern false "
                               "float for friend goto if inline "
                               "int long mutable namespace new noexcept not not_eq nullptr operator or or_eq "
                               "private protected public register "
                               "reinterpret_cast requires return short signed sizeof static static_assert "
                               "static_cast struct switch template "
                               "this thread_local throw true try typedef typeid typename typeof union "
                               "unsigned using virtual void volatile "
                               "wchar_t while xor xor_eq";

struct declaration {
    struct bytes head; // All of it, but for a function's body.
    struct bytes body; // A class's, within the head. Else zero.
    bool is_function, is_macro_call;
    struct declaration *next_class;
};

struct mention {
    const struct declaration *declaration;
    struct mention *next;
};

static bool is_reserved(struct token word) {
    return word.size > 1 && *word.text == '_' && word.text[1] >= 'A' && word.text[1] <= '_';
}

static bool is_name(struct token word) {
    return word.kind == TOKEN_WORD && !is_reserved(word) && !kjit_token_among(word, KEYWORDS);
}

static bool takes_arguments(const struct declarations *all, struct token word) {
    const struct definition *definition =
        word.kind == TOKEN_WORD ? kjit_macros_find(all->macros, word) : NULL;
    return definition && definition->macro->takes_arguments;
}

static struct token peek(struct lexer lexer) {
    return kjit_token_skip_lines(&lexer);
}

// The reader is at a "(" after `last`. It opens no parameters in `alignas(8)` or `int (*f)()`.
static bool opens_parameters(const struct declarations *all, const struct source_reader *reader,
                             struct token last) {
    bool is_named = is_name(last) || kjit_token_among(last, "operator static_assert >");
    struct token next = peek(reader->lexer);
    return is_named && !takes_arguments(all, last) && !kjit_token_is(next, "*") && !kjit_token_is(next, "&");
}

struct statement {
    struct declaration declaration;
    bool has_key, has_value, is_enum, opens_scope;
    size_t angles;
};

// True if the bracket ends the statement.
static bool read_bracket(const struct declarations *all, struct source_reader *reader, struct token bracket,
                         struct token last, struct statement *statement) {
    struct declaration *found = &statement->declaration;
    if (*bracket.text == '{' && statement->opens_scope) return true;
    if (*bracket.text == '(' && !statement->has_value && !statement->angles)
        found->is_function |= opens_parameters(all, reader, last);
    struct bytes inside = kjit_token_group(&reader->lexer, *bracket.text, *bracket.text == '(' ? ')' : '}');
    if (*bracket.text == '(')
        return found->is_macro_call = last.text == found->head.data && takes_arguments(all, last);
    if (statement->has_value) return false;
    if (statement->has_key && !found->is_function && !statement->is_enum && !found->body.data)
        found->body = inside;
    // A constructor's `: a{1}` is followed by more.
    bool is_code = found->is_function || kjit_token_is(last, ")");
    if (found->body.data || !is_code || kjit_token_among(peek(reader->lexer), ", {")) return false;
    found->is_function = true;
    found->head.size = (size_t)(bracket.text - found->head.data);
    return true;
}

// The next statement. The braces of a namespace are passed over. False at the end.
static bool read_statement(const struct declarations *all, struct source_reader *reader,
                           struct declaration *out) {
    struct statement statement = {0};
    struct bytes *head = &statement.declaration.head;
    struct token token, last = {0};
    for (; (token = kjit_source_next(reader)).kind != TOKEN_END; last = token) {
        if (!head->data && (token.kind == TOKEN_DIRECTIVE || kjit_token_among(token, "; }"))) continue;
        if (!head->data) head->data = token.text;
        statement.opens_scope |= kjit_token_is(token, "namespace");
        statement.opens_scope |=
            kjit_token_is(token, "{") && last.kind == TOKEN_LITERAL && !statement.has_value;
        statement.is_enum |= kjit_token_is(token, "enum");
        statement.has_key |= !statement.angles && kjit_token_among(token, CLASS_KEYS);
        statement.declaration.is_function |= kjit_token_is(token, "operator");
        if (token.kind != TOKEN_SIGN) continue;
        char sign = *token.text;
        if (sign == '<' && last.kind == TOKEN_WORD && !statement.has_value &&
            !statement.declaration.is_function)
            statement.angles++;
        if (sign == '>' && statement.angles) statement.angles--;
        statement.has_value |= sign == '=' && !statement.angles && !statement.declaration.is_function;
        if (sign == ';' ||
            ((sign == '(' || sign == '{') && read_bracket(all, reader, token, last, &statement)))
            break;
    }
    if (head->data && !head->size) head->size = (size_t)(reader->lexer.at - head->data);
    if (statement.opens_scope) head->size = 0;
    *out = statement.declaration;
    return head->data;
}

// The next token of a declaration that is outside its class's body.
static struct token next_outside(struct source_reader *reader, const struct declaration *declaration) {
    struct token token = kjit_source_next(reader);
    if (token.kind == TOKEN_END || !declaration->body.data || token.text > declaration->body.data ||
        !kjit_token_is(token, "{"))
        return token;
    reader->lexer.at = declaration->body.data + declaration->body.size;
    return token;
}

// Whether the word before `rest` may be the one that is declared.
static bool may_be_declared(const struct declaration *declaration, struct token last, struct lexer rest) {
    struct token next = kjit_token_skip_lines(&rest);
    if (declaration->is_macro_call) return true;
    if (declaration->is_function) return kjit_token_among(next, "( <");
    if (kjit_token_among(last, CLASS_KEYS)) return declaration->body.data;
    if (kjit_token_is(next, ":")) return !kjit_token_is(kjit_token_next(&rest), ":");
    return kjit_token_among(next, "; , [ = { ) final alignas __*");
}

static kjit_status add_mention(struct declarations *all, struct token word,
                               const struct declaration *declaration) {
    struct mention *mention = kjit_arena_alloc(all->arena, 1, sizeof *mention);
    if (!mention) return FAIL_NO_MEMORY();
    *mention = (struct mention){declaration, kjit_map_get(&all->by_name, word.text, word.size)};
    return kjit_map_put(all->arena, &all->by_name, word.text, word.size, mention) ? KJIT_OK
                                                                                  : FAIL_NO_MEMORY();
}

static kjit_status add_declaration(struct declarations *all, struct declaration found) {
    struct declaration *declaration = kjit_arena_alloc(all->arena, 1, sizeof *declaration);
    if (!declaration) return FAIL_NO_MEMORY();
    *declaration = found;
    if (found.body.data) {
        declaration->next_class = all->classes;
        all->classes = declaration;
    }
    struct source_reader reader = kjit_source_reader(found.head);
    for (struct token token, last = {0}; (token = next_outside(&reader, &found)).kind != TOKEN_END;
         last = token) {
        if (kjit_token_is(token, "<") && !found.is_macro_call) kjit_token_group(&reader.lexer, '<', '>');
        if (kjit_token_is(token, "=") && !found.is_macro_call) break;
        if (token.kind == TOKEN_WORD && may_be_declared(&found, last, reader.lexer) && is_name(token))
            TRY(add_mention(all, token, declaration));
    }
    return KJIT_OK;
}

kjit_status kjit_declarations_add(struct declarations *all, struct bytes text) {
    struct source_reader reader = kjit_source_reader(text);
    for (struct declaration found; read_statement(all, &reader, &found);)
        if (found.head.size) TRY(add_declaration(all, found));
    return KJIT_OK;
}

struct walk {
    const struct declarations *all;
    struct reach *reach;
    VECTOR(struct token) words; // Still to be followed.
};

// Sets `*is_new`, and puts the key in the set.
static kjit_status enter(struct walk *walk, struct map *set, struct bytes key, bool *is_new) {
    *is_new = !kjit_map_get(set, key.data, key.size);
    return kjit_map_put(walk->all->arena, set, key.data, key.size, set) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_member(struct walk *walk, struct token word) {
    struct arena *arena = walk->all->arena;
    bool is_new;
    TRY(enter(walk, &walk->reach->members_by_name, kjit_token_bytes(word), &is_new));
    if (!is_new) return KJIT_OK;
    return kjit_strings_add(arena, &walk->reach->members, kjit_arena_copy(arena, word.text, word.size));
}

static kjit_status note_word(struct walk *walk, struct token word, bool may_be_member) {
    bool is_new;
    if (!is_name(word)) return KJIT_OK;
    TRY(enter(walk, &walk->reach->words_followed, kjit_token_bytes(word), &is_new));
    if (is_new && !PUSH(walk->all->arena, &walk->words, word)) return FAIL_NO_MEMORY();
    return may_be_member && walk->reach->members.count < MOST_MEMBERS ? add_member(walk, word) : KJIT_OK;
}

static void note_access(struct walk *walk, const struct declaration *declaration, struct token token,
                        struct token last, struct lexer rest) {
    struct reach *reach = walk->reach;
    reach->has_unseen |= kjit_token_among(token, "class private protected &");
    if (!kjit_token_is(token, ":") || declaration->body.data ||
        kjit_token_among(last, ": public private protected") || kjit_token_is(peek(rest), ":"))
        return;
    reach->has_unseen = true;
    if (kjit_token_skip_lines(&rest).kind == TOKEN_NUMBER && kjit_token_among(peek(rest), "; , = { __*"))
        return;
    reach->width_may_vary = true;
    reach->gap_may_vary |= !is_name(last) || kjit_token_among(last, "*_t");
}

static kjit_status read_class(struct walk *walk, struct bytes body, int depth, struct digest *sum);

static bool is_alias(const struct declaration *declaration) {
    return kjit_token_among(peek(kjit_lexer(declaration->head)), "typedef using template");
}

// `sum` is NULL for a declaration that has no say in a layout.
static kjit_status read_declaration(struct walk *walk, const struct declaration *declaration, int depth,
                                    struct digest *sum) {
    struct source_reader reader = kjit_source_reader(declaration->head);
    bool in_value = false, has_values = depth && !is_alias(declaration);
    for (struct token token, last = {0}; (token = next_outside(&reader, declaration)).kind != TOKEN_END;
         last = token) {
        // What a member starts as does not change the layout.
        in_value = has_values && (kjit_token_is(token, "=") || (in_value && !kjit_token_among(token, ", ;")));
        if (in_value) continue;
        bool may_be_member =
            (depth || declaration->is_macro_call) && may_be_declared(declaration, last, reader.lexer);
        if (token.kind == TOKEN_WORD) TRY(note_word(walk, token, may_be_member));
        if (!sum) continue;
        if (!kjit_token_among(token, "public private protected"))
            *sum = kjit_digest_more(*sum, token.text, token.size);
        note_access(walk, declaration, token, last, reader.lexer);
    }
    return declaration->body.data && depth < DEEPEST ? read_class(walk, declaration->body, depth + 1, sum)
                                                     : KJIT_OK;
}

// Takes off any `public:`, which belongs to no statement.
static struct token first_word(struct walk *walk, struct bytes *head) {
    struct lexer lexer = kjit_lexer(*head);
    struct token first;
    while (kjit_token_among(first = kjit_token_skip_lines(&lexer), "public private protected :"))
        walk->reach->has_unseen |= kjit_token_among(first, "private protected");
    if (first.kind != TOKEN_END) *head = (struct bytes){first.text, (size_t)(lexer.end - first.text)};
    return first;
}

// Takes those of a class's directives that come before `end`.
static kjit_status read_directives(struct walk *walk, struct source_reader *reader, const char *end,
                                   struct digest *sum) {
    for (struct source_reader ahead = *reader; kjit_source_next_directive(&ahead) && ahead.lexer.at <= end;
         *reader = ahead) {
        struct lexer rest = kjit_lexer(ahead.directive.rest);
        for (struct token token = ahead.directive.name; token.kind != TOKEN_END;
             token = kjit_token_next(&rest)) {
            if (sum) *sum = kjit_digest_more(*sum, token.text, token.size);
            TRY(note_word(walk, token, false));
        }
    }
    return KJIT_OK;
}

static kjit_status read_class(struct walk *walk, struct bytes body, int depth, struct digest *sum) {
    struct source_reader reader = kjit_source_reader(body), directives = reader;
    bool has_directives = memchr(body.data, '#', body.size);
    walk->reach->has_class = true;
    for (struct declaration found; read_statement(walk->all, &reader, &found);) {
        bool takes_room = !kjit_token_among(first_word(walk, &found.head), "static enum friend");
        if (found.is_function) continue;
        if (has_directives) TRY(read_directives(walk, &directives, found.head.data, sum));
        TRY(read_declaration(walk, &found, depth, takes_room || found.body.data ? sum : NULL));
    }
    return KJIT_OK;
}

// A sum, so that the order of the declarations does not matter.
static kjit_status read_and_add(struct walk *walk, const struct declaration *declaration, struct digest sum) {
    struct reach *reach = walk->reach;
    bool counts = declaration->body.data || declaration->is_macro_call ||
                  (!declaration->is_function && is_alias(declaration));
    TRY(read_declaration(walk, declaration, 0, counts ? &sum : NULL));
    reach->digest = (struct digest){reach->digest.high + sum.high, reach->digest.low + sum.low};
    return KJIT_OK;
}

static kjit_status read_once(struct walk *walk, const struct declaration *declaration) {
    bool is_new;
    TRY(enter(walk, &walk->reach->declarations_read, declaration->head, &is_new));
    return is_new ? read_and_add(walk, declaration, (struct digest){0}) : KJIT_OK;
}

static kjit_status follow(struct walk *walk, struct token word, bool functions_too, bool *found) {
    for (const struct mention *mention = kjit_map_get(&walk->all->by_name, word.text, word.size); mention;
         mention = mention->next) {
        if (mention->declaration->is_function && !functions_too) continue;
        *found = true;
        walk->reach->has_class |= mention->declaration->is_macro_call;
        TRY(read_once(walk, mention->declaration));
    }
    for (const struct definition *definition = kjit_macros_find(walk->all->macros, word); definition;
         definition = definition->next) {
        struct declaration text = {definition->macro->body, .is_macro_call = true};
        if (definition->macro->is_users) TRY(read_and_add(walk, &text, kjit_digest(word.text, word.size)));
    }
    return KJIT_OK;
}

kjit_status kjit_reach_from(const struct declarations *all, const char *text, bool or_all,
                            struct reach *reach) {
    struct walk walk = {all, .reach = reach};
    struct lexer lexer = kjit_lexer(kjit_bytes(text));
    bool found = false;
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (is_name(token)) TRY(follow(&walk, token, true, &found));
    for (const struct declaration *it = all->classes; it && or_all && !found; it = it->next_class)
        TRY(read_once(&walk, it));
    for (size_t i = 0; i < walk.words.count; i++) TRY(follow(&walk, walk.words.items[i], false, &found));
    return KJIT_OK;
}

kjit_status kjit_reach_known_members(const struct declarations *all, struct reach *reach) {
    struct lexer names = kjit_lexer(kjit_bytes("x y z w re im first second"));
    for (struct token name; (name = kjit_token_next(&names)).kind != TOKEN_END;)
        TRY(add_member(&(struct walk){all, .reach = reach}, name));
    return KJIT_OK;
}
