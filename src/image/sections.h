// What each section of a stored image holds. cache/README.md has the grammar.
#ifndef KJIT_IMAGE_SECTIONS_H
#define KJIT_IMAGE_SECTIONS_H

#include "image/codec.h"
#include "image/image.h"

struct section {
    // A reader must know a tag that starts with a capital, and may skip any other.
    char tag[5];
    bool local;       // Means something only on this machine, so a saved image leaves it out.
    bool only_if_set; // It is left out where it would be empty.
    void (*code)(struct codec *codec, kjit_image *image);
};

// In the order in which they are stored.
extern const struct section kjit_sections[];
extern const size_t kjit_section_count;

// The members of a recipe that are in its key. Nothing may follow them.
void kjit_code_recipe_key(struct codec *codec, struct recipe *recipe);

// The checksum of all that the user asked for, which names the recipe's folder in a cache.
kjit_status kjit_recipe_key(const struct recipe *recipe, struct digest *key);

// The checksum of the toolchain and the inputs, which tells apart the images of one recipe.
kjit_status kjit_image_state(const kjit_image *image, struct digest *state);

#endif
