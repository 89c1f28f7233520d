// A relative is the results of one earlier search. Some are in this search's own journal, out of date. The
// others are in the module's other journals, of which only the nearest are read in full.
//
// Nearness comes from a sketch of the recipe. Each line and each option is added to one of its buckets, so
// two sketches differ in about two buckets for each line or option that was changed.
#include "tune/relatives.h"

#include "base/text.h"

#include <math.h>

enum { MOST_JOURNALS = 4, MOST_READ = 64, MOST_RELATIVES = 4, MOST_HINTS = 1024 };

// In buckets. Another check is mostly another size of the buffers.
enum { OTHER_DRIVER = 1, OTHER_CHECK = 5 };

static void add_to_sketch(struct sketch *sketch, struct bytes text) {
    for (size_t start = 0, end = 0; start < text.size; start = ++end) {
        while (end < text.size && text.data[end] != '\n' && text.data[end] != ';') end++;
        struct digest digest = kjit_digest(text.data + start, end - start);
        if (end > start) sketch->buckets[digest.low % sizeof sketch->buckets] += (uint8_t)(digest.high | 1);
    }
}

struct sketch kjit_sketch_of(const struct recipe *recipe) {
    struct sketch sketch = {0};
    add_to_sketch(&sketch, recipe->source);
    for (size_t i = 0; i < recipe->headers.count; i++)
        add_to_sketch(&sketch, recipe->headers.items[i].contents);
    for (size_t i = 0; i < recipe->options.count; i++)
        add_to_sketch(&sketch, kjit_bytes(recipe->options.items[i]));
    for (size_t i = 0; i < recipe->instantiate.count; i++)
        add_to_sketch(&sketch, kjit_bytes(recipe->instantiate.items[i]));
    return sketch;
}

static int distance_to(const struct history *history, const struct journal_record *record) {
    const struct journal_record *own = &history->stamp;
    int distance = OTHER_DRIVER * !kjit_digest_equal(record->driver, own->driver) +
                   OTHER_CHECK * !kjit_digest_equal(record->check, own->check);
    // An old record has no sketch, and is only read from this recipe's own journal.
    for (size_t i = 0; !record->is_old && i < sizeof own->sketch.buckets; i++)
        distance += record->sketch.buckets[i] != own->sketch.buckets[i];
    return distance;
}

struct sibling {
    struct cache_folder folder;
    struct entry_folder name;
    int distance;
    double written;
};

struct relative {
    const struct journal_record *last;
    int distance;
    struct map by_config;
    record_vector right; // The last word on each configuration, where that is OK.
};

struct family {
    struct history *history;
    struct cache_folder folder; // That is being searched.
    VECTOR(struct sibling) siblings;
    VECTOR(struct relative) relatives; // The newest first.
};

static kjit_status note_sibling(void *context, const struct journal_tail *tail) {
    struct family *family = context;
    struct arena arena = {0};
    struct bytes bytes = tail->bytes;
    struct journal_record *record, *last = NULL;
    kjit_status status;
    while ((status = kjit_record_read(&arena, &bytes, &record)) == KJIT_OK && record) last = record;
    if (last && kjit_digest_equal(last->family, family->history->stamp.family)) {
        struct sibling sibling = {family->folder, tail->name, distance_to(family->history, last),
                                  (double)tail->written.tv_sec + (double)tail->written.tv_nsec * 1e-9};
        if (!PUSH(family->history->arena, &family->siblings, sibling)) status = FAIL_NO_MEMORY();
    }
    kjit_arena_free(&arena);
    return status;
}

static int compare_siblings(const void *left, const void *right) {
    const struct sibling *a = left, *b = right;
    return a->distance != b->distance ? a->distance - b->distance
                                      : (a->written < b->written) - (a->written > b->written);
}

static bool are_of_one_search(const struct journal_record *a, const struct journal_record *b) {
    return kjit_digest_equal(a->driver, b->driver) && kjit_digest_equal(a->check, b->check) &&
           kjit_digest_equal(a->headers, b->headers) && a->is_old == b->is_old;
}

// Sorts one journal's records into relatives.
static kjit_status add_relatives(struct family *family, record_vector records) {
    struct history *history = family->history;
    size_t first = family->relatives.count;
    for (size_t i = records.count; i--;) {
        struct journal_record *record = records.items[i];
        if (record->kind != RECORD_RESULT || record->outcome == KJIT_OUTCOME_FAILED) continue;
        size_t at = first;
        while (at < family->relatives.count && !are_of_one_search(family->relatives.items[at].last, record))
            at++;
        if (at == first + MOST_READ) continue;
        if (at == family->relatives.count &&
            !PUSH(history->arena, &family->relatives,
                  (struct relative){record, .distance = distance_to(history, record)}))
            return FAIL_NO_MEMORY();
        struct relative *relative = &family->relatives.items[at];
        const char *key = (const char *)&record->config;
        if (kjit_map_get(&relative->by_config, key, sizeof record->config)) continue;
        bool is_usable =
            record->outcome == KJIT_OUTCOME_OK && kjit_space_allows(history->space, record->config);
        if (!kjit_map_put(history->arena, &relative->by_config, key, sizeof record->config, record) ||
            (is_usable && !PUSH(history->arena, &relative->right, record)))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status find_relatives(struct family *family) {
    struct history *history = family->history;
    TRY(add_relatives(family, history->outdated));
    for (size_t i = 0; kjit_history_folder(history, i, &family->folder); i++)
        TRY(kjit_journal_siblings(&family->folder, &history->name, note_sibling, family));
    if (family->siblings.count)
        qsort(family->siblings.items, family->siblings.count, sizeof(struct sibling), compare_siblings);
    for (size_t i = 0, taken = 0; i < family->siblings.count && i < MOST_READ && taken < MOST_JOURNALS; i++) {
        const struct sibling *it = &family->siblings.items[i];
        size_t before = family->relatives.count;
        record_vector records = {0};
        struct bytes bytes;
        TRY(kjit_journal_read(history->arena, &it->folder, &it->name, &bytes));
        TRY(kjit_history_parse(history, bytes, &records));
        TRY(add_relatives(family, records));
        taken += family->relatives.count > before;
    }
    return KJIT_OK;
}

// Gives the right results of the nearest that is left, the best first, or none.
static record_vector take_nearest(struct family *family) {
    struct relative *nearest = NULL;
    for (size_t i = 0; i < family->relatives.count; i++) {
        struct relative *it = &family->relatives.items[i];
        if (it->right.count && (!nearest || it->distance < nearest->distance)) nearest = it;
    }
    if (!nearest) return (record_vector){0};
    record_vector right = nearest->right;
    nearest->right.count = 0;
    qsort((void *)right.items, right.count, sizeof *right.items, kjit_compare_results);
    return right;
}

static kjit_status add_hint(struct arena *arena, hint_vector *hints, record_vector results, size_t rank) {
    const struct journal_record *best = results.items[0], *result = results.items[rank];
    for (size_t i = 0; i < hints->count; i++)
        if (hints->items[i].config == result->config) return KJIT_OK;
    struct hint hint = {result->config, best->cost > 0 ? result->cost / best->cost : (double)NAN};
    return PUSH(arena, hints, hint) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_relatives_hints(struct history *history, hint_vector *out) {
    struct family family = {.history = history};
    record_vector nearest[MOST_RELATIVES];
    TRY(find_relatives(&family));
    for (size_t i = 0; i < MOST_RELATIVES; i++) nearest[i] = take_nearest(&family);
    // Each relative starts one step after the nearer one, and its winner goes before that one's second.
    for (size_t step = 0; step < MOST_HINTS && out->count < MOST_HINTS; step++)
        for (size_t i = MOST_RELATIVES; i--;)
            if (step >= i && step - i < nearest[i].count)
                TRY(add_hint(history->arena, out, nearest[i], step - i));
    return KJIT_OK;
}
