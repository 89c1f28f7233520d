// The first attempt takes the source as it stands. Each later one answers the errors of the one before.
#include "base/buffer.h"
#include "compile/dialect/program.h"
#include "compile/dialect/standins.h"

enum { MAX_ATTEMPTS = 12 };

struct dialect {
    struct program program;
    int attempts;
    struct map c_names, std_names; // Filled on first need.
    string_vector headers;         // Stand-ins that the source uses without including them.
    string_vector absent;          // What a stand-in takes from libcu++, and this release of it lacks.
    bool default_device, thrust, int128, long_long;
};

static kjit_status add_header(struct dialect *state, const char *header) {
    for (size_t i = 0; i < state->headers.count; i++)
        if (state->headers.items[i] == header) return KJIT_OK;
    return PUSH(state->program.arena, &state->headers, header) ? KJIT_OK : FAIL_NO_MEMORY();
}

struct implicit_use {
    const struct map *names;
    const char *headers[2];
    bool clashes; // The source gives one of the names a meaning of its own.
};

static void find_implicit_in(const struct words *words, struct implicit_use *use) {
    for (const struct word *word = words->items; word && word < words->items + words->count; word++) {
        if (word->kind != WORD_NAME) continue;
        const char *header = kjit_map_get(use->names, word->text.data, word->text.size);
        if (!header) continue;
        use->headers[use->headers[0] && use->headers[0] != header] = header;
        use->clashes |= word_is(word + 1, "=");
    }
}

static void find_implicit(const struct outline *outline, struct implicit_use *use) {
    find_implicit_in(&outline->code, use);
    find_implicit_in(&outline->conditions, use);
    for (size_t i = 0; i < outline->macros.count; i++) {
        const struct macro *macro = &outline->macros.items[i];
        find_implicit_in(&macro->body, use);
        use->clashes |= names_has(use->names, macro->name) && !macro->guarded;
    }
}

// These cannot wait for an error: `#if INT_MAX > 32767` and `#ifndef M_PI` would give none.
static kjit_status add_implicit_macros(struct dialect *state) {
    struct program *program = &state->program;
    struct map names;
    TRY(kjit_standin_names(program->arena, STANDINS_IMPLICIT, &names));
    struct implicit_use use = {.names = &names};
    find_implicit(&program->options, &use);
    for (size_t i = 0; i < program->file_count; i++) find_implicit(&program->files[i].outline, &use);
    for (size_t i = 0; i < COUNT_OF(use.headers) && use.headers[i] && !use.clashes; i++)
        TRY(add_header(state, use.headers[i]));
    return KJIT_OK;
}

// Whether an #include that is still in force passes `test`.
static bool includes(const struct dialect *state, bool (*test)(struct bytes)) {
    const struct program *program = &state->program;
    for (const struct source_file *file = program->files; file < program->files + program->file_count;
         file++) {
        for (size_t i = 0; i < file->outline.directives.count; i++) {
            struct bytes header = file->outline.directives.items[i].header;
            if (test(header) && !(state->attempts > 1 && kjit_include_is_ignored(program, header)))
                return true;
        }
    }
    return false;
}

static kjit_status add_option(struct attempt *attempt, bool wanted, const char *option) {
    return !wanted || PUSH(attempt->state->program.arena, &attempt->options, option) ? KJIT_OK
                                                                                     : FAIL_NO_MEMORY();
}

static kjit_status set_up(struct attempt *attempt) {
    struct dialect *state = attempt->state;
    bool thrust = state->thrust || includes(state, kjit_header_needs_thrust_setup);
    bool libcudacxx = includes(state, kjit_header_uses_libcudacxx);
    struct buffer prelude = {0};
    if (state->long_long) kjit_buffer_text(&prelude, "#define __KJIT_INT64 long long\n");
    for (size_t i = 0; i < state->absent.count; i++)
        kjit_buffer_format(&prelude, "namespace cuda { namespace std { struct %s; } }\n",
                           state->absent.items[i]);
    if (thrust) kjit_buffer_text(&prelude, "#include <kjit/std/thrust.h>\n");
    for (size_t i = 0; i < state->headers.count; i++) {
        const char *header = state->headers.items[i];
        kjit_buffer_format(&prelude, "#include <%s>\n", header);
        libcudacxx |= kjit_header_uses_libcudacxx((struct bytes){header, strlen(header)});
    }
    struct bytes text;
    TRY(kjit_buffer_finish(&prelude, state->program.arena, &text));
    attempt->prelude = text.data;
    attempt->options = (string_vector){0};
    TRY(add_option(attempt, thrust || state->default_device, "--device-as-default-execution-space"));
    TRY(add_option(attempt, state->int128, "--device-int128"));
    // libcu++ defines INFINITY and LONG_MAX whether or not a stand-in has.
    return add_option(attempt, libcudacxx, "--diag-suppress=47");
}

kjit_status kjit_attempt_first(struct arena *arena, const struct unit *unit, struct attempt *out) {
    *out = (struct attempt){.texts = kjit_arena_alloc(arena, unit->file_count, sizeof *out->texts),
                            .state = kjit_arena_alloc(arena, 1, sizeof *out->state)};
    if (!out->texts || !out->state) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < unit->file_count; i++) out->texts[i] = unit->files[i].contents;
    out->state->attempts = 1;
    TRY(kjit_program_read(arena, unit, &out->state->program));
    TRY(add_implicit_macros(out->state));
    return set_up(out);
}

// Sorts the declarations by what is known now, and notes whether any text comes out differently.
static kjit_status rewrite(struct attempt *attempt, bool *changed) {
    struct program *program = &attempt->state->program;
    TRY(kjit_sort_declarations(program));
    for (size_t i = 0; i < program->file_count; i++) {
        struct bytes text;
        TRY(kjit_rewrite(program, &program->files[i], &text));
        if (same_text(text, attempt->texts[i])) continue;
        attempt->texts[i] = text;
        *changed = true;
    }
    return KJIT_OK;
}

static kjit_status remove_host_code(struct attempt *attempt, const error_vector *errors, bool *changed) {
    struct program *program = &attempt->state->program;
    program->files[0].suspect = true;
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        struct source_file *file = kjit_program_file(program, error->file);
        if (file) file->suspect = true;
    }
    return rewrite(attempt, changed);
}

static bool opens_std(const struct program *program) {
    for (const struct source_file *file = program->files; file < program->files + program->file_count; file++)
        for (size_t i = 1; i < file->outline.code.count; i++)
            if (word_is(&file->outline.code.items[i], "std") &&
                word_is(&file->outline.code.items[i - 1], "namespace"))
                return true;
    return false;
}

static kjit_status supply(struct dialect *state, struct bytes name, bool in_std) {
    if (name.size == 0) return KJIT_OK;
    struct map *names = in_std ? &state->std_names : &state->c_names;
    if (names->count == 0)
        TRY(kjit_standin_names(state->program.arena, in_std ? STANDINS_ALL : STANDINS_C, names));
    const char *header = kjit_map_get(names, name.data, name.size);
    return header ? add_header(state, header) : KJIT_OK;
}

// With nvcc, every file gets much of the standard library through cuda_runtime.h and its other headers.
static kjit_status supply_names(struct attempt *attempt, const error_vector *errors, bool *changed) {
    struct dialect *state = attempt->state;
    size_t before = state->headers.count;
    bool unqualified_std = opens_std(&state->program);
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        if (error->kind != ERROR_UNDEFINED && error->kind != ERROR_OVERLOAD) continue;
        TRY(supply(state, error->subject,
                   error->in_std || (unqualified_std && error->kind == ERROR_UNDEFINED)));
        size_t count;
        const struct word *words = kjit_error_words(&state->program, error, &count);
        // The compiler does not always say which template it misses.
        for (size_t k = 0; error->subject.size == 0 && k < count; k++)
            if (word_is(&words[k + 1], "<") && (unqualified_std || (k > 1 && word_is(&words[k - 2], "std"))))
                TRY(supply(state, words[k].text, true));
    }
    *changed |= state->headers.count > before;
    return KJIT_OK;
}

static kjit_status add_absent(struct dialect *state, struct bytes name, bool *changed) {
    for (size_t i = 0; i < state->absent.count; i++)
        if (text_is(name, state->absent.items[i])) return KJIT_OK;
    const char *copy = kjit_arena_copy(state->program.arena, name.data, name.size);
    *changed = true;
    return copy && PUSH(state->program.arena, &state->absent, copy) ? KJIT_OK : FAIL_NO_MEMORY();
}

// What only an option or the prelude can mend.
static kjit_status adjust_settings(struct attempt *attempt, const error_vector *errors, bool *changed) {
    struct dialect *state = attempt->state;
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        if (error->kind == ERROR_INT128 && !state->int128) state->int128 = *changed = true;
        if (error->kind == ERROR_REDECLARED && !state->long_long &&
            kjit_text_among(error->subject, "int* uint*"))
            state->long_long = *changed = true;
        if (kjit_program_file(&state->program, error->file)) continue;
        if (error->kind == ERROR_NOT_IN_LIBCUDACXX && error->subject.size > 0)
            TRY(add_absent(state, error->subject, changed));
        if (error->kind != ERROR_HOST_CODE) continue;
        // It has types for kernels among its host functions.
        if (text_has(error->file, "/cuda.h") && !state->default_device)
            state->default_device = *changed = true;
        // Older releases of CUB include Thrust.
        if (text_has(error->file, "/thrust/") && !state->thrust) state->thrust = *changed = true;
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
    if (host_code && !state->default_device) state->default_device = *changed = true;
    return KJIT_OK;
}

kjit_status kjit_attempt_next(struct attempt *attempt, const char *log, bool *again, const char **advice) {
    // One remedy at a time: until the host code is gone, most errors are about it.
    static kjit_status (*const remedies[])(struct attempt *, const error_vector *, bool *) = {
        remove_host_code, supply_names, blame_declarations, take_host_code_for_device};
    struct dialect *state = attempt->state;
    struct arena *arena = state->program.arena;
    error_vector errors;
    *again = false;
    *advice = "";
    TRY(kjit_read_errors(arena, log, &errors));
    if (errors.count == 0) return KJIT_OK;
    if (state->attempts++ == 1) TRY(kjit_program_parse(&state->program));
    if (state->attempts > MAX_ATTEMPTS) return kjit_advise(&state->program, &errors, advice);
    for (size_t i = 0; i < COUNT_OF(remedies) && !*again; i++) TRY(remedies[i](attempt, &errors, again));
    TRY(adjust_settings(attempt, &errors, again));
    return *again ? set_up(attempt) : kjit_advise(&state->program, &errors, advice);
}
