// Turns a recipe's options, which are spelled as NVRTC takes them, into the command lines of nvcc and ptxas.
// Only options that are listed here are passed on, and only with values that a shell leaves alone.
#include "compile/nvcc/nvcc.h"

#include "compile/options/parts.h"
#include "image/host_options.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_=,.+-"
#define FRONT_END "-Xcudafe="

// nvcc and NVRTC spell these alike. What is left out concerns NVRTC alone, or goes another way.
#define SHARED_OPTIONS                                                                                     \
    "--Ofast-compile=* --brief-diagnostics=* --device-debug --device-stack-protector=* --diag-* --dopt=* " \
    "--extensible-whole-program --extra-device-vectorization --fmad=* --ftz=* --gen-opt-lto "              \
    "--jump-table-density=* --maxrregcount=* --optimization-info=* --prec-div=* --prec-sqrt=* --restrict " \
    "--split-compile=* --use_fast_math"

// nvcc would hand these on to ptxas.
#define PTXAS_OPTIONS \
    "--Ofast-compile=* --device-stack-protector=* --extensible-whole-program --fmad=* --maxrregcount=*"

static kjit_status add_plain(struct arena *arena, string_vector *out, const char *start, const char *text) {
    if (text[strspn(text, PLAIN_CHARACTERS)])
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "nvcc cannot be given \"%s\", which has characters that a shell would read", text);
    return kjit_strings_add(arena, out, kjit_arena_format(arena, "%s%s", start, text));
}

static kjit_status add_words(struct arena *arena, string_vector *out, const char *words) {
    return words ? kjit_strings_split(arena, words, " ", out) : FAIL_NO_MEMORY();
}

// nvcc splits these at commas, so "--diag_suppress=1,2" has to be two.
static kjit_status add_front_end_option(struct arena *arena, string_vector *out, const char *option) {
    const char *values = strchr(option + strlen(FRONT_END), '=');
    if (!values) return add_plain(arena, out, "", option);
    values++;
    string_vector each = {0};
    const char *start = kjit_arena_copy(arena, option, (size_t)(values - option));
    if (!start) return FAIL_NO_MEMORY();
    TRY(add_plain(arena, &each, "", start));
    each.count = 0;
    TRY(kjit_strings_split(arena, values, ",", &each));
    for (size_t i = 0; i < each.count; i++) TRY(add_plain(arena, out, start, each.items[i]));
    return KJIT_OK;
}

static kjit_status add_users_options(struct arena *arena, const struct recipe *recipe, string_vector *out) {
    for (size_t i = 0; i < recipe->options.count; i++) {
        const char *option = recipe->options.items[i], *value = strchr(option, '=');
        // nvcc warns of an option that is given twice.
        const char *name =
            kjit_arena_copy(arena, option, value ? (size_t)(value + 1 - option) : strlen(option));
        if (!name) return FAIL_NO_MEMORY();
        bool counts = kjit_starts_with(option, "--diag-") || kjit_recipe_option(recipe, name) == option;
        if (counts && kjit_is_among(kjit_bytes(option), SHARED_OPTIONS))
            TRY(add_plain(arena, out, "", option));
        if (kjit_starts_with(option, FRONT_END)) TRY(add_front_end_option(arena, out, option));
        if (strcmp(option, "--builtin-initializer-list=false") == 0)
            TRY(add_words(arena, out, "-nohdinitlist"));
        if (strcmp(option, "--builtin-move-forward=false") == 0)
            TRY(add_words(arena, out, "-nohdmoveforward"));
    }
    if (!kjit_recipe_option(recipe, OPTION_STANDARD)) return KJIT_OK;
    return add_words(arena, out, kjit_arena_format(arena, "-std=c++%d", kjit_recipe_standard(recipe)));
}

kjit_status kjit_nvcc_arguments(const struct source *source, const struct nvcc *nvcc,
                                const struct compiler_run *run, string_vector *out) {
    struct arena *arena = source->table->arena;
    const struct compile_request *request = source->table->request;
    const struct recipe *recipe = request->recipe;
    struct arch arch = request->arch;
    char target[ARCH_TEXT_SIZE];
    arch.ptx_only = true;
    kjit_arch_text(arch, target);
    TRY(add_words(arena, out,
                  NVCC_TOOLKIT "/bin/nvcc " NVCC_STEM ".cu --keep -Xcompiler @" NVCC_HOST_OPTIONS
                               " -Wno-deprecated-gpu-targets -ccbin"));
    TRY(add_plain(arena, out, NVCC_HOST_FOLDER "/", kjit_file_name(nvcc->host_compiler)));
    // Only a fat binary can be asked to hold both the PTX and the IR. Their own files are what is read.
    bool with_ir = run->product == PRODUCT_CODE && kjit_recipe_option(recipe, OPTION_LTO);
    TRY(add_words(arena, out,
                  with_ir ? kjit_arena_format(arena, "-fatbin -gencode arch=%s,code=[%s,lto%s]", target,
                                              target, strchr(target, '_'))
                          : kjit_arena_format(arena, "-ptx -arch=%s", target)));
    TRY(add_users_options(arena, recipe, out));
    if (!kjit_recipe_option(recipe, OPTION_DEBUG)) TRY(add_words(arena, out, OPTION_LINE_INFO));
    if (kjit_recipe_links(recipe)) TRY(add_words(arena, out, OPTION_RELOCATABLE));
    if (nvcc->allows_any_host || recipe->nvcc_options & NVCC_ANY_HOST)
        TRY(add_words(arena, out, "-allow-unsupported-compiler"));
    for (size_t i = 0; i < recipe->host_options.count; i++)
        if (kjit_host_option_is_passed(recipe->host_options.items[i])) // A stored module may hold any.
            TRY(add_plain(arena, out, "-Xcompiler=", recipe->host_options.items[i]));
    if (run->extended_lambdas) TRY(add_words(arena, out, "--extended-lambda"));
    if (run->relaxed_constexpr) TRY(add_words(arena, out, "--expt-relaxed-constexpr"));
    if (run->product == PRODUCT_ANSWERS) TRY(add_words(arena, out, FRONT_END NO_ERROR_LIMIT));
    if (run->product == PRODUCT_RAW_PTX) TRY(add_words(arena, out, "-Xcicc -O0"));
    // Private names hold a checksum of the source's path, which would be the temporary folder's.
    uint32_t seed = kjit_source_seed(source);
    TRY(add_words(arena, out, kjit_arena_format(arena, "-Xcicc --orig_src_path_name -Xcicc /%u", seed)));
    if (nvcc->release < RELEASE(12, 9)) return KJIT_OK;
    return add_words(arena, out, kjit_arena_format(arena, "--frandom-seed=%u", seed));
}

kjit_status kjit_ptxas_arguments(struct arena *arena, const struct compile_request *request,
                                 const struct nvcc *nvcc, string_vector *out) {
    const struct recipe *recipe = request->recipe;
    char target[ARCH_TEXT_SIZE];
    kjit_arch_text(request->arch, target);
    TRY(add_words(arena, out,
                  kjit_arena_format(
                      arena, NVCC_TOOLKIT "/bin/ptxas -m64 -arch=%s " NVCC_STEM ".ptx -o " NVCC_STEM ".cubin",
                      target)));
    bool debugs = kjit_recipe_option(recipe, OPTION_DEBUG) && !kjit_recipe_option(recipe, "--dopt=on");
    TRY(add_words(arena, out, debugs ? "-g --dont-merge-basicblocks --return-at-end" : OPTION_LINE_INFO));
    if (kjit_recipe_links(recipe)) TRY(add_words(arena, out, "--compile-only"));
    for (size_t i = 0; i < recipe->options.count; i++)
        if (kjit_is_among(kjit_bytes(recipe->options.items[i]), PTXAS_OPTIONS))
            TRY(kjit_strings_add(arena, out, recipe->options.items[i]));
    const char *split = kjit_recipe_option(recipe, "--split-compile=");
    if (split && nvcc->release >= RELEASE(12, 8)) TRY(kjit_strings_add(arena, out, split));
    return kjit_recipe_ptxas_words(arena, recipe, out);
}
