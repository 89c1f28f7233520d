// NVRTC heeds `aligned` and `packed` on a struct, but not quite as gcc does. It lets `aligned` lower an
// alignment, packs a member that has a constructor, and gives an attribute after the closing brace to the
// name that follows, all without a word. So an alignment passes if it is as large as any member's can be, and
// otherwise an attribute passes only on a struct of plain members.
#include "compile/meaning/differences.h"

#define ATTRIBUTES "*align__ *aligned *aligned__ *packed *packed__"

enum { USUAL_MOST = 16, UNKNOWN_MOST = 1 << 30, MOST_STEPS = 64 };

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
        "int4 uint4 float4 double2 longlong2 ulonglong2 __int128* __uint128_t",
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (kjit_token_among(type, TYPES[i])) return 1UL << i;
    return kjit_token_is(type, "*") ? 8 : 0;
}

// `after` is just past the attribute's name. Gives 0 where the alignment is not known. If it is a multiple of
// a type's, `*type` gets that.
static unsigned long read_alignment(const struct macros *macros, struct lexer after, struct bytes *type) {
    if (!kjit_token_is(kjit_token_next(&after), "(")) return USUAL_MOST;
    struct bytes text = kjit_token_group(&after, '(', ')');
    const struct definition *it = kjit_macros_named(macros, text);
    if (it && !it->next) text = it->macro->body;
    struct lexer lexer = kjit_lexer(text);
    struct token first = kjit_token_peek(lexer);
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (kjit_token_among(token, "sizeof alignof") && kjit_token_is(kjit_token_next(&lexer), "("))
            *type = kjit_token_group(&lexer, '(', ')');
        else if (token.kind == TOKEN_SIGN && *token.text != '*')
            return type->size = 0;
    }
    return first.kind == TOKEN_NUMBER && first.size == text.size ? strtoul(first.text, NULL, 0) : 0;
}

// The most that the members of a struct need, or 0 if one is not plain. Those of the type `covered` count for
// 1. `lexer` is within its head.
static unsigned long members_alignment(const struct macros *macros, struct lexer lexer,
                                       struct bytes covered) {
    struct token token;
    do token = kjit_token_skip_lines(&lexer);
    while (token.kind != TOKEN_END && !kjit_token_among(token, "{ ; :"));
    if (!kjit_token_is(token, "{")) return 0;
    unsigned long most = 1;
    enum { AT_START, IN_MEMBER, IN_OTHER } state = AT_START;
    while ((token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END && !kjit_token_is(token, "}")) {
        bool is_covered = kjit_bytes_equal(kjit_token_bytes(token), covered);
        unsigned long needs = is_covered ? 1 : alignment_of(token);
        if (state == AT_START && kjit_token_among(token, "const volatile mutable public private protected :"))
            continue;
        if (state == AT_START &&
            kjit_token_among(token, "__device__ __host__ __forceinline__ inline static "
                                    "constexpr explicit template typedef using friend ;"))
            state = IN_OTHER;
        if ((state == AT_START && !needs) || (state == IN_MEMBER && kjit_token_is(token, "("))) return 0;
        if (state == AT_START) state = IN_MEMBER;
        if (state == IN_MEMBER && !is_covered && kjit_macros_find(macros, token)) return 0;
        if (kjit_token_is(token, "long") && kjit_token_is(kjit_token_peek(lexer), "double"))
            needs = USUAL_MOST;
        // In "unsigned char", only the second word counts.
        bool is_prefix = kjit_token_among(token, "unsigned signed") && alignment_of(kjit_token_peek(lexer));
        if (state == IN_MEMBER && !is_prefix && needs > most) most = needs;
        if (kjit_token_is(token, "[")) kjit_token_group(&lexer, '[', ']');
        if (kjit_token_is(token, "{")) kjit_token_group(&lexer, '{', '}');
        if (kjit_token_is(token, ";") || (kjit_token_is(token, "{") && state == IN_OTHER)) state = AT_START;
    }
    return most;
}

enum place { IN_HEAD, IN_BODY, IN_TYPEDEF };

static kjit_status check_attribute(struct check *check, struct token name, struct lexer after,
                                   enum place place) {
    struct bytes type = {"", 0};
    bool packs = kjit_token_among(name, "packed __packed__");
    unsigned long asked = packs ? 0 : read_alignment(&check->input->includes.macros, after, &type);
    unsigned long members =
        place == IN_HEAD ? members_alignment(&check->input->includes.macros, after, type) : 0;
    if (packs) return members ? KJIT_OK : FOUND(check, name.text, "NVRTC may pack this struct otherwise");
    if (!asked || asked > check->widest) check->widest = asked ? asked : UNKNOWN_MOST;
    bool is_enough =
        (type.size ? 1 : asked) >= (members ? members : check->widest) && !check->input->words.packs;
    if (is_enough || place == IN_TYPEDEF || kjit_token_is(name, "alignas")) return KJIT_OK;
    return FOUND(check, name.text, "NVRTC may give this struct less alignment than nvcc does");
}

static bool hides_attribute(const struct macros *macros, struct token word, int *steps) {
    for (const struct definition *it = kjit_macros_find(macros, word); it; it = it->next) {
        struct lexer body = kjit_lexer(it->macro->body);
        if (--*steps < 0) return true;
        for (struct token token; (token = kjit_token_next(&body)).kind != TOKEN_END;)
            if (kjit_token_among(token, ATTRIBUTES) || hides_attribute(macros, token, steps)) return true;
    }
    return false;
}

// A macro's body may be used in a struct, and an attribute's name may be an argument of a macro.
static kjit_status check_text(struct check *check, struct bytes text, bool is_body) {
    struct source_reader reader = kjit_source_reader(text);
    uint64_t in_struct = is_body; // A bit for each open brace, the innermost lowest.
    const char *list_end = text.data;
    bool in_head = false, head_has_one = false, is_shared = false, is_after_body = false, names_type = false;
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
        int steps = MOST_STEPS;
        if (is_after_body && (is_attribute || hides_attribute(&check->input->includes.macros, token, &steps)))
            return FOUND(check, token.text, "NVRTC would not give the struct an attribute that follows it");
        bool aligns = is_attribute && in_head && !kjit_token_among(token, "packed __packed__");
        if (aligns && head_has_one)
            return FOUND(check, token.text, "NVRTC may take another of this struct's alignments");
        head_has_one = in_head && (head_has_one || aligns);
        if (is_attribute && !is_shared && (in_head || names_type || in_struct & 1))
            TRY(check_attribute(check, token, reader.lexer,
                                in_head         ? IN_HEAD
                                : in_struct & 1 ? IN_BODY
                                                : IN_TYPEDEF));
        if (kjit_token_among(token, "{ } ;")) {
            // A body that ends a macro's arguments may be a struct's.
            is_after_body =
                *token.text == '}' && (in_struct & 1 || kjit_token_is(kjit_token_peek(reader.lexer), ")"));
            in_struct = *token.text == '{' ? in_struct << 1 | in_head : in_struct >> (*token.text == '}');
            is_shared = names_type = false;
        }
        if (kjit_token_among(token, "[ =")) is_after_body = false;
        if (kjit_token_among(token, "{ ; = __global__ __device__")) in_head = false;
        in_head |= kjit_token_among(token, "struct class union");
        is_shared |= kjit_token_is(token, "__shared__");
        names_type |= kjit_token_among(token, "typedef using");
    }
    return KJIT_OK;
}

kjit_status kjit_find_layout_difference(const struct nvrtc_input *input, struct finding *out) {
    const struct includes *includes = &input->includes;
    struct check check = {input, .out = out, .widest = USUAL_MOST};
    if (kjit_word_among(&input->words, "CUtensorMap *_32a")) check.widest = 128;
    if (!kjit_word_among(&input->words, ATTRIBUTES)) return KJIT_OK;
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
