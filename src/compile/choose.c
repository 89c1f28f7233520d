// Chooses between the compilers. NVRTC is taken wherever it reads a source as nvcc would, and nvcc for the
// rest. With no nvcc the rest is an error, so what is installed decides whether a module builds and never
// what it computes.
#include "compile/build.h"

#include "compile/meaning/differences.h"
#include "compile/nvrtc/library.h"
#include "compile/options/parts.h"
#include "image/host_options.h"

#define NVRTC_WAY "choose the compiler nvrtc (.compiler, KJIT_COMPILER or --compiler) to mean NVRTC's reading"

static kjit_status begin_unit(struct build *build, struct unit *unit, const struct includes *includes,
                              const char *reason) {
    const struct recipe *recipe = build->request->recipe;
    TRY(kjit_inquiry_begin(includes, unit == build->units ? recipe->instantiate : (string_vector){0},
                           &unit->inquiry));
    unit->code_run = (struct compiler_run){
        PRODUCT_CODE, reason, .relaxed_constexpr = recipe->nvcc_options & NVCC_RELAXED_CONSTEXPR};
    unit->code = (struct run_result){0};
    unit->guesses = true;
    return KJIT_OK;
}

// A lambda's __device__, or a macro for it, comes right after the captures.
static bool may_annotate_lambda(struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    for (struct token token, last = {0}, before = {0};
         (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END; before = last, last = token) {
        if (kjit_token_is(token, "delete") && kjit_token_is(kjit_token_peek(lexer), "[")) {
            kjit_token_next(&lexer);
            kjit_token_next(&lexer);
        }
        if (token.kind == TOKEN_WORD && kjit_token_is(last, "]") && !kjit_token_is(before, "]")) return true;
    }
    return kjit_bytes_have(text, "LAMBDA");
}

static bool may_have_extended_lambda(const struct recipe *recipe, const struct includes *includes) {
    for (size_t i = 0; i < recipe->options.count; i++)
        if (may_annotate_lambda(kjit_bytes(recipe->options.items[i]))) return true;
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        if (file->is_users && may_annotate_lambda(kjit_users_own_text(file))) return true;
    }
    return false;
}

// From C++20 nvcc has a global lerp, which beats a template of the user's. It refuses to call that one unless
// constexpr is relaxed.
static bool may_have_own_lerp(const struct recipe *recipe, const struct includes *includes) {
    for (size_t i = 0; kjit_recipe_standard(recipe) >= 20 && i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        struct lexer lexer = kjit_lexer(file->is_users ? kjit_users_own_text(file) : kjit_bytes(""));
        for (struct token token, last = {0}; (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END;
             last = token)
            if (kjit_token_is(token, "lerp") && !kjit_token_among(last, ": .") &&
                !(kjit_token_among(last, "return ( = ,") && kjit_token_is(kjit_token_peek(lexer), "(")))
                return true;
    }
    return false;
}

static kjit_status begin_nvcc(struct build *build, const char *reason) {
    build->compiler = COMPILER_NVCC;
    build->nvcc_id = kjit_nvcc_id(&build->nvcc, NULL);
    EACH_UNIT(unit, build) {
        TRY(kjit_nvcc_input_make(&unit->source, &build->nvcc, &unit->nvcc));
        TRY(begin_unit(build, unit, &unit->nvcc.includes, reason));
        unit->may_hide_host_code = false;
        unit->code_run.extended_lambdas =
            may_have_extended_lambda(build->request->recipe, &unit->nvcc.includes);
        unit->may_relax = !unit->code_run.relaxed_constexpr &&
                          !may_have_own_lerp(build->request->recipe, &unit->nvcc.includes);
        // With a run spent, there is no room to wait until nvcc asks for this, and then to check the result.
        if (unit->runs == 1 && unit->may_relax && kjit_word_among(&unit->nvrtc.words, "constexpr std")) {
            unit->code_run.relaxed_constexpr = true;
            unit->guesses = false;
        }
    }
    return KJIT_OK;
}

static const char *describe(struct build *build, struct finding finding, const char *name) {
    return kjit_arena_format(&build->arena, "%s:%zu: %s", name, finding.line, finding.what);
}

// Whether only host code is in the way, as far as the log shows.
static bool may_be_fenced(const diagnostics *log) {
    for (size_t i = 0; i < log->count; i++)
        if (kjit_diagnostic_is_host_code(&log->items[i]) ||
            kjit_bytes_have(log->items[i].message, "open source file"))
            return true;
    return false;
}

static kjit_status fail_without_nvcc(struct build *build, const char *obstacle) {
    struct arena *arena = &build->arena;
    const char *log = build->nvrtc_refusal;
    diagnostics errors = {0};
    if (log) TRY(kjit_diagnostics_read(arena, log, &errors));
    if (!log)
        log = kjit_arena_format(arena, "%s:%zu: error: NVRTC would read this differently from nvcc: %s\n",
                                build->choice.file, build->choice.line, build->choice.what);
    const char *advice = kjit_arena_format(
        arena, "note: %s, but %s. Install nvcc and g++, or ship a cache that `kjit build` has filled%s",
        build->nvrtc_refusal ? "nvcc takes source that NVRTC refuses" : "nvcc would compile it", obstacle,
        !build->nvrtc_refusal ? ", or " NVRTC_WAY "."
        : may_be_fenced(&errors)
            ? ". Host code that no kernel uses can go between `#ifndef __CUDACC_RTC__` and `#endif`; "
              "what a kernel does use needs __device__, or its folder in -I."
            : ".");
    return log && advice ? kjit_fail_compile(build->request->recipe, log, advice) : FAIL_NO_MEMORY();
}

kjit_status kjit_turn_to_nvcc(struct build *build, struct finding why, const char *refusal) {
    if (refusal && strstr(refusal, WRONG_POW) && strstr(why.what, "\"pow\"")) {
        why.what = "pow(float, int) is a float under NVRTC, and a double under nvcc or after std::";
        refusal = NULL;
    }
    build->choice = why;
    build->nvrtc_refusal = refusal;
    kjit_status status = kjit_nvcc_find(&build->arena, build->request->toolkit,
                                        build->request->recipe->host_compiler, &build->nvcc);
    if (status == KJIT_ERROR_UNAVAILABLE) return fail_without_nvcc(build, kjit_last_error());
    TRY(status);
    const char *reason = describe(build, why, kjit_file_name(why.file));
    return reason ? begin_nvcc(build, reason) : FAIL_NO_MEMORY();
}

// With no nvcc to go to, NVRTC is tried after all: its errors say more.
static kjit_status find_host_program(struct build *build, struct finding *found) {
    EACH_UNIT(unit, build)
        if (!found->what) TRY(kjit_find_host_program(&unit->source, found));
    kjit_status status = found->what ? kjit_nvcc_find(&build->arena, build->request->toolkit,
                                                      build->request->recipe->host_compiler, &build->nvcc)
                                     : KJIT_OK;
    if (status == KJIT_ERROR_UNAVAILABLE) found->what = NULL;
    return status == KJIT_ERROR_UNAVAILABLE ? KJIT_OK : status;
}

kjit_status kjit_choose_compiler(struct build *build) {
    enum compiler asked = build->request->recipe->compiler;
    struct finding found = {0};
    if (asked == COMPILER_NVCC) {
        TRY(kjit_nvcc_find(&build->arena, build->request->toolkit, build->request->recipe->host_compiler,
                           &build->nvcc));
        return begin_nvcc(build, "it was asked for");
    }
    if (asked == COMPILER_AUTO) TRY(find_host_program(build, &found));
    EACH_UNIT(unit, build) {
        if (found.what) break;
        TRY(kjit_nvrtc_input_make(&unit->source, &unit->nvrtc));
        if (asked == COMPILER_AUTO) TRY(kjit_find_difference(&unit->nvrtc, &found));
    }
    if (found.what) return kjit_turn_to_nvcc(build, found, NULL);
    build->compiler = COMPILER_NVRTC;
    EACH_UNIT(unit, build) {
        TRY(begin_unit(build, unit, &unit->nvrtc.includes, "for the code"));
        unit->may_hide_host_code = asked == COMPILER_AUTO && unit->nvrtc.hides_host_code;
    }
    return kjit_nvrtc_check_arch(build->request->toolkit, build->request->arch);
}

// The compiler with fewer errors understood more of the source. Host code stops NVRTC from understanding.
static bool nvrtc_helps_more(const diagnostics *nvrtc, const diagnostics *nvcc) {
    const struct diagnostic *ours = kjit_first_error(nvrtc), *theirs = kjit_first_error(nvcc);
    // NVRTC quotes a line as it was written, and nvcc as it was preprocessed.
    bool agree = ours && theirs && ours->line == theirs->line;
    return !theirs || (!may_be_fenced(nvrtc) && kjit_error_count(nvrtc) < kjit_error_count(nvcc) + agree);
}

kjit_status kjit_fail_after_nvcc(struct build *build, const char *log, bool ran) {
    const struct recipe *recipe = build->request->recipe;
    diagnostics nvrtc, nvcc;
    if (!ran) TRY(kjit_nvrtc_check_arch(build->request->toolkit, build->request->arch));
    if (!ran && recipe->compiler == COMPILER_NVCC) return FAIL(KJIT_ERROR_UNAVAILABLE, "%s", log);
    if (!ran) return fail_without_nvcc(build, log);
    if (recipe->compiler == COMPILER_NVCC) return kjit_fail_compile(recipe, log, "");
    if (build->nvrtc_refusal) {
        TRY(kjit_diagnostics_read(&build->arena, build->nvrtc_refusal, &nvrtc));
        TRY(kjit_diagnostics_read(&build->arena, log, &nvcc));
        return kjit_fail_compile(recipe, nvrtc_helps_more(&nvrtc, &nvcc) ? build->nvrtc_refusal : log, "");
    }
    const char *reason = describe(build, build->choice, build->choice.file);
    const char *advice = reason
                             ? kjit_arena_format(&build->arena, "note: nvcc compiled it because of %s%s",
                                                 reason, build->units->nvrtc.prelude ? "; or " NVRTC_WAY : "")
                             : NULL;
    return advice ? kjit_fail_compile(recipe, log, advice) : FAIL_NO_MEMORY();
}

// The reason is saved with the code, and may quote a message that has real paths.
static kjit_status drop_folders(struct arena *arena, string_vector folders, const char **text) {
    for (size_t i = 0; i < folders.count; i++) {
        const char *start = kjit_arena_format(arena, "%s/", folders.items[i]);
        if (!start) return FAIL_NO_MEMORY();
        if (*folders.items[i]) TRY(kjit_replace(arena, text, start, ""));
    }
    return KJIT_OK;
}

static kjit_status record_nvcc(struct build *build, struct choice *choice) {
    struct arena *arena = &build->image->arena;
    const string_vector *folders = &build->table.system_dirs;
    choice->version = kjit_arena_string(arena, build->nvcc.version);
    choice->reason = build->choice.what ? describe(build, build->choice, kjit_file_name(build->choice.file))
                                        : "it was asked for";
    choice->reason = choice->reason ? kjit_arena_string(arena, choice->reason) : NULL;
    choice->preprocessor = kjit_arena_string(arena, build->units->nvcc.reading.preprocessor);
    if (!choice->version || !choice->reason || !choice->preprocessor) return FAIL_NO_MEMORY();
    TRY(drop_folders(arena, build->request->recipe->roots, &choice->reason));
    TRY(drop_folders(arena, *folders, &choice->reason));
    choice->nvcc_options = NVCC_RELAXED_CONSTEXPR | NVCC_CXX11 | ALL_HOST_GROUPS;
    choice->nvcc_id =
        kjit_with_host_options(kjit_nvcc_id(&build->nvcc, choice->preprocessor), build->request->recipe);
    for (size_t i = build->request->toolkit->include_dirs.count; i < folders->count; i++)
        TRY(kjit_strings_add(arena, &choice->host_dirs, kjit_arena_string(arena, folders->items[i])));
    if (kjit_digest_equal(build->nvcc_id, kjit_nvcc_id(&build->nvcc, NULL))) return KJIT_OK;
    return kjit_files_distrust(&build->table, "nvcc or its host compiler was replaced during the compile");
}

kjit_status kjit_record_choice(struct build *build) {
    struct choice *choice = &build->image->choice;
    choice->compiler = build->compiler;
    if (build->compiler == COMPILER_NVCC) return record_nvcc(build, choice);
    choice->version = build->request->toolkit->version;
    choice->reason = build->request->recipe->compiler == COMPILER_NVRTC ? "it was asked for"
                                                                        : "it reads the source as nvcc would";
    EACH_UNIT(unit, build) {
        if (kjit_word_among(&unit->nvrtc.words, "__cplusplus")) choice->nvcc_options |= NVCC_CXX11;
        for (size_t i = 0; build->request->recipe->compiler == COMPILER_AUTO && i < HOST_GROUP_COUNT; i++)
            if (kjit_find_host_macro(&unit->nvrtc.words, i)) choice->nvcc_options |= kjit_host_group_bit(i);
    }
    return KJIT_OK;
}
