// The names under which the compilers see files. They hold nothing of the builder's folders, so the same
// project gives the same code and the same stored log anywhere.
//
// A file of the user's is named by its path from its search root: "detail/tile.cuh". If another text has
// that name already, the root's number goes before it. The system's folders are seen through descriptors.
#ifndef KJIT_IMAGE_NAMES_H
#define KJIT_IMAGE_NAMES_H

#include "base/map.h"
#include "image/image.h"

// The stage has the first descriptor. The toolkit's include folders follow, and then the host compiler's. The
// user's own folders have theirs only where the compiler has to search them itself.
#define DESCRIPTORS "/proc/self/fd/"
#define STAGE DESCRIPTORS "200"
enum { STAGE_FD = 200, FIRST_SYSTEM_FD = 201, FIRST_ROOT_FD = 300 };

// Debuggers and profilers open the files that the code names, so with -lineinfo or -G it has real paths.
static inline bool kjit_recipe_names_folders(const struct recipe *recipe) {
    return kjit_recipe_option(recipe, OPTION_DEBUG) || kjit_recipe_option(recipe, OPTION_LINE_INFO);
}

struct named_file {
    const char *name;
    const char *path; // For people to open. The name, where there is no file.
    struct bytes text;
};

struct file_names {
    struct arena *arena;
    const struct recipe *recipe;
    struct map by_name, by_path;
};

// Names the recipe's own texts.
kjit_status kjit_names_begin(struct file_names *names, struct arena *arena, const struct recipe *recipe);

// Names a file that is present and not the toolkit's. Adding one again gives the same name.
kjit_status kjit_names_add(struct file_names *names, const struct input *input, const char **name);

// All the names that the image was compiled with.
kjit_status kjit_names_of_image(struct file_names *names, struct arena *arena, const kjit_image *image);

// The user's file that a name in line information stands for, or NULL.
const struct named_file *kjit_names_find(const struct file_names *names, const char *name);

// The name that a #line of the user's gave, where a name in line information stands for one. Else NULL.
const char *kjit_names_given_by_line(const kjit_image *image, const char *name);

// Gives the places in a compiler's messages the paths that an editor can open.
kjit_status kjit_names_reveal(const struct file_names *names, string_vector system_dirs, const char **log);

// Drops each "." and "x/.." from `path`, in place.
void kjit_path_shorten(char *path);

#endif
