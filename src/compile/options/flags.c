// One table lists every option with its form and its action. options.c applies the actions.
#include "compile/options/flags.h"

#include "base/arena.h"

#include <string.h>

static const char no_code[] = "it yields no code that can be loaded";
static const char stale[] = "a precompiled header keeps the old text of a header that was edited";
static const char writes[] = "it writes a file, which a cache hit would not";
static const char nvcc_only[] = "it changes device code, and only one of the compilers has it";

static const struct flag flags[] = {
    {"define-macro", "D", FORM_JOINED, FLAG_DEFINE, NULL},
    {"undefine-macro", "U", FORM_JOINED, FLAG_UNDEFINE, NULL},
    {"include-path", "I", FORM_JOINED, FLAG_INCLUDE_DIR, NULL},
    {"system-include", "isystem", FORM_JOINED, FLAG_SYSTEM_DIR, NULL},
    {"pre-include", "include", FORM_VALUE, FLAG_PRE_INCLUDE, NULL},
    {"gpu-architecture", "arch", FORM_VALUE, FLAG_ARCH, NULL},
    {"generate-code", "gencode", FORM_VALUE, FLAG_TARGETS, NULL},
    {"gpu-code", "code", FORM_VALUE, FLAG_TARGETS, NULL},
    {"std", NULL, FORM_VALUE, FLAG_STANDARD, NULL},
    {"compiler-options", "Xcompiler", FORM_VALUE, FLAG_HOST_OPTIONS, NULL},
    {"Xcudafe", NULL, FORM_VALUE, FLAG_FRONT_END, NULL},
    {"Werror", NULL, FORM_VALUE, FLAG_WARNINGS_AS_ERRORS, NULL},
    {"default-stream", NULL, FORM_VALUE, FLAG_DEFAULT_STREAM, NULL},
    {"compiler-bindir", "ccbin", FORM_VALUE, FLAG_HOST_COMPILER, NULL},
    {"allow-unsupported-compiler", NULL, FORM_BARE, FLAG_ANY_HOST, NULL},
    {"expt-relaxed-constexpr", NULL, FORM_BARE, FLAG_RELAXED_CONSTEXPR, NULL},
    {"ptxas-options", "Xptxas", FORM_VALUE, FLAG_ASSEMBLER, NULL},

#define PASS(name, short_name, form) \
    { name, short_name, form, FLAG_PASS, NULL }
    PASS("Ofast-compile", "Ofc", FORM_VALUE),
    PASS("brief-diagnostics", "brief-diag", FORM_BOOLEAN),
    PASS("builtin-initializer-list", NULL, FORM_BOOLEAN),
    PASS("builtin-move-forward", NULL, FORM_BOOLEAN),
    PASS("device-as-default-execution-space", "default-device", FORM_BARE),
    PASS("device-debug", "G", FORM_BARE),
    PASS("device-float128", NULL, FORM_BARE),
    PASS("device-int128", NULL, FORM_BARE),
    PASS("device-stack-protector", NULL, FORM_BOOLEAN),
    PASS("diag-error", NULL, FORM_VALUE),
    PASS("diag-suppress", NULL, FORM_VALUE),
    PASS("diag-warn", NULL, FORM_VALUE),
    PASS("disable-warnings", "w", FORM_BARE),
    PASS("display-error-number", "err-no", FORM_BARE),
    PASS("dlink-time-opt", "dlto", FORM_BARE),
    PASS("dopt", NULL, FORM_VALUE),
    PASS("extensible-whole-program", "ewp", FORM_BARE),
    PASS("extra-device-vectorization", NULL, FORM_BARE),
    PASS("fmad", NULL, FORM_BOOLEAN),
    PASS("frandom-seed", NULL, FORM_VALUE),
    PASS("ftz", NULL, FORM_BOOLEAN),
    PASS("gen-opt-lto", NULL, FORM_BARE),
    PASS("generate-line-info", "lineinfo", FORM_BARE),
    PASS("jump-table-density", "jtd", FORM_VALUE),
    PASS("maxrregcount", NULL, FORM_VALUE),
    PASS("minimal", NULL, FORM_BARE),
    PASS("no-display-error-number", "no-err-no", FORM_BARE),
    PASS("optimization-info", "opt-info", FORM_VALUE),
    PASS("prec-div", NULL, FORM_BOOLEAN),
    PASS("prec-sqrt", NULL, FORM_BOOLEAN),
    PASS("relocatable-device-code", "rdc", FORM_BOOLEAN),
    PASS("restrict", NULL, FORM_BARE),
    PASS("split-compile", NULL, FORM_VALUE),
    PASS("use_fast_math", "use-fast-math", FORM_BARE),

#define REPLACE(name, short_name, by) \
    { name, short_name, FORM_BARE, FLAG_REPLACE, by }
    REPLACE("lto", NULL, "--dlink-time-opt"),
    REPLACE("resource-usage", "res-usage", "--ptxas-options=-v"),
    REPLACE("no-host-device-initializer-list", "nohdinitlist", "--builtin-initializer-list=false"),
    REPLACE("no-host-device-move-forward", "nohdmoveforward", "--builtin-move-forward=false"),
    {"ftemplate-depth", NULL, FORM_VALUE, FLAG_PREFIX, "-Xcudafe=--pending_instantiations="},

#define OUTPUT(name, short_name) \
    { name, short_name, FORM_BARE, FLAG_OUTPUT, NULL }
    {"device-c", "dc", FORM_BARE, FLAG_OUTPUT, "--relocatable-device-code=true"},
    {"device-w", "dw", FORM_BARE, FLAG_OUTPUT, "--relocatable-device-code=false"},
    OUTPUT("cubin", NULL),
    OUTPUT("ptx", NULL),
    OUTPUT("fatbin", NULL),
    OUTPUT("compile", "c"),
    OUTPUT("shared", NULL),
    OUTPUT("generate-dependencies-with-compile", "MD"),
    OUTPUT("generate-nonsystem-dependencies-with-compile", "MMD"),

#define DROP(name, short_name, form) \
    { name, short_name, form, FLAG_DROP, NULL }
    // These are always in force, or kjit sees to them.
    DROP("expt-extended-lambda", "extended-lambda", FORM_BARE),
    DROP("modify-stack-limit", NULL, FORM_BOOLEAN),
    DROP("no-cache", NULL, FORM_BARE),
    DROP("no-exceptions", "noeh", FORM_BARE),
    DROP("m64", NULL, FORM_BARE),
    DROP("machine", "m", FORM_VALUE),
    DROP("x", NULL, FORM_VALUE),
    // Which files nvcc writes, and how it goes about it.
    DROP("compress-mode", NULL, FORM_VALUE),
    DROP("no-compress", NULL, FORM_BARE),
    DROP("Xfatbin", NULL, FORM_VALUE),
    DROP("dependency-output", "MF", FORM_VALUE),
    DROP("dependency-target-name", "MT", FORM_VALUE),
    DROP("generate-dependency-targets", "MP", FORM_BARE),
    DROP("ftemplate-backtrace-limit", NULL, FORM_VALUE),
    DROP("jobserver", NULL, FORM_BARE),
    DROP("keep", "save-temps", FORM_BARE),
    DROP("keep-dir", NULL, FORM_VALUE),
    DROP("libdevice-directory", "ldir", FORM_VALUE),
    DROP("objdir-as-tempdir", "objtemp", FORM_BARE),
    DROP("output-directory", "odir", FORM_VALUE),
    DROP("output-file", "o", FORM_VALUE),
    DROP("source-in-ptx", "src-in-ptx", FORM_BARE),
    DROP("split-compile-extended", NULL, FORM_VALUE),
    DROP("target-directory", "target-dir", FORM_VALUE),
    DROP("threads", "t", FORM_VALUE),
    DROP("verbose", "v", FORM_BARE),
    // The host's compiler and linker.
    DROP("archive-options", "Xarchive", FORM_VALUE),
    DROP("archiver-binary", "arbin", FORM_VALUE),
    DROP("cudadevrt", NULL, FORM_VALUE),
    DROP("cudart", NULL, FORM_VALUE),
    DROP("debug", "g", FORM_BARE),
    DROP("device-entity-has-hidden-visibility", NULL, FORM_BOOLEAN),
    DROP("dont-use-profile", "noprof", FORM_BARE),
    DROP("forward-unknown-opts", NULL, FORM_BARE),
    DROP("forward-unknown-to-host-compiler", NULL, FORM_BARE),
    DROP("forward-unknown-to-host-linker", NULL, FORM_BARE),
    DROP("host-linker-script", "hls", FORM_VALUE),
    DROP("library", "l", FORM_JOINED),
    DROP("library-path", "L", FORM_JOINED),
    DROP("linker-options", "Xlinker", FORM_VALUE),
    DROP("no-align-double", NULL, FORM_BARE),
    DROP("no-device-link", "nodlink", FORM_BARE),
    DROP("nvlink-options", "Xnvlink", FORM_VALUE),
    DROP("optimize", "O", FORM_VALUE),
    DROP("profile", "pg", FORM_BARE),
    DROP("static-global-template-stub", NULL, FORM_BOOLEAN),
    DROP("use-local-env", NULL, FORM_BARE),
    // What build systems have nvcc forward to the host's compiler.
    DROP("fPIC", "fpic", FORM_BARE),
    DROP("fPIE", "fpie", FORM_BARE),
    DROP("fdiagnostics-color", NULL, FORM_OPTIONAL),
    DROP("fexceptions", "fno-exceptions", FORM_BARE),
    DROP("fno-omit-frame-pointer", "fno-strict-aliasing", FORM_BARE),
    DROP("fopenmp", NULL, FORM_OPTIONAL),
    DROP("fvisibility", NULL, FORM_VALUE),
    DROP("march", "mtune", FORM_VALUE),
    DROP("pedantic", "pipe", FORM_BARE),
    DROP("pthread", "rdynamic", FORM_BARE),

#define REFUSE(name, short_name, form, why) \
    { name, short_name, form, FLAG_REFUSE, why }
    REFUSE("cuda", NULL, FORM_BARE, no_code),
    REFUSE("dryrun", NULL, FORM_BARE, no_code),
    REFUSE("fdevice-syntax-only", NULL, FORM_BARE, no_code),
    REFUSE("generate-dependencies", "M", FORM_BARE, no_code),
    REFUSE("generate-nonsystem-dependencies", "MM", FORM_BARE, no_code),
    REFUSE("ltoir", "optix-ir", FORM_BARE, no_code),
    REFUSE("preprocess", "E", FORM_BARE, no_code),
    REFUSE("create-pch", "use-pch", FORM_VALUE, stale),
    REFUSE("instantiate-templates-in-pch", "pch-dir", FORM_VALUE, stale),
    REFUSE("pch", NULL, FORM_BARE, stale),
    REFUSE("pch-messages", "pch-verbose", FORM_VALUE, stale),
    REFUSE("fdevice-time-trace", "time", FORM_VALUE, writes),
    REFUSE("entries", "e", FORM_VALUE, nvcc_only),
    REFUSE("keep-device-functions", NULL, FORM_BARE, nvcc_only),
    REFUSE("sanitize", NULL, FORM_VALUE, nvcc_only),
    REFUSE("m32", NULL, FORM_BARE, "device code is 64-bit"),
    REFUSE("no-source-include", NULL, FORM_BARE, "a file always searches its own folder, and a string never"),
    REFUSE("options-file", "optf", FORM_VALUE, "pass the options that the file holds"),
};

// What follows `name` in `text`, or NULL.
static const char *after(const char *text, const char *name) {
    return name && strncmp(text, name, strlen(name)) == 0 ? text + strlen(name) : NULL;
}

static bool is_whole(const char *rest) {
    return rest && (!*rest || strchr("= \t", *rest));
}

// -O3, -g2, -t4, and warnings and linker options for the host: -Wall, -Wl,-rpath.
static bool is_host_switch(const char *name) {
    size_t length = strcspn(name, " \t");
    if (name[0] == 'W') return length > 1;
    if (name[0] == 'O' && (after(name, "Ofast") == name + length || (length == 2 && strchr("sgz", name[1]))))
        return true;
    return length > 1 && strchr("Ogt", name[0]) && strspn(name + 1, "0123456789") == length - 1;
}

const struct flag *kjit_flag_find(const char *argument, const char **value) {
    static const struct flag host_switch = DROP("", NULL, FORM_BARE);
    *value = NULL;
    if (argument[0] != '-') return NULL;
    const char *name = argument + (argument[1] == '-' ? 2 : 1);
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        const char *rest = after(name, flag->name);
        if (!is_whole(rest)) rest = after(name, flag->short_name);
        if (!is_whole(rest)) continue;
        if (*rest) *value = *rest == '=' ? rest + 1 : rest + strspn(rest, " \t");
        return flag;
    }
    if (is_host_switch(name)) return &host_switch;
    // A misspelt -lineinfo is not a library.
    if (argument[1] == '-' || after(name, "line")) return NULL;
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (flag->form == FORM_JOINED && (*value = after(name, flag->short_name))) return flag;
    return NULL;
}
