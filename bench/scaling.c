// How a cold build grows with its input, beside bare NVRTC, and what a typo costs. Needs no GPU. Each case is
// built at its size and at a tenth of that. Arguments choose cases by name.
#include "nvrtc.h"
#include "timing.h"

#include "base/buffer.h"
#include "base/os/file.h"
#include "base/os/scratch.h"
#include "base/text.h"
#include "toolkit/toolkit.h"

#include <kjit/kjit.h>

#include <sys/stat.h>
#include <unistd.h>

#define KERNEL "__global__ void k(int *o) { o[threadIdx.x] = 1; }\n"

enum { ROUNDS = 3, TYPO_ROUNDS = 15 };

// `line`, `option` and `header` come `count` times. In them @ is the number from 0, ^ the next and ~ half of
// it. In `tail`, @ is the count.
static const struct scaling_case {
    const char *name;
    int count;
    const char *head, *line, *tail, *option, *header;
} CASES[] = {
    {"kernels", 1000, .line = "__global__ void k@(int *o, float a) { *o = @; }\n"},
    {"structs", 1000,
     .line = "struct S@ { int a; float b; double c[3]; }; __global__ void k@(S@ *o, S@ a) { *o = a; }\n"},
    {"distinct", 1000,
     .line = "struct S@ { int a@; float b@; }; __global__ void k@(S@ *o, S@ a) { *o = a; }\n"},
    {"members", 2000, "struct S {", .line = "float m@;",
     .tail = "}; __global__ void q(S *s) { s->m0 = 1; }\n"},
    {"unused", 10000, .line = "struct S@ { int a@; float b@; };\n",
     .tail = "__global__ void q(S1 *, S2 *) {}\n"},
    {"nested", 20, "struct S0 { float a; int b; };", .line = "struct S^ { S@ a, b; };",
     .tail = "__global__ void q(S@ *) {}\n"},
    {"array", 100000, .tail = "struct P { float a; int b; }; __device__ P v[@];\n"},
    {"globals", 10000, .line = "__device__ int g@ = @;\n"},
    {"warnings", 10000, .line = "__device__ void f@() { int unused; }\n"},
    {"macros", 20000, .line = "#define M@ @\n#if M@ > 1 && !defined(X@)\n#endif\n"},
    {"chain", 20000, "#define M0 1\n", .line = "#define M^ M~\n#if M@\n#endif\n"},
    {"redefined", 20000, .line = "#undef M\n#define M @\n#if M\n#endif\n"},
    {"slashes", 200000, "__device__ unsigned char table[] = {", .line = "47,", .tail = "};\n"},
    {"headers", 1000, .line = "#include <h@.h>\n",
     .header = "#pragma once\n__device__ inline int f@() { return @; }\n"},
    {"options", 1000, .option = "-DM@=@"},
    {"folders", 1000, "#include <cuda_fp16.h>\n#include <cuda/std/array>\n", .option = "-Ii@"},
};

static struct arena arena;

static const char *expand(const char *pattern, int number) {
    struct buffer text = {0};
    const char *made;
    for (const char *at = pattern ? pattern : ""; *at; at++) {
        if (strchr("@^~", *at))
            kjit_buffer_format(&text, "%d", *at == '~' ? number / 2 : number + (*at == '^'));
        else
            kjit_buffer_add(&text, at, 1);
    }
    KJIT_CHECK(kjit_buffer_finish_text(&text, &arena, &made));
    return made;
}

struct input {
    const char *code;
    string_vector options; // NVRTC's own come first, and a NULL after the last.
};

enum { BARE_OPTIONS = 4 };

static struct input make_input(const struct scaling_case *it, int count) {
    const char *first[] = {"-arch=sm_90", "--no-cache", bare.include[0], bare.include[1], "-I."};
    struct input input = {0};
    struct buffer code = {0};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        KJIT_CHECK(kjit_strings_add(&arena, &input.options, first[i]));
    kjit_buffer_text(&code, expand(it->head, 0));
    for (int i = 0; i < count; i++) {
        if (it->line) kjit_buffer_text(&code, expand(it->line, i));
        if (it->header)
            KJIT_CHECK(
                kjit_file_replace(AT_FDCWD, expand("h@.h", i), kjit_bytes(expand(it->header, i)), 0600));
        if (it->option) KJIT_CHECK(kjit_strings_add(&arena, &input.options, expand(it->option, i)));
        if (it->option && it->option[1] == 'I') mkdir(expand(it->option + 2, i), 0700);
    }
    kjit_buffer_format(&code, "%s" KERNEL, expand(it->tail, count));
    KJIT_CHECK(kjit_buffer_finish_text(&code, &arena, &input.code));
    if (!PUSH(&arena, &input.options, NULL)) exit(1);
    return input;
}

static double build_seconds(kjit_module_desc desc, kjit_status wanted) {
    kjit_image *image = NULL;
    desc.arch = "sm_90";
    double start = now_seconds();
    kjit_status status = kjit_image_build(&desc, &image);
    double seconds = now_seconds() - start;
    kjit_image_free(image);
    if (status == wanted) return seconds;
    fprintf(stderr, "a build ended otherwise than it should: %s\n", kjit_last_error());
    exit(1);
}

// A macro of its own keeps each build from the cache, and from precompiled headers.
static double cold_seconds(struct input input) {
    static int number;
    const char *code = kjit_arena_format(&arena, "#define VARIANT %d\n%s", ++number, input.code);
    return build_seconds((kjit_module_desc){.code = code, .options = input.options.items + BARE_OPTIONS},
                         KJIT_OK);
}

static void measure(const struct scaling_case *it) {
    struct input whole = make_input(it, it->count), tenth = make_input(it, it->count / 10);
    double seconds[ROUNDS], ratios[ROUNDS], growths[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_seconds();
        compile_bare(whole.code, whole.options.items, (int)whole.options.count - 1, NULL);
        double theirs = now_seconds() - start;
        seconds[round] = cold_seconds(whole);
        ratios[round] = seconds[round] / theirs;
        growths[round] = seconds[round] / cold_seconds(tenth);
    }
    printf("%s, %d: %.2f s, %.1f times bare NVRTC, %.1f times a tenth of it\n", it->name, it->count,
           summarize(seconds, ROUNDS).median, summarize(ratios, ROUNDS).median,
           summarize(growths, ROUNDS).median);
}

static void measure_typo(void) {
    kjit_module_desc desc = {.code = "__global__ void k(float *x, float price) { *x = prise; }\n"},
                     alone = desc;
    double ratios[TYPO_ROUNDS];
    alone.compiler = "nvrtc";
    for (int round = 0; round < TYPO_ROUNDS; round++)
        ratios[round] = build_seconds(desc, KJIT_ERROR_COMPILE) / build_seconds(alone, KJIT_ERROR_COMPILE);
    double first = ratios[0];
    printf("a typo: %.2f times one run of NVRTC, and %.1f times in an empty cache\n",
           summarize(ratios, TYPO_ROUNDS).median, first);
}

static bool is_chosen(const char *name, char **arguments) {
    bool chosen = !*arguments;
    for (; *arguments; arguments++) chosen |= strcmp(*arguments, name) == 0;
    return chosen;
}

int main(int argc, char **argv) {
    const struct toolkit *toolkit;
    struct scratch scratch = {0};
    const char *folder;
    KJIT_CHECK(kjit_scratch_add_folder(&arena, &scratch, &folder));
    KJIT_CHECK(kjit_toolkit_find(NULL, &toolkit));
    if (!argc || chdir(folder) != 0 || !dlopen(toolkit->builtins, RTLD_NOW)) return 1;
    setenv("KJIT_CACHE_DIR", kjit_arena_format(&arena, "%s/cache", folder), 1);
    const string_vector *folders = &toolkit->include_dirs;
    open_nvrtc(toolkit->nvrtc, folders->items[0], folders->items[folders->count - 1]);
    build_seconds((kjit_module_desc){.code = KERNEL}, KJIT_OK); // Starts a worker.
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        if (is_chosen(CASES[i].name, argv + 1)) measure(&CASES[i]);
    if (is_chosen("typo", argv + 1)) measure_typo();
    kjit_scratch_remove(&scratch);
    kjit_arena_free(&arena);
    return 0;
}
