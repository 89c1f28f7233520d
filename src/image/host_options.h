// Options for the host's compiler that define macros, such as -march=native. nvcc shows those macros to
// device code too. Few sources test them, so the options stay out of the key. Each belongs to a group, and an
// image depends only on the groups whose macros its source names.
#ifndef KJIT_IMAGE_HOST_OPTIONS_H
#define KJIT_IMAGE_HOST_OPTIONS_H

#include "image/recipe.h"

struct host_group {
    const char *options, *macros; // For kjit_is_among.
};

// A set of groups has a bit for each, above those of nvcc_options. Their order is stored.
enum { HOST_GROUP_COUNT = 5, FIRST_HOST_GROUP = 8, ALL_HOST_GROUPS = 256 - FIRST_HOST_GROUP };
extern const struct host_group kjit_host_groups[HOST_GROUP_COUNT];

static inline unsigned kjit_host_group_bit(size_t index) {
    return (unsigned)FIRST_HOST_GROUP << index;
}

bool kjit_host_option_is_in(struct bytes option, unsigned groups);

// The checksum of the recipe's options that are in these groups, or zero if it has none.
struct digest kjit_host_options_id(const struct recipe *recipe, unsigned groups);

// `id`, joined with what this CPU can do if one of those options is like -march=native.
struct digest kjit_host_options_with_cpu(const struct recipe *recipe, unsigned groups, struct digest id);

#endif
