// A PTX module: its variables, set up in device memory, and its functions, whose bodies are not yet decoded.
#ifndef KJIT_EMULATOR_MODULE_H
#define KJIT_EMULATOR_MODULE_H

#include "base/map.h"
#include "emulator/instruction.h"
#include "ptx/items.h"

struct symbol {
    struct bytes name;
    bool defined;
    size_t index;            // Among the module's.
    uint64_t address;        // Of a function, or of a global or constant variable that is defined.
    struct routine *routine; // NULL for a variable.
    struct ptx_declaration variable;
    struct ptx_reader initial; // At a variable's initial value, or zeroed.
};

struct source_file {
    uint32_t number;
    const char *path;
    struct bytes text;    // Empty where the image lacks it.
    bool toolkit;         // Not the user's, so a message names the line that called it.
    bool is_memcpy_async; // It is part of cuda::memcpy_async, whose callers cannot tell if it uses a bulk
                          // copy.
    bool trusts_shuffles; // It lets a shuffle or a vote order its accesses to shared memory.
};

struct ptx_module {
    struct arena arena;
    const char *text;
    struct map names;
    struct map inner_variables; // The global and constant ones in functions, by where the text declares them.
    VECTOR(struct symbol *) symbols;
    VECTOR(struct source_file) files;
    VECTOR(struct bytes) texts; // All of the user's source that the image has.
    size_t constant_bytes;
};

// Copies `text`. `module` starts zeroed. Free its arena whether or not this succeeds.
kjit_status kjit_emu_module_parse(struct ptx_module *module, struct bytes text);

// Gives the variables their memory, which is `owner`'s, and their initial values.
kjit_status kjit_emu_module_place(struct ptx_module *module, const void *owner);

// Frees that memory, also after a failure.
void kjit_emu_module_unplace(struct ptx_module *module);

static inline struct symbol *find_symbol(const struct ptx_module *module, struct bytes name) {
    return kjit_map_get(&module->names, name.data, name.size);
}

// `name` is the very token of its declaration.
static inline struct symbol *find_inner_variable(const struct ptx_module *module, struct bytes name) {
    return kjit_map_get(&module->inner_variables, (const char *)&name.data, sizeof name.data);
}

#endif
