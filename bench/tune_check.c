// What the tuner's check costs: the same search of 85 configurations over a 450 MB output, checked and
// unchecked, in turns.
#include "driver.h"
#include "timing.h"

#include <unistd.h>

enum { COUNT = 112500000, ROUNDS = 5 };

// With REORDERS, most results differ from the reference's in their last bits.
static const char SOURCE[] = "__global__ void fill(float *x, int n) {\n"
                             "  int i = blockIdx.x * blockDim.x * EACH + threadIdx.x;\n"
                             "  for (int j = 0; j < EACH && i < n; j++, i += blockDim.x)\n"
                             "    x[i] = i * (REORDERS && EACH > 1 ? 0.3000001f : 0.3f);\n"
                             "}\n";

static const kjit_param PARAMS[] = {
    {"EACH", (const char *[]){"1", "2", "4", "8", "16", NULL}, KJIT_PARAM_MACRO},
    {"BLOCK",
     (const char *[]){"64", "96", "128", "160", "192", "224", "256", "320", "384", "448", "512", "576", "640",
                      "704", "768", "896", "1024", NULL},
     KJIT_PARAM_LAUNCH},
    {0},
};

static kjit_status launch(const kjit_trial *trial, void *x) {
    int64_t each = kjit_trial_number(trial, "EACH"), block = kjit_trial_number(trial, "BLOCK");
    kjit_config shape = {.grid = {(COUNT + each * block - 1) / (each * block)}, .block = {block}};
    return kjit_launch(trial->module, "fill", &shape, (float *)x, COUNT);
}

static void expect_right(const kjit_tune_progress *progress, void *user) {
    (void)user;
    BARE(progress->outcome != KJIT_OUTCOME_OK);
}

static double seconds_to_tune(kjit_device *gpu, const kjit_module_desc *module, float *x, bool is_checked) {
    static int searches;
    char problem[32];
    const kjit_trial *best;
    const kjit_buffer buffers[] = {KJIT_OUTPUT(x, COUNT), {0}};
    snprintf(problem, sizeof problem, "%d %d", (int)getpid(), searches++);
    double start = now_seconds();
    KJIT_CHECK(kjit_tune(gpu, module,
                         &(kjit_tune_desc){PARAMS, .launch = launch, .user = x,
                                           .buffers = is_checked ? buffers : NULL, .progress = expect_right,
                                           .problem = problem, .flags = is_checked ? 0 : KJIT_TUNE_UNCHECKED},
                         &best));
    return now_seconds() - start;
}

static void measure(kjit_device *gpu, float *x, const char *title, const char *option, kjit_switch no_cache) {
    const kjit_module_desc module = {
        .code = SOURCE, .options = (const char *[]){option, NULL}, .no_cache = no_cache};
    double checked[ROUNDS], unchecked[ROUNDS], ratios[ROUNDS];
    if (!no_cache) seconds_to_tune(gpu, &module, x, true);
    for (int i = 0; i < ROUNDS; i++) {
        checked[i] = seconds_to_tune(gpu, &module, x, true);
        unchecked[i] = seconds_to_tune(gpu, &module, x, false);
        ratios[i] = checked[i] / unchecked[i];
    }
    struct summary ratio = summarize(ratios, ROUNDS);
    printf("%s: checked %.3f s, unchecked %.3f s, %.2f times as long (%.2f to %.2f)\n", title,
           summarize(checked, ROUNDS).median, summarize(unchecked, ROUNDS).median, ratio.median, ratio.low,
           ratio.high);
}

int main(void) {
    struct driver driver;
    float *x;
    kjit_device *gpu = open_gpu(&driver);
    KJIT_CHECK(kjit_alloc(gpu, &x, COUNT));
    measure(gpu, x, "with every build cached", "-DREORDERS=0", KJIT_DEFAULT);
    measure(gpu, x, "the same where the numbers differ by rounding", "-DREORDERS=1", KJIT_DEFAULT);
    measure(gpu, x, "with every build to do", "-DREORDERS=0", KJIT_ON);
    kjit_device_close(gpu);
}
