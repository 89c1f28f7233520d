// Tunes the tensor-core GEMM of modules/gemm.cu for this GPU: gemm [SIZE [TRIES]]. A second run only loads
// the winner.
#include "gemm.h"

#include <math.h>

static const kjit_param params[] = {
    {"TILE_M", (const char *[]){"128", "64", "256", NULL}, KJIT_PARAM_MACRO},
    {"TILE_N", (const char *[]){"128", "256", NULL}, KJIT_PARAM_MACRO},
    {"TILE_K", (const char *[]){"32", "64", NULL}, KJIT_PARAM_MACRO},
    {"WARP_M", (const char *[]){"64", "32", NULL}, KJIT_PARAM_MACRO},
    {"STAGES", (const char *[]){"2", "3", "4", NULL}, KJIT_PARAM_MACRO},
    {0},
};

static struct tiling tiling_of(const kjit_trial *trial) {
    return (struct tiling){kjit_trial_number(trial, "TILE_M"), kjit_trial_number(trial, "TILE_N"),
                           kjit_trial_number(trial, "TILE_K"), kjit_trial_number(trial, "WARP_M"),
                           kjit_trial_number(trial, "STAGES")};
}

// A larger tile's sums would not fit a multiprocessor's registers.
static bool allow(const kjit_trial *trial, void *user) {
    (void)user;
    return kjit_trial_number(trial, "TILE_M") * kjit_trial_number(trial, "TILE_N") <= 32768;
}

static kjit_status launch(const kjit_trial *trial, void *user) {
    return gemm_launch(trial->module, tiling_of(trial), user);
}

static void progress(const kjit_tune_progress *it, void *user) {
    (void)user;
    fprintf(stderr, "%2zu/%zu %s: ", it->done, it->count, it->trial->label);
    if (isnan(it->trial->cost)) fprintf(stderr, "%s\n", *it->reason ? it->reason : "right");
    if (!isnan(it->trial->cost)) fprintf(stderr, "%.3f ms\n", it->trial->cost * 1e3);
}

int main(int argc, char **argv) {
    long size = argc > 1 ? strtol(argv[1], NULL, 10) : 4096, tries = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (size < 1 || size > 32768)
        return fputs("usage: gemm [SIZE [TRIES]], with a size from 1 to 32768\n", stderr) >= 0;
    kjit_device *gpu;
    const kjit_trial *best;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    struct gemm gemm = gemm_make(gpu, (int)size);
    // The buffers' sizes are part of what results are kept under, so there is no need for a .problem.
    kjit_tune_desc tuning = {params,
                             .launch = launch,
                             .user = &gemm,
                             .allow = allow,
                             .progress = progress,
                             .tries = tries,
                             .buffers = (kjit_buffer[]){KJIT_OUTPUT(gemm.c, (size_t)(size * size)), {0}}};
    KJIT_CHECK(
        kjit_tune(gpu, &(kjit_module_desc){.path = EXAMPLE_DIR "/../../modules/gemm.cu"}, &tuning, &best));
    KJIT_CHECK(launch(best, &gemm));
    bool is_right = gemm_is_right(gpu, &gemm);
    printf("%s\n", is_right ? best->label : "WRONG");
    if (!isnan(best->cost)) printf("%.0f TFLOP/s\n", 2e-12 * pow((double)size, 3) / best->cost);
    kjit_device_close(gpu);
    return !is_right;
}
