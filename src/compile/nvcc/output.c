// Reads what nvcc and the host compiler write besides the code: the account that -v gives, the line markers
// of preprocessed text, and the calls in unoptimised PTX.
#include "compile/nvcc/nvcc.h"

#include "base/buffer.h"
#include "ptx/items.h"

#define LIST_END "End of search list."

// gcc writes " /path/cc1plus -E ...", and clang ` "/path/clang" -cc1 ...`.
static kjit_status read_program(struct arena *arena, struct bytes line, struct host_report *report) {
    const char **out = &report->preprocessor;
    const char *end = memmem(line.data, line.size, " -cc1 ", 6);
    if (!end) end = memmem(line.data, line.size, " -E -quiet ", 11);
    if (!end || *line.data != ' ' || end - line.data < 3) return KJIT_OK;
    bool quoted = line.data[1] == '"';
    report->is_gcc = !kjit_starts_with(end, " -cc1 ");
    *out = kjit_arena_copy(arena, line.data + 1 + quoted, (size_t)(end - line.data) - 1 - 2 * quoted);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_account(struct arena *arena, const char *at, const char *end,
                                struct host_report *out) {
    static const char MISSING[] = "ignoring nonexistent directory \"";
    bool in_list = false;
    for (struct bytes line; at < end; at += line.size + 1) {
        line = (struct bytes){at, strcspn(at, "\n")};
        if (!in_list) TRY(read_program(arena, line, out));
        if (kjit_starts_with(at, MISSING) && line.size > strlen(MISSING))
            TRY(kjit_strings_add(
                arena, &out->folders,
                kjit_arena_copy(arena, at + strlen(MISSING), line.size - strlen(MISSING) - 1)));
        if (in_list && *at == ' ')
            TRY(kjit_strings_add(arena, &out->folders, kjit_arena_copy(arena, at + 1, line.size - 1)));
        in_list = in_list || kjit_starts_with(at, "#include <...> search starts here:");
    }
    return KJIT_OK;
}

// Of the lines that say how a header was reached, those about kjit's own files mean nothing to the user.
static bool is_noise(struct bytes line) {
    return kjit_is_among(line, "COLLECT_GCC* COMPILER_PATH=* LIBRARY_PATH=*") ||
           kjit_bytes_have(line, " from " STAGE "/") || kjit_bytes_have(line, " from " OPTIONS_NAME ":");
}

kjit_status kjit_host_report_read(struct arena *arena, const char *output, struct host_report *out) {
    const char *end = strstr(output, "\n" LIST_END "\n"), *at = end ? end + strlen(LIST_END) + 2 : output;
    struct buffer log = {0};
    *out = (struct host_report){0};
    if (end) TRY(read_account(arena, output, end, out));
    for (size_t size; *at; at += size + (at[size] == '\n')) {
        size = strcspn(at, "\n");
        if (!is_noise((struct bytes){at, size})) kjit_buffer_format(&log, "%.*s\n", (int)size, at);
    }
    return kjit_buffer_finish_text(&log, arena, &out->log);
}

// A marker is `# 1 "path" 1`, where the flag 1 says that the file is entered.
kjit_status kjit_files_entered(struct arena *arena, struct bytes preprocessed, string_vector *out) {
    static const char START[] = "\n# 1 \"";
    const char *end = preprocessed.data + preprocessed.size;
    struct map known = {0};
    for (const char *at = preprocessed.data; (at = memmem(at, (size_t)(end - at), START, strlen(START)));) {
        struct lexer lexer = {at += strlen(START) - 1, end};
        struct bytes literal = kjit_token_bytes(kjit_token_next(&lexer));
        if (!kjit_token_is(kjit_token_next(&lexer), "1") || kjit_map_get(&known, literal.data, literal.size))
            continue;
        if (!kjit_map_put(arena, &known, literal.data, literal.size, out)) return FAIL_NO_MEMORY();
        TRY(kjit_strings_add(arena, out, kjit_unquote(arena, literal)));
    }
    return KJIT_OK;
}

struct call_search {
    struct bytes zeroed; // The register that was last set to 0 in this basic block.
    uint32_t file, line;
};

// Reads one statement. True if it calls address 0.
static bool calls_nothing(struct ptx_reader *reader, struct call_search *search) {
    struct bytes first = reader->token;
    bool is_name = reader->kind == PTX_NAME;
    kjit_ptx_advance(reader);
    if (bytes_are(first, ".loc")) {
        search->file = kjit_ptx_read_count(reader);
        search->line = kjit_ptx_read_count(reader);
    } else if (is_name && *first.data == '$' && looks_at(reader, ":")) {
        if (kjit_bytes_have(first, "BB")) search->zeroed.size = 0;
    } else if (kjit_is_among(first, "mov.u64 mov.b64")) {
        struct bytes target = kjit_ptx_read_name(reader);
        if (kjit_ptx_accept(reader, ",") && looks_at(reader, "0")) search->zeroed = target;
    } else if (kjit_is_among(first, "call call.uni")) {
        if (kjit_ptx_accept(reader, "("))
            while (reader->kind != PTX_END && !kjit_ptx_accept(reader, ",")) kjit_ptx_advance(reader);
        return search->zeroed.size && kjit_bytes_equal(reader->token, search->zeroed);
    }
    reader->failed = false;
    return false;
}

kjit_status kjit_find_dropped_call(struct arena *arena, struct bytes ptx, struct finding *out) {
    struct ptx_items items;
    struct call_search search = {0};
    bool found = false;
    *out = (struct finding){0};
    TRY(kjit_ptx_read(arena, ptx, &items));
    for (size_t i = 0; i < items.count && !found; i++) {
        if (items.items[i].kind < PTX_FUNCTION || !items.items[i].defined) continue;
        search.zeroed.size = 0;
        for (struct ptx_reader reader = kjit_ptx_reader(items.items[i].text);
             reader.kind != PTX_END && !found;)
            found = calls_nothing(&reader, &search);
    }
    if (!found) return KJIT_OK;
    *out = (struct finding){"", search.line, "device code reaches a call to a host function"};
    for (size_t i = 0; i < items.count; i++)
        if (items.items[i].kind == PTX_FILE && items.items[i].number == search.file)
            out->file = kjit_unquote(arena, items.items[i].name);
    return out->file ? KJIT_OK : FAIL_NO_MEMORY();
}
