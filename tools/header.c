// kjit header: typed bindings for a module's kernels.
#include "bindings/generate.h"

static int run(const struct call *call) {
    return kjit_generate(call, kjit_flag_value(call, "output"), NULL);
}

const struct command kjit_header_command = {
    .name = "header",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a C header with a typed function for each kernel",
    .details =
        "The header is C11 and C++17. It declares the structs and enums that the kernels take, and asserts "
        "their layouts. Its function NAME_load refuses source in which they have since changed.",
    .flags =
        (const struct command_flag[]){
            {"output", 'o', "FILE", false, "Write to this file, not to stdout"},
            FLAG_ARCH("Read the layouts from a compile for this architecture (default: sm_90)"),
            FLAGS_BINDINGS,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
