// Bare NVRTC, from the toolkit that kjit would take.
#ifndef KJIT_BENCH_NVRTC_H
#define KJIT_BENCH_NVRTC_H

#include "toolkit/toolkit.h"

#include <dlfcn.h>

static struct {
    int (*create)(void **, const char *, const char *, int, const char *const *, const char *const *);
    int (*compile)(void *, int, const char *const *);
    int (*destroy)(void **);
    char include[2][4200];
} bare;

static inline void load_nvrtc(void) {
    const struct toolkit *toolkit;
    KJIT_CHECK(kjit_toolkit_find(NULL, &toolkit));
    void *library = dlopen(toolkit->builtins, RTLD_NOW) ? dlopen(toolkit->nvrtc, RTLD_NOW) : NULL;
    if (!library) exit(1);
    *(void **)&bare.create = dlsym(library, "nvrtcCreateProgram");
    *(void **)&bare.compile = dlsym(library, "nvrtcCompileProgram");
    *(void **)&bare.destroy = dlsym(library, "nvrtcDestroyProgram");
    for (size_t i = 0; i < 2; i++)
        snprintf(bare.include[i], sizeof bare.include[i], "-I%s",
                 toolkit->include_dirs.items[i % toolkit->include_dirs.count]);
}

static inline void build_bare(const char *code, const char *option) {
    const char *options[] = {"-arch=sm_90", "--no-cache", bare.include[0], bare.include[1], option};
    void *program;
    if (bare.create(&program, code, "bare.cu", 0, NULL, NULL) || bare.compile(program, 5, options)) {
        fprintf(stderr, "bare NVRTC failed; this benchmark needs CUDA 12.9 or later\n");
        exit(1);
    }
    bare.destroy(&program);
}

#endif
