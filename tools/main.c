// Finds the subcommand and runs it.
#include "frame/help.h"
#include "frame/parse.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

// In the order of the help. Each is defined as kjit_NAME_command, in the file of its name.
// clang-format off
#define COMMANDS(X) \
    X(build) X(header) X(embed) X(test) X(tune) X(inspect) X(info) \
    X(cache_list) X(cache_verify) X(cache_prune) X(cache_clear) X(completion) X(manual)
// clang-format on

#define DECLARE(name) extern const struct command kjit_##name##_command;
#define ADDRESS(name) &kjit_##name##_command,
COMMANDS(DECLARE)
const struct command *const kjit_commands[] = {COMMANDS(ADDRESS) NULL};

static int print_version(void) {
    printf("kjit %s\n", kjit_version());
    return EXIT_DONE;
}

static int run(struct arena *arena, const struct command *command, int argc, char **argv) {
    struct call call = {.command = command, .arena = arena};
    if (kjit_call_parse(&call, argc, argv) != KJIT_OK)
        return kjit_usage_error(command, "%s", kjit_last_error());
    if (kjit_flag_given(&call, "help")) {
        kjit_help_command(arena, command);
        return EXIT_DONE;
    }
    return kjit_flag_given(&call, "version") ? print_version() : command->run(&call);
}

// `argv[1]` names a command in `group`, or another group.
static int dispatch(struct arena *arena, const char *group, int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : NULL;
    if (!word) {
        kjit_help_group(stderr, group);
        return EXIT_USAGE;
    }
    for (const struct command *const *command = kjit_commands; *command; command++) {
        const char *name = kjit_name_in_group(*command, group);
        if (name && strcmp(name, word) == 0) return run(arena, *command, argc - 1, argv + 1);
        if (!*group && *word && kjit_name_in_group(*command, word))
            return dispatch(arena, word, argc - 1, argv + 1);
    }
    bool help = !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
    if (!help && strcmp(word, "--version") != 0)
        return kjit_usage_error(NULL, "unknown command \"%s%s%s\"", group, *group ? " " : "", word);
    // "kjit help build" is "kjit build --help".
    if (argc > 2 && help && argv[2][0] != '-') {
        memmove(argv + 1, argv + 2, (size_t)(argc - 2) * sizeof *argv);
        argv[argc - 1] = kjit_text(arena, "--help");
        return dispatch(arena, group, argc, argv);
    }
    if (argc > 2) return kjit_usage_error(NULL, "unexpected argument \"%s\"", argv[2]);
    if (!help) return print_version();
    kjit_help_group(stdout, group);
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    // A write past `ulimit -f` then fails like any other.
    signal(SIGXFSZ, SIG_IGN);
    struct arena arena = {0};
    int code = dispatch(&arena, "", argc, argv);
    kjit_arena_free(&arena);
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout)) return code;
    fprintf(stderr, "kjit: cannot write the output%s%s\n", errno ? ": " : "", errno ? strerror(errno) : "");
    return EXIT_FAILED;
}
