// One table lists every option with its form and its action. options.c applies the actions.
#include "compile/options/flags.h"

#include "base/text.h"

#define PASS(names, form) \
    { names, form, FLAG_PASS, NULL }
#define REFUSE(names, why) \
    { names, FORM_BARE, FLAG_REFUSE, why }

static const struct flag flags[] = {
    {"define-macro D", FORM_JOINED, FLAG_DEFINE, NULL},
    {"undefine-macro U", FORM_JOINED, FLAG_UNDEFINE, NULL},
    {"include-path I", FORM_JOINED, FLAG_INCLUDE_DIR, NULL},
    {"system-include isystem", FORM_JOINED, FLAG_SYSTEM_DIR, NULL},
    {"pre-include include", FORM_VALUE, FLAG_PRE_INCLUDE, NULL},
    {"gpu-architecture arch", FORM_VALUE, FLAG_ARCH, NULL},
    {"generate-code gencode", FORM_VALUE, FLAG_TARGETS, NULL},
    {"gpu-code code", FORM_VALUE, FLAG_TARGETS, NULL},
    {"std", FORM_VALUE, FLAG_STANDARD, NULL},
    {"compiler-options Xcompiler", FORM_VALUE, FLAG_HOST_OPTIONS, NULL},
    {"Xcudafe", FORM_VALUE, FLAG_FRONT_END, NULL},
    {"Werror", FORM_VALUE, FLAG_WARNINGS_AS_ERRORS, NULL},
    {"default-stream", FORM_VALUE, FLAG_DEFAULT_STREAM, NULL},
    {"compiler-bindir ccbin", FORM_VALUE, FLAG_HOST_COMPILER, NULL},
    {"allow-unsupported-compiler", FORM_BARE, FLAG_ANY_HOST, NULL},
    {"expt-relaxed-constexpr", FORM_BARE, FLAG_RELAXED_CONSTEXPR, NULL},
    {"ptxas-options Xptxas", FORM_VALUE, FLAG_ASSEMBLER, NULL},

    PASS("Ofast-compile Ofc", FORM_VALUE),
    PASS("brief-diagnostics brief-diag", FORM_BOOLEAN),
    PASS("builtin-initializer-list", FORM_BOOLEAN),
    PASS("builtin-move-forward", FORM_BOOLEAN),
    PASS("device-as-default-execution-space default-device", FORM_BARE),
    PASS("device-debug G", FORM_BARE),
    PASS("device-float128", FORM_BARE),
    PASS("device-int128", FORM_BARE),
    PASS("device-stack-protector", FORM_BOOLEAN),
    PASS("diag-error", FORM_VALUE),
    PASS("diag-suppress", FORM_VALUE),
    PASS("diag-warn", FORM_VALUE),
    PASS("disable-warnings w", FORM_BARE),
    PASS("display-error-number err-no", FORM_BARE),
    PASS("dlink-time-opt dlto", FORM_BARE),
    PASS("dopt", FORM_VALUE),
    PASS("extensible-whole-program ewp", FORM_BARE),
    PASS("extra-device-vectorization", FORM_BARE),
    PASS("fmad", FORM_BOOLEAN),
    PASS("frandom-seed", FORM_VALUE),
    PASS("ftz", FORM_BOOLEAN),
    PASS("gen-opt-lto", FORM_BARE),
    PASS("generate-line-info lineinfo", FORM_BARE),
    PASS("jump-table-density jtd", FORM_VALUE),
    PASS("maxrregcount", FORM_VALUE),
    PASS("minimal", FORM_BARE),
    PASS("no-display-error-number no-err-no", FORM_BARE),
    PASS("optimization-info opt-info", FORM_VALUE),
    PASS("prec-div", FORM_BOOLEAN),
    PASS("prec-sqrt", FORM_BOOLEAN),
    PASS("relocatable-device-code rdc", FORM_BOOLEAN),
    PASS("restrict", FORM_BARE),
    PASS("split-compile", FORM_VALUE),
    PASS("use_fast_math use-fast-math", FORM_BARE),

    {"lto", FORM_BARE, FLAG_REPLACE, "--dlink-time-opt"},
    {"resource-usage res-usage", FORM_BARE, FLAG_REPLACE, "--ptxas-options=-v"},
    {"no-host-device-initializer-list nohdinitlist", FORM_BARE, FLAG_REPLACE,
     "--builtin-initializer-list=false"},
    {"no-host-device-move-forward nohdmoveforward", FORM_BARE, FLAG_REPLACE, "--builtin-move-forward=false"},
    {"ftemplate-depth", FORM_VALUE, FLAG_REPLACE, "-Xcudafe=--pending_instantiations="},

    {"device-c dc", FORM_BARE, FLAG_OUTPUT, "--relocatable-device-code=true"},
    {"device-w dw", FORM_BARE, FLAG_OUTPUT, "--relocatable-device-code=false"},
    {"cubin ptx fatbin compile c shared generate-dependencies-with-compile MD "
     "generate-nonsystem-dependencies-with-compile MMD",
     FORM_BARE, FLAG_OUTPUT, NULL},

    // These are always in force, or say how nvcc goes about its files, or are for the host's compiler and
    // linker.
    {"expt-extended-lambda extended-lambda no-cache no-exceptions noeh m64 no-compress "
     "generate-dependency-targets MP jobserver keep save-temps objdir-as-tempdir objtemp source-in-ptx "
     "src-in-ptx verbose v debug g dont-use-profile noprof forward-unknown-opts "
     "forward-unknown-to-host-compiler forward-unknown-to-host-linker no-align-double no-device-link "
     "nodlink profile pg use-local-env fPIC fpic fPIE fpie fexceptions fno-exceptions "
     "fno-omit-frame-pointer fno-strict-aliasing pedantic pipe pthread rdynamic",
     FORM_BARE, FLAG_DROP, NULL},
    {"modify-stack-limit device-entity-has-hidden-visibility static-global-template-stub", FORM_BOOLEAN,
     FLAG_DROP, NULL},
    {"machine m x compress-mode Xfatbin dependency-output MF dependency-target-name MT "
     "ftemplate-backtrace-limit keep-dir libdevice-directory ldir output-directory odir output-file o "
     "split-compile-extended target-directory target-dir threads t archive-options Xarchive "
     "archiver-binary arbin cudadevrt cudart host-linker-script hls linker-options Xlinker nvlink-options "
     "Xnvlink optimize O fvisibility march mtune",
     FORM_VALUE, FLAG_DROP, NULL},
    {"library l", FORM_JOINED, FLAG_DROP, NULL},
    {"library-path L", FORM_JOINED, FLAG_DROP, NULL},
    {"fdiagnostics-color fopenmp", FORM_OPTIONAL, FLAG_DROP, NULL},

    REFUSE("cuda dryrun fdevice-syntax-only generate-dependencies M generate-nonsystem-dependencies MM ltoir "
           "optix-ir preprocess E",
           "it yields no code that can be loaded"),
    REFUSE("create-pch use-pch instantiate-templates-in-pch pch-dir pch pch-messages pch-verbose",
           "a precompiled header keeps the old text of a header that was edited"),
    REFUSE("fdevice-time-trace time", "it writes a file, which a cache hit would not"),
    REFUSE("entries e keep-device-functions sanitize",
           "it changes device code, and only one of the compilers has it"),
    REFUSE("m32", "device code is 64-bit"),
    REFUSE("no-source-include", "a file always searches its own folder, and a string never"),
    REFUSE("options-file optf", "pass the options that the file holds"),
};

// -O3, -g2, -t4, and warnings and linker options for the host: -Wall, -Wl,-rpath.
static bool is_host_switch(const char *name) {
    struct bytes word = {name, strcspn(name, " \t")};
    bool is_level = word.size > 1 && strchr("Ogt", *name) && strspn(name + 1, "0123456789") == word.size - 1;
    return is_level || (word.size > 1 && kjit_is_among(word, "W* Ofast Os Og Oz"));
}

const struct flag *kjit_flag_find(const char *argument, const char **value) {
    static const struct flag host_switch = {"", FORM_BARE, FLAG_DROP, NULL};
    *value = NULL;
    if (argument[0] != '-') return NULL;
    const char *name = argument + (argument[1] == '-' ? 2 : 1), *rest = name + strcspn(name, "= \t");
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (!kjit_is_among((struct bytes){name, (size_t)(rest - name)}, flag->names)) continue;
        if (*rest) *value = *rest == '=' ? rest + 1 : rest + strspn(rest, " \t");
        return flag;
    }
    if (kjit_starts_with(name, "Wp,")) {
        *value = name + strlen("Wp,");
        return kjit_flag_find("-Xcompiler", &name);
    }
    if (is_host_switch(name)) return &host_switch;
    // A misspelt -lineinfo is not a library.
    if (argument[1] == '-' || kjit_starts_with(name, "line")) return NULL;
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        const char *short_name = flag->form == FORM_JOINED ? strchr(flag->names, ' ') + 1 : NULL;
        if (!short_name || !kjit_starts_with(name, short_name)) continue;
        *value = name + strlen(short_name);
        return flag;
    }
    return NULL;
}
