// The kinds of operand that an instruction takes, and seeded values of each.
#ifndef KJIT_TESTS_OPERANDS_H
#define KJIT_TESTS_OPERANDS_H

#include <stddef.h>
#include <stdint.h>

struct kind {
    const char *name;
    int register_bits; // 1 for a predicate.
    int element_bits, elements;
    int fraction_bits;                   // 0 unless the elements are floating-point numbers.
    uint64_t (*special)(uint64_t *seed); // For a kind that is no PTX type, such as a shift's count.
};

// NULL if there is none of that name.
const struct kind *kind_named(const char *name, size_t length);

// The value of one element of a floating-point kind. The largest exponent is always infinity or NaN.
double kind_value(const struct kind *kind, uint64_t bits);

// Makes case `index`. The first cases combine edge values, and the rest mix them with random ones.
// The same kinds always get the same values, and any change here means recording the answers again.
void make_operands(const struct kind *const *kinds, int count, int index, uint64_t *values);

static inline uint64_t low_bits(uint64_t value, int count) {
    return (unsigned)count < 64 ? value & (((uint64_t)1 << count) - 1) : value;
}

#endif
