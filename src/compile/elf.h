// Reads what kjit needs from ELF files: a library's build-id, and a cubin's kernels and variables.
#ifndef KJIT_COMPILE_ELF_H
#define KJIT_COMPILE_ELF_H

#include "base/hash.h"
#include "base/map.h"
#include "compile/ptx.h"
#include "image/arch.h"

// Tells one build of the library at `path` from any other, reading only its first pages. False if there
// is no such library.
bool kjit_elf_identify(const char *path, struct digest *out);

struct cubin_symbol {
    const char *name;
    bool is_kernel; // Else a `__device__` or `__constant__` variable.
    size_t size;    // Of a variable.
    uint32_t registers, shared_bytes, local_bytes;
    size_vector param_sizes;
};

struct cubin_symbols {
    VECTOR(struct cubin_symbol *) all;
    struct map by_name;
};

// The names point into `file`. `out` starts zeroed.
kjit_status kjit_cubin_read(struct arena *arena, struct bytes file, struct arch arch,
                            struct cubin_symbols *out);

#endif
