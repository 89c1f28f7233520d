// Makes a shallow copy of the image, drops the source or just the headers that the compile did not read, and
// encodes that.
#include "image/shipping.h"

#include "base/text.h"
#include "image/format.h"
#include "image/roots.h"

// It stays in the place of a header that a kept text may name, so that __has_include still finds one.
static const char LEFT_OUT[] =
    "#error this header was left out of the saved module, since its compile did not read it; "
    "save it with the macros and the architecture that need it\n";

static void drop_source(kjit_image *image) {
    const struct recipe *recipe = &image->recipe;
    image->recipe = (struct recipe){recipe->name,
                                    recipe->file_name,
                                    kjit_bytes(""),
                                    .instantiate = recipe->instantiate,
                                    .compiler = recipe->compiler,
                                    .roots = {recipe->roots.items, .count = 1}};
    image->inputs.count = 0;
    image->log = "";
    image->source = SOURCE_ABSENT;
}

static bool is_unread(const kjit_image *image, struct bytes contents) {
    struct digest digest = kjit_digest(contents.data, contents.size);
    for (size_t i = 0; i < image->unread.count; i++)
        if (kjit_digest_equal(image->unread.items[i], digest)) return true;
    return false;
}

static bool is_mentioned(const kjit_image *image, const char *path) {
    const struct recipe *recipe = &image->recipe;
    const char *name = kjit_file_name(path);
    bool found = kjit_bytes_have(recipe->source, name);
    for (size_t i = 0; !found && i < recipe->options.count; i++)
        found = strstr(recipe->options.items[i], name);
    for (size_t i = 0; !found && i < recipe->link.count; i++)
        found = kjit_bytes_have(recipe->link.items[i].contents, name);
    for (size_t i = 0; !found && i < recipe->headers.count + image->inputs.count; i++) {
        struct bytes text = i < recipe->headers.count
                                ? recipe->headers.items[i].contents
                                : image->inputs.items[i - recipe->headers.count].contents;
        found = text.size && kjit_bytes_have(text, name) && !is_unread(image, text);
    }
    return found;
}

// False where the header goes altogether.
static bool sift(const kjit_image *image, const char *path, struct bytes *contents) {
    if (!contents->size || !is_unread(image, *contents)) return true;
    *contents = kjit_bytes(LEFT_OUT);
    // A macro may spell the name that is tested for.
    return is_mentioned(image, path) || is_mentioned(image, "__has_include");
}

static kjit_status keep_what_was_read(const kjit_image *from, kjit_image *image) {
    struct arena *arena = &image->arena;
    uint32_t *numbers = kjit_arena_alloc(arena, from->inputs.count + 1, sizeof *numbers);
    if (!numbers) return FAIL_NO_MEMORY();
    memset(&image->inputs, 0, sizeof image->inputs);
    memset(&image->recipe.headers, 0, sizeof image->recipe.headers);
    for (size_t i = 0; i < from->recipe.headers.count; i++) {
        struct named_bytes header = from->recipe.headers.items[i];
        if (sift(from, header.name, &header.contents) && !PUSH(arena, &image->recipe.headers, header))
            return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < from->inputs.count; i++) {
        struct input input = from->inputs.items[i];
        if (!input.present || !sift(from, input.path, &input.contents)) continue;
        if (input.contents.data == LEFT_OUT)
            input.digest = kjit_digest(input.contents.data, input.contents.size);
        numbers[i + 1] = (uint32_t)image->inputs.count + 1;
        input.file_number = input.file_number <= i + 1 ? numbers[input.file_number] : 0;
        if (!PUSH(arena, &image->inputs, input)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_image_ship(const kjit_image *image, struct buffer *out) {
    kjit_image *shipped;
    kjit_status status = KJIT_OK;
    TRY(kjit_roots_conceal(image, &shipped));
    shipped->choice.preprocessor = shipped->uncacheable = NULL;
    shipped->choice.host_dirs.count = 0;
    if (image->source == SOURCE_SHIPPED)
        status = keep_what_was_read(image, shipped);
    else
        drop_source(shipped);
    if (status == KJIT_OK) status = kjit_image_encode(shipped, false, out);
    kjit_image_free(shipped);
    return status;
}
