// Any text, read as PTX and run on the emulator, ends in a result or an error.
#include "emulator/check/shadow.h"
#include "emulator/run/profile.h"
#include "emulator/run/run.h"

enum { MAX_KERNELS = 4, BUFFER_BYTES = 1024 };

static void run_kernel(struct machine *machine, const struct ptx_module *module, const struct symbol *kernel,
                       uint64_t buffer) {
    static uint64_t params[MAX_PARAM_BYTES / sizeof(uint64_t) + 1];
    struct program program = {0};
    if (kjit_emu_decode(&program, module, kernel) == KJIT_OK) {
        for (size_t i = 0; i * sizeof *params < program.param_bytes; i++) params[i] = buffer;
        const struct launch launch = {
            .grid = {2, 1, 1}, .block = {18, 2, 1}, .shared_bytes = 64, .cooperative = true};
        kjit_emu_run(machine, &program, "fuzzed", &launch, (unsigned char *)params, NULL);
    }
    kjit_arena_free(&program.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct machine machine = {.step_limit = 500,
                              .multiprocessors = 1,
                              .flags = KJIT_EMULATOR_PROFILE |
                                       (size % 2 ? KJIT_EMULATOR_NO_UNWRITTEN | KJIT_EMULATOR_NO_RACES : 0)};
    struct ptx_module module = {0};
    uint64_t buffer;
    if (kjit_emu_module_parse(&module, (struct bytes){(const char *)data, size}) == KJIT_OK &&
        kjit_emu_module_place(&module, &machine) == KJIT_OK &&
        kjit_emu_allocate(&machine, REGION_DEVICE, BUFFER_BYTES, (struct bytes){0}, &buffer) == KJIT_OK) {
        for (size_t i = 0, kernels = 0; i < module.symbols.count && kernels < MAX_KERNELS; i++) {
            const struct symbol *symbol = module.symbols.items[i];
            if (!symbol->defined || !symbol->routine || !symbol->routine->is_kernel) continue;
            run_kernel(&machine, &module, symbol, buffer);
            kernels++;
        }
    }
    kjit_arena_free(&machine.findings.arena);
    kjit_emu_shadow_free(machine.shadow);
    kjit_emu_profile_free(machine.profile);
    kjit_emu_free_all(&machine);
    kjit_arena_free(&module.arena);
    return 0;
}
