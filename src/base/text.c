// Matches words against lists, and replaces and splits strings. Results live in the caller's arena.
#include "base/text.h"

#include "base/buffer.h"

static bool matches(struct bytes word, struct bytes pattern) {
    const char *star = memchr(pattern.data, '*', pattern.size);
    if (!star) return word.size == pattern.size && memcmp(word.data, pattern.data, word.size) == 0;
    size_t head = (size_t)(star - pattern.data);
    struct bytes rest = {star + 1, pattern.size - head - 1};
    if (word.size < head || memcmp(word.data, pattern.data, head) != 0) return false;
    if (!memchr(rest.data, '*', rest.size))
        return word.size >= head + rest.size &&
               memcmp(word.data + word.size - rest.size, rest.data, rest.size) == 0;
    for (size_t at = head; at <= word.size; at++)
        if (matches((struct bytes){word.data + at, word.size - at}, rest)) return true;
    return false;
}

bool kjit_is_among(struct bytes word, const char *list) {
    for (const char *end; word.size && *list; list = end + (*end == ' ')) {
        end = strchrnul(list, ' ');
        if ((*list == *word.data || *list == '*') &&
            matches(word, (struct bytes){list, (size_t)(end - list)}))
            return true;
    }
    return false;
}

size_t kjit_line_at(const char *start, const char *at) {
    size_t line = 1;
    for (; start < at; start++) line += *start == '\n';
    return line;
}

kjit_status kjit_replace(struct arena *arena, const char **text, const char *from, const char *to) {
    if (!*from || !strstr(*text, from)) return KJIT_OK;
    struct buffer made = {0};
    const char *at = *text;
    for (const char *found; (found = strstr(at, from)); at = found + strlen(from)) {
        kjit_buffer_add(&made, at, (size_t)(found - at));
        kjit_buffer_text(&made, to);
    }
    kjit_buffer_text(&made, at);
    return kjit_buffer_finish_text(&made, arena, text);
}

const char *kjit_unquote(struct arena *arena, struct bytes string) {
    char *text = kjit_arena_copy(arena, string.data + 1, string.size > 1 ? string.size - 2 : 0), *to = text;
    if (!text) return NULL;
    for (const char *from = text; *from; from++) {
        bool escaped = *from == '\\' && from[1];
        from += escaped;
        if (escaped && strspn(from, "01234567") >= 3) {
            *to++ = (char)((from[0] & 7) << 6 | (from[1] & 7) << 3 | (from[2] & 7));
            from += 2;
        } else {
            *to++ = escaped && *from == 'n' ? '\n' : *from;
        }
    }
    *to = '\0';
    return text;
}

kjit_status kjit_strings_split(struct arena *arena, const char *text, const char *separators,
                               string_vector *out) {
    for (size_t size; *(text += strspn(text, separators)); text += size) {
        size = strcspn(text, separators);
        TRY(kjit_strings_add(arena, out, kjit_arena_copy(arena, text, size)));
    }
    return KJIT_OK;
}
