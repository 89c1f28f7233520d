// What cold builds cost beside bare NVRTC, by the clock. Needs no GPU. The two sides take turns. For a build
// in a new process it runs itself, as `compile kjit|bare small|cub OPTION`, and times the whole process.
#include "nvrtc.h"
#include "timing.h"

#include "base/os/scratch.h"
#include "toolkit/toolkit.h"

#include <kjit/kjit.h>

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const char SMALL[] = "__global__ void scale(float *x, float by, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "  if (i < n) x[i] = x[i] * by + VARIANT;\n"
                            "}\n";
static const char CUB[] = "#include <cub/block/block_reduce.cuh>\n"
                          "__global__ void sum(int *x) {\n"
                          "  typedef cub::BlockReduce<int, 128> Reduce;\n"
                          "  __shared__ Reduce::TempStorage room;\n"
                          "  x[blockIdx.x] = Reduce(room).Sum(x[threadIdx.x]) + VARIANT;\n"
                          "}\n";

enum { SMALL_ROUNDS = 31, CUB_ROUNDS = 5, VARIANTS = 64, THREADS = 16, EXPRESSIONS = 30 };

// From the toolkit that kjit takes.
static void load_nvrtc(void) {
    const struct toolkit *toolkit;
    KJIT_CHECK(kjit_toolkit_find(NULL, &toolkit));
    const string_vector *folders = &toolkit->include_dirs;
    if (!dlopen(toolkit->builtins, RTLD_NOW)) exit(1);
    open_nvrtc(toolkit->nvrtc, folders->items[0], folders->items[folders->count - 1]);
}

struct option {
    char text[32];
};

// Another for each call, so that no build is a hit.
static struct option next_variant(void) {
    static _Atomic int number;
    struct option option;
    snprintf(option.text, sizeof option.text, "-DVARIANT=%d", ++number);
    return option;
}

static void build_desc(kjit_module_desc desc) {
    kjit_image *image;
    desc.arch = "sm_90";
    KJIT_CHECK(kjit_image_build(&desc, &image));
    kjit_image_free(image);
}

static void build(const char *code, const char *option) {
    build_desc((kjit_module_desc){.code = code, .options = (const char *[]){option, NULL}});
}

typedef void builder(const char *code, const char *option);

static double timed(builder *way, const char *code) {
    double start = now_seconds();
    way(code, next_variant().text);
    return now_seconds() - start;
}

static double timed_process(const char *way, const char *source) {
    struct option option = next_variant();
    const char *arguments[] = {"compile", way, source, option.text, NULL};
    pid_t child;
    int status;
    double start = now_seconds();
    if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *const *)arguments, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        exit(1);
    return now_seconds() - start;
}

static void report(const char *label, double *ratios, size_t count) {
    struct summary ratio = summarize(ratios, count);
    printf("%s: %.2f (quartiles %.2f to %.2f)\n", label, ratio.median, ratio.low, ratio.high);
    fflush(stdout);
}

static void use_empty_cache(struct arena *arena, struct scratch *scratch) {
    const char *folder;
    KJIT_CHECK(kjit_scratch_add_folder(arena, scratch, &folder));
    setenv("KJIT_CACHE_DIR", folder, 1);
}

static void new_processes(void) {
    double small[SMALL_ROUNDS], cub[CUB_ROUNDS];
    for (size_t i = 0; i < SMALL_ROUNDS; i++)
        small[i] = timed_process("kjit", "small") / timed_process("bare", "small");
    report("a small build in a new process, over bare NVRTC", small, SMALL_ROUNDS);
    double plain = timed_process("bare", "cub"), first = timed_process("kjit", "cub");
    printf("CUB in a new process, over bare NVRTC's %.2f s: %.2f at first sight, and %.2f at second\n", plain,
           first / plain, timed_process("kjit", "cub") / plain);
    for (size_t i = 0; i < CUB_ROUNDS; i++)
        cub[i] = timed_process("bare", "cub") / timed_process("kjit", "cub");
    report("a new CUB kernel in a new process after that, times as fast as bare NVRTC", cub, CUB_ROUNDS);
}

static void later_builds(void) {
    double small[SMALL_ROUNDS];
    timed(build, SMALL);
    timed(build_bare, SMALL);
    for (size_t i = 0; i < SMALL_ROUNDS; i++) small[i] = timed(build, SMALL) / timed(build_bare, SMALL);
    report("a later small build, over bare NVRTC", small, SMALL_ROUNDS);
}

static void *build_expressions(void *way) {
    for (int i = 0; i < EXPRESSIONS; i++) timed(*(builder **)way, SMALL);
    return NULL;
}

static double builds_a_second(builder *way) {
    pthread_t threads[THREADS];
    double start = now_seconds();
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, build_expressions, (void *)&way) != 0) exit(1);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return THREADS * EXPRESSIONS / (now_seconds() - start);
}

static void variants(void) {
    struct option defines[VARIANTS];
    const char *options[VARIANTS][2] = {0};
    kjit_module_desc descs[VARIANTS];
    kjit_task *task;
    for (size_t i = 0; i < VARIANTS; i++) {
        defines[i] = next_variant();
        options[i][0] = defines[i].text;
        descs[i] = (kjit_module_desc){.code = CUB, .options = options[i], .arch = "sm_90"};
    }
    double start = now_seconds(), loop = 0;
    KJIT_CHECK(kjit_images_start(descs, VARIANTS, &task));
    KJIT_CHECK(kjit_task_wait(task));
    kjit_task_free(task);
    double ours = now_seconds() - start;
    for (size_t i = 0; i < CUB_ROUNDS; i++) loop += timed(build_bare, CUB);
    printf("%d variants of a CUB kernel from an empty cache: %.2f s, %.1f times the rate of a loop of bare "
           "NVRTC\n",
           VARIANTS, ours, VARIANTS / ours / (CUB_ROUNDS / loop));
}

static double timed_link(const char *mode, int value) {
    char part[64];
    snprintf(part, sizeof part, "__device__ int part() { return %d; }", value);
    const char *options[] = {"-DVARIANT=part()", mode, NULL};
    char code[sizeof CUB + 64];
    snprintf(code, sizeof code, "__device__ int part();\n%s", CUB);
    double start = now_seconds();
    build_desc((kjit_module_desc){
        .code = code, .options = options, .link = (kjit_link_input[]){{"part.cu", .data = part}, {0}}});
    return now_seconds() - start;
}

static void linked_parts(const char *label, const char *mode) {
    double whole = timed_link(mode, 0), edits[CUB_ROUNDS];
    for (int i = 0; i < CUB_ROUNDS; i++) edits[i] = whole / timed_link(mode, i + 1);
    printf("%s, whole build %.2f s; ", label, whole);
    report("an edit to a small part, times as fast", edits, CUB_ROUNDS);
}

int main(int argc, char **argv) {
    if (argc == 4) {
        bool is_bare = strcmp(argv[1], "bare") == 0;
        if (is_bare) load_nvrtc();
        (is_bare ? build_bare : build)(strcmp(argv[2], "cub") == 0 ? CUB : SMALL, argv[3]);
        return 0;
    }
    struct arena arena = {0};
    struct scratch scratch = {0};
    use_empty_cache(&arena, &scratch);
    new_processes();
    load_nvrtc();
    later_builds();
    double ours = builds_a_second(build), theirs = builds_a_second(build_bare);
    printf("small builds a second on %d threads: %.0f, %.2f times bare NVRTC's %.0f\n", THREADS, ours,
           ours / theirs, theirs);
    linked_parts("CUB beside a linked part", NULL);
    linked_parts("the same with -dlto", "-dlto");
    use_empty_cache(&arena, &scratch);
    variants();
    kjit_scratch_remove(&scratch);
    kjit_arena_free(&arena);
    return 0;
}
