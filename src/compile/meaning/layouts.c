// NVRTC heeds `aligned` and `packed` on a struct, but not quite as gcc does. It lets `aligned` lower an
// alignment, and packs a member that has a constructor, both without a word. So each such attribute is held
// against the members around it. Only those of a plain type can be judged, and any doubt is a difference.
#include "compile/meaning/differences.h"

enum { DEEPEST = 64, USUAL_MOST = 16, BY_SIZEOF = 1 << 30 };

struct layout_attribute {
    bool packed, aligned;
    unsigned long alignment; // 0 where it is not known.
};

struct layout_check {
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
        "long double ulong size_t ptrdiff_t int64_t uint64_t *intptr_t short4 ushort4 int2 uint2 float2",
        "int4 uint4 float4 double2 longlong2 ulonglong2",
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (kjit_token_among(type, TYPES[i])) return 1UL << i;
    return 0;
}

// `text` is what stands between the attribute's brackets.
static unsigned long read_alignment(const struct macros *macros, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    struct token first = kjit_token_next(&lexer);
    const struct definition *it = kjit_macros_find(macros, first);
    if (kjit_token_among(first, "sizeof alignof") || kjit_bytes_have(text, "* sizeof")) return BY_SIZEOF;
    if (kjit_token_next(&lexer).kind != TOKEN_END) return 0;
    if (it && !it->next && kjit_token_peek(kjit_lexer(it->macro->body)).size == it->macro->body.size)
        first = kjit_token_peek(kjit_lexer(it->macro->body));
    return first.kind == TOKEN_NUMBER ? strtoul(first.text, NULL, 0) : 0;
}

// Takes the brackets after a word, if it has any.
static struct bytes read_arguments(struct lexer *lexer) {
    if (!kjit_token_is(kjit_token_peek(*lexer), "(")) return (struct bytes){0};
    kjit_token_next(lexer);
    return kjit_token_group(lexer, '(', ')');
}

static void read_attributes_in(const struct macros *macros, struct bytes text, int depth,
                               struct layout_attribute *out);

// If `word` is an attribute or a macro for one, takes it with its arguments.
static bool read_attribute(const struct macros *macros, struct token word, struct lexer *lexer, int depth,
                           struct layout_attribute *out) {
    if (kjit_token_among(word, depth ? "__align__ __builtin_align__ aligned __aligned__"
                                     : "__align__ __builtin_align__")) {
        struct bytes argument = read_arguments(lexer);
        out->aligned = true;
        out->alignment = argument.data ? read_alignment(macros, argument) : USUAL_MOST;
        return true;
    }
    if (depth && kjit_token_among(word, "packed __packed__")) return out->packed = true;
    if (kjit_token_among(word, "__attribute__ __attribute alignas")) {
        struct bytes list = read_arguments(lexer);
        if (*word.text == '_') read_attributes_in(macros, list, depth + 1, out);
        if (*word.text != '_') out->alignment = read_alignment(macros, list);
        return true;
    }
    struct layout_attribute inside = {0};
    for (const struct definition *it = kjit_macros_find(macros, word); it; it = it->next)
        if (!memchr(it->macro->body.data, ';', it->macro->body.size) && it->macro->body.size)
            read_attributes_in(macros, it->macro->body, depth + 1, &inside);
    if (!inside.aligned && !inside.packed) return false;
    struct bytes argument = read_arguments(lexer);
    if (!inside.alignment && argument.data) inside.alignment = read_alignment(macros, argument);
    *out = inside;
    return true;
}

static void read_attributes_in(const struct macros *macros, struct bytes text, int depth,
                               struct layout_attribute *out) {
    enum { DEEPEST_MACRO = 4 };
    if (!text.size || depth > DEEPEST_MACRO) return;
    struct lexer lexer = kjit_lexer(text);
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (token.kind == TOKEN_WORD) read_attribute(macros, token, &lexer, depth, out);
}

// The most that the members of a struct need, or 0 if one is not plain. `body` is just inside its brace.
static unsigned long members_alignment(const struct macros *macros, struct lexer body) {
    unsigned long most = 1;
    enum { AT_START, IN_MEMBER, IN_OTHER } state = AT_START;
    for (struct token token;
         (token = kjit_token_skip_lines(&body)).kind != TOKEN_END && !kjit_token_is(token, "}");) {
        unsigned long needs = token.kind == TOKEN_SIGN && strchr("*&", *token.text) ? 8 : alignment_of(token);
        if (token.kind == TOKEN_WORD &&
            read_attribute(macros, token, &body, 0, &(struct layout_attribute){0}))
            continue;
        if (state == AT_START && kjit_token_among(token, "const volatile mutable public private protected :"))
            continue;
        if (state == AT_START &&
            kjit_token_among(token, "__device__ __host__ __forceinline__ inline static "
                                    "constexpr explicit template typedef using friend ;"))
            state = IN_OTHER;
        if (state == AT_START && !needs) return 0;
        if (state == AT_START) state = IN_MEMBER;
        // In "unsigned char", only the second word counts.
        bool is_prefix = kjit_token_among(token, "unsigned signed") && alignment_of(kjit_token_peek(body));
        if (state == IN_MEMBER && !is_prefix && needs > most) most = needs;
        if (kjit_token_is(token, "[")) kjit_token_group(&body, '[', ']');
        if (kjit_token_is(token, "{")) kjit_token_group(&body, '{', '}');
        if (kjit_token_is(token, ";") || (kjit_token_is(token, "{") && state == IN_OTHER)) state = AT_START;
    }
    return most;
}

// From within a struct's head, to just inside its brace. False for a declaration with no body.
static bool find_body(struct lexer *lexer, bool *has_base) {
    for (struct token token; (token = kjit_token_skip_lines(lexer)).kind != TOKEN_END;) {
        if (kjit_token_among(token, "{ ; =")) return *token.text == '{';
        *has_base |= kjit_token_is(token, ":");
    }
    return false;
}

static kjit_status judge(struct layout_check *check, const char *at, struct layout_attribute attribute,
                         unsigned long members) {
    const struct word *pack = kjit_word(&check->input->words, kjit_bytes("pack"));
    bool packs_by_pragma = pack && pack->uses & WORD_CALLED;
    if (attribute.packed && !members)
        return kjit_finding_at(check->file, at, "NVRTC may pack the members of this struct otherwise",
                               check->out);
    if (attribute.aligned && (packs_by_pragma || attribute.alignment < (members ? members : check->widest)))
        return kjit_finding_at(check->file, at, "NVRTC may give this struct less alignment than nvcc does",
                               check->out);
    return KJIT_OK;
}

struct nesting {
    struct lexer bodies[DEEPEST]; // For each open brace, just inside it if it is a struct's, or else zero.
    size_t depth;
    bool in_head;    // After `struct`, `class` or `union`.
    bool after_body; // Just after a struct's closing brace.
    bool is_certain; // The compiler is sure to read this token.
};

static kjit_status check_token(struct layout_check *check, struct nesting *nesting, struct token token,
                               struct lexer *lexer) {
    const struct macros *macros = &check->input->includes.macros;
    struct layout_attribute attribute = {0};
    if (token.kind == TOKEN_WORD && read_attribute(macros, token, lexer, 0, &attribute)) {
        struct lexer body = nesting->depth && nesting->depth <= DEEPEST ? nesting->bodies[nesting->depth - 1]
                                                                        : (struct lexer){0};
        struct lexer own = *lexer;
        bool has_base = false;
        // NVRTC would say so itself, but that costs a run.
        if (attribute.packed && nesting->after_body && nesting->is_certain)
            return kjit_finding_at(check->file, token.text, "NVRTC ignores `packed` after a struct's body",
                                   check->out);
        if (nesting->in_head && find_body(&own, &has_base)) body = own;
        if (!body.at) return KJIT_OK;
        if (attribute.alignment > check->widest && attribute.alignment != BY_SIZEOF)
            check->widest = attribute.alignment;
        return judge(check, token.text, attribute, has_base ? 0 : members_alignment(macros, body));
    }
    if (kjit_token_is(token, "{") && nesting->depth++ < DEEPEST)
        nesting->bodies[nesting->depth - 1] = nesting->in_head ? *lexer : (struct lexer){0};
    bool closes = kjit_token_is(token, "}") && nesting->depth;
    nesting->after_body = closes && --nesting->depth < DEEPEST && nesting->bodies[nesting->depth].at;
    if (kjit_token_among(token, "struct class union { ; = (")) nesting->in_head = token.kind == TOKEN_WORD;
    return KJIT_OK;
}

static kjit_status check_text(struct layout_check *check, struct bytes text) {
    struct source_reader reader = kjit_source_reader(text);
    struct nesting nesting = {0};
    for (struct token token; !check->out->what && (token = kjit_source_next(&reader)).kind != TOKEN_END;) {
        nesting.is_certain =
            text.data == check->file->scan.text.data && kjit_conditions_certain(&reader.conditions);
        if (!reader.conditions.dead_from) TRY(check_token(check, &nesting, token, &reader.lexer));
    }
    return KJIT_OK;
}

kjit_status kjit_find_layout_difference(const struct nvrtc_input *input, struct finding *out) {
    const struct words *words = &input->words;
    struct layout_check check = {.input = input, .out = out, .widest = USUAL_MOST};
    if (kjit_strict_word(words, "CUtensorMap *_32a")) check.widest = 128;
    if (!kjit_strict_word(words, "*align__ *aligned *aligned__ *packed *packed__")) return KJIT_OK;
    // The first round learns the widest alignment that any struct asks for.
    for (size_t i = 0; i < 2 * words->strict.count && !out->what; i++) {
        const struct scan *scan = &(check.file = words->strict.items[i % words->strict.count])->scan;
        TRY(check_text(&check, scan->text));
        for (size_t k = 0; k < scan->macros.count; k++) TRY(check_text(&check, scan->macros.items[k].body));
    }
    return KJIT_OK;
}
