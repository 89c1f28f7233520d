// libdw walks the entries. Each type is read down to its structs and enums, and those become questions for
// the next debug build.
#include "debug_info.h"

#include "device_code.h"
#include "text.h"

#include "base/base.h"

#include <dwarf.h>
#include <string.h>

#define FOR_CHILDREN(child, parent)                            \
    for (bool more = dwarf_child(parent, &(child)) == 0; more; \
         more = dwarf_siblingof(&(child), &(child)) == 0)

static uint64_t number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static const char *keep(struct debug_info *info, const char *text) {
    return text && *text ? kjit_text(info->arena, "%s", text) : NULL;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL;
}

static void list_symbols(struct debug_info *info, Dwarf_Die *unit) {
    Dwarf_Die die;
    Dwarf_Attribute attribute;
    FOR_CHILDREN(die, unit) {
        const char *symbol =
            dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_MIPS_linkage_name, &attribute));
        if (dwarf_tag(&die) == DW_TAG_subprogram && symbol && dwarf_diename(&die))
            APPEND(info->arena, &info->functions, (struct debug_function){symbol, dwarf_diename(&die), die});
        if (!symbol) symbol = dwarf_diename(&die);
        if (dwarf_tag(&die) == DW_TAG_variable && symbol)
            kjit_need_memory(kjit_map_put(info->arena, &info->variables, symbol, strlen(symbol),
                                          memcpy(kjit_new(info->arena, 1, sizeof die), &die, sizeof die)));
    }
}

kjit_status kjit_debug_open(struct debug_info *info, const kjit_image *image) {
    const kjit_image_info *about = kjit_image_describe(image);
    char *copy = kjit_arena_copy(info->arena, about->cubin, about->cubin_size); // libelf may write to it.
    kjit_need_memory(copy);
    elf_version(EV_CURRENT);
    info->elf = elf_memory(copy, about->cubin_size);
    info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
    if (!info->dwarf)
        return FAIL(KJIT_ERROR_FILE, "cannot read the debug information of %s: %s", about->name,
                    dwarf_errmsg(-1));
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        list_symbols(info, &die);
    for (size_t i = 0; i < info->functions.count; i++) {
        struct debug_function *function = &info->functions.items[i];
        kjit_need_memory(kjit_map_put(info->arena, &info->by_symbol, function->symbol,
                                      strlen(function->symbol), function));
    }
    return KJIT_OK;
}

void kjit_debug_close(struct debug_info *info) {
    dwarf_end(info->dwarf);
    elf_end(info->elf);
}

static struct type *new_type(struct debug_info *info, struct type value) {
    struct type *type = kjit_new(info->arena, 1, sizeof *type);
    *type = value;
    return type;
}

static struct type *read_number(struct debug_info *info, Dwarf_Die *die) {
    uint64_t encoding = number_of(die, DW_AT_encoding);
    struct type type = {.shape = SHAPE_NUMBER,
                        .size = number_of(die, DW_AT_byte_size),
                        .builtin = keep(info, dwarf_diename(die)),
                        .is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char};
    // NVRTC calls it "**128-BIT SIGNED INTEGER**".
    if (type.size == 16 && encoding != DW_ATE_float)
        type.builtin = type.is_signed ? "__int128" : "unsigned __int128";
    return new_type(info, type);
}

static struct type *read_array(struct debug_info *info, Dwarf_Die *die, struct type *element) {
    struct type *outermost = element, **slot = &outermost;
    Dwarf_Die range;
    FOR_CHILDREN(range, die) {
        *slot = new_type(
            info, (struct type){.shape = SHAPE_ARRAY, .size = number_of(&range, DW_AT_count), .of = element});
        slot = &(*slot)->of;
    }
    // One of unknown size can only be pointed to.
    return outermost->size ? outermost : new_type(info, (struct type){.shape = SHAPE_VOID});
}

// With no path to ask by, all that is known of a record is its size.
static struct type *read_leaf(struct debug_info *info, Dwarf_Die *die, struct type_question question) {
    if (question.path) {
        question.type = new_type(info, (struct type){.shape = SHAPE_RECORD});
        APPEND(info->arena, info->questions, question);
        return question.type;
    }
    struct type *byte =
        new_type(info, (struct type){.shape = SHAPE_NUMBER, .size = 1, .builtin = "unsigned char"});
    uint64_t size = number_of(die, DW_AT_byte_size);
    return size > 1 ? new_type(info, (struct type){.shape = SHAPE_ARRAY, .size = size, .of = byte}) : byte;
}

// Reads the type that `user` has.
static struct type *read_type(struct debug_info *info, Dwarf_Die *user, struct type_question question) {
    Dwarf_Die die;
    int tag = type_of(user, &die) ? dwarf_tag(&die) : DW_TAG_unspecified_type;
    switch (tag) {
    case DW_TAG_unspecified_type:
    case DW_TAG_subroutine_type: return new_type(info, (struct type){.shape = SHAPE_VOID});
    case DW_TAG_base_type: return read_number(info, &die);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type: return read_leaf(info, &die, question);
    default: break;
    }
    struct type *inner = read_type(info, &die, question), *qualified = inner;
    while (qualified->shape == SHAPE_ARRAY) qualified = qualified->of;
    switch (tag) {
    case DW_TAG_array_type: return read_array(info, &die, inner);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return new_type(info, (struct type){.shape = SHAPE_POINTER,
                                            .size = sizeof(void *),
                                            .of = inner,
                                            .is_reference = tag != DW_TAG_pointer_type});
    case DW_TAG_const_type: qualified->is_const = true; break;
    case DW_TAG_volatile_type: qualified->is_volatile = true; break;
    case DW_TAG_typedef:
        // The innermost is the one that a library or a shared header gave it.
        if (inner->alias) break;
        inner->alias = keep(info, dwarf_diename(&die));
        inner->alias_file = keep(info, dwarf_decl_file(&die));
        break;
    default: break;
    }
    return inner;
}

kjit_status kjit_debug_read_kernel(struct debug_info *info, struct bound_kernel *kernel,
                                   const char *const *paths) {
    const kjit_kernel_info *about = kernel->info;
    struct debug_function *function = kjit_map_get(&info->by_symbol, about->symbol, strlen(about->symbol));
    kernel->parameters = kjit_new(info->arena, about->param_count, sizeof *kernel->parameters);
    size_t count = 0;
    Dwarf_Die die;
    if (function) FOR_CHILDREN(die, &function->die) {
            if (dwarf_tag(&die) != DW_TAG_formal_parameter || count++ >= about->param_count) continue;
            const char *name = kjit_text(info->arena, "%s::parameter%zu", about->name, count);
            kernel->parameters[count - 1] = (struct parameter){
                .name = keep(info, dwarf_diename(&die)),
                .type =
                    read_type(info, &die, (struct type_question){.path = paths[count - 1], .name = name})};
        }
    if (count == about->param_count) return KJIT_OK;
    return FAIL(KJIT_ERROR_UNSUPPORTED, "the debug information has %zu parameters for %s", count,
                about->signature);
}

void kjit_debug_read_variable(struct debug_info *info, struct bound_variable *variable) {
    const kjit_global_info *about = variable->info;
    Dwarf_Die *die = kjit_map_get(&info->variables, about->symbol, strlen(about->symbol));
    struct type_question question = {.path = kjit_path_of_variable(info->arena, variable),
                                     .name = kjit_text(info->arena, "%s::type", about->name)};
    variable->type = die ? read_type(info, die, question) : NULL;
}

static uint64_t offset_of(Dwarf_Die *member) {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute)) return 0;
    return dwarf_getlocation(&attribute, &operations, &count) == 0 && count ? operations->number : 0;
}

// The members of one record are found first, and their types read once it is known which are hidden.
struct found {
    struct record *owner;
    size_t index;
    Dwarf_Die die;
};

typedef VECTOR(struct found) found_vector;

// A bit-field that is as wide as its type looks like a plain member. In a packed struct it may even start
// within a byte, where the member before it ends.
static void place(struct member *member, Dwarf_Die *die, Dwarf_Die *type, uint64_t *end) {
    Dwarf_Word size = 0;
    dwarf_aggregate_size(type, &size);
    member->bit += 8 * offset_of(die);
    if (dwarf_hasattr(die, DW_AT_bit_size)) {
        // The offset counts from the top of its unit. It is negative in a packed struct.
        member->width = number_of(die, DW_AT_bit_size);
        member->bit += 8 * number_of(die, DW_AT_byte_size) - member->width -
                       (uint64_t)(int8_t)number_of(die, DW_AT_bit_offset);
        size = 0;
    } else if (*end % 8 && member->bit == *end - *end % 8) {
        member->bit = *end;
        member->width = 8 * size;
    }
    *end = member->bit + (member->width ? member->width : 8 * size);
}

// It is the only struct that has no name at all.
static bool is_method_pointer(Dwarf_Die *type) {
    Dwarf_Die bare;
    return dwarf_peel_type(type, &bare) == 0 && dwarf_tag(&bare) == DW_TAG_structure_type &&
           !dwarf_diename(&bare);
}

// Finds the members of `die`, which lies within `record` as `whole` says.
static void find_members(struct debug_info *info, Dwarf_Die *die, struct record *record, struct member whole,
                         found_vector *found) {
    Dwarf_Die child, type;
    uint64_t end = 0;
    FOR_CHILDREN(child, die) {
        // NVRTC 13.0 gives a base as a member with a made-up name, and 13.5 as DWARF has it. That has no
        // offset for a virtual base, whose bytes are then left as padding.
        bool is_base = dwarf_tag(&child) == DW_TAG_inheritance && !dwarf_hasattr(&child, DW_AT_virtuality);
        if ((dwarf_tag(&child) != DW_TAG_member && !is_base) || !type_of(&child, &type)) continue;
        struct member member = whole;
        member.name = keep(info, dwarf_diename(&child));
        if (dwarf_tag(die) == DW_TAG_union_type) end = 0;
        place(&member, &child, &type, &end);
        if (!is_base && !member.name && dwarf_tag(&type) != DW_TAG_union_type &&
            dwarf_tag(&type) != DW_TAG_structure_type)
            continue; // An unnamed bit-field.
        if (!whole.inherited) member.position = record->initializers++;
        const char *name = member.name ? member.name : "";
        bool virtual_base = kjit_starts_with(name, "__v_");
        member.hidden |=
            virtual_base || strcmp(name, "__vptr") == 0 || (member.name && is_method_pointer(&type));
        if (is_base || virtual_base || kjit_starts_with(name, "__b_")) {
            member.inherited = true;
            find_members(info, &type, record, member, found);
            continue;
        }
        if (member.name) {
            APPEND(info->arena, found, (struct found){record, record->members.count, child});
        } else {
            struct record *inner = kjit_new(info->arena, 1, sizeof *inner);
            inner->kind = dwarf_tag(&type) == DW_TAG_union_type ? RECORD_UNION : RECORD_STRUCT;
            inner->size = number_of(&type, DW_AT_byte_size);
            find_members(info, &type, inner,
                         (struct member){.inherited = whole.inherited, .hidden = whole.hidden}, found);
            member.type = new_type(info, (struct type){.shape = SHAPE_RECORD, .record = inner});
        }
        APPEND(info->arena, &record->members, member);
    }
}

static struct member *member_of(const struct found *found) {
    return &found->owner->members.items[found->index];
}

static void read_members(struct debug_info *info, Dwarf_Die *die, struct record *record) {
    found_vector found = {0};
    find_members(info, die, record, (struct member){0}, &found);
    for (size_t i = 0; i < found.count; i++) {
        struct member *member = member_of(&found.items[i]);
        for (size_t j = 0; member->inherited && j < found.count; j++)
            member->hidden |= i != j && strcmp(member_of(&found.items[j])->name, member->name) == 0;
        struct type_question question = {.name =
                                             kjit_text(info->arena, "%s::%s", record->name, member->name)};
        if (!member->hidden) question.path = kjit_path_of_member(info->arena, record, member);
        member->type = read_type(info, &found.items[i].die, question);
    }
}

static kjit_status read_constants(struct debug_info *info, Dwarf_Die *die, struct record *record) {
    Dwarf_Die child;
    FOR_CHILDREN(child, die) {
        if (dwarf_tag(&child) != DW_TAG_enumerator) continue;
        struct enumerator constant = {.value = number_of(&child, DW_AT_const_value)};
        TRY(kjit_demangle(info->arena, keep(info, dwarf_diename(&child)), &constant.name));
        uint64_t sign = record->size < 8 ? (uint64_t)1 << (8 * record->size - 1) : 0;
        constant.value &= 2 * sign - 1;
        if (record->is_signed) constant.value = (constant.value ^ sign) - sign;
        APPEND(info->arena, &record->constants, constant);
    }
    return KJIT_OK;
}

kjit_status kjit_debug_read_record(struct debug_info *info, Dwarf_Die *function, struct record *record) {
    Dwarf_Die parameter, pointer, die;
    if (dwarf_child(function, &parameter) != 0 || !type_of(&parameter, &pointer) ||
        !type_of(&pointer, &die) || dwarf_peel_type(&die, &die) != 0 ||
        (record->align && !number_of(&die, DW_AT_byte_size)))
        return FAIL(KJIT_ERROR_UNSUPPORTED, "the debug information does not describe %s", record->name);
    int tag = dwarf_tag(&die);
    record->kind = !record->align                   ? RECORD_INCOMPLETE
                   : tag == DW_TAG_enumeration_type ? RECORD_ENUM
                   : tag == DW_TAG_union_type       ? RECORD_UNION
                                                    : RECORD_STRUCT;
    record->size = number_of(&die, DW_AT_byte_size);
    record->file = keep(info, dwarf_decl_file(&die));
    if (record->kind == RECORD_ENUM) return read_constants(info, &die, record);
    read_members(info, &die, record);
    return KJIT_OK;
}
