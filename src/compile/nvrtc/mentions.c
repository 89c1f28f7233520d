// Tells whether the headers of a preamble may come to test or expand a macro. It may say so wrongly, which
// only keeps modules from sharing them.
#include "compile/nvrtc/preamble.h"

// The libraries paste names like these together.
#define LIBRARY_MACROS "CUB_* THRUST_* CCCL_* LIBCUDACXX_*"

kjit_status kjit_mentions_add(struct mentions *mentions, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if ((token.kind == TOKEN_WORD || token.kind == TOKEN_NUMBER) &&
            !kjit_map_put(mentions->part->table->arena, &mentions->words, token.text, token.size, mentions))
            return FAIL_NO_MEMORY();
    return KJIT_OK;
}

// Whether `name` is one of the words, or `##` could join it from them and digits.
static bool is_made_of(const struct map *words, struct bytes name) {
    bool reached[256] = {true};
    if (name.size >= COUNT_OF(reached)) return true;
    for (size_t from = 0; from < name.size; from++) {
        if (!reached[from]) continue;
        reached[from + 1] |= name.data[from] >= '0' && name.data[from] <= '9';
        for (size_t to = from + 1; to <= name.size; to++)
            reached[to] |= kjit_map_get(words, name.data + from, to - from) != NULL;
    }
    return reached[name.size];
}

// Most files can be ruled out without the lexer, which is slower.
static bool has_word(struct bytes text, struct bytes word) {
    const char *at = text.data, *end = text.data + text.size;
    while (
        (at = memmem(at, (size_t)(end - at), word.data, word.size)) &&
        ((at > text.data && kjit_in_word(at[-1])) || (at + word.size < end && kjit_in_word(at[word.size]))))
        at++;
    struct lexer lexer = kjit_lexer(text);
    for (struct token token; at && (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (token.size == word.size && memcmp(token.text, word.data, word.size) == 0) return true;
    return false;
}

kjit_status kjit_mentions_find(struct mentions *mentions, struct bytes name, size_t first, bool *found) {
    const struct includes *part = mentions->part;
    for (; mentions->files_read < part->files.count; mentions->files_read++) {
        const struct file *file = part->files.items[mentions->files_read];
        if (file->is_users && strcmp(file->name, OPTIONS_NAME) != 0)
            TRY(kjit_mentions_add(mentions, file->scan.text));
    }
    *found = kjit_is_among(name, LIBRARY_MACROS) || is_made_of(&mentions->words, name);
    for (size_t i = first; i < part->files.count && !*found; i++)
        *found = !part->files.items[i]->is_users && has_word(part->files.items[i]->scan.text, name);
    return KJIT_OK;
}
