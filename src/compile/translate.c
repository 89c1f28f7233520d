#include "compile/translate.h"

#include "compile/messages.h"
#include "compile/parts.h"
#include "compile/tokens.h"
#include "compile/trace.h"

static kjit_status add(struct arena *arena, string_vector *list, const char *text) {
    return text && PUSH(arena, list, text) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_options(const struct translation *t, enum product product, string_vector *options) {
    const struct recipe *recipe = t->request->recipe;
    const struct toolkit *toolkit = t->request->toolkit;
    struct arch arch = t->request->arch;
    char target[ARCH_TEXT_SIZE];
    arch.ptx_only |= product == PRODUCT_ANSWERS || product == PRODUCT_LTO_IR;
    kjit_arch_text(arch, target);
    TRY(add(t->arena, options, kjit_arena_format(t->arena, "--gpu-architecture=%s", target)));
    for (size_t i = 0; i < recipe->options.count; i++) {
        const char *option = recipe->options.items[i];
        if (!kjit_option_is_kjits(option)) TRY(add(t->arena, options, option));
    }
    for (size_t i = 0; i < t->attempt.options.count; i++)
        TRY(add(t->arena, options, t->attempt.options.items[i]));
    // It costs nothing, and lets one cache entry serve the emulator and the sanitizer too.
    if (!kjit_recipe_option(recipe, OPTION_DEBUG)) TRY(add(t->arena, options, OPTION_LINE_INFO));
    if (kjit_recipe_links(recipe)) TRY(add(t->arena, options, OPTION_RELOCATABLE));
    if (product == PRODUCT_LTO_IR) TRY(add(t->arena, options, OPTION_LTO));
    if (product == PRODUCT_ANSWERS && !kjit_recipe_option(recipe, "--disable-warnings"))
        TRY(add(t->arena, options, "--disable-warnings"));
    if (!kjit_recipe_option(recipe, "--modify-stack-limit"))
        TRY(add(t->arena, options, "--modify-stack-limit=false"));
    if (!kjit_nvrtc_since(toolkit, 12, 9)) return KJIT_OK;
    // NVRTC's own cache calls cuInit, after which a forked child cannot use CUDA.
    TRY(add(t->arena, options, "--no-cache"));
    // Without a seed, private names hold the process id. Each part needs its own.
    struct bytes text = t->source.text;
    uint32_t seed = (uint32_t)kjit_hash(text.data, text.size) / 2;
    return add(t->arena, options, kjit_arena_format(t->arena, "--frandom-seed=%u", seed));
}

static kjit_status make_job(struct translation *t, enum product product, const questions *asked,
                            struct nvrtc_job *job) {
    *job = (struct nvrtc_job){0};
    TRY(add_options(t, product, &job->options));
    TRY(kjit_stage(&t->stage, t->attempt.prelude, job));
    const char *mark =
        strcmp(job->name, t->source.name) == 0 ? "" : kjit_stage_mark(&t->stage, &t->source, 1);
    if (!mark) return FAIL_NO_MEMORY();
    const char *assertions =
        t->includes.source.root == ROOT_SOURCE ? t->request->recipe->assertions.data : NULL;
    bool asserts = assertions && *assertions;
    job->source =
        kjit_arena_format(t->arena, "%s%s%s%s", mark, kjit_file_compiled(&t->source).data,
                          asserts ? "\n\n#line 1 \"<assertions>\"\n" : "", asserts ? assertions : "");
    if (!job->source) return FAIL_NO_MEMORY();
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

static kjit_status run_once(struct translation *t, enum product product, const questions *asked,
                            struct nvrtc_result *out) {
    struct nvrtc_job job;
    struct trace trace;
    TRY(make_job(t, product, asked, &job));
    kjit_status status = kjit_trace_start(&t->includes, t->stage.scratch, &job, &trace);
    if (status == KJIT_OK) status = kjit_nvrtc_run(t->arena, t->request->toolkit, &job, out);
    if (status == KJIT_OK) status = kjit_trace_learn(&t->includes, &trace, t->stage.copies, out);
    kjit_trace_end(&trace);
    return status;
}

static kjit_status run(struct translation *t, enum product product, questions *asked,
                       struct nvrtc_result *out) {
    size_t known;
    do {
        known = t->includes.files.count;
        TRY(run_once(t, product, asked, out));
    } while (found_too_late(t, known, out));
    if (out->bad_option)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s refuses an option of module %s: %s",
                    t->request->toolkit->info.version, t->request->recipe->name, out->log);
    return out->compiled && asked ? kjit_probe_read(t->arena, out->symbols + t->instantiate.count, asked)
                                  : KJIT_OK;
}

static kjit_status adopt_attempt(struct translation *t) {
    for (size_t i = 0; i < t->files.count; i++)
        if (t->attempt.texts[i].data != t->files.items[i]->text.data)
            t->files.items[i]->compiled = t->attempt.texts[i];
    if (t->attempt.prelude) TRY(kjit_includes_add_text(&t->includes, t->attempt.prelude));
    TRY(kjit_includes_add_options(&t->includes, t->attempt.options));
    return kjit_includes_settle(&t->includes);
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
    return adopt_attempt(t);
}

kjit_status kjit_translation_begin(struct places *places, struct scratch *scratch, struct named_bytes source,
                                   uint32_t root, struct translation *t) {
    const struct recipe *recipe = places->request->recipe;
    *t = (struct translation){
        .arena = places->arena,
        .request = places->request,
        .source = {.name = source.name, .text = source.contents, .is_users = true},
        .stage = {.includes = &t->includes, .scratch = scratch, .copies = "", .shown = ""},
    };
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
        if (t->result.compiled) return KJIT_OK;
        TRY(kjit_attempt_next(&t->attempt, t->result.log, &again, &advice));
        if (!again) return kjit_fail_compile(t->request->recipe, t->result.log, advice);
        TRY(adopt_attempt(t));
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
