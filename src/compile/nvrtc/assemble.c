// Runs NVRTC a second time, on a source that holds the pruned PTX as inline assembly.
#include "compile/nvrtc/assemble.h"

#include "compile/options/parts.h"
#include "compile/run/prune.h"

static const char HEADER_END[] = ".address_size 64";
#define QUOTE_END ")kjit_ptx\""

bool kjit_assemble_pays(const struct includes *includes) {
    const struct compile_request *request = includes->table->request;
    const struct recipe *recipe = request->recipe;
    if (request->arch.ptx_only || kjit_recipe_links(recipe) || kjit_recipe_option(recipe, OPTION_DEBUG) ||
        kjit_recipe_option(recipe, OPTION_PTXAS))
        return false;
    // Most of the constants are this header's, and most of libcu++ includes it.
    for (size_t i = 0; i < includes->files.count; i++) {
        const char *found = strstr(includes->files.items[i]->name, "/cuda/std/limits");
        if (found && strcmp(found, "/cuda/std/limits") == 0) return true;
    }
    return false;
}

// The user's options reach the assembler through NVRTC, as they would have. Their macros are done with.
static kjit_status make_options(struct arena *arena, const struct compile_request *request,
                                string_vector *out) {
    TRY(kjit_nvrtc_base_options(arena, request, request->arch, out));
    bool ok = PUSH(arena, out, "--ptxas-options=-lineinfo");
    if (ok && !kjit_recipe_option(request->recipe, "--minimal") &&
        kjit_toolkit_since(request->toolkit, 12, 4))
        ok = PUSH(arena, out, "--minimal");
    return ok ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_assemble(struct arena *arena, const struct compile_request *request,
                          struct run_result *result) {
    struct bytes ptx = result->ptx;
    result->shortcut_failed = true;
    bool has_source = !kjit_recipe_option(request->recipe, OPTION_ASSEMBLE);
    if (has_source) TRY(kjit_prune(arena, result->ptx, &ptx));
    const char *body = strstr(ptx.data, HEADER_END);
    if (!body || strstr(body, QUOTE_END)) return KJIT_OK;
    // nvJitLink takes PTX, but assembles it as relocatable code, which is slower. NVRTC assembles a whole
    // program, and takes PTX only inside a function. So the text closes that function and opens another,
    // and the assembler drops both. The machine code is that of an ordinary compile.
    struct nvrtc_job job = {.name = "assemble.cu"};
    job.source =
        kjit_arena_format(arena,
                          "__device__ __attribute__((used)) void kjit_head() { asm volatile(R\"kjit_ptx("
                          "ret; }\n%s\n.func kjit_tail() {" QUOTE_END "); }",
                          body + strlen(HEADER_END));
    if (!job.source) return FAIL_NO_MEMORY();
    TRY(make_options(arena, request, &job.options));
    struct run_result assembled;
    TRY(kjit_nvrtc_run(arena, request, &job, &assembled));
    if (!assembled.compiled || (has_source && *assembled.log)) return KJIT_OK;
    result->shortcut_failed = false;
    result->ptx = ptx;
    result->cubin = assembled.cubin;
    return KJIT_OK;
}
