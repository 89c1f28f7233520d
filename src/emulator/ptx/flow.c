// Finds the reads whose value may decide a branch. That is how a volatile flag is told from volatile data. It
// works backwards from each branch, until nothing changes.
//
// A value that goes into a call or onto the stack cannot be followed, and is taken to decide one. So is a
// value that is handed to other threads through shared memory, unless it is a load's and arithmetic was done
// on it first.
#include "emulator/check/unwritten.h"
#include "emulator/ptx/decoder.h"

enum { MOST_PASSES = 32 };

enum use { USE_DATA, USE_COMPUTED_ON, USE_HANDED_ON, USE_DECIDES };

static bool mark(enum use *uses, uint32_t row, enum use use) {
    if (row & 1 || row == SINK_ROW || uses[row / LANES] >= use) return false;
    uses[row / LANES] = use;
    return true;
}

static bool follow(struct instruction *in, enum use *uses) {
    bool grew = in->guarded && mark(uses, in->guard, USE_DECIDES);
    enum use use = in->written ? USE_DATA : USE_DECIDES;
    for (int i = 0; i < in->written; i++)
        if (uses[in->operands[i] / LANES] > use) use = uses[in->operands[i] / LANES];
    in->decides = in->written && use > (in->is_load ? USE_COMPUTED_ON : USE_DATA);
    if (in->has_address)
        use = HAS(in, global) ? USE_DATA : HAS(in, local) || HAS(in, param) ? USE_DECIDES : USE_HANDED_ON;
    else if (use == USE_HANDED_ON && in->propagation == PROPAGATES_COMPARISON)
        use = USE_DECIDES;
    else if (use == USE_HANDED_ON &&
             (in->propagation == PROPAGATES_UPWARDS || in->propagation == PROPAGATES_WHOLLY))
        use = USE_COMPUTED_ON;
    for (int i = in->written; i < in->operand_count; i++)
        if (!(in->addresses >> i & 1)) grew |= mark(uses, in->operands[i], use);
    return grew;
}

void kjit_emu_find_decisions(struct decoder *decoder) {
    struct body *body = &decoder->body;
    enum use *uses = make(decoder, &decoder->scratch, body->code->register_count, sizeof *uses);
    bool grew = true;
    for (size_t i = 0; i < body->code->results.count; i++)
        if (body->code->results.items[i].in_row) mark(uses, body->code->results.items[i].at, USE_DECIDES);
    for (int pass = 0; grew && pass < MOST_PASSES; pass++) {
        grew = false;
        for (size_t i = body->instructions.count; i--;) grew |= follow(&body->instructions.items[i], uses);
    }
    for (size_t i = 0; grew && i < body->instructions.count; i++) body->instructions.items[i].decides = true;
}
