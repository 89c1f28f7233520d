// Parses names such as sm_90a, and applies CUDA's rules: a cubin runs within its major version, PTX on any
// later GPU, and an `a` target only on its own. Tegra's cubins and the other GPUs' do not mix.
#include "image/arch.h"

#include "base/error.h"

#include <string.h>

kjit_status kjit_arch_parse(const char *text, struct arch *out) {
    bool ptx_only = strncmp(text, "compute_", 8) == 0;
    const char *number = ptx_only ? text + 8 : strncmp(text, "sm_", 3) == 0 ? text + 3 : "";
    size_t digits = strspn(number, "0123456789");
    const char *suffix = number + digits;
    if (digits < 2 || digits > 3 || *number == '0' || (*suffix && (!strchr("af", *suffix) || suffix[1])))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "\"%s\" is not an architecture; write it like sm_90, sm_90a or compute_80", text);
    int value = (int)strtol(number, NULL, 10);
    *out = (struct arch){value / 10, value % 10, *suffix, ptx_only};
    return KJIT_OK;
}

kjit_status kjit_arch_parse_wanted(const char *text, struct arch *out) {
    *out = (struct arch){.suffix = text && strcmp(text, NATIVE_A_ARCH) == 0 ? 'a' : 0};
    return !text || !*text || out->suffix || strcmp(text, NATIVE_ARCH) == 0 ? KJIT_OK
                                                                            : kjit_arch_parse(text, out);
}

struct arch kjit_arch_for_device(struct arch wanted, struct arch device) {
    enum { FIRST_MAJOR_WITH_SUFFIX = 9 };
    if (wanted.major) return wanted;
    if (device.major >= FIRST_MAJOR_WITH_SUFFIX) device.suffix = wanted.suffix;
    return device;
}

void kjit_arch_text(struct arch arch, char text[ARCH_TEXT_SIZE]) {
    snprintf(text, ARCH_TEXT_SIZE, "%s_%u%u%.1s", arch.ptx_only ? "compute" : "sm",
             (unsigned)arch.major % 100, (unsigned)arch.minor % 10, &arch.suffix);
}

static bool is_tegra(struct arch arch) {
    static const int NUMBERS[] = {53, 62, 72, 87, 88, 101, 110};
    for (size_t i = 0; i < sizeof NUMBERS / sizeof *NUMBERS; i++)
        if (arch.major * 10 + arch.minor == NUMBERS[i]) return true;
    return false;
}

static bool in_family(struct arch code, struct arch device) {
    if (code.major != device.major) return false;
    bool stands_alone = code.suffix == 'a' || is_tegra(code) || is_tegra(device);
    return stands_alone ? device.minor == code.minor : device.minor >= code.minor;
}

bool kjit_arch_cubin_runs_on(struct arch code, struct arch device) {
    return !code.ptx_only && in_family(code, device);
}

bool kjit_arch_ptx_runs_on(struct arch code, struct arch device) {
    if (code.suffix) return in_family(code, device);
    return device.major > code.major || (device.major == code.major && device.minor >= code.minor);
}
