// After each kind of change, a load gives the new code, and says why it compiled.
#include "cache/fixture.h"

#include "cache/inputs.h"
#include "image/stamp.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <unistd.h>

#define FILE_DESC(...) DESC(.path = "src/k.cu", __VA_ARGS__)

TEST(source_is_edited) {
    test_write("src/k.cu", VALUE_IS(1) KERNEL);
    BUILDS(FILE_DESC(), 1, "building k: it is not in the cache");
    HITS(FILE_DESC(), 1);
    test_write("src/k.cu", VALUE_IS(2) KERNEL);
    BUILDS(FILE_DESC(), 2, "rebuilding k: k.cu changed");
}

TEST(option_is_changed) {
    BUILDS(DESC(.code = KERNEL, .options = STRINGS("-DVALUE=8")), 8, "");
    BUILDS(DESC(.code = KERNEL, .options = STRINGS("-DVALUE=4")), 4, "option -DVALUE=4 was -DVALUE=8");
}

TEST(options_change_order) {
    test_write("a/v.h", VALUE_IS(1));
    test_write("b/v.h", VALUE_IS(2));
    const char *code = "#include <v.h>\n" KERNEL;
    BUILDS(DESC(.code = code, .options = STRINGS("-Ia", "-Ib")), 1, "");
    BUILDS(DESC(.code = code, .options = STRINGS("-Ib", "-Ia")), 2, "v.h changed");

    test_write("c/one.h", "#undef VALUE\n" VALUE_IS(1));
    test_write("c/two.h", "#undef VALUE\n" VALUE_IS(2));
    BUILDS(DESC(.name = "pre", .code = KERNEL,
                .options = STRINGS("-Ic", "-include", "one.h", "-include", "two.h")),
           2, "");
    BUILDS(DESC(.name = "pre", .code = KERNEL,
                .options = STRINGS("-Ic", "-include", "two.h", "-include", "one.h")),
           1, "the order of the options changed");
}

static const struct {
    const char *path, *reason;
    int others; // A small folder is listed, and a large one is not.
} UNASKED[] = {
    {"inc/time.h", "time.h is new in ", 0},
    {"inc/time.h", "time.h is new in ", 500},
    {"inc/sys/select.h", "sys/ is new in ", 0},
    {"inc/bits/types.h", "bits/ is new in ", 0},
};

TEST_EACH(header_that_nvcc_reads_unasked_appears, UNASKED) {
    const kjit_module_desc *desc = DESC(.code = VALUE_IS(1) KERNEL, .options = STRINGS("-Iinc"));
    test_write("inc/own.h", "");
    BUILDS(desc, 1, "");
    for (int i = 0; i <= UNASKED[_i].others; i++) test_write(test_format("inc/other%d.h", i), "");
    HITS(desc, 1);
    test_write(UNASKED[_i].path, "");
    CONTAINS(miss_reason(desc), UNASKED[_i].reason);
}

TEST(header_in_memory_is_edited) {
    const char *code = "#include \"v.h\"\n" KERNEL;
    BUILDS(DESC(.code = code, .headers = (kjit_header[]){{"v.h", VALUE_IS(1)}, {0}}), 1, "");
    BUILDS(DESC(.code = code, .headers = (kjit_header[]){{"v.h", VALUE_IS(2)}, {0}}), 2,
           "header v.h changed");
}

// Ways for src/k.cu to reach src/filters/gauss.cuh.
static const struct {
    const char *includes, *option;
} routes[] = {
    {"#include \"outer.h\"\n", NULL},
    {"#define TEXT(x) #x\n#define NAME(x) TEXT(filters/x.cuh)\n#include NAME(gauss)\n", NULL},
    {"#include WHICH\n", "-DWHICH=\"filters/gauss.cuh\""},
    {"", "--pre-include=filters/gauss.cuh"},
    {"/* a */ # /* b */ inc\\\nlude \"filters/gauss.cuh\"\n", NULL},
};

TEST_EACH(header_is_edited, routes) {
    test_write("src/k.cu", test_format("%s" KERNEL, routes[_i].includes));
    test_write("src/outer.h", "#include \"filters/middle.h\"\n");
    test_write("src/filters/middle.h", "#include \"gauss.cuh\"\n");
    test_write("src/filters/gauss.cuh", VALUE_IS(1));
    const kjit_module_desc *desc = FILE_DESC(.options = STRINGS(routes[_i].option));
    BUILDS(desc, 1, "");
    HITS(desc, 1);
    test_write("src/filters/gauss.cuh", VALUE_IS(2));
    BUILDS(desc, 2, "rebuilding k: filters/gauss.cuh changed");
}

TEST(header_named_by_absolute_path_is_edited) {
    const char *code = test_format("#include \"%s/v.h\"\n" KERNEL, getenv("HOME"));
    test_write("v.h", VALUE_IS(1));
    BUILDS(DESC(.code = code), 1, "");
    HITS(DESC(.code = code), 1);
    test_write("v.h", VALUE_IS(2));
    BUILDS(DESC(.code = code), 2, "/v.h changed");
}

TEST(header_that_the_assertions_include_is_edited) {
    test_write("src/k.cu",
               "__device__ int value();\n#define VALUE 0\n__global__ void k(int *out) { *out = value(); }");
    test_write("src/v.h", "__device__ int value() { return 7000001; }");
    const kjit_module_desc *desc = FILE_DESC(.assertions = "#include \"v.h\"\n");
    BUILDS(desc, 1, "");
    HITS(desc, 1);
    test_write("src/v.h", "__device__ int value() { return 7000002; }");
    BUILDS(desc, 2, "v.h changed");
}

TEST(assembler_cannot_be_given_a_file_of_options) {
    kjit_image *image;
    const char *const *spellings[] = {STRINGS("-Xptxas", "--options-file,more"),
                                      STRINGS("--ptxas-options=-optf=more"),
                                      STRINGS("-Xptxas=-O2 --options-file more")};
    test_write("more", "-O0");
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        FAILS(kjit_image_build(DESC(.code = VALUE_IS(1) KERNEL, .options = spellings[i]), &image),
              KJIT_ERROR_ARGUMENT, "file");
}

TEST(header_of_a_linked_file_is_edited) {
    test_write("lib/part.cu", "#include \"v.h\"\n__device__ int part() { return 7000000 + VALUE; }\n");
    test_write("lib/v.h", VALUE_IS(1));
    const kjit_module_desc desc = {
        .code = "__device__ int part();\n__global__ void k(int *out) { *out = part(); }\n",
        .link = (kjit_link_input[]){{.path = "lib/part.cu"}, {0}},
        .arch = "sm_80",
        .log = KJIT_LOG_INFO,
    };
    BUILDS(&desc, 1, "");
    HITS(&desc, 1);
    test_write("lib/v.h", VALUE_IS(2));
    BUILDS(&desc, 2, "v.h changed");
    test_write("lib/part.cu", "__device__ int part() { return 7000003; }\n");
    CONTAINS(miss_reason(&desc), "linked part part.cu changed");
}

static void rewrite_keeping_times(const char *path, const char *text) {
    struct stat before;
    ck_assert_int_eq(stat(path, &before), 0);
    ck_assert_int_eq(before.st_size, strlen(text));
    test_write(path, text);
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
}

TEST(edit_keeps_size_and_time) {
    test_write("src/k.cu", "#include \"fresh.h\"\n#include \"settled.h\"\n#define VALUE A + B\n" KERNEL);
    test_write("src/settled.h", "#define A 10\n");
    // Only a file that has been left alone for a while is judged by its times.
    usleep(3100 * 1000);
    test_write("src/fresh.h", "#define B 1\n");
    BUILDS(FILE_DESC(), 11, "");
    kjit_image *image = open_entry(only_entry());
    int settled = 0;
    for (size_t i = 0; i < image->inputs.count; i++)
        settled +=
            strcmp(image->inputs.items[i].path, "settled.h") == 0 && image->inputs.items[i].stamp.changed_ns;
    ck_assert_int_eq(settled, 1);
    kjit_image_free(image);

    rewrite_keeping_times("src/settled.h", "#define A 20\n");
    BUILDS(FILE_DESC(), 21, "settled.h changed");
    rewrite_keeping_times("src/fresh.h", "#define B 2\n");
    BUILDS(FILE_DESC(), 22, "fresh.h changed");
}

TEST(times_of_a_file_just_written_prove_nothing) {
    struct stat info;
    test_write("v.h", "");
    ck_assert_int_eq(stat("v.h", &info), 0);
    info.st_ctim.tv_sec = time(NULL);
    struct stamp stamp = kjit_stamp_take(&info);
    ck_assert(!kjit_stamp_holds(&stamp, &info));
}

TEST(header_is_deleted) {
    test_write("src/k.cu", "#include \"v.h\"\n" KERNEL);
    test_write("src/v.h", VALUE_IS(1));
    test_write("inc/v.h", VALUE_IS(2));
    const kjit_module_desc *desc = FILE_DESC(.options = STRINGS("-Iinc"));
    BUILDS(desc, 1, "");
    SHELL("rm src/v.h");
    BUILDS(desc, 2, "v.h is gone");
    SHELL("rm -r inc");
    kjit_image *image;
    FAILS(kjit_image_build(desc, &image), KJIT_ERROR_COMPILE, "v.h");
}

TEST(link_is_pointed_elsewhere) {
    test_write("src/k.cu", "#include \"v.h\"\n#include \"current/w.h\"\n#define VALUE A + B\n" KERNEL);
    test_write("one/v.h", "#define A 10\n");
    test_write("two/v.h", "#define A 20\n");
    test_write("one/w.h", "#define B 1\n");
    test_write("two/w.h", "#define B 2\n");
    SHELL("touch -r one/v.h two/* one/* && ln -s ../one/v.h src/v.h && ln -s ../one src/current");
    BUILDS(FILE_DESC(), 11, "");
    SHELL("ln -sf ../two/v.h src/v.h");
    BUILDS(FILE_DESC(), 21, "v.h changed");
    SHELL("ln -sfn ../two src/current");
    BUILDS(FILE_DESC(), 22, "current/w.h changed");
}

TEST(link_to_a_header_that_is_read_once_becomes_a_copy) {
    test_write("src/k.cu", "enum { VALUE = 0\n#include \"a.h\"\n#include \"b.h\"\n};\n" KERNEL);
    test_write("src/a.h", "#pragma once\n+ 1\n");
    SHELL("ln -s a.h src/b.h");
    BUILDS(FILE_DESC(), 1, "");
    SHELL("rm src/b.h && cp src/a.h src/b.h");
    BUILDS(FILE_DESC(), 2, "b.h has become a link to another header, or a copy");
    HITS(FILE_DESC(), 2);
    SHELL("ln -f src/a.h src/b.h");
    HITS(FILE_DESC(), 1);
}

TEST(new_header_shadows_the_old) {
    test_write("src/k.cu", "#include \"v.h\"\n" KERNEL);
    test_write("late/v.h", VALUE_IS(1));
    const kjit_module_desc *desc = FILE_DESC(.options = STRINGS("-Iearly", "-Ilate"));
    BUILDS(desc, 1, "");
    test_write("early/v.h", VALUE_IS(2));
    BUILDS(desc, 2, test_format("v.h is new in %s/early", getenv("HOME")));
    test_write("src/v.h", VALUE_IS(3));
    BUILDS(desc, 3, test_format("v.h is new in %s/src", getenv("HOME")));
}

TEST(new_header_shadows_the_old_from_a_new_folder) {
    struct buffer code = {0};
    // More folders than a hit keeps in mind.
    for (int i = 0; i < 10; i++) {
        kjit_buffer_format(&code, "#include <lib%d/v.h>\n", i);
        test_write(test_format("late/lib%d/v.h", i), "");
    }
    kjit_buffer_text(&code, VALUE_IS(1) KERNEL);
    const kjit_module_desc *desc = DESC(.code = code.data, .options = STRINGS("-Iearly", "-Ilate"));
    test_write("early/other.h", "");
    BUILDS(desc, 1, "");
    for (int i = 9; i >= 0; i--) {
        const char *path = test_format("early/lib%d/v.h", i);
        test_write(path, "");
        CONTAINS(miss_reason(desc), path + strlen("early/"));
        ck_assert_int_eq(unlink(path), 0);
        ck_assert_str_eq(miss_reason(desc), "hit");
    }
    kjit_buffer_free(&code);
}

static const char *const shadowed_names[] = {"vector_types.h", "stdint.h"};

TEST_EACH(new_header_shadows_the_toolkits_or_kjits, shadowed_names) {
    const char *name = shadowed_names[_i];
    const char *code = test_format("#include <%s>\n#ifndef VALUE\n" VALUE_IS(1) "#endif\n" KERNEL, name);
    const kjit_module_desc *desc = DESC(.code = code, .options = STRINGS("-Iinc"));
    BUILDS(desc, 1, "");
    test_write(test_format("inc/%s", name), VALUE_IS(2));
    BUILDS(desc, 2, test_format("%s is new", name));
}

static const char *const guards[] = {
    "#pragma once\n" VALUE_IS(1),
    "#ifndef V_H\n#define V_H\n" VALUE_IS(1) "#endif\n",
};

TEST_EACH(new_header_shadows_an_include_that_a_guard_skipped, guards) {
    test_write("src/k.cu", "#include <v.h>\n#include \"sub/user.h\"\n" KERNEL);
    test_write("src/sub/user.h", "#include \"v.h\"\n");
    test_write("inc/v.h", guards[_i]);
    const kjit_module_desc *desc = FILE_DESC(.options = STRINGS("-Iinc"));
    BUILDS(desc, 1, "");
    test_write("src/sub/v.h", "#undef VALUE\n" VALUE_IS(2));
    BUILDS(desc, 2, "sub/v.h is new");
}

// A module whose inputs kjit cannot account for is compiled each time, which is not stale either.
static int load_value(const kjit_module_desc *desc) {
    kjit_image *image;
    test_capture_log();
    OK(kjit_image_build(desc, &image));
    int value = value_in(image);
    kjit_image_free(image);
    return value;
}

TEST(new_header_shadows_a_computed_include_that_a_guard_skipped) {
    test_write("src/k.cu", "#include <v.h>\n#define WHICH \"v.h\"\n#include \"sub/user.h\"\n" KERNEL);
    test_write("src/sub/user.h", "#include WHICH\n");
    test_write("inc/v.h", guards[0]);
    const kjit_module_desc *desc = FILE_DESC(.options = STRINGS("-Iinc"));
    ck_assert_int_eq(load_value(desc), 1);
    test_write("src/sub/v.h", "#undef VALUE\n" VALUE_IS(2));
    ck_assert_int_eq(load_value(desc), 2);
}

static const char *const probes[] = {
    "#if __has_include(\"extra.h\")\n",
    "#define WHICH \"extra.h\"\n#if __has_include(WHICH)\n",
    "#define HAS(x) __has_include(x)\n#if HAS(\"extra.h\")\n",
    "#define HAS __has_include\n#if HAS(\"extra.h\")\n",
};

TEST_EACH(has_include_changes_its_answer, probes) {
    test_write("src/k.cu", test_format("%s" VALUE_IS(2) "#else\n" VALUE_IS(1) "#endif\n" KERNEL, probes[_i]));
    ck_assert_int_eq(load_value(FILE_DESC()), 1);
    test_write("src/extra.h", "");
    ck_assert_int_eq(load_value(FILE_DESC()), 2);
    SHELL("rm src/extra.h");
    ck_assert_int_eq(load_value(FILE_DESC()), 1);
}

TEST(working_directory_changes) {
    test_write("a/inc/v.h", VALUE_IS(1));
    test_write("b/inc/v.h", VALUE_IS(2));
    test_write("b/v.h", VALUE_IS(3));
    const kjit_module_desc *desc = DESC(.code = "#include \"v.h\"\n" KERNEL, .options = STRINGS("-Iinc"));
    ck_assert_int_eq(chdir("a"), 0);
    BUILDS(desc, 1, "");
    ck_assert_int_eq(chdir("../b"), 0);
    BUILDS(desc, 2, "v.h changed");
}

TEST(string_does_not_hit_a_file_that_read_its_own_folder) {
    const char *code = "#include \"v.h\"\n" KERNEL;
    test_write("k.cu", code);
    test_write("v.h", VALUE_IS(1));
    BUILDS(DESC(.path = "k.cu"), 1, "");
    kjit_image *image;
    FAILS(kjit_image_build(DESC(.name = "k", .code = code), &image), KJIT_ERROR_COMPILE, "v.h");
}

static void *edit_once_read(void *watcher) {
    char event[sizeof(struct inotify_event) + 256];
    if (read(*(int *)watcher, event, sizeof event) <= 0) abort();
    FILE *file = fopen("src/v.new", "w");
    if (!file || fputs(VALUE_IS(2), file) < 0 || fclose(file) || rename("src/v.new", "src/v.h")) abort();
    return NULL;
}

// With a plain name the edit falls between kjit's read and the compiler's; with a computed one, after both.
static const char *const racing_includes[] = {"#include \"v.h\"\n", "#define S(x) #x\n#include S(v.h)\n"};

TEST_EACH(header_is_edited_while_the_compile_runs, racing_includes) {
    test_write("src/k.cu", test_format("%s" KERNEL, racing_includes[_i]));
    test_write("src/v.h", VALUE_IS(1));
    int watcher = inotify_init();
    ck_assert_int_ge(inotify_add_watch(watcher, "src/v.h", IN_CLOSE_NOWRITE), 0);
    pthread_t editor;
    ck_assert_int_eq(pthread_create(&editor, NULL, edit_once_read, &watcher), 0);
    load_value(FILE_DESC());
    pthread_join(editor, NULL);
    ck_assert_int_eq(load_value(FILE_DESC()), 2);
    test_write("src/v.h", VALUE_IS(1));
    ck_assert_int_eq(load_value(FILE_DESC()), 1);
}

static const struct {
    const char *source, *header, *option;
} clocks[] = {
    {"__device__ const char when[] = __TIME__;\n", "", NULL},
    {"#include \"h.h\"\n", "__device__ const char when[] = __DATE__;\n", NULL},
    {"__device__ const char when[] = WHEN;\n", "", "-DWHEN=__TIME__"},
    {"#define CAT(a, b) a##b\n__device__ const char when = CAT(__TI, ME__)[7];\n", "", NULL},
};

TEST_EACH(source_that_reads_the_clock_is_not_stored, clocks) {
    test_write("src/k.cu", test_format("%s" VALUE_IS(1) KERNEL, clocks[_i].source));
    test_write("src/h.h", clocks[_i].header);
    const kjit_module_desc *desc = FILE_DESC(.options = STRINGS(clocks[_i].option));
    BUILDS(desc, 1, "warning: module k is not cached: ");
    CONTAINS(test_log(), "__");
    ck_assert_str_eq(miss_reason(desc), "it is not in the cache");
    ck_assert_str_eq(files_in("cache"), "");
}

TEST(image_knows_when_its_files_have_changed) {
    const char *source = "#include \"v.h\"\n" KERNEL;
    test_write("old/k.cu", source);
    test_write("old/inc/v.h", VALUE_IS(1));
    BUILDS(DESC(.path = "old/k.cu", .options = STRINGS("-Iold/inc")), 1, "");
    SHELL("cp -r old src");
    kjit_image *image;
    OK(kjit_image_build(FILE_DESC(.options = STRINGS("-Isrc/inc")), &image));
    ck_assert_int_eq(kjit_image_describe(image)->origin, KJIT_ORIGIN_CACHED);

    SHELL("rm -r old && touch src/k.cu src/inc/v.h");
    ck_assert(!kjit_image_outdated(image));
    static const char *const changes[] = {"echo >> src/k.cu", "rm src/k.cu", "echo >> src/inc/v.h",
                                          "touch src/v.h"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        SHELL("cp -r src kept && %s", changes[i]);
        ck_assert_msg(kjit_image_outdated(image), "%s", changes[i]);
        SHELL("rm -r src && mv kept src");
        ck_assert(!kjit_image_outdated(image));
    }
    kjit_image_free(image);
}
