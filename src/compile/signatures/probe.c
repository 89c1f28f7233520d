// Writes the C++ that goes after the source, one expression for each question, and parses the numbers back
// out of symbols or errors. probe.cuh has the templates.
#include "compile/signatures/probe.h"

#include "base/cxx/demangle.h"

extern const struct named_bytes kjit_probe_texts[];

// One expression gives the numbers for all kernels. Their spellings go through the demangler, which takes
// only short symbols, yet a thousand expressions would nearly double the time of the compile.
static size_t spellings_together(size_t count) {
    size_t together = (count + 63) / 64;
    return together < 8 ? together : 8;
}

// A qualified name is looked for through a using-directive only if the namespace has no such member.
static void prepare_variable(struct buffer *text, const struct question *question, size_t index) {
    const struct cxx_namespace *scope = question->scope;
    const char *name = question->text;
    kjit_buffer_format(text,
                       "#undef %s\n%snamespace " PROBE_NAME "_absent%zu { extern __device__ ::" PROBE_NAME
                       "::__none %s[]; } using namespace " PROBE_NAME "_absent%zu; namespace " PROBE_NAME
                       "%zu { typedef decltype(::" PROBE_NAME "::__of_variable(&::%s%s)) __type; }",
                       name, scope->opening, index, name, index, index, scope->prefix, name);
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

// Declares what a guessed name needs, in its namespace.
static void prepare_question(struct buffer *text, const struct question *question, size_t index) {
    if (!question->scope) return;
    if (question->kind == ASK_VARIABLE)
        prepare_variable(text, question, index);
    else
        prepare_function(text, question, index);
    for (size_t depth = question->scope->depth; depth; depth--) kjit_buffer_text(text, "}");
    kjit_buffer_text(text, "\n");
}

// The type of a pointer to the kernel.
static void write_type(struct buffer *text, const questions *asked, size_t index) {
    const struct question *question = &asked->items[index];
    if (question->scope)
        kjit_buffer_format(text, " ::%s" PROBE_NAME "%zu::__type", question->scope->prefix, index);
    else if (question->kind == ASK_PARAMS)
        kjit_buffer_format(text, " void (*)(%s)", question->text);
    else if (question->kind == ASK_VARIABLE)
        kjit_buffer_format(text, " decltype(::" PROBE_NAME "::__of_variable(&::%s))", question->text);
    else
        kjit_buffer_format(text, " decltype(::" PROBE_NAME "::__of(&%s, 0))", question->text);
}

// An explicit instantiation may name private types.
static void ask_in_errors(struct buffer *text, const questions *asked) {
    for (size_t i = 0; i < asked->count; i++) {
        kjit_buffer_format(text, "template struct " PROBE_NAME "::__refuse<%zu,", i);
        write_type(text, asked, i);
        kjit_buffer_text(text, " >;\n");
    }
    kjit_buffer_text(text, "static_assert(false, \"\");\n");
}

static kjit_status add_expression(struct arena *arena, struct buffer *text, struct compiler_run *run) {
    const char *made;
    kjit_buffer_text(text, " >");
    TRY(kjit_buffer_finish_text(text, arena, &made));
    return kjit_strings_add(arena, &run->expressions, made);
}

static kjit_status ask_in_symbols(struct arena *arena, struct buffer *text, const questions *asked,
                                  struct compiler_run *run) {
    for (size_t i = 0; i < asked->count; i++) {
        kjit_buffer_text(text, "typedef " PROBE_NAME "::__same<");
        write_type(text, asked, i);
        kjit_buffer_format(text, " >::__type " PROBE_NAME "_type%zu;\n", i);
        kjit_buffer_format(text,
                           "typedef " PROBE_NAME "::__describe<%zu, " PROBE_NAME
                           "_type%zu>::__type " PROBE_NAME "_row%zu;\n",
                           i, i, i);
    }
    TRY(kjit_buffer_finish_text(text, arena, &run->probe));
    for (size_t i = 0; i < asked->count; i++)
        kjit_buffer_format(text, "%s" PROBE_NAME "_row%zu", i ? "," : "&" PROBE_NAME "::__tell<", i);
    TRY(add_expression(arena, text, run));
    size_t together = spellings_together(asked->count);
    for (size_t i = 0; i < asked->count; i++) {
        kjit_buffer_format(text, "%s" PROBE_NAME "_type%zu", i % together ? "," : "&" PROBE_NAME "::__tell<",
                           i);
        if ((i + 1) % together == 0 || i + 1 == asked->count) TRY(add_expression(arena, text, run));
    }
    return KJIT_OK;
}

kjit_status kjit_probe_ask(struct arena *arena, const questions *asked, struct compiler_run *run) {
    if (!asked->count) return KJIT_OK;
    struct buffer text = {0};
    // The second newline is for a source that ends in a backslash.
    kjit_buffer_format(&text, "\n\n#line 1 \"" PROBE_NAME "\"\n%s", kjit_probe_texts[0].contents.data);
    kjit_members_ask(&text, asked->members);
    for (size_t i = 0; i < asked->count; i++) prepare_question(&text, &asked->items[i], i);
    if (run->product != PRODUCT_ANSWERS) return ask_in_symbols(arena, &text, asked, run);
    ask_in_errors(&text, asked);
    return kjit_buffer_finish_text(&text, arena, &run->probe);
}

typedef VECTOR(uint64_t) number_vector;

// probe.cuh says which bits hold what.
static kjit_status take_answer(struct arena *arena, const questions *asked, struct question *question,
                               number_vector row) {
    question->answered = true;
    for (struct numbers numbers = {row.items, row.count ? row.items + row.count : row.items};
         numbers.at < numbers.end;) {
        uint64_t number = *numbers.at++;
        struct layout layout = {0};
        kjit_type type = {.kind = number & 15,
                          .pointee_kind = number >> 4 & 15,
                          .flags = number >> 8 & 0xff,
                          .size = number >> 16 & 0xffff,
                          .pointee_size = number >> 32};
        if (kjit_layout_follows(numbers)) TRY(kjit_layout_read(arena, &numbers, asked->members, &layout));
        if (!PUSH(arena, &question->types, type) || !PUSH(arena, &question->layouts, layout))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// In a symbol, the int 7 is "Li7E" and the unsigned long long 7 is "Ly7E".
static kjit_status read_numbers(struct arena *arena, const char *symbol, questions *asked) {
    for (const char *at = symbol; (at = strstr(at, "Li"));) {
        size_t index = strtoul(at + 2, NULL, 10);
        const char *next = strstr(at + 2, "Li");
        number_vector row = {0};
        while ((at = strstr(at + 2, "Ly")) && (!next || at < next))
            if (!PUSH(arena, &row, strtoull(at + 2, NULL, 10))) return FAIL_NO_MEMORY();
        if (index < asked->count) TRY(take_answer(arena, asked, &asked->items[index], row));
        if (!(at = next)) break;
    }
    return KJIT_OK;
}

static kjit_status take_params(struct arena *arena, struct bytes params, struct question *question) {
    question->params = kjit_arena_copy(arena, params.data, params.size);
    return question->params ? kjit_replace(arena, &question->params, "<unnamed>::", "") : FAIL_NO_MEMORY();
}

kjit_status kjit_probe_read_symbols(struct arena *arena, const char *const *symbols, questions *asked) {
    if (!asked->count) return KJIT_OK;
    TRY(read_numbers(arena, *symbols++, asked));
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
    return KJIT_OK;
}

// What stands between the last `opening` in `text` and the next `closing`.
static struct bytes between(struct bytes text, const char *opening, const char *closing) {
    const char *end = text.data + text.size, *start = NULL;
    for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), opening, strlen(opening)));)
        start = at += strlen(opening);
    const char *close = start ? memmem(start, (size_t)(end - start), closing, strlen(closing)) : NULL;
    return close ? (struct bytes){start, (size_t)(close - start)} : kjit_bytes("");
}

// Each error is about `class "__row<3, 1234ULL, ...>"`, and was found `[with __n=3, __A=<float *, ...>]`.
kjit_status kjit_probe_read_errors(struct arena *arena, const diagnostics *log, questions *asked) {
    for (size_t i = 0; i < log->count; i++) {
        const struct diagnostic *error = &log->items[i];
        string_vector numbers = {0};
        if (!kjit_bytes_have(error->message, "\"__absent\"")) continue;
        TRY(kjit_list_split(arena, between(error->message, "::__row<", ">\""), &numbers));
        size_t index = numbers.count ? strtoul(numbers.items[0], NULL, 10) : asked->count;
        if (index >= asked->count || asked->items[index].answered) continue;
        struct question *question = &asked->items[index];
        number_vector row = {0};
        TRY(take_params(arena, between(error->text, ", __A=<", ">]\""), question));
        for (size_t k = 1; k < numbers.count; k++)
            if (!PUSH(arena, &row, strtoull(numbers.items[k], NULL, 10))) return FAIL_NO_MEMORY();
        TRY(take_answer(arena, asked, question, row));
    }
    return KJIT_OK;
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
    return PUSH(arena, &question->types, type) && PUSH(arena, &question->layouts, layout) ? KJIT_OK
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
    question->answered = question->types.count == params.count;
    question->params = question->text;
    return KJIT_OK;
}
