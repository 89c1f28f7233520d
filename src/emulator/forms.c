// Matches an opcode against the families' tables, and lists those tables.
#include "emulator/families/families.h"

#include "base/text.h"

#include <string.h>

#define X(name) #name,
static const char *const word_names[WORD_COUNT] = {PTX_WORDS(X)};
#undef X

#define X(name) &kjit_emu_##name,
static const struct family *const families[] = {FAMILIES(X)};
#undef X

enum { MAX_GROUPS = 16 };

enum vectors kjit_emu_vectors;

#ifdef __x86_64__
__attribute__((constructor)) static void ask_the_cpu(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return;
    bool is_wider = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
    kjit_emu_vectors = is_wider ? VECTORS_AVX512 : VECTORS_AVX2;
}
#endif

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

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool matches(struct bytes choice, struct bytes word) {
    size_t at = 0;
    for (size_t i = 0; i < choice.size; i++) {
        if (at == word.size ||
            (choice.data[i] == '#' ? !is_digit(word.data[at]) : choice.data[i] != word.data[at]))
            return false;
        for (at++; choice.data[i] == '#' && at < word.size && is_digit(word.data[at]);) at++;
    }
    return at == word.size;
}

static bool offers(struct bytes group, struct bytes word) {
    group.size -= is_optional(group);
    while (group.size) {
        if (matches(split(&group, '|'), word)) return true;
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

static void record_shape(struct bytes word, struct instruction *in) {
    if (!matches(kjit_bytes("m#n#k#"), word) && !matches(kjit_bytes("#d"), word) &&
        !matches(kjit_bytes("a#d"), word))
        return;
    for (size_t at = !is_digit(word.data[0]), axis = 0; at < word.size && axis < 3; at++) {
        if (is_digit(word.data[at]))
            in->shape[axis] =
                (uint16_t)(in->shape[axis] < 1000 ? in->shape[axis] * 10 + word.data[at] - '0' : 1000);
        axis += !is_digit(word.data[at]);
    }
}

static void record(struct bytes modifiers, struct instruction *in) {
    memset(in->types, 0, sizeof in->types);
    memset(in->words, 0, sizeof in->words);
    memset(in->shape, 0, sizeof in->shape);
    in->columns = 0;
    unsigned type_count = 0, layouts = 0;
    while (modifiers.size) {
        struct bytes word = split(&modifiers, '.');
        record_shape(word, in);
        if (is(word, "row") || is(word, "col")) in->columns |= (uint8_t)(is(word, "col") << layouts++);
        if (is(word, "shared::cluster"))
            in->words[WORD_in_cluster / 64] |= (uint64_t)1 << WORD_in_cluster % 64;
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

static bool is_named(const char *syntax, struct bytes name) {
    return syntax[0] == name.data[0] && strncmp(syntax, name.data, name.size) == 0 &&
           (!syntax[name.size] || syntax[name.size] == ' ');
}

const struct form *kjit_emu_next_form(struct bytes opcode, size_t *cursor, struct instruction *in) {
    struct bytes name = split(&opcode, '.');
    size_t first = 0;
    for (size_t i = 0; i < COUNT_OF(families); first += families[i++]->count) {
        while (*cursor < first + families[i]->count) {
            const struct form *form = &families[i]->forms[(*cursor)++ - first];
            if (!is_named(form->syntax, name) || !fits(form->syntax, opcode)) continue;
            record(opcode, in);
            return form;
        }
    }
    return NULL;
}

static bool lacks(struct bytes name, struct bytes modifier) {
    bool has_name = false;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (size_t j = 0; j < families[i]->count; j++) {
            struct bytes rest = kjit_bytes(families[i]->forms[j].syntax);
            if (!is_named(rest.data, name)) continue;
            has_name = true;
            while (rest.size)
                if (offers(split(&rest, ' '), modifier)) return false;
        }
    return has_name;
}

struct bytes kjit_emu_unknown_modifier(struct bytes opcode) {
    const struct bytes name = split(&opcode, '.');
    while (opcode.size) {
        const struct bytes modifier = split(&opcode, '.');
        if (lacks(name, modifier)) return modifier;
    }
    return opcode;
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
