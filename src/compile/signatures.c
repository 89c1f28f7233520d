#include "compile/signatures.h"

#include "compile/names.h"
#include "compile/tokens.h"

// An `extern "C"` kernel that no guess found is looked for in this many of the source's namespaces.
enum { MOST_SCOPES = 32 };

struct kernels {
    struct arena *arena;
    struct kernel *items;
    size_t count;
    struct map by_name, by_symbol;
};

static kjit_status name_kernel(struct kernels *all, struct kernel *kernel) {
    const char *symbol = kernel->code.name, *text;
    struct bytes name, params;
    TRY(kjit_demangle(all->arena, symbol, &text));
    kjit_function_split(text, &name, &params);
    if (text != symbol && !(kernel->params = kjit_arena_copy(all->arena, params.data, params.size)))
        return FAIL_NO_MEMORY();
    if (!(text = kjit_arena_copy(all->arena, name.data, name.size))) return FAIL_NO_MEMORY();
    TRY(kjit_name_canonical(all->arena, text, &kernel->name));
    struct kernel *namesake = kjit_map_get(&all->by_name, kernel->name, strlen(kernel->name));
    if (namesake) namesake->overloaded = kernel->overloaded = true;
    bool kept = kjit_map_put(all->arena, &all->by_name, kernel->name, strlen(kernel->name), kernel) &&
                kjit_map_put(all->arena, &all->by_symbol, symbol, strlen(symbol), kernel);
    return kept ? KJIT_OK : FAIL_NO_MEMORY();
}

// Takes the answer only if the code agrees with it.
static bool accept(struct kernel *kernel, const struct question *question) {
    const size_vector *sizes = &kernel->code.param_sizes;
    if (kernel->answer || !question->answered || question->types.count != sizes->count) return false;
    for (size_t i = 0; i < sizes->count; i++)
        if (question->types.items[i].size != sizes->items[i]) return false;
    kernel->answer = question;
    return true;
}

static kjit_status whole_name(struct arena *arena, const struct question *question, const char **out) {
    const char *text =
        kjit_arena_format(arena, "%s%s", question->scope ? question->scope->prefix : "", question->text);
    if (!text) return FAIL_NO_MEMORY();
    return kjit_name_canonical(arena, text, out);
}

static kjit_status match_guess(struct kernels *all, const struct translation *source,
                               const struct question *guess) {
    const char *name;
    TRY(whole_name(all->arena, guess, &name));
    struct kernel *kernel = kjit_map_get(&all->by_name, name, strlen(name));
    // The symbol of an `extern "C"` kernel does not tell its namespace.
    if (!kernel) kernel = kjit_map_get(&all->by_symbol, guess->text, strlen(guess->text));
    if (kernel && kernel->source == source && !kernel->overloaded && accept(kernel, guess))
        kernel->name = name;
    return KJIT_OK;
}

static kjit_status match_first_answers(struct kernels *all, const struct translation *source) {
    for (size_t i = 0; i < source->instantiate.count; i++) {
        const char *symbol = source->result.symbols[i];
        struct kernel *kernel = kjit_map_get(&all->by_symbol, symbol, strlen(symbol));
        if (kernel) accept(kernel, &source->asked.items[i]);
        if (kernel && !kernel->params) kernel->name = source->instantiate.items[i];
    }
    for (size_t i = source->instantiate.count; i < source->asked.count; i++)
        TRY(match_guess(all, source, &source->asked.items[i]));
    return KJIT_OK;
}

struct inquiry {
    questions asked;
    VECTOR(struct kernel *) about;
};

static kjit_status ask(struct arena *arena, struct inquiry *inquiry, struct kernel *kernel,
                       struct question question) {
    return PUSH(arena, &inquiry->asked, question) && PUSH(arena, &inquiry->about, kernel) ? KJIT_OK
                                                                                          : FAIL_NO_MEMORY();
}

// A template's parameters may be spelled in terms that only its own declaration has, so its name is tried
// too. Of an overloaded name, only the parameters say which kernel is meant.
static kjit_status ask_about(struct arena *arena, struct inquiry *inquiry, struct kernel *kernel,
                             bool last_resort) {
    if (kernel->params) {
        bool by_name = !kernel->overloaded && !last_resort;
        return ask(arena, inquiry, kernel,
                   (struct question){by_name ? ASK_EXPRESSION : ASK_PARAMS,
                                     .text = by_name ? kernel->name : kernel->params});
    }
    if (strcmp(kernel->name, kernel->code.name) != 0)
        return ask(arena, inquiry, kernel, (struct question){ASK_EXPRESSION, .text = kernel->name});
    const struct guesses *guesses = &kernel->source->guesses;
    for (size_t i = 0; i < guesses->scopes.count && i < MOST_SCOPES; i++)
        TRY(ask(arena, inquiry, kernel,
                (struct question){ASK_NAME, guesses->scopes.items[i], .text = kernel->name}));
    return KJIT_OK;
}

static kjit_status ask_again(struct kernels *all, struct translation *source, bool last_resort) {
    struct inquiry inquiry = {0};
    for (size_t i = 0; i < all->count; i++) {
        struct kernel *kernel = &all->items[i];
        bool has_other_way = kernel->params && !kernel->overloaded;
        if (!kernel->answer && kernel->source == source && (!last_resort || has_other_way))
            TRY(ask_about(all->arena, &inquiry, kernel, last_resort));
    }
    struct nvrtc_result result;
    if (inquiry.asked.count) TRY(kjit_translate_again(source, PRODUCT_ANSWERS, &inquiry.asked, &result));
    for (size_t i = 0; i < inquiry.asked.count; i++) {
        const struct question *question = &inquiry.asked.items[i];
        if (accept(inquiry.about.items[i], question) && question->kind == ASK_NAME)
            TRY(whole_name(all->arena, question, &inquiry.about.items[i]->name));
    }
    return KJIT_OK;
}

kjit_status kjit_signatures_find(struct arena *arena, struct kernel *kernels, size_t count,
                                 struct translation *sources, size_t source_count) {
    static const struct question NO_PARAMS = {.answered = true};
    struct kernels all = {.arena = arena, .items = kernels, .count = count};
    for (size_t i = 0; i < count; i++) TRY(name_kernel(&all, &kernels[i]));
    for (size_t i = 0; i < source_count; i++) TRY(match_first_answers(&all, &sources[i]));
    for (size_t i = 0; i < count; i++) accept(&kernels[i], &NO_PARAMS);
    for (size_t i = 0; i < source_count; i++) {
        TRY(ask_again(&all, &sources[i], false));
        TRY(ask_again(&all, &sources[i], true));
    }
    return KJIT_OK;
}
