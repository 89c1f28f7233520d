// getopt_long reads the command's own flags. Any other option is set aside for the compiler, and is checked
// by the library's parser.
#include "frame/parse.h"

#include "base/base.h"
#include "compile/compile.h"

#include <getopt.h>
#include <string.h>

// What getopt returns for a table's first flag, clear of every letter.
enum { FIRST_CODE = 256 };

static const struct command_flag EVERYWHERE[] = {
    {"help", 'h', NULL, false, "Print this help"},
    {"version", 0, NULL, false, "Print kjit's version"},
};

const struct command_flag *kjit_command_flag(const struct command *command, size_t index) {
    size_t own = 0;
    while (command->flags && command->flags[own].name) own++;
    if (index < own) return &command->flags[index];
    return index - own < COUNT_OF(EVERYWHERE) ? &EVERYWHERE[index - own] : NULL;
}

string_vector kjit_flag_values(const struct call *call, const char *name) {
    size_t index = 0;
    while (strcmp(kjit_command_flag(call->command, index)->name, name) != 0) index++;
    return call->values[index];
}

const char *kjit_flag_value(const struct call *call, const char *name) {
    string_vector values = kjit_flag_values(call, name);
    return values.count ? values.items[0] : NULL;
}

bool kjit_flag_given(const struct call *call, const char *name) {
    return kjit_flag_values(call, name).count > 0;
}

static bool compiler_knows(struct arena *arena, const char *argument) {
    struct options unused;
    return kjit_option_takes_next(argument) ||
           kjit_options_parse(arena, (const char *[]){argument, NULL}, &unused) == KJIT_OK;
}

// Whole names alone count: an abbreviation would break when a flag is added, or hide a compiler's option.
static bool is_own_flag(const struct call *call, const char *argument) {
    const struct command_flag *flag;
    for (size_t i = 0; (flag = kjit_command_flag(call->command, i)); i++) {
        size_t size = strcspn(argument + 2, "=");
        if (argument[1] == '-' && size == strlen(flag->name) && !strncmp(argument + 2, flag->name, size))
            return true;
        if (argument[1] != flag->letter) continue;
        // -j8 is ours, and -jtd=50 is not.
        return !argument[2] || (flag->value && !(call->command->takes_compiler_options &&
                                                 compiler_knows(call->arena, argument)));
    }
    return false;
}

struct getopt_tables {
    const char *letters;
    VECTOR(struct option) names;
};

static struct getopt_tables make_tables(const struct call *call) {
    struct getopt_tables tables = {.letters = "+:"};
    const struct command_flag *flag;
    for (int i = 0; (flag = kjit_command_flag(call->command, (size_t)i)); i++) {
        APPEND(
            call->arena, &tables.names,
            (struct option){flag->name, flag->value ? required_argument : no_argument, NULL, FIRST_CODE + i});
        if (flag->letter)
            tables.letters =
                kjit_text(call->arena, "%s%c%s", tables.letters, flag->letter, flag->value ? ":" : "");
    }
    APPEND(call->arena, &tables.names, (struct option){0});
    return tables;
}

static kjit_status take_flag(struct call *call, const struct getopt_tables *tables, int argc, char **argv) {
    const char *argument = argv[optind];
    int code = getopt_long(argc, argv, tables->letters, tables->names.items, NULL);
    if (code == '?') return FAIL(KJIT_ERROR_ARGUMENT, "option %s takes no value", argument);
    // In "--cache-dir --json" the folder was left out, as by a variable that is not set.
    if (code == ':' || (optarg && (!*optarg || (optarg == argv[optind - 1] && *optarg == '-'))))
        return FAIL(KJIT_ERROR_ARGUMENT, "option %s needs a value", argument);
    size_t index = code >= FIRST_CODE ? (size_t)(code - FIRST_CODE) : 0;
    while (code < FIRST_CODE && kjit_command_flag(call->command, index)->letter != code) index++;
    const struct command_flag *flag = kjit_command_flag(call->command, index);
    if (flag->value && !flag->repeats && call->values[index].count)
        return FAIL(KJIT_ERROR_ARGUMENT, "option --%s is given twice", flag->name);
    APPEND(call->arena, &call->values[index], optarg);
    return KJIT_OK;
}

static kjit_status take_compiler_option(struct call *call, int argc, char **argv) {
    const char *argument = argv[optind++];
    if (!call->command->takes_compiler_options)
        return FAIL(KJIT_ERROR_ARGUMENT, "unknown option \"%s\"", argument);
    APPEND(call->arena, &call->compiler_options, argument);
    // A bare -Werror is the host's, and has no value.
    bool takes_next = kjit_option_takes_next(argument) && optind < argc;
    if (takes_next && strcmp(argument, "-Werror") == 0)
        takes_next = argv[optind][0] != '-' && !strpbrk(argv[optind], "./") && strchr(argv[optind], '-');
    if (takes_next) APPEND(call->arena, &call->compiler_options, argv[optind++]);
    return KJIT_OK;
}

static bool has_flag(const struct command *command, const char *name) {
    const struct command_flag *flag;
    for (size_t i = 0; (flag = kjit_command_flag(command, i)) && strcmp(flag->name, name) != 0;) i++;
    return flag;
}

// Those that any build line has, such as -c, do no harm as long as no file is named.
static kjit_status take_outputs(struct call *call, string_vector outputs) {
    bool names_file = has_flag(call->command, "output") && kjit_flag_given(call, "output");
    for (size_t i = 0; i < outputs.count; i++) {
        const char *kind = outputs.items[i];
        if (!names_file && !kjit_is_among(kjit_bytes(kind), "cubin ptx fatbin")) continue;
        bool is_obeyed =
            names_file && call->command->writes_code && kjit_is_among(kjit_bytes(kind), "cubin ptx");
        if (!is_obeyed || (call->code_kind && strcmp(call->code_kind, kind) != 0))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "option -%s asks for a file that this command would not write; `kjit build -o FILE` "
                        "writes a saved module, or with -cubin or -ptx its code",
                        kind);
        call->code_kind = kind;
    }
    return KJIT_OK;
}

static kjit_status check(struct call *call) {
    const struct command *command = call->command;
    if (call->operands.count < command->min_operands)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is missing", command->operands);
    if (call->operands.count > command->max_operands)
        return FAIL(KJIT_ERROR_ARGUMENT, "unexpected argument \"%s\"",
                    call->operands.items[command->max_operands]);
    struct options options;
    TRY(kjit_options_parse(call->arena, call->compiler_options.items, &options));
    TRY(take_outputs(call, options.outputs));
    const char *dropped = "";
    for (size_t i = 0; i < options.dropped.count; i++) {
        const char *option = options.dropped.items[i];
        if (!call->code_kind || strcmp(option + strspn(option, "-"), call->code_kind) != 0)
            dropped = kjit_text(call->arena, "%s %s", dropped, option);
    }
    if (*dropped)
        fprintf(stderr, "kjit: note: these are for the host, and can at most set macros:%s\n", dropped);
    return KJIT_OK;
}

kjit_status kjit_call_parse(struct call *call, int argc, char **argv) {
    struct getopt_tables tables = make_tables(call);
    call->values = kjit_new(call->arena, tables.names.count, sizeof *call->values);
    for (bool only_operands = false; optind < argc;) {
        const char *argument = argv[optind];
        if (only_operands || argument[0] != '-' || !argument[1]) {
            APPEND(call->arena, &call->operands, argument);
            optind++;
        } else if (strcmp(argument, "--") == 0) {
            only_operands = true;
            optind++;
        } else {
            TRY(is_own_flag(call, argument) ? take_flag(call, &tables, argc, argv)
                                            : take_compiler_option(call, argc, argv));
        }
    }
    APPEND(call->arena, &call->compiler_options, NULL);
    call->compiler_options.count--;
    return kjit_flag_given(call, "help") || kjit_flag_given(call, "version") ? KJIT_OK : check(call);
}
