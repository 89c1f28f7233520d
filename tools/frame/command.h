// A subcommand is a table of flags and a function. Its parsing, its help, its part of the man page and its
// completions all come from the table.
#ifndef KJIT_TOOLS_FRAME_COMMAND_H
#define KJIT_TOOLS_FRAME_COMMAND_H

#include "frame/memory.h"

#include <kjit/image.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

struct command_flag {
    const char *name;
    char letter; // Or 0.
    // What the help calls its value, or NULL for a switch. Shells complete FILE, DIR, CACHE and ARCH.
    const char *value;
    bool repeats; // If not, a second value is refused.
    const char *help;
};

struct call;

struct command {
    const char *name;     // One word, or a group's and its own: "cache list".
    const char *operands; // For the usage line, or NULL. Shells complete files, or one of "a|b|c".
    size_t min_operands, max_operands;
    const char *summary;              // One line, with no full stop.
    const char *details;              // Paragraphs, one a line, or NULL.
    const struct command_flag *flags; // Ends with a zeroed element. May be NULL.
    bool takes_compiler_options;
    bool writes_code;                    // It obeys -cubin and -ptx, if --output is given.
    int (*run)(const struct call *call); // Gives the exit code.
};

// Ends with NULL.
extern const struct command *const kjit_commands[];

// A command line that fits its command's table.
struct call {
    const struct command *command;
    struct arena *arena; // Lasts until the command ends.
    string_vector operands;
    string_vector compiler_options; // Valid ones. A NULL follows the last.
    const char *code_kind;          // "cubin" or "ptx" if one is asked for, or NULL.
    string_vector *values;          // For each flag.
};

// `name` must be in the command's table.
string_vector kjit_flag_values(const struct call *call, const char *name);
const char *kjit_flag_value(const struct call *call, const char *name); // NULL if it was not given.
bool kjit_flag_given(const struct call *call, const char *name);

// These print to stderr, and give the exit code. `command` may be NULL.
int kjit_usage_error(const struct command *command, const char *format, ...) KJIT_PRINTF(2, 3);
int kjit_exit_code(kjit_status status); // Prints the last error after a failure.

// Rows that several tables share.
// clang-format off
#define FLAG_ARCH(help) {"arch", 0, "ARCH", true, help}
#define FLAG_WITH_SOURCE {"with-source", 0, NULL, false, "Keep the source and the headers that it reads, for late templates, specialising and other GPUs"}
#define FLAG_CACHE_DIR {"cache-dir", 0, "DIR", false, "Use this cache folder, not KJIT_CACHE_DIR or the default"}
#define FLAG_JSON {"json", 0, NULL, false, "Print JSON"}
#define FLAGS_MODULE                                                                                \
    {"name", 0, "NAME", false, "Name the module (default: the file's stem)"},                       \
    {"instantiate", 0, "KERNEL", true, "Instantiate a template kernel, such as 'fill<float, 4>'"},  \
    {"link", 0, "FILE", true, "Link this source, PTX, cubin or fatbin into the module"},          \
    {"compiler", 0, "COMPILER", false, "Compile with auto, nvrtc or nvcc (default: KJIT_COMPILER, or auto)"}
// clang-format on

// What FLAGS_MODULE and the compiler options say. The caller adds the rest, such as `.path`.
kjit_module_desc kjit_call_desc(const struct call *call);

// The architectures that FLAG_ARCH, -arch and -gencode name, each once. Where one of them says "native",
// NATIVE_ARCH stands for it. A malformed one is KJIT_ERROR_ARGUMENT.
kjit_status kjit_call_archs(const struct call *call, string_vector *archs);

#endif
