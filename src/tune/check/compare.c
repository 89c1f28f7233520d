// A sweep first tells whether anything differs, and only then is each column tallied. The host goes through a
// buffer one window at a time, so it needs little memory of its own.
#include "tune/check/compare.h"

enum { WINDOW_BYTES = 1 << 20, POISON_WORDS = 512 };

void kjit_comparer_end(struct comparer *comparer) {
    kjit_check_kernels_end(&comparer->kernels);
    free(comparer->window);
    comparer->window = NULL;
}

// Each copy doubles what is filled.
static kjit_status poison_by_copies(kjit_device *device, unsigned char *memory, size_t size, wide poison) {
    wide first[POISON_WORDS];
    size_t done = size < sizeof first ? size : sizeof first;
    for (size_t i = 0; i < POISON_WORDS; i++) first[i] = poison;
    TRY(kjit_copy(device, memory, (unsigned char *)first, done));
    for (; done < size; done *= 2)
        TRY(kjit_copy_async(device, memory + done, memory, done < size - done ? done : size - done, NULL));
    return KJIT_OK;
}

kjit_status kjit_poison(struct comparer *comparer, unsigned char *memory, size_t size, wide poison) {
    size_t swept = kjit_sweep_size(&comparer->kernels, memory, size);
    if (swept < size) TRY(poison_by_copies(comparer->kernels.device, memory + swept, size - swept, poison));
    return swept ? kjit_sweep_fill(&comparer->kernels, memory, swept, (unsigned)poison) : KJIT_OK;
}

// A part of a buffer.
struct window {
    size_t start, size;
};

// Starts with an empty one, and is false at the end. Each holds whole elements of `stride` bytes.
static bool next_window(struct window *window, size_t size, size_t stride) {
    size_t most = WINDOW_BYTES - WINDOW_BYTES % stride;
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
    return kjit_copy(comparer->kernels.device, comparer->window + side * WINDOW_BYTES,
                     contents.bytes + window.start, window.size);
}

struct sides {
    const unsigned char *got, *wanted;
};

static kjit_status view_both(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                             struct window window, struct sides *out) {
    TRY(view(comparer, (struct contents){(unsigned char *)got, true}, window, 0, &out->got));
    return view(comparer, wanted, window, 1, &out->wanted);
}

kjit_status kjit_are_equal(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                           size_t size, bool *are_equal) {
    struct window window = {wanted.is_on_device ? kjit_sweep_size(&comparer->kernels, got, size) : 0, 0};
    *are_equal = true;
    if (window.start) TRY(kjit_sweep_equal(&comparer->kernels, got, wanted.bytes, window.start, are_equal));
    while (*are_equal && next_window(&window, size, 1)) {
        struct sides sides;
        TRY(view_both(comparer, got, wanted, window, &sides));
        *are_equal = memcmp(sides.got, sides.wanted, window.size) == 0;
    }
    return KJIT_OK;
}

static void compare_window(struct sides sides, struct window window, const struct column *column,
                           struct tally *whole) {
    struct part_tally part = {0};
    struct extremes most = {0};
    wide index = window.start / column->stride;
    for (size_t at = column->offset; at < window.size; at += column->stride)
        tally_number(&part, &most, column, number_bits(sides.got + at, column->size),
                     number_bits(sides.wanted + at, column->size), index++);
    tally_merge_extremes(whole, most);
    for (unsigned band = 0; band < BANDS; band++) tally_merge_band(whole, &part, band);
}

kjit_status kjit_compare(struct comparer *comparer, const unsigned char *got, struct contents wanted,
                         size_t size, column_vector columns, struct tally *tallies) {
    struct check_kernels *kernels = &comparer->kernels;
    bool are_equal = false;
    memset(tallies, 0, columns.count * sizeof *tallies);
    if (wanted.is_on_device && kjit_sweep_size(kernels, got, size))
        TRY(kjit_are_equal(comparer, got, wanted, size, &are_equal));
    if (are_equal) return KJIT_OK;
    if (wanted.is_on_device && kjit_check_kernels_have(kernels, MODULE_COMPARE)) {
        for (size_t i = 0; i < columns.count; i++)
            TRY(kjit_tally_on_device(kernels, got, wanted.bytes, columns.items[i], &tallies[i]));
        return KJIT_OK;
    }
    for (struct window window = {0}; next_window(&window, size, columns.items->stride);) {
        struct sides sides;
        TRY(view_both(comparer, got, wanted, window, &sides));
        if (memcmp(sides.got, sides.wanted, window.size) == 0) continue;
        for (size_t i = 0; i < columns.count; i++)
            compare_window(sides, window, &columns.items[i], &tallies[i]);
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
    for (struct window window = {0}; !*is_found && next_window(&window, size, columns.items->stride);) {
        const unsigned char *bytes;
        TRY(view(comparer, (struct contents){(unsigned char *)memory, true}, window, 0, &bytes));
        for (const struct column *it = columns.items; it < columns.items + columns.count; it++)
            for (size_t at = it->offset; at < window.size && !*is_found; at += it->stride)
                *is_found = is_number(it, bytes + at, window.start + at);
    }
    return KJIT_OK;
}
