// Loads a folder's .cu file, and runs its checks on the device.
#include "device/conformance/checks.h"

#include "base/hash.h"

const char *const builds[2] = {NULL, "-G"};

uint32_t input(int index) {
    return (uint32_t)kjit_hash(&index, sizeof index);
}

uint32_t input_sum(int first, int count) {
    uint32_t sum = 0;
    for (int i = first; i < first + count; i++) sum += input(i);
    return sum;
}

uint32_t input_max(int first, int count) {
    uint32_t most = 0;
    for (int i = first; i < first + count; i++) most = input(i) > most ? input(i) : most;
    return most;
}

kjit_module *load_kernels(const char *file, const char *option) {
    const kjit_device_info *info = kjit_device_describe(test_device());
    kjit_module_desc desc = {.path = test_format(SOURCE_DIR "/tests/device/conformance/%s", file),
                             .options = STRINGS(option)};
    // Assembling would take much of the time, for code that the emulator does not read.
    if (info->kind == KJIT_DEVICE_EMULATOR) desc.arch = test_format("compute_%d%d", info->major, info->minor);
    kjit_module *module;
    OK(module_load_or_build(test_device(), &desc, &module));
    return module;
}

static bool passes(kjit_module *module, const struct check *check, const uint32_t *in, uint32_t *out) {
    uint32_t words[THREADS];
    memset(words, 0xee, sizeof words);
    OK(kjit_copy(test_device(), out, words, THREADS));
    kjit_status status =
        kjit_launch(module, check->kernel,
                    KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK}, .shared_bytes = DYNAMIC_BYTES), in, out);
    if (status == KJIT_OK) status = kjit_copy(test_device(), words, out, THREADS);
    if (status != KJIT_OK) return fprintf(stderr, "%s: %s\n", check->kernel, kjit_last_error()), false;
    for (int i = 0; i < THREADS; i++) {
        uint32_t expected = check->expected(i);
        if (words[i] == expected) continue;
        fprintf(stderr, "%s: thread %d of block %d wrote %#x, not %#x\n", check->kernel, i % BLOCK, i / BLOCK,
                words[i], expected);
        return false;
    }
    return true;
}

void run_checks(kjit_module *module, const struct check *checks, size_t count) {
    uint32_t words[THREADS], *in, *out;
    for (int i = 0; i < THREADS; i++) words[i] = input(i);
    OK(kjit_alloc(test_device(), &in, THREADS));
    OK(kjit_alloc(test_device(), &out, THREADS));
    OK(kjit_copy(test_device(), in, words, THREADS));

    const char *failed = "";
    for (size_t i = 0; i < count; i++)
        if (!passes(module, &checks[i], in, out)) {
            failed = test_format("%s %s", failed, checks[i].kernel);
            if (kjit_synchronize(test_device()) != KJIT_OK) break;
        }
    ck_assert_msg(!*failed, "these kernels failed, as shown above:%s", failed);
}
