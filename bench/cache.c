// What the cache costs, and how that grows: with the number of entries, headers and kernels. Needs no GPU.
//     cache [ABSOLUTE-FOLDER]
// The files go in memory unless a folder is given, since a disk takes a minute over 20,000 of them.
#include "cache/cache.h"
#include "compile/compile.h"
#include "module/load/obtain.h"
#include "timing.h"

#include <ftw.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

// A full cache of 10,000 entries is swept once in about this many stores.
enum { ROUNDS = 21, STORES = 1250 };

static const char small[] = "__global__ void scale(float *x, float by) { x[threadIdx.x] *= by; }\n";

static void require(bool done, const char *what) {
    if (done) return;
    perror(what);
    exit(1);
}

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static void build(const kjit_module_desc *desc) {
    kjit_image *image;
    KJIT_CHECK(kjit_image_build(desc, &image));
    kjit_image_free(image);
}

static void scan(const kjit_module_desc *desc) {
    struct arena arena = {0};
    struct recipe recipe;
    struct compile_request request = {.recipe = &recipe};
    kjit_image *image;
    KJIT_CHECK(kjit_recipe_make(&arena, desc, &recipe, &request.arch));
    KJIT_CHECK(kjit_toolkit_find(NULL, &request.toolkit));
    KJIT_CHECK(kjit_compile_inputs(&request, &image));
    kjit_image_free(image);
    kjit_arena_free(&arena);
}

struct cost {
    double ms, megabytes;
};

static double peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

// Runs `job` as the first use of kjit in a new process. It goes by the clock, since a worker may take part.
static struct cost in_new_process(void (*job)(const kjit_module_desc *), const kjit_module_desc *desc) {
    struct cost cost;
    int ends[2];
    require(pipe(ends) == 0 && fflush(stdout) == 0, "pipe");
    if (fork() == 0) {
        double memory = peak_megabytes(), start = now_seconds();
        job(desc);
        cost = (struct cost){(now_seconds() - start) * 1e3, peak_megabytes() - memory};
        _exit(write(ends[1], &cost, sizeof cost) != sizeof cost);
    }
    close(ends[1]);
    require(read(ends[0], &cost, sizeof cost) == sizeof cost && wait(NULL) > 0, "the measuring process");
    close(ends[0]);
    return cost;
}

static struct cost median_cost(void (*job)(const kjit_module_desc *), const kjit_module_desc *desc,
                               size_t rounds) {
    double times[ROUNDS];
    struct cost cost = {0};
    for (size_t i = 0; i < rounds; i++) times[i] = (cost = in_new_process(job, desc)).ms;
    cost.ms = summarize(times, rounds).median;
    return cost;
}

static void compare(const char *label, void (*job)(const kjit_module_desc *), const kjit_module_desc descs[2],
                    size_t rounds) {
    struct cost few = median_cost(job, &descs[0], rounds), many = median_cost(job, &descs[1], rounds);
    printf("%s: %.2f and %.2f ms (%.1fx), %.1f and %.1f MiB\n", label, few.ms, many.ms, many.ms / few.ms,
           few.megabytes, many.megabytes);
}

static FILE *create(const char *path) {
    FILE *file = fopen(path, "w");
    require(file != NULL, path);
    return file;
}

static void write_headers(const char *path, int count) {
    FILE *source = create(path);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "h%d.h", i);
        fprintf(source, "#include \"%s\"\n", name);
        FILE *header = create(name);
        fprintf(header, "#pragma once\nenum { value%d = %d };\n", i, i);
        fclose(header);
    }
    fputs(small, source);
    fclose(source);
}

static void write_kernels(const char *path, int count) {
    FILE *source = create(path);
    for (int i = 0; i < count; i++) fprintf(source, "__global__ void k%d(int *x) { *x = %d; }\n", i, i);
    fclose(source);
}

// Stores `image` under a new key, as a builder does. Returns the seconds that took.
static double store(kjit_image *image, const char *folder, uint64_t cap) {
    static int serial;
    char name[32], path[CACHE_PATH_SIZE];
    snprintf(name, sizeof name, "%06d.cu", serial++);
    struct recipe recipe = image->recipe;
    image->recipe.file_name = name;
    struct arena arena = {0};
    struct query query = {.arena = &arena, .recipe = &image->recipe, .arch = image->arch};
    struct claim claim;
    double start = cpu_seconds();
    KJIT_CHECK(kjit_query_prepare(&query));
    KJIT_CHECK(kjit_claim_begin(&query, &(struct cache_folder){.path = folder}, &claim));
    kjit_claim_wait(&claim, &(int){0});
    KJIT_CHECK(kjit_claim_store(&claim, image, cap, path));
    kjit_claim_end(&claim);
    kjit_arena_free(&arena);
    image->recipe = recipe;
    return cpu_seconds() - start;
}

static void compare_stores(const char *label, kjit_image *image, int count, uint64_t few_cap,
                           uint64_t many_cap) {
    double few = 0, many = 0;
    // The first may sweep, since the cap is new.
    store(image, "few", few_cap);
    store(image, "many", many_cap);
    for (int i = 0; i < count; i++) {
        few += store(image, "few", few_cap) * 1e6 / count;
        many += store(image, "many", many_cap) * 1e6 / count;
    }
    printf("%s, 10 and 10,000 entries: mean %.0f and %.0f us (%.2fx)\n", label, few, many, many / few);
}

static void compare_entries(void) {
    static const unsigned entries[2] = {10, 10000};
    const kjit_module_desc descs[2] = {{.code = small, .arch = "sm_80", .cache_dir = "few"},
                                       {.code = small, .arch = "sm_80", .cache_dir = "many"}};
    kjit_image *image;
    struct buffer bytes;
    KJIT_CHECK(kjit_image_build(&descs[0], &image));
    KJIT_CHECK(kjit_image_encode(image, true, &bytes));
    build(&descs[1]);
    for (int side = 0; side < 2; side++)
        for (unsigned i = 1; i < entries[side]; i++) store(image, descs[side].cache_dir, UINT64_MAX);

    static double hits[2][STORES];
    for (int i = 0; i < 2 * STORES; i++) {
        double start = cpu_seconds();
        build(&descs[i % 2]);
        hits[i % 2][i / 2] = (cpu_seconds() - start) * 1e6;
    }
    double few = summarize(hits[0], STORES).median, many = summarize(hits[1], STORES).median;
    printf("hit, 10 and 10,000 entries: %.0f and %.0f us (%.2fx)\n", few, many, many / few);

    compare_stores("store", image, 50, UINT64_MAX, UINT64_MAX);
    compare_stores("store at the cap, with sweeps and evictions", image, STORES, 10 * bytes.size,
                   10000 * bytes.size);
    kjit_buffer_free(&bytes);
    kjit_image_free(image);
}

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static const char *default_place(void) {
    struct statvfs memory;
    return statvfs("/dev/shm", &memory) == 0 && memory.f_bavail * memory.f_frsize > 1 << 29 ? "/dev/shm"
                                                                                            : "/tmp";
}

int main(int argc, char **argv) {
    char folder[4096];
    const char *place = argc > 1 ? argv[1] : default_place();
    snprintf(folder, sizeof folder, "%s/kjit-bench-XXXXXX", place);
    printf("with files in: %s\n", place);
    require(mkdtemp(folder) && chdir(folder) == 0, folder);
    setenv("KJIT_CACHE_DIR", "cache", 1);
    write_headers("few_headers.cu", 1000);
    write_headers("many_headers.cu", 10000);
    double written = now_seconds();
    write_kernels("few_kernels.cu", 100);
    write_kernels("many_kernels.cu", 1000);

    const kjit_module_desc kernels[2] = {{.path = "few_kernels.cu", .arch = "compute_80"},
                                         {.path = "many_kernels.cu", .arch = "compute_80"}};
    compare("build with NVRTC, 100 and 1,000 kernels", build, kernels, 1);
    compare("hit, 100 and 1,000 kernels", build, kernels, ROUNDS);

    // Lets the headers grow old enough for their times to stand in for a hash.
    while (now_seconds() < written + 3.1) usleep(100000);
    const kjit_module_desc headers[2] = {{.path = "few_headers.cu", .arch = "compute_80"},
                                         {.path = "many_headers.cu", .arch = "compute_80"}};
    compare("kjit's own scan, 1,000 and 10,000 headers", scan, headers, 5);
    compare("build with NVRTC, 1,000 and 10,000 headers", build, headers, 1);
    compare("hit, 1,000 and 10,000 headers", build, headers, ROUNDS);

    compare_entries();
    return nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}
