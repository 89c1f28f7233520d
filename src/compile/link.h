// Runs nvJitLink once.
#ifndef KJIT_COMPILE_LINK_H
#define KJIT_COMPILE_LINK_H

#include "compile/parts.h"
#include "compile/toolkit.h"

struct link_input {
    enum part_kind kind;
    const char *name;
    struct bytes contents;
};

// Gives the cubin, and what the linker said. Fails with the whole log.
kjit_status kjit_link(struct arena *arena, const struct compile_request *request,
                      const struct link_input *inputs, size_t count, struct bytes *cubin, const char **log);

// After a link has failed: adds what the joined `ptx` leaves undefined to the message, and fails again.
// Older releases name it only on stderr.
kjit_status kjit_link_name_missing(struct arena *arena, struct bytes ptx);

#endif
