// The environment variables that kjit reads, for `kjit info` and the man page.
#ifndef KJIT_TOOLS_FRAME_VARIABLES_H
#define KJIT_TOOLS_FRAME_VARIABLES_H

struct environment_variable {
    const char *name, *help;
};

// Ends with a zeroed element.
extern const struct environment_variable kjit_variables[];

#endif
