// A diagnostic is a line that starts in the first column, with the indented lines and the notes after it.
// The front end of both compilers writes "file(12): error: ...", gcc writes "file:12:5: error: ...", and
// the assembler "ptxas error   : ...".
#include "compile/run/diagnostics.h"

#include "base/cxx/demangle.h"
#include "base/text.h"
#include "compile/options/parts.h"
#include "compile/run/run.h"
#include "image/arch.h"

static struct bytes line_at(const char *at) {
    return (struct bytes){at, strcspn(at, "\n")};
}

// Reads "file(12)" or "file:12:5", which ends at `end`.
static void read_place(const char *start, const char *end, struct diagnostic *out) {
    const char *digits = end - (end > start && end[-1] == ')');
    for (int numbers = digits == end ? 2 : 1; numbers--;) {
        const char *at = digits;
        while (at > start && at[-1] >= '0' && at[-1] <= '9') at--;
        if (at == digits || at == start || (at[-1] != '(' && at[-1] != ':')) return;
        out->line = strtoul(at, NULL, 10);
        out->file = (struct bytes){start, (size_t)((digits = at - 1) - start)};
    }
}

static void read_head(struct bytes line, struct diagnostic *out) {
    static const char *const WORDS[] = {": error",       ": catastrophic error",
                                        ": fatal error", "; error",
                                        "; fatal",       "ptxas error",
                                        "ptxas fatal",   "nvcc fatal",
                                        "nvcc error",    "nvrtc: error",
                                        ": warning",     "; warning",
                                        "ptxas warning", ": note",
                                        ": remark"};
    const char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        const char *found = memmem(line.data, line.size, WORDS[i], strlen(WORDS[i]));
        if (!found || (first && found >= first)) continue;
        first = found;
        out->severity = strstr(WORDS[i], "warning")                              ? SEVERITY_WARNING
                        : strstr(WORDS[i], "error") || strstr(WORDS[i], "fatal") ? SEVERITY_ERROR
                                                                                 : SEVERITY_NOTE;
    }
    out->message = line;
    if (!first) return;
    const char *end = line.data + line.size, *colon = memchr(first + 1, ':', (size_t)(end - first - 1));
    const char *mark = colon ? memchr(first, '#', (size_t)(colon - first)) : NULL;
    if (mark) out->number = (unsigned)strtoul(mark + 1, NULL, 10);
    if (colon && end - colon > 1) out->message = (struct bytes){colon + 2, (size_t)(end - colon - 2)};
    if (*first == ':') read_place(line.data, first, out);
}

// What only sums up the rest, and names files that the user has never seen.
static bool is_summary(struct bytes line) {
    return kjit_starts_with(line.data, "Remark: The warnings can be suppressed") ||
           kjit_bytes_have(line, " detected in the compilation of ") ||
           kjit_bytes_have(line, " detected in this compilation") ||
           kjit_starts_with(line.data + (line.size > 0), "ompilation terminated.");
}

kjit_status kjit_diagnostics_read(struct arena *arena, const char *log, diagnostics *out) {
    *out = (diagnostics){0};
    struct diagnostic *open = NULL;
    for (struct bytes line; *log; log += line.size + (log[line.size] == '\n')) {
        struct diagnostic next = {.text = line = line_at(log)};
        if (!line.size) continue;
        // Older releases give the place of an instantiation on a line of its own.
        if (*log != ' ' && *log != '\t' && !kjit_bytes_have(line, "): here")) read_head(line, &next);
        if (next.message.data && is_summary(line)) {
            open = NULL;
        } else if (open && (!next.message.data || (next.severity == SEVERITY_NOTE && next.line))) {
            open->text.size = (size_t)(log + line.size - open->text.data);
        } else {
            if (!next.message.data) next.message = line;
            if (!PUSH(arena, out, next)) return FAIL_NO_MEMORY();
            open = &out->items[out->count - 1];
        }
        if (open && kjit_bytes_have(line, PROBE_NAME)) open->of_probe = true;
    }
    return KJIT_OK;
}

static bool is_own_error(const struct diagnostic *diagnostic) {
    return diagnostic->severity == SEVERITY_ERROR && !diagnostic->of_probe;
}

const struct diagnostic *kjit_first_error(const diagnostics *log) {
    for (size_t i = 0; i < log->count; i++)
        if (is_own_error(&log->items[i])) return &log->items[i];
    return NULL;
}

size_t kjit_error_count(const diagnostics *log) {
    size_t count = 0;
    for (size_t i = 0; i < log->count; i++) count += is_own_error(&log->items[i]);
    return count;
}

bool kjit_diagnostic_is_ignoring(const struct diagnostic *diagnostic) {
    char number[16];
    snprintf(number, sizeof number, "%u", diagnostic->number);
    return !diagnostic->of_probe && kjit_is_among(kjit_bytes(number), IGNORED_NUMBERS);
}

// These errors have no number.
bool kjit_diagnostic_is_host_code(const struct diagnostic *diagnostic) {
    return is_own_error(diagnostic) && kjit_bytes_have(diagnostic->message, "in JIT mode");
}

kjit_status kjit_finding_of(struct arena *arena, const struct diagnostic *diagnostic, const char *lead,
                            struct finding *out) {
    struct bytes message =
        kjit_diagnostic_is_host_code(diagnostic) ? kjit_bytes("host code") : diagnostic->message;
    const char *stop = memmem(message.data, message.size, ". ", 2);
    if (stop) message.size = (size_t)(stop - message.data);
    *out = (struct finding){kjit_arena_copy(arena, diagnostic->file.data, diagnostic->file.size),
                            diagnostic->line, kjit_arena_format(arena, "%s%.*s", lead, BYTES_ARGS(message))};
    return out->file && out->what ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status write_line(struct arena *arena, struct buffer *text, struct bytes line) {
    const char *at = line.data, *end = at + line.size;
    struct diagnostic head = {0};
    if (*at != ' ') read_head(line, &head);
    const char *open = head.line ? at + head.file.size : end;
    const char *close = open < end && *open == '(' ? memchr(open, ')', (size_t)(end - open)) : NULL;
    if (close) {
        kjit_buffer_format(text, "%.*s:%zu", BYTES_ARGS(head.file), head.line);
        at = close + 1;
    }
    for (const char *quote; *line.data != ' ' && (quote = memmem(at, (size_t)(end - at), "'_Z", 3));) {
        size_t size = strcspn(quote + 1, "'\n");
        const char *name = kjit_arena_copy(arena, quote + 1, size);
        if (!name) return FAIL_NO_MEMORY();
        TRY(kjit_demangle(arena, name, &name));
        kjit_buffer_format(text, "%.*s'%s", (int)(quote - at), at, name);
        at = quote + 1 + size;
    }
    kjit_buffer_format(text, "%.*s\n", (int)(end - at), at);
    return KJIT_OK;
}

kjit_status kjit_diagnostics_write(struct arena *arena, const struct recipe *recipe, const diagnostics *log,
                                   struct buffer *out) {
    bool quiet = kjit_recipe_option(recipe, OPTION_NO_WARNINGS);
    for (const struct diagnostic *it = log->items; it && it < log->items + log->count; it++) {
        if (it->of_probe || (quiet && it->severity == SEVERITY_WARNING && !kjit_diagnostic_is_ignoring(it) &&
                             it->number != UNKNOWN_PRAGMA_NUMBER))
            continue;
        if (it->line && out->size > 1 && out->data[out->size - 2] == '^') kjit_buffer_text(out, "\n");
        for (struct bytes line = {it->text.data, 0}; line.data < it->text.data + it->text.size;
             line.data += line.size + 1)
            TRY(write_line(arena, out, line = line_at(line.data)));
    }
    return KJIT_OK;
}

#define A_TARGET "give that as .arch or --arch, or " NATIVE_A_ARCH " for the device's."

static void write_hints(struct buffer *text, const char *log, const diagnostics *parsed) {
    static const char *const HINTS[][2] = {
        {"uses too much shared data",
         "Static shared memory ends at 48 KiB. For more, use dynamic shared memory: "
         "declare the array `extern __shared__`, and launch with .shared_bytes."},
        {"Unresolved extern function", "If it is defined in another file, give that file in .link."},
        {"not supported on .target 'sm_90'",
         "Hopper's own instructions, such as wgmma, need the target sm_90a: " A_TARGET},
        {"not supported on .target 'sm_100'",
         "A chip's own instructions need its `a` target, such as sm_100a: " A_TARGET},
        {"unsupported GNU version",
         "Name a host compiler that this nvcc supports with -ccbin, or in NVCC_CCBIN."},
    };
    static const char *const PASTED[][3] = {
        {"\xc2\xa0", "00a0", "a no-break space (U+00A0)"},
        {"\xe2\x80\x8b", "200b", "a zero-width space (U+200B)"},
        {"\xe3\x80\x80", "3000", "an ideographic space (U+3000)"},
        {"\xe2\x80\x98", "2018", "a curly quote (U+2018)"},
        {"\xe2\x80\x9c", "201c", "a curly quote (U+201C)"},
        {"\xe2\x80\x93", "2013", "a dash (U+2013)"},
        {"\xe2\x88\x92", "2212", "a minus sign (U+2212)"},
    };
    for (size_t i = 0; i < COUNT_OF(HINTS); i++)
        if (strstr(log, HINTS[i][0])) kjit_buffer_format(text, "%s\n", HINTS[i][1]);
    // An error quotes its line, in which gcc may have spelled the character by its number.
    const struct diagnostic *error = kjit_first_error(parsed);
    for (size_t i = 0; error && i < COUNT_OF(PASTED); i++) {
        char number[16];
        snprintf(number, sizeof number, "\\U0000%s", PASTED[i][1]);
        if (kjit_bytes_have(error->text, PASTED[i][0]) || kjit_bytes_have(error->text, number))
            kjit_buffer_format(
                text,
                "%.*s:%zu: note: the code has %s, as text from a web page or a document may; type it "
                "again in ASCII\n",
                BYTES_ARGS(error->file), error->line, PASTED[i][2]);
    }
}

kjit_status kjit_fail_compile(const struct recipe *recipe, const char *log, const char *advice) {
    struct arena arena = {0};
    struct buffer text = {0};
    diagnostics parsed;
    kjit_status status = kjit_diagnostics_read(&arena, log, &parsed);
    if (status == KJIT_OK) status = kjit_diagnostics_write(&arena, recipe, &parsed, &text);
    write_hints(&text, log, &parsed);
    kjit_buffer_text(&text, advice);
    while (text.size && text.data[text.size - 1] == '\n') text.data[--text.size] = '\0';
    if (status == KJIT_OK)
        status = text.failed ? FAIL_NO_MEMORY()
                             : FAIL(KJIT_ERROR_COMPILE, "cannot build module %s:\n%s", recipe->name,
                                    kjit_buffer_string(&text));
    kjit_buffer_free(&text);
    kjit_arena_free(&arena);
    return status;
}
