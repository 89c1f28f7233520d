// Writes the C++ that goes after the source, one expression for each question, and parses the numbers back
// out of symbols or errors. probe.cuh has the templates.
#include "compile/signatures/probe.h"

#include "base/cxx/demangle.h"

extern const struct named_bytes kjit_probe_texts[];

// The compiler's time to mangle a symbol grows with the square of its rows.
enum { ROWS_TOGETHER = 128 };

// Spellings go through the demangler, which takes only short symbols, yet a thousand expressions would nearly
// double the time of the compile.
static size_t spellings_together(size_t count) {
    size_t together = (count + 63) / 64;
    return together < 8 ? together : 8;
}

// A qualified name is looked for through a using-directive only if the namespace has no such member. Each
// repeat of the directive would slow every later look-up, so `directed` has the namespaces that have theirs.
static void prepare_variable(struct arena *arena, struct buffer *text, const struct question *question,
                             struct map *directed) {
    const struct cxx_namespace *scope = question->scope;
    kjit_buffer_format(text,
                       "#undef %s\n%snamespace " PROBE_NAME "_absent%zu { extern __device__ ::" PROBE_NAME
                       "::__none %s[]; }",
                       question->text, scope->opening, scope->number, question->text);
    const char *key = (const char *)&scope->number;
    if (kjit_map_get(directed, key, sizeof scope->number)) return;
    text->failed |= !kjit_map_put(arena, directed, key, sizeof scope->number, directed);
    kjit_buffer_format(text, " using namespace " PROBE_NAME "_absent%zu;", scope->number);
}

// The overload that gives the name a meaning is seen only by the question: the user's templates are
// instantiated later still, and would find it too.
static void prepare_function(struct buffer *text, const struct question *question, size_t index) {
    const struct cxx_namespace *scope = question->scope;
    const char *name = question->text;
    if (question->kind == ASK_NAME) kjit_buffer_format(text, "#undef %s\n", name);
    kjit_buffer_format(text, "%snamespace " PROBE_NAME "_overload%zu {", scope->opening, index);
    if (question->kind == ASK_NAME)
        kjit_buffer_format(text, "__device__ int %s(::" PROBE_NAME "::__none *);", name);
    kjit_buffer_format(text,
                       "} namespace " PROBE_NAME "%zu { using namespace " PROBE_NAME "_overload%zu; "
                       "typedef decltype(::" PROBE_NAME "::__of(&%s, 0)) __type; }",
                       index, index, name);
}

// Declares what each guessed name needs, in its namespace.
static void prepare_questions(struct arena *arena, struct buffer *text, const questions *asked) {
    struct map directed = {0};
    for (size_t i = 0; i < asked->count; i++) {
        const struct question *question = &asked->items[i];
        if (!question->scope) continue;
        if (question->kind == ASK_VARIABLE)
            prepare_variable(arena, text, question, &directed);
        else
            prepare_function(text, question, i);
        for (size_t depth = question->scope->depth; depth; depth--) kjit_buffer_text(text, "}");
        kjit_buffer_text(text, "\n");
    }
}

// The type of a pointer to the kernel.
static void write_type(struct buffer *text, const struct question *question, size_t index) {
    const char *prefix = question->scope ? question->scope->prefix : "";
    if (question->kind == ASK_VARIABLE)
        kjit_buffer_format(text, " decltype(::" PROBE_NAME "::__of_variable(&::%s%s))", prefix,
                           question->text);
    else if (question->scope)
        kjit_buffer_format(text, " ::%s" PROBE_NAME "%zu::__type", prefix, index);
    else if (question->kind == ASK_PARAMS)
        kjit_buffer_format(text, " void (*)(%s)", question->text);
    else
        kjit_buffer_format(text, " decltype(::" PROBE_NAME "::__of(&%s, 0))", question->text);
}

// An explicit instantiation may name private types.
static void write_question(struct buffer *text, const struct question *question, size_t index,
                           bool in_errors) {
    kjit_buffer_format(text,
                       in_errors ? "template struct " PROBE_NAME "::__refuse<%zu,"
                                 : "typedef " PROBE_NAME "::__signature<",
                       index + 1);
    kjit_buffer_format(text, PROBE_NAME "::__list%zu::__names,", question->list);
    write_type(text, question, index);
    kjit_buffer_format(text, in_errors ? " >;\n" : " > " PROBE_NAME "_s%zu;\n", index);
}

// An expression whose symbol has the rows of the questions from `first` up to `end`, or their spellings.
static kjit_status add_expression(struct arena *arena, size_t first, size_t end, bool of_rows,
                                  struct compiler_run *run) {
    struct buffer text = {0};
    const char *made;
    kjit_buffer_text(&text, "&" PROBE_NAME "::__tell<");
    if (of_rows) kjit_buffer_format(&text, PROBE_NAME "::__answers<%zu,", first + 1);
    for (size_t i = first; i < end; i++)
        kjit_buffer_format(&text, "%s" PROBE_NAME "_s%zu%s", i > first ? "," : "", i,
                           of_rows ? "" : "::__asked");
    kjit_buffer_text(&text, of_rows ? ">::__type>" : ">");
    TRY(kjit_buffer_finish_text(&text, arena, &made));
    return kjit_strings_add(arena, &run->expressions, made);
}

static kjit_status add_expressions(struct arena *arena, size_t count, bool of_rows,
                                   struct compiler_run *run) {
    size_t together = of_rows ? ROWS_TOGETHER : spellings_together(count);
    for (size_t first = 0; first < count; first += together)
        TRY(add_expression(arena, first, first + together < count ? first + together : count, of_rows, run));
    return KJIT_OK;
}

kjit_status kjit_probe_ask(struct arena *arena, const questions *asked, struct compiler_run *run) {
    if (!asked->count) return KJIT_OK;
    struct buffer text = {0};
    bool in_errors = run->product == PRODUCT_ANSWERS;
    // The second newline is for a source that ends in a backslash.
    kjit_buffer_text(&text, "\n\n#line 1 \"" PROBE_NAME "\"\n");
    if (in_errors) kjit_buffer_text(&text, "#define __KJIT_ANSWER_IN_ERRORS\nstatic_assert(false, \"\");\n");
    kjit_buffer_text(&text, kjit_probe_texts[0].contents.data);
    kjit_members_ask(&text, &asked->lists);
    prepare_questions(arena, &text, asked);
    for (size_t i = 0; i < asked->count; i++) write_question(&text, &asked->items[i], i, in_errors);
    TRY(kjit_buffer_finish_text(&text, arena, &run->probe));
    if (in_errors) return KJIT_OK;
    TRY(add_expressions(arena, asked->count, false, run));
    return add_expressions(arena, asked->count, true, run);
}

// `__row<number, ...>` is a type's row for 0, and else that of the questions from that one on.
static kjit_status take_row(struct type_rows *types, questions *asked, size_t number, row numbers) {
    if (!number) return kjit_type_rows_add(types, numbers);
    for (size_t i = 0; i < numbers.count && number <= asked->count && number + i <= asked->count; i++)
        asked->items[number - 1 + i].checksum = numbers.items[i];
    return KJIT_OK;
}

static kjit_status read_answers(struct type_rows *types, questions *asked) {
    for (size_t i = 0; i < asked->count; i++)
        TRY(kjit_signature_read(types, asked->items[i].checksum, &asked->items[i].signature));
    return KJIT_OK;
}

// In a symbol, the int 7 is "Li7E" and the unsigned long long 7 is "Ly7E". A row's pack starts with a letter.
static kjit_status read_rows(struct type_rows *types, const char *symbol, questions *asked) {
    for (char *at = (char *)symbol; (at = strstr(at, "Li"));) {
        size_t number = strtoul(at + 2, &at, 10);
        row numbers = {0};
        for (at += strspn(at, "EIJ"); kjit_starts_with(at, "Ly"); at += *at == 'E')
            if (!PUSH(types->arena, &numbers, strtoull(at + 2, &at, 10))) return FAIL_NO_MEMORY();
        TRY(take_row(types, asked, number, numbers));
    }
    return KJIT_OK;
}

static kjit_status take_params(struct arena *arena, struct bytes params, struct question *question) {
    question->params = kjit_arena_copy(arena, params.data, params.size);
    return question->params ? kjit_replace(arena, &question->params, "<unnamed>::", "") : FAIL_NO_MEMORY();
}

kjit_status kjit_probe_read_symbols(struct arena *arena, const char *const *symbols, questions *asked) {
    struct type_rows types = {arena, .lists = &asked->lists};
    size_t together = spellings_together(asked->count);
    for (size_t first = 0; first < asked->count; first += together) {
        const char *text;
        string_vector pointers = {0};
        TRY(kjit_demangle(arena, *symbols++, &text));
        const char *open = strchr(text, '<'), *close = strrchr(text, '>');
        if (open && close > open)
            TRY(kjit_list_split(arena, (struct bytes){open + 1, (size_t)(close - open - 1)}, &pointers));
        for (size_t i = 0; i < pointers.count && first + i < asked->count; i++) {
            struct bytes name, params;
            kjit_function_split(pointers.items[i], &name, &params); // Such as "void (*)(float*, int)".
            TRY(take_params(arena, params, &asked->items[first + i]));
        }
    }
    for (size_t first = 0; first < asked->count; first += ROWS_TOGETHER)
        TRY(read_rows(&types, *symbols++, asked));
    return read_answers(&types, asked);
}

// What stands between the last `opening` in `text` and the next `closing`.
static struct bytes between(struct bytes text, const char *opening, const char *closing) {
    const char *end = text.data + text.size, *start = NULL;
    for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), opening, strlen(opening)));)
        start = at += strlen(opening);
    const char *close = start ? memmem(start, (size_t)(end - start), closing, strlen(closing)) : NULL;
    return close ? (struct bytes){start, (size_t)(close - start)} : kjit_bytes("");
}

// Each error is about `class "__row<3, 1234ULL, ...>"`. A question's was found
// `[with __n=3, ..., __A=<float *, int>]`.
kjit_status kjit_probe_read_errors(struct arena *arena, const diagnostics *log, questions *asked) {
    struct type_rows types = {arena, .lists = &asked->lists};
    for (const struct diagnostic *error = log->items; error && error < log->items + log->count; error++) {
        string_vector words = {0};
        row numbers = {0};
        if (!kjit_bytes_have(error->message, "\"__absent\"")) continue;
        TRY(kjit_list_split(arena, between(error->message, "::__row<", ">\""), &words));
        for (size_t i = 1; i < words.count; i++)
            if (!PUSH(arena, &numbers, strtoull(words.items[i], NULL, 10))) return FAIL_NO_MEMORY();
        size_t number = words.count ? strtoul(words.items[0], NULL, 10) : 0;
        if (number && number <= asked->count)
            TRY(take_params(arena, between(error->text, ", __A=<", ">]\""), &asked->items[number - 1]));
        TRY(take_row(&types, asked, number, numbers));
    }
    return read_answers(&types, asked);
}

// `rest` is what follows the type's name: nothing, "*" or " const*".
static kjit_status add_plain(struct arena *arena, const struct plain_type *plain, const char *rest,
                             struct question *question) {
    static const char *const LANES[] = {"x", "y", "z", "w"};
    uint8_t kind = plain->lanes ? KJIT_KIND_STRUCT : plain->kind;
    uint32_t size = (uint32_t)plain->size * (plain->lanes ? plain->lanes : 1);
    struct layout layout = {plain->lanes ? kind : 0, .size = size};
    for (size_t i = 0; i < plain->lanes; i++)
        if (!PUSH(arena, &layout.children,
                  (struct layout){plain->kind, plain->size, i * plain->size, .name = LANES[i]}))
            return FAIL_NO_MEMORY();
    kjit_type type = !*rest
                         ? (kjit_type){.kind = kind, .size = size}
                         : (kjit_type){KJIT_KIND_POINTER, kind, *rest == ' ' ? KJIT_TYPE_CONST : 0, 8, size};
    return PUSH(arena, &question->signature.types, type) && PUSH(arena, &question->signature.layouts, layout)
               ? KJIT_OK
               : FAIL_NO_MEMORY();
}

kjit_status kjit_probe_answer_plain(struct arena *arena, struct question *question) {
    string_vector params = {0};
    TRY(kjit_list_split(arena, kjit_bytes(question->text), &params));
    for (size_t i = 0; i < params.count; i++) {
        const char *param = params.items[i], *rest = strstr(param, " const*");
        if (!rest) rest = strchrnul(param, '*');
        const struct plain_type *plain = kjit_plain_type((struct bytes){param, (size_t)(rest - param)});
        if (plain && (!*rest || strcmp(rest, "*") == 0 || strcmp(rest, " const*") == 0))
            TRY(add_plain(arena, plain, rest, question));
    }
    question->signature.is_known = question->signature.types.count == params.count;
    question->params = question->text;
    return KJIT_OK;
}
