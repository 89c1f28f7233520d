// An image is all that a compile yields. It is a plain value: with it nothing needs NVRTC again.
#ifndef KJIT_IMAGE_IMAGE_H
#define KJIT_IMAGE_IMAGE_H

#include "base/hash.h"
#include "base/types/layout.h"
#include "image/arch.h"
#include "image/recipe.h"
#include "image/stamp.h"

#include <kjit/image.h>

#include <stdatomic.h>

enum input_base {
    INPUT_USER,     // Under the recipe's root number `root`.
    INPUT_TOOLKIT,  // Under include folder number `root`: the toolkit's, then the host compiler's.
    INPUT_ABSOLUTE, // Named by an absolute path.
};

// One place where the compiler looked, or might have looked, for a header.
struct input {
    enum input_base base;
    uint32_t root;
    const char *path;     // From the root, as spelled: it may hold "..".
    bool present;         // False for a search in vain. A folder counts as absent, unless `path` ends in /.
    struct digest digest; // Of the file's bytes as they are on disk.
    struct stamp stamp;
    struct bytes contents; // Kept for all but the toolkit's files, so the recipe can be built without them.
    // Where another input has the same text: 1 more than the index of the first input that is this very file.
    // Else 0.
    uint32_t file_number;
};

// What would compile a recipe here. Found without loading NVRTC.
struct toolchain {
    const char *version;        // For people, such as "NVRTC 13.0".
    struct digest compiler;     // The compiler's and linker's builds, and variables that steer them.
    struct digest additions;    // Whatever kjit adds: stand-in headers, options, its way of compiling.
    string_vector include_dirs; // Not stored. They last as long as the process.
};

// Which compiler made an image, and why. All zero in one from before there was a choice.
struct choice {
    enum compiler compiler;
    const char *version; // Such as "nvcc 13.0".
    const char *reason;
    unsigned nvcc_options; // Which of the recipe's would change the code, and which groups of the host's.

    // For nvcc alone.
    struct digest nvcc_id;    // The builds of it, its parts and the host compiler.
    const char *preprocessor; // The program that the host compiler ran.
    string_vector host_dirs;  // The host compiler's include folders.
};

// Of each parameter's value or pointee. Empty where all are plain numbers, or pointers to them.
struct param_layouts {
    struct layout *items;
    size_t count, capacity;
};

struct variable_type {
    struct layout layout;
    struct digest unseen; // Of its members' declarations, where the layout lacks some. Else zero.
};

enum source_state {
    SOURCE_PRIVATE, // The image has it, and a save leaves it out.
    SOURCE_SHIPPED, // A save takes it.
    SOURCE_ABSENT,
};

struct kjit_image {
    struct arena arena; // Owns the image and all that it points to.
    atomic_size_t references;
    kjit_image *lender;   // Owns some of it instead, if it is set.
    kjit_image_info info; // A view of the rest, for users. Filled by kjit_image_seal.
    char arch_text[ARCH_TEXT_SIZE];

    struct recipe recipe;
    struct arch arch;
    struct toolchain toolchain;
    struct choice choice;
    VECTOR(struct input) inputs;
    const char *uncacheable; // Why `inputs` may not be the whole truth, or NULL. Such an image is not cached.

    struct bytes ptx, cubin; // Either may be empty.
    const char *log;         // With the names of names.h. `info` has it with real paths.
    VECTOR(kjit_kernel_info) kernels;
    VECTOR(kjit_global_info) globals;
    // One for each kernel, and for each variable. Empty in an image from 0.1.0.
    VECTOR(struct param_layouts) param_layouts;
    VECTOR(struct variable_type) variable_types;
    string_vector instantiated; // The symbol that each of `recipe.instantiate` lowered to.

    // How long it last took to get, and whether that was by a compile. For the profile, and not stored.
    _Atomic int64_t obtain_ns;
    atomic_bool was_compiled;

    bool was_patched; // An older kjit overwrote what it took for a path in the kernels' data.
    bool is_entry;    // It was read with the stamps that only a cache keeps.
    enum source_state source;
    VECTOR(struct digest) unread; // The contents of the headers that a save leaves out.
};

// Makes an empty image with one reference, which kjit_image_free drops.
kjit_status kjit_image_create(kjit_image **out);

// Makes an image with all that `lender` has, without copying.
kjit_status kjit_image_borrow(kjit_image *lender, kjit_image **out);

// Ends the making of an image. It must not change afterwards.
void kjit_image_seal(kjit_image *image, kjit_origin origin);

kjit_image *kjit_image_retain(kjit_image *image);

#define HOW_TO_SHIP_SOURCE "make it with --with-source (WITH_SOURCE in CMake, or .with_source in code)"

#endif
