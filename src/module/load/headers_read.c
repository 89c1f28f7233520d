// Marks a copy of each header, compiles the module with those, and lists the headers whose marks left no
// kernel.
#include "module/load/headers_read.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"
#include "compile/inputs/text.h"
#include "compile/options/parts.h"

#define MARK "__kjit_read_"

// A header is known by its contents, so that two paths to one file stay alike.
struct marked_header {
    struct digest digest;
    char name[DIGEST_TEXT_SIZE];
    bool is_read;
};

struct marking {
    struct arena *arena;
    VECTOR(struct marked_header *) headers;
    struct map by_name;
};

// A header that is not `markable` counts as unread.
static kjit_status mark(struct marking *marking, struct bytes *contents, bool markable) {
    struct arena *arena = marking->arena;
    struct marked_header *header = kjit_arena_alloc(arena, 1, sizeof *header);
    struct bytes clean;
    if (!header) return FAIL_NO_MEMORY();
    kjit_digest_text(header->digest = kjit_digest(contents->data, contents->size), header->name);
    if (!kjit_map_get(&marking->by_name, header->name, strlen(header->name)) &&
        (!kjit_map_put(arena, &marking->by_name, header->name, strlen(header->name), header) ||
         !PUSH(arena, &marking->headers, header)))
        return FAIL_NO_MEMORY();
    kjit_status status = kjit_text_clean(arena, "", *contents, &clean);
    if (status == KJIT_ERROR_COMPILE || !markable) return KJIT_OK;
    TRY(status);
    const char *text = kjit_arena_format(arena, "%s\n\n#define " MARK "%s\n", clean.data, header->name);
    if (text) *contents = kjit_bytes(text);
    return text ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status ask_after(const struct marking *marking, struct bytes *source, size_t unit) {
    struct buffer text = {0};
    kjit_buffer_add(&text, source->data, source->size);
    for (size_t i = 0; i < marking->headers.count; i++) {
        const char *name = marking->headers.items[i]->name;
        kjit_buffer_format(&text, "\n\n#ifdef " MARK "%s\n__global__ void " MARK "%s_%zu() {}\n#endif\n",
                           name, name, unit);
    }
    return kjit_buffer_finish(&text, marking->arena, source);
}

// `marked` borrows from the image, and gets lists of its own.
static kjit_status mark_all(struct marking *marking, kjit_image *marked) {
    const kjit_image *image = marked->lender;
    struct recipe *recipe = &marked->recipe;
    TRY(kjit_recipe_copy(marking->arena, &image->recipe, recipe));
    recipe->compiler = image->choice.compiler ? image->choice.compiler : COMPILER_NVRTC;
    memset(&marked->inputs, 0, sizeof marked->inputs);
    for (size_t i = 0; i < image->inputs.count; i++) {
        struct input input = image->inputs.items[i];
        if (input.present && input.base != INPUT_TOOLKIT && input.contents.size) {
            // nvcc takes a header with an absolute path from the disk.
            TRY(mark(marking, &input.contents,
                     input.base != INPUT_ABSOLUTE || recipe->compiler != COMPILER_NVCC));
            input.digest = kjit_digest(input.contents.data, input.contents.size);
        }
        if (!PUSH(marking->arena, &marked->inputs, input)) return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < recipe->headers.count; i++)
        TRY(mark(marking, &recipe->headers.items[i].contents, true));
    for (size_t i = 0; i < recipe->link.count; i++)
        if (kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE)
            TRY(ask_after(marking, &recipe->link.items[i].contents, i + 1));
    return ask_after(marking, &recipe->assertions, 0);
}

static kjit_status compile_marked(struct load_request request, const kjit_image *marked,
                                  const struct marking *marking) {
    kjit_image *answer;
    request.recipe = marked->recipe;
    request.arch = marked->arch;
    request.headers_from = marked;
    request.with_source = false;
    request.no_cache = true;
    request.intermediates.max_bytes = 0;
    if (request.log == KJIT_LOG_INFO) request.log = KJIT_LOG_WARNING;
    kjit_status status = kjit_obtain(&request, &answer);
    if (status != KJIT_OK)
        return FAIL(status, "cannot tell which headers to save with the source: %s", kjit_last_error());
    for (size_t i = 0; i < answer->kernels.count; i++) {
        const char *name = answer->kernels.items[i].name;
        if (!kjit_starts_with(name, MARK)) continue;
        struct marked_header *header =
            kjit_map_get(&marking->by_name, name + strlen(MARK), strcspn(name + strlen(MARK), "_"));
        if (header) header->is_read = true;
    }
    kjit_image_free(answer);
    return KJIT_OK;
}

static kjit_status list_unread(const struct load_request *request, kjit_image *marked, kjit_image *out) {
    struct marking marking = {.arena = &marked->arena};
    TRY(mark_all(&marking, marked));
    if (marking.headers.count) TRY(compile_marked(*request, marked, &marking));
    for (size_t i = 0; i < marking.headers.count; i++)
        if (!marking.headers.items[i]->is_read &&
            !PUSH(&out->arena, &out->unread, marking.headers.items[i]->digest))
            return FAIL_NO_MEMORY();
    return KJIT_OK;
}

kjit_status kjit_image_with_source(const struct load_request *request, kjit_image **image) {
    kjit_image *marked, *whole = NULL;
    TRY(kjit_image_borrow(*image, &marked));
    kjit_status status = kjit_image_borrow(*image, &whole);
    if (status == KJIT_OK) {
        whole->source = SOURCE_SHIPPED;
        kjit_image_seal(whole, (*image)->info.origin);
        status = list_unread(request, marked, whole);
    }
    kjit_image_free(marked);
    kjit_image_free(status == KJIT_OK ? *image : whole);
    if (status == KJIT_OK) *image = whole;
    return status;
}
