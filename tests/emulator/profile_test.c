// The profile's counts, against those that Nsight Compute gave for the same kernels on an H100: the metrics
// l1tex__t_sectors_pipe_lsu_mem_global_op_* and l1tex__data_pipe_lsu_wavefronts_mem_shared_op_*, for ld and
// st.
#include "support/modules.h"
#include "support/shell.h"

#include <stdlib.h>

// Each line has one access: a global load, a shared store, a shared load, and a global store.
static const struct {
    const char *type, *size, *lines[4];
    kjit_config shape;
    uint64_t counts[4];
} kernels[] = {
    {"float", "1", {"x[i * 3]", "", "v", "y[i + 1]"}, {.grid = {4}, .block = {256}}, {384, 0, 0, 160}},
    {"float",
     "1024",
     {"x[r * 32 + i]", "s[r * 32 + i] = v", "s[i * 32 + r]", "y[i * 32 + r]"},
     {.grid = {1}, .block = {32, 32}},
     {128, 32, 1024, 1024}},
    {"float4",
     "512",
     {"x[i]", "s[i * 2] = v", "s[(i ^ 1) * 2]", "y[i]"},
     {.grid = {1}, .block = {256}},
     {128, 64, 64, 128}},
    {"double",
     "256",
     {"x[i / 2]", "s[i] = v", "s[i * 4 % 256] + s[i / 2]", "y[i]"},
     {.grid = {1}, .block = {256}},
     {32, 16, 72, 64}},
};

EMULATOR_TEST_EACH(counts_are_nsight_compute_s, kernels) {
    const char *const *lines = kernels[_i].lines;
    const kjit_line_profile *line;
    uint64_t counts[4] = {0};
    kjit_module *module;
    setenv("KJIT_EMULATOR_FLAGS", "profile", 1);
    const char *code =
        test_format("using T = %s; __global__ void k(T *y, const T *x) { __shared__ T s[%s]; int i = "
                    "blockIdx.x * blockDim.x + threadIdx.x, r = threadIdx.y;\n"
                    "T v = %s;\n%s; __syncthreads();\nv = %s;\n%s = v; }",
                    kernels[_i].type, kernels[_i].size, lines[0], lines[1], lines[2], lines[3]);
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.name = "k", .code = code}, &module));
    OK(kjit_launch(module, "k", &kernels[_i].shape, test_zeros(1 << 14), test_zeros(1 << 14)));
    for (size_t i = 0; (line = kjit_emulator_profile(test_device(), i)); i++) {
        counts[line->line > 3 ? 3 : 0] += line->global_sectors;
        counts[line->line > 3 ? 2 : 1] += line->shared_wavefronts;
    }
    for (int i = 0; i < 4; i++) ck_assert_uint_eq(counts[i], kernels[_i].counts[i]);
}

EMULATOR_TEST(the_command_lists_the_worst_lines_first) {
    test_write(
        "m.cu",
        "#include <kjit/test.cuh>\n__global__ void k(int *x) { __shared__ int s[1024]; int t = threadIdx.x;\n"
        "s[t * 32] = t; __syncthreads();\n"
        "x[t * 2] = s[0];\n"
        "if (t % 2) printf(\"\"); }\n"
        "KJIT_TEST(runs) { KJIT_LAUNCH(k, 1, 32)(KJIT_BUFFER(int, 64)); }\n");
    const char *table = SUCCEEDS("kjit test m.cu --profile | tr -s ' ' | sed 's| /.*/m.cu| m.cu|'");
    CONTAINS(table, "\n - 31/32 - m.cu:3, in k\n 4/8 0/1 - m.cu:4, in k\n - - 1/1 m.cu:5, in k\n");
    CONTAINS(test_shell("kjit test m.cu --profile --device 0").err, "counts on the emulator");
}
