// Tensor-core instructions against a GPU's recorded answers. Small integers show each layout exactly, and
// fractions show that floating sums are within the stated bound.
#include "device/differential/recording.h"
#include "emulator/families/floating.h"
#include "support/test.h"

#include <math.h>

// The input has an area for each of A, B and C. A and B are in shared memory too.
enum { AREA = 16384, MOST_CASES = 256 };
enum fill { COUNTING, INTEGERS, FRACTIONS };

struct product {
    const char *name, *ptx;
    const char *types[3];
    enum fill fill;
    int threads, words, depth;
};

static struct product cases[MOST_CASES];
static size_t case_count;

static int bits_of(const char *type) {
    return *type == 'e' ? 8 : (int)strtol(type + strcspn(type, "0123456789"), NULL, 10);
}

static uint64_t element(const char *type, enum fill fill, uint32_t index) {
    uint32_t random = recording_random(index);
    if (fill == COUNTING) return bits_of(type) == 8 ? index % AREA % 251 : index % AREA;
    if (*type == 's' || *type == 'u')
        return fill == FRACTIONS || bits_of(type) == 8 ? random | (random & 1 ? 0x7fff0000 : 0)
                                                       : random % 1000;
    double value = fill == INTEGERS ? (double)(random % 9) - 4 : (double)random * 0x1p-31 - 1;
    enum float_format format = *type == 'e'          ? (type[1] == '4' ? FLOAT_E4M3 : FLOAT_E5M2)
                               : *type == 'b'        ? FLOAT_BF16
                               : bits_of(type) == 16 ? FLOAT_F16
                               : bits_of(type) == 32 ? FLOAT_F32
                                                     : FLOAT_F64;
    return kjit_real_encode(format, kjit_real_decode(FLOAT_F64, f64_bits(value), 0), ROUND_NEAREST);
}

// Registers are named for their area, or d. Those of 64 bits have a capital.
static const char *list(char name, int count) {
    const char *text = "";
    for (int i = 0; i < count; i++) text = test_format("%s%s%c%d", text, i ? ", " : "", name, i);
    return test_format("{%s}", text);
}

static const char *transfers(char name, int count) {
    const char *text = "";
    int size = name < 'a' ? 8 : 4, area = (name | 32) - 'a';
    for (int i = 0; i < count; i++)
        text = area == 3 ? test_format("%s st.b%d [own+%d], %c%d;", text, 8 * size, i * size, name, i)
                         : test_format("%s ld.b%d %c%d, [own+%d];", text, 8 * size, name, i,
                                       area * AREA + i * size);
    return test_format("mad.wide.u32 own, t, %d, %s;%s", count * size, area == 3 ? "out" : "in", text);
}

static char named(char name, const char *type) {
    return (char)(bits_of(type) == 64 ? name & ~32 : name);
}

static void add(struct product it) {
    ck_assert_uint_lt(case_count, MOST_CASES);
    it.name = test_format("%s%s", it.name, it.fill == FRACTIONS ? ", fractions" : "");
    cases[case_count++] = it;
}

static double bound_of(const struct product *it) {
    const char *sum = it->types[2];
    if (it->fill != FRACTIONS || *sum == 's' || bits_of(sum) == 64) return 0;
    // The magnitudes of the products and of C add up to less than this.
    double magnitudes = it->depth + 1;
    return magnitudes * (bits_of(sum) == 16 ? 0x1p-10 : *it->types[0] == 'e' ? 0x1p-13 : 0x1p-23);
}

static void run_all(const char *name) {
    static unsigned char input[3 * AREA];
    struct buffer code = {0};
    kjit_module *module;
    unsigned char *in;
    uint32_t *out;
    kjit_buffer_format(
        &code,
        "#define CASE(name, ptx) __global__ void name(const uint4 *in, void *out) { __shared__ "
        "__align__(1024) uint4 copy[%d];"
        "for (int i = threadIdx.x; i < sizeof copy / 16; i += blockDim.x) copy[i] = in[i];"
        "asm volatile(\"fence.proxy.async;\" ::: \"memory\"); __syncthreads();"
        "asm volatile(\"{ .reg .b32 a<8>, b<8>, c<8>, d<128>, t, s, at; .reg .f64 A<8>, B<4>, C<4>, D<4>; "
        ".reg .b64 in, out, own, x, y;"
        ".reg .pred p; mov.b64 in, %%0; mov.b64 out, %%1; mov.b32 t, %%2; mov.b32 s, %%3;\" ptx \"}\""
        ":: \"l\"(in), \"l\"(out), \"r\"(threadIdx.x), \"r\"(unsigned(__cvta_generic_to_shared(copy))) : "
        "\"memory\"); }\n",
        2 * AREA / 16);
    for (size_t i = 0; i < case_count; i++)
        kjit_buffer_format(&code, "CASE(k%zu, \"%s\")\n", i, cases[i].ptx);
    OK(module_load_or_build(test_device(),
                            &(kjit_module_desc){.name = name, .code = code.data, .arch = "sm_90a"}, &module));
    kjit_buffer_free(&code);
    OK(kjit_alloc(test_device(), &in, sizeof input));
    OK(kjit_alloc(test_device(), &out, AREA));
    struct recording recording = recording_begin(name);
    for (const struct product *it = cases; it < cases + case_count; it++) {
        for (uint32_t area = 0; area < 3; area++)
            for (uint32_t size = (uint32_t)bits_of(it->types[area]) / 8, i = 0; i < AREA / size; i++)
                memcpy(input + (size_t)area * AREA + (size_t)i * size,
                       &(uint64_t){element(it->types[area], it->fill, area * AREA + i)}, size);
        OK(kjit_copy(test_device(), in, input, sizeof input));
        OK(kjit_zero(test_device(), out, AREA));
        OK(kjit_launch(module, test_format("k%td", it - cases),
                       KJIT_CONFIG(.grid = {1}, .block = {it->threads}), (void *)in, out));
        recording_compare(&recording, it->name, out, (size_t)it->words, bits_of(it->types[2]), bound_of(it));
    }
    recording_end(&recording);
}

static const struct form_of_mma {
    int m, k;
    const char *options, *d, *a, *b;
} MMA[] = {
    {16, 8, "row.col", "f16", "f16", "f16"},    {16, 8, "row.col", "f32", "f16", "f16"},
    {16, 16, "row.col", "f16", "f16", "f16"},   {16, 16, "row.col", "f32", "f16", "f16"},
    {16, 8, "row.col", "f32", "bf16", "bf16"},  {16, 16, "row.col", "f32", "bf16", "bf16"},
    {16, 4, "row.col", "f32", "tf32", "tf32"},  {16, 8, "row.col", "f32", "tf32", "tf32"},
    {8, 4, "row.col", "f64", "f64", "f64"},     {16, 4, "row.col", "f64", "f64", "f64"},
    {16, 8, "row.col", "f64", "f64", "f64"},    {16, 16, "row.col", "f64", "f64", "f64"},
    {8, 16, "row.col", "s32", "s8", "u8"},      {16, 16, "row.col", "s32", "u8", "u8"},
    {16, 32, "row.col", "s32", "s8", "s8"},     {16, 32, "row.col.satfinite", "s32", "u8", "u8"},
    {16, 32, "row.col", "f32", "e4m3", "e5m2"}, {16, 32, "row.col", "f32", "e5m2", "e4m3"},
    {16, 16, "row.col", "f32", "e4m3", "e4m3"}, {16, 32, "row.col", "f16", "e4m3", "e4m3"},
    {8, 4, "row.col", "f32", "f16", "f16"},     {8, 4, "col.row", "f32", "f16", "f16"},
    {8, 4, "row.row", "f16", "f16", "f16"},     {8, 4, "col.col", "f16", "f16", "f16"},
};

static int registers_for(int elements, const char *type) {
    return bits_of(type) == 64 ? elements / 32 : elements * bits_of(type) / 32 / 32;
}

DEVICE_TEST(mma_and_the_moves_of_matrices) {
    for (const struct form_of_mma *it = MMA; it < MMA + COUNT_OF(MMA); it++) {
        int copies = it->m == 8 && bits_of(it->a) == 16 ? 4 : 1;
        int na = registers_for(copies * it->m * it->k, it->a), nb = registers_for(copies * 8 * it->k, it->b),
            nc = registers_for(copies * it->m * 8, it->d);
        char a = named('a', it->a), b = named('b', it->a), c = named('c', it->a), d = named('d', it->a);
        const char *opcode = test_format("mma.sync.aligned.m%dn8k%d.%s.%s.%s.%s.%s", it->m, it->k,
                                         it->options, it->d, it->a, it->b, it->d);
        const char *ptx =
            test_format("%s%s%s %s %s, %s, %s, %s; %s", transfers(a, na), transfers(b, nb), transfers(c, nc),
                        opcode, list(d, nc), list(a, na), list(b, nb), list(c, nc), transfers(d, nc));
        for (enum fill fill = INTEGERS; fill <= FRACTIONS; fill++)
            add((struct product){
                opcode, ptx, {it->a, it->b, it->d}, fill, 32, 32 * nc * (d == 'D' ? 2 : 1), it->k});
    }
    for (int i = 0; i < 6; i++) {
        int count = 1 << i / 2;
        const char *form =
            test_format("matrix.sync.aligned.m8n8.x%d%s.shared.b16", count, i % 2 ? ".trans" : "");
        const char *scattered = "xor.b32 at, t, 5; mad.lo.u32 at, at, 48, s;";
        add((struct product){
            test_format("ld%s", form),
            test_format("%s ld%s %s, [at+16]; %s", scattered, form, list('d', count), transfers('d', count)),
            {"b16", "b16", "b16"},
            COUNTING,
            32,
            .words = 32 * count});
        add((struct product){test_format("st%s", form),
                             test_format("%s%s st%s [at+16], %s; bar.sync 0; mad.lo.u32 at, t, 48, s; "
                                         "ld.shared.v4.b32 %s, [at+16]; %s",
                                         transfers('c', count), scattered, form, list('c', count),
                                         list('d', 4), transfers('d', 4)),
                             {"b16", "b16", "u16"},
                             COUNTING,
                             32,
                             .words = 128});
    }
    add((struct product){"movmatrix",
                         test_format("%s movmatrix.sync.aligned.m8n8.trans.b16 d0, a0; %s", transfers('a', 1),
                                     transfers('d', 1)),
                         {"b16", "b16", "b16"},
                         COUNTING,
                         32,
                         .words = 32});
    run_all("mma");
}

static const struct form_of_wmma {
    int m, n, k;
    const char *input, *sum;
} WMMA[] = {
    {16, 16, 16, "f16", "f32"},  {32, 8, 16, "f16", "f32"},  {8, 32, 16, "f16", "f32"},
    {16, 16, 16, "f16", "f16"},  {32, 8, 16, "f16", "f16"},  {8, 32, 16, "f16", "f16"},
    {16, 16, 16, "bf16", "f32"}, {32, 8, 16, "bf16", "f32"}, {8, 32, 16, "bf16", "f32"},
    {16, 16, 16, "s8", "s32"},   {32, 8, 16, "u8", "s32"},   {8, 32, 16, "s8", "s32"},
    {16, 16, 8, "tf32", "f32"},  {8, 8, 4, "f64", "f64"},
};

static void add_wmma(const struct form_of_wmma *it, const char *layout, const char *other) {
    const char *shape = test_format("m%dn%dk%d", it->m, it->n, it->k),
               *types[] = {it->input, it->input, it->sum}, *loads = "";
    bool is_half = strcmp(it->input, "f16") == 0;
    int counts[] = {is_half ? 8 : registers_for(it->m * it->k, it->input),
                    is_half ? 8 : registers_for(it->n * it->k, it->input),
                    registers_for(it->m * it->n, it->sum)};
    int wide = bits_of(it->sum) == 64 ? 2 : 1, words = it->m * it->n * bits_of(it->sum) / 32;
    char d = named('d', it->sum);
    for (int i = 0; i < 3; i++) {
        const char *load =
            test_format("wmma.load.%c.sync.aligned.%s.%s", 'a' + i, i == 1 ? other : layout, shape);
        loads = test_format("%s %s%s.%s %s, [%s+%d], 48;", loads, load, i < 2 ? ".shared" : "", types[i],
                            list(named((char)('a' + i), it->sum), counts[i]), i < 2 ? "s" : "in", i * AREA);
        add((struct product){
            test_format("%s.%s for %s", load, types[i], types[2 - i / 2 * 2]),
            test_format("%s.%s %s, [in]; %s", load, types[i], list(d, counts[i]), transfers(d, counts[i])),
            {types[i], "b32", "b32"},
            COUNTING,
            32,
            .words = 32 * counts[i] * wide});
    }
    const char *opcode = test_format("wmma.mma.sync.aligned.%s.%s.%s.%s%s.%s", layout, other, shape, it->sum,
                                     is_half ? "" : test_format(".%s.%s", it->input, it->input), it->sum);
    const char *ptx = test_format("%s %s %s, %s, %s, %s; wmma.store.d.sync.aligned.%s.%s.%s [out], %s;",
                                  loads, opcode, list(d, counts[2]), list(named('a', it->sum), counts[0]),
                                  list(named('b', it->sum), counts[1]), list(named('c', it->sum), counts[2]),
                                  other, shape, it->sum, list(d, counts[2]));
    add((struct product){opcode,
                         ptx,
                         {it->input, it->input, it->sum},
                         *layout == 'r' ? INTEGERS : FRACTIONS,
                         32,
                         words,
                         it->k});
}

DEVICE_TEST(wmma) {
    for (const struct form_of_wmma *it = WMMA; it < WMMA + COUNT_OF(WMMA); it++) {
        add_wmma(it, "row", "col");
        add_wmma(it, "col", "row");
    }
    run_all("wmma");
}

// `swizzle` is as a descriptor codes it. `rest` follows the operands.
static const struct form_of_wgmma {
    int n;
    const char *d, *a, *b, *rest;
    int swizzle, start, base;
    bool from_registers;
} WGMMA[] = {
#define EACH_SWIZZLE(...)                                                                    \
    {__VA_ARGS__, .swizzle = 0}, {__VA_ARGS__, .swizzle = 1}, {__VA_ARGS__, .swizzle = 2}, { \
        __VA_ARGS__, .swizzle = 3                                                            \
    }
    EACH_SWIZZLE(24, "f32", "f16", "f16", "p, 1, 1, 0, 0"),
    EACH_SWIZZLE(16, "f16", "f16", "f16", "p, -1, 1, 1, 1"),
    EACH_SWIZZLE(8, "f32", "tf32", "tf32", "0, 1, -1"),
    {128, "f16", "f16", "f16", "p, 1, 1, 0, 1", .swizzle = 1},
    {8, "f32", "bf16", "bf16", "p, 1, 1, 0, 0", 1, .start = 96},
    {8, "f32", "bf16", "bf16", "p, 1, 1, 0, 0", 1, .start = 384},
    {8, "f32", "bf16", "bf16", "p, 1, 1, 0, 0", 1, .start = 384, .base = 3},
    {16, "f32", "bf16", "bf16", "p, -1, 1, 1", 2, .from_registers = true},
    {8, "f32", "tf32", "tf32", "p, 1, 1", .from_registers = true},
    {8, "f32", "e4m3", "e5m2", "p, 1, 1", .swizzle = 1},
    {8, "f16", "e5m2", "e4m3", "p, 1, 1", .from_registers = true},
    {16, "s32", "s8", "u8", "p", .swizzle = 2},
    {8, "s32", "u8", "s8", "p", .from_registers = true},
};

static const char *descriptor(const struct form_of_wgmma *it, char name, int area) {
    const uint64_t leading = 2048, stride = 1024;
    return test_format("add.u32 at, s, %d; bfe.u32 at, at, 4, 14; cvt.u64.u32 %c, at; or.b64 %c, %c, %#llx;",
                       area * AREA + it->start, name, name, name,
                       (unsigned long long)(leading >> 4 << 16 | stride >> 4 << 32 |
                                            (uint64_t)it->base << 49 | (uint64_t)it->swizzle << 62));
}

DEVICE_TEST(wgmma) {
    for (const struct form_of_wgmma *it = WGMMA; it < WGMMA + COUNT_OF(WGMMA); it++) {
        int count = registers_for(16 * it->n, it->d), k = 256 / bits_of(it->a);
        const char *opcode = test_format("wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s", it->n, k, it->d,
                                         it->a, it->b),
                   *start = "";
        for (int i = 0; i < count; i++) start = test_format("%s mov.b32 d%d, c%d;", start, i, i % 8);
        const char *ptx =
            test_format("%s%s%s%s%s setp.ne.u32 p, s, 1; wgmma.fence.sync.aligned; %s %s, %s, y, %s; "
                        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; %s",
                        transfers('a', 4), transfers('c', 8), start, descriptor(it, 'x', 0),
                        descriptor(it, 'y', 1), opcode, list('d', count),
                        it->from_registers ? list('a', 4) : "x", it->rest, transfers('d', count));
        const char *name = test_format("%s %s, %s, swizzle %d from %d, base %d", opcode,
                                       it->from_registers ? "registers" : "shared", it->rest, it->swizzle,
                                       it->start, it->base);
        add((struct product){name, ptx, {it->a, it->b, it->d}, INTEGERS, 128, 128 * count, k});
        if (it->n <= 16 && !it->start && (it->from_registers || it->swizzle == 1))
            add((struct product){name, ptx, {it->a, it->b, it->d}, FRACTIONS, 128, 128 * count, k});
    }
    run_all("wgmma");
}
