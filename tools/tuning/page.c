// The charts are inline SVG, with a dot for each configuration. The page has no script.
#include "tuning/page.h"

#include "frame/output.h"

#include <errno.h>
#include <math.h>

enum {
    WIDTH = 360,
    HEIGHT = 240,
    LEFT = 66,
    RIGHT = 8,
    TOP = 10,
    BOTTOM = 26,
    MOST_LABELS = 8,
    LABEL_CHARACTERS = 44,
    TICKS = 4,
    MOST_RATIO = 4
};

static const char STYLE[] =
    ":root{color-scheme:light dark;--line:#8884;--dot:#3b7dd8;--best:#e0620d}"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:1160px;margin:2em auto;padding:0 1em}"
    "h1{font-size:1.5em;margin-bottom:0;overflow-wrap:anywhere}h2{font-size:1.15em;margin:1.6em 0 "
    ".2em}p{margin:.4em 0}"
    "code{background:#8882;padding:.2em .4em;border-radius:4px;user-select:all}"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(320px,1fr));gap:1em "
    "1.5em;margin-top:1em}"
    "figure{margin:0}figcaption{font-weight:600;text-align:center}svg{width:100%}"
    "text{font-size:11px;fill:currentColor}line{stroke:var(--line)}circle{fill:var(--dot);fill-opacity:.5}"
    ".best{fill:var(--best);fill-opacity:1}polyline{fill:none;stroke:var(--best);stroke-width:1.5}"
    ".table{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "td,th{padding:.2em .7em;text-align:right;border-bottom:1px solid var(--line);white-space:nowrap}"
    "td[colspan]{text-align:left;white-space:normal;min-width:24em;overflow-wrap:anywhere}.wrong,.failed{"
    "color:#d33}";

struct html_page {
    FILE *file;
    struct arena *arena;
    const struct tune_results *results;
    size_t timed;       // The first so many results.
    double least, most; // Of the time axis, which is logarithmic.
};

static double y_of(const struct html_page *page, double seconds) {
    return HEIGHT - BOTTOM -
           (HEIGHT - BOTTOM - TOP) * log(fmin(fmax(seconds, page->least), page->most) / page->least) /
               log(page->most / page->least);
}

static double column_width(const struct dimension *dimension) {
    return (double)(WIDTH - LEFT - RIGHT) / (double)dimension->values.count;
}

static double x_of(const struct dimension *dimension, size_t digit) {
    return LEFT + column_width(dimension) * ((double)digit + 0.5);
}

static void write_axes(const struct html_page *page, const struct dimension *dimension) {
    size_t count = dimension->values.count, step = (count + MOST_LABELS - 1) / MOST_LABELS,
           room = LABEL_CHARACTERS / ((count + step - 1) / step);
    for (int i = 0; i <= TICKS; i++) {
        double exact = page->least * pow(page->most / page->least, (double)i / TICKS),
               unit = pow(10, floor(log10(exact)) - 2);
        double seconds = round(exact / unit) * unit, y = y_of(page, seconds);
        fprintf(page->file,
                "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">%s</text>\n",
                LEFT, WIDTH - RIGHT, y, y, LEFT - 6, y + 4, kjit_seconds_text(page->arena, seconds));
    }
    for (size_t i = 0; i < count; i += step) {
        const char *value = dimension->values.items[i];
        const char *shown =
            strlen(value) > room ? kjit_text(page->arena, "%.*s…", (int)room - 1, value) : value;
        fprintf(page->file, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s<title>%s</title></text>\n",
                x_of(dimension, i), HEIGHT - 8, kjit_markup(page->arena, shown),
                kjit_markup(page->arena, value));
    }
}

static void write_chart(const struct html_page *page, size_t index) {
    const struct tune_results *results = page->results;
    const struct dimension *dimension = &results->space->dimensions[index];
    const char *name = kjit_markup(page->arena, dimension->name);
    double *best = kjit_new(page->arena, dimension->values.count, sizeof *best);
    fprintf(page->file, "<figure><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Time against %s\">\n",
            WIDTH, HEIGHT, name);
    write_axes(page, dimension);
    for (size_t i = page->timed; i--;) {
        const struct journal_record *it = results->all.items[i];
        size_t digit = kjit_space_digit(results->space, it->config, index);
        // Spread sideways, so that like times do not hide each other.
        double shift =
            i ? (fmod((double)i * 0.618034, 1) - 0.5) * fmin(column_width(dimension) * 0.6, 40) : 0;
        best[digit] = best[digit] > 0 ? fmin(best[digit], it->cost) : it->cost;
        fprintf(page->file, "<circle cx=\"%.1f\" cy=\"%.1f\" %s><title>%s: %s</title></circle>\n",
                x_of(dimension, digit) + shift, y_of(page, it->cost),
                i ? "r=\"3\"" : "r=\"5\" class=\"best\"",
                kjit_markup(page->arena, kjit_result_label(results, it)),
                kjit_seconds_text(page->arena, it->cost));
    }
    fputs("<polyline points=\"", page->file);
    for (size_t i = 0; i < dimension->values.count; i++)
        if (best[i] > 0) fprintf(page->file, "%.1f,%.1f ", x_of(dimension, i), y_of(page, best[i]));
    fprintf(page->file, "\"/></svg><figcaption>%s</figcaption></figure>\n", name);
}

static void write_charts(struct html_page *page) {
    const struct tune_results *results = page->results;
    const struct journal_record *best = results->all.items[0];
    page->least = INFINITY;
    for (; page->timed < results->all.count && results->all.items[page->timed]->outcome == KJIT_OUTCOME_OK;
         page->timed++) {
        double seconds = fmax(results->all.items[page->timed]->cost, 1e-9);
        page->least = fmin(page->least, seconds / 1.03);
        page->most = fmax(page->most, seconds * 1.03);
    }
    page->most = fmin(page->most, MOST_RATIO * page->least);
    fprintf(
        page->file,
        "<p>The best takes <b>%s</b>: <code>%s</code></p>\n<h2>Time against each parameter</h2>\n"
        "<p>Each dot is a right configuration, and lower is better. The line joins the best for each value. "
        "The scale is logarithmic, and what takes over four times the best lies on its top edge.</p>\n"
        "<div class=\"charts\">\n",
        kjit_seconds_text(page->arena, best->cost),
        kjit_markup(page->arena, kjit_result_options(results, best)));
    for (size_t i = 0; i < results->space->count; i++) write_chart(page, i);
    fputs("</div>\n", page->file);
}

static void write_table(const struct html_page *page) {
    const struct tune_results *results = page->results;
    fputs("<h2>Configurations</h2>\n<div class=\"table\"><table>\n<tr><th>Outcome", page->file);
    for (size_t i = 0; i < results->space->count; i++)
        fprintf(page->file, "<th>%s", kjit_markup(page->arena, results->space->dimensions[i].name));
    fputs(page->timed ? "<th>Time<th>Against the best<th>Registers<th>Spill bytes<th>Occupancy\n"
                      : "<th colspan=\"5\">\n",
          page->file);
    for (size_t i = 0; i < results->all.count; i++) {
        const struct journal_record *it = results->all.items[i];
        fprintf(page->file, "<tr><td class=\"%s\">%s", kjit_outcome_word(it->outcome),
                kjit_outcome_word(it->outcome));
        for (size_t j = 0; j < results->space->count; j++)
            fprintf(page->file, "<td>%s", kjit_markup(page->arena, kjit_result_value(results, it, j)));
        if (i < page->timed)
            fprintf(page->file, "<td>%s<td>%.3f<td>%u<td>%u<td>%u%%\n",
                    kjit_seconds_text(page->arena, it->cost), it->cost / results->all.items[0]->cost,
                    it->footprint.registers, it->footprint.local_bytes, it->footprint.occupancy_percent);
        else
            fprintf(page->file, "<td colspan=\"5\">%s\n",
                    kjit_markup(page->arena, kjit_result_summary(results, it)));
    }
    fputs("</table></div>\n", page->file);
}

kjit_status kjit_tune_write_page(const char *path, const struct tune_results *results) {
    struct html_page page = {fopen(path, "w"), results->arena, .results = results};
    if (page.file) {
        const char *source = kjit_markup(page.arena, results->path);
        fprintf(page.file,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
                "content=\"width=device-width\">\n"
                "<title>Tuning of %s</title>\n<style>%s</style>\n<h1>Tuning of %s</h1>\n<p>%s. %s.</p>\n",
                source, STYLE, source, kjit_markup(page.arena, results->device), kjit_tune_tally(results));
        if (!results->is_timed)
            fputs("<p>The emulator checks configurations and ranks none.</p>\n", page.file);
        if (results->is_timed && results->winner != NO_CONFIG) write_charts(&page);
        write_table(&page);
        bool written = !ferror(page.file);
        if (fclose(page.file) == 0 && written) return KJIT_OK;
    }
    return FAIL(KJIT_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
}
