// One call of an algorithm, on its way from the caller's texts and operands to launches.
//
// An algorithm fills in a call, and has call.c check it and find its plan: the module that was built for such
// a call. source.c writes that module where there is none yet, and texts.c reads the caller's texts for it.
// arrays.c checks the memory. All of this uses kjit only through its public API.
#ifndef KJIT_OPS_ALGORITHM_CALL_H
#define KJIT_OPS_ALGORITHM_CALL_H

#include "base/buffer.h"

#include <kjit/algorithm.h>
#include <kjit/library.h>

enum { MOST_OPERANDS = 64, MOST_KERNELS = 3, MOST_CONSTANTS = 8, MOST_OWN_PARAMETERS = 10 };

// As in modules/algorithms/warp.cuh.
enum { BLOCK_THREADS = 256 };

// Of those that a call has, the first is evaluated for every i.
enum text { TEXT_STATEMENT, TEXT_CONDITION, TEXT_KEY, TEXT_VALUE, TEXT_OPERATOR, TEXT_IDENTITY, TEXTS };

// Such as "the value".
extern const char *const kjit_text_roles[TEXTS];

// An algorithm's kernels, as source. Each takes the operands and then its own parameters, and its body has
// the problem as `kjit_p`.
struct form {
    const char *header;                    // In modules/algorithms.
    const char *constants[MOST_CONSTANTS]; // Macros for the call's constants.
    const char *declarations;
    struct kernel_form {
        const char *name, *bounds, *parameters, *body;
        bool has_output; // Its own parameters follow `kjit_result *kjit_out`.
        bool has_restrict;
    } kernels[MOST_KERNELS];
};

// How the texts use a pointer, as far as reading them shows.
struct use {
    bool only_at_i;  // Only ever as x[i].
    bool at_every_i; // As x[i], under no condition.
    bool is_bare;    // With no subscript, or beside a cast to a reference, so it may lose its const.
    bool is_shared;  // As x[i] and at another index, and read. A write would race, so it is const.
    bool may_cast;   // Its text may cast something to a pointer or a reference.
    bool goes_back;  // As in x[-1 - i] or x - 1, so it may be the end of an array.
};

struct plan {
    kjit_module *module;
    kjit_kernel *kernels[MOST_KERNELS];
    const char *names[MOST_OPERANDS];
    struct use uses[MOST_OPERANDS];
    bool is_in_doubt; // A macro, a reference or a lambda may hide other uses. So may any header.
};

struct call {
    const char *name; // The macro's.
    kjit_device *device;
    kjit_stream *stream;
    size_t count;
    const struct form *form;
    int constants[MOST_CONSTANTS];
    const char *texts[TEXTS];
    const kjit_operand *out; // Its elements are the type `kjit_result`. May be NULL.
    uint64_t writable;       // A bit for each operand that the texts may write through.

    // From kjit_call_begin.
    bool is_recording;
    const kjit_operand *operands[MOST_OPERANDS];
    size_t operand_count;
    const char *spelling;                 // The macro's last text and what follows it, as written.
    size_t spelled_count, settings_place; // How many things follow, and which of them is KJIT_USING.
    kjit_module_desc settings;

    const struct plan *plan;
};

#define REFUSE(call, format, ...) FAIL(KJIT_ERROR_ARGUMENT, "%s: " format, (call)->name, __VA_ARGS__)

static inline size_t kjit_divide_up(size_t count, size_t by) {
    return count / by + (count % by != 0);
}

static inline size_t kjit_clamp(size_t x, size_t low, size_t high) {
    x = x < high ? x : high;
    return x > low ? x : low;
}

static inline bool kjit_call_has_options(const struct call *call) {
    const kjit_module_desc *settings = &call->settings;
    return (settings->options && *settings->options) || (settings->more_options && *settings->more_options);
}

// call.c

kjit_status kjit_call_begin(struct call *call, const kjit_operand *operands, size_t count);

// Sets `call->plan`. Builds it if the device has none for these texts, types and constants, or if one of its
// headers has been edited.
kjit_status kjit_call_plan(struct call *call);

// Launches one of the plan's kernels on the call's stream, with the operands and then `own`.
kjit_status kjit_call_launch(const struct call *call, int kernel, size_t blocks, int threads,
                             size_t shared_bytes, const kjit_arg *own, size_t own_count);

#define LAUNCH(call, kernel, blocks, threads, shared_bytes, ...)                             \
    kjit_call_launch(call, kernel, blocks, threads, shared_bytes, (kjit_arg[]){__VA_ARGS__}, \
                     sizeof((kjit_arg[]){__VA_ARGS__}) / sizeof(kjit_arg))

// Arguments for LAUNCH. Each lasts to the end of the block.
#define NUMBER(x) ((kjit_arg){&(uint64_t){x}, {.kind = KJIT_KIND_UNSIGNED, .size = sizeof(uint64_t)}})
#define ADDRESS(x) ((kjit_arg){&(const void *){x}, {.kind = KJIT_KIND_POINTER, .size = sizeof(void *)}})

// source.c

// Whether it is a pointer, and no texture's or surface's handle.
bool kjit_operand_is_array(const kjit_operand *operand);

// The kind of a value, or of a pointer's elements. It knows the 16-bit floats by their names too.
kjit_kind kjit_operand_kind(const kjit_operand *operand);

// Whether a pointer's elements are integers or floating numbers that a GPU has.
bool kjit_operand_is_real(const kjit_operand *operand);

// The device's name for that type, or NULL where it has none.
const char *kjit_operand_type(const kjit_operand *operand);

// Writes the call's module and loads it. A compiler's errors are retold in the caller's terms.
kjit_status kjit_source_load(const struct call *call, const struct plan *plan, kjit_module **out);

// texts.c

// Checks that each text keeps within its place in the source, and gives the plan its names and uses.
kjit_status kjit_texts_read(const struct call *call, struct arena *arena, struct plan *plan);

// arrays.c

// Bytes that a call reads or writes.
struct array {
    const char *role;
    uintptr_t start, end;
    size_t element_size;
    kjit_extent region;
};

// Refuses what is no pointer to elements of a known size that can be written.
kjit_status kjit_output_check(const struct call *call, const kjit_operand *out, const char *role);

// Checks an output of `count` elements. Only with `may_be_host` can it be out of the device's reach.
kjit_status kjit_output_find(const struct call *call, const kjit_operand *out, size_t count, const char *role,
                             bool may_be_host, struct array *found);

kjit_status kjit_outputs_apart(const struct call *call, const struct array *a, const struct array *b);

// Which overlaps of an output with the inputs give the right result.
enum overlap {
    OVERLAP_NONE,
    OVERLAP_IN_PLACE, // With an input of the same address and element size, which is read only at i.
    OVERLAP_ANY,      // It is written after all has been read.
};

// Whether an output may overlap an input, and whether it may where the texts do not show.
struct overlaps {
    bool any, unseen;
};

// Checks the operands that are pointers, and their overlap with `out`, which it adds to `*found`.
kjit_status kjit_inputs_check(const struct call *call, const struct array *out, enum overlap allowed,
                              struct overlaps *found);

// For a statement's operands. `*are_apart` says that no memory can be reached through two of them. Each of
// `*clashing` may share elements with another at different i, and so is safe only if neither is written.
kjit_status kjit_operands_compare(const struct call *call, bool *are_apart, uint64_t *clashing);

#endif
