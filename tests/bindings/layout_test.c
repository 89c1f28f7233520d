// Random structs: each member that the host writes through the bindings is what the device reads.
#include "bindings/programs.h"

#include "base/buffer.h"

enum { STRUCTS = 24 };

static const struct {
    const char *name;
    unsigned bits; // 0 if it cannot be a bit-field.
} TYPES[] = {{"unsigned char", 8},       {"unsigned short", 16}, {"unsigned", 32},
             {"unsigned long long", 64}, {"float", 0},           {"double", 0}};

struct sample {
    unsigned seed, members;
    struct buffer types, reads, writes;
};

static unsigned pick(struct sample *sample, unsigned count) {
    return (unsigned)rand_r(&sample->seed) % count;
}

static void add_member(struct sample *sample, bool may_nest) {
    unsigned type = pick(sample, COUNT_OF(TYPES)), n = sample->members++, form = pick(sample, 8), width = 8;
    const char *name = TYPES[type].name, *index = "";
    if (form < 3 && TYPES[type].bits) {
        if (!form) kjit_buffer_format(&sample->types, "%s : %u; ", name, pick(sample, 3) * 4);
        width = 1 + pick(sample, TYPES[type].bits);
        kjit_buffer_format(&sample->types, "%s m%u : %u; ", name, n, width);
    } else if (form == 3 && may_nest) {
        bool is_union = pick(sample, 2);
        kjit_buffer_format(&sample->types, "%s { %s unused%u; ", is_union ? "union" : "struct", name, n);
        add_member(sample, false);
        kjit_buffer_text(&sample->types, "}; ");
        return;
    } else {
        if (form == 4) kjit_buffer_format(&sample->types, "alignas(%u) ", 8u << pick(sample, 3));
        if (form == 5) index = "[2]";
        kjit_buffer_format(&sample->types, "%s m%u%s; ", name, n, *index ? "[3]" : "");
    }
    unsigned long long value = 1ull << (width - 1) | 1;
    kjit_buffer_format(&sample->writes, "s.m%u%s = %lluull; ", n, index, value);
    kjit_buffer_format(&sample->reads, "if (s.m%u%s != %lluull) *wrong = %u + 1; ", n, index, value, n);
}

static void add_struct(struct sample *sample, unsigned n) {
    static const char *const PACKING[] = {"", "", "", "1", "2", "4"};
    bool derived = pick(sample, 4) == 0;
    kjit_buffer_format(&sample->types, "#pragma pack(%s)\n", PACKING[pick(sample, COUNT_OF(PACKING))]);
    kjit_buffer_format(&sample->reads, "__global__ void k%u(int *wrong, S%u s) { ", n, n);
    kjit_buffer_format(&sample->writes, "{ static S%u s; ", n);
    if (derived) {
        kjit_buffer_format(&sample->types, "struct B%u { B%u() = default; ", n, n);
        add_member(sample, false);
        add_member(sample, false);
        kjit_buffer_text(&sample->types, "};\n");
    }
    kjit_buffer_format(&sample->types, "struct S%u %s { ", n, derived ? test_format(": B%u", n) : "");
    for (unsigned left = 1 + pick(sample, 6); left; left--) add_member(sample, true);
    kjit_buffer_text(&sample->types, "};\n");
    kjit_buffer_text(&sample->reads, "}\n");
    kjit_buffer_format(&sample->writes,
                       "KJIT_CHECK(k_k%u(module, KJIT_CONFIG(.threads = {1}), wrong, s)); }\n", n);
}

DEVICE_TEST(random_structs_arrive_intact) {
    struct sample sample = {.seed = 1};
    for (unsigned n = 0; n < STRUCTS; n++) add_struct(&sample, n);
    test_write("k.cu", test_format("%s#pragma pack()\n%s", sample.types.data, sample.reads.data));
    test_write("host.c",
               test_format("#include \"k.h\"\nint main(void) {\n"
                           "kjit_device *gpu; kjit_module *module; int *wrong, got = 0;\n"
                           "KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
                           "KJIT_CHECK(k_load(gpu, &(kjit_module_desc){.path = \"k.cu\"}, &module));\n"
                           "KJIT_CHECK(kjit_upload(gpu, &wrong, &got, 1));\n%s"
                           "KJIT_CHECK(kjit_copy(gpu, &got, wrong, 1));\n"
                           "if (got) printf(\"m%%d is wrong\", got - 1);\nkjit_device_close(gpu);\n}\n",
                           sample.writes.data));
    kjit_buffer_free(&sample.types);
    kjit_buffer_free(&sample.reads);
    kjit_buffer_free(&sample.writes);
    ck_assert_str_eq(SUCCEEDS("kjit header k.cu -o k.h && " CC " host.c -o host" LINK " && ./host"), "");
}
