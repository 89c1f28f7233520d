// The building blocks of the byte format. Each function writes its argument or reads into it, as the codec
// says, so one description of a type serves both ways. Writing never changes the argument.
#ifndef KJIT_IMAGE_CODEC_H
#define KJIT_IMAGE_CODEC_H

#include "base/buffer.h"
#include "base/hash.h"

// A zeroed codec writes. After a failure a reader gives zeros, so a caller checks once, at the end.
struct codec {
    struct buffer out;
    struct arena *arena; // Set in a reader, for its arrays. Strings and bytes point into the input.
    struct bytes in;     // What is left to read.
    int depth;           // For lists that nest.
    bool malformed, out_of_memory;
};

static inline bool kjit_codec_reading(const struct codec *codec) {
    return codec->arena != NULL;
}

// Makes a reader fail unless `condition` holds.
void kjit_codec_require(struct codec *codec, bool condition);

// An unsigned integer, enum or bool, in `width` bytes. A reader refuses a value that it cannot hold.
#define CODE_NUMBER(codec, member, width)                                      \
    do {                                                                       \
        uint64_t number_ = kjit_code_number(codec, (uint64_t)(member), width); \
        if (kjit_codec_reading(codec)) (member) = (__typeof__(member))number_; \
        kjit_codec_require(codec, (uint64_t)(member) == number_);              \
    } while (0)

// Returns what was written or read.
uint64_t kjit_code_number(struct codec *codec, uint64_t value, size_t width);

void kjit_code_digest(struct codec *codec, struct digest *digest);
void kjit_code_bytes(struct codec *codec, struct bytes *bytes);
void kjit_code_string(struct codec *codec, const char **text);          // NULL is written as "".
void kjit_code_optional_string(struct codec *codec, const char **text); // And "" is read as NULL.

// A list of records. Each has its size, so a later release can add members that this one skips.
typedef void code_item(struct codec *codec, void *item);
#define CODE_LIST(codec, vector, code) \
    kjit_code_list(codec, &(vector)->items, &(vector)->count, sizeof *(vector)->items, code)
void kjit_code_list(struct codec *codec, void *items, size_t *count, size_t item_size, code_item *code);
void kjit_code_strings(struct codec *codec, string_vector *strings);

// For a writer: replaces the number at `offset`, such as a size that was not yet known.
void kjit_codec_patch(struct codec *codec, size_t offset, uint64_t value, size_t width);

// For a reader: takes the next `size` bytes, or none if there are fewer.
struct bytes kjit_codec_take(struct codec *codec, uint64_t size);

#endif
