#include "compile/compile.h"

#include "compile/link.h"
#include "compile/messages.h"
#include "compile/ptx.h"
#include "compile/symbols.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

struct build {
    const struct compile_request *request;
    kjit_image *image;
    struct arena arena;
    struct scratch scratch;
    struct places places;
    struct translation *sources; // The main one, then those that are linked.
    size_t source_count;
    struct buffer log;
    const kjit_image *must_match; // If set, nothing is compiled unless the headers on disk are this one's.

    kjit_status status;
    char *error;
};

static kjit_status scan_sources(struct build *build) {
    const struct recipe *recipe = build->request->recipe;
    size_t linked = 0;
    for (size_t i = 0; i < recipe->link.count; i++)
        linked += kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE;
    build->sources = kjit_arena_alloc(&build->arena, 1 + linked, sizeof *build->sources);
    if (!build->sources) return FAIL_NO_MEMORY();
    TRY(kjit_places_begin(&build->places, &build->arena, build->request));
    TRY(kjit_translation_begin(&build->places, &build->scratch,
                               (struct named_bytes){recipe->file_name, recipe->source}, ROOT_SOURCE,
                               &build->sources[build->source_count++]));
    uint32_t root = (uint32_t)(recipe->roots.count - linked);
    for (size_t i = 0; i < recipe->link.count; i++)
        if (kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE)
            TRY(kjit_translation_begin(&build->places, &build->scratch, recipe->link.items[i], root++,
                                       &build->sources[build->source_count++]));
    return KJIT_OK;
}

static kjit_status keep(kjit_image *image, struct bytes from, struct bytes *to) {
    *to = (struct bytes){kjit_arena_copy(&image->arena, from.data, from.size), from.size};
    return to->data ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status input_of(struct translation *source, const char *name, struct link_input *out) {
    struct nvrtc_result result = source->result;
    *out = result.cubin.size ? (struct link_input){PART_CUBIN, name, result.cubin}
                             : (struct link_input){PART_PTX, name, result.ptx};
    if (!kjit_recipe_option(source->request->recipe, OPTION_LTO)) return KJIT_OK;
    // A compile for LTO gives no PTX, and so neither kernels to ask about nor code for the emulator.
    TRY(kjit_translate_again(source, PRODUCT_LTO_IR, NULL, &result));
    *out = (struct link_input){PART_LTO_IR, name, result.lto_ir};
    return KJIT_OK;
}

static kjit_status link_parts(struct build *build, struct bytes *ptx, struct bytes *cubin) {
    const struct recipe *recipe = build->request->recipe;
    size_t count = 1 + recipe->link.count;
    struct link_input *inputs = kjit_arena_alloc(&build->arena, count, sizeof *inputs);
    struct named_bytes *modules = kjit_arena_alloc(&build->arena, count, sizeof *modules);
    if (!inputs || !modules) return FAIL_NO_MEMORY();
    struct translation *source = build->sources;
    const char *binary = NULL, *log;
    for (size_t i = 0; i < count; i++) {
        struct named_bytes part =
            i ? recipe->link.items[i - 1] : (struct named_bytes){.name = recipe->file_name};
        enum part_kind kind = i ? kjit_part_kind(part.name) : PART_SOURCE;
        inputs[i] = (struct link_input){kind, part.name, part.contents};
        modules[i] =
            (struct named_bytes){part.name, kind == PART_SOURCE ? source->result.ptx : part.contents};
        if (kind == PART_SOURCE) TRY(input_of(source++, part.name, &inputs[i]));
        if (kind == PART_SOURCE || kind == PART_PTX) continue;
        binary = part.name;
        modules[i].contents.size = 0;
    }
    struct arch arch = build->request->arch;
    char target[ARCH_TEXT_SIZE];
    arch.ptx_only = false;
    kjit_arch_text(arch, target);
    if (binary && build->request->arch.ptx_only)
        return FAIL(
            KJIT_ERROR_UNSUPPORTED,
            "module %s links %s, which is not PTX, so it can be built only for a real GPU, such as %s",
            recipe->name, binary, target);
    TRY(kjit_ptx_join(&build->arena, modules, count, target, ptx));
    kjit_status status = kjit_link(&build->arena, build->request, inputs, count, cubin, &log);
    if (status == KJIT_ERROR_COMPILE && !binary) return kjit_link_name_missing(&build->arena, *ptx);
    TRY(status);
    kjit_buffer_text(&build->log, log);
    if (build->request->arch.ptx_only) *cubin = (struct bytes){0};
    if (binary) *ptx = (struct bytes){0};
    return KJIT_OK;
}

static kjit_status make_code(struct build *build) {
    kjit_image *image = build->image;

    for (size_t i = 0; i < build->source_count; i++) {
        TRY(kjit_translate(&build->sources[i]));
        kjit_buffer_text(&build->log, build->sources[i].result.log);
    }
    struct bytes ptx = build->sources->result.ptx, cubin = build->sources->result.cubin, log;
    if (kjit_recipe_links(&image->recipe)) TRY(link_parts(build, &ptx, &cubin));
    image->kernels.count = image->globals.count = image->instantiated.count = 0;
    TRY(keep(image, ptx, &image->ptx));
    TRY(keep(image, cubin, &image->cubin));
    TRY(kjit_symbols_list(image, build->sources, build->source_count, &build->log));
    TRY(kjit_buffer_finish(&build->log, &build->arena, &log));
    image->log = log.data;
    return kjit_log_present(&image->arena, &image->log);
}

static kjit_status keep_inputs(struct build *build) {
    kjit_image *image = build->image;
    const struct places *places = &build->places;
    for (size_t i = 0; i < places->all.count; i++) {
        struct input input = places->all.items[i]->input;
        if (input.present && input.base != INPUT_TOOLKIT)
            TRY(keep(image, input.contents, &input.contents));
        else
            input.contents = (struct bytes){0};
        input.path = kjit_arena_string(&image->arena, input.path);
        if (!input.path || !PUSH(&image->arena, &image->inputs, input)) return FAIL_NO_MEMORY();
    }
    if (places->uncacheable && !(image->uncacheable = kjit_arena_string(&image->arena, places->uncacheable)))
        return FAIL_NO_MEMORY();
    return KJIT_OK;
}

// A header may have come and gone while the compiler ran. Copies of what the scan read settle the doubt.
static kjit_status confirm_inputs(struct build *build) {
    bool stirred, copied = true;
    TRY(kjit_places_confirm(&build->places, &stirred));
    for (size_t i = 0; i < build->source_count; i++) {
        copied = copied && *build->sources[i].stage.copies;
        build->sources[i].stage.must_copy = true;
    }
    if (!stirred || copied) return KJIT_OK;
    const char *first_ptx = build->image->ptx.data;
    kjit_status status = make_code(build);
    // Where no copies can be made, the first result stands.
    if ((status == KJIT_ERROR_FILE || status == KJIT_ERROR_UNSUPPORTED) &&
        build->image->ptx.data == first_ptx)
        return kjit_places_distrust(&build->places, "a folder of headers changed during the compile");
    TRY(status);
    return kjit_places_confirm(&build->places, &stirred);
}

static kjit_status compile(struct build *build) {
    const struct toolkit *toolkit = build->request->toolkit;
    const char *appended = getenv("NVRTC_APPEND_FLAGS");
    TRY(kjit_nvrtc_check_arch(toolkit, build->request->arch));
    TRY(scan_sources(build));
    if (build->must_match && !kjit_places_match(&build->places, build->must_match))
        return FAIL(KJIT_ERROR_NOT_FOUND, "the headers have changed");
    if (!kjit_toolkit_unchanged(toolkit))
        TRY(kjit_places_distrust(&build->places, "the toolkit was replaced while this program ran"));
    if (appended && (strstr(appended, "-I") || strstr(appended, "-include") || strstr(appended, "-D")))
        TRY(kjit_places_distrust(&build->places, "NVRTC_APPEND_FLAGS may name headers"));
    kjit_recipe_show(build->request->recipe);
    TRY(make_code(build));
    TRY(confirm_inputs(build));
    return keep_inputs(build);
}

static void *compile_thread(void *argument) {
    struct build *build = argument;
    build->status = compile(build);
    if (build->status != KJIT_OK) build->error = kjit_arena_string(&build->arena, kjit_last_error());
    return NULL;
}

// NVRTC recurses once for each term of an expression, and the caller's stack may be small. Only the pages
// that are used take memory, but a limit on address space counts them all.
static kjit_status compile_on_large_stack(struct build *build) {
    pthread_attr_t attributes;
    pthread_t thread;
    int code = pthread_attr_init(&attributes), cancel_state;
    if (code != 0) return FAIL_NO_MEMORY();
    struct rlimit space = {0};
    getrlimit(RLIMIT_AS, &space);
    for (size_t mebibytes = space.rlim_cur >> 30 >= 4 ? 256 : 16; mebibytes >= 16; mebibytes /= 4) {
        pthread_attr_setstacksize(&attributes, mebibytes << 20);
        if ((code = pthread_create(&thread, &attributes, compile_thread, build)) == 0) break;
    }
    pthread_attr_destroy(&attributes);
    if (code != 0)
        return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "cannot start a thread to compile on: %s", strerror(code));
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    if (build->status == KJIT_OK) return KJIT_OK;
    if (!build->error) return FAIL_NO_MEMORY();
    return FAIL(build->status, "%s", build->error);
}

static kjit_status list_inputs(struct build *build) {
    TRY(scan_sources(build));
    return keep_inputs(build);
}

static kjit_status make_image(struct build build, kjit_status (*fill)(struct build *), kjit_image **out) {
    const struct compile_request *request = build.request;
    TRY(kjit_image_create(&build.image));
    kjit_image *image = build.image;
    image->arch = request->arch;
    kjit_status status = kjit_recipe_copy(&image->arena, request->recipe, &image->recipe);
    if (status == KJIT_OK) status = kjit_toolchain_of(request->toolkit, request->recipe, &image->toolchain);
    if (status == KJIT_OK) status = fill(&build);
    kjit_scratch_remove(&build.scratch);
    kjit_buffer_free(&build.log);
    kjit_arena_free(&build.arena);
    if (status != KJIT_OK) {
        kjit_image_free(image);
        return status;
    }
    kjit_image_seal(image, KJIT_ORIGIN_BUILT);
    *out = image;
    return KJIT_OK;
}

// Stored headers reach NVRTC as copies, which rules out precompiled headers. So a module that includes much
// is built from the files themselves for as long as they are the same.
static bool may_use_disk(const kjit_image *stored) {
    enum { MANY = 20 };
    size_t users = 0;
    for (size_t i = 0; i < stored->inputs.count; i++) users += stored->inputs.items[i].base != INPUT_TOOLKIT;
    return users && stored->inputs.count - users >= MANY && !stored->uncacheable;
}

kjit_status kjit_compile(const struct compile_request *request, kjit_image **out) {
    if (request->headers_from && may_use_disk(request->headers_from)) {
        struct compile_request from_disk = *request;
        from_disk.headers_from = NULL;
        kjit_image *image = NULL;
        kjit_status status = make_image((struct build){&from_disk, .must_match = request->headers_from},
                                        compile_on_large_stack, &image);
        if (status == KJIT_OK && !image->uncacheable) {
            *out = image;
            return KJIT_OK;
        }
        kjit_image_free(image);
        if (status == KJIT_ERROR_OUT_OF_MEMORY) return status;
    }
    return make_image((struct build){.request = request}, compile_on_large_stack, out);
}

kjit_status kjit_compile_inputs(const struct compile_request *request, kjit_image **out) {
    return make_image((struct build){.request = request}, list_inputs, out);
}
