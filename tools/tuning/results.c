// Keeps the latest result of each configuration, prints a line when its outcome is new, and shows progress on
// a terminal.
#include "tuning/results.h"

#include "frame/output.h"
#include "tune/search.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum { TABLE_ROWS = 10 };

const char *kjit_outcome_word(kjit_outcome outcome) {
    return outcome == KJIT_OUTCOME_OK ? "ok" : outcome == KJIT_OUTCOME_WRONG ? "wrong" : "failed";
}

const char *kjit_seconds_text(struct arena *arena, double seconds) {
    if (seconds >= 1) return kjit_text(arena, "%.4g s", seconds);
    return seconds >= 1e-3 ? kjit_text(arena, "%.4g ms", seconds * 1e3)
                           : kjit_text(arena, "%.4g us", seconds * 1e6);
}

const char *kjit_result_value(const struct tune_results *results, const struct journal_record *result,
                              size_t dimension) {
    return results->space->dimensions[dimension]
        .values.items[kjit_space_digit(results->space, result->config, dimension)];
}

const char *kjit_result_label(const struct tune_results *results, const struct journal_record *result) {
    const char *label = kjit_config_label(results->arena, results->space, result->config);
    kjit_need_memory(label);
    return label;
}

const char *kjit_result_summary(const struct tune_results *results, const struct journal_record *result) {
    const char *line = strstr(result->reason, "error");
    while (line && line > result->reason && line[-1] != '\n') line--;
    if (!line) line = result->reason;
    return kjit_text(results->arena, "%.*s", (int)strcspn(line, "\n"), line);
}

static const char *option_of(const struct tune_results *results, const struct journal_record *result,
                             size_t dimension) {
    return kjit_text(results->arena, "-D%s=%s", results->space->dimensions[dimension].name,
                     kjit_result_value(results, result, dimension));
}

const char *kjit_result_options(const struct tune_results *results, const struct journal_record *result) {
    struct buffer text = {0};
    for (size_t i = 0; i < results->space->count; i++) {
        const char *option = option_of(results, result, i);
        bool is_plain = true;
        for (const char *at = option; *at; at++)
            is_plain &= kjit_in_word(*at) ? *at != '$' : strchr("-=+.:/", *at) != NULL;
        WRITE(&text, "%s%s", i ? " " : "", is_plain ? "" : "'");
        for (; *option; option++) *option == '\'' ? WRITE(&text, "'\\''") : WRITE(&text, "%c", *option);
        WRITE(&text, "%s", is_plain ? "" : "'");
    }
    return kjit_text_take(results->arena, &text);
}

const char *kjit_tune_tally(const struct tune_results *results) {
    size_t counts[KJIT_OUTCOME_FAILED + 1] = {0};
    for (size_t i = 0; i < results->all.count; i++) counts[results->all.items[i]->outcome]++;
    return kjit_text(results->arena, "%zu of %" PRIu64 " configurations tried: %zu ok, %zu wrong, %zu failed",
                     results->all.count, results->space->size, counts[KJIT_OUTCOME_OK],
                     counts[KJIT_OUTCOME_WRONG], counts[KJIT_OUTCOME_FAILED]);
}

static void clear_progress(struct tune_results *results) {
    if (results->shows_progress) fputs("\r\033[K", stderr);
    results->shows_progress = false;
}

static void show_progress(struct tune_results *results, const struct tune_event *event) {
    double best = NAN;
    if (!event->count || !(results->shows_progress = isatty(STDERR_FILENO))) return;
    for (size_t i = 0; i < results->all.count; i++) best = fmin(best, results->all.items[i]->cost);
    fprintf(stderr, "[%zu/%zu]%s%s", event->done, event->count,
            isnan(best) ? "" : " best so far: ", isnan(best) ? "" : kjit_seconds_text(results->arena, best));
}

void kjit_tune_record(struct tune_results *results, const struct tune_event *event, const char *reason) {
    struct arena *arena = results->arena;
    struct journal_record *result =
        kjit_map_get(&results->by_config, (const char *)&event->config, sizeof event->config);
    bool is_news = !result || result->outcome != event->outcome;
    if (!result) {
        result = kjit_new(arena, 1, sizeof *result);
        result->config = event->config;
        kjit_need_memory(kjit_map_put(arena, &results->by_config, (const char *)&result->config,
                                      sizeof result->config, result));
        APPEND(arena, &results->all, result);
    }
    *result = (struct journal_record){.config = event->config,
                                      .outcome = event->outcome,
                                      .cost = event->cost,
                                      .is_finalist = event->is_finalist,
                                      .footprint = event->footprint,
                                      .reason = reason};
    clear_progress(results);
    if (is_news && !results->is_json) {
        const char *detail = isnan(result->cost) ? kjit_result_summary(results, result)
                                                 : kjit_seconds_text(arena, result->cost);
        printf("%-6s %s%s%s\n", kjit_outcome_word(result->outcome),
               kjit_printable(arena, kjit_result_label(results, result)), *detail ? ": " : "",
               kjit_printable(arena, detail));
        fflush(stdout);
    }
    show_progress(results, event);
}

void kjit_tune_results_end(struct tune_results *results) {
    struct journal_record **all = results->all.items;
    clear_progress(results);
    if (results->all.count) qsort((void *)all, results->all.count, sizeof *all, kjit_compare_results);
    // An earlier search's finalist may have had a better day.
    for (size_t i = results->all.count; i-- > 1;) {
        struct journal_record *it = all[i];
        if (it->config != results->winner) continue;
        all[i] = all[i - 1];
        all[i - 1] = it;
    }
}

void kjit_tune_print_table(const struct tune_results *results) {
    struct arena *arena = results->arena;
    if (results->all.count) printf("\n%s\n", kjit_tune_tally(results));
    if (results->winner == NO_CONFIG) return;
    if (!results->is_timed) {
        printf("The emulator checks configurations and ranks none: its times say nothing of a GPU's.\n");
        return;
    }
    const struct journal_record *best = results->all.items[0];
    printf("\n%10s %7s %9s %11s %9s  configuration\n", "time", "vs best", "registers", "spill bytes",
           "occupancy");
    for (size_t i = 0;
         i < results->all.count && i < TABLE_ROWS && results->all.items[i]->outcome == KJIT_OUTCOME_OK; i++) {
        const struct journal_record *it = results->all.items[i];
        printf("%10s %7.3f %9u %11u %8u%%  %s\n", kjit_seconds_text(arena, it->cost), it->cost / best->cost,
               it->footprint.registers, it->footprint.local_bytes, it->footprint.occupancy_percent,
               kjit_printable(arena, kjit_result_label(results, it)));
    }
    printf("\nbest: %s\n", kjit_printable(arena, kjit_result_options(results, best)));
}

static json_t *json_of(const struct tune_results *results, const struct journal_record *result) {
    json_t *values = kjit_json("{}"), *options = kjit_json("[]");
    for (size_t i = 0; i < results->space->count; i++) {
        kjit_json_set(values, kjit_printable(results->arena, results->space->dimensions[i].name),
                      kjit_json_text(kjit_result_value(results, result, i)));
        kjit_json_append(options, kjit_json_text(option_of(results, result, i)));
    }
    json_t *object = kjit_json("{ss so so}", "outcome", kjit_outcome_word(result->outcome), "values", values,
                               "options", options);
    if (result->outcome != KJIT_OUTCOME_OK) kjit_json_set(object, "reason", kjit_json_text(result->reason));
    if (!isfinite(result->cost)) return object;
    kjit_json_set(object, "seconds", json_real(result->cost));
    kjit_json_set(object, "registers", json_integer(result->footprint.registers));
    kjit_json_set(object, "spill_bytes", json_integer(result->footprint.local_bytes));
    kjit_json_set(object, "occupancy", json_real(result->footprint.occupancy_percent / 100.0));
    return object;
}

void kjit_tune_print_json(const struct tune_results *results) {
    json_t *all = kjit_json("[]");
    bool is_ranked = results->is_timed && results->winner != NO_CONFIG;
    for (size_t i = 0; i < results->all.count; i++)
        kjit_json_append(all, json_of(results, results->all.items[i]));
    kjit_json_print(kjit_json(
        "{so so so so}", "file", kjit_json_text(results->path), "device", kjit_json_text(results->device),
        "best", is_ranked ? json_of(results, results->all.items[0]) : json_null(), "configurations", all));
}
