// Records each access in shadow memory, and has conflict.c check it against the earlier ones to the same
// bytes.
//
// Most of a block's reads of shared memory come after a barrier, and before any write near them. Those are
// only logged, and the log is dropped at the next barrier, unless a write comes near them first.
#include "emulator/check/race.h"

#include "emulator/check/conflict.h"
#include "emulator/check/dead_loads.h"
#include "emulator/check/timeline.h"
#include "emulator/check/visits.h"
#include "emulator/check/waivers.h"
#include "emulator/run/fault.h"

enum { LOG_SIZE = 512, ZONES = 64, WHOLE = SECTOR_SHIFT };

// Once a sector has this many records, it no longer keeps lines apart that it would have, and a load that
// only some of a record's lanes have used counts as used by all.
enum { CROWDED = 16, CROWDED_WITH_WAIVERS = 1024 };

// Up to so many records, a sector of shared memory keeps each warp's, if a barrier may leave some warps out.
enum { ROOM_FOR_WARPS = 12 };

// Past so many loads of the same bytes that may yet go unused, the next counts as used.
enum { MOST_UNSETTLED = 64 };

// What the records of one piece have in common.
struct common {
    uint32_t lanes, size, time, site, block;
    uint16_t thread, agent; // The first is that of lane 0.
    bool has_waiver;
};

struct shared_shadow {
    struct sector *sectors;
    unsigned zone_shift;
    // A bit for each zone that has been written, or has been logged, since the last barrier, and that a unit
    // has used.
    uint64_t written, logged, asynchronous;
    uint32_t log_count;
    struct logged_read {
        struct common common;
        uint32_t offsets[LANES + 1];
    } * log;
};

// One piece on its way into the shadow.
struct watch {
    struct warp *warp;
    const struct access *access; // NULL for a logged read, which needs no check.
    uint32_t unchanged;
    struct sector *sectors;     // Of shared memory, or NULL.
    uint32_t floor, unit_floor; // Records up to these times can be dropped.
    uint32_t lasting_modes;     // A record with any of these bits has the second floor, as a unit's has.
    bool is_plain;              // No record here lasts so.
    bool checks_ordered;        // A rule is at stake that no barrier satisfies.
    bool has_waiver;            // Of the piece whose records are being added.
    uint32_t room_for_lines;    // While a sector has fewer records, each line keeps its own.
    uint32_t room_for_warps;    // The same for each warp.
    struct page *page;          // The last that was used.
};

struct shared_shadow *kjit_emu_shared_shadow_create(struct run *run) {
    struct shared_shadow *shadow = kjit_emu_take(run, 1, sizeof *shadow);
    shadow->sectors = kjit_emu_take(run, run->shared_size / SECTOR_BYTES + 1, sizeof *shadow->sectors);
    shadow->zone_shift = SECTOR_SHIFT;
    while (run->shared_size >> shadow->zone_shift >= ZONES) shadow->zone_shift++;
    return shadow;
}

void kjit_emu_shared_shadow_sync(struct shared_shadow *shadow, bool is_new) {
    if (is_new) shadow->asynchronous = 0;
    shadow->written = shadow->logged = shadow->log_count = 0;
}

// Member by member: a copy of the whole would have to wait for the stores that made it.
INLINED void put_record(struct access_record *to, const struct access_record *from) {
    *(volatile uint32_t *)&to->bytes = from->bytes;
    *(volatile uint32_t *)&to->time = from->time;
    to->block = from->block, to->site = from->site;
    to->thread = from->thread, to->spread = from->spread;
}

// Drops a record whose load went unused, and makes that of a used one ordinary.
static void settle_load(const struct run *run, struct access_record *record, bool is_crowded) {
    bool is_open;
    const uint32_t unused = kjit_emu_unused_lanes(run, record->time, &is_open);
    const bool is_used = !unused || !(unused & record_lanes(record));
    if (!is_used && !is_open && !(record_lanes(record) & ~unused))
        record->bytes = 0;
    else if (is_used || (!is_open && is_crowded))
        record->site &= ~(uint32_t)MODE_MAY_BE_DEAD;
}

static inline bool is_same_thread(const struct access_record *one, const struct access_record *other) {
    return one->thread == other->thread && one->spread == other->spread && !record_others(one);
}

static inline bool is_alike(const struct watch *watch, const struct sector *sector, uint32_t site,
                            uint32_t other_site) {
    return site == other_site ||
           (!((site ^ other_site) & MODE_MASK) && sector->count >= watch->room_for_lines);
}

static inline bool is_kept_for_its_warp(const struct watch *watch, const struct sector *sector,
                                        const struct access_record *old, const struct access_record *new) {
    return sector->count < watch->room_for_warps &&
           (old->block != new->block ||
            thread_at(old, first_lane(old->bytes)) / LANES != thread_at(new, first_lane(new->bytes)) / LANES);
}

// A load that may go unused stands for no earlier one until it is known to be used. In a crowded sector, only
// the loads of `bytes` are looked at.
__attribute__((noinline)) static void settle_loads(const struct watch *watch, struct sector *sector,
                                                   uint32_t bytes) {
    const struct block *block = watch->warp->block;
    const uint32_t synced_at = block->order->synced_at;
    const bool is_crowded = sector->count >= CROWDED;
    struct access_record *records = records_of(sector);
    uint32_t unsettled = 0;
    for (struct access_record *load = records; load < records + sector->count; load++) {
        if (load->time <= watch->floor || !(load->site & MODE_MAY_BE_DEAD)) continue;
        if (is_crowded && !(load->bytes & bytes)) continue;
        settle_load(watch->warp->run, load, is_crowded);
        if (load->site & MODE_MAY_BE_DEAD && (!load->bytes || ++unsettled <= MOST_UNSETTLED)) continue;
        load->site &= ~(uint32_t)MODE_MAY_BE_DEAD;
        const uint32_t ordered_up_to = load->block == block->number && load->time > synced_at ? synced_at : 0;
        uint32_t covered = 0;
        for (struct access_record *old = records; old < load; old++) {
            if (old->time <= watch->floor || !is_alike(watch, sector, old->site, load->site)) continue;
            bool replaces =
                old->block == load->block && (old->time <= ordered_up_to || is_same_thread(old, load));
            if (!replaces && old->bytes && is_kept_for_its_warp(watch, sector, old, load)) continue;
            covered |= old->bytes &= ~(load->bytes & (replaces ? UINT32_MAX : covered));
        }
    }
}

// A plain write stands for all before it, which have been checked against it. Of accesses in any other mode,
// and of unordered writes of one value, two are kept for each byte: the first and the latest. One at least is
// not by the thread that comes next.
// So that no finding hides another, a write does not stand for what it races with, nor a line with a waiver
// for any other line. After a finding, each line keeps its own two.
INLINED void add_record(struct watch *watch, struct sector *sector, struct access_record new,
                        uint32_t offset) {
    struct access_record *records = records_of(sector);
    const uint32_t mode = new.site &MODE_MASK, synced_at = watch->warp->block->order->synced_at;
    uint32_t kept = 0, covered = 0;
    // Records are in order of time, but for logged reads, which are of the same stretch between barriers.
    if (!sector->count || (records[sector->count - 1].time <= watch->floor && watch->is_plain)) {
        put_record(records, &new);
        sector->count = 1;
        return;
    }
    if (mode & MODE_MAY_BE_DEAD && sector->count >= INLINE_RECORDS) settle_loads(watch, sector, new.bytes);
    for (uint32_t i = 0; i < sector->count; i++) {
        struct access_record *old = &records[i];
        if (old->time <= (old->site & watch->lasting_modes ? watch->unit_floor : watch->floor)) continue;
        if (old->bytes & new.bytes) {
            const bool by_unit = unit_of(old) != UNIT_THREAD;
            bool is_ordered =
                old->block == new.block && !by_unit && (old->time <= synced_at || is_same_thread(old, &new));
            enum outcome outcome = OUTCOME_FINE;
            if ((old->site | mode) & MODE_WRITES && watch->access &&
                (!is_ordered || watch->checks_ordered || old->site & MODE_READ_ONLY)) {
                struct access_record copy; // So that `new` can stay in registers.
                put_record(&copy, &new);
                outcome =
                    kjit_emu_check_conflict(watch->warp, watch->access, watch->unchanged,
                                            (struct conflict){old, &copy, records, sector->count, offset});
            }
            if ((mode & (MODE_WRITES | MODE_STRONG)) == MODE_WRITES) {
                const bool is_apart =
                    (outcome == OUTCOME_FOUND || watch->has_waiver) && sector->count < CROWDED_WITH_WAIVERS;
                if (!is_apart || old->site == new.site)
                    covered |= old->bytes &=
                        ~(new.bytes &(outcome == OUTCOME_SAME_VALUE ? covered : UINT32_MAX));
            } else if (!(mode & MODE_MAY_BE_DEAD) && is_alike(watch, sector, old->site, new.site)) {
                if (is_ordered || by_unit)
                    covered |= old->bytes &= ~new.bytes;
                else if (!is_kept_for_its_warp(watch, sector, old, &new))
                    covered |= old->bytes &= ~(new.bytes &covered);
            }
        }
        if (old->bytes && kept++ != i) records[kept - 1] = *old;
    }
    sector->count = (uint16_t)kept;
    struct access_record *last = kept ? &records[kept - 1] : NULL;
    if (last && last->site == new.site && last->thread == new.thread && last->time == new.time &&
        last->block == new.block && last->spread == new.spread) {
        last->bytes |= new.bytes;
        return;
    }
    if (kept == (sector->capacity ? sector->capacity : INLINE_RECORDS))
        records = kjit_emu_sector_grow(watch->warp->run, sector);
    put_record(&records[sector->count++], &new);
}

INLINED struct sector *sector_at(struct watch *watch, uint32_t offset, uint32_t size, uint32_t lanes) {
    if (watch->sectors) return &watch->sectors[offset >> SECTOR_SHIFT];
    uint64_t address = watch->access->start + offset;
    if (!watch->page || (address ^ watch->page->address) >> PAGE_SHIFT)
        watch->page = kjit_emu_shadow_page(watch->warp->run, address);
    if (watch->page->has_concurrent)
        kjit_emu_check_concurrent(watch->warp, watch->access, lanes, address, size,
                                  !(lanes & ~watch->unchanged));
    struct sector *sector = &watch->page->sectors[address >> SECTOR_SHIFT & (PAGE_SECTORS - 1)];
    __builtin_prefetch((char *)sector + 2 * sizeof *sector, 1);
    return sector;
}

// Splits a piece into runs: lanes whose bytes follow each other, or that all have the same.
INLINED void add_runs_inlined(struct watch *watch, const struct common *common, const uint32_t *offsets) {
    const uint32_t size = common->size, lanes = common->lanes, joined = lanes & lanes << 1;
    const enum unit unit = common->site >> MODE_UNIT_SHIFT & (UNITS - 1);
    uint32_t follows = 0, repeats = 0;
    watch->has_waiver = common->has_waiver;
    watch->room_for_lines = common->has_waiver                       ? CROWDED_WITH_WAIVERS
                            : watch->warp->run->known_findings.count ? CROWDED
                                                                     : 0;
    if (joined && size < SECTOR_BYTES) {
        for (uint32_t i = 0; i < LANES; i++) {
            follows |= (uint32_t)(offsets[i + 1] - offsets[i] == size) << i;
            repeats |= (uint32_t)(offsets[i + 1] == offsets[i]) << i;
        }
        follows <<= 1, repeats <<= 1;
    }
    follows &= joined;
    repeats &= unit != UNIT_THREAD || (common->site & (MODE_WRITES | MODE_STRONG)) == MODE_WRITES ||
                       common->site & MODE_VOLATILE
                   ? 0
                   : joined;
    for (uint32_t left = lanes; left;) {
        uint32_t lane = first_lane(left),
                 in_a_row = (uint32_t)__builtin_ctzll(~((uint64_t)follows >> lane >> 1));
        uint32_t alike = in_a_row ? 0 : (uint32_t)__builtin_ctzll(~((uint64_t)repeats >> lane >> 1));
        uint32_t run = ALL_LANES >> (LANES - 1 - in_a_row - alike) << lane, start = offsets[lane],
                 end = start + (in_a_row + 1) * size;
        const uint32_t shift = in_a_row ? first_lane(size) : WHOLE;
        left &= ~run;
        for (uint32_t at = start, base, part; at < end; at += part) {
            base = at & ~(uint32_t)(SECTOR_BYTES - 1);
            part = (end - base < SECTOR_BYTES ? end : base + SECTOR_BYTES) - at;
            int thread = (int)(common->thread + lane) + (in_a_row ? (int32_t)(base - start) >> shift : 0);
            struct access_record record = {UINT32_MAX >> (SECTOR_BYTES - part) << (at - base),
                                           common->time,
                                           common->block,
                                           common->site,
                                           (int16_t)thread,
                                           (uint16_t)((shift & 7) | (common->agent + alike) << 3)};
            add_record(watch,
                       sector_at(watch, at, part,
                                 in_a_row ? run & ALL_LANES << (lane + ((at - start) >> shift)) : run),
                       record, base);
        }
    }
}

FOR_EACH_CPU(static, add_runs, (struct watch * watch, const struct common *common, const uint32_t *offsets),
             (watch, common, offsets))

static uint32_t mode_of_access(const struct run *run, const struct access *access) {
    const struct instruction *in = access->in;
    uint32_t mode =
        (uint32_t)access->unit << MODE_UNIT_SHIFT | (access->kind != ACCESS_READ ? MODE_WRITES : 0U);
    if (in->trusts_shuffles && access->found == SPACE_SHARED) mode |= MODE_TRUSTS_SHUFFLES;
    if (in->is_read_only) mode |= MODE_READ_ONLY;
    if (in->may_be_dead && run->excuses_dead_loads) mode |= MODE_MAY_BE_DEAD;
    if (access->kind != ACCESS_ATOMIC && !is_strong_in(run, in)) return mode;
    mode |= access->kind == ACCESS_ATOMIC ? MODE_UPDATES : is_volatile(in) ? MODE_VOLATILE : 0U;
    mode |= (in->decides ? MODE_DECIDES : 0U) | (HAS(in, cas) ? MODE_SWAPS : 0U);
    return mode | MODE_STRONG | (uint32_t)(access->unit ? SCOPE_GRID : scope_of(in)) << MODE_SCOPE_SHIFT;
}

// A block's barrier does not order the other blocks' accesses, nor any for the async proxy.
static bool barriers_end_records(const struct run *run) {
    return run->cluster_blocks == 1 && !(run->program->has_async_proxy && run->is_strict);
}

static inline struct watch begin_watch(struct warp *warp, const struct access *access, uint32_t unchanged) {
    const struct run *run = warp->run;
    struct watch watch = {warp, access, .unchanged = run->is_strict ? 0 : unchanged,
                          .lasting_modes = (UNITS - 1) << MODE_UNIT_SHIFT,
                          .checks_ordered = access->in->is_read_only | access->in->is_async_proxy};
    if (access->found == SPACE_GLOBAL) return watch;
    const struct block *owner = access->owner;
    watch.sectors = owner->shadow->sectors;
    if (run->program->orders_some) watch.room_for_warps = ROOM_FOR_WARPS;
    watch.floor = watch.unit_floor = owner->order->started_at;
    if (!barriers_end_records(run)) return watch;
    watch.floor = owner->order->synced_at;
    if (run->program->has_async_proxy) watch.lasting_modes |= MODE_WRITES;
    watch.is_plain = !owner->shadow->asynchronous && !run->program->has_async_proxy;
    return watch;
}

static void flush_log(struct warp *warp, const struct access *access) {
    struct shared_shadow *shadow = access->owner->shadow;
    struct watch watch = begin_watch(warp, access, 0);
    watch.access = NULL;
    for (uint32_t i = 0; i < shadow->log_count; i++)
        add_runs(&watch, &shadow->log[i].common, shadow->log[i].offsets);
    shadow->logged = shadow->log_count = 0;
}

// False where the read has been logged, and that is all.
static inline bool prepare_shared(struct warp *warp, const struct access *access,
                                  const struct common *common) {
    struct run *run = warp->run;
    struct shared_shadow *shadow = access->owner->shadow;
    if (!barriers_end_records(run)) return true;
    uint64_t zones = UINT64_MAX >> (ZONES - 1 - ((access->high + access->size - 1) >> shadow->zone_shift)) &
                     UINT64_MAX << (access->low >> shadow->zone_shift);
    if (access->unit != UNIT_THREAD) shadow->asynchronous |= zones;
    if (access->kind != ACCESS_READ) {
        if (shadow->logged & zones) flush_log(warp, access);
        shadow->written |= zones;
    }
    if ((shadow->written | shadow->asynchronous) & zones) return true;
    if (!shadow->log) shadow->log = kjit_emu_take(run, LOG_SIZE, sizeof *shadow->log);
    if (shadow->log_count == LOG_SIZE) flush_log(warp, access);
    struct logged_read *read = &shadow->log[shadow->log_count++];
    read->common = *common;
    memcpy(read->offsets, access->offsets, LANES * sizeof *read->offsets);
    shadow->logged |= zones;
    return false;
}

// A plain or volatile write ends the time in which a lock's fence may come.
static void close_locks(struct warp *warp, const struct access *access) {
    EACH_LANE(i, warp->open_locks & access->lanes) {
        uint64_t lock = warp->block->order->threads[thread_of(warp, i)].lock;
        if ((access->found == SPACE_GLOBAL || lock >> 32 == 0) && lock != access->start + access->offsets[i])
            warp->open_locks &= ~(1U << i);
    }
}

void kjit_emu_watch(struct warp *warp, const struct access *access, uint32_t unchanged) {
    struct run *run = warp->run;
    if (!run->watches || (access->found != SPACE_SHARED && access->found != SPACE_GLOBAL) ||
        access->space == SPACE_CONST)
        return;
    uint32_t place =
        access->in->is_users ? access->in->place : kjit_emu_place(run->program, warp->frame, access->in);
    place = run->program->places.items[place].first_on_line;
    struct common common = {access->lanes,
                            access->size,
                            run->now,
                            (place >> (32 - MODE_BITS) ? 0 : place << MODE_BITS) |
                                mode_of_access(run, access),
                            warp->block->number,
                            (uint16_t)thread_of(warp, 0),
                            (uint16_t)access->agent,
                            run->machine->waivers.all.count && kjit_emu_has_waiver(run, place)};
    if (access->found == SPACE_SHARED &&
        (access->owner != warp->block || access->unit == UNIT_MBARRIER || access->unit == UNIT_BULK_READ))
        kjit_emu_visit(warp, access);
    if (warp->open_locks && access->kind == ACCESS_WRITE) close_locks(warp, access);
    if (access->found == SPACE_SHARED && !prepare_shared(warp, access, &common)) return;
    struct watch watch = begin_watch(warp, access, unchanged);
    add_runs(&watch, &common, access->offsets);
}
