#include "compile/dialect/declarations.h"

// Deeper scopes are left as they are, which bounds the recursion.
enum { MAX_NESTING = 64 };

static const char attributes[] = "__attribute__ __attribute __declspec __align__ alignas __launch_bounds__ "
                                 "__cluster_dims__ __maxnreg__ decltype typeof __typeof__ explicit requires";
static const char keywords[] =
    "const constexpr static extern inline volatile unsigned signed long short int char "
    "float double bool void auto thread_local mutable struct class union enum "
    "typename register __*";
static const char specifiers[] =
    "const constexpr consteval static extern inline volatile unsigned signed struct class "
    "union enum typename virtual friend __host__ __forceinline__ __noinline__ __inline__ "
    "__restrict__ CUDART_CB";

struct scope {
    struct arena *arena;
    const struct map *macros;
    declaration_vector *out;
    struct declaration *parent;
    const struct word *end;
    int depth;
};

// What has been seen of one declaration, outside its brackets.
struct reading {
    struct declaration *declaration;
    const struct word *start;      // After `template <...>`.
    const struct word *class_key;  // struct, class, union or enum.
    const struct word *parameters; // The parenthesis.
    const struct word *latest;     // The latest name outside angle brackets.
    int angles, plain_names;
    bool is_alias, is_const, is_static, is_operator, in_initializer, after_colon, malformed;
};

static const struct word *after(const struct word *word) {
    return word + (word->kind == WORD_OPEN ? word->span : 0) + 1;
}

static bool is_macro(const struct scope *scope, const struct word *word) {
    return kjit_word_marks(scope->macros, word) & MARK_MACRO;
}

// Between angle brackets, as in `enable_if_t<N < 4>`, people put spaces round a comparison.
static bool opens_angle(const struct word *at, bool nested) {
    if (!word_is(at, "<") || at[-1].kind != WORD_NAME) return false;
    return !(nested && at->text.data[-1] == ' ' && at->text.data[1] == ' ');
}

static const struct word *after_templates(const struct scope *scope, const struct word *at,
                                          bool *specializes) {
    if (word_is(at, "extern") && word_is(at + 1, "template")) at++;
    while (at < scope->end && word_is(at, "template")) {
        at++;
        *specializes = !word_is(at, "<") || word_is(at + 1, ">");
        if (!word_is(at, "<")) break;
        const struct word *start = at;
        int depth = 0;
        do {
            depth += (at == start || opens_angle(at, true)) - word_is(at, ">");
            at = after(at);
        } while (depth > 0 && at < scope->end && !word_is(at, ";"));
    }
    return at;
}

static kjit_status add_name(const struct scope *scope, struct declaration *declaration,
                            const struct word *name) {
    return PUSH(scope->arena, &declaration->names, name) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_name(const struct scope *scope, struct reading *reading, const struct word *at) {
    struct declaration *declaration = reading->declaration;
    if (word_is(at, "typedef") || word_is(at, "using") || word_is(at, "concept") || word_is(at, "namespace"))
        reading->is_alias = true;
    if (word_is(at, "const")) reading->is_const = true;
    if (word_is(at, "static")) reading->is_static = true;
    if (kjit_text_among(at->text, "struct class union enum") ||
        kjit_word_marks(scope->macros, at) & MARK_CLASS) {
        if (!reading->class_key) reading->class_key = at;
        return KJIT_OK;
    }
    if (kjit_text_among(at->text, keywords) || word_is(at, "final") || word_is(at, "typedef")) return KJIT_OK;
    reading->latest = at;
    bool qualifies = word_is(at + 1, "::");
    if (!qualifies && !is_macro(scope, at) && declaration->names.count == 0) reading->plain_names++;
    if (qualifies || reading->after_colon) return KJIT_OK;
    if (reading->class_key && !declaration->body && !word_is(at + 1, "(") && !is_macro(scope, at)) {
        declaration->name = at;
        declaration->specializes |= word_is(at + 1, "<") && reading->plain_names == 1 && !reading->is_alias;
    }
    return kjit_text_among(at[1].text, ", ; = [ { : ( final __attribute__") ? add_name(scope, declaration, at)
                                                                            : KJIT_OK;
}

static bool is_constructor(const struct scope *scope, const struct word *name) {
    return scope->parent && scope->parent->name && same_text(name->text, scope->parent->name->text);
}

// A pointer to a function or to an array has its name in parentheses. So has a function that returns one.
static kjit_status read_nested_name(const struct scope *scope, struct reading *reading,
                                    const struct word *open) {
    const struct word *last = open + open->span - 1;
    reading->is_const = false;
    if (word_is(last, ")") && word_is(open + 3, "("))
        reading->parameters = open + 3;
    else
        reading->in_initializer = true;
    for (const struct word *at = open + 1; at <= last; at = after(at))
        if (at->kind == WORD_NAME) TRY(add_name(scope, reading->declaration, at));
    return KJIT_OK;
}

// A macro with arguments in place of a specifier: `struct ALIGN(16) A`, `BOUNDS(256) void f()`. In a
// class, also `int x GUARDED_BY(lock);`, which must not be taken for a function.
static bool is_decoration(const struct scope *scope, const struct reading *reading, const struct word *open) {
    const struct word *name = open - 1, *next = after(open);
    if (reading->is_operator || is_constructor(scope, name)) return false;
    bool macro = is_macro(scope, name) || kjit_text_among(name->text, "__*");
    if (next->kind == WORD_NAME && !kjit_text_among(next->text, "const noexcept override final"))
        return macro || name - 1 == reading->class_key || name == reading->start;
    return macro && scope->parent && name != reading->start && kjit_text_among(next->text, "; , =");
}

static kjit_status read_parenthesis(const struct scope *scope, struct reading *reading,
                                    const struct word *at) {
    struct declaration *declaration = reading->declaration;
    const struct word *before = at - 1;
    if (at == reading->start || kjit_text_among(before->text, attributes)) return KJIT_OK;
    // After a macro, as in `JOIN(get_, x)(int)`, the parentheses make a name.
    bool nests = kjit_text_among(at[1].text, "* &") || !is_macro(scope, before);
    if (nests && !reading->is_operator && kjit_text_among(after(at)->text, "( [") &&
        !word_is(after(at) + 1, "["))
        return read_nested_name(scope, reading, at);
    if (is_decoration(scope, reading, at)) {
        size_t *count = &declaration->names.count;
        if (*count > 0 && declaration->names.items[*count - 1] == before) --*count;
        return KJIT_OK;
    }
    if (reading->is_alias || reading->after_colon || before == reading->class_key || declaration->body)
        return KJIT_OK;
    reading->parameters = at;
    declaration->name = reading->is_operator ? NULL : reading->latest;
    return KJIT_OK;
}

// Reads the word at `*cursor`, which comes before any parameter list or initializer.
static kjit_status read_head(const struct scope *scope, struct reading *reading, const struct word **cursor) {
    const struct word *at = *cursor;
    if (word_is(at, "operator") && reading->angles == 0) {
        reading->is_operator = true;
        if (word_is(at + 1, "(")) at++;
        while (after(at) < scope->end && !word_is(after(at), "(") && !word_is(after(at), ";")) at = after(at);
        *cursor = at;
        return KJIT_OK;
    }
    if (at > reading->start && opens_angle(at, reading->angles > 0)) reading->angles++;
    if (reading->angles > 0) {
        reading->angles -= word_is(at, ">");
        return KJIT_OK;
    }
    if (word_is(at, "*")) reading->is_const = false;
    if (word_is(at, ":")) reading->after_colon = true;
    if (word_is(at, "=")) {
        reading->in_initializer = true;
        reading->malformed |= word_is(at + 1, ";");
    }
    if (word_is(at, "(")) return read_parenthesis(scope, reading, at);
    return at->kind == WORD_NAME ? read_name(scope, reading, at) : KJIT_OK;
}

// Reads up to the declaration's last word.
static kjit_status read_words(const struct scope *scope, struct reading *reading) {
    struct declaration *declaration = reading->declaration;
    const struct word *at = reading->start;
    for (; at < scope->end && !word_is(at, ";"); at = after(at)) {
        if (word_is(at, "{") && reading->parameters && !reading->in_initializer) {
            // In `A() : x{1} {}` the first brace belongs to x.
            if (reading->after_colon && (at[-1].kind == WORD_NAME || word_is(at - 1, ">"))) continue;
            if (!declaration->body) declaration->body = at;
            // Another brace follows `requires (T t) {...}`.
            if (!word_is(after(at), "catch") && !word_is(after(at), "{")) break;
        } else if (word_is(at, "{")) {
            if (reading->class_key && !declaration->body && !reading->in_initializer) declaration->body = at;
            reading->after_colon = false;
        } else if (reading->in_initializer) {
            // Unless it is a lambda's, a mark here means that a semicolon is missing.
            reading->malformed |= kjit_word_marks(scope->macros, at) & MARK_DEVICE && !word_is(at - 1, "]") &&
                                  !word_is(at - 1, "__host__");
            if (word_is(at, ",") && at[1].kind == WORD_NAME && after(at + 1) < scope->end &&
                kjit_text_among(at[2].text, "= [ ; ,"))
                TRY(add_name(scope, declaration, at + 1));
        } else {
            for (const struct word *inner = at; inner < after(at); inner++)
                declaration->marks |= kjit_word_marks(scope->macros, inner);
            if (!reading->parameters)
                TRY(read_head(scope, reading, &at));
            else if (word_is(at, ":"))
                reading->after_colon = true;
        }
    }
    reading->malformed |= at >= scope->end;
    declaration->last = at >= scope->end ? scope->end - 1 : after(at) - 1;
    return KJIT_OK;
}

static enum declaration_kind kind_of(const struct scope *scope, const struct reading *reading) {
    const struct declaration *declaration = reading->declaration;
    const struct word *start = reading->start, *parameters = reading->parameters;
    if (reading->malformed) return DECLARES_OTHER;
    if (word_is(start, "static_assert") || (word_is(start, "using") && word_is(start + 1, "namespace")))
        return DECLARES_NOTHING;
    if (reading->is_alias) return DECLARES_TYPE;
    bool constant = reading->is_const || declaration->marks & MARK_CONSTEXPR;
    if (parameters && !declaration->body && !reading->is_operator) {
        if (parameters == start + 1 && !is_constructor(scope, start)) return DECLARES_NOTHING;
        // `const dim3 block(16, 16);` and `constexpr int n(size);`, but not `constexpr int f(int x);`.
        bool arguments =
            parameters[1].kind != WORD_CLOSE &&
            (parameters[1].kind != WORD_NAME ||
             (!kjit_text_among(parameters[1].text, keywords) && parameters[2].kind != WORD_NAME));
        if (constant && arguments && !scope->parent) return DECLARES_CONSTANT;
    }
    if (parameters) return DECLARES_FUNCTION;
    if (reading->class_key && (declaration->body || reading->plain_names == 1)) return DECLARES_TYPE;
    if (scope->parent && !reading->is_static) return DECLARES_FIELD;
    if (declaration->names.count == 0 || declaration->names.items[0] == start || reading->plain_names > 2)
        return declaration->specializes || is_macro(scope, start) ? DECLARES_NOTHING : DECLARES_OTHER;
    return constant ? DECLARES_CONSTANT : DECLARES_VARIABLE;
}

// `NAME(...) {...}`, `NAME(...);`, `NAME void f()` or `NAME Type f()`.
static bool is_doubtful(const struct scope *scope, const struct reading *reading) {
    const struct word *start = reading->start;
    if (!reading->parameters || reading->is_operator || is_constructor(scope, start) ||
        word_is(start, "main"))
        return false;
    if (reading->parameters == start + 1) return reading->declaration->body || !is_macro(scope, start);
    int types = 0, unknown = 0, angles = 0;
    for (const struct word *at = start; at < reading->declaration->name; at = after(at)) {
        angles += word_is(at, "<") - word_is(at, ">");
        if (angles > 0 || at->kind != WORD_NAME || word_is(at + 1, "::") || word_is(at + 1, "<") ||
            is_macro(scope, at))
            continue;
        if (kjit_text_among(at->text, "void bool char short int long float double auto"))
            types = 1;
        else if (!kjit_text_among(at->text, specifiers) && !kjit_text_among(at->text, attributes))
            unknown++;
    }
    return types + unknown > 1;
}

static kjit_status read_scope(struct scope scope, const struct word *at);

static kjit_status read_members(const struct scope *scope, const struct reading *reading) {
    struct declaration *declaration = reading->declaration;
    const struct word *body = declaration->body, *end = body + body->span;
    bool is_enum = word_is(reading->class_key, "enum");
    // In a class, `struct {...} x;` and an anonymous union take up room.
    if (scope->parent && !reading->is_alias &&
        (end + 1 != declaration->last || !(declaration->name || is_enum)))
        declaration->kind = DECLARES_FIELD;
    if (is_enum) {
        for (const struct word *at = body + 1; at < end; at = after(at))
            if (at->kind == WORD_NAME) TRY(add_name(scope, declaration, at));
        return KJIT_OK;
    }
    struct scope inner = *scope;
    inner.parent = declaration;
    inner.end = end;
    return read_scope(inner, body + 1);
}

static kjit_status read_declaration(const struct scope *scope, const struct word **cursor) {
    struct declaration *declaration = kjit_arena_alloc(scope->arena, 1, sizeof *declaration);
    if (!declaration || !PUSH(scope->arena, scope->out, declaration)) return FAIL_NO_MEMORY();
    if (scope->parent && !PUSH(scope->arena, &scope->parent->members, declaration)) return FAIL_NO_MEMORY();
    const struct word *first = *cursor;
    *declaration = (struct declaration){.first = first, .start = first, .parent = scope->parent};
    if (kjit_word_marks(scope->macros, first) & MARK_WHOLE) {
        declaration->kind = DECLARES_NOTHING;
        *cursor = word_is(first + 1, "(") ? after(first + 1) : first + 1;
        declaration->last = *cursor - 1;
        for (const struct word *at = first; at < *cursor; at++)
            declaration->marks |= kjit_word_marks(scope->macros, at);
        return KJIT_OK;
    }
    struct reading reading = {.declaration = declaration};
    reading.start = declaration->start = after_templates(scope, first, &declaration->specializes);
    TRY(read_words(scope, &reading));
    *cursor = declaration->last + 1;
    declaration->kind = kind_of(scope, &reading);
    declaration->doubtful = declaration->kind != DECLARES_CONSTANT &&
                            !word_is(reading.start, "static_assert") && is_doubtful(scope, &reading);
    if (declaration->kind == DECLARES_TYPE && declaration->name)
        TRY(add_name(scope, declaration, declaration->name));
    return declaration->kind == DECLARES_TYPE && declaration->body ? read_members(scope, &reading) : KJIT_OK;
}

// The brace of a namespace or of `extern "C"` that starts at `at`, or NULL.
static const struct word *block_at(const struct word *at, const struct word *end) {
    if (word_is(at, "extern")) return at[1].kind == WORD_LITERAL && word_is(at + 2, "{") ? at + 2 : NULL;
    if (!word_is(at + word_is(at, "inline"), "namespace")) return NULL;
    while (at < end && !kjit_text_among(at->text, "{ = ;")) at = after(at);
    return at < end && word_is(at, "{") ? at : NULL;
}

static kjit_status read_scope(struct scope scope, const struct word *at) {
    if (++scope.depth > MAX_NESTING) return KJIT_OK;
    while (at < scope.end) {
        const struct word *block = block_at(at, scope.end);
        if (block) {
            struct scope inner = scope;
            inner.end = block + block->span;
            TRY(read_scope(inner, block + 1));
            at = after(block);
        } else if (kjit_text_among(at->text, "public protected private") && word_is(at + 1, ":")) {
            at += 2;
        } else if (word_is(at, ";")) {
            at++;
        } else {
            TRY(read_declaration(&scope, &at));
        }
    }
    return KJIT_OK;
}

bool kjit_head_has(const struct declaration *function, const char *text) {
    for (const struct word *word = function->first; word != function->body && word <= function->last; word++)
        if (word_is(word, text)) return true;
    return false;
}

kjit_status kjit_find_declarations(struct arena *arena, const struct map *macros, const struct words *words,
                                   declaration_vector *out) {
    if (!words->balanced || words->count == 0) return KJIT_OK;
    return read_scope((struct scope){arena, macros, out, NULL, words->items + words->count, 0}, words->items);
}
