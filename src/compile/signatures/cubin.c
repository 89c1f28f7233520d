// A cubin is an ELF file. Its symbol table gives the kernels and variables, and the attributes in its
// .nv.info sections give their resources. Every offset is checked against the file's size.
#include "compile/signatures/cubin.h"

#include "base/os/elf.h"

// NVIDIA's additions to ELF, as `cuobjdump --dump-elf` shows them.
enum {
    SYMBOL_IS_ENTRY = 0x10,
    SYMBOL_TYPE_CUDA_OBJECT = 13,
    INFO_HAS_PAYLOAD = 4,
    INFO_REQUIRED_BLOCK = 0x10,
    INFO_FRAME_SIZE = 0x11,
    INFO_MIN_STACK_SIZE = 0x12,
    INFO_PARAM = 0x17,
    INFO_REGISTERS = 0x2f,
    INFO_LARGE_PARAM = 0x45,
    INFO_BLOCKS_ARE_CLUSTERS = 0x5b,
    RESERVED_SHARED_BYTES = 1024, // From sm_90 on, a kernel's section starts with the system's share.
};

struct cubin {
    struct arena *arena;
    struct cubin_symbol **by_index;
    size_t symbol_count;
    struct cubin_symbols *out;
};

// Moves a copy of `any` to the section of that number.
static struct elf_sections section_at(struct elf_sections any, size_t number) {
    any.next = number;
    return elf_next_section(&any) ? any : (struct elf_sections){.name = ""};
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool is_variable(const struct elf_sections *file, const Elf64_Sym *symbol) {
    int type = ELF64_ST_TYPE(symbol->st_info);
    const char *section = section_at(*file, symbol->st_shndx).name;
    return (type == STT_OBJECT || type == SYMBOL_TYPE_CUDA_OBJECT) &&
           (after(section, ".nv.global") || strcmp(section, ".nv.constant3") == 0);
}

static kjit_status read_symbols(struct cubin *cubin, const struct elf_sections *at) {
    struct bytes table = at->contents, names = section_at(*at, at->section.sh_link).contents;
    cubin->symbol_count = table.size / sizeof(Elf64_Sym);
    cubin->by_index = kjit_arena_alloc(cubin->arena, cubin->symbol_count, sizeof *cubin->by_index);
    if (!cubin->by_index) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < cubin->symbol_count; i++) {
        Elf64_Sym raw;
        memcpy(&raw, table.data + i * sizeof raw, sizeof raw);
        bool is_kernel = ELF64_ST_TYPE(raw.st_info) == STT_FUNC && (raw.st_other & SYMBOL_IS_ENTRY);
        if (raw.st_shndx == SHN_UNDEF || (!is_kernel && !is_variable(at, &raw))) continue;
        struct cubin_symbol *symbol = cubin->by_index[i] = kjit_arena_alloc(cubin->arena, 1, sizeof *symbol);
        if (!symbol) return FAIL_NO_MEMORY();
        *symbol = (struct cubin_symbol){
            .name = elf_string_at(names, raw.st_name), .is_kernel = is_kernel, .size = raw.st_size};
        symbol->has_twin =
            !is_kernel && kjit_map_get(&cubin->out->by_name, symbol->name, strlen(symbol->name));
        if (!PUSH(cubin->arena, &cubin->out->all, symbol) ||
            !kjit_map_put(cubin->arena, &cubin->out->by_name, symbol->name, strlen(symbol->name), symbol))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

struct info_attribute {
    uint8_t format, kind;
    uint16_t size;
    uint32_t words[3];
};

static bool next_attribute(struct bytes *rest, struct info_attribute *out) {
    enum { HEAD = offsetof(struct info_attribute, words) };
    if (rest->size < HEAD) return false;
    *out = (struct info_attribute){0};
    memcpy(out, rest->data, HEAD);
    size_t size = out->format == INFO_HAS_PAYLOAD ? out->size : 0;
    if (size > rest->size - HEAD) return false;
    memcpy(out->words, rest->data + HEAD, size < sizeof out->words ? size : sizeof out->words);
    *rest = slice(*rest, HEAD + size, rest->size - HEAD - size);
    return true;
}

static void read_resources(struct cubin *cubin, struct bytes info) {
    for (struct info_attribute attribute; next_attribute(&info, &attribute);) {
        uint32_t index = attribute.words[0], value = attribute.words[1];
        struct cubin_symbol *kernel = index < cubin->symbol_count ? cubin->by_index[index] : NULL;
        if (!kernel) continue;
        if (attribute.kind == INFO_REGISTERS) kernel->registers = value;
        bool is_stack = attribute.kind == INFO_FRAME_SIZE || attribute.kind == INFO_MIN_STACK_SIZE;
        // All ones stands for a stack that recursion leaves open.
        if (is_stack && value != UINT32_MAX && value > kernel->local_bytes) kernel->local_bytes = value;
    }
}

// The parameters are listed last first.
static kjit_status read_params(struct cubin *cubin, struct cubin_symbol *kernel, struct bytes info) {
    for (struct info_attribute attribute; next_attribute(&info, &attribute);) {
        if (attribute.kind != INFO_PARAM && attribute.kind != INFO_LARGE_PARAM) continue;
        size_t ordinal = attribute.words[1] & 0x7fff;
        while (kernel->param_sizes.count <= ordinal)
            if (!PUSH(cubin->arena, &kernel->param_sizes, 0)) return FAIL_NO_MEMORY();
        kernel->param_sizes.items[ordinal] =
            attribute.kind == INFO_PARAM ? attribute.words[2] >> 18 : attribute.words[2] & 0xffff;
    }
    return KJIT_OK;
}

static struct cubin_symbol *owner_of(const struct cubin *cubin, const char *section, const char *prefix) {
    const char *name = after(section, prefix);
    return name ? kjit_map_get(&cubin->out->by_name, name, strlen(name)) : NULL;
}

kjit_status kjit_cubin_read(struct arena *arena, struct bytes file, struct arch arch,
                            struct cubin_symbols *out) {
    struct cubin cubin = {.arena = arena, .out = out};
    struct elf_sections it = elf_sections(file);
    if (!is_elf64(&it.header)) return FAIL(KJIT_ERROR_DRIVER, "the compiler's cubin is not an ELF file");
    while (!cubin.by_index && elf_next_section(&it))
        if (it.section.sh_type == SHT_SYMTAB) TRY(read_symbols(&cubin, &it));
    for (it.next = 0; elf_next_section(&it);) {
        if (strcmp(it.name, ".nv.info") == 0) read_resources(&cubin, it.contents);
        struct cubin_symbol *kernel = owner_of(&cubin, it.name, ".nv.info.");
        if (kernel) TRY(read_params(&cubin, kernel, it.contents));
        kernel = owner_of(&cubin, it.name, ".nv.shared.");
        bool reserves = arch.major >= 9 && it.section.sh_size >= RESERVED_SHARED_BYTES;
        if (kernel)
            kernel->shared_bytes = (uint32_t)it.section.sh_size - (reserves ? RESERVED_SHARED_BYTES : 0);
    }
    return KJIT_OK;
}

void kjit_cubin_fixed_block(struct bytes file, const char *symbol, uint32_t block[3],
                            bool *grid_counts_clusters) {
    for (struct elf_sections it = elf_sections(file); elf_next_section(&it);) {
        const char *owner = after(it.name, ".nv.info.");
        if (!owner || strcmp(owner, symbol) != 0) continue;
        for (struct info_attribute attribute; next_attribute(&it.contents, &attribute);) {
            if (attribute.kind == INFO_REQUIRED_BLOCK) memcpy(block, attribute.words, sizeof attribute.words);
            *grid_counts_clusters |= attribute.kind == INFO_BLOCKS_ARE_CLUSTERS;
        }
        return;
    }
}
