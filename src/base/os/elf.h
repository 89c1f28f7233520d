// What the readers of ELF files need, for libraries' build-ids and for cubins.
#ifndef KJIT_BASE_OS_ELF_H
#define KJIT_BASE_OS_ELF_H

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

// Goes through a file's sections. One that has no bytes in the file reads as empty.
struct elf_sections {
    struct bytes file;
    Elf64_Ehdr header;
    size_t next;
    Elf64_Shdr section;
    const char *name;
    struct bytes contents;
};

static inline struct elf_sections elf_sections(struct bytes file) {
    struct elf_sections sections = {.file = file};
    if (file.size >= sizeof sections.header) memcpy(&sections.header, file.data, sizeof sections.header);
    return sections;
}

static inline Elf64_Shdr elf_section_at(struct bytes file, const Elf64_Ehdr *header, size_t index) {
    Elf64_Shdr section = {0};
    struct bytes raw = slice(file, header->e_shoff + index * sizeof section, sizeof section);
    memcpy(&section, raw.data, raw.size);
    return section;
}

static inline const char *elf_string_at(struct bytes table, size_t offset) {
    bool ends = offset < table.size && memchr(table.data + offset, '\0', table.size - offset);
    return ends ? table.data + offset : "";
}

static inline bool elf_next_section(struct elf_sections *it) {
    // With more sections than the header can count, the first section holds the number.
    size_t count = it->header.e_shnum ? it->header.e_shnum : elf_section_at(it->file, &it->header, 0).sh_size;
    if (!is_elf64(&it->header) || it->next >= count || count > it->file.size / sizeof it->section)
        return false;
    Elf64_Shdr names = elf_section_at(it->file, &it->header, it->header.e_shstrndx);
    Elf64_Shdr section = it->section = elf_section_at(it->file, &it->header, it->next++);
    it->name = elf_string_at(slice(it->file, names.sh_offset, names.sh_size), section.sh_name);
    it->contents = slice(it->file, section.sh_offset, section.sh_type == SHT_NOBITS ? 0 : section.sh_size);
    return true;
}

#endif
