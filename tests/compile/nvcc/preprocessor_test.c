// Holds the two preprocessors together. A seeded generator writes small programs of macros. All that the scan
// leaves with NVRTC go into one file, in which both compilers turn what each expands to into a string.
#include "compile/nvcc/values.h"

#include "base/buffer.h"
#include "compile/meaning/differences.h"

enum { PROGRAMS = 3000, MACROS = 4 };

static uint64_t state;

static unsigned below(unsigned limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((state >> 32) * limit >> 32);
}

static const char *pick(const char *const *list) {
    unsigned count = 0;
    while (list[count]) count++;
    return list[below(count)];
}
#define PICK(...) pick(STRINGS(__VA_ARGS__))

// The macros are A to D, and each may use the earlier ones and itself. Only a variadic one is given a list,
// and one that pastes only single words, so that every program is valid.
static const struct form {
    const char *params, *names[4];
    unsigned least, most; // Of its arguments.
} FORMS[] = {
    {"", {"x"}, 0, 0},      {"(a)", {"a"}, 1, 1},      {"(a, b)", {"a", "b"}, 2, 2},
    {"(...)", {"x"}, 1, 3}, {"(a, ...)", {"a"}, 1, 3}, {"(a, rest...)", {"a"}, 1, 3},
};

struct program {
    struct buffer text;
    const struct form *forms[MACROS];
    bool pastes[MACROS];
    unsigned count;
    const struct form *inside; // Of the macro whose body is being written, or NULL.
};

static const char *list_name(const struct form *form) {
    return !form || form->most < 3 ? NULL : strstr(form->params, "rest") ? "rest" : "__VA_ARGS__";
}

static void write_terms(struct program *program, int depth);

static void write_call(struct program *program, unsigned macro, int depth) {
    const struct form *form = program->forms[macro];
    const char *list = list_name(program->inside);
    kjit_buffer_format(&program->text, " %c%s", 'A' + macro, form->most ? "(" : "");
    for (unsigned i = 0, count = form->least + below(form->most - form->least + 1); i < count; i++) {
        kjit_buffer_text(&program->text, !i ? "" : program->inside || below(6) ? PICK(",", ", ") : ",\n");
        if (program->pastes[macro]) kjit_buffer_text(&program->text, PICK("x", "y1", "2", ""));
        if (!program->pastes[macro]) write_terms(program, depth + 1);
    }
    if (form->most == 3 && list && !program->pastes[macro] && below(2))
        kjit_buffer_format(&program->text, ", %s%s", PICK("", "", "##"), list);
    kjit_buffer_text(&program->text, form->most ? ")" : "");
}

static void write_terms(struct program *program, int depth) {
    const struct form *inside = program->inside;
    for (unsigned count = below(12) ? 1 + below(2) : 0; count--;) {
        unsigned kind = below(10);
        if (kind < 4 && program->count && depth < 3)
            write_call(program, below(program->count), depth);
        else if (kind == 4 && inside && strchr(inside->params, 'a'))
            kjit_buffer_format(&program->text, " #%s", pick(inside->names));
        else if (kind == 5 && list_name(inside))
            kjit_buffer_format(&program->text, PICK(" f(0, ##%s)", " f(%s)", " #%s"), list_name(inside));
        else if (kind < 8 && inside)
            kjit_buffer_format(&program->text, " %s ", pick(inside->names));
        else
            kjit_buffer_text(&program->text, PICK(" x", " 1 ", "+", " - ", "(y)", " \"s\\n\"", " 'c'", "/**/",
                                                  " 1.5e+3 ", " __LINE__ ", " D "));
    }
}

static void write_condition(struct buffer *text, int depth) {
    if (depth == 3 || !below(3))
        return kjit_buffer_text(text, PICK("0", "1", "2", "-1", "7u", "3L", "0xffffffff", "0x7fffffff",
                                           "4294967295", "0xffffffffffffffff", "017", "0b11", "true", "x",
                                           "defined A", "defined(x)", "'a'", "u'a'", "INT_MAX", "UINT_MAX",
                                           "(LONG_MIN / 16)")); // No sum of these overflows.
    kjit_buffer_text(text, PICK("(", "(", "(", "!(", "~("));
    write_condition(text, depth + 1);
    kjit_buffer_text(text, PICK(" + ", " - ", " < ", " >= ", " == ", " & ", " ^ ", " && ", " or ", " / 3 + ",
                                " >> 1 | ", " ? 1 : "));
    write_condition(text, depth + 1);
    kjit_buffer_text(text, ")");
}

static const char *generate(void) {
    struct program program = {0};
    for (unsigned count = 1 + below(MACROS - 1); program.count < count; program.count++) {
        const struct form *form = program.inside = program.forms[program.count] =
            &FORMS[below(COUNT_OF(FORMS))];
        kjit_buffer_format(&program.text, "#define %c%s ", 'A' + program.count, form->params);
        if ((program.pastes[program.count] = form->most == 2 && !below(3)))
            kjit_buffer_text(&program.text, PICK("a##b", "x ## a b", "a##b##1 + #a"));
        write_terms(&program, 0);
        kjit_buffer_text(&program.text, "\n");
    }
    program.inside = NULL;
    if (!below(3)) {
        kjit_buffer_text(&program.text, "#if ");
        write_condition(&program.text, 0);
        kjit_buffer_text(&program.text, "\nSHOW(yes)\n#elif 1\nSHOW(no)\n#endif\n");
    }
    kjit_buffer_text(&program.text, "SHOW(");
    write_call(&program, program.count - 1, 0);
    const char *text = test_format("%s)\n#undef A\n#undef B\n#undef C\n", program.text.data);
    kjit_buffer_free(&program.text);
    return text;
}

static bool stays_with_nvrtc(const char *code) {
    struct arena arena = {0};
    struct finding found;
    OK(kjit_find_difference(test_nvrtc_input(&arena, DESC(.code = code)), &found));
    kjit_arena_free(&arena);
    return !found.what;
}

// A sum of the string, in which spaces count only within the program's own strings. A comma that is left
// before a bracket would be an error in real code.
#define HARNESS                                                                                 \
    "__device__ __noinline__ void show(long long *&o, int line, const char *s) {\n"             \
    "    unsigned long long sum = 0;\n"                                                         \
    "    for (bool quoted = false; *s; s++) {\n"                                                \
    "        const char *next = s + 1;\n"                                                       \
    "        while (*next == ' ') next++;\n"                                                    \
    "        if (quoted || (*s != ' ' && (*s != ',' || *next != ')'))) sum = sum * 131 + *s;\n" \
    "        if (*s == '\\\\') s++; else quoted ^= *s == '\"';\n"                               \
    "    }\n"                                                                                   \
    "    *o++ = line, *o++ = sum;\n}\n"                                                         \
    "#define TEXT(...) #__VA_ARGS__\n#define SHOW(...) show(o, NUMBER, TEXT([__VA_ARGS__]));\n" \
    "extern \"C\" __global__ void k(long long *o) {\n"

// With -std, gcc leaves its extensions off.
static const char *const STANDARDS[][3] = {{"-w"}, {"-w", "-std=c++17"}};

EMULATOR_TEST_EACH(what_stays_with_nvrtc_expands_as_with_nvcc, STANDARDS) {
    static const char *programs[PROGRAMS];
    struct buffer all = {0};
    int kept = 0;
    state = (uint64_t)_i + 1;
    kjit_buffer_text(&all, HARNESS);
    for (int i = 0; i < PROGRAMS; i++)
        if (stays_with_nvrtc(programs[kept] = generate())) {
            kjit_buffer_format(&all, "#undef NUMBER\n#define NUMBER %d\n%s", kept + 1, programs[kept]);
            kept++;
        }
    test_write("a.cu", test_format("%s}\n", all.data));
    kjit_buffer_free(&all);
    ck_assert_int_gt(kept, PROGRAMS / 2);
    const long long *wanted = test_values_from_nvcc(STANDARDS[_i]);
    ck_assert_msg(wanted, "nvcc says: %.3000s", test_read("nvcc.log"));
    const long long *got =
        test_values((kjit_module_desc){.path = "a.cu", .options = STANDARDS[_i], .compiler = "nvrtc"}, NULL);
    ck_assert_msg(got, "%.3000s", kjit_last_error());
    const char *differing = "";
    for (; *wanted && strlen(differing) < 3000; wanted += 2, got += 2)
        if (got[0] != wanted[0] || got[1] != wanted[1])
            differing = test_format("%s\n%s", differing, programs[*wanted - 1]);
    ck_assert_msg(!*differing, "these differ:%s", differing);
    ck_assert_int_eq(wanted[-2], kept);
}

static const char *const LEFT_TO_NVCC[] = {
    "#ident \"a\"",
    "# 7 \"a.cu\" 3",
    "%:define A 1",
    "char a = '?\?-';",
    "#pragma STDC FP_CONTRACT OFF",
    "#pragma GCC optimize(\"O0\")",
    "#define DO(x) _Pragma(#x)\nDO(push_macro(\"A\"))",
    "#define N 1\n_Pragma(\"pack(N)\")",
    "#define OPEN f(\nOPEN)",
    "#define F(x) x\nF(\n#if A\n1\n#endif\n)",
    "#define JOIN(a, b) a##b\n#if JOIN(__GNU, C__)\n#endif",
    "#define P(a, b, n, ...) n\n#define N(x, ...) P(x, ##__VA_ARGS__, 2, 1, 0)",
    "#define CALL(f, ...) f(0, ##__VA_ARGS__)",
    "#define TEXT(x) #x\n#define EXPANDED(x) TEXT(x)\nEXPANDED(INT_MAX)",
    "char a[] = __BASE_FILE__;",
};

TEST_EACH(any_other_form_goes_to_nvcc, LEFT_TO_NVCC) {
    ck_assert(!stays_with_nvrtc(LEFT_TO_NVCC[_i]));
}

DEVICE_TEST(each_directive_and_pragma_that_stays_means_the_same) {
    const char *text = test_read(SOURCE_DIR "/tests/compile/nvcc/standins/directives.cu");
    struct arena arena = {0};
    string_vector directives = {0}, pragmas = {0};
    OK(kjit_strings_split(&arena, COVERED_DIRECTIVES, " ", &directives));
    OK(kjit_strings_split(&arena, COVERED_PRAGMAS, " ", &pragmas));
    for (size_t i = 0; i < directives.count; i++) CONTAINS(text, test_format("\n#%s", directives.items[i]));
    for (size_t i = 0; i < pragmas.count; i++) CONTAINS(text, test_format(" %s", pragmas.items[i]));
    kjit_arena_free(&arena);
    test_write("a.cu", text);
    test_write("first/a.h", "#pragma once\n#include_next <a.h>\n");
    test_write("second/a.h", "enum { FROM_HEADER = 5 };\n");
    const char *const *options = STRINGS("-Ifirst", "-Isecond");
    const long long *wanted = test_values_from_nvcc(options);
    ck_assert_msg(wanted, "nvcc says: %.3000s", test_read("nvcc.log"));
    const long long *got = test_values(
        (kjit_module_desc){.path = "a.cu", .options = options, .cuda_home = test_toolkit_without_nvcc()},
        NULL);
    ck_assert_msg(got, "%.3000s", kjit_last_error());
    SAME_BYTES(got, wanted, MOST_VALUES * sizeof *got);
}
