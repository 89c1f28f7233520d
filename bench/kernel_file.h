// Reads a file of kernels to time. Each takes three arrays and some numbers, and follows a comment with its
// shape and those numbers. specialize.cu shows the form.
#ifndef KJIT_BENCH_KERNEL_FILE_H
#define KJIT_BENCH_KERNEL_FILE_H

#include "driver.h"

#include <math.h>
#include <stdbool.h>

enum { ELEMENTS = 1 << 24, WEIGHTS = 1 << 20, ARRAYS = 3, MOST_NUMBERS = 12, MOST_KERNELS = 32 };

struct kernel {
    char name[64];
    kjit_config shape;
    int count;
    double numbers[MOST_NUMBERS];
};

static inline char *read_file(const char *path) {
    char *text = NULL;
    size_t size;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &size, 0, file) < 0) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return text;
}

// Reads the comment at `at` and the kernel's name, and writes its numbers as statements. Gives its body.
static inline const char *read_kernel(const char *at, struct kernel *kernel, FILE *statements) {
    char name[64], *end;
    int used = 0;
    kernel->shape.grid[0] = strtol(at + strlen("// Grid"), &end, 10);
    kernel->shape.grid[1] = strtol(end + strlen(" x"), &end, 10);
    kernel->shape.block[0] = strtol(end + strlen(", block"), &end, 10);
    while (kernel->count < MOST_NUMBERS && sscanf(end, ", %63s =%n", name, &used) == 1) {
        double number = kernel->numbers[kernel->count++] = strtod(end + used, &end);
        fprintf(statements, "%s = %.17g; ", name, number);
    }
    fprintf(statements, "__builtin_assume(blockDim.x == %d);", (int)kernel->shape.block[0]);
    const char *open = strstr(at, "(float"), *start = open;
    BARE(open == NULL);
    while (!strchr(" \n", start[-1])) start--;
    snprintf(kernel->name, sizeof kernel->name, "%.*s", (int)(open - start), start);
    return strchr(open, '{') + 1;
}

static inline kjit_kernel *launch_kernel(kjit_module *module, const struct kernel *kernel, float **arrays,
                                         bool is_marked) {
    kjit_arg args[ARRAYS + MOST_NUMBERS];
    long long integers[MOST_NUMBERS];
    kjit_kernel *handle;
    for (int i = 0; i < ARRAYS; i++) args[i] = (kjit_arg){&arrays[i], KJIT_TYPE_OF(arrays[i])};
    for (int i = 0; i < kernel->count; i++) {
        kjit_arg real = {&kernel->numbers[i], KJIT_TYPE_OF(0.0)}, whole = {&integers[i], KJIT_TYPE_OF(0LL)};
        integers[i] = llround(kernel->numbers[i]);
        args[ARRAYS + i] = (double)integers[i] == kernel->numbers[i] ? whole : real;
        if (is_marked) args[ARRAYS + i] = kjit_arg_constant(args[ARRAYS + i]);
    }
    KJIT_CHECK(kjit_module_kernel(module, kernel->name, &handle));
    KJIT_CHECK(kjit_launch_kernel_args(handle, &kernel->shape, args, (size_t)(ARRAYS + kernel->count)));
    return handle;
}

static inline void fill_arrays(kjit_device *gpu, float **arrays) {
    static float host[ELEMENTS];
    for (uint32_t i = 0; i < ELEMENTS; i++) host[i] = (float)(i * 2654435761u >> 8) / (1 << 24);
    for (int i = 0; i < ARRAYS; i++)
        KJIT_CHECK(kjit_upload(gpu, &arrays[i], host + 7 * (i == 2), i < 2 ? ELEMENTS : WEIGHTS));
}

#endif
