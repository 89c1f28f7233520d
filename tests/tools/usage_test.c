// Command lines, help, the man page and completions.
#include "tools/command.h"

static const struct {
    const char *arguments, *message;
} misuses[] = {
    {"", "Usage: kjit COMMAND"},
    {"cache", "Usage: kjit cache COMMAND"},
    {"biuld", "unknown command \"biuld\""},
    {"''", "unknown command \"\""},
    {"cache wipe", "unknown command \"cache wipe\""},
    {"--version now", "unexpected argument \"now\""},
    {"info now", "unexpected argument \"now\""},
    {"info -DX=1", "unknown option \"-DX=1\""},
    {"info --js", "unknown option \"--js\""},
    {"info --json=yes", "takes no value"},
    {"cache clear k", "unexpected argument \"k\""},
    {"cache clear --cache-dir ''", "--cache-dir needs a value"},
    {"cache clear --dry-run", "unknown option"},
    {"cache prune --max-size lots", "--max-size is \"lots\""},
    {"cache prune --older-than 30", "like 90m"},
    {"cache prune --older-than 99999999999999999999d", "like 90m"},
    {"completion tcsh", "unknown shell"},
    {"inspect", "FILE is missing"},
    {"inspect k.cu k.cu", "unexpected argument"},
    {"inspect k.cu --arch sm_80,sm_90", "one architecture"},
    {"inspect k.kjit -DX", "takes no -DX"},
    {"inspect k.kjit --arch sm_80", "takes no --arch"},
    {"build --arch sm_80", "name a file or folder"},
    {"build k.cu --arch", "--arch needs a value"},
    {"build k.cu --cache-dir --json", "--cache-dir needs a value"},
    {"build k.cu --arch 80", "\"80\" is not an architecture"},
    {"build k.cu --arch sm_80,", "\"\" is not an architecture"},
    {"build k.cu -arch=hopper", "\"hopper\" is not an architecture"},
    {"build k.cu --arch sm_80 --dry", "unknown compiler option \"--dry\""},
    {"build k.cu --arch sm_80 -I", "-I needs a value"},
    {"build k.cu --arch sm_80 -m32", "not supported"},
    {"build k.cu --arch sm_80 -j0", "a number from 1 up"},
    {"build k.cu --arch sm_80 -j 2x", "a number from 1 up"},
    {"build k.cu --arch sm_80 --jobs=-1", "a number from 1 up"},
    {"build k.cu --arch sm_80 -j 1 -j 2", "--jobs is given twice"},
    {"build k.cu b.cu --arch sm_80 --name x", "--name is for one module"},
    {"build k.cu --arch sm_80,sm_90 -o k.kjit", "one architecture"},
    {"build k.cu --arch sm_80 -o k.kjit -n", "takes no --output"},
    {"build b.cu --arch sm_80 -o k.cu", "k.cu is not a saved module"},
    {"build k.cu --arch sm_80 --from old", "takes no files"},
    {"build --arch sm_80 --from old -DX", "compiler options"},
};

TEST_EACH(misuse_exits_with_2_and_does_nothing, misuses) {
    test_write("k.cu", SCALE);
    struct test_run run = EXITS(2, "kjit %s", misuses[_i].arguments);
    CONTAINS(run.err, misuses[_i].message);
    ck_assert_str_eq(run.out, "");
    PRINTS("k.cu\n", "ls");
    ck_assert_str_eq(test_read("k.cu"), SCALE);
}

// Leaves the commands' names in the file `commands`, one a line.
static void list_commands(void) {
    EXITS(0, "kjit --help | sed -n 's/^  \\([a-z]*\\( [a-z][a-z]*\\)\\?\\)  .*/\\1/p' >commands");
    CONTAINS(test_read("commands"), "build\n");
    CONTAINS(test_read("commands"), "cache verify\n");
}

TEST(every_command_has_help_and_a_version) {
    list_commands();
    PRINTS("kjit " KJIT_VERSION "\n", "kjit --version");
    PRINTS("kjit " KJIT_VERSION "\n", "kjit cache --version");
    CONTAINS(EXITS(0, "kjit cache -h").out, "\n  prune ");
    CONTAINS(EXITS(0, "kjit help cache prune").out, "--older-than AGE");
    PRINTS("", "while read -r c; do kjit $c --help | grep -q \"^Usage: kjit $c\" && "
               "kjit $c --version | grep -q '^kjit " KJIT_VERSION "$' || echo $c; done <commands");
}

TEST(man_page_and_docs_have_every_flag_and_variable) {
    list_commands();
    EXITS(0, "kjit manual | sed 's/\\\\-/-/g' >page && cat '%s'/docs/*.md >docs", SOURCE_DIR);
    EXITS(0,
          "while read -r c; do echo \"kjit $c\"; kjit $c --help | sed -n 's/^  ....\\(--[a-z-]*\\).*/\\1/p'; "
          "done <commands >names");
    EXITS(0, "grep -rhoE '(kjit_env\\(|settle_switch\\(.*)\"KJIT_[A-Z_]+' '%s/src' | sed 's/.*\"//' >>names",
          SOURCE_DIR);
    CONTAINS(test_read("names"), "\n--dry-run\n");
    CONTAINS(test_read("names"), "\nKJIT_NO_CACHE\n");
    PRINTS("", "sort -u names | while read -r n; do for f in page docs; do "
               "grep -qFe \"$n\" $f || echo \"$f lacks $n\"; done; done");
}

TEST(examples_in_the_man_page_run) {
    test_write("modules/blur.cu", SCALE);
    EXITS(0, "kjit manual | sed -n '/^.EX/,/^.EE/{/^\\./d; s/\\\\-/-/g; p}' >examples");
    CONTAINS(EXITS(0, "sh -e examples").out, "3 of 3 entries sound");
}

TEST(output_that_cannot_be_written_is_a_failure) {
    CONTAINS(EXITS(1, "kjit manual >/dev/full").err, "cannot write the output");
    CONTAINS(EXITS(1, "kjit cache list --json >/dev/full").err, "cannot write the output");
}

static const struct {
    const char *line, *offered;
} completions[] = {
    {"kjit bu", "build"},
    {"kjit cac", "cache"},
    {"kjit cache v", "verify"},
    {"kjit cache prune --ol", "--older-than"},
    {"kjit build k.cu --dr", "--dry-run"},
    {"kjit build --arch sm_7", "sm_75"},
    {"kjit completion f", "fish"},
};

TEST_EACH(bash_completes, completions) {
    test_write("try.bash", "source <(kjit completion bash)\n"
                           "COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1))\n"
                           "_kjit kjit \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"\n"
                           "echo \"${COMPREPLY[@]}\"\n");
    PRINTS(test_format("%s\n", completions[_i].offered), "bash try.bash %s", completions[_i].line);
}

TEST_EACH(zsh_completes, completions) {
    SKIP_UNLESS(test_shell("command -v zsh").exit_code == 0, "zsh");
    // zsh completes only at a terminal, so this types the line and a tab, and runs it with kjit as echo.
    test_write("try.zsh", "kjit completion zsh >_kjit\n"
                          "zmodload zsh/zpty && zpty z zsh -f\n"
                          "zpty -w z 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'\n"
                          "zpty -w z 'kjit() { print -r -- ${${@[-1]}%=} >typed; exit }; print rea\"\"dy'\n"
                          "zpty -r z seen '*ready*'\n"
                          "zpty -w z \"$1\"$'\\t'\n"
                          "while zpty -r z seen; do :; done; cat typed\n");
    PRINTS(test_format("%s\n", completions[_i].offered), "TERM=xterm zsh -f try.zsh '%s'",
           completions[_i].line);
}

TEST_EACH(fish_completes, completions) {
    SKIP_UNLESS(test_shell("command -v fish").exit_code == 0, "fish");
    PRINTS(test_format("%s\n", completions[_i].offered),
           "fish -N -c 'kjit completion fish | source; complete -C \"%s\"' | cut -f1 | head -1",
           completions[_i].line);
}
