// Loads and stores.
#include "emulator/address.h"
#include "emulator/check/order.h"
#include "emulator/check/race.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/decoding.h"
#include "emulator/families/families.h"
#include "emulator/run/profile.h"

enum { DENSE_BYTES = 512, CACHE_LINE = 64 };

typedef uint64_t group_of_wide __attribute__((vector_size(8 * GROUP_LANES), aligned(1), may_alias));

#if defined(__clang__) || __GNUC__ >= 9
#define CONVERT_GROUP __builtin_convertvector
#else // RHEL 8's gcc.
#define CONVERT_GROUP(from, type)                                                                       \
    __extension__({                                                                                     \
        type each;                                                                                      \
        for (int lane = 0; lane < GROUP_LANES; lane++) each[lane] = (__typeof__(+each[0]))(from)[lane]; \
        each;                                                                                           \
    })
#endif

// `detail` is the size of each row's part.
static uint32_t part_count(const struct instruction *in) {
    return in->operand_count - 1U;
}

// Whether no byte from the piece's first to its last has a mark. It looks only at a piece that is dense.
INLINED bool is_all_written(const struct access *access) {
    typedef uint64_t chunk __attribute__((vector_size(16), aligned(1), may_alias));
    const size_t span = access->high - access->low + access->size;
    if (span > DENSE_BYTES || span < sizeof(chunk) || access->found == SPACE_LOCAL) return false;
    const unsigned char *marks = access->marks + access->low, *last = marks + span - sizeof(chunk);
    chunk any = *(const chunk *)last;
    for (; marks < last; marks += sizeof(chunk)) any |= *(const chunk *)marks;
    return !(any[0] | any[1]);
}

// Whether a group of lanes, from `first` on, has words that follow each other.
INLINED bool is_row_of_words(const struct access *access, uint32_t first) {
    return (access->word_rows >> first & 1) != 0;
}

INLINED void gather(uint64_t *restrict to, const struct access *access, uint32_t offset, uint32_t size) {
    const unsigned char *bytes = access->bytes + offset;
    if (access->lanes != ALL_LANES) {
        EACH_LANE(i, access->lanes) to[i] = load_bytes(bytes + access->offsets[i], size);
        return;
    }
#pragma GCC unroll 4
    for (uint32_t first = 0; first < LANES; first += GROUP_LANES) {
        const uint32_t *offsets = access->offsets + first;
        if (size == 4 && is_row_of_words(access, first)) {
            group_of_wide wide = CONVERT_GROUP(*(const group_of_words *)(bytes + *offsets), group_of_wide);
            memcpy(to + first, &wide, sizeof wide);
            continue;
        }
#pragma GCC unroll 8
        for (uint32_t i = 0; i < GROUP_LANES; i++) to[first + i] = load_bytes(bytes + offsets[i], size);
    }
}

INLINED void load_part(struct warp *warp, const struct access *access, uint32_t row, uint32_t offset,
                       uint32_t size, bool is_written) {
    const unsigned type = access->in->types[0];
    uint64_t *to = row_of(&warp->rows, row);
    uint64_t marks = 0;
    if (size == 4) // The usual size gets a loop of its own.
        gather(to, access, offset, 4);
    else
        gather(to, access, offset, size);
    EACH_LANE(i, is_written ? 0 : access->lanes) marks |= load_bytes(marks_of(access, i) + offset, size);
    // The register may be wider than the type.
    if (type_is_signed(type) && warp->frame->code->register_bits[row / LANES] > 8 * size)
        EACH_LANE(i, access->lanes) to[i] = extend(to[i], type);
    if (!marks && warp->frame->unwritten_count) kjit_emu_clear_row(warp->frame, row, access->lanes);
    EACH_LANE(i, marks ? access->lanes : 0) {
        struct taint taint = kjit_emu_read_taint(warp, access, i, offset, size);
        if (type_is_signed(type)) taint.bits = extend(taint.bits, type);
        kjit_emu_set_taint(warp->run, warp->frame, row, i, taint);
    }
}

INLINED void load_inlined(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t size = in->detail, count = part_count(in);
    struct access access;
    begin_access(&access, in, ACCESS_READ, in->space, size * count);
    if (warp->run->counts) kjit_emu_count_access(warp, &access, ROW(count), in->offset, lanes);
    EACH_PIECE(warp, &access, ROW(count), in->offset, lanes) {
        // Such a load may be how a thread waits for another.
        EACH_LANE(i, in->is_strong ? access.lanes : 0) {
            note_poll(warp, (access.start + access.offsets[i]) ^ load_bytes(bytes_of(&access, i), size));
            kjit_emu_acquire(warp, &access, i);
        }
        kjit_emu_watch(warp, &access, 0);
        const bool is_written = is_all_written(&access);
        for (uint32_t part = 0; part < count; part++)
            load_part(warp, &access, in->operands[part], part * size, size, is_written);
    }
}

RUN_FOR_EACH_CPU(load)

bool kjit_emu_loads_vector(const struct instruction *in) {
    return in->run == load && part_count(in) > 1 && in->types[0] != TYPE_b128 && !in->is_strong;
}

void kjit_emu_load_some(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t size = in->detail, count = part_count(in);
    uint64_t addresses[LANES] = {0},
             low_bits = 0; // A copy, since an element may go to the address's register.
    EACH_LANE(i, lanes) low_bits |= ((addresses[i] = ROW(count)[i]) + in->offset) & (size * count - 1);
    if (low_bits) {
        load(rows, in, lanes); // Which reports it.
        return;
    }
    struct access access;
    begin_access(&access, in, ACCESS_READ, in->space, size * count);
    if (warp->run->counts) kjit_emu_count_access(warp, &access, addresses, in->offset, lanes);
    access.size = access.align = size;
    for (uint32_t part = 0; part < count; part++)
        EACH_PIECE(warp, &access, addresses, in->offset + (uint64_t)part * size,
                   in->operands[part] == SINK_ROW ? 0 : lanes) {
            kjit_emu_watch(warp, &access, 0);
            load_part(warp, &access, in->operands[part], 0, size, false);
        }
}

// A parameter of the kernel, read by name, is the same for every lane.
static void load_parameter(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    const struct run *run = warp_of(rows)->run;
    uint64_t offset = in->offset - PARAM_WINDOW;
    if (offset + in->detail > run->program->param_bytes) {
        load(rows, in, lanes);
        return;
    }
    uint64_t *to = ROW(0), value = extend(load_bytes(run->params + offset, in->detail), in->types[0]);
    if (lanes == ALL_LANES)
        for (int i = 0; i < LANES; i++) to[i] = value;
    else
        EACH_LANE(i, lanes) to[i] = value;
    if (warp_of(rows)->frame->unwritten_count)
        kjit_emu_clear_row(warp_of(rows)->frame, in->operands[0], lanes);
}

INLINED bool is_unmarked(const unsigned char *marks) {
    uint64_t any = 0;
    for (size_t at = 0; at < sizeof(group_of_words); at += sizeof any)
        any |= load_bytes(marks + at, sizeof any);
    return !any;
}

// Gives the lanes that changed their bytes.
INLINED uint32_t scatter(const struct access *access, const uint64_t *from, uint32_t offset, uint32_t size) {
    unsigned char *bytes = access->bytes + offset, *marks = access->marks + offset;
    uint32_t changed = 0, left = access->lanes;
    // In order of lanes, so that the last of those with one address wins.
    while (left) {
        const uint32_t i = first_lane(left);
        const size_t at = access->offsets[i];
        if (size == 4 && is_row_of_words(access, i)) {
            const group_of_words words = CONVERT_GROUP(*(const group_of_wide *)(from + i), group_of_words),
                                 differ = *(group_of_words *)(bytes + at) ^ words;
            for (uint32_t j = 0; j < GROUP_LANES; j++) changed |= (uint32_t)(differ[j] != 0) << (i + j);
            *(group_of_words *)(bytes + at) = words;
            if (!is_unmarked(marks + at)) *(group_of_words *)(marks + at) = (group_of_words){0};
            // The next block mostly goes on to the right, in too many rows for the CPU to notice.
            __builtin_prefetch(bytes + at + CACHE_LINE);
            __builtin_prefetch(marks + at + CACHE_LINE);
            left &= ~(((1U << GROUP_LANES) - 1) << i);
            continue;
        }
        changed |= (uint32_t)((load_bytes(bytes + at, size) ^ from[i]) << (64 - 8 * size) != 0) << i;
        store_bytes(bytes + at, size, from[i]);
        if (load_bytes(marks + at, size)) store_bytes(marks + at, size, 0);
        left &= left - 1;
    }
    return changed;
}

INLINED void store_inlined(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    const uint32_t size = in->detail, count = part_count(in);
    struct access access;
    begin_access(&access, in, ACCESS_WRITE, in->space, size * count);
    if (warp->run->counts) kjit_emu_count_access(warp, &access, ROW(0), in->offset, lanes);
    EACH_PIECE(warp, &access, ROW(0), in->offset, lanes) {
        uint32_t changed = 0;
        for (uint32_t part = 0; part < count; part++) {
            const uint32_t row = in->operands[1 + part];
            changed |= size == 4 ? scatter(&access, ROW(1 + part), part * size, 4)
                                 : scatter(&access, ROW(1 + part), part * size, size);
            EACH_LANE(i, access.lanes & unwritten_lanes(warp->frame, row))
            kjit_emu_write_taint(warp, &access, i, part * size, size, taint_of(warp->frame, row, i));
        }
        kjit_emu_watch(warp, &access, ~changed);
        EACH_LANE(i, in->is_strong ? access.lanes : 0)
        kjit_emu_release(warp, &access, i, load_bytes(bytes_of(&access, i), size));
    }
}

RUN_FOR_EACH_CPU(store)

static bool prepare_parts(struct instruction *in) {
    uint32_t elements = HAS(in, v8) ? 8 : HAS(in, v4) ? 4 : HAS(in, v2) ? 2 : 1;
    bool wide = in->types[0] == TYPE_b128;
    if (HAS(in, cache_hint)) in->operand_count--; // The policy changes no result.
    in->space = (uint8_t)space_of(in);
    in->is_strong = is_strong(in);
    in->detail = wide ? 8 : type_bits(in->types[0]) / 8;
    return part_count(in) == (wide ? 2 * elements : elements);
}

static bool prepare_load(struct instruction *in) {
    if (!prepare_parts(in)) return false;
    in->is_load = in->space == SPACE_GLOBAL || in->space == SPACE_SHARED || in->space == SPACE_NONE;
    in->is_read_only = HAS(in, nc);
    if (HAS(in, param) && part_count(in) == 1 && in->operands[1] == ZERO_ROW &&
        in->offset >> 32 == PARAM_WINDOW >> 32)
        in->run = load_parameter;
    return true;
}

static bool prepare_uniform_load(struct instruction *in) {
    bool fits = prepare_load(in);
    in->is_read_only = true;
    return fits;
}

void kjit_emu_nothing(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)rows, (void)in, (void)lanes;
}

static void await_dependency(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)in, (void)lanes;
    warp_of(rows)->block->has_waited = true;
}

LANEWISE(no_policy, uint64_t, 0)

#define SPACES "global|shared|shared::cta|shared::cluster|local|param|param::func"
#define SCOPE "cta|cluster|gpu|sys?"
#define EVICTION \
    "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate? L2::cache_hint?"
#define DATA "v2|v4|v8? b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
#define POLICY "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"

static const struct form forms[] = {
    {"ld weak|volatile|relaxed|acquire? mmio? " SCOPE " " SPACES
     "|param::entry|const? ca|cg|cs|lu|cv? nc? " EVICTION " " PREFETCH " " DATA,
     "wa?u", load, prepare_load},
    {"ldu global? " DATA, "wa", load, prepare_uniform_load},
    {"st weak|volatile|relaxed|release? mmio? " SCOPE " " SPACES "? wb|cg|cs|wt? " EVICTION " " DATA, "av?u",
     store, prepare_parts},
    {"prefetch global|local? L1|L2|L2::evict_last|L2::evict_normal", "a", kjit_emu_nothing, NULL},
    {"prefetchu L1", "a", kjit_emu_nothing, NULL},
    {"prefetch const|param? tensormap", "a", kjit_emu_nothing, NULL},
    {"griddepcontrol wait", "", await_dependency, NULL},
    {"griddepcontrol launch_dependents", "", kjit_emu_nothing,
     NULL}, // One launch ends before the next starts.
    {"createpolicy fractional " POLICY " L2::evict_first|L2::evict_unchanged? b64", "d?u", no_policy, NULL},
};

FAMILY(memory, "Loads and stores", forms);
