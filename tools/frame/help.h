// Prints help from the commands' tables.
#ifndef KJIT_TOOLS_FRAME_HELP_H
#define KJIT_TOOLS_FRAME_HELP_H

#include "frame/command.h"

#define KJIT_SUMMARY "Compile, cache, inspect and test CUDA kernels"

// What follows `group` and a space in the command's name, or NULL. Every command is in the group "".
const char *kjit_name_in_group(const struct command *command, const char *group);

// What follows the command's name in its usage line.
const char *kjit_synopsis(struct arena *arena, const struct command *command);

void kjit_help_group(FILE *out, const char *group);
void kjit_help_command(struct arena *arena, const struct command *command);

#endif
