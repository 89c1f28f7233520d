// Tunes a stencil in full, makes a small change, and tunes it again with three tries, and then a tenth. A
// whole search of the changed stencil then tells how good that winner is, and the winner of as few tries from
// nothing.
#include "driver.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SIDE = 6000, CONFIGS = 200 };

#define STENCIL(last_line)                                                                      \
    "__global__ void smooth(float *__restrict__ to, const float *__restrict__ from, int n) {\n" \
    "  int left = blockIdx.x * blockDim.x * COLUMNS + threadIdx.x;\n"                           \
    "  int top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;\n"                             \
    "  for (int row = 0; row < ROWS; row++)\n"                                                  \
    "    for (int column = 0; column < COLUMNS; column++) {\n"                                  \
    "      int x = left + column * blockDim.x, y = top + row, at = y * n + x;\n"                \
    "      if (x < 2 || y < 2 || x >= n - 2 || y >= n - 2) continue;\n"                         \
    "      float sum = 0;\n"                                                                    \
    "      for (int d = -2; d <= 2; d++) sum += from[at + d] + from[at + d * n];\n" last_line "}\n}\n"

static const kjit_param PARAMS[] = {
    {"ROWS", (const char *[]){"1", "2", "4", "8", "16", NULL}, KJIT_PARAM_MACRO},
    {"COLUMNS", (const char *[]){"1", "2", NULL}, KJIT_PARAM_MACRO},
    {"WIDTH", (const char *[]){"8", "16", "32", "64", "128", NULL}, KJIT_PARAM_LAUNCH},
    {"HEIGHT", (const char *[]){"1", "2", "4", "8", NULL}, KJIT_PARAM_LAUNCH},
    {0},
};

struct search {
    char winner[64];
    size_t count;
    struct {
        char label[64];
        double cost;
    } tried[CONFIGS];
};

static float *to, *from;

static kjit_status launch(const kjit_trial *trial, void *user) {
    int64_t width = kjit_trial_number(trial, "WIDTH"), height = kjit_trial_number(trial, "HEIGHT");
    int64_t across = width * kjit_trial_number(trial, "COLUMNS"),
            down = height * kjit_trial_number(trial, "ROWS");
    kjit_config shape = {.grid = {(SIDE + across - 1) / across, (SIDE + down - 1) / down},
                         .block = {width, height}};
    (void)user;
    return kjit_launch(trial->module, "smooth", &shape, to, from, SIDE);
}

static void note(const kjit_tune_progress *progress, void *user) {
    struct search *it = user;
    BARE(progress->outcome != KJIT_OUTCOME_OK || it->count == CONFIGS);
    snprintf(it->tried[it->count].label, sizeof it->tried->label, "%s", progress->trial->label);
    it->tried[it->count++].cost = progress->trial->cost;
}

// Searches of one `family` are relatives.
static void tune(kjit_device *gpu, const char *code, const char *option, const char *family, int64_t tries,
                 struct search *out) {
    char problem[64];
    const kjit_trial *best;
    snprintf(problem, sizeof problem, "%s %d", family, (int)getpid());
    out->count = 0;
    KJIT_CHECK(kjit_tune(
        gpu, &(kjit_module_desc){.name = "smooth", .code = code, .options = (const char *[]){option, NULL}},
        &(kjit_tune_desc){PARAMS, .launch = launch, .user = out, .progress = note, .problem = problem,
                          .tries = tries, .buffers = (kjit_buffer[]){KJIT_OUTPUT(to, SIDE * SIDE), {0}}},
        &best));
    snprintf(out->winner, sizeof out->winner, "%s", best->label);
}

// The best time over the winner's, both as `whole` measured them.
static double share_of_best(const struct search *whole, const struct search *it) {
    double best = INFINITY, its = NAN;
    for (size_t i = 0; i < whole->count; i++) {
        best = fmin(best, whole->tried[i].cost);
        if (strcmp(whole->tried[i].label, it->winner) == 0) its = whole->tried[i].cost;
    }
    return best / its;
}

static void change(kjit_device *gpu, const char *title, const char *code, const char *option) {
    static const int budgets[] = {3, CONFIGS / 10};
    static struct search retuned, blind, whole;
    char family[64];
    tune(gpu, code, option, title, CONFIGS, &whole);
    snprintf(family, sizeof family, "blind, %s", title);
    for (size_t i = 0; i < sizeof budgets / sizeof *budgets; i++) {
        tune(gpu, code, option, "kin", budgets[i], &retuned);
        tune(gpu, code, option, family, budgets[i], &blind);
        printf("%s: %d tries of %zu reach %.3f of the best, and from nothing %.3f\n", title, budgets[i],
               whole.count, share_of_best(&whole, &retuned), share_of_best(&whole, &blind));
    }
}

int main(void) {
    static struct search first;
    struct driver driver;
    kjit_device *gpu = open_gpu(&driver);
    KJIT_CHECK(kjit_alloc(gpu, &to, SIDE * SIDE));
    KJIT_CHECK(kjit_alloc(gpu, &from, SIDE * SIDE));
    KJIT_CHECK(kjit_zero(gpu, from, SIDE * SIDE));
    tune(gpu, STENCIL("to[at] = WEIGHT * sum;"), "-DWEIGHT=0.1f", "kin", CONFIGS, &first);
    change(gpu, "another coefficient", STENCIL("to[at] = WEIGHT * sum;"), "-DWEIGHT=0.12f");
    change(gpu, "another line", STENCIL("to[at] = fmaxf(WEIGHT * sum - from[at], 0.5f);"), "-DWEIGHT=0.1f");
    kjit_device_close(gpu);
}
