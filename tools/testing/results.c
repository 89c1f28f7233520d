// Each result is printed as it comes, and kept for the XML file that is written at the end.
#include "testing/results.h"

#include "frame/command.h"
#include "frame/output.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

// Each line of `text`, made printable.
static string_vector lines_of(struct arena *arena, const char *text) {
    string_vector lines = {0};
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        APPEND(arena, &lines, kjit_printable(arena, kjit_text(arena, "%.*s", (int)length, text)));
    }
    return lines;
}

void kjit_test_record(struct test_results *results, struct test_result result) {
    printf("%s %s\n", result.failure ? "FAIL" : "ok  ",
           kjit_printable(results->arena, result.name ? result.name : result.path));
    string_vector lines = lines_of(results->arena, result.failure ? result.failure : "");
    for (size_t i = 0; i < lines.count; i++) printf("     %s\n", lines.items[i]);
    fflush(stdout);
    results->failed += result.failure != NULL;
    APPEND(results->arena, &results->all, result);
}

void kjit_test_print_summary(const struct test_results *results) {
    for (size_t i = 0; i < results->waivers.count; i++)
        if (!results->waivers.items[i].matched)
            printf("%s matched nothing\n", kjit_printable(results->arena, results->waivers.items[i].name));
    printf("%zu passed, %zu failed", results->all.count - results->failed, results->failed);
    if (results->waivers.count)
        printf(", %" PRIu64 " finding%s waived", results->waived, results->waived == 1 ? "" : "s");
    putchar('\n');
}

static void write_case(FILE *file, struct arena *arena, const struct test_result *result) {
    const char *slash = result->name ? strrchr(result->name, '/') : NULL;
    const char *module =
        slash ? kjit_text(arena, "%.*s", (int)(slash - result->name), result->name) : result->path;
    fprintf(file, "    <testcase classname=\"%s\" name=\"%s\" file=\"%s\" time=\"%.3f\">",
            kjit_markup(arena, module), kjit_markup(arena, slash ? slash + 1 : "(build)"),
            kjit_markup(arena, result->path), result->seconds);
    if (result->failure) {
        string_vector lines = lines_of(arena, result->failure);
        fprintf(file, "<failure message=\"%s\">", kjit_markup(arena, lines.count ? lines.items[0] : ""));
        for (size_t i = 0; i < lines.count; i++) fprintf(file, "%s\n", kjit_markup(arena, lines.items[i]));
        fputs("</failure>", file);
    }
    fputs("</testcase>\n", file);
}

kjit_status kjit_test_write_junit(const char *path, const struct test_results *results) {
    FILE *file = fopen(path, "w");
    if (file) {
        fprintf(file,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "  <testsuite name=\"kjit\" tests=\"%zu\" failures=\"%zu\">\n"
                "    <properties><property name=\"device\" value=\"%s\"/></properties>\n",
                results->all.count, results->failed,
                kjit_markup(results->arena, results->device ? results->device : ""));
        for (size_t i = 0; i < results->all.count; i++)
            write_case(file, results->arena, &results->all.items[i]);
        fputs("  </testsuite>\n</testsuites>\n", file);
        bool written = !ferror(file);
        if (fclose(file) == 0 && written) return KJIT_OK;
    }
    return FAIL(KJIT_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
}
