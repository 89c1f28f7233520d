// Options for the host's compiler, such as -march=native. nvcc shows the macros that they define to device
// code too, so it is given them all. NVRTC can take a source that names none of those macros. The options
// stay out of the key, and such an image depends only on the groups whose macros its source names.
#ifndef KJIT_IMAGE_HOST_OPTIONS_H
#define KJIT_IMAGE_HOST_OPTIONS_H

#include "image/recipe.h"

struct host_group {
    const char *options, *macros, *other_macros; // For kjit_is_among. The last are not the group's.
};

// A set of groups has a bit for each, above those of nvcc_options. Their order is stored. The whole set also
// has the options that are in no group.
enum { HOST_GROUP_COUNT = 5, FIRST_HOST_GROUP = 8, ALL_HOST_GROUPS = 256 - FIRST_HOST_GROUP };
extern const struct host_group kjit_host_groups[HOST_GROUP_COUNT];

static inline unsigned kjit_host_group_bit(size_t index) {
    return (unsigned)FIRST_HOST_GROUP << index;
}

// Whether it may define a macro, and cannot name a file or a program, as a stored module must not.
bool kjit_host_option_is_passed(const char *option);

// The checksum of the recipe's options that are in these groups, or zero if it has none.
struct digest kjit_host_options_id(const struct recipe *recipe, unsigned groups);

// The identity of an nvcc that is given the recipe's options. With -march=native it depends on this CPU.
struct digest kjit_with_host_options(struct digest nvcc_id, const struct recipe *recipe);

// Its first option that means something else on each CPU, or NULL.
const char *kjit_native_option(const struct recipe *recipe);

#endif
