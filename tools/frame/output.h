// Prints users' names and paths so that they stay text: one line on a terminal, and a valid string in JSON.
// A byte that is not UTF-8 is written \xNN in both. Running out of memory ends the command.
#ifndef KJIT_TOOLS_FRAME_OUTPUT_H
#define KJIT_TOOLS_FRAME_OUTPUT_H

#include "base/base.h"

#include <jansson.h>
#include <stdint.h>

// Control characters are written \xNN too.
const char *kjit_printable(struct arena *arena, const char *text);

// Likewise, for an attribute or an element of XML or HTML.
const char *kjit_markup(struct arena *arena, const char *text);

// Fails where a flag's output would replace something else, as a source in `kjit test --junit *.cu`.
kjit_status kjit_check_markup_file(const char *flag, const char *path, const char *format);

// Prints a message of several lines to stderr, likewise but for its line breaks and tabs.
void kjit_print_lines(const char *prefix, const char *text);

// NULL gives JSON's null.
json_t *kjit_json_text(const char *text);

// json_pack, which cannot fail. Give it users' text as "o", through kjit_json_text.
json_t *kjit_json(const char *format, ...);

// These take over the reference to `value`.
void kjit_json_append(json_t *array, json_t *value);
void kjit_json_set(json_t *object, const char *key, json_t *value);
void kjit_json_print(json_t *value);

// Such as "12.5 KiB".
const char *kjit_size_text(struct arena *arena, uint64_t bytes);

#endif
