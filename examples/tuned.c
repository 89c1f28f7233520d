// Finds the fastest unrolling and block size for this GPU, checks each, and remembers the best.
#include <kjit/kjit.h>

enum { COUNT = 1 << 14 };
static const char *source = "__global__ void twice(float *x, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x * EACH + threadIdx.x;\n"
                            "  for (int j = 0; j < EACH && i < n; j++, i += blockDim.x) x[i] *= 2;\n"
                            "}\n";

static kjit_status launch(const kjit_trial *trial, void *x) {
    int64_t each = kjit_trial_number(trial, "EACH"), block = kjit_trial_number(trial, "BLOCK");
    kjit_config shape = {.grid = {(COUNT + each * block - 1) / (each * block)}, .block = {block}};
    return kjit_launch(trial->module, "twice", &shape, (float *)x, COUNT);
}

int main(void) {
    const kjit_param params[] = {{"EACH", (const char *[]){"1", "2", "4", NULL}, KJIT_PARAM_MACRO},
                                 {"BLOCK", (const char *[]){"64", "256", "1024", NULL}, KJIT_PARAM_LAUNCH},
                                 {0}};
    static float host[COUNT], *x;
    kjit_device *gpu;
    const kjit_trial *best;
    for (int i = 0; i < COUNT; i++) host[i] = (float)i;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_upload(gpu, &x, host, COUNT));
    kjit_tune_desc tuning = {params, .launch = launch, .user = x,
                             .buffers = (kjit_buffer[]){KJIT_IN_PLACE(x, COUNT), {0}}};
    KJIT_CHECK(kjit_tune(gpu, &(kjit_module_desc){.name = "twice", .code = source}, &tuning, &best));
    KJIT_CHECK(launch(best, x)); // x is as it was before the tuning.
    KJIT_CHECK(kjit_copy(gpu, host, x, COUNT));
    printf("%s gives %g\n", best->label, host[21]);
    kjit_device_close(gpu);
    return host[21] != 42;
}
