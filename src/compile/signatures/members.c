// Writes a test for each possible member name. Each type's answer is a row that names its parts' rows, and is
// read once into a layout whose members are sorted by offset.
#include "compile/signatures/members.h"

#include "base/text.h"

// The start of a type's row, as probe.cuh has it.
enum { ROW_CHECKSUM, ROW_KIND, ROW_SIZE, ROW_LIST, ROW_PLACES };

struct type_row {
    row numbers;
    struct layout layout;
    bool is_read;
};

static void ask_list(struct buffer *text, string_vector names, size_t number) {
    kjit_buffer_format(text, "namespace __list%zu {\n", number);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        kjit_buffer_format(text,
                           "__device__ __at<0, void> *__m%zu(const void *);\n#ifndef %s\n"
                           "template <class __T> __device__ auto __m%zu(__T *) -> "
                           "__at<__INTADDR__(&((__T *)0)->%s) << 16 | %zu, decltype(&__T::%s)> *;\n#endif\n",
                           i, name, i, name, i, name);
    }
    kjit_buffer_format(text, "struct __names { enum { __list = %zu };\n", number);
    kjit_buffer_text(text, "template <class __T> struct __of { typedef __tree<\n");
    for (size_t i = 0; i < names.count; i++)
        kjit_buffer_format(text, "%sdecltype(__list%zu::__m%zu((__T *)0))\n", i ? "," : "", number, i);
    kjit_buffer_text(text, "> __type; }; }; }\n");
}

// A class such as std::complex hides its members, and is laid out as two numbers.
static const char COMPLEX[] =
    "#if !defined(value_type) && !defined(imag)\n"
    "template <class __T, class __N, int __depth> struct __members<__T, __N, __depth, typename __only_if<\n"
    "sizeof(((__T *)0)->imag()) * 2 == sizeof(__T) && sizeof(typename __T::value_type) * 2 == sizeof(__T)\n"
    ">::__type> : __shape<typename __T::value_type[2], __N, __depth> {};\n#endif\n";

void kjit_members_ask(struct buffer *text, const name_lists *lists) {
    kjit_buffer_text(text, "namespace __kjit_probe {\n");
    kjit_buffer_text(text, COMPLEX);
    for (size_t i = 0; i < lists->count; i++) ask_list(text, lists->items[i], i);
    kjit_buffer_text(text, "}\n");
}

kjit_status kjit_type_rows_add(struct type_rows *rows, row numbers) {
    if (numbers.count < ROW_PLACES || numbers.items[ROW_LIST] >= rows->lists->count) return KJIT_OK;
    struct type_row *type = kjit_arena_alloc(rows->arena, 1, sizeof *type);
    if (!type) return FAIL_NO_MEMORY();
    type->numbers = numbers;
    const char *key = (const char *)&numbers.items[ROW_CHECKSUM];
    return kjit_map_put(rows->arena, &rows->by_checksum, key, sizeof(uint64_t), type) ? KJIT_OK
                                                                                      : FAIL_NO_MEMORY();
}

static int compare_offsets(const void *left, const void *right) {
    const struct layout *a = left, *b = right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : strcmp(a->name, b->name);
}

// Members that overlap are those of an anonymous union.
static void settle_members(struct layout *layout) {
    struct layout *parts = layout->children.items;
    size_t kept = 0;
    if (parts) qsort(parts, layout->children.count, sizeof *parts, compare_offsets);
    for (size_t i = 0; parts && i < layout->children.count; i++) {
        struct layout *last = kept ? &parts[kept - 1] : NULL;
        if (parts[i].kind == KJIT_KIND_EMPTY) continue;
        if (!last || last->offset + last->size <= parts[i].offset) {
            parts[kept++] = parts[i];
            continue;
        }
        uint64_t size = parts[i].offset + parts[i].size - last->offset;
        *last = (struct layout){KJIT_KIND_RAW, size > last->size ? size : last->size, last->offset,
                                .name = last->name};
    }
    layout->children.count = kept;
}

static struct type_row *find_row(const struct type_rows *rows, uint64_t checksum) {
    return kjit_map_get(&rows->by_checksum, (const char *)&checksum, sizeof checksum);
}

static size_t part_count(const struct type_row *type) {
    return (type->numbers.count - ROW_PLACES) / 2;
}

// Gives the part's place, and a zeroed layout where it has none.
static kjit_status read_part(struct type_rows *rows, const struct type_row *whole, size_t index,
                             uint64_t *place, struct layout *out);

static kjit_status read_type(struct type_rows *rows, struct type_row *type) {
    const uint64_t *numbers = type->numbers.items;
    string_vector names = rows->lists->items[numbers[ROW_LIST]];
    struct layout layout = {numbers[ROW_KIND] & 15, .size = numbers[ROW_SIZE]};
    type->is_read = true;
    for (size_t i = 0; i < part_count(type); i++) {
        struct layout part;
        uint64_t place;
        TRY(read_part(rows, type, i, &place, &part));
        part.offset = place >> 16;
        if (layout.kind == KJIT_KIND_STRUCT) part.name = i < names.count ? names.items[i] : "";
        if ((part.size || layout.kind == KJIT_KIND_POINTER) && !PUSH(rows->arena, &layout.children, part))
            return FAIL_NO_MEMORY();
    }
    if (layout.kind == KJIT_KIND_STRUCT) settle_members(&layout);
    if (layout.kind == LAYOUT_ARRAY && !layout.children.count) layout.kind = KJIT_KIND_RAW;
    type->layout = layout;
    return KJIT_OK;
}

static kjit_status read_part(struct type_rows *rows, const struct type_row *whole, size_t index,
                             uint64_t *place, struct layout *out) {
    const uint64_t *places = whole->numbers.items + ROW_PLACES;
    struct type_row *type = find_row(rows, places[part_count(whole) + index]);
    if (type && !type->is_read) TRY(read_type(rows, type));
    *place = places[index];
    *out = type ? type->layout : (struct layout){0};
    return KJIT_OK;
}

// probe.cuh says which bits hold what.
kjit_status kjit_signature_read(struct type_rows *rows, uint64_t checksum, struct signature *out) {
    const struct type_row *signature = find_row(rows, checksum);
    *out = (struct signature){.is_known = signature};
    for (size_t i = 0; signature && i < part_count(signature); i++) {
        struct layout layout;
        uint64_t code;
        TRY(read_part(rows, signature, i, &code, &layout));
        kjit_type type = {.kind = code & 15,
                          .pointee_kind = code >> 4 & 15,
                          .flags = code >> 8 & 0xff,
                          .size = code >> 16 & 0xffff,
                          .pointee_size = code >> 32};
        if (!PUSH(rows->arena, &out->types, type) || !PUSH(rows->arena, &out->layouts, layout))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_layout_own(struct arena *arena, struct layout *layout) {
    size_t count = layout->children.capacity = layout->children.count;
    if (layout->name && !(layout->name = kjit_arena_string(arena, layout->name))) return FAIL_NO_MEMORY();
    layout->children.items =
        count ? (void *)kjit_arena_copy(arena, layout->children.items, count * sizeof *layout) : NULL;
    if (count && !layout->children.items) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < count; i++) TRY(kjit_layout_own(arena, &layout->children.items[i]));
    return KJIT_OK;
}
