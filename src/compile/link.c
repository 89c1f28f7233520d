#include "compile/link.h"

#include "base/library.h"
#include "compile/messages.h"
#include "compile/names.h"
#include "compile/ptx.h"
#include "compile/tokens.h"

typedef struct nvjitlink_handle *handle;
enum { LINK_OK = 0 };

#define NVJITLINK_FUNCTIONS(X)                                  \
    X(Create, handle *, uint32_t, const char *const *)          \
    X(Destroy, handle *)                                        \
    X(AddData, handle, int, const void *, size_t, const char *) \
    X(Complete, handle)                                         \
    X(GetLinkedCubinSize, handle, size_t *)                     \
    X(GetLinkedCubin, handle, char *)                           \
    X(GetErrorLogSize, handle, size_t *)                        \
    X(GetErrorLog, handle, char *)                              \
    X(GetInfoLogSize, handle, size_t *)                         \
    X(GetInfoLog, handle, char *)

struct nvjitlink {
#define X(name, ...) int (*name)(__VA_ARGS__);
    NVJITLINK_FUNCTIONS(X)
#undef X
};

// Only the names with a version in them are in every release.
static kjit_status load(const struct toolkit *toolkit, struct nvjitlink *api) {
    struct library_symbol symbols[] = {
#define X(name, ...) {#name, offsetof(struct nvjitlink, name), false},
        NVJITLINK_FUNCTIONS(X)
#undef X
    };
    char names[COUNT_OF(symbols)][64];
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        snprintf(names[i], sizeof names[i], "__nvJitLink%s_%d_0", symbols[i].name, toolkit->major);
        symbols[i].name = names[i];
    }
    if (toolkit->info.linker) return kjit_library_load(toolkit->info.linker, symbols, COUNT_OF(symbols), api);
    return FAIL(
        KJIT_ERROR_UNAVAILABLE,
        "linking needs libnvJitLink.so.%d, which is not in %s; install nvJitLink of the same release as %s",
        toolkit->major, toolkit->library_dir, toolkit->info.version);
}

static kjit_status make_options(struct arena *arena, const struct compile_request *request,
                                string_vector *out) {
    // What the linker needs for the parts that it compiles itself.
    static const struct {
        const char *ours, *theirs;
    } PASSED[] = {
        {OPTION_LTO, "-lto"},
        {OPTION_DEBUG, "-g"},
        {"--maxrregcount=", "-maxrregcount="},
        {"--ptxas-options=", "-Xptxas="},
    };
    struct arch arch = request->arch;
    char target[ARCH_TEXT_SIZE];
    arch.ptx_only = false;
    kjit_arch_text(arch, target);
    const char *option = kjit_arena_format(arena, "-arch=%s", target);
    bool ok = option && PUSH(arena, out, option);
    for (size_t i = 0; ok && i < COUNT_OF(PASSED); i++) {
        if (!(option = kjit_recipe_option(request->recipe, PASSED[i].ours))) continue;
        option = kjit_arena_format(arena, "%s%s", PASSED[i].theirs, option + strlen(PASSED[i].ours));
        ok = option && PUSH(arena, out, option);
    }
    if (ok && !kjit_recipe_option(request->recipe, OPTION_DEBUG)) ok = PUSH(arena, out, "-lineinfo");
    // As with NVRTC, its own cache would call cuInit.
    if (ok && kjit_nvrtc_since(request->toolkit, 12, 9)) ok = PUSH(arena, out, "-no-cache");
    return ok ? KJIT_OK : FAIL_NO_MEMORY();
}

// What cannot be had reads as empty.
static kjit_status fetch(struct arena *arena, handle from, int (*get_size)(handle, size_t *),
                         int (*get)(handle, char *), struct bytes *out) {
    size_t size = 0;
    if (get_size(from, &size) != LINK_OK) size = 0;
    char *data = kjit_arena_alloc(arena, size + 1, 1);
    if (!data) return FAIL_NO_MEMORY();
    *out = (struct bytes){data, size && get(from, data) == LINK_OK ? size : 0};
    return KJIT_OK;
}

static kjit_status run(struct arena *arena, const struct nvjitlink *api, handle linker,
                       const struct recipe *recipe, const struct link_input *inputs, size_t count,
                       struct bytes *cubin, const char **log) {
    int code = LINK_OK;
    const char *refused = NULL;
    kjit_excuse_leaks(true);
    for (const struct link_input *in = inputs; in < inputs + count && !refused; in++) {
        code = api->AddData(linker, in->kind, in->contents.data, in->contents.size + (in->kind == PART_PTX),
                            in->name);
        if (code != LINK_OK) refused = in->name;
    }
    if (code == LINK_OK) code = api->Complete(linker);
    kjit_excuse_leaks(false);
    struct bytes errors, notes;
    TRY(fetch(arena, linker, api->GetErrorLogSize, api->GetErrorLog, &errors));
    TRY(fetch(arena, linker, api->GetInfoLogSize, api->GetInfoLog, &notes));
    *cubin = (struct bytes){0};
    if (code == LINK_OK) TRY(fetch(arena, linker, api->GetLinkedCubinSize, api->GetLinkedCubin, cubin));
    *log = kjit_arena_format(arena, "%s%s", errors.data, notes.data);
    if (!*log) return FAIL_NO_MEMORY();
    // Some releases report success after an error.
    if (cubin->size && !kjit_starts_with(errors.data, "error")) return KJIT_OK;
    const char *advice = "";
    if (refused)
        advice = kjit_arena_format(arena,
                                   "The linker refuses %s (nvJitLink error %d). It must be relocatable code "
                                   "(nvcc -rdc=true) for this architecture.",
                                   refused, code);
    else if (!**log)
        advice = kjit_arena_format(arena, "The linker failed with nvJitLink error %d.", code);
    if (!advice) return FAIL_NO_MEMORY();
    return kjit_fail_compile(recipe, *log, advice);
}

kjit_status kjit_link(struct arena *arena, const struct compile_request *request,
                      const struct link_input *inputs, size_t count, struct bytes *cubin, const char **log) {
    struct nvjitlink api;
    string_vector options = {0};
    handle linker = NULL;
    TRY(load(request->toolkit, &api));
    TRY(make_options(arena, request, &options));
    kjit_excuse_leaks(true);
    int code = api.Create(&linker, (uint32_t)options.count, options.items);
    kjit_excuse_leaks(false);
    kjit_status status;
    if (code == LINK_OK)
        status = run(arena, &api, linker, request->recipe, inputs, count, cubin, log);
    else
        status = FAIL(KJIT_ERROR_DRIVER, "nvJitLinkCreate failed with error %d", code);
    if (linker) api.Destroy(&linker);
    return status;
}

kjit_status kjit_link_name_missing(struct arena *arena, struct bytes ptx) {
    ptx_items items = {0};
    if (!strstr(kjit_last_error(), "Undefined reference")) TRY(kjit_ptx_read(arena, ptx, &items));
    for (size_t i = 0; i < items.count; i++) {
        const struct ptx_item *item = &items.items[i];
        struct token word = {TOKEN_WORD, item->name.data, item->name.size};
        bool is_drivers = kjit_token_is(word, "vprintf") || kjit_token_is(word, "malloc") ||
                          kjit_token_is(word, "free") || kjit_starts_with(word.text, "__");
        if (item->linkage != PTX_EXTERN || item->is_shared || is_drivers) continue;
        const char *name = kjit_arena_copy(arena, word.text, word.size);
        if (!name) return FAIL_NO_MEMORY();
        TRY(kjit_demangle(arena, name, &name));
        kjit_set_error("%s\nNo part defines %s.", kjit_last_error(), name);
    }
    return KJIT_ERROR_COMPILE;
}
