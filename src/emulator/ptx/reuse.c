// PTX has a new register for each value, and a row of the emulator's takes 256 bytes. So that a warp's rows
// stay in the CPU's cache, a value that lives and dies within one stretch takes the row of one that has died.
#include "emulator/ptx/decoder.h"

struct lifetime {
    uint32_t mentions, found; // The two differ for one that a call or a list names too.
    uint32_t stretch, row, next_free;
    bool is_local;
};

static struct lifetime *lifetime_at(struct lifetime *all, struct instruction *in, int operand,
                                    uint32_t **slot) {
    *slot = operand < 0 ? &in->guard : &in->operands[operand];
    return (operand < 0 && !in->guarded) || **slot & 1 || **slot == SINK_ROW ? NULL : &all[**slot / LANES];
}

static void find_lifetimes(struct body *body, struct lifetime *all) {
    uint32_t *slot, stretch = 0;
    for (size_t i = 0; i < body->mentions.count; i++) all[body->mentions.items[i] / LANES].mentions++;
    for (size_t i = 0; i < body->code->results.count; i++)
        if (body->code->results.items[i].in_row) all[body->code->results.items[i].at / LANES].mentions++;
    for (struct instruction *in = body->instructions.items;
         in < body->instructions.items + body->instructions.count; stretch += in++->ends_run)
        for (int i = in->operand_count; i-- > -1;) {
            struct lifetime *it = lifetime_at(all, in, i, &slot);
            if (!it) continue;
            if (!it->found++) it->is_local = i >= 0 && i < in->written && !in->guarded, it->stretch = stretch;
            it->is_local &= it->stretch == stretch;
        }
}

void kjit_emu_reuse_rows(struct decoder *decoder) {
    struct body *body = &decoder->body;
    struct lifetime *all = make(decoder, &decoder->scratch, body->code->register_count, sizeof *all);
    uint32_t free_rows[64 + 1] = {0}, *slot; // By their bits.
    find_lifetimes(body, all);
    for (size_t i = 0; i < body->code->register_count; i++)
        all[i].is_local &= all[i].found == all[i].mentions;
    for (struct instruction *in = body->instructions.items;
         in < body->instructions.items + body->instructions.count; in++) {
        uint32_t dead[MAX_OPERANDS + 1], count = 0;
        for (int i = -1; i < in->operand_count; i++) {
            struct lifetime *it = lifetime_at(all, in, i, &slot);
            if (!it || !it->is_local) continue;
            uint32_t *first_free = &free_rows[body->register_bits.items[*slot / LANES]];
            if (!it->row && *first_free) it->row = *first_free, *first_free = all[it->row / LANES].next_free;
            if (!it->row) it->row = *slot;
            *slot = it->row;
            if (!--it->found) dead[count++] = it->row;
        }
        while (count--) {
            uint32_t *first_free = &free_rows[body->register_bits.items[dead[count] / LANES]];
            all[dead[count] / LANES].next_free = *first_free;
            *first_free = dead[count];
        }
    }
}
