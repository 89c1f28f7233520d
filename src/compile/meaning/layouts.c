// NVRTC heeds `aligned` and `packed` on a struct, but not quite as gcc does. It lets `aligned` lower an
// alignment, and packs a member that has a constructor, both without a word. So an alignment passes if it is
// as large as any member's can be, and otherwise an attribute passes only on a struct of plain members.
#include "compile/meaning/differences.h"

enum { USUAL_MOST = 16, BY_SIZEOF = 1 << 30 };

struct check {
    const struct nvrtc_input *input;
    const struct file *file;
    struct finding *out;
    unsigned long widest; // The most that a member of an unknown type may need.
};

// 0 for a type that is not plain.
static unsigned long alignment_of(struct token type) {
    static const char *const TYPES[] = {
        "char bool int8_t uint8_t char1 uchar1 char3 uchar3",
        "short ushort int16_t uint16_t char2 uchar2",
        "int unsigned signed float uint int32_t uint32_t char4 uchar4 short2 ushort2 int3 uint3 float3",
        "long double ulong size_t ptrdiff_t int64_t uint64_t *intptr_t short4 ushort4 int2 uint2 float2 &",
        "int4 uint4 float4 double2 longlong2 ulonglong2",
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (kjit_token_among(type, TYPES[i])) return 1UL << i;
    return kjit_token_is(type, "*") ? 8 : 0;
}

// `after` is just past the attribute's name. Gives 0 where the alignment is not known.
static unsigned long read_alignment(const struct macros *macros, struct lexer after) {
    if (!kjit_token_is(kjit_token_next(&after), "(")) return USUAL_MOST;
    struct bytes text = kjit_token_group(&after, '(', ')');
    const struct definition *it = kjit_macros_named(macros, text);
    if (it && !it->next) text = it->macro->body;
    struct token first = kjit_token_peek(kjit_lexer(text));
    if (kjit_token_among(first, "sizeof alignof") || kjit_bytes_have(text, "* sizeof")) return BY_SIZEOF;
    return first.kind == TOKEN_NUMBER && first.size == text.size ? strtoul(first.text, NULL, 0) : 0;
}

// The most that the members of a struct need, or 0 if one is not plain. `lexer` is within its head.
static unsigned long members_alignment(struct lexer lexer) {
    struct token token;
    do token = kjit_token_skip_lines(&lexer);
    while (token.kind != TOKEN_END && !kjit_token_among(token, "{ ; :"));
    if (!kjit_token_is(token, "{")) return 0;
    unsigned long most = 1;
    enum { AT_START, IN_MEMBER, IN_OTHER } state = AT_START;
    while ((token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END && !kjit_token_is(token, "}")) {
        unsigned long needs = alignment_of(token);
        if (state == AT_START && kjit_token_among(token, "const volatile mutable public private protected :"))
            continue;
        if (state == AT_START &&
            kjit_token_among(token, "__device__ __host__ __forceinline__ inline static "
                                    "constexpr explicit template typedef using friend ;"))
            state = IN_OTHER;
        if ((state == AT_START && !needs) || (state == IN_MEMBER && kjit_token_is(token, "("))) return 0;
        if (state == AT_START) state = IN_MEMBER;
        // In "unsigned char", only the second word counts.
        bool is_prefix = kjit_token_among(token, "unsigned signed") && alignment_of(kjit_token_peek(lexer));
        if (state == IN_MEMBER && !is_prefix && needs > most) most = needs;
        if (kjit_token_is(token, "[")) kjit_token_group(&lexer, '[', ']');
        if (kjit_token_is(token, "{")) kjit_token_group(&lexer, '{', '}');
        if (kjit_token_is(token, ";") || (kjit_token_is(token, "{") && state == IN_OTHER)) state = AT_START;
    }
    return most;
}

static kjit_status check_attribute(struct check *check, struct token name, struct lexer after, bool in_head) {
    unsigned long members = in_head ? members_alignment(after) : 0;
    if (kjit_token_among(name, "packed __packed__"))
        return members ? KJIT_OK : FOUND(check, name.text, "NVRTC may pack this struct otherwise");
    unsigned long asked = read_alignment(&check->input->includes.macros, after);
    if (asked > check->widest && asked != BY_SIZEOF) check->widest = asked;
    bool is_enough = asked >= (members ? members : check->widest) && !check->input->words.packs;
    if (is_enough || kjit_token_is(name, "alignas")) return KJIT_OK;
    return FOUND(check, name.text, "NVRTC may give this struct less alignment than nvcc does");
}

// A macro's body may be used in a struct, and an attribute's name may be an argument of a macro.
static kjit_status check_text(struct check *check, struct bytes text, bool is_body) {
    struct source_reader reader = kjit_source_reader(text);
    uint64_t in_struct = is_body; // A bit for each open brace, the innermost lowest.
    const char *list_end = text.data;
    bool in_head = false, is_shared = false, is_after_body = false;
    for (struct token token; !check->out->what && (token = kjit_source_next(&reader)).kind != TOKEN_END;) {
        if (reader.conditions.dead_from) continue;
        struct lexer list = reader.lexer;
        bool takes_list = kjit_token_among(token, "__attribute__ __attribute") ||
                          kjit_macros_find(&check->input->includes.macros, token);
        if (takes_list && token.text >= list_end && kjit_token_is(kjit_token_next(&list), "(")) {
            struct bytes inside = kjit_token_group(&list, '(', ')');
            if (*token.text == '_' || kjit_is_among(inside, "packed __packed__ aligned aligned(*"))
                list_end = list.at;
        }
        bool is_attribute = kjit_token_among(token, "__align__ __builtin_align__ alignas") ||
                            ((token.text < list_end || token.text == text.data) &&
                             kjit_token_among(token, "aligned __aligned__ packed __packed__"));
        if (is_attribute && !is_shared && (in_head || is_after_body || in_struct & 1))
            TRY(check_attribute(check, token, reader.lexer, in_head));
        if (kjit_token_among(token, "{ } ;")) {
            is_after_body = *token.text == '}' && in_struct & 1;
            in_struct = *token.text == '{' ? in_struct << 1 | in_head : in_struct >> (*token.text == '}');
            is_shared = false;
        }
        if (kjit_token_among(token, "{ ; = __global__ __device__")) in_head = false;
        in_head |= kjit_token_among(token, "struct class union");
        is_shared |= kjit_token_is(token, "__shared__");
    }
    return KJIT_OK;
}

kjit_status kjit_find_layout_difference(const struct nvrtc_input *input, struct finding *out) {
    const struct includes *includes = &input->includes;
    struct check check = {input, .out = out, .widest = USUAL_MOST};
    if (kjit_word_among(&input->words, "CUtensorMap *_32a")) check.widest = 128;
    if (!kjit_word_among(&input->words, "*align__ *aligned *aligned__ *packed *packed__")) return KJIT_OK;
    // The first round learns the widest alignment that any struct asks for.
    for (size_t i = 0; i < 2 * includes->files.count; i++) {
        const struct scan *scan = &(check.file = includes->files.items[i % includes->files.count])->scan;
        if (!check.file->is_users) continue;
        TRY(check_text(&check, kjit_users_own_text(check.file), false));
        for (size_t k = 0; k < scan->macros.count; k++)
            if (!scan->macros.items[k].host_only) TRY(check_text(&check, scan->macros.items[k].body, true));
    }
    return KJIT_OK;
}
