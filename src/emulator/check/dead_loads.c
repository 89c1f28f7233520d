// Each warp lists the registers that hold the value of an open load. A load closes when none does. Lanes that
// have not used it by then go in a table, since a write that races with it may come much later.
#include "emulator/check/dead_loads.h"

#include "emulator/check/order.h"
#include "emulator/families/decoding.h"

// Past these, a value counts as used.
enum { MOST_HOLDERS = 256, MOST_DEAD = 1 << 20 };

enum { FILTER_SIZE = 4096 };

struct held_finding {
    struct held_finding *next, *next_made;
    struct finding finding;
    uint32_t lanes;
    struct buffer text;
};

struct open_load {
    struct open_load *next, **link;
    uint32_t time, lanes, used;
    uint32_t holders;
    bool is_collective; // A lane may get what another read, so one's use counts for all.
    struct held_finding *held;
};

struct holder {
    const struct frame *frame;
    struct open_load *load;
    uint32_t row, lanes;
};

struct dead_load {
    uint32_t time, lanes;
};

struct dead_loads {
    struct open_load *open, *spare_loads;
    struct held_finding *spare_findings, *made_findings;
    struct map by_time;
    // These spare most look-ups: no open load is older, and whether a dead one's time leaves that remainder.
    uint32_t open_since;
    bool has_dead[FILTER_SIZE];
};

static void use(struct run *run, struct open_load *load, uint32_t lanes) {
    load->used |= load->is_collective ? ALL_LANES : lanes;
    for (struct held_finding *it = load->held; it; it = it->next)
        if (it->lanes & load->used) kjit_emu_list_finding(run, &it->finding, kjit_buffer_string(&it->text));
}

static void close_load(struct run *run, struct open_load *load) {
    struct dead_loads *all = run->dead_loads;
    if (load->lanes & ~load->used && all->by_time.count < MOST_DEAD) {
        struct dead_load *dead = kjit_emu_take(run, 1, sizeof *dead);
        *dead = (struct dead_load){load->time, load->lanes & ~load->used};
        all->has_dead[load->time % FILTER_SIZE] = true;
        kjit_emu_need(run, kjit_map_put(&run->arena, &all->by_time, (const char *)&dead->time,
                                        sizeof dead->time, dead));
    }
    while (load->held) {
        struct held_finding *it = load->held;
        load->held = it->next;
        it->next = all->spare_findings;
        all->spare_findings = it;
    }
    *load->link = load->next;
    if (load->next) load->next->link = load->link;
    load->next = all->spare_loads;
    all->spare_loads = load;
}

// Removes the holders that have no lane left to follow.
static void sweep(struct warp *warp) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < warp->holder_count; i++) {
        const struct holder it = warp->holders[i];
        if (it.lanes & ~it.load->used)
            warp->holders[kept++] = it;
        else if (!--it.load->holders)
            close_load(warp->run, it.load);
    }
    warp->holder_count = kept;
}

// Gives the value to each of the instruction's results. The holders from `first_new` on are its own.
static void hold(struct warp *warp, const struct instruction *in, struct open_load *load, uint32_t lanes,
                 uint32_t first_new) {
    const struct row_span results = results_of(in);
    for (uint32_t i = 0; i < results.count; i++) {
        struct holder *it = warp->holders + first_new, *end = warp->holders + warp->holder_count;
        while (it < end && (it->row != results.rows[i] || it->load != load)) it++;
        if (it < end) {
            it->lanes |= lanes;
        } else if (warp->holder_count == MOST_HOLDERS) {
            use(warp->run, load, lanes);
        } else {
            warp->holders[warp->holder_count++] = (struct holder){warp->frame, load, results.rows[i], lanes};
            load->holders++;
        }
    }
}

static void open_load(struct warp *warp, const struct instruction *in, uint32_t lanes) {
    struct run *run = warp->run;
    if (!run->dead_loads) run->dead_loads = kjit_emu_take(run, 1, sizeof *run->dead_loads);
    if (!warp->holders) warp->holders = kjit_emu_take(run, MOST_HOLDERS, sizeof *warp->holders);
    struct dead_loads *all = run->dead_loads;
    struct open_load *load = all->spare_loads ? all->spare_loads : kjit_emu_take(run, 1, sizeof *load);
    all->spare_loads = load->next;
    tick(run);
    *load = (struct open_load){all->open, &all->open, run->now, lanes, .is_collective = in->lists != 0};
    if (all->open)
        all->open->link = &load->next;
    else
        all->open_since = run->now;
    all->open = load;
    hold(warp, in, load, lanes, warp->holder_count);
    if (!load->holders) close_load(run, load);
}

static bool is_in(struct row_span span, uint32_t row) {
    for (uint32_t i = 0; i < span.count; i++)
        if (span.rows[i] == row) return true;
    return false;
}

void kjit_emu_follow_loads(struct warp *warp, const struct instruction *in, uint32_t lanes) {
    if (!warp->run->excuses_dead_loads) return;
    struct row_span sources[MAX_SOURCE_SPANS];
    const uint32_t count = warp->holder_count, spans = count ? sources_of(in, sources) : 0;
    for (uint32_t i = 0; i < count; i++) {
        struct holder *it = &warp->holders[i];
        if (it->frame != warp->frame) continue;
        if (in->guarded && it->row == in->guard) use(warp->run, it->load, it->lanes & warp->active);
        for (uint32_t span = 0; it->lanes & lanes && span < spans; span++) {
            if (!is_in(sources[span], it->row)) continue;
            if (in->passes_on)
                hold(warp, in, it->load, it->lanes & lanes, count);
            else
                use(warp->run, it->load, it->lanes & lanes);
        }
        if (is_in(results_of(in), it->row)) it->lanes &= ~lanes;
    }
    sweep(warp);
    if (in->may_be_dead && lanes) open_load(warp, in, lanes);
}

void kjit_emu_drop_loads(struct warp *warp, const struct frame *frame, uint32_t lanes) {
    for (uint32_t i = 0; i < warp->holder_count; i++)
        if (warp->holders[i].frame == frame) warp->holders[i].lanes &= ~lanes;
    sweep(warp);
}

// The latest is first in the list.
static struct open_load *open_at(const struct run *run, uint32_t time) {
    struct open_load *load = time < run->dead_loads->open_since ? NULL : run->dead_loads->open;
    while (load && load->time > time) load = load->next;
    return load && load->time == time ? load : NULL;
}

uint32_t kjit_emu_unused_lanes(const struct run *run, uint32_t time, bool *is_open) {
    const struct open_load *load = open_at(run, time);
    *is_open = load;
    if (load) return load->lanes & ~load->used;
    if (!run->dead_loads->has_dead[time % FILTER_SIZE]) return 0;
    const struct dead_load *dead = kjit_map_get(&run->dead_loads->by_time, (const char *)&time, sizeof time);
    return dead ? dead->lanes : 0;
}

// NULL where the finding's lane has used the value, or the load has closed.
static struct open_load *find_open(const struct run *run, const struct finding *finding) {
    struct open_load *load = finding->load_time ? open_at(run, finding->load_time) : NULL;
    return load && !(load->used >> finding->load_lane & 1) ? load : NULL;
}

bool kjit_emu_is_excused(struct run *run, const struct finding *finding) {
    if (!finding->load_time) return false;
    bool is_open;
    const uint32_t unused = kjit_emu_unused_lanes(run, finding->load_time, &is_open);
    if (!is_open) return unused >> finding->load_lane & 1;
    const struct open_load *load = find_open(run, finding);
    for (struct held_finding *it = load ? load->held : NULL; it; it = it->next) {
        const struct finding *held = &it->finding;
        if (held->rule != finding->rule || held->place != finding->place ||
            held->other_place != finding->other_place || held->distance != finding->distance)
            continue;
        it->lanes |= 1U << finding->load_lane;
        return true;
    }
    return false;
}

bool kjit_emu_await_use(struct run *run, const struct finding *finding, const char *text) {
    struct open_load *load = find_open(run, finding);
    if (!load) return false;
    struct dead_loads *all = run->dead_loads;
    struct held_finding *it = all->spare_findings;
    if (!it) {
        it = kjit_emu_take(run, 1, sizeof *it);
        it->next_made = all->made_findings;
        all->made_findings = it;
    }
    all->spare_findings = it->next;
    *it = (struct held_finding){load->held, it->next_made, *finding, 1U << finding->load_lane, it->text};
    load->held = it;
    kjit_buffer_free(&it->text);
    kjit_buffer_text(&it->text, text);
    kjit_emu_need(run, !it->text.failed);
    return true;
}

void kjit_emu_dead_loads_free(struct dead_loads *all) {
    for (struct held_finding *it = all ? all->made_findings : NULL; it; it = it->next_made)
        kjit_buffer_free(&it->text);
}
