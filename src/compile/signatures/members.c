// Writes a test for each possible member name. The answers are a flat list of numbers, which is read back
// into a tree and sorted by offset.
#include "compile/signatures/members.h"

#include "base/text.h"

// The low bits of a number, as probe.cuh has them.
enum { TAG_END = 13, TAG_MEMBER = 14, TAG_TYPE = 15 };

kjit_status kjit_members_add_known(struct arena *arena, string_vector *names) {
    string_vector known = {0};
    TRY(kjit_strings_split(arena, "x y z w re im first second", " ", &known));
    for (size_t i = 0; i < known.count; i++) {
        size_t at = 0;
        while (at < names->count && strcmp(names->items[at], known.items[i]) != 0) at++;
        if (at == names->count) TRY(kjit_strings_add(arena, names, known.items[i]));
    }
    return KJIT_OK;
}

void kjit_members_ask(struct buffer *text, string_vector names) {
    kjit_buffer_text(text, "namespace __kjit_probe {\n");
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        kjit_buffer_format(
            text,
            "template <class, class __R, class = void> struct __m%zu : __R {};\n#ifndef %s\n"
            "template <class __T, class __R> struct __m%zu<__T, __R, decltype(__data(&__T::%s, "
            "__is<__INTADDR__(&((__T *)0)->%s)>()))> : __member<__R, %zu, __INTADDR__(&((__T *)0)->%s), "
            "decltype(__T::%s)> {};\n#endif\n",
            i, name, i, name, name, i, name, name);
    }
    kjit_buffer_text(text, "template <class __T> struct __members {\ntypedef __row<0> __r0;\n");
    for (size_t i = 0; i < names.count; i++)
        kjit_buffer_format(text, "typedef typename __m%zu<__T, __r%zu>::__type __r%zu;\n", i, i, i + 1);
    kjit_buffer_format(text, "typedef __r%zu __type;\n};\n}\n", names.count);
}

static bool is_next(struct numbers numbers, unsigned tag) {
    return numbers.at < numbers.end && (*numbers.at & 15) == tag;
}

bool kjit_layout_follows(struct numbers numbers) {
    return is_next(numbers, TAG_TYPE);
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
        if (parts[i].kind == KJIT_KIND_EMPTY || !parts[i].size) continue;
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

static kjit_status read_layout(struct arena *arena, struct numbers *numbers, string_vector names, int depth,
                               struct layout *out) {
    struct layout part = {0};
    if (!is_next(*numbers, TAG_TYPE)) return KJIT_OK;
    uint64_t number = *numbers->at++;
    out->kind = number >> 4 & 15;
    out->size = number >> 8;
    while (out->kind == KJIT_KIND_STRUCT && is_next(*numbers, TAG_MEMBER)) {
        number = *numbers->at++;
        size_t name = number >> 4 & 0xfff;
        part = (struct layout){.offset = number >> 16, .name = name < names.count ? names.items[name] : ""};
        TRY(read_layout(arena, numbers, names, depth + 1, &part));
        if (!PUSH(arena, &out->children, part)) return FAIL_NO_MEMORY();
    }
    if (out->kind == KJIT_KIND_STRUCT) {
        numbers->at += is_next(*numbers, TAG_END);
        settle_members(out);
    } else if (out->kind == KJIT_KIND_POINTER && is_next(*numbers, TAG_TYPE)) {
        number = *numbers->at++;
        if (!PUSH(arena, &out->children, (struct layout){number >> 4 & 15, .size = number >> 8}))
            return FAIL_NO_MEMORY();
    } else if (out->kind == LAYOUT_ARRAY) {
        TRY(read_layout(arena, numbers, names, depth + 1, &part));
        if (part.size && !PUSH(arena, &out->children, part)) return FAIL_NO_MEMORY();
    }
    if (depth + 2 >= LAYOUT_DEEPEST || (out->kind == LAYOUT_ARRAY && !part.size))
        *out = (struct layout){KJIT_KIND_RAW, out->size, out->offset, .name = out->name};
    return KJIT_OK;
}

kjit_status kjit_layout_read(struct arena *arena, struct numbers *numbers, string_vector names,
                             struct layout *out) {
    *out = (struct layout){0};
    return read_layout(arena, numbers, names, 0, out);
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
