// The scan for what a file includes and depends on.
#include "compile/compiled.h"

#include "compile/inputs/files.h"
#include "compile/inputs/macros.h"

static const struct {
    const char *text, *found;
} INCLUDES[] = {
    {"#include \"a\"\n  #  include <b//c> // d", "\"a\" <b//c> "},
    {"/* x\n */ # /* y */ inc\\\nlude\"a\"\n%:include <b>\n?\?=include <c>", "\"a\" <b> <c> "},
    {"// #include <a>\n/*\n#include <b>\n*/ x; #include <c>\n// \\\n#include <d>", ""},
    {"s = R\"x(\n#include <a>\n)\"\n)x\";\n#include <b>", "<b> "},
    {"n = 1'000; c = '\"'; s = \"/*\";\n#include <a>\n#error don't\n#include <b>\n// */", "<a> <b> "},
    {"#include NAME /* c */\n#include_next <a>", "NAME <a> "},
    {"#ifndef __CUDACC_RTC__\n#include <a>\n#if X\n#else\n#include <b>\n#endif\n#else\n#include "
     "<c>\n#endif\n#include <d>",
     "<c> <d> "},
    {"#if defined(X) && !defined __CUDACC__\n#include <a>\n#elif 1\n#include <b>\n#else\n#include "
     "<c>\n#endif",
     "<b> "},
    {"#if !defined(__CUDACC__) || defined(X)\n#include <a>\n#else\n#include <b>\n#endif", "<a> <b> "},
    {"#if !defined(__CUDACC__) && EITHER_OR\n#include <a>\n#endif\n#if 0 + 1\n#include <b>\n#endif",
     "<a> <b> "},
    {"#if 0\n#elif __has_include(<a>)\n#endif", "<a> "},
};

TEST_EACH(finds_the_includes_that_nvrtc_may_follow, INCLUDES) {
    struct arena arena = {0};
    struct scan scan = {0};
    const char *found = "";
    OK(kjit_scan_source(&arena, kjit_bytes(INCLUDES[_i].text), &scan));
    for (size_t i = 0; i < scan.references.count; i++) {
        const struct reference *it = &scan.references.items[i];
        if (!it->host_only) found = test_format("%s%.*s ", found, (int)it->operand.size, it->operand.data);
    }
    ck_assert_str_eq(found, INCLUDES[_i].found);
    kjit_arena_free(&arena);
}

static const struct {
    const char *text;
    bool uses_clock;
} CLOCKS[] = {
    {"x = f(1,__TIME__);", true}, {"#define WHEN __DATE__", true},   {"__TIMESTAMP__", true},
    {"x; // __TIME__", false},    {"x = \"__TIME__\";", false},      {"x = my__TIME__;", false},
    {"CAT(__TI, ME__)", true},    {"f(_, T, I, M, E, TIME)", false},
};

TEST_EACH(finds_the_clock, CLOCKS) {
    struct arena arena = {0};
    struct scan scan = {0};
    OK(kjit_scan_source(&arena, kjit_bytes(CLOCKS[_i].text), &scan));
    const char *clock;
    OK(kjit_scan_for_clock(&arena, &scan, &(struct map){0}, &clock));
    ck_assert_int_eq(clock != NULL, CLOCKS[_i].uses_clock);
    kjit_arena_free(&arena);
}

TEST(a_macro_expands_by_each_of_its_definitions) {
    struct arena arena = {0};
    struct scan scan = {0};
    struct macros macros = {0};
    OK(kjit_scan_source(
        &arena,
        kjit_bytes("#define H <DIR/x.h>\n#define DIR a\n#define DIR b/DEEP\n#define DEEP c\n#define "
                   "LOOP LOOP+\n#define QUOTE(...) #__VA_ARGS__"),
        &scan));
    for (size_t i = 0; i < scan.macros.count; i++)
        OK(kjit_macros_add(&arena, &macros, &scan.macros.items[i]));
    string_vector texts = {0};
    bool complete = true;
    OK(kjit_macros_expand(&arena, &macros, kjit_bytes("H"), &texts, &complete));
    const char *all = "";
    for (size_t i = 0; i < texts.count; i++) all = test_format("%s%s ", all, texts.items[i]);
    ck_assert_str_eq(all, "H <DIR/x.h> <b/DEEP/x.h> <b/c/x.h> <a/x.h> ");
    ck_assert(complete);
    for (const char *const *open = STRINGS("LOOP", "QUOTE(x, y.h)", "<__CUDA_ARCH__.h>"); *open; open++) {
        complete = true;
        OK(kjit_macros_expand(&arena, &macros, kjit_bytes(*open), &texts, &complete));
        ck_assert_msg(!complete, "%s", *open);
    }
    kjit_arena_free(&arena);
}

TEST(paths_shorten) {
    const char *cases[][2] = {
        {"a/./b//../c.h", "a/c.h"}, {"../a/../../b", "../../b"}, {"/a/b/../../c", "/c"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char path[32];
        snprintf(path, sizeof path, "%s", cases[i][0]);
        kjit_path_shorten(path);
        ck_assert_str_eq(path, cases[i][1]);
    }
}
