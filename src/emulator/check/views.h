// Holds the accesses that a kernel makes through an argument to the view that the caller gave for it.
#ifndef KJIT_EMULATOR_VIEWS_H
#define KJIT_EMULATOR_VIEWS_H

#include "bounds/ptx/arguments.h"

struct view_extent {
    uint64_t start, size;
    bool is_given;
};

// Those of one launch.
struct views {
    const struct argument_trace *trace;
    struct view_extent extents[]; // For each parameter.
};

struct warp;
struct access;

// Faults if the piece that has just been resolved leaves its view.
void kjit_emu_check_view(struct warp *warp, const struct access *access);

#endif
