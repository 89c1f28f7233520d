// Cuts one kernel out of a PTX module, and makes it use variables that another module holds. Each use of such
// a variable first reads its address from a table, which is filled in when the code is loaded. So the result
// does not depend on the addresses, and can be cached. Of a constant variable it has a copy instead.
#ifndef KJIT_PTX_REDIRECT_H
#define KJIT_PTX_REDIRECT_H

#include "base/map.h"
#include "ptx/items.h"

// The constant variable that holds the addresses.
#define PTX_ADDRESS_TABLE "__kjit_addresses"

// A function's address means something only within its own module.
struct code_addresses {
    bool taken, called;
};

// What some kernels need of their module.
struct ptx_trace {
    struct ptx_items items;
    struct map by_name;
    struct traced_item {
        bool is_elsewhere; // Given: a variable that another module holds.
        bool is_live;
        bool is_used;                  // Live code names it.
        bool is_copied, is_redirected; // If it is both, it is one of these.
        size_t slot;                   // In the table, if it is redirected.
        struct traced_item *namesake;  // A prototype has its function's name.
    } * each;
    // May be given. Also set where the address of a copy could get out of the kernel.
    bool copies_nothing;
    size_t slot_count;
    struct code_addresses code;
    // Why the program could tell this code from a second copy of it, or NULL.
    const char *identity;
};

// Reads the items. Then set `is_elsewhere` on some.
kjit_status kjit_ptx_trace_begin(struct arena *arena, struct bytes ptx, struct ptx_trace *out);

// Marks what is needed by the kernel `symbol`, or by every kernel if that is NULL, and by the variables that
// stay.
kjit_status kjit_ptx_trace(struct arena *arena, struct ptx_trace *trace, const char *symbol);

// Gives what is live. KJIT_ERROR_UNSUPPORTED says which use of a variable cannot go through the table.
kjit_status kjit_ptx_redirect(struct arena *arena, const struct ptx_trace *trace, struct bytes *out);

// Whether the item is a variable that code or the host may write.
static inline bool kjit_ptx_holds_state(const struct ptx_item *item) {
    return kjit_ptx_is_global(item) && item->defined && kjit_symbol_may_change(item->name);
}

#endif
