// Writes statements as they were, but for renamed registers and the added argument of calls, and writes the
// code that gives and carries extents.
#include "bounds/ptx/write.h"

#include <inttypes.h>
#include <stdarg.h>

static const char *const SPACES[] = {"reg", "param", "local", "shared", "global", "const"};

KJIT_PRINTF(2, 0) static const char *format_list(struct code *code, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = kjit_bounds_make(code, size);
    vsnprintf(text, size, format, args);
    return text;
}

const char *kjit_bounds_text(struct code *code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = format_list(code, format, args);
    va_end(args);
    return text;
}

void kjit_bounds_line(struct code *code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    kjit_buffer_text(&code->rewriting->body, format_list(code, format, args));
    kjit_buffer_text(&code->rewriting->body, "\n");
    va_end(args);
}

const char *kjit_bounds_register(struct code *code, unsigned bits) {
    int kind = bits == 1 ? 0 : bits == 16 ? 1 : bits == 32 ? 2 : 3;
    return kjit_bounds_text(code, "%%kjit_%c%u", "phdq"[kind], code -> temporaries[kind]++);
}

const char *kjit_bounds_label(struct code *code) {
    return kjit_bounds_text(code, "$kjit_%u", code->labels++);
}

const char *kjit_bounds_compute(struct code *code, unsigned bits, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = format_list(code, format, args), *result = kjit_bounds_register(code, bits);
    va_end(args);
    int opcode = (int)strcspn(text, " ");
    LINE("%.*s %s,%s;", opcode, text, result, text + opcode);
    return result;
}

enum space kjit_bounds_variable_space(const struct code *code, const struct symbol *variable) {
    // Taking the address of a function's parameter puts it in local memory.
    enum space space = variable->declaration.space;
    return space == SPACE_PARAM && !code->kernel ? SPACE_LOCAL : space;
}

bool kjit_bounds_is_sized(const struct symbol *variable) {
    if ((variable->scope && variable->scope->outer) ||
        (variable->param >= 0 && variable->declaration.unsized))
        return false;
    return !(variable->is_extern && variable->declaration.unsized) ||
           variable->declaration.space == SPACE_SHARED;
}

bool kjit_bounds_is_own_space(const struct code *code, const struct root *root, enum space space) {
    return root && !root->is_pointee && kjit_bounds_is_sized(root->symbol) && space != SPACE_GLOBAL &&
           space == kjit_bounds_variable_space(code, root->symbol);
}

const char *kjit_bounds_variable_size(struct code *code, const struct symbol *variable) {
    if (variable->is_extern && variable->declaration.space == SPACE_SHARED)
        return COMPUTE(64, "cvt.u64.u32 %s", COMPUTE(32, "mov.u32 %%dynamic_smem_size"));
    return kjit_bounds_text(code, "%" PRIu64, variable->declaration.size);
}

const char *kjit_bounds_generic(struct code *code, const char *address, unsigned bits, enum space space) {
    if (bits == 32) address = COMPUTE(64, "cvt.u64.u32 %s", address);
    if (space == SPACE_GLOBAL || space == SPACE_NONE || space == SPACE_PARAM) return address;
    return COMPUTE(64, "cvta.%s.u64 %s", SPACES[space], address);
}

const char *kjit_bounds_variable_address(struct code *code, const struct symbol *variable) {
    if (!variable->depot_register) return COMPUTE(64, "mov.u64 %s", variable->name);
    return COMPUTE(64, "add.u64 %s, %" PRIu64, variable->depot_register->name, variable->depot_offset);
}

static struct held_extent variable_extent(struct code *code, const struct symbol *variable) {
    if (!kjit_bounds_is_sized(variable)) return (struct held_extent){"1", ALL_END};
    const char *start = kjit_bounds_generic(code, kjit_bounds_variable_address(code, variable), 64,
                                            kjit_bounds_variable_space(code, variable));
    return (struct held_extent){
        start, COMPUTE(64, "add.s64 %s, %s", start, kjit_bounds_variable_size(code, variable))};
}

static struct held_extent find_extent(struct code *code, const char *pointer, bool is_variable) {
    code->rewriting->out->uses_table = true;
    LINE("{ .param .b64 __kjit_a; .param .b32 __kjit_m; .param .align 8 .b8 __kjit_e[16];");
    LINE("st.param.b64 [__kjit_a], %s; st.param.b32 [__kjit_m], %d;", pointer, is_variable);
    LINE("call (__kjit_e), __kjit_find, (__kjit_a, __kjit_m);");
    struct held_extent extent = {.start = COMPUTE(64, "ld.param.b64 [__kjit_e]")};
    extent.end = COMPUTE(64, "ld.param.b64 [__kjit_e+8]");
    LINE("}");
    return extent;
}

static struct held_extent passed_extent(struct code *code, size_t at) {
    const char *start = COMPUTE(64, "ld.param.u64 [" EXTENTS "+%zu]", at);
    return (struct held_extent){start, COMPUTE(64, "ld.param.u64 [" EXTENTS "+%zu]", at + 8)};
}

static struct held_extent pointee_extent(struct code *code, struct root *root) {
    struct checked_kernel *kernel = code->kernel;
    if (kernel && root->word < 0) {
        if (kernel->words.count >= code->most_words) {
            kernel->loses_view[root->symbol->param] = true;
            return find_extent(code, COMPUTE(64, "ld.param.u64 [%s+%u]", root->symbol->name, root->offset),
                               false);
        }
        root->word = (int)kernel->words.count;
        NEED(code->rewriting,
             PUSH(code->rewriting->arena, &kernel->words,
                  (struct pointer_word){(uint32_t)root->symbol->param, .offset = root->offset}));
    }
    return passed_extent(code,
                         kernel ? 16 * (size_t)root->word : CONTEXT_BYTES + 16 * (size_t)root->symbol->param);
}

// The rest of the room is kept for other pointers.
enum { MOST_MOVED_WORDS = 64 };

struct held_extent kjit_bounds_moved_extent(struct code *code, struct source source, int64_t low,
                                            int64_t high) {
    struct held_extent extent = kjit_bounds_extent(code, source);
    struct checked_kernel *kernel = code->kernel;
    if (kernel && source.root && source.root->word >= 0 && low == (int32_t)low && high == (int32_t)high) {
        struct pointer_word word = {.is_moved = true,
                                    .earlier = (uint32_t)source.root->word,
                                    .low = (int32_t)low,
                                    .high = (int32_t)high};
        size_t at = 0;
        for (const struct pointer_word *it = kernel->words.items; at < kernel->words.count; it++, at++)
            if (it->is_moved && it->earlier == word.earlier && it->low == low && it->high == high) break;
        if (at == kernel->words.count && at < MOST_MOVED_WORDS && at < code->most_words / 2)
            NEED(code->rewriting, PUSH(code->rewriting->arena, &kernel->words, word));
        if (at < kernel->words.count) return passed_extent(code, 16 * at);
    }
    extent.start = COMPUTE(64, "sub.s64 %s, %" PRId64, extent.start, low);
    extent.end = COMPUTE(64, "sub.s64 %s, %" PRId64, extent.end, high);
    return extent;
}

struct source kjit_bounds_source(struct code *code, const struct operand *operand) {
    if (!operand) return (struct source){0};
    const struct symbol *symbol = register_of(operand);
    return (struct source){kjit_bounds_origin(code, operand).root, symbol && symbol->start ? symbol : NULL};
}

struct held_extent kjit_bounds_extent(struct code *code, struct source source) {
    if (source.carrier) return (struct held_extent){source.carrier->start, source.carrier->end};
    if (!source.root) return (struct held_extent){"0", "0"};
    if (source.root->is_pointee) return pointee_extent(code, source.root);
    // Not every target has generic addresses for a kernel's parameters.
    if (kjit_bounds_variable_space(code, source.root->symbol) == SPACE_PARAM)
        return (struct held_extent){"1", ALL_END};
    return variable_extent(code, source.root->symbol);
}

static struct held_extent choose(struct code *code, const char *predicate, struct held_extent yes,
                                 struct held_extent no) {
    const char *start = COMPUTE(64, "selp.b64 %s, %s, %s", yes.start, no.start, predicate);
    return (struct held_extent){start, COMPUTE(64, "selp.b64 %s, %s, %s", yes.end, no.end, predicate)};
}

static struct held_extent transferred(struct code *code, const struct statement *statement,
                                      const struct use *use) {
    const struct held_extent none = {"0", "0"};
    struct transfer transfer = kjit_bounds_transfer(code, statement, use);
    const char *result = use->symbol->name;
    switch (transfer.kind) {
    case TRANSFER_NONE: return none;
    case TRANSFER_ALL: return (struct held_extent){"1", ALL_END};
    case TRANSFER_ROOT: return kjit_bounds_extent(code, (struct source){.root = transfer.origin.root});
    case TRANSFER_FIND:
    case TRANSFER_VARIABLE: return find_extent(code, result, transfer.kind == TRANSFER_VARIABLE);
    case TRANSFER_MALLOC: {
        const char *end = register_of(transfer.a)
                              ? COMPUTE(64, "add.s64 %s, %s", result, register_of(transfer.a)->name)
                              : COMPUTE(64, "add.s64 %s, %" PRId64, result, transfer.a->value);
        return choose(code, COMPUTE(1, "setp.ne.u64 %s, 0", result), (struct held_extent){result, end}, none);
    }
    default: break;
    }
    struct held_extent a = kjit_bounds_extent(code, kjit_bounds_source(code, transfer.a));
    if (transfer.kind == TRANSFER_COPY) return a;
    struct held_extent b = kjit_bounds_extent(code, kjit_bounds_source(code, transfer.b));
    if (transfer.kind == TRANSFER_SELECT)
        return choose(code, register_of(&statement->operands.items[3])->name, a, b);
    struct held_extent other = none;
    if (transfer.kind == TRANSFER_EITHER)
        other = choose(code, COMPUTE(1, "setp.eq.u64 %s, 0", a.end), b, none);
    return choose(code, COMPUTE(1, "setp.eq.u64 %s, 0", b.end), a, other);
}

void kjit_bounds_write_carried(struct code *code, const struct statement *statement) {
    for (size_t i = 0; i < statement->uses.count; i++) {
        const struct use *use = &statement->uses.items[i];
        if (!use->is_written || !use->symbol->start) continue;
        const char *skipped = statement->predicate.symbol ? kjit_bounds_label(code) : NULL;
        if (skipped)
            LINE("@%s%s bra %s;", statement->is_negated ? "" : "!", statement->predicate.symbol->name,
                 skipped);
        struct held_extent extent = transferred(code, statement, use);
        if (extent.start != use->symbol->start)
            LINE("mov.b64 %s, %s; mov.b64 %s, %s;", use->symbol->start, extent.start, use->symbol->end,
                 extent.end);
        if (skipped) LINE("%s:", skipped);
    }
}

// Writes the statement's text from `from` up to `to`.
static void write_part(struct code *code, const struct statement *statement, const char *from, const char *to,
                       const char *const *names) {
    struct buffer *out = &code->rewriting->body;
    for (size_t i = 0; i < statement->uses.count; i++) {
        const struct use *use = &statement->uses.items[i];
        if (!use->symbol || use->text.data < from || use->text.data >= to) continue;
        kjit_buffer_add(out, from, (size_t)(use->text.data - from));
        kjit_buffer_text(out, names ? names[i] : use->symbol->name);
        from = use->text.data + use->text.size;
    }
    kjit_buffer_add(out, from, (size_t)(to - from));
}

void kjit_bounds_write_bare(struct code *code, const struct statement *statement, const char *const *names) {
    write_part(code, statement, statement->text.data, statement->text.data + statement->text.size, names);
    LINE(";");
}

static void write_predicate(struct code *code, const struct statement *statement) {
    if (statement->predicate.symbol)
        kjit_buffer_format(&code->rewriting->body, "@%s%s ", statement->is_negated ? "!" : "",
                           statement->predicate.symbol->name);
}

// Counts what is between the parentheses that open here, and stops at the closing one.
static size_t count_list(struct ptx_reader *reader) {
    kjit_ptx_advance(reader);
    size_t count = !looks_at(reader, ")");
    for (size_t depth = 0; reader->kind != PTX_END && (depth || !looks_at(reader, ")"));
         kjit_ptx_advance(reader)) {
        depth += looks_at(reader, "(");
        depth -= looks_at(reader, ")");
        count += !depth && looks_at(reader, ",");
    }
    return count;
}

static void write_call(struct code *code, const struct statement *call) {
    const struct operand *arguments, *callee = kjit_bounds_callee(call, &arguments);
    const char *split = callee->text.data + callee->text.size;
    size_t count = 0;
    if (arguments) {
        struct ptx_reader reader = kjit_ptx_reader(arguments->text);
        count = count_list(&reader);
        split = arguments->text.data + 1;
    }
    struct held_extent *extents = kjit_bounds_make(code, (count + 1) * sizeof *extents);
    extents[0] = (struct held_extent){code->kernel_number, code->list};
    for (size_t i = 0; i < count; i++) {
        const struct operand *passed =
            count == arguments->use_count ? kjit_bounds_passed(call, &arguments->uses[i]) : NULL;
        extents[i + 1] = kjit_bounds_extent(code, kjit_bounds_source(code, passed));
    }
    LINE("{ .param .align 8 .b8 __kjit_passed[%zu];", CONTEXT_BYTES + 16 * count);
    for (size_t i = 0; i <= count; i++)
        LINE("st.param.b64 [__kjit_passed+%zu], %s; st.param.b64 [__kjit_passed+%zu], %s;", 16 * i,
             extents[i].start, 16 * i + 8, extents[i].end);
    write_predicate(code, call);
    write_part(code, call, call->text.data, split, NULL);
    kjit_buffer_text(&code->rewriting->body, !arguments ? ", (__kjit_passed)"
                                             : count    ? "__kjit_passed, "
                                                        : "__kjit_passed");
    write_part(code, call, split, call->text.data + call->text.size, NULL);
    LINE("; }");
}

void kjit_bounds_write_header(struct buffer *out, struct bytes header, const char *name, const char *suffix,
                              size_t bytes) {
    const char *end = header.data + header.size;
    struct ptx_reader reader = kjit_ptx_reader((struct bytes){name, (size_t)(end - name)});
    const char *param = looks_at(&reader, "_") ? "_" : EXTENTS;
    kjit_ptx_advance(&reader);
    const char *after_name = reader.taken, *split = after_name;
    size_t count = 0;
    bool has_list = looks_at(&reader, "(");
    // A kernel's goes last, where it moves no other. A function's goes first, since its last may have no
    // size.
    bool is_last = bytes;
    if (has_list) {
        split = reader.token.data + 1;
        count = count_list(&reader);
        if (is_last) split = reader.token.data;
    }
    kjit_buffer_add(out, header.data, (size_t)(after_name - header.data));
    kjit_buffer_text(out, suffix);
    kjit_buffer_add(out, after_name, (size_t)(split - after_name));
    kjit_buffer_text(out, !has_list ? "(" : count && is_last ? ", " : "");
    kjit_buffer_format(out, ".param .align 8 .b8 %s[%zu]", param, bytes ? bytes : CONTEXT_BYTES + 16 * count);
    kjit_buffer_text(out, !has_list ? ")" : count && !is_last ? ", " : "");
    kjit_buffer_add(out, split, (size_t)(end - split));
    kjit_buffer_text(out, "\n");
}

// LABEL: .callprototype (RESULTS) _ (PARAMETERS);
static void write_prototype(struct code *code, struct bytes text) {
    struct ptx_reader reader = kjit_ptx_reader(text);
    for (int i = 0; i < 3; i++) kjit_ptx_advance(&reader);
    if (looks_at(&reader, "(")) {
        count_list(&reader);
        kjit_ptx_advance(&reader);
    }
    kjit_bounds_write_header(&code->rewriting->body, text, reader.token.data, "", 0);
}

void kjit_bounds_write_statement(struct code *code, const struct statement *statement) {
    switch (statement->kind) {
    case LABEL: LINE("%s:", statement->label->name); return;
    case PROTOTYPE: write_prototype(code, statement->text); return;
    case INSTRUCTION: break;
    default:
        if (statement->kind < OPEN || statement->scope->is_kept) LINE("%.*s", BYTES_ARGS(statement->text));
        return;
    }
    if (kjit_bounds_calls_checked(statement)) {
        write_call(code, statement);
    } else {
        write_predicate(code, statement);
        kjit_bounds_write_bare(code, statement, NULL);
    }
    kjit_bounds_write_carried(code, statement);
}

// A routine's list has its caller's list, a count, and the extents of the variables whose addresses it takes.
// An address of unknown origin is looked for in those.
void kjit_bounds_write_prologue(struct code *code) {
    code->list = "0";
    if (!code->kernel) {
        code->kernel_number = COMPUTE(64, "ld.param.b64 [" EXTENTS "]");
        code->list = COMPUTE(64, "ld.param.b64 [" EXTENTS "+8]");
    }
    if (!code->needs_list || !code->variables.count) return;
    LINE(".local .align 8 .b8 __kjit_list[%zu];", 16 + 16 * code->variables.count);
    const struct symbol *piece = code->variables.items[0];
    if (piece->depot_register) LINE("mov.u64 %s, %s;", piece->depot_register->name, piece->name);
    size_t count = 0;
    // It is searched from the end, and so a piece is found before the whole.
    for (size_t i = code->variables.count; i--;) {
        const struct symbol *variable = code->variables.items[i];
        if (!kjit_bounds_is_sized(variable) || kjit_bounds_variable_space(code, variable) == SPACE_PARAM)
            continue;
        struct held_extent extent = variable_extent(code, variable);
        count++;
        LINE("st.local.b64 [__kjit_list+%zu], %s; st.local.b64 [__kjit_list+%zu], %s;", 16 * count,
             extent.start, 16 * count + 8, extent.end);
    }
    LINE("st.local.b64 [__kjit_list], %s; st.local.b64 [__kjit_list+8], %zu;", code->list, count);
    code->list = kjit_bounds_generic(code, COMPUTE(64, "mov.u64 __kjit_list"), 64, SPACE_LOCAL);
}
