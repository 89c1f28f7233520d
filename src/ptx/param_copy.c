// The compiler copies a struct to local memory if an array in it is indexed at run time. It keeps that copy
// even where constants then let the loop be unrolled, and every thread pays for the stores.
//
// This follows the kernel's first instructions, up to its first label or branch, and notes what each store
// puts in local memory. If nothing else can write there, and the stores spell out a part of one parameter,
// the loads can as well read that parameter. Anything that is not understood leaves the kernel as it is.
#include "ptx/fold.h"

#include "base/buffer.h"
#include "base/map.h"
#include "ptx/cursor.h"

#include <inttypes.h>

// What a register holds.
struct known {
    enum { UNKNOWN, NUMBER, OF_PARAM, LOCAL_ADDRESS } kind;
    uint64_t value; // The number, or an offset in the parameter or in local memory.
    size_t param;
    unsigned size;
};

struct local_store {
    uint64_t offset;
    unsigned size;
    struct known known;
};

struct copy_search {
    struct arena *arena;
    const declaration_vector *params;
    struct ptx_declaration local;
    struct map registers;
    VECTOR(struct local_store) stores;
    uint64_t widest_load;
    bool has_begun; // The first instructions are over.
    bool is_refused, lacks_memory;
};

static bool is_local(const struct copy_search *search, struct bytes name) {
    return name.size && name.size == search->local.name.size &&
           memcmp(name.data, search->local.name.data, name.size) == 0;
}

static void set(struct copy_search *search, struct bytes name, struct known known) {
    void *own = known.kind ? kjit_arena_copy(search->arena, &known, sizeof known) : NULL;
    search->lacks_memory |=
        (known.kind && !own) || !kjit_map_put(search->arena, &search->registers, name.data, name.size, own);
}

static struct known read_operand(const struct copy_search *search, struct ptx_reader *reader, unsigned type) {
    if (reader->kind != PTX_NAME)
        return (struct known){NUMBER, kjit_ptx_read_constant(reader, type), .size = type_bits(type) / 8};
    struct bytes name = kjit_ptx_read_name(reader);
    const struct known *known = kjit_map_get(&search->registers, name.data, name.size);
    return known ? *known : (struct known){is_local(search, name) ? LOCAL_ADDRESS : UNKNOWN, .size = 8};
}

// Each of these two starts after the opcode. The first is false unless it is a copy, or adds to an address.
static bool follow_move(struct copy_search *search, struct ptx_reader reader, unsigned type, bool adds) {
    struct bytes to = kjit_ptx_read_name(&reader);
    kjit_ptx_expect(&reader, ",");
    struct known known = read_operand(search, &reader, type);
    if (adds) {
        kjit_ptx_expect(&reader, ",");
        struct known more = read_operand(search, &reader, type);
        reader.failed |= known.kind != LOCAL_ADDRESS || more.kind != NUMBER;
        known.value += more.value;
    }
    if (!looks_at(&reader, ";") || memchr(to.data, '.', to.size)) return false;
    set(search, to, known);
    return true;
}

static void follow_store(struct copy_search *search, struct ptx_reader reader, unsigned type) {
    unsigned size = type_bits(type) / 8;
    kjit_ptx_expect(&reader, "[");
    struct known address = read_operand(search, &reader, TYPE_u64);
    if (kjit_ptx_accept(&reader, "+")) address.value += kjit_ptx_read_count(&reader);
    kjit_ptx_expect(&reader, "]");
    kjit_ptx_expect(&reader, ",");
    bool is_vector = kjit_ptx_accept(&reader, "{");
    do {
        struct local_store store = {address.value, size, read_operand(search, &reader, type)};
        search->lacks_memory |= !PUSH(search->arena, &search->stores, store);
        address.value += size;
    } while (is_vector && kjit_ptx_accept(&reader, ","));
    search->is_refused |= !looks_at(&reader, is_vector ? "}" : ";") || address.kind != LOCAL_ADDRESS;
}

// How many bytes a plain access of that kind moves, or 0 if the opcode is another.
static uint64_t width_of(struct bytes opcode, const char *kind) {
    unsigned type = kjit_ptx_opcode_type(opcode);
    for (unsigned lanes = 1; type && type_bits(type) <= 64 && lanes <= 4; lanes *= 2) {
        char plain[32];
        snprintf(plain, sizeof plain, "%s%s.%s", kind,
                 lanes == 1   ? ""
                 : lanes == 2 ? ".v2"
                              : ".v4",
                 kjit_ptx_types[type].name);
        if (bytes_are(opcode, plain)) return lanes * type_bits(type) / 8;
    }
    return 0;
}

// At an opcode. False if the instruction is not understood, and so may have changed any register that it
// names.
static bool follow(struct copy_search *search, const struct cursor *cursor) {
    struct bytes opcode = cursor->opcode;
    struct ptx_reader operands = cursor->reader;
    struct param_load load;
    unsigned type = kjit_ptx_opcode_type(opcode);
    uint64_t loaded = width_of(opcode, "ld.local");
    kjit_ptx_advance(&operands);
    search->has_begun |= loaded || cursor->start != opcode.data || kjit_is_among(opcode, "bra* brx*");
    if (loaded > search->widest_load) search->widest_load = loaded;
    if (!search->has_begun && width_of(opcode, "st.local")) {
        follow_store(search, operands, type);
        return true;
    }
    search->is_refused |=
        (!loaded && kjit_bytes_have(opcode, ".local")) || kjit_is_among(opcode, "call* alloca*");
    if (search->has_begun || !type || type_bits(type) < 8 || type_bits(type) > 64) return false;
    if (!kjit_ptx_read_param_load(cursor, search->params, &load))
        return kjit_is_among(opcode, "mov.* add.u64 add.s64") &&
               follow_move(search, operands, type, *opcode.data == 'a');
    for (unsigned lane = 0, size = type_bits(type) / 8; lane < load.lanes; lane++)
        set(search, load.registers[lane],
            (struct known){OF_PARAM, load.offset + (uint64_t)lane * size, load.param, size});
    return true;
}

static void read_body(struct copy_search *search, const struct ptx_item *kernel) {
    bool is_understood = true;
    struct cursor cursor = kjit_ptx_body(kernel);
    for (kjit_ptx_step(&cursor); cursor.reader.kind != PTX_END && !search->is_refused;
         kjit_ptx_step(&cursor)) {
        struct ptx_reader reader = cursor.reader;
        struct ptx_declaration kind;
        if (cursor.in_declaration && looks_at(&reader, ".local") && kjit_ptx_read_kind(&reader, &kind)) {
            search->is_refused |= search->local.name.size;
            search->local = kjit_ptx_read_declarator(&reader, kind);
            search->is_refused |= !looks_at(&reader, ";");
        }
        // A block may have registers of its own, with the same names.
        search->has_begun |=
            looks_at(&cursor.reader, ":") || (!cursor.start && looks_at(&cursor.reader, "{"));
        if (at_opcode(&cursor)) is_understood = follow(search, &cursor);
        if (!cursor.opcode.size || cursor.reader.kind != PTX_NAME) continue;
        if (!is_understood && !search->has_begun)
            set(search, kjit_ptx_symbol_of(cursor.reader.token), (struct known){.kind = UNKNOWN});
        if (is_local(search, cursor.reader.token))
            search->is_refused |= !is_understood || !kjit_is_among(cursor.opcode, "mov.*64");
    }
}

// Whether local memory holds what the parameter does from `start` on.
static bool is_copy_of(const struct copy_search *search, const struct folding *folding, size_t param,
                       uint64_t start) {
    for (size_t i = 0; i < search->stores.count; i++) {
        const struct local_store *store = &search->stores.items[i];
        const struct known *known = &store->known;
        uint64_t offset = start + store->offset, bits;
        bool agrees = known->kind == OF_PARAM
                          ? known->param == param && known->value == offset
                          : known->kind == NUMBER &&
                                kjit_folding_bits(folding, param, offset, store->size, &bits) &&
                                (bits ^ known->value) << (64 - 8 * store->size) == 0;
        if (!agrees || known->size < store->size) return false;
    }
    return true;
}

static void rewrite(const struct copy_search *search, const struct ptx_item *kernel, struct bytes ptx,
                    size_t param, uint64_t start, struct buffer *text) {
    const char *copied = ptx.data;
    for (struct cursor cursor = kjit_ptx_body(kernel); cursor.reader.kind != PTX_END;
         kjit_ptx_step(&cursor)) {
        struct ptx_reader reader = cursor.reader;
        struct bytes token = reader.token, to = {0};
        if (token.data < copied || !(at_opcode(&cursor) || looks_at(&reader, ".local"))) continue;
        if (kjit_is_among(token, "mov.*64")) {
            kjit_ptx_advance(&reader);
            to = kjit_ptx_read_name(&reader);
            if (!kjit_ptx_accept(&reader, ",") || !is_local(search, reader.token)) continue;
        } else if (!kjit_is_among(token, "ld.local.* st.local.* .local")) {
            continue;
        }
        kjit_buffer_add(text, copied, (size_t)(token.data - copied));
        if (kjit_is_among(token, "ld.*")) {
            kjit_buffer_text(text, "ld.param");
            copied = token.data + strlen("ld.local");
            continue;
        }
        while (reader.kind != PTX_END && !looks_at(&reader, ";")) kjit_ptx_advance(&reader);
        kjit_ptx_advance(&reader);
        copied = reader.taken;
        if (to.size)
            kjit_buffer_format(text, "mov.u64 %.*s, %.*s; add.u64 %.*s, %.*s, %" PRIu64 ";", BYTES_ARGS(to),
                               BYTES_ARGS(search->params->items[param].name), BYTES_ARGS(to), BYTES_ARGS(to),
                               start);
    }
    kjit_buffer_add(text, copied, (size_t)(ptx.data + ptx.size - copied));
}

kjit_status kjit_ptx_drop_param_copy(struct arena *arena, struct bytes ptx,
                                     const struct kernel_traits *kernel, const struct folding *folding,
                                     struct bytes *out) {
    enum { MOST_PARAM_BYTES = 32768 };
    struct copy_search search = {arena, .params = &kernel->item->routine->params};
    *out = ptx;
    if (!kernel->local_bytes) return KJIT_OK;
    read_body(&search, kernel->item);
    if (search.lacks_memory) return FAIL_NO_MEMORY();
    if (search.is_refused || !search.stores.count || !search.widest_load) return KJIT_OK;
    // The loads must stay aligned.
    for (size_t param = 0; param < search.params->count; param++) {
        const struct ptx_declaration *declared = &search.params->items[param];
        if (declared->align < search.widest_load || declared->size > MOST_PARAM_BYTES) continue;
        for (uint64_t start = 0; start < declared->size; start += search.widest_load) {
            struct buffer text = {0};
            if (!is_copy_of(&search, folding, param, start)) continue;
            rewrite(&search, kernel->item, ptx, param, start, &text);
            return kjit_buffer_finish(&text, arena, out);
        }
    }
    return KJIT_OK;
}
