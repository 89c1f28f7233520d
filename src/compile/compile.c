// The loop that compiles a module. next_step says which run of a compiler is owed first, the run is made,
// and its result settles what is owed next. Most sources take one run, and none takes more than MOST_RUNS.
#include "compile/build.h"

#include "base/log.h"
#include "compile/link/link.h"
#include "compile/meaning/differences.h"
#include "compile/part_cache.h"
#include "compile/signatures/symbols.h"

struct step {
    enum { STEP_NONE, STEP_RUN, STEP_LINK } kind;
    struct unit *unit;
    struct compiler_run run;
    // Takes the result, and the diagnostics in its log.
    kjit_status (*take)(struct build *, struct unit *, const struct run_result *, const diagnostics *);
};

static bool has_run_left(const struct unit *unit) {
    return unit->runs < MOST_RUNS;
}

static bool is_auto(const struct build *build) {
    return build->request->recipe->compiler == COMPILER_AUTO;
}

// -default-device lets a kernel use host code, which nvcc refuses. Types from the emptied headers are errors
// too, after which the compiler may misread a declaration, so only a line with no other error counts.
static kjit_status take_host_code(struct build *build, struct unit *unit, const struct run_result *result,
                                  const diagnostics *log) {
    (void)result;
    unit->may_hide_host_code = false;
    for (const struct diagnostic *error = log->items; error && error < log->items + log->count; error++) {
        bool stands_alone = kjit_diagnostic_is_host_code(error);
        for (const struct diagnostic *other = log->items; stands_alone && other < log->items + log->count;
             other++)
            stands_alone = other->severity != SEVERITY_ERROR || kjit_diagnostic_is_host_code(other) ||
                           other->line > error->line || other->line + 1 < error->line;
        if (!stands_alone) continue;
        struct finding why;
        const char *refusal = kjit_arena_format(&build->arena, "%.*s\n", BYTES_ARGS(error->text));
        TRY(kjit_finding_of(&build->arena, error, "NVRTC refuses it: ", &why));
        return refusal ? kjit_turn_to_nvcc(build, why, refusal) : FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status take_refusal(struct build *build, const struct unit *refused, const char *text,
                                const diagnostics *log) {
    const struct diagnostic *error = kjit_first_error(log);
    if (build->compiler == COMPILER_NVCC) return kjit_fail_after_nvcc(build, text, true);
    // The assembler is the same for both.
    bool nvcc_may_help = is_auto(build) && error && error->line;
    EACH_UNIT(unit, build) nvcc_may_help = nvcc_may_help && has_run_left(unit);
    bool is_typo = false;
    if (nvcc_may_help) TRY(kjit_is_typo(&refused->nvrtc, log, &is_typo));
    if (!nvcc_may_help || is_typo) return kjit_fail_compile(build->request->recipe, text, "");
    struct finding why;
    TRY(kjit_finding_of(&build->arena, error, "NVRTC refuses it: ", &why));
    return kjit_turn_to_nvcc(build, why, text);
}

// nvcc compiles a call from device code to a host function to nothing. It only warns where the caller is
// __host__ __device__, and says nothing where the caller is constexpr, as all of std::complex is in C++20.
static bool may_drop_calls(const struct build *build, const struct unit *unit) {
    enum { HOST_CALL = 20011, LAST_HOST_CALL = 20015, DEFAULTED_FUNCTION = 20012 };
    if (build->compiler != COMPILER_NVCC) return false;
    for (size_t i = 0; i < unit->log.count; i++) {
        unsigned number = unit->log.items[i].number;
        if (number >= HOST_CALL && number <= LAST_HOST_CALL && number != DEFAULTED_FUNCTION) return true;
    }
    bool asked_for = build->request->recipe->nvcc_options & NVCC_RELAXED_CONSTEXPR;
    return unit->code_run.relaxed_constexpr && (!asked_for || kjit_bytes_have(unit->code.ptx, "/complex\""));
}

static kjit_status take_code(struct build *build, struct unit *unit, const struct run_result *result,
                             const diagnostics *log) {
    struct compiler_run *run = &unit->code_run;
    struct finding ignored = {0};
    if (result->shortcut_failed) {
        run->no_shortcuts = true;
        run->reason = "without the precompiled header or the separate assembler";
        return KJIT_OK;
    }
    if (build->compiler == COMPILER_NVCC && !result->compiled && !run->extended_lambdas &&
        strstr(result->log, "extended-lambda")) {
        run->extended_lambdas = true;
        run->reason = "it has an extended lambda";
        return KJIT_OK;
    }
    // Kernels may call any constexpr function, if a run is left to check that too.
    if (build->compiler == COMPILER_NVCC && unit->runs == 1 && unit->may_relax &&
        strstr(result->log, "--expt-relaxed-constexpr")) {
        run->relaxed_constexpr = true;
        run->reason = "device code calls a constexpr function of the host's";
        unit->guesses = false;
        return KJIT_OK;
    }
    if (!result->compiled && !kjit_first_error(log) && unit->guesses && unit->inquiry.first.count &&
        has_run_left(unit)) {
        kjit_log(build->request->log, KJIT_LOG_DEBUG, "%s", result->log);
        run->reason = "without the probe, which had the only errors";
        unit->guesses = false;
        return KJIT_OK;
    }
    if (!result->compiled) return take_refusal(build, unit, result->log, log);
    if (build->compiler == COMPILER_NVRTC && is_auto(build))
        TRY(kjit_find_ignored(&unit->nvrtc, log, &ignored));
    if (ignored.what) return kjit_turn_to_nvcc(build, ignored, NULL);
    unit->code = *result;
    unit->log = *log;
    unit->may_drop_calls = may_drop_calls(build, unit);
    unit->inquiry.ptx = result->ptx;
    unit->inquiry.instantiated = result->symbols;
    if (!unit->guesses || !unit->inquiry.first.count) return KJIT_OK;
    return kjit_probe_read_symbols(&build->arena, result->symbols + unit->inquiry.instantiate.count,
                                   &unit->inquiry.first);
}

static kjit_status take_lto_ir(struct build *build, struct unit *unit, const struct run_result *result,
                               const diagnostics *log) {
    (void)log;
    unit->code.lto_ir = result->lto_ir;
    return result->lto_ir.size ? KJIT_OK : kjit_fail_compile(build->request->recipe, result->log, "");
}

static kjit_status take_raw_ptx(struct build *build, struct unit *unit, const struct run_result *result,
                                const diagnostics *log) {
    const struct recipe *recipe = build->request->recipe;
    struct finding call = {unit->file.name, 1,
                           "kjit could not check whether device code reaches a host function"};
    (void)log;
    unit->may_drop_calls = unit->lacks_signatures = false;
    if (result->compiled) TRY(kjit_find_dropped_call(&build->arena, result->ptx, &call));
    if (!call.what) {
        TRY(kjit_probe_read_symbols(&build->arena, result->symbols + unit->inquiry.instantiate.count,
                                    &unit->asked));
        return kjit_signatures_accept(&build->arena, &unit->asked);
    }
    const struct named_file *file = kjit_names_find(&build->table.names, call.file);
    if (file) call.file = file->path;
    TRY(kjit_names_reveal(&build->table.names, build->table.system_dirs, &call.file));
    const char *text = kjit_arena_format(&build->arena, "%s%s:%zu: error: %s\n", unit->code.log, call.file,
                                         call.line, call.what);
    if (!text) return FAIL_NO_MEMORY();
    return kjit_fail_compile(
        recipe, text,
        recipe->nvcc_options & NVCC_RELAXED_CONSTEXPR || !unit->code_run.relaxed_constexpr
            ? "note: nvcc would leave the call out, and the kernel would compute something else."
            : "note: nvcc would leave the call out, and the kernel would compute something else. If "
              "no kernel ever makes it, pass --expt-relaxed-constexpr.");
}

static kjit_status take_answers(struct build *build, struct unit *unit, const struct run_result *result,
                                const diagnostics *log) {
    (void)result;
    unit->lacks_signatures = false;
    TRY(kjit_probe_read_errors(&build->arena, log, &unit->asked));
    return kjit_signatures_accept(&build->arena, &unit->asked);
}

static struct step run_again(struct unit *unit, enum product product, const char *reason,
                             kjit_status (*take)(struct build *, struct unit *, const struct run_result *,
                                                 const diagnostics *)) {
    struct step step = {STEP_RUN, unit, unit->code_run, take};
    step.run.product = product;
    step.run.reason = reason;
    return step;
}

// In the order of need. The last is left out if the budget is spent.
static struct step next_step(struct build *build) {
    bool lto = kjit_recipe_option(build->request->recipe, OPTION_LTO);
    EACH_UNIT(unit, build)
        if (unit->may_hide_host_code)
            return run_again(unit, PRODUCT_HOST_CODE, "to look for host code", take_host_code);
    EACH_UNIT(unit, build)
        if (!unit->code.compiled) return run_again(unit, PRODUCT_CODE, unit->code_run.reason, take_code);
    EACH_UNIT(unit, build)
        if (lto && !unit->code.lto_ir.size) return run_again(unit, PRODUCT_LTO_IR, "for -dlto", take_lto_ir);
    if (!build->listed) return (struct step){.kind = STEP_LINK};
    EACH_UNIT(unit, build)
        if (unit->may_drop_calls)
            return run_again(unit, PRODUCT_RAW_PTX, "to look for calls to the host", take_raw_ptx);
    EACH_UNIT(unit, build)
        if (unit->lacks_signatures && has_run_left(unit))
            return run_again(unit, PRODUCT_ANSWERS, "for the signatures that were not guessed", take_answers);
    return (struct step){.kind = STEP_NONE};
}

static kjit_status add_questions(struct build *build, struct unit *unit, struct compiler_run *run) {
    struct arena *arena = &build->arena;
    for (size_t i = 0; run->product != PRODUCT_HOST_CODE && i < unit->inquiry.instantiate.count; i++)
        TRY(kjit_strings_add(arena, &run->expressions,
                             kjit_arena_format(arena, "&%s", unit->inquiry.instantiate.items[i])));
    if (run->product == PRODUCT_CODE && unit->guesses)
        return kjit_probe_ask(arena, &unit->inquiry.first, run);
    if (run->product != PRODUCT_ANSWERS && run->product != PRODUCT_RAW_PTX) return KJIT_OK;
    TRY(kjit_signatures_ask(arena, &build->kernels, &unit->inquiry, run->product == PRODUCT_RAW_PTX,
                            &unit->asked));
    return kjit_probe_ask(arena, &unit->asked, run);
}

static kjit_status run_or_recall(struct build *build, struct unit *unit, const struct compiler_run *run,
                                 struct run_result *out) {
    bool is_nvcc = build->compiler == COMPILER_NVCC, recalled;
    kjit_status status = kjit_part_cache_find(build, unit, run, out, &recalled);
    if (status == KJIT_OK && !recalled)
        status = is_nvcc ? kjit_nvcc_compile(&unit->source, &unit->nvcc, run, out)
                         : kjit_nvrtc_compile(&unit->source, &unit->nvrtc, run, out);
    kjit_log(build->request->log, KJIT_LOG_DEBUG, "%s: %s %s (%s)", unit->file.name,
             recalled ? "reused a run of" : "ran", is_nvcc ? "nvcc" : "NVRTC", run->reason);
    return status == KJIT_OK && !recalled ? kjit_part_cache_note(build, unit, run, out) : status;
}

static kjit_status run_compiler(struct build *build, struct step step) {
    struct unit *unit = step.unit;
    struct run_result result = {.log = ""};
    diagnostics log;
    if (!has_run_left(unit))
        return FAIL(KJIT_ERROR_COMPILE,
                    "cannot build module %s: %s would need a fourth run of a compiler (%s); choosing "
                    "nvrtc or nvcc as its compiler saves one",
                    build->request->recipe->name, unit->file.name, step.run.reason);
    unit->runs++;
    TRY(add_questions(build, unit, &step.run));
    kjit_status status = run_or_recall(build, unit, &step.run, &result);
    if (status == KJIT_ERROR_UNAVAILABLE && build->compiler == COMPILER_NVCC) {
        const char *obstacle = kjit_arena_string(&build->arena, kjit_last_error());
        return obstacle ? kjit_fail_after_nvcc(build, obstacle, false) : FAIL_NO_MEMORY();
    }
    TRY(status);
    if (step.run.product == PRODUCT_CODE) unit->anonymous_log = result.log;
    TRY(kjit_names_reveal(&build->table.names, build->table.system_dirs, &result.log));
    TRY(kjit_diagnostics_read(&build->arena, result.log, &log));
    return step.take(build, unit, &result, &log);
}

static kjit_status link_and_list(struct build *build) {
    struct arena *arena = &build->arena;
    const struct run_result **codes = kjit_arena_alloc(arena, build->unit_count, sizeof *codes);
    struct inquiry **inquiries = kjit_arena_alloc(arena, build->unit_count, sizeof *inquiries);
    struct run_result whole = {.log = "", .ptx = build->units->code.ptx, .cubin = build->units->code.cubin};
    bool has_device_runtime = false;
    if (!codes || !inquiries) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < build->unit_count; i++) {
        codes[i] = &build->units[i].code;
        inquiries[i] = &build->units[i].inquiry;
    }
    if (kjit_recipe_links(build->request->recipe))
        TRY(kjit_link(arena, build->request, codes, &whole, &has_device_runtime));
    if (has_device_runtime)
        build->image->toolchain.compiler = kjit_toolchain_with_runtime(build->request->toolkit);
    build->link_log = whole.log;
    build->listed = true;
    TRY(kjit_arena_keep(&build->image->arena, whole.ptx, &build->image->ptx));
    TRY(kjit_arena_keep(&build->image->arena, whole.cubin, &build->image->cubin));
    TRY(kjit_symbols_list(arena, build->image, inquiries, build->unit_count, &build->kernels));
    EACH_UNIT(unit, build) {
        for (size_t i = 0; i < build->kernels.count; i++)
            unit->lacks_signatures |= !build->kernels.items[i].is_private &&
                                      !build->kernels.items[i].answer &&
                                      build->kernels.items[i].source == &unit->inquiry;
    }
    return KJIT_OK;
}

kjit_status kjit_run_compilers(struct build *build) {
    for (struct step step; (step = next_step(build)).kind != STEP_NONE;)
        TRY(step.kind == STEP_RUN ? run_compiler(build, step) : link_and_list(build));
    return kjit_files_confirm(&build->table);
}
