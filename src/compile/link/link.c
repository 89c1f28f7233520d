// Opens nvJitLink on first need, and hands it each part with the options that affect the code.
#include "compile/link/link.h"

#include "base/os/file.h"
#include "base/os/library.h"
#include "compile/nvrtc/library.h"
#include "compile/run/diagnostics.h"

#define DEVICE_RUNTIME "libcudadevrt.a"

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

// One use of the linker.
struct linking {
    struct arena *arena;
    const struct compile_request *request;
    const char *target;
    VECTOR(struct link_input) inputs;
    bool has_foreign_part; // One that kjit did not compile.

    int code; // The linker's first error.
    const struct link_input *refused;
    struct bytes cubin, errors, notes;
};

static kjit_status run(void *argument) {
    struct linking *link = argument;
    struct arena *arena = link->arena;
    struct nvjitlink api;
    string_vector options = {0};
    handle linker = NULL;
    TRY(load(link->request->toolkit, &api));
    TRY(make_options(arena, link->request, link->target, &options));
    kjit_excuse_leaks(true);
    link->code = api.Create(&linker, (uint32_t)options.count, options.items);
    kjit_status status =
        link->code ? FAIL(KJIT_ERROR_DRIVER, "nvJitLinkCreate failed with error %d", link->code) : KJIT_OK;
    for (size_t i = 0; i < link->inputs.count && !link->code; i++) {
        const struct link_input *in = &link->inputs.items[i];
        link->code = api.AddData(linker, in->kind, in->contents.data,
                                 in->contents.size + (in->kind == PART_PTX), in->name);
        if (link->code) link->refused = in;
    }
    if (!link->code) link->code = api.Complete(linker);
    kjit_excuse_leaks(false);
    if (status == KJIT_OK) status = fetch(arena, linker, api.GetErrorLogSize, api.GetErrorLog, &link->errors);
    if (status == KJIT_OK) status = fetch(arena, linker, api.GetInfoLogSize, api.GetInfoLog, &link->notes);
    if (status == KJIT_OK && !link->code)
        status = fetch(arena, linker, api.GetLinkedCubinSize, api.GetLinkedCubin, &link->cubin);
    if (linker) api.Destroy(&linker);
    return status;
}

// NULL when memory runs out.
static const char *advise(const struct linking *link, const char *log) {
    const struct link_input *refused = link->refused;
    if (strstr(log, "Undefined reference"))
        return kjit_arena_format(
            link->arena, "If it is defined in another file, give that file in .link or --link.%s",
            link->has_foreign_part ? " Code from nvcc shares its names only with -rdc=true." : "");
    if (!refused)
        return *log
                   ? ""
                   : kjit_arena_format(link->arena, "The linker failed with nvJitLink error %d.", link->code);
    const char *cause =
        strstr(log, "does not match type")             ? " It is not what its name's ending says."
        : kjit_part_kind(refused->name) == PART_SOURCE ? ""
        : refused->kind == PART_PTX
            ? " It must be valid PTX for this architecture or an older one, from no later release than the "
              "linker."
            : " It must have code for this architecture, from no later release than the linker.";
    return kjit_arena_format(link->arena, "The linker refuses %s for %s (nvJitLink error %d).%s",
                             refused->name, link->target, link->code, cause);
}

// Some errors are told only on stderr, and some releases report success after one.
static kjit_status link_cubin(struct linking *link, struct run_result *out) {
    const char *said;
    TRY(kjit_run_capturing_stderr(link->arena, run, link, &said));
    bool failed = !link->cubin.size || kjit_starts_with(link->errors.data, "error") ||
                  strstr(said, "Multiple definition");
    out->cubin = link->request->arch.ptx_only ? (struct bytes){0} : link->cubin;
    out->log =
        kjit_arena_format(link->arena, "%s%s%s", failed ? said : "", link->errors.data, link->notes.data);
    if (!out->log) return FAIL_NO_MEMORY();
    if (!failed) return KJIT_OK;
    const char *advice = advise(link, out->log);
    return advice ? kjit_fail_compile(link->request->recipe, out->log, advice) : FAIL_NO_MEMORY();
}

static struct link_input input_of(const struct run_result *code, const char *name) {
    if (code->lto_ir.size) return (struct link_input){PART_LTO_IR, name, code->lto_ir};
    return code->cubin.size ? (struct link_input){PART_CUBIN, name, code->cubin}
                            : (struct link_input){PART_PTX, name, code->ptx};
}

bool kjit_code_calls_device_runtime(struct bytes code) {
    return kjit_bytes_have(code, "__cudaCDP2") || kjit_bytes_have(code, "cudaGraphLaunch") ||
           kjit_bytes_have(code, "cudaGraphKernelNode");
}

bool kjit_log_asks_for_device_runtime(const char *log) {
    return strstr(log, "requires separate compilation mode") ||
           strstr(log, "device-side kernel launch could not be processed") ||
           strstr(log, "Unresolved extern function 'cuda") ||
           strstr(log, "Unresolved extern function '__cuda");
}

kjit_status kjit_device_runtime_read(struct arena *arena, const struct toolkit *toolkit, struct bytes *out) {
    const char *path;
    TRY(kjit_toolkit_library(arena, toolkit, "cuda_runtime", DEVICE_RUNTIME, &path));
    if (*path == '/') return kjit_file_read(arena, AT_FDCWD, path, MAX_LINK_BYTES, out, NULL);
    return FAIL(KJIT_ERROR_UNAVAILABLE,
                "a kernel that launches a kernel needs " DEVICE_RUNTIME
                ", which is not in %s; install the CUDA runtime's development files",
                toolkit->library_dir);
}

kjit_status kjit_link(struct arena *arena, const struct compile_request *request,
                      const struct run_result *const *sources, struct run_result *out,
                      bool *has_device_runtime) {
    const struct recipe *recipe = request->recipe;
    struct arch arch = request->arch;
    char target[ARCH_TEXT_SIZE];
    arch.ptx_only = false;
    kjit_arch_text(arch, target);
    struct linking link = {arena, request, .target = target};
    VECTOR(struct named_bytes) texts = {0};
    const char *binary = NULL;
    bool calls_runtime = false, links_runtime = false;
    for (size_t i = 0; i <= recipe->link.count; i++) {
        struct named_bytes part =
            i ? recipe->link.items[i - 1] : (struct named_bytes){.name = recipe->file_name};
        struct link_input input = {i ? kjit_part_kind(part.name) : PART_SOURCE, part.name, part.contents};
        if (input.kind == PART_LTO_IR && !kjit_recipe_option(recipe, OPTION_LTO))
            return FAIL(
                KJIT_ERROR_COMPILE,
                "module %s links %s, which is code for link-time optimisation; add -dlto to its options",
                recipe->name, part.name);
        bool is_text = input.kind == PART_SOURCE || input.kind == PART_PTX;
        if (!is_text) binary = part.name;
        if (input.kind == PART_SOURCE) {
            part.contents = (*sources)->ptx;
            input = input_of(*sources++, part.name);
        } else {
            link.has_foreign_part = true;
        }
        if (!PUSH(arena, &link.inputs, input) || (is_text && !PUSH(arena, &texts, part)))
            return FAIL_NO_MEMORY();
        calls_runtime |= kjit_code_calls_device_runtime(part.contents);
        links_runtime |= strcmp(part.name, DEVICE_RUNTIME) == 0;
    }
    if ((binary || calls_runtime) && request->arch.ptx_only)
        return FAIL(
            KJIT_ERROR_UNSUPPORTED,
            "module %s links %s, which is not PTX, so it can be built only for a real GPU, such as %s",
            recipe->name, binary ? binary : DEVICE_RUNTIME, target);
    TRY(kjit_ptx_join(arena, texts.items, texts.count, target, &out->ptx));
    if (binary) out->ptx = (struct bytes){0};
    if ((*has_device_runtime = calls_runtime && !links_runtime)) {
        struct link_input runtime = {PART_LIBRARY, .name = DEVICE_RUNTIME};
        TRY(kjit_device_runtime_read(arena, request->toolkit, &runtime.contents));
        if (!PUSH(arena, &link.inputs, runtime)) return FAIL_NO_MEMORY();
    }
    return link_cubin(&link, out);
}
