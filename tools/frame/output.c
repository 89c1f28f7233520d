// One function walks the text a character at a time, and escapes what is not UTF-8 or is a control character.
// The terminal, XML and JSON forms are built on it.
#include "frame/output.h"

#include "frame/command.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

// The size of the character at `at`, or 0 where jansson would refuse it.
static size_t character_size(const char *at) {
    unsigned char first = (unsigned char)*at;
    if (first < 0x80) return 1;
    json_t *valid = json_stringn(at, strnlen(at, first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4));
    size_t size = json_string_length(valid);
    json_decref(valid);
    return size;
}

static bool is_control(const char *at) {
    unsigned char first = (unsigned char)*at;
    return first < ' ' || first == 0x7f || (first == 0xc2 && (unsigned char)at[1] < 0xa0);
}

// `kept` lists the control characters that stay. With NULL they all do.
static const char *escape(struct arena *arena, const char *text, const char *kept) {
    struct buffer out = {0};
    for (size_t size; *text; text += size ? size : 1) {
        size = character_size(text);
        if (size && kept && is_control(text) && !strchr(kept, *text)) size = 0;
        if (size)
            kjit_buffer_add(&out, text, size);
        else
            WRITE(&out, "\\x%02x", (unsigned char)*text);
    }
    return kjit_text_take(arena, &out);
}

const char *kjit_printable(struct arena *arena, const char *text) {
    return escape(arena, text, "");
}

// Printable text is valid XML, but for markup and U+FFFE and U+FFFF.
const char *kjit_markup(struct arena *arena, const char *text) {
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

kjit_status kjit_check_markup_file(const char *flag, const char *path, const char *format) {
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "r") : NULL;
    if (!file) return KJIT_OK;
    int first = getc(file);
    fclose(file);
    if (first == EOF || first == '<') return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE, "--%s would replace %s, which is not %s; remove it, or choose another name",
                flag, path, format);
}

void kjit_print_lines(const char *prefix, const char *text) {
    struct arena arena = {0};
    // What came before must show before, where both streams go to one place.
    fflush(stdout);
    fprintf(stderr, "%s%s%s", prefix, escape(&arena, text, "\n\t"),
            *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
    kjit_arena_free(&arena);
}

int kjit_usage_error(const struct command *command, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    kjit_print_lines("kjit: ", message);
    fprintf(stderr, "See 'kjit %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

int kjit_exit_code(kjit_status status) {
    if (status == KJIT_OK) return EXIT_DONE;
    kjit_print_lines("kjit: ", kjit_last_error());
    return EXIT_FAILED;
}

json_t *kjit_json_text(const char *text) {
    if (!text) return json_null();
    struct arena arena = {0};
    json_t *string = json_string(escape(&arena, text, NULL));
    kjit_arena_free(&arena);
    kjit_need_memory(string);
    return string;
}

json_t *kjit_json(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *value = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    kjit_need_memory(value);
    return value;
}

void kjit_json_append(json_t *array, json_t *value) {
    kjit_need_memory(json_array_append_new(array, value) == 0);
}

void kjit_json_set(json_t *object, const char *key, json_t *value) {
    kjit_need_memory(json_object_set_new(object, key, value) == 0);
}

void kjit_json_print(json_t *value) {
    // A failed write is reported at the exit.
    kjit_need_memory(json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII) == 0 || ferror(stdout));
    printf("\n");
    json_decref(value);
}

const char *kjit_size_text(struct arena *arena, uint64_t bytes) {
    if (bytes < 1024) return kjit_text(arena, "%" PRIu64 " B", bytes);
    const char *unit = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1024; unit++) size /= 1024;
    return kjit_text(arena, "%.1f %ciB", size, *unit);
}
