// Writes the synopsis and the flags, and fills each description to the width of a line.
#include "frame/help.h"

#include "frame/parse.h"

#include <string.h>

enum { WIDTH = 79, HELP_COLUMN = 28 };

const char *kjit_name_in_group(const struct command *command, const char *group) {
    size_t size = strlen(group);
    if (!size) return command->name;
    return strncmp(command->name, group, size) == 0 && command->name[size] == ' ' ? command->name + size + 1
                                                                                  : NULL;
}

const char *kjit_synopsis(struct arena *arena, const struct command *command) {
    return kjit_text(arena, "%s%s%s%s", command->operands ? " " : "",
                     command->operands ? command->operands : "", command->flags ? " [OPTION]..." : "",
                     command->takes_compiler_options ? " [COMPILER-OPTION]..." : "");
}

// Fills lines from `column`, where the cursor is. A line break in `text` starts a paragraph.
static void fill(const char *text, int column, int indent) {
    if (column > indent - 2 && column) column = printf("\n") - 1;
    for (int size; *text; text += size + (text[size] != '\0')) {
        size = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + size > WIDTH) column = printf("\n") - 1;
        column += printf("%*s%.*s", column <= indent ? indent - column : 1, "", size, text);
        if (text[size] == '\n') column = printf("\n\n") - 2;
    }
    printf("\n");
}

void kjit_help_group(FILE *out, const char *group) {
    const char *space = *group ? " " : "";
    fprintf(out, "Usage: kjit %s%sCOMMAND [ARGUMENT]...\n%s\n", group, space,
            *group ? "" : KJIT_SUMMARY ".\n");
    for (const struct command *const *command = kjit_commands; *command; command++) {
        const char *name = kjit_name_in_group(*command, group);
        if (name) fprintf(out, "  %-14s%s\n", name, (*command)->summary);
    }
    fprintf(out, "\nSee 'kjit %s%sCOMMAND --help', or 'man kjit'. --version prints the version.\n", group,
            space);
}

void kjit_help_command(struct arena *arena, const struct command *command) {
    printf("Usage: kjit %s%s\n%s.\n\n", command->name, kjit_synopsis(arena, command), command->summary);
    if (command->details) {
        fill(command->details, 0, 0);
        printf("\n");
    }
    const struct command_flag *flag;
    for (size_t i = 0; (flag = kjit_command_flag(command, i)); i++) {
        int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        column += printf("--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
        fill(kjit_text(arena, "%s%s", flag->help, flag->repeats ? ". May be repeated" : ""), column,
             HELP_COLUMN);
    }
    if (command->takes_compiler_options)
        printf("\nCompiler options are written as for nvcc or NVRTC: -DN=4, -I include, -G.\n");
}
