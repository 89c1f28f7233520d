// Wraps each form in a kernel, and runs it.
#include "device/differential/kernels.h"

#include "base/buffer.h"
#include "support/test.h"

enum { BLOCK = 128, ROW_WORDS = sizeof(struct row) / sizeof(uint64_t) };

// The generic address of the cell is a global one in even threads and a shared one in odd threads.
static void write_kernel(struct buffer *source, const struct line *line, size_t index, int cases) {
    kjit_buffer_format(source,
                       "__global__ void line%zu(unsigned long long *rows) {\n"
                       "  __shared__ unsigned long long cells[%d];\n"
                       "  auto *row = rows + (blockIdx.x * blockDim.x + threadIdx.x) * %d;\n"
                       "  auto *global = row + %d, *shared = cells + threadIdx.x;\n"
                       "  asm volatile(\"{ %s mov.b64 row, %%0; mov.b64 global_cell, %%1;\"\n"
                       "    \" mov.b64 shared_cell, %%2; mov.b64 generic_cell, %%3;\\n\"\n",
                       index, BLOCK, ROW_WORDS, ROW_WORDS - 1, form_registers);
    for (size_t i = 0; i < line->forms.count; i++)
        kjit_buffer_format(source, "    \"%s add.u64 row, row, %zu;\\n\"\n", line->forms.items[i].ptx,
                           cases * sizeof(struct row));
    kjit_buffer_text(
        source,
        "    \"}\" :: \"l\"(__cvta_generic_to_global(row)), \"l\"(__cvta_generic_to_global(global)),\n"
        "    \"l\"(__cvta_generic_to_shared(shared)), \"l\"(threadIdx.x % 2 ? shared : global)\n"
        "    : \"memory\");\n"
        "}\n");
}

struct kernels build_kernels(kjit_device *device, const struct test_family *family, int cases) {
    struct buffer source = {0};
    for (size_t i = 0; i < family->lines.count; i++) write_kernel(&source, &family->lines.items[i], i, cases);
    ck_assert(!source.failed);

    // PTX alone: the emulator needs no more, and any GPU from sm_90 on can assemble it.
    struct kernels kernels = {device, NULL, family, cases};
    kjit_module_desc desc = {.name = family->name, .code = source.data, .arch = "compute_90"};
    OK(module_load_or_build(device, &desc, &kernels.module));
    kjit_buffer_free(&source);
    return kernels;
}

struct row *run_line(const struct kernels *kernels, size_t index) {
    const struct line *line = &kernels->family->lines.items[index];
    size_t count = line->forms.count * kernels->cases;
    struct row *rows = calloc(count, sizeof *rows);
    ck_assert_ptr_nonnull(rows);
    for (size_t i = 0; i < count; i++) {
        const struct test_form *form = &line->forms.items[i / kernels->cases];
        make_operands(form->operands, form->operand_count, (int)(i % kernels->cases), rows[i].operands);
    }

    uint64_t *words;
    OK(kjit_alloc(kernels->device, &words, count * ROW_WORDS));
    OK(kjit_copy(kernels->device, words, (uint64_t *)rows, count * ROW_WORDS));
    OK(kjit_launch(kernels->module, test_format("line%zu", index),
                   KJIT_CONFIG(.grid = {kernels->cases / BLOCK}, .block = {BLOCK}), words));
    OK(kjit_copy(kernels->device, (uint64_t *)rows, words, count * ROW_WORDS));
    OK(kjit_free(kernels->device, &words));
    return rows;
}
