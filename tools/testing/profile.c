// A line's waste is its unused sectors, bank conflicts and divergent branches, added up. The worst ten are
// printed.
#include "testing/profile.h"

#include "frame/memory.h"
#include "frame/output.h"

#include <inttypes.h>

enum { MOST_LINES = 10, SECTOR_BYTES = 32 };

static uint64_t sectors_used(const kjit_line_profile *line) {
    return (line->global_bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
}

// Each of these costs a warp about one more turn.
static uint64_t waste_of(const kjit_line_profile *line) {
    return line->global_sectors - sectors_used(line) + line->shared_conflicts + line->divergent_branches;
}

static int compare_lines(const void *left, const void *right) {
    const kjit_line_profile *a = left, *b = right;
    if (waste_of(a) != waste_of(b)) return waste_of(a) > waste_of(b) ? -1 : 1;
    return a->line != b->line ? a->line - b->line : strcmp(a->kernel, b->kernel);
}

static const char *share(struct arena *arena, uint64_t part, uint64_t whole) {
    return whole ? kjit_text(arena, "%" PRIu64 "/%" PRIu64, part, whole) : "-";
}

const char *kjit_profile_table(struct arena *arena, kjit_device *device) {
    VECTOR(kjit_line_profile) lines = {0};
    struct buffer text = {0};
    const kjit_line_profile *line;
    for (size_t i = 0; (line = kjit_emulator_profile(device, i)); i++)
        if (waste_of(line)) APPEND(arena, &lines, *line);
    if (!lines.count) return "profile: no line wastes sectors, has bank conflicts or diverges\n";
    qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    WRITE(&text, "%20s %22s %20s  line\n", "sectors used/moved", "conflicts/wavefronts",
          "divergent/branches");
    for (line = lines.items; line < lines.items + lines.count && line < lines.items + MOST_LINES; line++)
        WRITE(&text, "%20s %22s %20s  %s:%d, in %s\n", share(arena, sectors_used(line), line->global_sectors),
              share(arena, line->shared_conflicts, line->shared_wavefronts),
              share(arena, line->divergent_branches, line->branches), kjit_printable(arena, line->file),
              line->line, kjit_printable(arena, line->kernel));
    return kjit_text_take(arena, &text);
}
