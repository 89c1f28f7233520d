// Prints a profile: each kind of work together, and within it the longest first.
#include "profile/profile.h"

#include "base/buffer.h"

#include <inttypes.h>

static int in_order(const void *left, const void *right) {
    const kjit_profile_row *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

void kjit_profile_print(const char *device_name, const row_vector *rows) {
    static const char *const kinds[] = {"kernel", "graph", "copy", "build", "fetch", "load"};
    kjit_profile_row *sorted = rows->count ? malloc(rows->count * sizeof *sorted) : NULL;
    if (!sorted) return;
    for (size_t i = 0; i < rows->count; i++) sorted[i] = *rows->items[i];
    qsort(sorted, rows->count, sizeof *sorted, in_order);
    struct buffer text = {0};
    kjit_buffer_format(&text, "kjit: profile of %s\n%-7s %9s %11s %11s  name\n", device_name, "", "count",
                       "total ms", "each us");
    for (const kjit_profile_row *row = sorted; row < sorted + rows->count; row++) {
        kjit_buffer_format(&text, "%-7s %9" PRIu64 " %11.3f %11.1f  %s", kinds[row->kind], row->count,
                           row->seconds * 1e3, row->seconds * 1e6 / (double)row->count, row->name);
        if (row->bytes) kjit_buffer_format(&text, ", %" PRIu64 " bytes", row->bytes);
        kjit_buffer_text(&text, "\n");
    }
    fputs(kjit_buffer_string(&text), stderr);
    kjit_buffer_free(&text);
    free(sorted);
}
