// kjit manual: writes the man page from the commands' tables.
#include "frame/help.h"
#include "frame/variables.h"

#include <ctype.h>

static const char OPENING[] =
    "kjit compiles CUDA C source with NVRTC or nvcc and keeps the result in a cache, from which programs "
    "that "
    "use the kjit library load it. Building needs a CUDA toolkit and no GPU. Running from a cache needs a "
    "driver and "
    "no toolkit.\n"
    "Every command takes --help and --version. After --, every argument is a file.\n"
    "Compiler options are written as for nvcc or NVRTC. Those for the host, such as -O3, "
    "are named in a note, and an unknown one is an error.";

static const char EXAMPLES[] = "kjit build modules --arch sm_80 --arch sm_90 --cache-dir shipped\n"
                               "kjit build --from shipped --arch sm_86 --cache-dir shipped\n"
                               "kjit cache verify --cache-dir shipped\n"
                               "kjit inspect modules/blur.cu --arch sm_90 -DRADIUS=4";

// One line of roff. A line break in `text` becomes `between`.
static void roff(const char *text, const char *between) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n')) fputs("\\&", stdout);
        switch (*at) {
        case '\n': fputs(between, stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\\': fputs("\\e", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '~': fputs("\\(ti", stdout); break;
        default: putchar(*at);
        }
    }
}

static void paragraphs(const char *text) {
    roff(text, "\n.PP\n");
    printf("\n");
}

// `bold` and `italic`, which may be NULL, make the tag.
static void item(const char *bold, const char *italic, const char *text) {
    printf(".TP\n\\fB");
    roff(bold, "");
    printf("\\fR");
    if (italic) printf(" \\fI%s\\fR", italic);
    printf("\n");
    paragraphs(text);
}

static void describe(struct arena *arena, const struct command *command) {
    printf(".SS kjit %s\n", command->name);
    paragraphs(kjit_text(arena, "%s. %s", command->summary, command->details ? command->details : ""));
    for (const struct command_flag *flag = command->flags; flag && flag->name; flag++)
        item(flag->letter ? kjit_text(arena, "-%c, --%s", flag->letter, flag->name)
                          : kjit_text(arena, "--%s", flag->name),
             flag->value, kjit_text(arena, "%s.%s", flag->help, flag->repeats ? " May be repeated." : ""));
}

static int run(const struct call *call) {
    printf(".TH KJIT 1 \"\" \"kjit " KJIT_VERSION
           "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nkjit \\- %c%s\n.SH SYNOPSIS\n",
           tolower(KJIT_SUMMARY[0]), &KJIT_SUMMARY[1]);
    for (const struct command *const *command = kjit_commands; *command; command++) {
        printf("%s\\fBkjit %s\\fR", command == kjit_commands ? "" : ".br\n", (*command)->name);
        paragraphs(kjit_synopsis(call->arena, *command));
    }
    printf(".SH DESCRIPTION\n");
    paragraphs(OPENING);
    printf(".SH COMMANDS\n");
    for (const struct command *const *command = kjit_commands; *command; command++)
        describe(call->arena, *command);
    printf(".SH ENVIRONMENT\n");
    for (const struct environment_variable *variable = kjit_variables; variable->name; variable++)
        item(variable->name, NULL, kjit_text(call->arena, "%s.", variable->help));
    printf(".SH EXIT STATUS\n");
    item("0", NULL, "All went well.");
    item("1", NULL, "Something failed.");
    item("2", NULL, "The command line is wrong, and nothing was done.");
    printf(".SH EXAMPLES\n.EX\n");
    roff(EXAMPLES, "\n");
    printf("\n.EE\n.SH SEE ALSO\n");
    paragraphs("The manual, in share/doc/kjit/docs, and the library's reference, in include/kjit.");
    return EXIT_DONE;
}

const struct command kjit_manual_command = {
    .name = "manual",
    .summary = "Print the man page",
    .details = "Where it is not installed, read it with: kjit manual | man -l -",
    .run = run,
};
