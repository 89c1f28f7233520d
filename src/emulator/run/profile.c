// Counts are kept for each instruction during a launch, and are added to their source lines at its end.
#include "emulator/run/profile.h"

#include "emulator/address.h"
#include "emulator/families/decoding.h"
#include "emulator/run/fault.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

struct profile {
    struct arena arena;
    struct map by_place;
    VECTOR(kjit_line_profile *) lines;
};

static kjit_line_profile *counts_of(const struct warp *warp, const struct instruction *in) {
    return &warp->run->counts[kjit_emu_place(warp->run->program, warp->frame, in)];
}

// Those of `lanes` that are the first in their aligned group of `size` bytes.
static uint32_t distinct(const uint64_t *addresses, uint32_t lanes, uint32_t size) {
    EACH_LANE(i, lanes)
    EACH_LANE(before, lanes & ((1U << i) - 1))
    if (addresses[i] / size == addresses[before] / size) lanes &= ~(1U << i);
    return lanes;
}

static bool pairs_up(const uint64_t *addresses, uint32_t lanes, uint32_t distance) {
    EACH_LANE(i, lanes)
    if (lanes >> (i ^ distance) & 1 && addresses[i] != addresses[i ^ distance]) return false;
    return true;
}

// The banks serve 128 bytes at a time, so a wide access is made by parts of the warp in turn. Parts are twice
// as large where the lanes read in pairs.
static void count_wavefronts(kjit_line_profile *counts, const struct access *access,
                             const uint64_t *addresses, uint32_t lanes) {
    uint32_t size = access->size > BANK_BYTES ? access->size : BANK_BYTES, part = BANKS * BANK_BYTES / size;
    if (part < LANES && access->kind == ACCESS_READ &&
        (pairs_up(addresses, lanes, 1) || pairs_up(addresses, lanes, 2)))
        part *= 2;
    for (uint32_t first = 0; first < LANES; first += part) {
        uint32_t depths[BANKS] = {0}, most = 0;
        EACH_LANE(i, distinct(addresses, lanes & ALL_LANES >> (LANES - part) << first, size)) {
            uint32_t depth = ++depths[addresses[i] / BANK_BYTES % BANKS];
            most = depth > most ? depth : most;
        }
        counts->shared_wavefronts += most;
        counts->shared_conflicts += most ? most - 1 : 0;
    }
}

void kjit_emu_count_access(struct warp *warp, const struct access *access, const uint64_t *row,
                           uint64_t offset, uint32_t lanes) {
    kjit_line_profile *counts = counts_of(warp, access->in);
    uint64_t addresses[LANES];
    uint32_t shared = 0, global = 0;
    EACH_LANE(i, lanes) {
        addresses[i] = (row[i] + offset) & (access->is_narrow ? UINT32_MAX : UINT64_MAX);
        shared |= (uint32_t)(access->space == SPACE_SHARED || addresses[i] >> 32 == SHARED_WINDOW >> 32) << i;
        global |= (uint32_t)(access->space == SPACE_GLOBAL ||
                             (access->space == SPACE_NONE && addresses[i] < SHARED_WINDOW))
                  << i;
    }
    if (shared) count_wavefronts(counts, access, addresses, shared);
    counts->global_bytes +=
        (uint64_t)__builtin_popcount(distinct(addresses, global, access->size)) * access->size;
    counts->global_sectors += (uint64_t)__builtin_popcount(distinct(addresses, global, SECTOR_BYTES));
}

void kjit_emu_count_branch(struct warp *warp, const struct instruction *in, uint32_t lanes) {
    bool parts = lanes && lanes != warp->active, is_indexed = in->run == kjit_emu_branch_indexed;
    if (!is_indexed && (in->run != kjit_emu_branch || !in->guarded)) return;
    const uint64_t *indexes = row_of(&warp->rows, in->operands[0]);
    EACH_LANE(i, is_indexed ? lanes : 0)
    parts |= (uint32_t)indexes[i] != (uint32_t)indexes[first_lane(lanes)];
    kjit_line_profile *counts = counts_of(warp, in);
    counts->branches++;
    counts->divergent_branches += parts;
}

static kjit_line_profile *find_or_add(struct profile *profile, const char *kernel, const struct place *place,
                                      struct arena *scratch) {
    const char *key = kjit_arena_format(scratch, "%s\n%s\n%u", kernel, place->file->path, place->line);
    kjit_line_profile *line = key ? kjit_map_get(&profile->by_place, key, strlen(key)) : NULL;
    if (line || !key) return line;
    struct arena *arena = &profile->arena;
    if (!(line = kjit_arena_alloc(arena, 1, sizeof *line)) || !(key = kjit_arena_string(arena, key)))
        return NULL;
    *line = (kjit_line_profile){kjit_arena_string(arena, kernel), kjit_arena_string(arena, place->file->path),
                                .line = (int)place->line};
    return line->kernel && line->file && PUSH(arena, &profile->lines, line) &&
                   kjit_map_put(arena, &profile->by_place, key, strlen(key), line)
               ? line
               : NULL;
}

kjit_status kjit_emu_profile_add(struct run *run) {
    struct profile **profile = &run->machine->profile;
    if (!*profile && !(*profile = calloc(1, sizeof **profile))) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < run->program->places.count; i++) {
        const kjit_line_profile *from = &run->counts[i];
        const struct place *place = &run->program->places.items[i];
        if (!place->file || !(from->global_sectors | from->shared_wavefronts | from->branches)) continue;
        kjit_line_profile *to = find_or_add(*profile, run->name, place, &run->arena);
        if (!to) return FAIL_NO_MEMORY();
        to->global_bytes += from->global_bytes;
        to->global_sectors += from->global_sectors;
        to->shared_wavefronts += from->shared_wavefronts;
        to->shared_conflicts += from->shared_conflicts;
        to->branches += from->branches;
        to->divergent_branches += from->divergent_branches;
    }
    return KJIT_OK;
}

const kjit_line_profile *kjit_emu_profile_line(const struct profile *profile, size_t index) {
    return profile && index < profile->lines.count ? profile->lines.items[index] : NULL;
}

void kjit_emu_profile_free(struct profile *profile) {
    if (profile) kjit_arena_free(&profile->arena);
    free(profile);
}
