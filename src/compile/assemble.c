#include "compile/assemble.h"

#include "compile/names.h"
#include "compile/parts.h"
#include "compile/ptx.h"
#include "compile/tokens.h"

static const char HEADER_END[] = ".address_size 64";
#define QUOTE_END ")kjit_ptx\""

bool kjit_assemble_pays(const struct includes *includes) {
    const struct compile_request *request = includes->places->request;
    const struct recipe *recipe = request->recipe;
    if (request->arch.ptx_only || kjit_recipe_links(recipe) || kjit_recipe_option(recipe, OPTION_DEBUG) ||
        kjit_recipe_option(recipe, "--ptxas-options"))
        return false;
    // Most of the constants are this header's, and most of libcu++ includes it.
    for (size_t i = 0; i < includes->files.count; i++) {
        const char *found = strstr(includes->files.items[i]->name, "/cuda/std/limits");
        if (found && strcmp(found, "/cuda/std/limits") == 0) return true;
    }
    return false;
}

// Marks each variable that anything but its own declaration names, by emptying its entry in `unused`.
static kjit_status find_unused(struct arena *arena, struct bytes ptx, const ptx_items *items,
                               struct map *unused) {
    for (size_t i = 0; i < items->count; i++) {
        struct ptx_item *item = &items->items[i];
        if (item->kind == PTX_VARIABLE && item->linkage == PTX_PRIVATE && !item->is_shared &&
            !kjit_map_put(arena, unused, item->name.data, item->name.size, item))
            return FAIL_NO_MEMORY();
    }
    struct lexer lexer = kjit_lexer(ptx);
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        const struct ptx_item *item =
            token.kind == TOKEN_WORD ? kjit_map_get(unused, token.text, token.size) : NULL;
        if (item && token.text != item->name.data &&
            !kjit_map_put(arena, unused, token.text, token.size, NULL))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// The host may read a variable of the user's by name, so only a library's can go.
static kjit_status is_dropped(struct arena *arena, const struct map *unused, const struct ptx_item *item,
                              bool *dropped) {
    *dropped = kjit_map_get(unused, item->name.data, item->name.size) == item;
    if (!*dropped) return KJIT_OK;
    const char *name = kjit_arena_copy(arena, item->name.data, item->name.size);
    if (!name) return FAIL_NO_MEMORY();
    TRY(kjit_demangle(arena, name, &name));
    *dropped = kjit_name_is_librarys(name);
    return KJIT_OK;
}

static kjit_status prune(struct arena *arena, struct bytes ptx, struct bytes *out) {
    ptx_items items = {0};
    struct map unused = {0};
    TRY(kjit_ptx_read(arena, ptx, &items));
    TRY(find_unused(arena, ptx, &items, &unused));
    char *text = kjit_arena_alloc(arena, ptx.size + 1, 1), *end = text;
    if (!text) return FAIL_NO_MEMORY();
    const char *kept_from = ptx.data;
    for (size_t i = 0; i < items.count; i++) {
        struct bytes item = items.items[i].text;
        bool dropped;
        TRY(is_dropped(arena, &unused, &items.items[i], &dropped));
        if (!dropped) continue;
        end = mempcpy(end, kept_from, (size_t)(item.data - kept_from));
        kept_from = item.data + item.size + (item.data[item.size] == '\n');
    }
    end = mempcpy(end, kept_from, (size_t)(ptx.data + ptx.size - kept_from));
    *out = (struct bytes){text, (size_t)(end - text)};
    return KJIT_OK;
}

// The user's options reach the assembler through NVRTC, as they would have. Their macros are done with.
static kjit_status make_options(struct arena *arena, const struct compile_request *request,
                                string_vector *out) {
    TRY(kjit_nvrtc_base_options(arena, request, request->arch, false, out));
    bool ok = PUSH(arena, out, "--ptxas-options=-lineinfo");
    if (ok && !kjit_recipe_option(request->recipe, "--minimal") && kjit_nvrtc_since(request->toolkit, 12, 4))
        ok = PUSH(arena, out, "--minimal");
    return ok ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_assemble(struct arena *arena, const struct compile_request *request,
                          struct nvrtc_result *result) {
    struct bytes ptx;
    TRY(prune(arena, result->ptx, &ptx));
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
    struct nvrtc_result assembled;
    TRY(kjit_nvrtc_run(arena, request->toolkit, &job, &assembled));
    if (!assembled.compiled || *assembled.log) return KJIT_OK;
    result->ptx = ptx;
    result->cubin = assembled.cubin;
    return KJIT_OK;
}
