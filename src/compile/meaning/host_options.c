// kjit leaves out the options of the host's compiler, but nvcc shows their macros to device code too. So
// where a source tests such a macro, its cache entry depends on the option, and the option is passed on or
// refused. Only -fopenmp is passed on: the others' macros vary with their values and with the machine.
#include "compile/meaning/differences.h"

#include "compile/options/options.h"

static bool is_set_by_option(const struct recipe *recipe, struct bytes macro) {
    for (size_t i = 0; i < recipe->options.count; i++)
        if (kjit_bytes_equal(kjit_macro_option_name(recipe->options.items[i]), macro)) return true;
    return false;
}

static kjit_status heed_word(const struct recipe *recipe, const struct file *file, struct token word,
                             unsigned *heeded) {
    for (size_t i = 0; i < MACRO_FLAG_COUNT; i++) {
        const struct macro_flag *flag = &kjit_macro_flags[i];
        if (!kjit_token_among(word, flag->macros) || is_set_by_option(recipe, kjit_token_bytes(word)))
            continue;
        *heeded |= flag->nvcc_option;
        if (recipe->nvcc_options & flag->nvcc_option && flag->nvcc_option != NVCC_OPENMP)
            return FAIL(
                KJIT_ERROR_ARGUMENT,
                "%s:%zu: nvcc would set %.*s by the host's options such as %s, which kjit leaves out; "
                "remove those, or set the macro with -D or -U",
                file->name, kjit_line_at(file->scan.text.data, word.text), (int)word.size, word.text,
                flag->example);
    }
    return KJIT_OK;
}

kjit_status kjit_heed_host_options(const struct includes *includes, const struct words *read,
                                   unsigned *heeded) {
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        struct lexer lexer = kjit_lexer(file->is_users ? kjit_users_own_text(file) : kjit_bytes(""));
        for (struct token token; (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END;)
            if (*token.text == '_' && (!read || kjit_word(read, kjit_token_bytes(token))))
                TRY(heed_word(includes->table->request->recipe, file, token, heeded));
    }
    return KJIT_OK;
}
