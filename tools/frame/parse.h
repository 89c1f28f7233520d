// Reads a command line against a command's table.
#ifndef KJIT_TOOLS_FRAME_PARSE_H
#define KJIT_TOOLS_FRAME_PARSE_H

#include "frame/command.h"

// The command's own flags, then --help and --version. NULL past the last one.
const struct command_flag *kjit_command_flag(const struct command *command, size_t index);

// `argv[0]` is skipped. `call` comes with its command and arena. Misuse is KJIT_ERROR_ARGUMENT.
kjit_status kjit_call_parse(struct call *call, int argc, char **argv);

#endif
