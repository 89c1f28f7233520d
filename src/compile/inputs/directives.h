// Reads C++ source as the preprocessor sees it: tokens of code, and whole directives between them. It keeps
// track of which branches of #if are taken, as far as conditions.h can tell.
#ifndef KJIT_COMPILE_INPUTS_DIRECTIVES_H
#define KJIT_COMPILE_INPUTS_DIRECTIVES_H

#include "compile/inputs/conditions.h"

struct directive {
    struct token name; // Such as "include". TOKEN_END for a lone '#'.
    struct bytes rest; // The rest of its line. For an #include, only the header's name with its brackets.
    bool is_condition; // One of the #if family.
    bool undecided;    // A condition that is evaluated, and whose value kjit cannot tell.
};

struct source_reader {
    const char *start;
    struct lexer lexer;
    struct conditions conditions; // As they are after the last directive.
    struct directive directive;   // The last one.
    size_t count;                 // Of the directives so far.
};

// `text` has been through kjit_join_lines.
static inline struct source_reader kjit_source_reader(struct bytes text) {
    return (struct source_reader){.start = text.data, .lexer = kjit_lexer(text)};
}

// The next token of code, or a TOKEN_DIRECTIVE that spans a directive. Never a newline.
struct token kjit_source_next(struct source_reader *reader);

// Skips to the next directive, several times faster. False at the end.
bool kjit_source_next_directive(struct source_reader *reader);

// True for "name" and <name>, and gives the name.
bool kjit_header_name(struct bytes operand, struct bytes *name);

#endif
