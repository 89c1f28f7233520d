// NPP's signal operations beside kjit's, for the benchmark and for the test that compares their results.
#ifndef KJIT_BENCH_NPP_H
#define KJIT_BENCH_NPP_H

#include <kjit/kjit.h>

#include <dlfcn.h>
#include <string.h>

enum operation_kind { SET, THRESHOLD, CONVERT, CONVERT_SCALED, CONVERT_ROUNDED };

// Types are spelled as NPP spells them: "8u", "16s", "32f".
struct operation {
    enum operation_kind kind;
    const char *from, *to;
    double value; // To set, or the level.
    int mode;     // A kjit_comparison or a kjit_rounding.
    int scale;
};

// Those that both libraries have.
static const struct operation npp_operations[] = {
#define ROW(kind_, from_, to_) \
    { .kind = (kind_), .from = #from_, .to = #to_ }
    // clang-format off
    ROW(SET, 8u, 8u), ROW(SET, 8s, 8s), ROW(SET, 16u, 16u), ROW(SET, 16s, 16s), ROW(SET, 32u, 32u),
    ROW(SET, 32s, 32s), ROW(SET, 32f, 32f), ROW(SET, 64f, 64f),
    ROW(THRESHOLD, 16s, 16s), ROW(THRESHOLD, 32f, 32f), ROW(THRESHOLD, 64f, 64f),
    ROW(CONVERT, 8s, 16s), ROW(CONVERT, 8s, 32f), ROW(CONVERT, 8u, 32f), ROW(CONVERT, 16s, 32s),
    ROW(CONVERT, 16s, 32f), ROW(CONVERT, 16u, 32f), ROW(CONVERT, 32s, 16s), ROW(CONVERT, 32s, 32f),
    ROW(CONVERT, 32s, 64f), ROW(CONVERT, 32f, 64f), ROW(CONVERT, 64f, 32f),
    ROW(CONVERT_SCALED, 16s, 32f), ROW(CONVERT_SCALED, 16s, 64f), ROW(CONVERT_SCALED, 32s, 16s),
    ROW(CONVERT_SCALED, 32s, 32f), ROW(CONVERT_SCALED, 32s, 64f),
    ROW(CONVERT_ROUNDED, 16s, 8s), ROW(CONVERT_ROUNDED, 32f, 8s), ROW(CONVERT_ROUNDED, 32f, 8u),
    ROW(CONVERT_ROUNDED, 32f, 16s), ROW(CONVERT_ROUNDED, 32f, 16u), ROW(CONVERT_ROUNDED, 32f, 32s),
    ROW(CONVERT_ROUNDED, 64f, 16s), ROW(CONVERT_ROUNDED, 64f, 32s),
// clang-format on
#undef ROW
};

static inline kjit_pointer typed_as(const char *type, const void *address) {
    char *family;
    unsigned long size = strtoul(type, &family, 10) / 8;
    uint8_t kind = *family == 'f' ? KJIT_KIND_FLOAT : *family == 's' ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED;
    return (kjit_pointer){address, {KJIT_KIND_POINTER, kind, 0, sizeof address, size}};
}

static inline size_t size_of(const char *type) {
    return typed_as(type, NULL).type.pointee_size;
}

static inline kjit_status run_in_kjit(kjit_device *gpu, struct operation op, void *to, const void *from,
                                      size_t count) {
    kjit_pointer out = typed_as(op.to, to), in = typed_as(op.from, from);
    if (op.kind == SET) return kjit_signal_set_typed(gpu, out, count, op.value, NULL);
    if (op.kind == THRESHOLD)
        return kjit_signal_threshold_typed(gpu, out, in, count, (kjit_comparison)op.mode, op.value, NULL);
    return kjit_signal_convert_typed(gpu, out, in, count, (kjit_rounding)op.mode, op.scale, NULL);
}

// NppStreamContext.
struct npp_context {
    void *stream;
    int ordinal, multiprocessors, multiprocessor_threads, block_threads;
    size_t shared_bytes;
    int major, minor;
    unsigned stream_flags;
    int reserved;
};

struct npp_name {
    char text[48];
};

static inline struct npp_name npp_name(struct operation op) {
    struct npp_name name;
    snprintf(name.text, sizeof name.text, "npps%s_%s%s%s_Ctx",
             op.kind == SET         ? "Set"
             : op.kind == THRESHOLD ? "Threshold"
                                    : "Convert",
             op.kind >= CONVERT ? op.from : "", op.to, op.kind > CONVERT ? "_Sfs" : "");
    return name;
}

// Returns NPP's status, or -1 where the library or the function is missing. It uses the default stream.
static inline int run_in_npp(kjit_device *gpu, struct operation op, void *to, const void *from,
                             size_t count) {
    static void *library;
    if (!library) library = dlopen("libnpps.so.13", RTLD_NOW);
    void *address = library ? dlsym(library, npp_name(op).text) : NULL;
    if (!address) return -1;
    void (*function)(void);
    memcpy(&function, &address, sizeof address);
    const kjit_device_info *info = kjit_device_describe(gpu);
    struct npp_context context = {
        NULL,     info->ordinal, info->multiprocessors, 2048, info->max_block_threads,
        48 << 10, info->major,   info->minor,           0,    0};
    typedef struct npp_context C;
    typedef const void *In;
    size_t size = size_of(op.to);
    bool real = strchr(op.to, 'f');
    int less_or_greater = op.mode == KJIT_LESS ? 0 : 4;
#define CALL(...) ((int (*)(__VA_ARGS__, C))function)
    switch (op.kind) {
    case SET:
        if (!real) return CALL(int, void *, size_t)((int)op.value, to, count, context);
        if (size == 4) return CALL(float, void *, size_t)((float)op.value, to, count, context);
        return CALL(double, void *, size_t)(op.value, to, count, context);
    case THRESHOLD:
        if (!real)
            return CALL(In, void *, size_t, short, int)(from, to, count, (short)op.value, less_or_greater,
                                                        context);
        if (size == 4)
            return CALL(In, void *, size_t, float, int)(from, to, count, (float)op.value, less_or_greater,
                                                        context);
        return CALL(In, void *, size_t, double, int)(from, to, count, op.value, less_or_greater, context);
    case CONVERT: return CALL(In, void *, size_t)(from, to, count, context);
    case CONVERT_SCALED: return CALL(In, void *, size_t, int)(from, to, count, op.scale, context);
    default: return CALL(In, void *, size_t, int, int)(from, to, count, op.mode, op.scale, context);
    }
#undef CALL
}

#endif
