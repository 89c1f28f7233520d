// Reads the file a line at a time. A finding is held against each waiver only when a launch first makes it.
#include "emulator/check/waivers.h"

#include "base/log.h"
#include "base/os/file.h"
#include "base/text.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { MOST_BYTES = 1 << 20, MOST_DIGITS = 9 };

static const char SPACE[] = " \t\r", UTF8_MARK[] = "\xEF\xBB\xBF";

// Drops the comment, and the space at each end.
static char *trimmed(char *line) {
    line += strspn(line, SPACE);
    size_t end = 0;
    while (line[end] && !(line[end] == '#' && (!end || strchr(SPACE, line[end - 1])))) end++;
    while (end && strchr(SPACE, line[end - 1])) end--;
    line[end] = '\0';
    return line;
}

// Cuts `text` up. Gives what is wrong with it, or NULL.
static const char *read_waiver(char *text, struct waiver *out) {
    static const char *const kinds[FINDING_KINDS] = {"race", "wait", "unwritten", "barrier"};
    const struct bytes kind = {text, strcspn(text, SPACE)};
    while (out->kind < FINDING_KINDS && !bytes_are(kind, kinds[out->kind])) out->kind++;
    if (out->kind == FINDING_KINDS) return "it must start with race, wait, unwritten or barrier";
    char *name = text + kind.size + strspn(text + kind.size, SPACE), *colon = strrchr(name, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (digits && digits <= MOST_DIGITS && !colon[1 + digits]) {
        out->line = (uint32_t)strtoul(colon + 1, NULL, 10);
        if (!out->line) return "lines are counted from 1";
        *colon = '\0';
    }
    while (kjit_starts_with(name, "./")) name += strlen("./");
    out->name = name;
    bool is_bare_path = !out->line && strcspn(name, "./") < strcspn(name, "<");
    return !*name || is_bare_path ? "it must end with a kernel's name, or with FILE:LINE" : NULL;
}

kjit_status kjit_emu_waivers_parse(struct waivers *out, const char *path, struct bytes text) {
    if (text.size && memchr(text.data, '\0', text.size))
        return FAIL(KJIT_ERROR_ARGUMENT, "the waivers in %s have a NUL byte; save them as UTF-8, not UTF-16",
                    path);
    char *rest = kjit_arena_copy(&out->arena, text.data, text.size);
    const char *file = kjit_arena_string(&out->arena, path);
    if (!rest || !file) return FAIL_NO_MEMORY();
    if (kjit_starts_with(rest, UTF8_MARK)) rest += strlen(UTF8_MARK);
    const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
    for (int number = 1; rest; number++) {
        char *line = trimmed(strsep(&rest, line_end));
        if (!*line) continue;
        struct waiver waiver = {.counts = {file, number, .text = kjit_arena_string(&out->arena, line)}};
        if (!waiver.counts.text) return FAIL_NO_MEMORY();
        const char *problem = read_waiver(line, &waiver);
        if (problem)
            return FAIL(KJIT_ERROR_ARGUMENT, "%s:%d: \"%.200s\" is no waiver: %s", path, number,
                        waiver.counts.text, problem);
        if (!PUSH(&out->arena, &out->all, waiver)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_emu_waivers_read(struct waivers *out, const char *path) {
    struct bytes text;
    kjit_status status = kjit_file_read(&out->arena, AT_FDCWD, path, MOST_BYTES, &text, NULL);
    if (status != KJIT_OK) return FAIL(status, "the emulator's waivers: %s", kjit_last_error());
    return kjit_emu_waivers_parse(out, path, text);
}

// A template's name stands for all its instantiations.
static bool names_kernel(const struct waiver *waiver, const char *kernel) {
    size_t length = strlen(waiver->name);
    return (kjit_starts_with(kernel, waiver->name) && (!kernel[length] || kernel[length] == '<')) ||
           (!strchr(waiver->name, '<') && fnmatch(waiver->name, kernel, 0) == 0);
}

// Whether `name` is `path`, or its last few components.
static bool path_ends_in(const char *path, const char *name) {
    size_t size = strlen(path), tail = strlen(name);
    return size >= tail && strcmp(path + size - tail, name) == 0 &&
           (size == tail || path[size - tail - 1] == '/');
}

static bool names_place(const struct waiver *waiver, const struct program *program, uint32_t place) {
    for (const struct place *at; place; place = at->caller) {
        at = &program->places.items[place];
        if (at->file && at->line == waiver->line && path_ends_in(at->file->path, waiver->name)) return true;
    }
    return false;
}

bool kjit_emu_waive(struct run *run, enum finding_kind kind, uint32_t place, uint32_t other_place) {
    const struct waivers *waivers = &run->machine->waivers;
    bool is_waived = false;
    for (size_t i = 0; i < waivers->all.count; i++) {
        struct waiver *it = &waivers->all.items[i];
        bool matches =
            it->line ? names_place(it, run->program, place) || names_place(it, run->program, other_place)
                     : names_kernel(it, run->name);
        if (it->kind != kind || !matches) continue;
        it->counts.matched++;
        it->counts.waived += !is_waived;
        is_waived = true;
    }
    return is_waived;
}

bool kjit_emu_has_waiver(struct run *run, uint32_t place) {
    enum { UNKNOWN, WITHOUT, WITH };
    const struct waivers *waivers = &run->machine->waivers;
    if (!run->waived_places) run->waived_places = kjit_emu_take(run, run->program->places.count, 1);
    uint8_t *known = &run->waived_places[place];
    for (size_t i = 0; *known == UNKNOWN && i < waivers->all.count; i++)
        if (names_place(&waivers->all.items[i], run->program, place)) *known = WITH;
    if (*known == UNKNOWN) *known = WITHOUT;
    return *known == WITH;
}

void kjit_emu_waivers_log(const struct waivers *waivers, kjit_log_level setting) {
    uint64_t waived = 0;
    for (size_t i = 0; i < waivers->all.count; i++) {
        const kjit_waiver *it = &waivers->all.items[i].counts;
        waived += it->waived;
        if (!it->matched)
            kjit_log(setting, KJIT_LOG_WARNING, "%s:%d: \"%s\" matched nothing", it->file, it->line,
                     it->text);
    }
    if (waivers->all.count)
        kjit_log(setting, KJIT_LOG_WARNING, "%" PRIu64 " finding%s waived", waived, waived == 1 ? "" : "s");
}
