// Finds the reads whose value may decide a branch. That is how a volatile flag is told from volatile data.
//
// A value that goes where it cannot be followed, as into a call or onto the stack, is taken to decide one.
#include "device/emulator/ptx/decoder.h"

enum { MOST_PASSES = 32 };

static bool mark(bool *deciding, uint32_t row) {
    if (row & 1 || row == SINK_ROW || deciding[row / LANES]) return false;
    return deciding[row / LANES] = true;
}

static bool follow(struct instruction *in, bool *deciding) {
    bool grew = in->guarded && mark(deciding, in->guard), passes_on = !in->written;
    for (int i = 0; i < in->written; i++) passes_on |= deciding[in->operands[i] / LANES];
    in->decides = in->written && passes_on;
    if (in->has_address) passes_on = !HAS(in, global);
    for (int i = in->written; passes_on && i < in->operand_count; i++)
        if (!(in->addresses >> i & 1)) grew |= mark(deciding, in->operands[i]);
    return grew;
}

void kjit_emu_find_decisions(struct decoder *decoder) {
    struct body *body = &decoder->body;
    bool *deciding = make(decoder, &decoder->scratch, body->code->register_count, sizeof *deciding),
         grew = true;
    for (size_t i = 0; i < body->code->results.count; i++)
        if (body->code->results.items[i].in_row) mark(deciding, body->code->results.items[i].at);
    for (int pass = 0; grew && pass < MOST_PASSES; pass++) {
        grew = false;
        for (size_t i = body->instructions.count; i--;)
            grew |= follow(&body->instructions.items[i], deciding);
    }
    for (size_t i = 0; grew && i < body->instructions.count; i++) body->instructions.items[i].decides = true;
}
