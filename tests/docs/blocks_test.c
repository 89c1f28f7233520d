// Runs or builds every code block of the manual. Each page's blocks go in order, in one folder.
//
//   c, cpp  built and run; one with no main is the body of `fragment` in around_fragment.h
//   cuda    built with `kjit build`
//   sh      run
//   cmake   configured and built, after find_package(kjit)
//   meson   configured and built
//   make    saved as the Makefile, for a later block to run
//   python  run by tests/python/test_manual.py
//   text    not code
//
// A block whose first line is a comment that holds only a file name is saved under that name.
#include "support/test.h"

#include "base/buffer.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

struct block {
    const char *page, *language, *code, *file;
    int line;
};

static void run(const struct block *block, const char *command) {
    struct test_run result = test_shell("%s", command);
    SKIP_UNLESS(!strstr(result.err, "Install nvcc") || test_has_nvcc(), "nvcc");
    ck_assert_msg(result.exit_code == 0, "%s:%d: exit %d\n%.1000s%.2000s", block->page, block->line,
                  result.exit_code, result.out, result.err);
}

static const char *file_named_in(const char *code) {
    char name[64], end;
    bool named = sscanf(code, "// %63[A-Za-z0-9_./-]%c", name, &end) == 2 ||
                 sscanf(code, "# %63[A-Za-z0-9_./-]%c", name, &end) == 2;
    return named && end == '\n' && name[strlen(name) - 1] != '.' && strchr(name, '.')
               ? test_format("%s", name)
               : NULL;
}

static const char *as_function(const char *code) {
    struct buffer includes = {0}, body = {0};
    for (size_t length; *code; code += length) {
        length = strcspn(code, "\n") + 1;
        kjit_buffer_add(strncmp(code, "#include", 8) == 0 ? &includes : &body, code, length);
    }
    const char *text = test_format("%s#include \"%s/tests/docs/around_fragment.h\"\nstatic void "
                                   "fragment(FRAGMENT_PARAMETERS) {{\n%s}}\n",
                                   kjit_buffer_string(&includes), SOURCE_DIR, kjit_buffer_string(&body));
    kjit_buffer_free(&includes);
    kjit_buffer_free(&body);
    return text;
}

static void check_host_code(const struct block *block, bool cxx) {
    const char *compiler = cxx ? "c++ -std=c++17 -x c++" : "cc -std=c11 -x c";
    bool program = strstr(block->code, "int main(") != NULL;
    // A named file that needs a generated header is built by a later block.
    if (block->file && strstr(block->code, "#include \"")) return;
    test_write("block.code", program || block->file ? block->code : as_function(block->code));
    run(block,
        test_format("%s -Wall -Werror -Wno-unused -I. block.code $(pkg-config --cflags --libs kjit) %s",
                    compiler, program || !block->file ? "-lm -o block && ./block" : "-fsyntax-only"));
}

static void check_cmake(const struct block *block) {
    bool whole = strstr(block->code, "project(") != NULL;
    test_write("CMakeLists.txt", test_format("%s%s",
                                             whole ? ""
                                                   : "cmake_minimum_required(VERSION 3.22)\nproject(doc "
                                                     "C)\nenable_testing()\nfind_package(kjit REQUIRED)\n",
                                             block->code));
    run(block, "cmake -S . -B block.build -G Ninja && cmake --build block.build && ctest --test-dir "
               "block.build --output-on-failure");
}

static void check_meson(const struct block *block) {
    SKIP_UNLESS(test_shell("command -v meson").exit_code == 0, "meson");
    test_write("meson.build", block->code);
    run(block, "meson setup block.meson && meson compile -C block.meson");
}

// These work on the checkout itself, so it is CI that runs them.
static void check_run_by_ci(const struct block *block) {
    for (const char *line = block->code; *line; line += strcspn(line, "\n") + 1) {
        int length = (int)strcspn(line, "#\n");
        while (length && line[length - 1] == ' ') length--;
        CONTAINS(test_read(SOURCE_DIR "/.ci/run"), test_format("\n%.*s", length, line));
    }
}

static void check(const struct block *block) {
    const char *language = block->language;
    if (block->file) test_write(block->file, block->code);
    if (!strcmp(language, "c") || !strcmp(language, "cpp")) {
        check_host_code(block, language[1]);
    } else if (!strcmp(language, "cuda")) {
        if (block->file && strcmp(strrchr(block->file, '.'), ".cu") != 0) return;
        if (!block->file) test_write("block.cu", block->code);
        run(block, test_format("kjit build --arch sm_90 --cache-dir block.cache %s",
                               block->file ? block->file : "block.cu"));
    } else if (!strcmp(language, "sh") && strncmp(block->code, "tools/setup.sh", 14) == 0) {
        check_run_by_ci(block);
    } else if (!strcmp(language, "sh")) {
        test_write("block.sh", block->code);
        run(block, "bash -e block.sh");
    } else if (!strcmp(language, "cmake")) {
        check_cmake(block);
    } else if (!strcmp(language, "meson")) {
        check_meson(block);
    } else if (!strcmp(language, "make")) {
        test_write("Makefile", block->code);
    } else if (strcmp(language, "python") != 0) {
        ck_assert_msg(!strcmp(language, "text"), "%s:%d: a block's language is \"%s\"", block->page,
                      block->line, language);
    }
}

// Returns how many blocks it checked.
static int check_page(const char *page) {
    struct block block = {.page = page};
    const char *start = NULL;
    int count = 0, number = 1;
    for (const char *line = test_read(page), *end; (end = strchr(line, '\n')); line = end + 1, number++) {
        if (strncmp(line + strspn(line, " "), "```", 3) != 0) continue;
        ck_assert_msg(*line == '`', "%s:%d: the block is indented", page, number);
        if (!start) {
            block.language = test_format("%.*s", (int)(end - line - 3), line + 3);
            block.line = number;
            start = end + 1;
            continue;
        }
        block.code = test_format("%.*s", (int)(line - start), start);
        block.file = file_named_in(block.code);
        check(&block);
        start = NULL;
        count++;
    }
    return count;
}

// As GitHub names a heading: in lower case, with dashes for spaces and no other punctuation.
static bool has_anchor(const char *text, const char *anchor) {
    for (const char *at = text; (at = strstr(at, "# "));) {
        const char *wanted = anchor;
        for (at += 2; *at && *at != '\n'; at++) {
            if (!isalnum((unsigned char)*at) && !strchr(" -_", *at)) continue;
            if (*wanted != (*at == ' ' ? '-' : tolower((unsigned char)*at))) break;
            wanted++;
        }
        if (*at == '\n' && !*wanted) return true;
    }
    return false;
}

static void check_links(const char *page) {
    const char *folder = test_format("%.*s", (int)(strrchr(page, '/') - page), page);
    for (const char *link = test_read(page); (link = strstr(link, "](")); link += 2) {
        const char *target = test_format("%.*s", (int)strcspn(link + 2, ")\n"), link + 2);
        if (strpbrk(target, ": ") || !strpbrk(target, "./#")) continue;
        const char *anchor = strchrnul(target, '#');
        const char *path =
            anchor == target ? page : test_format("%s/%.*s", folder, (int)(anchor - target), target);
        ck_assert_msg(access(path, F_OK) == 0 && (!*anchor || has_anchor(test_read(path), anchor + 1)),
                      "%s links to %s, which is not there", page, target);
    }
}

EMULATOR_TEST(every_block_works_and_every_link_leads_somewhere) {
    const char *home = test_format("%s", getenv("HOME")), *prefix = test_format("%s/.local", home);
    ck_assert_int_eq(test_shell("cmake --install '%s' --prefix .local", BINARY_DIR).exit_code, 0);
    const char *lib = test_shell("printf %%s \"$(dirname \"$(find '%s' -name libkjit.so)\")\"", prefix).out;
    setenv("CMAKE_PREFIX_PATH", prefix, 1);
    setenv("PKG_CONFIG_PATH", test_format("%s/pkgconfig", lib), 1);
    setenv("LD_LIBRARY_PATH", lib, 1);

    glob_t pages;
    ck_assert_int_eq(glob(SOURCE_DIR "/{*,docs/*,cache/*}.md", GLOB_BRACE, NULL, &pages), 0);
    int blocks = 0;
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        // Each page starts as from a checkout that has been built.
        const char *folder = test_format("%s/page%zu", home, i);
        ck_assert_int_eq(test_shell("mkdir -p '%s/build' && cd '%s' && ln -s '%s' build/release", folder,
                                    folder, BINARY_DIR)
                             .exit_code,
                         0);
        ck_assert_int_eq(chdir(folder), 0);
        setenv("KJIT_CACHE_DIR", test_format("%s/kjit-cache", folder), 1);
        check_links(pages.gl_pathv[i]);
        blocks += check_page(pages.gl_pathv[i]);
    }
    globfree(&pages);
    ck_assert_int_gt(blocks, 0);
}
