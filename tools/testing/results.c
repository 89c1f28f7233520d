#include "testing/results.h"

#include "frame/command.h"
#include "frame/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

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

// For an attribute or an element. Printable text is valid XML, but for markup and U+FFFE and U+FFFF.
static const char *xml(struct arena *arena, const char *text) {
    struct buffer out = {0};
    for (const char *at = kjit_printable(arena, text); *at; at++) {
        const char *entity = *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                             : *at == '"' ? "&quot;"
                                          : NULL;
        if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) {
            entity = "&#xfffd;";
            at += 2;
        }
        kjit_buffer_add(&out, entity ? entity : at, entity ? strlen(entity) : 1);
    }
    return kjit_text_take(arena, &out);
}

static void write_case(FILE *file, struct arena *arena, const struct test_result *result) {
    const char *slash = result->name ? strrchr(result->name, '/') : NULL;
    const char *module =
        slash ? kjit_text(arena, "%.*s", (int)(slash - result->name), result->name) : result->path;
    fprintf(file, "    <testcase classname=\"%s\" name=\"%s\" file=\"%s\" time=\"%.3f\">", xml(arena, module),
            xml(arena, slash ? slash + 1 : "(build)"), xml(arena, result->path), result->seconds);
    if (result->failure) {
        string_vector lines = lines_of(arena, result->failure);
        fprintf(file, "<failure message=\"%s\">", xml(arena, lines.count ? lines.items[0] : ""));
        for (size_t i = 0; i < lines.count; i++) fprintf(file, "%s\n", xml(arena, lines.items[i]));
        fputs("</failure>", file);
    }
    fputs("</testcase>\n", file);
}

kjit_status kjit_test_check_junit(const char *path) {
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "r") : NULL;
    if (!file) return KJIT_OK;
    int first = getc(file);
    fclose(file);
    if (first == EOF || first == '<') return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE,
                "--junit would replace %s, which is not XML; remove it, or choose another name", path);
}

kjit_status kjit_test_write_junit(const char *path, const struct test_results *results) {
    FILE *file = fopen(path, "w");
    if (file) {
        fprintf(file,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "  <testsuite name=\"kjit\" tests=\"%zu\" failures=\"%zu\">\n"
                "    <properties><property name=\"device\" value=\"%s\"/></properties>\n",
                results->all.count, results->failed,
                xml(results->arena, results->device ? results->device : ""));
        for (size_t i = 0; i < results->all.count; i++)
            write_case(file, results->arena, &results->all.items[i]);
        fputs("  </testsuite>\n</testsuites>\n", file);
        bool written = !ferror(file);
        if (fclose(file) == 0 && written) return KJIT_OK;
    }
    return FAIL(KJIT_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
}
