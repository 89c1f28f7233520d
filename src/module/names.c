// Names are equal if they differ only in spacing. For one that is not found, the nearest by edit distance is
// suggested.
#include "module/names.h"

#include "base/error.h"

#include <string.h>

// Past this, names are told apart by their beginnings.
enum { COMPARED_LENGTH = 96 };

static bool in_word(char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || (c & 128);
}

static const char *skip_space(const char *text) {
    return text + strspn(text, " \t\r\n");
}

// Steps past one character, or past a run of spaces that parts two words.
static char next(const char **text, char last) {
    const char *start = skip_space(*text);
    bool parts_words = start != *text && in_word(last) && in_word(*start);
    *text = parts_words ? start : start + 1;
    return parts_words ? ' ' : *start;
}

static const char *skip_root(const char *name) {
    name = skip_space(name);
    return strncmp(name, "::", 2) == 0 ? name + 2 : name;
}

bool kjit_names_equal(const char *a, const char *b) {
    a = skip_root(a);
    b = skip_root(b);
    for (char last = 0;;) {
        char c = next(&a, last);
        if (c != next(&b, last)) return false;
        if (!c) return true;
        last = c;
    }
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

// Insertions, deletions, replacements and swaps of neighbours.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][COMPARED_LENGTH + 1] = {{0}};
    a_length = least(a_length, COMPARED_LENGTH);
    b_length = least(b_length, COMPARED_LENGTH);
    for (size_t j = 0; j <= b_length; j++) rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] =
                least(least(above[j], row[j - 1]) + 1, above[j - 1] + ((a[i - 1] | 32) != (b[j - 1] | 32)));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void kjit_nearest_offer(struct nearest *nearest, const char *name) {
    // Leaving out the namespace or the template arguments is the commonest slip, and costs nothing.
    const char *end = name + strcspn(name, "<"), *bare = end;
    while (bare > name && bare[-1] != ':') bare--;
    size_t length = strlen(nearest->wanted);
    size_t distance = least(edit_distance(nearest->wanted, length, name, strlen(name)),
                            edit_distance(nearest->wanted, length, bare, (size_t)(end - bare)));
    if (!nearest->name || distance < nearest->distance)
        *nearest = (struct nearest){nearest->wanted, name, distance};
}

kjit_status kjit_nearest_fail(const struct nearest *nearest, const char *noun, const char *module_name) {
    if (!nearest->name)
        return FAIL(KJIT_ERROR_NOT_FOUND, "no %s \"%s\" in module %s, which has none", noun, nearest->wanted,
                    module_name);
    return FAIL(KJIT_ERROR_NOT_FOUND, "no %s \"%s\" in module %s; did you mean \"%s\"?", noun,
                nearest->wanted, module_name, nearest->name);
}
