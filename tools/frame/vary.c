// Splits each list at its outer commas with the C++ lexer. A combination's number has one digit for each
// macro.
#include "frame/vary.h"

#include "base/base.h"
#include "compile/compile.h"

static kjit_status add_value(struct arena *arena, struct varied_macro *macro, const char *start,
                             const char *end) {
    start += strspn(start, " ");
    while (end > start && end[-1] == ' ') end--;
    if (end <= start) return FAIL(KJIT_ERROR_ARGUMENT, "option --vary gives %s an empty value", macro->name);
    const char *value = kjit_arena_copy(arena, start, (size_t)(end - start));
    for (size_t i = 0; value && i < macro->values.count; i++)
        if (strcmp(macro->values.items[i], value) == 0)
            return FAIL(KJIT_ERROR_ARGUMENT, "option --vary gives %s the value %s twice", macro->name, value);
    return kjit_strings_add(arena, &macro->values, value);
}

// A comma within brackets or quotes is part of a value. A "<" opens brackets after a name, and "<<" does not.
static kjit_status split_values(struct arena *arena, const char *list, struct varied_macro *macro) {
    struct lexer lexer = kjit_lexer(kjit_bytes(list));
    size_t depth = 0, angles = 0;
    for (struct token token, last = {0}; (token = kjit_token_next(&lexer)).kind != TOKEN_END; last = token) {
        if (token.kind != TOKEN_SIGN) continue;
        char sign = *token.text;
        if (strchr("([{", sign)) depth++;
        if (strchr(")]}", sign) && depth) depth--;
        if (!depth && sign == '<' && last.kind == TOKEN_WORD && token.text[1] != '<') angles++;
        if (!depth && sign == '>' && angles) angles--;
        if (sign != ',' || depth || angles) continue;
        TRY(add_value(arena, macro, list, token.text));
        list = token.text + 1;
    }
    if (!depth && !angles) return add_value(arena, macro, list, lexer.end);
    return FAIL(KJIT_ERROR_ARGUMENT,
                "option --vary leaves a bracket open in %s; put a comparison in parentheses", list);
}

static kjit_status check_new(const struct variants *variants, const struct options *options,
                             const char *name) {
    for (size_t i = 0; i < variants->macros.count; i++)
        if (strcmp(variants->macros.items[i].name, name) == 0)
            return FAIL(KJIT_ERROR_ARGUMENT, "option --vary names %s twice", name);
    for (size_t i = 0; i < options->flags.count; i++)
        if (bytes_are(kjit_macro_option_name(options->flags.items[i]), name))
            return FAIL(KJIT_ERROR_ARGUMENT, "%s is in both --vary and a -D or -U option", name);
    return KJIT_OK;
}

kjit_status kjit_variants_parse(struct arena *arena, string_vector lists, const char *const *options,
                                size_t most, struct variants *out) {
    struct options parsed;
    *out = (struct variants){.count = 1};
    TRY(kjit_options_parse(arena, options, &parsed));
    for (size_t i = 0; i < lists.count; i++) {
        const char *text = lists.items[i];
        struct token name = kjit_token_peek(kjit_lexer(kjit_bytes(text)));
        if (name.kind != TOKEN_WORD || name.text != text || text[name.size] != '=')
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "option --vary is \"%s\"; give a macro and its values, as in TILE=16,32", text);
        struct varied_macro macro = {.name = kjit_arena_copy(arena, text, name.size)};
        if (!macro.name) return FAIL_NO_MEMORY();
        TRY(check_new(out, &parsed, macro.name));
        TRY(split_values(arena, text + name.size + 1, &macro));
        if (!PUSH(arena, &out->macros, macro)) return FAIL_NO_MEMORY();
        if (__builtin_mul_overflow(out->count, macro.values.count, &out->count) || out->count > most)
            return FAIL(KJIT_ERROR_ARGUMENT, "option --vary makes more than %zu combinations", most);
    }
    return KJIT_OK;
}

const char *kjit_variant_value(const struct variants *variants, size_t index, size_t macro) {
    for (size_t i = macro + 1; i < variants->macros.count; i++)
        index /= variants->macros.items[i].values.count;
    const string_vector *values = &variants->macros.items[macro].values;
    return values->items[index % values->count];
}

kjit_status kjit_variant_options(struct arena *arena, const struct variants *variants, size_t index,
                                 const char *const *options, const char *const **out) {
    string_vector all = {0};
    for (; *options; options++) TRY(kjit_strings_add(arena, &all, *options));
    for (size_t i = 0; i < variants->macros.count; i++)
        TRY(kjit_strings_add(arena, &all,
                             kjit_arena_format(arena, "-D%s=%s", variants->macros.items[i].name,
                                               kjit_variant_value(variants, index, i))));
    if (!PUSH(arena, &all, NULL)) return FAIL_NO_MEMORY();
    *out = all.items;
    return KJIT_OK;
}
