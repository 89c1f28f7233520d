// Opens nvJitLink on first need, and hands it each part with the options that affect the code. If the link
// fails, the joined PTX says which names are undefined.
#include "compile/link/link.h"

#include "base/cxx/demangle.h"
#include "base/os/library.h"
#include "compile/link/device_runtime.h"
#include "compile/link/stderr_capture.h"
#include "compile/nvrtc/library.h"
#include "compile/run/diagnostics.h"
#include "ptx/items.h"

struct link_input {
    enum part_kind kind;
    const char *name;
    struct bytes contents;
};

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
    if (toolkit->linker) return kjit_library_load(toolkit->linker, symbols, COUNT_OF(symbols), api);
    return FAIL(
        KJIT_ERROR_UNAVAILABLE,
        "linking needs libnvJitLink.so.%d, which is not in %s; install nvJitLink of the same release as %s",
        toolkit->major, toolkit->library_dir, toolkit->version);
}

// With -dlto the linker generates the code, and its own options decide how it rounds.
static kjit_status add_float_options(struct arena *arena, const struct recipe *recipe, string_vector *out) {
    static const struct {
        const char *ours, *theirs;
        bool usual, fast;
    } OPTIONS[] = {
        {"--fmad=", "-fma", true, true},
        {"--ftz=", "-ftz", false, true},
        {"--prec-div=", "-prec-div", true, false},
        {"--prec-sqrt=", "-prec-sqrt", true, false},
    };
    bool fast = kjit_recipe_option(recipe, "--use_fast_math");
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        const char *given = kjit_recipe_option(recipe, OPTIONS[i].ours);
        bool on = given ? strstr(given, "true") != NULL : fast ? OPTIONS[i].fast : OPTIONS[i].usual;
        TRY(kjit_strings_add(arena, out, kjit_arena_format(arena, "%s=%d", OPTIONS[i].theirs, on)));
    }
    return KJIT_OK;
}

// What the linker needs for the parts that it compiles itself.
static kjit_status make_options(struct arena *arena, const struct compile_request *request,
                                const char *target, string_vector *out) {
    const struct recipe *recipe = request->recipe;
    const char *registers = kjit_recipe_option(recipe, "--maxrregcount="),
               *fused = kjit_recipe_option(recipe, "--fmad=");
    string_vector ptxas = {0};
    TRY(kjit_strings_add(arena, out, kjit_arena_format(arena, "-arch=%s", target)));
    TRY(kjit_strings_add(arena, out, kjit_recipe_option(recipe, OPTION_DEBUG) ? "-g" : "-lineinfo"));
    if (registers) TRY(kjit_strings_add(arena, out, registers + 1));
    if (kjit_recipe_option(recipe, OPTION_LTO)) {
        TRY(kjit_strings_add(arena, out, "-lto"));
        TRY(add_float_options(arena, recipe, out));
    }
    if (fused) TRY(kjit_strings_add(arena, &ptxas, fused));
    TRY(kjit_recipe_ptxas_words(arena, recipe, &ptxas));
    for (size_t i = 0; i < ptxas.count; i++)
        TRY(kjit_strings_add(arena, out, kjit_arena_format(arena, "-Xptxas=%s", ptxas.items[i])));
    // As with NVRTC, its own cache would call cuInit.
    return kjit_toolkit_since(request->toolkit, 12, 9) ? kjit_strings_add(arena, out, "-no-cache") : KJIT_OK;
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

static kjit_status link_cubin(struct arena *arena, const struct compile_request *request, const char *target,
                              const struct link_input *inputs, size_t count, struct bytes *cubin,
                              const char **log) {
    struct nvjitlink api;
    string_vector options = {0};
    handle linker = NULL;
    TRY(load(request->toolkit, &api));
    TRY(make_options(arena, request, target, &options));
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

static kjit_status link_binaries(struct arena *arena, const struct compile_request *request,
                                 const char *target, const struct link_input *inputs, size_t count,
                                 struct run_result *out) {
    struct stderr_capture capture;
    const char *said;
    out->ptx = (struct bytes){0};
    TRY(kjit_stderr_capture_begin(&capture));
    kjit_status status = link_cubin(arena, request, target, inputs, count, &out->cubin, &out->log);
    TRY(kjit_stderr_capture_end(arena, capture, &said));
    const char *clash = strstr(said, "Multiple definition");
    return status == KJIT_OK && clash ? kjit_fail_compile(request->recipe, said, "") : status;
}

// After a link has failed: adds what the joined `ptx` leaves undefined to the message, and fails again.
// Older releases name it only on stderr.
static kjit_status name_missing(struct arena *arena, struct bytes ptx) {
    struct ptx_items items = {0};
    if (!strstr(kjit_last_error(), "Undefined reference")) TRY(kjit_ptx_read(arena, ptx, &items));
    for (size_t i = 0; i < items.count; i++) {
        const struct ptx_item *item = &items.items[i];
        bool is_drivers = kjit_is_among(item->name, "vprintf malloc free __*");
        if (item->linkage != PTX_EXTERN || item->variable.space == SPACE_SHARED || is_drivers) continue;
        const char *name = kjit_arena_copy(arena, item->name.data, item->name.size);
        if (!name) return FAIL_NO_MEMORY();
        TRY(kjit_demangle(arena, name, &name));
        kjit_set_error("%s\nNo part defines %s.", kjit_last_error(), name);
    }
    return KJIT_ERROR_COMPILE;
}

static struct link_input input_of(const struct run_result *code, const char *name) {
    if (code->lto_ir.size) return (struct link_input){PART_LTO_IR, name, code->lto_ir};
    return code->cubin.size ? (struct link_input){PART_CUBIN, name, code->cubin}
                            : (struct link_input){PART_PTX, name, code->ptx};
}

kjit_status kjit_link(struct arena *arena, const struct compile_request *request,
                      const struct run_result *const *sources, struct run_result *out,
                      bool *has_device_runtime) {
    const struct recipe *recipe = request->recipe;
    size_t count = 1 + recipe->link.count;
    struct link_input *inputs = kjit_arena_alloc(arena, count + 1, sizeof *inputs);
    struct named_bytes *modules = kjit_arena_alloc(arena, count, sizeof *modules);
    if (!inputs || !modules) return FAIL_NO_MEMORY();
    const char *binary = NULL;
    bool calls_runtime = false, links_runtime = false;
    for (size_t i = 0; i < count; i++) {
        struct named_bytes part =
            i ? recipe->link.items[i - 1] : (struct named_bytes){.name = recipe->file_name};
        enum part_kind kind = i ? kjit_part_kind(part.name) : PART_SOURCE;
        const struct run_result *code = kind == PART_SOURCE ? *sources++ : NULL;
        inputs[i] = code ? input_of(code, part.name) : (struct link_input){kind, part.name, part.contents};
        modules[i] = (struct named_bytes){part.name, code               ? code->ptx
                                                     : kind == PART_PTX ? part.contents
                                                                        : kjit_bytes("")};
        if (!code && kind != PART_PTX) binary = part.name;
        if (kind == PART_LTO_IR && !kjit_recipe_option(recipe, OPTION_LTO))
            return FAIL(
                KJIT_ERROR_COMPILE,
                "module %s links %s, which is code for link-time optimisation; add -dlto to its options",
                recipe->name, part.name);
        calls_runtime |= kjit_code_calls_device_runtime(code ? code->ptx : part.contents);
        links_runtime |= strcmp(part.name, DEVICE_RUNTIME) == 0;
    }
    *has_device_runtime = calls_runtime && !links_runtime;
    struct arch arch = request->arch;
    char target[ARCH_TEXT_SIZE];
    arch.ptx_only = false;
    kjit_arch_text(arch, target);
    if ((binary || calls_runtime) && request->arch.ptx_only)
        return FAIL(
            KJIT_ERROR_UNSUPPORTED,
            "module %s links %s, which is not PTX, so it can be built only for a real GPU, such as %s",
            recipe->name, binary ? binary : DEVICE_RUNTIME, target);
    TRY(kjit_ptx_join(arena, modules, count, target, &out->ptx));
    if (*has_device_runtime) {
        inputs[count] = (struct link_input){.kind = PART_LIBRARY, .name = DEVICE_RUNTIME};
        TRY(kjit_device_runtime_read(arena, request->toolkit, &inputs[count++].contents));
    }
    if (binary) return link_binaries(arena, request, target, inputs, count, out);
    kjit_status status = link_cubin(arena, request, target, inputs, count, &out->cubin, &out->log);
    if (status == KJIT_ERROR_COMPILE) return name_missing(arena, out->ptx);
    if (request->arch.ptx_only) out->cubin = (struct bytes){0};
    return status;
}
