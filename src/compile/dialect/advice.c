#include "compile/dialect/program.h"

#include "base/buffer.h"
#include "compile/tokens.h"

#define FENCE "between `#ifndef __CUDACC_RTC__` and `#endif`"

static bool note_host_name(const struct program *program, struct bytes name, struct buffer *advice) {
    const struct source_file *file;
    const struct word *declared = kjit_host_name(program, name, &file);
    if (declared)
        kjit_buffer_format(
            advice, "%s:%u: note: \"%.*s\" is host code, which a kernel cannot use; mark it __device__\n",
            file->given->name, declared->line, TEXT(name));
    return declared;
}

// Whether the line names something in namespace std that no stand-in has.
static bool blames_std(const struct program *program, const struct compile_error *error) {
    size_t count;
    const struct word *words = kjit_error_words(program, error, &count);
    for (size_t i = 0; error->subject.size == 0 && i < count; i++)
        if (word_is(&words[i], "std")) return true;
    return error->in_std;
}

static kjit_status advise(const struct program *program, const error_vector *errors, struct buffer *advice) {
    struct map noted = {0};
    bool certain = false, possible = false;
    for (const struct compile_error *error = errors->items; error && error < errors->items + errors->count;
         error++) {
        if (error->kind == ERROR_MISSING_HEADER)
            kjit_buffer_format(advice,
                               "note: give the folder of \"%.*s\" with -I; if only host code needs it, put "
                               "the #include " FENCE "\n",
                               TEXT(error->subject));
        if (kjit_is_unmarked_kernel(program, error))
            kjit_buffer_format(advice,
                               "%.*s:%u: note: this function uses threadIdx, but is marked neither "
                               "__global__ nor __device__\n",
                               TEXT(error->file), error->line);
        certain |= error->kind == ERROR_HOST_CODE;
        if (error->kind == ERROR_NO_BODY) certain |= note_host_name(program, error->subject, advice);
        if (error->kind != ERROR_UNDEFINED) continue;
        certain |= blames_std(program, error);
        possible |= program->has_host_code;
        if (error->subject.size > 0 && !names_has(&noted, error->subject)) {
            TRY(names_add(program->arena, &noted, error->subject));
            certain |= note_host_name(program, error->subject, advice);
        }
    }
    if (certain)
        kjit_buffer_text(advice,
                         "note: host code is the cause, and kjit could not set it aside. Put it " FENCE
                         ", and keep it out of what the kernels use\n");
    else if (possible)
        kjit_buffer_text(advice, "note: kjit ignored this file's host code. If an error above is about a "
                                 "name that only the host has, put its use " FENCE "\n");
    return KJIT_OK;
}

// NULL where the word has none.
static const char *pasted_character_in(const struct word *word) {
    static const char *const characters[][2] = {
        {"\xc2\xa0", "a no-break space (U+00A0)"},         {"\xe2\x80\x8b", "a zero-width space (U+200B)"},
        {"\xe3\x80\x80", "an ideographic space (U+3000)"}, {"\xe2\x80\x98", "a curly quote (U+2018)"},
        {"\xe2\x80\x9c", "a curly quote (U+201C)"},        {"\xe2\x80\x93", "a dash (U+2013)"},
        {"\xe2\x88\x92", "a minus sign (U+2212)"},
    };
    for (size_t i = 0; word->kind == WORD_NAME && i < COUNT_OF(characters); i++)
        if (kjit_bytes_have(word->text, characters[i][0])) return characters[i][1];
    return NULL;
}

kjit_status kjit_advise_on_characters(const struct program *program, const error_vector *errors,
                                      const char **out) {
    for (size_t i = 0; i < errors->count; i++) {
        const struct compile_error *error = &errors->items[i];
        size_t count;
        const struct word *words = kjit_error_words(program, error, &count);
        for (size_t k = 0; k < count; k++) {
            const char *character = pasted_character_in(&words[k]);
            if (!character) continue;
            *out = kjit_arena_format(program->arena,
                                     "%.*s:%u: note: the code has %s, as text from a web page or a document "
                                     "may; type it again in ASCII\n",
                                     TEXT(error->file), words[k].line, character);
            return *out ? KJIT_OK : FAIL_NO_MEMORY();
        }
    }
    return KJIT_OK;
}

kjit_status kjit_advise(const struct program *program, const error_vector *errors, const char **out) {
    struct buffer advice = {0};
    struct bytes text;
    kjit_status status = advise(program, errors, &advice);
    if (status == KJIT_OK) status = kjit_buffer_finish(&advice, program->arena, &text);
    if (status == KJIT_OK) *out = text.data;
    kjit_buffer_free(&advice);
    return status;
}
