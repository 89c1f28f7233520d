#include "compile/toolkit.h"

#include "compile/dialect/dialect.h"
#include "compile/elf.h"
#include "compile/parts.h"

#include <string.h>

kjit_status kjit_toolchain_of(const struct toolkit *toolkit, const struct recipe *recipe,
                              struct toolchain *out) {
    static const char *const STEERING[] = {"NV_NVVM_VERSION", "NVRTC_APPEND_FLAGS"};
    *out = (struct toolchain){.version = "", .additions = kjit_dialect_digest()};
    if (!toolkit) return KJIT_OK;
    struct digest parts[4 + COUNT_OF(STEERING)] = {
        toolkit->builds[0],
        toolkit->builds[1],
        {0, toolkit->info.include_dirs.count},
    };
    if (kjit_recipe_links(recipe) && toolkit->info.linker) kjit_elf_identify(toolkit->info.linker, &parts[3]);
    for (size_t i = 0; i < COUNT_OF(STEERING); i++) {
        // NVRTC reads them even in a set-user-ID program.
        const char *value = getenv(STEERING[i]);
        if (value) parts[4 + i] = kjit_digest(value, strlen(value));
    }
    out->version = toolkit->info.version;
    out->compiler = kjit_digest(parts, sizeof parts);
    out->include_dirs = toolkit->info.include_dirs;
    return KJIT_OK;
}
