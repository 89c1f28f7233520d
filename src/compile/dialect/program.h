// The user's files, taken apart, and what has been decided about each part.
#ifndef KJIT_COMPILE_DIALECT_PROGRAM_H
#define KJIT_COMPILE_DIALECT_PROGRAM_H

#include "compile/dialect/declarations.h"
#include "compile/dialect/diagnostics.h"
#include "compile/dialect/dialect.h"

struct source_file {
    const struct named_bytes *given;
    struct outline outline;
    declaration_vector declarations;
    declaration_vector in_macros; // Of macros that make kernels, and perhaps their launchers too.
    // Host code is looked for only in the source and in headers that the compiler has objected to. A
    // library that is fit for NVRTC is best left alone.
    bool suspect;
};

struct program {
    struct arena *arena;
    struct source_file *files;
    size_t file_count;
    struct outline options; // The -D options as macros, and the instantiations as code.
    struct map macros;      // For kjit_word_marks.
    struct map wanted;      // Names that device code turned out to need.
    struct map live;        // Names that what is kept mentions, as of the last kjit_sort_declarations.
    bool wants_all;         // A name is needed, and the compiler does not say which.
    bool has_host_code;
};

// Outlines the files. Declarations wait for kjit_program_parse, which only a failed compile needs.
kjit_status kjit_program_read(struct arena *arena, const struct unit *unit, struct program *out);
kjit_status kjit_program_parse(struct program *program);

// The file that the log calls `name`, or NULL if it is not the user's.
struct source_file *kjit_program_file(const struct program *program, struct bytes name);

// The words of the user's line that `error` is about, as `*count` words from the result on.
const struct word *kjit_error_words(const struct program *program, const struct compile_error *error,
                                    size_t *count);

// Where an ignored function or variable declares `name`, or NULL.
const struct word *kjit_host_name(const struct program *program, struct bytes name,
                                  const struct source_file **file);

// Whether something else that is kept could be taken for `declaration`, were that gone.
bool kjit_has_namesake(const struct program *program, const struct declaration *declaration);

// Whether `#include <header>` may mean one of the user's files.
bool kjit_program_has_header(const struct program *program, struct bytes header);

// Gives each declaration its fate.
kjit_status kjit_sort_declarations(struct program *program);

// Learns from an error that is left once the evident host code is gone: either the declaration that holds
// it can go too, or something that went is needed. False in `*learned` if neither is news.
kjit_status kjit_blame(struct program *program, const struct compile_error *error, bool *learned);

// Whether the error is about a function that looks like a kernel, but is not marked as one.
bool kjit_is_unmarked_kernel(const struct program *program, const struct compile_error *error);

bool kjit_include_is_ignored(const struct program *program, struct bytes header);

// The file with host code blanked out, or its own text if it has none.
kjit_status kjit_rewrite(const struct program *program, const struct source_file *file, struct bytes *out);

// Names a character that only looks like ASCII, if one is on the line of an error. Else leaves `*out` alone.
kjit_status kjit_advise_on_characters(const struct program *program, const error_vector *errors,
                                      const char **out);

// Says where host code is the cause of `errors`, and what to do. "" if it is not.
kjit_status kjit_advise(const struct program *program, const error_vector *errors, const char **out);

static inline bool names_has(const struct map *names, struct bytes name) {
    return kjit_map_get(names, name.data, name.size);
}

static inline kjit_status names_add(struct arena *arena, struct map *names, struct bytes name) {
    return kjit_map_put(arena, names, name.data, name.size, names) ? KJIT_OK : FAIL_NO_MEMORY();
}

#endif
