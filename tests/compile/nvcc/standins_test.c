// Holds every name of the stand-ins against the real headers, by type and by value. Each file in standins/
// has a line that the test fills with the names which it finds in a stand-in. The last test makes sure that
// no name is left out. macros_test.c has the macros that are constants.
#include "compile/nvcc/values.h"

#include "base/buffer.h"
#include "compile/inputs/includes.h"

#define FOLDER SOURCE_DIR "/tests/compile/nvcc/standins"
#define HOST_ONLY "host_only.cu"

// As in standins/record.cuh.
struct record {
    long long line, arguments, type, value;
};
enum { REFUSED = -1 };

static const struct program {
    const char *file, *options[4];
    size_t least;         // Of the records that have a value.
    const char *compiler; // Named for one that tries calls, which the scan would send to nvcc.
} PROGRAMS[] = {
    {"math.cu", {"-std=c++17", RELAXED}, 1300, "nvrtc"},
    {"traits.cu", {"-std=c++20", RELAXED}, 1700, "nvrtc"},
    {"library.cu", {"-std=c++20", RELAXED}, .least = 500},
    {"c_headers.cu", {"-std=c++14", RELAXED}, .least = 50},
    {"toolkit_headers.cu", {"-std=c++17"}, .least = 10},
    {HOST_ONLY, {"-std=c++17"}, .least = 1200},
};

static struct bytes standin(const char *name) {
    for (size_t i = 0; i < kjit_standins_count; i++)
        if (strcmp(kjit_standins[i].name, name) == 0) return kjit_standins[i].contents;
    ck_abort_msg("there is no stand-in %s", name);
    return (struct bytes){0};
}

// "// For each MARK in HEADER: MACRO" becomes a line "MACRO(name);" for each name that follows MARK there.
static const char *source_of(const struct program *program) {
    const char *text = test_read(test_format(FOLDER "/%s", program->file));
    for (const char *at; (at = strstr(text, "// For each "));) {
        char mark[64], header[64], macro[64];
        const char *rest = strchr(at, '\n');
        ck_assert_int_eq(sscanf(at, "// For each %63s in %63[^:]: %63s", mark, header, macro), 3);
        text = test_format("%.*s", (int)(at - text), text);
        for (const char *name = standin(header).data; (name = strstr(name, mark));) {
            name += strlen(mark);
            int size = (int)strcspn(name, ",);");
            if (!kjit_starts_with(name, "name")) text = test_format("%s%s(%.*s);\n", text, macro, size, name);
        }
        text = test_format("%s%s", text, rest);
    }
    return text;
}

static const char *line_of(const char *text, long long line) {
    while (--line > 0) text = strchr(text, '\n') + 1;
    return test_format("%.*s", (int)strcspn(text, "\n"), text);
}

// The same program, run on the host.
static const long long *values_from_host(void) {
    test_write(
        "host.cpp",
        "#include <cstdio>\n#include <cstring>\n#define __device__\n#define __global__\n"
        "template <class To, class From> To as(From x) { To to; memcpy(&to, &x, sizeof to); return to; }\n"
        "#define __double_as_longlong as<long long>\n#define __float_as_int as<int>\n"
        "#include <algorithm>\n#include <atomic>\n#include <complex>\n#define __noinline__\n#include "
        "\"a.cu\"\n"
        "int main() { static long long out[1 << 16]; k(out); fwrite(out, 1, sizeof out, stdout); }\n");
    if (test_shell("g++ -std=c++17 host.cpp -o host 2>nvcc.log && ./host >values").exit_code) return NULL;
    static long long values[MOST_VALUES];
    FILE *file = fopen("values", "rb");
    ck_assert(file && fread(values, sizeof values, 1, file) == 1 && fclose(file) == 0);
    return values;
}

// What NVRTC refuses goes to nvcc, so it may refuse more. It may not accept more, or give anything else.
DEVICE_TEST_EACH(the_stand_ins_agree_with_the_real_headers, PROGRAMS) {
    const struct program *program = &PROGRAMS[_i];
    SKIP_UNLESS(!strstr(program->file, "toolkit") || test_has_math_libraries(),
                "the headers of cuBLAS and cuFFT");
    const char *source = source_of(program), *differences = "";
    test_write("a.cu", source);
    test_write("record.cuh", test_read(FOLDER "/record.cuh"));
    const struct record *got =
        (const void *)test_values((kjit_module_desc){.path = "a.cu",
                                                     .options = program->options,
                                                     .compiler = program->compiler,
                                                     .cuda_home = test_toolkit_without_nvcc()},
                                  NULL);
    ck_assert_msg(got, "%.1200s", kjit_last_error());
    const struct record *wanted =
        (const void *)(strcmp(program->file, HOST_ONLY) == 0 ? values_from_host()
                                                             : test_values_from_nvcc(program->options));
    ck_assert_msg(wanted, "nvcc says: %.3500s", test_read("nvcc.log"));
    size_t compared = 0;
    for (; got->line || wanted->line; got++, wanted++) {
        compared += got->type != REFUSED;
        if (got->line == wanted->line && (got->type == REFUSED || memcmp(got, wanted, sizeof *got) == 0))
            continue;
        differences = test_format("%s\n%.60s with %lld: %#llx of type %lld, and nvcc's is %#llx of type %lld",
                                  differences, line_of(source, wanted->line), got->arguments, got->value,
                                  got->type, wanted->value, wanted->type);
        if (got->line != wanted->line || strlen(differences) > 3500) break;
    }
    ck_assert_msg(!*differences, "%s", differences);
    ck_assert_uint_ge(compared, program->least);
}

#define KEYWORDS                                                                                           \
    "alignas asm auto bool char class const constexpr decltype double else enum explicit false float for " \
    "friend if "                                                                                           \
    "inline int long "                                                                                     \
    "LL namespace noexcept nullptr operator public return short signed sizeof static static_assert "       \
    "static_cast struct "                                                                                  \
    "template this true typedef typename unsigned using virtual void volatile while"

// Thrust's set-up declares host classes, and defines none of their functions. The prelude reads machine.h.
#define NOT_FOR_USERS "kjit/std/thrust.h kjit/std/machine.h"

static const char *names_missing(struct bytes standin, struct bytes compared) {
    struct arena arena = {0};
    struct scan scan = {0};
    const char *missing = "";
    OK(kjit_scan_source(&arena, standin, &scan));
    for (size_t i = 0; i <= scan.macros.count; i++) {
        const struct macro macro =
            i < scan.macros.count ? scan.macros.items[i] : (struct macro){.body = scan.text};
        if (macro.name.size && *macro.name.data != '_' && !macro.takes_arguments) continue;
        if (macro.name.size && *macro.name.data != '_' && !kjit_has_word(compared, macro.name))
            missing = test_format("%s %.*s", missing, BYTES_ARGS(macro.name));
        struct source_reader reader = kjit_source_reader(macro.body);
        for (struct token word; (word = kjit_source_next(&reader)).kind != TOKEN_END;)
            if (word.kind == TOKEN_WORD && *word.text != '_' && word.size > 1 &&
                !kjit_token_among(word, KEYWORDS) && !kjit_has_word(macro.params, kjit_token_bytes(word)) &&
                !kjit_has_word(compared, kjit_token_bytes(word)))
                missing = test_format("%s %.*s", missing, (int)word.size, word.text);
    }
    kjit_arena_free(&arena);
    return missing;
}

TEST(every_stand_in_and_every_name_in_it_is_compared) {
    const char *compared = "", *missing = "";
    for (size_t i = 0; i < COUNT_OF(PROGRAMS); i++)
        compared = test_format("%s%s", compared, source_of(&PROGRAMS[i]));
    for (const struct named_bytes *header = kjit_standins; header < kjit_standins + kjit_standins_count;
         header++) {
        if (!kjit_starts_with(header->name, "kjit/"))
            CONTAINS(compared, test_format("#include <%s>", header->name));
        if (!kjit_is_among(kjit_bytes(header->name), NOT_FOR_USERS))
            missing = test_format("%s%s", missing, names_missing(header->contents, kjit_bytes(compared)));
    }
    ck_assert_msg(!*missing, "not compared:%.3000s", missing);
    ck_assert_str_eq(names_missing(kjit_bytes("namespace std { using ::bit_width; }"), kjit_bytes(compared)),
                     " bit_width");
}
