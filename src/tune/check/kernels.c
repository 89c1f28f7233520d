// Each kernel strides over its buffer with no more blocks than the device holds at once.
#include "tune/check/kernels.h"

#include "base/log.h"
#include "device/device.h"
#include "image/recipe.h"
#include "tune/helper.h"

#include <kjit/specialize.h>

// The source of each module, and then tally.h.
extern const struct named_bytes kjit_check_texts[];

enum { PIECE_BYTES = 16, BLOCK_THREADS = 256, THREAD_BYTES = 64 };

kjit_status kjit_check_kernels_start(struct check_kernels *kernels, const kjit_module_desc *settings) {
    static const char *const names[] = {"kjit_sweep", "kjit_compare"};
    const struct named_bytes *header = &kjit_check_texts[CHECK_MODULES];
    const kjit_header headers[] = {{header->name, header->contents.data}, {0}};
    kernels->log = settings->log;
    for (size_t i = 0; i < CHECK_MODULES; i++) {
        kjit_module_desc desc = kjit_helper_desc(settings, names[i], kjit_check_texts[i].contents.data);
        if (i == MODULE_COMPARE) desc.headers = headers;
        TRY(kjit_modules_start(kernels->device, &desc, 1, &kernels->builds[i]));
    }
    return kjit_alloc(kernels->device, &kernels->tally, 1);
}

void kjit_check_kernels_end(struct check_kernels *kernels) {
    for (size_t i = 0; i < CHECK_MODULES; i++) {
        kjit_task_free(kernels->builds[i]);
        kjit_module_unload(kernels->modules[i]);
    }
    if (kernels->tally) CLEAN_UP(kjit_free(kernels->device, &kernels->tally));
    *kernels = (struct check_kernels){0};
}

bool kjit_check_kernels_have(struct check_kernels *kernels, enum check_module module) {
    kjit_task *build = kernels->builds[module];
    if (build && kjit_task_module(build, 0, &kernels->modules[module]) != KJIT_OK)
        kjit_log(kernels->log, KJIT_LOG_WARNING, "the tuner checks on the host, which is slow: %s",
                 kjit_last_error());
    if (build && kernels->modules[module]) (void)kjit_module_specialize(kernels->modules[module], KJIT_OFF);
    kjit_task_free(build);
    kernels->builds[module] = NULL;
    return kernels->modules[module];
}

static kjit_config shape_for(const struct check_kernels *kernels, size_t bytes) {
    const kjit_device_info *info = &kernels->device->info;
    int64_t blocks = (int64_t)(bytes / THREAD_BYTES / BLOCK_THREADS) + 1;
    int64_t resident = (int64_t)info->multiprocessors * info->multiprocessor_threads / BLOCK_THREADS;
    return (kjit_config){.grid = {blocks < resident ? blocks : resident}, .block = {BLOCK_THREADS}};
}

size_t kjit_sweep_size(struct check_kernels *kernels, const unsigned char *memory, size_t size) {
    bool can_sweep = (uintptr_t)memory % PIECE_BYTES == 0 && kjit_check_kernels_have(kernels, MODULE_SWEEP);
    return can_sweep ? size - size % PIECE_BYTES : 0;
}

kjit_status kjit_sweep_fill(struct check_kernels *kernels, unsigned char *to, size_t size, unsigned word) {
    kjit_config shape = shape_for(kernels, size);
    return kjit_launch(kernels->modules[MODULE_SWEEP], "fill", &shape, to, size / PIECE_BYTES, word);
}

kjit_status kjit_sweep_equal(struct check_kernels *kernels, const unsigned char *got,
                             const unsigned char *wanted, size_t size, bool *are_equal) {
    kjit_config shape = shape_for(kernels, size);
    wide *flag = &kernels->tally->most.worst, is_found;
    TRY(kjit_zero_async(kernels->device, flag, 1, NULL));
    TRY(kjit_launch(kernels->modules[MODULE_SWEEP], "find_difference", &shape, flag, got, wanted,
                    size / PIECE_BYTES));
    TRY(kjit_copy(kernels->device, &is_found, flag, 1));
    *are_equal = !is_found;
    return KJIT_OK;
}

kjit_status kjit_tally_on_device(struct check_kernels *kernels, const unsigned char *got,
                                 const unsigned char *wanted, struct column column, struct tally *out) {
    kjit_config shape = shape_for(kernels, column.count * column.size);
    TRY(kjit_zero_async(kernels->device, kernels->tally, 1, NULL));
    TRY(kjit_launch(kernels->modules[MODULE_COMPARE], "compare", &shape, kernels->tally, got + column.offset,
                    wanted + column.offset, column));
    return kjit_copy(kernels->device, out, kernels->tally, 1);
}
