// A routine as the rewriting sees it, and the steps that it goes through: parse.c reads the statements,
// accesses.c finds those that reach memory, origins.c traces their pointers, and guards.c and loops.c write
// the checks. Any failure jumps out to kjit_bounds_rewrite.
#ifndef KJIT_BOUNDS_PTX_CODE_H
#define KJIT_BOUNDS_PTX_CODE_H

#include "base/buffer.h"
#include "base/map.h"
#include "bounds/ptx/arguments.h"
#include "bounds/ptx/checked.h"
#include "ptx/items.h"

#include <setjmp.h>

#define EXTENTS "__kjit_extents" // The added parameter.

#define ALL_END "0x7fffff0000000000" // The end of all memory. It leaves room for an offset.
#define ALL_LIST "__kjit_all"        // A list of variables that has all memory as one.

// Fills in the rest of the record at %kjit_at.
#define FINISH_RECORD                                                            \
    "{ .reg .b32 %r; .reg .b64 %t;\n"                                            \
    "ld.global.b64 %t, [" CHECKED_LINK "+8]; st.global.b64 [%kjit_at+24], %t;\n" \
    "mov.u32 %r, %ctaid.x; st.global.b32 [%kjit_at+40], %r;\n"                   \
    "mov.u32 %r, %ctaid.y; st.global.b32 [%kjit_at+44], %r;\n"                   \
    "mov.u32 %r, %ctaid.z; st.global.b32 [%kjit_at+48], %r;\n"                   \
    "mov.u32 %r, %tid.x; st.global.b32 [%kjit_at+52], %r;\n"                     \
    "mov.u32 %r, %tid.y; st.global.b32 [%kjit_at+56], %r;\n"                     \
    "mov.u32 %r, %tid.z; st.global.b32 [%kjit_at+60], %r;\n"                     \
    "membar.sys; st.volatile.global.b32 [%kjit_at+68], 1; }\n"

// A function's added parameter starts with its kernel's number and its caller's list of variables.
enum { CONTEXT_BYTES = 16 };

// Memory whose extent is the same for a whole run of the routine: a variable, or what a parameter points to.
struct root {
    struct symbol *symbol;
    bool is_pointee;
    uint32_t offset; // Of the pointer, in the parameter.
    int word;        // Its place in the added parameter, or -1 until it needs one.
    struct root *next;
};

enum origin_kind {
    ORIGIN_UNSET,
    ORIGIN_NUMBER,
    ORIGIN_ROOT,
    ORIGIN_VARIES, // Two more registers carry the extent.
};

struct origin {
    enum origin_kind kind;
    struct root *root;
    bool is_pointer; // For certain. Any 64 bits from a parameter or from memory may be one.
    // Pointers that have been subtracted from it, so that adding one of them leads to other memory.
    struct root *less_root;
    bool less_pointer, less_loaded;
};

enum symbol_kind { SYMBOL_REGISTER, SYMBOL_VARIABLE, SYMBOL_LABEL, SYMBOL_ROUTINE };

struct symbol {
    enum symbol_kind kind;
    const char *name; // As it is written out.
    struct ptx_declaration declaration;
    struct scope *scope; // NULL for the module's.
    size_t declared_at;
    bool is_extern, is_result;
    int param; // Its number among the routine's parameters, or -1.

    unsigned bits; // Of a register. 0 for a vector.
    size_t writes;
    struct statement *writer; // The last.
    struct reader_list {
        struct statement *statement;
        struct reader_list *next;
    } * readers, *writers;
    struct origin origin;
    const char *start, *end; // The registers that carry its extent, if an access needs that.
    bool is_stepped;         // In the loop at hand.
    bool is_walked[2];       // For arguments.c, by whether the extent has been lost on the way.

    // The compiler keeps a routine's local variables in one array, and each is a piece of that.
    const struct symbol *depot_register;
    uint64_t depot_offset;

    struct root *roots;
    const struct code *listed_in;
};

struct scope {
    struct scope *outer;
    struct map names, ranges;
    bool is_kept; // It declares more than registers and labels, which are renamed and lose their braces.
};

// A name in a statement.
struct use {
    struct bytes text;
    struct symbol *symbol;    // NULL for a special register.
    struct statement *writer; // The last before it in the text.
    bool is_written;
};

enum operand_shape { OPERAND_OTHER, OPERAND_NAME, OPERAND_NUMBER, OPERAND_ADDRESS, OPERAND_LIST };

struct operand {
    enum operand_shape shape;
    struct bytes text;
    struct use *uses;
    size_t use_count;
    int64_t value; // A number, or what is added to a name.
};

struct access {
    enum access_kind kind;
    enum space space; // SPACE_NONE for a generic address.
    const struct operand *address;
    uint32_t size;
    uint32_t skipped; // Bytes at the start of a vector that nothing reads. `size` leaves them out.
    const struct operand *actual_size; // Of an asynchronous copy's source.
    uint32_t site;                     // From 1, once it has one.
};

enum statement_kind { INSTRUCTION, LABEL, DIRECTIVE, DECLARATION, PROTOTYPE, OPEN, CLOSE };

enum trend { TREND_NONE, TREND_FIXED, TREND_STEPPED, TREND_LINEAR };

struct place {
    const char *file;
    uint32_t line;
    bool is_users;
};

struct statement {
    enum statement_kind kind;
    struct bytes text; // An instruction's starts after its predicate, and lacks the ';'.
    struct scope *scope;
    struct symbol *label;
    struct place place;

    const char *opcode, *head; // "ld.global.f32" and "ld".
    struct use predicate;
    bool is_negated;
    VECTOR(struct operand) operands;
    VECTOR(struct use) uses;

    struct access accesses[2];
    size_t access_count;
    struct symbol *piece; // The local variable whose address it takes.
    bool is_pure;         // It writes one register, and would give the same again.
    bool is_movable;      // It does not branch, and threads need not run it together.
    bool is_queued;       // For origins.c.
    unsigned depth;       // Of the pure statements that give its result in the stretch at hand. 0 if none do.
    const char *copy[2];  // The registers that hold its result ahead of time, for two turns of a loop.
    enum trend trend;
    struct symbol *stepped; // For TREND_STEPPED, the register that it is a fixed amount more than.
};

struct rewriting {
    struct arena *arena; // The result's.
    struct arena scratch, routine_scratch;
    const kjit_image *image;
    struct checked_code *out;
    const char *traced_kernel; // If this is set, nothing is rewritten, and `trace` is the result.
    struct argument_trace *trace;
    struct map globals, files, noted;
    struct buffer text, body; // The module so far, and the routine at hand.
    bool takes_frequencies;   // PTX has a pragma for them from 9.0.
    bool hides_variables;     // Some shared or local memory is in no routine's list.
    jmp_buf stop;
    kjit_status status;
};

struct code {
    struct rewriting *rewriting;
    const struct ptx_item *item;
    const kjit_kernel_info *info;  // May be NULL.
    struct checked_kernel *kernel; // NULL for a function.
    size_t most_words;
    VECTOR(struct statement) statements;
    VECTOR(struct symbol *) renamed, variables; // The second are those whose address it takes.
    struct map places;
    bool needs_list;
    const char *kernel_number, *list; // Operands.
    unsigned temporaries[4], labels;
};

// What a statement does to the extent of a register that it writes.
struct transfer {
    enum {
        TRANSFER_NONE,
        TRANSFER_COPY,       // That of `a`.
        TRANSFER_ROOT,       // That of the origin's root.
        TRANSFER_SELECT,     // That of `a` or `b`, by the statement's predicate operand.
        TRANSFER_EITHER,     // That of whichever has one.
        TRANSFER_DIFFERENCE, // That of `a`, unless `b` has one.
        TRANSFER_FIND,       // That of the allocation that it points into.
        TRANSFER_VARIABLE,   // That of another module's variable, which starts there.
        TRANSFER_MALLOC,     // Of `a` bytes.
        TRANSFER_ALL,        // All memory.
    } kind;
    const struct operand *a, *b;
    struct origin origin;
};

// rewrite.c
_Noreturn void kjit_bounds_stop(struct rewriting *rewriting, kjit_status status);
void *kjit_bounds_make(struct code *code, size_t size);
const char *kjit_bounds_text(struct code *code, const char *format, ...) KJIT_PRINTF(2, 3);
void kjit_bounds_note_unchecked(struct code *code, const struct statement *statement, const char *what);

#define NEED(rewriting, done) ((done) ? (void)0 : kjit_bounds_stop(rewriting, FAIL_NO_MEMORY()))
#define KEEP(code, vector, ...) \
    NEED((code)->rewriting, PUSH(&(code)->rewriting->routine_scratch, vector, __VA_ARGS__))

// parse.c
void kjit_bounds_parse(struct code *code);

// accesses.c
void kjit_bounds_classify(struct code *code);
bool kjit_bounds_has(const struct statement *statement, const char *modifiers);
// The variable that an operand is a fixed distance into, or NULL.
struct symbol *kjit_bounds_fixed_address(const struct operand *operand, int64_t *offset);
// A call's target, and the list of its arguments, which may be NULL.
const struct operand *kjit_bounds_callee(const struct statement *call, const struct operand **arguments);
// What a call passes as an argument, where that is one register or number. Else NULL.
const struct operand *kjit_bounds_passed(const struct statement *call, const struct use *argument);
bool kjit_bounds_calls_checked(const struct statement *statement);

// origins.c
void kjit_bounds_trace(struct code *code);
struct origin kjit_bounds_origin(struct code *code, const struct operand *operand);
struct transfer kjit_bounds_transfer(struct code *code, const struct statement *statement,
                                     const struct use *written);

// arguments.c
void kjit_bounds_find_lost_arguments(struct code *code);
void kjit_bounds_list_argument_accesses(struct code *code);

// support.c
void kjit_bounds_write_support(struct buffer *out, bool hides_variables);

static inline struct symbol *symbol_of(const struct operand *operand) {
    bool is_named = operand->shape == OPERAND_NAME || operand->shape == OPERAND_ADDRESS;
    return is_named && operand->use_count ? operand->uses[0].symbol : NULL;
}

static inline struct symbol *register_of(const struct operand *operand) {
    struct symbol *symbol = symbol_of(operand);
    return symbol && symbol->kind == SYMBOL_REGISTER && symbol->bits ? symbol : NULL;
}

static inline bool is_op(const struct statement *statement, const char *heads) {
    return statement->kind == INSTRUCTION && kjit_is_among(kjit_bytes(statement->head), heads);
}

#endif
