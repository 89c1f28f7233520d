// Source whose types have changed since the bindings were made is refused.
#include "bindings/programs.h"

#define PARAMS "struct Params { int a, b; float scale; Inner *inner; Mode mode; char tail; };\n"
#define INNER "struct Inner { unsigned low : 3, high : 5; short v[2][3]; };\n"
#define MODE "enum Mode { SLOW, FAST };\n"
#define KERNEL "__global__ void k(int *out, Params p) { *out = p.a * 1; }\n"

static const char HOST[] =
    "#include \"k.h\"\n"
    "int main(int argc, char **argv) {\n"
    "    kjit_device *gpu;\n"
    "    kjit_module *module, *other;\n"
    "    int *out, got = 0;\n"
    "    KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
    "    KJIT_CHECK(kjit_alloc(gpu, &out, 1));\n"
    "    KJIT_CHECK(k_load(gpu, &(kjit_module_desc){.path = \"k.cu\"}, &module));\n"
    "    for (int i = 1; i < argc; i++) {\n"
    "        if (rename(argv[i], \"k.cu\") != 0) return 1;\n"
    "        kjit_status loaded = k_load(gpu, &(kjit_module_desc){.path = \"k.cu\"}, &other);\n"
    "        FILE *report = fopen(argv[i], \"w\");\n"
    "        if (kjit_module_reload(module) != loaded) return 1;\n"
    "        fputs(loaded == KJIT_ERROR_COMPILE ? kjit_last_error() : kjit_status_name(loaded), report);\n"
    "        fclose(report);\n"
    "        KJIT_CHECK(k_k(module, KJIT_CONFIG(.threads = {1}), out, (Params){.a = 3, .b = 4}));\n"
    "        KJIT_CHECK(kjit_copy(gpu, &got, out, 1));\n"
    "        printf(\"%d\", got);\n"
    "    }\n"
    "    kjit_device_close(gpu);\n"
    "}\n";

#define REFUSED(type, what) type " is not as the program's bindings have it: " what

static const struct {
    const char *from, *to, *error;
} EDITS[] = {
    {"a, b", "b, a", REFUSED("struct Params", "a has moved")},
    {"float scale", "int scale", REFUSED("struct Params", "scale has moved or has another type")},
    {"int a, b", "unsigned a; int b", REFUSED("struct Params", "a has")},
    {"char tail", "char tail, more", REFUSED("struct Params", "it has a new member")},
    {"char tail", "char renamed", "class \"Params\" has no member \"tail\""},
    {"Inner *inner", "Inner **inner", REFUSED("struct Params", "inner has")},
    {"struct Params", "struct alignas(16) Params", REFUSED("struct Params", "its size or alignment")},
    {"low : 3, high : 5", "high : 5, low : 3", REFUSED("struct Inner", "low has")},
    {"low : 3, high : 5", "low : 4, high : 4", REFUSED("struct Inner", "high has")},
    {"[2][3]", "[3][2]", REFUSED("struct Inner", "v has")},
    {"SLOW, FAST", "FAST, SLOW", REFUSED("enum Mode", "SLOW has another value")},
    {"__global__ void k(int *out, Params p)",
     "struct Other { int b, a; float scale; Inner *inner; Mode mode; char tail; };\n__global__ void k(int "
     "*out, Other p)",
     REFUSED("struct Params", "a has moved")},
    {"*out = p.a", "oops = p.a", "k.cu:4: error"},
    // These leave the layout alone.
    {"SLOW, FAST", "SLOW, FAST, FASTER", NULL},
    {"char tail;", "const char tail; __device__ int f() { return 1; }", NULL},
    {"p.a * 1", "p.b * 2", NULL},
};

DEVICE_TEST(load_and_reload_refuse_another_layout_and_the_old_code_stays) {
    const char *source = MODE INNER PARAMS KERNEL, *names = "";
    test_write("k.cu", source);
    test_write("host.c", HOST);
    for (size_t i = 0; i < sizeof EDITS / sizeof *EDITS; i++) {
        const char *at = strstr(source, EDITS[i].from);
        test_write(test_format("%zu", i), test_format("%.*s%s%s", (int)(at - source), source, EDITS[i].to,
                                                      at + strlen(EDITS[i].from)));
        names = test_format("%s %zu", names, i);
    }
    const char *results =
        SUCCEEDS("kjit header k.cu -o k.h && " CC " host.c -o host" LINK " && ./host%s", names);
    for (size_t i = 0; i < sizeof EDITS / sizeof *EDITS; i++)
        CONTAINS(test_read(test_format("%zu", i)),
                 EDITS[i].error ? EDITS[i].error : kjit_status_name(KJIT_OK));
    ck_assert_str_eq(results, "3333333333333338");
}
