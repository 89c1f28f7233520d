// Findings that the user knows of, and has listed in a file:
//
//     line   = [kind " " where] ["#" comment]
//     kind   = "race" | "wait" | "unwritten" | "barrier"
//     where  = path ":" number | kernel
#ifndef KJIT_EMULATOR_WAIVERS_H
#define KJIT_EMULATOR_WAIVERS_H

#include "emulator/check/findings.h"

#include <kjit/emulator.h>

struct waiver {
    kjit_waiver counts;
    enum finding_kind kind;
    const char *name; // A kernel's, or the end of a path.
    uint32_t line;    // 0 for a kernel.
};

// `out` starts zeroed. Free its arena whether or not these succeed.
kjit_status kjit_emu_waivers_read(struct waivers *out, const char *path);
kjit_status kjit_emu_waivers_parse(struct waivers *out, const char *path, struct bytes text);

// Whether a waiver matches the running kernel or one of the places. Each that does counts it.
bool kjit_emu_waive(struct run *run, enum finding_kind kind, uint32_t place, uint32_t other_place);

// Whether any waiver names the place's line, or a call that it was inlined at.
bool kjit_emu_has_waiver(struct run *run, uint32_t place);

void kjit_emu_waivers_log(const struct waivers *waivers, kjit_log_level setting);

#endif
