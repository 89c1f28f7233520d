// Reads PTX text a token at a time. A reader is a plain value: copy it to come back to a place.
#ifndef KJIT_EMULATOR_READER_H
#define KJIT_EMULATOR_READER_H

#include "device/emulator/instruction.h"

#include <string.h>

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,      // With its dots: "%tid.x", "ld.shared::cta.u32".
    TOKEN_DIRECTIVE, // ".reg"
    TOKEN_NUMBER,
    TOKEN_STRING, // With its quotes.
    TOKEN_SIGN,
};

struct reader {
    enum token_kind kind;
    struct bytes token;
    const char *end;
    bool failed; // Once set, nothing more is accepted, so a caller checks once for each statement.
};

enum space { SPACE_REG, SPACE_PARAM, SPACE_LOCAL, SPACE_SHARED, SPACE_GLOBAL, SPACE_CONST, SPACE_NONE };

enum { MAX_DIMENSIONS = 4 };

struct declaration {
    struct bytes name;
    enum space space;
    uint8_t type;
    uint32_t lanes; // 1 unless it is a vector.
    uint32_t align;
    uint32_t range; // For "%r<5>", or 0.
    uint64_t size;
    uint64_t extents[MAX_DIMENSIONS]; // The bytes in the whole array, in one of its rows, and so on.
    bool unsized;                     // "name[]": `size` is that of one element.
};

struct reader kjit_emu_read(struct bytes text);
void kjit_emu_advance(struct reader *reader);

static inline bool bytes_are(struct bytes bytes, const char *text) {
    return strlen(text) == bytes.size && memcmp(bytes.data, text, bytes.size) == 0;
}

// How much of a token a message shows, for "%.*s".
static inline int shown(struct bytes token) {
    return token.size < 200 ? (int)token.size : 200;
}

static inline bool looks_at(const struct reader *reader, const char *text) {
    return !reader->failed && reader->token.size && reader->token.data[0] == text[0] &&
           bytes_are(reader->token, text);
}

bool kjit_emu_accept(struct reader *reader, const char *text);

// These fail the reader where the text is something else.
void kjit_emu_expect(struct reader *reader, const char *text);
struct bytes kjit_emu_read_name(struct reader *reader);
uint32_t kjit_emu_read_count(struct reader *reader);                   // One literal.
uint64_t kjit_emu_read_constant(struct reader *reader, unsigned type); // An expression, as bits of `type`.

// Reads a state space if one is next, and the type and attributes after it. False if none is.
bool kjit_emu_read_kind(struct reader *reader, struct declaration *out);
// Reads one name of that kind, with its range or dimensions.
struct declaration kjit_emu_read_declarator(struct reader *reader, struct declaration kind);

// Goes past the next ';', or up to a '}' that closes a block opened earlier. Clears `failed`.
void kjit_emu_skip_statement(struct reader *reader);
// Goes past the block that opens here.
void kjit_emu_skip_block(struct reader *reader);

#endif
