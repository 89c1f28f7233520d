// Splits a PTX module into its top-level items: variables, functions, files and sections. The compiler lists
// and joins modules with these, and the emulator runs them. Bodies and initial values are left unread.
#ifndef KJIT_PTX_ITEMS_H
#define KJIT_PTX_ITEMS_H

#include "base/text.h"
#include "ptx/reader.h"

enum ptx_item_kind {
    PTX_OTHER,
    PTX_VERSION,
    PTX_FILE,
    PTX_SECTION,
    PTX_ALIAS,
    PTX_VARIABLE,
    PTX_FUNCTION,
    PTX_KERNEL,
};

enum ptx_linkage { PTX_PRIVATE, PTX_EXTERN, PTX_WEAK, PTX_VISIBLE };

typedef VECTOR(struct ptx_declaration) declaration_vector;

// A kernel or a device function.
struct routine {
    declaration_vector results, params;
    struct ptx_reader body; // At its '{'.
    bool is_kernel;
    uint32_t max_threads; // From .maxntid, or 0.
    uint32_t block[3];    // From .reqntid, or 0.
    uint32_t cluster[3];  // From .reqnctapercluster, or 0.
};

struct ptx_item {
    enum ptx_item_kind kind;
    enum ptx_linkage linkage;
    struct bytes name; // Of a .version, its number. Of a .file, its path in quotes.
    struct bytes text; // Empty for each variable after the first that one statement declares.
    bool defined;      // Neither .extern nor a prototype.

    uint32_t number;                 // Of a .file.
    struct bytes aliased;            // Of an .alias.
    struct ptx_declaration variable; // Of a variable.
    struct ptx_reader initial;       // At a variable's initial value, or zeroed.
    struct routine *routine;         // Of a function or a kernel.
};

struct ptx_items {
    struct ptx_item *items;
    size_t count, capacity;
    struct bytes unreadable; // The first token that was not understood, or zero. Its statement is PTX_OTHER.
};

// Takes any text, which must last as long as `out`.
kjit_status kjit_ptx_read(struct arena *arena, struct bytes ptx, struct ptx_items *out);

// Goes past an initial value, and counts the numbers in it.
uint64_t kjit_ptx_skip_initial(struct ptx_reader *reader);

// Whether the item is a variable in global or constant memory, which the host can reach.
static inline bool kjit_ptx_is_global(const struct ptx_item *item) {
    return item->kind == PTX_VARIABLE &&
           (item->variable.space == SPACE_GLOBAL || item->variable.space == SPACE_CONST);
}

// False for what the compiler makes and never writes: string literals, virtual tables and initial values.
static inline bool kjit_symbol_may_change(struct bytes symbol) {
    return symbol.size && !kjit_is_among(symbol, "$* .* _ZT* __const* __cudart_* __unnamed*");
}

// The first symbol whose address is in a variable's initial value. Empty if there is none.
struct bytes kjit_ptx_initial_address(const struct ptx_item *variable);

// A variable's name, without the function that it is in.
struct bytes kjit_ptx_plain_name(struct bytes symbol);

// The symbol that a name token refers to: "v" in "v.x".
static inline struct bytes kjit_ptx_symbol_of(struct bytes token) {
    const char *dot = memchr(token.data, '.', token.size);
    return dot ? (struct bytes){token.data, (size_t)(dot - token.data)} : token;
}

#endif
