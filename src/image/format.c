// Writing appends each section and then signs the whole. Reading checks the size and the checksum before any
// section, and skips the unknown ones that are not essential.
#include "image/format.h"

#include "base/os/file.h"
#include "image/sections.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

// As in PNG, the first byte and the line ending show a transfer as text.
static const char MAGIC[IMAGE_CHECKSUM_AT] = {'\x89', 'k', 'j', 'i', 't', '\r', '\n', '\0'};

enum { VERSION = 1, TAG_SIZE = 4, ALIGNMENT = 8 };

// A larger file has to show a fitting header before it gets any memory.
enum { TRUSTED_SIZE = 1 << 20 };

static size_t padding_after(size_t offset) {
    return -offset % ALIGNMENT;
}

static bool is_essential(const char *tag) {
    return *tag >= 'A' && *tag <= 'Z';
}

static void write_section(struct codec *codec, const struct section *section, const kjit_image *image) {
    kjit_buffer_add(&codec->out, section->tag, TAG_SIZE);
    kjit_code_number(codec, 0, 8);
    size_t start = codec->out.size;
    section->code(codec, (kjit_image *)image);
    if (!codec->out.failed && codec->out.size == start && section->only_if_set) {
        codec->out.size -= TAG_SIZE + 8;
        return;
    }
    kjit_codec_patch(codec, start - 8, codec->out.size - start, 8);
    kjit_code_number(codec, 0, padding_after(codec->out.size));
}

void kjit_image_sign(char *data, size_t size) {
    struct codec codec = {.out.data = data};
    kjit_codec_patch(&codec, IMAGE_SIZE_AT, size, 8);
    struct digest checksum = kjit_digest(data + IMAGE_SIZE_AT, size - IMAGE_SIZE_AT);
    kjit_codec_patch(&codec, IMAGE_CHECKSUM_AT, checksum.low, 8);
    kjit_codec_patch(&codec, IMAGE_CHECKSUM_AT + 8, checksum.high, 8);
}

kjit_status kjit_image_encode(const kjit_image *image, bool local, struct buffer *out) {
    struct codec codec = {0};
    char header[IMAGE_VERSION_AT] = {0};
    memcpy(header, MAGIC, sizeof MAGIC);
    kjit_buffer_add(&codec.out, header, sizeof header);
    kjit_code_number(&codec, VERSION, 8);
    for (const struct section *section = kjit_sections; section < kjit_sections + kjit_section_count;
         section++)
        if (local || !section->local) write_section(&codec, section, image);
    bool failed = codec.out.failed;
    if (failed || codec.out.size > MAX_IMAGE_BYTES) {
        kjit_buffer_free(&codec.out);
        if (failed) return FAIL_NO_MEMORY();
        return FAIL(KJIT_ERROR_FILE, "module %s is over the limit of 1 GiB for a stored one",
                    image->recipe.name);
    }
    kjit_image_sign(codec.out.data, codec.out.size);
    *out = codec.out;
    return KJIT_OK;
}

#define DAMAGED(source, ...) ((source)->damaged = true, FAIL(KJIT_ERROR_FILE, __VA_ARGS__))

struct file_header {
    struct digest checksum;
    uint64_t version;
};

// `start` is the beginning of something that is `size` bytes long, and is called `what`.
static kjit_status read_header(const char *what, struct bytes start, size_t size, struct image_source *source,
                               struct file_header *header) {
    if (size == 0) return DAMAGED(source, "%s is damaged: it is empty", what);
    if (memcmp(start.data, MAGIC, start.size < sizeof MAGIC ? start.size : sizeof MAGIC) != 0)
        return DAMAGED(source, "%s is not a saved kjit module, or is damaged", what);
    struct arena unused = {0};
    struct codec codec = {.arena = &unused, .in = start};
    kjit_codec_take(&codec, sizeof MAGIC);
    kjit_code_digest(&codec, &header->checksum);
    uint64_t claimed = kjit_code_number(&codec, 0, 8);
    header->version = kjit_code_number(&codec, 0, 8);
    if (codec.malformed) return DAMAGED(source, "%s is damaged: it ends within its header", what);
    if (claimed != size)
        return DAMAGED(source, "%s is damaged: it has %zu bytes, and claims %" PRIu64, what, size, claimed);
    if (size > MAX_IMAGE_BYTES) return FAIL(KJIT_ERROR_FILE, "%s is over the limit of 1 GiB", what);
    return KJIT_OK;
}

static kjit_status fail_newer(const char *what) {
    return FAIL(KJIT_ERROR_FILE, "%s has a format that is newer than kjit %s", what, KJIT_VERSION);
}

// The index of `tag` in kjit_sections, or their count.
static size_t find_section(const char *tag) {
    size_t index = 0;
    while (index < kjit_section_count && memcmp(kjit_sections[index].tag, tag, TAG_SIZE) != 0) index++;
    return index;
}

static bool lacks_essential(size_t from, size_t to) {
    while (from < to && !is_essential(kjit_sections[from].tag)) from++;
    return from < to;
}

static kjit_status read_sections(const char *what, struct bytes data, struct image_source *source,
                                 kjit_image *image) {
    struct codec codec = {.arena = &image->arena, .in = data};
    kjit_codec_take(&codec, IMAGE_HEADER_SIZE);
    size_t next = 0;
    while (codec.in.size) {
        const char *tag = kjit_codec_take(&codec, TAG_SIZE).data;
        struct bytes body = kjit_codec_take(&codec, kjit_code_number(&codec, 0, 8));
        kjit_codec_take(&codec, padding_after(data.size - codec.in.size));
        if (codec.malformed) break;
        size_t index = find_section(tag);
        if (index == kjit_section_count && is_essential(tag)) return fail_newer(what);
        if (index == kjit_section_count) continue;
        kjit_codec_require(&codec, index >= next && !lacks_essential(next, index));
        if (codec.malformed) break;
        if (index == 0) source->key = kjit_digest(body.data, body.size);
        struct codec inner = {.arena = &image->arena, .in = body};
        kjit_sections[index].code(&inner, image);
        if (inner.out_of_memory) return FAIL_NO_MEMORY();
        kjit_codec_require(&codec, !inner.malformed);
        next = index + 1;
    }
    if (codec.malformed || lacks_essential(next, kjit_section_count))
        return DAMAGED(source, "%s is damaged: its sections do not follow the format", what);
    return KJIT_OK;
}

// `data` lies in the image's arena.
static kjit_status decode(const char *what, struct bytes data, struct image_source *source,
                          kjit_image *image) {
    struct file_header header = {0};
    TRY(read_header(what, data, data.size, source, &header));
    if (!kjit_digest_equal(header.checksum,
                           kjit_digest(data.data + IMAGE_SIZE_AT, data.size - IMAGE_SIZE_AT)))
        return DAMAGED(source, "%s is damaged: its checksum does not match", what);
    if (header.version != VERSION) return fail_newer(what);
    return read_sections(what, data, source, image);
}

static kjit_status hand_over(kjit_status status, kjit_image *image, kjit_image **out) {
    if (status == KJIT_OK)
        *out = image;
    else
        kjit_image_free(image);
    return status;
}

kjit_status kjit_image_decode(struct bytes data, struct image_source *source, kjit_image **out) {
    static const char what[] = "the buffer";
    *source = (struct image_source){0};
    TRY(read_header(what, data, data.size, source, &(struct file_header){0}));
    kjit_image *image;
    TRY(kjit_image_create(&image));
    data.data = kjit_arena_copy(&image->arena, data.data, data.size);
    if (!data.data) return hand_over(FAIL_NO_MEMORY(), image, out);
    return hand_over(decode(what, data, source, image), image, out);
}

static kjit_status check_large_file(int dir, const char *path, struct image_source *source) {
    char start[IMAGE_HEADER_SIZE];
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool got = fd >= 0 && read(fd, start, sizeof start) == sizeof start;
    if (fd >= 0) close(fd);
    if (!got) return FAIL(KJIT_ERROR_FILE, "cannot read the start of %s", path);
    return read_header(path, (struct bytes){start, sizeof start}, (size_t)source->info.st_size, source,
                       &(struct file_header){0});
}

static kjit_status read_file(int dir, const char *path, struct image_source *source, kjit_image *image) {
    struct bytes data;
    kjit_status status = kjit_file_read(&image->arena, dir, path, TRUSTED_SIZE, &data, &source->info);
    if (status != KJIT_OK && S_ISREG(source->info.st_mode) && source->info.st_size > TRUSTED_SIZE) {
        TRY(check_large_file(dir, path, source));
        status = kjit_file_read(&image->arena, dir, path, MAX_IMAGE_BYTES, &data, &source->info);
    }
    return status == KJIT_OK ? decode(path, data, source, image) : status;
}

kjit_status kjit_image_read(int dir, const char *path, struct image_source *source, kjit_image **out) {
    *source = (struct image_source){0};
    kjit_image *image;
    TRY(kjit_image_create(&image));
    return hand_over(read_file(dir, path, source, image), image, out);
}
