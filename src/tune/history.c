// Reads the journals, keeps the records that are about this space, and indexes the last of each
// configuration. A process takes the journal's lock to claim work, and first reads what the others have
// added.
#include "tune/history.h"

#include "base/log.h"
#include "base/text.h"
#include "compile/compile.h"
#include "image/sections.h"
#include "toolkit/build_id.h"

#include <fcntl.h>
#include <math.h>

// A turn takes microseconds, so one that is held this long is a stopped process's.
enum { TURN_WAIT_MS = 10000, MOST_REASON_BYTES = 2000 };

// The values in `states`.
static char current, stale;

static struct digest with_text(struct digest digest, const char *text) {
    return kjit_digest_more(digest, text ? text : "", text ? strlen(text) : 0);
}

static struct digest with_digest(struct digest digest, struct digest more) {
    return kjit_digest_more(digest, &more, sizeof more);
}

// A sum, for things whose order does not matter.
static struct digest plus(struct digest a, struct digest b) {
    return (struct digest){a.high + b.high, a.low + b.low};
}

struct digest kjit_history_config_id(const struct history *history, uint64_t config) {
    const struct search_space *space = history->space;
    struct digest id = {0};
    for (size_t i = 0; i < space->count; i++) {
        const struct dimension *it = &space->dimensions[i];
        id = plus(id, with_text(with_text((struct digest){0, it->kind}, it->name),
                                it->values.items[kjit_space_digit(space, config, i)]));
    }
    return id;
}

kjit_status kjit_history_begin(struct history *history, const kjit_tune_desc *desc) {
    const kjit_device_info *info = &history->device->info;
    const struct recipe *recipe = &history->base.recipe;
    struct digest key;
    char arch[ARCH_TEXT_SIZE];
    history->journal = NO_JOURNAL;
    TRY(kjit_load_request_make(history->arena, history->module, kjit_device_arch(history->device),
                               &history->base));
    TRY(kjit_recipe_key(recipe, &key));
    kjit_arch_text(history->base.arch, arch);
    const int64_t conditions[] = {
        info->multiprocessors,           info->major,       info->minor, recipe->nvcc_options,
        desc->flags & KJIT_TUNE_COLD_L2, desc->cost != NULL};
    // The times of checked kernels say nothing of the plain ones.
    const char *device = history->device->checks_bounds ? "checking bounds" : info->name;
    const char *const texts[] = {desc->kernel, desc->problem, device, arch};
    struct digest family = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        key = with_text(key, texts[i]);
        family = with_text(family, texts[i]);
    }
    history->name = kjit_entry_folder_of(recipe->name, kjit_digest_more(key, conditions, sizeof conditions));
    history->stamp.family = kjit_digest_more(family, conditions, sizeof conditions);
    if (history->device->context) history->stamp.driver = kjit_library_id(kjit_cuda_driver_path());
    history->stamp.space = kjit_space_digest(history->space);
    history->stamp.cost = NAN;
    history->stamp.reason = "";
    const double budget[] = {(double)desc->tries, desc->seconds};
    history->search = kjit_digest_more(kjit_digest_more(history->stamp.space, budget, sizeof budget),
                                       &desc->seed, sizeof desc->seed);
    for (size_t i = 0; desc->reference && i < history->space->count; i++)
        history->search = with_text(history->search, desc->reference[i]);
    return kjit_space_check_use(history->space);
}

void kjit_history_end(struct history *history) {
    kjit_journal_close(&history->journal);
}

// The source is in it too, since it may be edited during a search.
static void note_state(const kjit_image *image, struct journal_record *record) {
    struct digest rest = with_digest(with_digest(image->toolchain.compiler, image->toolchain.additions),
                                     image->choice.nvcc_id);
    record->headers = kjit_digest(image->recipe.source.data, image->recipe.source.size);
    for (size_t i = 0; i < image->recipe.link.count; i++)
        record->headers = kjit_digest_more(record->headers, image->recipe.link.items[i].contents.data,
                                           image->recipe.link.items[i].contents.size);
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        struct digest *sum = input->base == INPUT_TOOLKIT ? &rest : &record->headers;
        if (input->present)
            *sum = plus(*sum, with_text(input->digest, input->base == INPUT_ABSOLUTE ? "" : input->path));
    }
    record->state = with_digest(rest, record->headers);
}

bool kjit_history_matches(const struct journal_record *record, const kjit_module *module) {
    struct journal_record now;
    note_state(kjit_module_image(module), &now);
    return kjit_digest_equal(now.state, record->state);
}

static bool has_state(const struct journal_record *record) {
    return record->state.low || record->state.high;
}

static kjit_status request_for(struct history *history, struct arena *arena, uint64_t config,
                               struct load_request *out) {
    kjit_module_desc desc;
    TRY(kjit_config_desc(arena, history->space, config, history->module, &desc));
    return kjit_load_request_make(arena, &desc, kjit_device_arch(history->device), out);
}

kjit_status kjit_history_load(struct history *history, uint64_t config, kjit_module **out) {
    struct arena arena = {0};
    kjit_module_desc desc;
    kjit_status status = kjit_config_desc(&arena, history->space, config, history->module, &desc);
    if (status == KJIT_OK) status = module_load_or_build(history->device, &desc, out);
    kjit_arena_free(&arena);
    return status;
}

// With `by_scan`, as a compile that fails would have it: then it also depends on whether there is an nvcc.
static kjit_status find_state(struct history *history, struct arena *arena, bool by_scan,
                              struct journal_record *record) {
    struct load_request request;
    struct digest nvcc = {0};
    kjit_image *image;
    TRY(request_for(history, arena, record->config, &request));
    if (by_scan) {
        struct compile_request scan = {.recipe = &request.recipe, .arch = request.arch, .log = request.log};
        TRY(kjit_load_request_toolkit(&request, &scan.toolkit));
        kjit_toolchain_nvcc_id(scan.toolkit, scan.recipe, &(struct choice){0}, &nvcc);
        TRY(kjit_compile_inputs(&scan, &image));
    } else {
        TRY(kjit_obtain(&request, &image));
    }
    note_state(image, record);
    if (by_scan) record->state = with_digest(record->state, nvcc);
    kjit_image_free(image);
    return KJIT_OK;
}

static kjit_status set_state(struct history *history, struct digest state, char *value) {
    const char *key = kjit_arena_copy(history->arena, &state, sizeof state);
    return key && kjit_map_put(history->arena, &history->states, key, sizeof state, value) ? KJIT_OK
                                                                                           : FAIL_NO_MEMORY();
}

static const char *state_of(const struct history *history, struct digest state) {
    return kjit_map_get(&history->states, (const char *)&state, sizeof state);
}

kjit_status kjit_history_note_failed_build(struct history *history, struct journal_record *record) {
    struct arena arena = {0};
    kjit_status status = find_state(history, &arena, true, record);
    kjit_arena_free(&arena);
    return status;
}

// Building a record's configuration again tells whether all that share its state still stand.
kjit_status kjit_history_check_state(struct history *history, const struct journal_record *record,
                                     bool *is_current) {
    if (!state_of(history, record->state)) {
        struct arena arena = {0};
        struct journal_record now = {.config = record->config};
        kjit_status status = find_state(history, &arena, record->failure == FAILURE_BUILD, &now);
        kjit_arena_free(&arena);
        if (status == KJIT_ERROR_OUT_OF_MEMORY) return status;
        TRY(set_state(history, record->state, &stale));
        if (status == KJIT_OK) TRY(set_state(history, now.state, &current));
    }
    *is_current = state_of(history, record->state) == &current;
    return KJIT_OK;
}

// Numbers the record's configuration. NO_CONFIG where it is not one of this space's.
static void place(const struct search_space *space, struct journal_record *record) {
    const char *values[MOST_PARAMS] = {0};
    for (size_t i = 0; i < record->values.count && record->values.count == space->count; i++)
        for (size_t j = 0; j < space->count; j++) {
            const struct dimension *it = &space->dimensions[j];
            const char *text = record->values.items[i];
            size_t length = strlen(it->name);
            if (*text == '0' + (int)it->kind && strncmp(text + 1, it->name, length) == 0 &&
                text[1 + length] == '=')
                values[j] = text + length + 2;
        }
    record->config = kjit_space_find(space, values);
}

kjit_status kjit_history_parse(struct history *history, struct bytes bytes, record_vector *out) {
    for (struct journal_record *record;;) {
        TRY(kjit_record_read(history->arena, &bytes, &record));
        if (!record) return KJIT_OK;
        place(history->space, record);
        if (record->config != NO_CONFIG && !PUSH(history->arena, out, record)) return FAIL_NO_MEMORY();
    }
}

bool kjit_history_folder(const struct history *history, size_t index, struct cache_folder *out) {
    const struct load_request *base = &history->base;
    *out = index < base->cache_path.count ? (struct cache_folder){.path = base->cache_path.items[index]}
                                          : base->cache;
    return !base->no_cache && index <= base->cache_path.count;
}

kjit_status kjit_history_read(struct history *history, bool with_own, record_vector *out) {
    struct cache_folder folder;
    for (size_t i = 0; kjit_history_folder(history, i, &folder); i++) {
        struct bytes bytes;
        if (i == history->base.cache_path.count && !with_own) break;
        TRY(kjit_journal_read(history->arena, &folder, &history->name, &bytes));
        TRY(kjit_history_parse(history, bytes, out));
    }
    return KJIT_OK;
}

bool kjit_history_is_ours(const struct history *history, const struct journal_record *record) {
    return !record->is_old && kjit_digest_equal(record->driver, history->stamp.driver) &&
           kjit_digest_equal(record->check, history->stamp.check);
}

bool kjit_history_is_our_verdict(const struct history *history, const struct journal_record *record) {
    return record->kind == RECORD_VERDICT && kjit_history_is_ours(history, record) &&
           kjit_digest_equal(record->space, history->search);
}

bool kjit_history_may_have_passed(const struct history *history, const struct journal_record *record) {
    uint64_t limit = (uint64_t)history->base.limits.timeout_ms;
    return record->is_provisional || record->failure == FAILURE_PASSING ||
           (record->time_limit_ms && (!limit || limit > record->time_limit_ms));
}

kjit_status kjit_history_load_if_current(struct history *history, const struct journal_record *record,
                                         kjit_module **module) {
    if (state_of(history, record->state) == &stale || !kjit_space_allows(history->space, record->config))
        return KJIT_OK;
    kjit_status status = kjit_history_load(history, record->config, module);
    if (status != KJIT_OK)
        return status == KJIT_ERROR_OUT_OF_MEMORY || status == KJIT_ERROR_CONTEXT_LOST ? status : KJIT_OK;
    if (kjit_history_matches(record, *module)) return KJIT_OK;
    kjit_module_unload(*module);
    *module = NULL;
    return set_state(history, record->state, &stale);
}

int kjit_compare_results(const void *left, const void *right) {
    const struct journal_record *a = *(const struct journal_record *const *)left,
                                *b = *(const struct journal_record *const *)right;
    if (a->outcome != b->outcome) return a->outcome < b->outcome ? -1 : 1;
    if (a->is_finalist != b->is_finalist) return a->is_finalist ? -1 : 1;
    if (isless(a->cost, b->cost) || isgreater(a->cost, b->cost)) return a->cost < b->cost ? -1 : 1;
    if (isnan(a->cost) != isnan(b->cost)) return isnan(a->cost) ? 1 : -1;
    return (a->config > b->config) - (a->config < b->config);
}

struct known *kjit_history_find(const struct history *history, uint64_t config) {
    return kjit_map_get(&history->by_config, (const char *)&config, sizeof config);
}

static kjit_status find_or_add(struct history *history, uint64_t config, struct known **out) {
    if ((*out = kjit_history_find(history, config))) return KJIT_OK;
    struct known *known = *out = kjit_arena_alloc(history->arena, 1, sizeof *known);
    if (!known) return FAIL_NO_MEMORY();
    known->config = config;
    bool added =
        PUSH(history->arena, &history->known, known) &&
        kjit_map_put(history->arena, &history->by_config, (const char *)&known->config, sizeof config, known);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

// The records that first had those states came before it.
static bool rests_on_current_states(const struct history *history, const struct journal_record *record) {
    for (size_t i = 0; i < record->other_states.count; i++)
        if (state_of(history, record->other_states.items[i]) != &current) return false;
    return true;
}

// What may have passed stands for the run that met it.
static bool stands(const struct history *history, const struct journal_record *record) {
    return history->is_open ||
           (record->failure != FAILURE_CALLER && !kjit_history_may_have_passed(history, record));
}

static void take_verdict(struct history *history, const struct journal_record *verdict) {
    if (!kjit_history_is_our_verdict(history, verdict)) return;
    history->verdict = stands(history, verdict) ? verdict : NULL;
    history->provisional = history->verdict ? NULL : verdict;
}

static void take_result(struct history *history, struct known *known, const struct journal_record *result) {
    bool is_right = result->outcome == KJIT_OUTCOME_OK;
    known->latest = result;
    known->result = stands(history, result) ? result : NULL;
    known->is_owed = kjit_history_may_have_passed(history, result);
    if (history->verdict && history->verdict->config == result->config && !is_right) history->verdict = NULL;
    if (history->provisional && (history->provisional->config == result->config || is_right))
        history->provisional = NULL;
}

static kjit_status take_in(struct history *history, struct journal_record *record) {
    struct known *known;
    bool is_ours = kjit_history_is_ours(history, record), is_current = is_ours;
    if (!kjit_space_allows(history->space, record->config)) return KJIT_OK;
    if (is_ours && has_state(record)) TRY(kjit_history_check_state(history, record, &is_current));
    is_current = is_current && rests_on_current_states(history, record);
    if (record->kind == RECORD_RESULT && !is_current && !PUSH(history->arena, &history->outdated, record))
        return FAIL_NO_MEMORY();
    if (record->kind == RECORD_VERDICT && is_current) take_verdict(history, record);
    if (record->kind >= RECORD_VERDICT || !is_ours) return KJIT_OK;
    TRY(find_or_add(history, record->config, &known));
    known->pending = record->kind <= RECORD_STARTED && is_current ? record : NULL;
    if (record->kind == RECORD_RESULT && is_current) take_result(history, known, record);
    if (record->kind == RECORD_RELEASED && record->failure == FAILURE_FAULT && is_current) {
        known->deaths++;
        known->is_owed = true;
    }
    return KJIT_OK;
}

static kjit_status take_in_all(struct history *history, record_vector records) {
    for (size_t i = 0; i < records.count; i++) TRY(take_in(history, records.items[i]));
    return KJIT_OK;
}

static kjit_status read_more(struct history *history, record_vector *out) {
    struct bytes bytes;
    TRY(kjit_journal_read_more(history->arena, &history->journal, &bytes));
    return kjit_history_parse(history, bytes, out);
}

static void give_up_on_file(struct history *history) {
    kjit_log(history->base.log, KJIT_LOG_WARNING, "the tuning of %s is not kept: %s",
             history->base.recipe.name, kjit_last_error());
    kjit_journal_close(&history->journal);
}

kjit_status kjit_history_open(struct history *history) {
    record_vector records = {0};
    if (!history->base.no_cache &&
        kjit_journal_open(&history->base.cache, &history->name, &history->journal) != KJIT_OK)
        give_up_on_file(history);
    TRY(kjit_history_read(history, history->journal.fd < 0, &records));
    if (history->journal.fd < 0 && history->spare_file >= 0)
        history->journal.fd = fcntl(history->spare_file, F_DUPFD_CLOEXEC, 0);
    // The states are checked after the turn, since that may take a compile.
    kjit_lock_take(history->journal.fd, JOURNAL_TURN, TURN_WAIT_MS);
    kjit_status status = read_more(history, &records);
    kjit_lock_drop(history->journal.fd, JOURNAL_TURN);
    TRY(status);
    TRY(take_in_all(history, records));
    history->is_open = true;
    bool any_right = false, any_stands = false;
    for (size_t i = 0; i < history->known.count; i++) {
        const struct journal_record *result = history->known.items[i]->result;
        any_stands |= result || history->known.items[i]->pending;
        any_right |= result && result->outcome == KJIT_OUTCOME_OK;
    }
    if (!any_stands) kjit_journal_restart_if_large(&history->journal);
    // Where nothing was right, the caller's own code may have been at fault.
    for (size_t i = 0; !any_right && i < history->known.count; i++) {
        struct known *known = history->known.items[i];
        if (known->result && known->result->failure == FAILURE_RUN) known->result = NULL;
    }
    return KJIT_OK;
}

kjit_status kjit_history_take_turn(struct history *history) {
    record_vector records = {0};
    if (history->turns++) return KJIT_OK;
    kjit_lock_take(history->journal.fd, JOURNAL_TURN, TURN_WAIT_MS);
    kjit_status status = read_more(history, &records);
    if (status == KJIT_OK) status = take_in_all(history, records);
    if (status != KJIT_OK) kjit_history_end_turn(history);
    return status;
}

void kjit_history_end_turn(struct history *history) {
    if (!--history->turns) kjit_lock_drop(history->journal.fd, JOURNAL_TURN);
}

struct journal_record kjit_history_draft(struct history *history, enum journal_record_kind kind,
                                         uint64_t config, const kjit_module *module) {
    struct journal_record record = history->stamp;
    record.kind = kind;
    record.config = config;
    if (module) note_state(kjit_module_image(module), &record);
    return record;
}

static kjit_status keep(struct history *history, struct journal_record record, struct journal_record **out) {
    const struct search_space *space = history->space;
    struct arena *arena = history->arena;
    record.values = (string_vector){0};
    for (size_t i = 0; i < space->count; i++) {
        const struct dimension *it = &space->dimensions[i];
        TRY(kjit_strings_add(arena, &record.values,
                             kjit_arena_format(arena, "%d%s=%s", it->kind, it->name,
                                               it->values.items[kjit_space_digit(space, record.config, i)])));
    }
    record.reason = kjit_arena_copy(arena, record.reason, strnlen(record.reason, MOST_REASON_BYTES));
    if (!record.reason || !(*out = kjit_arena_alloc(arena, 1, sizeof **out))) return FAIL_NO_MEMORY();
    **out = record;
    return set_state(history, record.state, &current);
}

// The reference may read a header that this configuration does not.
static kjit_status note_reference_state(struct history *history, struct journal_record *result) {
    struct digest state = history->reference_state;
    if (result->outcome == KJIT_OUTCOME_FAILED || kjit_digest_equal(state, (struct digest){0}) ||
        kjit_digest_equal(state, result->state))
        return KJIT_OK;
    return PUSH(history->arena, &result->other_states, state) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_history_add(struct history *history, struct journal_record record) {
    struct journal_record *kept;
    struct buffer bytes = {0};
    if (record.kind == RECORD_RESULT) TRY(note_reference_state(history, &record));
    TRY(keep(history, record, &kept));
    TRY(kjit_history_take_turn(history));
    kjit_status status = kjit_record_write(kept, &bytes);
    if (status == KJIT_OK &&
        kjit_journal_append(&history->journal, (struct bytes){bytes.data, bytes.size}) != KJIT_OK)
        give_up_on_file(history);
    if (history->journal.fd >= 0 && status == KJIT_OK) history->journal.read_to += (off_t)bytes.size;
    if (status == KJIT_OK) status = take_in(history, kept);
    kjit_history_end_turn(history);
    kjit_buffer_free(&bytes);
    return status;
}

kjit_status kjit_history_conclude(struct history *history, const struct journal_record *winner) {
    struct journal_record verdict = *winner;
    verdict.kind = RECORD_VERDICT;
    verdict.space = history->search;
    verdict.is_provisional = false;
    verdict.time_limit_ms = 0;
    memset(&verdict.other_states, 0, sizeof verdict.other_states);
    for (size_t i = 0; i < history->known.count; i++) {
        const struct journal_record *other = history->known.items[i]->result;
        verdict.is_provisional |= history->known.items[i]->is_owed;
        if (other && other->time_limit_ms) verdict.time_limit_ms = (uint64_t)history->base.limits.timeout_ms;
        // To check a failed build takes a scan, which is spared where the winner's headers are the same.
        bool is_new =
            other && has_state(other) && !kjit_digest_equal(other->state, winner->state) &&
            !(other->failure == FAILURE_BUILD && kjit_digest_equal(other->headers, winner->headers));
        for (size_t j = 0; is_new && j < verdict.other_states.count; j++)
            is_new = !kjit_digest_equal(verdict.other_states.items[j], other->state);
        if (is_new && !PUSH(history->arena, &verdict.other_states, other->state)) return FAIL_NO_MEMORY();
    }
    return kjit_history_add(history, verdict);
}
