// What is known of a search's configurations, from earlier runs and from other processes.
//
// All of it is in a journal, whose name is the checksum of the module's recipe, the kernel, the GPU's model
// and the problem. A record counts if it has this driver and this check, and if the compiler and the headers
// that it was built with are still the same. That is asked of the cache, once for each such state and not for
// each record.
#ifndef KJIT_TUNE_HISTORY_H
#define KJIT_TUNE_HISTORY_H

#include "cache/journal.h"
#include "module/module.h"
#include "tune/record.h"
#include "tune/space.h"

// One allowed configuration that some record is about.
struct known {
    uint64_t config;
    const struct journal_record *result;  // The one that stands, or NULL.
    const struct journal_record *latest;  // The last that had this state, even if it no longer stands.
    const struct journal_record *pending; // A claim or a start that nothing has followed, or NULL.
    int deaths;                           // How often its process has ended while it ran.
    bool is_owed;                         // Its last try ended for a reason that may not be its own.
    bool is_mine;                         // This process holds its lock.
};

struct history {
    struct arena *arena;
    kjit_device *device;
    const kjit_module_desc *module;
    struct search_space *space;
    struct load_request base;    // The module with no parameter set.
    struct journal_record stamp; // What every record of this search starts from.
    struct digest search;        // Of all that decides the winner: the space, the budget and the reference.

    struct entry_folder name;
    struct journal journal;
    int spare_file; // Serves as the journal where the cache cannot, or is -1.
    bool is_open;   // What is read now was written during this run.
    int turns;      // How deeply the journal's turn is held.
    struct map states, by_config;
    VECTOR(struct known *) known;
    const struct journal_record *verdict;
    // An earlier run's, which holds again if all that is owed another try fails again. Else NULL.
    const struct journal_record *provisional;
    struct digest reference_state; // Zero until the reference has run.
    record_vector outdated;        // Results that count no more, and may still guide the search.
};

// Settles the name. The members before `base`, and `stamp.check` and `stamp.is_checked`, are set.
kjit_status kjit_history_begin(struct history *history, const kjit_tune_desc *desc);
void kjit_history_end(struct history *history);

// Reads all that is known, and joins the others.
kjit_status kjit_history_open(struct history *history);

// Between these two no other process writes, and all that they have written has been read. They nest.
kjit_status kjit_history_take_turn(struct history *history);
void kjit_history_end_turn(struct history *history);

// NULL where nothing is known.
struct known *kjit_history_find(const struct history *history, uint64_t config);

// `stamp`, for a configuration. It has the state of `module`, unless that is NULL.
struct journal_record kjit_history_draft(struct history *history, enum journal_record_kind kind,
                                         uint64_t config, const kjit_module *module);

// Gives a draft the state of a compile that failed.
kjit_status kjit_history_note_failed_build(struct history *history, struct journal_record *record);

// Writes it, and takes it in. Trouble with the file only means that later runs will not know.
kjit_status kjit_history_add(struct history *history, struct journal_record record);

// Records the winner, with the states that the other results rest on.
kjit_status kjit_history_conclude(struct history *history, const struct journal_record *winner);

// The same in any space that has this configuration.
struct digest kjit_history_config_id(const struct history *history, uint64_t config);

kjit_status kjit_history_load(struct history *history, uint64_t config, kjit_module **out);

// Whether the module was built from what the record's was.
bool kjit_history_matches(const struct journal_record *record, const kjit_module *module);

// For recall.c and relatives.c.

// Appends the records that are about this space's configurations.
kjit_status kjit_history_parse(struct history *history, struct bytes bytes, record_vector *out);

// The shipped caches, and then the one that is written. False past the last.
bool kjit_history_folder(const struct history *history, size_t index, struct cache_folder *out);

// This search's journals: the shipped ones, and then the cache folder's if that is asked for.
kjit_status kjit_history_read(struct history *history, bool with_own, record_vector *out);

// Whether it is of today's format, with this driver and this check.
bool kjit_history_is_ours(const struct history *history, const struct journal_record *record);
bool kjit_history_is_our_verdict(const struct history *history, const struct journal_record *record);

// Whether a verdict or a failure came of a want that may be over.
bool kjit_history_may_have_passed(const struct history *history, const struct journal_record *record);

// Whether the record's configuration would be built from the same today.
kjit_status kjit_history_check_state(struct history *history, const struct journal_record *record,
                                     bool *is_current);

// `*module` stays NULL where it would not.
kjit_status kjit_history_load_if_current(struct history *history, const struct journal_record *record,
                                         kjit_module **module);

// Orders pointers to results: the right ones first, the finalists before the rest, and then by cost.
int kjit_compare_results(const void *left, const void *right);

#endif
