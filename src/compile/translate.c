#include "compile/translate.h"

#include "base/log.h"
#include "compile/assemble.h"
#include "compile/clock.h"
#include "compile/messages.h"
#include "compile/parts.h"
#include "compile/tokens.h"
#include "compile/trace.h"

static kjit_status add(struct arena *arena, string_vector *list, const char *text) {
    return text && PUSH(arena, list, text) ? KJIT_OK : FAIL_NO_MEMORY();
}

static bool assembles_apart(const struct translation *t, enum product product) {
    return product == PRODUCT_PROGRAM && !t->assembler_spoke && kjit_assemble_pays(&t->includes);
}

// With line information, 12.0's assembler for sm_90 crashes on an inlined function. 12.4's does not.
static bool can_have_lines(const struct compile_request *request) {
    return kjit_nvrtc_since(request->toolkit, 12, 4) || request->arch.major < 9 || request->arch.ptx_only;
}

static kjit_status add_options(const struct translation *t, enum product product, string_vector *options) {
    const struct recipe *recipe = t->request->recipe;
    const struct toolkit *toolkit = t->request->toolkit;
    struct arch arch = t->request->arch;
    arch.ptx_only |= product != PRODUCT_PROGRAM || assembles_apart(t, product);
    TRY(kjit_nvrtc_base_options(t->arena, t->request, arch, true, options));
    for (size_t i = 0; i < t->attempt.options.count; i++)
        TRY(add(t->arena, options, t->attempt.options.items[i]));
    // It costs nothing, and lets one cache entry serve the emulator and the sanitizer too.
    if (!kjit_recipe_option(recipe, OPTION_DEBUG) && can_have_lines(t->request))
        TRY(add(t->arena, options, OPTION_LINE_INFO));
    if (kjit_recipe_links(recipe)) TRY(add(t->arena, options, OPTION_RELOCATABLE));
    if (product == PRODUCT_LTO_IR) TRY(add(t->arena, options, OPTION_LTO));
    if (product == PRODUCT_ANSWERS && !kjit_recipe_option(recipe, "--disable-warnings"))
        TRY(add(t->arena, options, "--disable-warnings"));
    if (!kjit_nvrtc_since(toolkit, 12, 9)) return KJIT_OK;
    // Without a seed, private names hold the process id. Each part needs its own.
    const char *name = recipe->name;
    uint32_t seed = (uint32_t)kjit_hash(name, strlen(name)) / 4 + t->includes.source.root;
    return add(t->arena, options, kjit_arena_format(t->arena, "--frandom-seed=%u", seed));
}

static kjit_status make_source(const struct translation *t, const struct pch *pch, struct nvrtc_job *job) {
    const char *text = kjit_file_compiled(&t->source).data, *stop = "";
    struct preamble preamble = pch->action == PCH_NONE ? (struct preamble){0} : t->preamble;
    if (preamble.size) stop = "#pragma nv_hdrstop\n";
    const char *mark = kjit_stage_mark(&t->stage, &t->source, preamble.lines + 1);
    if (!mark) return FAIL_NO_MEMORY();
    const char *assertions =
        t->includes.source.root == ROOT_SOURCE ? t->request->recipe->assertions.data : NULL;
    bool asserts = assertions && *assertions;
    job->source = kjit_arena_format(t->arena, "%.*s%s%s%s%s%s", (int)preamble.size, text, stop, mark,
                                    text + preamble.size, asserts ? "\n\n#line 1 \"<assertions>\"\n" : "",
                                    asserts ? assertions : "");
    return job->source ? KJIT_OK : FAIL_NO_MEMORY();
}

// The caller ends `pch`, whether or not this succeeds.
static kjit_status make_job(struct translation *t, enum product product, const questions *asked,
                            struct nvrtc_job *job, struct pch *pch) {
    TRY(add_options(t, product, &job->options));
    TRY(kjit_stage(&t->stage, t->attempt.prelude, job));
    // A trace lists no header that is inside a precompiled one.
    if (!t->includes.unexplained.count)
        TRY(kjit_pch_start(&t->stage, &t->preamble, t->recurs && product == PRODUCT_PROGRAM, job, pch));

    TRY(make_source(t, pch, job));
    for (size_t i = 0; i < t->instantiate.count; i++)
        TRY(add(t->arena, &job->expressions, kjit_arena_format(t->arena, "&%s", t->instantiate.items[i])));
    return asked ? kjit_probe_ask(t->arena, asked, job) : KJIT_OK;
}

// Whether the compile may have missed a file that turned up only afterwards, or read other bytes of it.
static bool found_too_late(const struct translation *t, size_t known, const struct nvrtc_result *result) {
    for (size_t i = known; i < t->includes.files.count; i++) {
        const struct file *file = t->includes.files.items[i];
        bool settled =
            file->first && file->first->input.base == INPUT_TOOLKIT && file->first->input.stamp.changed_ns;
        if (!settled || !result->compiled) return true;
    }
    return false;
}

static kjit_status run_traced(struct translation *t, struct nvrtc_job *job, struct trace *trace,
                              struct nvrtc_result *out) {
    TRY(kjit_trace_start(&t->includes, t->stage.scratch, job, trace));
    if (trace->fd < 0) return KJIT_OK;
    return kjit_nvrtc_run(t->arena, t->request->toolkit, job, out);
}

static kjit_status run_once(struct translation *t, enum product product, const questions *asked,
                            struct nvrtc_result *out, bool *again) {
    struct nvrtc_job job = {0};
    struct pch pch = {.fd = -1};
    struct trace trace = {-1};
    size_t known = t->includes.files.count;
    kjit_status status = make_job(t, product, asked, &job, &pch);
    if (status == KJIT_OK) status = kjit_nvrtc_run(t->arena, t->request->toolkit, &job, out);
    if (status == KJIT_OK && out->compiled && t->includes.unexplained.count)
        status = run_traced(t, &job, &trace, out);

    if (status == KJIT_OK) status = kjit_trace_learn(&t->includes, &trace, t->stage.copies, out);
    if (status == KJIT_OK) status = kjit_pch_finish(&t->stage, &pch, out, again);
    kjit_trace_end(&trace);
    kjit_pch_end(&pch);
    if (status != KJIT_OK) return status;
    if (*again) t->preamble = (struct preamble){0};
    *again = *again || found_too_late(t, known, out);
    kjit_log(t->request->log, KJIT_LOG_DEBUG, "%s: ran NVRTC", t->source.name);
    return KJIT_OK;
}

static kjit_status run(struct translation *t, enum product product, questions *asked,
                       struct nvrtc_result *out) {
    for (bool again = true; again;) {
        bool apart = assembles_apart(t, product);
        TRY(run_once(t, product, asked, out, &again));
        if (again || !apart || !out->compiled) continue;
        TRY(kjit_assemble(t->arena, t->request, out));
        again = t->assembler_spoke = !out->cubin.size;
    }
    if (out->bad_option)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s refuses an option of module %s: %s",
                    t->request->toolkit->info.version, t->request->recipe->name, out->log);
    return out->compiled && asked ? kjit_probe_read(t->arena, out->symbols + t->instantiate.count, asked)
                                  : KJIT_OK;
}

static kjit_status adopt_attempt(struct translation *t, bool is_first) {
    for (size_t i = 0; i < t->files.count; i++)
        if (t->attempt.texts[i].data != t->files.items[i]->text.data)
            t->files.items[i]->compiled = t->attempt.texts[i];
    if (t->attempt.prelude) TRY(kjit_includes_add_text(&t->includes, t->attempt.prelude));
    TRY(kjit_includes_add_options(&t->includes, t->attempt.options));
    TRY(kjit_includes_settle(&t->includes));
    TRY(kjit_preamble_find(&t->includes, t->attempt.prelude, &t->preamble));
    bool recurs = kjit_preamble_recurs(&t->preamble, t->request->recipe->name, t->request->arch);
    if (is_first) t->recurs = recurs;
    return KJIT_OK;
}

static kjit_status first_attempt(struct translation *t) {
    VECTOR(struct named_bytes) texts = {0};
    for (size_t i = 0; i < t->includes.files.count; i++) {
        struct file *file = t->includes.files.items[i];
        if (file->is_users && !(PUSH(t->arena, &t->files, file) &&
                                PUSH(t->arena, &texts, (struct named_bytes){file->name, file->text})))
            return FAIL_NO_MEMORY();
    }
    t->unit = (struct unit){texts.items, texts.count, t->request->recipe->options, t->instantiate};
    TRY(kjit_attempt_first(t->arena, &t->unit, &t->attempt));
    return adopt_attempt(t, true);
}

kjit_status kjit_translation_begin(struct places *places, struct scratch *scratch, struct named_bytes source,
                                   uint32_t root, struct translation *t) {
    const struct recipe *recipe = places->request->recipe;
    *t = (struct translation){
        .arena = places->arena,
        .request = places->request,
        .source = {.name = source.name, .text = source.contents, .is_users = true},
        .stage = {.includes = &t->includes, .scratch = scratch, .copies = ""},
    };
    kjit_shown_folder(recipe, t->stage.shown);
    if (root == ROOT_SOURCE) t->instantiate = recipe->instantiate;
    if (root < recipe->roots.count && *recipe->roots.items[root])
        t->source.name = kjit_arena_format(t->arena, "%s/%s", recipe->roots.items[root], source.name);
    if (!t->source.name) return FAIL_NO_MEMORY();
    TRY(kjit_includes_begin(&t->includes, places, &t->source, root));
    return first_attempt(t);
}

static kjit_status make_questions(struct translation *t) {
    struct map instantiated = {0};
    t->guesses = (struct guesses){0};
    t->asked = (questions){0};
    for (size_t i = t->files.count; i--;) TRY(kjit_guess(t->arena, t->files.items[i]->text, &t->guesses));
    for (size_t i = 0; i < t->instantiate.count; i++) {
        const char *name = t->instantiate.items[i];
        if (!PUSH(t->arena, &t->asked, (struct question){ASK_EXPRESSION, .text = name}) ||
            !kjit_map_put(t->arena, &instantiated, name, strlen(name), t))
            return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < t->guesses.kernels.count; i++) {
        struct guess guess = t->guesses.kernels.items[i];
        struct question question = {strchr(guess.name, '<') ? ASK_EXPRESSION : ASK_NAME, guess.scope,
                                    .text = guess.name};
        const char *whole = kjit_arena_format(t->arena, "%s%s", guess.scope->prefix, guess.name);
        if (!whole) return FAIL_NO_MEMORY();
        if (kjit_map_get(&instantiated, whole, strlen(whole))) continue;
        if (!PUSH(t->arena, &t->asked, question) ||
            !kjit_map_put(t->arena, &instantiated, whole, strlen(whole), t))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_translate(struct translation *t) {
    TRY(make_questions(t));
    for (;;) {
        TRY(run(t, PRODUCT_PROGRAM, &t->asked, &t->result));
        // Whoever is at fault, the user is to see only what the source alone gives.
        if (!t->result.compiled && t->asked.count && kjit_log_blames_probe(t->result.log))
            TRY(run(t, PRODUCT_PROGRAM, NULL, &t->result));
        const char *advice = "";
        bool again = false;
        TRY(kjit_log_tidy(t->arena, &t->stage, &t->result.log));
        if (t->result.compiled) return kjit_clock_check(&t->includes);
        TRY(kjit_attempt_next(&t->attempt, t->result.log, &again, &advice));
        if (!again) return kjit_fail_compile(t->request->recipe, t->result.log, advice);
        TRY(adopt_attempt(t, false));
    }
}

kjit_status kjit_translate_again(struct translation *t, enum product product, questions *asked,
                                 struct nvrtc_result *out) {
    do TRY(run(t, product, asked, out));
    while (!out->compiled && asked && kjit_probe_withdraw(out->log, asked));
    if (out->compiled || asked) return KJIT_OK;
    TRY(kjit_log_tidy(t->arena, &t->stage, &out->log));
    return kjit_fail_compile(t->request->recipe, out->log, "");
}
