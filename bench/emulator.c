// The emulator's speed on one core, with all its checks on.
#include "timing.h"

#include <kjit/kjit.h>

enum { ELEMENTS = 1 << 20, SIDE = 256, GRID_SIDE = 1024, TILE = 16, ROUNDS = 7 };

static const char *const source =
    "__global__ void axpy(float *y, const float *x, float a, int n) {\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (i < n) y[i] += a * x[i];\n"
    "}\n"
    "__global__ void multiply(float *c, const float *a, const float *b, int n) {\n"
    "  __shared__ float left[16][16], right[16][16];\n"
    "  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;\n"
    "  float sum = 0;\n"
    "  for (int at = 0; at < n; at += 16) {\n"
    "    left[y][x] = a[row * n + at + x];\n"
    "    right[y][x] = b[(at + y) * n + column];\n"
    "    __syncthreads();\n"
    "    for (int i = 0; i < 16; i++) sum += left[y][i] * right[i][x];\n"
    "    __syncthreads();\n"
    "  }\n"
    "  c[row * n + column] = sum;\n"
    "}\n"
    "__global__ void stencil(float *out, const float *in, int n) {\n"
    "  __shared__ float tile[18][18];\n"
    "  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;\n"
    "  for (int i = y * 16 + x; i < 18 * 18; i += 256)\n"
    "    tile[i / 18][i % 18] = in[min(max(top + i / 18 - 1, 0), n - 1) * n + min(max(left + i % 18 - 1, 0), "
    "n - 1)];\n"
    "  __syncthreads();\n"
    "  float sum = 0;\n"
    "  for (int i = 0; i < 3; i++)\n"
    "    for (int j = 0; j < 3; j++) sum += tile[y + i][x + j];\n"
    "  out[(top + y) * n + left + x] = sum;\n"
    "}\n";

static kjit_device *emulator;
static kjit_module *module;
static float *x, *y, host[ELEMENTS];

static void axpy(void) {
    KJIT_CHECK(kjit_launch(module, "axpy", KJIT_CONFIG(.grid = {ELEMENTS / 256}, .block = {256}), y, x, 2,
                           ELEMENTS));
}

static void multiply(void) {
    KJIT_CHECK(kjit_launch(module, "multiply",
                           KJIT_CONFIG(.grid = {SIDE / TILE, SIDE / TILE}, .block = {TILE, TILE}), y, x, x,
                           SIDE));
}

static void stencil(void) {
    KJIT_CHECK(kjit_launch(module, "stencil",
                           KJIT_CONFIG(.grid = {GRID_SIDE / TILE, GRID_SIDE / TILE}, .block = {TILE, TILE}),
                           y, x, GRID_SIDE));
}

// The emulator works in the calling thread, so this is CPU time, which other programs disturb less.
static void measure(const char *label, void (*launch)(void), size_t count, float expected) {
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        KJIT_CHECK(kjit_zero(emulator, y, count));
        clock_t start = clock();
        launch();
        KJIT_CHECK(kjit_synchronize(emulator));
        samples[round] = (double)(clock() - start) / CLOCKS_PER_SEC;
    }
    KJIT_CHECK(kjit_copy(emulator, host, y, count));
    for (size_t i = 0; i < count; i++) {
        if (host[i] == expected) continue;
        fprintf(stderr, "%s gave %g, not %g\n", label, host[i], expected);
        exit(1);
    }
    struct summary time = summarize(samples, ROUNDS);
    printf("%s: %.4f s (quartiles %.4f to %.4f)\n", label, time.median, time.low, time.high);
}

int main(void) {
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &emulator));
    KJIT_CHECK(module_load_or_build(
        emulator, &(kjit_module_desc){.name = "emulator", .code = source, .no_cache = KJIT_ON}, &module));
    for (size_t i = 0; i < ELEMENTS; i++) host[i] = 1.5F;
    KJIT_CHECK(kjit_upload(emulator, &x, host, ELEMENTS));
    KJIT_CHECK(kjit_alloc(emulator, &y, ELEMENTS));
    measure("axpy, 2^20 elements", axpy, ELEMENTS, 3);
    measure("tiled matrix product, 256 x 256", multiply, (size_t)SIDE * SIDE, 1.5F * 1.5F * SIDE);
    measure("3 x 3 stencil in shared memory, 1024 x 1024", stencil, ELEMENTS, 1.5F * 9);
    kjit_device_close(emulator);
    return 0;
}
