// Reads PTX text a token at a time. A reader is a plain value: copy it to come back to a place.
#ifndef KJIT_PTX_READER_H
#define KJIT_PTX_READER_H

#include "base/arena.h"
#include "ptx/types.h"

#include <stdint.h>
#include <string.h>

enum ptx_token_kind {
    PTX_END,
    PTX_NAME,      // With its dots: "%tid.x", "ld.shared::cta.u32".
    PTX_DIRECTIVE, // ".reg"
    PTX_NUMBER,
    PTX_STRING, // With its quotes.
    PTX_SIGN,
};

struct ptx_reader {
    enum ptx_token_kind kind;
    struct bytes token;
    const char *taken; // The end of the token before.
    const char *end;
    bool failed; // Once set, nothing more is accepted, so a caller checks once for each statement.
};

enum space { SPACE_REG, SPACE_PARAM, SPACE_LOCAL, SPACE_SHARED, SPACE_GLOBAL, SPACE_CONST, SPACE_NONE };

enum { MAX_DIMENSIONS = 4 };

struct ptx_declaration {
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

struct ptx_reader kjit_ptx_reader(struct bytes text);
void kjit_ptx_advance(struct ptx_reader *reader);

// How much of a token a message shows, for "%.*s".
static inline int shown(struct bytes token) {
    return token.size < 200 ? (int)token.size : 200;
}

static inline bool looks_at(const struct ptx_reader *reader, const char *text) {
    return !reader->failed && reader->token.size && reader->token.data[0] == text[0] &&
           bytes_are(reader->token, text);
}

bool kjit_ptx_accept(struct ptx_reader *reader, const char *text);

// These fail the reader where the text is something else.
void kjit_ptx_expect(struct ptx_reader *reader, const char *text);
struct bytes kjit_ptx_read_name(struct ptx_reader *reader);
uint32_t kjit_ptx_read_count(struct ptx_reader *reader); // One literal.
uint64_t kjit_ptx_read_constant(struct ptx_reader *reader,
                                unsigned type); // An expression, as bits of `type`.

// Reads a state space if one is next, and the type and attributes after it. False if none is.
bool kjit_ptx_read_kind(struct ptx_reader *reader, struct ptx_declaration *out);
// Reads one name of that kind, with its range or dimensions.
struct ptx_declaration kjit_ptx_read_declarator(struct ptx_reader *reader, struct ptx_declaration kind);

// Goes past the next ';', or up to a '}' that closes a block opened earlier. Clears `failed`.
void kjit_ptx_skip_statement(struct ptx_reader *reader);
// Goes past the block that opens here.
void kjit_ptx_skip_block(struct ptx_reader *reader);

#endif
