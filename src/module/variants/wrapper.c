// The wrapper names the kernel and its types as the compiler spelled them, and picks the overload by its
// exact type. The user's macros are still defined where it stands, so it undefines those words, and its own
// names are reserved ones. What the kernel's declaration promised is read from its PTX, and not from the
// source.
#include "module/variants/wrapper.h"

#include "base/buffer.h"
#include "base/cxx/lexer.h"
#include "compile/link/link.h"
#include "compile/options/parts.h"

#include <inttypes.h>

// A block of this many threads can have all the registers that a thread may use.
enum { UNBOUNDED_THREADS = 256 };

static bool has_namesake(const struct general_kernel *general) {
    for (size_t i = 0; i < general->image->kernels.count; i++) {
        const kjit_kernel_info *other = &general->image->kernels.items[i];
        if (other != general->info && strcmp(other->signature, general->info->signature) == 0) return true;
    }
    return general->traits.item->linkage == PTX_PRIVATE && general->image->recipe.link.count;
}

const char *kjit_wrapper_obstacle(const struct general_kernel *general) {
    const kjit_kernel_info *info = general->info;
    if (general->image->source == SOURCE_ABSENT) return "the module has no source";
    if (general->image->choice.compiler == COMPILER_AUTO)
        return "the module does not say which compiler made it";
    if (kjit_recipe_option(&general->image->recipe, OPTION_DEBUG)) return "-G inlines nothing";
    if (general->traits.takes_param_address) return "it takes the address of a __grid_constant__ parameter";
    if (general->traits.item->routine->block[0]) return "its source fixes the block";
    bool has_name = !strchr(info->signature, '{') && !strstr(info->signature, "__nv_dl_") &&
                    !strstr(info->signature, "__nv_hdl_") && !has_namesake(general);
    for (size_t i = 0; i < info->param_count; i++) has_name &= info->param_types[i].kind != KJIT_KIND_RAW;
    return has_name ? NULL : "it cannot be named from outside";
}

static void undefine(struct buffer *text, const char *words) {
    struct lexer lexer = kjit_lexer(kjit_bytes(words));
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (token.kind == TOKEN_WORD)
            kjit_buffer_format(text, "#undef %.*s\n", BYTES_ARGS(kjit_token_bytes(token)));
}

static void write_types(struct buffer *text, const kjit_kernel_info *info) {
    for (size_t i = 0; i < info->param_count; i++) {
        kjit_buffer_format(text, "using __kjit_type%zu = %s;\n", i, info->param_spellings[i]);
        // The call would run its copy constructor, which a launch does not.
        if (info->param_types[i].kind == KJIT_KIND_STRUCT || info->param_types[i].kind == KJIT_KIND_EMPTY)
            kjit_buffer_format(text, "static_assert(__is_trivially_copyable(__kjit_type%zu), \"\");\n", i);
    }
}

static void write_head(struct buffer *text, const struct general_kernel *general,
                       const struct folding *folding, const char *symbol) {
    const struct kernel_traits *traits = &general->traits;
    uint32_t threads = folding->block[0] * folding->block[1] * folding->block[2];
    bool has_register_cap = kjit_recipe_option(&general->image->recipe, "--maxrregcount=");
    kjit_buffer_text(text, "extern \"C\" __global__ void ");
    if (traits->min_blocks)
        kjit_buffer_format(text, "__launch_bounds__(%u, %u) ", traits->max_threads, traits->min_blocks);
    else if (traits->max_threads || (threads > UNBOUNDED_THREADS && !has_register_cap))
        kjit_buffer_format(text, "__launch_bounds__(%u) ",
                           traits->max_threads ? traits->max_threads : threads);
    kjit_buffer_format(text, "%s(", symbol);
    // Inlining keeps what `restrict` says of aliases, but only a kernel's own parameters get the read-only
    // cache.
    for (size_t i = 0; i < general->info->param_count; i++) {
        bool is_restricted =
            general->info->param_types[i].kind == KJIT_KIND_POINTER && traits->is_read_only[i];
        kjit_buffer_format(text, "%s__kjit_type%zu %s__kjit_arg%zu", i ? ", " : "", i,
                           is_restricted ? "__restrict__ " : "", i);
    }
    kjit_buffer_text(text, ") {\n");
}

// A name leaves out anonymous namespaces, so `a::k` may find a function of `a` that hides the kernel. From
// within each namespace both are seen, and that does not compile.
static void write_hiding_checks(struct buffer *text, const kjit_kernel_info *info) {
    const char *name = info->name, *end = name + strcspn(name, "<");
    if (!strstr(info->symbol, "_GLOBAL__N")) return;
    for (const char *at = name; (at = strstr(at, "::")) && at < end; at += 2)
        kjit_buffer_format(text, "    { using namespace %.*s; __kjit_general = &%s; }\n", (int)(at - name),
                           name, at + 2);
}

static void write_body(struct buffer *text, const kjit_kernel_info *info, const struct folding *folding) {
    for (int axis = 0; axis < 3; axis++)
        kjit_buffer_format(text, "    __builtin_assume(blockDim.%c == %u);\n", "xyz"[axis],
                           folding -> block[axis]);
    for (size_t i = 0; i < folding->values.count; i++) {
        const struct folded_value *value = &folding->values.items[i];
        kjit_buffer_format(
            text, "    __kjit_fold<%u>(&reinterpret_cast<char &>(__kjit_arg%u) + %u, 0x%" PRIx64 "ULL);\n",
            value->size, value->param, value->offset, value->bits);
    }
    kjit_buffer_text(text, "    void (*__kjit_general)(");
    for (size_t i = 0; i < info->param_count; i++)
        kjit_buffer_format(text, "%s__kjit_type%zu", i ? ", " : "", i);
    kjit_buffer_text(text, ");\n");
    write_hiding_checks(text, info);
    kjit_buffer_format(text, "    __kjit_general = &%s;\n    __kjit_general(", info->name);
    for (size_t i = 0; i < info->param_count; i++)
        kjit_buffer_format(text, "%s__kjit_arg%zu", i ? ", " : "", i);
    kjit_buffer_text(text, ");\n}\n");
}

// Profilers show it, so it has the kernel's own name in it.
static const char *symbol_for(struct arena *arena, const char *name) {
    const char *end = name + strcspn(name, "<"), *start = end;
    while (start > name && kjit_in_word(start[-1]) && (unsigned char)start[-1] < 0x80) start--;
    return kjit_arena_format(arena, "kjit_variant_%.*s", (int)(end - start), start);
}

kjit_status kjit_wrapper_add(struct arena *arena, const struct general_kernel *general,
                             const struct folding *folding, struct recipe *recipe, const char **symbol) {
    struct buffer text = {0};
    struct recipe own;
    if (!(*symbol = symbol_for(arena, general->info->name))) return FAIL_NO_MEMORY();
    TRY(kjit_recipe_copy(arena, &general->image->recipe, &own));
    recipe->instantiate = own.instantiate;
    recipe->compiler = general->image->choice.compiler;
    // The assembler need not spend its time on the other kernels, unless a kernel may launch them.
    if (!kjit_recipe_links(recipe) && !kjit_code_calls_device_runtime(general->image->ptx))
        TRY(kjit_strings_add(arena, &recipe->options,
                             kjit_arena_format(arena, OPTION_PTXAS "--entry=%s", *symbol)));
    kjit_buffer_add(&text, recipe->assertions.data, recipe->assertions.size);
    kjit_buffer_text(&text, "\n\n");
    undefine(&text, general->info->signature);
    undefine(&text, "blockDim x y z memcpy char const decltype extern long namespace reinterpret_cast sizeof "
                    "static static_assert template unsigned using void");
    // The arguments have memcpy's own types, so that no overload of the user's fits better.
    kjit_buffer_text(&text, "template <decltype(sizeof 0) __size> static __device__ __forceinline__\n"
                            "void __kjit_fold(void *__to, unsigned long long __bits) {\n"
                            "    memcpy(__to, (const void *)&__bits, __size);\n}\n");
    write_types(&text, general->info);
    write_head(&text, general, folding, *symbol);
    write_body(&text, general->info, folding);
    return kjit_buffer_finish(&text, arena, &recipe->assertions);
}

const char *kjit_wrapper_flaw(const struct general_kernel *general, const struct kernel_traits *wrapper) {
    const declaration_vector *wanted = &general->traits.item->routine->params,
                             *got = &wrapper->item->routine->params;
    bool agrees = wanted->count == got->count;
    for (size_t i = 0; agrees && i < got->count; i++) agrees = wanted->items[i].size == got->items[i].size;
    if (!agrees) return "its parameters came out otherwise";
    // A template argument's name may be another type's too, where one is in an anonymous namespace.
    if (wrapper->other_kernels > general->traits.other_kernels + 1) return "its name gives another kernel";
    if (wrapper->may_call_kernel) return "the compiler did not inline it";
    if (wrapper->local_bytes > general->traits.local_bytes) return "the constants would be in local memory";
    return NULL;
}
