// Makes what the compiler and the linker say fit for the user.
#ifndef KJIT_COMPILE_MESSAGES_H
#define KJIT_COMPILE_MESSAGES_H

#include "compile/stage.h"

// Whether an error in `log` may be the probe's doing.
bool kjit_log_blames_probe(const char *log);

// Leaves out what is about the probe, and gives files the names that the user knows.
kjit_status kjit_log_tidy(struct arena *arena, const struct stage *stage, const char **log);

// Turns "file(12): error" into "file:12: error", as editors expect, and symbols into names.
kjit_status kjit_log_present(struct arena *arena, const char **log);

kjit_status kjit_fail_compile(const struct recipe *recipe, const char *log, const char *advice);

#endif
