// format-1.kjit was stored by kjit 0.1.0. Never replace it: every later release must read it.
#include "base/text.h"
#include "cache/fixture.h"

#include "image/sections.h"

#include <unistd.h>

#define PINNED SOURCE_DIR "/tests/image/format-1.kjit"
#define PINNED_PATH "blur/92ec91f55094e432f7ac070db223542c/sm_80-a876e5454824ae5a6c5650ea82eaf96c.kjit"

static const char source[] = "#include \"gauss.cuh\"\n"
                             "#include <radius.h>\n"
                             "__constant__ float weights[RADIUS];\n"
                             "template <class T> __global__ void fill(T *x, T v) { *x = v * weights[1]; }\n"
                             "extern \"C\" __global__ void blur(const pair *in, int *out) {\n"
                             "    int unused;\n"
                             "    *out = in->a + OFFSET;\n"
                             "}\n";
static const char header[] = "struct pair { int a, b; };\n";

static const kjit_module_desc pinned_desc = {
    .name = "blur",
    .code = source,
    .options = (const char *const[]){"-DOFFSET=5", "-Ifilters", "--use_fast_math", NULL},
    .instantiate = (const char *const[]){"fill<float>", NULL},
    .headers = (const kjit_header[]){{"radius.h", "#define RADIUS 3\n"}, {0}},
    .arch = "sm_80",
};

static const kjit_kernel_info *kernel_named(const kjit_image *image, const char *name) {
    for (size_t i = 0; kjit_image_kernel(image, i); i++)
        if (strcmp(kjit_image_kernel(image, i)->name, name) == 0) return kjit_image_kernel(image, i);
    test_fail(__FILE__, __LINE__, "no kernel %s", name);
}

TEST(first_format_still_opens) {
    kjit_image *image;
    OK(kjit_image_open(PINNED, &image));
    const kjit_image_info *info = kjit_image_describe(image);
    ck_assert_str_eq(info->name, "blur");
    ck_assert_str_eq(info->arch, "sm_80");
    ck_assert_int_eq(info->origin, KJIT_ORIGIN_SAVED);
    CONTAINS(info->log, "unused");
    CONTAINS(info->ptx, ".entry blur(");
    SAME_BYTES(info->cubin, "\177ELF", 4);
    ck_assert_uint_eq((uintptr_t)info->cubin % 8, 0);

    ck_assert_uint_eq(info->kernel_count, 2);
    const kjit_kernel_info *blur = kernel_named(image, "blur");
    ck_assert_str_eq(blur->signature, "blur(const pair *, int *)");
    ck_assert_uint_eq(blur->param_count, 2);
    ck_assert_str_eq(blur->param_spellings[1], "int *");
    SAME_BYTES(&blur->param_types[0],
               (&(kjit_type){KJIT_KIND_POINTER, KJIT_KIND_STRUCT, KJIT_TYPE_CONST, 8, 8}), sizeof(kjit_type));
    ck_assert_uint_eq(blur->registers, 10);
    ck_assert_str_eq(kernel_named(image, "fill<float>")->symbol, image->instantiated.items[0]);
    ck_assert_str_eq(kjit_image_global(image, 0)->name, "weights");
    ck_assert_uint_eq(kjit_image_global(image, 0)->size, 12);
    ck_assert_str_eq(image->recipe.source.data, source);
    kjit_image_free(image);
}

// This also pins the key, the layout of the folder, and the canonical form of options.
TEST(cache_shipped_with_the_first_format_still_hits) {
    struct bytes entry = read_bytes(PINNED);
    test_write_bytes("shipped/" PINNED_PATH, entry.data, entry.size);
    test_write("filters/gauss.cuh", header);
    setenv("KJIT_CACHE_PATH", "shipped", 1);
    ck_assert_str_eq(miss_reason(&pinned_desc), "hit");
    test_write("filters/gauss.cuh", "");
    ck_assert_str_eq(miss_reason(&pinned_desc), "gauss.cuh changed");
}

TEST(writer_still_gives_the_first_format) {
    kjit_image *image = open_entry(PINNED);
    struct bytes pinned = read_bytes(PINNED);
    struct buffer stored;
    OK(kjit_image_encode(image, true, &stored));
    store_image("cache", image, UINT64_MAX);
    ck_assert_str_eq(only_entry(), "cache/" PINNED_PATH);
    ck_assert_uint_eq(stored.size, pinned.size);
    ck_assert_int_eq(memcmp(stored.data, pinned.data, pinned.size), 0);
    kjit_buffer_free(&stored);
    kjit_image_free(image);
}

static bool is_damaged(struct bytes bytes) {
    struct image_source outcome;
    kjit_image *image;
    return kjit_image_decode(bytes, &outcome, &image) == KJIT_ERROR_FILE && outcome.damaged;
}

TEST(any_flipped_bit_or_missing_end_is_damage) {
    struct bytes entry = read_bytes(PINNED);
    unsigned char *data = (unsigned char *)entry.data;
    for (size_t bit = 0; bit < 8 * entry.size; bit++) {
        data[bit / 8] ^= 1 << bit % 8;
        if (!is_damaged(entry)) test_fail(__FILE__, __LINE__, "bit %zu went unseen", bit);
        data[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t size = 0; size <= entry.size + 1; size++)
        if (size != entry.size && !is_damaged((struct bytes){entry.data, size}))
            test_fail(__FILE__, __LINE__, "a size of %zu went unseen", size);
}

// Opens the pinned entry with `extra` put in at `offset`, and a checksum to match.
static kjit_status open_with(size_t offset, const void *extra, size_t extra_size) {
    struct bytes entry = read_bytes(PINNED);
    struct buffer bytes = {0};
    kjit_buffer_add(&bytes, entry.data, offset);
    kjit_buffer_add(&bytes, extra, extra_size);
    kjit_buffer_add(&bytes, entry.data + offset, entry.size - offset);
    kjit_image_sign(bytes.data, bytes.size);
    kjit_image *image;
    kjit_status status = kjit_image_open_bytes(bytes.data, bytes.size, &image);
    kjit_image_free(image);
    kjit_buffer_free(&bytes);
    return status;
}

TEST(later_releases_can_add_sections) {
    size_t end = read_bytes(PINNED).size;
    OK(open_with(IMAGE_HEADER_SIZE, "newt\3\0\0\0\0\0\0\0abc", 16));
    OK(open_with(end, "newt\3\0\0\0\0\0\0\0abc", 16));
    FAILS(open_with(end, "NEWT\3\0\0\0\0\0\0\0abc", 16), KJIT_ERROR_FILE, "newer than kjit");
    FAILS(open_with(end, "newt\377\377\377\377\377\377\377\377abc", 16), KJIT_ERROR_FILE, "damaged");
    FAILS(open_with(end, "ROOT\4\0\0\0\0\0\0\0\0\0\0", 16), KJIT_ERROR_FILE, "damaged");
}

static void code_old_record(struct codec *codec, void *item) {
    kjit_code_string(codec, item);
}

static void code_new_record(struct codec *codec, void *item) {
    code_old_record(codec, item);
    kjit_code_number(codec, 7, 8);
}

TEST(later_releases_can_add_members_to_records) {
    string_vector written = {.items = (const char *[]){"one", "two"}, .count = 2}, read = {0};
    struct codec writer = {0};
    CODE_LIST(&writer, &written, code_new_record);
    struct codec reader = {.arena = fixture_arena(), .in = {writer.out.data, writer.out.size}};
    CODE_LIST(&reader, &read, code_old_record);
    ck_assert(!reader.malformed && read.count == 2);
    ck_assert_str_eq(read.items[1], "two");
    kjit_buffer_free(&writer.out);
}

TEST(list_of_absurd_length_costs_no_memory) {
    struct arena arena = {0};
    struct codec reader = {.arena = &arena, .in = {"\377\377\377\177 and little else", 20}};
    kjit_code_strings(&reader, &(string_vector){0});
    ck_assert(reader.malformed && !arena.blocks);
}

TEST(saves_to_a_file_or_a_buffer_without_file_times) {
    kjit_image *image = open_entry(PINNED), *opened;
    kjit_image_seal(image, KJIT_ORIGIN_CACHED);
    void *data;
    size_t size;
    OK(kjit_image_save_bytes(image, &data, &size));
    for (size_t i = 0; i < image->inputs.count; i++) image->inputs.items[i].stamp.inode++;
    OK(kjit_image_save(image, "saved.kjit"));
    struct bytes saved = read_bytes("saved.kjit");
    ck_assert_uint_eq(saved.size, size);
    ck_assert_int_eq(memcmp(saved.data, data, size), 0);

    char *odd = realloc(data, size + 1);
    ck_assert_ptr_nonnull(odd);
    OK(kjit_image_open_bytes(memmove(odd + 1, odd, size), size, &opened));
    free(odd);
    ck_assert_str_eq(kjit_image_describe(opened)->ptx, image->info.ptx);
    ck_assert_uint_eq((uintptr_t)kjit_image_describe(opened)->cubin % 8, 0);
    kjit_image_free(opened);

    SHELL(": > saved.kjit && ln -s saved.kjit link");
    OK(kjit_image_save(image, "link"));
    ck_assert_uint_eq(read_bytes("saved.kjit").size, size);

    SHELL("mkfifo pipe");
    FAILS(kjit_image_save(image, "pipe"), KJIT_ERROR_FILE, "is not a file");
    FAILS(kjit_image_save(image, "missing/saved.kjit"), KJIT_ERROR_NOT_FOUND, "missing/saved.kjit");
    kjit_image_free(image);
}

TEST(large_image_opens) {
    kjit_image *image = open_entry(PINNED), *opened;
    image->cubin = (struct bytes){kjit_arena_alloc(&image->arena, 3, 1 << 20), 3 << 20};
    OK(kjit_image_save(image, "saved.kjit"));
    OK(kjit_image_open("saved.kjit", &opened));
    ck_assert_uint_eq(kjit_image_describe(opened)->cubin_size, 3 << 20);
    kjit_image_free(opened);
    kjit_image_free(image);
}

TEST(other_files_are_refused_by_name) {
    kjit_image *image;
    test_write("k.cu", source);
    FAILS(kjit_image_open("k.cu", &image), KJIT_ERROR_FILE, "k.cu is not a saved kjit module");
    FAILS(kjit_image_open("none.kjit", &image), KJIT_ERROR_NOT_FOUND, "none.kjit");
    FAILS(kjit_image_open(".", &image), KJIT_ERROR_FILE, "it is a folder");
    FAILS(kjit_image_open_bytes("", 0, &image), KJIT_ERROR_FILE, "it is empty");
    FAILS(kjit_image_open_bytes(NULL, 9, &image), KJIT_ERROR_ARGUMENT, "data is NULL");
    ck_assert_ptr_null(image);
}
