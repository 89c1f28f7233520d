// Calls NVRTC as a program would by hand.
#ifndef KJIT_BENCH_NVRTC_H
#define KJIT_BENCH_NVRTC_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    int (*create)(void **, const char *, const char *, int, const char *const *, const char *const *);
    int (*compile)(void *, int, const char *const *);
    int (*cubin)(void *, char *);
    int (*destroy)(void **);
    char include[2][4200];
} bare;

static inline void open_nvrtc(const char *path, const char *headers, const char *more_headers) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) exit(1);
    *(void **)&bare.create = dlsym(library, "nvrtcCreateProgram");
    *(void **)&bare.compile = dlsym(library, "nvrtcCompileProgram");
    *(void **)&bare.cubin = dlsym(library, "nvrtcGetCUBIN");
    *(void **)&bare.destroy = dlsym(library, "nvrtcDestroyProgram");
    snprintf(bare.include[0], sizeof bare.include[0], "-I%s", headers);
    snprintf(bare.include[1], sizeof bare.include[1], "-I%s", more_headers);
}

// `cubin` may be NULL.
static inline void compile_bare(const char *code, const char *const *options, int count, char *cubin) {
    void *program;
    if (bare.create(&program, code, "bare.cu", 0, NULL, NULL) || bare.compile(program, count, options) ||
        (cubin && bare.cubin(program, cubin))) {
        fprintf(stderr, "bare NVRTC failed; this benchmark needs CUDA 12.9 or later\n");
        exit(1);
    }
    bare.destroy(&program);
}

// With NVRTC's own cache off.
static inline void build_bare(const char *code, const char *option) {
    compile_bare(code,
                 (const char *[]){"-arch=sm_90", "--no-cache", bare.include[0], bare.include[1], option}, 5,
                 NULL);
}

#endif
