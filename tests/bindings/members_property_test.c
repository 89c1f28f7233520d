// Random structs, each declared for the device and three times for the host: alike, spelled another way, and
// with one member of the wrong kind. A program built under strict warnings, as C and as C++, passes each by
// value, by pointer, in a copy and into a variable. Its compiler is this build's, which is gcc in one preset
// and clang in another.
#include "bindings/programs.h"

#include "base/buffer.h"

#include <stdlib.h>

enum { STRUCTS = 30, MOST_MEMBERS = 5 };

#ifdef __clang__
enum { IS_CLANG = 1 };
#else
enum { IS_CLANG = 0 };
#endif

static const struct {
    const char *device, *host, *wrong;
} SCALARS[] = {
    {"float", "float", "int"},
    {"int", "int", "float"},
    {"double", "double", "long"},
    {"unsigned long", "unsigned long", "double"},
    {"float *", "float *", "double"},
    {"double", "double", "two_ints"},
    {"float *", "float *", "two_ints"},
    {"short", "short", NULL},
    {"bool", "bool", NULL},
    {"char", "char", NULL},
    {"__half", "unsigned short", NULL},
    {"float2", "pair", NULL},
    {"float2", "complex_pair", NULL},
    {"Either", "Either", NULL},
};

enum { WRONG_KINDS = 7 };

// Members that a fill could trip over. Where the device's is NULL, the two share the definition.
static const struct oddity {
    const char *host, *device;
    bool is_cxx, is_last;
    bool trips_fill; // It does not compile unless KJIT_MEMBERS is 0.
} ODDITIES[] = {
    {.host = "void *_Atomic odd; ", "void *odd; "},
    {.host = "_Atomic int odd; ", "int odd; "},
    {.host = "_Atomic pair odd; ", "float2 odd; ", .trips_fill = IS_CLANG},
    {.host = "__extension__ __int128 odd; ", "__int128 odd; "},
    {.host = "const struct { const float f; } odd; ", "float odd; "},
    {.host = "__extension__ struct { } odd; ", "", .trips_fill = true},
    {.host = "__extension__ struct { unsigned : 8; } odd; ", "char odd; ", .trips_fill = true},
    {.host = "__extension__ char odd[0]; ", "", .trips_fill = true},
    {.host = "char odd[]; ", "", .is_last = true, .trips_fill = true},
    {.host = "__extension__ struct { struct { struct { } e[2]; } in; } odd; ", "", .trips_fill = true},
    {.host = "Span odd; ", .is_cxx = true},
    {.host = "Splat odd; ", .is_cxx = true},
    {.host = "Picky odd; ", .is_cxx = true},
    {.host = "Viewer odd[2]; ", .is_cxx = true},
    {.host = "Empty odd; ", .is_cxx = true},
    {.host = "Splat odd; int preset = 7; ", .is_cxx = true},
    {.host = "__extension__ char odd[0]; ", "", .is_cxx = true},
    {.host = "__extension__ char odd[]; ", "", .is_cxx = true, .is_last = true},
};

static const char CLASSES[] =
    "struct Empty {};\n"
    "struct Span { float *p; long n; Span() = default;\n"
    "  template <class C> constexpr Span(C &&c) : p(c.data()), n(c.size()) {} };\n"
    "struct Viewer { float *p; Viewer() = default; template <class C> Viewer(const C &c) : p(c.data()) {} "
    "};\n"
    "struct Splat { float x, y; Splat() = default; template <class T> constexpr Splat(T a) : x(a), y(a) {} "
    "};\n"
    "struct Picky { float x; Picky() = default;\n"
    "  template <class T, class = decltype(float(T()))> Picky(T a) : x(a.value()) {} };\n";

enum { DEVICE, ALIKE, RESPELLED, WRONG, SPELLINGS };

struct maker {
    unsigned short seed[3];
    struct buffer text[SPELLINGS];
    int names;
    bool has_wrong, has_name;
};

static int below(struct maker *maker, size_t limit) {
    return (int)((size_t)nrand48(maker->seed) % limit);
}

static void add_to_all(struct maker *maker, const char *text) {
    for (int i = 0; i < SPELLINGS; i++) kjit_buffer_text(&maker->text[i], text);
}

static void add_scalar(struct maker *maker, int which, int length, bool may_be_wrong) {
    int name = maker->names++;
    const char *bound = length ? test_format("[%d]", length) : "", *host = SCALARS[which].host;
    bool is_wrong = may_be_wrong && !length && !maker->has_wrong && SCALARS[which].wrong;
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
        } else if (form == 8 && !maker->has_name) {
            maker->has_name = true;
            add_to_all(maker, "char name[64]; ");
        } else {
            add_scalar(maker, below(maker, COUNT_OF(SCALARS)), form < 4 ? 1 + below(maker, 3) : 0, true);
        }
    }
}

static const char PROGRAM[] =
    "#include <kjit/kjit.h>\n"
    "#include <string.h>\n"
    "typedef union Either { int i; float f; } Either;\n"
    "typedef struct { float x __attribute__((aligned(8))), y; } pair;\n"
    "typedef struct { __extension__ float _Complex z __attribute__((aligned(8))); } complex_pair;\n"
    "typedef struct { int a __attribute__((aligned(8))), b; } two_ints;\n"
    "static kjit_device *gpu; static kjit_module *mod; static kjit_config one; static void *room;\n"
    "#define EXPECT(wanted, call) if ((call) != wanted) printf(\"%s: %s\\n\", #call, wanted != 0 ? \"taken\" "
    ": "
    "kjit_last_error())\n"
    "#define TRY(wanted, T, n) { static T v; EXPECT(wanted, kjit_launch(mod, \"value\" #n, &one, v)); "
    "EXPECT(wanted, kjit_launch(mod, \"pointer\" #n, &one, (T *)room)); "
    "EXPECT(wanted, kjit_global_write(mod, \"variable\" #n, &v, 1)); "
    "EXPECT(wanted, kjit_copy(gpu, (Alike##n *)room, &v, 1)); }\n";

static const struct program {
    const char *compiler;
    bool is_cxx, has_oddities, is_unfilled;
} PROGRAMS[] = {
    {.compiler = CC},
    {.compiler = CC " -DKJIT_MEMBERS=0", .is_unfilled = true},
    {.compiler = CXX, .is_cxx = true},
    {.compiler = CC, .has_oddities = true},
    {.compiler = CC " -DKJIT_MEMBERS=0", .has_oddities = true, .is_unfilled = true},
    {.compiler = CXX, .is_cxx = true, .has_oddities = true},
};

static bool suits(const struct program *program, const struct oddity *oddity) {
    return oddity->is_cxx == program->is_cxx && (program->is_unfilled || !oddity->trips_fill);
}

static void make_plain_struct(struct maker *maker) {
    add_members(maker, 0);
    if (!maker->has_wrong) add_scalar(maker, below(maker, WRONG_KINDS), 0, true);
}

// Each oddity comes first, then among floats alone, and then among any members.
static void make_odd_struct(struct maker *maker, const struct oddity *oddity, int round) {
    if (round == 2) add_members(maker, 0);
    if (round == 1 || oddity->is_last) add_scalar(maker, 0, 0, false);
    kjit_buffer_text(&maker->text[DEVICE], oddity->device ? oddity->device : oddity->host);
    kjit_buffer_text(&maker->text[ALIKE], oddity->host);
    if (round == 2 && !oddity->is_last) add_members(maker, 0);
    if (!oddity->is_last) add_scalar(maker, 0, 0, false);
}

EMULATOR_TEST_EACH(right_structs_are_taken_and_wrong_ones_refused, PROGRAMS) {
    const struct program *program = &PROGRAMS[_i];
    SKIP_UNLESS(!program->is_cxx || test_has_nvcc(), "nvcc"); // The classes have host functions.
    const char *classes = program->is_cxx ? CLASSES : "";
    struct maker maker = {.seed = {13, (unsigned short)_i}};
    struct buffer device = {0}, types = {0}, calls = {0};
    kjit_buffer_format(&device, "#include <cuda_fp16.h>\nunion Either { int i; float f; };\n%s", classes);
    kjit_buffer_text(&types, classes);
    for (int n = 0; n < (program->has_oddities ? 3 * (int)COUNT_OF(ODDITIES) : STRUCTS); n++) {
        maker.has_wrong = maker.has_name = false;
        if (!program->has_oddities)
            make_plain_struct(&maker);
        else if (suits(program, &ODDITIES[n / 3]))
            make_odd_struct(&maker, &ODDITIES[n / 3], n % 3);
        else
            continue;
        kjit_buffer_format(&device,
                           "struct S%d { %s}; __device__ S%d variable%d{};\n"
                           "__global__ void value%d(S%d) {} __global__ void pointer%d(S%d *) {}\n",
                           n, kjit_buffer_string(&maker.text[DEVICE]), n, n, n, n, n, n);
        static const char *const NAMES[] = {"", "Alike", "Respelled", "Wrong"};
        int last = program->has_oddities ? ALIKE : program->is_unfilled ? RESPELLED : WRONG;
        for (int i = ALIKE; i <= last; i++) {
            kjit_buffer_format(&types, "__extension__ typedef struct %s%d { %s} %s%d;\n", NAMES[i], n,
                               kjit_buffer_string(&maker.text[i]), NAMES[i], n);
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
    ck_assert_str_eq(SUCCEEDS("%s use.c -o use" LINK " && ./use | head -c 1500", program->compiler),
                     "done\n");
}

TEST(a_struct_that_cannot_be_filled_says_how_to_go_on) {
    test_write("use.c",
               "#include <kjit/kjit.h>\n"
               "struct S { float *p; __extension__ char none[0]; int n; };\n"
               "kjit_status f(kjit_module *m, struct S *s);\n"
               "kjit_status f(kjit_module *m, struct S *s) { return kjit_launch(m, \"k\", 0, s); }\n");
    SUCCEEDS(CC " -DKJIT_MEMBERS=0 -c use.c");
    CONTAINS(SUCCEEDS("! " CC " -c use.c >log 2>&1 && cat log"), "define KJIT_MEMBERS as 0");
}

EMULATOR_TEST(numbers_are_compared_even_where_structs_are_not) {
    test_write("m.cu", "struct Log { char name[64]; float m[4][4], dt; }; __global__ void logs(Log *) {}\n"
                       "__global__ void pairs(float2 *) {}\n");
    test_write(
        "use.c",
        "#include <kjit/kjit.h>\n"
        "#define TRY(k, ...) printf(\"%d\", !kjit_launch(m, k, KJIT_CONFIG(.threads = {1}), "
        "(__VA_ARGS__)0))\n"
        "typedef float two_floats __attribute__((vector_size(8)));\n"
        "typedef short four_shorts __attribute__((vector_size(8)));\n"
        "struct right { char name[64]; float m[16], dt; };\n"
        "struct wrong { char name[64]; float m[16]; int dt; };\n"
        "int main(void) { kjit_device *gpu; kjit_module *m; KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
        "KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = \"m.cu\"}, &m));\n"
        "TRY(\"pairs\", float (*)[2]); TRY(\"pairs\", float _Complex *); TRY(\"pairs\", two_floats *);\n"
        "TRY(\"pairs\", int (*)[2]); TRY(\"pairs\", double (*)[1]); TRY(\"pairs\", four_shorts *);\n"
        "TRY(\"logs\", struct right *); TRY(\"logs\", struct wrong *); kjit_device_close(gpu); }\n");
    ck_assert_str_eq(SUCCEEDS(CC " use.c -o use" LINK " && ./use"), "11100010");
    ck_assert_str_eq(SUCCEEDS(CC " -DKJIT_MEMBERS=0 use.c -o use" LINK " && ./use"), "11100011");
}

static const int FLOATS[] = {4, 126, 254, 8000};

TEST_EACH(a_place_costs_little_whatever_the_struct_s_size, FLOATS) {
    struct buffer text = {0};
    kjit_buffer_format(&text, "#include <kjit/kjit.h>\nstruct P { float dt; int n; float w[%d]; };\n",
                       FLOATS[_i]);
    for (int i = 0; i < 20; i++)
        kjit_buffer_format(
            &text, "int f%d(kjit_module *m, struct P *p) { return kjit_launch(m, \"k%d\", 0, p); }\n", i, i);
    test_write("many.c", kjit_buffer_string(&text));
    kjit_buffer_free(&text);
    const char *const flags[] = {"-O2", "-O0 -DKJIT_MEMBERS=0"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *bytes =
            SUCCEEDS(HOST_CC " %s -I'" SOURCE_DIR "/include' -c many.c && wc -c <many.o", flags[i]);
        ck_assert_int_le(strtol(bytes, NULL, 10), 20 * 2048);
    }
}
