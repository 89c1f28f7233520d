// Literals and constant expressions.
#include "ptx/reader.h"

#include <locale.h>

enum { MAX_NESTING = 64, MAX_LITERAL = 128 };

struct constant {
    uint64_t bits;
    enum ptx_type type; // s64, f32 or f64.
};

static bool parse_decimal(const char *text, struct constant *out) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); // The program's own may want a comma.
    if (!plain) return false;
    char *end;
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    memcpy(&out->bits, &value, sizeof value);
    out->type = TYPE_f64;
    return !*end;
}

static bool parse_literal(struct bytes token, struct constant *out) {
    char text[MAX_LITERAL] = "", *end;
    if (token.size >= sizeof text) return false;
    memcpy(text, token.data, token.size);
    int prefix = text[0] == '0' ? text[1] | 32 : 0;
    if (prefix == 'f' || prefix == 'd') {
        *out = (struct constant){strtoull(text + 2, &end, 16), prefix == 'f' ? TYPE_f32 : TYPE_f64};
        return !*end && token.size == 2 + type_bits(out->type) / 4;
    }
    if (prefix != 'x' && strpbrk(text, ".eE")) return parse_decimal(text, out);
    *out = (struct constant){prefix == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0), TYPE_s64};
    return !end[*end == 'U'];
}

static struct constant read_literal(struct ptx_reader *reader) {
    struct constant value = {0, TYPE_s64};
    if (reader->kind != PTX_NUMBER || !parse_literal(reader->token, &value)) reader->failed = true;
    if (!reader->failed) kjit_ptx_advance(reader);
    return value;
}

uint32_t kjit_ptx_read_count(struct ptx_reader *reader) {
    struct constant value = read_literal(reader);
    if (value.type != TYPE_s64 || value.bits > UINT32_MAX) reader->failed = true;
    return (uint32_t)value.bits;
}

static struct constant read_expression(struct ptx_reader *reader, int above, int depth);

static struct constant read_unary(struct ptx_reader *reader, int depth) {
    if (depth > MAX_NESTING) reader->failed = true;
    if (kjit_ptx_accept(reader, "WARP_SZ")) return (struct constant){PTX_WARP_SIZE, TYPE_s64};
    if (reader->kind != PTX_SIGN || reader->failed) return read_literal(reader);
    char sign = reader->token.data[0];
    kjit_ptx_advance(reader);
    struct constant value =
        sign == '(' ? read_expression(reader, 0, depth + 1) : read_unary(reader, depth + 1);
    bool integer = value.type == TYPE_s64;
    if (sign == '(')
        kjit_ptx_expect(reader, ")");
    else if (sign == '-')
        value.bits = integer ? 0 - value.bits : value.bits ^ (uint64_t)1 << (type_bits(value.type) - 1);
    else if (integer && (sign == '~' || sign == '!'))
        value.bits = sign == '~' ? ~value.bits : !value.bits;
    else if (sign != '+')
        reader->failed = true;
    return value;
}

static int precedence(const struct ptx_reader *reader) {
    static const struct {
        const char *sign;
        int level;
    } operators[] = {{"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4},
                     {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (looks_at(reader, operators[i].sign)) return operators[i].level;
    return 0;
}

static uint64_t apply(char sign, uint64_t a, uint64_t b) {
    switch (sign) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return (uint64_t)((int64_t)a >> (b & 63));
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return b == 0 || b == UINT64_MAX ? a * b : (uint64_t)((int64_t)a / (int64_t)b);
    }
}

static struct constant read_expression(struct ptx_reader *reader, int above, int depth) {
    struct constant left = read_unary(reader, depth);
    for (int level; (level = precedence(reader)) > above;) {
        char sign = reader->token.data[0];
        kjit_ptx_advance(reader);
        struct constant right = read_expression(reader, level, depth + 1);
        if (left.type != TYPE_s64 || right.type != TYPE_s64 || (sign == '/' && !right.bits))
            reader->failed = true;
        left.bits = apply(sign, left.bits, right.bits);
    }
    return left;
}

uint64_t kjit_ptx_read_constant(struct ptx_reader *reader, unsigned type) {
    struct constant value = read_expression(reader, 0, 0);
    if (type == TYPE_pred) return value.bits != 0;
    if (value.type == type || (type != TYPE_f32 && type != TYPE_f64)) return value.bits;
    union {
        uint64_t bits;
        double f64;
        float f32;
    } from = {value.bits}, to = {0};
    double number = value.type == TYPE_s64   ? (double)(int64_t)value.bits
                    : value.type == TYPE_f32 ? from.f32
                                             : from.f64;
    if (type == TYPE_f32)
        to.f32 = (float)number;
    else
        to.f64 = number;
    return to.bits;
}
