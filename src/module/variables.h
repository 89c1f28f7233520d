// A module's variables, across its loaded images and its reloads. The caller holds the module's lock.
#ifndef KJIT_MODULE_VARIABLES_H
#define KJIT_MODULE_VARIABLES_H

#include "module/module.h"

struct variable {
    const struct loaded_image *loaded;
    const kjit_global_info *info;
    char *address;
};

// Finds it by its name or symbol, in the oldest image that has it.
kjit_status kjit_variable_find(const kjit_module *module, const char *name, struct variable *out);

// NULL for a variable from 0.1.0, of which only the size is known.
static inline const struct variable_type *kjit_variable_type(const kjit_image *image,
                                                             const kjit_global_info *info) {
    return image->variable_types.count ? &image->variable_types.items[info - image->globals.items] : NULL;
}

// Two sources of one module may each have a variable of one name. This tells them apart, as symbols do not
// from one compile to the next. NULL when memory runs out.
const char *kjit_variable_key(struct arena *arena, const kjit_image *image, const kjit_global_info *info);

struct byte_range {
    size_t start, end;
};

struct written_variable {
    struct variable variable;
    VECTOR(struct byte_range) ranges; // In order, and apart.
};

// Makes room, so that noting a write to `variable` cannot fail.
kjit_status kjit_written_prepare(struct generation *generation, struct variable variable,
                                 struct written_variable **out);
void kjit_written_note(struct written_variable *written, struct byte_range range);

// Copies what the host has written into `fresh`, and notes it in `next`.
kjit_status kjit_variables_carry(kjit_module *module, const struct loaded_image *fresh,
                                 struct generation *next);

// Notes that the caller has been given a variable's address.
kjit_status kjit_variable_give(kjit_module *module, struct variable variable);

// Has the addresses that were given so far refused.
void kjit_variables_revoke_addresses(kjit_module *module);

// After an unload: forgets those that the driver may now give to others.
void kjit_variables_review_addresses(kjit_module *module);

#endif
