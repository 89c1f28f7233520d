// Reads a kernel's directives and body. To find the parameters that are only read, each register is given the
// set of parameters that its value may come from, whatever the order of the instructions. A parameter is
// ruled out once such a register reaches any instruction that is neither arithmetic nor an ld.global.nc.
#include "ptx/fold.h"

#include "base/map.h"
#include "ptx/cursor.h"

#define ARITHMETIC \
    "mov.* cvta.* cvt.* add.* sub.* mad.* mul.* shl.* shr.* and.* or.* xor.* not.* neg.* selp.* min.* max.*"

enum { TRACED_PARAMS = 64 };

// A register, or a parameter's name.
struct node {
    uint64_t sources;
    bool is_read_through, is_misused;
    VECTOR(struct node *) feeds;
};

struct flow {
    struct arena *arena;
    struct map by_name;
    VECTOR(struct node *) nodes;
};

static struct node *node_of(struct flow *flow, struct bytes name) {
    name = kjit_ptx_symbol_of(name);
    struct node *node = kjit_map_get(&flow->by_name, name.data, name.size);
    if (node) return node;
    node = kjit_arena_alloc(flow->arena, 1, sizeof *node);
    bool is_added = node && PUSH(flow->arena, &flow->nodes, node) &&
                    kjit_map_put(flow->arena, &flow->by_name, name.data, name.size, node);
    return is_added ? node : NULL;
}

// At an opcode. Only a plain instruction has one register before its first comma.
static kjit_status note_instruction(struct flow *flow, struct cursor cursor) {
    struct bytes opcode = cursor.opcode;
    bool is_read = kjit_is_among(opcode, "ld.global*") && kjit_bytes_have(opcode, ".nc");
    bool passes_on = kjit_is_among(opcode, ARITHMETIC " ld.param*"), is_source = false;
    struct node *result = NULL;
    if (kjit_is_among(opcode, "setp.*")) return KJIT_OK;
    for (kjit_ptx_step(&cursor); cursor.reader.kind != PTX_END && cursor.opcode.data == opcode.data;
         kjit_ptx_step(&cursor)) {
        if (!result && !is_source && cursor.reader.kind != PTX_NAME) passes_on = false;
        is_source |= looks_at(&cursor.reader, is_read ? "[" : ",");
        if (cursor.reader.kind != PTX_NAME) continue;
        struct node *node = node_of(flow, cursor.reader.token);
        if (!node) return FAIL_NO_MEMORY();
        if (is_read)
            node->is_read_through |= is_source;
        else if (!passes_on || (is_source && !result))
            node->is_misused = true;
        else if (!is_source)
            result = node;
        else if (!PUSH(flow->arena, &node->feeds, result))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status find_read_only(struct flow *flow, struct kernel_traits *out) {
    const declaration_vector *params = &out->item->routine->params;
    VECTOR(struct node *) queue = {0};
    for (size_t i = 0; i < params->count && i < TRACED_PARAMS; i++) {
        struct node *node = node_of(flow, params->items[i].name);
        if (!node || !PUSH(flow->arena, &queue, node)) return FAIL_NO_MEMORY();
        node->sources |= (uint64_t)1 << i;
    }
    uint64_t read = 0, misused = 0;
    while (queue.count) {
        const struct node *node = queue.items[--queue.count];
        if (node->is_read_through) read |= node->sources;
        if (node->is_misused) misused |= node->sources;
        for (size_t i = 0; i < node->feeds.count; i++) {
            struct node *fed = node->feeds.items[i];
            if (!(node->sources & ~fed->sources)) continue;
            fed->sources |= node->sources;
            if (!PUSH(flow->arena, &queue, fed)) return FAIL_NO_MEMORY();
        }
    }
    for (size_t i = 0; i < params->count && i < TRACED_PARAMS; i++)
        out->is_read_only[i] = (read & ~misused) >> i & 1;
    return KJIT_OK;
}

static kjit_status read_body(struct arena *arena, const struct map *kernels, struct kernel_traits *out) {
    struct flow flow = {.arena = arena};
    bool names_kernel = false, calls_pointer = false;
    for (struct cursor cursor = kjit_ptx_body(out->item); cursor.reader.kind != PTX_END;
         kjit_ptx_step(&cursor)) {
        struct ptx_reader reader = cursor.reader;
        struct ptx_declaration kind;
        if (looks_at(&reader, ".local") && kjit_ptx_read_kind(&reader, &kind))
            out->local_bytes += kjit_ptx_read_declarator(&reader, kind).size;
        calls_pointer |=
            looks_at(&cursor.reader, ".callprototype") || looks_at(&cursor.reader, ".calltargets");
        if (kjit_map_get(kernels, cursor.reader.token.data, cursor.reader.token.size)) {
            names_kernel = true;
            out->may_call_kernel |= kjit_is_among(cursor.opcode, "call call.*");
        }
        if (!at_opcode(&cursor)) continue;
        out->takes_param_address |= kjit_is_among(cursor.opcode, "cvta.param*");
        TRY(note_instruction(&flow, cursor));
    }
    out->may_call_kernel |= names_kernel && calls_pointer;
    return find_read_only(&flow, out);
}

static void read_directives(struct kernel_traits *out) {
    const struct ptx_item *item = out->item;
    const char *body = item->routine->body.token.data;
    struct ptx_reader reader =
        kjit_ptx_reader((struct bytes){item->name.data, (size_t)(body - item->name.data)});
    kjit_ptx_advance(&reader);
    if (looks_at(&reader, "("))
        while (reader.kind != PTX_END && !kjit_ptx_accept(&reader, ")")) kjit_ptx_advance(&reader);
    out->directives = (struct bytes){reader.taken, (size_t)(body - reader.taken)};
    while (reader.kind != PTX_END && !reader.failed) {
        if (kjit_ptx_accept(&reader, ".maxntid")) {
            out->max_threads = item->routine->max_threads;
        } else if (out->max_threads && kjit_ptx_accept(&reader, ".minnctapersm")) {
            out->min_blocks = kjit_ptx_read_count(&reader);
        } else {
            out->has_other_directives |= reader.kind == PTX_DIRECTIVE;
            kjit_ptx_advance(&reader);
        }
    }
}

kjit_status kjit_ptx_study(struct arena *arena, struct bytes ptx, const char *symbol,
                           struct kernel_traits *out) {
    struct ptx_items items;
    struct map kernels = {0};
    *out = (struct kernel_traits){0};
    TRY(kjit_ptx_read(arena, ptx, &items));
    for (size_t i = 0; i < items.count; i++) {
        struct ptx_item *item = &items.items[i];
        if (item->kind != PTX_KERNEL) continue;
        if (!kjit_map_put(arena, &kernels, item->name.data, item->name.size, item)) return FAIL_NO_MEMORY();
        if (item->defined && bytes_are(item->name, symbol)) out->item = item;
        out->other_kernels += item->defined && item != out->item;
    }
    if (!out->item) return FAIL(KJIT_ERROR_NOT_FOUND, "the module has no PTX for it");
    if (!(out->is_read_only = kjit_arena_alloc(arena, out->item->routine->params.count + 1, sizeof(bool))))
        return FAIL_NO_MEMORY();
    read_directives(out);
    return read_body(arena, &kernels, out);
}
