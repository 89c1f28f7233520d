// Goes through a module's items. Each function is replaced by a checked one, and each kernel gains a checked
// twin. All functions get the added parameter, so a call through a pointer finds what it expects.
#include "bounds/ptx/write.h"

#include "image/names.h"

// The most bytes that a kernel's parameters can have, on every target and on recent ones.
enum { FEW_PARAM_BYTES = 4096, MOST_PARAM_BYTES = 32764 };

void kjit_bounds_stop(struct rewriting *rewriting, kjit_status status) {
    rewriting->status = status;
    longjmp(rewriting->stop, 1);
}

static void require(struct rewriting *rewriting, kjit_status status) {
    if (status != KJIT_OK) kjit_bounds_stop(rewriting, status);
}

void *kjit_bounds_make(struct code *code, size_t size) {
    void *memory = kjit_arena_alloc(&code->rewriting->routine_scratch, 1, size);
    NEED(code->rewriting, memory);
    return memory;
}

void kjit_bounds_note_unchecked(struct code *code, const struct statement *statement, const char *what) {
    struct rewriting *rewriting = code->rewriting;
    if (kjit_map_get(&rewriting->noted, what, strlen(what))) return;
    char *kept = kjit_arena_string(rewriting->arena, what);
    NEED(rewriting, kept && kjit_map_put(&rewriting->scratch, &rewriting->noted, kept, strlen(kept), kept));
    const struct place *place = &statement->place;
    require(rewriting, kjit_strings_add(rewriting->arena, &rewriting->out->unchecked,
                                        place->file ? kjit_arena_format(rewriting->arena, "%s at %s:%u", what,
                                                                        place->file, place->line)
                                                    : kept));
}

static void index_items(struct rewriting *rewriting, struct ptx_items *items) {
    struct arena *scratch = &rewriting->scratch;
    struct file_names names = {0};
    bool has_names = rewriting->image->recipe.file_name;
    if (has_names) require(rewriting, kjit_names_of_image(&names, scratch, rewriting->image));
    for (size_t i = 0; i < items->count; i++) {
        struct ptx_item *item = &items->items[i];
        if (item->kind >= PTX_VARIABLE &&
            (item->defined || !kjit_map_get(&rewriting->globals, item->name.data, item->name.size)))
            NEED(rewriting,
                 kjit_map_put(scratch, &rewriting->globals, item->name.data, item->name.size, item));
        if (item->kind == PTX_VERSION && item->name.size)
            rewriting->takes_frequencies = *item->name.data == '9' || item->name.size > strlen("9.0");
        if (item->kind != PTX_FILE) continue;
        struct place *file = kjit_arena_alloc(scratch, 1, sizeof *file);
        const char *path = kjit_unquote(scratch, item->name);
        NEED(rewriting, file && path);
        const struct named_file *found = has_names ? kjit_names_find(&names, path) : NULL;
        const char *given = found ? found->path : kjit_names_given_by_line(rewriting->image, path);
        if (has_names && !given)
            require(rewriting, kjit_names_reveal(&names, rewriting->image->toolchain.include_dirs, &path));
        *file = (struct place){kjit_arena_string(rewriting->arena, given ? given : path), .is_users = given};
        NEED(rewriting, file->file && kjit_map_put(scratch, &rewriting->files, (const char *)&item->number,
                                                   sizeof item->number, file));
    }
}

static void begin_kernel(struct code *code) {
    struct rewriting *rewriting = code->rewriting;
    struct checked_code *out = rewriting->out;
    const declaration_vector *params = &code->item->routine->params;
    const char *symbol = kjit_arena_copy(rewriting->arena, code->item->name.data, code->item->name.size);
    code->kernel_number = kjit_bounds_text(code, "%zu", out->kernels.count);
    bool *loses_view = kjit_arena_alloc(rewriting->arena, params->count + 1, sizeof *loses_view);
    NEED(rewriting, symbol && loses_view &&
                        PUSH(rewriting->arena, &out->kernels,
                             (struct checked_kernel){symbol, params->count, .loses_view = loses_view}));
    code->kernel = &out->kernels.items[out->kernels.count - 1];
    for (size_t i = 0; i < rewriting->image->kernels.count && !code->info; i++)
        if (strcmp(rewriting->image->kernels.items[i].symbol, symbol) == 0)
            code->info = &rewriting->image->kernels.items[i];
    uint64_t bytes = 0;
    for (size_t i = 0; i < params->count; i++) {
        uint64_t align = params->items[i].align ? params->items[i].align : 1;
        bytes = (bytes + align - 1) / align * align + params->items[i].size;
    }
    bytes += 8;
    uint64_t limit = bytes + 16 <= FEW_PARAM_BYTES ? FEW_PARAM_BYTES : MOST_PARAM_BYTES;
    code->most_words = bytes < limit ? (limit - bytes) / 16 : 0;
}

// A twin that needs more registers must still take the largest block that the kernel does.
static void limit_registers(struct code *code, struct bytes header) {
    static const uint32_t steps[] = {64, 72, 80, 96, 128, 168};
    for (struct ptx_reader reader = kjit_ptx_reader(header); reader.kind != PTX_END;
         kjit_ptx_advance(&reader))
        if (looks_at(&reader, ".maxnreg") || looks_at(&reader, ".maxntid") || looks_at(&reader, ".reqntid"))
            return;
    if (!code->info || code->info->registers <= 32) return;
    size_t step = 0;
    while (step < COUNT_OF(steps) && steps[step] < code->info->registers) step++;
    if (step < COUNT_OF(steps)) kjit_buffer_format(&code->rewriting->text, ".maxnreg %u\n", steps[step]);
}

// Moves the body that has been written to after the header, and declares the registers that it has made.
static void finish_body(struct code *code) {
    struct buffer *text = &code->rewriting->text, *body = &code->rewriting->body;
    static const char *const kinds[] = {"pred %kjit_p", "b16 %kjit_h", "b32 %kjit_d", "b64 %kjit_q"};
    kjit_buffer_text(text, "{\n");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (code->temporaries[i]) kjit_buffer_format(text, ".reg .%s<%u>;\n", kinds[i], code->temporaries[i]);
    for (size_t i = 0; i < code->renamed.count; i++) {
        const struct ptx_declaration *declaration = &code->renamed.items[i]->declaration;
        const char *lanes = declaration->lanes == 1 ? "" : declaration->lanes == 2 ? ".v2 " : ".v4 ";
        kjit_buffer_format(text, ".reg %s.%s %s;\n", lanes, kjit_ptx_types[declaration->type].name,
                           code->renamed.items[i]->name);
    }
    NEED(code->rewriting, !body->failed);
    kjit_buffer_text(text, kjit_buffer_string(body));
    kjit_buffer_text(text, "}\n");
    kjit_buffer_free(body);
}

static void rewrite_routine(struct rewriting *rewriting, const struct ptx_item *item) {
    struct code code = {rewriting, .item = item, .list = "0"};
    struct bytes header = {item->text.data, (size_t)(item->routine->body.token.data - item->text.data)};
    if (item->kind == PTX_KERNEL) begin_kernel(&code);
    kjit_bounds_parse(&code);
    kjit_bounds_classify(&code);
    if (code.kernel) {
        // Nothing has been traced yet, so its calls pass no extents, and must allow any address.
        code.list = kjit_bounds_compute(&code, 64, "cvta.global.u64 " ALL_LIST);
        for (size_t i = 0; i < code.statements.count; i++)
            kjit_bounds_write_statement(&code, &code.statements.items[i]);
        kjit_buffer_add(&rewriting->text, header.data, header.size);
        finish_body(&code);
    }
    kjit_bounds_trace(&code);
    if (code.kernel) kjit_bounds_find_lost_arguments(&code);
    kjit_bounds_write_checked(&code);
    size_t words = code.kernel && code.kernel->words.count ? code.kernel->words.count : 1;
    kjit_bounds_write_header(&rewriting->text, header, item->name.data, code.kernel ? CHECKED_SUFFIX : "",
                             code.kernel ? 16 * words : 0);
    if (code.kernel) limit_registers(&code, header);
    finish_body(&code);
    kjit_arena_free(&rewriting->routine_scratch);
}

// A debugger's tables would describe the code as it was, so they are left out.
static void write_item(struct rewriting *rewriting, const struct ptx_item *item) {
    struct ptx_reader reader = kjit_ptx_reader(item->text);
    struct buffer *text = &rewriting->text;
    if (item->routine && item->defined) {
        rewrite_routine(rewriting, item);
    } else if (item->kind == PTX_FUNCTION &&
               ((struct ptx_item *)kjit_map_get(&rewriting->globals, item->name.data, item->name.size))
                       ->linkage != PTX_EXTERN) {
        kjit_bounds_write_header(text, item->text, item->name.data, "", 0);
    } else if (kjit_ptx_accept(&reader, ".target")) {
        kjit_buffer_format(text, ".target %.*s\n", BYTES_ARGS(reader.token));
    } else if (item->kind != PTX_SECTION || bytes_are(item->name, ".debug_str")) {
        kjit_buffer_format(text, "%.*s\n", BYTES_ARGS(item->text));
    }
}

static void trace_kernel(struct rewriting *rewriting) {
    const char *symbol = rewriting->traced_kernel;
    struct code code = {rewriting, .item = kjit_map_get(&rewriting->globals, symbol, strlen(symbol))};
    if (!code.item || code.item->kind != PTX_KERNEL || !code.item->defined)
        kjit_bounds_stop(rewriting, FAIL(KJIT_ERROR_NOT_FOUND, "the module's PTX has no kernel %s", symbol));
    begin_kernel(&code);
    kjit_bounds_parse(&code);
    kjit_bounds_classify(&code);
    kjit_bounds_trace(&code);
    kjit_bounds_list_argument_accesses(&code);
}

static void rewrite(struct rewriting *rewriting) {
    struct ptx_items items;
    require(rewriting, kjit_ptx_read(&rewriting->scratch, rewriting->image->ptx, &items));
    if (items.unreadable.data)
        kjit_bounds_stop(rewriting, FAIL(KJIT_ERROR_UNSUPPORTED, "its PTX cannot be read at \"%.*s\"",
                                         shown(items.unreadable), items.unreadable.data));
    index_items(rewriting, &items);
    if (rewriting->trace) {
        trace_kernel(rewriting);
        return;
    }
    size_t i = 0;
    for (; i < items.count && items.items[i].kind <= PTX_VERSION; i++) write_item(rewriting, &items.items[i]);
    size_t heading = rewriting->text.size;
    for (; i < items.count; i++) write_item(rewriting, &items.items[i]);
    NEED(rewriting, !rewriting->text.failed);
    const char *text = kjit_buffer_string(&rewriting->text);
    kjit_buffer_add(&rewriting->body, text, heading);
    kjit_bounds_write_support(&rewriting->body, rewriting->hides_variables);
    kjit_buffer_text(&rewriting->body, text + heading);
    require(rewriting, kjit_buffer_finish(&rewriting->body, rewriting->arena, &rewriting->out->ptx));
}

static kjit_status run(struct rewriting *rewriting) {
    const struct bytes ptx = rewriting->image->ptx;
    if (ptx.size && memchr(ptx.data, 0, ptx.size)) return FAIL(KJIT_ERROR_UNSUPPORTED, "its PTX holds a NUL");
    if (!setjmp(rewriting->stop)) rewrite(rewriting);
    kjit_buffer_free(&rewriting->text);
    kjit_buffer_free(&rewriting->body);
    kjit_arena_free(&rewriting->routine_scratch);
    kjit_arena_free(&rewriting->scratch);
    return rewriting->status;
}

kjit_status kjit_bounds_rewrite(struct arena *arena, const kjit_image *image, struct checked_code *out) {
    *out = (struct checked_code){0};
    return run(&(struct rewriting){arena, .image = image, .out = out});
}

kjit_status kjit_bounds_trace_arguments(struct arena *arena, const kjit_image *image, const char *symbol,
                                        struct argument_trace *out) {
    *out = (struct argument_trace){0};
    struct checked_code unused = {0};
    struct rewriting rewriting = {
        .arena = arena, .image = image, .out = &unused, .traced_kernel = symbol, .trace = out};
    return run(&rewriting);
}
