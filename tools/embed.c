// kjit embed: a module as C source, with its bindings.
#include "bindings/generate.h"

static int run(const struct call *call) {
    const char *source = kjit_flag_value(call, "output"), *header = kjit_flag_value(call, "header");
    if (!source || !header) return kjit_usage_error(call->command, "give both --output and --header");
    return kjit_generate(call, header, source);
}

const struct command kjit_embed_command = {
    .name = "embed",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a module and its bindings as C, to build into a program",
    .details = "The C file holds the code for each architecture. The program then starts on those GPUs with "
               "no toolkit, "
               "cache or source tree. With --with-source it also compiles for any other.",
    .flags =
        (const struct command_flag[]){
            {"output", 'o', "FILE", false, "Write the module to this C file"},
            {"header", 0, "FILE", false, "Write the bindings to this header"},
            FLAG_ARCH("Embed code for this architecture (default: PTX for the oldest that compiles)"),
            FLAG_WITH_SOURCE,
            FLAGS_BINDINGS,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
