// Each load of a parameter stays, and is followed by an instruction that overwrites its result with the
// constant. So a vector load may be folded in part, and the assembler drops the loads that are left unused.
#include "ptx/fold.h"

#include "base/buffer.h"
#include "ptx/cursor.h"

#include <inttypes.h>

bool kjit_folding_bits(const struct folding *folding, size_t param, uint64_t offset, unsigned size,
                       uint64_t *bits) {
    unsigned found = 0;
    *bits = 0;
    for (size_t i = 0; i < folding->values.count; i++) {
        const struct folded_value *value = &folding->values.items[i];
        for (unsigned byte = 0; value->param == param && byte < value->size; byte++) {
            uint64_t at = value->offset + byte - offset;
            if (at >= size) continue;
            *bits |= (value->bits >> 8 * byte & 0xff) << 8 * at;
            found |= 1u << at;
        }
    }
    return found == (1u << size) - 1;
}

// A load may widen an integer to its register's size, and a cvt does so in the same way.
static void write_constant(struct buffer *text, struct bytes to, unsigned type, uint64_t bits) {
    unsigned width = type_bits(type);
    char kind = kjit_ptx_types[type].kind;
    if (kind == 'f' || (kind == 'b' && kjit_is_among(to, "%f*"))) {
        kjit_buffer_format(text, " mov.b%u %.*s, 0x%" PRIx64 ";", width, BYTES_ARGS(to), bits);
        return;
    }
    char sign = kind == 's' ? 's' : 'u';
    kjit_buffer_format(text,
                       " { .reg .b64 __kjit_bits; mov.b64 __kjit_bits, 0x%" PRIx64
                       "; cvt.%c%u.%c%u %.*s, __kjit_bits; }",
                       bits, sign, width, sign, width, BYTES_ARGS(to));
}

static void copy_up_to(struct buffer *text, const char **copied, const char *end) {
    kjit_buffer_add(text, *copied, (size_t)(end - *copied));
    *copied = end;
}

kjit_status kjit_ptx_fold(struct arena *arena, struct bytes ptx, const struct kernel_traits *kernel,
                          const struct folding *folding, struct bytes *out) {
    struct buffer text = {0};
    const char *copied = ptx.data;
    for (struct cursor cursor = kjit_ptx_body(kernel->item); cursor.reader.kind != PTX_END;
         kjit_ptx_step(&cursor)) {
        struct bytes token = cursor.reader.token;
        struct param_load load;
        if (token.data < copied) continue;
        if (kjit_is_among(cursor.opcode, "mov.*32") && kjit_is_among(token, "%ntid.x %ntid.y %ntid.z")) {
            copy_up_to(&text, &copied, token.data);
            kjit_buffer_format(&text, "%u", folding->block[token.data[token.size - 1] - 'x']);
            copied += token.size;
        }
        if (!kjit_ptx_read_param_load(&cursor, &kernel->item->routine->params, &load)) continue;
        copy_up_to(&text, &copied, load.end);
        unsigned size = type_bits(load.type) / 8;
        uint64_t bits;
        for (size_t lane = 0; lane < load.lanes; lane++)
            if (!bytes_are(load.registers[lane], "_") &&
                kjit_folding_bits(folding, load.param, load.offset + lane * size, size, &bits))
                write_constant(&text, load.registers[lane], load.type, bits);
    }
    copy_up_to(&text, &copied, ptx.data + ptx.size);
    return kjit_buffer_finish(&text, arena, out);
}

kjit_status kjit_ptx_set_directives(struct arena *arena, struct bytes ptx, const struct kernel_traits *kernel,
                                    struct bytes directives, struct bytes *out) {
    struct buffer text = {0};
    const char *copied = ptx.data;
    copy_up_to(&text, &copied, kernel->directives.data);
    kjit_buffer_add(&text, directives.data, directives.size);
    copied += kernel->directives.size;
    copy_up_to(&text, &copied, ptx.data + ptx.size);
    return kjit_buffer_finish(&text, arena, out);
}
