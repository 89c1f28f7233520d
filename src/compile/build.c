// The entry points: sets up a build, has compile.c run the compilers, and makes a sealed image of the result.
#include "compile/build.h"

#include "base/log.h"
#include "compile/link/link.h"
#include "compile/nvrtc/assemble.h"
#include "compile/nvrtc/library.h"
#include "compile/options/parts.h"
#include "compile/part_cache.h"
#include "compile/signatures/pins.h"
#include "compile/signatures/symbols.h"

#include <fenv.h>
#include <pthread.h>
#include <sys/resource.h>

static kjit_status add_unit(struct build *build, struct named_bytes text, uint32_t root) {
    const struct recipe *recipe = build->request->recipe;
    struct unit *unit = &build->units[build->unit_count++];
    unit->source = (struct source){&build->table, &build->scratch, &unit->file, root, &build->toolchain};
    unit->file = (struct file){.name = text.name, .text = text.contents, .is_users = true};
    if (root < recipe->roots.count && *recipe->roots.items[root])
        unit->file.name = kjit_arena_format(&build->arena, "%s/%s", recipe->roots.items[root], text.name);
    if (root == ROOT_SOURCE && recipe->assertions.size)
        unit->file.text.data = kjit_arena_format(&build->arena, "%s\n\n#line 1 \"<assertions>\"\n%s",
                                                 text.contents.data, recipe->assertions.data);
    if (!unit->file.name || !unit->file.text.data) return FAIL_NO_MEMORY();
    unit->file.text = kjit_bytes(unit->file.text.data);
    return kjit_files_show(
        &build->table, &(struct input){INPUT_USER, root, text.name, .contents = text.contents}, &unit->file);
}

static kjit_status add_units(struct build *build) {
    const struct recipe *recipe = build->request->recipe;
    size_t linked = 0;
    for (size_t i = 0; i < recipe->link.count; i++)
        linked += kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE;
    if (!(build->units = kjit_arena_alloc(&build->arena, 1 + linked, sizeof *build->units)))
        return FAIL_NO_MEMORY();
    build->toolchain = kjit_toolchain_of(build->request->toolkit, &(struct recipe){0});
    TRY(kjit_files_begin(&build->table, &build->arena, build->request));
    TRY(add_unit(build, (struct named_bytes){recipe->file_name, recipe->source}, ROOT_SOURCE));
    uint32_t root = (uint32_t)(recipe->roots.count - linked);
    for (size_t i = 0; i < recipe->link.count; i++)
        if (kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE)
            TRY(add_unit(build, recipe->link.items[i], root++));
    return KJIT_OK;
}

// Most warnings wait in the image for whoever asks. One that NVRTC ignored something is also logged.
static kjit_status write_log(struct build *build, struct buffer *text) {
    const struct compile_request *request = build->request;
    diagnostics stored;
    EACH_UNIT(unit, build) {
        TRY(kjit_diagnostics_read(&build->arena, unit->anonymous_log, &stored));
        TRY(kjit_diagnostics_write(&build->arena, request->recipe, &stored, text));
        for (const struct diagnostic *it = unit->log.items;
             build->compiler == COMPILER_NVRTC && it && it < unit->log.items + unit->log.count; it++)
            if (kjit_diagnostic_is_ignoring(it))
                kjit_log(request->log, KJIT_LOG_WARNING, "%.*s:%zu: NVRTC ignores something here: %.*s",
                         BYTES_ARGS(it->file), it->line, BYTES_ARGS(it->message));
    }
    TRY(kjit_diagnostics_read(&build->arena, build->link_log, &stored));
    TRY(kjit_diagnostics_write(&build->arena, request->recipe, &stored, text));
    return kjit_kernels_store(&build->arena, build->image, &build->kernels, &build->units->inquiry, text);
}

static kjit_status assemble(struct build *build) {
    struct run_result result = {.ptx = build->request->recipe->source};
    TRY(kjit_assemble(&build->arena, build->request, &result));
    if (result.shortcut_failed) return FAIL(KJIT_ERROR_COMPILE, "the assembler does not take it");
    return kjit_arena_keep(&build->image->arena, result.cubin, &build->image->cubin);
}

// By nvcc's search whichever compiles, so that a pin holds for both.
static kjit_status find_declarations(struct build *build, struct declarations *out) {
    struct nvcc_input *input = kjit_arena_alloc(&build->arena, 1, sizeof *input);
    if (!input) return FAIL_NO_MEMORY();
    TRY(kjit_nvcc_input_make(&build->units->source, NULL, input));
    return kjit_declarations_find(&input->includes, out);
}

static kjit_status check_pins(struct build *build) {
    struct bytes assertions = build->request->recipe->assertions;
    struct declarations declarations;
    if (!assertions.size || !kjit_bytes_have(assertions, PIN_START)) return KJIT_OK;
    TRY(find_declarations(build, &declarations));
    kjit_status status = kjit_pins_check(&declarations, assertions.data);
    return status == KJIT_OK
               ? status
               : FAIL(status, "cannot build module %s: %s", build->request->recipe->name, kjit_last_error());
}

static kjit_status compile(struct build *build) {
    if (kjit_recipe_option(build->request->recipe, OPTION_ASSEMBLE)) return assemble(build);
    const char *appended = getenv("NVRTC_APPEND_FLAGS");
    struct buffer log = {0};
    TRY(add_units(build));
    TRY(kjit_choose_compiler(build));
    if (!kjit_toolkit_unchanged(build->request->toolkit))
        TRY(kjit_files_distrust(&build->table, "the toolkit was replaced while this program ran"));
    if (appended && (strstr(appended, "-I") || strstr(appended, "-include") || strstr(appended, "-D") ||
                     strstr(appended, "opt")))
        TRY(kjit_files_distrust(&build->table, "NVRTC_APPEND_FLAGS may name files"));
    kjit_debug_sources_write(build->request->recipe);
    TRY(kjit_run_compilers(build));
    TRY(check_pins(build));
    TRY(kjit_record_choice(build));
    kjit_part_cache_store(build);
    kjit_status status = write_log(build, &log);
    if (status == KJIT_OK) status = kjit_buffer_finish_text(&log, &build->image->arena, &build->image->log);
    kjit_buffer_free(&log);
    TRY(status);
    return kjit_files_record(&build->table, build->image);
}

struct thread_call {
    struct build *build;
    kjit_status status;
    char *error;
};

static void *compile_thread(void *argument) {
    struct thread_call *call = argument;
    // A thread inherits the rounding mode, in which NVRTC would fold constants.
    fesetenv(FE_DFL_ENV);
    call->status = compile(call->build);
    if (call->status != KJIT_OK) call->error = kjit_arena_string(&call->build->arena, kjit_last_error());
    return NULL;
}

// NVRTC recurses once for each term of an expression, and the caller's stack may be small. Only the pages
// that are used take memory, but a limit on address space counts them all.
static kjit_status compile_on_large_stack(struct build *build) {
    struct thread_call call = {.build = build};
    pthread_attr_t attributes;
    pthread_t thread;
    int code = pthread_attr_init(&attributes), cancel_state;
    if (code != 0) return FAIL_NO_MEMORY();
    struct rlimit space = {0};
    getrlimit(RLIMIT_AS, &space);
    for (size_t mebibytes = space.rlim_cur >> 30 >= 4 ? 256 : 16; mebibytes >= 16; mebibytes /= 4) {
        pthread_attr_setstacksize(&attributes, mebibytes << 20);
        if ((code = pthread_create(&thread, &attributes, compile_thread, &call)) == 0) break;
    }
    pthread_attr_destroy(&attributes);
    if (code != 0)
        return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "cannot start a thread to compile on: %s", strerror(code));
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    if (call.status == KJIT_OK) return KJIT_OK;
    return call.error ? FAIL(call.status, "%s", call.error) : FAIL_NO_MEMORY();
}

// nvcc's search covers all the user's files that either compiler may read.
static kjit_status list_inputs(struct build *build) {
    TRY(add_units(build));
    EACH_UNIT(unit, build) TRY(kjit_nvcc_input_make(&unit->source, NULL, &unit->nvcc));
    return kjit_files_record(&build->table, build->image);
}

static kjit_status make_image(struct build build, kjit_status (*fill)(struct build *), kjit_image **out) {
    const struct compile_request *request = build.request;
    TRY(kjit_image_create(&build.image));
    kjit_image *image = build.image;
    image->arch = request->arch;
    image->toolchain = kjit_toolchain_of(request->toolkit, request->recipe);
    kjit_status status = kjit_recipe_copy(&image->arena, request->recipe, &image->recipe);
    if (status == KJIT_OK) status = fill(&build);
    kjit_scratch_remove(&build.scratch);
    kjit_arena_free(&build.arena);
    if (status != KJIT_OK) {
        kjit_image_free(image);
        return status;
    }
    kjit_image_seal(image, KJIT_ORIGIN_BUILT);
    *out = image;
    return KJIT_OK;
}

// The image is that of the recipe as it was given, so that the same recipe finds it in the cache.
static kjit_status compile_relocatable(struct compile_request request, kjit_image **out) {
    struct arena arena = {0};
    struct recipe recipe = *request.recipe;
    recipe.options.capacity = recipe.options.count; // So that adding to it copies it.
    request.recipe = &recipe;
    kjit_status status = kjit_strings_add(&arena, &recipe.options, OPTION_RELOCATABLE);
    if (status == KJIT_OK)
        status = make_image((struct build){.request = &request}, compile_on_large_stack, out);
    if (status == KJIT_OK) (*out)->recipe.options.count--;
    kjit_arena_free(&arena);
    return status;
}

kjit_status kjit_compile(const struct compile_request *request, kjit_image **out) {
    struct compile_request possible = *request;
    if (request->is_for_device) TRY(kjit_nvrtc_nearest_arch(request->toolkit, &possible.arch));
    kjit_status status = make_image((struct build){.request = &possible}, compile_on_large_stack, out);
    if (status == KJIT_ERROR_COMPILE && !kjit_recipe_option(request->recipe, RELOCATABLE_OR_NOT) &&
        !kjit_recipe_links(request->recipe) && kjit_log_asks_for_device_runtime(kjit_last_error()))
        status = compile_relocatable(possible, out);
    TRY(status);
    (*out)->arch = request->arch;
    kjit_image_seal(*out, KJIT_ORIGIN_BUILT);
    return KJIT_OK;
}

kjit_status kjit_compile_inputs(const struct compile_request *request, kjit_image **out) {
    return make_image((struct build){.request = request}, list_inputs, out);
}

static kjit_status find_pins(struct build *build, struct pin *pins, size_t count) {
    struct declarations declarations;
    TRY(add_units(build));
    TRY(find_declarations(build, &declarations));
    for (struct pin *pin = pins; pin < pins + count; pin++) {
        struct reach reach = {0};
        TRY(kjit_reach_from(&declarations, pin->name, false, &reach));
        *pin =
            (struct pin){pin->name, reach.digest, reach.has_class, reach.width_may_vary, reach.gap_may_vary};
    }
    return KJIT_OK;
}

kjit_status kjit_compile_pins(const struct compile_request *request, struct pin *pins, size_t count) {
    struct build build = {.request = request};
    kjit_status status = find_pins(&build, pins, count);
    kjit_scratch_remove(&build.scratch);
    kjit_arena_free(&build.arena);
    return status;
}
