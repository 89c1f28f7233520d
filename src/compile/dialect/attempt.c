// The first attempt takes the source as it stands. Each later one answers the errors of the one before.
#include "compile/dialect/extensions.h"
#include "compile/dialect/setup.h"

enum { MAX_ATTEMPTS = 12 };

struct dialect {
    struct program program;
    struct setup setup;
    int attempts;
    bool respells;
};

kjit_status kjit_attempt_first(struct arena *arena, const struct unit *unit, struct attempt *out) {
    *out = (struct attempt){.texts = kjit_arena_alloc(arena, unit->file_count, sizeof *out->texts),
                            .state = kjit_arena_alloc(arena, 1, sizeof *out->state)};
    if (!out->texts || !out->state) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < unit->file_count; i++) out->texts[i] = unit->files[i].contents;
    out->state->attempts = 1;
    TRY(kjit_program_read(arena, unit, &out->state->program));
    TRY(kjit_setup_begin(&out->state->program, unit->options, &out->state->setup));
    return kjit_setup_apply(&out->state->setup, out);
}

static kjit_status respell(struct dialect *state, struct bytes *text, bool *changed) {
    struct respelled respelled;
    TRY(kjit_respell_extensions(state->program.arena, *text, &respelled));
    state->setup.extensions |= respelled.text.data != text->data;
    if (respelled.needs_cxx20 && !state->setup.cxx20) state->setup.cxx20 = *changed = true;
    *text = respelled.text;
    return KJIT_OK;
}

// Sorts the declarations by what is known now, and notes whether any text comes out differently.
static kjit_status rewrite(struct attempt *attempt, bool *changed) {
    struct program *program = &attempt->state->program;
    TRY(kjit_sort_declarations(program));
    for (size_t i = 0; i < program->file_count; i++) {
        struct bytes text;
        TRY(kjit_rewrite(program, &program->files[i], &text));
        if (attempt->state->respells) TRY(respell(attempt->state, &text, changed));
        if (same_text(text, attempt->texts[i])) continue;
        // A text that has come back to what it was is news to the caller too.
        if (text.data == program->files[i].given->contents.data)
            text.data = kjit_arena_copy(program->arena, text.data, text.size);
        if (!text.data) return FAIL_NO_MEMORY();
        attempt->texts[i] = text;
        *changed = true;
    }
    return KJIT_OK;
}

static kjit_status remove_host_code(struct attempt *attempt, const error_vector *errors, bool *changed) {
    struct program *program = &attempt->state->program;
    program->files[0].suspect = attempt->state->setup.rewritten = true;
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        struct source_file *file = kjit_program_file(program, error->file);
        if (file) file->suspect = true;
    }
    return rewrite(attempt, changed);
}

static kjit_status supply_names(struct attempt *attempt, const error_vector *errors, bool *changed) {
    return kjit_setup_supply_names(&attempt->state->setup, errors, changed);
}

// Only where the errors are about the user's own text, and the host code, which may use anything, is gone.
static kjit_status respell_extensions(struct attempt *attempt, const error_vector *errors, bool *changed) {
    struct dialect *state = attempt->state;
    for (size_t i = 0; i < errors->count && !state->respells; i++) {
        if (!kjit_program_file(&state->program, errors->items[i].file)) continue;
        state->respells = true;
        TRY(rewrite(attempt, changed));
    }
    return KJIT_OK;
}

static kjit_status blame_declarations(struct attempt *attempt, const error_vector *errors, bool *changed) {
    bool learned = false;
    for (size_t i = 0; i < errors->count; i++)
        TRY(kjit_blame(&attempt->state->program, &errors->items[i], &learned));
    return learned ? rewrite(attempt, changed) : KJIT_OK;
}

// For host code that a macro or the toolkit hides, and marks that depend on __NVCC__.
static kjit_status take_host_code_for_device(struct attempt *attempt, const error_vector *errors,
                                             bool *changed) {
    struct dialect *state = attempt->state;
    bool host_code = false;
    for (size_t i = 0; i < errors->count; i++) {
        if (kjit_is_unmarked_kernel(&state->program, &errors->items[i])) return KJIT_OK;
        host_code |= errors->items[i].kind == ERROR_HOST_CODE;
    }
    if (host_code && !state->setup.default_device) state->setup.default_device = *changed = true;
    return KJIT_OK;
}

kjit_status kjit_attempt_next(struct attempt *attempt, const char *log, bool *again, const char **advice) {
    // One remedy at a time: until the host code is gone, most errors are about it.
    static kjit_status (*const remedies[])(struct attempt *, const error_vector *, bool *) = {
        remove_host_code, supply_names, respell_extensions, blame_declarations, take_host_code_for_device};
    struct dialect *state = attempt->state;
    struct arena *arena = state->program.arena;
    error_vector errors;
    *again = false;
    *advice = "";
    TRY(kjit_read_errors(arena, log, &errors));
    if (errors.count == 0) return KJIT_OK;
    if (state->attempts++ == 1) TRY(kjit_program_parse(&state->program));
    // Such a character can hide a `__global__`, and no remedy must take its kernel for host code.
    TRY(kjit_advise_on_characters(&state->program, &errors, advice));
    if (**advice) return KJIT_OK;
    if (state->attempts > MAX_ATTEMPTS) return kjit_advise(&state->program, &errors, advice);
    for (size_t i = 0; i < COUNT_OF(remedies) && !*again; i++) TRY(remedies[i](attempt, &errors, again));
    TRY(kjit_setup_adjust(&state->setup, &errors, again));
    return *again ? kjit_setup_apply(&state->setup, attempt) : kjit_advise(&state->program, &errors, advice);
}
