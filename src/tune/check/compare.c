// The kernel is launched once for each column. The host goes through a buffer one window at a time, so it
// needs little memory of its own.
#include "tune/check/compare.h"

#include "base/log.h"
#include "device/device.h"
#include "image/recipe.h"
#include "tune/helper.h"

#include <kjit/launch.h>

extern const struct named_bytes kjit_compare_texts[];

enum { WINDOW_BYTES = 1 << 20, BLOCK_THREADS = 256, THREAD_BYTES = 64 };

kjit_status kjit_comparer_start(struct comparer *comparer, const kjit_module_desc *settings) {
    const struct named_bytes *source = &kjit_compare_texts[0], *header = &kjit_compare_texts[1];
    kjit_module_desc desc = kjit_helper_desc(settings, "kjit_compare", source->contents.data);
    desc.headers = (const kjit_header[]){{header->name, header->contents.data}, {0}};
    comparer->log = settings->log;
    TRY(kjit_alloc(comparer->device, &comparer->tally, 1));
    return kjit_modules_start(comparer->device, &desc, 1, &comparer->build);
}

void kjit_comparer_end(struct comparer *comparer) {
    kjit_task_free(comparer->build);
    kjit_module_unload(comparer->module);
    if (comparer->tally) (void)kjit_free(comparer->device, &comparer->tally);
    free(comparer->window);
    *comparer = (struct comparer){0};
}

static bool has_kernel(struct comparer *comparer) {
    if (comparer->build && kjit_task_module(comparer->build, 0, &comparer->module) != KJIT_OK)
        kjit_log(comparer->log, KJIT_LOG_WARNING, "the tuner compares on the host, which is slow: %s",
                 kjit_last_error());
    kjit_task_free(comparer->build);
    comparer->build = NULL;
    return comparer->module;
}

static kjit_status compare_on_device(struct comparer *comparer, const unsigned char *got,
                                     const unsigned char *wanted, struct column column, struct tally *out) {
    kjit_device *device = comparer->device;
    int64_t blocks = (int64_t)(column.count * column.size / THREAD_BYTES / BLOCK_THREADS) + 1,
            resident =
                (int64_t)device->info.multiprocessors * device->info.multiprocessor_threads / BLOCK_THREADS;
    kjit_config shape = {.grid = {blocks < resident ? blocks : resident}, .block = {BLOCK_THREADS}};
    TRY(kjit_zero_async(device, comparer->tally, 1, NULL));
    TRY(kjit_launch(comparer->module, "compare", &shape, comparer->tally, got + column.offset,
                    wanted + column.offset, column));
    return kjit_copy(device, out, comparer->tally, 1);
}

// A part of a buffer that holds whole elements.
struct window {
    size_t start, size;
};

// Starts with a zeroed one, and is false at the end.
static bool next_window(struct window *window, size_t size, column_vector columns) {
    size_t most = WINDOW_BYTES - WINDOW_BYTES % columns.items->stride;
    window->start += window->size;
    window->size = size - window->start < most ? size - window->start : most;
    return window->size;
}

// Makes it readable by the host. Each `side`, 0 or 1, has its own room.
static kjit_status view(struct comparer *comparer, struct contents contents, struct window window,
                        size_t side, const unsigned char **out) {
    *out = contents.bytes + window.start;
    if (!contents.is_on_device) return KJIT_OK;
    if (!comparer->window && !(comparer->window = malloc(2 * WINDOW_BYTES))) return FAIL_NO_MEMORY();
    *out = comparer->window + side * WINDOW_BYTES;
    return kjit_copy(comparer->device, comparer->window + side * WINDOW_BYTES, contents.bytes + window.start,
                     window.size);
}

static void compare_window(const unsigned char *got, const unsigned char *wanted, struct window window,
                           const struct column *column, struct tally *whole) {
    struct part_tally part = {0};
    wide index = window.start / column->stride;
    for (size_t at = column->offset; at < window.size; at += column->stride) {
        wide found = tally_number(&part, column, got + at, wanted + at, index++);
        RAISE_TO(whole->worst, found);
    }
    for (unsigned band = 0; band < BANDS; band++) tally_merge_band(whole, &part, band);
}

kjit_status kjit_compare(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                         size_t size, column_vector columns, struct tally *tallies) {
    memset(tallies, 0, columns.count * sizeof *tallies);
    if (wanted.is_on_device && has_kernel(comparer)) {
        for (size_t i = 0; i < columns.count; i++)
            TRY(compare_on_device(comparer, got, wanted.bytes, columns.items[i], &tallies[i]));
        return KJIT_OK;
    }
    for (struct window window = {0}; next_window(&window, size, columns);) {
        const unsigned char *ours, *theirs;
        TRY(view(comparer, (struct contents){(unsigned char *)got, true}, window, 0, &ours));
        TRY(view(comparer, wanted, window, 1, &theirs));
        if (memcmp(ours, theirs, window.size) == 0) continue;
        for (size_t i = 0; i < columns.count; i++)
            compare_window(ours, theirs, window, &columns.items[i], &tallies[i]);
    }
    return KJIT_OK;
}

static bool is_number(const struct column *column, const unsigned char *at, size_t offset) {
    wide bits = number_bits(at, column->size);
    if (column->format != FORMAT_EXACT && isnan(number_value(column->format, bits))) return false;
    for (size_t i = 0; i < column->size; i++)
        if (at[i] != (unsigned char)(POISON >> (offset + i) % 2 * 8)) return true;
    return false;
}

kjit_status kjit_find_number(struct comparer *comparer, const unsigned char *memory, size_t size,
                             column_vector columns, bool *is_found) {
    *is_found = false;
    for (struct window window = {0}; !*is_found && next_window(&window, size, columns);) {
        const unsigned char *bytes;
        TRY(view(comparer, (struct contents){(unsigned char *)memory, true}, window, 0, &bytes));
        for (const struct column *it = columns.items; it < columns.items + columns.count; it++)
            for (size_t at = it->offset; at < window.size && !*is_found; at += it->stride)
                *is_found = is_number(it, bytes + at, window.start + at);
    }
    return KJIT_OK;
}
