// A decoded instruction, and the tables that say how each is written and what it does.
#ifndef KJIT_EMULATOR_INSTRUCTION_H
#define KJIT_EMULATOR_INSTRUCTION_H

#include "base/buffer.h"
#include "ptx/types.h"

#include <stdint.h>

enum { LANES = PTX_WARP_SIZE, MAX_OPERANDS = 18, MAX_TYPES = 4, MAX_LISTS = 4, ROW_ALIGNMENT = 64 };
#define ALL_LANES UINT32_MAX

// clang-format off
// The modifiers that some instruction asks about. A form may accept others, which then have no effect.
#define PTX_WORDS(X)                                                                                   \
    X(rn) X(rz) X(rm) X(rp) X(rna) X(rni) X(rzi) X(rmi) X(rpi) X(ftz) X(sat) X(satfinite) X(relu)      \
    X(approx) X(full) X(NaN) X(xorsign) X(abs) X(lo) X(hi) X(wide) X(cc) X(wrap) X(clamp) X(l) X(r)    \
    X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(ls) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) X(num)   \
    X(nan) X(and) X(or) X(xor) X(shiftamt) X(f4e) X(b4e) X(rc8) X(ecl) X(ecr) X(rc16) X(finite)        \
    X(infinite) X(number) X(notanumber) X(normal) X(subnormal) X(s2) X(u2) X(s4) X(u4)                 \
    X(global) X(shared) X(local) X(const) X(param) X(to) X(v2) X(v4) X(v8) X(volatile) X(relaxed)      \
    X(acquire) X(release) X(acq_rel) X(cg) X(cv) X(add) X(inc) X(dec) X(min) X(max) X(exch) X(cas)     \
    X(up) X(down) X(bfly) X(all) X(any) X(uni) X(ballot) X(popc) X(arrive) X(red) X(aligned)           \
    X(parity) X(noinc) X(arrive_drop) X(cache_hint) X(cta) X(cluster) X(wt) X(read) X(expect_tx)       \
    X(trans) X(multicast) X(a) X(b) X(c) X(g) X(a1d) X(a2d) X(zero) X(in_cluster) X(nc)

enum ptx_word {
#define X(name) WORD_##name,
    PTX_WORDS(X)
#undef X
    WORD_COUNT
};
// clang-format on

// What arithmetic sees of a warp. A row holds one value for each lane, 64 bits wide whatever its type.
// The bits above a value's type mean nothing, so a reader drops them. A predicate is bit 0.
struct rows {
    uint64_t *banks[2]; // Registers and constants.
    uint32_t carry;     // The carry flag of each lane.
};

struct instruction;

// Acts for the lanes whose bits are set in `lanes`, which is never 0.
typedef void instruction_run(struct rows *rows, const struct instruction *in, uint32_t lanes);

// Registers in braces, of which there may be more than an instruction has room for.
struct row_list {
    uint32_t *rows;
    uint32_t count;
};

struct instruction {
    instruction_run *run;
    uint32_t operands[MAX_OPERANDS]; // Rows, in the order written. A vector has one for each element.
    uint32_t guard;
    uint8_t operand_count;
    uint8_t written;          // How many of them, at the start, are destinations.
    uint8_t addresses;        // A bit for each of the first eight that is an address.
    uint8_t types[MAX_TYPES]; // In the order written.
    uint8_t columns;          // A bit for each of its .row and .col that is a .col.
    uint8_t propagation;      // How unwritten bits pass through it.
    uint16_t shape[3];        // As in .m16n8k16, or in the first as in .2d.
    uint8_t space;            // These two are kept for loads and stores.
    bool is_strong;
    bool is_users;           // Its place is in the user's own source.
    bool trusts_shuffles;    // Its own file does, wherever it was inlined.
    bool is_in_memcpy_async; // Or in what was inlined there.
    bool is_steered;         // What an atomic or a flag gave may decide whether a thread gets here.
    bool decides;            // What it reads from memory may decide a branch.
    bool orders_some;        // It can put some of a block's warps in order, and leave out others.
    bool is_ignored;         // No instruction names its one result.
    bool guarded, guard_negated;
    bool ends_run;        // Lanes may part or meet after it.
    bool reads_predicate; // Some source is a predicate register.
    bool has_address;
    uint8_t lists;       // How many `extra` holds.
    bool is_load;        // From shared or global memory, into registers.
    bool is_read_only;   // It reads through a cache that this launch's writes do not reach.
    bool is_async_proxy; // Its accesses go round what threads have written, unless they make a proxy fence.
    bool may_be_dead, passes_on, follows_loads; // As ptx/uses.c has it.
    bool has_prologue;                          // It is guarded, or follows loads.
    bool narrow_address;                        // Its address is in a 32-bit register.
    uint32_t detail;                            // Whatever its form's `prepare` worked out.
    uint32_t place;                             // In the source, as an index into its program's places.
    uint32_t text_at;                           // Of its opcode, in the PTX.
    uint32_t rank; // Of lanes that have parted, those at the lowest rank run first.
    uint64_t words[(WORD_COUNT + 63) / 64];
    uint64_t offset;   // Added to its address; or a branch's target.
    const void *extra; // What a call, a branch table or a refusal needs; or its lists.
};

#define HAS(in, word) ((bool)((in)->words[WORD_##word / 64] >> (WORD_##word % 64) & 1))

// One way to write an instruction. The first form that fits is taken.
struct form {
    // The name, then groups of modifiers, which may be written in any order: "add rn|rz? sat? f32".
    // Exactly one of each group is needed, or at most one where the group ends in '?'. A '#' is any number.
    const char *syntax;
    // A letter for each operand. Those after a '?' may be left out.
    //   d        a destination           D  "d" or "d|p", which always takes two rows
    //   0, 1, 2  a source of that one of the instruction's types
    //   u        an integer source       p  a predicate source, which may be negated
    //   w, v     a destination or source of type 0, or a vector of them in braces
    //   a        an address in brackets  l  a label
    //   t        a table of labels       c  all that a call takes
    //   R, r     a list of destinations or sources, of any type      k  "[handle, {list}]"
    const char *operands;
    instruction_run *run;
    // Optional. Runs once, after decoding, and may set `detail` or pick a quicker `run`. False refuses it.
    bool (*prepare)(struct instruction *in);
};

struct family {
    const char *title; // For the manual.
    const struct form *forms;
    size_t count;
};

#define FAMILY(name, title, forms) const struct family kjit_emu_##name = {title, forms, COUNT_OF(forms)}

static inline uint64_t *row_of(const struct rows *rows, uint32_t operand) {
    return rows->banks[operand & 1] + (operand & ~1U);
}

#define ROW(index) row_of(rows, in->operands[index])

#define LIST(index) (((const struct row_list *)in->extra)[index])

#define EACH_LANE(lane, lanes)                                                          \
    for (uint32_t lane##_left = (lanes), lane; /* NOLINT(bugprone-macro-parentheses) */ \
         lane##_left && ((lane) = (uint32_t)__builtin_ctz(lane##_left), true);          \
         lane##_left &= lane##_left - 1)

// Defines an instruction_run that sets operand 0 to an expression of `in` and of `a`, `b`, `c` and `d`:
// operands 1 to 4, cast to `type`.
#define LANEWISE(name, type, ...)                                                                      \
    static inline uint64_t name##_lane(const struct instruction *in, type a, type b, type c, type d) { \
        (void)in, (void)a, (void)b, (void)c, (void)d;                                                  \
        return (uint64_t)(__VA_ARGS__);                                                                \
    }                                                                                                  \
    static void name(struct rows *rows, const struct instruction *in, uint32_t lanes) {                \
        uint64_t *to = ROW(0);                                                                         \
        const uint64_t *a = ROW(1), *b = ROW(2), *c = ROW(3), *d = ROW(4);                             \
        EACH_LANE(i, lanes) to[i] = name##_lane(in, (type)a[i], (type)b[i], (type)c[i], (type)d[i]);   \
    }

#define INLINED static inline __attribute__((always_inline))

// Defines a function that calls NAME_inlined, compiled for any CPU, and for each width of vectors.
#ifdef __x86_64__
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_CPU(features, variant, name, parameters, arguments)      \
    __attribute__((features)) static void name##variant parameters { \
        name##_inlined arguments;                                    \
    }
#define FOR_EACH_CPU(linkage, name, parameters, arguments)                                             \
    FOR_CPU(target("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma,bmi,bmi2,popcnt"), _with_avx512, name, \
            parameters, arguments)                                                                     \
    FOR_CPU(target("avx2,fma,bmi,bmi2,popcnt"), _with_avx2, name, parameters, arguments)               \
    FOR_CPU(noinline, _for_any, name, parameters, arguments)                                           \
    linkage void name parameters {                                                                     \
        __typeof__(name) *best = kjit_emu_vectors == VECTORS_AVX512 ? name##_with_avx512               \
                                 : kjit_emu_vectors == VECTORS_AVX2 ? name##_with_avx2                 \
                                                                    : name##_for_any;                  \
        best arguments;                                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)
#else
#define FOR_EACH_CPU(linkage, name, parameters, arguments) \
    linkage void name parameters {                         \
        name##_inlined arguments;                          \
    }
#endif

// The widest vectors that the CPU has. Tests lower it.
extern enum vectors { VECTORS_ANY, VECTORS_AVX2, VECTORS_AVX512 } kjit_emu_vectors;

#define RUN_FOR_EACH_CPU(name)                                                                     \
    FOR_EACH_CPU(static, name, (struct rows * rows, const struct instruction *in, uint32_t lanes), \
                 (rows, in, lanes))

// Before a loop whose rows are either apart or the same, so that it can be vectorised with no check.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" // Not every loop can be, for every CPU.
#define LANE_BY_LANE _Pragma("clang loop vectorize(assume_safety)")
#else
#define LANE_BY_LANE _Pragma("GCC ivdep") _Pragma("GCC unroll 8")
#endif

// LANEWISE for the commonest instructions: a full warp gets a loop that the compiler can vectorise.
#define VECTORISED(name, type, ...)                                                                         \
    LANEWISE(name##_some, type, __VA_ARGS__)                                                                \
    INLINED void name##_inlined(struct rows *rows, const struct instruction *restrict in, uint32_t lanes) { \
        const uint64_t *as = ROW(1), *bs = ROW(2), *cs = ROW(3);                                            \
        uint64_t *results = ROW(0);                                                                         \
        if (lanes != ALL_LANES) {                                                                           \
            name##_some(rows, in, lanes);                                                                   \
            return;                                                                                         \
        }                                                                                                   \
        LANE_BY_LANE for (int i = 0; i < LANES; i++) {                                                      \
            const type a = (type)as[i], b = (type)bs[i], c = (type)cs[i];                                   \
            (void)a, (void)b, (void)c;                                                                      \
            results[i] = (uint64_t)(__VA_ARGS__);                                                           \
        }                                                                                                   \
    }                                                                                                       \
    RUN_FOR_EACH_CPU(name)

// In memory that has ROW_ALIGNMENT bytes to spare.
static inline void *aligned_for_rows(void *memory) {
    return (char *)memory + (0 - (uintptr_t)memory) % ROW_ALIGNMENT;
}

static inline bool type_is_signed(unsigned type) {
    return kjit_ptx_types[type].kind == 's';
}

static inline bool type_is_float(unsigned type) {
    return kjit_ptx_types[type].kind == 'f';
}

// The low bits of `value` that `type` holds, extended to 64 as its sign asks.
static inline uint64_t extend(uint64_t value, unsigned type) {
    uint64_t top = (uint64_t)1 << ((type_bits(type) - 1) & 63), sign = top * type_is_signed(type);
    return ((value & (2 * top - 1)) ^ sign) - sign;
}

// Finds the forms for `opcode`, such as "add.rn.f32", one a call: `*cursor` starts at 0. Sets the types and
// words of `in`. NULL after the last.
const struct form *kjit_emu_next_form(struct bytes opcode, size_t *cursor, struct instruction *in);

// The first modifier of `opcode` that no form of its name has. Empty where there is none, or no such form.
struct bytes kjit_emu_unknown_modifier(struct bytes opcode);

// Writes every form as the manual lists them.
void kjit_emu_list_forms(struct buffer *out);

#endif
