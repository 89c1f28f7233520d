// Numbers are little-endian, and bytes and list items follow their size. A read past the end sets `malformed`
// and gives zeros, so callers check once.
#include "image/codec.h"

#include <string.h>

enum { LENGTH_WIDTH = 4, SMALLEST_RECORD = 2 * LENGTH_WIDTH };

void kjit_codec_require(struct codec *codec, bool condition) {
    if (condition || !kjit_codec_reading(codec)) return;
    codec->malformed = true;
    codec->in.size = 0;
}

struct bytes kjit_codec_take(struct codec *codec, uint64_t size) {
    kjit_codec_require(codec, size <= codec->in.size);
    if (codec->malformed) return (struct bytes){"", 0};
    struct bytes taken = {codec->in.data, size};
    codec->in = (struct bytes){taken.data + size, codec->in.size - size};
    return taken;
}

void kjit_codec_patch(struct codec *codec, size_t offset, uint64_t value, size_t width) {
    if (codec->out.failed) return;
    for (size_t i = 0; i < width; i++) codec->out.data[offset + i] = (char)(value >> 8 * i);
}

uint64_t kjit_code_number(struct codec *codec, uint64_t value, size_t width) {
    if (!kjit_codec_reading(codec)) {
        kjit_buffer_add(&codec->out, &value, width);
        kjit_codec_patch(codec, codec->out.size - width, value, width);
        return value;
    }
    struct bytes taken = kjit_codec_take(codec, width);
    value = 0;
    for (size_t i = 0; i < taken.size; i++) value |= (uint64_t)(unsigned char)taken.data[i] << 8 * i;
    return value;
}

void kjit_code_digest(struct codec *codec, struct digest *digest) {
    CODE_NUMBER(codec, digest->low, 8);
    CODE_NUMBER(codec, digest->high, 8);
}

void kjit_code_bytes(struct codec *codec, struct bytes *bytes) {
    uint64_t size = kjit_code_number(codec, bytes->size, LENGTH_WIDTH);
    if (kjit_codec_reading(codec))
        *bytes = kjit_codec_take(codec, size);
    else
        kjit_buffer_add(&codec->out, bytes->data, bytes->size);
    kjit_codec_require(codec, kjit_code_number(codec, 0, 1) == 0);
    if (codec->malformed) *bytes = (struct bytes){"", 0};
}

void kjit_code_string(struct codec *codec, const char **text) {
    struct bytes bytes = {*text ? *text : "", *text ? strlen(*text) : 0};
    kjit_code_bytes(codec, &bytes);
    if (!kjit_codec_reading(codec)) return;
    kjit_codec_require(codec, strlen(bytes.data) == bytes.size);
    *text = bytes.data;
}

void kjit_code_optional_string(struct codec *codec, const char **text) {
    kjit_code_string(codec, text);
    if (kjit_codec_reading(codec) && !**text) *text = NULL;
}

static void code_record(struct codec *codec, void *item, code_item *code) {
    size_t start = codec->out.size;
    uint64_t size = kjit_code_number(codec, 0, LENGTH_WIDTH);
    if (!kjit_codec_reading(codec)) {
        code(codec, item);
        kjit_codec_patch(codec, start, codec->out.size - start - LENGTH_WIDTH, LENGTH_WIDTH);
        return;
    }
    struct bytes record = kjit_codec_take(codec, size), rest = codec->in;
    codec->in = record;
    code(codec, item);
    if (!codec->malformed) codec->in = rest;
}

void kjit_code_list(struct codec *codec, void *items, size_t *count, size_t item_size, code_item *code) {
    char *first;
    memcpy(&first, items, sizeof first);
    size_t length = kjit_code_number(codec, *count, LENGTH_WIDTH);
    if (kjit_codec_reading(codec)) {
        // So a list that claims an absurd length costs no memory.
        kjit_codec_require(codec, length <= codec->in.size / SMALLEST_RECORD);
        if (codec->malformed || length == 0) return;
        first = kjit_arena_alloc(codec->arena, length, item_size);
        codec->out_of_memory = !first;
        kjit_codec_require(codec, first != NULL);
        if (!first) return;
        memcpy(items, &first, sizeof first);
        *count = length;
    }
    for (size_t i = 0; i < length && !codec->malformed; i++) code_record(codec, first + i * item_size, code);
}

static void code_one_string(struct codec *codec, void *text) {
    kjit_code_string(codec, text);
}

void kjit_code_strings(struct codec *codec, string_vector *strings) {
    CODE_LIST(codec, strings, code_one_string);
}
