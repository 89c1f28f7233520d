// The bounds checker's analysis says which argument an instruction's address comes from.
#include "emulator/check/views.h"

#include "emulator/run/access.h"
#include "emulator/run/fault.h"

#include <inttypes.h>

static int by_place(const void *key, const void *element) {
    uint32_t a = *(const uint32_t *)key, b = ((const struct argument_access *)element)->text_at;
    return (a > b) - (a < b);
}

void kjit_emu_check_view(struct warp *warp, const struct access *access) {
    static const char *const kinds[] = {"read", "write", "atomic update"};
    const struct views *views = warp->run->views;
    if (access->found != SPACE_GLOBAL || !views->trace->accesses.count) return;
    const struct argument_access *traced = bsearch(&access->in->text_at, views->trace->accesses.items,
                                                   views->trace->accesses.count, sizeof *traced, by_place);
    if (!traced || !views->extents[traced->param].is_given) return;
    const struct view_extent view = views->extents[traced->param];
    EACH_LANE(i, access->lanes) {
        uint64_t address = access->start + access->offsets[i], offset = address - view.start;
        if (offset < view.size && access->size <= view.size - offset) continue;
        struct buffer *text = kjit_emu_text(warp->run);
        kjit_emu_describe_miss(text, address, view.start, view.size);
        kjit_emu_fault(warp, i, access->in,
                       "out-of-bounds %s of %u byte%s at 0x%" PRIx64 ", %sthe %" PRIu64
                       "-byte view at 0x%" PRIx64 "; the pointer is argument %u",
                       kinds[access->kind], access->size, access->size == 1 ? "" : "s", address,
                       kjit_buffer_string(text), view.size, view.start, traced->param + 1);
    }
}
