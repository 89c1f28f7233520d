// GPU architectures, and which code runs on which.
#ifndef KJIT_IMAGE_ARCH_H
#define KJIT_IMAGE_ARCH_H

#include <kjit/status.h>

#include <stdbool.h>

struct arch {
    int major, minor; // 0 for no architecture.
    char suffix;      // 'a' for that one chip, 'f' for its family, or 0.
    bool ptx_only;    // compute_XX.
};

enum { ARCH_TEXT_SIZE = 16 };

kjit_status kjit_arch_parse(const char *text, struct arch *out);

// These leave the number to the device. The second asks for its `a` target, where it has one.
#define NATIVE_ARCH "native"
#define NATIVE_A_ARCH "native-a"

// Also takes those two, NULL and "", and gives them no number.
kjit_status kjit_arch_parse_wanted(const char *text, struct arch *out);

// Gives `wanted` the device's number, if it has none.
struct arch kjit_arch_for_device(struct arch wanted, struct arch device);

void kjit_arch_text(struct arch arch, char text[ARCH_TEXT_SIZE]);

static inline bool kjit_arch_equal(struct arch a, struct arch b) {
    return a.major == b.major && a.minor == b.minor && a.suffix == b.suffix && a.ptx_only == b.ptx_only;
}

// Of two that both run, the higher is the better: newer code, and then code for one chip or family.
static inline int kjit_arch_rank(struct arch arch) {
    return 3 * (10 * arch.major + arch.minor) + (arch.suffix == 'a' ? 2 : arch.suffix == 'f');
}

bool kjit_arch_cubin_runs_on(struct arch code, struct arch device);
bool kjit_arch_ptx_runs_on(struct arch code, struct arch device);

#endif
