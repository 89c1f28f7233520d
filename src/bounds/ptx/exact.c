// Writes the copy of a stretch that checks each access by itself, and skips and records the bad ones. Where
// an extent is sure to be known this is done in line, since a call would cost the kernel some twenty
// registers.
#include "bounds/ptx/write.h"

#include <inttypes.h>

static const char *describe_variable(struct code *code, const struct symbol *variable) {
    static const char *const kinds[] = {
        "", "parameter", "local variable", "shared variable", "global variable", "constant variable"};
    enum space space = variable->declaration.space;
    if (space == SPACE_SHARED && variable->is_extern) return "block of dynamic shared memory";
    if (space <= SPACE_LOCAL) return kinds[space];
    const char *text = kjit_arena_format(code->rewriting->arena, "%s %.*s", kinds[space],
                                         BYTES_ARGS(kjit_ptx_plain_name(kjit_bytes(variable->name))));
    NEED(code->rewriting, text);
    return text;
}

static uint32_t site_of(struct code *code, const struct statement *statement, struct access *access,
                        const struct root *root) {
    struct checked_code *out = code->rewriting->out;
    if (access->site) return access->site - 1;
    struct site site = {access->kind, statement->place.file, statement->place.line,
                        .word = root ? root->word : -1};
    if (root && !root->is_pointee) site.variable = describe_variable(code, root->symbol);
    NEED(code->rewriting, PUSH(code->rewriting->arena, &out->sites, site));
    access->site = (uint32_t)out->sites.count;
    return access->site - 1;
}

static const char *size_of(struct code *code, const struct access *access) {
    const struct operand *actual = access->actual_size;
    const struct symbol *symbol = actual ? register_of(actual) : NULL;
    if (!symbol) return kjit_bounds_text(code, "%u", actual ? (uint32_t)actual->value : access->size);
    return symbol->bits == 1 ? COMPUTE(32, "selp.b32 0, %u, %s", access->size, symbol->name) : symbol->name;
}

// What is known of one access, as operands.
struct question {
    const char *address, *size;
    struct held_extent extent;
    uint32_t site;
};

// The thread that claims the record starts it here, and has its address in `record`.
static const char *compare_in_line(struct code *code, const struct question *question, const char *record) {
    const char *size = COMPUTE(32, "mov.b32 %s", question->size), *done = kjit_bounds_label(code);
    const char *highest =
        COMPUTE(64, "sub.s64 %s, %s", question->extent.end, COMPUTE(64, "cvt.u64.u32 %s", size));
    const char *allowed = COMPUTE(1, "setp.ge.s64 %s, %s", question->address, question->extent.start);
    LINE("setp.le.and.s64 %s, %s, %s, %s;", allowed, question->address, highest, allowed);
    LINE("setp.eq.or.u32 %s, %s, 0, %s;", allowed, size, allowed);
    LINE("@%s bra %s;", allowed, done);
    const char *state = COMPUTE(64, "ld.global.b64 [" CHECKED_LINK "]");
    LINE("@%s bra %s;",
         COMPUTE(1, "setp.ne.u32 %s, 0", COMPUTE(32, "atom.global.exch.b32 [%s+16], 1", state)), done);
    LINE("ld.global.b64 %s, [%s+8];", record, state);
    LINE("st.global.b64 [%s], %s; st.global.b64 [%s+8], %s; st.global.b64 [%s+16], %s;", record,
         question->address, record, question->extent.start, record, question->extent.end);
    LINE("st.global.b32 [%s+32], %u; st.global.b32 [%s+64], %s;\n%s:", record, question->site, record, size,
         done);
    return allowed;
}

static const char *call_check(struct code *code, const struct question *question) {
    LINE("{ .param .b64 __kjit_a, __kjit_s, __kjit_e, __kjit_l; .param .b32 __kjit_n, __kjit_i, __kjit_k, "
         "__kjit_r;");
    LINE("st.param.b64 [__kjit_a], %s; st.param.b64 [__kjit_s], %s; st.param.b64 [__kjit_e], %s;",
         question->address, question->extent.start, question->extent.end);
    LINE("st.param.b64 [__kjit_l], %s; st.param.b32 [__kjit_n], %s;", code->list, question->size);
    LINE("st.param.b32 [__kjit_i], %u; st.param.b32 [__kjit_k], %s;", question->site, code->kernel_number);
    LINE("call (__kjit_r), __kjit_check, (__kjit_a, __kjit_s, __kjit_e, __kjit_l, __kjit_n, __kjit_i, "
         "__kjit_k);");
    const char *verdict = COMPUTE(32, "ld.param.b32 [__kjit_r]");
    LINE("}");
    code->rewriting->out->uses_table = true;
    return COMPUTE(1, "setp.ne.u32 %s, 0", verdict);
}

static bool is_in_struct(const struct code *code, const struct root *root) {
    size_t param = (size_t)root->symbol->param;
    return code->info && param < code->info->param_count &&
           code->info->param_types[param].kind == KJIT_KIND_STRUCT;
}

// Gives a predicate that says whether the access may be made.
static const char *ask(struct code *code, const struct statement *statement, struct access *access,
                       const char *record) {
    const struct symbol *base = symbol_of(access->address);
    struct source source = kjit_bounds_source(code, access->address);
    bool is_variable = base && base->kind == SYMBOL_VARIABLE;
    enum space space = is_variable ? kjit_bounds_variable_space(code, base) : access->space;
    unsigned bits = base && !is_variable ? base->bits : 64;
    const char *address = COMPUTE(bits, "mov.u%u %s", bits, base ? base->name : "0");
    address = COMPUTE(bits, "add.s%u %s, %" PRId64, bits, address, access->address->value + access->skipped);
    struct held_extent extent = kjit_bounds_extent(code, source);
    if (bits == 64 && space != SPACE_PARAM && kjit_bounds_is_own_space(code, source.root, space)) {
        // Making it generic might drop its upper half.
        const char *start = kjit_bounds_variable_address(code, source.root->symbol);
        address = COMPUTE(64, "add.s64 %s, %s", extent.start, COMPUTE(64, "sub.s64 %s, %s", address, start));
    } else {
        address = kjit_bounds_generic(code, address, bits, space);
    }
    if (space == SPACE_PARAM) {
        if (!source.root || source.root->is_pointee || !kjit_bounds_is_sized(source.root->symbol))
            return COMPUTE(1, "setp.eq.u32 0, 0");
        extent.start = COMPUTE(64, "mov.u64 %s", source.root->symbol->name);
        extent.end = COMPUTE(64, "add.s64 %s, %" PRIu64, extent.start, source.root->symbol->declaration.size);
    }
    const struct root *root = source.root;
    // An integer argument may be an offset from a pointer that was lost track of.
    bool is_pointer = kjit_bounds_origin(code, access->address).is_pointer;
    bool is_named = is_pointer || (root && is_in_struct(code, root));
    struct question question = {address, size_of(code, access), extent,
                                site_of(code, statement, access, is_named ? root : NULL)};
    if (!root || (root->is_pointee && (root->word < 0 || !is_pointer))) return call_check(code, &question);
    if (root->is_pointee) code->kernel->words.items[root->word].is_followed = true;
    return compare_in_line(code, &question, record);
}

// A load that is skipped gives zeros.
static void write_exact(struct code *code, struct statement *statement, const char *record) {
    const char *skipped = kjit_bounds_label(code);
    if (statement->predicate.symbol)
        LINE("@%s%s bra %s;", statement->is_negated ? "" : "!", statement->predicate.symbol->name, skipped);
    const char *allowed = ask(code, statement, &statement->accesses[0], record);
    if (statement->access_count > 1)
        allowed =
            COMPUTE(1, "and.pred %s, %s", allowed, ask(code, statement, &statement->accesses[1], record));
    kjit_buffer_format(&code->rewriting->body, "@%s ", allowed);
    kjit_bounds_write_bare(code, statement, NULL);
    for (size_t i = 0; i < statement->uses.count; i++) {
        const struct use *use = &statement->uses.items[i];
        unsigned bits = use->is_written ? use->symbol->bits : 0;
        if (bits >= 16 && bits <= 64) LINE("@!%s mov.b%u %s, 0;", allowed, bits, use->symbol->name);
    }
    if (statement->predicate.symbol) LINE("%s:", skipped);
    kjit_bounds_write_carried(code, statement);
}

static void finish_record(struct code *code, const char *record) {
    const char *done = kjit_bounds_label(code);
    LINE("@%s bra %s;", COMPUTE(1, "setp.eq.u64 %s, 0", record), done);
    LINE("{ .reg .b64 %%kjit_at; mov.b64 %%kjit_at, %s;", record);
    LINE("st.global.b32 [%%kjit_at+36], %s;\n%s}\n%s:", code->kernel_number, FINISH_RECORD, done);
}

// A record that is claimed must be finished before any branch away, or no overrun would be reported again.
void kjit_bounds_write_exactly(struct code *code, const struct stretch *stretch) {
    const char *record = NULL;
    for (struct statement *it = stretch->first; it < stretch->end; it++) {
        if (record && !it->is_movable) {
            finish_record(code, record);
            record = NULL;
        }
        if (it->access_count && !record) record = COMPUTE(64, "mov.b64 0");
        if (it->access_count)
            write_exact(code, it, record);
        else
            kjit_bounds_write_statement(code, it);
    }
    if (record) finish_record(code, record);
}
