// kjit completion: writes a shell's completions from the commands' tables.
#include "frame/help.h"
#include "frame/parse.h"

#include <ctype.h>
#include <string.h>

#define ARCHS "sm_75 sm_80 sm_86 sm_89 sm_90 sm_90a sm_100 sm_120 compute_75 compute_80 compute_90 native"

// What may stand as a flag's value or as an operand.
struct completion {
    bool files, folders;
    const char *words; // Or NULL.
};

static struct completion choice_for(struct arena *arena, const char *placeholder) {
    if (!placeholder) return (struct completion){0};
    if (strstr(placeholder, "FILE") || strstr(placeholder, "CACHE"))
        return (struct completion){.files = true};
    if (strstr(placeholder, "DIR")) return (struct completion){.folders = true};
    if (strcmp(placeholder, "ARCH") == 0) return (struct completion){.words = ARCHS};
    if (!islower((unsigned char)*placeholder)) return (struct completion){0};
    char *words = kjit_text(arena, "%s", placeholder);
    for (char *bar = words; (bar = strchr(bar, '|'));) *bar = ' ';
    return (struct completion){.words = words};
}

// `text` up to its first aside, less the characters that a shell's quoting or syntax would take.
static const char *plain(struct arena *arena, const char *text) {
    struct buffer out = {0};
    for (; *text && *text != ',' && *text != ':' && strncmp(text, " (", 2) != 0; text++)
        if (!strchr("\"$`\\[]", *text)) kjit_buffer_add(&out, text, 1);
    return kjit_text_take(arena, &out);
}

// A command, or a group of them, as the word that follows `group`.
struct command_word {
    const char *text, *summary;
    bool is_group;
};

typedef VECTOR(struct command_word) word_vector;

static word_vector words_after(struct arena *arena, const char *group) {
    word_vector words = {0};
    for (const struct command *const *command = kjit_commands; *command; command++) {
        const char *name = kjit_name_in_group(*command, group);
        if (!name) continue;
        struct command_word word = {kjit_text(arena, "%.*s", (int)strcspn(name, " "), name),
                                    plain(arena, (*command)->summary), strchr(name, ' ') != NULL};
        if (word.is_group) word.summary = kjit_text(arena, "Look after the %s", word.text);
        if (!words.count || strcmp(words.items[words.count - 1].text, word.text) != 0)
            APPEND(arena, &words, word);
    }
    return words;
}

// Calls `write` for the top level and for each group.
static void each_level(struct arena *arena, void (*write)(const char *group, word_vector words)) {
    word_vector top = words_after(arena, "");
    for (size_t i = 0; i < top.count; i++)
        if (top.items[i].is_group) write(top.items[i].text, words_after(arena, top.items[i].text));
    write("", top);
}

static void bash_offer(struct completion choice) {
    if (choice.words) printf(" words='%s'", choice.words);
    if (choice.files || choice.folders) printf(" compopt -o %s", choice.files ? "default" : "dirnames");
    printf(" ;;\n");
}

static void bash_level(const char *group, word_vector words) {
    printf("    '%s ') words='--help --version", group);
    for (size_t i = 0; i < words.count; i++) printf(" %s", words.items[i].text);
    printf("' ;;\n");
}

static void bash(struct arena *arena) {
    printf("# shellcheck shell=bash\n"
           "_kjit() {\n"
           "    local current=$2 previous=$3 words=\n"
           "    # Readline splits --arch=sm_90 at the sign.\n"
           "    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi\n"
           "    if [[ $current == = ]]; then current=; fi\n"
           "    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n");
    for (const struct command *const *command = kjit_commands; *command; command++) {
        const struct command_flag *flag;
        printf("    '%s '*)\n        case $previous:$current in\n", (*command)->name);
        for (size_t i = 0; (flag = kjit_command_flag(*command, i)); i++) {
            if (!flag->value) continue;
            printf("        --%s:*%s)", flag->name,
                   flag->letter ? kjit_text(arena, " | -%c:*", flag->letter) : "");
            bash_offer(choice_for(arena, flag->value));
        }
        printf("        *:-*) words='");
        for (size_t i = 0; (flag = kjit_command_flag(*command, i)); i++)
            printf("%s--%s", i ? " " : "", flag->name);
        printf("' ;;\n        *)");
        bash_offer(choice_for(arena, (*command)->operands));
        printf("        esac\n        ;;\n");
    }
    each_level(arena, bash_level);
    printf("    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\n"
           "complete -F _kjit kjit\n");
}

static const char *zsh_action(struct arena *arena, const char *placeholder) {
    struct completion choice = choice_for(arena, placeholder);
    if (choice.words) return kjit_text(arena, "(%s)", choice.words);
    return choice.files ? "_files" : choice.folders ? "_files -/" : " ";
}

static void zsh_flag(struct arena *arena, const struct command_flag *flag, const char *spelling) {
    printf(" \\\n            \"%s%s[%s]", flag->repeats ? "*" : "", spelling, plain(arena, flag->help));
    if (flag->value) printf(":%s:%s", flag->value, zsh_action(arena, flag->value));
    printf("\"");
}

static void zsh_level(const char *group, word_vector words) {
    printf("    '%s ')\n        local -a choices=(", group);
    for (size_t i = 0; i < words.count; i++)
        printf("\n            \"%s:%s\"", words.items[i].text, words.items[i].summary);
    printf(")\n        _describe command choices\n        ;;\n");
}

static void zsh(struct arena *arena) {
    printf("#compdef kjit\n_kjit() {\n    case \"${words[2,CURRENT-1]} \" in\n");
    for (const struct command *const *at = kjit_commands; *at; at++) {
        const struct command *command = *at;
        int depth = strchr(command->name, ' ') ? 2 : 1;
        printf("    '%s '*)\n        shift %d words\n        (( CURRENT -= %d ))\n        _arguments -S",
               command->name, depth, depth);
        const struct command_flag *flag;
        for (size_t i = 0; (flag = kjit_command_flag(command, i)); i++) {
            zsh_flag(arena, flag, kjit_text(arena, "--%s%s", flag->name, flag->value ? "=" : ""));
            if (flag->letter)
                zsh_flag(arena, flag, kjit_text(arena, "-%c%s", flag->letter, flag->value ? "+" : ""));
        }
        if (command->operands)
            printf(" \\\n            \"*:argument:%s\"", zsh_action(arena, command->operands));
        printf("\n        ;;\n");
    }
    each_level(arena, zsh_level);
    printf("    esac\n}\n"
           "# It works both as a file in fpath and sourced.\n"
           "if [[ $funcstack[1] == _kjit ]]; then _kjit \"$@\"; else compdef _kjit kjit; fi\n");
}

static void fish_offer(struct completion choice) {
    if (choice.words) printf(" -a '%s'", choice.words);
    if (choice.folders) printf(" -a '(__fish_complete_directories)'");
    printf(choice.files ? " -F\n" : " -f\n");
}

static void fish_level(const char *group, word_vector words) {
    for (size_t i = 0; i < words.count; i++)
        printf("complete -c kjit -n \"__kjit_after '%s '\" -f -a %s -d \"%s\"\n", group, words.items[i].text,
               words.items[i].summary);
}

static void fish(struct arena *arena) {
    printf("function __kjit_after\n"
           "    set -l words (commandline -opc)\n"
           "    string match -q -- $argv[1] \"$words[2..-1] \"\n"
           "end\n");
    each_level(arena, fish_level);
    for (const struct command *const *command = kjit_commands; *command; command++) {
        const char *start = kjit_text(arena, "complete -c kjit -n \"__kjit_after '%s *'\"", (*command)->name);
        struct completion operands = choice_for(arena, (*command)->operands);
        // Forcing files here would offer them as every flag's value too.
        if (!operands.files) {
            printf("%s", start);
            fish_offer(operands);
        }
        const struct command_flag *flag;
        for (size_t i = 0; (flag = kjit_command_flag(*command, i)); i++) {
            printf("%s -l %s -d \"%s\"", start, flag->name, plain(arena, flag->help));
            if (flag->letter) printf(" -s %c", flag->letter);
            printf(flag->value ? " -r" : "\n");
            if (flag->value) fish_offer(choice_for(arena, flag->value));
        }
    }
}

static int run(const struct call *call) {
    static const struct {
        const char *name;
        void (*write)(struct arena *);
    } shells[] = {{"bash", bash}, {"zsh", zsh}, {"fish", fish}};
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (strcmp(shells[i].name, call->operands.items[0]) != 0) continue;
        shells[i].write(call->arena);
        return EXIT_DONE;
    }
    return kjit_usage_error(call->command, "unknown shell \"%s\"; name bash, zsh or fish",
                            call->operands.items[0]);
}

const struct command kjit_completion_command = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print a shell's completions",
    .details = "Where they are not installed, source what this prints.",
    .run = run,
};
