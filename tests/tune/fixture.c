// What the tuning suites share.
#include "tune/fixture.h"

#include <stdlib.h>

static const char KERNEL[] = "#include \"step.h\"\n" SOURCE(
    enum { right = -1, wrong = -2, skips = -3, near = -4, faults = -5, huge = -6, once = -7, later = -8 };
    __device__ int launches;
    __global__ void __launch_bounds__(MODE == huge ? 32 : 64) work(float *sums, float *out) {
        int i = threadIdx.x;
        sums[i] += STEP;
        if (MODE == faults || (MODE == later && i == 40 && launches++)) __trap();
        if (MODE == once && i == 40 && launches++) return;
        if (MODE != skips || i != 40) out[i] = 2 * sums[i] + (MODE == wrong && i == 7) + (MODE == near) * 1e-4f;
    });

kjit_status problem_launch(const kjit_trial *trial, void *user) {
    struct problem *it = user;
    it->launches++;
    return kjit_launch(trial->module, "work", KJIT_CONFIG(.grid = {1}, .block = {ELEMENTS}), it->sums,
                       it->out);
}

// The modes that must not win are the cheapest.
static kjit_status cost(const kjit_trial *trial, void *user, double *out) {
    const char *mode = kjit_trial_text(trial, "MODE");
    ((struct problem *)user)->costs++;
    *out = (double)kjit_trial_number(trial, "COST") + (strcmp(mode, "right") == 0 ? 100 : strtod(mode, NULL));
    return KJIT_OK;
}

static void progress(const kjit_tune_progress *progress, void *user) {
    static const char *const words[] = {"", "ok", "wrong", "failed"};
    struct problem *it = user;
    it->told = test_format("%s%zu/%zu %s %s: %s\n", it->told, progress->done, progress->count,
                           words[progress->outcome], progress->trial->label, progress->reason);
}

struct problem *problem_make(const char *const *modes, const char *const *costs) {
    static struct problem problem;
    struct problem *it = &problem;
    float start[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) start[i] = (float)(100 + i);
    test_write("work.cu", KERNEL);
    test_write("step.h", "#define STEP 1\n");
    *it = (struct problem){test_device(),
                           {.path = "work.cu"},
                           .params = {{"MODE", modes, KJIT_PARAM_MACRO}, {"COST", costs, KJIT_PARAM_LAUNCH}}};
    OK(kjit_upload(it->device, &it->sums, start, ELEMENTS));
    OK(kjit_upload(it->device, &it->out, start, ELEMENTS));
    it->buffers[0] = (kjit_buffer)KJIT_IN_PLACE(it->sums, ELEMENTS);
    it->buffers[1] = (kjit_buffer)KJIT_OUTPUT(it->out, ELEMENTS);
    it->desc = (kjit_tune_desc){it->params,   .launch = problem_launch, .user = it, .buffers = it->buffers,
                                .cost = cost, .progress = progress};
    return it;
}

kjit_status problem_tune(struct problem *it) {
    it->told = "";
    it->launches = it->costs = 0;
    return kjit_tune(it->device, &it->module, &it->desc, &it->best);
}
