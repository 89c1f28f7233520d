// PTX's fundamental types, such as .u32 and .f16x2.
#ifndef KJIT_PTX_TYPES_H
#define KJIT_PTX_TYPES_H

// Name, bits, and kind: untyped 'b', unsigned 'u', signed 's', floating 'f' or predicate 'p'.
// clang-format off
#define PTX_TYPES(X)                                                                                   \
    X(pred, 1, 'p') X(b8, 8, 'b') X(b16, 16, 'b') X(b32, 32, 'b') X(b64, 64, 'b') X(b128, 128, 'b')    \
    X(u8, 8, 'u') X(u16, 16, 'u') X(u32, 32, 'u') X(u64, 64, 'u') X(u16x2, 32, 'u')                    \
    X(s8, 8, 's') X(s16, 16, 's') X(s32, 32, 's') X(s64, 64, 's') X(s16x2, 32, 's')                    \
    X(f16, 16, 'f') X(f16x2, 32, 'f') X(bf16, 16, 'f') X(bf16x2, 32, 'f') X(tf32, 32, 'f')             \
    X(f32, 32, 'f') X(f64, 64, 'f') X(e4m3x2, 16, 'f') X(e5m2x2, 16, 'f')                         \
    X(e4m3, 8, 'f') X(e5m2, 8, 'f')

enum ptx_type {
    TYPE_none,
#define X(name, bits, kind) TYPE_##name,
    PTX_TYPES(X)
#undef X
    TYPE_COUNT
};
// clang-format on

enum { PTX_WARP_SIZE = 32 };

struct type_info {
    const char *name;
    unsigned bits;
    char kind;
};

extern const struct type_info kjit_ptx_types[TYPE_COUNT];

static inline unsigned type_bits(unsigned type) {
    return kjit_ptx_types[type].bits;
}

#endif
