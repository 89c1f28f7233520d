// Times configurations of modules/gemm.cu and cuBLAS in turns, and prints each one's TFLOP/s, cuBLAS's last.
//
// gemm_race GEMM.CU SIZE LIBCUBLAS 'TILE_M=128 TILE_N=128 TILE_K=32 WARP_M=64 STAGES=3'...
#include "../../examples/gemm/gemm.h"
#include "../driver.h"
#include "../timing.h"

enum {
    ROUNDS = 41,
    MOST = 4,
    MACROS = 5,
    REAL_32F = 0,
    REAL_16F = 2,
    COMPUTE_32F = 68,
    DEFAULT_ALGORITHM = -1
};

struct entrant {
    kjit_module *module; // NULL for cuBLAS.
    struct tiling tiling;
    double seconds[ROUNDS];
};

static void *blas;
static int (*gemm_ex)(void *, int, int, int, int, int, const void *, const void *, int, int, const void *,
                      int, int, const void *, void *, int, int, int, int);

static void open_cublas(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    BARE(library == NULL);
    void *addresses[] = {dlsym(library, "cublasCreate_v2"), dlsym(library, "cublasGemmEx")};
    int (*create)(void **);
    memcpy((void *)&create, (void *)addresses, sizeof create);
    memcpy((void *)&gemm_ex, (void *)(addresses + 1), sizeof gemm_ex);
    BARE(create(&blas));
}

static void enter(kjit_device *gpu, const char *source, char *label, struct entrant *out) {
    char options[MACROS][32];
    const char *list[MACROS + 1] = {0};
    int64_t values[MACROS];
    for (int i = 0; i < MACROS; i++) {
        const char *word = strsep(&label, " "), *equals = word ? strchr(word, '=') : NULL;
        BARE(equals == NULL);
        values[i] = strtol(equals + 1, NULL, 10);
        snprintf(options[i], sizeof options[i], "-D%s", word);
        list[i] = options[i];
    }
    out->tiling = (struct tiling){values[0], values[1], values[2], values[3], values[4]};
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = source, .options = list}, &out->module));
}

static void launch(const struct entrant *it, const struct gemm *gemm) {
    const float one = 1, zero = 0;
    int n = gemm->size;
    if (it->module)
        KJIT_CHECK(gemm_launch(it->module, it->tiling, gemm));
    else
        BARE(gemm_ex(blas, 0, 0, n, n, n, &one, gemm->b, REAL_16F, n, gemm->a, REAL_16F, n, &zero, gemm->c,
                     REAL_32F, n, COMPUTE_32F, DEFAULT_ALGORITHM));
}

int main(int argc, char **argv) {
    struct entrant all[MOST] = {{0}};
    struct driver driver;
    kjit_event *start, *end;
    int count = argc - 3;
    BARE(count < 2 || count > MOST);
    kjit_device *gpu = open_gpu(&driver);
    struct gemm gemm = gemm_make(gpu, (int)strtol(argv[2], NULL, 10));
    open_cublas(argv[3]);
    KJIT_CHECK(kjit_event_create(gpu, &start));
    KJIT_CHECK(kjit_event_create(gpu, &end));
    for (int i = 0; i < count; i++) {
        if (i < count - 1) enter(gpu, argv[1], argv[4 + i], &all[i]);
        KJIT_CHECK(kjit_zero(gpu, gemm.c, (size_t)gemm.size * (size_t)gemm.size));
        launch(&all[i], &gemm);
        BARE(!gemm_is_right(gpu, &gemm));
    }
    for (int turn = 0; turn < ROUNDS * count; turn++) {
        struct entrant *it = &all[(turn + turn / count) % count];
        launch(it, &gemm); // The timed one is queued behind it.
        KJIT_CHECK(kjit_event_record(start, NULL));
        launch(it, &gemm);
        KJIT_CHECK(kjit_event_record(end, NULL));
        KJIT_CHECK(kjit_event_elapsed(start, end, &it->seconds[turn / count]));
    }
    for (int i = 0; i < count; i++)
        printf("%.1f\n",
               2e-12 * gemm.size * gemm.size * gemm.size / summarize(all[i].seconds, ROUNDS).median);
    kjit_device_close(gpu);
}
