// Matches an opcode against the families' tables, and lists those tables.
#include "device/emulator/families/families.h"

#include <string.h>

#define X(name) #name,
static const char *const word_names[WORD_COUNT] = {PTX_WORDS(X)};
#undef X

#define X(name) &kjit_emu_##name,
static const struct family *const families[] = {FAMILIES(X)};
#undef X

enum { MAX_GROUPS = 16 };

// Takes the text up to the next `separator` off the front of `rest`.
static struct bytes split(struct bytes *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    struct bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t taken = part.size + (end != NULL);
    *rest = (struct bytes){rest->data + taken, rest->size - taken};
    return part;
}

static bool is(struct bytes word, const char *name) {
    return name[0] == word.data[0] && strlen(name) == word.size && memcmp(name, word.data, word.size) == 0;
}

static bool is_optional(struct bytes group) {
    return group.data[group.size - 1] == '?';
}

static bool offers(struct bytes group, struct bytes word) {
    group.size -= is_optional(group);
    while (group.size) {
        struct bytes choice = split(&group, '|');
        if (choice.size == word.size && memcmp(choice.data, word.data, word.size) == 0) return true;
    }
    return false;
}

static bool fits(const char *syntax, struct bytes modifiers) {
    struct bytes rest = {syntax, strlen(syntax)}, groups[MAX_GROUPS];
    size_t count = 0;
    split(&rest, ' ');
    while (rest.size && count < MAX_GROUPS) groups[count++] = split(&rest, ' ');
    bool used[MAX_GROUPS] = {0};
    while (modifiers.size) {
        struct bytes word = split(&modifiers, '.');
        size_t i = 0;
        while (i < count && (used[i] || !offers(groups[i], word))) i++;
        if (i == count) return false;
        used[i] = true;
    }
    for (size_t i = 0; i < count; i++)
        if (!used[i] && !is_optional(groups[i])) return false;
    return true;
}

static void record(struct bytes modifiers, struct instruction *in) {
    memset(in->types, 0, sizeof in->types);
    memset(in->words, 0, sizeof in->words);
    size_t type_count = 0;
    while (modifiers.size) {
        struct bytes word = split(&modifiers, '.');
        // "shared::cta" is "shared", and "L2::cache_hint" is "cache_hint".
        bool level = word.size > 4 && word.data[0] == 'L';
        word = level ? (struct bytes){word.data + 4, word.size - 4} : split(&word, ':');
        for (unsigned i = 1; i < TYPE_COUNT; i++)
            if (is(word, kjit_ptx_types[i].name) && type_count < MAX_TYPES)
                in->types[type_count++] = (uint8_t)i;
        for (unsigned i = 0; i < WORD_COUNT; i++)
            if (is(word, word_names[i])) in->words[i / 64] |= (uint64_t)1 << (i % 64);
    }
}

const struct form *kjit_emu_next_form(struct bytes opcode, size_t *cursor, struct instruction *in) {
    struct bytes name = split(&opcode, '.');
    size_t first = 0;
    for (size_t i = 0; i < COUNT_OF(families); first += families[i++]->count) {
        while (*cursor < first + families[i]->count) {
            const struct form *form = &families[i]->forms[(*cursor)++ - first];
            const char *syntax = form->syntax;
            if (syntax[0] != name.data[0]) continue;
            if (strncmp(syntax, name.data, name.size) != 0 ||
                (syntax[name.size] && syntax[name.size] != ' ') || !fits(syntax, opcode))
                continue;
            record(opcode, in);
            return form;
        }
    }
    return NULL;
}

void kjit_emu_list_forms(struct buffer *out) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        kjit_buffer_format(out, "\n## %s\n\n```text\n", families[i]->title);
        const char *previous = "";
        for (size_t j = 0; j < families[i]->count; j++) {
            const char *syntax = families[i]->forms[j].syntax;
            if (strcmp(syntax, previous) != 0) kjit_buffer_format(out, "%s\n", syntax);
            previous = syntax;
        }
        kjit_buffer_text(out, "```\n");
    }
}
