// Branches, calls and the ends of threads.
#include "emulator/address.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/builtins.h"
#include "emulator/families/decoding.h"
#include "emulator/families/families.h"
#include "emulator/run/access.h"
#include "emulator/run/fault.h"

#include <inttypes.h>

static void go(struct warp *warp, uint32_t lanes, const struct instruction *next, struct frame *frame) {
    if (lanes != warp->active) {
        kjit_emu_park(warp, lanes, next, frame);
        return;
    }
    warp->next = next;
    warp->frame = frame;
}

static void jump(struct warp *warp, const struct instruction *in, uint32_t lanes, uint64_t target) {
    const struct instruction *next = warp->frame->code->instructions + target;
    if (next->rank <= in->rank && warp->polled && kjit_emu_spins(warp, lanes)) {
        kjit_emu_park(warp, lanes, next, warp->frame);
        warp->yielded |= lanes;
    } else {
        go(warp, lanes, next, warp->frame);
    }
}

void kjit_emu_branch(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    jump(warp_of(rows), in, lanes, in->offset);
}

// Takes out of `*lanes` the first, and all with the same value in `row`.
static uint32_t take_alike(uint32_t *lanes, const uint64_t *row) {
    uint32_t alike = 0;
    EACH_LANE(i, *lanes) alike |= (uint32_t)(row[i] == row[first_lane(*lanes)]) << i;
    *lanes &= ~alike;
    return alike;
}

void kjit_emu_branch_indexed(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const target_vector *targets = in->extra;
    while (lanes) {
        uint32_t alike = take_alike(&lanes, ROW(0)), index = (uint32_t)ROW(0)[first_lane(alike)];
        if (index >= targets->count || targets->items[index] == NO_TARGET)
            kjit_emu_fault(warp_of(rows), first_lane(alike), in, "brx.idx has no target number %u", index);
        jump(warp_of(rows), in, alike, targets->items[index]);
    }
}

unsigned char *kjit_emu_slot_bytes(const struct warp *warp, struct frame *frame, struct slot slot,
                                   uint32_t lane) {
    const struct rows rows = {{frame->registers, warp->rows.banks[1]}, 0};
    return slot.in_row ? (unsigned char *)&row_of(&rows, slot.at)[lane]
                       : stack_of(warp, lane) + frame->base + slot.at;
}

static void pass_unwritten(struct warp *warp, uint32_t lane, struct frame *to, struct slot target,
                           struct frame *from, struct slot source, uint32_t size) {
    unsigned char *to_marks =
        target.in_row ? NULL : kjit_emu_slot_bytes(warp, to, target, lane) + stack_marks(warp);
    unsigned char *from_marks =
        source.in_row ? NULL : kjit_emu_slot_bytes(warp, from, source, lane) + stack_marks(warp);
    if (from_marks && to_marks && !has_marks(from_marks, size)) {
        memset(to_marks, 0, size);
        return;
    }
    struct access stack = {.in = warp->next - 1, .found = SPACE_LOCAL};
    for (uint32_t at = 0, part; at < size; at += part) {
        part = !from_marks || !to_marks || size - at < 4 ? size - at : 4;
        stack.marks = from_marks;
        struct taint taint =
            from_marks ? kjit_emu_read_taint(warp, &stack, lane, at, part) : taint_of(from, source.at, lane);
        stack.marks = to_marks;
        if (to_marks) kjit_emu_write_taint(warp, &stack, lane, at, part, taint);
        if (!to_marks && !(target.at & 1)) kjit_emu_set_taint(warp->run, to, target.at, lane, taint);
    }
}

static void pass(struct warp *warp, uint32_t lanes, struct frame *to, const slot_vector *to_slots,
                 struct frame *from, const slot_vector *from_slots) {
    for (size_t i = 0; i < to_slots->count && i < from_slots->count; i++) {
        struct slot target = to_slots->items[i], source = from_slots->items[i];
        if (target.variadic) {
            uint64_t address = source.in_row ? 0 : local_address(from->base + source.at, source.size);
            EACH_LANE(lane, lanes) store_bytes(kjit_emu_slot_bytes(warp, to, target, lane), 8, address);
            continue;
        }
        uint32_t size = target.size < source.size ? target.size : source.size;
        EACH_LANE(lane, lanes)
        memmove(kjit_emu_slot_bytes(warp, to, target, lane), kjit_emu_slot_bytes(warp, from, source, lane),
                size);
        EACH_LANE(lane, lanes) pass_unwritten(warp, lane, to, target, from, source, size);
    }
}

static void enter(struct warp *warp, const struct instruction *in, uint32_t lanes, const struct code *code) {
    const struct call_site *call = in->extra;
    bool none_extra =
        call->arguments.count + 1 == code->params.count && code->params.items[call->arguments.count].variadic;
    if ((call->arguments.count != code->params.count && !none_extra) ||
        call->results.count > code->results.count)
        kjit_emu_fault(warp, first_lane(lanes), in, "the call does not fit the parameters and result of %.*s",
                       shown(code->symbol->name), code->symbol->name.data);
    struct frame *frame = kjit_emu_enter(warp, code, in, lanes);
    pass(warp, lanes, frame, &code->params, warp->frame, &call->arguments);
    go(warp, lanes, code->instructions, frame);
}

static const struct symbol *function_at(const struct ptx_module *module, uint64_t address) {
    for (size_t i = 0; i < module->symbols.count; i++)
        if (module->symbols.items[i]->routine && module->symbols.items[i]->address == address)
            return module->symbols.items[i];
    return NULL;
}

static void call_address(struct warp *warp, const struct instruction *in, uint32_t lanes, uint64_t address) {
    const struct program *program = warp->run->program;
    const struct code *code = code_at(program, address);
    const struct symbol *symbol = code ? code->symbol : function_at(program->module, address);
    if (!symbol || symbol->routine->is_kernel)
        kjit_emu_fault(warp, first_lane(lanes), in,
                       "call through the pointer 0x%" PRIx64 ", which is no device function of this module",
                       address);
    if (code)
        enter(warp, in, lanes, code);
    else
        kjit_emu_call_builtin(warp, in, lanes, symbol->name);
}

void kjit_emu_call(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const struct call_site *call = in->extra;
    if (call->code)
        enter(warp_of(rows), in, lanes, call->code);
    else if (call->callee)
        kjit_emu_call_builtin(warp_of(rows), in, lanes, call->callee->name);
    else
        while (lanes) {
            uint32_t alike = take_alike(&lanes, ROW(0));
            call_address(warp_of(rows), in, alike, ROW(0)[first_lane(alike)]);
        }
}

static void finish(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)in;
    kjit_emu_finish(warp_of(rows), lanes);
}

void kjit_emu_return(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct frame *frame = warp->frame;
    if (!frame->caller) {
        warp->block->returned = thread_of(warp, first_lane(lanes)) + 1;
        finish(rows, in, lanes);
        return;
    }
    const struct call_site *call = frame->call->extra;
    pass(warp, lanes, frame->caller, &call->results, frame, &frame->code->results);
    go(warp, lanes, frame->call + 1, frame->caller);
    kjit_emu_leave(warp, frame, lanes);
}

static void stack_save(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) ROW(0)[i] = top_of(warp_of(rows)->frame, i);
}

static void stack_restore(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) kjit_emu_move_top(warp_of(rows), in, i, ROW(0)[i]);
}

static void stack_allocate(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_LANE(i, lanes) {
        uint64_t size = ROW(1)[i], low_bits = (uint32_t)ROW(2)[i] > 16 ? (uint32_t)ROW(2)[i] - 1 : 15;
        uint64_t start = (top_of(warp_of(rows)->frame, i) + low_bits) & ~low_bits;
        kjit_emu_move_top(warp_of(rows), in, i, size > MAX_STACK ? size : start + size);
        ROW(0)[i] = local_address(start, size);
    }
}

static void trap(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    kjit_emu_fault(warp_of(rows), first_lane(lanes), in, "the kernel ran a trap instruction");
}

static void sleep_a_while(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    warp_of(rows)->run->machine->clock += (uint32_t)ROW(0)[first_lane(lanes)];
    note_poll(warp_of(rows), 0);
}

// A GPU only counts these events.
static void signal_event(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    enum { HOST_CALL = 15 };
    struct run *run = warp_of(rows)->run;
    const uint32_t *grid = run->launch.grid;
    (void)lanes;
    if (*ROW(0) != HOST_CALL || !run->machine->call_host || (run->threads | grid[0] | grid[1] | grid[2]) > 1)
        return;
    kjit_status status = run->machine->call_host(run->machine);
    if (status != KJIT_OK) kjit_emu_stop(run, status);
}

void kjit_emu_refuse(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    kjit_emu_unsupported(warp_of(rows), first_lane(lanes), in, in->extra);
}

static const struct form forms[] = {
    {"bra uni?", "l", kjit_emu_branch, kjit_emu_ends_run},
    {"brx idx uni?", "ut", kjit_emu_branch_indexed, kjit_emu_ends_run},
    {"call uni?", "c", kjit_emu_call, kjit_emu_ends_run},
    {"ret uni?", "", kjit_emu_return, kjit_emu_ends_run},
    {"exit", "", finish, kjit_emu_ends_run},
    {"alloca local? u64", "d0?u", stack_allocate, NULL},
    {"stacksave u64", "d", stack_save, NULL},
    {"stackrestore u64", "0", stack_restore, NULL},
    {"trap", "", trap, NULL},
    {"brkpt", "", trap, NULL},
    {"pmevent", "u", signal_event, NULL},
    {"nanosleep u32", "0", sleep_a_while, NULL},
    {"setmaxnreg inc|dec sync aligned u32", "0", kjit_emu_nothing, NULL},
};

FAMILY(control, "Control flow", forms);
