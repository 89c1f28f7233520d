// Searches the kernel's text for a `return;` between the last barrier and this one. One in a macro, or in a
// loop around them, counts too.
#include "emulator/check/skipped.h"

static const char *find(struct bytes text, const char *from, const char *word) {
    return text.size ? memmem(from, text.size - (size_t)(from - text.data), word, strlen(word)) : NULL;
}

// A kernel's own `return` has no value.
static bool has_return(struct bytes text) {
    for (const char *at = text.data; (at = find(text, at, "return")); at++) {
        const char *next = at + strlen("return"), *end = text.data + text.size;
        while (next < end && strchr(" \t\r\n", *next)) next++;
        if (next == end || strchr(";/\\", *next)) return true;
    }
    return false;
}

static bool has_return_in_macro(struct bytes text) {
    for (const char *at = text.data, *end; (at = find(text, at, "define")); at = end) {
        const char *stop = text.data + text.size;
        for (end = at + 2;
             end < stop && (*end != '\n' || end[-1] == '\\' || (end[-1] == '\r' && end[-2] == '\\'));)
            end++;
        if (end > stop) end = stop;
        if (has_return((struct bytes){at, (size_t)(end - at)})) return true;
    }
    return false;
}

static const char *line_start(struct bytes text, uint32_t line) {
    const char *at = text.data, *end = text.data + text.size;
    while (--line && at < end) {
        at = memchr(at, '\n', (size_t)(end - at));
        at = at ? at + 1 : end;
    }
    return at;
}

// To the brace that ends the first body after `start`, or else to the end.
static const char *body_end(struct bytes text, const char *start) {
    const char *end = text.data + text.size;
    for (int depth = 0; start < end; start++) {
        depth += (*start == '{') - (*start == '}');
        if (*start == '}' && depth <= 0) break;
    }
    return start;
}

bool kjit_emu_may_return(const struct program *program, uint32_t last, uint32_t next) {
    const struct place *start = &program->places.items[program->codes.items[0]->start_place];
    const struct place *from = &program->places.items[last], *to = &program->places.items[next];
    if (!start->file || !start->file->text.size || !to->file || to->file->toolkit) return true;
    const struct bytes text = start->file->text;
    const char *first = line_start(text, start->line), *end = body_end(text, first);
    bool is_in_kernel =
        to->file == start->file && to->line >= start->line && line_start(text, to->line) <= end;
    for (size_t i = 0; i < program->module->texts.count; i++) {
        struct bytes other = program->module->texts.items[i];
        if (has_return_in_macro(other) || find(other, other.data, "#line") ||
            (!is_in_kernel && has_return(other)))
            return true;
    }
    if (!is_in_kernel) return false;
    // In a loop, any part of the kernel may lie between the two.
    if (!last || (from->file == start->file && from->line >= start->line && from->line < to->line)) {
        if (last) first = line_start(text, from->line);
        if (line_start(text, to->line + 1) < end) end = line_start(text, to->line + 1);
    }
    return has_return((struct bytes){first, (size_t)(end - first)});
}
