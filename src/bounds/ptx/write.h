// Writes a routine out again with its checks. write.c has the statements and the extents, guards.c the checks
// of straight code, exact.c what runs if those fail, and loops.c those that go before a loop.
#ifndef KJIT_BOUNDS_PTX_WRITE_H
#define KJIT_BOUNDS_PTX_WRITE_H

#include "bounds/ptx/code.h"

// The operands that hold an extent.
struct held_extent {
    const char *start, *end;
};

// Where an extent is to be had: from a root, or from the registers that carry one. With neither there is
// none.
struct source {
    struct root *root;
    const struct symbol *carrier;
};

// Accesses at fixed distances from one register's value, which one comparison covers.
struct group {
    const struct use *base;
    struct source source;
    enum space space;
    int64_t low, high;
    const struct statement *predicated; // Its one statement, if that has a predicate.
};

enum { MOST_GROUPS = 12 };

// Statements that run one after another unless they branch away, and whose addresses can all be worked out
// before the first.
struct stretch {
    struct statement *first, *end;
    struct group groups[MOST_GROUPS];
    size_t group_count;
    bool has_exit;
    bool is_unguarded; // Some access has no extent, so each is checked by itself.
};

// write.c
void kjit_bounds_line(struct code *code, const char *format, ...) KJIT_PRINTF(2, 3);
// Writes an instruction whose first operand, which the format leaves out, is a new register. Gives that.
const char *kjit_bounds_compute(struct code *code, unsigned bits, const char *format, ...) KJIT_PRINTF(3, 4);
const char *kjit_bounds_register(struct code *code, unsigned bits);
const char *kjit_bounds_label(struct code *code);
// Writes an instruction without its predicate. `names` has one for each use, or is NULL.
void kjit_bounds_write_bare(struct code *code, const struct statement *statement, const char *const *names);
// Writes any statement, and keeps the extents of its results up to date.
void kjit_bounds_write_statement(struct code *code, const struct statement *statement);
void kjit_bounds_write_carried(struct code *code, const struct statement *statement);
void kjit_bounds_write_prologue(struct code *code);
// Adds the parameter to a declaration that has `name`. Zero bytes are for a function: they are worked out.
void kjit_bounds_write_header(struct buffer *out, struct bytes header, const char *name, const char *suffix,
                              size_t bytes);

struct source kjit_bounds_source(struct code *code, const struct operand *operand);
struct held_extent kjit_bounds_extent(struct code *code, struct source source);
// The same, less `low` at the start and `high` at the end.
struct held_extent kjit_bounds_moved_extent(struct code *code, struct source source, int64_t low,
                                            int64_t high);
const char *kjit_bounds_variable_address(struct code *code, const struct symbol *variable);
const char *kjit_bounds_variable_size(struct code *code, const struct symbol *variable);
enum space kjit_bounds_variable_space(const struct code *code, const struct symbol *variable);
// Whether the root is a variable, and in that state space, which is not the global one.
bool kjit_bounds_is_own_space(const struct code *code, const struct root *root, enum space space);
bool kjit_bounds_is_sized(const struct symbol *variable);
const char *kjit_bounds_generic(struct code *code, const char *address, unsigned bits, enum space space);

// guards.c
void kjit_bounds_write_checked(struct code *code);
// Takes as many statements as it can, from `first` up to `limit`.
void kjit_bounds_find_stretch(struct code *code, struct statement *first, struct statement *limit,
                              struct stretch *out);
// Works out, ahead of the stretch, what a use will read in the first or second turn through it.
const char *kjit_bounds_value(struct code *code, const struct stretch *stretch, const struct use *use,
                              int turn);
// The last statement of the stretch that writes `symbol`, or NULL.
struct statement *kjit_bounds_last_writer(const struct stretch *stretch, const struct symbol *symbol);
// Clears the predicate `passes` unless the group is within its extent, at `base` and, if that is not NULL,
// `travel` bytes further on.
void kjit_bounds_compare(struct code *code, const struct group *group, const char *base, const char *travel,
                         const char *passes);

// exact.c
void kjit_bounds_write_exactly(struct code *code, const struct stretch *stretch);

// loops.c. If all the accesses of the loop can be checked at once, this writes that check and a copy of the
// loop that has none and then goes to `done`. `branch` is the last statement, which leads back to `first`.
bool kjit_bounds_write_loop(struct code *code, struct statement *first, struct statement *branch,
                            const char *done);

static inline bool is_within(const struct stretch *stretch, const struct statement *statement) {
    return statement && statement >= stretch->first && statement < stretch->end;
}

#define LINE(...) kjit_bounds_line(code, __VA_ARGS__)
#define COMPUTE(...) kjit_bounds_compute(code, __VA_ARGS__)

#endif
