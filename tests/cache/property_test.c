// Random edits to a random tree of headers: with the cache or without, a load gives the same.
#include "cache/fixture.h"

#include "base/buffer.h"

#include <unistd.h>

enum { STEPS = 20, NAMES = 4 };

static const unsigned seeds[] = {1, 2, 3};
static const char *const folders[] = {"src", "src/sub", "first", "first/sub", "last/sub", "last"};

static unsigned short state[3];

static int below(size_t limit) {
    return (int)((size_t)nrand48(state) % limit);
}

// A header includes only those with higher numbers, so there is no cycle.
static void add_include(struct buffer *text, int after) {
    int target = after + 1 + below((size_t)(NAMES - after - 1));
    switch (below(5)) {
    case 0: kjit_buffer_format(text, "#include <h%d.h>\n", target); break;
    case 1: kjit_buffer_format(text, "#include NAME(h%d)\n", target); break;
    case 2:
        kjit_buffer_format(text, "#if __has_include(\"sub/h%d.h\")\n#include \"sub/h%d.h\"\n#endif\n", target,
                           target);
        break;
    default: kjit_buffer_format(text, "#include \"h%d.h\"\n", target);
    }
}

// Each time that the compiler reads a header, that adds a store to the kernel.
static void write_header(const char *folder, int number) {
    struct buffer text = {0};
    int guard = below(3);
    if (guard == 0) kjit_buffer_text(&text, "#pragma once\n");
    if (guard == 1) kjit_buffer_format(&text, "#ifndef H%d\n#define H%d\n", number, number);
    kjit_buffer_format(&text, "*out = %d;\n", 100 + below(900));
    for (int i = below(3); i > 0 && number + 1 < NAMES; i--) add_include(&text, number);
    if (guard == 1) kjit_buffer_text(&text, "#endif\n");
    const char *path = test_format("%s/h%d.h", folder, number);
    if (below(2)) unlink(path);
    test_write(path, text.data);
    kjit_buffer_free(&text);
}

static void edit_tree(void) {
    const char *folder = folders[below(COUNT_OF(folders))];
    int number = below(NAMES);
    const char *path = test_format("%s/h%d.h", folder, number);
    // "last" keeps a header of each name, so that most trees compile.
    int choice = strcmp(folder, "last") == 0 ? 0 : below(5);
    if (choice < 3) {
        write_header(folder, number);
        return;
    }
    unlink(path);
    if (choice == 3) ck_assert_int_eq(symlink(test_format("%s/last/h%d.h", getenv("HOME"), number), path), 0);
}

// The PTX, or why there is none.
static const char *outcome(kjit_switch no_cache, int *hits) {
    kjit_image *image;
    const kjit_module_desc *desc =
        DESC(.path = "src/k.cu", .options = STRINGS("-Ifirst", "-Ilast"), .no_cache = no_cache);
    kjit_status status = kjit_image_build(desc, &image);
    if (status != KJIT_OK) return kjit_status_name(status);
    const char *ptx = test_format("%s", kjit_image_describe(image)->ptx);
    *hits += kjit_image_describe(image)->origin == KJIT_ORIGIN_CACHED;
    kjit_image_free(image);
    return ptx;
}

TEST_EACH(cache_on_equals_cache_off, seeds) {
    // KJIT_TEST_SEED tries other trees by hand.
    const char *other = getenv("KJIT_TEST_SEED");
    unsigned seed = seeds[_i] + (other ? (unsigned)strtoul(other, NULL, 10) * COUNT_OF(seeds) : 0);
    state[1] = (unsigned short)seed;
    test_capture_log();
    SHELL("mkdir -p src/sub first/sub last/sub");
    test_write("src/k.cu", "#define TEXT(x) #x\n#define NAME(x) TEXT(x.h)\n"
                           "extern \"C\" __global__ void k(volatile int *out) {\n"
                           "#include \"h0.h\"\n#include <h1.h>\n}\n");
    for (int number = 0; number < NAMES; number++) write_header("last", number);

    // A miss is itself a fresh compile, so only hits are compared. Now and then the tree goes back.
    int hits = 0, builds = 0;
    for (int step = 0; step < STEPS; step++) {
        int hits_before = hits;
        const char *cached = outcome(KJIT_OFF, &hits);
        if (hits == hits_before)
            builds++;
        else if (strcmp(cached, outcome(KJIT_ON, &hits)) != 0)
            test_fail(__FILE__, __LINE__, "seed %u is stale at step %d:\n%s", seed, step, test_log());
        if (step % 6 == 1) SHELL("rm -rf kept && mkdir kept && cp -a src first last kept");
        if (step % 6 == 4)
            SHELL("rm -r src first last && cp -a kept/* .");
        else
            edit_tree();
    }
    ck_assert_int_gt(hits, 0);
    ck_assert_int_gt(builds, 1);
}
