// Holds variants to the general kernel, on random kernels, values and choices of what to fold. Each kernel is
// folded in its source, and in the PTX of a module that was saved without that. Floating point is used only
// where every operation is exact, so the bits must agree.
#include "support/modules.h"

enum { THREADS = 12, STATEMENTS = 14, NUMBERS = 8, LAUNCHES = 2 };

static const unsigned SEEDS[] = {1, 2, 3, 4, 5, 6};

struct mixed {
    signed char small;
    int *out;
    unsigned short pair[2];
    double real;
};

static const char HEAD[] =
    "struct Mixed { signed char small; int *out; unsigned short pair[2]; double real; };\n"
    "__constant__ unsigned table[4] = {3, 5, 7, 11};\n"
    "__global__ void k(unsigned long long *o, Mixed m, bool flag, signed char c, short s, int i, unsigned "
    "u,\n"
    "                  long long l, float f) {\n"
    "  unsigned t = threadIdx.y * blockDim.x + threadIdx.x;\n"
    "  unsigned long long h = t, a[8] = {};\n";

static unsigned below(unsigned *state, unsigned bound) {
    *state = *state * 1664525 + 1013904223;
    return (*state >> 8) % bound;
}

static const char *term(unsigned *state) {
    static const char *const TERMS[] = {"m.small",
                                        "m.pair[0]",
                                        "m.pair[1]",
                                        "flag",
                                        "c",
                                        "s",
                                        "i",
                                        "u",
                                        "l",
                                        "t",
                                        "blockDim.x",
                                        "blockDim.y",
                                        "(long long)(f * 4)",
                                        "(long long)(m.real * 8 + f)",
                                        "table[u % 4]",
                                        "a[i & 7]",
                                        "m.pair[t & 1]"};
    return test_format("(unsigned long long)%s", TERMS[below(state, sizeof TERMS / sizeof *TERMS)]);
}

static const char *statement(unsigned *state) {
    const char *x = term(state), *y = term(state);
    switch (below(state, 6)) {
    case 0: return test_format("for (unsigned j = 0; j < %s %% 9; j++) a[j] += h * j + %s;", x, y);
    case 1: return test_format("h += (h + %s) / (%s | 1);", x, y);
    case 2: return test_format("h ^= (h * 977 + %s) %% (%s %% 61 + 1);", x, y);
    case 3: return test_format("if ((long long)%s < (long long)%s) h = ~h; else h <<= 1;", x, y);
    case 4: return test_format("h += %s >> (%s & 63);", x, y);
    default: return test_format("h = h * 31 + (%s ^ %s);", x, y);
    }
}

static const char *random_kernel(unsigned *state) {
    const char *code = HEAD;
    for (int i = 0; i < STATEMENTS; i++) code = test_format("%s  %s\n", code, statement(state));
    return test_format("%s  for (int j = 0; j < 8; j++) h = h * 3 + a[j];\n  o[t] = h; m.out[t] = i; }",
                       code);
}

static kjit_module *without_source(kjit_module *module) {
    kjit_image *image;
    OK(kjit_image_save(kjit_module_image(module), "saved.kjit"));
    OK(kjit_image_open("saved.kjit", &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    return module;
}

#define ARG(x) ((kjit_arg){&(x), KJIT_TYPE_OF(x)})

static void compare(unsigned *state, kjit_module *const modules[2]) {
    unsigned long long *out = test_zeros(THREADS * sizeof *out), wanted[THREADS], got[THREADS];
    struct mixed m = {(signed char)(below(state, 256) - 128),
                      test_zeros(THREADS * sizeof(int)),
                      {(unsigned short)below(state, 65536), (unsigned short)below(state, 9)},
                      below(state, 4096) / 8.0 - 200};
    bool flag = below(state, 2);
    signed char c = (signed char)(below(state, 256) - 128);
    short s = (short)(below(state, 65536) - 32768);
    int i = (int)below(state, 41) - 20;
    unsigned u = below(state, 1 << 24) << 8 | below(state, 9);
    long long l = ((long long)below(state, 1 << 24) - (1 << 23)) * 1000003;
    float f = (float)below(state, 1024) / 4 - 100;
    kjit_arg args[] = {ARG(out), ARG(m), ARG(flag), ARG(c), ARG(s), ARG(i), ARG(u), ARG(l), ARG(f)};
    int64_t rows = 1 + below(state, 4);
    const kjit_config shape = {.grid = {1}, .block = {THREADS / rows, rows}};
    OK(kjit_launch_args(modules[0], "k", &shape, args, 1 + NUMBERS));
    OK(kjit_copy(test_device(), wanted, out, THREADS));
    for (unsigned k = 1, surely = 1 + below(state, NUMBERS); k <= NUMBERS; k++)
        if (k == surely || below(state, 3)) args[k] = kjit_arg_constant(args[k]);
    for (int k = 0; k < 2; k++) {
        OK(kjit_zero(test_device(), out, THREADS));
        OK(kjit_launch_args(modules[k], "k", &shape, args, 1 + NUMBERS));
        OK(kjit_copy(test_device(), got, out, THREADS));
        SAME_BYTES(got, wanted, sizeof got);
    }
}

DEVICE_TEST_EACH(variants_compute_what_the_general_kernel_does, SEEDS) {
    unsigned state = SEEDS[_i] * 2654435761u;
    kjit_module *modules[2] = {test_module(random_kernel(&state))};
    modules[1] = without_source(modules[0]);
    for (int i = 0; i < LAUNCHES; i++) compare(&state, modules);
    for (int k = 0; k < 2; k++) {
        kjit_kernel *kernel;
        OK(kjit_module_kernel(modules[k], "k", &kernel));
        ck_assert_uint_eq(kjit_kernel_variant_count(kernel), LAUNCHES);
    }
}
