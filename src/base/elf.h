// What both readers of ELF files need: the one for libraries' build-ids, and the one for cubins.
#ifndef KJIT_BASE_ELF_H
#define KJIT_BASE_ELF_H

#include "base/arena.h"

#include <elf.h>

static inline bool is_elf64(const Elf64_Ehdr *header) {
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

// What lies outside `whole` reads as empty.
static inline struct bytes slice(struct bytes whole, uint64_t offset, uint64_t size) {
    if (offset > whole.size || size > whole.size - offset) return (struct bytes){"", 0};
    return (struct bytes){whole.data + offset, size};
}

#endif
