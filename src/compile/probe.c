#include "compile/probe.h"

#include "base/buffer.h"
#include "base/types.h"
#include "compile/names.h"
#include "compile/tokens.h"

extern const struct named_bytes kjit_probe_texts[];

// The errors of question N are reported at this line plus N.
enum { FIRST_LINE = 1000 };

// One expression gives the numbers for all kernels. Their spellings go through the demangler, which takes
// only short symbols, yet a thousand expressions would nearly double the time of the compile.
static size_t spellings_together(size_t count) {
    size_t together = (count + 63) / 64;
    return together < 8 ? together : 8;
}

static void write_question(struct buffer *text, const struct question *question, size_t index) {
    if (question->withdrawn) return;
    const struct scope *scope = question->scope;
    const char *name = question->text;
    if (question->kind == ASK_NAME)
        kjit_buffer_format(text, "#pragma push_macro(\"%s\")\n#undef %s\n", name, name);
    kjit_buffer_format(text, "#line %zu\n%s", FIRST_LINE + index, scope ? scope->opening : "");
    if (question->kind == ASK_NAME)
        kjit_buffer_format(text, "__device__ int %s(::" PROBE_NAME "::__none *); ", name);
    if (question->kind == ASK_PARAMS)
        kjit_buffer_format(text, "typedef void (*" PROBE_NAME "%zu)(%s);", index, name);
    else
        kjit_buffer_format(text, "typedef decltype(::" PROBE_NAME "::__of(&%s, 0)) " PROBE_NAME "%zu;", name,
                           index);
    for (size_t depth = scope ? scope->depth : 0; depth; depth--) kjit_buffer_text(text, "}");
    kjit_buffer_text(text, "\n");
    if (question->kind == ASK_NAME) kjit_buffer_format(text, "#pragma pop_macro(\"%s\")\n", name);
}

static void write_type(struct buffer *text, const questions *asked, size_t index) {
    const struct question *question = &asked->items[index];
    if (question->withdrawn)
        kjit_buffer_text(text, " int");
    else
        kjit_buffer_format(text, " ::%s" PROBE_NAME "%zu", question->scope ? question->scope->prefix : "",
                           index);
}

static kjit_status add_expression(struct arena *arena, struct buffer *text, struct nvrtc_job *job) {
    struct bytes made;
    kjit_buffer_text(text, " >");
    TRY(kjit_buffer_finish(text, arena, &made));
    return PUSH(arena, &job->expressions, made.data) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_probe_ask(struct arena *arena, const questions *asked, struct nvrtc_job *job) {
    if (!asked->count) return KJIT_OK;
    struct buffer text = {0};
    struct bytes source;
    // The second newline is for a source that ends in a backslash.
    kjit_buffer_format(&text, "%s\n\n#line 1 \"" PROBE_NAME "\"\n%s", job->source,
                       kjit_probe_texts[0].contents.data);
    for (size_t i = 0; i < asked->count; i++) write_question(&text, &asked->items[i], i);
    for (size_t i = 0; i < asked->count; i++) {
        kjit_buffer_format(&text, "#line %zu\ntypedef " PROBE_NAME "::__describe<%zu,", FIRST_LINE + i, i);
        write_type(&text, asked, i);
        kjit_buffer_format(&text, ">::__type " PROBE_NAME "_row%zu;\n", i);
    }
    TRY(kjit_buffer_finish(&text, arena, &source));
    job->source = source.data;

    for (size_t i = 0; i < asked->count; i++)
        kjit_buffer_format(&text, "%s" PROBE_NAME "_row%zu", i ? "," : "&" PROBE_NAME "::__tell<", i);
    TRY(add_expression(arena, &text, job));
    size_t together = spellings_together(asked->count);
    for (size_t i = 0; i < asked->count; i++) {
        kjit_buffer_text(&text, i % together ? "," : "&" PROBE_NAME "::__tell<");
        write_type(&text, asked, i);
        if ((i + 1) % together == 0 || i + 1 == asked->count) TRY(add_expression(arena, &text, job));
    }
    return KJIT_OK;
}

// In a symbol, the int 7 is "Li7E" and the unsigned long long 7 is "Ly7E".
static kjit_status read_numbers(struct arena *arena, const char *symbol, questions *asked) {
    struct question *question = NULL;
    for (const char *at = symbol; (at = strchr(at, 'L')); at++) {
        if (at[1] != 'i' && at[1] != 'y') continue;
        uint64_t number = strtoull(at + 2, NULL, 10);
        kjit_type type = {.kind = number & 15,
                          .pointee_kind = number >> 4 & 15,
                          .flags = number >> 8 & 0xff,
                          .size = number >> 16 & 0xffff,
                          .pointee_size = number >> 32};
        if (at[1] == 'i') question = number < asked->count ? &asked->items[number] : NULL;
        if (question) question->answered = true;
        if (at[1] == 'y' && question && !PUSH(arena, &question->types, type)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// `function` is such as "void (*)(float*, int)", or "" where the demangler gave up.
static kjit_status spell(struct arena *arena, const char *function, struct question *question) {
    struct bytes name, list;
    string_vector params = {0};
    kjit_function_split(function, &name, &list);
    TRY(kjit_list_split(arena, list, &params));
    const char **spellings = question->spellings =
        kjit_arena_alloc(arena, question->types.count, sizeof *spellings);
    if (!spellings) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < question->types.count; i++) {
        if (params.count == question->types.count)
            TRY(kjit_type_respell(arena, params.items[i], &spellings[i]));
        else if (!(spellings[i] = kjit_arena_string(arena, kjit_type_spell(question->types.items[i]).text)))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_probe_read(struct arena *arena, const char *const *symbols, questions *asked) {
    if (!asked->count) return KJIT_OK;
    TRY(read_numbers(arena, *symbols++, asked));
    size_t together = spellings_together(asked->count);
    for (size_t first = 0; first < asked->count; first += together) {
        const char *text;
        string_vector functions = {0};
        TRY(kjit_demangle(arena, *symbols++, &text));
        const char *open = strchr(text, '<');
        if (open && open[1])
            TRY(kjit_list_split(arena, (struct bytes){open + 1, strlen(open) - 2}, &functions));
        for (size_t i = 0; i < together && first + i < asked->count; i++)
            TRY(spell(arena, i < functions.count ? functions.items[i] : "", &asked->items[first + i]));
    }
    return KJIT_OK;
}

bool kjit_probe_withdraw(const char *log, questions *asked) {
    // "__kjit_probe(1007): error", or "at line 1007 of __kjit_probe" below an error in a template.
    static const char *const LEADS[] = {PROBE_NAME "(", " at line "};
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(LEADS); i++) {
        for (const char *at = log; (at = strstr(at, LEADS[i])); at++) {
            char *end;
            size_t index = strtoul(at + strlen(LEADS[i]), &end, 10) - FIRST_LINE;
            bool elsewhere = kjit_starts_with(end, " of ") && !kjit_starts_with(end, " of " PROBE_NAME);
            if (index >= asked->count || elsewhere || asked->items[index].withdrawn) continue;
            any = asked->items[index].withdrawn = true;
        }
    }
    return any;
}
