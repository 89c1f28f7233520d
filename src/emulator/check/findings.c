// A launch remembers its findings by their places, so that a race in a loop costs one look-up each time. The
// device knows them by their lines' names, so that a kernel which is launched again adds none.
#include "emulator/check/findings.h"

#include "emulator/check/dead_loads.h"
#include "emulator/check/waivers.h"
#include "emulator/run/fault.h"

#include <stdarg.h>

struct listed_finding {
    const char *name, *text;
    uint32_t distance;
};

struct finding_key {
    uint32_t rule, sides[2];
};

struct known_finding {
    struct finding_key key;
    struct listed_finding *listed; // NULL where it is waived.
};

static enum finding_kind kind_of(enum rule rule) {
    if (rule < RULE_ASYNCHRONOUS) return FINDING_RACE;
    if (rule < RULE_UNWRITTEN) return FINDING_WAIT;
    return rule == RULE_UNWRITTEN ? FINDING_UNWRITTEN : FINDING_BARRIER;
}

// Which of two accesses ran first makes no difference.
static struct finding_key key_of(const struct run *run, const struct finding *finding) {
    const struct place *places = run->program->places.items;
    uint32_t one = 2 * places[finding->place].first_on_line + finding->writes;
    uint32_t other = 2 * places[finding->other_place].first_on_line + finding->other_writes;
    bool swaps = other < one && finding->rule != RULE_UNWRITTEN;
    return (struct finding_key){finding->rule, {swaps ? other : one, swaps ? one : other}};
}

static struct known_finding *find_known(const struct run *run, struct finding_key key) {
    return kjit_map_get(&run->known_findings, (const char *)&key, sizeof key);
}

bool kjit_emu_is_news(struct run *run, const struct finding *finding) {
    if (run->machine->flags >> kind_of(finding->rule) & 1) return false;
    const struct known_finding *known = find_known(run, key_of(run, finding));
    return !known || (known->listed && known->listed->distance < finding->distance);
}

static const char *keep(struct run *run, const char *text) {
    const char *copy = kjit_arena_string(&run->machine->findings.arena, text);
    kjit_emu_need(run, copy);
    return copy;
}

// An uninitialised read is one finding, wherever its value goes.
static const char *name_of(struct run *run, struct finding_key key) {
    struct buffer name = {0};
    kjit_buffer_format(&name, "%s %u", run->name, key.rule);
    for (int i = key.rule == RULE_UNWRITTEN; i < 2; i++) {
        kjit_buffer_format(&name, " %u ", key.sides[i] % 2);
        kjit_emu_describe_place(&name, run->program, key.sides[i] / 2);
    }
    const char *text;
    kjit_emu_need(run, kjit_buffer_finish_text(&name, &run->arena, &text) == KJIT_OK);
    return text;
}

static struct listed_finding *find_or_list(struct run *run, const char *name, const char *text) {
    struct findings *all = &run->machine->findings;
    for (size_t i = 0; i < all->listed.count; i++)
        if (strcmp(all->listed.items[i]->name, name) == 0) return all->listed.items[i];
    if (all->listed.count == MOST_FINDINGS)
        kjit_emu_stop(run, FAIL(KJIT_ERROR_CONTEXT_LOST,
                                "kernel %s was stopped, since it has more findings than the limit of %d",
                                run->name, MOST_FINDINGS));
    struct listed_finding *listed = kjit_arena_alloc(&all->arena, 1, sizeof *listed);
    kjit_emu_need(run, listed);
    *listed = (struct listed_finding){keep(run, name), keep(run, text), 0};
    kjit_emu_need(run, PUSH(&all->arena, &all->listed, listed));
    return listed;
}

void kjit_emu_list_finding(struct run *run, const struct finding *finding, const char *text) {
    if (!kjit_emu_is_news(run, finding)) return;
    const struct finding_key key = key_of(run, finding);
    struct known_finding *known = find_known(run, key);
    if (!known) {
        known = kjit_emu_take(run, 1, sizeof *known);
        known->key = key;
        kjit_emu_need(run, kjit_map_put(&run->arena, &run->known_findings, (const char *)&known->key,
                                        sizeof key, known));
        if (kjit_emu_waive(run, kind_of(finding->rule), finding->place, finding->other_place)) return;
        known->listed = find_or_list(run, name_of(run, key), text);
    }
    if (known->listed->distance >= finding->distance) return;
    known->listed->text = keep(run, text);
    known->listed->distance = finding->distance;
}

bool kjit_emu_report(struct warp *warp, uint32_t lane, const struct instruction *in, struct finding finding,
                     const char *format, ...) {
    struct run *run = warp->run;
    finding.place = kjit_emu_place(run->program, frame_of(warp, lane), in);
    if (!kjit_emu_is_news(run, &finding)) return true;
    if (kjit_emu_is_excused(run, &finding)) return false;
    char what[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    struct buffer *text = kjit_emu_text(run);
    kjit_emu_describe_lane(text, warp, lane, in);
    kjit_buffer_text(text, what);
    if (kjit_emu_await_use(run, &finding, kjit_buffer_string(text))) return false;
    kjit_emu_list_finding(run, &finding, kjit_buffer_string(text));
    return true;
}

void kjit_emu_describe_findings(struct buffer *out, const struct findings *findings) {
    for (size_t i = 0; i < findings->listed.count; i++)
        kjit_buffer_format(out, "%s%s", i ? "\n" : "", findings->listed.items[i]->text);
}
