#include "compile/dialect/setup.h"

#include "base/buffer.h"
#include "compile/dialect/extensions.h"
#include "compile/dialect/predefined.h"
#include "compile/dialect/standins.h"
#include "compile/tokens.h"

static kjit_status add_header(struct setup *setup, const char *header) {
    for (size_t i = 0; i < setup->headers.count; i++)
        if (setup->headers.items[i] == header) return KJIT_OK;
    return PUSH(setup->program->arena, &setup->headers, header) ? KJIT_OK : FAIL_NO_MEMORY();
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
kjit_status kjit_setup_begin(struct program *program, string_vector options, struct setup *setup) {
    *setup = (struct setup){.program = program, .options = options};
    struct map names;
    TRY(kjit_standin_names(program->arena, STANDINS_IMPLICIT, &names));
    struct implicit_use use = {.names = &names};
    find_implicit(&program->options, &use);
    for (size_t i = 0; i < program->file_count; i++) find_implicit(&program->files[i].outline, &use);
    for (size_t i = 0; i < COUNT_OF(use.headers) && use.headers[i] && !use.clashes; i++)
        TRY(add_header(setup, use.headers[i]));
    return kjit_predefined(program, true, &setup->predefined);
}

// Whether an #include that is still in force passes `test`.
static bool includes(const struct setup *setup, bool (*test)(struct bytes)) {
    const struct program *program = setup->program;
    for (const struct source_file *file = program->files; file < program->files + program->file_count;
         file++) {
        for (size_t i = 0; i < file->outline.directives.count; i++) {
            struct bytes header = file->outline.directives.items[i].header;
            if (test(header) && !(setup->rewritten && kjit_include_is_ignored(program, header))) return true;
        }
    }
    return false;
}

static kjit_status add_option(const struct setup *setup, struct attempt *attempt, bool wanted,
                              const char *option) {
    return !wanted || PUSH(setup->program->arena, &attempt->options, option) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Defines the user's macros in the prelude, after the header that NVRTC reads first.
static kjit_status defer_macros(const struct setup *setup, struct attempt *attempt, struct buffer *prelude) {
    for (size_t i = 0; setup->late_macros && i < setup->options.count; i++) {
        const char *option = setup->options.items[i], *value = strchr(option, '=');
        if (!kjit_starts_with(option, "--define-macro=") && !kjit_starts_with(option, "--undefine-macro="))
            continue;
        struct bytes name = {value + 1, strcspn(value + 1, "=(")};
        if (kjit_text_among(name, "_* NDEBUG CUDA*")) continue; // These are meant for that header.
        const char *undefine = kjit_arena_format(setup->program->arena, "--undefine-macro=%.*s", TEXT(name));
        if (!undefine) return FAIL_NO_MEMORY();
        TRY(add_option(setup, attempt, true, undefine));
        kjit_buffer_format(prelude, "#undef %.*s\n", TEXT(name));
        value = strchr(name.data, '=');
        if (value)
            kjit_buffer_format(prelude, "#define %.*s %s\n", (int)(value - name.data), name.data, value + 1);
    }
    return KJIT_OK;
}

kjit_status kjit_setup_apply(const struct setup *setup, struct attempt *attempt) {
    bool thrust = setup->thrust || includes(setup, kjit_header_needs_thrust_setup);
    bool libcudacxx = includes(setup, kjit_header_uses_libcudacxx);
    struct buffer prelude = {0};
    kjit_buffer_text(&prelude, setup->predefined);
    if (setup->long_long) kjit_buffer_text(&prelude, "#define __KJIT_INT64 long long\n");
    for (size_t i = 0; i < setup->absent.count; i++)
        kjit_buffer_format(&prelude, "namespace cuda { namespace std { struct %s; } }\n",
                           setup->absent.items[i]);
    if (setup->extensions) kjit_buffer_text(&prelude, "#include <" EXTENSIONS_HEADER ">\n");
    if (thrust) kjit_buffer_text(&prelude, "#include <kjit/std/thrust.h>\n");
    for (size_t i = 0; i < setup->headers.count; i++) {
        const char *header = setup->headers.items[i];
        kjit_buffer_format(&prelude, "#include <%s>\n", header);
        libcudacxx |= kjit_header_uses_libcudacxx((struct bytes){header, strlen(header)});
    }
    struct bytes text;
    attempt->options = (string_vector){0};
    if (defer_macros(setup, attempt, &prelude) != KJIT_OK) prelude.failed = true;
    TRY(kjit_buffer_finish(&prelude, setup->program->arena, &text));
    attempt->prelude = text.data;
    TRY(add_option(setup, attempt, thrust || setup->default_device, "--device-as-default-execution-space"));
    TRY(add_option(setup, attempt, setup->int128, "--device-int128"));
    TRY(add_option(setup, attempt, setup->cxx17 || setup->cxx20,
                   setup->cxx20 ? "--std=c++20" : "--std=c++17"));
    // CUDA 12.9's libcu++ remarks on C++14, which the user may have asked for without asking for libcu++.
    TRY(add_option(setup, attempt, libcudacxx, "--define-macro=CCCL_IGNORE_DEPRECATED_CPP_14=1"));
    // libcu++ defines INFINITY and LONG_MAX whether or not a stand-in has.
    return add_option(setup, attempt, libcudacxx, "--diag-suppress=47");
}

static bool opens_std(const struct program *program) {
    for (const struct source_file *file = program->files; file < program->files + program->file_count; file++)
        for (size_t i = 1; i < file->outline.code.count; i++)
            if (word_is(&file->outline.code.items[i], "std") &&
                word_is(&file->outline.code.items[i - 1], "namespace"))
                return true;
    return false;
}

static kjit_status supply(struct setup *setup, struct bytes name, bool in_std) {
    if (name.size == 0) return KJIT_OK;
    struct map *names = in_std ? &setup->std_names : &setup->c_names;
    if (names->count == 0)
        TRY(kjit_standin_names(setup->program->arena, in_std ? STANDINS_ALL : STANDINS_C, names));
    const char *header = kjit_map_get(names, name.data, name.size);
    return header ? add_header(setup, header) : KJIT_OK;
}

kjit_status kjit_setup_supply_names(struct setup *setup, const error_vector *errors, bool *changed) {
    size_t before = setup->headers.count;
    bool unqualified_std = opens_std(setup->program);
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        if (error->kind != ERROR_UNDEFINED && error->kind != ERROR_OVERLOAD) continue;
        TRY(supply(setup, error->subject,
                   error->in_std || (unqualified_std && error->kind == ERROR_UNDEFINED)));
        size_t count;
        const struct word *words = kjit_error_words(setup->program, error, &count);
        // The compiler does not always say which template it misses.
        for (size_t k = 0; error->subject.size == 0 && k < count; k++)
            if (word_is(&words[k + 1], "<") && (unqualified_std || (k > 1 && word_is(&words[k - 2], "std"))))
                TRY(supply(setup, words[k].text, true));
    }
    *changed |= setup->headers.count > before;
    return KJIT_OK;
}

static kjit_status add_absent(struct setup *setup, struct bytes name, bool *changed) {
    for (size_t i = 0; i < setup->absent.count; i++)
        if (text_is(name, setup->absent.items[i])) return KJIT_OK;
    const char *copy = kjit_arena_copy(setup->program->arena, name.data, name.size);
    *changed = true;
    return copy && PUSH(setup->program->arena, &setup->absent, copy) ? KJIT_OK : FAIL_NO_MEMORY();
}

// What stands behind `#ifdef __linux__` may include any of the system's headers.
static kjit_status hide_system(struct setup *setup, bool *changed) {
    const char *before = setup->predefined;
    TRY(kjit_predefined(setup->program, false, &setup->predefined));
    *changed |= strcmp(before, setup->predefined) != 0;
    return KJIT_OK;
}

kjit_status kjit_setup_adjust(struct setup *setup, const error_vector *errors, bool *changed) {
    bool remedied = *changed;
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        if (error->kind == ERROR_MISSING_HEADER && !remedied) TRY(hide_system(setup, changed));
        if (error->kind == ERROR_INT128 && !setup->int128) setup->int128 = *changed = true;
        if (error->kind == ERROR_NEEDS_CXX17 && !setup->cxx17) setup->cxx17 = *changed = true;
        if (error->kind == ERROR_REDECLARED && !setup->long_long &&
            kjit_text_among(error->subject, "int* uint*"))
            setup->long_long = *changed = true;
        if (kjit_program_file(setup->program, error->file)) continue;
        // It names its templates' parameters T and N, and so trips over -DT=float.
        if (kjit_bytes_have(error->file, "__nv_nvrtc_builtin_header.h") && !setup->late_macros &&
            setup->program->options.macros.count > 0)
            setup->late_macros = *changed = true;
        if (error->kind == ERROR_NOT_IN_LIBCUDACXX && error->subject.size > 0)
            TRY(add_absent(setup, error->subject, changed));
        if (error->kind != ERROR_HOST_CODE) continue;
        // It has types for kernels among its host functions.
        if (kjit_bytes_have(error->file, "/cuda.h") && !setup->default_device)
            setup->default_device = *changed = true;
        // Older releases of CUB include Thrust.
        if (kjit_bytes_have(error->file, "/thrust/") && !setup->thrust) setup->thrust = *changed = true;
    }
    return KJIT_OK;
}
