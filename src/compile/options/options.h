// Reads compiler options, as NVRTC or nvcc takes them, into one canonical form.
#ifndef KJIT_COMPILE_OPTIONS_OPTIONS_H
#define KJIT_COMPILE_OPTIONS_OPTIONS_H

#include "image/recipe.h"

struct options {
    string_vector flags;        // For NVRTC, in order, by their long names: "--define-macro=X=1". No paths.
    string_vector include_dirs; // As written, in search order: the host's -I, nvcc's, then each -isystem.
    string_vector pre_includes; // As written, in order.
    string_vector archs;        // The value of each -arch, as written.
    string_vector targets;      // Each architecture that -gencode or -code names, once.
    // The last -arch, or else the only target, as written. NULL leaves the choice to the device, as
    // `-arch=native` and `-arch=all` do.
    const char *arch;
    unsigned nvcc_options;      // As a recipe has them.
    string_vector host_options; // The same.
    const char *host_compiler;  // The last -ccbin, as written, or NULL.
    string_vector outputs;      // The options that ask nvcc for a kind of file, with no dash: "cubin", "c".
    string_vector dropped;      // What NVRTC is not given, because it concerns the host.
};

// `arguments` ends with NULL, and may be NULL. All strings in `out` are the arena's. An option that is
// unknown, malformed or cannot be honoured is KJIT_ERROR_ARGUMENT.
kjit_status kjit_options_parse(struct arena *arena, const char *const *arguments, struct options *out);

// True for an option whose value is the next argument, such as a bare "-I" or "-gencode".
bool kjit_option_takes_next(const char *argument);

// The same arguments, ending with NULL, less those that name an absolute path or a program. A header to read
// first keeps its file's name.
kjit_status kjit_options_drop_absolute_paths(struct arena *arena, const char *const *arguments,
                                             string_vector *out);

// The name of the macro that a canonical -D or -U option is about. Empty for any other option.
struct bytes kjit_macro_option_name(const char *option);

#endif
