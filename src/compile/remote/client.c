// The application's side.
#include "compile/remote/remote.h"

#include "base/settings.h"
#include "base/text.h"
#include "image/format.h"
#include "toolkit/nvcc.h"
#include "worker/process.h"

// The program that compile/worker_main.c is built into.
extern const char kjit_worker_program[], kjit_worker_program_end[];

// A worker gets nothing else, so LD_PRELOAD and a profiler's variables do not reach it.
static const char PASSED_ON[] =
    "PATH HOME TMPDIR LD_LIBRARY_PATH " HOST_COMPILER_VARIABLES " " STEERING_VARIABLES
#ifdef KJIT_SANITIZE
    " ASAN_OPTIONS UBSAN_OPTIONS TSAN_OPTIONS"
#endif
    ;

static kjit_status describe_program(struct arena *arena, const struct toolkit *toolkit,
                                    struct worker_program *out) {
    string_vector names = {0};
    *out = (struct worker_program){
        .file = {kjit_worker_program, (size_t)(kjit_worker_program_end - kjit_worker_program)},
        .argument = kjit_arena_format(arena, "%d000 %s", toolkit->major, toolkit->asked)};
    if (!out->argument) return FAIL_NO_MEMORY();
    TRY(kjit_strings_add(arena, &out->environment, HUGE_PAGES));
    TRY(kjit_strings_split(arena, PASSED_ON, " ", &names));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        const char *value =
            kjit_is_among(kjit_bytes(name), STEERING_VARIABLES) ? getenv(name) : kjit_env(name);
        if (value)
            TRY(kjit_strings_add(arena, &out->environment, kjit_arena_format(arena, "%s=%s", name, value)));
    }
    return PUSH(arena, &out->environment, NULL) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status write_request(struct arena *arena, const struct compile_request *request,
                                 struct bytes *out) {
    struct buffer stored = {0};
    struct codec codec = {0};
    if (request->headers_from) TRY(kjit_image_encode(request->headers_from, true, &stored));
    kjit_code_request(&codec,
                      &(struct request_message){*request, *request->recipe, {stored.data, stored.size}});
    kjit_buffer_free(&stored);
    return kjit_buffer_finish(&codec.out, arena, out);
}

static kjit_status read_answer(struct arena *arena, const struct compile_request *request, struct bytes bytes,
                               kjit_image **out) {
    struct answer_message answer = {0};
    kjit_image *image;
    kjit_code_answer(&(struct codec){.arena = arena, .in = bytes}, &answer);
    if (answer.status != KJIT_OK) return FAIL(answer.status, "%s", answer.body.data);
    TRY(kjit_image_decode(answer.body, &(struct image_source){0}, &image));
    if (kjit_recipe_relocate(&image->arena, request->recipe, &image->recipe) != KJIT_OK) {
        kjit_image_free(image);
        return FAIL_NO_MEMORY();
    }
    image->toolchain.include_dirs = request->toolkit->include_dirs;
    kjit_image_seal(image, KJIT_ORIGIN_BUILT);
    *out = image;
    return KJIT_OK;
}

kjit_status kjit_remote_compile(const struct compile_request *request, struct job_limits limits,
                                const atomic_bool *cancelled, bool *no_worker, kjit_image **out) {
    struct arena arena = {0};
    struct buffer answer = {0};
    struct pool_job job = {.limits = limits, .log = request->log, .cancelled = cancelled};
    kjit_status status = describe_program(&arena, request->toolkit, &job.program);
    if (status == KJIT_OK) status = write_request(&arena, request, &job.request);
    if (status == KJIT_OK && (status = kjit_pool_run(&job, &answer)) != KJIT_OK) {
        *no_worker = status == KJIT_ERROR_UNSUPPORTED;
        kjit_set_error("cannot build module %s: %s", request->recipe->name, kjit_last_error());
    }
    if (status == KJIT_OK)
        status = read_answer(&arena, request, (struct bytes){answer.data, answer.size}, out);
    kjit_buffer_free(&answer);
    kjit_arena_free(&arena);
    return status;
}
