// The first lane's address finds a variable or an allocation. One vectorised pass then takes every lane that
// lies within it and is aligned. Lanes that are left start another piece, or fault.
#include "emulator/run/access.h"

#include "emulator/address.h"
#include "emulator/check/pinned.h"
#include "emulator/check/views.h"
#include "emulator/run/fault.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "device memory is copied to and from rows as it is");

#define WINDOW \
    (UINT64_C(1) << 30) // A piece reaches this far to either side, so that its offsets have 32 bits.

// The first lane of a piece.
struct probe {
    struct warp *warp;
    struct access *access;
    uint32_t lane;
    uint64_t address; // Generic.
};

// The addresses of one variable or allocation. The first of them has the offset `bias`.
struct object_bounds {
    uint64_t start, size;
    uint32_t bias;
    struct region *region;
};

_Noreturn static void fault(struct probe probe, const char *problem) {
    static const char *const kinds[] = {"read", "write", "atomic update"};
    const struct access *access = probe.access;
    kjit_emu_fault(probe.warp, probe.lane, access->in, "%s %s of %u byte%s at 0x%" PRIx64 ", %s", problem,
                   kinds[access->kind], access->size, access->size == 1 ? "" : "s", probe.address,
                   kjit_buffer_string(&probe.warp->run->text));
}

static void describe_shared(struct buffer *out, const struct run *run, uint32_t slot) {
    const struct shared_variable *variable = &run->shared[slot];
    struct bytes name = kjit_ptx_plain_name(variable->name);
    if (slot == DYNAMIC_SLOT)
        kjit_buffer_format(out, "the %u bytes of dynamic shared memory", variable->size);
    else
        kjit_buffer_format(out, "the %u-byte shared variable %.*s", variable->size, shown(name), name.data);
}

uint32_t kjit_emu_shared_at(const struct run *run, uint32_t offset) {
    uint32_t found = 0;
    for (uint32_t slot = DYNAMIC_SLOT; slot < run->program->shared.count; slot++)
        if (run->shared[slot].offset <= offset &&
            (!found || run->shared[slot].offset > run->shared[found].offset))
            found = slot;
    return shared_address(found, offset);
}

uint64_t kjit_emu_address_of(const struct warp *warp, const struct access *access, uint32_t offset) {
    if (access->found == SPACE_LOCAL) return LOCAL_WINDOW;
    return access->found == SPACE_SHARED ? SHARED_WINDOW + kjit_emu_shared_at(warp->run, offset)
                                         : access->start + offset;
}

void kjit_emu_describe_byte(struct buffer *out, const struct run *run, uint64_t address) {
    if (address >> 32 == SHARED_WINDOW >> 32) {
        uint32_t slot = without_rank(address) >> SLOT_SHIFT;
        kjit_buffer_format(out, "byte %u of ",
                           without_rank(address) - shared_address(slot, run->shared[slot].offset));
        describe_shared(out, run, slot);
    } else if (address >> 62 == LOCAL_WINDOW >> 62) {
        kjit_buffer_text(out, "a local variable");
    } else {
        kjit_emu_describe_global_byte(out, address);
    }
}

// What is wrong with an access that should lie in `span`, or NULL.
INLINED const char *problem_with(struct probe probe, struct object_bounds span, bool right_space,
                                 bool writable) {
    uint64_t offset = probe.address - span.start;
    if (offset >= span.size || offset + probe.access->size > span.size) return "out-of-bounds";
    if (probe.address & (probe.access->align - 1)) return "misaligned";
    if (!right_space && probe.access->space != SPACE_NONE) return "wrong state space in a";
    return writable || probe.access->kind == ACCESS_READ ? NULL : "forbidden";
}

static struct buffer *describe_miss(struct probe probe, struct object_bounds span) {
    struct buffer *text = kjit_emu_text(probe.warp->run);
    kjit_emu_describe_miss(text, probe.address, span.start, span.size);
    return text;
}

static struct block *owner_of(struct probe probe) {
    struct block *own = probe.warp->block, *owner = own->cluster->blocks[rank_in(probe.address)];
    if (owner == own || (owner && owner->live_warps &&
                         (probe.access->space != SPACE_SHARED || HAS(probe.access->in, in_cluster))))
        return owner;
    kjit_buffer_format(kjit_emu_text(probe.warp->run), "in the shared memory of block %u of the cluster, %s",
                       rank_in(probe.address),
                       !owner              ? "which has no such block"
                       : owner->live_warps ? "which only .shared::cluster reaches"
                                           : "which has ended; keep it until a cluster barrier");
    fault(probe, "invalid");
}

INLINED struct object_bounds find_shared(struct probe probe) {
    struct run *run = probe.warp->run;
    struct access *access = probe.access;
    uint32_t own = without_rank(probe.address), slot = own >> SLOT_SHIFT;
    if (!slot || slot >= run->program->shared.count) {
        kjit_buffer_text(kjit_emu_text(run), "far from any shared variable");
        fault(probe, "out-of-bounds");
    }
    const struct shared_variable *variable = &run->shared[slot];
    struct object_bounds span = {probe.address - own + shared_address(slot, variable->offset), variable->size,
                                 variable->offset, NULL};
    const char *problem = problem_with(probe, span, access->space == SPACE_SHARED, true);
    if (problem) {
        describe_shared(describe_miss(probe, span), run, slot);
        fault(probe, problem);
    }
    access->found = SPACE_SHARED;
    access->owner = has_rank(probe.address) ? owner_of(probe) : probe.warp->block;
    access->bytes = access->owner->shared;
    access->marks = access->bytes + run->shared_size;
    return span;
}

static struct object_bounds find_local(struct probe probe) {
    struct warp *warp = probe.warp;
    struct access *access = probe.access;
    uint64_t start = local_start(probe.address), size = local_size(probe.address);
    struct object_bounds span = {local_address(start, size), size, (uint32_t)start, NULL};
    const char *problem =
        problem_with(probe, span, access->space == SPACE_LOCAL || access->space == SPACE_PARAM,
                     access->kind != ACCESS_ATOMIC);
    bool in_stack = start + size <= warp->frame->top;
    access->found = SPACE_LOCAL;
    access->bytes = warp->stacks;
    access->marks = warp->stacks + stack_marks(warp);
    if (!problem && in_stack) return span;
    if (in_stack)
        kjit_buffer_format(describe_miss(probe, span), "a %" PRIu64 "-byte local variable", size);
    else
        kjit_buffer_text(kjit_emu_text(warp->run),
                         problem ? "far from any local variable"
                                 : "in a local variable of a function that has returned");
    fault(probe, problem ? problem : "use-after-return");
}

static struct object_bounds find_param(struct probe probe) {
    const struct run *run = probe.warp->run;
    struct object_bounds span = {PARAM_WINDOW, run->program->param_bytes, 0, NULL};
    const char *problem = problem_with(probe, span, probe.access->space == SPACE_PARAM, false);
    probe.access->found = SPACE_PARAM;
    probe.access->bytes = run->params;
    probe.access->marks = run->param_marks;
    if (!problem) return span;
    kjit_buffer_format(describe_miss(probe, span), "the kernel's %" PRIu64 " bytes of parameters", span.size);
    fault(probe, problem);
}

// The launch holds the regions that it uses, so that another host thread cannot pull one away. They are
// kept in order of use, and there are more than one access needs.
struct region *kjit_emu_find_region(struct run *run, uint64_t address) {
    size_t at = 0;
    struct region *region;
    while ((region = run->held[at]) && address - region->address > region->size && at + 1 < HELD_REGIONS)
        at++;
    if (!region || address - region->address > region->size) {
        struct region *found = kjit_emu_hold(address);
        if (!found) return NULL;
        kjit_emu_drop(region);
        region = found;
    }
    for (; at; at--) run->held[at] = run->held[at - 1];
    run->held[0] = region;
    return region->freed ? NULL : region;
}

static struct object_bounds find_global(struct probe probe) {
    struct access *access = probe.access;
    struct region *region = kjit_emu_find_region(probe.warp->run, probe.address);
    const char *problem = NULL;
    if (region) {
        // The checks count sectors from offset 0, and borrowed memory may start within one.
        struct object_bounds span = {region->address, region->size, region->address % KEPT_ALIGNMENT, region};
        bool constant = region->kind == REGION_CONSTANT;
        problem = problem_with(probe, span,
                               access->space == SPACE_GLOBAL || (constant && access->space == SPACE_CONST),
                               !region->is_read_only);
        if (region->owner != probe.warp->run->machine && region->kind != REGION_PINNED)
            problem = "another device's memory in a";
        uint64_t offset = probe.address - span.start,
                 skipped = offset < WINDOW ? 0 : (offset - WINDOW) & ~(uint64_t)4095;
        span.start += skipped;
        span.size = span.size - skipped < 3 * WINDOW ? span.size - skipped : 3 * WINDOW;
        access->found = SPACE_GLOBAL;
        access->bytes = region->data + skipped - span.bias;
        access->marks = region->marks + skipped - span.bias;
        if ((access->is_pinned = region->kind == REGION_PINNED)) kjit_emu_pinned_reveal(0, UINT64_MAX);
        if (!problem) return span;
    }
    const char *kind = kjit_emu_describe_address(kjit_emu_text(probe.warp->run), probe.address);
    fault(probe, problem ? problem : kind);
}

INLINED struct object_bounds find_span(struct probe probe) {
    uint64_t address = probe.address;
    probe.access->is_pinned = false;
    struct object_bounds span = address >> 32 == SHARED_WINDOW >> 32  ? find_shared(probe)
                                : address >> 62 == LOCAL_WINDOW >> 62 ? find_local(probe)
                                : address >> 32 == PARAM_WINDOW >> 32 ? find_param(probe)
                                                                      : find_global(probe);
    probe.access->start = span.start - span.bias;
    return span;
}

static void touch(const struct access *access, struct region *region) {
    uint64_t skipped = access->start - region->address;
    if ((access->high - access->low) >> CHUNK_SHIFT == 0)
        kjit_emu_touch(region, skipped + access->low, access->high - access->low + access->size);
    else
        EACH_LANE(i, access->lanes) kjit_emu_touch(region, skipped + access->offsets[i], access->size);
}

INLINED uint32_t find_word_rows(const uint32_t *offsets) {
    typedef uint64_t pairs __attribute__((vector_size(4 * GROUP_LANES)));
    uint32_t rows = 0;
#pragma GCC unroll 4
    for (uint32_t first = 0; first < LANES; first += GROUP_LANES) {
        const pairs off = (pairs)(*(const group_of_words *)(offsets + first) - offsets[first] -
                                  (group_of_words){0, 4, 8, 12, 16, 20, 24, 28});
        rows |= (uint32_t) !(off[0] | off[1] | off[2] | off[3]) << first;
    }
    return rows;
}

INLINED void kjit_emu_resolve_inlined(struct warp *warp, struct access *access, const uint64_t *row,
                                      uint64_t offset, uint32_t lanes) {
    const uint64_t kept = access->is_narrow ? UINT32_MAX : UINT64_MAX,
                   window = access->space == SPACE_SHARED ? SHARED_WINDOW : 0;
    const struct object_bounds span = find_span(
        (struct probe){warp, access, first_lane(lanes), ((row[first_lane(lanes)] + offset) & kept) + window});
    const uint64_t start = span.start - window, last = span.size - access->size, low_bits = access->align - 1;
    uint32_t *restrict offsets = access->offsets, low = UINT32_MAX, high = 0;
    uint64_t far = lanes != ALL_LANES;
    uint32_t all_bits = 0;
    if (!far) {
        // Within 32 bits of the start, the rest can be done in narrow lanes.
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++)
            offsets[i] = (uint32_t)row[i] + (uint32_t)(offset - start + span.bias);
        if (!access->is_narrow) {
#pragma GCC unroll 8
            for (int i = 0; i < LANES; i++) far |= row[i] + offset - start;
        }
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i++) {
            low = offsets[i] < low ? offsets[i] : low;
            high = offsets[i] > high ? offsets[i] : high;
            all_bits |= offsets[i];
        }
        far = far >> 32 || low < span.bias || high - span.bias > last ||
              (all_bits | (uint32_t)access->start) & low_bits;
    }
    if (far) {
        low = UINT32_MAX, high = 0;
        EACH_LANE(i, lanes) {
            uint64_t address = (row[i] + offset) & kept;
            offsets[i] = (uint32_t)(address - start) + span.bias;
            if (address - start > last || address & low_bits) {
                lanes &= ~(1U << i);
                continue;
            }
            low = offsets[i] < low ? offsets[i] : low;
            high = offsets[i] > high ? offsets[i] : high;
        }
    }
    access->lanes = lanes;
    access->word_rows = far || access->found == SPACE_LOCAL ? 0 : find_word_rows(offsets);
    access->low = low;
    access->high = high;
    const uint32_t stack_size = warp->stack_size;
    if (access->found == SPACE_LOCAL)
        for (uint32_t i = 0; i < LANES; i++) offsets[i] += i * stack_size;
    if (span.region && span.region->untouched) touch(access, span.region);
    if (warp->run->views) kjit_emu_check_view(warp, access);
}

FOR_EACH_CPU(extern, kjit_emu_resolve,
             (struct warp * warp, struct access *access, const uint64_t *row, uint64_t offset,
              uint32_t lanes),
             (warp, access, row, offset, lanes))

void kjit_emu_resolve_one(struct warp *warp, struct access *access, uint32_t lane, uint64_t address) {
    if (access->space == SPACE_SHARED) address = (uint32_t)address + SHARED_WINDOW;
    const struct object_bounds span = find_span((struct probe){warp, access, lane, address});
    access->lanes = 1U << lane;
    access->word_rows = 0;
    access->low = access->high = (uint32_t)(address - access->start);
    access->offsets[lane] = access->low + (access->found == SPACE_LOCAL ? lane * warp->stack_size : 0);
    if (span.region && span.region->untouched) touch(access, span.region);
}

uint64_t kjit_emu_peek(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t address,
                       uint32_t size) {
    struct access access;
    begin_access(&access, in, ACCESS_READ, SPACE_NONE, size);
    kjit_emu_resolve_one(warp, &access, lane, address);
    return load_bytes(bytes_of(&access, lane), size);
}
