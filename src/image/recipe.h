// A recipe is all that the user asked for, in canonical form. Its memory is its maker's arena's.
#ifndef KJIT_IMAGE_RECIPE_H
#define KJIT_IMAGE_RECIPE_H

#include "base/arena.h"
#include "base/hash.h"
#include "image/stamp.h"

struct named_bytes {
    const char *name;
    struct bytes contents;
};

// Folders that the user's headers are searched in. They are known by number, and their paths stay out
// of the key, so that a cache survives a move.
//   0      the source's own folder; "" for a string, where every search is in vain
//   1...   each other folder that the recipe names, in order: -I, and those of linked source files
enum { ROOT_SOURCE = 0 };

// A file that the source or a linked part was read from, as it was on disk.
struct recipe_file {
    const char *path; // Absolute.
    struct digest digest;
    struct stamp stamp;
};

enum compiler { COMPILER_AUTO, COMPILER_NVRTC, COMPILER_NVCC };

// Options that only nvcc heeds. They stay out of the key, so that a command line for nvcc shares its entry
// with a plain one wherever they make no difference.
enum { NVCC_RELAXED_CONSTEXPR = 1, NVCC_CXX11 = 2, NVCC_ANY_HOST = 4 };

struct recipe {
    // The key is the checksum of these.
    const char *name;
    const char *file_name; // With no folder. For a string, the name and ".cu".
    struct bytes source;
    string_vector options;     // As NVRTC takes them, less the architecture. Folders are root numbers.
    string_vector instantiate; // Evenly spaced, sorted, and each once.
    VECTOR(struct named_bytes) headers; // In memory, sorted by name.
    VECTOR(struct named_bytes) link;    // In order. A name has no folder, and its ending gives the kind.
    struct bytes assertions;            // Compiled after the source. May be zero.
    enum compiler compiler;

    // Stored, so that the recipe can be built again, but not in the key.
    string_vector roots; // Absolute paths.
    unsigned nvcc_options;
    string_vector host_options; // In order. See host_options.h.

    // Not stored.
    VECTOR(struct recipe_file) files; // They tell whether the recipe would be the same if it were made again.
    const char *host_compiler;        // What -ccbin names, or NULL. No file may make kjit run a program.
};

// How `options` are spelled.
#define OPTION_INCLUDE_PATH "--include-path=" // Then a root's number.
#define OPTION_PRE_INCLUDE "--pre-include="   // Then "ROOT:name", or ":name" for one to search for.

#define OPTION_ASSEMBLE "--kjit-assemble" // The source is PTX, and the image has only a cubin.

#define OPTION_DEFINE "--define-macro="
#define OPTION_UNDEFINE "--undefine-macro="
#define OPTION_PTXAS "--ptxas-options="
#define OPTION_STANDARD "--std=c++"
#define OPTION_NO_WARNINGS "--disable-warnings"
#define OPTION_DEFAULT_DEVICE "--device-as-default-execution-space"
#define OPTION_DEBUG "--device-debug"
#define OPTION_LINE_INFO "--generate-line-info"
#define OPTION_LTO "--dlink-time-opt"
#define RELOCATABLE_OR_NOT "--relocatable-device-code="
#define OPTION_RELOCATABLE RELOCATABLE_OR_NOT "true"

// The last option that starts with `start`, or NULL.
const char *kjit_recipe_option(const struct recipe *recipe, const char *start);

// The checksum of the options outside the key, of those that an image's choice says that it depends on.
struct digest kjit_recipe_heeded_id(const struct recipe *recipe, unsigned heeded);

// A deep copy.
kjit_status kjit_recipe_copy(struct arena *arena, const struct recipe *from, struct recipe *to);

// Gives `to` a copy of what `from` has outside the key: the same recipe, perhaps in another place.
kjit_status kjit_recipe_relocate(struct arena *arena, const struct recipe *from, struct recipe *to);

#endif
