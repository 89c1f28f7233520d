// Kernels are indexed by symbol and by name. An answer is accepted only if its sizes agree with the compiled
// code's. A kernel with only plain parameters is answered from its symbol.
#include "compile/signatures/signatures.h"

#include "base/cxx/demangle.h"
#include "compile/signatures/pins.h"

// An `extern "C"` kernel that no guess found is looked for in this many of the source's namespaces.
enum { MOST_SCOPES = 32 };

struct kernel_index {
    struct arena *arena;
    struct map by_name, by_symbol;
};

// Each name of a list is tried on each class of its questions. So once this many questions have brought
// names to a list, the next one starts another.
enum { MOST_BRINGERS = 8 };

static kjit_status name_members(const struct inquiry *source, questions *asked) {
    const struct declarations *declarations = &source->declarations;
    for (size_t next = 0; next < asked->count;) {
        struct reach reach = {0};
        for (size_t bringers = 0; next < asked->count && bringers < MOST_BRINGERS; next++) {
            struct question *it = &asked->items[next];
            size_t known = reach.members.count;
            TRY(kjit_reach_from(declarations, it->text, it->kind != ASK_PARAMS && it->about, &reach));
            it->list = asked->lists.count;
            bringers += reach.members.count > known;
        }
        TRY(kjit_reach_known_members(declarations, &reach));
        if (!PUSH(declarations->arena, &asked->lists, reach.members)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// A variable is not guessed by a word that a question has. It would make that ambiguous there, or in an
// instantiation, which comes after the probe.
static kjit_status guess_variables(struct arena *arena, struct inquiry *source, struct map *asked) {
    struct map taken = {0};
    for (size_t i = 0; i < source->first.count; i++)
        TRY(kjit_words_collect(arena, &taken, kjit_bytes(source->first.items[i].text)));
    for (size_t i = 0; i < source->guesses.variables.count; i++) {
        struct guess guess = source->guesses.variables.items[i];
        const char *whole = kjit_arena_format(arena, "%s%s", guess.scope->prefix, guess.name);
        if (!whole || !kjit_map_put(arena, &source->guessed_variables, whole, strlen(whole), source))
            return FAIL_NO_MEMORY();
        if (kjit_map_get(asked, whole, strlen(whole)) ||
            kjit_map_get(&taken, guess.name, strlen(guess.name)) ||
            kjit_macros_find(source->declarations.macros,
                             (struct token){TOKEN_WORD, guess.name, strlen(guess.name)}))
            continue;
        if (!PUSH(arena, &source->first, (struct question){ASK_VARIABLE, guess.scope, .text = guess.name}) ||
            !kjit_map_put(arena, asked, whole, strlen(whole), source))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_inquiry_begin(const struct includes *includes, string_vector instantiate,
                               struct inquiry *out) {
    struct arena *arena = includes->table->arena;
    struct map asked = {0};
    *out = (struct inquiry){
        .name = includes->source.file->shown, .table = includes->table, .instantiate = instantiate};
    TRY(kjit_declarations_find(includes, &out->declarations));
    for (size_t i = includes->files.count; i--;)
        if (includes->files.items[i]->is_users)
            TRY(kjit_guess(arena, includes->files.items[i]->scan.text, &out->guesses));
    for (size_t i = 0; i < instantiate.count; i++) {
        const char *name = instantiate.items[i];
        if (!PUSH(arena, &out->first, (struct question){ASK_EXPRESSION, .text = name}) ||
            !kjit_map_put(arena, &asked, name, strlen(name), out))
            return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < out->guesses.kernels.count; i++) {
        struct guess guess = out->guesses.kernels.items[i];
        struct question question = {strchr(guess.name, '<') ? ASK_EXPRESSION : ASK_NAME, guess.scope,
                                    .text = guess.name};
        const char *whole = kjit_arena_format(arena, "%s%s", guess.scope->prefix, guess.name);
        if (!whole) return FAIL_NO_MEMORY();
        if (guess.has_plain_symbol || kjit_map_get(&asked, whole, strlen(whole))) continue;
        if (!PUSH(arena, &out->first, question) || !kjit_map_put(arena, &asked, whole, strlen(whole), out))
            return FAIL_NO_MEMORY();
    }
    TRY(guess_variables(arena, out, &asked));
    return name_members(out, &out->first);
}

static kjit_status name_kernel(struct kernel_index *all, struct kernel *kernel) {
    const char *symbol = kernel->code.name, *text;
    struct bytes name, params;
    TRY(kjit_demangle(all->arena, symbol, &text));
    kjit_function_split(text, &name, &params);
    if (!kernel->code.is_kernel) name = kjit_bytes(text);
    if (text != symbol && kernel->code.is_kernel && params.data[params.size] == ')' &&
        !(kernel->params = kjit_arena_copy(all->arena, params.data, params.size)))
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
    if (kernel->answer || !question->signature.is_known ||
        (question->kind == ASK_VARIABLE) == kernel->code.is_kernel)
        return false;
    if (kernel->code.is_kernel ? question->signature.types.count != sizes->count
                               : question->signature.types.count != 1 ||
                                     question->signature.types.items->pointee_size != kernel->code.size)
        return false;
    for (size_t i = 0; i < sizes->count; i++)
        if (question->signature.types.items[i].size != sizes->items[i]) return false;
    kernel->answer = question;
    return true;
}

static kjit_status whole_name(struct arena *arena, const struct question *question, const char **out) {
    const char *text =
        kjit_arena_format(arena, "%s%s", question->scope ? question->scope->prefix : "", question->text);
    if (!text) return FAIL_NO_MEMORY();
    return kjit_name_canonical(arena, text, out);
}

static kjit_status match_guess(struct kernel_index *all, const struct inquiry *source,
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

static kjit_status match_first_answers(struct kernel_index *all, const struct inquiry *source) {
    for (size_t i = 0; i < source->instantiate.count; i++) {
        const char *symbol = source->instantiated[i];
        struct kernel *kernel = kjit_map_get(&all->by_symbol, symbol, strlen(symbol));
        if (kernel) accept(kernel, &source->first.items[i]);
        if (kernel && !kernel->params) kernel->name = source->instantiate.items[i];
    }
    for (size_t i = source->instantiate.count; i < source->first.count; i++)
        TRY(match_guess(all, source, &source->first.items[i]));
    return KJIT_OK;
}

// The symbol alone is enough for a kernel with no parameters, or only plain ones.
static kjit_status answer_from_symbol(struct arena *arena, struct kernel *kernel) {
    if (kernel->answer || !kernel->code.is_kernel || (!kernel->params && kernel->code.param_sizes.count))
        return KJIT_OK;
    struct question *question = kjit_arena_alloc(arena, 1, sizeof *question);
    if (!question) return FAIL_NO_MEMORY();
    *question = (struct question){ASK_PARAMS, .text = kernel->params ? kernel->params : ""};
    TRY(kjit_probe_answer_plain(arena, question));
    accept(kernel, question);
    return KJIT_OK;
}

kjit_status kjit_signatures_match(struct arena *arena, kernel_vector *kernels, struct inquiry *const *sources,
                                  size_t source_count) {
    struct kernel_index all = {.arena = arena};
    for (size_t i = 0; i < kernels->count; i++) TRY(name_kernel(&all, &kernels->items[i]));
    for (size_t i = 0; i < source_count; i++) TRY(match_first_answers(&all, sources[i]));
    for (size_t i = 0; i < kernels->count; i++) TRY(answer_from_symbol(arena, &kernels->items[i]));
    return KJIT_OK;
}

static kjit_status ask(struct arena *arena, questions *out, struct question question) {
    return PUSH(arena, out, question) ? KJIT_OK : FAIL_NO_MEMORY();
}

// A lambda's type has no name, and a template's parameters may be spelled in terms of each other.
static bool can_be_written(const char *demangled) {
    return !strchr(demangled, '{') && !strstr(demangled, "__nv_dl_") && !strstr(demangled, "__nv_hdl_");
}

// Of an overloaded name, only the parameters say which kernel is meant.
static kjit_status ask_about(struct arena *arena, struct kernel *kernel, bool only_safest, questions *out) {
    if (!kernel->code.is_kernel) {
        if (kernel->is_private || kernel->overloaded || !can_be_written(kernel->name)) return KJIT_OK;
        return ask(arena, out, (struct question){ASK_VARIABLE, .text = kernel->name, .about = kernel});
    }
    if (kernel->params) {
        bool by_params = can_be_written(kernel->params);
        if (by_params)
            TRY(ask(arena, out, (struct question){ASK_PARAMS, .text = kernel->params, .about = kernel}));
        if (kernel->overloaded || !can_be_written(kernel->name) || (by_params && only_safest)) return KJIT_OK;
    }
    if (strcmp(kernel->name, kernel->code.name) != 0)
        return ask(arena, out, (struct question){ASK_EXPRESSION, .text = kernel->name, .about = kernel});
    // A symbol that is too long to demangle has no name to ask by.
    const struct guesses *guesses = &kernel->source->guesses;
    for (size_t i = 0;
         !kjit_starts_with(kernel->name, "_Z") && !kjit_starts_with(kernel->name, "__nv_static") &&
         i < guesses->scopes.count && i < MOST_SCOPES;
         i++)
        TRY(ask(arena, out,
                (struct question){ASK_NAME, guesses->scopes.items[i], kernel->name, .about = kernel}));
    return KJIT_OK;
}

kjit_status kjit_signatures_ask(struct arena *arena, const kernel_vector *kernels,
                                const struct inquiry *source, bool only_safest, questions *out) {
    *out = (questions){0};
    for (struct kernel *kernel = kernels->items; kernel && kernel < kernels->items + kernels->count; kernel++)
        if (!kernel->answer && kernel->source == source) TRY(ask_about(arena, kernel, only_safest, out));
    return name_members(source, out);
}

kjit_status kjit_signatures_accept(struct arena *arena, const questions *asked) {
    for (const struct question *question = asked->items; question && question < asked->items + asked->count;
         question++)
        if (accept(question->about, question) && question->kind == ASK_NAME)
            TRY(whole_name(arena, question, &question->about->name));
    return KJIT_OK;
}
