// What a build costs beside bare NVRTC, and what precompiled headers save on a rebuild. Needs no GPU.
// Times are the process's CPU time, and the two sides take turns.
#include "timing.h"

#include <kjit/kjit.h>

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static const char SMALL[] = "__global__ void scale(float *x, float by, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "  if (i < n) x[i] *= by;\n"
                            "}\n";
static const char CUB[] = "#include <cub/block/block_reduce.cuh>\n"
                          "template <class T> __global__ void sum(T *x) {\n"
                          "  typedef cub::BlockReduce<T, 128> Reduce;\n"
                          "  __shared__ typename Reduce::TempStorage room;\n"
                          "  x[blockIdx.x] = Reduce(room).Sum(x[threadIdx.x]);\n"
                          "}\n"
                          "template __global__ void sum<int>(int *);\n";

enum { SMALL_ROUNDS = 41, CUB_ROUNDS = 3 };

static struct {
    int (*create)(void **, const char *, const char *, int, const char *const *, const char *const *);
    int (*compile)(void *, int, const char *const *);
    int (*destroy)(void **);
    char include[2][4200];
} bare;

static double cpu_ms(void) {
    return (double)clock() * 1e3 / CLOCKS_PER_SEC;
}

static double build(const char *name, const char *code, const char *instantiate) {
    const char *const list[] = {instantiate, NULL};
    kjit_module_desc desc = {
        .name = name, .code = code, .instantiate = list, .arch = "sm_80", .no_cache = KJIT_ON};
    kjit_image *image;
    double start = cpu_ms();
    KJIT_CHECK(kjit_image_build(&desc, &image));
    kjit_image_free(image);
    return cpu_ms() - start;
}

// Takes the NVRTC that kjit has loaded, and the headers beside it.
static int find_nvrtc(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *path = info->dlpi_name, *name = strstr(path, "/libnvrtc.so");
    if (!name) return 0;
    void *library = dlopen(path, RTLD_NOW);
    *(void **)&bare.create = dlsym(library, "nvrtcCreateProgram");
    *(void **)&bare.compile = dlsym(library, "nvrtcCompileProgram");
    *(void **)&bare.destroy = dlsym(library, "nvrtcDestroyProgram");
    for (int i = 0; i < 2; i++)
        snprintf(bare.include[i], sizeof bare.include[i], "-I%.*s/../include%s", (int)(name - path), path,
                 i ? "/cccl" : "");
    return 1;
}

static double build_bare(const char *code) {
    const char *options[] = {"-arch=sm_80", "--no-cache", bare.include[0], bare.include[1]};
    void *program;
    double start = cpu_ms();
    if (bare.create(&program, code, "bare.cu", 0, NULL, NULL) || bare.compile(program, 4, options)) {
        fprintf(stderr, "bare NVRTC failed; this benchmark needs CUDA 12.9 or later\n");
        exit(1);
    }
    bare.destroy(&program);
    return cpu_ms() - start;
}

static void report(const char *label, double *ratios, size_t count) {
    struct summary ratio = summarize(ratios, count);
    printf("%s: %.2f (quartiles %.2f to %.2f)\n", label, ratio.median, ratio.low, ratio.high);
}

int main(void) {
    build("small", SMALL, NULL);
    if (!dl_iterate_phdr(find_nvrtc, NULL)) return 1;
    double small[SMALL_ROUNDS], cold[CUB_ROUNDS], edits[CUB_ROUNDS], instances[CUB_ROUNDS];
    for (size_t i = 0; i < SMALL_ROUNDS; i++) small[i] = build("small", SMALL, NULL) / build_bare(SMALL);
    report("small kernel, cold build over bare NVRTC", small, SMALL_ROUNDS);

    // Only a module that comes up again in a process gets precompiled headers.
    double first = build("kept", CUB, NULL), second = build("kept", CUB, NULL);
    for (size_t i = 0; i < CUB_ROUNDS; i++) {
        char name[32], edited[sizeof CUB + 64];
        snprintf(name, sizeof name, "cold%zu", i);
        snprintf(edited, sizeof edited, "%s__device__ int edit = %zu;\n", CUB, i);
        double edit = build("kept", edited, NULL), ours = build(name, CUB, NULL);
        edits[i] = ours / edit;
        instances[i] = ours / build("kept", CUB, "sum<float>");
        cold[i] = ours / build_bare(CUB);
    }
    report("CUB kernel, cold build over bare NVRTC", cold, CUB_ROUNDS);
    printf("CUB kernel, the rebuild that precompiles over a cold build: %.2f\n", second / first);
    report("CUB kernel, cold build over a later rebuild", edits, CUB_ROUNDS);
    report("CUB kernel, cold build over one more instantiation", instances, CUB_ROUNDS);
    return 0;
}
