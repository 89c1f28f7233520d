#include "compile/messages.h"

#include "base/buffer.h"
#include "compile/names.h"
#include "compile/probe.h"
#include "compile/tokens.h"

#define REMARK "Remark: The warnings can be suppressed"

// A diagnostic is a paragraph.
static struct bytes next_paragraph(const char **at) {
    const char *start = *at + strspn(*at, "\n"), *end = strstr(start, "\n\n");
    *at = end ? end : start + strlen(start);
    while (*at > start && (*at)[-1] == '\n') --*at;
    return (struct bytes){start, (size_t)(*at - start)};
}

bool kjit_log_blames_probe(const char *log) {
    for (struct bytes paragraph; (paragraph = next_paragraph(&log)).size;)
        if ((kjit_bytes_have(paragraph, PROBE_NAME) || kjit_bytes_have(paragraph, "__nv_name_map")) &&
            (kjit_bytes_have(paragraph, "error") || !kjit_bytes_have(paragraph, "warning")))
            return true;
    return false;
}

static kjit_status finish(struct buffer *text, struct arena *arena, const char **out) {
    struct bytes made;
    TRY(kjit_buffer_finish(text, arena, &made));
    *out = made.data;
    return KJIT_OK;
}

static kjit_status replace(struct arena *arena, const char **log, const char *from, const char *to) {
    if (!*from || !strstr(*log, from)) return KJIT_OK;
    struct buffer text = {0};
    const char *at = *log;
    for (const char *found; (found = strstr(at, from)); at = found + strlen(from))
        kjit_buffer_format(&text, "%.*s%s", (int)(found - at), at, to);
    kjit_buffer_text(&text, at);
    return finish(&text, arena, log);
}

kjit_status kjit_log_tidy(struct arena *arena, const struct stage *stage, const char **log) {
    struct buffer text = {0};
    const char *at = *log;
    for (struct bytes paragraph; (paragraph = next_paragraph(&at)).size;) {
        if (kjit_bytes_have(paragraph, PROBE_NAME) || kjit_starts_with(paragraph.data, REMARK)) continue;
        kjit_buffer_format(&text, "%s%.*s\n", text.size ? "\n" : "", (int)paragraph.size, paragraph.data);
    }
    TRY(finish(&text, arena, log));
    TRY(replace(arena, log, stage->copies, ""));
    TRY(replace(arena, log, stage->shown, ""));
    TRY(replace(arena, log, NOWHERE "/", ""));
    TRY(replace(arena, log, "__nv_name_map", "<instantiate>"));
    return replace(arena, log, "#pragma nv_mangled_name &", "while instantiating      ");
}

// Finds the "(12)" that ends a file's name in the first line of a diagnostic.
static const char *find_line_number(struct bytes line) {
    const char *end = *line.data == ' ' ? NULL : memmem(line.data, line.size, "): ", 3), *open = end;
    while (open && open > line.data && open[-1] >= '0' && open[-1] <= '9') open--;
    return open != end && open > line.data && open[-1] == '(' ? open - 1 : NULL;
}

static kjit_status write_line(struct arena *arena, struct buffer *text, struct bytes line) {
    const char *at = line.data, *end = at + line.size, *open = find_line_number(line);
    if (open) {
        size_t digits = strcspn(open + 1, ")");
        kjit_buffer_format(text, "%.*s:%.*s", (int)(open - at), at, (int)digits, open + 1);
        at = open + digits + 2;
    }
    for (const char *quote; *line.data != ' ' && (quote = memmem(at, (size_t)(end - at), "'_Z", 3));) {
        size_t size = strcspn(quote + 1, "'\n");
        const char *name = kjit_arena_copy(arena, quote + 1, size);
        if (!name) return FAIL_NO_MEMORY();
        TRY(kjit_demangle(arena, name, &name));
        kjit_buffer_format(text, "%.*s'%s", (int)(quote - at), at, name);
        at = quote + 1 + size;
    }
    kjit_buffer_add(text, at, (size_t)(end - at));
    return KJIT_OK;
}

kjit_status kjit_log_present(struct arena *arena, const char **log) {
    struct buffer text = {0};
    kjit_status status = KJIT_OK;
    for (struct bytes line = {*log, 0}; *line.data && status == KJIT_OK; line.data += line.size) {
        line.size = strcspn(line.data, "\n");
        line.size += line.data[line.size] == '\n';
        status = write_line(arena, &text, line);
    }
    if (status == KJIT_OK) return finish(&text, arena, log);
    kjit_buffer_free(&text);
    return status;
}

static const char *hint_for(const char *log) {
    if (strstr(log, "uses too much shared data"))
        return "Static shared memory ends at 48 KiB. For more, use dynamic shared memory: declare the array "
               "`extern __shared__`, and launch with .shared_bytes.\n";
    if (strstr(log, "Unresolved extern function"))
        return "If it is defined in another file, give that file in .link.\n";
    return "";
}

kjit_status kjit_fail_compile(const struct recipe *recipe, const char *log, const char *advice) {
    struct arena arena = {0};
    const char *text = kjit_arena_format(&arena, "%s%s%s", log, hint_for(log), advice);
    if (!text) return FAIL_NO_MEMORY();
    kjit_status status = kjit_log_present(&arena, &text);
    if (status == KJIT_OK) {
        size_t size = strlen(text);
        while (size && text[size - 1] == '\n') size--;
        status = FAIL(KJIT_ERROR_COMPILE, "cannot build module %s:\n%.*s", recipe->name, (int)size, text);
    }
    kjit_arena_free(&arena);
    return status;
}
