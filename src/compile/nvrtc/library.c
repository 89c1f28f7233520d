// Fills a table of NVRTC's functions from the toolkit's library, and wraps one compile: create, compile,
// fetch the log and the code, destroy.
#include "compile/nvrtc/library.h"

#include "base/buffer.h"
#include "base/os/library.h"
#include "compile/options/parts.h"

#include <string.h>

typedef struct nvrtc_program *program;
enum { NVRTC_OK = 0, NVRTC_OUT_OF_MEMORY = 1, NVRTC_BAD_OPTION = 5, NVRTC_COMPILATION = 6 };

#define NVRTC_FUNCTIONS(X)                                                                 \
    X(const char *, GetErrorString, int)                                                   \
    X(int, GetNumSupportedArchs, int *)                                                    \
    X(int, GetSupportedArchs, int *)                                                       \
    X(int, CreateProgram, program *, const char *, const char *, int, const char *const *, \
      const char *const *)                                                                 \
    X(int, DestroyProgram, program *)                                                      \
    X(int, AddNameExpression, program, const char *)                                       \
    X(int, CompileProgram, program, int, const char *const *)                              \
    X(int, GetLoweredName, program, const char *, const char **)                           \
    X(int, GetProgramLogSize, program, size_t *)                                           \
    X(int, GetProgramLog, program, char *)                                                 \
    X(int, GetPTXSize, program, size_t *)                                                  \
    X(int, GetPTX, program, char *)                                                        \
    X(int, GetCUBINSize, program, size_t *)                                                \
    X(int, GetCUBIN, program, char *)                                                      \
    X(int, GetLTOIRSize, program, size_t *)                                                \
    X(int, GetLTOIR, program, char *)

struct nvrtc {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    NVRTC_FUNCTIONS(X)
#undef X
};

// The loader keeps the library, so this is quick after the first time.
static kjit_status load(const struct toolkit *toolkit, struct nvrtc *api) {
    static const struct library_symbol SYMBOLS[] = {
#define X(result, name, ...) {"nvrtc" #name, offsetof(struct nvrtc, name), false},
        NVRTC_FUNCTIONS(X)
#undef X
    };
    // NVRTC asks for its built-ins by soname alone, which finds them only once they are loaded.
    kjit_status status = toolkit->builtins ? kjit_library_load(toolkit->builtins, NULL, 0, NULL) : KJIT_OK;
    if (status == KJIT_OK) status = kjit_library_load(toolkit->nvrtc, SYMBOLS, COUNT_OF(SYMBOLS), api);
    if (status == KJIT_OK) return KJIT_OK;
    return FAIL(status, "cannot load NVRTC from the toolkit in %s: %s", toolkit->home, kjit_last_error());
}

kjit_status kjit_nvrtc_load(const struct toolkit *toolkit) {
    return load(toolkit, &(struct nvrtc){0});
}

static kjit_status check(const struct nvrtc *api, int code, const char *log) {
    if (code == NVRTC_OK) return KJIT_OK;
    return FAIL(code == NVRTC_OUT_OF_MEMORY ? KJIT_ERROR_OUT_OF_MEMORY : KJIT_ERROR_DRIVER,
                "NVRTC failed with %s%s%s", api->GetErrorString(code), *log ? ": " : "", log);
}

static kjit_status fetch(struct arena *arena, const struct nvrtc *api, program from,
                         int (*get_size)(program, size_t *), int (*get)(program, char *), struct bytes *out) {
    size_t size = 0;
    TRY(check(api, get_size(from, &size), ""));
    char *data = kjit_arena_alloc(arena, size + 1, 1);
    if (!data) return FAIL_NO_MEMORY();
    *out = (struct bytes){data, size};
    return size ? check(api, get(from, data), "") : KJIT_OK;
}

// These exist only in a program built with LeakSanitizer.
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

void kjit_excuse_leaks(bool excused) {
    if (__lsan_disable && __lsan_enable) (excused ? __lsan_disable : __lsan_enable)();
}

static kjit_status compile(struct arena *arena, const struct nvrtc *api, program made,
                           const struct nvrtc_job *job, struct run_result *out) {
    for (size_t i = 0; i < job->expressions.count; i++)
        TRY(check(api, api->AddNameExpression(made, job->expressions.items[i]), ""));
    kjit_excuse_leaks(true);
    int code = api->CompileProgram(made, (int)job->options.count, job->options.items);
    kjit_excuse_leaks(false);
    struct bytes log;
    TRY(fetch(arena, api, made, api->GetProgramLogSize, api->GetProgramLog, &log));
    *out = (struct run_result){.compiled = code == NVRTC_OK, .log = log.data};
    if (code == NVRTC_COMPILATION && strstr(log.data, ": catastrophic error: out of memory\n"))
        code = NVRTC_OUT_OF_MEMORY;
    if (code == NVRTC_COMPILATION) return KJIT_OK;
    if (code == NVRTC_BAD_OPTION) return FAIL(KJIT_ERROR_ARGUMENT, "%s", log.data);
    TRY(check(api, code, log.data));
    TRY(fetch(arena, api, made, api->GetPTXSize, api->GetPTX, &out->ptx));
    if (out->ptx.size) out->ptx.size--; // NVRTC counts the NUL.
    TRY(fetch(arena, api, made, api->GetCUBINSize, api->GetCUBIN, &out->cubin));
    TRY(fetch(arena, api, made, api->GetLTOIRSize, api->GetLTOIR, &out->lto_ir));
    out->symbols = kjit_arena_alloc(arena, job->expressions.count, sizeof *out->symbols);
    if (!out->symbols) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < job->expressions.count; i++) {
        const char *symbol = "";
        TRY(check(api, api->GetLoweredName(made, job->expressions.items[i], &symbol), ""));
        if (!(out->symbols[i] = kjit_arena_string(arena, symbol))) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_nvrtc_run(struct arena *arena, const struct compile_request *request,
                           const struct nvrtc_job *job, struct run_result *out) {
    struct nvrtc api;
    program made;
    TRY(load(request->toolkit, &api));
    TRY(check(&api,
              api.CreateProgram(&made, job->source, job->name, (int)job->header_names.count,
                                job->header_texts.items, job->header_names.items),
              ""));
    kjit_status status = compile(arena, &api, made, job, out);
    api.DestroyProgram(&made);
    if (status != KJIT_ERROR_ARGUMENT) return status;
    return FAIL(status, "%s refuses an option of module %s: %s", request->toolkit->version,
                request->recipe->name, kjit_last_error());
}

enum { MOST_ARCHS = 128 };

// Gives each as 90, from the oldest up.
static kjit_status list_archs(const struct toolkit *toolkit, int supported[MOST_ARCHS], int *count) {
    struct nvrtc api;
    TRY(load(toolkit, &api));
    TRY(check(&api, api.GetNumSupportedArchs(count), ""));
    if (*count > MOST_ARCHS) return FAIL(KJIT_ERROR_DRIVER, "NVRTC lists %d architectures", *count);
    return check(&api, api.GetSupportedArchs(supported), "");
}

kjit_status kjit_nvrtc_nearest_arch(const struct toolkit *toolkit, struct arch *arch) {
    int count = 0, supported[MOST_ARCHS], wanted = arch->major * 10 + arch->minor, nearest = 0;
    TRY(list_archs(toolkit, supported, &count));
    for (int i = 0; i < count && supported[i] <= wanted; i++) nearest = supported[i];
    if (nearest && nearest != wanted) *arch = (struct arch){nearest / 10, nearest % 10, .ptx_only = true};
    return KJIT_OK;
}

kjit_status kjit_nvrtc_check_arch(const struct toolkit *toolkit, struct arch arch) {
    int count = 0, supported[MOST_ARCHS];
    TRY(list_archs(toolkit, supported, &count));
    for (int i = 0; i < count; i++)
        if (supported[i] == arch.major * 10 + arch.minor) return KJIT_OK;
    char text[ARCH_TEXT_SIZE];
    struct buffer list = {0};
    kjit_arch_text(arch, text);
    for (int i = 0; i < count; i++) kjit_buffer_format(&list, " sm_%d", supported[i]);
    kjit_set_error("%s in %s cannot compile for %s; it knows%s%s", toolkit->version, toolkit->home, text,
                   kjit_buffer_string(&list),
                   arch.major >= 5 && count && arch.major * 10 + arch.minor < supported[0]
                       ? ". Install CUDA 12 for this GPU"
                       : "");
    kjit_buffer_free(&list);
    return KJIT_ERROR_UNAVAILABLE;
}

kjit_status kjit_nvrtc_base_options(struct arena *arena, const struct compile_request *request,
                                    struct arch arch, string_vector *out) {
    const struct recipe *recipe = request->recipe;
    string_vector ptxas = {0};
    char target[ARCH_TEXT_SIZE];
    kjit_arch_text(arch, target);
    TRY(kjit_strings_add(arena, out, kjit_arena_format(arena, "--gpu-architecture=%s", target)));
    for (size_t i = 0; i < recipe->options.count; i++)
        if (!kjit_option_is_kjits(recipe->options.items[i]))
            TRY(kjit_strings_add(arena, out, recipe->options.items[i]));
    TRY(kjit_recipe_ptxas_words(arena, recipe, &ptxas));
    for (size_t i = 0; i < ptxas.count; i++)
        TRY(kjit_strings_add(arena, out, kjit_arena_format(arena, OPTION_PTXAS "%s", ptxas.items[i])));
    TRY(kjit_strings_add(arena, out, "--modify-stack-limit=false"));
    // NVRTC's own cache calls cuInit, after which a forked child cannot use CUDA.
    return kjit_toolkit_since(request->toolkit, 12, 9) ? kjit_strings_add(arena, out, "--no-cache") : KJIT_OK;
}
