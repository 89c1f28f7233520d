// Random structs, each declared for the device and three times for the host: alike, spelled another way, and
// with one member of the wrong kind. A program built under strict warnings, as C and as C++, passes each by
// value, by pointer, in a copy and into a variable.
#include "bindings/programs.h"

#include "base/buffer.h"

#include <stdlib.h>

enum { STRUCTS = 40, MOST_MEMBERS = 5 };

static const struct {
    const char *device, *host, *wrong;
} SCALARS[] = {
    {"float", "float", "int"},
    {"int", "int", "float"},
    {"double", "double", "long"},
    {"unsigned long", "unsigned long", "double"},
    {"float *", "float *", "double"},
    {"short", "short", NULL},
    {"bool", "bool", NULL},
    {"char", "char", NULL},
    {"__half", "unsigned short", NULL},
    {"float2", "pair", NULL},
    {"float2", "complex_pair", NULL},
    {"Either", "Either", NULL},
};

enum { DEVICE, ALIKE, RESPELLED, WRONG, SPELLINGS };

struct maker {
    unsigned short seed[3];
    struct buffer text[SPELLINGS];
    int names;
    bool has_wrong;
};

static int below(struct maker *maker, size_t limit) {
    return (int)((size_t)nrand48(maker->seed) % limit);
}

static void add_to_all(struct maker *maker, const char *text) {
    for (int i = 0; i < SPELLINGS; i++) kjit_buffer_text(&maker->text[i], text);
}

static void add_scalar(struct maker *maker, int which, int length) {
    int name = maker->names++;
    const char *bound = length ? test_format("[%d]", length) : "", *host = SCALARS[which].host;
    bool is_wrong = !length && !maker->has_wrong && SCALARS[which].wrong;
    maker->has_wrong |= is_wrong;
    kjit_buffer_format(&maker->text[DEVICE], "%s m%d%s; ", SCALARS[which].device, name, bound);
    kjit_buffer_format(&maker->text[ALIKE], "%s m%d%s; ", host, name, bound);
    kjit_buffer_format(&maker->text[WRONG], "%s m%d%s; ", is_wrong ? SCALARS[which].wrong : host, name,
                       bound);
    for (int i = 0; i < length || !i; i++)
        kjit_buffer_format(&maker->text[RESPELLED], "%s m%d_%d; ", host, name, i);
}

static void add_members(struct maker *maker, int depth) {
    for (int left = 1 + below(maker, MOST_MEMBERS); left; left--) {
        int form = below(maker, 10), name = maker->names++;
        if (form == 0) {
            add_to_all(maker, test_format("unsigned m%d : %d; ", name, 1 + below(maker, 20)));
        } else if (form == 9) {
            add_to_all(maker, test_format("union { int m%d; float f%d; }; ", name, name));
        } else if (form == 1 && depth < 2) {
            add_to_all(maker, "struct { ");
            add_members(maker, depth + 1);
            add_to_all(maker, test_format("} m%d; ", name));
        } else {
            add_scalar(maker, below(maker, COUNT_OF(SCALARS)), form < 4 ? 1 + below(maker, 3) : 0);
        }
    }
}

static const char PROGRAM[] =
    "#include <kjit/kjit.h>\n"
    "#include <string.h>\n"
    "typedef union Either { int i; float f; } Either;\n"
    "typedef struct { float x __attribute__((aligned(8))), y; } pair;\n"
    "typedef struct { __extension__ float _Complex z __attribute__((aligned(8))); } complex_pair;\n"
    "static kjit_device *gpu; static kjit_module *mod; static kjit_config one; static void *room;\n"
    "#define EXPECT(wanted, call) if ((call) != wanted) printf(\"%s: %s\\n\", #call, wanted != 0 ? \"taken\" "
    ": "
    "kjit_last_error())\n"
    "#define TRY(wanted, T, n) { static T v; EXPECT(wanted, kjit_launch(mod, \"value\" #n, &one, v)); "
    "EXPECT(wanted, kjit_launch(mod, \"pointer\" #n, &one, (T *)room)); "
    "EXPECT(wanted, kjit_global_write(mod, \"variable\" #n, &v, 1)); "
    "EXPECT(wanted, kjit_copy(gpu, (Alike##n *)room, &v, 1)); }\n";

static const char *const COMPILERS[] = {CC, CXX};

EMULATOR_TEST_EACH(right_structs_are_taken_and_wrong_ones_refused, COMPILERS) {
    struct maker maker = {.seed = {13, (unsigned short)_i}};
    struct buffer device = {0}, types = {0}, calls = {0};
    kjit_buffer_text(&device, "#include <cuda_fp16.h>\nunion Either { int i; float f; };\n");
    for (int n = 0; n < STRUCTS; n++) {
        maker.has_wrong = false;
        add_members(&maker, 0);
        if (!maker.has_wrong) add_scalar(&maker, below(&maker, 5), 0);
        kjit_buffer_format(&device,
                           "struct S%d { %s}; __device__ S%d variable%d;\n"
                           "__global__ void value%d(S%d) {} __global__ void pointer%d(S%d *) {}\n",
                           n, kjit_buffer_string(&maker.text[DEVICE]), n, n, n, n, n, n);
        static const char *const NAMES[] = {"", "Alike", "Respelled", "Wrong"};
        for (int i = ALIKE; i < SPELLINGS; i++) {
            kjit_buffer_format(&types, "typedef struct { %s} %s%d;\n", kjit_buffer_string(&maker.text[i]),
                               NAMES[i], n);
            kjit_buffer_format(&calls, "TRY(%s, %s%d, %d)\n", i == WRONG ? "KJIT_ERROR_ARGUMENT" : "KJIT_OK",
                               NAMES[i], n, n);
        }
        for (int i = 0; i < SPELLINGS; i++) kjit_buffer_free(&maker.text[i]);
    }
    test_write("m.cu", kjit_buffer_string(&device));
    test_write("use.c",
               test_format("%s%sint main(void) { static kjit_module_desc desc; desc.path = \"m.cu\";\n"
                           "one.threads[0] = 1; KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
                           "KJIT_CHECK(module_load_or_build(gpu, &desc, &mod));\n"
                           "KJIT_CHECK(kjit_alloc(gpu, &room, 4096));\n"
                           "%skjit_device_close(gpu); puts(\"done\"); }\n",
                           PROGRAM, kjit_buffer_string(&types), kjit_buffer_string(&calls)));
    kjit_buffer_free(&device);
    kjit_buffer_free(&types);
    kjit_buffer_free(&calls);
    ck_assert_str_eq(SUCCEEDS("%s use.c -o use" LINK " && ./use | head -c 1500", COMPILERS[_i]), "done\n");
}
