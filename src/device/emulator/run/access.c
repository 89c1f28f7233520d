#include "device/emulator/run/access.h"

#include "device/emulator/address.h"
#include "device/emulator/run/fault.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "device memory is copied to and from rows as it is");

// Addresses that are known to be good, as the next lane's most likely is too.
struct span {
    uint64_t start, size;
    unsigned char *bytes;
    bool shared;
};

_Noreturn static void fault(struct warp *warp, uint32_t lane, const struct access *access,
                            const char *problem) {
    static const char *const kinds[] = {"read", "write", "atomic update"};
    kjit_emu_fault(warp, lane, access->in, "%s %s of %u byte%s at 0x%" PRIx64 ", %s", problem,
                   kinds[access->kind], access->size, access->size == 1 ? "" : "s", access->addresses[lane],
                   kjit_buffer_string(&warp->run->text));
}

void kjit_emu_describe_shared(struct buffer *out, const struct run *run, uint32_t slot) {
    const struct shared_variable *variable = &run->shared[slot];
    struct bytes name = kjit_emu_plain_name(variable->name);
    if (slot == DYNAMIC_SLOT)
        kjit_buffer_format(out, "the %u bytes of dynamic shared memory", variable->size);
    else
        kjit_buffer_format(out, "the %u-byte shared variable %.*s", variable->size, shown(name), name.data);
}

// What is wrong with an access that should lie in `span`, or NULL.
static const char *problem_with(const struct access *access, uint32_t lane, struct span span,
                                bool right_space, bool writable) {
    uint64_t offset = access->addresses[lane] - span.start;
    if (offset >= span.size || offset + access->size > span.size) return "out-of-bounds";
    if (access->addresses[lane] & (access->size - 1)) return "misaligned";
    if (!right_space && access->space != SPACE_NONE) return "wrong state space in a";
    return writable || access->kind == ACCESS_READ ? NULL : "forbidden";
}

static struct buffer *describe_miss(struct warp *warp, uint64_t address, struct span span) {
    struct buffer *text = kjit_emu_text(warp->run);
    kjit_emu_describe_miss(text, address, span.start, span.size);
    return text;
}

static struct span find_shared(struct warp *warp, uint32_t lane, const struct access *access) {
    struct run *run = warp->run;
    uint32_t slot = (uint32_t)access->addresses[lane] >> SLOT_SHIFT;
    if (!slot || slot >= run->program->shared.count) {
        kjit_buffer_text(kjit_emu_text(run), "far from any shared variable");
        fault(warp, lane, access, "out-of-bounds");
    }
    const struct shared_variable *variable = &run->shared[slot];
    struct span span = {SHARED_WINDOW + shared_address(slot), variable->size,
                        warp->block->shared + variable->offset, true};
    const char *problem = problem_with(access, lane, span, access->space == SPACE_SHARED, true);
    if (!problem) return span;
    kjit_emu_describe_shared(describe_miss(warp, access->addresses[lane], span), run, slot);
    fault(warp, lane, access, problem);
}

static struct span find_local(struct warp *warp, uint32_t lane, const struct access *access) {
    uint64_t address = access->addresses[lane], start = local_start(address), size = local_size(address);
    struct span span = {local_address(start, size), size, NULL, false};
    const char *problem =
        problem_with(access, lane, span, access->space == SPACE_LOCAL || access->space == SPACE_PARAM,
                     access->kind != ACCESS_ATOMIC);
    bool in_stack = start + size <= warp->frame->top;
    if (!problem && in_stack) {
        span.bytes = stack_of(warp, lane) + start;
        return span;
    }
    if (in_stack)
        kjit_buffer_format(describe_miss(warp, address, span), "a %" PRIu64 "-byte local variable", size);
    else
        kjit_buffer_text(kjit_emu_text(warp->run),
                         problem ? "far from any local variable"
                                 : "in a local variable of a function that has returned");
    fault(warp, lane, access, problem ? problem : "use-after-return");
}

static struct span find_param(struct warp *warp, uint32_t lane, const struct access *access) {
    struct span span = {PARAM_WINDOW, warp->run->program->param_bytes, warp->run->params, false};
    const char *problem = problem_with(access, lane, span, access->space == SPACE_PARAM, false);
    if (!problem) return span;
    kjit_buffer_format(describe_miss(warp, access->addresses[lane], span),
                       "the kernel's %" PRIu64 " bytes of parameters", span.size);
    fault(warp, lane, access, problem);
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

static struct span find_global(struct warp *warp, uint32_t lane, const struct access *access) {
    uint64_t address = access->addresses[lane];
    struct region *region = kjit_emu_find_region(warp->run, address);
    const char *problem = NULL;
    if (region) {
        struct span span = {region->address, region->size, region->data, false};
        bool constant = region->kind == REGION_CONSTANT;
        problem = problem_with(access, lane, span,
                               access->space == SPACE_GLOBAL || (constant && access->space == SPACE_CONST),
                               !constant);
        if (region->owner != warp->run->machine && region->kind != REGION_PINNED)
            problem = "another device's memory in a";
        if (!problem && !region->untouched) return span;
        if (!problem) {
            uint64_t chunk = (uint64_t)1 << CHUNK_SHIFT, offset = (address - span.start) & ~(chunk - 1);
            uint64_t size = span.size - offset < chunk ? span.size - offset : chunk;
            return (struct span){span.start + offset, size, kjit_emu_touch(region, offset, size), false};
        }
    }
    const char *kind = kjit_emu_describe_address(kjit_emu_text(warp->run), address);
    fault(warp, lane, access, problem ? problem : kind);
}

void kjit_emu_resolve(struct warp *warp, struct access *access, const uint64_t *row, uint64_t offset,
                      uint32_t lanes) {
    uint64_t kept = access->space == SPACE_SHARED || access->in->narrow_address ? UINT32_MAX : UINT64_MAX;
    uint64_t window = access->space == SPACE_SHARED ? SHARED_WINDOW : 0, low_bits = access->size - 1;
    uint32_t shared_lanes = 0;
    struct span span = {0};
    EACH_LANE(i, lanes) {
        uint64_t address = access->addresses[i] = ((row[i] + offset) & kept) + window;
        if (address - span.start >= span.size || address & low_bits) {
            if (address >> 62 == LOCAL_WINDOW >> 62) { // Each lane has a stack of its own.
                struct span own = find_local(warp, i, access);
                access->bytes[i] = own.bytes + (address - own.start);
                continue;
            }
            span = address >> 32 == SHARED_WINDOW >> 32  ? find_shared(warp, i, access)
                   : address >> 32 == PARAM_WINDOW >> 32 ? find_param(warp, i, access)
                                                         : find_global(warp, i, access);
            span.size &= ~low_bits;
        }
        access->bytes[i] = span.bytes + (address - span.start);
        shared_lanes |= (uint32_t)span.shared << i;
    }
    access->shared_lanes = shared_lanes;
}

uint64_t kjit_emu_peek(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t address,
                       uint32_t size) {
    struct access access;
    begin_access(&access, in, ACCESS_READ, SPACE_NONE, size);
    kjit_emu_resolve(warp, &access, warp->run->program->constants.items, address, 1U << lane);
    return load_bytes(access.bytes[lane], size);
}
