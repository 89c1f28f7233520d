// Constant memory cannot be shared between modules, so the code keeps a copy of each constant variable that
// is elsewhere. Where it cannot, it uses the address that constant memory has in global memory too. Then all
// the module's constants become global variables, read through the read-only cache. That keeps every address
// that the code computes in one state space.
#include "ptx/redirect.h"

#include "base/buffer.h"
#include "ptx/cursor.h"

#include <inttypes.h>

#define ADDRESS "__kjit_at"

static struct traced_item *named_at(const struct ptx_trace *trace, const struct cursor *cursor) {
    if (cursor->reader.kind != PTX_NAME || at_opcode(cursor)) return NULL;
    struct bytes name = kjit_ptx_symbol_of(cursor->reader.token);
    return kjit_map_get(&trace->by_name, name.data, name.size);
}

static const struct ptx_item *item_of(const struct ptx_trace *trace, const struct traced_item *traced) {
    return &trace->items.items[traced - trace->each];
}

static bool has_body(const struct ptx_item *item) {
    return item->kind >= PTX_VARIABLE && item->defined && item->text.size;
}

kjit_status kjit_ptx_trace_begin(struct arena *arena, struct bytes ptx, struct ptx_trace *out) {
    *out = (struct ptx_trace){0};
    TRY(kjit_ptx_read(arena, ptx, &out->items));
    if (!(out->each = kjit_arena_alloc(arena, out->items.count + 1, sizeof *out->each)))
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < out->items.count; i++) {
        struct bytes name = out->items.items[i].name;
        if (out->items.items[i].kind < PTX_ALIAS) continue;
        out->each[i].namesake = kjit_map_get(&out->by_name, name.data, name.size);
        if (!kjit_map_put(arena, &out->by_name, name.data, name.size, &out->each[i])) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

typedef VECTOR(struct traced_item *) traced_vector;

static kjit_status mark(struct arena *arena, struct traced_item *traced, traced_vector *queue) {
    for (; traced && !traced->is_live; traced = traced->namesake) {
        traced->is_live = true;
        if (!traced->is_elsewhere && !PUSH(arena, queue, traced)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status follow(struct arena *arena, struct ptx_trace *trace, const struct ptx_item *item,
                          traced_vector *queue) {
    if (item->kind == PTX_ALIAS)
        return mark(arena, kjit_map_get(&trace->by_name, item->aliased.data, item->aliased.size), queue);
    if (!has_body(item)) return KJIT_OK;
    for (struct cursor cursor = kjit_ptx_body(item); cursor.reader.kind != PTX_END; kjit_ptx_step(&cursor)) {
        struct traced_item *named = named_at(trace, &cursor);
        trace->code.called |=
            looks_at(&cursor.reader, ".callprototype") || looks_at(&cursor.reader, ".calltargets");
        trace->copies_nothing |= at_opcode(&cursor) && kjit_is_among(cursor.opcode, "cvta.const*");
        if (item->kind != PTX_VARIABLE && cursor.in_declaration && looks_at(&cursor.reader, ".global"))
            trace->identity = "its assembly declares a variable inside a function";
        if (!named) continue;
        for (struct traced_item *same = named; same && item->kind != PTX_VARIABLE; same = same->namesake)
            same->is_used = true;
        trace->copies_nothing |= item->kind == PTX_VARIABLE && named->is_elsewhere;
        if (item_of(trace, named)->kind != PTX_VARIABLE && !kjit_is_among(cursor.opcode, "call call.*")) {
            trace->code.taken = true;
            if (item_of(trace, named)->kind != PTX_KERNEL)
                trace->identity = "it makes a function pointer or an object with virtual functions";
        }
        TRY(mark(arena, named, queue));
    }
    return KJIT_OK;
}

kjit_status kjit_ptx_trace(struct arena *arena, struct ptx_trace *trace, const char *symbol) {
    traced_vector queue = {0};
    for (size_t i = 0; i < trace->items.count; i++) {
        const struct ptx_item *item = &trace->items.items[i];
        if ((item->kind == PTX_KERNEL && (!symbol || bytes_are(item->name, symbol))) ||
            (kjit_ptx_holds_state(item) && !trace->each[i].is_elsewhere))
            TRY(mark(arena, kjit_map_get(&trace->by_name, item->name.data, item->name.size), &queue));
    }
    for (size_t i = 0; i < queue.count; i++)
        TRY(follow(arena, trace, item_of(trace, queue.items[i]), &queue));
    for (size_t i = 0; i < trace->items.count; i++) {
        struct traced_item *traced = &trace->each[i];
        if (!traced->is_live || !traced->is_elsewhere) continue;
        traced->is_copied = !trace->copies_nothing && trace->items.items[i].variable.space == SPACE_CONST;
        traced->is_redirected = !traced->is_copied;
        if (traced->is_redirected) traced->slot = trace->slot_count++;
    }
    return KJIT_OK;
}

struct rewriter {
    const struct ptx_trace *trace;
    bool moves_constants;
    struct buffer text;
    const char *copied; // Up to here.
    bool overlaps;      // Two replacements do.
};

static void copy_up_to(struct rewriter *rewriter, const char *end) {
    rewriter->overlaps |= end < rewriter->copied;
    if (rewriter->overlaps) return;
    kjit_buffer_add(&rewriter->text, rewriter->copied, (size_t)(end - rewriter->copied));
    rewriter->copied = end;
}

static void replace(struct rewriter *rewriter, struct bytes old, const char *text) {
    copy_up_to(rewriter, old.data);
    kjit_buffer_text(&rewriter->text, text);
    rewriter->copied += old.size;
}

static kjit_status refuse(const char *use, struct bytes name) {
    return FAIL(KJIT_ERROR_UNSUPPORTED, "%s %.*s", use, shown(name), name.data);
}

// For a directive or an opcode.
static kjit_status move_space(struct rewriter *rewriter, struct bytes token) {
    const char *space =
        rewriter->moves_constants ? memmem(token.data, token.size, ".const", strlen(".const")) : NULL;
    if (!space) return KJIT_OK;
    if (kjit_is_among(token, "isspacep.* cvta.to.*")) return refuse("it has the instruction", token);
    replace(rewriter, (struct bytes){space, strlen(".const")},
            kjit_is_among(token, "ld.const*") ? ".global.nc" : ".global");
    return KJIT_OK;
}

// At an opcode: finds the variable of another module's that the instruction names, and the "+N" after it.
static kjit_status find_operand(const struct ptx_trace *trace, struct cursor cursor,
                                const struct traced_item **variable, struct bytes *operand,
                                struct bytes *offset) {
    struct bytes opcode = cursor.opcode;
    *variable = NULL;
    for (bool in_brackets = false; cursor.reader.kind != PTX_END && cursor.opcode.data == opcode.data;
         kjit_ptx_step(&cursor)) {
        const struct traced_item *named = named_at(trace, &cursor);
        in_brackets = looks_at(&cursor.reader, "[") || (in_brackets && !looks_at(&cursor.reader, "]"));
        if (!named || !named->is_redirected) continue;
        struct ptx_reader after = cursor.reader;
        kjit_ptx_advance(&after);
        *operand = cursor.reader.token;
        *offset = kjit_bytes("0");
        if (!in_brackets && kjit_ptx_accept(&after, "+")) {
            *offset = after.token;
            kjit_ptx_advance(&after);
            operand->size = (size_t)(after.taken - operand->data);
        }
        bool is_plain = in_brackets ? !looks_at(&after, "[")
                                    : looks_at(&after, ";") && kjit_is_among(opcode, "mov.*64 cvta.*64");
        if (*variable || !is_plain || memchr(cursor.reader.token.data, '.', cursor.reader.token.size))
            return refuse("its assembly has an unusual use of", cursor.reader.token);
        *variable = named;
    }
    return KJIT_OK;
}

static kjit_status rewrite_body(struct rewriter *rewriter, const struct ptx_item *item) {
    const struct traced_item *variable = NULL;
    struct bytes operand = {0}, offset = {0};
    for (struct cursor cursor = kjit_ptx_body(item); cursor.reader.kind != PTX_END; kjit_ptx_step(&cursor)) {
        struct bytes token = cursor.reader.token;
        const struct traced_item *named = named_at(rewriter->trace, &cursor);
        if (named && named->is_redirected && cursor.in_declaration)
            return refuse(item->kind == PTX_VARIABLE ? "a variable of its own starts with the address of"
                                                     : "its assembly declares another",
                          token);
        if (at_opcode(&cursor)) TRY(find_operand(rewriter->trace, cursor, &variable, &operand, &offset));
        if (at_opcode(&cursor) && variable) {
            copy_up_to(rewriter, cursor.start);
            kjit_buffer_format(&rewriter->text,
                               "{ .reg .b64 " ADDRESS "; ld.const.u64 " ADDRESS ", [" PTX_ADDRESS_TABLE
                               "+%zu]; add.s64 " ADDRESS ", " ADDRESS ", %.*s; ",
                               8 * variable->slot, BYTES_ARGS(offset));
        }
        if (at_opcode(&cursor) || cursor.reader.kind == PTX_DIRECTIVE) TRY(move_space(rewriter, token));
        if (variable && token.data == operand.data) replace(rewriter, operand, ADDRESS);
        if (!variable || !looks_at(&cursor.reader, ";")) continue;
        replace(rewriter, token, "; }");
        variable = NULL;
    }
    return KJIT_OK;
}

static kjit_status rewrite_item(struct rewriter *rewriter, const struct ptx_item *item,
                                const struct traced_item *traced) {
    const char *debug = item->kind == PTX_OTHER
                            ? memmem(item->text.data, item->text.size, ", debug", strlen(", debug"))
                            : NULL;
    // Debug information names all that has gone. The names of inlined functions are needed for lines.
    if (item->kind == PTX_SECTION ? !bytes_are(item->name, ".debug_str")
                                  : item->kind >= PTX_ALIAS && (!traced->is_live || traced->is_redirected))
        return KJIT_OK;
    // A copy gets its value from the original. Its initial one might name what has gone.
    if (traced->is_copied) {
        kjit_buffer_format(&rewriter->text, ".visible .const .align %u .b8 %.*s[%" PRIu64 "];\n",
                           item->variable.align ? item->variable.align : 16, BYTES_ARGS(item->name),
                           item->variable.size);
        return KJIT_OK;
    }
    rewriter->copied = item->text.data;
    if (debug) replace(rewriter, (struct bytes){debug, strlen(", debug")}, "");
    if (item->kind == PTX_VARIABLE)
        TRY(move_space(rewriter,
                       (struct bytes){item->text.data, (size_t)(item->name.data - item->text.data)}));
    if (has_body(item)) TRY(rewrite_body(rewriter, item));
    copy_up_to(rewriter, item->text.data + item->text.size);
    if (rewriter->overlaps) return refuse("its PTX cannot be read in", item->name);
    kjit_buffer_text(&rewriter->text, "\n");
    if (rewriter->trace->slot_count && kjit_is_among(item->text, ".address_size*"))
        kjit_buffer_format(&rewriter->text, ".visible .const .align 8 .u64 " PTX_ADDRESS_TABLE "[%zu];\n",
                           rewriter->trace->slot_count);
    return KJIT_OK;
}

kjit_status kjit_ptx_redirect(struct arena *arena, const struct ptx_trace *trace, struct bytes *out) {
    struct rewriter rewriter = {.trace = trace};
    const struct ptx_item *items = trace->items.items;
    if (trace->items.unreadable.data) return refuse("its PTX cannot be read at", trace->items.unreadable);
    for (size_t i = 0; i < trace->items.count; i++) {
        rewriter.moves_constants |= trace->each[i].is_redirected && items[i].variable.space == SPACE_CONST;
        if (!items[i].text.size)
            return refuse("its assembly declares another variable together with", items[i].name);
    }
    kjit_status status = KJIT_OK;
    for (size_t i = 0; i < trace->items.count && status == KJIT_OK; i++)
        status = rewrite_item(&rewriter, &items[i], &trace->each[i]);
    if (status == KJIT_OK) return kjit_buffer_finish(&rewriter.text, arena, out);
    kjit_buffer_free(&rewriter.text);
    return status;
}
